//! Checks the detectors' proposals against every request of an origin, and counts what each trap cost.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use percent_encoding::percent_decode;
use regex::bytes::Regex;
use xxhash_rust::xxh3::xxh3_64;

use super::patterns::{any_of, compile, literal};
use super::{CrawlerRequest, Trap, TrapKind};
use crate::commands::audit::tally::{Merge, Traffic};
use crate::robots::{Agent, Dialect, Matcher, Robots};
use crate::util::sort::ColdSort;
use crate::util::time::Time;

pub(super) const MAX_DISALLOW_PATHS: usize = 5;
/// The most alternatives that a trap's expression may have, which keeps it short enough for a command line.
pub(super) const MAX_ALTERNATIVES: usize = 200;
/// Robots.txt paths are offered only if they block this share of a trap's requests.
const MIN_BLOCKED_PERCENT: u64 = 80;
const MAX_EXAMPLES: usize = 3;
const MAX_BOTS: usize = 20;

/// A trap as a detector sees it. Its remedies, the expressions and robots.txt paths that exclude its URLs,
/// have not been checked yet.
pub(super) struct Proposal {
    pub(super) kind: TrapKind,
    /// Expressions for the trap's URLs, each of which matches from the start of the path.
    pub(super) alternatives: Vec<String>,
    /// An expression that also matches the trap's plausible first pages, such as this year's calendar.
    pub(super) family: Option<String>,
    /// Alternative sets of robots.txt paths, the most precise first. A set is discarded if it blocks a
    /// request that is in no trap and that `family` does not match.
    pub(super) disallow_choices: Vec<Vec<String>>,
}

impl Proposal {
    pub(super) fn regex(&self) -> String {
        any_of(self.alternatives.iter().cloned())
    }
}

/// One set of robots.txt paths, and what it has blocked of the requests that were replayed so far.
struct DisallowTrial {
    paths: Vec<String>,
    matcher: Matcher,
    blocked_in_trap: u64,
    blocks_first_pages: bool,
}

impl DisallowTrial {
    fn new(paths: Vec<String>) -> Option<Self> {
        if paths.is_empty() || paths.len() > MAX_DISALLOW_PATHS {
            return None;
        }
        let rules: String = paths.iter().map(|path| format!("Disallow: {path}\n")).collect();
        let robots = Robots::new(format!("User-agent: *\n{rules}"));
        let matcher = robots.matcher(&Agent::new("crawlsift").ok()?, Dialect::default());
        Some(Self { paths, matcher, blocked_in_trap: 0, blocks_first_pages: false })
    }
}

/// One proposal, and the totals of the replayed requests that it has matched.
struct TrapTrial {
    kind: TrapKind,
    path_regex: String,
    regex: Regex,
    family: Option<Regex>,
    disallow: Vec<DisallowTrial>,
    traffic: Traffic,
    first_seen: Option<Time>,
    requests_by_bot: HashMap<Box<[u8]>, u64>,
    /// The paths with the least hashes, which are a fair sample in any order of requests.
    examples: BTreeMap<u64, Box<[u8]>>,
}

impl TrapTrial {
    /// Leaves out every remedy that matches a protected path. It is `None` if no expression remains.
    fn new(mut proposal: Proposal, protected: &[&[u8]]) -> Option<Self> {
        // A sitemap may escape a character, such as a bracket, that the crawler sent as it is.
        let matches = |regex: &Regex, path: &[u8]| {
            regex.is_match(path)
                || (path.contains(&b'%') && regex.is_match(&percent_decode(path).collect::<Vec<_>>()))
        };
        let whole = compile(&proposal.regex())?;
        let endangered: Vec<_> = protected.iter().filter(|path| matches(&whole, path)).collect();
        if !endangered.is_empty() {
            proposal.alternatives.retain(|alternative| {
                compile(alternative).is_some_and(|regex| !endangered.iter().any(|path| matches(&regex, path)))
            });
        }
        if proposal.alternatives.is_empty() {
            return None;
        }
        let path_regex = proposal.regex();
        let disallow = proposal.disallow_choices.into_iter().filter_map(DisallowTrial::new);
        Some(Self {
            kind: proposal.kind,
            regex: if endangered.is_empty() { whole } else { compile(&path_regex)? },
            path_regex,
            family: proposal.family.as_deref().and_then(compile),
            disallow: disallow
                .filter(|trial| protected.iter().all(|path| trial.matcher.allows(path)))
                .collect(),
            traffic: Traffic::default(),
            first_seen: None,
            requests_by_bot: HashMap::default(),
            examples: BTreeMap::new(),
        })
    }

    fn count(&mut self, request: &CrawlerRequest<'_>) {
        let traffic = request.traffic();
        self.traffic.merge(traffic);
        self.first_seen = self.first_seen.into_iter().chain(traffic.last_seen).min();
        match self.requests_by_bot.get_mut(request.bot) {
            Some(requests) => *requests += 1,
            None => _ = self.requests_by_bot.insert(request.bot.into(), 1),
        }
        let hash = xxh3_64(request.path);
        if self.examples.len() < MAX_EXAMPLES || self.examples.keys().any(|&kept| hash < kept) {
            self.examples.insert(hash, request.path.into());
            if self.examples.len() > MAX_EXAMPLES {
                self.examples.pop_last();
            }
        }
        for trial in &mut self.disallow {
            trial.blocked_in_trap += u64::from(!trial.matcher.allows(request.path));
        }
    }

    /// Takes a `path` that is in no trap, and discards each set of robots.txt paths that would block it. A
    /// set is kept if `path` is one of the trap's plausible first pages, which `family` matches.
    fn spare(&mut self, path: &[u8]) {
        self.disallow.retain_mut(|trial| {
            if trial.matcher.allows(path) {
                return true;
            }
            trial.blocks_first_pages = true;
            self.family.as_ref().is_some_and(|family| family.is_match(path))
        });
    }

    fn into_trap(self, origin: &str) -> Trap {
        let mut bots: Vec<_> = self.requests_by_bot.into_iter().collect();
        bots.cold_sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        let mut examples: Vec<_> =
            self.examples.values().map(|path| format!("{origin}{}", String::from_utf8_lossy(path))).collect();
        examples.cold_sort();

        // The set that blocks the most of the trap wins, and the earliest wins a tie. Shares from 97% up
        // count as equal, so that a more precise set is not passed over for a tiny gain.
        let percent = |trial: &DisallowTrial| trial.blocked_in_trap * 100 / self.traffic.requests;
        let usable = self.disallow.into_iter().filter(|trial| percent(trial) >= MIN_BLOCKED_PERCENT);
        let best = usable.min_by_key(|trial| Reverse(percent(trial).min(97)));
        let origin_regex = if origin.is_empty() { "https?://[^/]+".to_owned() } else { literal(origin) };
        Trap {
            kind: self.kind,
            origin: Some(origin.to_owned()).filter(|origin| !origin.is_empty()),
            requests: self.traffic.requests,
            bytes: Some(self.traffic.bytes).filter(|&bytes| bytes > 0),
            seconds: (self.traffic.micros > 0).then(|| self.traffic.seconds()),
            first_seen: self.first_seen,
            last_seen: self.traffic.last_seen,
            traffic: self.traffic,
            bots: bots
                .iter()
                .take(MAX_BOTS)
                .map(|(name, _)| String::from_utf8_lossy(name).into_owned())
                .collect(),
            examples,
            disallows_first_pages: best.as_ref().is_some_and(|trial| trial.blocks_first_pages),
            disallow: best.map(|trial| trial.paths).unwrap_or_default(),
            regex: format!("^{origin_regex}{}", self.path_regex),
        }
    }
}

/// The proposals for one origin, while its requests are replayed.
pub(super) struct Replay {
    trials: Vec<TrapTrial>,
}

impl Replay {
    pub(super) fn new(proposals: Vec<Proposal>, protected: &[&[u8]]) -> Self {
        Self {
            trials: proposals
                .into_iter()
                .filter_map(|proposal| TrapTrial::new(proposal, protected))
                .collect(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.trials.is_empty()
    }

    /// Charges the request to the first trap that matches it, and returns whether there was one.
    pub(super) fn add(&mut self, request: &CrawlerRequest<'_>) -> bool {
        if let Some(trial) = self.trials.iter_mut().find(|trial| trial.regex.is_match(request.path)) {
            trial.count(request);
            return true;
        }
        if request.path.starts_with(b"/") {
            for trial in &mut self.trials {
                trial.spare(request.path);
            }
        }
        false
    }

    pub(super) fn into_traps(self, origin: &str) -> impl Iterator<Item = Trap> {
        self.trials
            .into_iter()
            .filter(|trial| trial.traffic.requests > 0)
            .map(|trial| trial.into_trap(origin))
    }
}
