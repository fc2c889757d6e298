//! Reads the pages of one column in one row group.
//!
//! A page is usually larger than a batch, so several workers need the same page at about the same time.
//! The first to ask decompresses it, and the others share that copy for as long as any of them holds it.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, Mutex, Weak};

use bytes::Bytes;
use foldhash::HashMap;
use parquet::basic::Compression;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length, SerializedPageReader};
use parquet::schema::types::ColumnDescPtr;

use super::delta::check_delta_strings;
use super::errors::{DECODED_LIMIT, OverDecodedLimit};
use super::streaming_codec::StreamingCodec;
use crate::input::io::read_at;
use crate::util::pipeline::lock;

/// The most entries of a page that may have to be in memory at once. The `parquet` crate uses up to 32 bytes for
/// each.
pub(super) const MAX_ENTRIES: usize = DECODED_LIMIT / 32;

/// The bytes of a Parquet file. The crate's own reader for a `File` shares one position among all threads,
/// so this one reads by offset.
#[derive(Debug)]
pub(super) struct ParquetBytes {
    pub(super) file: Arc<File>,
    pub(super) length: u64,
}

pub(super) struct OffsetReader {
    file: Arc<File>,
    offset: u64,
}

impl Read for OffsetReader {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = read_at(&self.file, into, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

impl Length for ParquetBytes {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for ParquetBytes {
    type T = BufReader<OffsetReader>;

    /// The crate calls this to read a page's header, and once to read the file's last 8 bytes.
    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut reader =
            BufReader::with_capacity(1024, OffsetReader { file: self.file.clone(), offset: start });
        let is_page_header = start.saturating_add(8) < self.length;
        // The crate allocates whatever size the header declares, and has no limit of its own.
        if is_page_header
            && declared_page_size(reader.fill_buf()?).is_some_and(|size| size > DECODED_LIMIT as u64)
        {
            return Err(OverDecodedLimit.into());
        }
        Ok(reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        if start.saturating_add(length as u64) > self.length {
            return Err(ParquetError::EOF("a page lies past its end".to_owned()));
        }
        let mut bytes = vec![0; length];
        OffsetReader { file: self.file.clone(), offset: start }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

/// The uncompressed size that a page's header declares.
///
/// The header is in Thrift's compact protocol, and starts with two integer fields: the page's type and this
/// size. Each is the tag 0x15 followed by a zigzag varint.
fn declared_page_size(header: &[u8]) -> Option<u64> {
    let [0x15, _page_type, 0x15, varint @ ..] = header else { return None };
    // Zigzag keeps the sign in the lowest bit, and a valid size is not negative.
    Some(take_varint(&mut &varint[..])? >> 1)
}

/// Consumes an unsigned varint, which has seven bits in each byte, the lowest first.
pub(super) fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// Identifies a page within a file.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
struct PageId {
    group: usize,
    column: usize,
    number: usize,
}

/// A decompressed page. It is `None`, and locked, while the first worker is decompressing it.
type SharedPage = Mutex<Option<Page>>;

/// The decompressed pages that some reader still holds.
#[derive(Debug, Default)]
pub(super) struct PageCache(Mutex<HashMap<PageId, Weak<SharedPage>>>);

impl PageCache {
    fn get_or_insert(&self, id: PageId) -> Arc<SharedPage> {
        let mut pages = lock(&self.0);
        if let Some(page) = pages.get(&id).and_then(Weak::upgrade) {
            return page;
        }
        // Clearing out released pages only when the map would grow keeps the average cost constant.
        if pages.len() == pages.capacity() {
            pages.retain(|_, page| page.strong_count() > 0);
        }
        let page = Arc::default();
        pages.insert(id, Arc::downgrade(&page));
        page
    }
}

/// Reads a column's pages in order, through the file's [`PageCache`].
pub(super) struct SharedPageReader {
    stored: SerializedPageReader<ParquetBytes>,
    cache: Arc<PageCache>,
    next: PageId,
    column: ColumnDescPtr,
    /// If this is set, `stored` leaves the pages compressed.
    codec: Option<StreamingCodec>,
    /// Holding this page and `data_page` keeps them in the cache while they are being decoded.
    dictionary_page: Option<Arc<SharedPage>>,
    data_page: Option<Arc<SharedPage>>,
}

impl SharedPageReader {
    /// `chunk` describes the column numbered `column` in the row group `group`, which has `rows` rows.
    pub(super) fn new(
        bytes: Arc<ParquetBytes>,
        cache: Arc<PageCache>,
        chunk: &ColumnChunkMetaData,
        (group, column): (usize, usize),
        rows: usize,
    ) -> Result<Self> {
        let codec = StreamingCodec::of(chunk.compression());
        let mut chunk = Cow::Borrowed(chunk);
        if codec.is_some() {
            chunk = Cow::Owned(
                chunk.into_owned().into_builder().set_compression(Compression::UNCOMPRESSED).build()?,
            );
        }
        Ok(Self {
            stored: SerializedPageReader::new(bytes, &chunk, rows, None)?,
            cache,
            next: PageId { group, column, number: 0 },
            column: chunk.column_descr_ptr(),
            codec,
            dictionary_page: None,
            data_page: None,
        })
    }

    /// Reads and decompresses the next page, and refuses it if decoding it would take too much memory.
    fn read_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.stored.get_next_page()? else { return Ok(None) };
        if let Some(codec) = self.codec {
            codec.decompress(&mut page)?;
        }
        self.check_entry_count(&page)?;
        check_delta_strings(&page, &self.column)?;
        Ok(Some(page))
    }

    /// Refuses a page whose number of entries would make the crate allocate too much.
    fn check_entry_count(&self, page: &Page) -> Result<()> {
        let entries = page.num_values() as usize;
        if page.is_dictionary_page() && entries > page.buffer().len() {
            return Err(ParquetError::General("a dictionary has more entries than bytes".to_owned()));
        }
        // A flat column is decoded a few rows at a time, but one row of a list may have all a page's entries.
        if (page.is_dictionary_page() || self.column.max_rep_level() > 0) && entries > MAX_ENTRIES {
            return Err(OverDecodedLimit.into());
        }
        Ok(())
    }
}

impl PageReader for SharedPageReader {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        if self.peek_next_page()?.is_none() {
            return Ok(None);
        }
        let shared = self.cache.get_or_insert(self.next);
        self.next.number += 1;
        let page = {
            let mut slot = lock(&shared);
            match *slot {
                Some(_) => self.stored.skip_next_page()?,
                None => *slot = self.read_page()?,
            }
            slot.clone()
        };
        let Some(page) = page else { return Ok(None) };
        if page.is_dictionary_page() {
            self.dictionary_page = Some(shared);
        } else {
            self.data_page = Some(shared);
        }
        Ok(Some(page))
    }

    /// Data pages that have no values are skipped here. They are valid, and pyarrow writes them, but the
    /// crate's decoder takes one for the end of the column.
    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        loop {
            match self.stored.peek_next_page()? {
                Some(page) if !page.is_dict && page.num_levels == Some(0) => self.stored.skip_next_page()?,
                next => return Ok(next),
            }
        }
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.peek_next_page()?;
        self.next.number += 1;
        self.stored.skip_next_page()
    }
}

impl Iterator for SharedPageReader {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
