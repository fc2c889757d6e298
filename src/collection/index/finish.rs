//! The last step of building an index. It moves the new captures (recorded fetches) into the table
//! `captures` in sorted order, resolves revisits, and precomputes the counts for a run's warnings.
//!
//! A *revisit* is a WARC record that has no body because it repeats an earlier response, its *original*.
//! The *size limit* is how many bytes of a robots.txt a run reads. It is not known when the index is built,
//! so counts and messages are stored with the body size that they depend on.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension, params};

use super::format::{for_each_row, query_count, text};
use super::row::{BROKEN_STATUS, CaptureRow, RevisitRow, StoredBody};
use crate::collection::broken::{NO_ORIGINAL, cut_off};
use crate::collection::position::CapturePosition;
use crate::collection::report::MAX_NAMED;
use crate::robots::usage::TDMREP_PATH;

/// Completes the index and commits its transaction.
pub(super) fn finish(database: &Connection) -> rusqlite::Result<()> {
    // New captures may have changed `totals`, and the messages about truncated bodies and unresolved
    // revisits (those with `size >= 0`). Delete both, since they are computed again below.
    database.execute_batch(
        "INSERT INTO captures SELECT * FROM staged ORDER BY origin, path, time, source, position;
         DELETE FROM faults WHERE size >= 0; DELETE FROM totals;",
    )?;
    if query_count(database, "SELECT count(*) FROM revisits")? > 0 {
        settle_revisits(database)?;
    }
    count_captures(database)?;
    record_expected_counts(database)?;
    database.execute_batch("COMMIT")
}

/// Makes the table `expected_counts`, which has the number of captures of each address where a lost capture
/// could change a verdict. Those are the addresses with several captures, where an older one would decide,
/// and those of `tdmrep.json`, where an opt-out would be missed. Any other loss leaves the rules unknown.
fn record_expected_counts(database: &Connection) -> rusqlite::Result<()> {
    database.execute_batch(
        "DROP TABLE IF EXISTS expected_counts;
         CREATE TABLE expected_counts (origin TEXT, path TEXT, captures INTEGER, PRIMARY KEY (origin, path)) WITHOUT ROWID;",
    )?;
    let fill = "INSERT INTO expected_counts SELECT origin, path, count(*) FROM captures
                GROUP BY origin, path HAVING count(*) > 1 OR path = ?";
    database.execute(fill, [TDMREP_PATH]).map(drop)
}

/// Moves each revisit whose original is in the index to `captures`, with the original's body. The original
/// is sought by payload digest first, and then by address and time. A revisit whose original is not found
/// stays in `revisits`.
fn settle_revisits(database: &Connection) -> rusqlite::Result<()> {
    // `originals` maps each payload digest to a body. `INSERT OR IGNORE` keeps the first row for a digest,
    // so `ORDER BY cut` prefers a complete body to a truncated one. `pending` lists the revisits oldest
    // first, because a revisit's original may itself be an earlier revisit.
    database.execute_batch(
        "CREATE TEMP TABLE originals (payload INTEGER PRIMARY KEY, body, size, cut);
         INSERT OR IGNORE INTO originals SELECT payload, body, size, cut FROM captures
             WHERE body IS NOT NULL AND payload IN (SELECT payload FROM revisits) ORDER BY cut, source, position;
         CREATE TEMP TABLE pending AS SELECT * FROM revisits ORDER BY time, source, position;
         DELETE FROM revisits;",
    )?;
    let mut by_payload = database.prepare("SELECT body, size, cut FROM originals WHERE payload = ?")?;
    let mut by_address = database.prepare(
        "SELECT * FROM captures WHERE origin = ? AND path = ? AND time BETWEEN ? AND ?
         ORDER BY time DESC, source DESC, position DESC LIMIT 1",
    )?;
    let mut insert_capture = database.prepare(&format!("INSERT INTO captures {}", CaptureRow::VALUES))?;
    let mut insert_revisit = database.prepare(RevisitRow::INSERT)?;

    for_each_row(database, "SELECT * FROM pending ORDER BY rowid", |columns| {
        let revisit = RevisitRow::read(columns)?;
        let read_body = |row: &rusqlite::Row<'_>| {
            Ok(StoredBody { id: row.get(0)?, size: row.get(1)?, is_cut: row.get(2)? })
        };
        let mut body = by_payload.query_one([revisit.payload], read_body).optional()?;
        if body.is_none() {
            let RevisitRow { original, query, .. } = &revisit;
            let key =
                params![text(original.origin), text(original.path), query.times.start(), query.times.end()];
            let usable_body = |columns: &rusqlite::Row<'_>| {
                let latest = CaptureRow::read(columns)?;
                Ok(latest.body.filter(|_| query.may_have_payload || latest.payload.is_none()))
            };
            body = by_address.query_one(key, usable_body).optional()?.flatten();
        }
        match body {
            Some(body) => revisit.with_body(body).insert(&mut insert_capture),
            None => revisit.insert(&mut insert_revisit),
        }
    })?;

    let first_unsettled = format!("SELECT * FROM revisits ORDER BY source, position LIMIT {MAX_NAMED}");
    for_each_row(database, &first_unsettled, |columns| {
        insert_fault(database, RevisitRow::read(columns)?.position, 0, NO_ORIGINAL)
    })
}

/// Stores a warning about the capture at `position`. A run shows the warning only if its size limit is at
/// least `size`, because a truncated body is harmless if the run would not have read that far.
fn insert_fault(
    database: &Connection,
    position: CapturePosition,
    size: u32,
    cause: &str,
) -> rusqlite::Result<()> {
    let mut select_name = database.prepare_cached("SELECT name FROM sources WHERE id = ?")?;
    let name: String = select_name.query_one([position.source], |row| row.get(0))?;
    let mut insert = database.prepare_cached("REPLACE INTO faults VALUES (?, ?, ?, ?)")?;
    insert.execute((position.source, position.offset, size, position.describe(&name, cause)))?;
    Ok(())
}

/// The key of a row of the table `totals`: a body's size in bytes, and whether the body is truncated.
#[derive(Clone, Copy, Default, Eq, Ord, PartialEq, PartialOrd)]
struct SizeClass {
    is_cut: bool,
    size: u32,
}

/// The counts in a row of the table `totals`. A run sums them to get the totals for its own size limit.
#[derive(Default)]
struct SizeClassCounts {
    /// How many captures have a body of this class, not counting those of `tdmrep.json`.
    captures: i64,
    /// How many origins are counted in this class. See `TotalsCounter::origin_class`.
    origins: i64,
}

/// Computes the rows of the table `totals`. Captures must be added in order of address, so that those of
/// one origin are consecutive.
#[derive(Default)]
struct TotalsCounter {
    totals: BTreeMap<SizeClass, SizeClassCounts>,
    /// The origin of the robots.txt capture that was added last.
    origin: Vec<u8>,
    /// The class in which `origin` will be counted. It says under which size limits the origin has a usable
    /// robots.txt capture. The default class means every limit, and `{ is_cut: true, size }` means only
    /// limits below `size`.
    origin_class: Option<SizeClass>,
}

impl TotalsCounter {
    fn add(&mut self, row: &CaptureRow<'_>) {
        let class = SizeClass { is_cut: row.is_cut(), size: row.size() };
        if row.body.is_some() && !row.address.is_tdmrep() {
            self.totals.entry(class).or_default().captures += 1;
        }
        if !row.address.is_robots_txt() || row.status == BROKEN_STATUS {
            return;
        }
        if self.origin != row.address.origin {
            self.end_origin();
            row.address.origin.clone_into(&mut self.origin);
        }
        // One capture that is not truncated makes the origin usable under every limit. If all its captures
        // are truncated, keep the class of the longest, which is usable under the most limits.
        let has_whole_capture = !class.is_cut || self.origin_class.is_some_and(|earlier| !earlier.is_cut);
        self.origin_class =
            if has_whole_capture { Some(SizeClass::default()) } else { self.origin_class.max(Some(class)) };
    }

    /// Adds the current origin to the count of its class.
    fn end_origin(&mut self) {
        if let Some(class) = self.origin_class.take() {
            self.totals.entry(class).or_default().origins += 1;
        }
    }
}

/// Fills `totals`, `targets` (the pages that captures redirect to) and `summary`, and stores a warning for
/// each truncated body. Reading every row also verifies every checksum, so corruption is found when
/// captures are added to an existing index.
fn count_captures(database: &Connection) -> rusqlite::Result<()> {
    let mut insert_target = database.prepare("INSERT OR IGNORE INTO targets VALUES (?, ?, ?)")?;
    let mut counter = TotalsCounter::default();
    let mut capture_count: i64 = 0;
    for_each_row(database, "SELECT * FROM captures", |columns| {
        let row = CaptureRow::read(columns)?;
        capture_count += 1;
        counter.add(&row);
        if row.is_cut() {
            insert_fault(database, row.position, row.size(), &cut_off(row.size() as usize))?;
        }
        if let Some(target) = row.target.filter(|target| target.is_page()) {
            insert_target.execute(params![
                text(target.origin),
                text(target.path),
                row.address.is_tdmrep()
            ])?;
        }
        Ok(())
    })?;
    counter.end_origin();

    let mut insert_total = database.prepare("INSERT INTO totals VALUES (?, ?, ?, ?)")?;
    for (class, counts) in counter.totals {
        insert_total.execute((class.is_cut, class.size, counts.captures, counts.origins))?;
    }
    let update = "UPDATE summary SET captures = ?, revisits = (SELECT count(*) FROM revisits)";
    database.execute(update, [capture_count])?;
    Ok(())
}
