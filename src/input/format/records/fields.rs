//! How a record's fields other than its URL are stored, and how a sink sees them.

use std::sync::Arc;

use super::{RecordBuffer, Records, Span};
use crate::input::format::record::{Directives, Fields};
use crate::robots::usage::PageUsage;
use crate::util::time::Time;

/// One record's fields. A field is empty if the record lacks it, or if it was not
/// [wanted](crate::input::format::record::WantedFields).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct RecordFields<'a> {
    pub(crate) time: Option<Time>,
    /// When a crawler began the fetch, if it logs that apart from `time`.
    pub(crate) fetch_start: Option<Time>,
    /// The client's address or name, without a port.
    pub(crate) ip: &'a [u8],
    pub(crate) method: &'a [u8],
    pub(crate) user_agent: &'a [u8],
    pub(crate) referer: &'a [u8],
    /// The whole X-Forwarded-For list.
    pub(crate) forwarded_for: &'a [u8],
    /// The HTTP status, or one of Heritrix's negative codes.
    pub(crate) status: Option<i32>,
    /// The size of the response in bytes. A logged `-` is zero.
    pub(crate) size: Option<u64>,
    /// How much the record counts for in the statistics, such as its number of tokens.
    pub(crate) weight: Option<f64>,
    /// The whole response time, in seconds.
    pub(crate) duration: Option<f64>,
    /// The response's media type as it was recorded, perhaps with parameters and capital letters.
    pub(crate) content_type: &'a [u8],
    /// The digest of the response's payload as it was recorded, perhaps with a prefix such as `sha1:`.
    pub(crate) digest: &'a [u8],
    /// The kinds of link that led Heritrix from a seed to the URL, such as `LLE`. A seed has none.
    pub(crate) hop_path: &'a [u8],
    /// The URL at which the crawler found this URL.
    pub(crate) via: &'a [u8],
    /// The target of a redirect as it was recorded, which may be a relative URL.
    pub(crate) redirect: &'a [u8],
    /// Whether the crawler logged that it did not fetch the URL.
    pub(crate) not_fetched: bool,
    /// Why a crawler got no response.
    pub(crate) failure: Option<FetchFailure>,
    pub(crate) directives: Option<Directives>,
}

/// Why a crawler logged no response for a URL.
#[derive(
    Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum FetchFailure {
    Dns,
    Connection,
    Timeout,
    /// The site's robots.txt disallowed the URL.
    Robots,
    /// The crawl had used up its budget for the host.
    Quota,
    /// The URL was outside the crawl's scope.
    Scope,
    Other,
}

/// The stored fields that a line of an access log has. A fast path can fill these in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CommonFields {
    /// Whether these spans, and those of the record's [`RareFields`], are of the decoded text and not of the
    /// chunk.
    is_decoded: bool,
    pub(in crate::input::format) time: Option<Time>,
    pub(in crate::input::format) ip: Span,
    pub(in crate::input::format) method: Span,
    pub(in crate::input::format) user_agent: Span,
    pub(in crate::input::format) referer: Span,
    pub(in crate::input::format) status: Option<i32>,
    pub(in crate::input::format) size: Option<u64>,
    pub(in crate::input::format) duration: Option<f64>,
}

impl CommonFields {
    pub(super) const EMPTY: Self = Self {
        is_decoded: false,
        time: None,
        ip: Span::EMPTY,
        method: Span::EMPTY,
        user_agent: Span::EMPTY,
        referer: Span::EMPTY,
        status: None,
        size: None,
        duration: None,
    };
}

/// The remaining stored fields, which most inputs lack.
#[derive(Clone, Debug)]
pub(in crate::input::format) struct RareFields {
    pub(in crate::input::format) fetch_start: Option<Time>,
    forwarded_for: Span,
    pub(in crate::input::format) content_type: Span,
    pub(in crate::input::format) digest: Span,
    pub(in crate::input::format) hop_path: Span,
    pub(in crate::input::format) via: Span,
    redirect: Span,
    /// A range of [`RecordBuffer::cells`].
    pub(super) cells: Span,
    weight: Option<f64>,
    pub(in crate::input::format) not_fetched: bool,
    pub(in crate::input::format) failure: Option<FetchFailure>,
    directives: Option<Directives>,
    pub(super) usage: Option<Arc<PageUsage>>,
}

impl RareFields {
    pub(super) const EMPTY: Self = Self {
        fetch_start: None,
        forwarded_for: Span::EMPTY,
        content_type: Span::EMPTY,
        digest: Span::EMPTY,
        hop_path: Span::EMPTY,
        via: Span::EMPTY,
        redirect: Span::EMPTY,
        cells: Span::EMPTY,
        weight: None,
        not_fetched: false,
        failure: None,
        directives: None,
        usage: None,
    };
}

impl Fields {
    fn has_rare_fields(&self) -> bool {
        let texts = [
            &self.forwarded_for,
            &self.content_type,
            &self.digest,
            &self.hop_path,
            &self.via,
            &self.redirect,
        ];
        texts.iter().any(|text| !text.is_empty())
            || !self.cells.is_empty()
            || self.fetch_start.is_some()
            || self.weight.is_some()
            || self.not_fetched
            || self.failure.is_some()
            || self.directives.is_some()
            || self.usage.is_some()
    }
}

impl RecordBuffer {
    /// Stores `fields` as those of the last record.
    #[inline]
    pub(super) fn keep_fields(&mut self, fields: &mut Fields) {
        let index = self.slots.len() - 1;
        let mut keep = |text: &[u8]| Span::appended(text, &mut self.decoded);
        self.common_fields.resize(index, CommonFields::EMPTY);
        self.common_fields.push(CommonFields {
            is_decoded: true,
            time: fields.time,
            ip: keep(&fields.ip),
            method: keep(&fields.method),
            user_agent: keep(&fields.user_agent),
            referer: keep(&fields.referer),
            status: fields.status,
            size: fields.size,
            duration: fields.duration,
        });
        if !fields.has_rare_fields() {
            return;
        }
        let first_cell = self.cells.len();
        self.cells.extend(fields.cells.iter().map(&mut keep));
        self.rare_fields.resize_with(index, || RareFields::EMPTY);
        self.rare_fields.push(RareFields {
            fetch_start: fields.fetch_start,
            forwarded_for: keep(&fields.forwarded_for),
            content_type: keep(&fields.content_type),
            digest: keep(&fields.digest),
            hop_path: keep(&fields.hop_path),
            via: keep(&fields.via),
            redirect: keep(&fields.redirect),
            cells: Span::new(first_cell..self.cells.len()),
            weight: fields.weight,
            not_fetched: fields.not_fetched,
            failure: fields.failure,
            directives: fields.directives,
            usage: fields.usage.take(),
        });
    }
}

impl<'a> Records<'a> {
    #[inline(always)]
    pub(crate) fn fields(&self, at: usize) -> RecordFields<'a> {
        let Some(common) = self.buffer.common_fields.get(at) else { return RecordFields::default() };
        let text = self.texts[usize::from(common.is_decoded)];
        let mut fields = RecordFields {
            time: common.time,
            ip: common.ip.of(text),
            method: common.method.of(text),
            user_agent: common.user_agent.of(text),
            referer: common.referer.of(text),
            status: common.status,
            size: common.size,
            duration: common.duration,
            ..RecordFields::default()
        };
        if let Some(rare) = self.buffer.rare_fields.get(at) {
            fields.fetch_start = rare.fetch_start;
            fields.forwarded_for = rare.forwarded_for.of(text);
            fields.content_type = rare.content_type.of(text);
            fields.digest = rare.digest.of(text);
            fields.hop_path = rare.hop_path.of(text);
            fields.via = rare.via.of(text);
            fields.redirect = rare.redirect.of(text);
            fields.weight = rare.weight;
            fields.not_fetched = rare.not_fetched;
            fields.failure = rare.failure;
            fields.directives = rare.directives;
        }
        fields
    }
}
