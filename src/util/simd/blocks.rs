//! The loops over blocks of bytes, which every instruction set shares. Each loop takes a closure that
//! classifies one block with that instruction set.

use super::{CLEAN, LineEnd, Marks, Window, is_settled_escape};

/// With [`BIT_OF_HIGH_NIBBLE`], this lets two vector shuffles test whether bytes are *clean*, meaning
/// that no stage of the program changes them in a URL. A byte `b` is clean exactly if
/// `CLEAN_BY_LOW_NIBBLE[b & 15] & BIT_OF_HIGH_NIBBLE[b >> 4]` is not zero.
pub(super) const CLEAN_BY_LOW_NIBBLE: [u8; 16] = {
    let mut table = [0; 16];
    let mut byte = 0;
    while byte < 128 {
        table[byte & 15] |= (CLEAN[byte] as u8) << (byte >> 4);
        byte += 1;
    }
    table
};
pub(super) const BIT_OF_HIGH_NIBBLE: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];

/// The classes of a block's bytes. Each field has one bit for each byte.
#[derive(Clone, Copy)]
pub(super) struct Classes {
    /// The byte *needs care*: it is not clean, or it is the dot of a `/.`, which may start a dot segment.
    pub(super) care: u64,
    /// The byte is a CR or LF.
    pub(super) end: u64,
    /// The byte is a quote, a backslash or a control character.
    pub(super) stop: u64,
    /// The byte is below the tab character. Text has no such bytes, but compressed data does.
    pub(super) binary: u64,
}

/// A block of 64 bytes, preceded by the byte before it, which is needed to recognise `/.`.
pub(super) type Block = [u8; 65];

/// A mask of the lowest `count` bits.
#[inline(always)]
fn low_bits(count: usize) -> u64 {
    if count < 64 { (1 << count) - 1 } else { u64::MAX }
}

/// The block at `start`, padded with a clean byte wherever it reaches outside `text`.
#[cold]
#[inline(never)]
fn padded(text: &[u8], start: usize) -> Block {
    let mut block = [b'a'; 65];
    let from = start.saturating_sub(1);
    let present = &text[from..text.len().min(start + 64)];
    block[1 + from - start..][..present.len()].copy_from_slice(present);
    block
}

/// The loop of [`is_clean`](super::is_clean). Given `N + 1` bytes, `care` returns [`Classes::care`] for
/// all but the first.
#[inline(always)]
pub(super) fn is_clean_by<const N: usize>(text: &[u8], care: impl Fn(&[u8]) -> u64) -> bool {
    // Whether every byte that needs care starts an escape that normalising leaves unchanged, such as
    // `%20`. Bit 0 of `care` stands for `text[start]`.
    let are_settled = |mut care: u64, start: usize| {
        while care != 0 && is_settled_escape(&text[start + care.trailing_zeros() as usize..]) {
            care &= care - 1;
        }
        care == 0
    };
    let Some(last) = text.len().checked_sub(N + 1) else { return are_settled(care(&padded(text, 0)), 0) };
    let mut is_clean = CLEAN[usize::from(text[0])] || is_settled_escape(text);
    let mut start = 0;
    while start < last {
        is_clean &= are_settled(care(&text[start..][..N + 1]), start + 1);
        start += N;
    }
    // The last block overlaps the one before.
    is_clean && are_settled(care(&text[last..]), last + 1)
}

/// Writes the line ends to the start of `ends`, and returns how many there are.
#[inline(always)]
pub(super) fn line_ends_by(
    text: &[u8],
    ends: &mut Vec<LineEnd>,
    marks: Option<&mut Marks>,
    classify: impl Fn(&Block) -> Classes,
) -> usize {
    let Some(marks) = marks else {
        // This is set while the line that continues into the next block has a byte that needs care.
        let mut carry = false;
        return walk::<2>(text, ends, classify, |_, Classes { care, end, .. }| {
            // In `!end`, each line is a run of ones followed by a zero. Adding any care bit to that run
            // carries into the zero, so the sum has a bit at the end of each line that needs care.
            let sum;
            (sum, carry) = (!end).carrying_add(care & !end, carry);
            sum
        });
    };
    // Marks are for logs and tables. Their lines are longer than a block, and no whole line is clean.
    let mut binary = 0;
    let count = walk::<1>(text, ends, classify, |start, classes| {
        marks.set(start, classes.care, classes.stop);
        binary |= classes.binary;
        u64::MAX
    });
    marks.has_binary_bytes = binary != 0;
    count
}

/// The loop of [`line_ends_by`]. It is fastest if a block seldom has more than `USUAL_ENDS` line ends.
///
/// `visit` is given each block's position and classes. It returns a bit at the end of each line that may not be
/// clean.
#[inline(always)]
fn walk<const USUAL_ENDS: usize>(
    text: &[u8],
    ends: &mut Vec<LineEnd>,
    classify: impl Fn(&Block) -> Classes,
    mut visit: impl FnMut(usize, Classes) -> u64,
) -> usize {
    /// Room for the line ends is made once for each stretch of this many bytes, not once for each line.
    const STRETCH: usize = 4096;
    let mut count = 0;
    for from in (0..text.len()).step_by(STRETCH) {
        if ends.len() < count + STRETCH + 2 {
            ends.resize(2 * count + STRETCH + 2, LineEnd::default());
        }
        let slots = &mut ends[count..][..STRETCH + 2];
        let stop = text.len().min(from + STRETCH);
        let mut filled = 0;
        let mut start = from;
        while start < stop {
            let edge;
            let block = match text.get(start.wrapping_sub(1)..start + 64).and_then(<[u8]>::first_chunk) {
                Some(block) => block,
                None => {
                    edge = padded(text, start);
                    &edge
                }
            };
            let classes = classify(block);
            let need_care = visit(start, classes);
            let mut end = classes.end;
            let found = end.count_ones() as usize;
            let mut fill = |slot: &mut LineEnd| {
                let at = end.trailing_zeros();
                end &= end.wrapping_sub(1);
                *slot = LineEnd::new(start as u32 + at, need_care.wrapping_shr(at) & 1 == 1);
            };
            // The usual number of slots is always written, because a wasted write costs less than a
            // mispredicted branch. `% STRETCH` never changes `filled`, but removes the bounds checks.
            for offset in 0..USUAL_ENDS {
                fill(&mut slots[filled % STRETCH + offset]);
            }
            if found > USUAL_ENDS {
                for slot in &mut slots[filled + USUAL_ENDS..filled + found] {
                    fill(slot);
                }
            }
            filled += found;
            start += 64;
        }
        count += filled;
    }
    count
}

/// The loop of the Teddy prefilter. `passing` returns a bit for each of the first 64 positions of a text
/// at which a literal may start.
#[inline(always)]
pub(super) fn places_by(texts: &[Window<'_>], places: &mut [u128], passing: impl Fn(&[u8]) -> u64) {
    for (places, text) in places.iter_mut().zip(texts) {
        *places = (passing(text.bytes) & low_bits(text.len())).into();
    }
    // The texts longer than 64 bytes get a second pass, because a branch on each text's length in the
    // first pass would often be mispredicted.
    for (places, texts) in places.chunks_mut(64).zip(texts.chunks(64)) {
        let mut long = texts.iter().rev().fold(0u64, |long, text| long << 1 | u64::from(text.len() > 64));
        while long != 0 {
            let at = long.trailing_zeros() as usize;
            places[at] |= u128::from(passing(&texts[at].bytes[64..]) & low_bits(texts[at].len() - 64)) << 64;
            long &= long - 1;
        }
    }
}
