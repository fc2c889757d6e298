//! Counts requests by a key from the log, such as a URL, in bounded memory.
//!
//! The algorithm is adaptive sampling. A request's *level* is the number of leading zero bits in its hash:
//! half of all requests have a level of at least 1, a quarter at least 2, and so on. The table counts only
//! the requests of `min_level` and above, and raises `min_level` whenever it has too many keys. At the end it
//! multiplies its counts by 2 to the power of `min_level`.
//!
//! The final `min_level` depends only on the set of requests, so the result is the same for any order of the
//! requests and any number of threads. The better-known Space-Saving algorithm lacks this property.

use super::Merge;
use crate::commands::audit::request::Request;
use crate::util::digest::{Digest, DigestMap};
use crate::util::sort::ColdSort;

/// A key that a sample holds fewer times than this may be there by chance, so it is not ranked.
const MIN_SAMPLED_REQUESTS: u64 = 3;
/// How many of those keys are kept as examples.
const MAX_EXAMPLES: usize = 10;

/// What a [`TopCounts`] keeps for each key.
pub(crate) trait Counter: Default + Merge {
    /// How many requests were added.
    fn requests(&self) -> u64;

    /// Multiplies every sum by `factor`, to estimate the whole from a sample.
    fn scale(&mut self, factor: u64);
}

/// A plain count of requests.
impl Counter for u64 {
    fn requests(&self) -> u64 {
        *self
    }

    fn scale(&mut self, factor: u64) {
        *self = self.saturating_mul(factor);
    }
}

/// A counter for each key. The counts are exact while the distinct keys are within a limit.
#[derive(Debug)]
pub(crate) struct TopCounts<C> {
    entries: DigestMap<KeyCounts<C>>,
    max_keys: usize,
    max_key_length: usize,
    /// Requests of a lower level are not in the sample.
    min_level: u32,
}

#[derive(Debug)]
struct KeyCounts<C> {
    key: Box<[u8]>,
    /// A counter for each level, from the table's `min_level` up to the key's highest.
    levels: Vec<C>,
}

/// The keys of a [`TopCounts`] with their counters, the most requested first.
#[derive(Debug)]
pub(crate) struct Ranking<C> {
    /// A key that was too long is truncated, and ends in `...`.
    pub(crate) entries: Vec<(String, C)>,
    /// A few of the keys that were sampled too seldom to estimate, with their unscaled counters.
    pub(crate) examples: Vec<(String, C)>,
    /// The counts are scaled up from a sample of one request in this many. It is 1 if they are exact.
    pub(crate) one_in: u64,
}

impl<C: Counter> TopCounts<C> {
    /// A table that is exact for up to `max_keys` keys, which it tells apart by their first
    /// `max_key_length` bytes.
    pub(crate) fn new(max_keys: usize, max_key_length: usize) -> Self {
        Self { entries: DigestMap::default(), max_keys, max_key_length, min_level: 0 }
    }

    /// Whether the sample includes a request. Ask first if the key is costly to build.
    #[inline(always)]
    pub(crate) fn includes(&self, sample_hash: u64) -> bool {
        sample_hash.leading_zeros() >= self.min_level
    }

    /// Calls `count` with the key's counter, if the sample includes the request.
    #[inline(always)]
    pub(crate) fn add(&mut self, key: &[u8], sample_hash: u64, count: impl FnOnce(&mut C)) {
        if !self.includes(sample_hash) {
            return;
        }
        let level = sample_hash.leading_zeros() - self.min_level;
        count(self.counts_of(key).at_level(level as usize));
        if self.entries.len() > self.max_keys {
            self.shrink_to_limit();
        }
    }

    /// Adds requests that all have one key, and looks that key up only once.
    pub(crate) fn add_all<'r, 'b: 'r>(
        &mut self,
        key: &[u8],
        requests: impl Iterator<Item = &'r Request<'b>>,
        count: impl Fn(&mut C, &Request<'_>),
    ) {
        let min_level = self.min_level;
        let mut sampled =
            requests.filter(|request| request.sample_hash.leading_zeros() >= min_level).peekable();
        if sampled.peek().is_none() {
            return;
        }
        let counts = self.counts_of(key);
        for request in sampled {
            let level = request.sample_hash.leading_zeros() - min_level;
            count(counts.at_level(level as usize), request);
        }
        if self.entries.len() > self.max_keys {
            self.shrink_to_limit();
        }
    }

    #[inline(always)]
    fn counts_of(&mut self, key: &[u8]) -> &mut KeyCounts<C> {
        // One byte past the limit is kept, to show that the key was truncated.
        let key = &key[..key.len().min(self.max_key_length + 1)];
        self.entries.entry(Digest::of(key)).or_insert_with(|| KeyCounts::new(key))
    }

    /// Halves the sample until its keys are within the limit.
    #[cold]
    fn shrink_to_limit(&mut self) {
        while self.entries.len() > self.max_keys {
            self.raise_level(self.min_level + 1);
        }
    }

    fn raise_level(&mut self, min_level: u32) {
        let dropped_levels = (min_level - self.min_level) as usize;
        self.min_level = min_level;
        self.entries.retain(|_, entry| {
            entry.levels.drain(..dropped_levels.min(entry.levels.len()));
            !entry.levels.is_empty()
        });
        // Removed entries leave tombstones, which would make the hash table grow.
        self.entries.shrink_to_fit();
    }

    /// Every key that is frequent enough to be trusted, with its scaled counter.
    pub(crate) fn ranking(self) -> Ranking<C> {
        let one_in = 2u64.saturating_pow(self.min_level);
        let mut entries = Vec::new();
        for entry in self.entries.into_values() {
            let mut total = C::default();
            for counter in entry.levels {
                total.merge(counter);
            }
            entries.push((entry.key, total));
        }
        entries.cold_sort_by(|a, b| b.1.requests().cmp(&a.1.requests()).then_with(|| a.0.cmp(&b.0)));
        let mut ranking = Ranking { entries: Vec::new(), examples: Vec::new(), one_in };
        for (key, mut total) in entries {
            if one_in == 1 || total.requests() >= MIN_SAMPLED_REQUESTS {
                total.scale(one_in);
                ranking.entries.push((shortened(&key, self.max_key_length), total));
            } else if ranking.examples.len() < MAX_EXAMPLES {
                ranking.examples.push((shortened(&key, self.max_key_length), total));
            }
        }
        ranking
    }
}

impl<C: Counter> Merge for TopCounts<C> {
    fn merge(&mut self, mut other: Self) {
        let min_level = self.min_level.max(other.min_level);
        self.raise_level(min_level);
        other.raise_level(min_level);
        for (digest, theirs) in other.entries {
            let ours = self.entries.entry(digest).or_insert_with(|| KeyCounts::new(&theirs.key));
            for (level, counter) in theirs.levels.into_iter().enumerate() {
                ours.at_level(level).merge(counter);
            }
        }
        self.shrink_to_limit();
    }
}

impl<C: Counter> KeyCounts<C> {
    fn new(key: &[u8]) -> Self {
        Self { key: key.into(), levels: Vec::new() }
    }

    #[inline(always)]
    fn at_level(&mut self, level: usize) -> &mut C {
        if level >= self.levels.len() {
            self.add_levels(level + 1);
        }
        &mut self.levels[level]
    }

    #[cold]
    fn add_levels(&mut self, length: usize) {
        // Most keys have one request, so spare capacity would be most of the table.
        self.levels.reserve_exact(length - self.levels.len());
        self.levels.resize_with(length, C::default);
    }
}

/// The first `limit` bytes of a text from the log, with `...` in place of any others.
pub(crate) fn shortened(text: &[u8], limit: usize) -> String {
    let mut shown = String::from_utf8_lossy(&text[..text.len().min(limit)]).into_owned();
    if text.len() > limit {
        shown.push_str("...");
    }
    shown
}

#[cfg(test)]
mod tests {
    use xxhash_rust::xxh3::xxh3_64;

    use super::*;

    /// Every fourth request has the key `common`, and each of the others a key of its own.
    fn table(numbers: impl Iterator<Item = u64>, max_keys: usize) -> TopCounts<u64> {
        let mut table = TopCounts::new(max_keys, 8);
        for number in numbers {
            let key = if number % 4 == 0 { "common".to_owned() } else { number.to_string() };
            table.add(key.as_bytes(), xxh3_64(&number.to_le_bytes()), |count| *count += 1);
            assert!(table.entries.len() <= max_keys);
        }
        table
    }

    #[test]
    fn counts_are_exact_within_the_limit() {
        let Ranking { entries, one_in, .. } = table(0..100, 76).ranking();
        assert_eq!((one_in, entries.len()), (1, 76));
        assert_eq!(entries[0], ("common".to_owned(), 25));
    }

    #[test]
    fn estimates_are_close_and_the_same_however_the_requests_are_divided() {
        let whole = table(0..100_000, 1000).ranking();
        let mut parts = table((30_000..100_000).rev(), 1000);
        parts.merge(table(0..30_000, 1000));
        let parts = parts.ranking();
        assert_eq!((&whole.entries, whole.one_in), (&parts.entries, 128));
        let [(key, count)] = &whole.entries[..] else { panic!("keys seen once are ranked: {whole:?}") };
        assert!(key == "common" && (20_000..30_000).contains(count), "{count}");
    }
}
