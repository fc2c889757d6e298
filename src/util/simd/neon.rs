//! The kernels for ARM64. They use NEON, which every ARM64 processor that runs Linux, macOS or Windows has.

use std::arch::aarch64::*;

use super::blocks::*;
use super::{LineEnd, Marks, TeddyPrefilter, WIDTH, Window};

#[inline]
pub(super) fn is_clean(text: &[u8]) -> Option<bool> {
    // SAFETY: this module is compiled only for targets that have NEON.
    Some(unsafe { is_clean_neon(text) })
}

pub(super) fn line_ends(text: &[u8], scratch: &mut Vec<LineEnd>, marks: Option<&mut Marks>) -> Option<usize> {
    // SAFETY: as above.
    Some(unsafe { line_ends_neon(text, scratch, marks) })
}

#[inline]
pub(super) fn places_each(filter: &TeddyPrefilter, texts: &[Window<'_>], places: &mut [u128]) -> Option<()> {
    // SAFETY: as above.
    unsafe { places_each_neon(filter, texts, places) };
    Some(())
}

#[inline(always)]
pub(super) fn common_length(one: &[u8; 32], other: &[u8; 32]) -> usize {
    // SAFETY: as above.
    unsafe { common_length_neon(one, other) }
}

#[inline(always)]
pub(super) fn places_of<const N: usize>(needles: [u8; N], block: &[u8; 16]) -> u16 {
    // SAFETY: as above.
    unsafe { bits([any_of(needles, load(block)), vdupq_n_u8(0), vdupq_n_u8(0), vdupq_n_u8(0)]) as u16 }
}

#[inline(always)]
pub(super) fn places_outside(first: u8, last: u8, block: &[u8; 16]) -> u16 {
    // SAFETY: as above.
    unsafe {
        // A byte below `first` wraps around, so both kinds of outsider end up above the range's width.
        let outside = vcgtq_u8(vsubq_u8(load(block), vdupq_n_u8(first)), vdupq_n_u8(last - first));
        bits([outside, vdupq_n_u8(0), vdupq_n_u8(0), vdupq_n_u8(0)]) as u16
    }
}

#[inline(always)]
pub(super) fn prefetch(address: *const i8) {
    // SAFETY: the instruction changes nothing, and cannot fault.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
    }
}

#[inline]
#[target_feature(enable = "neon")]
fn load(bytes: &[u8]) -> uint8x16_t {
    // SAFETY: the slice has the 16 bytes that are read.
    unsafe { vld1q_u8(bytes[..16].as_ptr()) }
}

#[inline]
#[target_feature(enable = "neon")]
fn any_of<const N: usize>(needles: [u8; N], bytes: uint8x16_t) -> uint8x16_t {
    needles
        .into_iter()
        .fold(vdupq_n_u8(0), |hits, needle| vorrq_u8(hits, vceqq_u8(bytes, vdupq_n_u8(needle))))
}

/// Looks up both nibbles of each byte and intersects the results.
#[inline]
#[target_feature(enable = "neon")]
fn by_nibbles([low, high]: [uint8x16_t; 2], bytes: uint8x16_t) -> uint8x16_t {
    vandq_u8(vqtbl1q_u8(low, vandq_u8(bytes, vdupq_n_u8(15))), vqtbl1q_u8(high, vshrq_n_u8::<4>(bytes)))
}

/// Packs 64 comparison results into 64 bits. NEON has no `movemask` instruction, so each byte is masked
/// down to its own bit, and neighbouring bytes are then added in pairs.
#[inline]
#[target_feature(enable = "neon")]
fn bits(flags: [uint8x16_t; 4]) -> u64 {
    let own_bit = load(&[1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128]);
    let [a, b, c, d] = flags.map(|flags| vandq_u8(flags, own_bit));
    let sums = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
    vgetq_lane_u64::<0>(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)))
}

/// [`Classes::care`] for the 16 bytes after the first.
#[inline]
#[target_feature(enable = "neon")]
fn care(text: &[u8]) -> uint8x16_t {
    let (before, bytes) = (load(text), load(&text[1..]));
    let other = vceqzq_u8(by_nibbles([load(&CLEAN_BY_LOW_NIBBLE), load(&BIT_OF_HIGH_NIBBLE)], bytes));
    vorrq_u8(other, vandq_u8(vceqq_u8(before, vdupq_n_u8(b'/')), vceqq_u8(bytes, vdupq_n_u8(b'.'))))
}

#[target_feature(enable = "neon")]
fn is_clean_neon(text: &[u8]) -> bool {
    is_clean_by::<32>(text, |block| bits([care(block), care(&block[16..]), vdupq_n_u8(0), vdupq_n_u8(0)]))
}

#[target_feature(enable = "neon")]
fn line_ends_neon(text: &[u8], scratch: &mut Vec<LineEnd>, marks: Option<&mut Marks>) -> usize {
    let stop = |bytes| vorrq_u8(vcltq_u8(bytes, vdupq_n_u8(b' ')), any_of([b'"', b'\\'], bytes));
    line_ends_by(text, scratch, marks, |block| Classes {
        care: bits([0, 16, 32, 48].map(|at| care(&block[at..]))),
        end: bits([1, 17, 33, 49].map(|at| any_of([b'\n', b'\r'], load(&block[at..])))),
        stop: bits([1, 17, 33, 49].map(|at| stop(load(&block[at..])))),
        binary: bits([1, 17, 33, 49].map(|at| vcltq_u8(load(&block[at..]), vdupq_n_u8(b'\t')))),
    })
}

#[target_feature(enable = "neon")]
fn places_each_neon(filter: &TeddyPrefilter, texts: &[Window<'_>], places: &mut [u128]) {
    let tables = filter.by_nibble.each_ref().map(|[low, high]| [load(low), load(high)]);
    let passing = |text: &[u8]| {
        let at_offset = |offset: usize| by_nibbles(tables[offset], load(&text[offset..]));
        let buckets = (1..WIDTH).fold(at_offset(0), |all, offset| vandq_u8(all, at_offset(offset)));
        vtstq_u8(buckets, buckets)
    };
    places_by(texts, places, |text| bits([0, 16, 32, 48].map(|at| passing(&text[at..]))));
}

#[inline]
#[target_feature(enable = "neon")]
fn common_length_neon(one: &[u8; 32], other: &[u8; 32]) -> usize {
    let same = |at: usize| vceqq_u8(load(&one[at..]), load(&other[at..]));
    bits([same(0), same(16), vdupq_n_u8(0), vdupq_n_u8(0)]).trailing_ones() as usize
}
