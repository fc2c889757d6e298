//! One open index file, and the queries that read it.

use std::fs::File;
use std::path::Path;

use parking_lot::{Mutex, MutexGuard};
use rusqlite::{CachedStatement, Connection, OptionalExtension};
use zstd::bulk::Decompressor;

use super::format::{
    connect, damage, decompress_body, for_each_row, missing_captures, query_count, read_version, text,
    unreadable,
};
use super::legacy::LegacyRules;
use super::row::{BROKEN_STATUS, CaptureRow, address_at};
use crate::collection::address::Address;
use crate::collection::broken::without_userinfo;
use crate::collection::position::CapturePosition;
use crate::collection::read::WantedPages;
use crate::collection::report::{LoadReport, MAX_NAMED};
use crate::robots::usage::TDMREP_PATH;
use crate::util::error::{Error, Result};

const MAX_CONNECTIONS: usize = 32;

/// The size of SQLite's page cache, for all the connections to one file together.
const PAGE_CACHE_KIB: usize = 32 << 10;

pub(crate) struct IndexFile {
    pub(super) name: String,
    /// All connections are opened at the start, so that a run keeps reading the same file even if a new
    /// index is renamed over its path.
    connections: Vec<Mutex<IndexConnection>>,
    pub(super) legacy: LegacyRules,
    pub(crate) capture_count: u64,
    pub(crate) body_count: u32,
    #[cfg_attr(not(feature = "reports"), expect(dead_code))]
    has_redirect_targets: bool,
    pub(super) expected_counts: ExpectedCounts,
}

/// The state of an index's table `expected_counts`, which `finish.rs` describes.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum ExpectedCounts {
    /// An earlier release wrote the index, without that table.
    Absent,
    Empty,
    Filled,
}

impl ExpectedCounts {
    fn of(database: &Connection) -> rusqlite::Result<Self> {
        let has_rows = |query| database.prepare(query)?.exists([]);
        Ok(if !has_rows("SELECT 1 FROM sqlite_schema WHERE name = 'expected_counts'")? {
            Self::Absent
        } else if has_rows("SELECT 1 FROM expected_counts")? {
            Self::Filled
        } else {
            Self::Empty
        })
    }
}

/// A connection with the buffers for reading bodies. One thread uses it at a time.
pub(super) struct IndexConnection {
    pub(super) database: Connection,
    decompressor: Decompressor<'static>,
    body: Vec<u8>,
}

impl IndexFile {
    /// Opens a connection for each of `threads`. `name` is for messages.
    pub(crate) fn open(path: &Path, name: &str, threads: usize) -> Result<Self> {
        loop {
            let file = File::open(path).map_err(|error| Error::read_io(name, error))?;
            let version = read_version(&file, name)?;
            let opened = Self::connect_all(path, name, version, threads.min(MAX_CONNECTIONS));
            // If a new index replaced the file meanwhile, the connections may be to different files, so
            // retry.
            if is_still_at(&file, path) {
                return opened.map_err(|error| unreadable(name, &error));
            }
        }
    }

    fn connect_all(path: &Path, name: &str, version: u32, count: usize) -> rusqlite::Result<Self> {
        let setup =
            format!("PRAGMA cache_size = -{}; PRAGMA trusted_schema = OFF; BEGIN", PAGE_CACHE_KIB / count);
        let mut connections = Vec::new();
        for _ in 0..count {
            let database = connect(path)?;
            database.execute_batch(&setup)?;
            connections.push(IndexConnection {
                database,
                decompressor: Decompressor::default(),
                body: Vec::new(),
            });
        }
        let database = &connections[0].database;
        let has_redirect_targets = database.prepare("SELECT 1 FROM targets")?.exists([])?;
        Ok(Self {
            name: name.to_owned(),
            legacy: LegacyRules::of(database, version)?,
            capture_count: query_count(database, "SELECT captures FROM summary")?,
            body_count: query_count(database, "SELECT ifnull(max(id), 0) FROM bodies")? as u32,
            has_redirect_targets,
            expected_counts: ExpectedCounts::of(database)?,
            connections: connections.into_iter().map(Mutex::new).collect(),
        })
    }

    /// Takes any free connection. If all are busy, waits for the one that this thread's index selects.
    pub(super) fn connection(&self) -> MutexGuard<'_, IndexConnection> {
        let own = rayon::current_thread_index().unwrap_or(0) % self.connections.len();
        self.connections.iter().find_map(Mutex::try_lock).unwrap_or_else(|| self.connections[own].lock())
    }

    pub(super) fn query<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        query(&self.connection().database).map_err(|error| unreadable(&self.name, &error))
    }

    /// What loading the index's sources would have reported under this size limit.
    pub(crate) fn report(&self, limit: usize) -> Result<LoadReport> {
        self.query(|database| {
            let mut report = stored_faults(database, limit as i64)?;
            let total = |column: &str, condition: &str| {
                query_count(
                    database,
                    &format!("SELECT ifnull(sum({column}), 0) FROM totals WHERE {condition}"),
                )
            };
            // A capture is also broken if it is a revisit record whose original was not found, or if its
            // body was truncated before the size limit. `finish.rs` explains the table `totals`.
            report.broken += query_count(database, "SELECT revisits FROM summary")?;
            report.broken += total("captures", &format!("cut = 1 AND size <= {limit}"))?;
            report.over_limit = total("captures", &format!("cut IN (0, 1) AND size > {limit}"))?;
            report.origins =
                total("origins", &format!("(cut = 0 AND size = 0) OR (cut = 1 AND size > {limit})"))?;
            report.has_sound_captures = report.origins > 0
                || database.prepare("SELECT 1 FROM captures WHERE path = ?")?.exists([TDMREP_PATH])?;
            Ok(report)
        })
    }

    /// Returns the `count` largest body sizes, largest first. A body is listed once for each capture that
    /// has it. Truncated bodies are left out.
    pub(super) fn largest_sizes(&self, count: usize) -> Result<Vec<usize>> {
        let count = count.min(self.body_count as usize);
        let query =
            format!("SELECT size, captures FROM totals WHERE cut = 0 ORDER BY size DESC LIMIT {count}");
        let mut sizes = Vec::new();
        self.query(|database| {
            for_each_row(database, &query, |row| {
                let size: u32 = row.get(0)?;
                let captures: u32 = row.get(1)?;
                sizes
                    .extend(std::iter::repeat_n(size as usize, (captures as usize).min(count - sizes.len())));
                Ok(())
            })
        })?;
        Ok(sizes)
    }

    #[cfg(feature = "reports")]
    pub(super) fn is_redirect_target(&self, address: Address<'_>) -> Result<bool> {
        if !self.has_redirect_targets {
            return Ok(false);
        }
        let query = "SELECT 1 FROM targets WHERE origin = ? AND path = ? AND of_tdmrep = 0";
        self.query(|database| {
            database.prepare_cached(query)?.exists((text(address.origin), text(address.path)))
        })
    }

    /// The next `count` origins after `after` that have a capture of their robots.txt which is not broken
    /// under the size limit `limit`.
    #[cfg(feature = "reports")]
    pub(super) fn origins_after(&self, after: &str, count: usize, limit: usize) -> Result<Vec<String>> {
        self.query(|database| {
            let mut statement =
                database.prepare_cached("SELECT * FROM captures WHERE origin > ? ORDER BY origin")?;
            let mut rows = statement.query([after])?;
            let mut origins = Vec::<String>::new();
            while origins.len() < count
                && let Some(columns) = rows.next()?
            {
                let row = self.legacy.correct(CaptureRow::read(columns)?);
                let is_sound = row.status != BROKEN_STATUS && !row.ends_before(limit);
                let is_new = origins.last().is_none_or(|last| last.as_bytes() != row.address.origin);
                if is_new && is_sound && row.address.is_robots_txt() {
                    origins.push(String::from_utf8_lossy(row.address.origin).into_owned());
                }
            }
            Ok(origins)
        })
    }
}

/// Whether `path` still names the open `file`.
pub(crate) fn is_still_at(file: &File, path: &Path) -> bool {
    let stamp = |metadata: std::fs::Metadata| (metadata.len(), metadata.modified().ok());
    file.metadata().map(stamp).ok() == path.metadata().map(stamp).ok()
}

/// Returns the number of captures that were found broken while the index was built, and the first few
/// stored messages that apply under the size limit `max_size`. A message with `size = -1` was stored when
/// its capture was read, and applies under every limit.
pub(super) fn stored_faults(database: &Connection, max_size: i64) -> rusqlite::Result<LoadReport> {
    let mut report =
        LoadReport { broken: query_count(database, "SELECT broken FROM summary")?, ..LoadReport::default() };
    let query = format!(
        "SELECT source, position, message FROM faults WHERE size <= {max_size} ORDER BY 1, 2 LIMIT {MAX_NAMED}"
    );
    for_each_row(database, &query, |row| {
        // Version 1 of the index did not remove passwords from its messages, so remove them now.
        let message = without_userinfo(row.get_ref(2)?.as_bytes().map_err(damage)?);
        let position = CapturePosition { source: row.get(0)?, offset: row.get(1)? };
        report.name_fault(position, String::from_utf8_lossy(&message).into_owned());
        Ok(())
    })?;
    Ok(report)
}

/// Adds to `wanted` the pages to which the index's captures redirect or refer.
pub(super) fn want_pages(database: &Connection, wanted: &WantedPages) -> rusqlite::Result<()> {
    let query = "SELECT origin, path, NULL FROM targets
                 UNION ALL SELECT original_origin, original_path, payload FROM revisits";
    let mut path = Vec::new();
    for_each_row(database, query, |row| {
        if let Some(address) = address_at(row, 0)? {
            wanted.want(Address::canonical(address.origin, address.path, &mut path), row.get(2)?);
        }
        Ok(())
    })
}

/// The prepared statements of one connection, for a series of look-ups.
pub(super) struct IndexLookups<'c> {
    pub(super) file: &'c IndexFile,
    rows_from: CachedStatement<'c>,
    row_before: CachedStatement<'c>,
    body_by_id: CachedStatement<'c>,
    /// It is `None` if the index has no expected counts.
    expected_count: Option<CachedStatement<'c>>,
    decompressor: &'c mut Decompressor<'static>,
    body: &'c mut Vec<u8>,
}

impl<'c> IndexLookups<'c> {
    /// `connection` must be one of `file`'s.
    pub(super) fn new(file: &'c IndexFile, connection: &'c mut IndexConnection) -> Result<Self> {
        let database = &connection.database;
        let prepare = |query| database.prepare_cached(query).map_err(|error| unreadable(&file.name, &error));
        Ok(Self {
            file,
            rows_from: prepare(
                "SELECT * FROM captures WHERE (origin, path) >= (?, ?) ORDER BY origin, path, time, source, position",
            )?,
            row_before: prepare(
                "SELECT * FROM captures WHERE (origin, path) < (?, ?) ORDER BY origin DESC, path DESC LIMIT 1",
            )?,
            body_by_id: prepare("SELECT zstd FROM bodies WHERE id = ?")?,
            expected_count: match file.expected_counts {
                ExpectedCounts::Filled => {
                    Some(prepare("SELECT captures FROM expected_counts WHERE origin = ? AND path = ?")?)
                }
                ExpectedCounts::Absent | ExpectedCounts::Empty => None,
            },
            decompressor: &mut connection.decompressor,
            body: &mut connection.body,
        })
    }

    /// Gives `visit` each capture of an address.
    pub(super) fn captures(
        &mut self,
        address: Address<'_>,
        mut visit: impl FnMut(CaptureRow<'_>),
    ) -> Result<()> {
        let file = self.file;
        let mut visit = |row: CaptureRow<'_>| visit(file.legacy.correct(row));
        let read = if file.legacy.is_legacy && address.is_page() {
            self.visit_any_spelling(address, &mut visit)
        } else {
            self.visit_exact(address, &mut visit)
        };
        read.map_err(|error| unreadable(&file.name, &error))
    }

    /// Visits the captures stored under exactly this address.
    ///
    /// The next row is read too, and so is the previous row if there is no match. If corruption has changed
    /// a capture's key, the capture then fails its checksum instead of silently going missing. Damage to a page's
    /// header can hide whole rows, so the captures are also counted.
    fn visit_exact(
        &mut self,
        address: Address<'_>,
        visit: &mut dyn FnMut(CaptureRow<'_>),
    ) -> rusqlite::Result<()> {
        let key = || (text(address.origin), text(address.path));
        let mut rows = self.rows_from.query(key())?;
        let mut count = 0;
        while let Some(row) = rows.next()?.map(CaptureRow::read).transpose()?
            && row.address == address
        {
            count += 1;
            visit(row);
        }
        if count == 0 {
            self.row_before.query_row(key(), |columns| CaptureRow::read(columns).map(drop)).optional()?;
        }
        if let Some(statement) = &mut self.expected_count
            && let Some(expected) = statement.query_row(key(), |row| row.get::<_, i64>(0)).optional()?
            && count != expected
        {
            return Err(missing_captures());
        }
        Ok(())
    }

    /// Visits the captures of a page in a version 1 index, whose paths may have any percent-encoding.
    ///
    /// Tools do not normally escape letters, digits or slashes. So this scans the rows that share the
    /// path's leading run of those characters, and compares the canonical form of each row's path.
    fn visit_any_spelling(
        &mut self,
        address: Address<'_>,
        visit: &mut dyn FnMut(CaptureRow<'_>),
    ) -> rusqlite::Result<()> {
        let plain_length =
            address.path.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'/').count();
        let prefix = &address.path[..plain_length];
        let mut rows = self.rows_from.query((text(address.origin), text(prefix)))?;
        let mut path = Vec::new();
        while let Some(row) = rows.next()?.map(CaptureRow::read).transpose()?
            && row.address.origin == address.origin
            && row.address.path.starts_with(prefix)
        {
            if Address::canonical(row.address.origin, row.address.path, &mut path) == address {
                visit(row);
            }
        }
        Ok(())
    }

    /// Reads and decompresses a body.
    pub(super) fn body(&mut self, id: u32) -> Result<&[u8]> {
        let read = |row: &rusqlite::Row<'_>| {
            decompress_body(self.decompressor, row.get_ref(0)?.as_blob().map_err(damage)?, self.body)
        };
        self.body_by_id.query_row([id], read).map_err(|error| unreadable(&self.file.name, &error))?;
        Ok(self.body)
    }
}
