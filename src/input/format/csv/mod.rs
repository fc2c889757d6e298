//! CSV and TSV tables, as crawlers, spreadsheets and people write them.
//!
//! This module decides whether a file is a table of URLs, by trying each delimiter on the file's first
//! rows. `shape` finds the header and the URL's column, `framer` cuts the file into rows, and `parser`
//! makes a record of each row. [`TableReader`] uses the same parts for tables that hold other things.

mod framer;
mod lookalikes;
mod page;
mod parser;
mod reader;
mod row_end;
mod sample_rows;
mod shape;
mod speculation;
mod summary_rows;

use std::sync::Arc;

use self::framer::{ROW_LIMIT, RowFramer, RowItems};
use self::parser::TableParser;
pub(crate) use self::reader::{TableReader, TableRow};
use self::sample_rows::{DELIMITERS, SeparatorLine};
use self::shape::TableShape;
use super::columns::{Columns, list_columns};
use super::layout::{Header, InputKind, Layout};
use super::list;
use super::options::{Format, ReadOptions};
use super::sample::{Sample, Vote};
use crate::input::io::chunk::Framer;

pub(super) const FORMAT: Format = Format { name: "csv", vote, open };

/// Excel's `sep=` line among the lines above a table's records. It is empty if there is none.
pub(super) fn separator_line(preamble: &[u8]) -> &[u8] {
    SeparatorLine::find(preamble).map_or(b"", |line| &preamble[line.span])
}

fn vote(sample: &Sample<'_>, options: &ReadOptions) -> Vote {
    if SeparatorLine::find(sample.bytes).is_some() {
        return Vote::Certain;
    }
    if sample.lines.iter().take(3).any(|line| line.starts_with(b"{\"")) {
        return Vote::Lines(0);
    }
    let Some(shape) = best_shape(sample, options) else { return Vote::Lines(0) };
    let list_vote = || (list::FORMAT.vote)(sample, options);

    if shape.url_columns.is_empty() {
        // A table with no URL column gets the smallest vote that counts. If no other format claims
        // the file, `open` then refuses it with a message that lists its columns.
        let smallest_vote = Vote::Lines(sample.lines.len() / 10 + 1);
        if options.url_field().is_some() {
            return list_vote().max(smallest_vote);
        }
        let is_prose = memchr::memmem::find(sample.bytes, &[shape.delimiter, b' ']).is_some();
        let is_regular = shape.rows.len() >= 2 && shape.regular_rows() == shape.rows.len();
        let is_table = is_regular && !is_prose && list_vote() == Vote::Lines(0);
        return if is_table { smallest_vote } else { Vote::Lines(0) };
    }
    if options.url_field().is_none() && (shape.is_unknown_log() || shape.is_seed_list()) {
        return Vote::Lines(0);
    }
    match shape.header {
        // Every line counts, because the lines inside a quoted cell may look like anything.
        Some(_) => Vote::Lines(sample.lines.len()),
        // `best_shape` has already ruled out a list, so vote at least as high as the list format, which loses
        // a tie.
        None => Vote::Lines(shape.regular_rows().min(sample.lines.len())).max(list_vote()),
    }
}

/// The shape that the best delimiter gives. Returns `None` if the file has only one column.
fn best_shape(sample: &Sample<'_>, options: &ReadOptions) -> Option<TableShape> {
    if let Some(line) = SeparatorLine::find(sample.bytes) {
        return Some(TableShape::new(sample, line.span.end, line.delimiter, options));
    }
    let has_numbered_column = options.url_field().is_some_and(|field| field.parse::<usize>().is_ok());
    let is_surely_table = options.format.is_some() || options.is_sheet || has_numbered_column;
    let is_table = |shape: &TableShape| {
        if shape.header.is_none() && is_surely_table {
            return shape.width > 1;
        }
        // Under a header of one column, such as `url`, a comma in a line is part of the URL.
        let is_under_one_heading = shape.header.is_none()
            && shape.url_columns == [0]
            && shape.delimiter != b'\t'
            && list::find_header(sample, options).is_some();
        !is_under_one_heading && !shape.is_list(sample)
    };
    DELIMITERS
        .into_iter()
        .filter(|delimiter| sample.bytes.contains(delimiter))
        .map(|delimiter| TableShape::new(sample, 0, delimiter, options))
        .filter(is_table)
        .max_by_key(|shape| {
            let has_url_column = !shape.url_columns.is_empty();
            (shape.header_names_url, has_url_column, shape.header.is_some(), shape.regular_rows())
        })
}

fn open(sample: &Sample<'_>, options: &Arc<ReadOptions>) -> Result<Layout, String> {
    let Some(shape) = best_shape(sample, options) else { return (list::FORMAT.open)(sample, options) };
    let preamble = &sample.bytes[..shape.preamble];
    let is_declared_table = options.format.is_some()
        || options.is_sheet
        || options.url_field().is_some()
        || !separator_line(preamble).is_empty();
    if !is_declared_table && shape.may_be_urls_ending_in_numbers(sample) {
        return Err(
            "each line ends in a number that may be a column or a part of the URL. Give --url-field 1 \
                    if it is a column, or --format list if each line is one URL"
                .to_owned(),
        );
    }
    let header = header_of(&shape, sample);
    let url_column = choose_url_column(&shape, &header.names, options)?;
    if !header.names.is_empty() {
        Columns::require_chosen(&header.names, options)?;
    }

    let record_limit = options.record_limit.unwrap_or(ROW_LIMIT);
    let rows = RowItems {
        url_column,
        // `--keep-columns` writes every column for each row, however short the row is. To bound the output, a
        // batch of a very wide table gets fewer rows. Only `RowItems` applies this cap, so `RowFramer` is not
        // used when the cells are wanted.
        max_items: 1 + (1 << 20) / (1 + header.names.len() + header.raw.len()),
        limit: record_limit,
        ..RowItems::new(shape.delimiter, preamble)
    };
    let framer: Box<dyn Framer> =
        if options.wanted.cells { Box::new(rows) } else { Box::new(RowFramer::new(rows)) };
    let parser = TableParser::new(&shape, &header.names, url_column, options);
    let description = if shape.delimiter == b'\t' { "TSV" } else { "CSV" };
    Ok(Layout {
        kind: InputKind::Table,
        framer: Some(framer),
        preamble: shape.preamble,
        record_limit,
        sources: parser.columns.sources(&header.names),
        header: Some(header),
        ..Layout::lines(description, parser)
    })
}

/// The table's header. Columns that have no heading are named `column_1`, `column_2` and so on.
fn header_of(shape: &TableShape, sample: &Sample<'_>) -> Header {
    let mut raw = Vec::new();
    let mut names = Vec::new();
    if let Some(header) = &shape.header {
        raw.extend_from_slice(&sample.bytes[header.span.clone()]);
        if !raw.ends_with(b"\n") && !raw.ends_with(b"\r") {
            raw.push(b'\n');
        }
        names.extend(header.cells.iter().map(|name| String::from_utf8_lossy(name).into_owned()));
    }
    names.extend((names.len()..shape.width).map(|column| format!("column_{}", column + 1)));
    Header { raw, delimiter: Some(shape.delimiter), names }
}

/// The one column that holds the URLs. An error lists the columns that the user can choose from.
fn choose_url_column(shape: &TableShape, names: &[String], options: &ReadOptions) -> Result<usize, String> {
    if names.is_empty() {
        return Ok(0);
    }
    let describe = |columns: &[usize]| {
        if shape.header.is_some() {
            return list_columns(names, columns.iter().copied());
        }
        columns.iter().take(30).map(|column| (column + 1).to_string()).collect::<Vec<_>>().join(", ")
    };
    let all_columns = || describe(&Vec::from_iter(0..names.len()));
    if let Some(field) = options.url_field() {
        let is_found =
            !shape.url_columns.is_empty() && (shape.header_names_url || field.parse::<usize>().is_ok());
        if !is_found {
            return Err(format!("it has no column {field:?}. Give --url-field one of {}", all_columns()));
        }
    }
    match shape.url_columns[..] {
        [column] => Ok(column),
        [] => Err(format!(
            "it looks like a table, but no column holds URLs. Give --url-field one of {}; or name the format with \
             --format, or describe a log line with --log-format",
            all_columns()
        )),
        _ => Err(format!(
            "several columns could hold the URL. Give --url-field one of {}; or --format list if each line is one URL",
            describe(&shape.url_columns)
        )),
    }
}
