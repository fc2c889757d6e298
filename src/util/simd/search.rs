//! Searches in short texts, such as a line of a log or the path of a URL.
//!
//! These functions are inlined and classify 16 bytes at a time. On a short text that is quicker than a call
//! to `memchr`, and much quicker than a loop over the bytes, whose branches the processor cannot predict.

use std::num::NonZero;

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

/// The position of every byte that is one of `needles`, in order.
#[cfg(any(test, feature = "reports"))]
#[inline(always)]
pub(crate) fn positions<const N: usize>(needles: [u8; N], text: &[u8]) -> impl Iterator<Item = usize> {
    marked_positions(text, move |rest| mask_of(needles, rest))
}

/// Returns a bit for each of the first [`MASK_BYTES`] bytes of `text` that is one of `needles`.
#[inline(always)]
pub(crate) fn mask_of<const N: usize>(needles: [u8; N], text: &[u8]) -> u64 {
    mask_by(text, |block| places_of(needles, block))
}

/// Returns a bit for each of the first [`MASK_BYTES`] bytes of `text` that is from `first` to `last`.
#[cfg(any(test, feature = "reports"))]
#[inline(always)]
pub(crate) fn mask_within(first: u8, last: u8, text: &[u8]) -> u64 {
    mask_by(text, |block| !super::places_outside(first, last, block))
}

/// The positions of the bits that `mask` sets, in order. `mask` is called with the text from position 0, then
/// with the text from position [`MASK_BYTES`], and so on.
#[inline(always)]
pub(crate) fn marked_positions(
    text: &[u8],
    mut mask: impl FnMut(&[u8]) -> u64,
) -> impl Iterator<Item = usize> {
    let mut next_start = 0;
    let mut bits = 0_u64;
    std::iter::from_fn(
        #[inline(always)]
        move || {
            while bits == 0 {
                bits = mask(text.get(next_start..).filter(|rest| !rest.is_empty())?);
                next_start += MASK_BYTES;
            }
            let position = next_start - MASK_BYTES + bits.trailing_zeros() as usize;
            // This clears the lowest set bit.
            bits &= bits - 1;
            Some(position)
        },
    )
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
