//! AVX-512 versions of the two kernels that take the most time. They need the VBMI extension, because on
//! processors without it AVX-512 is no faster than AVX2.

use std::arch::x86_64::*;
use std::sync::LazyLock;

use super::super::blocks::{Classes, line_ends_by, places_by};
use super::super::{CLEAN, LineEnd, Marks, TeddyPrefilter, WIDTH, Window};

/// Whether the processor has the extensions that these kernels need. Tests can turn this off, so that
/// they also cover the AVX2 kernels.
#[inline]
pub(super) fn is_chosen() -> bool {
    static IS_AVAILABLE: LazyLock<bool> =
        LazyLock::new(|| is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vbmi"));
    #[cfg(test)]
    if super::super::tests::IS_NARROW.get() {
        return false;
    }
    *IS_AVAILABLE
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn load(bytes: &[u8]) -> __m512i {
    // SAFETY: the slice has the 64 bytes that are read.
    unsafe { _mm512_loadu_si512(bytes[..64].as_ptr().cast()) }
}

/// Looks up each byte by its low seven bits.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn look_up(table: &[u8; 128], bytes: __m512i) -> __m512i {
    _mm512_permutex2var_epi8(load(table), bytes, load(&table[64..]))
}

#[target_feature(enable = "avx512bw,avx512vbmi,bmi1,bmi2,popcnt")]
pub(super) fn line_ends(text: &[u8], scratch: &mut Vec<LineEnd>, marks: Option<&mut Marks>) -> usize {
    // These flags are three of the fields of `Classes`. `OTHER` marks a byte that is not clean. It is the
    // top bit, so that `_mm512_movepi8_mask` collects it directly.
    const OTHER: u8 = 0x80;
    const END: u8 = 1;
    const STOP: u8 = 2;
    const CLASSES: [u8; 128] = {
        let mut table = [0; 128];
        let mut byte = 0;
        while byte < 128 {
            table[byte as usize] = match byte {
                b'\n' | b'\r' => OTHER | STOP | END,
                b'"' | b'\\' | ..b' ' => OTHER | STOP,
                _ if CLEAN[byte as usize] => 0,
                _ => OTHER,
            };
            byte += 1;
        }
        table
    };
    line_ends_by(text, scratch, marks, |block| {
        let before = load(block);
        let bytes = load(&block[1..]);
        let all = |byte: u8| _mm512_set1_epi8(byte as i8);
        // The table covers only ASCII, so any other byte is looked up as DEL, which is not clean.
        let classes = look_up(&CLASSES, _mm512_min_epu8(bytes, all(127)));
        let dots = _mm512_mask_cmpeq_epi8_mask(_mm512_cmpeq_epi8_mask(before, all(b'/')), bytes, all(b'.'));
        Classes {
            care: _mm512_movepi8_mask(classes) | dots,
            end: _mm512_test_epi8_mask(classes, all(END)),
            stop: _mm512_test_epi8_mask(classes, all(STOP)),
            binary: _mm512_cmplt_epu8_mask(bytes, all(b'\t')),
        }
    })
}

#[target_feature(enable = "avx512bw,avx512vbmi,bmi1,bmi2,popcnt")]
pub(super) fn places_each(filter: &TeddyPrefilter, texts: &[Window<'_>], places: &mut [u128]) {
    places_by(texts, places, |text| {
        let mut buckets = _mm512_set1_epi8(-1);
        for offset in 0..WIDTH {
            buckets = _mm512_and_si512(buckets, look_up(&filter.by_byte[offset], load(&text[offset..])));
        }
        _mm512_test_epi8_mask(buckets, buckets)
    });
}
