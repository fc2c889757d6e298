//! Bitmaps of the bytes that can end a field, as in simdjson's first stage.
//!
//! One vector pass marks a whole chunk. A parser then finds the end of a field by counting trailing
//! zeros, without a loop over the field's bytes.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::{is_settled_escape, needing_care};

/// How many bytes of text one step of [`next_bit`] covers: two words of 56 valid bits each.
const REACH: usize = 112;

/// The memory behind [`Marked`], which [`line_ends`](super::line_ends) fills in.
#[derive(Debug, Default, Eq, PartialEq)]
pub(crate) struct Marks {
    /// A bit for each byte that is not *clean* (some stage may change it in a URL), or is the dot of a
    /// `/.`.
    care: Vec<u8>,
    /// A bit for each *stop*: a quote, a backslash or a control character.
    stops: Vec<u8>,
    /// Whether any byte is below the tab character. Text has no such bytes, but compressed data does.
    pub(crate) has_binary_bytes: bool,
}

impl Marks {
    /// Sizes the bitmaps for `text`, with padding so that whole words can be read and written at its end.
    pub(super) fn make_room(&mut self, text: &[u8]) {
        for bits in [&mut self.care, &mut self.stops] {
            bits.resize(text.len() / 8 + 8 + size_of::<u128>(), 0);
        }
    }

    /// Stores the marks of the 64 bytes from `start`, which must be a multiple of 64.
    #[inline(always)]
    pub(super) fn set(&mut self, start: usize, care: u64, stops: u64) {
        self.care[start / 8..][..8].copy_from_slice(&care.to_le_bytes());
        self.stops[start / 8..][..8].copy_from_slice(&stops.to_le_bytes());
    }

    pub(super) fn fill_portable(&mut self, text: &[u8]) {
        self.has_binary_bytes = text.iter().any(|&byte| byte < b'\t');
        let mut care = needing_care(text).peekable();
        for (start, block) in (0..).step_by(64).zip(text.chunks(64)) {
            let care = std::iter::from_fn(|| care.next_if(|at| at - start < 64));
            let stops = block.iter().rev().map(|byte| matches!(byte, b'"' | b'\\' | ..b' '));
            let stops = stops.fold(0, |bits, is_stop| bits << 1 | u64::from(is_stop));
            self.set(start, care.fold(0, |bits, at| bits | 1 << (at - start)), stops);
        }
    }

    /// Pairs the marks with `text`, which must be the text that they were made from.
    pub(crate) fn on<'a>(&'a self, text: &'a [u8]) -> Marked<'a> {
        Marked { text, care: &self.care, stops: &self.stops }
    }
}

/// Some lines with their marks. A line end is marked in both bitmaps, so no search leaves its line.
#[derive(Clone, Copy)]
pub(crate) struct Marked<'a> {
    pub(crate) text: &'a [u8],
    care: &'a [u8],
    stops: &'a [u8],
}

impl Marked<'_> {
    /// The position of the first quote, backslash or control character from `start` on.
    #[inline(always)]
    pub(crate) fn next_stop(&self, start: usize) -> usize {
        next_bit(self.stops, start)
    }

    /// As [`next_stop`](Self::next_stop), but quicker if the stop is within 56 bytes.
    #[inline(always)]
    pub(crate) fn near_stop(&self, start: usize) -> usize {
        match near_bits(self.stops, start) {
            0 => self.next_stop(start),
            bits => start + bits.trailing_zeros() as usize,
        }
    }

    /// A quick test that a field is clean, which may give false negatives. It returns true only if the
    /// first marked byte from the field's start is the byte just after the field. It is false for a field
    /// that has an escape, and may be false for one of 56 bytes or more.
    #[inline(always)]
    pub(crate) fn is_clean(&self, field: Range<usize>) -> bool {
        let bits = near_bits(self.care, field.start);
        bits != 0 && bits.trailing_zeros() as usize == field.len()
    }

    /// The end of the [clean](super::is_clean) text from `start`.
    #[inline(always)]
    pub(crate) fn clean_end(&self, start: usize) -> usize {
        let mut end = next_bit(self.care, start);
        while self.text[end] == b'%' && is_settled_escape(&self.text[end..]) {
            end = next_bit(self.care, end + 3);
        }
        end
    }
}

/// The bits from position `start` on. At least the lowest 56 of them are valid.
#[inline(always)]
fn near_bits(bits: &[u8], start: usize) -> u64 {
    u64::from_le_bytes(bits[start / 8..start / 8 + 8].try_into().expect("the slice has eight bytes"))
        >> (start % 8)
}

/// The position of the first set bit from `start` on. There must be one.
#[inline(always)]
fn next_bit(bits: &[u8], mut start: usize) -> usize {
    loop {
        let bytes = &bits[start / 8..start / 8 + 15];
        let word =
            |at: usize| u64::from_le_bytes(bytes[at..at + 8].try_into().expect("the slice has eight bytes"));
        // Two overlapping words are read, because shifting one of 128 bits takes many more instructions.
        let (near, far) = (word(0) >> (start % 8), word(7) >> (start % 8));
        if near | far != 0 {
            let (word, from) = select_unpredictable(near != 0, (near, start), (far, start + 56));
            return from + word.trailing_zeros() as usize;
        }
        start += REACH;
    }
}
