//! One worker's counts: those over the whole log, and each bot's statistics.

use std::collections::BTreeMap;

use super::applied_files::AppliedFiles;
use super::rule_hits::RuleHits;
use super::timeline::Timeline;
use super::urls::{EvidenceUrls, MAX_URL_LENGTH};
use super::{
    BotLabel, BotSums, BotTally, BoundedMap, Counter, Days, Merge, TopCounts, Traffic, TrafficKind,
    merge_maps,
};
use crate::commands::audit::Audit;
use crate::commands::audit::facts::LogFacts;
use crate::commands::audit::grade::{Grade, Grades};
use crate::commands::audit::headers::HeaderNote;
use crate::commands::audit::identity::Identity;
use crate::commands::audit::registry::AuditedBot;
use crate::commands::audit::request::Request;

/// How many bots from outside the table get statistics of their own.
pub(crate) const MAX_UNLISTED_BOTS: usize = 500;
/// How many origins, other clients' headers, or URLs of a list for the whole log are counted exactly.
const MAX_KEYS: usize = 7000;
const MAX_USER_AGENT_LENGTH: usize = 300;

/// Bots' requests to one origin, without impostors.
#[derive(Debug, Default)]
pub(crate) struct OriginTraffic {
    pub(crate) traffic: Traffic,
    pub(crate) violations: u64,
}

impl Merge for OriginTraffic {
    fn merge(&mut self, other: Self) {
        self.traffic.merge(other.traffic);
        self.violations += other.violations;
    }
}

impl Counter for OriginTraffic {
    fn requests(&self) -> u64 {
        self.traffic.requests
    }

    fn scale(&mut self, factor: u64) {
        self.traffic.scale(factor);
        self.violations.scale(factor);
    }
}

/// Everything that the second pass counts.
pub(crate) struct Tallies<'a> {
    pub(crate) grades: Grades,
    pub(crate) traffic: Traffic,
    pub(crate) timeline: Timeline,

    /// In the order of the table. A bot that made no request has `None`.
    pub(crate) listed_bots: Vec<Option<BotTally>>,
    pub(crate) unlisted_bots: BoundedMap<BotLabel, BotTally>,
    /// The unlisted bots for which there was no room.
    pub(crate) pooled_bots: BotSums,
    pub(crate) origins: TopCounts<OriginTraffic>,
    pub(crate) rule_hits: RuleHits,
    pub(crate) applied_files: AppliedFiles,
    pub(crate) noindex_urls: EvidenceUrls,
    pub(crate) out_of_scope_urls: EvidenceUrls,
    /// The bots' requests that got a 5xx answer.
    pub(crate) server_errors: Traffic,
    pub(crate) server_error_urls: TopCounts<u64>,

    /// The User-Agent headers of the requests that are graded `not_crawler`.
    pub(crate) other_clients: TopCounts<u64>,
    /// How many of those requests each operator's search or chat site referred.
    pub(crate) referrals: BTreeMap<&'a str, u64>,
    /// The requests of each group of suspects, by its id.
    pub(crate) suspect_days: BTreeMap<u32, Days>,
    /// The requests of everyone but bots and suspects.
    pub(crate) other_days: Days,

    /// Whether a robots.txt without a date judged some request.
    pub(crate) has_undated_rules: bool,
    /// Requests that were made too long before their bot's address lists to be checked against them.
    pub(crate) too_old_for_ranges: u64,
    /// Requests that only an untrusted X-Forwarded-For header keeps from being graded `impostor`.
    pub(crate) forwarded: u64,

    scratch: Vec<u8>,
}

impl<'a> Tallies<'a> {
    pub(crate) fn new(audit: &Audit) -> Self {
        Self {
            grades: Grades::default(),
            traffic: Traffic::default(),
            timeline: Timeline::default(),
            listed_bots: audit.registry.listed.iter().map(|_| None).collect(),
            unlisted_bots: BoundedMap::new(MAX_UNLISTED_BOTS),
            pooled_bots: BotSums::default(),
            origins: TopCounts::new(MAX_KEYS, MAX_URL_LENGTH),
            rule_hits: RuleHits::default(),
            applied_files: AppliedFiles::default(),
            noindex_urls: EvidenceUrls::new(MAX_KEYS),
            out_of_scope_urls: EvidenceUrls::new(MAX_KEYS),
            server_errors: Traffic::default(),
            server_error_urls: TopCounts::new(MAX_KEYS, MAX_URL_LENGTH),
            other_clients: TopCounts::new(MAX_KEYS, MAX_USER_AGENT_LENGTH),
            referrals: BTreeMap::new(),
            suspect_days: BTreeMap::new(),
            other_days: Days::default(),
            has_undated_rules: false,
            too_old_for_ranges: 0,
            forwarded: 0,
            scratch: Vec::new(),
        }
    }

    /// Adds graded requests that all have the header `user_agent`.
    pub(crate) fn add(
        &mut self,
        audit: &'a Audit,
        facts: &LogFacts,
        user_agent: &[u8],
        header: &HeaderNote,
        requests: &[Request<'_>],
    ) {
        let kind = TrafficKind::of_bot(header.bot.as_deref());
        for request in requests {
            self.grades[request.grade] += 1;
            self.traffic.add(request);
            self.timeline.add(request, kind);
        }
        let Some(bot) = &header.bot else {
            return self.add_other_client(audit, facts, user_agent, requests);
        };
        for request in requests {
            self.add_findings(audit, facts, bot, request);
        }
        let origin_run = |request: &Request<'_>| request.origin.map(|origin| origin.run.records.start);
        for same_run in requests.chunk_by(|a, b| origin_run(a) == origin_run(b)) {
            self.add_origin(audit, same_run);
        }

        let new = || BotTally::new(audit, facts, bot);
        let tally = match bot.claimed.table_index {
            Some(index) => Some(self.listed_bots[index].get_or_insert_with(new)),
            None => self
                .unlisted_bots
                .entry(bot.label.clone(), new, |evicted| self.pooled_bots.merge(evicted.sums)),
        };
        let Some(tally) = tally else {
            for request in requests {
                self.pooled_bots.add(request, facts);
            }
            return;
        };
        tally.add_spelling(bot);
        tally.has_suffixed_name |= header.has_suffixed_name;
        tally.add(facts, requests, &mut self.scratch);
    }

    fn add_other_client(
        &mut self,
        audit: &'a Audit,
        facts: &LogFacts,
        user_agent: &[u8],
        requests: &[Request<'_>],
    ) {
        let in_scope = requests.iter().filter(|request| request.grade == Grade::NotCrawler);
        self.other_clients.add_all(user_agent, in_scope, |count, _| *count += 1);
        for request in requests {
            if let Some(id) = request.suspect {
                self.suspect_days.entry(id).or_default().add(request, &facts.zone);
                continue;
            }
            self.other_days.add(request, &facts.zone);
            if request.grade == Grade::NotCrawler
                && let Some(operator) = audit.registry.referring_operator(request.fields().referer)
            {
                *self.referrals.entry(operator).or_default() += 1;
            }
        }
    }

    /// Adds a request that claims to be a bot's to the counts that all bots share.
    #[inline(always)]
    fn add_findings(&mut self, audit: &Audit, facts: &LogFacts, bot: &AuditedBot, request: &Request<'_>) {
        if request.grade == Grade::Impostor {
            return self.other_days.add(request, &facts.zone);
        }
        self.too_old_for_ranges += u64::from(request.identity == Identity::ListTooNew);
        self.forwarded += u64::from(request.identity == Identity::Forwarded);
        if let Some(rule) = request.rule {
            let origin = if audit.only_file().is_some() { None } else { request.origin };
            self.rule_hits.add(origin, rule, (request.grade == Grade::Violation).then_some(bot.key));
        }
        if request.grade.is_disallowed() && request.fields().directives.is_some_and(|page| !page.indexable) {
            self.noindex_urls.add(request, &mut self.scratch);
        } else if request.grade == Grade::OutOfScope && audit.registry.own().is_some() {
            self.out_of_scope_urls.add(request, &mut self.scratch);
        }
        if request.is_server_error() && request.origin.is_some() {
            self.server_errors.add(request);
            self.scratch.clear();
            request.push_url(&mut self.scratch);
            self.server_error_urls.add(&self.scratch, request.sample_hash, |count| *count += 1);
        }
    }

    /// Adds a bot's requests to one origin under one robots.txt.
    fn add_origin(&mut self, audit: &Audit, requests: &[Request<'_>]) {
        let Some(origin) = requests[0].origin else { return };
        let genuine = requests.iter().filter(|request| request.grade != Grade::Impostor);
        self.origins.add_all(origin.name, genuine, |counts, request| {
            counts.traffic.add(request);
            counts.violations += u64::from(request.grade == Grade::Violation);
        });
        if let Some((file, _)) = requests.iter().find_map(Request::judged_by) {
            self.has_undated_rules = self.has_undated_rules || origin.has_undated_rules();
            if audit.only_file().is_none() {
                self.applied_files.add(origin, file);
            }
        }
    }
}

impl Merge for Tallies<'_> {
    fn merge(&mut self, other: Self) {
        self.grades += other.grades;
        self.traffic.merge(other.traffic);
        self.timeline.merge(other.timeline);
        for (ours, theirs) in self.listed_bots.iter_mut().zip(other.listed_bots) {
            ours.merge(theirs);
        }
        self.pooled_bots.merge(other.pooled_bots);
        self.unlisted_bots.merge(other.unlisted_bots, |evicted| self.pooled_bots.merge(evicted.sums));
        self.origins.merge(other.origins);
        self.rule_hits.merge(other.rule_hits);
        self.applied_files.merge(other.applied_files);
        self.noindex_urls.merge(other.noindex_urls);
        self.out_of_scope_urls.merge(other.out_of_scope_urls);
        self.server_errors.merge(other.server_errors);
        self.server_error_urls.merge(other.server_error_urls);
        self.other_clients.merge(other.other_clients);
        merge_maps(&mut self.referrals, other.referrals);
        merge_maps(&mut self.suspect_days, other.suspect_days);
        self.other_days.merge(other.other_days);
        self.has_undated_rules |= other.has_undated_rules;
        self.too_old_for_ranges += other.too_old_for_ranges;
        self.forwarded += other.forwarded;
    }
}
