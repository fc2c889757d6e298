//! The report on one's own crawl: where the requests went, what failed, what was fetched twice, which
//! hosts began to refuse the crawler, and what became of each seed.
//!
//! The lines of a log may come in any order, so the work is split between the audit's two passes. The first
//! pass counts each host's refusals and notes every redirect. The second pass then knows which hosts refused
//! enough requests to be a *wall* (a host that began to refuse the crawler), and which URLs the seeds lead
//! to. It counts everything, but keeps details only of those hosts and URLs.

mod advice;
mod display;
mod duplicates;
mod hosts;
mod seed_fates;
mod seeds;
mod walls;

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::Serialize;
use strum::VariantArray;

use self::duplicates::{DigestLog, Duplicates};
pub(super) use self::hosts::HOST_COLUMNS;
use self::hosts::{HostCounter, HostKey, HostRow, HostTable};
pub(super) use self::seed_fates::SEED_COLUMNS;
use self::seed_fates::{RedirectGraph, RedirectLog, SeedOutcomes, SeedReport};
pub(super) use self::seeds::Seeds;
use self::walls::{RefusalCounts, ResponseLog, Wall};
use super::grade::Grade;
use super::request::Request;
use super::tally::{Merge, TopCounts, Traffic};
use crate::input::format::record::{FetchFailure, WantedFields};
use crate::output::Output;
use crate::output::table::TableWriter;
use crate::util::error::{Error, Result};
use crate::util::simd::find;

/// Content types are counted exactly up to this many. Only faulty servers send so many different ones.
const MAX_CONTENT_TYPES: usize = 10_000;
const MAX_CONTENT_TYPE_BYTES: usize = 100;

/// Adds the fields that this report reads.
pub(super) fn want_fields(seeds: Option<&Seeds>, fields: &mut WantedFields) {
    fields.content_type = true;
    if seeds.is_some() {
        fields.hop_path = true;
        fields.via = true;
        fields.redirect = true;
    }
}

/// One worker's state in the first pass.
pub(super) struct CrawlFirstPass {
    refusals: RefusalCounts,
    /// Redirects are noted only if there are seeds to follow.
    redirects: Option<RedirectLog>,
}

/// What the first pass found out, which all workers of the second pass share.
pub(super) struct CrawlPlan {
    possible_walls: HashSet<HostKey>,
    redirects: Option<RedirectGraph>,
}

impl CrawlFirstPass {
    pub(super) fn new(seeds: Option<&Seeds>) -> Self {
        Self { refusals: RefusalCounts::default(), redirects: seeds.map(|_| RedirectLog::default()) }
    }

    pub(super) fn add(&mut self, requests: &[Request<'_>]) {
        for request in requests {
            self.refusals.add(request);
            if let Some(redirects) = &mut self.redirects {
                redirects.add(request);
            }
        }
    }

    pub(super) fn finish(workers: Vec<Self>, seeds: Option<&Seeds>) -> CrawlPlan {
        let (refusals, redirects): (Vec<_>, Vec<_>) =
            workers.into_iter().map(|worker| (worker.refusals, worker.redirects)).unzip();
        CrawlPlan {
            possible_walls: RefusalCounts::possible_walls(refusals),
            redirects: seeds.map(|seeds| RedirectGraph::new(redirects.into_iter().flatten(), seeds)),
        }
    }
}

/// One worker's state in the second pass.
pub(super) struct CrawlSecondPass<'a> {
    plan: &'a CrawlPlan,
    hosts: HostCounter,
    digests: DigestLog,
    responses: ResponseLog,
    seed_outcomes: SeedOutcomes,
    totals: CrawlTotals,
}

/// The counts that need nothing from the first pass.
struct CrawlTotals {
    not_fetched: BTreeMap<FetchFailure, u64>,
    content_types: TopCounts<Traffic>,
    violations: Traffic,
}

impl Default for CrawlTotals {
    fn default() -> Self {
        Self {
            not_fetched: FetchFailure::VARIANTS.iter().map(|&cause| (cause, 0)).collect(),
            content_types: TopCounts::new(MAX_CONTENT_TYPES, MAX_CONTENT_TYPE_BYTES),
            violations: Traffic::default(),
        }
    }
}

impl Merge for CrawlTotals {
    fn merge(&mut self, other: Self) {
        for (cause, count) in other.not_fetched {
            *self.not_fetched.entry(cause).or_default() += count;
        }
        self.content_types.merge(other.content_types);
        self.violations.merge(other.violations);
    }
}

impl<'a> CrawlSecondPass<'a> {
    pub(super) fn new(plan: &'a CrawlPlan) -> Self {
        Self {
            plan,
            hosts: HostCounter::default(),
            digests: DigestLog::default(),
            responses: ResponseLog::default(),
            seed_outcomes: SeedOutcomes::default(),
            totals: CrawlTotals::default(),
        }
    }

    pub(super) fn add(&mut self, requests: &[Request<'_>]) {
        let hosts: Vec<_> = requests.iter().map(HostKey::of).collect();
        self.hosts.add(requests, &hosts);
        for (request, host) in requests.iter().zip(hosts) {
            // A DNS look-up or an invalid URL has no host, and is counted in none of these tables.
            let Some(host) = host else { continue };
            if let Some(cause) = request.fields().failure {
                *self.totals.not_fetched.entry(cause).or_default() += 1;
            }
            if request.grade == Grade::Violation {
                self.totals.violations.add(request);
            }
            if request.status.is_some() {
                self.count_content_type(request);
                self.digests.add(host, request);
                if self.plan.possible_walls.contains(&host) {
                    self.responses.add(host, request);
                }
            }
            if let Some(redirects) = &self.plan.redirects {
                self.seed_outcomes.add(redirects, request);
            }
        }
    }

    /// Counts a response under its media type: `text/html` for `Text/HTML; charset=utf-8`.
    fn count_content_type(&mut self, request: &Request<'_>) {
        let header = request.fields().content_type;
        let media_type = header[..find([b';'], header).unwrap_or(header.len())].trim_ascii();
        let in_lower_case;
        let media_type = if media_type.is_empty() {
            b"unknown"
        } else if media_type.iter().any(u8::is_ascii_uppercase) {
            in_lower_case = media_type.to_ascii_lowercase();
            &in_lower_case[..]
        } else {
            media_type
        };
        self.totals.content_types.add(media_type, request.sample_hash, |total| total.add(request));
    }

    /// `has_sizes` says whether the log has the sizes of its responses.
    pub(super) fn finish(
        workers: Vec<Self>,
        plan: &CrawlPlan,
        seeds: Option<&Seeds>,
        has_sizes: bool,
    ) -> Result<CrawlReport> {
        let threads = workers.len();
        let mut hosts = Vec::new();
        let mut digests = Vec::new();
        let mut responses = Vec::new();
        let mut seed_outcomes = SeedOutcomes::default();
        let mut totals = CrawlTotals::default();
        for worker in workers {
            hosts.push(worker.hosts);
            digests.push(worker.digests);
            responses.push(worker.responses);
            seed_outcomes.merge(worker.seed_outcomes);
            totals.merge(worker.totals);
        }

        let hosts = HostTable::new(hosts);
        let (duplicates, duplicates_by_host) = duplicates::count(digests, &hosts, threads, has_sizes)?;
        let all_hosts = hosts.rows(&duplicates_by_host, has_sizes);
        let content_types = totals.content_types.ranking().entries.into_iter().map(|(name, traffic)| {
            ContentTypeRow { name, requests: traffic.requests, bytes: has_sizes.then_some(traffic.bytes) }
        });
        let seeds_and_redirects = seeds.zip(plan.redirects.as_ref());
        Ok(CrawlReport {
            hosts: hosts::busiest(&all_hosts),
            host_count: all_hosts.len(),
            not_fetched: totals.not_fetched,
            content_types: content_types.collect(),
            duplicates,
            walls: walls::find(responses, &hosts, threads)?,
            seeds: seeds_and_redirects.map(|(seeds, graph)| SeedReport::new(seeds, graph, &seed_outcomes)),
            all_hosts,
            violations: totals.violations,
        })
    }
}

/// The key `crawl` of the audit's JSON.
#[derive(Debug, Serialize)]
pub(crate) struct CrawlReport {
    /// The busiest hosts by requests and by bytes, with the most requests first.
    pub(super) hosts: Vec<HostRow>,
    /// How many hosts the crawl has, whether or not `hosts` lists them.
    host_count: usize,
    /// How many URLs got no response, by cause.
    not_fetched: BTreeMap<FetchFailure, u64>,
    content_types: Vec<ContentTypeRow>,
    duplicates: Duplicates,
    walls: Vec<Wall>,
    seeds: Option<SeedReport>,
    /// Every host, with the most requests first.
    #[serde(skip)]
    pub(super) all_hosts: Vec<HostRow>,
    #[serde(skip)]
    violations: Traffic,
}

#[derive(Debug, Serialize)]
struct ContentTypeRow {
    #[serde(rename = "type")]
    name: String,
    requests: u64,
    bytes: Option<u64>,
}

impl CrawlReport {
    /// Writes a row of [`HOST_COLUMNS`] for every host.
    pub(super) fn write_hosts(&self, table: &mut TableWriter, output: &mut Output<'_>) -> Result<()> {
        for host in &self.all_hosts {
            table.write_row(host.cells(), output)?;
        }
        Ok(())
    }

    /// Writes a row of [`SEED_COLUMNS`] for every seed.
    pub(super) fn write_seeds(&self, table: &mut TableWriter, output: &mut Output<'_>) -> Result<()> {
        let seeds = self.seeds.as_ref().ok_or_else(needs_seeds)?;
        for seed in &seeds.rows {
            table.write_row(seed.cells(), output)?;
        }
        Ok(())
    }
}

/// The error for a setting that means something only in a crawler's own log. `what` names the setting.
pub(super) fn needs_own_crawl(what: &str) -> Error {
    Error::setting(format!(
        "{what} is for the log of your own crawl; name your crawler with --agent or --bot"
    ))
}

pub(super) fn needs_seeds() -> Error {
    Error::setting("the table of seeds needs the crawl's seed list; give it with --seeds")
}

impl Serialize for FetchFailure {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.into())
    }
}
