//! One bot's part of the report.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::civil::Date;
use serde::Serialize;

use super::access::SiteAccess;
use crate::commands::audit::Audit;
use crate::commands::audit::block_rules::BlockedName;
use crate::commands::audit::coverage::SitemapCoverage;
use crate::commands::audit::facts::{LogFacts, LogQuality};
use crate::commands::audit::grade::{Grade, Grades};
use crate::commands::audit::registry::AuditedBot;
use crate::commands::audit::tally::{
    BotSums, BotTally, Burst, Counter, DayCounts, KeyedTraffic, RuleUse, TopCounts, TopUrls, Traffic,
};
use crate::robots::prover::Access;
use crate::util::sort::ColdSort;
use crate::util::time::Time;

/// How many entries each of a bot's lists has.
const MAX_ENTRIES: usize = 10;
/// The name of the *pool*, the one entry that sums the unlisted bots beyond the limit on their number. No
/// real name has brackets.
const POOL_NAME: &str = "(other bots)";
/// If a bot is not verified and robots.txt does not shut it out entirely, it is blocked only if at least one
/// of its requests in this many is a violation. Rarer violations could just as well come from someone who
/// borrowed the name.
const BLOCKING_ONE_IN: u64 = 20;

/// One entry of the JSON's `bots`. The manual describes its keys.
#[derive(Debug, Serialize)]
pub(crate) struct BotReport {
    pub(crate) name: String,
    pub(crate) operator: Option<String>,
    pub(crate) purpose: Option<String>,
    /// Whether all its judged requests came from its published addresses.
    pub(crate) verified: bool,
    pub(crate) requests: u64,
    pub(crate) grades: Grades,
    pub(crate) first_seen: Option<Time>,
    pub(crate) last_seen: Option<Time>,
    pub(crate) robots_fetches: u64,
    pub(crate) crawl_delay_breaches: Option<u64>,
    pub(crate) worst_burst: Option<Burst>,
    /// The rules that the bot violated, with the most violations first.
    pub(crate) broken_rules: Vec<RuleUse>,
    pub(crate) disallowed_urls: TopUrls,
    pub(crate) bytes: Option<u64>,
    pub(crate) seconds: Option<f64>,
    pub(crate) statuses: BTreeMap<u16, u64>,
    pub(crate) violations_served: u64,
    pub(crate) violations_refused: u64,
    pub(crate) last_served: Option<Time>,
    pub(crate) impostor_addresses: Vec<AddressCount>,
    pub(crate) sections: Vec<SectionCount>,
    pub(crate) violation_sections: Vec<SectionCount>,
    pub(crate) parameters: Vec<ParameterCount>,
    pub(crate) top_pages: Vec<PageCount>,
    pub(crate) error_urls: Vec<ErrorUrl>,
    pub(crate) slow_urls: Vec<SlowUrl>,
    pub(crate) one_in: SampleRates,
    pub(crate) access: Access,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) coverage: Option<SitemapCoverage>,

    /// This is `None` for the pool of bots that have no statistics of their own.
    #[serde(skip)]
    pub(crate) bot: Option<Arc<AuditedBot>>,
    /// Whether `--block` names it.
    #[serde(skip)]
    pub(crate) is_unwanted: bool,
    /// Its requests, without impostors'.
    #[serde(skip)]
    pub(crate) traffic: Traffic,
    #[serde(skip)]
    pub(crate) served_violations: Traffic,
    #[serde(skip)]
    pub(crate) refused_violations: Traffic,
    #[serde(skip)]
    pub(crate) days: BTreeMap<Date, DayCounts>,
    /// How many of its records are DNS look-ups.
    #[serde(skip)]
    pub(crate) lookups: u64,
    #[serde(skip)]
    pub(crate) details: AdviceDetails,
}

/// What only the advice and the warnings need to know about a bot. See [`BotTally`] for the fields.
#[derive(Debug, Default)]
pub(crate) struct AdviceDetails {
    pub(crate) allowed_but_refused: Traffic,
    pub(crate) content: Traffic,
    pub(crate) origins: Vec<(String, Traffic)>,
    pub(crate) has_untimed_origins: bool,
    has_suffixed_name: bool,
    is_known_crawler: bool,
}

#[derive(Debug, Serialize)]
pub(crate) struct AddressCount {
    pub(crate) address: String,
    pub(crate) requests: u64,
}

#[derive(Debug, Serialize)]
pub(crate) struct SectionCount {
    pub(crate) section: String,
    pub(crate) requests: u64,
    pub(crate) bytes: Option<u64>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ParameterCount {
    pub(crate) parameter: String,
    pub(crate) requests: u64,
}

#[derive(Debug, Serialize)]
pub(crate) struct PageCount {
    pub(crate) url: String,
    pub(crate) requests: u64,
}

/// A URL that answered with an error or a redirect.
#[derive(Debug, Serialize)]
pub(crate) struct ErrorUrl {
    pub(crate) url: String,
    pub(crate) status: u16,
    /// This is `None` for a URL that was sampled too seldom to estimate.
    pub(crate) requests: Option<u64>,
}

#[derive(Debug, Serialize)]
pub(crate) struct SlowUrl {
    pub(crate) url: String,
    pub(crate) requests: u64,
    pub(crate) mean_seconds: f64,
}

/// The sample rate of each list. A rate of `n` means that its counts are estimated from one request in `n`,
/// so 1 means that they are exact.
#[derive(Debug, Serialize)]
pub(crate) struct SampleRates {
    pub(crate) impostor_addresses: u64,
    pub(crate) sections: u64,
    pub(crate) violation_sections: u64,
    pub(crate) parameters: u64,
    pub(crate) top_pages: u64,
    pub(crate) error_urls: u64,
}

impl BotReport {
    /// A report with only the sums, named as the pool of bots that have no statistics of their own.
    pub(crate) fn of_pool(sums: BotSums, quality: &LogQuality) -> Self {
        Self {
            name: POOL_NAME.to_owned(),
            operator: None,
            purpose: None,
            verified: false,
            requests: sums.grades.total(),
            grades: sums.grades,
            first_seen: sums.seen.least(),
            last_seen: sums.seen.greatest(),
            robots_fetches: sums.robots_fetches,
            crawl_delay_breaches: None,
            worst_burst: None,
            broken_rules: Vec::new(),
            disallowed_urls: TopUrls { requests: 0, one_in: 1, top: Vec::new(), examples: Vec::new() },
            bytes: quality.has_sizes.then_some(sums.traffic.bytes),
            seconds: quality.has_durations.then_some(sums.traffic.seconds()),
            statuses: sums.statuses,
            violations_served: sums.served_violations.requests,
            violations_refused: sums.refused_violations.requests,
            last_served: sums.served_violations.last_seen,
            impostor_addresses: Vec::new(),
            sections: Vec::new(),
            violation_sections: Vec::new(),
            parameters: Vec::new(),
            top_pages: Vec::new(),
            error_urls: Vec::new(),
            slow_urls: Vec::new(),
            one_in: SampleRates {
                impostor_addresses: 1,
                sections: 1,
                violation_sections: 1,
                parameters: 1,
                top_pages: 1,
                error_urls: 1,
            },
            access: Access::Unknown,
            coverage: None,
            bot: None,
            is_unwanted: false,
            traffic: sums.traffic,
            served_violations: sums.served_violations,
            refused_violations: sums.refused_violations,
            days: sums.days.finish(),
            lookups: sums.lookups,
            details: AdviceDetails::default(),
        }
    }

    pub(crate) fn new(
        audit: &Audit,
        facts: &LogFacts,
        tally: BotTally,
        access: &mut SiteAccess<'_>,
        broken_rules: Vec<RuleUse>,
    ) -> Self {
        let (bot, quality) = (tally.bot, &facts.quality);
        let mut report = Self::of_pool(tally.sums, quality);
        report.name = bot.name().to_owned();
        report.operator.clone_from(&bot.operator);
        report.purpose.clone_from(&bot.purpose);
        report.verified = tally.confirmed > 0 && tally.confirmed == report.grades.judged();
        report.access = access.overall(&bot);
        report.is_unwanted = audit.unwanted.contains(&bot);
        report.details = AdviceDetails {
            allowed_but_refused: tally.allowed_but_refused,
            content: tally.content,
            origins: tally.origins.map(|origins| origins.ranking().entries).unwrap_or_default(),
            has_untimed_origins: false,
            has_suffixed_name: tally.has_suffixed_name,
            is_known_crawler: tally.is_known_crawler,
        };
        if quality.has_true_gaps() {
            let pace = tally.pace.finish(bot.profile().delay_between);
            report.crawl_delay_breaches = pace.breaches;
            report.worst_burst = pace.worst_burst;
            report.details.has_untimed_origins = pace.has_untimed_origins;
        }
        report.broken_rules = broken_rules;
        report.broken_rules.sort_by_key(|rule| Reverse(rule.violations));
        report.disallowed_urls = tally.disallowed_urls.finish(MAX_ENTRIES);

        let section_count = |section, traffic: Traffic| SectionCount {
            section,
            requests: traffic.requests,
            bytes: quality.has_sizes.then_some(traffic.bytes),
        };
        let rates = &mut report.one_in;
        report.sections = top_entries(tally.sections, &mut rates.sections, section_count);
        report.violation_sections =
            top_entries(tally.violation_sections, &mut rates.violation_sections, section_count);
        report.impostor_addresses =
            top_entries(tally.impostor_addresses, &mut rates.impostor_addresses, |address, requests| {
                AddressCount { address, requests }
            });
        report.parameters = top_entries(tally.parameters, &mut rates.parameters, |parameter, requests| {
            ParameterCount { parameter, requests }
        });
        report.top_pages =
            top_entries(tally.top_pages, &mut rates.top_pages, |url, requests| PageCount { url, requests });
        report.error_urls = error_urls(tally.error_urls, &mut rates.error_urls);
        report.slow_urls = slowest_urls(tally.slow_urls.into_values());
        report.coverage = tally.fetched.and_then(|fetched| SitemapCoverage::new(audit, &bot, fetched));
        report.bot = Some(bot);
        report
    }

    /// Its requests, without impostors'.
    pub(crate) fn own_requests(&self) -> u64 {
        self.traffic.requests
    }

    pub(crate) fn violations(&self) -> u64 {
        self.grades[Grade::Violation]
    }

    pub(crate) fn breaches(&self) -> u64 {
        self.crawl_delay_breaches.unwrap_or(0)
    }

    /// Whether this entry stands for all the bots that have no statistics of their own.
    pub(crate) fn is_pool(&self) -> bool {
        self.bot.is_none()
    }

    pub(crate) fn is_search(&self) -> bool {
        self.bot.as_ref().is_some_and(|bot| bot.is_search())
    }

    /// Whether it broke a rule or a Crawl-delay.
    pub(crate) fn is_offender(&self) -> bool {
        self.violations() > 0 || self.breaches() > 0
    }

    /// Whether the server served its violations at first, and then began to refuse them.
    pub(crate) fn is_refused_now(&self) -> bool {
        self.last_served.is_some() && self.refused_violations.last_seen > self.last_served
    }

    /// Whether its conduct puts it in the block rules.
    ///
    /// A search crawler is never blocked, since that would take the site out of search results. Nor is
    /// a client that is known only by its contact address, since payment webhooks send such headers.
    pub(crate) fn deserves_blocking(&self) -> bool {
        let is_really_to_blame = self.verified
            || self.access == Access::Blocked
            || self.violations() * BLOCKING_ONE_IN >= self.own_requests();
        self.violations_served > 0 && is_really_to_blame && self.details.is_known_crawler && !self.is_search()
    }

    /// The names by which a server can recognise it.
    pub(crate) fn blocked_names(&self) -> impl Iterator<Item = BlockedName<'_>> {
        let tokens = self.bot.iter().flat_map(|bot| &bot.profile().header_tokens);
        tokens.map(|token| BlockedName { token, is_suffixed: self.details.has_suffixed_name })
    }
}

/// The most requested keys of a table, as made by `entry`. Also sets `one_in` to the table's sample rate.
fn top_entries<C: Counter, T>(
    table: TopCounts<C>,
    one_in: &mut u64,
    entry: impl Fn(String, C) -> T,
) -> Vec<T> {
    let ranking = table.ranking();
    *one_in = ranking.one_in;
    ranking.entries.into_iter().take(MAX_ENTRIES).map(|(key, counter)| entry(key, counter)).collect()
}

/// Each key of `table` is a status of three digits, and then a URL.
fn error_urls(table: TopCounts<u64>, one_in: &mut u64) -> Vec<ErrorUrl> {
    let ranking = table.ranking();
    *one_in = ranking.one_in;
    let counted = ranking.entries.into_iter().map(|(key, requests)| (key, Some(requests)));
    let examples = ranking.examples.into_iter().map(|(key, _)| (key, None));
    let error_url = |(key, requests): (String, Option<u64>)| {
        let (status, url) = key.split_at(3);
        Some(ErrorUrl { url: url.to_owned(), status: status.parse().ok()?, requests })
    };
    counted.chain(examples).take(MAX_ENTRIES).filter_map(error_url).collect()
}

fn slowest_urls(urls: impl Iterator<Item = KeyedTraffic>) -> Vec<SlowUrl> {
    let mut urls: Vec<_> = urls.map(|url| (url.traffic.micros / url.traffic.requests, url)).collect();
    urls.cold_sort_by(|(a_mean, a), (b_mean, b)| {
        (b_mean, b.traffic.requests, &a.key).cmp(&(a_mean, a.traffic.requests, &b.key))
    });
    let slow_url = |(mean_micros, url): (u64, KeyedTraffic)| SlowUrl {
        url: url.key,
        requests: url.traffic.requests,
        mean_seconds: mean_micros as f64 / 1e6,
    };
    urls.into_iter().take(MAX_ENTRIES).map(slow_url).collect()
}
