//! Takes a chunk's lines or items through their parser, and stores the records.
//!
//! A line is read in one of three ways, from the fastest to the most general: unchanged, if it is a clean URL
//! in a list; by the parser's [fast path](super::fast_path); or by [`Parser::parse`].

use std::ops::Range;
use std::sync::Arc;

use super::{FastPath, RecordBuffer, RecordSlot, Records, Span};
use crate::input::format::Batch;
use crate::input::format::record::{FastPathKind, Fields, Parsed, Parser, WantedFields};
use crate::input::format::text::strip_damage;
use crate::input::io::chunk::Item;
use crate::input::io::may_be_compressed;
use crate::url::UrlText;
use crate::util::error::{Error, Result};
use crate::util::reason::Detail;
use crate::util::simd::{self, LineEnd, Marks};

impl Batch {
    /// Does any reading that the framer left to the worker, and parses the chunk into `buffer`.
    pub(crate) fn parse<'a>(
        &'a mut self,
        wanted: WantedFields,
        buffer: &'a mut RecordBuffer,
    ) -> Result<Records<'a>> {
        self.chunk.load().map_err(|error| Error::read_io(&self.input().label, error))?;
        buffer.clear();
        let (input, parser) = self.source();
        let chunk = self.chunk.bytes();
        let items = self.chunk.items();
        let mut fields = buffer.fields.take().unwrap_or_default();
        let mut line_ends = std::mem::take(&mut buffer.line_ends);
        let mut marks = std::mem::take(&mut buffer.marks);
        let mut walk = ChunkWalk {
            parser: parser.clone(),
            chunk,
            fields: &mut fields,
            keeps_fields: wanted.has_any_field(),
            record_limit: input.record_limit,
            is_surely_text: parser.fast_path_kind() == FastPathKind::CleanLines && items.is_empty(),
            buffer,
        };
        let outcome =
            if items.is_empty() { walk.lines(&mut line_ends, &mut marks) } else { walk.items(items) };
        if !walk.is_surely_text {
            self.chunk.check_text().map_err(|error| Error::read_io(&input.label, error))?;
        }
        buffer.fields = Some(fields);
        buffer.line_ends = line_ends;
        buffer.marks = marks;
        if let Err(MissingOrigin) = outcome {
            let cause = "this log does not say which host was asked. Give its site with --origin https://example.com, \
                 or with --base https://example.com to leave the scope as it is";
            return Err(Error::format(&input.label, cause));
        }
        let texts = [chunk, &buffer.decoded];
        Ok(Records { texts, buffer, batch: Some(self), first_line: self.chunk.first_line })
    }
}

/// A request has no host, and no setting supplies one.
struct MissingOrigin;

/// The state of parsing one chunk.
struct ChunkWalk<'a> {
    /// The current parser, which a line such as `#Fields:` replaces.
    parser: Arc<dyn Parser>,
    chunk: &'a [u8],
    fields: &'a mut Fields,
    keeps_fields: bool,
    record_limit: usize,
    /// Whether every byte so far is known to be text. If so, the search for compressed data is skipped.
    is_surely_text: bool,
    buffer: &'a mut RecordBuffer,
}

impl ChunkWalk<'_> {
    fn items(&mut self, items: &[Item]) -> Result<(), MissingOrigin> {
        for (number, item) in items.iter().enumerate() {
            let text = item.flaw.map_or(Ok(&self.chunk[item.range.clone()]), Err);
            self.parse(text, item.range.clone(), number as u32)?;
        }
        Ok(())
    }

    fn lines(&mut self, ends: &mut Vec<LineEnd>, marks: &mut Marks) -> Result<(), MissingOrigin> {
        let chunk = self.chunk;
        let fast_path_kind = self.parser.fast_path_kind();
        let is_list = fast_path_kind == FastPathKind::CleanLines;
        let has_fast_path =
            matches!(fast_path_kind, FastPathKind::FastLines | FastPathKind::FastLinesWithFields);
        let mut ends = simd::line_ends(chunk, ends, has_fast_path.then_some(marks));
        self.is_surely_text |= has_fast_path && !marks.has_binary_bytes;
        let mut fast_path = FastPath::new(marks.on(chunk));
        let mut start = 0;
        let mut line = 0;
        loop {
            if is_list {
                let count = self.take_plain_lines(ends, &mut start, line);
                ends = &ends[count..];
                line += count as u32;
            }
            let Some(end) = ends.split_off_first() else { break };
            let stop = end.position();
            // This is the LF of a CRLF, which the previous line has already taken.
            if stop < start {
                continue;
            }
            let next = stop + 1 + usize::from(chunk[stop] == b'\r' && chunk.get(stop + 1) == Some(&b'\n'));
            let text = &chunk[start..stop];
            let raw = Span::new(start..next);
            if is_list
                && chunk[start].is_ascii_alphabetic()
                && text.len() <= self.record_limit
                && (end.is_surely_clean() || simd::is_clean(text))
            {
                let url = Span::new(start..stop);
                self.buffer.slots.push(RecordSlot {
                    raw,
                    url,
                    line,
                    is_clean: true,
                    ..RecordSlot::default()
                });
            } else if has_fast_path
                && matches!(text, [b'!'..=b'~', ..])
                && text.len() <= self.record_limit
                && let Some(slot) = fast_path.read(&*self.parser, fast_path_kind, start..stop, self.buffer)
            {
                self.buffer.slots.push(RecordSlot { raw, line, ..slot });
                debug_assert!(self.general_parser_agrees(text), "{}", text.escape_ascii());
            } else {
                self.is_surely_text = self.is_surely_text && !may_be_compressed(text);
                let text = strip_damage(text);
                let raw = stop - text.len()..next;
                if text.len() > self.record_limit {
                    self.parse(Err(Detail::RecordTooLong), raw, line)?;
                } else if !text.trim_ascii_start().is_empty() {
                    self.parse(Ok(text), raw, line)?;
                }
            }
            start = next;
            line += 1;
        }
        self.buffer.lines = line.into();
        Ok(())
    }

    /// Stores the leading lines that are each known to be a clean URL followed by LF. Returns how many lines
    /// it stored, and moves `start` past them.
    ///
    /// The lines are counted in one loop and stored in a second, so that the second loop has a known length
    /// and needs no capacity checks.
    #[inline(never)]
    fn take_plain_lines(&mut self, ends: &[LineEnd], start: &mut usize, first_line: u32) -> usize {
        let chunk = self.chunk;
        let mut next_start = *start;
        let is_url = |end: &&LineEnd| {
            let stop = end.position();
            let start = std::mem::replace(&mut next_start, stop + 1);
            start < stop
                && end.is_surely_clean()
                && chunk[stop] == b'\n'
                && chunk[start].is_ascii_lowercase()
                && stop - start <= self.record_limit
        };
        let count = ends.iter().take_while(is_url).count();
        let mut next_start = *start;
        self.buffer.slots.extend(ends[..count].iter().enumerate().map(move |(number, end)| {
            let stop = end.position();
            let start = std::mem::replace(&mut next_start, stop + 1);
            RecordSlot {
                raw: Span::new(start..stop + 1),
                url: Span::new(start..stop),
                line: first_line + number as u32,
                is_clean: true,
                ..RecordSlot::default()
            }
        }));
        if let Some(last) = ends[..count].last() {
            *start = last.position() + 1;
        }
        count
    }

    /// For debug builds: parses `line` again the general way, and says whether that gives the record that
    /// the fast path has just stored.
    fn general_parser_agrees(&mut self, line: &[u8]) -> bool {
        let last = self.buffer.slots.len() - 1;
        let decoded_length = self.buffer.decoded.len();
        let is_parsed = self.parse(Ok(line), 0..0, 0).is_ok();
        let records = Records { texts: [self.chunk, &self.buffer.decoded], ..self.buffer.records(0) };
        let view =
            |at| (records.url(at).map(|url| (url.bytes, url.is_clean, url.is_path)), records.fields(at));
        let agrees = is_parsed && records.len() == last + 2 && view(last) == view(last + 1);
        self.buffer.slots.truncate(last + 1);
        self.buffer.common_fields.truncate(last + 1);
        self.buffer.rare_fields.truncate(last + 1);
        self.buffer.decoded.truncate(decoded_length);
        agrees
    }

    /// Parses one line or item the general way. `text` is an error if the record is already known to be bad.
    #[inline(never)]
    fn parse(
        &mut self,
        text: Result<&[u8], Detail>,
        raw: Range<usize>,
        line: u32,
    ) -> Result<(), MissingOrigin> {
        self.fields.clear();
        let raw = Span::new(raw);
        let parsed = match text {
            Ok(text) => self.parser.parse(text, self.fields),
            Err(flaw) => Parsed::Flawed(flaw),
        };
        let url = match parsed {
            Parsed::Url(bytes) => Ok(UrlText::new(bytes)),
            Parsed::Built => Ok(UrlText::new(&self.fields.url)),
            Parsed::BuiltPath => Ok(UrlText { is_path: true, ..UrlText::new(&self.fields.url) }),
            Parsed::Flawed(flaw) => {
                if flaw == Detail::Malformed {
                    self.fields.clear();
                }
                Err(flaw)
            }
            Parsed::NotARecord => return Ok(()),
            Parsed::Switch(parser) => {
                self.parser = parser;
                self.buffer.switches.push((self.buffer.slots.len(), raw));
                return Ok(());
            }
            Parsed::NeedsOrigin => return Err(MissingOrigin),
        };
        self.buffer.push(self.chunk, RecordSlot { raw, line, ..RecordSlot::default() }, url);
        if self.keeps_fields {
            self.buffer.keep_fields(self.fields);
        }
        Ok(())
    }
}
