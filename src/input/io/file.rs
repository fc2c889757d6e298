//! Regular files and temporary files. They are read by position, so that several workers can each read
//! their own part of one file at the same time.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use super::errors::refusal;
use crate::util::pipeline::Cancellation;

/// The most decompressed data that is written to one temporary ("spool") file.
pub(super) const SPOOL_LIMIT: u64 = 8 << 30;

/// Reads from `offset` in `file`, as `pread` does.
pub(crate) fn read_at(file: &File, into: &mut [u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, into, offset);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, into, offset);
}

/// Fills `into` from `offset` in `file`. Fails if the file ends too soon.
pub(crate) fn read_exact_at(file: &File, mut into: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !into.is_empty() {
        let count = read_at(file, into, offset)?;
        if count == 0 {
            return Err(changed_while_reading());
        }
        into = &mut into[count..];
        offset += count as u64;
    }
    Ok(())
}

pub(super) fn changed_while_reading() -> io::Error {
    refusal("it became shorter or was rewritten while it was being read, as in log rotation; read a copy")
}

/// A file that is read to its end, and then checked for having been truncated or rewritten meanwhile.
/// It may grow while it is read.
pub(super) struct WatchedFile {
    pub(super) file: Arc<File>,
    /// Where the next read starts. The caller advances it.
    pub(super) offset: u64,
    initial_length: u64,
    /// The file's first bytes when it was opened. They detect a log that was rotated and has since grown past
    /// its old length.
    initial_bytes: Vec<u8>,
}

impl WatchedFile {
    pub(super) fn new(file: Arc<File>, offset: u64) -> io::Result<Self> {
        let initial_length = file.metadata()?.len();
        let initial_bytes = first_bytes(&file, initial_length.min(1024) as usize)?;
        Ok(Self { file, offset, initial_length, initial_bytes })
    }

    /// Reads at `offset`, without advancing it.
    pub(super) fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = read_at(&self.file, into, self.offset)?;
        // The files in /proc report a length of 0, so they cannot be checked.
        if count == 0 && self.initial_length > 0 {
            let is_shorter = self.file.metadata()?.len() < self.initial_length.max(self.offset);
            if is_shorter || first_bytes(&self.file, self.initial_bytes.len())? != self.initial_bytes {
                return Err(changed_while_reading());
            }
            // Reading by position does not move the file's cursor. Move it now, so that a later program that
            // shares our standard input does not read the same bytes again.
            self.file.seek(SeekFrom::Start(self.offset))?;
        }
        Ok(count)
    }
}

fn first_bytes(file: &File, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    let count = read_at(file, &mut bytes, 0)?;
    bytes.truncate(count);
    Ok(bytes)
}

/// A reader of a file up to the offset `end`. It keeps its own position, and does not move the file's.
#[derive(Clone)]
pub(super) struct FileSection {
    pub(super) file: Arc<File>,
    pub(super) position: u64,
    pub(super) end: u64,
}

impl Read for FileSection {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let wanted = self.end.saturating_sub(self.position).min(into.len() as u64) as usize;
        let count = read_at(&self.file, &mut into[..wanted], self.position)?;
        if count == 0 && wanted > 0 {
            return Err(changed_while_reading());
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for FileSection {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.end.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// A temporary file for data that must be read out of order or more than once. The file has no name, so
/// the system removes it however the run ends.
pub(super) struct SpoolFile {
    file: File,
    bytes_left: u64,
}

impl SpoolFile {
    /// Writing more than `limit` bytes is an error.
    pub(super) fn new(limit: u64) -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile().map_err(Self::explain)?, bytes_left: limit })
    }

    /// Returns the file, to be read from its start.
    pub(super) fn finish(mut self) -> io::Result<WatchedFile> {
        self.file.rewind()?;
        WatchedFile::new(Arc::new(self.file), 0)
    }

    fn explain(error: io::Error) -> io::Error {
        let folder = std::env::temp_dir();
        refusal(format_args!(
            "it needs a temporary file in {} ({error}); set TMPDIR to another folder",
            folder.display()
        ))
    }
}

impl Write for SpoolFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // An audit copies a whole pipe before its first chunk, so a cancellation must stop the copy too.
        Cancellation::current().check().map_err(io::Error::other)?;
        let Some(bytes_left) = self.bytes_left.checked_sub(bytes.len() as u64) else {
            let limit = SPOOL_LIMIT >> 30;
            return Err(refusal(format_args!(
                "it unpacks to more than {limit} GiB, the limit for a temporary file; unpack it first"
            )));
        };
        self.bytes_left = bytes_left;
        self.file.write_all(bytes).map_err(Self::explain)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
