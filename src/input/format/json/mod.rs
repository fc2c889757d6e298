//! JSON: one record on each line, an array of records, indented records one after another, or records in
//! an array that a wrapper holds.
//!
//! A record is an object whose [keys](keys) are looked up in the table of names, a string that is a URL, or
//! a row of a [table](rows).

mod document;
mod fast_path;
mod keys;
mod rows;
mod scan;
mod skeleton;
mod values;
mod wrapped;
mod wrapper;

use std::ops::Range;
use std::sync::Arc;

use self::document::JsonDocument;
use self::fast_path::UrlHoles;
use self::keys::is_comment;
pub(super) use self::keys::{KeyReader, is_caddy_access_logger};
use self::rows::ArrayRowParser;
use self::scan::is_json;
use self::values::ValueFramer;
pub(super) use self::wrapped::wrapped_line;
use super::escape::push_json_unescaped;
use super::layout::Layout;
use super::list;
use super::options::{Format, ReadOptions};
use super::record::{FastPathKind, Fields, Parsed, Parser};
use super::records::{FastFields, FastPath};
use super::role::{Meaning, Role, sources};
use super::sample::{SAMPLE_LINES, Sample, Vote};
use super::sniff::{is_access_line, looks_like_url};
use crate::input::io::chunk::{Framer, count_lines};

pub(super) const FORMAT: Format = Format { name: "json", vote, open };

/// The default limit on a record's size. It is large because a record may hold a whole document.
const RECORD_LIMIT: usize = 64 << 20;

/// A framer that cuts a JSON array, or a run of JSON values, into values of at most `limit` bytes.
pub(crate) fn json_values(limit: usize) -> Box<dyn Framer> {
    Box::new(ValueFramer::new(Vec::new(), 1, limit))
}

fn vote(sample: &Sample<'_>, options: &ReadOptions) -> Vote {
    if JsonDocument::find(sample, options).is_some() {
        return Vote::Certain;
    }
    let is_object = |line: &[u8]| match line.trim_ascii() {
        [b'{', rest @ ..] => matches!(rest.trim_ascii_start(), [b'"' | b'}', ..]),
        _ => false,
    };
    // Under a header, URLs in quotes are a table of one column.
    let may_have_strings = list::find_header(sample, options).is_none();
    let is_record = |line: &[u8]| is_object(line) || (may_have_strings && is_url_string(line));
    if sample.count(is_record) == Vote::Lines(0) {
        return Vote::Lines(0);
    }
    // In a list `//example.com/a` is a URL, but among JSON records such a line is a comment.
    let understood = sample.count(|line| is_record(line) || is_comment(line));
    if has_urls(sample, options) { understood } else { understood.min(sample.minimum_vote()) }
}

fn is_url_string(line: &[u8]) -> bool {
    let [b'"', escaped @ .., b'"'] = line.trim_ascii() else { return false };
    let mut text = Vec::new();
    push_json_unescaped(escaped, &mut text);
    is_json(line) && looks_like_url(&text)
}

/// Whether some line of the sample is a JSON record that has a URL of its own.
pub(super) fn has_urls(sample: &Sample<'_>, options: &ReadOptions) -> bool {
    let keys = KeyReader::new(options);
    let has_url = |line: &[u8]| match line.trim_ascii() {
        [b'"', ..] => is_url_string(line),
        _ => keys.read(line).is_some_and(|record| record.request.is_about_a_url()),
    };
    sample.lines.iter().any(|line| has_url(line))
}

/// The sample's whole records, if it is JSON whose records are not simply its lines.
pub(super) fn document_values<'a>(sample: &Sample<'a>, options: &ReadOptions) -> Option<Vec<&'a [u8]>> {
    JsonDocument::find(sample, options).map(|document| document.records)
}

fn open(sample: &Sample<'_>, options: &Arc<ReadOptions>) -> Result<Layout, String> {
    let document = JsonDocument::find(sample, options);
    let (description, records) = match &document {
        Some(document) => ("JSON", &document.records),
        None => ("JSON lines", &sample.lines),
    };
    let mut layout = match records.first().and_then(|first| ArrayRowParser::new(first, options)) {
        Some(parser) => Layout { sources: parser.sources(), ..Layout::lines(description, parser) },
        None => {
            let mut keys = KeyReader::new(options);
            require_url_key(records, &keys, options)?;
            let mut used = keys.used(records);
            if !records.is_empty() {
                check_chosen_keys(&mut used, sample, options)?;
            }
            keys.learn_skeletons(records);
            let url_holes =
                keys.skeletons.iter().map(|skeleton| UrlHoles::of(skeleton, options.wanted)).collect();
            let parser = JsonParser { keys, url_holes, options: options.clone() };
            Layout { sources: sources(used), ..Layout::lines(description, parser) }
        }
    };
    layout.record_limit = options.record_limit.unwrap_or(RECORD_LIMIT);
    if let Some(JsonDocument { start, row_paths, records }) = document {
        let first_line = 1 + count_lines(&sample.bytes[..start]);
        layout.preamble = start;
        let mut framer = ValueFramer::new(row_paths, first_line, layout.record_limit);
        framer.row_keys = wrapper::keys_of(records.first().copied().unwrap_or_default());
        layout.framer = Some(Box::new(framer));
    }
    Ok(layout)
}

/// Refuses records of which none has a key for the URL. The message lists the keys that the user can name.
fn require_url_key(records: &[&[u8]], keys: &KeyReader, options: &ReadOptions) -> Result<(), String> {
    let read_records = || records.iter().filter_map(|&text| Some((text, keys.read(text)?)));
    if read_records().any(|(_, record)| record.has_url_key) {
        return Ok(());
    }
    let has_keys = |text: &[u8]| matches!(text.trim_ascii_start(), [b'{' | b'[', ..]);
    let Some((first, _)) = read_records().find(|(text, record)| has_keys(text) && !record.is_header) else {
        return Ok(());
    };
    if options.url_field().is_none()
        && wrapped_line(first).is_some_and(|wrapped| is_access_line(wrapped.line))
    {
        return Err(
            "its records hold the lines of some other log. Put each record on a line of its own, as `jq -c` \
                    does, and if that log is still refused, describe its lines with --log-format"
                .into(),
        );
    }
    let names = wrapper::key_paths(first);
    Err(match options.url_field() {
        Some(name) => {
            format!("no record has the key {name:?} that --url-field names. The first has {names:?}")
        }
        None => format!(
            "no known JSON key holds a URL. Name one with --url-field; the first record has {names:?}"
        ),
    })
}

/// Checks that the sample has each key that `--field` names, and spells those keys in `used` as the user did.
fn check_chosen_keys(
    used: &mut [(Meaning, String)],
    sample: &Sample<'_>,
    options: &ReadOptions,
) -> Result<(), String> {
    for (role, source) in &options.fields {
        let flag = ReadOptions::flag(*role);
        match used.iter_mut().find(|(meaning, _)| *meaning == Meaning::sure(*role)) {
            Some((_, key)) => key.clone_from(source),
            // The URL's key has been checked already, and its value may be null.
            None if *role == Role::Url => {}
            None if sample.is_whole && sample.lines.len() < SAMPLE_LINES => {
                return Err(format!("no record has a value for the key {source:?} that {flag} names"));
            }
            None => options
                .warn("missing key", &format!("its first records lack the key {source:?} that {flag} names")),
        }
    }
    Ok(())
}

struct JsonParser {
    keys: KeyReader,
    /// For each of `keys.skeletons`, where the fast path finds the URL, or `None` if it cannot.
    url_holes: Vec<Option<UrlHoles>>,
    options: Arc<ReadOptions>,
}

impl Parser for JsonParser {
    fn fast_path_kind(&self) -> FastPathKind {
        if self.url_holes.iter().any(Option::is_some) { FastPathKind::FastLines } else { FastPathKind::None }
    }

    fn parse_fast(
        &self,
        line: Range<usize>,
        fast_path: &mut FastPath<'_>,
        _: Option<FastFields<'_>>,
    ) -> Option<()> {
        let mut shapes = self.keys.skeletons.iter().zip(&self.url_holes);
        shapes.find_map(|(skeleton, holes)| {
            holes.as_ref()?.read(skeleton, line.clone(), fast_path, &self.options)
        })
    }

    fn parse<'a>(&self, text: &'a [u8], fields: &mut Fields) -> Parsed<'a> {
        self.keys.parse(text, fields, &self.options)
    }
}
