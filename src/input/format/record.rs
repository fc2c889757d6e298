//! What every format's parser does: it turns one line or item into a URL, and fills in the other fields
//! that the run asked for.

use std::ops::Range;
use std::sync::Arc;

use super::cells::Cells;
pub(crate) use super::records::FetchFailure;
use super::records::{FastFields, FastPath};
use super::role::Role;
use super::sniff::is_file_name;
use super::text::{is_digits, is_fence, trim};
use crate::util::reason::Detail;
use crate::util::time::Time;

/// Which fields to decode. The choice must never change a record's URL or its *flaw*, which is the reason why
/// a record has no usable URL.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct WantedFields {
    pub(crate) line: bool,
    pub(crate) time: bool,
    /// When the fetch started, for a log that has this as well as the time.
    pub(crate) fetch_start: bool,
    pub(crate) ip: bool,
    /// The status, and also the method, the size, and whether and why the URL was not fetched.
    pub(crate) status: bool,
    pub(crate) user_agent: bool,
    pub(crate) referer: bool,
    pub(crate) forwarded_for: bool,
    pub(crate) weight: bool,
    pub(crate) duration: bool,
    pub(crate) content_type: bool,
    pub(crate) digest: bool,
    pub(crate) hop_path: bool,
    pub(crate) via: bool,
    pub(crate) redirect: bool,
    /// Whether the page lets itself be indexed and its links be followed.
    pub(crate) directives: bool,
    /// What the page itself says of the uses in [`ReadOptions::uses`](super::ReadOptions::uses).
    pub(crate) usage: bool,
    /// A table row's original cells.
    pub(crate) cells: bool,
}

impl WantedFields {
    /// Whether a value in this role would fill a wanted field other than the URL. A parser keeps its fast
    /// path if this is false for every role that its input has.
    pub(super) fn wants(self, role: Role) -> bool {
        match role {
            Role::Time | Role::Date | Role::Clock => self.time,
            Role::Ip | Role::HostOrClient => self.ip,
            Role::ForwardedFor => self.ip || self.forwarded_for,
            Role::Status | Role::Size | Role::Method | Role::RequestLine => self.status,
            Role::UserAgent => self.user_agent,
            Role::Referer => self.referer,
            Role::Weight => self.weight,
            Role::Duration | Role::UnitMarker | Role::EndTime => self.duration,
            Role::ContentType => self.content_type,
            Role::Digest => self.digest,
            Role::HopPath => self.hop_path,
            Role::Via => self.via,
            Role::Redirect => self.redirect,
            _ => false,
        }
    }

    /// Whether any field that a line of an access log can have is wanted.
    #[inline]
    pub(super) fn has_access_log_fields(self) -> bool {
        self.time
            | self.ip
            | self.status
            | self.user_agent
            | self.referer
            | self.forwarded_for
            | self.duration
    }

    /// Whether any of the fields that crawlers and web archives record is wanted.
    #[inline]
    pub(super) fn has_crawl_fields(self) -> bool {
        self.content_type | self.digest | self.hop_path | self.via | self.redirect
    }

    /// Whether any field that a named column, key or variable can fill is wanted.
    #[inline]
    pub(super) fn has_request_fields(self) -> bool {
        self.has_access_log_fields() | self.has_crawl_fields() | self.weight
    }

    /// Whether anything but the URL and the line number is wanted.
    pub(super) fn has_any_field(self) -> bool {
        self.has_request_fields() | self.directives | self.usage | self.cells
    }
}

/// What a page's robots meta tags and `X-Robots-Tag` headers say to the agent.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Directives {
    pub(crate) indexable: bool,
    pub(crate) followable: bool,
}

/// The decoded fields of the record that is being parsed. A field is empty if it is absent or not wanted.
/// Each worker reuses one of these, and [`RecordFields`](super::records::RecordFields) describes its fields.
#[derive(Debug, Default)]
pub(crate) struct Fields {
    /// The URL, if it had to be joined from parts or unescaped.
    pub(crate) url: Vec<u8>,
    pub(crate) time: Option<Time>,
    pub(crate) fetch_start: Option<Time>,
    pub(crate) ip: Vec<u8>,
    pub(crate) method: Vec<u8>,
    pub(crate) status: Option<i32>,
    pub(crate) size: Option<u64>,
    pub(crate) user_agent: Vec<u8>,
    pub(crate) referer: Vec<u8>,
    pub(crate) forwarded_for: Vec<u8>,
    pub(crate) weight: Option<f64>,
    pub(crate) duration: Option<f64>,
    pub(crate) content_type: Vec<u8>,
    pub(crate) digest: Vec<u8>,
    pub(crate) hop_path: Vec<u8>,
    pub(crate) via: Vec<u8>,
    pub(crate) redirect: Vec<u8>,
    pub(crate) not_fetched: bool,
    pub(crate) failure: Option<FetchFailure>,
    pub(crate) directives: Option<Directives>,
    /// What the page itself says of its use.
    pub(crate) usage: Option<Arc<crate::robots::usage::PageUsage>>,
    /// A table row's original cells.
    pub(crate) cells: csv::ByteRecord,
    /// The remaining members are buffers that parsers reuse. They mean nothing once a record is parsed.
    pub(super) scratch: Vec<u8>,
    pub(super) envelope_buffers: Vec<Vec<u8>>,
    pub(super) splitter: Option<Box<Cells>>,
}

/// Decodes the records of one input. Any number of workers use it at once.
pub(crate) trait Parser: Send + Sync {
    /// Reads one item, or one line that is not blank and has no line end. `fields` is empty at the start.
    fn parse<'a>(&self, text: &'a [u8], fields: &mut Fields) -> Parsed<'a>;

    /// Which fast path the parser has.
    fn fast_path_kind(&self) -> FastPathKind {
        FastPathKind::None
    }

    /// Reads a line exactly as [`parse`](Self::parse) would, or returns `None` to leave the line to it.
    /// `line` is a range of the chunk that starts with a visible character. `fields` is given only for
    /// [`FastPathKind::FastLinesWithFields`].
    fn parse_fast(
        &self,
        _line: Range<usize>,
        _fast_path: &mut FastPath<'_>,
        _fields: Option<FastFields<'_>>,
    ) -> Option<()> {
        None
    }

    /// Whether [`parse`](Self::parse) ever returns [`Parsed::Switch`].
    fn switches(&self) -> bool {
        false
    }

    /// The parser for the text that follows `lines`, if one of those lines switches the parser.
    fn after(&self, _lines: &[u8]) -> Option<Arc<dyn Parser>> {
        None
    }
}

/// A parser's fast path, which spares most lines the call to [`Parser::parse`].
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum FastPathKind {
    None,
    /// A line that starts with a letter and needs no [normalisation](crate::util::simd::is_clean) is a URL.
    CleanLines,
    /// [`Parser::parse_fast`] reads most lines, which have nothing that is wanted but their URL.
    FastLines,
    /// [`Parser::parse_fast`] reads most lines, and fills in their fields too.
    FastLinesWithFields,
}

/// What a parser made of one line or item.
pub(crate) enum Parsed<'a> {
    /// The URL is this part of the text.
    Url(&'a [u8]),
    /// The URL is in [`Fields::url`].
    Built,
    /// [`Fields::url`] holds a request's target that has no origin.
    BuiltPath,
    /// The record has no usable URL. If the flaw is [`Detail::Malformed`], its other fields are dropped too.
    Flawed(Detail),
    /// The line is blank, a comment or the like.
    NotARecord,
    /// The line is a directive such as `#Fields:`. It is not a record, but `filter` keeps it. The lines after
    /// it are read by the parser that this variant holds.
    Switch(Arc<dyn Parser>),
    /// The request has no host, and no setting supplies one. This stops the run.
    NeedsOrigin,
}

impl Parsed<'_> {
    /// Copies a borrowed URL into `fields`, so that the result no longer borrows from the line.
    pub(super) fn into_owned(self, fields: &mut Fields) -> Parsed<'static> {
        match self {
            Self::Url(url) => {
                url.clone_into(&mut fields.url);
                Parsed::Built
            }
            Self::Built => Parsed::Built,
            Self::BuiltPath => Parsed::BuiltPath,
            Self::Flawed(flaw) => Parsed::Flawed(flaw),
            Self::NotARecord => Parsed::NotARecord,
            Self::Switch(parser) => Parsed::Switch(parser),
            Self::NeedsOrigin => Parsed::NeedsOrigin,
        }
    }
}

/// The answer for a line that does not fit its log's format: it is a comment, or else a malformed record.
pub(super) fn unfit_line(line: &[u8]) -> Parsed<'static> {
    match trim(line) {
        [] | [b'#', ..] => Parsed::NotARecord,
        line if is_fence(line) => Parsed::NotARecord,
        _ => Parsed::Flawed(Detail::Malformed),
    }
}

impl Fields {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.url.clear();
        self.time = None;
        self.fetch_start = None;
        self.ip.clear();
        self.method.clear();
        self.status = None;
        self.size = None;
        self.user_agent.clear();
        self.referer.clear();
        self.forwarded_for.clear();
        self.weight = None;
        self.duration = None;
        self.content_type.clear();
        self.digest.clear();
        self.hop_path.clear();
        self.via.clear();
        self.redirect.clear();
        self.not_fetched = false;
        self.failure = None;
        self.directives = None;
        self.usage = None;
        self.cells.clear();
    }

    /// Sets the client from an address or a host name, without any port or brackets. For an X-Forwarded-For
    /// list, the first entry is used. Any other text leaves the client empty.
    pub(super) fn set_ip(&mut self, text: &[u8]) {
        // This test for the common case has no early exit, so that it can be vectorised.
        if text.iter().fold(true, |is_ipv4, byte| is_ipv4 & matches!(byte, b'.' | b'0'..=b'9')) {
            self.ip.extend_from_slice(text);
            return;
        }
        let first_entry = text.split(|&byte| byte == b',').next().unwrap_or_default();
        let address = without_port(first_entry.trim_ascii());
        let is_name = address.iter().all(|byte| byte.is_ascii_alphanumeric() || b".:-_%*".contains(byte));
        if is_name && !is_file_name(address) && address != b"unknown" {
            self.ip.extend_from_slice(address);
        }
    }

    pub(super) fn set_status(&mut self, text: &[u8]) {
        self.status = parse_status(text);
    }

    pub(super) fn set_size(&mut self, text: &[u8]) {
        self.size = parse_size(text);
    }
}

/// Reads a status. Servers log 0 when they sent no response, so that gives `None`.
#[inline]
pub(super) fn parse_status(text: &[u8]) -> Option<i32> {
    parse_number(text).filter(|&status| status != 0)
}

/// Reads the size of a response. Servers log `-` for a response without a body.
#[inline]
pub(super) fn parse_size(text: &[u8]) -> Option<u64> {
    if text == b"-" {
        return Some(0);
    }
    parse_number(text).or_else(|| parse_grouped(text)).or_else(|| parse_scientific(text))
}

/// Copies `value` into `field` if the field is wanted. Logs write `-` for a missing value.
#[inline]
pub(super) fn set_if_wanted(is_wanted: bool, field: &mut Vec<u8>, value: &[u8]) {
    if is_wanted && value != b"-" {
        field.extend_from_slice(value);
    }
}

/// One client's address without its port or brackets. It is empty for `-`.
pub(crate) fn without_port(text: &[u8]) -> &[u8] {
    match text {
        b"-" => b"",
        [b'[', inner @ ..] => inner.split(|&byte| byte == b']').next().unwrap_or_default(),
        _ => {
            // An IPv6 address has several colons, and no port unless it is in brackets.
            let mut colons = memchr::memchr_iter(b':', text);
            match (colons.next(), colons.next()) {
                (Some(only), None) => &text[..only],
                _ => text,
            }
        }
    }
}

#[inline]
pub(super) fn parse_number<T: std::str::FromStr + TryFrom<u64>>(text: &[u8]) -> Option<T> {
    // Nearly all numbers are bare digits, and validating those as UTF-8 would cost more than reading them.
    if text.len() <= 18 && is_digits(text) {
        return text.iter().fold(0, |number, digit| number * 10 + u64::from(digit - b'0')).try_into().ok();
    }
    str::from_utf8(text.trim_ascii()).ok()?.parse().ok()
}

/// Reads a whole number in scientific notation, such as `1.512E+03` or `1,512E+03`, as a spreadsheet shows it.
#[cold]
fn parse_scientific(text: &[u8]) -> Option<u64> {
    let text = str::from_utf8(text).ok().filter(|text| text.contains(['E', 'e']))?;
    let number: f64 = text.trim().replace(',', ".").parse().ok()?;
    let is_whole = number.fract() == 0.0 && (0.0..u64::MAX as f64).contains(&number);
    is_whole.then_some(number as u64)
}

/// Reads a whole number with thousands separators, such as `1,512`, as a spreadsheet shows it.
#[cold]
fn parse_grouped(text: &[u8]) -> Option<u64> {
    const SEPARATORS: [char; 6] = [',', '.', '\'', ' ', '\u{a0}', '\u{202f}'];
    let groups: Vec<_> = str::from_utf8(text).ok()?.trim().split(SEPARATORS).collect();
    let (first, rest) = groups.split_first()?;
    let starts_well = first.len() <= 3 && matches!(first.as_bytes(), [b'1'..=b'9', ..]);
    if !starts_well || rest.iter().any(|group| group.len() != 3) {
        return None;
    }
    groups.concat().parse().ok()
}
