//! Decompresses the pages of the two codecs for which the `parquet` crate sets no limit.
//!
//! With other codecs the crate produces no more than a page's header declares. With gzip and Brotli it reads
//! the stream to its end, however long that is.

use std::io::Read;

use parquet::basic::Compression;
use parquet::column::page::Page;
use parquet::errors::{ParquetError, Result};

use super::errors::{DECODED_LIMIT, OverDecodedLimit};

#[derive(Clone, Copy)]
pub(super) enum StreamingCodec {
    Gzip,
    Brotli,
}

impl StreamingCodec {
    /// Returns `None` for a codec that can be left to the crate.
    pub(super) fn of(compression: Compression) -> Option<Self> {
        match compression {
            Compression::GZIP(_) => Some(Self::Gzip),
            Compression::BROTLI(_) => Some(Self::Brotli),
            _ => None,
        }
    }

    /// Replaces the stored bytes of `page` by what they decompress to.
    pub(super) fn decompress(self, page: &mut Page) -> Result<()> {
        // In a page of version 2, the levels come first and are never compressed.
        let (bytes, levels_length) = match page {
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
            Page::DataPageV2 { is_compressed: false, .. } => return Ok(()),
            Page::DataPageV2 { buf, rep_levels_byte_len, def_levels_byte_len, .. } => {
                (buf, *rep_levels_byte_len as usize + *def_levels_byte_len as usize)
            }
        };
        let (levels, compressed) = bytes
            .split_at_checked(levels_length)
            .ok_or_else(|| ParquetError::General("a page is shorter than its levels".to_owned()))?;
        if compressed.is_empty() {
            return Ok(());
        }
        let decoder: Box<dyn Read> = match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(compressed)),
            Self::Brotli => Box::new(brotli_decompressor::Decompressor::new(compressed, 4096)),
        };
        let mut decompressed = levels.to_vec();
        decoder.take(DECODED_LIMIT as u64).read_to_end(&mut decompressed)?;
        if decompressed.len() >= DECODED_LIMIT {
            return Err(OverDecodedLimit.into());
        }
        *bytes = decompressed.into();
        Ok(())
    }
}
