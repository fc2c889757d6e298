//! A chunk's records, parsed once and stored as columns for the stages that follow.
//!
//! A record holds no text of its own. Its URL and fields are spans of one of two texts: the chunk, if they
//! appear there unchanged, or else a buffer of decoded text.

mod fast_path;
mod fields;
mod walk;

use std::ops::Range;
use std::sync::{Arc, LazyLock};

pub(super) use self::fast_path::{FastFields, FastPath};
use self::fields::RareFields;
pub(crate) use self::fields::{CommonFields, FetchFailure, RecordFields};
use super::record::Fields;
use super::{Batch, InputInfo};
use crate::robots::usage::PageUsage;
use crate::url::UrlText;
use crate::util::reason::Detail;
use crate::util::simd::{LineEnd, Marks};
use crate::util::time::Time;

/// A range of a chunk or of a buffer, both of which are under 4 GiB.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    const EMPTY: Self = Self { start: 0, end: 0 };

    #[inline(always)]
    pub(super) fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    /// Appends `text` to `buffer`, and returns where it now is.
    #[inline(always)]
    fn appended(text: &[u8], buffer: &mut Vec<u8>) -> Self {
        let start = buffer.len();
        // Most fields are empty, and those need no call to `memcpy`.
        if !text.is_empty() {
            buffer.extend_from_slice(text);
        }
        Self::new(start..buffer.len())
    }

    #[inline(always)]
    fn of(self, text: &[u8]) -> &[u8] {
        // This must not be able to panic, so that the compiler can drop a field that the caller ignores.
        text.get(self.start as usize..self.end as usize).unwrap_or_default()
    }
}

/// What every record has: its position and its URL.
#[derive(Clone, Copy, Debug, Default)]
struct RecordSlot {
    /// The record's own bytes in the chunk.
    raw: Span,
    url: Span,
    /// The index of its line or item in the chunk.
    line: u32,
    /// Why it has no URL.
    flaw: Option<Detail>,
    /// Whether `url` is a span of the decoded text, and not of the chunk.
    is_decoded: bool,
    /// Whether the URL is known to need no [normalisation](crate::util::simd::is_clean).
    is_clean: bool,
    /// Whether the URL is a logged target that has no origin.
    is_path: bool,
}

/// The memory behind [`Records`]. Each worker reuses one.
#[derive(Default)]
pub(crate) struct RecordBuffer {
    slots: Vec<RecordSlot>,
    /// This vector and `rare_fields` are indexed like `slots`, but end at the last record that has such
    /// fields.
    common_fields: Vec<CommonFields>,
    rare_fields: Vec<RareFields>,
    /// The URLs and fields that had to be joined or unescaped.
    decoded: Vec<u8>,
    /// The cells of all the table rows, one row after another.
    cells: Vec<Span>,
    /// Lines such as `#Fields:`, each with the number of records before it.
    switches: Vec<(usize, Span)>,
    /// How many lines the chunk has.
    lines: u64,
    line_ends: Vec<LineEnd>,
    marks: Marks,
    /// The parser's scratch record. It is created on first use, so that deciding a URL in memory does not
    /// allocate it.
    fields: Option<Box<Fields>>,
}

impl RecordBuffer {
    pub(crate) fn clear(&mut self) {
        self.slots.clear();
        self.common_fields.clear();
        self.rare_fields.clear();
        self.decoded.clear();
        self.cells.clear();
        self.switches.clear();
        self.lines = 0;
    }

    /// Adds a record that is a URL in memory, or the reason why there is none.
    pub(crate) fn push_url(&mut self, url: Result<&[u8], Detail>) {
        let url = match url.map(super::trim) {
            Ok([]) => Err(Detail::NoUrl),
            other => other.map(UrlText::new),
        };
        self.push(&[], RecordSlot { line: self.slots.len() as u32, ..RecordSlot::default() }, url);
    }

    /// The records that [`push_url`](Self::push_url) added, numbered from `first_line`.
    pub(crate) fn records(&self, first_line: u64) -> Records<'_> {
        Records { texts: [&[], &self.decoded], buffer: self, batch: None, first_line }
    }

    /// Adds a record. Its URL is copied only if it is not a part of `chunk`.
    #[inline(always)]
    fn push(&mut self, chunk: &[u8], mut slot: RecordSlot, url: Result<UrlText<'_>, Detail>) {
        match url {
            Ok(UrlText { bytes, is_clean, is_path }) => {
                // If `bytes` lies before or after `chunk` in memory, this wrapping offset is at least
                // `chunk.len()`.
                let start = bytes.as_ptr().addr().wrapping_sub(chunk.as_ptr().addr());
                slot.is_decoded = start >= chunk.len();
                slot.is_clean = is_clean;
                slot.is_path = is_path;
                slot.url = if slot.is_decoded {
                    Span::appended(bytes, &mut self.decoded)
                } else {
                    Span::new(start..start + bytes.len())
                };
            }
            Err(flaw) => slot.flaw = Some(flaw),
        }
        self.slots.push(slot);
    }
}

/// Where a record's URL lies in [`Records::texts`]. Unlike a slice, this lets a stage do SIMD loads that
/// reach past the URL's end, instead of testing for that end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct UrlPlace {
    /// An index into [`Records::texts`].
    pub(crate) text: u8,
    pub(crate) start: u32,
    pub(crate) length: u32,
    /// Whether the URL is known to need no normalisation. It is false for a record with no URL.
    pub(crate) is_clean: bool,
}

impl RecordSlot {
    #[inline(always)]
    fn place(&self) -> UrlPlace {
        let Span { start, end } = self.url;
        UrlPlace { text: self.is_decoded.into(), start, length: end - start, is_clean: self.is_clean }
    }
}

/// The records of one batch. Each method's `at` is a record's index in the batch.
#[derive(Clone, Copy)]
pub(crate) struct Records<'a> {
    /// The chunk, and the decoded text.
    pub(crate) texts: [&'a [u8]; 2],
    buffer: &'a RecordBuffer,
    batch: Option<&'a Batch>,
    first_line: u64,
}

impl<'a> Records<'a> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.buffer.slots.len()
    }

    /// The batch that the records came from. URLs in memory have none.
    #[cfg(feature = "reports")]
    pub(crate) fn batch(&self) -> Option<&'a Batch> {
        self.batch
    }

    pub(crate) fn input(&self) -> &'a Arc<InputInfo> {
        static MEMORY: LazyLock<Arc<InputInfo>> = LazyLock::new(Arc::default);
        self.batch.map_or_else(|| &*MEMORY, Batch::input)
    }

    #[inline(always)]
    pub(crate) fn url(&self, at: usize) -> Result<UrlText<'a>, Detail> {
        self.url_of(&self.buffer.slots[at])
    }

    #[inline(always)]
    pub(crate) fn urls(&self) -> impl ExactSizeIterator<Item = Result<UrlText<'a>, Detail>> + use<'a> {
        let records = *self;
        self.buffer.slots.iter().map(move |slot| records.url_of(slot))
    }

    #[inline(always)]
    pub(crate) fn url_place(&self, at: usize) -> UrlPlace {
        self.buffer.slots[at].place()
    }

    #[inline(always)]
    pub(crate) fn url_places(&self) -> impl ExactSizeIterator<Item = UrlPlace> + use<'a> {
        self.buffer.slots.iter().map(RecordSlot::place)
    }

    #[inline(always)]
    fn url_of(&self, slot: &RecordSlot) -> Result<UrlText<'a>, Detail> {
        let bytes = slot.url.of(self.texts[usize::from(slot.is_decoded)]);
        slot.flaw.map_or(Ok(UrlText { bytes, is_clean: slot.is_clean, is_path: slot.is_path }), Err)
    }

    /// The record's own bytes. Those of a line include its line end.
    #[inline(always)]
    pub(crate) fn raw(&self, at: usize) -> &'a [u8] {
        self.buffer.slots[at].raw.of(self.texts[0])
    }

    /// The record's line, counted from 1. It is valid only if
    /// [`WantedFields::line`](super::record::WantedFields::line) was set.
    #[inline]
    pub(crate) fn line(&self, at: usize) -> u64 {
        let item = self.batch.and_then(|batch| batch.chunk.items().get(self.buffer.slots[at].line as usize));
        item.map_or(self.first_line + u64::from(self.buffer.slots[at].line), |item| item.line)
    }

    #[inline]
    pub(crate) fn time(&self, at: usize) -> Option<Time> {
        self.buffer.common_fields.get(at)?.time
    }

    /// Whether the record is a crawler's DNS or WHOIS look-up, such as Heritrix's `dns:example.com`.
    #[cfg(feature = "reports")]
    pub(crate) fn is_lookup(&self, at: usize) -> bool {
        self.url(at).is_ok_and(|url| url.bytes.starts_with(b"dns:") || url.bytes.starts_with(b"whois:"))
    }

    /// What the page itself says of its use.
    #[inline]
    pub(crate) fn page(&self, at: usize) -> Option<&'a PageUsage> {
        self.buffer.rare_fields.get(at)?.usage.as_deref()
    }

    /// A table row's original cells.
    pub(crate) fn cells(&self, at: usize) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let Span { start, end } = self.buffer.rare_fields.get(at).map(|rare| rare.cells).unwrap_or_default();
        let decoded = self.texts[1];
        self.buffer.cells[start as usize..end as usize].iter().map(move |cell| cell.of(decoded))
    }

    /// The directive lines, such as `#Fields:`, that later records depend on. Each comes with the number of
    /// records before it.
    pub(crate) fn switches(&self) -> impl Iterator<Item = (usize, &'a [u8])> + use<'a> {
        let chunk = self.texts[0];
        self.buffer.switches.iter().map(move |(before, line)| (*before, line.of(chunk)))
    }

    /// Numbers this batch's lines from `next`, which is the line after the previous batch, and advances `next`.
    pub(crate) fn number_lines(&mut self, next: &mut u64) {
        if self.batch.is_some_and(|batch| !batch.knows_first_line()) {
            self.first_line = *next;
        }
        *next = self.first_line + self.buffer.lines;
    }
}
