//! Reads Parquet files with the `parquet` crate's low-level column readers, without Arrow.
//!
//! A Parquet file is divided into row groups. Within a group, each column is stored by itself as a series
//! of compressed pages. The modules follow that structure from the bottom up:
//!
//! - `pages` reads and decompresses a column's pages, and shares them between workers.
//!   `streaming_codec` and `delta` keep a page from decoding to more than a limit.
//! - `column` decodes the pages into values of their stored type.
//! - `text` turns those values into text, which is what the rest of the program reads.
//! - `rows` puts the columns side by side again, for any slice of a row group.
//! - `file` holds the file's metadata.

/// Calls a function that is generic over the physical type of a column.
macro_rules! by_stored_type {
    ($column:expr, $function:ident($($argument:expr),*)) => {{
        use ::parquet::basic::Type;
        use ::parquet::data_type::*;
        match $column.physical_type() {
            Type::BOOLEAN => $function::<BoolType>($($argument),*),
            Type::INT32 => $function::<Int32Type>($($argument),*),
            Type::INT64 => $function::<Int64Type>($($argument),*),
            Type::INT96 => $function::<Int96Type>($($argument),*),
            Type::FLOAT => $function::<FloatType>($($argument),*),
            Type::DOUBLE => $function::<DoubleType>($($argument),*),
            Type::BYTE_ARRAY => $function::<ByteArrayType>($($argument),*),
            Type::FIXED_LEN_BYTE_ARRAY => $function::<FixedLenByteArrayType>($($argument),*),
        }
    }};
}
pub(crate) use by_stored_type;

mod column;
mod delta;
mod errors;
mod file;
mod pages;
mod rows;
mod streaming_codec;
mod text;
mod value;

pub(crate) use self::column::{ColumnDecoder, ROWS_PER_STEP};
#[cfg(feature = "cli")]
pub(crate) use self::errors::silence_decoder_panics;
pub(crate) use self::errors::{DECODED_LIMIT, decoding, over_decoded_limit};
pub(crate) use self::file::ParquetFile;
pub(crate) use self::rows::{RowSlice, SliceReader};
