//! Reads the numbers in URLs, and writes regular expressions and robots.txt paths.
//!
//! The expressions use only the syntax that Rust, Java, Python and PCRE share.

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

use crate::util::simd::{marked_runs, mask_of, mask_within};
use crate::util::sort::ColdSort;

/// Compiles an expression that matches from the start of a path. Returns `None` if the compiled expression
/// would be too large.
pub(super) fn compile(path_regex: &str) -> Option<Regex> {
    RegexBuilder::new(&format!("^{path_regex}")).unicode(false).build().ok()
}

/// An expression that matches exactly `text`.
pub(super) fn literal(text: &str) -> String {
    let mut regex = String::with_capacity(text.len());
    for character in text.chars() {
        if r"\.+*?()|[]{}^$".contains(character) {
            regex.push('\\');
        }
        regex.push(character);
    }
    regex
}

/// The part of a robots.txt path that matches exactly `text` (RFC 9309, section 2.2.3).
pub(super) fn robots_literal(text: &str) -> String {
    text.replace('*', "%2A").replace('$', "%24").replace('#', "%23")
}

/// An expression that matches any of the `alternatives`.
pub(super) fn any_of(alternatives: impl IntoIterator<Item = String>) -> String {
    let mut alternatives: Vec<_> = alternatives.into_iter().collect();
    alternatives.cold_sort();
    alternatives.dedup();
    match alternatives.as_slice() {
        [only] => only.clone(),
        _ => format!("(?:{})", alternatives.join("|")),
    }
}

/// An expression for the numbers from `low` to `high`, which are written with equally many digits.
pub(super) fn number_range(low: &str, high: &str) -> String {
    any_of(range_alternatives(low.as_bytes(), high.as_bytes()))
}

/// An expression for the numbers from `low` upwards.
pub(super) fn number_from(low: u64) -> String {
    let low = low.to_string();
    let mut alternatives = range_alternatives(low.as_bytes(), "9".repeat(low.len()).as_bytes());
    alternatives.push(format!("[1-9][0-9]{{{},}}", low.len()));
    any_of(alternatives)
}

/// Splits a range by its first digit. For example, 350 to 999 becomes `3[5-9][0-9]` and `[4-9][0-9]{2}`.
fn range_alternatives(low: &[u8], high: &[u8]) -> Vec<String> {
    let (Some((&first_low, rest_low)), Some((&first_high, rest_high))) =
        (low.split_first(), high.split_first())
    else {
        return vec![String::new()];
    };
    let starting_with = |digit: u8, low: &[u8], high: &[u8]| -> Vec<String> {
        range_alternatives(low, high).iter().map(|rest| format!("{}{rest}", char::from(digit))).collect()
    };
    if first_low == first_high {
        return starting_with(first_low, rest_low, rest_high);
    }
    let zeros = vec![b'0'; rest_low.len()];
    let nines = vec![b'9'; rest_low.len()];
    let mut alternatives = Vec::new();
    // These are the first digits after which any digits may follow.
    let mut whole = first_low..=first_high;
    if rest_low != zeros {
        alternatives.extend(starting_with(first_low, rest_low, &nines));
        whole = first_low + 1..=*whole.end();
    }
    if rest_high != nines {
        alternatives.extend(starting_with(first_high, &zeros, rest_high));
        whole = *whole.start()..=first_high - 1;
    }
    if !whole.is_empty() {
        let (start, end) = (char::from(*whole.start()), char::from(*whole.end()));
        let first = if start == end { start.to_string() } else { format!("[{start}-{end}]") };
        alternatives.push(match rest_low.len() {
            0 => first,
            1 => format!("{first}[0-9]"),
            count => format!("{first}[0-9]{{{count}}}"),
        });
    }
    alternatives
}

/// Rounds up to `digits` significant digits, which keeps the expression for a range short.
pub(super) fn round_up(number: u64, digits: u32) -> u64 {
    let unit = 10_u64.pow((number.max(1).ilog10() + 1).saturating_sub(digits));
    number.div_ceil(unit) * unit
}

/// The places of the runs of digits in a path. The digits of an escape such as `%20` are not counted.
#[inline]
pub(super) fn digit_runs(path: &str) -> impl Iterator<Item = Range<usize>> {
    runs_outside_escapes(path.as_bytes(), |rest| mask_within(b'0', b'9', rest))
}

/// The places of the runs of letters in a path. The letters of an escape such as `%2F` are not counted.
#[inline]
pub(super) fn letter_runs(path: &str) -> impl Iterator<Item = Range<usize>> {
    runs_outside_escapes(path.as_bytes(), |rest| {
        mask_within(b'a', b'z', rest) | mask_within(b'A', b'Z', rest)
    })
}

/// The places of the runs of those bytes that `mask` marks, leaving out the two bytes after each `%`.
#[inline(always)]
fn runs_outside_escapes(bytes: &[u8], mask: impl Fn(&[u8]) -> u64) -> impl Iterator<Item = Range<usize>> {
    // An escape that starts in the last two bytes of one mask continues in the next.
    let mut carried_escape = 0;
    marked_runs(bytes, move |rest| {
        let percent_signs = mask_of([b'%'], rest);
        let escapes = percent_signs << 1 | percent_signs << 2 | carried_escape;
        carried_escape = percent_signs >> 63 | percent_signs >> 62;
        mask(rest) & !escapes
    })
}

/// The longest text with which all of the ASCII `texts` begin.
pub(super) fn common_prefix<'t>(texts: impl IntoIterator<Item = &'t str>) -> &'t str {
    let shared = texts.into_iter().reduce(|prefix, text| {
        &prefix[..prefix.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count()]
    });
    shared.unwrap_or_default()
}

/// The longest text with which all of the ASCII `texts` end.
pub(super) fn common_suffix<'t>(texts: impl IntoIterator<Item = &'t str>) -> &'t str {
    let shared = texts.into_iter().reduce(|suffix, text| {
        let length = suffix.bytes().rev().zip(text.bytes().rev()).take_while(|(a, b)| a == b).count();
        &suffix[suffix.len() - length..]
    });
    shared.unwrap_or_default()
}

/// The folder that holds all of the `paths`, with its final slash.
pub(super) fn common_folder<'t>(paths: impl IntoIterator<Item = &'t str>) -> &'t str {
    let prefix = common_prefix(paths);
    prefix.rfind('/').map_or("/", |slash| &prefix[..=slash])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_matches_its_numbers_and_no_others() {
        for (low, high) in [(0, 1925), (2029, 9999), (1999, 2000), (350, 350), (1000, 8999)] {
            let regex = compile(&(number_range(&format!("{low:04}"), &format!("{high:04}")) + "$")).unwrap();
            let matched = (0..10_000).filter(|number| regex.is_match(format!("{number:04}").as_bytes()));
            assert!(matched.eq(low..=high), "{regex}");
        }
        for low in [1, 9, 10, 57, 350, 999] {
            let regex = compile(&(number_from(low) + "$")).unwrap();
            let matched = (0..12_000).filter(|number| regex.is_match(number.to_string().as_bytes()));
            assert!(matched.eq(low..12_000), "{regex}");
        }
    }

    #[test]
    fn escapes_are_not_numbers() {
        // The padding moves every part of the path across the end of a mask.
        for padding in 0..130 {
            let path = "/".repeat(padding) + "d?on=01%2F05%202090%C3%A97";
            let runs: Vec<_> = digit_runs(&path).map(|run| &path[run]).collect();
            assert_eq!(runs, ["01", "05", "2090", "7"], "{path}");
        }
    }
}
