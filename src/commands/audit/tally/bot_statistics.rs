//! The statistics of one bot.
//!
//! Requests by impostors count only in the bot's grades and in its list of impostors' addresses.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::pace::{MAX_PACED_ORIGINS, Pace};
use super::urls::{EvidenceUrls, MAX_URL_LENGTH};
use super::{Days, Extremes, Merge, TopCounts, Traffic, merge_maps, shortened};
use crate::commands::audit::Audit;
use crate::commands::audit::coverage::FetchedUrls;
use crate::commands::audit::facts::LogFacts;
use crate::commands::audit::grade::{Grade, Grades};
use crate::commands::audit::identity::Identity;
use crate::commands::audit::registry::AuditedBot;
use crate::commands::audit::request::{Request, RequestOrigin, is_page, section};
use crate::util::simd::find;
use crate::util::time::Time;

/// A longer section, query key or address is truncated.
const MAX_NAME_LENGTH: usize = 64;
/// How many keys of one query are counted.
const MAX_QUERY_KEYS: usize = 32;

/// How many distinct keys a bot's tables count exactly.
struct KeyLimits {
    /// For the URLs that are evidence of a problem.
    problem_urls: usize,
    /// For any other table.
    others: usize,
}

const LARGE_TABLES: KeyLimits = KeyLimits { problem_urls: 4000, others: 1000 };
/// A log can name bots without end, so the bots outside the table get less room, except the busiest.
const SMALL_TABLES: KeyLimits = KeyLimits { problem_urls: 200, others: 50 };

/// A bot's plain totals. They stay exact even when a log names too many bots for each to have a `BotTally`,
/// because the extra bots share one `BotSums`.
#[derive(Debug, Default)]
pub(crate) struct BotSums {
    pub(crate) grades: Grades,
    pub(crate) seen: Extremes<Time>,
    pub(crate) traffic: Traffic,
    pub(crate) robots_fetches: u64,
    pub(crate) statuses: BTreeMap<u16, u64>,
    pub(crate) served_violations: Traffic,
    pub(crate) refused_violations: Traffic,
    /// Records of DNS look-ups, which a crawler may log beside its fetches.
    pub(crate) lookups: u64,
    pub(crate) days: Days,
}

/// The traffic of one key, such as a URL, with that key's text. It is the value in maps that are keyed by a
/// hash of the text.
#[derive(Debug)]
pub(crate) struct KeyedTraffic {
    pub(crate) key: String,
    pub(crate) traffic: Traffic,
}

/// Everything that is counted for one bot.
pub(crate) struct BotTally {
    pub(crate) bot: Arc<AuditedBot>,
    pub(crate) sums: BotSums,
    /// Judged requests that came from the bot's published addresses.
    pub(crate) confirmed: u64,
    /// Allowed requests that were answered 403 or 429.
    pub(crate) allowed_but_refused: Traffic,
    /// Requests for anything but robots.txt.
    pub(crate) content: Traffic,
    /// Whether some header had a suffix directly after the bot's name, as in `TeaBot_version_2`.
    pub(crate) has_suffixed_name: bool,
    /// Whether some request was identified by more than the contact address in its header.
    pub(crate) is_known_crawler: bool,
    pub(crate) pace: Pace,
    pub(crate) disallowed_urls: EvidenceUrls,
    pub(crate) top_pages: TopCounts<u64>,
    /// Each key is the three digits of a status from 300 to 599, and then the URL.
    pub(crate) error_urls: TopCounts<u64>,
    /// The requests with a duration for the URLs that the first pass found slow, by the URL's hash.
    pub(crate) slow_urls: HashMap<u64, KeyedTraffic>,
    pub(crate) sections: TopCounts<Traffic>,
    pub(crate) violation_sections: TopCounts<Traffic>,
    pub(crate) parameters: TopCounts<u64>,
    pub(crate) impostor_addresses: TopCounts<u64>,
    /// The traffic to each origin. It is kept only for an AI training crawler, because the advice says which
    /// hosts let such a crawler in.
    pub(crate) origins: Option<TopCounts<Traffic>>,
    /// Every URL that the bot fetched. They are kept only for a search crawler, and only if there is a
    /// sitemap to compare with.
    pub(crate) fetched: Option<FetchedUrls>,
}

impl BotSums {
    #[inline(always)]
    pub(crate) fn add(&mut self, request: &Request<'_>, facts: &LogFacts) {
        self.grades[request.grade] += 1;
        if request.grade == Grade::Impostor {
            return;
        }
        if let Some(time) = &request.time {
            self.seen.add(time);
        }
        self.traffic.add(request);
        self.days.add(request, &facts.zone);
        self.robots_fetches += u64::from(request.is_robots_txt);
        self.lookups += u64::from(request.grade == Grade::Allowed && request.path().is_empty());
        if let Some(status) = request.status {
            *self.statuses.entry(status).or_default() += 1;
        }
        if request.grade == Grade::Violation {
            if request.was_served() {
                self.served_violations.add(request);
            } else if request.was_refused() {
                self.refused_violations.add(request);
            }
        }
    }
}

impl Merge for BotSums {
    fn merge(&mut self, other: Self) {
        self.grades += other.grades;
        self.seen.merge(other.seen);
        self.traffic.merge(other.traffic);
        self.robots_fetches += other.robots_fetches;
        merge_maps(&mut self.statuses, other.statuses);
        self.served_violations.merge(other.served_violations);
        self.refused_violations.merge(other.refused_violations);
        self.lookups += other.lookups;
        self.days.merge(other.days);
    }
}

impl BotTally {
    pub(crate) fn new(audit: &Audit, facts: &LogFacts, bot: &Arc<AuditedBot>) -> Self {
        let matters_most = bot.claimed.table_index.is_some() || facts.busy_bots.contains(bot);
        let limits = if matters_most { LARGE_TABLES } else { SMALL_TABLES };
        let max_paced_origins = if audit.only_file().is_some() { MAX_PACED_ORIGINS } else { usize::MAX };
        let mut tally = Self {
            bot: bot.clone(),
            sums: BotSums::default(),
            confirmed: 0,
            allowed_but_refused: Traffic::default(),
            content: Traffic::default(),
            has_suffixed_name: false,
            is_known_crawler: false,
            pace: Pace::new(max_paced_origins),
            disallowed_urls: EvidenceUrls::new(limits.problem_urls),
            top_pages: TopCounts::new(limits.others, MAX_URL_LENGTH),
            error_urls: TopCounts::new(limits.problem_urls, 3 + MAX_URL_LENGTH),
            slow_urls: HashMap::default(),
            sections: TopCounts::new(limits.others, MAX_NAME_LENGTH),
            violation_sections: TopCounts::new(limits.others, MAX_NAME_LENGTH),
            parameters: TopCounts::new(limits.others, MAX_NAME_LENGTH),
            impostor_addresses: TopCounts::new(limits.others, MAX_NAME_LENGTH),
            origins: None,
            fetched: None,
        };
        if bot.is_ai_training() {
            tally.origins = Some(TopCounts::new(limits.others, MAX_URL_LENGTH));
        }
        if bot.is_search() && audit.sitemap.is_some() {
            tally.fetched = Some(FetchedUrls::default());
        }
        tally
    }

    /// Notes how one header identified this bot, and how it spelt the name. `bot` was made from that header.
    pub(crate) fn add_spelling(&mut self, bot: &Arc<AuditedBot>) {
        self.is_known_crawler |= !bot.claimed.is_known_by_contact;
        // Spellings may differ in letter case, and the one shown must not depend on which came first.
        if bot.name() < self.bot.name() {
            self.bot = bot.clone();
        }
    }

    /// Adds requests that claim to come from this bot.
    pub(crate) fn add(&mut self, facts: &LogFacts, requests: &[Request<'_>], scratch: &mut Vec<u8>) {
        for request in requests {
            self.sums.add(request, facts);
            let Some(origin) = request.origin else { continue };
            if request.grade == Grade::Impostor {
                self.impostor_addresses.add(request.ip, request.sample_hash, |count| *count += 1);
                continue;
            }
            if let Some(origins) = &mut self.origins {
                origins.add(origin.name, request.sample_hash, |traffic| traffic.add(request));
            }
            self.add_location(request, scratch);
            self.add_answer(request, facts, scratch);
            self.add_verdict(request, origin, scratch);
        }
    }

    /// Counts what the request was for.
    #[inline(always)]
    fn add_location(&mut self, request: &Request<'_>, scratch: &mut Vec<u8>) {
        let (path, query) = request.path_and_query();
        self.sections.add(section(path), request.sample_hash, |traffic| traffic.add(request));
        if !query.is_empty() && self.parameters.includes(request.sample_hash) {
            self.add_query_keys(query, request.sample_hash);
        }
        if self.top_pages.includes(request.sample_hash) && is_page(path) {
            scratch.clear();
            request.push_url(scratch);
            self.top_pages.add(scratch, request.sample_hash, |count| *count += 1);
        }
        if request.is_robots_txt {
            return;
        }
        self.content.add(request);
        if let Some(fetched) = &mut self.fetched {
            fetched.add(request, scratch);
        }
    }

    /// Counts the keys of a query. A key that the query repeats counts once.
    fn add_query_keys(&mut self, query: &[u8], sample_hash: u64) {
        let mut keys = [&[][..]; MAX_QUERY_KEYS];
        for (number, pair) in query.split(|&byte| byte == b'&').take(MAX_QUERY_KEYS).enumerate() {
            let key = &pair[..find([b'='], pair).unwrap_or(pair.len())];
            if !key.is_empty() && !keys[..number].contains(&key) {
                self.parameters.add(key, sample_hash, |count| *count += 1);
            }
            keys[number] = key;
        }
    }

    /// Counts how the server answered.
    #[inline(always)]
    fn add_answer(&mut self, request: &Request<'_>, facts: &LogFacts, scratch: &mut Vec<u8>) {
        if let Some(status) = request.status
            && request.is_error_or_redirect()
            && self.error_urls.includes(request.sample_hash)
        {
            scratch.clear();
            scratch.extend_from_slice(itoa::Buffer::new().format(status).as_bytes());
            request.push_url(scratch);
            self.error_urls.add(scratch, request.sample_hash, |count| *count += 1);
        }
        if request.grade == Grade::Allowed && matches!(request.status, Some(403 | 429)) {
            self.allowed_but_refused.add(request);
        }
        if request.duration_micros.is_some() {
            let url_hash = request.url_hash();
            if facts.slow_urls.contains(&self.bot, url_hash) {
                let slow = self.slow_urls.entry(url_hash).or_insert_with(|| {
                    scratch.clear();
                    request.push_url(scratch);
                    KeyedTraffic { key: shortened(scratch, MAX_URL_LENGTH), traffic: Traffic::default() }
                });
                slow.traffic.add(request);
            }
        }
    }

    /// Counts what robots.txt said about the request.
    #[inline(always)]
    fn add_verdict(&mut self, request: &Request<'_>, origin: &RequestOrigin<'_>, scratch: &mut Vec<u8>) {
        self.confirmed += u64::from(request.identity == Identity::Confirmed && request.grade.is_judged());
        if let Some((start, delay_millis)) = request.pace {
            self.pace.add(origin.name, start, delay_millis);
        }
        if request.grade.is_disallowed() {
            self.disallowed_urls.add(request, scratch);
        }
        if request.grade == Grade::Violation {
            let section = section(request.path_and_query().0);
            self.violation_sections.add(section, request.sample_hash, |traffic| traffic.add(request));
        }
    }
}

impl Merge for BotTally {
    fn merge(&mut self, other: Self) {
        self.add_spelling(&other.bot);
        self.sums.merge(other.sums);
        self.confirmed += other.confirmed;
        self.allowed_but_refused.merge(other.allowed_but_refused);
        self.content.merge(other.content);
        self.has_suffixed_name |= other.has_suffixed_name;
        self.is_known_crawler |= other.is_known_crawler;
        self.pace.merge(other.pace);
        self.disallowed_urls.merge(other.disallowed_urls);
        self.top_pages.merge(other.top_pages);
        self.error_urls.merge(other.error_urls);
        for (url_hash, KeyedTraffic { key, traffic }) in other.slow_urls {
            let ours =
                self.slow_urls.entry(url_hash).or_insert(KeyedTraffic { key, traffic: Traffic::default() });
            ours.traffic.merge(traffic);
        }
        self.sections.merge(other.sections);
        self.violation_sections.merge(other.violation_sections);
        self.parameters.merge(other.parameters);
        self.impostor_addresses.merge(other.impostor_addresses);
        self.origins.merge(other.origins);
        self.fetched.merge(other.fetched);
    }
}
