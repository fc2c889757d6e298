//! Finds calendars whose links run years into the future, or centuries into the past.
//!
//! URLs that differ only in their numbers and month names share a *template*. A template is a calendar if one
//! of its numbers reads as a date in nearly every URL, and those dates reach the present. It is a trap if the
//! pages far from the present are errors or all alike. The *remedy* is the regular expression, and any
//! robots.txt paths, that exclude the trap's URLs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::TrapKind;
use super::patterns::{
    any_of, common_prefix, common_suffix, digit_runs, letter_runs, literal, number_from, number_range,
    robots_literal, round_up,
};
use super::replay::{MAX_ALTERNATIVES, MAX_DISALLOW_PATHS, Proposal};
use super::sample::{Response, SampledUrl, Tolerance, UrlAnswer};
use crate::util::sort::ColdSort;

/// A template must have this many URLs in the years that the remedy excludes.
const MIN_FAR_URLS: usize = 12;
/// A remedy never excludes the present year, this many years after it, or `YEARS_SPARED_BACK` before it.
const YEARS_SPARED_AHEAD: i64 = 2;
const YEARS_SPARED_BACK: i64 = 100;
/// How far from the present a trap must reach.
const MIN_YEARS_AHEAD: i64 = 5;
const MIN_YEARS_BACK: i64 = 150;
/// A calendar that runs only into the past, and serves pages there, must reach back this far to be a trap.
/// Real historical records seldom do.
const YEARS_OF_RECORDS: i64 = 250;
/// A calendar with entries in more years than this is an archive, which robots.txt must not block whole.
const MAX_YEARS_WITH_ENTRIES: usize = 8;
/// How much the sizes of two empty calendar pages may differ. Months differ in their names and their number
/// of days.
const EMPTY_PAGE: Tolerance = Tolerance { bytes: 96, per_thousand: 25 };
const SECONDS_PER_YEAR: i64 = 31_556_952;
/// A path that contains one of these is more likely to have a year than an id in its four-digit number.
const CALENDAR_WORDS: [&str; 12] =
    ["year", "cal", "kal", "date", "event", "agenda", "diary", "week", "month", "jahr", "annee", "y="];
/// Months in English, German, French, Spanish, Italian and Dutch, and English days of the week.
const DATE_NAMES: &str = "\
    january february march april may june july august september october november december \
    jan feb mar apr jun jul aug sep sept oct nov dec \
    januar februar maerz marz mai juni juli oktober dezember \
    janvier fevrier mars avril juin juillet aout septembre octobre novembre decembre \
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre \
    gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre \
    januari februari maart mei augustus \
    monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun";

/// A way to write a date as one run of digits.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
enum Spelling {
    /// `2026`, with any month and day elsewhere in the URL.
    Year,
    /// `202603`, `20260302`, or the same with a time of day.
    YearFirst,
    /// `032026`, `02032026` or `03022026`.
    YearLast,
    UnixSeconds,
    UnixMillis,
}

impl Spelling {
    const ALL: [Self; 5] = [Self::Year, Self::YearFirst, Self::YearLast, Self::UnixSeconds, Self::UnixMillis];

    /// The year of `digits`, if they can be a date in this spelling.
    fn year_of(self, digits: &str) -> Option<i64> {
        let number = |range: Range<usize>| digits[range].parse::<i64>().ok();
        let is_up_to =
            |start: usize, most: i64| number(start..start + 2).is_some_and(|n| (1..=most).contains(&n));
        // A calendar's timestamps are whole minutes, which tells them from ids.
        let unix_year = |unit: i64| {
            let time = number(0..digits.len()).filter(|time| time % (60 * unit) == 0)?;
            Some(1970 + time / unit / SECONDS_PER_YEAR)
        };
        match (self, digits.len()) {
            (Self::Year, 4) => number(0..4),
            (Self::YearFirst, 6) if is_up_to(4, 12) => number(0..4),
            (Self::YearFirst, 8 | 12 | 14) if is_up_to(4, 12) && is_up_to(6, 31) => number(0..4),
            (Self::YearLast, 6) if is_up_to(0, 12) => number(2..6),
            (Self::YearLast, 8) if is_up_to(0, 31) && is_up_to(2, 31) => number(4..8),
            (Self::UnixSeconds, 9..=11) => unix_year(1),
            (Self::UnixMillis, 12..=14) => unix_year(1000),
            _ => None,
        }
    }

    /// An expression for the dates of the years that `span` excludes.
    fn regex(self, span: RealYears) -> String {
        let mut years = Vec::new();
        if let Some(first) = span.first {
            years.push(number_range("0000", &format!("{:04}", first - 1)));
        }
        if let Some(last) = span.last {
            years.push(number_range(&format!("{:04}", last + 1), "9999"));
        }
        let unix_from = |unit: u64| {
            let seconds = (span.last.unwrap_or(9999) + 1 - 1970).max(1) * SECONDS_PER_YEAR;
            number_from(round_up(seconds as u64 * unit, 3))
        };
        match self {
            Self::Year if span.has_short_years => {
                any_of(years.into_iter().chain(["-?[0-9]{1,3}".to_owned()]))
            }
            Self::Year => any_of(years),
            Self::YearFirst => format!("{}[0-9]{{2,}}", any_of(years)),
            Self::YearLast => format!("[0-9]{{2,4}}{}", any_of(years)),
            Self::UnixSeconds => unix_from(1),
            Self::UnixMillis => unix_from(1000),
        }
    }
}

/// The years that a remedy spares. An end is `None` if the calendar does not run away in that direction.
#[derive(Clone, Copy)]
struct RealYears {
    first: Option<i64>,
    last: Option<i64>,
    /// Whether the calendar goes back so far that its years have fewer than four digits.
    has_short_years: bool,
}

/// A part of a URL that varies within a template.
#[derive(Clone)]
struct Blank {
    place: Range<usize>,
    is_name: bool,
}

/// A template that is a trap.
struct EndlessCalendar {
    urls: usize,
    regex: String,
    /// An expression for the whole calendar, in any year.
    family: String,
    /// Robots.txt paths for the far years alone.
    far_paths: Vec<String>,
    /// Robots.txt paths for the whole calendar, unless it is also an archive.
    whole_paths: Vec<String>,
}

/// Finds the calendar traps among one origin's URLs. `now` is in Unix milliseconds. Without it no date can be
/// called far away, so nothing is found.
pub(super) fn find(urls: &[SampledUrl<'_>], now: Option<i64>) -> Vec<Proposal> {
    let Some(now) = now else { return Vec::new() };
    let this_year = 1970 + now / 1000 / SECONDS_PER_YEAR;
    let is_far = |year: i64| year >= this_year + MIN_YEARS_AHEAD || year <= this_year - MIN_YEARS_BACK;

    let mut dated = Vec::new();
    let mut has_far_dates = false;
    for url in urls.iter().filter(|url| url.is_comparable_page()) {
        let mut has_date = false;
        for run in digit_runs(url.path).filter(|run| run.len() >= 4) {
            let digits = &url.path[run];
            for year in Spelling::ALL.iter().filter_map(|spelling| spelling.year_of(digits)) {
                has_date = true;
                has_far_dates |= is_far(year);
            }
        }
        if has_date {
            // The 0 is a placeholder for the hash of the URL's template, which is computed below.
            dated.push((0, url));
        }
    }
    if !has_far_dates || dated.len() < MIN_FAR_URLS {
        return Vec::new();
    }
    let mut text = Vec::new();
    for (template, url) in &mut dated {
        *template = hash_template(url.path, &mut text);
    }
    dated.sort_by_key(|(template, _)| *template);

    // The views of one calendar (by day, by month, by room) are reported together.
    let mut by_section: BTreeMap<&str, Vec<EndlessCalendar>> = BTreeMap::new();
    for template in dated.chunk_by(|a, b| a.0 == b.0).filter(|template| template.len() > MIN_FAR_URLS) {
        let urls: Vec<_> = template.iter().map(|(_, url)| *url).collect();
        if let Some(calendar) = examine(&urls, this_year) {
            let section =
                urls[0].path[1..].split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
            by_section.entry(section).or_default().push(calendar);
        }
    }
    by_section.into_values().map(propose).collect()
}

/// Joins the templates of one section into one trap.
fn propose(mut calendars: Vec<EndlessCalendar>) -> Proposal {
    calendars.cold_sort_by_key(|calendar| Reverse(calendar.urls));
    calendars.truncate(MAX_ALTERNATIVES);
    let far: BTreeSet<_> = calendars.iter().flat_map(|calendar| calendar.far_paths.clone()).collect();
    let whole: BTreeSet<_> = calendars.iter().flat_map(|calendar| calendar.whole_paths.clone()).collect();
    let mut disallow_choices = vec![Vec::from_iter(far), Vec::from_iter(whole.iter().cloned())];
    if whole.len() > MAX_DISALLOW_PATHS && calendars.iter().all(|calendar| !calendar.whole_paths.is_empty()) {
        let start = common_prefix(whole.iter().map(String::as_str));
        let end = common_suffix(whole.iter().map(|path| &path[start.len()..]));
        disallow_choices.push(vec![format!("{start}*{end}").trim_end_matches('*').to_owned()]);
    }
    Proposal {
        kind: TrapKind::Calendar,
        alternatives: calendars.iter().map(|calendar| calendar.regex.clone()).collect(),
        family: Some(any_of(calendars.into_iter().map(|calendar| calendar.family))),
        disallow_choices,
    }
}

/// Hashes a path without the values of its blanks. `text` is a buffer to reuse.
fn hash_template(path: &str, text: &mut Vec<u8>) -> u64 {
    text.clear();
    let mut done = 0;
    for blank in blanks(path) {
        text.extend_from_slice(&path.as_bytes()[done..blank.place.start]);
        // Two control characters, which no sampled path contains, stand for a name and for a number.
        text.push(if blank.is_name { 1 } else { 2 });
        done = blank.place.end;
    }
    text.extend_from_slice(&path.as_bytes()[done..]);
    xxh3_64(text)
}

/// The numbers and the names of months and days in a path, in order.
fn blanks(path: &str) -> Vec<Blank> {
    let mut blanks: Vec<_> = digit_runs(path).map(|place| Blank { place, is_name: false }).collect();
    for place in letter_runs(path).filter(|place| is_date_name(&path.as_bytes()[place.clone()])) {
        let position = blanks.partition_point(|blank| blank.place.start < place.start);
        blanks.insert(position, Blank { place, is_name: true });
    }
    blanks
}

/// Whether `letters` are one of [`DATE_NAMES`], in any letter case.
fn is_date_name(letters: &[u8]) -> bool {
    /// A name has at most this many letters, so it fits in a `u64` at five bits for each letter.
    const MAX_LETTERS: usize = 12;
    /// The lowest five bits of a letter are its place in the alphabet, whatever its case.
    fn packed(letters: &[u8]) -> u64 {
        letters.iter().fold(0, |bits, letter| bits << 5 | u64::from(letter & 31))
    }
    static NAMES: LazyLock<HashSet<u64>> =
        LazyLock::new(|| DATE_NAMES.split(' ').map(|name| packed(name.as_bytes())).collect());
    letters.len() <= MAX_LETTERS && NAMES.contains(&packed(letters))
}

/// Rewrites a path, with `fixed` for the text between its blanks and `variable` for each blank.
fn fill(
    path: &str,
    blanks: &[Blank],
    fixed: impl Fn(&str) -> String,
    variable: impl Fn(usize, &Blank) -> String,
) -> String {
    let mut text = String::new();
    let mut done = 0;
    for (index, blank) in blanks.iter().enumerate() {
        text += &fixed(&path[done..blank.place.start]);
        text += &variable(index, blank);
        done = blank.place.end;
    }
    text + &fixed(&path[done..])
}

/// Tries each number of a template in each spelling, and returns the first that makes it a trap.
fn examine(urls: &[&SampledUrl<'_>], this_year: i64) -> Option<EndlessCalendar> {
    let all_blanks: Vec<_> = urls.iter().map(|url| blanks(url.path)).collect();
    let values = |slot: usize| {
        urls.iter().zip(&all_blanks).map(move |(url, blanks)| &url.path[blanks[slot].place.clone()])
    };
    let (path, blanks) = (urls[0].path, &all_blanks[0]);
    let is_month = |slot: usize| {
        let distinct: HashSet<_> = values(slot).collect();
        let is_in_range = |value: &&str| value.parse::<u8>().is_ok_and(|month| month <= 12);
        distinct.len() >= 4 && (blanks[slot].is_name || distinct.iter().all(is_in_range))
    };
    // Words such as "local" and "medical" contain "cal", but do not suggest a calendar.
    let lower = path.to_ascii_lowercase().replace("local", "").replace("ical", "");
    let has_calendar_word = CALENDAR_WORDS.iter().any(|word| lower.contains(word));
    let has_month = (0..blanks.len()).any(is_month);

    for slot in (0..blanks.len()).filter(|&slot| !blanks[slot].is_name) {
        for spelling in Spelling::ALL {
            let pages: Vec<_> = values(slot)
                .zip(urls)
                .filter_map(|(digits, url)| Some((spelling.year_of(digits)?, url.response)))
                .collect();
            if pages.len() * 10 < urls.len() * 9 {
                continue;
            }
            let Some((span, years_with_entries)) = real_years(&pages, this_year) else { continue };
            // Without a month, a number of four digits may be an id, unless its entries are all near the present.
            let is_recent = |year: &i64| *year >= this_year - 40;
            let has_only_recent_entries =
                years_with_entries.iter().all(|year| is_recent(year) && *year <= this_year + MIN_YEARS_AHEAD);
            let starts_with_entries =
                !years_with_entries.is_empty() && pages.iter().all(|(year, _)| is_recent(year));
            let is_year =
                has_month || (has_only_recent_entries && (has_calendar_word || starts_with_entries));
            if spelling == Spelling::Year && !is_year {
                continue;
            }

            // A number that is the same in every URL, such as a calendar's id, stays as it is.
            let constants: Vec<_> = (0..blanks.len())
                .map(|slot| values(slot).next().filter(|first| values(slot).all(|value| value == *first)))
                .collect();
            let regex_with = |date: &str| {
                fill(path, blanks, literal, |index, blank| match constants[index] {
                    _ if index == slot => date.to_owned(),
                    Some(constant) => constant.to_owned(),
                    None if blank.is_name => "[A-Za-z]+".to_owned(),
                    None => "[0-9]+".to_owned(),
                }) + "$"
            };
            let robots_path_with = |start: &str| {
                let pattern = fill(path, blanks, robots_literal, |index, _| match constants[index] {
                    _ if index == slot => format!("{start}*"),
                    Some(constant) => constant.to_owned(),
                    None => "*".to_owned(),
                });
                pattern.trim_end_matches('*').to_owned()
            };
            let far_starts = match spelling {
                Spelling::Year | Spelling::YearFirst if !span.has_short_years => {
                    far_year_prefixes(&pages, span)
                }
                _ => BTreeSet::new(),
            };
            let mut whole_starts: BTreeSet<_> = values(slot).map(|digits| &digits[..1]).collect();
            if whole_starts.len() > 2 || span.has_short_years {
                whole_starts = BTreeSet::from([""]);
            }
            if years_with_entries.len() > MAX_YEARS_WITH_ENTRIES {
                whole_starts.clear();
            }
            return Some(EndlessCalendar {
                urls: urls.len(),
                regex: regex_with(&spelling.regex(span)),
                family: regex_with("-?[0-9]+"),
                far_paths: far_starts.iter().map(|start| robots_path_with(start)).collect(),
                whole_paths: whole_starts.into_iter().map(robots_path_with).collect(),
            });
        }
    }
    None
}

/// If the calendar runs away from the present, returns the years to spare and the years that have entries.
fn real_years(pages: &[(i64, Response)], this_year: i64) -> Option<(RealYears, BTreeSet<i64>)> {
    if !pages.iter().any(|(year, _)| year.abs_diff(this_year) <= YEARS_SPARED_AHEAD as u64 + 1) {
        return None;
    }
    let is_far = |year: i64| year >= this_year + MIN_YEARS_AHEAD || year <= this_year - MIN_YEARS_BACK;
    let far_pages: Vec<_> = pages.iter().filter(|(year, _)| is_far(*year)).map(|(_, page)| *page).collect();
    let empty = Response::median(far_pages.iter().copied())?;
    if far_pages.iter().filter(|page| page.adds_nothing_to(&empty, EMPTY_PAGE)).count() * 2 < far_pages.len()
    {
        return None;
    }
    let with_entries: Vec<_> = pages
        .iter()
        .filter(|(_, page)| !page.adds_nothing_to(&empty, EMPTY_PAGE))
        .map(|(year, _)| *year)
        .collect();
    // A few odd responses among very many empty pages are noise, and do not move the limits.
    let is_noise = |in_range: &dyn Fn(i64) -> bool| {
        let all = pages.iter().filter(|(year, _)| in_range(*year)).count();
        with_entries.iter().filter(|year| in_range(**year)).count() * 50 <= all
    };
    let mut years_with_entries: BTreeSet<_> = with_entries.iter().copied().collect();
    let has_neighbour =
        |year: i64| with_entries.iter().filter(|other| other.abs_diff(year) <= 1).nth(2).is_some();
    if is_noise(&is_far) {
        years_with_entries.retain(|&year| !is_far(year) || has_neighbour(year));
    }

    let count = |in_range: &dyn Fn(i64) -> bool| pages.iter().filter(|(year, _)| in_range(*year)).count();
    let last = years_with_entries.last().copied().unwrap_or(0).max(this_year + YEARS_SPARED_AHEAD);
    let runs_ahead = count(&|year| year > last) >= MIN_FAR_URLS
        && count(&|year| year >= last + MIN_YEARS_AHEAD - YEARS_SPARED_AHEAD) > 0;
    let first = years_with_entries.first().copied().unwrap_or(9999).min(this_year - YEARS_SPARED_BACK);
    // Old records, such as scanned newspapers, can all be of one size and so look like empty pages. The
    // calendar must therefore reach further back than real records do, unless it also runs into the future or
    // its far pages are errors.
    let reach =
        if runs_ahead || empty.answer == UrlAnswer::Missing { MIN_YEARS_BACK } else { YEARS_OF_RECORDS };
    let runs_back =
        count(&|year| year < first) >= MIN_FAR_URLS && count(&|year| year <= this_year - reach) > 0;
    let span = RealYears {
        first: runs_back.then_some(first),
        last: runs_ahead.then_some(last),
        has_short_years: runs_back && count(&|year| year <= 1020) > 0,
    };
    (runs_ahead || runs_back).then_some((span, years_with_entries))
}

/// The leading digits of the millennia, centuries and decades that hold only excluded years.
fn far_year_prefixes(pages: &[(i64, Response)], span: RealYears) -> BTreeSet<String> {
    let mut prefixes = BTreeSet::new();
    for &(year, _) in pages {
        for (digits, length) in [(1, 1000), (2, 100), (3, 10)] {
            let start = year - year % length;
            let is_before = span.first.is_some_and(|first| start + length <= first);
            let is_after = span.last.is_some_and(|last| start > last);
            if is_before || is_after {
                prefixes.insert(format!("{year:04}")[..digits].to_owned());
                break;
            }
        }
    }
    prefixes
}
