//! Searches in short texts, such as a line of a log or the path of a URL.
//!
//! These functions are inlined and classify 16 bytes at a time. On a short text that is quicker than a call
//! to `memchr`, and much quicker than a loop over the bytes, whose branches the processor cannot predict.

use std::num::NonZero;
use std::ops::Range;

use super::places_of;

/// How many bytes one mask describes.
pub(crate) const MASK_BYTES: usize = 64;

/// The position of the first byte that is one of `needles`.
#[inline(always)]
pub(crate) fn find<const N: usize>(needles: [u8; N], text: &[u8]) -> Option<usize> {
    let Some(last) = text.last_chunk() else { return text.iter().position(|byte| needles.contains(byte)) };
    let first_in = |start: usize, block| {
        NonZero::new(places_of(needles, block)).map(|hits| start + hits.trailing_zeros() as usize)
    };
    let mut blocks = text.as_chunks().0.iter().enumerate();
    // The last block overlaps the one before.
    blocks
        .find_map(|(number, block)| first_in(16 * number, block))
        .or_else(|| first_in(text.len() - 16, last))
}

/// The position of the first occurrence of `needle`, which must not be empty, in a `text` of at most
/// [`MASK_BYTES`]. Only the positions at which the needle's first and last bytes both fit are compared in full.
#[inline(always)]
pub(crate) fn find_text(needle: &[u8], text: &[u8]) -> Option<usize> {
    debug_assert!(text.len() <= MASK_BYTES);
    let last = needle.len() - 1;
    if last >= text.len() {
        return None;
    }
    let mut candidates = mask_of([needle[0]], text) & mask_of([needle[last]], text) >> last;
    while candidates != 0 {
        let position = candidates.trailing_zeros() as usize;
        if last < 2 || text[position..].starts_with(needle) {
            return Some(position);
        }
        candidates &= candidates - 1;
    }
    None
}

/// The position of every byte that is one of `needles`, in order.
#[inline(always)]
pub(crate) fn positions<const N: usize>(needles: [u8; N], text: &[u8]) -> impl Iterator<Item = usize> {
    marked_positions(text, move |rest| mask_of(needles, rest))
}

/// Returns a bit for each of the first [`MASK_BYTES`] bytes of `text` that is none of `needles`.
#[inline(always)]
pub(crate) fn mask_except<const N: usize>(needles: [u8; N], text: &[u8]) -> u64 {
    mask_by(text, |block| !places_of(needles, block))
}

/// Returns a bit for each of the first [`MASK_BYTES`] bytes of `text` that is one of `needles`.
#[inline(always)]
pub(crate) fn mask_of<const N: usize>(needles: [u8; N], text: &[u8]) -> u64 {
    mask_by(text, |block| places_of(needles, block))
}

/// Returns a bit for each of the first [`MASK_BYTES`] bytes of `text` that is from `first` to `last`.
#[inline(always)]
pub(crate) fn mask_within(first: u8, last: u8, text: &[u8]) -> u64 {
    mask_by(text, |block| !super::places_outside(first, last, block))
}

/// The positions of the bits that `mask` sets, in order. `mask` is called with the text from position 0, then
/// with the text from position [`MASK_BYTES`], and so on.
#[inline(always)]
pub(crate) fn marked_positions<M: FnMut(&[u8]) -> u64>(text: &[u8], mask: M) -> MarkedPositions<'_, M> {
    MarkedPositions { text, mask, next_start: 0, bits: 0 }
}

/// The places of the runs of bytes whose bits `mask` sets, in order. `mask` is called as for
/// [`marked_positions`], and must set no bit past the end of the text.
#[inline(always)]
pub(crate) fn marked_runs(
    text: &[u8],
    mut mask: impl FnMut(&[u8]) -> u64,
) -> impl Iterator<Item = Range<usize>> {
    // A run starts or ends wherever a byte is marked and the byte before it is not, or the reverse.
    let mut was_marked = 0;
    let edges = marked_positions(
        text,
        #[inline(always)]
        move |rest| {
            let marked = mask(rest);
            let after_marked = marked << 1 | was_marked;
            was_marked = marked >> 63;
            marked ^ after_marked
        },
    );
    MarkedRuns(edges)
}

/// The iterator of [`marked_positions`].
pub(crate) struct MarkedPositions<'t, M> {
    text: &'t [u8],
    mask: M,
    /// Where the text of the next mask starts.
    next_start: usize,
    /// The bits of the current mask that have not been visited.
    bits: u64,
}

impl<M: FnMut(&[u8]) -> u64> Iterator for MarkedPositions<'_, M> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            self.bits = (self.mask)(self.text.get(self.next_start..).filter(|rest| !rest.is_empty())?);
            self.next_start += MASK_BYTES;
        }
        let position = self.next_start - MASK_BYTES + self.bits.trailing_zeros() as usize;
        // This clears the lowest set bit.
        self.bits &= self.bits - 1;
        Some(position)
    }
}

/// Pairs the positions at which runs start and end.
struct MarkedRuns<'t, M>(MarkedPositions<'t, M>);

impl<M: FnMut(&[u8]) -> u64> Iterator for MarkedRuns<'_, M> {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        Some(self.0.next()?..self.0.next().unwrap_or(self.0.text.len()))
    }
}

/// Joins the bits that `classify` gives for the blocks of the first [`MASK_BYTES`] bytes of `text`.
#[inline(always)]
fn mask_by(text: &[u8], classify: impl Fn(&[u8; 16]) -> u16) -> u64 {
    let Some(last_start) = text.len().checked_sub(16) else {
        let mut padded = [0; 16];
        padded[..text.len()].copy_from_slice(text);
        return u64::from(classify(&padded)) & ((1 << text.len()) - 1);
    };
    // Four blocks are always classified, so that no branch depends on the text's length. A block that would
    // reach past the end is moved back, and then sets some bits a second time.
    let mut mask = 0;
    for start in [0, 16, 32, 48] {
        let start = last_start.min(start);
        let block = text[start..].first_chunk().expect("the last block ends with the text");
        mask |= u64::from(classify(block)) << start;
    }
    mask
}
