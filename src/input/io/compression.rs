//! Decompresses gzip, zstd, bzip2 and xz. The format is recognised by its magic number, and never by the
//! file's name.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;
use liblzma::stream::{CONCATENATED, Error as XzError, Stream};

use super::Reader;
use super::errors::{MapError, blame, refusal};

/// The base-2 logarithm of the largest window that we allow, which is the window of `zstd --long=31`. A
/// decoder keeps one window of its output in memory.
const MAX_WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };
const MAX_DICTIONARY_SIZE: u64 = 16 << 20;
/// The most bytes of text that are ignored after the end of a gzip stream. More than this is an error.
const MAX_TRAILER_SIZE: usize = 4 << 10;

const GZIP_MAGIC: &[u8] = b"\x1F\x8B";
const ZSTD_MAGIC: &[u8] = b"\x28\xB5\x2F\xFD";
const ZSTD_DICTIONARY_MAGIC: &[u8] = b"\x37\xA4\x30\xEC";

/// Removes every layer of compression. Compressed streams that were joined with `cat` are all read.
pub(super) fn strip_compression(mut reader: Reader<'_>) -> io::Result<Reader<'_>> {
    loop {
        reader = match reader.first_bytes()? {
            [0x1F, 0x8B, ..] => add_decoder(reader, "gzip", |raw| Ok(GzipMembers(GzDecoder::new(raw))))?,
            // A zstd file starts with an ordinary frame or with a skippable frame.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
                add_decoder(reader, "zstd", zstd_decoder)?
            }
            // Plain text could start with `BZh9`, so we also check the next bytes. They must begin the magic
            // number of a block or, if the stream is empty, that of the stream's end.
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, ..]
            | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, 0x72, ..] => {
                add_decoder(reader, "bzip2", |raw| Ok(bzip2::bufread::MultiBzDecoder::new(raw)))?
            }
            [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => add_decoder(reader, "xz", xz_decoder)?,
            _ => return Ok(reader),
        };
    }
}

/// Stacks a decoder on `reader`. The decoder's errors are reported as corrupt data of the format `name`.
fn add_decoder<'a, D: Read + Send + 'a>(
    mut reader: Reader<'a>,
    name: &'static str,
    new_decoder: impl FnOnce(Reader<'a>) -> io::Result<D>,
) -> io::Result<Reader<'a>> {
    reader.enter(name)?;
    let explain = move |error| blame(name, error);
    reader.through(|raw| Ok(MapError(new_decoder(raw).map_err(explain)?, explain)))
}

fn window_too_large(name: &str) -> io::Error {
    refusal(format_args!(
        "its {name} window is over the limit of {} GiB, or more than the memory that is free; unpack it with {name} first",
        1 << (MAX_WINDOW_LOG - 30)
    ))
}

fn zstd_decoder(mut raw: Reader<'_>) -> io::Result<impl Read + Send> {
    let dictionary = read_zstd_dictionary(&mut raw)?;
    let mut decoder = zstd::Decoder::with_dictionary(raw, &dictionary)?;
    decoder.window_log_max(MAX_WINDOW_LOG)?;
    Ok(MapError(decoder, |error: io::Error| {
        // The crate gives only an error's text, and not its code.
        let lacks_memory = error.raw_os_error().is_none() && error.to_string().contains(" memory");
        if lacks_memory { window_too_large("zstd") } else { error }
    }))
}

/// Consumes the dictionary with which a `.warc.zst` file may start, and returns it. The dictionary is in a
/// skippable frame, and may itself be compressed. The result is empty if the file has none.
fn read_zstd_dictionary(raw: &mut Reader<'_>) -> io::Result<Vec<u8>> {
    let &[0x5D, 0x2A, 0x4D, 0x18, a, b, c, d, ref content @ ..] = raw.look_ahead(12)? else {
        return Ok(Vec::new());
    };
    let frame_length = u32::from_le_bytes([a, b, c, d]);
    let is_compressed = content.starts_with(ZSTD_MAGIC);
    if !is_compressed && !content.starts_with(ZSTD_DICTIONARY_MAGIC) {
        return Ok(Vec::new());
    }
    raw.consume(8);
    let mut frame = raw.take(frame_length.into());
    let mut dictionary = Vec::new();
    if is_compressed {
        zstd::Decoder::with_buffer(&mut frame)?.take(MAX_DICTIONARY_SIZE + 1).read_to_end(&mut dictionary)?;
    } else {
        frame.by_ref().take(MAX_DICTIONARY_SIZE + 1).read_to_end(&mut dictionary)?;
    }
    if dictionary.len() as u64 > MAX_DICTIONARY_SIZE {
        let limit = MAX_DICTIONARY_SIZE >> 20;
        return Err(refusal(format_args!("its zstd dictionary is over the limit of {limit} MiB")));
    }
    if frame.limit() > 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(dictionary)
}

fn xz_decoder(raw: Reader<'_>) -> io::Result<impl Read + Send> {
    // The decoder needs a little memory besides its window.
    let memory_limit = (1 << MAX_WINDOW_LOG) + (1 << 20);
    let stream = Stream::new_stream_decoder(memory_limit, CONCATENATED)?;
    Ok(MapError(liblzma::bufread::XzDecoder::new_stream(raw, stream), |error: io::Error| {
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(XzError::Mem | XzError::MemLimit) => window_too_large("xz"),
            _ => error,
        }
    }))
}

/// Reads all the members of a gzip file. Unlike flate2's `MultiGzDecoder`, it lets zero padding or a
/// little text follow the last member, as some servers and backup tools leave them.
struct GzipMembers<'a>(GzDecoder<Reader<'a>>);

impl Read for GzipMembers<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(into)?;
            if count > 0 || into.is_empty() {
                return Ok(count);
            }
            let raw = self.0.get_mut();
            if !raw.look_ahead(GZIP_MAGIC.len())?.starts_with(GZIP_MAGIC) {
                skip_gzip_trailer(raw)?;
                return Ok(0);
            }
            // `reset` needs to own the reader, so an empty one stands in for a moment.
            let raw = std::mem::replace(raw, Reader::from_stream(io::empty()));
            self.0.reset(raw);
        }
    }
}

/// Consumes what follows the last gzip member. Zero padding and a little text are skipped. Longer text or
/// binary data is an error, because it could hold records that would be lost.
fn skip_gzip_trailer(raw: &mut Reader<'_>) -> io::Result<()> {
    raw.skip_zeros()?;
    let trailer = raw.look_ahead(MAX_TRAILER_SIZE + 1)?;
    let length = trailer.len();
    let is_binary = trailer.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    if length > MAX_TRAILER_SIZE || is_binary {
        return Err(io::Error::other("other data follows it"));
    }
    if !trailer.trim_ascii().is_empty() {
        raw.notes().warnings.push(format!("{length} bytes of text after the gzip data were ignored"));
    }
    raw.consume(length);
    Ok(())
}

/// Whether `bytes` could hold compressed data. This quick test rules out most text: compressed data has bytes
/// below the tab character, and text hardly ever does.
pub(crate) fn may_be_compressed(bytes: &[u8]) -> bool {
    // Finding the minimum is vectorised, which a search that stops early would not be.
    bytes.iter().fold(u8::MAX, |least, &byte| least.min(byte)) < b'\t'
}

/// Fails if `text` has compressed data or an archive in it. That happens when plain and compressed files are
/// joined, as by `cat access.log*`, and the compressed files' records would otherwise be lost.
pub(crate) fn refuse_compressed_data(text: &[u8]) -> io::Result<()> {
    const MAGIC_NUMBERS: [(&str, &[u8]); 6] = [
        ("gzip", b"\x1F\x8B\x08"),
        ("zstd", ZSTD_MAGIC),
        ("bzip2", b"1AY&SY"),
        ("xz", b"\xFD7zXZ\0"),
        ("zip", b"PK\x03\x04"),
        ("tar", b"\0ustar"),
    ];
    if !may_be_compressed(text) {
        return Ok(());
    }
    match MAGIC_NUMBERS.iter().find(|(_, magic)| memchr::memmem::find(text, magic).is_some()) {
        Some((name, _)) => Err(refusal(format_args!(
            "it has {name} data in the middle of its text. Name the files, their folder or their archive, and do not join them"
        ))),
        None => Ok(()),
    }
}
