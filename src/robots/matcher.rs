//! The matcher, which decides paths by one agent's rules (RFC 9309, section 2.2.2).
//!
//! A matcher starts with only the linear scan. Once it has been asked about enough paths to repay
//! the cost, it builds an index and uses that instead. Both always give the same rule.

use std::hint::select_unpredictable;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use super::groups::{GroupSelection, ParsedRobots};
use super::index::{BATCH_SIZE, PrefixEngine, RuleIndex};
use super::rules::{Among, NO_RULE, Rank, Rule, Rules};
use super::{Agent, Dialect};
use crate::url::canonical::fold_query_slashes;
use crate::url::{Resolver, Target, UrlDefaults, UrlPath, UrlText};
use crate::util::reason::Detail;
use crate::util::simd::Window;

/// Section 2.2.2 says that this path is always allowed. Google's parser does not treat it specially.
const ROBOTS_TXT: &[u8] = b"/robots.txt";
/// Building an index costs about as much as this many scans.
const SCANS_BEFORE_INDEXING: u32 = 512;
/// With this many rules or fewer, an index would save too little time to be worth its memory.
const FEW_RULES: usize = 4;

/// The rules of one robots.txt for one agent, ready to match. See [`Robots`](crate::Robots).
#[derive(Debug)]
pub struct Matcher {
    rules: Rules,
    index: OnceLock<Box<RuleIndex>>,
    /// This is boxed because few files have a delay. The 8 bytes that it saves keep a compiled file within
    /// a smaller size class of the allocator, which matters in a collection of many hosts.
    crawl_delay: Option<Box<f64>>,
    /// Roughly how many paths the linear scan has decided. The count stops at [`SCANS_BEFORE_INDEXING`].
    scans: AtomicU32,
    dialect: Dialect,
}

/// What a matcher says about a path, and the rank of the rule that decided.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Verdict {
    pub(crate) detail: Detail,
    pub(crate) rank: Rank,
}

impl Verdict {
    /// The verdict of a record to which no rules have been applied.
    pub(crate) const OPEN: Self = Self { detail: Detail::NoRobots, rank: NO_RULE };

    /// The verdict when the rule of this rank decides, or when `rank` is `NO_RULE`. It uses conditional
    /// moves, because the processor cannot predict whether a URL is allowed.
    #[inline(always)]
    fn by_rule(rank: Rank, allows: bool) -> Self {
        let by_rule = select_unpredictable(allows, Detail::AllowRule, Detail::DisallowRule);
        Self { detail: select_unpredictable(rank == NO_RULE, Detail::NoMatchingRule, by_rule), rank }
    }

    #[inline]
    pub(crate) fn allows(self) -> bool {
        self.detail != Detail::DisallowRule
    }
}

impl Matcher {
    /// Whether the rules allow `url`, which is an http(s) URL of any host, or a path.
    ///
    /// Anything else is not allowed. A [`Sifter`](crate::Sifter) also says why.
    pub fn allows(&self, url: impl AsRef<[u8]>) -> bool {
        let url = UrlText::new(url.as_ref());
        Resolver::with_shared(|resolver| match resolver.resolve(url, &UrlDefaults::default()) {
            Target::Web { path, .. } | Target::Bare(path) => self.decide(path, &mut Vec::new()).allows(),
            Target::WithUserinfo(_) | Target::Rejected(_) => false,
        })
    }

    /// The agent's Crawl-delay, in seconds.
    pub fn crawl_delay(&self) -> Option<f64> {
        self.crawl_delay.as_deref().copied()
    }

    /// Compiles the rules that apply to `agent`, without an index.
    pub(crate) fn new(parsed: &ParsedRobots<'_>, agent: &Agent) -> Self {
        Self::of_selection(parsed, &parsed.select(agent))
    }

    pub(crate) fn of_selection<'a>(parsed: &ParsedRobots<'a>, selection: &GroupSelection<'_, 'a>) -> Self {
        let rules = Rules::new(parsed.rules_of(selection), parsed.dialect);
        Self::of_rules(rules, parsed.dialect).with_crawl_delay(selection.crawl_delay)
    }

    pub(crate) fn of_rules(rules: Rules, dialect: Dialect) -> Self {
        Self { rules, index: OnceLock::new(), crawl_delay: None, scans: AtomicU32::new(0), dialect }
    }

    /// Builds the index now, for a matcher that is known to be busy.
    pub(crate) fn indexed(self) -> Self {
        self.build_index(PrefixEngine::default());
        self
    }

    /// Builds the index, and returns how many bytes it takes.
    pub(crate) fn build_index(&self, engine: PrefixEngine) -> usize {
        RuleIndex::new(&self.rules, engine)
            .map_or(0, |index| self.index.get_or_init(|| Box::new(index)).heap_bytes())
    }

    pub(crate) fn with_crawl_delay(self, crawl_delay: Option<f64>) -> Self {
        Self { crawl_delay: crawl_delay.map(Box::new), ..self }
    }

    /// Counts some look-ups, and builds the index once there have been enough. The index is paid for
    /// from `budget`, which is in bytes. When that is spent, no more indexes are built.
    #[inline]
    pub(crate) fn index_after(&self, look_ups: usize, budget: &AtomicUsize) {
        /// When less of the budget than this is left, indexes are built in their smallest form.
        const AMPLE: usize = 16 << 20;
        let scans = self.scans.load(Relaxed);
        if self.rules.len() <= FEW_RULES || scans >= SCANS_BEFORE_INDEXING {
            return;
        }
        // This is a plain load and store, because an atomic addition would stall the caller's memory
        // prefetches. A count that is lost in a race with another thread only delays the index a little.
        let scans = scans + look_ups.min(SCANS_BEFORE_INDEXING as usize) as u32;
        self.scans.store(scans, Relaxed);
        if scans < SCANS_BEFORE_INDEXING || self.is_indexed() {
            return;
        }
        let engine = match budget.load(Relaxed) {
            0 => return,
            1..AMPLE => PrefixEngine::Nfa,
            _ => PrefixEngine::default(),
        };
        let spent = self.build_index(engine);
        budget.store(budget.load(Relaxed).saturating_sub(spent), Relaxed);
    }

    pub(crate) fn is_indexed(&self) -> bool {
        self.index.get().is_some()
    }

    pub(crate) fn rules(&self) -> &Rules {
        &self.rules
    }

    #[cfg(any(feature = "reports", feature = "index"))]
    pub(crate) fn heap_bytes(&self) -> usize {
        self.rules.heap_bytes() + self.index.get().map_or(0, |index| index.heap_bytes())
    }

    /// Decides one path. The deciding rule is `self.rules().get(verdict.rank)`.
    ///
    /// `scratch` holds the path's canonical form, if that differs from the path.
    #[inline(always)]
    pub(crate) fn decide(&self, path: UrlPath<'_>, scratch: &mut Vec<u8>) -> Verdict {
        let is_rfc = self.dialect == Dialect::Rfc9309;
        let text = if is_rfc { path.canonical(scratch) } else { path.bytes };
        let folded = if is_rfc && !path.is_clean { fold_query_slashes(text) } else { None };
        let rank = match folded {
            None => self.search(text, Among::All),
            Some(folded) => self.search_both_forms(text, &folded),
        };
        self.verdict(text, rank)
    }

    /// Decides up to [`BATCH_SIZE`] paths that need no normalising. The verdict for `paths[n]` is
    /// written to `verdicts[records[n]]`.
    #[inline(never)]
    pub(super) fn decide_each(&self, paths: &[Window<'_>], records: &[u32], verdicts: &mut [Verdict]) {
        let mut ranks = [NO_RULE; BATCH_SIZE];
        match self.index.get() {
            Some(index) => index.search_each(paths, &self.rules, &mut ranks),
            None => self.rules.scan_each(paths, &mut ranks),
        }
        let is_allow_rule = self.rules.is_allow_rule();
        for ((path, rank), &record) in paths.iter().zip(ranks).zip(records) {
            // Only a path of this length can be `/robots.txt`, which `verdict` treats specially.
            verdicts[record as usize] = if path.len() == ROBOTS_TXT.len() {
                self.verdict(path.text(), rank)
            } else {
                Verdict::by_rule(rank, is_allow_rule(rank))
            };
        }
    }

    /// The verdict for a canonical path, given the rank of the strongest rule that matches it.
    #[inline(always)]
    fn verdict(&self, text: &[u8], rank: Rank) -> Verdict {
        if text == ROBOTS_TXT && self.dialect == Dialect::Rfc9309 {
            return Verdict { detail: Detail::RobotsTxt, rank: NO_RULE };
        }
        Verdict::by_rule(rank, self.rules.allows(rank))
    }

    #[inline(always)]
    fn search(&self, text: &[u8], among: Among) -> Rank {
        match self.index.get() {
            Some(index) => index.search(text, &self.rules, among),
            None => self.rules.scan(text, among),
        }
    }

    /// Finds the deciding rule for a path whose query holds `%2F`. Rules that have a `?` are matched
    /// against `folded`, in which that escape is `/`, and the other rules against `text`. See [`Among`].
    #[cold]
    fn search_both_forms(&self, text: &[u8], folded: &[u8]) -> Rank {
        self.search(text, Among::WithoutQuery).min(self.search(folded, Among::WithQuery))
    }

    /// Whether one of this matcher's rules matches `path`, whether or not it is the rule that decides.
    pub(crate) fn rule_matches(&self, rule: Rule<'_>, path: UrlPath<'_>) -> bool {
        if self.dialect == Dialect::Google {
            return rule.pattern().matches(path.bytes);
        }
        let mut scratch = Vec::new();
        let text = path.canonical(&mut scratch);
        let folded = fold_query_slashes(text).filter(|_| rule.pattern().has_query());
        rule.pattern().matches(folded.as_deref().unwrap_or(text))
    }
}
