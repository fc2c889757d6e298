//! One open output: compression, escaping for terminals, closed pipes, and the final commit.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Codec;
use super::unfinished::{self, UnfinishedFile};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::printable::controls_terminal;

/// How many bytes are gathered before they are compressed. Each such piece becomes one *member*, a complete
/// compressed stream, and the file is the members one after another.
const MEMBER_SIZE: usize = 1 << 20;

/// Extensions that imply a format, so that writing another format under them is refused. Others, such as
/// `txt`, `log` and `out`, may hold anything.
const FORMAT_EXTENSIONS: &[&str] = &[
    "7z", "arrow", "avro", "br", "csv", "db", "doc", "docx", "feather", "htm", "html", "json", "jsonl",
    "lz4", "ndjson", "ods", "orc", "parquet", "pdf", "sqlite", "sqlite3", "tab", "tar", "tgz", "tsv", "wacz",
    "warc", "xls", "xlsm", "xlsx", "xml", "yaml", "yml", "zip",
];

/// One output. It is unbuffered, so give it whole chunks. If it is dropped without [`commit`], it leaves
/// no file.
///
/// If the reader of a pipe goes away, writing fails with [`ErrorKind::ClosedPipe`], unless the run has
/// other outputs that must still be finished.
pub struct Output<'a> {
    /// How messages name it.
    pub(crate) name: String,
    /// See [`format_extension`](super::format_extension). It is empty if the user did not choose the name.
    pub(crate) extension: String,
    pub(super) is_terminal: bool,
    pub(super) codec: Codec,
    /// Whether its reader may stop early, as `head` does, without that being an error.
    pub(super) reader_may_stop: bool,
    /// Whether the run must go on after a pipe's reader has gone. All the outputs of a run share this flag.
    pub(super) must_finish: Arc<AtomicBool>,
    /// The hidden file that is being written, unless the output is a stream.
    pub(super) unfinished: Option<UnfinishedFile>,
    writer: Box<dyn Write + Send + 'a>,
    /// Bytes that wait to be compressed.
    pending: Vec<u8>,
    is_empty: bool,
}

impl<'a> Output<'a> {
    /// Wraps any writer, such as a `&mut Vec<u8>`.
    pub fn writer(writer: impl Write + Send + 'a) -> Self {
        Self::new("the output", writer)
    }

    pub(super) fn stdout() -> Self {
        Self { is_terminal: io::stdout().is_terminal(), ..Self::new("standard output", io::stdout()) }
    }

    pub(super) fn stderr() -> Self {
        Self { is_terminal: io::stderr().is_terminal(), ..Self::new("standard error", io::stderr()) }
    }

    pub(super) fn new(name: &str, writer: impl Write + Send + 'a) -> Self {
        Self {
            name: name.to_owned(),
            extension: String::new(),
            is_terminal: false,
            codec: Codec::None,
            reader_may_stop: true,
            must_finish: Arc::default(),
            unfinished: None,
            writer: Box::new(writer),
            pending: Vec::new(),
            is_empty: true,
        }
    }

    /// Returns whether the output is shown on a terminal.
    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// Writes bytes. On a terminal, control characters other than tabs and line ends are escaped as in
    /// JSON.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if self.is_terminal {
            return self.write_raw(escape_controls(&String::from_utf8_lossy(bytes)).as_bytes());
        }
        self.write_raw(bytes)
    }

    /// Lends the output to code that needs an [`io::Write`]. The bytes go through [`write`](Self::write).
    #[cfg(feature = "reports")]
    pub(crate) fn write_with(&mut self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        struct OutputWriter<'o, 'a>(&'o mut Output<'a>);

        impl Write for OutputWriter<'_, '_> {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                self.0.write(bytes).map_err(io::Error::other)?;
                Ok(bytes.len())
            }

            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }

        let outcome = fill(&mut OutputWriter(self));
        outcome.map_err(|error| error.downcast().unwrap_or_else(|error| Error::write(&self.name, &error)))
    }

    /// Writes bytes without escaping any, as coloured text and binary formats need.
    pub(crate) fn write_raw(&mut self, bytes: &[u8]) -> Result<()> {
        if self.codec == Codec::None {
            return self.send(bytes);
        }
        self.pending.extend_from_slice(bytes);
        if self.pending.len() < MEMBER_SIZE { Ok(()) } else { self.send_pending() }
    }

    /// Returns the compression, with which a worker can prepare a chunk for `write_compressed`.
    pub(crate) fn codec(&self) -> Codec {
        self.codec
    }

    /// Writes a chunk that has been through [`Codec::compress`]. Calls may alternate with `write`.
    pub(crate) fn write_compressed(&mut self, chunk: &[u8]) -> Result<()> {
        if self.codec == Codec::None {
            return self.write(chunk);
        }
        self.send_pending()?;
        self.send(chunk)
    }

    /// Makes the job run to its end even if the reader of a pipe stops. This is needed when the exit code
    /// reports a result, as with `--fail-on`. Whatever is written after the pipe has closed is discarded.
    #[cfg(feature = "reports")]
    pub(crate) fn owe_result(&mut self) {
        self.must_finish.store(true, Relaxed);
    }

    /// Returns the hidden file, for a writer that needs a path. A stream or a compressed file has none.
    #[cfg(feature = "index")]
    pub(crate) fn hidden_path(&self) -> Option<&std::path::Path> {
        self.unfinished.as_ref().filter(|_| self.codec == Codec::None).map(|file| &*file.hidden)
    }

    /// Returns whether the name leads people to expect a particular format.
    pub(crate) fn name_promises_format(&self) -> bool {
        FORMAT_EXTENSIONS.contains(&self.extension.as_str())
    }

    /// Fails if the output's extension implies a format and is not one of `extensions`. `content` describes
    /// what would be written, for the error message.
    pub(crate) fn require_name_for(&self, content: &str, extensions: &[&str]) -> Result<()> {
        if !self.name_promises_format() || extensions.contains(&self.extension.as_str()) {
            return Ok(());
        }
        Err(Error::setting(format!(
            "{} is named as .{}, but it would hold {content}; end its name in .{}",
            self.name,
            self.extension,
            extensions.first().unwrap_or(&"txt")
        )))
    }

    pub(crate) fn refuse_binary_on_terminal(&self) -> Result<()> {
        if self.is_terminal {
            return Err(Error::setting("Parquet is not for a terminal; name a file with -o"));
        }
        Ok(())
    }

    fn send_pending(&mut self) -> Result<()> {
        let mut member = std::mem::take(&mut self.pending);
        self.codec.compress(&mut member)?;
        self.send(&member)
    }

    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        if self.is_empty
            && self.extension == "parquet"
            && self.codec == Codec::None
            && !bytes.starts_with(b"PAR1")
        {
            self.require_name_for("text", &[])?;
        }
        self.is_empty = false;
        let Err(error) = self.writer.write_all(bytes).and_then(|()| self.writer.flush()) else {
            return Ok(());
        };
        let error = Error::write(&self.name, &error);
        if error.kind() != ErrorKind::ClosedPipe {
            return Err(error);
        }
        if !self.reader_may_stop {
            return Err(Error::new(ErrorKind::Write, error));
        }
        if !self.must_finish.load(Relaxed) {
            return Err(error);
        }
        self.writer = Box::new(io::sink());
        Ok(())
    }

    /// Writes what is left and closes the file, which stays hidden until [`commit`].
    pub(crate) fn close(&mut self) -> Result<()> {
        self.send_pending()?;
        if self.is_empty {
            // A file of no bytes is not a valid compressed file, so it gets one empty member.
            self.send(&self.codec.member(b"")?)?;
        }
        self.writer = Box::new(io::sink());
        Ok(())
    }
}

impl fmt::Debug for Output<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Output").field(&self.name).finish()
    }
}

/// Completes all the outputs, and only then puts them in place. If one fails, none appears.
pub fn commit<'a>(outputs: impl IntoIterator<Item = Output<'a>>) -> Result<()> {
    let mut files = Vec::new();
    for mut output in outputs {
        output.close()?;
        if let Some(file) = output.unfinished {
            files.push((output.name, file));
        }
    }
    unfinished::put_in_place(files)
}

/// Writes a whole answer to standard output. It is not an error if the reader has gone.
#[cfg(feature = "cli")]
pub(crate) fn print(bytes: &[u8]) -> Result<()> {
    let mut output = Output::stdout();
    output.owe_result();
    output.write(bytes)
}

/// Escapes control characters in JSON's way. In JSON they can occur only inside strings, so JSON output
/// stays valid and keeps its meaning.
fn escape_controls(text: &str) -> Cow<'_, str> {
    let needs_escape = |c: char| controls_terminal(c) && !matches!(c, '\n' | '\t');
    if !text.contains(needs_escape) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if needs_escape(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_gets_no_control_characters_and_json_keeps_its_meaning() {
        let text = "a\u{9b}2J\u{7f}\u{202e}\u{1b}é";
        let json = serde_json::to_string(text).unwrap() + "\r\n";
        let mut shown = Vec::new();
        Output { is_terminal: true, ..Output::writer(&mut shown) }.write(json.as_bytes()).unwrap();
        assert_eq!(shown, "\"a\\u009b2J\\u007f\\u202e\\u001bé\"\n".as_bytes());
        assert_eq!(serde_json::from_slice::<String>(&shown).unwrap(), text);
    }

    #[test]
    fn compressed_chunks_and_uncompressed_ones_keep_their_order() {
        let mut file = Vec::new();
        let mut output = Output { codec: Codec::Zstd, ..Output::writer(&mut file) };
        let mut chunk = b"two ".to_vec();
        output.codec().compress(&mut chunk).unwrap();
        output.write(b"one ").unwrap();
        output.write_compressed(&chunk).unwrap();
        output.write(b"three").unwrap();
        commit([output]).unwrap();
        assert_eq!(zstd::decode_all(&file[..]).unwrap(), b"one two three");
    }
}
