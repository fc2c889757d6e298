//! The state that a parser's fast path works with.
//!
//! A fast path takes only a line whose URL needs no normalisation and whose fields have no escapes. It
//! returns ranges of the chunk. Text is copied only when a request's target must be joined to an origin.

use std::ops::Range;

use super::{CommonFields, RareFields, RecordBuffer, RecordSlot, Span};
use crate::input::format::options::ReadOptions;
use crate::input::format::record::{FastPathKind, Parsed, Parser};
use crate::input::format::request::start_url;
use crate::util::simd::{self, Marked, Window};
use crate::util::time::Time;

/// The longest origin that the fast path takes. A copy of this fixed size needs no call to `memcpy`.
const MAX_ORIGIN_LENGTH: usize = 64;

/// What [`Parser::parse_fast`] reads from and writes to. One is made for each chunk, and all its ranges are
/// positions in that chunk.
pub(crate) struct FastPath<'a> {
    pub(in crate::input::format) chunk: Marked<'a>,
    /// A cache for the Common Log Format: the text of the latest time, and the start of its minute.
    pub(in crate::input::format) latest_minute: Option<([u8; 26], Time)>,
    /// The URL of the current line, or its target.
    url: Range<usize>,
    /// Whether `url` is a request's target, which goes after `origin`.
    is_target: bool,
    /// The logged scheme and host from which `origin` was made. Neighbouring lines usually share them.
    origin_parts: Option<(&'a [u8], &'a [u8])>,
    origin: [u8; MAX_ORIGIN_LENGTH],
    /// How many bytes of `origin` are in use. It is zero if the log has no host and the run needs no origin.
    origin_length: usize,
    scratch: Vec<u8>,
}

/// Where a fast path stores the fields of the current line. The parser writes them in place, because copying
/// bytes that were just written causes a store-forwarding stall.
pub(crate) struct FastFields<'b>(&'b mut RecordBuffer);

impl<'b> FastFields<'b> {
    /// Returns the line's common fields, which are empty. The parser may still leave the line to the general
    /// path afterwards.
    #[inline(always)]
    pub(in crate::input::format) fn common(self) -> &'b mut CommonFields {
        empty_common_fields(&mut self.0.common_fields, self.0.slots.len())
    }

    /// Returns all the line's fields, which are empty. The parser must then take the line.
    #[inline(always)]
    pub(in crate::input::format) fn with_rare_fields(self) -> (&'b mut CommonFields, &'b mut RareFields) {
        let RecordBuffer { slots, common_fields, rare_fields, .. } = self.0;
        rare_fields.resize_with(slots.len() + 1, || RareFields::EMPTY);
        (empty_common_fields(common_fields, slots.len()), &mut rare_fields[slots.len()])
    }
}

/// Makes an empty entry for the record at `index`, which is the next record.
#[inline(always)]
fn empty_common_fields(all: &mut Vec<CommonFields>, index: usize) -> &mut CommonFields {
    // The general path may have found no record in a line whose fields the fast path had begun to store.
    all.truncate(index);
    all.resize(index + 1, CommonFields::EMPTY);
    &mut all[index]
}

impl<'a> FastPath<'a> {
    pub(super) fn new(chunk: Marked<'a>) -> Self {
        Self {
            chunk,
            latest_minute: None,
            url: 0..0,
            is_target: false,
            origin_parts: None,
            origin: [0; MAX_ORIGIN_LENGTH],
            origin_length: 0,
            scratch: Vec::new(),
        }
    }

    /// Where `field`, which must be empty or a part of the chunk, is in the chunk.
    #[inline(always)]
    pub(in crate::input::format) fn range_of(&self, field: &[u8]) -> Range<usize> {
        let start = field.first().and_then(|first| self.chunk.text.element_offset(first)).unwrap_or(0);
        start..start + field.len()
    }

    /// Says that the line's URL is this range, which needs no normalisation.
    #[inline(always)]
    pub(in crate::input::format) fn set_url(&mut self, url: Range<usize>) {
        self.url = url;
        self.is_target = false;
    }

    /// Says that the line's URL is what [`start_url`] makes of these parts. The target must start with a
    /// slash and need no normalisation. Returns `None` if the origin is not one that the fast path takes.
    #[inline(always)]
    pub(in crate::input::format) fn set_request(
        &mut self,
        scheme: &'a [u8],
        host: &'a [u8],
        target: Range<usize>,
        options: &ReadOptions,
    ) -> Option<()> {
        let is_cached = self.origin_parts.is_some_and(|(cached_scheme, cached_host)| {
            is_same(cached_scheme, scheme) && is_same(cached_host, host)
        });
        if !is_cached {
            self.set_origin(scheme, host, options)?;
        }
        self.url = target;
        self.is_target = true;
        Some(())
    }

    #[inline(never)]
    fn set_origin(&mut self, scheme: &'a [u8], host: &'a [u8], options: &ReadOptions) -> Option<()> {
        let text = &mut self.scratch;
        text.clear();
        let is_built =
            matches!(start_url(scheme, host, b"/", options, text), Parsed::Built | Parsed::BuiltPath);
        if !is_built || !(text.is_empty() || simd::is_clean(text)) {
            return None;
        }
        self.origin.get_mut(..text.len())?.copy_from_slice(text);
        self.origin_length = text.len();
        self.origin_parts = Some((scheme, host));
        Some(())
    }

    /// Takes a line through the parser's fast path, and stores its fields and any joined URL in `buffer`.
    /// The caller must add the line's position to the returned slot, and push that.
    #[inline(always)]
    pub(super) fn read(
        &mut self,
        parser: &dyn Parser,
        fast_path_kind: FastPathKind,
        line: Range<usize>,
        buffer: &mut RecordBuffer,
    ) -> Option<RecordSlot> {
        if fast_path_kind == FastPathKind::FastLinesWithFields {
            parser.parse_fast(line, self, Some(FastFields(buffer)))?;
        } else {
            parser.parse_fast(line, self, None)?;
        }
        let slot = RecordSlot { url: Span::new(self.url.clone()), is_clean: true, ..RecordSlot::default() };
        if !self.is_target || self.origin_length == 0 {
            return Some(RecordSlot { is_path: self.is_target, ..slot });
        }
        // A copy of a fixed length needs no call to `memcpy`, so copy too much and then truncate.
        let out = &mut buffer.decoded;
        let start = out.len();
        out.extend_from_slice(&self.origin);
        out.truncate(start + self.origin_length);
        match Window::new(self.chunk.text, self.url.start as u32, self.url.len() as u32) {
            Some(target) => out.extend_from_slice(&target.bytes[..Window::LONGEST]),
            None => out.extend_from_slice(&self.chunk.text[self.url.clone()]),
        }
        out.truncate(start + self.origin_length + self.url.len());
        Some(RecordSlot { url: Span::new(start..out.len()), is_decoded: true, ..slot })
    }
}

/// Compares two slices. Most schemes and hosts are empty, and those need no call to `memcmp`.
#[inline(always)]
fn is_same(one: &[u8], other: &[u8]) -> bool {
    one.len() == other.len() && (one.is_empty() || one == other)
}
