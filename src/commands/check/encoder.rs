//! Encodes decided records as rows, on a worker thread.
//!
//! The table writer could do all of this a cell at a time, and that is the slow path. Two shortcuts make
//! the usual text rows several times as fast:
//!
//! - Columns such as `eligible`, `reason` and `rule` follow from the verdict alone. A run of such columns
//!   is encoded once for each verdict, and kept in a direct-mapped cache.
//! - A row that is a clean URL, that cached text, and perhaps a line number is assembled from copies of
//!   a fixed length, which compile to a few vector moves.

use std::ops::Range;

use super::columns::{CellBasis, Column};
use super::rows::Rows;
use crate::engine::Decisions;
use crate::input::format::InputInfo;
use crate::output::table::{RowBatch, TableEncoder, TableFormat, TableStyle};
use crate::robots::rules::Rank;
use crate::util::error::{Error, Result};
use crate::util::reason::Detail;
use crate::util::simd::Window;
use crate::util::words::counted;

/// Once a batch's rows take this many bytes, they are written without waiting for the rest.
const MAX_BATCH_BYTES: usize = 4 << 20;
/// How many encoded verdicts are cached. It must exceed the number of `Detail` variants, because the fast
/// path relies on each cause having its own slot when no rule is shown.
const CACHE_SLOTS: usize = 1024;
/// The longest text that is cached. The cells for a huge rule can be longer.
const MAX_CACHED_BYTES: usize = 1024;
/// The longest cached text that the fast path copies.
const MAX_FAST_BYTES: usize = 96;
/// The fast path moves its rows to the batch once they take this many bytes.
const STAGING_BYTES: usize = 8192;
/// The bytes reserved for one row of the fast path. Every copy into a row starts in the first half of this
/// space and is no longer than half of it, so it always fits.
const ROW_ROOM: usize = 512;
const JSON_URL_PREFIX: &[u8] = b"{\"url\":\"";
const JSON_LINE_PREFIX: &[u8] = b",\"line\":";

/// Identifies a verdict: its cause and, if a cached column shows the rule, [`Decisions::rule_key`].
type VerdictKey = (Detail, (u64, u32, Rank));

/// The encoded cells of the cached columns for one verdict. If they are the last columns, the text includes
/// the row's ending.
#[derive(Clone)]
struct CachedCells {
    key: Option<VerdictKey>,
    text: Vec<u8>,
    /// The start of `text` in an array, so that the fast path can copy a fixed length.
    padded: [u8; MAX_FAST_BYTES],
}

/// One worker's encoder of `check`'s rows.
pub(crate) struct CheckRowEncoder {
    rows: Rows,
    style: TableStyle,
    table: TableEncoder,
    /// The input's columns that are written as text before ours.
    kept_names: Vec<String>,
    /// The first run of columns that follow from the verdict alone. It is empty for Parquet.
    cached_columns: Range<usize>,
    cache_shows_rule: bool,
    cache: Vec<CachedCells>,
    /// The fast path assembles its rows here, where no capacity has to be checked.
    staging: Box<[u8; STAGING_BYTES + ROW_ROOM]>,
    scratch: Vec<u8>,
}

impl CheckRowEncoder {
    pub(crate) fn new(rows: &Rows, style: TableStyle) -> Self {
        let columns = &rows.columns;
        let is_cached =
            |at: usize| style.format != TableFormat::Parquet && columns[at].basis() != CellBasis::Record;
        let start = (0..columns.len()).find(|&at| is_cached(at)).unwrap_or(columns.len());
        let end = (start..columns.len()).find(|&at| !is_cached(at)).unwrap_or(columns.len());
        let empty_slot = CachedCells { key: None, text: Vec::new(), padded: [0; _] };
        Self {
            rows: rows.clone(),
            style,
            table: rows.with_table_columns(&[], |columns| TableEncoder::new(columns, style)),
            kept_names: Vec::new(),
            cached_columns: start..end,
            cache_shows_rule: columns[start..end].iter().any(|column| column.basis() == CellBasis::Rule),
            cache: vec![empty_slot; CACHE_SLOTS],
            staging: Box::new([0; _]),
            scratch: Vec::new(),
        }
    }

    /// Adds a row to `batch` for each record in `indexes`, and seals the batch, which makes it ready for
    /// the writer.
    ///
    /// Whenever the batch exceeds `MAX_BATCH_BYTES`, it is sealed and passed to `flush` to be written
    /// early.
    #[inline(always)]
    pub(crate) fn encode(
        &mut self,
        decisions: &Decisions<'_>,
        mut indexes: impl Iterator<Item = usize> + Clone,
        batch: &mut RowBatch,
        flush: &mut dyn FnMut(&mut RowBatch) -> Result<()>,
    ) -> Result<()> {
        let input = decisions.records.input();
        self.start_input(input);
        let copies_parquet = self.rows.copies_parquet(input, self.style);
        #[cfg(feature = "parquet")]
        if copies_parquet {
            super::rows::select_parquet_rows(decisions, indexes.clone(), batch);
        }
        let has_fast_path = self.has_fast_path();
        loop {
            let next = if has_fast_path {
                self.push_rows_fast(decisions, &mut indexes, &mut batch.text)
            } else {
                indexes.next()
            };
            let Some(at) = next else { return self.table.seal(batch) };
            self.push_row_slow(decisions, at, batch)?;
            // When Parquet rows are copied, the writer needs those rows and our cells for them together, so
            // the batch cannot be split.
            if batch.size() > MAX_BATCH_BYTES && !copies_parquet {
                self.table.seal(batch)?;
                flush(batch)?;
            }
        }
    }

    /// Adapts to the columns that are kept from `input`, which can differ between inputs.
    fn start_input(&mut self, input: &InputInfo) {
        let kept_names = self.rows.kept_names(input, self.style);
        if self.kept_names == kept_names {
            return;
        }
        self.kept_names = kept_names.to_vec();
        self.table =
            self.rows.with_table_columns(kept_names, |columns| TableEncoder::new(columns, self.style));
        for slot in &mut self.cache {
            slot.key = None;
        }
    }

    /// Returns whether the rows are `url`, the cached columns, and then either nothing or `line`.
    fn has_fast_path(&self) -> bool {
        let Range { start, end } = self.cached_columns;
        self.kept_names.is_empty()
            && start < end
            && self.rows.columns[..start] == [Column::Url]
            && matches!(self.rows.columns[end..], [] | [Column::Line])
    }

    /// Calls the version of `push_clean_rows` that suits the columns and the format. The versions with
    /// shorter cached texts copy fewer bytes for each row.
    #[inline(always)]
    fn push_rows_fast(
        &mut self,
        decisions: &Decisions<'_>,
        indexes: &mut impl Iterator<Item = usize>,
        out: &mut Vec<u8>,
    ) -> Option<usize> {
        let is_json = self.style.format == TableFormat::Jsonl;
        let is_general = self.cache_shows_rule || self.cached_columns.end < self.rows.columns.len();
        match (is_general, is_json) {
            (false, false) => self.push_clean_rows::<false, false, 32>(decisions, indexes, out),
            (false, true) => self.push_clean_rows::<false, true, 64>(decisions, indexes, out),
            (true, false) => self.push_clean_rows::<true, false, MAX_FAST_BYTES>(decisions, indexes, out),
            (true, true) => self.push_clean_rows::<true, true, MAX_FAST_BYTES>(decisions, indexes, out),
        }
    }

    /// Writes rows for as long as each has a short URL that needs no escape, and a cached text of at most
    /// `COPIED` bytes. It returns the index of the first record that needs the slow path.
    ///
    /// Unless `IS_GENERAL` is set, the rows show neither the rule nor the line.
    #[inline(never)]
    fn push_clean_rows<const IS_GENERAL: bool, const IS_JSON: bool, const COPIED: usize>(
        &mut self,
        decisions: &Decisions<'_>,
        indexes: &mut impl Iterator<Item = usize>,
        out: &mut Vec<u8>,
    ) -> Option<usize> {
        let records = decisions.records;
        let shows_rule = IS_GENERAL && self.cache_shows_rule;
        let shows_line = IS_GENERAL && self.cached_columns.end < self.rows.columns.len();
        let delimiter = if self.style.format == TableFormat::Tsv { b"\t" } else { b"," };
        let cache: &[_; CACHE_SLOTS] = self.cache.first_chunk().expect("the cache has all its slots");
        let staging = &mut *self.staging;
        let mut staged = 0;
        let mut slow_record = None;
        for at in indexes {
            let place = records.url_place(at);
            // `place.text` is 0 or 1. The `% 2` only lets the compiler drop the bounds check.
            let url = Window::new(records.texts[usize::from(place.text % 2)], place.start, place.length);
            let (slot, key) = cache_slot(shows_rule, decisions, at);
            let cached = &cache[slot];
            // Without the rule each cause has a slot of its own, so a filled slot is always the right one.
            let is_hit = if shows_rule { cached.key == Some(key) } else { cached.key.is_some() };
            let is_clean = |url: &Window<'_>| place.is_clean && url.len() > 0 && starts_safely(url.bytes);
            let Some(url) = url.filter(|url| is_clean(url) && is_hit && cached.text.len() <= COPIED) else {
                slow_record = Some(at);
                break;
            };

            // Each copy has a fixed length, and `used` says how much of it counts. The `%` operations never
            // change an offset, but they let the compiler drop the bounds checks.
            let row = &mut staging[staged % STAGING_BYTES..][..ROW_ROOM];
            let mut length = 0;
            let mut push = |block: &[u8], used: usize| {
                row[length % (ROW_ROOM / 2)..][..block.len()].copy_from_slice(block);
                length += used;
            };
            if IS_JSON {
                push(JSON_URL_PREFIX, JSON_URL_PREFIX.len());
            }
            push(&url.bytes[..Window::LONGEST], url.len());
            if IS_JSON {
                push(b"\"", 1);
            }
            push(&cached.padded[..COPIED], cached.text.len());
            if shows_line {
                let prefix = if IS_JSON { JSON_LINE_PREFIX } else { delimiter };
                let ending: &[u8] = if IS_JSON { b"}\n" } else { b"\n" };
                let mut buffer = itoa::Buffer::new();
                let digits = buffer.format(records.line(at)).as_bytes();
                push(prefix, prefix.len());
                push(digits, digits.len());
                push(ending, ending.len());
            }
            staged += length;
            if staged >= STAGING_BYTES {
                out.extend_from_slice(&staging[..staged]);
                staged = 0;
            }
        }
        out.extend_from_slice(&staging[..staged]);
        slow_record
    }

    /// Writes any row, and fills the cache for later ones.
    #[inline(never)]
    fn push_row_slow(&mut self, decisions: &Decisions<'_>, at: usize, batch: &mut RowBatch) -> Result<()> {
        let row_start = batch.text.len();
        let column_count = self.rows.columns.len();
        let cached = self.cached_columns.clone();
        if !self.kept_names.is_empty() {
            self.push_kept_cells(decisions, at, batch)?;
        }
        self.push_cells(0..cached.start, decisions, at, batch);
        if !cached.is_empty() {
            self.push_cached_cells(row_start, decisions, at, batch);
        }
        if cached.is_empty() || cached.end < column_count {
            self.push_cells(cached.end..column_count, decisions, at, batch);
            self.table.end_row(row_start, batch);
        }
        Ok(())
    }

    /// Writes the input's own cells. It fails rather than drop a cell that has no column.
    fn push_kept_cells(&self, decisions: &Decisions<'_>, at: usize, batch: &mut RowBatch) -> Result<()> {
        let mut cells = decisions.records.cells(at);
        for column in 0..self.kept_names.len() {
            self.table.push_cell(column, cells.next().into(), batch);
        }
        if cells.all(|extra| extra.trim_ascii().is_empty()) {
            return Ok(());
        }
        let cause = format_args!(
            "line {} has more cells than the table's {}, and --keep-columns would lose the rest; quote \
             the cell that holds a separator, or add a column to the header",
            decisions.records.line(at),
            counted(self.kept_names.len() as u64, "column")
        );
        Err(Error::format(&decisions.records.input().label, cause))
    }

    fn push_cells(
        &mut self,
        columns: Range<usize>,
        decisions: &Decisions<'_>,
        at: usize,
        batch: &mut RowBatch,
    ) {
        for number in columns {
            let cell = self.rows.columns[number].cell(decisions, at, &mut self.scratch);
            self.table.push_cell(self.kept_names.len() + number, cell, batch);
        }
    }

    fn push_cached_cells(
        &mut self,
        row_start: usize,
        decisions: &Decisions<'_>,
        at: usize,
        batch: &mut RowBatch,
    ) {
        let (slot, key) = cache_slot(self.cache_shows_rule, decisions, at);
        if self.cache[slot].key == Some(key) {
            return batch.text.extend_from_slice(&self.cache[slot].text);
        }
        let start = batch.text.len();
        self.push_cells(self.cached_columns.clone(), decisions, at, batch);
        if self.cached_columns.end == self.rows.columns.len() {
            self.table.end_row(row_start, batch);
        }
        let text = &batch.text[start..];
        if text.len() <= MAX_CACHED_BYTES {
            let cached = &mut self.cache[slot];
            cached.key = Some(key);
            text.clone_into(&mut cached.text);
            let padded_length = text.len().min(MAX_FAST_BYTES);
            cached.padded[..padded_length].copy_from_slice(&text[..padded_length]);
        }
    }
}

/// Returns the cache slot and the key of a record's verdict.
#[inline(always)]
fn cache_slot(shows_rule: bool, decisions: &Decisions<'_>, at: usize) -> (usize, VerdictKey) {
    let cause = decisions.cause(at);
    let rule_key = if shows_rule { decisions.rule_key(at) } else { (0, 0, 0) };
    let (file, agent, rank) = rule_key;
    // The multipliers are arbitrary primes that spread the keys over the slots. Without the rule, the slot
    // is simply the cause's number.
    let hash = cause as usize + 37 * (file as usize + agent as usize) + 41 * rank as usize;
    (hash % CACHE_SLOTS, (cause, rule_key))
}

/// Returns whether a URL starts with a character that no spreadsheet takes for a formula.
#[inline(always)]
fn starts_safely(url: &[u8]) -> bool {
    matches!(url, [b'a'..=b'z' | b'/', ..])
}
