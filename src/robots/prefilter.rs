//! Quick tests which show that a rule cannot match a path, without reading the rule's text.
//!
//! Both tests use one-byte hashes of pairs of adjacent bytes.
//!
//! - A rule's *initial* is the hash of the two bytes after its leading slash. A path must have the
//!   same initial, and the linear scan compares sixteen rules' initials at once.
//! - A [`PairFilter`] holds the hashes of four pairs from anywhere in the rule. A path must contain
//!   all four. This serves the rules that an initial cannot tell apart, such as `/*.pdf`.

use super::pattern::Pattern;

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
        let mut add = |hashes: &[u8]| {
            for &hash in hashes {
                present[usize::from(hash)] = true;
            }
        };
        // Hashing 16 pairs at a time is vectorised. The last block overlaps the one before.
        let hash_block =
            |block: &[u8; 17]| -> [u8; 16] { std::array::from_fn(|at| hash_pair(block[at], block[at + 1])) };
        if let Some(last) = path.last_chunk() {
            for block in path[..path.len() - 1].array_windows().step_by(16) {
                add(&hash_block(block));
            }
            add(&hash_block(last));
        } else {
            for &[first, second] in path.array_windows() {
                add(&[hash_pair(first, second)]);
            }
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
