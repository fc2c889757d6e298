//! The linear scan, which tries the rules in order of precedence and stops at the first that matches.

use std::cell::LazyCell;

use super::{Among, NO_RULE, Rank, Rule, RuleRecord, Rules};
use crate::robots::BATCH_SIZE;
use crate::robots::prefilter::{ANY, BatchHashes, PathPairs, PathSet, initial_of_path, members};
use crate::util::simd::{Window, positions};

impl Rules {
    /// Returns the rank of the strongest rule that matches a canonical path.
    pub(crate) fn scan(&self, path: &[u8], among: Among) -> Rank {
        let (initials, headers, records) = self.parts();
        let path_initial = initial_of_path(path);
        let pairs = LazyCell::new(|| PathPairs::of(path));
        // The initials end with padding.
        let candidates = positions([path_initial, ANY], initials).take_while(|&rank| rank < headers.len());
        for rank in candidates {
            let record = RuleRecord::read(rank, headers, records);
            if record.filter.is_none_or(|filter| pairs.pass(filter))
                && record.pattern().matches(path)
                && among.includes(Rule { rules: self, rank: rank as Rank })
            {
                return rank as Rank;
            }
        }
        NO_RULE
    }

    /// Scans for up to [`BATCH_SIZE`] paths at once, as `scan` does with `Among::All`. `ranks` must be filled
    /// with [`NO_RULE`].
    ///
    /// This scan is bit-parallel. It reads each rule only once, and one AND applies a quick test of that rule
    /// to all the paths.
    pub(crate) fn scan_each(&self, paths: &[Window<'_>], ranks: &mut [Rank; BATCH_SIZE]) {
        let (initials, headers, records) = self.parts();
        let by_initial = BatchHashes::initials(paths);
        let mut by_pair = None;
        let mut undecided: PathSet = by_initial.paths_with(ANY);
        for (rank, &initial) in initials[..headers.len()].iter().enumerate() {
            let mut candidates = by_initial.paths_with(initial) & undecided;
            if candidates == 0 {
                continue;
            }
            let record = RuleRecord::read(rank, headers, records);
            if let Some(filter) = record.filter {
                candidates &= by_pair.get_or_insert_with(|| BatchHashes::pairs(paths)).passing(filter);
                if candidates == 0 {
                    continue;
                }
            }
            let parts = record.pattern().parts();
            for number in members(candidates) {
                if parts.matches(paths[number].text()) {
                    ranks[number] = rank as Rank;
                    undecided &= !(1 << number);
                }
            }
        }
    }
}
