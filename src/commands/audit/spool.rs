//! The *spool*: temporary storage for the records of an analysis that needs the whole log.
//!
//! This is the first half of a partitioned (Grace) hash aggregation. Each worker appends records to
//! one of a fixed number of partitions, chosen by a hash of the record's key. Afterwards all records
//! with one key are in one partition, so an analysis holds only one partition's keys in memory at a
//! time. A small log stays in memory, and a large one goes to a temporary file for each worker.

use std::fs::File;
use std::io::{self, IoSlice, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::input::io::read_exact_at;
use crate::util::error::{Error, Result};
use crate::util::pipeline::Cancellation;

/// How many partitions a spool has.
pub(super) const PARTITIONS: usize = 128;
/// A writer moves its records to its file whenever it holds this many bytes.
const MAX_BUFFERED_BYTES: usize = 2 << 20;
/// At most this many threads read a spool. Each holds one partition's keys, so more threads would multiply
/// the memory in use.
const MAX_THREADS: usize = 8;
const FILE_DESCRIPTION: &str = "the audit's temporary file (TMPDIR chooses its folder)";

/// The place in a writer's file of some whole records of one partition.
#[derive(Clone, Copy)]
struct Extent {
    offset: u64,
    length: usize,
}

/// One worker's share of a spool. Writing takes no lock.
pub(super) struct SpoolWriter {
    buffers: Vec<Vec<u8>>,
    buffered_bytes: usize,
    extents: Vec<Vec<Extent>>,
    file: Option<File>,
    file_length: u64,
    /// The first failure to write, which [`Spool::new`] reports.
    error: Option<io::Error>,
}

impl Default for SpoolWriter {
    fn default() -> Self {
        Self {
            buffers: vec![Vec::new(); PARTITIONS],
            buffered_bytes: 0,
            extents: vec![Vec::new(); PARTITIONS],
            file: None,
            file_length: 0,
            error: None,
        }
    }
}

impl SpoolWriter {
    /// Appends one record, which is the concatenation of `pieces`, to the partition of `key_hash`.
    #[inline]
    pub(super) fn push(&mut self, key_hash: u64, pieces: &[&[u8]]) {
        // Hash tables use the lowest and the highest bits, so the partition comes from the middle.
        let buffer = &mut self.buffers[(key_hash >> 32) as usize % PARTITIONS];
        for piece in pieces {
            buffer.extend_from_slice(piece);
            self.buffered_bytes += piece.len();
        }
        if self.buffered_bytes >= MAX_BUFFERED_BYTES {
            self.flush();
        }
    }

    #[cold]
    fn flush(&mut self) {
        if self.error.is_none() {
            self.error = self.write_buffers().err();
        }
        for buffer in &mut self.buffers {
            // Shrink a buffer that grew large earlier and is now mostly unused.
            let used = buffer.len();
            buffer.clear();
            if buffer.capacity() > 4 * used {
                buffer.shrink_to(used);
            }
        }
        self.buffered_bytes = 0;
    }

    fn write_buffers(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        let mut slices = Vec::with_capacity(PARTITIONS);
        for (buffer, extents) in self.buffers.iter().zip(&mut self.extents) {
            if !buffer.is_empty() {
                slices.push(IoSlice::new(buffer));
                extents.push(Extent { offset: self.file_length, length: buffer.len() });
                self.file_length += buffer.len() as u64;
            }
        }
        // One large write lets the system allocate its page cache in large pieces, which is much faster.
        let mut unwritten = &mut slices[..];
        while !unwritten.is_empty() {
            match file.write_vectored(unwritten)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => IoSlice::advance_slices(&mut unwritten, count),
            }
        }
        Ok(())
    }

    fn read(&self, partition: usize, visit: &mut dyn FnMut(&[u8])) -> Result<()> {
        if let Some(file) = &self.file {
            let mut block = Vec::new();
            for &extent in &self.extents[partition] {
                block.resize(extent.length, 0);
                read_exact_at(file, &mut block, extent.offset)
                    .map_err(|error| Error::read_io(FILE_DESCRIPTION, error))?;
                visit(&block);
            }
        }
        visit(&self.buffers[partition]);
        Ok(())
    }
}

/// The records of all workers, ready to be read. Their order within a partition is arbitrary.
pub(super) struct Spool {
    writers: Vec<SpoolWriter>,
}

impl Spool {
    /// Fails if any of the writers could not write its file.
    pub(super) fn new(writers: impl IntoIterator<Item = SpoolWriter>) -> Result<Self> {
        let writers: Vec<_> = writers.into_iter().collect();
        match writers.iter().find_map(|writer| writer.error.as_ref()) {
            Some(error) => Err(Error::write(FILE_DESCRIPTION, error)),
            None => Ok(Self { writers }),
        }
    }

    /// The size of all records.
    pub(super) fn bytes(&self) -> u64 {
        self.writers.iter().map(|writer| writer.file_length + writer.buffered_bytes as u64).sum()
    }

    /// Calls `visit` with each block of a partition. A block holds whole records.
    pub(super) fn read(&self, partition: usize, mut visit: impl FnMut(&[u8])) -> Result<()> {
        self.writers.iter().try_for_each(|writer| writer.read(partition, &mut visit))
    }

    /// Calls `visit` with a state and each block of a partition, and returns the states.
    ///
    /// One frequent key can fill a partition so full that the other threads would wait for it. Such a partition
    /// is shared among several threads, each of which has its own state.
    pub(super) fn fold<S: Default + Send>(
        &self,
        partition: usize,
        visit: impl Fn(&mut S, &[u8]) + Sync,
    ) -> Result<Vec<S>> {
        let extents = self.writers.iter().flat_map(|writer| &writer.extents[partition]);
        let bytes: u64 = extents.map(|extent| extent.length as u64).sum();
        let threads = if bytes > self.bytes() / 4 { self.writers.len() } else { 1 };
        for_each_task(self.writers.len(), threads, |state, writer| {
            self.writers[writer].read(partition, &mut |block| visit(state, block))
        })
    }
}

impl Drop for Spool {
    /// Closing a large temporary file takes long, because the system frees its pages. So the files are closed
    /// in parallel. If the system refuses a thread, this thread closes that file.
    fn drop(&mut self) {
        std::thread::scope(|scope| {
            for file in self.writers.iter_mut().filter_map(|writer| writer.file.take()) {
                let _ = std::thread::Builder::new().spawn_scoped(scope, move || drop(file));
            }
        });
    }
}

/// Calls `work` once for each partition, on up to `threads` threads, and returns each thread's state.
pub(super) fn for_each_partition<S: Default + Send>(
    threads: usize,
    work: impl Fn(&mut S, usize) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    for_each_task(PARTITIONS, threads, work)
}

/// Calls `work` once for each number below `tasks`, on up to `threads` threads, and returns each thread's state.
fn for_each_task<S: Default + Send>(
    tasks: usize,
    threads: usize,
    work: impl Fn(&mut S, usize) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    let next = AtomicUsize::new(0);
    let cancellation = Cancellation::current();
    let run = || {
        let mut state = S::default();
        loop {
            let task = next.fetch_add(1, Ordering::Relaxed);
            if task >= tasks {
                return Ok(state);
            }
            cancellation.check()?;
            work(&mut state, task)?;
        }
    };
    std::thread::scope(|scope| {
        // If the system refuses a thread, the others take its share.
        let helpers: Vec<_> = (1..threads.min(MAX_THREADS))
            .filter_map(|_| std::thread::Builder::new().spawn_scoped(scope, run).ok())
            .collect();
        let mut states = vec![run()];
        for helper in helpers {
            states.push(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        states.into_iter().collect()
    })
}

/// Reads the fields of a record in the order in which they were written.
///
/// The methods panic at the end of the block, which can only happen if a reader and its writer disagree.
pub(super) struct FieldReader<'b>(pub(super) &'b [u8]);

impl<'b> FieldReader<'b> {
    #[inline]
    pub(super) fn bytes(&mut self, length: usize) -> &'b [u8] {
        let (field, rest) = self.0.split_at(length);
        self.0 = rest;
        field
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self) -> [u8; N] {
        let mut array = [0; N];
        array.copy_from_slice(self.bytes(N));
        array
    }

    #[inline]
    pub(super) fn u16(&mut self) -> u16 {
        u16::from_le_bytes(self.array())
    }

    #[inline]
    pub(super) fn u32(&mut self) -> u32 {
        u32::from_le_bytes(self.array())
    }

    #[inline]
    pub(super) fn u64(&mut self) -> u64 {
        u64::from_le_bytes(self.array())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_record_comes_back_in_the_partition_of_its_key() {
        const RECORDS: u64 = 700_000;
        let mut writers = [SpoolWriter::default(), SpoolWriter::default()];
        for number in 0..RECORDS {
            writers[usize::from(number % 10 == 0)].push(number << 32, &[&number.to_le_bytes()]);
        }
        assert!(writers[0].file.is_some() && writers[1].file.is_none());
        let spool = Spool::new(writers).unwrap();
        let found = for_each_partition(3, |numbers: &mut Vec<u64>, partition| {
            spool.read(partition, |block| {
                for record in block.chunks(8) {
                    let number = FieldReader(record).u64();
                    assert_eq!(number as usize % PARTITIONS, partition);
                    numbers.push(number);
                }
            })
        });
        let mut numbers = found.unwrap().concat();
        numbers.sort_unstable();
        assert!(numbers.into_iter().eq(0..RECORDS));
    }

    #[test]
    fn a_partition_that_holds_most_records_is_shared_among_threads() {
        let mut writers = [SpoolWriter::default(), SpoolWriter::default()];
        for number in 0..600_000_u64 {
            writers[number as usize % 2].push(0, &[&number.to_le_bytes()]);
        }
        writers[0].push(1 << 32, &[b"other"]);
        let spool = Spool::new(writers).unwrap();
        let sizes =
            |partition| spool.fold(partition, |size: &mut usize, block| *size += block.len()).unwrap();
        assert_eq!(sizes(0).len(), 2);
        assert_eq!(sizes(0).iter().sum::<usize>(), 600_000 * 8);
        assert_eq!(sizes(1), [5]);
    }
}
