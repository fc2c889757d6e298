//! Follows each seed through its redirects, to find what became of it.
//!
//! A redirect's target may be logged before the redirect. The first pass therefore collects all
//! redirects as a graph, and finds the URLs that the seeds can reach in it. The second pass keeps the
//! best outcome of each of those URLs.

use std::collections::{BTreeMap, VecDeque};

use foldhash::{HashMap, HashSet};
use serde::Serialize;
use strum::VariantArray;

use super::seeds::{Seed, Seeds, UrlKey};
use crate::commands::audit::request::Request;
use crate::commands::audit::tally::Merge;
use crate::input::format::record::FetchFailure;
use crate::output::table::{Cell, CellType};
use crate::url::{Resolver, UrlDefaults, UrlText};
use crate::util::sort::ColdSort;

/// What became of a seed at the end of its redirects. Better fates come first.
#[derive(
    Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize, VariantArray, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(super) enum SeedFate {
    Ok,
    /// It was fetched successfully at another URL.
    Redirected,
    HttpError,
    RobotsBlocked,
    /// There was no response, or the redirects formed a loop or were not followed.
    Failed,
    NotTried,
}

/// One worker's redirects in the first pass, each from one URL to another.
#[derive(Default)]
pub(super) struct RedirectLog {
    redirects: Vec<(UrlKey, UrlKey)>,
    resolver: Resolver,
    scratch: Vec<u8>,
}

impl RedirectLog {
    pub(super) fn add(&mut self, request: &Request<'_>) {
        let fields = request.fields();
        // Heritrix does not log a redirect's target with the redirect. The target's own line has a
        // hop path that ends in R, and has the redirecting URL as its via.
        let is_redirect_target = fields.hop_path.ends_with(b"R");
        if !is_redirect_target && fields.redirect.is_empty() {
            return;
        }
        let Some(own) = UrlKey::of(&request.target, &mut self.scratch) else { return };
        if is_redirect_target && let Some(via) = self.key_of(fields.via) {
            self.redirects.push((via, own));
        }
        if let Some(location) = absolute_location(request).and_then(|url| self.key_of(url.as_bytes())) {
            self.redirects.push((own, location));
        }
    }

    fn key_of(&mut self, url: &[u8]) -> Option<UrlKey> {
        UrlKey::of(&self.resolver.resolve(UrlText::new(url), &UrlDefaults::default()), &mut self.scratch)
    }
}

/// Where a response redirects to. The Location header may be relative to the request's URL.
fn absolute_location(request: &Request<'_>) -> Option<String> {
    let location = request.fields().redirect;
    if location.is_empty() {
        return None;
    }
    let mut base = Vec::new();
    request.target.push_normalized(&mut base);
    let base = url::Url::parse(str::from_utf8(&base).ok()?).ok()?;
    Some(base.join(&crate::url::canonical::escape_invalid_utf8(location)).ok()?.into())
}

/// The seeds and every URL that they lead to, each with the targets of its redirects.
pub(super) struct RedirectGraph(HashMap<UrlKey, Vec<UrlKey>>);

impl RedirectGraph {
    pub(super) fn new(workers: impl Iterator<Item = RedirectLog>, seeds: &Seeds) -> Self {
        let mut redirects: Vec<_> = workers.flat_map(|worker| worker.redirects).collect();
        redirects.cold_sort();
        redirects.dedup();

        let mut graph = HashMap::default();
        let mut pending: Vec<UrlKey> =
            seeds.0.iter().flat_map(|seed| &seed.readings).map(|(key, _)| *key).collect();
        while let Some(url) = pending.pop() {
            graph.entry(url).or_insert_with(|| {
                let first = redirects.partition_point(|&(from, _)| from < url);
                let from_here = redirects[first..].iter().take_while(|&&(from, _)| from == url);
                let targets: Vec<UrlKey> = from_here.map(|&(_, to)| to).collect();
                pending.extend(&targets);
                targets
            });
        }
        Self(graph)
    }
}

/// How one attempt to fetch a URL ended. Better results come first.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
enum AttemptResult {
    Success,
    Redirect,
    HttpError,
    RobotsBlocked,
    NoResponse,
}

/// One attempt to fetch a URL. Attempts are ordered so that the best one compares as the least.
#[derive(Debug, Eq, Ord, PartialEq, PartialOrd)]
struct FetchAttempt {
    result: AttemptResult,
    /// The HTTP status, or the crawler's own negative code.
    status: Option<i32>,
    url: Vec<u8>,
}

/// The best attempt at each URL of the [`RedirectGraph`] that the log has.
#[derive(Default)]
pub(super) struct SeedOutcomes {
    attempts: HashMap<UrlKey, FetchAttempt>,
    scratch: Vec<u8>,
}

impl SeedOutcomes {
    pub(super) fn add(&mut self, graph: &RedirectGraph, request: &Request<'_>) {
        let key = UrlKey::of(&request.target, &mut self.scratch);
        let Some(key) = key.filter(|key| graph.0.contains_key(key)) else { return };
        let fields = request.fields();
        let result = match (request.status, fields.failure) {
            // A 304 answers a conditional request: the crawler already has the page.
            (Some(200..300 | 304), _) => AttemptResult::Success,
            (Some(300..400), _) => AttemptResult::Redirect,
            (Some(400..), _) => AttemptResult::HttpError,
            (_, Some(FetchFailure::Robots)) => AttemptResult::RobotsBlocked,
            _ => AttemptResult::NoResponse,
        };
        let mut url = Vec::new();
        request.push_url(&mut url);
        self.keep_best(key, FetchAttempt { result, status: fields.status, url });
    }

    fn keep_best(&mut self, key: UrlKey, attempt: FetchAttempt) {
        if self.attempts.get(&key).is_none_or(|best| attempt < *best) {
            self.attempts.insert(key, attempt);
        }
    }

    /// Searches breadth first from the seed, and returns the best end of its chain of redirects.
    fn follow(&self, seed: &Seed, graph: &RedirectGraph) -> (SeedFate, Option<&FetchAttempt>) {
        let mut queue: VecDeque<UrlKey> = seed.readings.iter().map(|(key, _)| *key).collect();
        let mut visited: HashSet<UrlKey> = queue.iter().copied().collect();
        let mut best = (SeedFate::NotTried, None);
        while let Some(url) = queue.pop_front() {
            let Some(attempt) = self.attempts.get(&url) else { continue };
            let fate = match attempt.result {
                AttemptResult::Success if seed.readings.iter().any(|(key, _)| *key == url) => SeedFate::Ok,
                AttemptResult::Success => SeedFate::Redirected,
                AttemptResult::HttpError => SeedFate::HttpError,
                AttemptResult::RobotsBlocked => SeedFate::RobotsBlocked,
                AttemptResult::NoResponse => SeedFate::Failed,
                AttemptResult::Redirect => {
                    queue.extend(graph.0[&url].iter().filter(|&&target| visited.insert(target)));
                    // The seed has failed unless a later URL does better.
                    SeedFate::Failed
                }
            };
            // Of two failures, keep the one that the search found later, since it is further along the chain.
            if fate < best.0 || (fate == best.0 && fate == SeedFate::Failed) {
                best = (fate, Some(attempt));
            }
        }
        best
    }
}

impl Merge for SeedOutcomes {
    fn merge(&mut self, other: Self) {
        for (key, attempt) in other.attempts {
            self.keep_best(key, attempt);
        }
    }
}

/// The fate of every seed. In the JSON it is only the number of seeds with each fate.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub(super) struct SeedReport {
    pub(super) counts: BTreeMap<SeedFate, u64>,
    /// In the order of the seed list.
    #[serde(skip)]
    pub(super) rows: Vec<SeedRow>,
}

#[derive(Debug)]
pub(super) struct SeedRow {
    pub(super) seed: String,
    pub(super) fate: SeedFate,
    /// The status and the URL of the last fetch in the seed's chain of redirects.
    pub(super) status: Option<i32>,
    pub(super) final_url: Option<String>,
}

impl SeedReport {
    pub(super) fn new(seeds: &Seeds, graph: &RedirectGraph, outcomes: &SeedOutcomes) -> Self {
        let mut counts: BTreeMap<_, _> = SeedFate::VARIANTS.iter().map(|&fate| (fate, 0)).collect();
        let mut rows = Vec::new();
        for seed in &seeds.0 {
            let (fate, last_fetch) = outcomes.follow(seed, graph);
            *counts.entry(fate).or_default() += 1;
            rows.push(SeedRow {
                seed: seed.text.clone(),
                fate,
                status: last_fetch.and_then(|fetch| fetch.status),
                final_url: last_fetch.map(|fetch| String::from_utf8_lossy(&fetch.url).into_owned()),
            });
        }
        Self { counts, rows }
    }

    /// The seeds that gave the crawl no page.
    pub(super) fn lost(&self) -> impl Iterator<Item = &SeedRow> {
        self.rows.iter().filter(|row| row.fate > SeedFate::Redirected)
    }
}

/// The columns of `--table seeds`.
pub(crate) const SEED_COLUMNS: [(&str, CellType); 4] = [
    ("seed", CellType::Text),
    ("fate", CellType::Text),
    ("status", CellType::Integer),
    ("final_url", CellType::Text),
];

impl SeedRow {
    /// A cell for each of [`SEED_COLUMNS`].
    pub(super) fn cells(&self) -> [Cell<'_>; 4] {
        let fate: &str = self.fate.into();
        [self.seed.as_str().into(), fate.into(), self.status.into(), self.final_url.as_ref().into()]
    }
}
