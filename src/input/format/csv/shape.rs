//! Works out a table's shape from its first rows: which row is the header, how many columns there are,
//! and which column holds the URLs.
//!
//! A header that has a known name for the URL's column, such as `Address`, is found first. Without one,
//! the URL's column is found by its values, and the header is then looked for above the first URL.

use std::cmp::Reverse;

use super::sample_rows::{SampleRow, UrlLikeness, sample_rows};
use super::summary_rows::starts_with_units_row;
use crate::input::format::columns::{heading_rank, url_meaning};
use crate::input::format::names::{HOST_RANK, is_known, is_named, simplified};
use crate::input::format::options::ReadOptions;
use crate::input::format::role::Role;
use crate::input::format::sample::Sample;
use crate::input::format::sniff::looks_like_url;
use crate::util::sort::ColdSort;

const MAX_SAMPLE_ROWS: usize = 300;
/// How many rows that hold a URL may stand above a header. A report's title often names the site.
const MAX_TITLES_WITH_URLS: usize = 3;

/// The column that `--url-field` asks for.
#[derive(Clone, Copy)]
enum RequestedColumn<'a> {
    Any,
    Named(&'a str),
    /// Counted from 1.
    Numbered(usize),
}

/// How well a column fits as the URL's column. Fields are compared in order, and greater is better.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
struct ColumnFit {
    /// Whether its values look like URLs. A column named `url` is trusted whatever it holds.
    holds_urls: bool,
    /// The rank of its name. A name for hosts does not count here, because a `Domain` column often
    /// stands beside the full URLs.
    url_name_rank: Option<Reverse<usize>>,
    likeness: UrlLikeness,
    name_rank: Option<Reverse<usize>>,
    /// Breaks a tie between several columns of URLs in favour of one with a name such as `Seed URL`.
    is_named_seed: bool,
}

/// What the sample looks like when it is split at one delimiter.
pub(super) struct TableShape {
    pub(super) delimiter: u8,
    pub(super) header: Option<SampleRow>,
    /// Whether the header has a known name for the URL's column, or the name that the user asked for.
    pub(super) header_names_url: bool,
    /// The rows below the header.
    pub(super) rows: Vec<SampleRow>,
    /// The most common number of cells in a row.
    pub(super) width: usize,
    /// The columns that fit the URL best. More than one means that the choice is ambiguous.
    pub(super) url_columns: Vec<usize>,
    /// How many bytes come before the first record.
    pub(super) preamble: usize,
}

impl TableShape {
    /// Examines the sample from the byte at `start` on.
    pub(super) fn new(sample: &Sample<'_>, start: usize, delimiter: u8, options: &ReadOptions) -> Self {
        let requested = match options.url_field() {
            None => RequestedColumn::Any,
            Some(field) => field.parse().map_or(RequestedColumn::Named(field), RequestedColumn::Numbered),
        };
        let mut shape = Self {
            delimiter,
            header: None,
            header_names_url: false,
            rows: sample_rows(sample, start, delimiter, MAX_SAMPLE_ROWS),
            width: 0,
            url_columns: Vec::new(),
            preamble: start,
        };
        if let Some(index) = shape.find_header_by_name(requested) {
            shape.take_header(index);
            shape.header_names_url = true;
        }
        shape.width = shape.most_common_width();
        shape.url_columns = shape.find_url_columns(requested, options);
        if !shape.header_names_url {
            shape.take_rows_above_first_url();
            shape.url_columns = shape.find_url_columns(requested, options);
        }
        if shape.header.is_some() && starts_with_units_row(&shape.rows) {
            shape.take_preamble(1);
        }
        shape
    }

    /// How many rows have the usual number of cells.
    pub(super) fn regular_rows(&self) -> usize {
        self.rows.iter().filter(|row| row.cells.len() == self.width).count()
    }

    /// The median likeness of a column's filled cells.
    pub(super) fn column_likeness(&self, column: usize) -> UrlLikeness {
        let mut cells: Vec<UrlLikeness> = self
            .rows
            .iter()
            .filter(|row| row.cells.len() > 1 || self.header_names_url)
            .filter(|row| !matches!(row.cell(column), b"" | b"-"))
            .map(|row| row.likeness(column))
            .collect();
        cells.cold_sort();
        cells.get(cells.len() / 2).copied().unwrap_or(UrlLikeness::None)
    }

    /// Makes the row at `index` the header, and drops the titles above it.
    fn take_header(&mut self, index: usize) {
        self.header = self.take_preamble(index + 1);
    }

    /// Removes the first `count` rows, which are not records, and returns the last of them.
    fn take_preamble(&mut self, count: usize) -> Option<SampleRow> {
        let last = self.rows.drain(..count).next_back()?;
        self.preamble = last.span.end;
        Some(last)
    }

    /// The most common number of cells in a row. If any row has a URL, only such rows and the header count.
    fn most_common_width(&self) -> usize {
        let has_urls = self.rows.iter().any(SampleRow::has_url);
        let rows = self.rows.iter().filter(|row| !has_urls || row.has_url()).chain(&self.header);
        let widths: Vec<usize> = rows.map(|row| row.cells.len()).collect();
        let count = |width: usize| widths.iter().filter(|&&other| other == width).count();
        widths.iter().copied().max_by_key(|&width| (count(width), width)).unwrap_or(0)
    }

    /// Finds the row near the top that names a column of URLs. If several rows do, the one with the most
    /// non-empty cells is taken.
    fn find_header_by_name(&self, requested: RequestedColumn<'_>) -> Option<usize> {
        let rank_of = |cell: &Vec<u8>| match requested {
            RequestedColumn::Named(name) => is_named(cell, name).then_some(0),
            _ => heading_rank(cell),
        };
        let mut candidates = Vec::new();
        let mut rows_with_urls = 0;
        for (index, row) in self.rows.iter().enumerate() {
            rows_with_urls += usize::from(row.has_url());
            if rows_with_urls > MAX_TITLES_WITH_URLS {
                break;
            }
            let Some(rank) = row.cells.iter().filter_map(rank_of).min() else { continue };
            // A word such as `page` may just as well be a value in a record.
            let is_weak_name = rank > 0 && matches!(requested, RequestedColumn::Any);
            let is_record = self.is_record(index) || (is_weak_name && self.has_url_above_url(index));
            if row.cells.len() > 1 && !self.is_title(index) && !is_record {
                candidates.push((Reverse(row.filled_cells()), rank, index));
            }
        }
        candidates.into_iter().min().map(|(_, _, index)| index)
    }

    /// Whether a row is a single word, such as `Pages`, above what could be the real header.
    fn is_title(&self, index: usize) -> bool {
        let is_above_header = |next: &SampleRow| next.filled_cells() > 1 && !next.has_url();
        self.rows[index].filled_cells() == 1 && self.rows.get(index + 1).is_some_and(is_above_header)
    }

    /// Whether a row is surely a record: it holds a path or a full URL, or an earlier row has a URL and more
    /// non-empty cells.
    fn is_record(&self, index: usize) -> bool {
        let row = &self.rows[index];
        row.best_likeness() > UrlLikeness::Host
            || row.cells.iter().any(|cell| cell.contains(&b'/') && looks_like_url(cell))
            || self.rows[..index]
                .iter()
                .any(|above| above.has_url() && above.filled_cells() > row.filled_cells())
    }

    /// Whether a row and the next both have a URL in some column.
    fn has_url_above_url(&self, index: usize) -> bool {
        let [row, next, ..] = &self.rows[index..] else { return false };
        (0..row.cells.len()).any(|column| row.likeness(column).min(next.likeness(column)) > UrlLikeness::None)
    }

    /// Removes the rows above the first URL, which are titles and perhaps a header of unknown names.
    fn take_rows_above_first_url(&mut self) {
        let Some(&url_column) = self.url_columns.first() else { return };
        if self.starts_with_dotted_names(url_column) {
            self.take_header(0);
            return;
        }
        let is_record =
            |row: &SampleRow| row.cells.len() >= self.width && row.likeness(url_column) > UrlLikeness::None;
        let Some(first_record) = self.rows.iter().position(is_record) else { return };
        let above = &self.rows[..first_record];

        // `1,localhost` is a record, but `Page,2025,2026` is a header.
        let could_be_header = |row: &SampleRow| {
            row.cells.len() > 1
                && 2 * row.cells.len() > self.width
                && !row.cell(url_column).is_empty()
                && row.likeness(url_column) == UrlLikeness::None
                && !is_number(row.cell(0))
        };
        let candidates = above.iter().enumerate().filter(|(_, row)| could_be_header(row));
        let header = candidates.max_by_key(|(index, row)| {
            let words = row.cells.iter().filter(|cell| !cell.is_empty() && !is_number(cell)).count();
            (row.filled_cells(), words, Reverse(*index))
        });
        match header {
            Some((index, _)) => self.take_header(index),
            None => {
                let titles = above.iter().take_while(|row| row.filled_cells() == 1 && !row.has_url()).count();
                self.take_preamble(titles);
            }
        }
    }

    /// Whether the first row is a header of names such as `doc.source`, which look like host names.
    ///
    /// The row is a header if it stands above paths or absolute URLs, and one of its cells is clearly a name:
    /// a known name, a word above a number, or a dotted name above text that is not a URL.
    fn starts_with_dotted_names(&self, url_column: usize) -> bool {
        let [first, second, ..] = &self.rows[..] else { return false };
        let is_evident_name = |column: usize| {
            let name = first.cell(column);
            let is_word = name.len() > 1 && !name.iter().any(u8::is_ascii_digit);
            let is_above_number = second.cell(column).first().is_some_and(u8::is_ascii_digit);
            let is_dotted_above_text =
                first.likeness(column) == UrlLikeness::Host && second.likeness(column) == UrlLikeness::None;
            is_known(name) || (is_word && is_above_number) || is_dotted_above_text
        };
        first.best_likeness() == UrlLikeness::Host
            && first.cells.iter().all(|cell| !cell.contains(&b'/'))
            && second.likeness(url_column) > UrlLikeness::Host
            && (0..first.cells.len()).any(is_evident_name)
    }

    /// The header's name for a column. It is empty if there is none.
    fn name(&self, column: usize) -> &[u8] {
        self.header.as_ref().map_or(b"", |header| header.cell(column))
    }

    fn find_url_columns(&self, requested: RequestedColumn<'_>, options: &ReadOptions) -> Vec<usize> {
        let columns = 0..self.width.max(self.header.as_ref().map_or(0, |header| header.cells.len()));
        match requested {
            RequestedColumn::Numbered(number) => columns.filter(|column| column + 1 == number).collect(),
            RequestedColumn::Named(name) if self.header_names_url => {
                let exact = columns.clone().find(|&column| self.name(column) == name.as_bytes());
                let loose = columns.clone().find(|&column| is_named(self.name(column), name));
                exact.or(loose).into_iter().collect()
            }
            _ => {
                let fits: Vec<_> = columns.clone().map(|column| self.fit(column, options)).collect();
                let Some(&best) = fits.iter().flatten().max() else { return Vec::new() };
                let equals: Vec<usize> = columns.filter(|&column| fits[column] == Some(best)).collect();
                self.most_trusted_log_column(&equals).map_or(equals, |column| vec![column])
            }
        }
    }

    /// How well `column` fits as the URL's column. Returns `None` if it cannot be that column.
    fn fit(&self, column: usize, options: &ReadOptions) -> Option<ColumnFit> {
        let name = simplified(self.name(column));
        if name.contains("referer") || name.contains("referrer") {
            return None;
        }
        let rank = heading_rank(self.name(column));
        let likeness = self.column_likeness(column);
        let holds_urls = likeness > UrlLikeness::None || name == "url";
        // With a base URL any word may be a relative URL, so then a likely name is enough.
        let is_name_enough = rank.is_some_and(|rank| rank == 0 || options.has_base || self.rows.is_empty());
        if !holds_urls && !is_name_enough {
            return None;
        }
        let is_named_seed = name.contains("seed") && holds_urls;
        // Any name with `seed` in it ranks with a likely name such as `link`.
        let url_name_rank =
            rank.filter(|&rank| rank != HOST_RANK || !holds_urls).or(is_named_seed.then_some(1));
        Some(ColumnFit {
            holds_urls,
            url_name_rank: url_name_rank.map(Reverse),
            likeness,
            name_rank: rank.or(url_name_rank).map(Reverse),
            is_named_seed,
        })
    }

    /// If all of `columns` have names that logs use for a request, such as `uri` and `request_uri`, the
    /// table of field names says which to trust most.
    fn most_trusted_log_column(&self, columns: &[usize]) -> Option<usize> {
        let mut ranked = Vec::new();
        for &column in columns {
            let meaning = url_meaning(self.name(column)).filter(|meaning| meaning.role < Role::Link)?;
            ranked.push((meaning, column));
        }
        ranked.cold_sort();
        match ranked[..] {
            [(first, _), (second, _), ..] if first == second => None,
            [(_, column), ..] => Some(column),
            [] => None,
        }
    }
}

/// Whether a cell has digits and no letters.
pub(super) fn is_number(cell: &[u8]) -> bool {
    cell.iter().any(u8::is_ascii_digit) && !cell.iter().any(u8::is_ascii_alphabetic)
}
