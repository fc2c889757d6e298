//! SIMD kernels, which classify or search many bytes at once.
//!
//! Each kernel has a portable version, and vector versions that are tested against it. The module
//! `native` holds the vector versions for the target processor.
//!
//! Several kernels test whether a URL is *clean*, meaning that no stage of the program would change
//! any of its bytes. Most real URLs are, and they skip normalising, trimming and quoting.

#[cfg(test)]
mod tests;

#[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_endian = "little")))]
mod blocks;
mod marks;
#[cfg_attr(target_arch = "x86_64", path = "x86.rs")]
#[cfg_attr(all(target_arch = "aarch64", target_endian = "little"), path = "neon.rs")]
#[allow(unsafe_code)]
mod native;
mod search;
mod teddy;

pub(crate) use self::marks::{Marked, Marks};
#[cfg(any(test, feature = "reports"))]
pub(crate) use self::search::marked_positions;
pub(crate) use self::search::{
    MASK_BYTES, find, find_text, marked_runs, mask_except, mask_of, mask_within, positions,
};
pub(crate) use self::teddy::TeddyPrefilter;
use self::teddy::WIDTH;

/// The clean bytes. These are left as they are by WHATWG normalisation, by the canonical form of both
/// dialects, by trimming, and by quoting for CSV, TSV and JSON.
const CLEAN: [bool; 256] = byte_set(b"-._~:@!();+[]/?&=");

/// A lookup table of the ASCII letters, the digits and `others`.
pub(crate) const fn byte_set(others: &[u8]) -> [bool; 256] {
    let mut set = [false; 256];
    let mut at = 0;
    while at < 256 {
        set[at] = (at as u8).is_ascii_alphanumeric();
        at += 1;
    }
    at = 0;
    while at < others.len() {
        set[others[at] as usize] = true;
        at += 1;
    }
    set
}

/// Whether `text` has only clean bytes and [settled escapes](is_settled_escape), and no `/.`,
/// which might start a dot segment.
#[inline]
pub(crate) fn is_clean(text: &[u8]) -> bool {
    if let Some(answer) = native::is_clean(text) {
        return answer;
    }
    is_clean_portable(text)
}

fn is_clean_portable(text: &[u8]) -> bool {
    needing_care(text).all(|at| is_settled_escape(&text[at..]))
}

/// The positions that need care: each byte that is not clean, and the dot of each `/.`.
fn needing_care(text: &[u8]) -> impl Iterator<Item = usize> {
    (0..text.len()).filter(|&at| !CLEAN[usize::from(text[at])] || text[..=at].ends_with(b"/."))
}

/// Whether `text` starts with a *settled* escape, which is a `%XX` that every stage leaves unchanged. It
/// is either `%20`, or `%80` to `%FF` in upper case. Nearly all real escapes are settled.
#[inline(always)]
fn is_settled_escape(text: &[u8]) -> bool {
    // The escapes `%80` to `%FF` have a first digit from 8 to F, and any second digit. In the table,
    // `HIGH` flags a valid first digit and `LOW` a valid second digit.
    const HIGH: u8 = 1;
    const LOW: u8 = 2;
    const DIGITS: [u8; 256] = {
        let mut table = [0; 256];
        let mut value = 0;
        while value < 16 {
            table[b"0123456789ABCDEF"[value] as usize] = if value < 8 { LOW } else { HIGH | LOW };
            value += 1;
        }
        table
    };
    let &[b'%', high, low, ..] = text else { return false };
    // The shift moves the second digit's `LOW` flag onto `HIGH`, so that one comparison tests both
    // digits.
    DIGITS[usize::from(high)] & DIGITS[usize::from(low)] >> 1 == HIGH || [high, low] == *b"20"
}

/// Starts to bring memory into the cache, without waiting for it. Any address is harmless.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    native::prefetch(address.cast());
}

/// The length of the prefix that the two blocks share.
#[inline(always)]
pub(crate) fn common_length(one: &[u8; 32], other: &[u8; 32]) -> usize {
    native::common_length(one, other)
}

/// Returns a bit for each byte of `block` that is one of `needles`.
#[inline(always)]
pub(crate) fn places_of<const N: usize>(needles: [u8; N], block: &[u8; 16]) -> u16 {
    native::places_of(needles, block)
}

/// Returns a bit for each byte of `block` that is below `first` or above `last`.
#[inline(always)]
pub(crate) fn places_outside(first: u8, last: u8, block: &[u8; 16]) -> u16 {
    native::places_outside(first, last, block)
}

/// A short text together with whatever bytes follow it in its buffer. A kernel can then load whole
/// vectors without checking for the end of the text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window<'a> {
    pub(crate) bytes: &'a [u8; Window::SIZE],
    length: usize,
}

impl<'a> Window<'a> {
    /// The most bytes that a window's text may have.
    pub(crate) const LONGEST: usize = 128;
    /// The bytes that must be readable. The Teddy prefilter reads `WIDTH` bytes from each position.
    const SIZE: usize = Self::LONGEST + WIDTH;
    pub(crate) const EMPTY: Self = Self { bytes: &[0; _], length: 0 };

    /// Returns `None` if the text is too long, or too near the end of `buffer`.
    #[inline(always)]
    pub(crate) fn new(buffer: &'a [u8], start: u32, length: u32) -> Option<Self> {
        let bytes = buffer.get(start as usize..start as usize + Self::SIZE)?.try_into().ok()?;
        (length as usize <= Self::LONGEST).then_some(Self { bytes, length: length as usize })
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.length
    }

    #[inline(always)]
    pub(crate) fn text(self) -> &'a [u8] {
        &self.bytes[..self.length]
    }
}

/// The position of a CR or LF, packed with a flag that says whether the line before it is known to be
/// [clean](is_clean).
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) struct LineEnd(u32);

impl LineEnd {
    #[inline(always)]
    fn new(position: u32, needs_care: bool) -> Self {
        Self(position << 1 | u32::from(needs_care))
    }

    #[inline(always)]
    pub(crate) fn position(self) -> usize {
        (self.0 >> 1) as usize
    }

    #[inline(always)]
    pub(crate) fn is_surely_clean(self) -> bool {
        self.0 & 1 == 0
    }
}

/// Finds every line end of `text`, which must be under 2 GiB. The result is stored in `scratch`, which
/// can be reused between calls. If `marks` is given, the same pass fills it in, and the line ends
/// may then not say which lines are clean.
pub(crate) fn line_ends<'a>(
    text: &[u8],
    scratch: &'a mut Vec<LineEnd>,
    mut marks: Option<&mut Marks>,
) -> &'a [LineEnd] {
    if let Some(marks) = &mut marks {
        marks.make_room(text);
    }
    if let Some(count) = native::line_ends(text, scratch, marks.as_deref_mut()) {
        return &scratch[..count];
    }
    if let Some(marks) = marks {
        marks.fill_portable(text);
    }
    line_ends_portable(text, scratch)
}

fn line_ends_portable<'a>(text: &[u8], scratch: &'a mut Vec<LineEnd>) -> &'a [LineEnd] {
    scratch.clear();
    let mut start = 0;
    for end in memchr::memchr2_iter(b'\n', b'\r', text) {
        scratch.push(LineEnd::new(end as u32, needing_care(&text[start..end]).next().is_some()));
        start = end + 1;
    }
    scratch
}
