//! A faster way to find the usage answers of a site that has many URLs. It makes one search for a path,
//! rather than one for each source, agent and use. Without it, usage lines that have paths make a run
//! take about 50% longer.
//!
//! There are two steps. First, a prefilter on a path's first and last bytes shows that most paths match
//! no pattern at all. Second, each remaining path is *classified* by one search among the patterns of
//! every list.
//!
//! A *prefix* is a pattern with no wildcard and no `$`. If only prefixes match a path, the longest of
//! them is the path's class. The other matching patterns are exactly the prefixes of that one, so all the
//! paths of a class have the same answer, which is cached. A path that matches any other kind of pattern
//! is searched for in each list.

use std::cmp::Reverse;
use std::sync::OnceLock;

use super::{DeclaredUsage, FirstMatchList, OwnedAnswer, UsageAnswer};
use crate::robots::pattern::{End, push_pattern};
use crate::robots::prefilter::hash_pair;
use crate::robots::rules::{NO_RULE, Rules};
use crate::robots::{Dialect, Matcher, Verdict};
use crate::url::UrlPath;
use crate::util::reason::Detail;
use crate::util::sort::ColdSort;

/// The prefilter, classifier and cached answers for one [`DeclaredUsage`].
#[derive(Debug)]
pub(crate) struct UsageShortcut {
    has_patterns: bool,
    /// Indexed by the hash of the two bytes after a path's first slash: whether a pattern may start with
    /// them.
    starts: [bool; 256],
    /// Indexed by the hash of a path's last two bytes: whether a pattern may end with them. This covers
    /// the patterns such as `/*.pdf$`, whose start is too short for `starts`.
    ends: [bool; 256],
    /// The answer for a path that no pattern matches.
    default: Option<OwnedAnswer>,
    /// The patterns of every list: first those that are not prefixes, then the prefixes, longest first.
    classifier: Matcher,
    /// The rank of the classifier's first prefix.
    first_prefix: usize,
    /// The cached answers, indexed by the classifier's rank. The entries before `first_prefix` are
    /// unused, and the last entry is for a path that nothing matches.
    answers: Box<[OnceLock<Option<OwnedAnswer>>]>,
}

impl UsageShortcut {
    pub(super) fn new(lists: &[FirstMatchList]) -> Self {
        let mut starts = [false; 256];
        let mut ends = [false; 256];
        let mut patterns = Vec::new();
        for pattern in lists.iter().flat_map(|list| list.rules().iter()).map(|rule| rule.pattern()) {
            let parts = pattern.parts();
            match (parts.head, parts.end) {
                (&[_, first, second, ..], _) => starts[usize::from(hash_pair(first, second))] = true,
                (_, End::Tail(&[.., first, second])) => ends[usize::from(hash_pair(first, second))] = true,
                _ => starts.fill(true),
            }
            let is_prefix =
                parts.end == End::Open && parts.pieces().next().is_none() && !parts.head.is_empty();
            patterns.push((is_prefix, if is_prefix { parts.head } else { pattern.0 }));
        }
        let has_patterns = !patterns.is_empty();

        // Only paths that need no normalising are classified, and such a path cannot match a
        // pattern that the two dialects spell differently.
        patterns.retain(|&(_, text)| {
            let mut canonical = Vec::new();
            push_pattern(text, Dialect::Rfc9309, &mut canonical) && canonical == text
        });
        patterns.cold_sort_by_key(|&(is_prefix, text)| (is_prefix, Reverse(text.len()), text));
        patterns.dedup();
        let rules = Rules::in_order(patterns.iter().map(|&(_, text)| text), Dialect::Rfc9309);
        Self {
            has_patterns,
            starts,
            ends,
            default: strongest(lists.iter().map(|list| list.owned_answer_at(NO_RULE))).cloned(),
            classifier: Matcher::of_rules(rules, Dialect::Rfc9309).indexed(),
            first_prefix: patterns.partition_point(|&(is_prefix, _)| !is_prefix),
            answers: (0..=patterns.len()).map(|_| OnceLock::new()).collect(),
        }
    }

    /// Whether some pattern may match `path`. If none can, it has the [default answer](Self::default_answer).
    #[inline(always)]
    pub(crate) fn may_match(&self, path: UrlPath<'_>) -> bool {
        if !self.has_patterns {
            return false;
        }
        let (&[_, first, second, ..], &[.., last_but_one, last]) = (path.bytes, path.bytes) else {
            return true;
        };
        // This uses `|` rather than `||`, because the processor could not predict the jumps of
        // short-circuiting.
        !path.is_clean
            | self.starts[usize::from(hash_pair(first, second))]
            | self.ends[usize::from(hash_pair(last_but_one, last))]
    }

    #[inline]
    pub(crate) fn default_answer(&self) -> Option<UsageAnswer<'_>> {
        self.default.as_ref().map(OwnedAnswer::borrow)
    }

    /// The matcher whose verdict on a path is that path's class.
    #[inline]
    pub(crate) fn classifier(&self) -> &Matcher {
        &self.classifier
    }

    /// The answer for a path of the given class. `declared` is what this shortcut was built for.
    #[inline(always)]
    pub(crate) fn answer<'a>(
        &'a self,
        declared: &'a DeclaredUsage,
        path: UrlPath<'_>,
        class: Verdict,
        scratch: &mut Vec<u8>,
    ) -> Option<UsageAnswer<'a>> {
        let mut search_each_list =
            || strongest(declared.lists().iter().map(|list| list.owned_answer(path, scratch)));
        let slot = (class.rank as usize).min(self.answers.len() - 1);
        let can_be_cached = path.is_clean && slot >= self.first_prefix && class.detail != Detail::RobotsTxt;
        let answer = if can_be_cached {
            self.answers[slot].get_or_init(|| search_each_list().cloned()).as_ref()
        } else {
            search_each_list()
        };
        answer.map(OwnedAnswer::borrow)
    }
}

/// The first answer that refuses the use or, if none does, the first answer that allows it.
fn strongest<'a>(answers: impl Iterator<Item = Option<&'a OwnedAnswer>>) -> Option<&'a OwnedAnswer> {
    answers.flatten().min_by_key(|answer| answer.is_allowed)
}
