//! Heritrix's `crawl.log`.
//!
//! Its columns are the log time, status, size, URL, hop path, via, media type, worker thread,
//! `FETCH_START+MILLISECONDS`, digest, source tag and annotations.

use std::ops::Range;
use std::sync::Arc;

use super::duration::{DurationUnit, parse_duration};
use super::layout::Layout;
use super::options::{Format, ReadOptions};
use super::record::{
    FastPathKind, FetchFailure, Fields, Parsed, Parser, WantedFields, parse_size, parse_status, unfit_line,
};
use super::records::{FastFields, FastPath, Span};
use super::sample::{Sample, Vote};
use super::sniff::starts_with_iso_time;
use super::text::{is_digits, word_places};
use crate::util::simd::find;
use crate::util::time::Time;

pub(super) const FORMAT: Format = Format { name: "heritrix", vote, open };

const DESCRIPTION: &str = "Heritrix crawl log";

fn vote(sample: &Sample<'_>, _: &ReadOptions) -> Vote {
    sample.count(|line| LineColumns::split(line).is_some_and(|columns| columns.thread.starts_with(b"#")))
}

fn open(_: &Sample<'_>, options: &Arc<ReadOptions>) -> Result<Layout, String> {
    options.warn_of_unused_fields(DESCRIPTION);
    Ok(Layout::lines(DESCRIPTION, HeritrixParser { wanted: options.wanted }))
}

/// The columns of a line that are read. A line may end after its hop path, and later columns are then empty.
struct LineColumns<'a> {
    time: &'a [u8],
    status: &'a [u8],
    size: &'a [u8],
    url: &'a [u8],
    hop_path: &'a [u8],
    via: &'a [u8],
    content_type: &'a [u8],
    thread: &'a [u8],
    timing: &'a [u8],
    digest: &'a [u8],
}

impl<'a> LineColumns<'a> {
    /// The hop path is required because a line that ends at the URL might have been truncated inside the URL.
    #[inline(always)]
    fn split(line: &'a [u8]) -> Option<Self> {
        // This loop avoids `zip`, which the compiler does not inline here.
        let mut places = word_places(line);
        let mut columns = [&line[..0]; 10];
        for column in &mut columns {
            let Some(place) = places.next() else { break };
            *column = &line[place];
        }
        let [time, status, size, url, hop_path, via, content_type, thread, timing, digest] = columns;
        let is_well_formed = (starts_with_iso_time(time) || (time.len() >= 14 && is_digits(time)))
            && is_digits(status.strip_prefix(b"-").unwrap_or(status))
            && (size == b"-" || is_digits(size))
            && !hop_path.is_empty();
        is_well_formed.then_some(Self {
            time,
            status,
            size,
            url,
            hop_path,
            via,
            content_type,
            thread,
            timing,
            digest,
        })
    }
}

/// Why there was no response, from one of Heritrix's own status codes, which are zero or negative.
fn failure_of(status: i32) -> Option<FetchFailure> {
    Some(match status {
        1.. => return None,
        -1 | -6 => FetchFailure::Dns,
        -2 | -3 => FetchFailure::Connection,
        -4 => FetchFailure::Timeout,
        -9998 => FetchFailure::Robots,
        -5003 | -5004 => FetchFailure::Quota,
        -5002..=-5000 | -4001 | -4002 => FetchFailure::Scope,
        _ => FetchFailure::Other,
    })
}

/// The wanted fields of one line, other than its URL. A field is empty if it is absent or not wanted.
#[derive(Default)]
struct LoggedFetch<'a> {
    time: Option<Time>,
    fetch_start: Option<Time>,
    duration: Option<f64>,
    status: Option<i32>,
    size: Option<u64>,
    failure: Option<FetchFailure>,
    referer: &'a [u8],
    via: &'a [u8],
    hop_path: &'a [u8],
    content_type: &'a [u8],
    digest: &'a [u8],
}

impl<'a> LoggedFetch<'a> {
    #[inline(always)]
    fn read(columns: &LineColumns<'a>, wanted: &WantedFields) -> Self {
        let LineColumns { via, content_type, timing, digest, .. } = *columns;
        let (fetch_start, milliseconds) = match find([b'+'], timing) {
            Some(plus) => (&timing[..plus], &timing[plus + 1..]),
            None => (timing, &[][..]),
        };
        let text = |is_wanted: bool, value: &'a [u8]| if is_wanted && value != b"-" { value } else { &[] };
        let has_type = !matches!(content_type, b"unknown" | b"no-type");
        let mut fetch = Self {
            referer: text(wanted.referer, via),
            via: text(wanted.via, via),
            hop_path: text(wanted.hop_path, columns.hop_path),
            content_type: text(wanted.content_type && has_type, content_type),
            digest: text(wanted.digest, digest),
            ..Self::default()
        };
        if wanted.time {
            fetch.time = Time::parse_iso_utc(columns.time).or_else(|| Time::parse(columns.time));
        }
        if wanted.fetch_start {
            fetch.fetch_start = Time::parse_compact(fetch_start);
        }
        if wanted.duration {
            fetch.duration = parse_duration(milliseconds, DurationUnit::Milliseconds);
        }
        if wanted.status {
            fetch.status = parse_status(columns.status);
            fetch.size = parse_size(columns.size);
            fetch.failure = failure_of(fetch.status.unwrap_or(0));
        }
        fetch
    }
}

struct HeritrixParser {
    wanted: WantedFields,
}

impl Parser for HeritrixParser {
    fn fast_path_kind(&self) -> FastPathKind {
        if self.wanted.has_request_fields() {
            FastPathKind::FastLinesWithFields
        } else {
            FastPathKind::FastLines
        }
    }

    /// This differs from `parse` only in that it points to the line's fields and does not copy them.
    fn parse_fast(
        &self,
        line: Range<usize>,
        fast_path: &mut FastPath<'_>,
        fields: Option<FastFields<'_>>,
    ) -> Option<()> {
        let columns = LineColumns::split(&fast_path.chunk.text[line])?;
        let url = fast_path.range_of(columns.url);
        if fast_path.chunk.clean_end(url.start) != url.end {
            return None;
        }
        fast_path.set_url(url);
        let Some(fields) = fields else { return Some(()) };

        let fetch = LoggedFetch::read(&columns, &self.wanted);
        let span = |field| Span::new(fast_path.range_of(field));
        let (common, rare) = fields.with_rare_fields();
        common.time = fetch.time;
        common.duration = fetch.duration;
        common.status = fetch.status;
        common.size = fetch.size;
        common.referer = span(fetch.referer);
        rare.fetch_start = fetch.fetch_start;
        rare.failure = fetch.failure;
        rare.not_fetched = fetch.failure.is_some();
        rare.via = span(fetch.via);
        rare.hop_path = span(fetch.hop_path);
        rare.content_type = span(fetch.content_type);
        rare.digest = span(fetch.digest);
        Some(())
    }

    fn parse<'a>(&self, text: &'a [u8], fields: &mut Fields) -> Parsed<'a> {
        let Some(columns) = LineColumns::split(text) else { return unfit_line(text) };
        let fetch = LoggedFetch::read(&columns, &self.wanted);
        fields.time = fetch.time;
        fields.duration = fetch.duration;
        fields.status = fetch.status;
        fields.size = fetch.size;
        fields.referer.extend_from_slice(fetch.referer);
        fields.fetch_start = fetch.fetch_start;
        fields.failure = fetch.failure;
        fields.not_fetched = fetch.failure.is_some();
        fields.via.extend_from_slice(fetch.via);
        fields.hop_path.extend_from_slice(fetch.hop_path);
        fields.content_type.extend_from_slice(fetch.content_type);
        fields.digest.extend_from_slice(fetch.digest);
        Parsed::Url(columns.url)
    }
}
