//! Chunks, the pieces of an input that workers parse in parallel, and the framer that cuts text at lines.
//!
//! A chunk holds whole records only. Finding where records end is called framing, and each format has a
//! [`Framer`] for it.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::time::Duration;

use super::file::changed_while_reading;
use super::{Reader, read_at, read_exact_at, refuse_compressed_data};
use crate::util::reason::Detail;

/// The usual size of a chunk. A chunk of this size and its output rows fit in one core's L2 cache.
pub(crate) const CHUNK_SIZE: usize = 128 << 10;
/// Parquet is cut by rows and not by bytes, so each row counts as this many bytes of the chunk size.
pub(crate) const CHUNK_BYTES_PER_ROW: usize = 32;
/// The default limit for one record of a list or a log.
pub(crate) const RECORD_LIMIT: usize = 1 << 20;

/// Some whole records of one input. They are either lines, each with its line end, or listed [`Item`]s.
#[derive(Default)]
pub(crate) struct Chunk {
    /// Only the first `length` bytes are in use. The rest are kept so that they need not be zeroed again.
    buffer: Vec<u8>,
    length: usize,
    deferred: Option<DeferredRead>,
    /// The line number of the first line. It is known for the first chunk of an input, and for every
    /// chunk of a table. Other chunks are numbered later, once the lines before them have been counted.
    pub(crate) first_line: u64,
    items: Vec<Item>,
    /// Whether the records are text, so that compressed data among them is an error.
    pub(crate) is_text: bool,
}

/// Work that fills a chunk. A framer leaves it to the worker, so that it is done outside the lock on the
/// input.
type DeferredRead = Box<dyn FnOnce(&mut Chunk) -> io::Result<()> + Send>;

/// One record of a format whose records are not lines.
#[derive(Clone, Debug)]
pub(crate) struct Item {
    /// Where the record is in the chunk's bytes.
    pub(crate) range: Range<usize>,
    /// The line on which the record starts.
    pub(crate) line: u64,
    /// Set if the framer already knows that the record is invalid.
    pub(crate) flaw: Option<Detail>,
}

impl Chunk {
    pub(crate) fn clear(&mut self) {
        self.length = 0;
        self.deferred = None;
        self.is_text = false;
        self.items.clear();
    }

    /// Leaves the filling of the chunk to [`load`](Self::load).
    pub(crate) fn defer(&mut self, fill: DeferredRead) {
        self.deferred = Some(fill);
    }

    /// Does any reading that the framer deferred. A worker calls this before it looks at the chunk.
    pub(crate) fn load(&mut self) -> io::Result<()> {
        match self.deferred.take() {
            Some(fill) => fill(self),
            None => Ok(()),
        }
    }

    /// Fails if the chunk should be text but has compressed data in it.
    pub(crate) fn check_text(&self) -> io::Result<()> {
        if self.is_text { refuse_compressed_data(self.bytes()) } else { Ok(()) }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    /// The listed records. There are none in a chunk of lines.
    pub(crate) fn items(&self) -> &[Item] {
        &self.items
    }

    /// Whether the chunk has reached `size`. Each item counts as a byte, so that empty items fill it too.
    pub(crate) fn is_full(&self, size: usize) -> bool {
        self.length + self.items.len() >= size
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.spare_bytes(bytes.len()).copy_from_slice(bytes);
        self.length += bytes.len();
    }

    /// Lists as an item the bytes that were pushed since the previous item.
    pub(crate) fn end_item(&mut self, line: u64, flaw: Option<Detail>) {
        let start = self.items.last().map_or(0, |item| item.range.end);
        self.items.push(Item { range: start..self.length, line, flaw });
    }

    /// Reads until the chunk has `size` bytes, the input ends, or a pipe has nothing more for now.
    pub(crate) fn read_up_to(&mut self, reader: &mut Reader<'_>, size: usize) -> io::Result<()> {
        while self.length < size && self.read_once(reader, size - self.length)? > 0 {
            if reader.buffered().is_empty() && reader.is_stalled(Duration::ZERO) {
                break;
            }
        }
        Ok(())
    }

    /// Keeps the first `length` bytes, and returns the rest to `reader` to be read again.
    pub(crate) fn give_back(&mut self, reader: &mut Reader<'_>, length: usize) {
        reader.unread(&self.bytes()[length..]);
        self.length = length;
    }

    /// Appends up to `limit` bytes with one read, and returns how many.
    fn read_once(&mut self, reader: &mut Reader<'_>, limit: usize) -> io::Result<usize> {
        let count = reader.read(self.spare_bytes(limit))?;
        self.length += count;
        Ok(count)
    }

    /// Fills the chunk with `length` bytes of whole lines from `offset` in a file.
    pub(crate) fn read_lines_at(&mut self, file: &File, offset: u64, length: usize) -> io::Result<()> {
        read_exact_at(file, self.spare_bytes(length), offset)?;
        self.length += length;
        // The framer saw a line feed at this position, so if it is gone the file has changed.
        if self.bytes().ends_with(b"\n") { Ok(()) } else { Err(changed_while_reading()) }
    }

    /// Removes the NUL bytes at the start, which log rotation can leave in any number before a line.
    fn drop_leading_nuls(&mut self) {
        let nuls = self.bytes().iter().take_while(|&&byte| byte == 0).count();
        self.buffer.copy_within(nuls..self.length, 0);
        self.length -= nuls;
    }

    /// The `count` bytes after the ones in use.
    fn spare_bytes(&mut self, count: usize) -> &mut [u8] {
        if self.buffer.len() < self.length + count {
            self.buffer.resize(self.length + count, 0);
        }
        &mut self.buffer[self.length..self.length + count]
    }
}

/// Finds the record boundaries of one input. It runs under the lock on the input, so it should do no
/// more than that.
pub(crate) trait Framer: Send {
    /// Puts about `size` bytes of records in the empty `chunk`, or fewer if a pipe has no more for now.
    /// Returns false if the input has no records left.
    fn cut(&mut self, reader: &mut Reader<'_>, chunk: &mut Chunk, size: usize) -> io::Result<bool>;
}

/// Frames lines that end in LF, CRLF or CR.
pub(crate) struct Lines {
    /// The most bytes in a line. A longer line is truncated, but stays over the limit, so that the worker
    /// still reports it as too long.
    pub(crate) limit: usize,
    /// Whether the workers may read the chunks of an uncompressed file themselves. The framer then never
    /// sees those bytes.
    pub(crate) may_defer: bool,
}

impl Framer for Lines {
    fn cut(&mut self, reader: &mut Reader<'_>, chunk: &mut Chunk, size: usize) -> io::Result<bool> {
        if self.may_defer && defer_reading(reader, chunk, size)? {
            return Ok(true);
        }
        self.read(reader, chunk, size)?;
        Ok(chunk.length > 0)
    }
}

impl Lines {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, may_defer: true }
    }

    /// Reads at least one whole line into `chunk`, unless the input has ended.
    fn read(&self, reader: &mut Reader<'_>, chunk: &mut Chunk, size: usize) -> io::Result<()> {
        let mut whole_lines_end = 0;
        while whole_lines_end == 0 || (chunk.length < size && !reader.is_stalled(Duration::ZERO)) {
            let length_before = chunk.length;
            let wanted = if length_before < size { size - length_before } else { size };
            if chunk.read_once(reader, wanted)? == 0 {
                if !matches!(chunk.bytes().last(), None | Some(b'\n' | b'\r')) {
                    chunk.push(b"\n");
                }
                return Ok(());
            }
            // A CR at the very end may be the first half of a CRLF. It is not counted as a line end now,
            // and the next search starts one byte early to see it again.
            let search_start = length_before.saturating_sub(1);
            let new_bytes = &chunk.bytes()[search_start..];
            if let Some(at) =
                memchr::memrchr2(b'\n', b'\r', new_bytes.strip_suffix(b"\r").unwrap_or(new_bytes))
            {
                whole_lines_end = search_start + at + 1;
            }

            if whole_lines_end == 0 {
                chunk.drop_leading_nuls();
                if chunk.length > self.limit && !chunk.bytes().ends_with(b"\r") {
                    skip_line(reader)?;
                    chunk.push(b"\n");
                    return Ok(());
                }
            }
        }
        chunk.give_back(reader, whole_lines_end);
        Ok(())
    }
}

/// Defers reading the chunk to the worker. Returns false if the input is not an uncompressed file, or if the
/// chunk's end is not found.
fn defer_reading(reader: &mut Reader<'_>, chunk: &mut Chunk, size: usize) -> io::Result<bool> {
    let Some((file, start)) = reader.position_in_file().filter(|_| !reader.is_drained()) else {
        return Ok(false);
    };
    let Some(length) = length_of_lines_at(file, start, size)? else { return Ok(false) };
    let file = file.clone();
    chunk.defer(Box::new(move |chunk| chunk.read_lines_at(&file, start, length)));
    reader.skip_in_file(length);
    Ok(true)
}

/// The length of the lines from `start` in a file that make a chunk of at least `size` bytes. One small read
/// finds the first line feed after that size. Returns `None` if that read finds none.
pub(crate) fn length_of_lines_at(file: &File, start: u64, size: usize) -> io::Result<Option<usize>> {
    let mut probe = [0; 2048];
    let count = read_at(file, &mut probe, start + size as u64)?;
    Ok(memchr::memchr(b'\n', &probe[..count]).map(|line_feed| size + line_feed + 1))
}

/// Consumes the rest of a line and its line end, without holding the line in memory.
pub(crate) fn skip_line(reader: &mut Reader<'_>) -> io::Result<()> {
    loop {
        let bytes = reader.fill_buf()?;
        if bytes.is_empty() {
            return Ok(());
        }
        let Some(at) = memchr::memchr2(b'\n', b'\r', bytes) else {
            let length = bytes.len();
            reader.consume(length);
            continue;
        };
        let is_return = bytes[at] == b'\r';
        reader.consume(at + 1);
        if is_return && reader.fill_buf()?.starts_with(b"\n") {
            reader.consume(1);
        }
        return Ok(());
    }
}

/// If the buffered bytes start with a line that is over [`RECORD_LIMIT`], truncates that line to just over
/// the limit, so that format detection can see the lines after it. Returns whether it did.
pub(crate) fn shorten_long_line(reader: &mut Reader<'_>) -> io::Result<bool> {
    let Some(start) = reader.buffered().get(..RECORD_LIMIT + 8) else { return Ok(false) };
    if memchr::memchr2(b'\n', b'\r', start).is_some() {
        return Ok(false);
    }
    let mut line = start.to_vec();
    reader.consume(line.len());
    skip_line(reader)?;
    // Add a line end only if more follows. The file's last line may have had none, and `unread` must not be
    // given more bytes than were consumed.
    if !reader.fill_buf()?.is_empty() {
        line.push(b'\n');
    }
    reader.unread(&line);
    reader.has_truncated_first_line = true;
    Ok(true)
}

/// How many line ends `text` has. A CRLF counts as one, so `text` must not stop in the middle of one.
pub(crate) fn count_lines(text: &[u8]) -> u64 {
    /// A block's count fits in a byte, which lets the compiler vectorise the inner loop.
    const BLOCK: usize = 224;
    let Some((&last, all_but_last)) = text.split_last() else { return 0 };
    let mut total = u64::from(last == b'\n' || last == b'\r');
    for (block, following) in all_but_last.chunks(BLOCK).zip(text[1..].chunks(BLOCK)) {
        let mut count = 0u8;
        for (&byte, &next) in block.iter().zip(following) {
            count += u8::from((byte == b'\n') | ((byte == b'\r') & (next != b'\n')));
        }
        total += u64::from(count);
    }
    total
}

/// The lines of `text`. Each is given twice: without its line end, and with it.
pub(crate) fn split_lines(mut text: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let end = memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len());
        let line_end_length = if text[end..].starts_with(b"\r\n") { 2 } else { 1 };
        let (with_line_end, rest) = text.split_at(text.len().min(end + line_end_length));
        text = rest;
        Some((&with_line_end[..end], with_line_end))
    })
}
