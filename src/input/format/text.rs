//! Small helpers for trimming and splitting the bytes of a line.

use std::ops::Range;

use crate::util::simd::{marked_runs, mask_except};

/// The no-break and zero-width spaces that come with pasted text.
pub(super) const INVISIBLE: [&str; 10] = [
    "\u{a0}", "\u{200b}", "\u{200c}", "\u{200d}", "\u{200e}", "\u{200f}", "\u{202f}", "\u{2060}", "\u{3000}",
    "\u{feff}",
];

/// Trims white space, including the [`INVISIBLE`] kinds.
pub(crate) fn trim(mut text: &[u8]) -> &[u8] {
    loop {
        text = text.trim_ascii();
        if text.first().is_none_or(u8::is_ascii) && text.last().is_none_or(u8::is_ascii) {
            return text;
        }
        let shorter = INVISIBLE
            .iter()
            .find_map(|space| text.strip_prefix(space.as_bytes()).or(text.strip_suffix(space.as_bytes())));
        match shorter {
            Some(shorter) => text = shorter,
            None => return text,
        }
    }
}

/// Drops the NULs that log rotation leaves before a line, and the byte-order mark that is left in the middle
/// of an input when files are concatenated.
#[inline]
pub(super) fn strip_damage(mut line: &[u8]) -> &[u8] {
    while let [0, rest @ ..] | [0xEF, 0xBB, 0xBF, rest @ ..] = line {
        line = rest;
    }
    line
}

/// The words of a line whose columns are split at runs of spaces or tabs.
#[inline(always)]
pub(super) fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    word_places(line).map(|place| &line[place])
}

/// Where the [`words`] of a line are.
#[inline(always)]
pub(super) fn word_places(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    marked_runs(line, |rest| mask_except([b' ', b'\t'], rest))
}

/// Whether `text` is one or more ASCII digits.
pub(super) fn is_digits(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

/// Splits `text` into what comes before and what comes after the first `separator`.
pub(super) fn cut<'a>(text: &'a [u8], separator: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    memchr::memmem::find(text, separator).map(|at| (&text[..at], &text[at + separator.len()..]))
}

/// Removes the quotes that a spreadsheet or a program has put around `text`.
pub(super) fn unquoted(text: &[u8]) -> &[u8] {
    match text {
        [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] => trim(inner),
        _ => text,
    }
}

/// Whether a line opens or closes a Markdown code block.
pub(super) fn is_fence(line: &[u8]) -> bool {
    line.strip_prefix(b"```").is_some_and(|rest| {
        rest.trim_ascii().iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'`')
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::util::testing::{bytes_from, seeded};

    proptest! {
        #![proptest_config(seeded(1000))]

        #[test]
        fn words_are_the_pieces_between_blanks(line in bytes_from(&["a", "a-longer-word", " ", "\t", "   "], 0..60)) {
            let pieces = line.split(|byte| b" \t".contains(byte)).filter(|piece| !piece.is_empty());
            prop_assert_eq!(words(&line).collect::<Vec<_>>(), pieces.collect::<Vec<_>>());
        }
    }
}
