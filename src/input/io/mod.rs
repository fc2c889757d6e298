//! Finds and opens files, and cuts their bytes into chunks of whole records.
//!
//! Everything that crawlsift reads passes through these steps, whether it is a log, a collection of
//! robots.txt files or a sitemap:
//!
//! 1. [`list_files`] walks the folders among the paths that the user gave.
//! 2. [`Members`] decompresses one file and, if it is an archive, gives each file inside it.
//! 3. [`decode_text`] converts UTF-16 or a declared encoding to UTF-8.
//! 4. A [`Framer`](chunk::Framer) cuts the text into chunks, which workers parse in parallel.
//!
//! [`InputWalker`] does the first three steps for all the inputs of a run, in order.

mod archive;
pub(crate) mod chunk;
mod compression;
mod encoding;
mod errors;
mod file;
pub(crate) mod folder;
pub(crate) mod http;
mod input;
mod members;
mod read_ahead;
mod reader;
mod tar;
mod walker;
pub(crate) mod warc;
#[cfg(feature = "xlsx")]
mod xlsx;
mod zip;

#[cfg(feature = "cli")]
pub(crate) use self::archive::is_archive;
pub(crate) use self::archive::{decompress, read_start};
pub(crate) use self::compression::{may_be_compressed, refuse_compressed_data};
pub(crate) use self::encoding::{convert_to_utf8, decode_text};
pub(crate) use self::file::{read_at, read_exact_at};
pub(crate) use self::folder::{Links, StoredFile, list_files};
pub(crate) use self::input::{Input, RereadableInput};
pub(crate) use self::members::{Member, Members, PassedOver, SkipReason};
pub(crate) use self::reader::{Notes, Reader};
pub(crate) use self::walker::InputWalker;

/// The first bytes of an SQLite database, which is how an index of robots.txt files is recognised.
pub(crate) const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
