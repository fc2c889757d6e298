//! Finds lists whose page numbers or offsets run far past their last real page.
//!
//! URLs that differ in only one number form a series. A series is a trap if it starts with real pages,
//! and ends in a long run of responses that are errors or all alike.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::TrapKind;
use super::patterns::{digit_runs, literal, number_from, round_up};
use super::replay::{MAX_ALTERNATIVES, Proposal};
use super::sample::{Response, SampledUrl, Tolerance, UrlAnswer};
use crate::util::sort::ColdSort;

/// A series must have this many URLs from the first number that the proposed pattern excludes.
const MIN_URLS_PAST_LIMIT: usize = 20;
const MAX_NUMBERS_PER_URL: usize = 8;
const MAX_DIGITS: usize = 9;
/// How much the sizes of two empty pages of a list may differ. Each prints its own page numbers.
const EMPTY_PAGE: Tolerance = Tolerance { bytes: 64, per_thousand: 3 };
/// Names of page numbers and offsets, besides those that contain `page`, `pagina` or `offset`.
const PAGING_WORDS: [&str; 14] = [
    "pg",
    "pn",
    "start",
    "limitstart",
    "startrow",
    "startindex",
    "from",
    "skip",
    "seite",
    "sida",
    "sivu",
    "strona",
    "strana",
    "sayfa",
];

/// One number in one URL.
struct NumberedUrl<'s> {
    /// A hash of the text around the number.
    series: u64,
    number: u64,
    before: &'s str,
    after: &'s str,
    /// If a second number rises with the first, as in `from=20&to=30`, this is the text after the second
    /// number. `after` is then only the text between the two numbers.
    after_second: Option<&'s str>,
    response: Response,
    is_padded: bool,
}

impl<'s> NumberedUrl<'s> {
    /// `place` is where the number is in the URL's path, and `next` is where the following number is.
    fn new(url: &SampledUrl<'s>, place: Range<usize>, next: Option<&Range<usize>>) -> Self {
        let before = &url.path[..place.start];
        let mut after = &url.path[place.end..];
        let mut after_second = None;
        if let Some(next) = next {
            let between = &url.path[place.end..next.start];
            if between.ends_with('=') && ends_a_range(between) {
                after = between;
                after_second = Some(&url.path[next.end..]);
            }
        }
        let mut series = xxh3_64_with_seed(after.as_bytes(), xxh3_64(before.as_bytes()));
        if let Some(text) = after_second.filter(|text| !text.is_empty()) {
            series = xxh3_64_with_seed(text.as_bytes(), series);
        }
        let digits = &url.path[place];
        Self {
            series,
            number: digits.parse().unwrap_or(0),
            before,
            after,
            after_second,
            response: url.response,
            is_padded: digits.len() > 1 && digits.starts_with('0'),
        }
    }
}

/// Drops nearly all the URLs whose series is too short to be a trap, which saves sorting them. The series are
/// counted in a count-min sketch with one row, which can only overestimate.
fn drop_short_series(urls: &mut Vec<NumberedUrl<'_>>) {
    let mut counts = vec![0; urls.len().next_power_of_two()];
    let mask = counts.len() - 1;
    for url in urls.iter() {
        counts[url.series as usize & mask] += 1;
    }
    urls.retain(|url| counts[url.series as usize & mask] > MIN_URLS_PAST_LIMIT);
}

/// Whether a parameter or a segment with this name usually holds a page number or an offset.
pub(super) fn is_paging_word(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let is_page = ["page", "pagina"].iter().any(|stem| word.contains(stem))
        && !["id", "size", "per"].iter().any(|other| word.contains(other));
    is_page || word.contains("offset") || PAGING_WORDS.contains(&word.as_str())
}

pub(super) fn find(urls: &[SampledUrl<'_>]) -> Vec<Proposal> {
    let mut numbered = Vec::with_capacity(urls.len());
    for url in urls.iter().filter(|url| url.is_comparable_page()) {
        let mut runs = digit_runs(url.path).peekable();
        for _ in 0..MAX_NUMBERS_PER_URL {
            let Some(run) = runs.next() else { break };
            if run.len() <= MAX_DIGITS {
                numbered.push(NumberedUrl::new(url, run, runs.peek()));
            }
        }
    }
    drop_short_series(&mut numbered);
    numbered.sort_unstable_by_key(|url| (url.series, url.number, url.response));

    // The lists of one site share their paging parameter, and are reported as one trap.
    let mut by_name: BTreeMap<&str, Vec<(Reverse<usize>, String)>> = BTreeMap::new();
    for series in numbered.chunk_by(|a, b| a.series == b.series) {
        let Some(limit) = first_number_to_exclude(series) else { continue };
        let NumberedUrl { before, after, after_second, .. } = series[0];
        let rest = after_second.map(|rest| format!("[0-9]+{}", literal(rest))).unwrap_or_default();
        let padding = if series.iter().any(|url| url.is_padded) { "0*" } else { "" };
        let regex = format!("{}{padding}{}{}{rest}$", literal(before), number_from(limit), literal(after));
        by_name.entry(name_before(before)).or_default().push((Reverse(series.len()), regex));
    }
    let mut proposals = Vec::new();
    for mut lists in by_name.into_values() {
        lists.cold_sort();
        proposals.push(Proposal {
            kind: TrapKind::Pagination,
            alternatives: lists.into_iter().take(MAX_ALTERNATIVES).map(|(_, regex)| regex).collect(),
            family: None,
            // Robots.txt cannot compare numbers: the path for page 100 and up would also block page 10.
            disallow_choices: Vec::new(),
        });
    }
    proposals
}

/// Whether the text `before` a number names it as the end of a range or an offset, which rises with an
/// earlier number in the URL.
fn ends_a_range(before: &str) -> bool {
    ["to", "end", "offset"].contains(&name_before(before))
}

/// The name that precedes a number, such as `page` in `/blog/page/` or in `?page=`.
fn name_before(before: &str) -> &str {
    let name = before.trim_end_matches(|character: char| !character.is_ascii_alphabetic());
    name.rsplit(['/', '?', '&', ';', '=', ',', '.']).next().unwrap_or_default()
}

/// The first page number or offset to exclude, if the series is a trap. The series is sorted by number.
fn first_number_to_exclude(series: &[NumberedUrl<'_>]) -> Option<u64> {
    if series.len() <= MIN_URLS_PAST_LIMIT {
        return None;
    }
    let far_end = &series[series.len() - MIN_URLS_PAST_LIMIT..];
    let empty = Response::median(far_end.iter().map(|url| url.response))?;
    // Where the empty pages are exact copies, a real page of the same size is not mistaken for one.
    let has_copies =
        far_end.iter().filter(|url| url.response.has_digest_of(&empty)).count() * 2 > far_end.len();
    // The more the first pages differ from the empty ones, the more variation among those can be allowed.
    let first = Response::median(series[..5].iter().map(|url| url.response))?;
    let contrast = first
        .size
        .zip(empty.size)
        .map_or(0, |(first, empty)| (first.saturating_sub(empty) / 12).min(empty / 16));
    let tolerance = Tolerance { bytes: EMPTY_PAGE.bytes.max(contrast), ..EMPTY_PAGE };
    let is_empty = |url: &NumberedUrl<'_>| match url.response.answer {
        UrlAnswer::Served if has_copies => url.response.has_digest_of(&empty),
        _ => url.response.adds_nothing_to(&empty, tolerance),
    };

    // Walk back from the end to find the *head*, the part of the series before its final run of empty pages.
    // One odd response among many empty pages does not end that run.
    let mut head_length = 0;
    let mut odd_responses = 0;
    for (index, _) in series.iter().enumerate().rev().filter(|(_, url)| !is_empty(url)) {
        odd_responses += 1;
        let is_alone = index >= 5 && series[index - 5..index].iter().all(is_empty);
        if !is_alone || has_copies || (odd_responses - 1) * 30 > series.len() - index {
            head_length = index + 1;
            break;
        }
    }
    let head = &series[..head_length];
    let step = series.windows(2).map(|pair| pair[1].number - pair[0].number).filter(|&gap| gap > 0).min()?;
    let name = name_before(series[0].before);
    let is_list = match head {
        // The site ignores the number altogether.
        [] => has_copies && is_paging_word(name),
        // One differing page and then many of one size may be the viewer of a scanned book. It counts as a
        // list only if the first page is at least half as large again as the others.
        [only]
            if !has_copies
                && only
                    .response
                    .size
                    .zip(empty.size)
                    .is_some_and(|(size, empty)| size < empty.saturating_add(empty / 2)) =>
        {
            false
        }
        _ => {
            let starts_at_first_page = head[0].number <= head[head.len() - 1].number / 2 + 2 * step;
            let is_mostly_real = head.iter().filter(|url| !is_empty(url)).count() * 3 >= head.len();
            starts_at_first_page
                && is_mostly_real
                && (is_paging_word(name) || looks_like_list(name, head, step, empty.answer))
        }
    };
    if !is_list {
        return None;
    }
    // The margin lets the list grow by half before the pattern excludes a real page.
    let last_real = head.last().unwrap_or(&series[0]).number;
    let limit = round_up(last_real + (last_real / 2).max(5 * step), 2);
    let past_limit = series.iter().filter(|url| url.number >= limit).count();
    (past_limit >= MIN_URLS_PAST_LIMIT).then_some(limit)
}

/// Tells a list under an unfamiliar name from a catalogue whose higher ids are not in use yet.
///
/// Offsets advance by the length of a page. Pages of a list hold equally many entries, so their sizes
/// are closer together than those of articles or products.
fn looks_like_list(name: &str, head: &[NumberedUrl<'_>], step: u64, past_the_end: UrlAnswer) -> bool {
    let mut sizes: Vec<_> = head.iter().filter_map(|url| url.response.size).collect();
    if name.to_ascii_lowercase().ends_with("id") || sizes.len() < 5 {
        return false;
    }
    sizes.sort_unstable();
    let quartile = |number: usize| sizes[sizes.len() * number / 4];
    let has_even_sizes = quartile(3) - quartile(1) <= quartile(2) / 6;
    let is_offset = step >= 5 && head.iter().all(|url| (url.number - head[0].number).is_multiple_of(step));
    // `/product/7` with 404 past the end is more likely a catalogue than a list.
    let is_whole_segment = head[0].before.ends_with('/') && name.len() > 1;
    has_even_sizes && (is_offset || !is_whole_segment || past_the_end == UrlAnswer::Served)
}
