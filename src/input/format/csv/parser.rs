//! Makes a record of one row of a table.
//!
//! When a run needs only the URL, and the URL is absolute, the parser finds that one cell and leaves
//! the rest of the row unread. Every other row is split into all its cells.

use std::ops::Range;
use std::sync::Arc;

use super::page::PageColumns;
use super::shape::TableShape;
use super::summary_rows::is_totals_row;
use crate::input::format::cells::{Cells, is_often_unquoted};
use crate::input::format::columns::Columns;
use crate::input::format::options::ReadOptions;
use crate::input::format::record::{FastPathKind, Fields, Parsed, Parser};
use crate::input::format::records::{FastFields, FastPath};
use crate::input::format::role::Role;
use crate::input::format::sniff::looks_like_url;
use crate::input::format::text::{is_fence, trim, unquoted};
use crate::util::simd::{find, is_clean};

pub(super) struct TableParser {
    delimiter: u8,
    width: usize,
    url_column: usize,
    /// The heading of the URL's column. Files that were joined with `cat` repeat their header, so a row that
    /// has this text in place of a URL is skipped.
    url_heading: Option<Vec<u8>>,
    pub(super) columns: Columns,
    page: Option<PageColumns>,
    /// Whether the run needs nothing else from a row that has an absolute URL.
    needs_only_url: bool,
    /// Whether the fast path can find the URL's cell with `clean_end` alone. The URL must be in the first
    /// column, and the delimiter must stop that scan. A delimiter such as `;` or `~` does not stop it,
    /// because it is an ordinary character in a URL.
    url_scan_finds_cell: bool,
    options: Arc<ReadOptions>,
}

impl TableParser {
    pub(super) fn new(
        shape: &TableShape,
        names: &[String],
        url_column: usize,
        options: &Arc<ReadOptions>,
    ) -> Self {
        let columns = Columns::around(url_column, names, options);
        let wanted = options.wanted;
        let page = PageColumns::find(names).filter(|_| wanted.directives || wanted.usage);
        let url_heading = shape.header.as_ref().map(|header| header.cell(url_column).to_vec());
        let url_needs_others =
            columns.has(Role::Query) || columns.has(Role::CloudFront) || columns.has(Role::ReversedHost);
        // A wanted field rules out the fast path only if the table has a column for it.
        let needs_only_url =
            !(url_needs_others || columns.has_wanted_field(wanted) || wanted.cells || page.is_some());
        Self {
            delimiter: shape.delimiter,
            width: shape.width,
            url_column,
            url_heading: url_heading.filter(|heading| !heading.is_empty()),
            columns,
            page,
            needs_only_url,
            url_scan_finds_cell: url_column == 0 && shape.delimiter != b'%' && !is_clean(&[shape.delimiter]),
            options: options.clone(),
        }
    }

    /// The URL's cell, if it holds an absolute URL and no cell up to it has an escaped quote.
    #[inline]
    fn absolute_url<'a>(&self, mut row: &'a [u8]) -> Option<&'a [u8]> {
        for _ in 0..self.url_column {
            row = self.split_first_cell(row)?.1;
        }
        let (cell, _) = self.split_first_cell(row)?;
        starts_with_web_scheme(cell).then(|| trim(cell))
    }

    /// The first cell without its quotes, and the rest of the row. Returns `None` if the cell's quoting
    /// needs the general splitter.
    #[inline]
    fn split_first_cell<'a>(&self, row: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let Some(quoted) = row.strip_prefix(b"\"") else {
            return Some(match find([self.delimiter], row) {
                Some(end) => (&row[..end], &row[end + 1..]),
                None => (row, b""),
            });
        };
        let (cell, rest) = quoted.split_at(find([b'"'], quoted)?);
        if is_often_unquoted(self.delimiter) && cell.contains(&self.delimiter) {
            return None;
        }
        match rest {
            [b'"'] => Some((cell, b"")),
            [b'"', next, rest @ ..] if *next == self.delimiter => Some((cell, rest)),
            _ => None,
        }
    }

    fn parse_cells(&self, row: &[u8], cells: &Cells, fields: &mut Fields) -> Parsed<'static> {
        let url = trim(cells.get(self.url_column));
        if !starts_with_web_scheme(url) && !self.is_record(row, cells, url) {
            return Parsed::NotARecord;
        }
        if self.options.wanted.cells {
            fields.cells.extend(cells.iter());
        }
        if let Some(page) = &self.page {
            page.read(cells, fields, &self.options);
        }
        // In `1, "/a"` the quotes follow a space, so the splitter has left them in the cell.
        self.columns.decode(|column| unquoted(trim(cells.get(column))), fields, &self.options)
    }

    /// Whether a row is a record, and not an empty row, a comment, a repeated header or a row of totals.
    fn is_record(&self, row: &[u8], cells: &Cells, url: &[u8]) -> bool {
        let is_empty = cells.iter().all(|cell| trim(cell).is_empty());
        let is_header = self.url_heading.as_deref() == Some(url);
        // With a base URL, a lower-case word such as `total` may be a relative URL.
        let may_be_relative = self.options.has_base && url.first().is_some_and(u8::is_ascii_lowercase);
        let is_totals = !may_be_relative && is_totals_row(url, cells.iter());
        !(is_empty || is_header || is_totals || is_fence(trim(row)) || self.is_comment(row, cells, url))
    }

    /// Not every row that starts with `#` is a comment: `#1` may be a rank, `# of visits` a page's title,
    /// and `#N/A` a formula that failed.
    fn is_comment(&self, row: &[u8], cells: &Cells, url: &[u8]) -> bool {
        if !row.starts_with(b"#") {
            return false;
        }
        let is_failed_formula =
            ["#N/A", "#REF!", "#VALUE!", "#NAME?"].iter().any(|error| row.starts_with(error.as_bytes()));
        let is_whole_row = self.url_column > 0 && cells.len() >= self.width && !row.starts_with(b"# ");
        !is_failed_formula && !is_whole_row && !looks_like_url(url)
    }
}

#[inline(always)]
fn starts_with_web_scheme(text: &[u8]) -> bool {
    text.starts_with(b"https://") || text.starts_with(b"http://")
}

impl Parser for TableParser {
    fn fast_path_kind(&self) -> FastPathKind {
        if self.needs_only_url { FastPathKind::FastLines } else { FastPathKind::None }
    }

    fn parse_fast(
        &self,
        line: Range<usize>,
        fast: &mut FastPath<'_>,
        _: Option<FastFields<'_>>,
    ) -> Option<()> {
        let chunk = fast.chunk;
        let row = &chunk.text[line.clone()];
        let url = if self.url_scan_finds_cell && starts_with_web_scheme(row) {
            line.start..chunk.clean_end(line.start)
        } else {
            let cell = self.absolute_url(row)?;
            let start = chunk.text.element_offset(&cell[0])?;
            start..start + cell.len()
        };
        let is_quoted = url.start > line.start && chunk.text[url.start - 1] == b'"';
        let fills_cell = url.end == line.end || chunk.text[url.end] == self.delimiter || is_quoted;
        // A URL that needs normalising is left to the general parser.
        if !fills_cell || chunk.clean_end(url.start) < url.end {
            return None;
        }
        fast.set_url(url);
        Some(())
    }

    fn parse<'a>(&self, row: &'a [u8], fields: &mut Fields) -> Parsed<'a> {
        if self.needs_only_url
            && let Some(url) = self.absolute_url(row)
        {
            return Parsed::Url(url);
        }
        let reusable = fields.splitter.take().filter(|cells| cells.delimiter == self.delimiter);
        let mut cells = reusable.unwrap_or_else(|| Box::new(Cells::new(self.delimiter)));
        cells.split_to_width(row, self.width);
        let parsed = self.parse_cells(row, &cells, fields);
        fields.splitter = Some(cells);
        parsed
    }
}
