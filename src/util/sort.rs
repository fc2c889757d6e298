//! A stable sort for code that is not on a hot path.
//!
//! The standard library compiles its sort again for each comparison function, at about 10 KB of machine code
//! a time. The crate sorts in over a hundred places, most of them to order the rows of a report, and those
//! copies were a large part of its build time. These methods share one copy, which sorts positions through a
//! `dyn` comparison. That is about half as fast, so a sort that shows in a profile uses the standard library.

use std::cmp::Ordering;

/// The methods work like `sort`, `sort_by` and `sort_by_key` of a slice.
pub(crate) trait ColdSort<T> {
    fn cold_sort_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn cold_sort_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.cold_sort_by(|one, other| key(one).cmp(&key(other)));
    }

    fn cold_sort(&mut self)
    where
        T: Ord,
    {
        self.cold_sort_by(T::cmp);
    }
}

impl<T> ColdSort<T> for [T] {
    fn cold_sort_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let order = sorted_positions(self.len(), &|one, other| compare(&self[one], &self[other]));
        permute(order, &mut |one, other| self.swap(one, other));
    }
}

#[inline(never)]
fn sorted_positions(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..length).collect();
    positions.sort_by(|&one, &other| compare(one, other));
    positions
}

/// Moves the element at `sources[n]` to position `n`, by following each cycle of the permutation.
#[inline(never)]
fn permute(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..sources.len() {
        let mut position = start;
        loop {
            // A position that is its own source is finished.
            let source = std::mem::replace(&mut sources[position], position);
            if source == start {
                break;
            }
            swap(position, source);
            position = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::util::testing::seeded;

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn it_agrees_with_the_standard_stable_sort(pairs in prop::collection::vec((0..8u8, any::<u8>()), 0..100)) {
            let mut want = pairs.clone();
            want.sort_by_key(|pair| pair.0);
            let mut got = pairs;
            got.cold_sort_by_key(|pair| pair.0);
            prop_assert_eq!(got, want);
        }
    }
}
