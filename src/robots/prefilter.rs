//! Quick tests which show that a rule cannot match a path, without reading the rule's text.
//!
//! Both tests use one-byte hashes of pairs of adjacent bytes.
//!
//! - A rule's *initial* is the hash of the two bytes after its leading slash. A path must have the
//!   same initial, and the linear scan compares sixteen rules' initials at once.
//! - A [`PairFilter`] holds the hashes of four pairs from anywhere in the rule. A path must contain
//!   all four. This serves the rules that an initial cannot tell apart, such as `/*.pdf`.

use std::num::NonZero;

use super::pattern::Pattern;
use crate::util::simd::Window;

/// A hash that passes both tests for every path. A rule uses it where it has no pair of literal bytes.
pub(super) const ANY: u8 = 0;

#[inline(always)]
pub(super) fn hash_pair(first: u8, second: u8) -> u8 {
    first.wrapping_mul(29).wrapping_add(second)
}

/// The initial of every path that matches `pattern`, or [`ANY`] if the pattern does not fix it.
#[inline]
pub(super) fn initial(pattern: &[u8]) -> u8 {
    match pattern {
        [b'*', ..] | [_, b'*' | b'$', ..] | [_, _, b'*' | b'$', ..] => ANY,
        _ => initial_of_path(pattern),
    }
}

#[inline]
pub(super) fn initial_of_path(path: &[u8]) -> u8 {
    if let [_, first, second, ..] = *path { hash_pair(first, second) } else { ANY }
}

/// The hashes of four pairs of adjacent bytes that every matching path contains.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) struct PairFilter(pub(super) [u8; 4]);

impl PairFilter {
    /// Takes four evenly spaced pairs from the pattern.
    #[inline]
    pub(super) fn of(pattern: Pattern<'_>) -> Self {
        let is_special = |byte: &u8| matches!(byte, b'*' | b'$');
        let text = pattern.0.strip_prefix(b"/*").unwrap_or(pattern.0);
        let literal_end = text.len() - usize::from(text.last().is_some_and(is_special));
        let last = literal_end.saturating_sub(2);
        let pair_at = |at: usize| match text.get(at..at + 2) {
            Some([first, second]) if !(is_special(first) | is_special(second)) => hash_pair(*first, *second),
            _ => ANY,
        };
        Self([pair_at(0), pair_at(last / 3), pair_at(last * 2 / 3), pair_at(last)])
    }
}

/// The set of the hashes of all the pairs in a path.
pub(super) struct PathPairs([bool; 256]);

impl PathPairs {
    #[inline(always)]
    pub(super) fn of(path: &[u8]) -> Self {
        let mut present = [false; 256];
        present[usize::from(ANY)] = true;
        for &[first, second] in path.array_windows() {
            present[usize::from(hash_pair(first, second))] = true;
        }
        Self(present)
    }

    /// Whether the path has all four of the filter's hashes. If it does not, the rule cannot match.
    #[inline(always)]
    pub(super) fn pass(&self, filter: PairFilter) -> bool {
        // Four loads cost less than the mispredicted branches of stopping at the first miss.
        filter.0.iter().fold(true, |all, &hash| all & self.0[usize::from(hash)])
    }
}

/// Some of the paths of a batch. Bit n stands for path n.
pub(super) type PathSet = u64;

/// The numbers of the paths in a set.
#[inline(always)]
pub(super) fn members(mut set: PathSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let number = NonZero::new(set)?.trailing_zeros() as usize;
        set &= set - 1;
        Some(number)
    })
}

/// For each hash, the paths of a batch that have it. Every path has [`ANY`].
pub(super) struct BatchHashes([PathSet; 256]);

impl BatchHashes {
    #[inline(always)]
    pub(super) fn initials(paths: &[Window<'_>]) -> Self {
        let mut hashes = Self([0; 256]);
        for (number, path) in paths.iter().enumerate() {
            hashes.add(ANY, number);
            hashes.add(initial_of_path(path.text()), number);
        }
        hashes
    }

    #[inline(always)]
    pub(super) fn pairs(paths: &[Window<'_>]) -> Self {
        let mut hashes = Self([0; 256]);
        for (number, path) in paths.iter().enumerate() {
            hashes.add(ANY, number);
            // Hashing 16 pairs at a time is vectorised. The last block may take in bytes that follow the path.
            // Their hashes can only let more rules pass the test.
            for block in path.bytes.array_windows::<17>().take(path.len().saturating_sub(1)).step_by(16) {
                for hash in std::array::from_fn::<u8, 16, _>(|at| hash_pair(block[at], block[at + 1])) {
                    hashes.add(hash, number);
                }
            }
        }
        hashes
    }

    #[inline(always)]
    fn add(&mut self, hash: u8, path: usize) {
        self.0[usize::from(hash)] |= 1 << path;
    }

    #[inline(always)]
    pub(super) fn paths_with(&self, hash: u8) -> PathSet {
        self.0[usize::from(hash)]
    }

    /// The paths that have all four of the filter's hashes.
    #[inline(always)]
    pub(super) fn passing(&self, filter: PairFilter) -> PathSet {
        filter.0.iter().fold(PathSet::MAX, |paths, &hash| paths & self.paths_with(hash))
    }
}
