//! A sampled URL with its best response, and ways to compare responses.

use super::CrawlerRequest;
use crate::util::simd::find;

/// The extensions of files that are parts of pages or downloads. Such files link to nothing.
const FILE_EXTENSIONS: [&str; 22] = [
    "css", "js", "mjs", "map", "png", "jpg", "jpeg", "gif", "webp", "avif", "svg", "ico", "woff", "woff2",
    "ttf", "mp3", "mp4", "webm", "ts", "pdf", "zip", "gz",
];

/// What a status says about a URL. If a URL was fetched several times, the variant that is declared last
/// wins.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum UrlAnswer {
    /// The server refused, was overloaded or did not answer, which says nothing about the page.
    Unknown,
    /// The server said that there is no such page, or sent the client elsewhere.
    Missing,
    Served,
}

/// What the log says about the response to a URL.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Response {
    pub(super) answer: UrlAnswer,
    /// The size of a whole body, if one was served.
    pub(super) size: Option<u64>,
    /// A hash of the body's digest, or 0 if that is unknown.
    pub(super) digest: u64,
}

/// How much two sizes may differ while their pages still count as the same: the greater of the two limits.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    pub(super) bytes: u64,
    pub(super) per_thousand: u64,
}

impl Tolerance {
    pub(super) fn around(self, size: u64) -> u64 {
        self.bytes.max(size.saturating_mul(self.per_thousand) / 1000)
    }
}

impl Response {
    pub(super) fn of(request: &CrawlerRequest<'_>) -> Self {
        let without_body = |answer| Self { answer, size: None, digest: 0 };
        match request.status {
            None | Some(200 | 203) => {
                let size = Some(request.bytes).filter(|&bytes| bytes > 0);
                Self { answer: UrlAnswer::Served, size, digest: request.digest }
            }
            Some(206 | 304) => without_body(UrlAnswer::Served),
            Some(204 | 300..=399 | 400 | 404 | 410 | 414 | 422 | 500) => without_body(UrlAnswer::Missing),
            Some(_) => without_body(UrlAnswer::Unknown),
        }
    }

    /// Whether this response can be compared with others.
    pub(super) fn is_evidence(&self) -> bool {
        self.answer == UrlAnswer::Missing || self.size.is_some() || self.digest != 0
    }

    pub(super) fn has_digest_of(&self, other: &Self) -> bool {
        self.digest != 0 && self.digest == other.digest
    }

    /// Whether this response shows no new content: it is an error or a redirect, it has the digest of
    /// `other`, or its size is within `tolerance` of the size of `other`.
    pub(super) fn adds_nothing_to(&self, other: &Self, tolerance: Tolerance) -> bool {
        if self.answer == UrlAnswer::Missing || self.has_digest_of(other) {
            return true;
        }
        match (self.size, other.size) {
            (Some(size), Some(other)) => size.abs_diff(other) <= tolerance.around(other),
            _ => false,
        }
    }

    /// The median of some responses by size, which stands for them all if most are alike.
    pub(super) fn median(responses: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut responses: Vec<_> = responses.into_iter().collect();
        responses.sort_unstable();
        responses.get(responses.len() / 2).copied()
    }
}

/// A distinct URL of an origin. Its path is printable ASCII, and includes the query.
#[derive(Clone, Copy, Debug)]
pub(super) struct SampledUrl<'s> {
    pub(super) path: &'s str,
    pub(super) response: Response,
    /// The position of the `?`, or the path's length if it has no query.
    query_mark: usize,
    is_comparable_page: bool,
}

impl<'s> SampledUrl<'s> {
    pub(super) fn new(path: &'s str, response: Response) -> Self {
        let query_mark = find([b'?'], path.as_bytes()).unwrap_or(path.len());
        let is_comparable_page = response.is_evidence() && !is_file(&path.as_bytes()[..query_mark]);
        Self { path, response, query_mark, is_comparable_page }
    }

    /// The path without its query, and the query without its `?`.
    pub(super) fn split_query(&self) -> (&'s str, &'s str) {
        (&self.path[..self.query_mark], self.path.get(self.query_mark + 1..).unwrap_or(""))
    }

    /// Whether this may be a page with links, and its response can be compared with others.
    pub(super) fn is_comparable_page(&self) -> bool {
        self.is_comparable_page
    }
}

/// Whether a path without its query names a style sheet, an image, a download or the like.
pub(super) fn is_file(path: &[u8]) -> bool {
    let ending = &path[path.len().saturating_sub(6)..];
    ending.iter().rposition(|&byte| byte == b'.').is_some_and(|dot| {
        FILE_EXTENSIONS.iter().any(|known| ending[dot + 1..].eq_ignore_ascii_case(known.as_bytes()))
    })
}
