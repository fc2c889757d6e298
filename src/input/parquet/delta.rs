//! Checks what a page of delta-encoded strings will decode to, before the `parquet` crate decodes it.
//!
//! Such a page starts with a stream of lengths in the encoding DELTA_BINARY_PACKED. The crate allocates for as
//! many lengths as the stream declares. In DELTA_BYTE_ARRAY each string also repeats a prefix of the string
//! before it, so a small page can hold any amount of text. The crate has a limit for neither.

use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;

use super::errors::{DECODED_LIMIT, OverDecodedLimit};
use super::pages::{MAX_ENTRIES, take_varint};

/// Fails if `page` has delta-encoded strings that are malformed or would decode to more than the limit.
pub(super) fn check_delta_strings(page: &Page, column: &ColumnDescriptor) -> Result<()> {
    let has_prefixes = match page.encoding() {
        Encoding::DELTA_BYTE_ARRAY => true,
        Encoding::DELTA_LENGTH_BYTE_ARRAY => false,
        _ => return Ok(()),
    };
    let entries = page.num_values() as usize;
    if entries > MAX_ENTRIES {
        return Err(OverDecodedLimit.into());
    }
    let malformed = || ParquetError::General("a page of delta-encoded strings is malformed".to_owned());
    let mut values = values_of(page, column).ok_or_else(malformed)?;
    // A page of nulls may have no stream at all.
    if values.is_empty() {
        return Ok(());
    }
    if has_prefixes && take_sum(&mut values, entries).ok_or_else(malformed)? > DECODED_LIMIT as u64 {
        return Err(OverDecodedLimit.into());
    }
    StreamHeader::take(&mut values, entries).map(drop).ok_or_else(malformed)
}

/// The bytes of a data page that follow its repetition and definition levels.
fn values_of<'p>(page: &'p Page, column: &ColumnDescriptor) -> Option<&'p [u8]> {
    match page {
        Page::DataPage { buf, num_values, rep_level_encoding, def_level_encoding, .. } => {
            let mut rest = &buf[..];
            let levels =
                [(column.max_rep_level(), rep_level_encoding), (column.max_def_level(), def_level_encoding)];
            for (max_level, encoding) in levels.into_iter().filter(|&(max_level, _)| max_level > 0) {
                let length = if *encoding == Encoding::RLE {
                    size_of::<u32>() + u32::from_le_bytes(*rest.first_chunk()?) as usize
                } else {
                    (*num_values as usize * (max_level.ilog2() as usize + 1)).div_ceil(8)
                };
                rest = rest.get(length..)?;
            }
            Some(rest)
        }
        Page::DataPageV2 { buf, rep_levels_byte_len, def_levels_byte_len, .. } => {
            buf.get(*rep_levels_byte_len as usize + *def_levels_byte_len as usize..)
        }
        Page::DictionaryPage { .. } => None,
    }
}

/// The start of a stream of numbers. The stream's *blocks* follow it. A block has the least difference between
/// its neighbouring numbers, a bit width for each of its *miniblocks*, and then those miniblocks, which hold
/// how much each difference exceeds the least.
struct StreamHeader {
    miniblocks_per_block: usize,
    numbers_per_miniblock: usize,
    count: usize,
    first_number: i32,
}

impl StreamHeader {
    /// Returns `None` if the header is malformed, or declares more than `max_count` numbers.
    fn take(bytes: &mut &[u8], max_count: usize) -> Option<Self> {
        let numbers_per_block = usize::try_from(take_varint(bytes)?).ok()?;
        let miniblocks_per_block = usize::try_from(take_varint(bytes)?).ok()?;
        Some(Self {
            miniblocks_per_block,
            numbers_per_miniblock: numbers_per_block.checked_div(miniblocks_per_block)?,
            count: usize::try_from(take_varint(bytes)?).ok().filter(|&count| count <= max_count)?,
            first_number: take_zigzag(bytes)?,
        })
    }
}

/// Consumes a stream of at most `max_count` lengths, and returns their sum.
fn take_sum(bytes: &mut &[u8], max_count: usize) -> Option<u64> {
    let header = StreamHeader::take(bytes, max_count)?;
    let mut length = header.first_number;
    let mut sum = u64::try_from(length).ok()?;
    let mut remaining = header.count.saturating_sub(1);
    while remaining > 0 {
        let least_difference = take_zigzag(bytes)?;
        for &width in bytes.split_off(..header.miniblocks_per_block)? {
            // The miniblocks after the last number are not stored.
            if remaining == 0 {
                break;
            }
            let width = usize::from(width);
            let miniblock = bytes.split_off(..header.numbers_per_miniblock.checked_mul(width)? / 8)?;
            let count = remaining.min(header.numbers_per_miniblock);
            for position in 0..count {
                let excess = bits_at(miniblock, position * width, width)?;
                length = length.wrapping_add(least_difference).wrapping_add(excess.cast_signed());
                sum += u64::try_from(length).ok()?;
            }
            remaining -= count;
        }
    }
    Some(sum)
}

/// The number in the `width` bits from the bit at `start`. Returns `None` if `width` is over 32.
fn bits_at(bytes: &[u8], start: usize, width: usize) -> Option<u32> {
    let mask = u32::MAX.unbounded_shr(u32::BITS.checked_sub(width as u32)?);
    let holders = bytes.get(start / 8..(start + width).div_ceil(8))?;
    let word = holders.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    Some((word >> (start % 8)) as u32 & mask)
}

/// Consumes a signed varint, which keeps its sign in the lowest bit.
fn take_zigzag(bytes: &mut &[u8]) -> Option<i32> {
    let zigzag = take_varint(bytes)?;
    i32::try_from((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed()).ok()
}
