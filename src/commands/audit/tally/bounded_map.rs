//! A map that keeps only its smallest keys, for keys that come from the log and so have no bound.
//!
//! A key that is in the map at the end was never turned away, so its value is complete whatever the
//! order of the requests. With hashes as keys, this is bottom-k sampling.

use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;

use super::Merge;
use crate::util::sort::ColdSort;

/// Keeps the values of the `limit` smallest keys.
///
/// It grows to twice its limit and then evicts half of its keys, so an insertion takes constant time
/// on average. Methods that can evict pass each evicted value to their `evict` argument.
#[derive(Debug)]
pub(crate) struct BoundedMap<K, V> {
    entries: HashMap<K, V>,
    limit: usize,
    /// The smallest key that was evicted. This key and all greater ones are turned away.
    cutoff: Option<K>,
}

impl<K: Clone + Hash + Ord, V> BoundedMap<K, V> {
    pub(crate) fn new(limit: usize) -> Self {
        Self { entries: HashMap::default(), limit, cutoff: None }
    }

    /// Whether `key` is below the cutoff, so that the map would take it. Callers can ask with the least
    /// possible key before they build a costly one.
    #[inline]
    pub(crate) fn admits(&self, key: &K) -> bool {
        self.cutoff.as_ref().is_none_or(|cutoff| key < cutoff)
    }

    /// The value of `key`, which `new` makes if need be. It is `None` if the key is turned away.
    #[inline]
    pub(crate) fn entry(&mut self, key: K, new: impl FnOnce() -> V, evict: impl FnMut(V)) -> Option<&mut V> {
        if self.entries.len() / 2 > self.limit {
            self.trim(evict);
        }
        if self.admits(&key) { Some(self.entries.entry(key).or_insert_with(new)) } else { None }
    }

    /// Evicts the greatest keys until no more than the limit are left.
    #[cold]
    fn trim(&mut self, mut evict: impl FnMut(V)) {
        let mut entries: Vec<(K, V)> = self.entries.drain().collect();
        if entries.len() > self.limit {
            let (_, (first_evicted, _), _) = entries.select_nth_unstable_by(self.limit, |a, b| a.0.cmp(&b.0));
            if self.admits(first_evicted) {
                self.cutoff = Some(first_evicted.clone());
            }
        }
        for (key, value) in entries {
            if self.admits(&key) {
                self.entries.insert(key, value);
            } else {
                evict(value);
            }
        }
    }

    /// Adds another worker's map.
    pub(crate) fn merge(&mut self, other: Self, evict: impl FnMut(V))
    where
        V: Merge,
    {
        if other.cutoff.as_ref().is_some_and(|cutoff| self.admits(cutoff)) {
            self.cutoff = other.cutoff;
        }
        for (key, value) in other.entries {
            match self.entries.entry(key) {
                Entry::Occupied(mut ours) => ours.get_mut().merge(value),
                Entry::Vacant(place) => {
                    place.insert(value);
                }
            }
        }
        self.trim(evict);
    }

    /// Trims the map to its limit, and returns its entries.
    pub(crate) fn finish(mut self, evict: impl FnMut(V)) -> KeptEntries<K, V> {
        self.trim(evict);
        let mut entries: Vec<(K, V)> = self.entries.into_iter().collect();
        entries.cold_sort_by(|a, b| a.0.cmp(&b.0));
        KeptEntries { entries, has_overflowed: self.cutoff.is_some() }
    }
}

/// The final contents of a [`BoundedMap`].
pub(crate) struct KeptEntries<K, V> {
    /// In the order of the keys.
    pub(crate) entries: Vec<(K, V)>,
    /// Whether the map met more keys than it keeps.
    pub(crate) has_overflowed: bool,
}

/// A name as the key of a [`BoundedMap`]. Names that look made up by a program sort last, and so are
/// evicted first: those with more digits, and then the longer ones.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct BotLabel {
    digits: usize,
    length: usize,
    text: Arc<str>,
}

impl BotLabel {
    pub(crate) fn new(text: &str) -> Self {
        let digits = text.bytes().filter(u8::is_ascii_digit).count();
        Self { digits, length: text.len(), text: text.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_keys_are_complete_and_no_count_is_lost() {
        let mut lost = 0;
        let mut maps = [BoundedMap::new(10), BoundedMap::new(10)];
        for number in 0..3000_usize {
            let key = number * 7919 % 100;
            match maps[number % 7 % 2].entry(key, || 0_u64, |count| lost += count) {
                Some(count) => *count += 1,
                None => lost += 1,
            }
        }
        let [mut map, other] = maps;
        map.merge(other, |count| lost += count);
        let kept = map.finish(|count| lost += count);
        assert_eq!(kept.entries, (0..10).map(|key| (key, 30)).collect::<Vec<_>>());
        assert_eq!((kept.has_overflowed, lost), (true, 2700));
    }
}
