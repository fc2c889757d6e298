//! The kernels for x86-64. The small ones use SSE2, which every such processor has. The others use
//! AVX2 or AVX-512, and return `None` on a processor that lacks AVX2.

#[path = "avx512.rs"]
mod avx512;

use std::arch::x86_64::*;
use std::sync::LazyLock;

use super::blocks::*;
use super::{LineEnd, Marks, TeddyPrefilter, WIDTH, Window};

/// A table for finding line ends with one shuffle. It is indexed by a byte's low nibble, and only CR and
/// LF equal their own entries. The first entry is 1 so that the byte 0 does not equal its entry.
const ENDS_BY_LOW_NIBBLE: [u8; 16] = [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, b'\n', 0, 0, b'\r', 0, 0];

static IS_AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
});

#[inline]
pub(super) fn is_clean(text: &[u8]) -> Option<bool> {
    // SAFETY: the processor has these instructions.
    IS_AVAILABLE.then(|| unsafe { is_clean_avx2(text) })
}

pub(super) fn line_ends(text: &[u8], scratch: &mut Vec<LineEnd>, marks: Option<&mut Marks>) -> Option<usize> {
    // SAFETY: as above.
    IS_AVAILABLE.then(|| unsafe {
        if avx512::is_chosen() {
            avx512::line_ends(text, scratch, marks)
        } else {
            line_ends_avx2(text, scratch, marks)
        }
    })
}

#[inline]
pub(super) fn places_each(filter: &TeddyPrefilter, texts: &[Window<'_>], places: &mut [u128]) -> Option<()> {
    // SAFETY: as above.
    IS_AVAILABLE.then(|| unsafe {
        if avx512::is_chosen() {
            avx512::places_each(filter, texts, places)
        } else {
            places_each_avx2(filter, texts, places)
        }
    })
}

#[inline(always)]
pub(super) fn common_length(one: &[u8; 32], other: &[u8; 32]) -> usize {
    // SAFETY: every x86-64 processor has SSE2.
    let same =
        |at: usize| unsafe { _mm_movemask_epi8(_mm_cmpeq_epi8(load16(&one[at..]), load16(&other[at..]))) }
            as u64;
    (same(0) | same(16) << 16).trailing_ones() as usize
}

#[inline(always)]
pub(super) fn places_of<const N: usize>(needles: [u8; N], block: &[u8; 16]) -> u16 {
    let bytes = load16(block);
    // SAFETY: as above.
    unsafe {
        let add = |hits, needle: u8| _mm_or_si128(hits, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(needle as i8)));
        _mm_movemask_epi8(needles.into_iter().fold(_mm_setzero_si128(), add)) as u16
    }
}

#[inline(always)]
pub(super) fn places_outside(first: u8, last: u8, block: &[u8; 16]) -> u16 {
    // SAFETY: every x86-64 processor has SSE2.
    unsafe {
        // A byte below `first` wraps around, so both kinds of outsider end up above the range's width.
        let offsets = _mm_sub_epi8(load16(block), _mm_set1_epi8(first as i8));
        let excess = _mm_subs_epu8(offsets, _mm_set1_epi8((last - first) as i8));
        !(_mm_movemask_epi8(_mm_cmpeq_epi8(excess, _mm_setzero_si128())) as u16)
    }
}

#[inline(always)]
fn load16(bytes: &[u8]) -> __m128i {
    // SAFETY: the slice has the 16 bytes that are read.
    unsafe { _mm_loadu_si128(bytes[..16].as_ptr().cast()) }
}

#[inline(always)]
pub(super) fn prefetch(address: *const i8) {
    // SAFETY: every x86-64 processor has the instruction, and it cannot fault.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address) }
}

#[inline]
#[target_feature(enable = "avx2")]
fn load(bytes: &[u8]) -> __m256i {
    // SAFETY: the slice has the 32 bytes that are read.
    unsafe { _mm256_loadu_si256(bytes[..32].as_ptr().cast()) }
}

#[inline]
#[target_feature(enable = "avx2")]
fn table(entries: &[u8; 16]) -> __m256i {
    _mm256_broadcastsi128_si256(load16(entries))
}

/// Looks up both nibbles of each byte and intersects the results.
#[inline]
#[target_feature(enable = "avx2")]
fn by_nibbles([low, high]: [__m256i; 2], bytes: __m256i) -> __m256i {
    let nibbles =
        [bytes, _mm256_srli_epi16::<4>(bytes)].map(|bits| _mm256_and_si256(bits, _mm256_set1_epi8(15)));
    _mm256_and_si256(_mm256_shuffle_epi8(low, nibbles[0]), _mm256_shuffle_epi8(high, nibbles[1]))
}

#[inline]
#[target_feature(enable = "avx2")]
fn equal(bytes: __m256i, byte: u8) -> __m256i {
    _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte as i8))
}

#[inline]
#[target_feature(enable = "avx2")]
fn bits(flags: __m256i) -> u64 {
    u64::from(_mm256_movemask_epi8(flags) as u32)
}

/// Classifies 32 bytes. `text` has 33, because the byte before them is needed to recognise `/.`.
#[inline]
#[target_feature(enable = "avx2")]
fn classify(text: &[u8]) -> Classes {
    let before = load(text);
    let bytes = load(&text[1..]);
    let unlike = |bytes, byte: u8| _mm256_xor_si256(bytes, _mm256_set1_epi8(byte as i8));
    // Each class is reduced to one comparison with zero. When several comparisons are combined instead,
    // the compiler falls back to scalar code.
    let either_is_zero = |one, other| bits(equal(_mm256_min_epu8(one, other), 0));
    let clean = by_nibbles([table(&CLEAN_BY_LOW_NIBBLE), table(&BIT_OF_HIGH_NIBBLE)], bytes);
    // `^ 2` turns the quote (0x22) into 0x20, turns the space into 0x22, and keeps control characters
    // below 0x20. The saturating subtraction then gives zero exactly for a quote or a control character.
    let above_quote = _mm256_subs_epu8(unlike(bytes, 2), _mm256_set1_epi8(0x20));
    Classes {
        care: either_is_zero(clean, _mm256_or_si256(unlike(before, b'/'), unlike(bytes, b'.'))),
        stop: either_is_zero(above_quote, unlike(bytes, b'\\')),
        end: bits(_mm256_cmpeq_epi8(_mm256_shuffle_epi8(table(&ENDS_BY_LOW_NIBBLE), bytes), bytes)),
        binary: bits(equal(_mm256_subs_epu8(bytes, _mm256_set1_epi8(b'\t' as i8 - 1)), 0)),
    }
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn is_clean_avx2(text: &[u8]) -> bool {
    is_clean_by::<32>(text, |block| classify(block).care)
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn line_ends_avx2(text: &[u8], scratch: &mut Vec<LineEnd>, marks: Option<&mut Marks>) -> usize {
    line_ends_by(text, scratch, marks, |block| {
        let (low, high) = (classify(block), classify(&block[32..]));
        Classes {
            care: low.care | high.care << 32,
            end: low.end | high.end << 32,
            stop: low.stop | high.stop << 32,
            binary: low.binary | high.binary << 32,
        }
    })
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
fn places_each_avx2(filter: &TeddyPrefilter, texts: &[Window<'_>], places: &mut [u128]) {
    let tables = filter.by_nibble.each_ref().map(|[low, high]| [table(low), table(high)]);
    let failing = |text: &[u8]| {
        let mut buckets = _mm256_set1_epi8(-1);
        for offset in 0..WIDTH {
            buckets = _mm256_and_si256(buckets, by_nibbles(tables[offset], load(&text[offset..])));
        }
        bits(equal(buckets, 0))
    };
    places_by(texts, places, |text| !(failing(text) | failing(&text[32..]) << 32));
}
