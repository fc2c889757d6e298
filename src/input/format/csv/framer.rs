//! Cuts a table into chunks of whole rows. Splitting the rows into cells is left to the workers.
//!
//! Only one thread at a time can do this for a file, so it must be quick. Where every row is one line, the
//! chunk is handed over as plain lines. Otherwise the chunk lists each row's byte range, which is called an
//! *item*. While the rows keep to one line each, the workers take over even the [scanning](super::speculation).

use std::io::{self, BufRead};

use super::row_end::{Remainder, RowEnd, line_end, row_end, single_line_rows};
use super::speculation::Speculation;
use crate::input::format::cells::is_often_unquoted;
use crate::input::format::items::{ItemReader, LineCounter};
use crate::input::format::sniff::looks_like_url;
use crate::input::format::text::strip_damage;
use crate::input::io::Reader;
use crate::input::io::chunk::{Chunk, Framer, count_lines, split_lines};
use crate::util::reason::Detail;

/// The default limit for one row. A row may hold a whole document, as a JSON record may.
pub(super) const ROW_LIMIT: usize = 64 << 20;

/// Frames rows as plain lines where it can, and as items where it must.
pub(super) struct RowFramer {
    rows: RowItems,
    speculation: Option<Speculation>,
    /// How many chunks in a row have been plain lines.
    plain_chunks: u64,
    /// How many of those it takes to start a speculation. It doubles after each one, so that a file with many
    /// rows of several lines wastes little work.
    plain_chunks_to_speculate: u64,
}

impl RowFramer {
    pub(super) fn new(rows: RowItems) -> Self {
        Self { rows, speculation: None, plain_chunks: 0, plain_chunks_to_speculate: 1 }
    }
}

impl Framer for RowFramer {
    fn cut(&mut self, reader: &mut Reader<'_>, chunk: &mut Chunk, size: usize) -> io::Result<bool> {
        let rows = &mut self.rows;
        if let Some(mut speculation) = self.speculation.take() {
            if speculation.cut(reader, chunk, size)? {
                self.speculation = Some(speculation);
                return Ok(true);
            }
            rows.lines = LineCounter::new(speculation.end(reader));
            self.plain_chunks = 0;
            self.plain_chunks_to_speculate *= 2;
        }

        chunk.read_up_to(reader, size)?;
        let length = single_line_rows(chunk.bytes(), rows.delimiter);
        // A short run of lines would make a small batch, which costs more than listing items.
        if 2 * length <= chunk.bytes().len() {
            self.plain_chunks = 0;
            chunk.give_back(reader, 0);
            return rows.cut(reader, chunk, size);
        }
        chunk.give_back(reader, length);
        chunk.first_line = rows.lines.line;
        rows.lines.count(chunk.bytes());
        self.plain_chunks += 1;
        if self.plain_chunks >= self.plain_chunks_to_speculate {
            self.speculation = Speculation::start(reader, rows.lines.line, rows.delimiter);
        }
        Ok(true)
    }
}

/// Reads each row, with its line end, as an item. A quote that is never closed spoils only its own row.
pub(super) struct RowItems {
    pub(super) delimiter: u8,
    /// The URL's column. When a quote stays open past the limit, a URL in this column of a later line shows
    /// that the quote was a stray one.
    pub(super) url_column: usize,
    pub(super) lines: LineCounter,
    pub(super) max_items: usize,
    /// The most bytes that a row may have.
    pub(super) limit: usize,
}

impl ItemReader for RowItems {
    fn read_item(&mut self, reader: &mut Reader<'_>, chunk: &mut Chunk) -> io::Result<bool> {
        let line = self.lines.line;
        let Some((length, flaw)) = self.find_row(reader)? else { return Ok(false) };
        chunk.push(&reader.buffered()[..length]);
        chunk.end_item(line, flaw);
        self.lines.advance(reader, length);
        Ok(true)
    }

    fn max_items(&self) -> usize {
        self.max_items
    }
}

impl RowItems {
    /// Starts at the first line after `preamble`, which holds any titles and the header.
    pub(super) fn new(delimiter: u8, preamble: &[u8]) -> Self {
        let lines = LineCounter::new(1 + count_lines(preamble));
        Self { delimiter, url_column: 0, lines, max_items: usize::MAX, limit: ROW_LIMIT }
    }

    /// Buffers the next row, and returns its length and any flaw. A row that is over the limit is
    /// consumed instead, and its length is given as 0. Returns `None` at the end of the input.
    fn find_row(&mut self, reader: &mut Reader<'_>) -> io::Result<Option<(usize, Option<Detail>)>> {
        let window = self.limit + b"\r\n".len();
        loop {
            reader.consume(reader.buffered().len() - strip_damage(reader.buffered()).len());
            let bytes = &reader.buffered()[..reader.buffered().len().min(window)];
            let is_all = reader.is_drained() && bytes.len() < window;
            let remainder = if is_all { Remainder::Nothing } else { Remainder::MayFollow };
            match row_end(bytes, self.delimiter, remainder) {
                RowEnd::After(0) => return Ok(None),
                RowEnd::After(length) if bytes[..length].trim_ascii_end().len() <= self.limit => {
                    return Ok(Some((length, None)));
                }
                RowEnd::UnclosedQuote(at) => return Ok(Some((line_end(bytes, at), Some(Detail::Malformed)))),
                RowEnd::Incomplete { .. } if bytes.len() < window => {
                    // Each search starts again at the row's first byte, so for a long row the buffer is
                    // doubled to keep the total work linear. A short row asks for only one more byte, so that
                    // a slow pipe does not block it.
                    let is_short = bytes.len() < 256 << 10;
                    reader.look_ahead(if is_short {
                        bytes.len() + 1
                    } else {
                        window.min(2 * bytes.len())
                    })?;
                }
                RowEnd::Incomplete { open_quote: Some(at) } if self.has_row_below(bytes, at) => {
                    let flaw = if is_often_unquoted(self.delimiter) { None } else { Some(Detail::Malformed) };
                    return Ok(Some((line_end(bytes, at), flaw)));
                }
                RowEnd::After(_) | RowEnd::Incomplete { .. } => {
                    self.skip_row(reader)?;
                    return Ok(Some((0, Some(Detail::RecordTooLong))));
                }
            }
        }
    }

    /// Whether one of the eight lines after an open quote looks like a row, with a URL in `url_column`.
    fn has_row_below(&self, bytes: &[u8], quote: usize) -> bool {
        split_lines(&bytes[line_end(bytes, quote)..]).take(8).any(|(line, _)| {
            let url_cell = line.split(|&byte| byte == self.delimiter).nth(self.url_column);
            line.contains(&self.delimiter) && url_cell.is_some_and(looks_like_url)
        })
    }

    /// Consumes a row without holding it in memory. Its line end is left, to be read as an empty row.
    fn skip_row(&mut self, reader: &mut Reader<'_>) -> io::Result<()> {
        let line = self.lines.line;
        let unclosed =
            || io::Error::other(format!("a quote in the row at line {line} is never closed; mend that row"));
        let mut state = CellState::Start;
        let mut cell_spans_lines = false;
        loop {
            let bytes = reader.fill_buf()?;
            if bytes.is_empty() {
                return if state == CellState::Quoted { Err(unclosed()) } else { Ok(()) };
            }
            let mut count = 0;
            for &byte in bytes {
                let is_line_end = matches!(byte, b'\n' | b'\r');
                match state {
                    CellState::Quoted if byte == b'"' => state = CellState::AfterQuote,
                    CellState::Quoted => cell_spans_lines |= is_line_end,
                    CellState::Start | CellState::AfterQuote if byte == b'"' => state = CellState::Quoted,
                    _ if is_line_end => break,
                    _ if byte == self.delimiter => {
                        state = CellState::Start;
                        cell_spans_lines = false;
                    }
                    _ if cell_spans_lines && byte != b' ' => return Err(unclosed()),
                    _ => state = CellState::Unquoted,
                }
                count += 1;
            }
            let is_done = count < bytes.len();
            self.lines.advance(reader, count);
            if is_done {
                return Ok(());
            }
        }
    }
}

/// Where in a cell [`RowItems::skip_row`] is.
#[derive(Clone, Copy, Eq, PartialEq)]
enum CellState {
    Start,
    Unquoted,
    Quoted,
    /// Just after a quote that either closes the cell or is the first of a doubled quote.
    AfterQuote,
}
