//! Row groups that are larger than a batch, and pages that are empty or too large.

use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::SchemaDescriptor;

use super::files::{Column, flat, parquet};
use crate::scratch::{Scratch, gzip};

#[test]
fn a_large_row_group_gives_the_same_rows_on_any_number_of_threads() {
    const ROWS: usize = 45_000;
    let url = |row: usize| if row % 1000 == 999 { String::new() } else { format!("https://a.example/{row}") };
    // Even rows have two tags, and odd rows have none.
    let mut tags = Column(Vec::new(), Vec::new(), Vec::new());
    for row in 0..ROWS {
        if row % 2 == 0 {
            tags.0.extend([row.to_string(), "7".to_owned()]);
            tags.1.extend([1, 1]);
            tags.2.extend([0, 1]);
        } else {
            tags.1.push(0);
            tags.2.push(0);
        }
    }
    let columns = vec![flat((0..ROWS).map(url)), tags];
    let scratch = Scratch::new();
    scratch.write(
        "a.parquet",
        parquet("optional binary url (UTF8); repeated int32 tags;", Compression::SNAPPY, [columns]),
    );
    let tags = |row: usize| if row.is_multiple_of(2) { format!("\"[{row},7]\"") } else { "[]".to_owned() };
    let want: Vec<String> = (0..ROWS).map(|row| format!("{},{},{}", url(row), tags(row), row + 1)).collect();
    for threads in [1, 5] {
        let run = scratch
            .run(&format!("check --no-robots -j {threads} --keep-columns --columns line a.parquet"), "");
        assert!(run.rows() == want, "the rows differ on {threads} threads");
    }
}

/// A file with one column of URLs and these pages. Each page's header declares `extra_size` bytes more than
/// the page has.
fn file_of_pages(pages: &[&[&str]], extra_size: usize) -> Vec<u8> {
    let page_of = |urls: &&[&str]| {
        let mut values = Vec::new();
        for url in *urls {
            values.extend((url.len() as u32).to_le_bytes());
            values.extend(url.bytes());
        }
        let size = values.len() + extra_size;
        stored_page(values, urls.len(), Encoding::PLAIN, size)
    };
    file_of_stored_pages(pages.iter().map(page_of).collect(), Compression::UNCOMPRESSED)
}

/// A data page of these stored bytes, whose header declares that they decompress to `size` bytes.
fn stored_page(bytes: Vec<u8>, rows: usize, encoding: Encoding, size: usize) -> CompressedPage {
    let page = Page::DataPage {
        buf: bytes.into(),
        num_values: rows as u32,
        encoding,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    CompressedPage::new(page, size)
}

fn file_of_stored_pages(pages: Vec<CompressedPage>, codec: Compression) -> Vec<u8> {
    let schema = Arc::new(parse_message_type("message schema { required binary url (UTF8); }").unwrap());
    let rows: u32 = pages.iter().map(CompressedPage::num_values).sum();
    let mut stored = TrackedWrite::new(Vec::new());
    for page in pages {
        SerializedPageWriter::new(&mut stored).write_page(page).unwrap();
    }
    let stored = Bytes::from(stored.into_inner().unwrap());
    let metadata = ColumnChunkMetaData::builder(SchemaDescriptor::new(schema.clone()).column(0))
        .set_compression(codec)
        .set_num_values(rows.into())
        .set_total_compressed_size(stored.len() as i64)
        .set_total_uncompressed_size(stored.len() as i64);
    let column = ColumnCloseResult {
        bytes_written: stored.len() as u64,
        rows_written: rows.into(),
        metadata: metadata.build().unwrap(),
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    group.append_column(&stored, column).unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn a_data_page_may_be_empty() {
    let file = file_of_pages(&[&[], &["/a"], &[], &[], &["/b", "/c"], &[]], 0);
    assert_eq!(Scratch::new().run("check --no-robots --columns url", file).rows(), ["/a", "/b", "/c"]);
}

#[test]
fn a_page_past_the_limit_is_refused() {
    let file = file_of_pages(&[&["/a"]], 1 << 30);
    Scratch::new().run("check --no-robots", file).says("more than the limit of 512 MiB").exits(2);
}

#[test]
fn a_page_that_decompresses_to_more_than_it_declares_is_refused_at_the_limit() {
    let stored = gzip(vec![0; 1 << 20]).repeat(1000);
    let page = stored_page(stored, 1, Encoding::PLAIN, 100);
    let file = file_of_stored_pages(vec![page], Compression::GZIP(Default::default()));
    Scratch::new().run("check --no-robots", file).says("more than the limit of 512 MiB").exits(2);
}

#[test]
fn delta_encoded_strings_are_read_in_both_versions_of_a_page() {
    // Every seventh row is null.
    let urls: Vec<String> =
        (0..1000).map(|row| format!("https://a.example/{}{row}", "long/".repeat(row * row % 61))).collect();
    let definitions: Vec<i16> = (0..urls.len()).map(|row| i16::from(row % 7 != 0)).collect();
    let present: Vec<&str> = (0..urls.len()).filter(|row| row % 7 != 0).map(|row| &*urls[row]).collect();
    let values: Vec<ByteArray> = present.iter().map(|&url| url.into()).collect();
    let schema = Arc::new(parse_message_type("message schema { optional binary url (UTF8); }").unwrap());
    for (version, encoding, codec) in [
        (WriterVersion::PARQUET_1_0, Encoding::DELTA_BYTE_ARRAY, Compression::BROTLI(Default::default())),
        (WriterVersion::PARQUET_2_0, Encoding::DELTA_BYTE_ARRAY, Compression::GZIP(Default::default())),
        (
            WriterVersion::PARQUET_1_0,
            Encoding::DELTA_LENGTH_BYTE_ARRAY,
            Compression::GZIP(Default::default()),
        ),
        (WriterVersion::PARQUET_2_0, Encoding::DELTA_LENGTH_BYTE_ARRAY, Compression::SNAPPY),
    ] {
        let properties = WriterProperties::builder()
            .set_writer_version(version)
            .set_dictionary_enabled(false)
            .set_encoding(encoding)
            .set_compression(codec);
        let mut file =
            SerializedFileWriter::new(Vec::new(), schema.clone(), Arc::new(properties.build())).unwrap();
        let mut group = file.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<ByteArrayType>().write_batch(&values, Some(&definitions), None).unwrap();
        column.close().unwrap();
        group.close().unwrap();
        let run = Scratch::new().run("check --no-robots --columns url,eligible", file.into_inner().unwrap());
        let read: Vec<_> =
            run.rows().into_iter().filter_map(|row| Some(row.strip_suffix(",true")?.to_owned())).collect();
        assert_eq!(read, present, "{version:?}, {encoding}");
    }
}

#[test]
fn delta_encoded_strings_that_would_exhaust_memory_are_refused() {
    let run = |values: &[u8], rows, encoding| {
        let page = stored_page(values.to_vec(), rows, encoding, values.len());
        Scratch::new().run("check --no-robots", file_of_stored_pages(vec![page], Compression::UNCOMPRESSED))
    };
    // Each stream has blocks of 128 numbers in 4 miniblocks. This one declares 2 to the power of 42 numbers.
    let endless = [0x80, 1, 4, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 1, 0];
    // This one has the single number 0.
    let zero = [0x80, 1, 4, 1, 0];
    run(&endless, 1, Encoding::DELTA_LENGTH_BYTE_ARRAY).says("corrupt").exits(2);
    run(&endless, 1, Encoding::DELTA_BYTE_ARRAY).says("corrupt").exits(2);
    run(&[&zero[..], &endless].concat(), 1, Encoding::DELTA_BYTE_ARRAY).says("corrupt").exits(2);

    // This one has 100 numbers, which start at 0 and rise in steps of 2 to the power of 20.
    let long_prefixes = [0x80, 1, 4, 100, 0, 0x80, 0x80, 0x80, 1, 0, 0, 0, 0];
    run(&long_prefixes, 100, Encoding::DELTA_BYTE_ARRAY).says("more than the limit of 512 MiB").exits(2);
}
