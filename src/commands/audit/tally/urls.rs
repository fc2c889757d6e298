//! Lists of the most requested URLs, each with one request from the log as evidence.

use serde::Serialize;

use super::{Counter, Merge, TopCounts, shortened};
use crate::commands::audit::grade::Grade;
use crate::commands::audit::request::Request;
use crate::util::sort::ColdSort;
use crate::util::time::Time;

/// A longer URL is truncated in the report. The table of `--rows` has it in full.
pub(crate) const MAX_URL_LENGTH: usize = 250;
const MAX_ADDRESS_LENGTH: usize = 64;

/// Counts some requests by URL and grade.
#[derive(Debug)]
pub(crate) struct EvidenceUrls {
    /// Each key is the grade's number as one digit, and then the URL.
    urls: TopCounts<UrlHits>,
    requests: u64,
}

#[derive(Debug, Default)]
struct UrlHits {
    requests: u64,
    first: Option<Sighting>,
}

/// Where the log has a request.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub(crate) struct Sighting {
    pub(crate) time: Option<Time>,
    pub(crate) file: String,
    pub(crate) line: u64,
    pub(crate) ip: Option<String>,
}

/// The URLs of a [`EvidenceUrls`], as the report has them.
#[derive(Debug, Serialize)]
pub(crate) struct TopUrls {
    /// The exact number of requests for all such URLs, listed or not.
    pub(crate) requests: u64,
    /// The counts in `top` are estimated from one request in this many. It is 1 if they are exact.
    pub(crate) one_in: u64,
    /// Violations come first, and then the most requested.
    pub(crate) top: Vec<TopUrl>,
    /// If the counts are estimates, some URLs that were requested too seldom to have one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) examples: Vec<TopUrl>,
}

#[derive(Debug, Serialize)]
pub(crate) struct TopUrl {
    pub(crate) url: String,
    pub(crate) grade: Grade,
    /// This is `None` for one of the `examples`.
    pub(crate) requests: Option<u64>,
    #[serde(flatten)]
    pub(crate) first: Sighting,
}

impl EvidenceUrls {
    /// The counts are exact for up to `max_urls` URLs.
    pub(crate) fn new(max_urls: usize) -> Self {
        Self { urls: TopCounts::new(max_urls, 1 + MAX_URL_LENGTH), requests: 0 }
    }

    #[inline]
    pub(crate) fn add(&mut self, request: &Request<'_>, scratch: &mut Vec<u8>) {
        self.requests += 1;
        if self.urls.includes(request.sample_hash) {
            scratch.clear();
            scratch.push(b'0' + request.grade as u8);
            request.push_url(scratch);
            self.urls.add(scratch, request.sample_hash, |hits| hits.add(request));
        }
    }

    /// The first `count` URLs.
    pub(crate) fn finish(self, count: usize) -> TopUrls {
        let ranking = self.urls.ranking();
        let mut top: Vec<_> = ranking.entries.into_iter().filter_map(TopUrl::new).collect();
        top.cold_sort_by_key(|url| std::cmp::Reverse(url.grade));
        top.truncate(count);
        top.shrink_to_fit();
        let examples = ranking.examples.into_iter().filter_map(TopUrl::new).take(count - top.len());
        let examples = examples.map(|url| TopUrl { requests: None, ..url }).collect();
        TopUrls { requests: self.requests, one_in: ranking.one_in, top, examples }
    }
}

impl Merge for EvidenceUrls {
    fn merge(&mut self, other: Self) {
        self.urls.merge(other.urls);
        self.requests += other.requests;
    }
}

impl TopUrls {
    /// The URLs that have a count, and then the examples.
    pub(crate) fn listed(&self) -> impl Iterator<Item = &TopUrl> {
        self.top.iter().chain(&self.examples)
    }
}

impl TopUrl {
    fn new((mut key, hits): (String, UrlHits)) -> Option<Self> {
        let grade = Grade::ALL[key.remove(0).to_digit(10)? as usize];
        Some(Self { url: key, grade, requests: Some(hits.requests), first: hits.first? })
    }
}

impl UrlHits {
    fn add(&mut self, request: &Request<'_>) {
        self.requests += 1;
        let file = request.records.input().name.as_str();
        let line = request.records.line(request.index);
        let is_earlier =
            |first: &Sighting| (request.time, file, line) < (first.time, &first.file, first.line);
        if self.first.as_ref().is_none_or(is_earlier) {
            let ip =
                if request.ip.is_empty() { None } else { Some(shortened(request.ip, MAX_ADDRESS_LENGTH)) };
            self.first = Some(Sighting { time: request.time, file: file.to_owned(), line, ip });
        }
    }
}

impl Merge for UrlHits {
    fn merge(&mut self, other: Self) {
        self.requests += other.requests;
        self.first = self.first.take().into_iter().chain(other.first).min();
    }
}

impl Counter for UrlHits {
    fn requests(&self) -> u64 {
        self.requests
    }

    fn scale(&mut self, factor: u64) {
        self.requests.scale(factor);
    }
}
