//! The header and version of an index file, and helpers for reading one with SQLite.

use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::input::io::SQLITE_MAGIC;
use crate::input::io::http::BODY_LIMIT;
use crate::util::error::{Error, Result};

/// The version that this release writes. Any change to what the tables mean needs a new version.
pub(super) const VERSION: u32 = 2;
pub(super) const APPLICATION_ID: u32 = u32::from_be_bytes(*b"sift");
pub(super) const SCHEMA: &str = include_str!("schema.sql");

/// The length of an SQLite header, whose layout is at <https://www.sqlite.org/fileformat.html>.
const HEADER_LENGTH: usize = 100;

/// Returns whether a file's first bytes are those of an SQLite database with our application id, which
/// SQLite keeps in bytes 68 to 71 of its header.
pub(crate) fn starts_as_index(start: &[u8]) -> bool {
    start.starts_with(SQLITE_MAGIC) && start.get(68..72) == Some(&APPLICATION_ID.to_be_bytes())
}

/// Returns the version of an index. Fails if the file is no index, is truncated, or has an unknown version.
pub(super) fn read_version(mut file: &File, name: &str) -> Result<u32> {
    let unreadable = |error| Error::read_io(name, error);
    let mut header = Vec::new();
    file.rewind().map_err(unreadable)?;
    file.take(HEADER_LENGTH as u64).read_to_end(&mut header).map_err(unreadable)?;
    if !header.starts_with(SQLITE_MAGIC) {
        return Err(Error::format(name, "it is not an index; crawlsift index makes one"));
    }

    let length = file.metadata().map_err(unreadable)?.len();
    let cut_off =
        || Error::read(name, format!("the index is cut off after {length} bytes; get a whole copy"));
    if header.len() < HEADER_LENGTH {
        return Err(cut_off());
    }
    let number_at = |offset: usize| u32::from_be_bytes([0, 1, 2, 3].map(|byte| header[offset + byte]));
    // In SQLite's header, a page size of 1 stands for 65,536.
    let page_size = match u16::from_be_bytes([header[16], header[17]]) {
        1 => 1 << 16,
        size => u64::from(size),
    };
    let page_count = number_at(28);
    let version = number_at(60);

    if length < page_size * u64::from(page_count) {
        return Err(cut_off());
    }
    if !starts_as_index(&header) {
        return Err(Error::format(name, "it is an SQLite database, but not one that crawlsift index made"));
    }
    if !(1..=VERSION).contains(&version) {
        let cause = format!(
            "the index has format version {version}, and this release reads versions up to {VERSION}; \
             use a later crawlsift"
        );
        return Err(Error::format(name, cause));
    }
    Ok(version)
}

/// Opens an index for reading. An index is never changed in place, so this needs no lock or journal.
pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let path = percent_encoding::percent_encode(
        path.as_os_str().as_encoded_bytes(),
        percent_encoding::NON_ALPHANUMERIC,
    );
    let flags =
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Connection::open_with_flags(format!("file:{path}?immutable=1"), flags)
}

/// Makes an `SQLITE_CORRUPT` error for corruption that our own checks found, so that it is handled like the
/// corruption that SQLite finds.
pub(super) fn damage(what: impl Display) -> rusqlite::Error {
    let code = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT);
    rusqlite::Error::SqliteFailure(code, Some(what.to_string()))
}

/// Converts an SQLite error from reading the index `name` into an error for the user.
pub(super) fn unreadable(name: &str, error: &rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen) => Error::read(name, error),
        _ => Error::read(name, format!("the index is corrupt ({error}); get a whole copy or build it again")),
    }
}

/// Fails if the index has lost captures.
///
/// Damage to a page's header can hide rows while every remaining row still passes its checksum. This
/// check finds that, but it has to visit every page of the table.
pub(super) fn verify_capture_count(database: &Connection) -> rusqlite::Result<()> {
    let query = "SELECT captures = (SELECT count(*) FROM captures) FROM summary";
    let is_complete: bool = database.query_one(query, [], |row| row.get(0))?;
    if is_complete { Ok(()) } else { Err(missing_captures()) }
}

pub(super) fn missing_captures() -> rusqlite::Error {
    damage("some captures are missing")
}

/// Runs a query whose result is one number that is not negative.
pub(super) fn query_count(database: &Connection, query: &str) -> rusqlite::Result<u64> {
    database.query_one(query, [], |row| row.get::<_, i64>(0)).map(|count| count as u64)
}

/// Calls `visit` for each row of a query.
pub(super) fn for_each_row(
    database: &Connection,
    query: &str,
    mut visit: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<()>,
) -> rusqlite::Result<()> {
    let mut statement = database.prepare(query)?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        visit(row)?;
    }
    Ok(())
}

/// Binds bytes as SQL text. Addresses are stored as text, and in SQLite a blob never equals text.
pub(super) fn text(bytes: &[u8]) -> ValueRef<'_> {
    ValueRef::Text(bytes)
}

/// Decompresses a stored body into `body`.
pub(super) fn decompress_body(
    decompressor: &mut zstd::bulk::Decompressor<'_>,
    compressed: &[u8],
    body: &mut Vec<u8>,
) -> rusqlite::Result<()> {
    // A stored body has at most `BODY_LIMIT + 1` bytes, plus the NUL that marks a truncated body.
    let size = match zstd::zstd_safe::get_frame_content_size(compressed) {
        Ok(Some(size)) if size <= BODY_LIMIT as u64 + 2 => size as usize,
        _ => return Err(damage("a body has no valid size")),
    };
    body.clear();
    body.reserve(size);
    decompressor
        .decompress_to_buffer(compressed, body)
        .map_err(|error| damage(format!("a body: {error}")))?;
    Ok(())
}
