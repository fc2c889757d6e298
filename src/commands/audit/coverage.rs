//! Compares the sitemap with the URLs that each search crawler fetched.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;
use strum::IntoStaticStr;

use super::Audit;
use super::registry::AuditedBot;
use super::request::Request;
use super::sitemap::{Sitemap, push_key};
use super::tally::{Merge, Traffic};
use crate::output::Output;
use crate::output::table::{CellType, TableOptions, TableWriter};
use crate::util::error::Result;
use crate::util::sort::ColdSort;
use crate::util::time::Time;

/// The columns of `--coverage`.
pub(crate) const COVERAGE_COLUMNS: [(&str, CellType); 6] = [
    ("bot", CellType::Text),
    ("url", CellType::Text),
    ("state", CellType::Text),
    ("requests", CellType::Integer),
    ("last_seen", CellType::Time),
    ("status", CellType::Integer),
];

/// One crawler's requests for one URL.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct UrlFetches {
    requests: u64,
    /// The time and status of the latest request. Of two in the same second, the higher status counts.
    latest: (Option<Time>, Option<u16>),
    /// The requests that got an error or a redirect.
    pub(crate) failed: Traffic,
}

impl UrlFetches {
    /// The status of the latest answer.
    pub(crate) fn status(&self) -> Option<u16> {
        self.latest.1
    }
}

impl Merge for UrlFetches {
    fn merge(&mut self, other: Self) {
        self.requests += other.requests;
        self.latest = self.latest.max(other.latest);
        self.failed.merge(other.failed);
    }
}

/// Every URL that a crawler asked for, by its [key](push_key).
#[derive(Debug, Default)]
pub(crate) struct FetchedUrls(HashMap<Box<[u8]>, UrlFetches>);

impl FetchedUrls {
    pub(crate) fn add(&mut self, request: &Request<'_>, scratch: &mut Vec<u8>) {
        let mut fetch =
            UrlFetches { requests: 1, latest: (request.time, request.status), failed: Traffic::default() };
        if request.is_error_or_redirect() {
            fetch.failed.add(request);
        }
        scratch.clear();
        push_key(&request.target, scratch);
        if let Some(known) = self.0.get_mut(&scratch[..]) {
            known.merge(fetch);
        } else {
            self.0.insert(scratch[..].into(), fetch);
        }
    }
}

impl Merge for FetchedUrls {
    fn merge(&mut self, other: Self) {
        for (key, fetches) in other.0 {
            self.0.entry(key).or_default().merge(fetches);
        }
    }
}

/// The `state` column of `--coverage`.
#[derive(Clone, Copy, Debug, Eq, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum CoverageState {
    /// The crawler asked for the URL, whatever the answer was.
    Crawled,
    /// The crawler did not ask for it, and robots.txt disallows it.
    Blocked,
    NeverCrawled,
    /// The crawler asked for it, but the sitemap does not list it.
    Unlisted,
}

/// One crawler's coverage of the sitemap. `crawled`, `blocked` and `never_crawled` add up to `listed`.
#[derive(Debug, Serialize)]
pub(crate) struct SitemapCoverage {
    pub(crate) listed: u64,
    pub(crate) crawled: u64,
    pub(crate) blocked: u64,
    pub(crate) never_crawled: u64,
    pub(crate) unlisted: u64,
    #[serde(skip)]
    sitemap: Arc<Sitemap>,
    /// The positions in the sitemap of the URLs that robots.txt disallows, even if they were fetched.
    #[serde(skip)]
    disallowed: Vec<usize>,
    /// One for each URL of the sitemap, in its order.
    #[serde(skip)]
    states: Vec<(CoverageState, UrlFetches)>,
    /// The most requested first.
    #[serde(skip)]
    unlisted_urls: Vec<(Box<[u8]>, UrlFetches)>,
}

impl SitemapCoverage {
    /// Returns `None` if the audit has no sitemap.
    pub(crate) fn new(
        audit: &Audit,
        bot: &AuditedBot,
        FetchedUrls(mut fetched): FetchedUrls,
    ) -> Option<Self> {
        let sitemap = audit.sitemap.clone()?;
        let mut disallowed = Vec::new();
        let mut states = Vec::with_capacity(sitemap.urls.len());
        let mut scratch = Vec::new();
        for (position, url) in sitemap.urls.iter().enumerate() {
            // A log without hosts has only paths to compare.
            let mut fetches = fetched.get(url.key()).copied();
            if url.path() != url.key() {
                fetches.merge(fetched.get(url.path()).copied());
            }
            let is_disallowed = url.is_disallowed_to(bot, &audit.sifter, &mut scratch);
            if is_disallowed {
                disallowed.push(position);
            }
            states.push(match fetches {
                Some(fetches) => (CoverageState::Crawled, fetches),
                None if is_disallowed => (CoverageState::Blocked, UrlFetches::default()),
                None => (CoverageState::NeverCrawled, UrlFetches::default()),
            });
        }
        for url in &sitemap.urls {
            fetched.remove(url.key());
            fetched.remove(url.path());
        }
        let mut unlisted_urls: Vec<_> = fetched.into_iter().collect();
        unlisted_urls.cold_sort_by(|a, b| b.1.requests.cmp(&a.1.requests).then_with(|| a.0.cmp(&b.0)));

        let count = |wanted| states.iter().filter(|(state, _)| *state == wanted).count() as u64;
        Some(Self {
            listed: states.len() as u64,
            crawled: count(CoverageState::Crawled),
            blocked: count(CoverageState::Blocked),
            never_crawled: count(CoverageState::NeverCrawled),
            unlisted: unlisted_urls.len() as u64,
            sitemap,
            disallowed,
            states,
            unlisted_urls,
        })
    }

    fn listed_urls(&self) -> impl Iterator<Item = (&[u8], CoverageState, UrlFetches)> {
        self.sitemap.urls.iter().zip(&self.states).map(|(url, &(state, fetches))| (url.key(), state, fetches))
    }

    /// The sitemap's URLs that robots.txt disallows to the crawler.
    pub(crate) fn disallowed_urls(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.disallowed.iter().map(|&position| self.sitemap.urls[position].key())
    }

    /// The sitemap's URLs that the crawler was free to fetch, and never did.
    pub(crate) fn never_crawled_urls(&self) -> impl Iterator<Item = &[u8]> {
        self.listed_urls().filter(|&(_, state, _)| state == CoverageState::NeverCrawled).map(|(url, ..)| url)
    }

    /// The sitemap's URLs that answered the crawler with an error or a redirect.
    pub(crate) fn failed_urls(&self) -> impl Iterator<Item = (&[u8], UrlFetches)> {
        let failed = self.listed_urls().filter(|(.., fetches)| fetches.failed.requests > 0);
        failed.map(|(url, _, fetches)| (url, fetches))
    }
}

/// Writes a row for each crawler and URL.
pub(crate) fn write_rows<'r>(
    crawlers: impl Iterator<Item = (&'r str, &'r SitemapCoverage)>,
    options: TableOptions,
    output: &mut Output<'_>,
) -> Result<()> {
    let mut table = TableWriter::new(&COVERAGE_COLUMNS, options, output)?;
    for (name, coverage) in crawlers {
        let unlisted = coverage.unlisted_urls.iter();
        let unlisted = unlisted.map(|(url, fetches)| (&url[..], CoverageState::Unlisted, *fetches));
        for (url, state, fetches) in coverage.listed_urls().chain(unlisted) {
            let state: &str = state.into();
            let (last_seen, status) = fetches.latest;
            let cells = [
                name.into(),
                url.into(),
                state.into(),
                fetches.requests.into(),
                last_seen.into(),
                status.into(),
            ];
            table.write_row(cells, output)?;
        }
    }
    table.finish(output)
}
