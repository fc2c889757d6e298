//! Finds traps: the parts of a site that generate URLs without end.
//!
//! Workers give every request of a crawler or a suspect to a [`TrapCollector`], which writes it to a spool
//! (the audit's temporary storage) that is partitioned by origin. A trap's *remedies* are a regular
//! expression and robots.txt paths that exclude its URLs. [`find`] works through one origin at a time:
//!
//! 1. It takes a sample of the origin's distinct URLs, which is all of them unless there are very many.
//! 2. Five detectors, one for each [`TrapKind`], look at the sample and propose remedies.
//! 3. It replays all of the origin's requests against the proposals, to count what each trap cost and
//!    to discard any robots.txt paths that would block other pages.
//!
//! A false trap costs the user real pages, so each detector wants two kinds of evidence: URLs of the
//! right shape, and responses that have stopped changing.

mod calendar;
mod collector;
mod facets;
pub(crate) mod file;
mod loops;
mod pagination;
mod patterns;
mod replay;
pub(super) mod report;
mod sample;
mod sampler;
mod sessions;
mod waste;

use foldhash::HashMap;
use serde::Serialize;

pub(super) use self::collector::{CrawlerRequest, TrapCollector};
use self::replay::{Proposal, Replay};
use self::sample::SampledUrl;
use self::sampler::UrlSampler;
pub(super) use self::waste::ParameterWaste;
use self::waste::WasteCounter;
use super::spool::{Spool, for_each_partition};
use super::tally::{Merge, Traffic};
use crate::util::error::Result;
use crate::util::sort::ColdSort;
use crate::util::time::Time;

/// A trap must show at least this many distinct URLs.
const MIN_TRAP_URLS: usize = 50;

/// The way in which a trap generates its URLs.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(super) enum TrapKind {
    Calendar,
    RepeatedPath,
    Facets,
    SessionId,
    Pagination,
}

/// A trap and its remedies. This is an entry of the JSON key `traps`.
#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Trap {
    pub(super) kind: TrapKind,
    /// `None` if the log has only paths.
    pub(crate) origin: Option<String>,
    /// The requests that `regex` matches.
    pub(crate) requests: u64,
    /// `None` if the log has no sizes.
    pub(super) bytes: Option<u64>,
    /// `None` if the log has no durations.
    pub(super) seconds: Option<f64>,
    pub(super) first_seen: Option<Time>,
    pub(super) last_seen: Option<Time>,
    /// The crawlers and suspects that walked into the trap, the busiest first.
    pub(super) bots: Vec<String>,
    pub(super) examples: Vec<String>,
    /// Paths for robots.txt. It is empty if they cannot separate the trap from real pages.
    pub(super) disallow: Vec<String>,
    /// A pattern to search for in whole normalised URLs.
    pub(super) regex: String,
    /// Whether `disallow` also blocks the trap's plausible first pages, which `regex` spares.
    #[serde(skip)]
    pub(super) disallows_first_pages: bool,
    #[serde(skip)]
    pub(super) traffic: Traffic,
}

/// The result of the analysis.
#[derive(Debug, Default, PartialEq)]
pub(super) struct TrapFindings {
    /// The costliest first.
    pub(super) traps: Vec<Trap>,
    /// The costliest case of a search crawler that spends its visits on variants of pages.
    pub(super) waste: Option<ParameterWaste>,
}

/// The URLs of sitemaps and seed lists, which no remedy may match.
#[derive(Default)]
pub(super) struct ProtectedUrls<'u> {
    paths_by_origin: HashMap<&'u [u8], Vec<&'u [u8]>>,
}

impl<'u> ProtectedUrls<'u> {
    /// Adds a normalised URL, or a bare path.
    pub(super) fn add(&mut self, url: &'u [u8]) {
        // The path of a whole URL starts at its third slash.
        let path_start = if url.starts_with(b"/") { Some(0) } else { memchr::memchr_iter(b'/', url).nth(2) };
        let (origin, path) = url.split_at(path_start.unwrap_or(url.len()));
        self.paths_by_origin.entry(origin).or_default().push(path);
    }

    /// The protected paths that may belong to `origin`. An empty origin is unknown and so matches every
    /// origin, whether it is the argument or the origin of a protected URL.
    fn paths_of(&self, origin: &[u8]) -> Vec<&'u [u8]> {
        if origin.is_empty() {
            return self.paths_by_origin.values().flatten().copied().collect();
        }
        let lists = [self.paths_by_origin.get(origin), self.paths_by_origin.get(&b""[..])];
        lists.into_iter().flatten().flatten().copied().collect()
    }
}

/// Analyses the requests that the workers collected. The result does not depend on their order.
pub(super) fn find(
    collectors: impl IntoIterator<Item = TrapCollector>,
    protected: &ProtectedUrls<'_>,
    threads: usize,
) -> Result<TrapFindings> {
    let spool = Spool::new(collectors.into_iter().map(TrapCollector::into_writer))?;
    let parts = for_each_partition(threads, |findings: &mut TrapFindings, partition| {
        analyse_partition(&spool, partition, protected, findings)
    })?;
    let mut all = TrapFindings::default();
    for part in parts {
        all.traps.extend(part.traps);
        all.waste = ParameterWaste::costlier(all.waste, part.waste);
    }
    all.traps
        .cold_sort_by(|a, b| b.traffic.cost().cmp(&a.traffic.cost()).then_with(|| a.regex.cmp(&b.regex)));
    Ok(all)
}

fn analyse_partition(
    spool: &Spool,
    partition: usize,
    protected: &ProtectedUrls<'_>,
    findings: &mut TrapFindings,
) -> Result<()> {
    let mut replays: HashMap<Box<[u8]>, (Replay, WasteCounter)> = HashMap::default();
    for (origin, mut sampler) in sample_origins(spool, partition)? {
        let latest_time = sampler.latest_time;
        let has_search_queries = sampler.has_search_queries();
        let urls = sampler.urls();
        let proposals = propose(&urls, latest_time);
        if proposals.is_empty() && !has_search_queries {
            continue;
        }
        let protected = protected.paths_of(&origin);
        let waste =
            if has_search_queries { WasteCounter::new(&urls, &protected) } else { WasteCounter::default() };
        let replay = Replay::new(proposals, &protected);
        if !replay.is_empty() || !waste.is_empty() {
            replays.insert(origin, (replay, waste));
        }
    }
    if replays.is_empty() {
        return Ok(());
    }

    spool.read(partition, |block| {
        collector::read(block, |request| {
            if let Some((replay, waste)) = replays.get_mut(request.origin) {
                let is_trapped = replay.add(request);
                if !is_trapped {
                    waste.add(request);
                }
            }
        })
    })?;
    for (origin, (replay, waste)) in replays {
        let origin = String::from_utf8_lossy(&origin);
        findings.traps.extend(replay.into_traps(&origin));
        findings.waste = ParameterWaste::costlier(findings.waste.take(), waste.finish(&origin));
    }
    Ok(())
}

type SamplersByOrigin = HashMap<Box<[u8]>, UrlSampler>;

/// Samples the URLs of each origin in a partition.
fn sample_origins(spool: &Spool, partition: usize) -> Result<SamplersByOrigin> {
    let mut parts = spool.fold(partition, |samplers: &mut SamplersByOrigin, block| {
        collector::read(block, |request| match samplers.get_mut(request.origin) {
            Some(sampler) => sampler.add(request),
            None => samplers.entry(request.origin.into()).or_default().add(request),
        });
    })?;
    let mut samplers = parts.pop().unwrap_or_default();
    for (origin, sampler) in parts.into_iter().flatten() {
        samplers.entry(origin).or_default().merge(sampler);
    }
    Ok(samplers)
}

/// Looks for one kind of trap among an origin's URLs.
type Detector<'a> = &'a dyn Fn(&[SampledUrl<'_>]) -> Vec<Proposal>;

/// Runs the detectors over one origin's URLs. `now` is the time of the origin's latest request.
fn propose(urls: &[SampledUrl<'_>], now: Option<i64>) -> Vec<Proposal> {
    let mut proposals = Vec::new();
    if urls.len() < MIN_TRAP_URLS {
        return proposals;
    }
    // A calendar's years also look like page numbers, and a loop's segments like facets. So the most
    // specific detectors come first, and each sees only the URLs that no earlier one has explained.
    let detectors: [Detector<'_>; 5] =
        [&loops::find, &|urls| calendar::find(urls, now), &sessions::find, &facets::find, &pagination::find];
    let mut remaining = urls.to_vec();
    for detector in detectors {
        for proposal in detector(&remaining) {
            let Some(regex) = patterns::compile(&proposal.regex()) else { continue };
            if remaining.iter().filter(|url| regex.is_match(url.path.as_bytes())).count() < MIN_TRAP_URLS {
                continue;
            }
            let family = proposal.family.as_deref().and_then(patterns::compile);
            remaining.retain(|url| {
                let path = url.path.as_bytes();
                !regex.is_match(path) && !family.as_ref().is_some_and(|family| family.is_match(path))
            });
            proposals.push(proposal);
        }
    }
    proposals
}
