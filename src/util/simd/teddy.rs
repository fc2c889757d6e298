//! The Teddy prefilter, which marks the positions in a text where one of many literals may start.
//!
//! The algorithm comes from Hyperscan. The literals are divided among eight *buckets*, each of which
//! is one bit of a byte. For each of the first four offsets of a literal, a table says which buckets
//! have a given byte at that offset. A vector shuffle looks up a whole block of text in such a table
//! at once. A position passes if some bucket is found at all four offsets. That may be a false
//! positive, so the caller must verify it.

use super::{Window, native};
use crate::util::sort::ColdSort;

/// How many leading bytes of each literal the filter looks at.
pub(super) const WIDTH: usize = 4;

/// The lookup tables for one set of literals.
#[derive(Clone, Debug)]
pub(crate) struct TeddyPrefilter {
    /// For each offset, two tables of buckets: one indexed by a byte's low nibble, one by its high nibble.
    pub(super) by_nibble: [[[u8; 16]; 2]; WIDTH],
    /// For each offset, a table indexed by the whole ASCII byte. AVX-512 can use this, and it gives
    /// fewer false positives.
    #[cfg(target_arch = "x86_64")]
    pub(super) by_byte: [[u8; 128]; WIDTH],
}

impl TeddyPrefilter {
    pub(crate) fn new<'a>(literals: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut prefixes: Vec<&[u8]> = literals.map(|text| &text[..text.len().min(WIDTH)]).collect();
        // Neighbours in sorted order share bytes, so putting them in one bucket gives few false positives.
        prefixes.cold_sort_by_key(|prefix| (prefix.len(), *prefix));
        prefixes.dedup();

        let mut filter = Self {
            by_nibble: [[[0; 16]; 2]; WIDTH],
            #[cfg(target_arch = "x86_64")]
            by_byte: [[0; 128]; WIDTH],
        };
        // A short literal lets any byte through at the later offsets, so it shares a bucket only
        // with literals as short.
        let lengths: Vec<_> = prefixes.chunk_by(|a, b| a.len() == b.len()).collect();
        let mut next_bucket = 0;
        for (done, group) in lengths.iter().enumerate() {
            // Each length gets a share of the eight buckets in proportion to its number of literals.
            // `free` holds one bucket back for each later length, and the last length takes all that are
            // left.
            let free = 8 - next_bucket - (lengths.len() - done - 1);
            let share = (group.len() * 8).div_ceil(prefixes.len());
            let buckets = if done + 1 == lengths.len() { free } else { share.min(free) };
            for (at, prefix) in group.iter().enumerate() {
                filter.add(prefix, 1 << (next_bucket + at * buckets / group.len()));
            }
            next_bucket += buckets;
        }
        filter
    }

    fn add(&mut self, prefix: &[u8], bucket: u8) {
        for offset in 0..WIDTH {
            // Past the end of a short literal, any byte must pass.
            let bytes = prefix.get(offset).map_or(0..=255, |&byte| byte..=byte);
            for byte in bytes.map(usize::from) {
                #[cfg(target_arch = "x86_64")]
                {
                    self.by_byte[offset][byte % 128] |= bucket;
                }
                self.by_nibble[offset][0][byte & 15] |= bucket;
                self.by_nibble[offset][1][byte >> 4] |= bucket;
            }
        }
    }

    /// Returns a bit for each of the first 128 positions of `text` at which a literal may start. The
    /// text must be ASCII.
    #[inline]
    pub(crate) fn places(&self, text: &[u8]) -> u128 {
        let mut bytes = [0; Window::SIZE];
        let mut places = [0];
        let copied = text.len().min(Window::SIZE);
        bytes[..copied].copy_from_slice(&text[..copied]);
        self.places_each(&[Window { bytes: &bytes, length: copied.min(Window::LONGEST) }], &mut places);
        places[0]
    }

    /// As [`places`](Self::places), for each of `texts`.
    #[inline(always)]
    pub(crate) fn places_each(&self, texts: &[Window<'_>], places: &mut [u128]) {
        if native::places_each(self, texts, places).is_some() {
            return;
        }
        for (places, text) in places.iter_mut().zip(texts) {
            *places = self.places_portable(*text);
        }
    }

    #[inline(never)]
    pub(super) fn places_portable(&self, text: Window<'_>) -> u128 {
        let buckets = |at: usize, offset: usize| {
            let [low, high] = &self.by_nibble[offset];
            let byte = text.bytes[at + offset];
            low[usize::from(byte & 15)] & high[usize::from(byte >> 4)]
        };
        let mut places = 0;
        for at in 0..text.len() {
            let passes = (0..WIDTH).fold(0xFF, |all, offset| all & buckets(at, offset)) != 0;
            places |= u128::from(passes) << at;
        }
        places
    }
}
