//! Lets the workers read a table's file in parallel, on the guess that every row is one line.
//!
//! A line feed inside quotes does not end a row, so a table can normally be cut only by scanning it from its
//! start, under the lock on the input. Here the framer cuts at any line feed without reading the rows. Each
//! worker reads its own chunk and checks the guess, and the workers then confirm their chunks in order.
//!
//! If a chunk has a row of several lines, that chunk and all the later ones are left empty. The framer then
//! goes back to the end of the confirmed chunks, and scans from there.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::row_end::single_line_rows;
use crate::input::io::Reader;
use crate::input::io::chunk::{Chunk, count_lines, length_of_lines_at};
use crate::util::pipeline::Sequencer;

/// One stretch of a file that is being cut by guessing.
pub(super) struct Speculation {
    confirmed: Arc<ConfirmedChunks>,
    delimiter: u8,
    /// Where in the file the next chunk starts.
    next_offset: u64,
    /// How many chunks have been handed out.
    chunks: u64,
}

/// What the workers have confirmed so far. The atomics change only during a turn at `next_line`.
struct ConfirmedChunks {
    /// The number of the line that starts at `end`.
    next_line: Sequencer<u64>,
    /// Where in the file the last confirmed chunk ends.
    end: AtomicU64,
    has_wrong_guess: AtomicBool,
}

/// A chunk's place in the order of confirmation. Dropping it gives up that place, so that later chunks do not
/// wait for ever for a chunk that could not be read.
struct Ticket {
    confirmed: Arc<ConfirmedChunks>,
    /// It is `None` once the ticket has been used.
    number: Option<u64>,
}

impl Speculation {
    /// Starts at the reader's position, which must be the start of the row on line `line`. Returns `None` unless
    /// the input is an uncompressed file with more to read.
    pub(super) fn start(reader: &Reader<'_>, line: u64, delimiter: u8) -> Option<Self> {
        let (_, offset) = reader.position_in_file().filter(|_| !reader.is_drained())?;
        let confirmed = ConfirmedChunks {
            next_line: Sequencer::new(line),
            end: AtomicU64::new(offset),
            has_wrong_guess: AtomicBool::new(false),
        };
        Some(Self { confirmed: Arc::new(confirmed), delimiter, next_offset: offset, chunks: 0 })
    }

    /// Leaves the next `size` bytes or so to the worker that takes `chunk`. Returns false if the speculation must
    /// [end](Self::end), because a guess was wrong or no line feed was found.
    pub(super) fn cut(
        &mut self,
        reader: &mut Reader<'_>,
        chunk: &mut Chunk,
        size: usize,
    ) -> io::Result<bool> {
        self.skip_confirmed(reader);
        let Some((file, _)) = reader.position_in_file() else { return Ok(false) };
        if self.confirmed.has_wrong_guess.load(Relaxed) {
            return Ok(false);
        }
        let start = self.next_offset;
        let Some(length) = length_of_lines_at(file, start, size)? else { return Ok(false) };
        let file = file.clone();
        let delimiter = self.delimiter;
        let ticket = Ticket { confirmed: self.confirmed.clone(), number: Some(self.chunks) };
        chunk.defer(Box::new(move |chunk| {
            chunk.read_lines_at(&file, start, length)?;
            ticket.confirm(chunk, start, delimiter);
            Ok(())
        }));
        self.next_offset += length as u64;
        self.chunks += 1;
        Ok(true)
    }

    /// Waits for the chunks that were handed out, and moves `reader` to the end of those that were confirmed.
    /// Returns the number of the line that starts there.
    pub(super) fn end(self, reader: &mut Reader<'_>) -> u64 {
        let mut line = 0;
        self.confirmed.next_line.turn(self.chunks).take(|next_line| line = *next_line);
        self.skip_confirmed(reader);
        line
    }

    fn skip_confirmed(&self, reader: &mut Reader<'_>) {
        if let Some((_, position)) = reader.position_in_file() {
            reader.skip_in_file((self.confirmed.end.load(Relaxed) - position) as usize);
        }
    }
}

impl Ticket {
    /// Numbers the lines of `chunk`, which was read from the offset `start`. The chunk is emptied instead unless
    /// it directly follows the confirmed chunks and each of its lines is a row.
    fn confirm(mut self, chunk: &mut Chunk, start: u64, delimiter: u8) {
        let Some(number) = self.number.take() else { return };
        let ConfirmedChunks { next_line, end, has_wrong_guess } = &*self.confirmed;
        let turn = next_line.turn(number);
        let length = chunk.bytes().len();
        let has_single_lines = single_line_rows(chunk.bytes(), delimiter) == length;
        let lines = count_lines(chunk.bytes());
        turn.take(|next_line| {
            if has_single_lines && end.load(Relaxed) == start {
                chunk.first_line = *next_line;
                *next_line += lines;
                end.store(start + length as u64, Relaxed);
            } else {
                chunk.clear();
                has_wrong_guess.store(true, Relaxed);
            }
        });
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if let Some(number) = self.number {
            drop(self.confirmed.next_line.turn(number));
        }
    }
}
