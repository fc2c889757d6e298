//! Finds URLs that grow by repeating a segment or a parameter, as in `/a/b/a/b/a/b/`.
//!
//! The usual causes are a relative link on a server that answers any path, a link that appends its
//! parameter to the current query, and a login page that passes its own address along.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use xxhash_rust::xxh3::xxh3_64;

use super::pagination::is_paging_word;
use super::patterns::{any_of, compile, literal, robots_literal};
use super::replay::{MAX_DISALLOW_PATHS, Proposal};
use super::sample::{Response, SampledUrl, Tolerance, UrlAnswer};
use super::{MIN_TRAP_URLS, TrapKind};
use crate::util::simd;

/// A loop repeats something at least this many times. Three repeats can be real, as in `/Oslo/Oslo/Oslo/` for
/// a county, a municipality and a city.
const MIN_REPEATS: usize = 4;
/// A loop must be seen at this many different depths.
const MIN_DEPTHS: usize = 3;
/// At most this many different repeated units are examined for one origin.
const MAX_UNITS: usize = 48;
/// How much two sizes may differ for the same page. A page that prints its own URL grows a little with each
/// turn of the loop.
const SAME_PAGE: Tolerance = Tolerance { bytes: 128, per_thousand: 30 };
/// What separates the parts of a URL, also when that URL has been escaped into a query several times.
const SEPARATOR: &str = "(?:[/?&;]|%(?:25)*(?:2[Ff6]|3[Ff]))";

/// What a loop repeats.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
enum Unit<'s> {
    /// A whole segment or parameter.
    Part(&'s str),
    /// The name of a parameter that is appended with varying values, as in `?page=2&page=3`.
    Key(&'s str),
    /// A slash that follows another.
    Slash,
    /// The `25` that a percent sign gains each time that a URL is escaped again.
    Escape,
}

impl Unit<'_> {
    fn regex(self) -> String {
        let more = MIN_REPEATS - 1;
        match self {
            Self::Part(part) => {
                // If the loop percent-encodes its URLs, `find` later replaces this `mark` with `SEPARATOR`.
                let (part, mark) = (literal(part), "[/?&;]");
                format!("(?:/.*)?{mark}{part}(?:(?:{mark}.*)?{mark}{part}){{{more}}}(?:{mark}|$)")
            }
            Self::Key(key) => format!("/(?:.*[?&]{}=){{{MIN_REPEATS}}}", literal(key)),
            Self::Slash => format!("(?:/[^?]*)?/{{{MIN_REPEATS}}}"),
            Self::Escape => format!("/.*%(?:25){{{MIN_REPEATS}}}"),
        }
    }
}

/// Calls `visit` with each part of a path between two separators.
fn for_each_part<'s>(path: &'s str, mut visit: impl FnMut(&'s str)) {
    let bytes = path.as_bytes();
    let (mut start, mut at) = (0, 0);
    while at < bytes.len() {
        let length = match bytes[at] {
            b'/' | b'?' | b'&' | b';' => 1,
            b'%' => escaped_separator_length(&bytes[at..]),
            _ => 0,
        };
        if length == 0 {
            at += 1;
            continue;
        }
        if at > start {
            visit(&path[start..at]);
        }
        at += length;
        start = at;
    }
    if start < bytes.len() {
        visit(&path[start..]);
    }
}

/// The length of the `%2F`, `%252F` or the like with which `text` starts, or 0.
fn escaped_separator_length(text: &[u8]) -> usize {
    let mut at = 1;
    while text[at..].starts_with(b"25") {
        at += 2;
    }
    match text.get(at..at + 2) {
        Some(b"2F" | b"2f" | b"3F" | b"3f" | b"26") => at + 2,
        _ => 0,
    }
}

/// A quick test that rules out most paths. Every kind of loop either has an escaped separator, or has the same
/// byte after several of its separators.
fn may_repeat(path: &[u8]) -> bool {
    let mut counts = [0_u8; 64];
    for at in simd::positions([b'/', b'?', b'&', b';', b'%'], path) {
        let Some(&next) = path.get(at + 1) else { break };
        if path[at] == b'%' {
            if matches!(next, b'2' | b'3') {
                return true;
            }
            continue;
        }
        let count = &mut counts[usize::from(next) % counts.len()];
        *count += 1;
        // In a row of slashes, the last slash is not followed by another.
        if usize::from(*count) == MIN_REPEATS - 1 {
            return true;
        }
    }
    false
}

/// The units that a path repeats often enough for a loop, each with its count.
fn repeated_units<'s>(path: &'s str, units: &mut Vec<Unit<'s>>) -> Vec<(Unit<'s>, usize)> {
    let mut repeated = Vec::new();
    if path.as_bytes().array_windows().any(|window| window == b"////") {
        repeated.push((Unit::Slash, path.matches('/').count()));
    }
    if simd::find([b'%'], path.as_bytes()).is_some() && path.contains("%25252525") {
        repeated.push((Unit::Escape, path.matches("25").count()));
    }
    units.clear();
    for_each_part(path, |part| units.push(Unit::Part(part)));
    if units.len() < MIN_REPEATS {
        return repeated;
    }
    if let Some((_, query)) = path.split_once('?') {
        let mut pairs: Vec<_> = query.split(['&', '?']).filter_map(|pair| pair.split_once('=')).collect();
        pairs.sort_unstable();
        for run in pairs.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() >= MIN_REPEATS) {
            // A filter may have several values, but no form sends one value twice, or several page numbers.
            let key = run[0].0;
            if is_paging_word(key) || run.windows(2).any(|pair| pair[0] == pair[1]) {
                repeated.push((Unit::Key(key), run.len()));
            }
        }
    }
    units.sort_unstable();
    let runs = units.chunk_by(|a, b| a == b).filter(|run| run.len() >= MIN_REPEATS);
    repeated.extend(runs.map(|run| (run[0], run.len())));
    repeated
}

pub(super) fn find(urls: &[SampledUrl<'_>]) -> Vec<Proposal> {
    let mut scratch = Vec::new();
    let mut looping = Vec::new();
    let mut depths: BTreeMap<Unit<'_>, BTreeSet<usize>> = BTreeMap::new();
    for url in urls.iter().filter(|url| may_repeat(url.path.as_bytes())) {
        let repeated = repeated_units(url.path, &mut scratch);
        for &(unit, count) in &repeated {
            depths.entry(unit).or_default().insert(count);
        }
        if !repeated.is_empty() {
            looping.push((url, repeated));
        }
    }
    depths.retain(|_, counts| counts.len() >= MIN_DEPTHS);
    if depths.is_empty() || looping.len() < MIN_TRAP_URLS {
        return Vec::new();
    }

    // Greedy set cover: take the unit that explains the most URLs, until none explains any more.
    let mut chosen: Vec<Unit<'_>> = Vec::new();
    let mut trapped: Vec<&SampledUrl<'_>> = Vec::new();
    for _ in 0..MAX_UNITS {
        let mut counts: BTreeMap<Unit<'_>, usize> = BTreeMap::new();
        for (unit, _) in looping.iter().flat_map(|(_, repeated)| repeated) {
            if depths.contains_key(unit) {
                *counts.entry(*unit).or_default() += 1;
            }
        }
        let Some((unit, _)) = counts.into_iter().min_by_key(|&(_, count)| Reverse(count)) else { break };
        let explained =
            looping.extract_if(.., |(_, repeated)| repeated.iter().any(|(other, _)| *other == unit));
        let explained: Vec<_> = explained.map(|(url, _)| url).collect();
        if repeats_its_pages(&explained, &depths) {
            chosen.push(unit);
            trapped.extend(explained);
        }
    }
    if chosen.is_empty() {
        return Vec::new();
    }

    let is_nested = trapped.iter().any(|url| url.path.contains("%25"));
    let mut alternatives: Vec<_> = chosen.iter().map(|unit| unit.regex()).collect();
    if is_nested {
        for regex in &mut alternatives {
            *regex = regex.replace("[/?&;]", SEPARATOR);
        }
    }
    alternatives.extend(mixed_loop_regex(urls, &depths));
    vec![Proposal {
        kind: TrapKind::RepeatedPath,
        alternatives,
        family: None,
        disallow_choices: disallow(&chosen),
    }]
}

/// Whether most of the URLs are errors, or show the same page as the next shorter URL of their loop.
fn repeats_its_pages(urls: &[&SampledUrl<'_>], looping: &BTreeMap<Unit<'_>, BTreeSet<usize>>) -> bool {
    let mut pages = Vec::new();
    for url in urls.iter().filter(|url| url.response.is_evidence()) {
        // The parts that do not loop say which page this is.
        let mut page = 0_u64;
        for_each_part(url.path, |part| {
            let key = part.split('=').next().unwrap_or_default();
            let is_looping = looping.contains_key(&Unit::Part(part)) || looping.contains_key(&Unit::Key(key));
            if !is_looping && !part.contains("%25") && !part.contains("%3D") {
                page = page.wrapping_add(xxh3_64(part.as_bytes()));
            }
        });
        pages.push((page, url.path.len(), url.path, url.response));
    }
    pages.sort_unstable();
    let (mut compared, mut repeats) = (0, 0);
    for urls_of_page in pages.chunk_by(|a, b| a.0 == b.0) {
        let mut shorter: Option<Response> = None;
        for equally_long in urls_of_page.chunk_by(|a, b| a.1 == b.1) {
            for (.., response) in equally_long {
                if shorter.is_some() || response.answer == UrlAnswer::Missing {
                    compared += 1;
                    repeats +=
                        usize::from(response.adds_nothing_to(&shorter.unwrap_or(*response), SAME_PAGE));
                }
            }
            shorter = Some(equally_long[0].3);
        }
    }
    compared > 0 && compared * 4 >= pages.len() && repeats * 10 >= compared * 7
}

/// Several relative links on one page mix their segments, so that a URL is deep long before any one
/// segment has repeated four times. This expression matches a long run of such segments in any order.
fn mixed_loop_regex(
    urls: &[SampledUrl<'_>],
    looping: &BTreeMap<Unit<'_>, BTreeSet<usize>>,
) -> Option<String> {
    let segments: Vec<_> = looping
        .keys()
        .filter_map(|unit| match unit {
            Unit::Part(part) if !part.contains('=') => Some(literal(part)),
            _ => None,
        })
        .collect();
    if !(2..=MAX_UNITS).contains(&segments.len()) {
        return None;
    }
    let length = segments.len().max(MIN_REPEATS) + 1;
    let text = format!("(?:/.*)?(?:/{}){{{length}}}(?:[/?]|$)", any_of(segments));
    let regex = compile(&text)?;
    let matched: Vec<_> = urls.iter().filter(|url| regex.is_match(url.path.as_bytes())).collect();
    repeats_its_pages(&matched, looping).then_some(text)
}

/// Alternative sets of robots.txt paths for the loops. The sets differ in which separator they expect, and in
/// whether it comes before or after each repeat.
fn disallow(chosen: &[Unit<'_>]) -> Vec<Vec<String>> {
    let choice = |before: &str, after: &str| {
        let path = |unit: &Unit<'_>| {
            let piece = match unit {
                Unit::Slash => return format!("/*{}", "/".repeat(MIN_REPEATS)),
                Unit::Escape => return format!("/*%{}", "25".repeat(MIN_REPEATS)),
                Unit::Key(key) => format!("*{}=", robots_literal(key)),
                Unit::Part(part) if part.contains('=') => format!("*{}", robots_literal(part)),
                Unit::Part(part) => format!("*{before}{}{after}", robots_literal(part)),
            };
            format!("/{}", piece.repeat(MIN_REPEATS))
        };
        chosen.iter().take(MAX_DISALLOW_PATHS).map(path).collect::<Vec<_>>()
    };
    let mut choices = vec![choice("", "/"), choice("/", ""), choice("", ";"), choice("", "%")];
    choices.dedup();
    choices
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::util::testing::seeded;

    proptest! {
        #![proptest_config(seeded(3000))]

        #[test]
        fn the_quick_test_misses_no_loop(path in "/(a|b|page=1|=2|/|/|/|\\?|&|;|%2F|%25|25|%C3){0,24}") {
            prop_assert!(may_repeat(path.as_bytes()) || repeated_units(&path, &mut Vec::new()).is_empty());
        }
    }
}
