//! Takes a sample of an origin's distinct URLs that does not depend on the order of the requests.
//!
//! The method is Wegman's adaptive sampling: a URL is in the sample if its hash ends in enough zero bits, and
//! one more is required whenever the sample grows too large. The sample is stratified by length and by whether
//! there is a query. Otherwise a trap with millions of long URLs would crowd out the short, real ones with
//! which it must be compared.
//!
//! Requests are appended to a list, which is sorted now and then to drop the repeats. For a crawl of very many
//! origins that is much faster than a hash table for each origin, whose look-ups would miss the cache.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::CrawlerRequest;
use super::sample::{Response, SampledUrl};
use super::waste::MIN_WASTED_REQUESTS;
use crate::commands::audit::tally::Merge;
use crate::util::simd::{find, marked_positions, mask_within};

/// A stratum (one class of URLs, sampled separately) that grows past this many URLs drops about half of them.
const MAX_URLS_PER_STRATUM: usize = 16_384;
/// Longer URLs are counted in a trap's cost, but are not used to find it.
const MAX_SAMPLED_LENGTH: usize = 2048;
/// URLs are classed by length in steps of 24 bytes, and the last class takes all longer ones.
const LENGTH_CLASSES: usize = 4;

/// The list is compacted once it has this many entries more than twice its size after the last compaction.
const MIN_ENTRIES_TO_COMPACT: usize = 4096;

struct StoredUrl {
    hash: u64,
    /// A range of [`UrlSampler::paths`].
    path: Range<usize>,
    stratum: usize,
    response: Response,
}

/// Collects the sample of one origin.
#[derive(Default)]
pub(super) struct UrlSampler {
    /// For each stratum, how many zero bits a URL's hash must end in.
    levels: [u32; 2 * LENGTH_CLASSES],
    urls: Vec<StoredUrl>,
    /// The URLs' paths, one after another.
    paths: Vec<u8>,
    /// The length of `urls` after it was last compacted.
    compacted_length: usize,
    /// The time of the origin's latest request, in Unix milliseconds.
    pub(super) latest_time: Option<i64>,
    search_queries: u64,
}

impl UrlSampler {
    pub(super) fn add(&mut self, request: &CrawlerRequest<'_>) {
        let path = request.path;
        let has_query = find([b'?'], path).is_some();
        self.latest_time = self.latest_time.max(request.time);
        self.search_queries += u64::from(has_query && request.is_allowed_search);

        let stratum = 2 * (path.len() / 24).min(LENGTH_CLASSES - 1) + usize::from(has_query);
        let hash = xxh3_64(path);
        if hash.trailing_zeros() < self.levels[stratum]
            || path.len() > MAX_SAMPLED_LENGTH
            || !is_printable_path(path)
        {
            return;
        }
        let start = self.paths.len();
        self.paths.extend_from_slice(path);
        self.urls.push(StoredUrl {
            hash,
            path: start..self.paths.len(),
            stratum,
            response: Response::of(request),
        });
        if self.urls.len() >= 2 * self.compacted_length + MIN_ENTRIES_TO_COMPACT {
            self.compact();
        }
    }

    /// Whether search crawlers fetched enough URLs with a query for `parameter-waste` to be possible.
    pub(super) fn has_search_queries(&self) -> bool {
        self.search_queries >= MIN_WASTED_REQUESTS
    }

    /// The sample, in an order that depends only on the URLs.
    pub(super) fn urls(&mut self) -> Vec<SampledUrl<'_>> {
        self.compact();
        let paths = str::from_utf8(&self.paths).expect("sampled paths are ASCII");
        self.urls.iter().map(|url| SampledUrl::new(&paths[url.path.clone()], url.response)).collect()
    }

    /// Keeps one entry for each URL, with its best response, and thins the strata that are too large. The URLs
    /// end up in the order of their hashes, and so do their paths, which the detectors read many times.
    fn compact(&mut self) {
        // Sorting plain integers is quicker than sorting the entries.
        let mut order: Vec<(u64, usize)> = self.urls.iter().map(|url| url.hash).zip(0..).collect();
        order.sort_unstable_by_key(|&(hash, _)| hash);
        let distinct = || order.chunk_by(|a, b| a.0 == b.0);
        if order.len() > MAX_URLS_PER_STRATUM {
            self.raise_levels(distinct().map(|repeats| repeats[0].1));
        }

        let mut urls = Vec::with_capacity(self.urls.len());
        let mut paths = Vec::with_capacity(self.paths.len());
        for repeats in distinct() {
            let url = &self.urls[repeats[0].1];
            if url.hash.trailing_zeros() < self.levels[url.stratum] {
                continue;
            }
            let response =
                repeats[1..].iter().map(|&(_, at)| self.urls[at].response).fold(url.response, Ord::max);
            let start = paths.len();
            paths.extend_from_slice(&self.paths[url.path.clone()]);
            urls.push(StoredUrl { path: start..paths.len(), response, ..*url });
        }
        self.compacted_length = urls.len();
        self.urls = urls;
        self.paths = paths;
    }

    /// Raises each stratum's level until its URLs are within the limit. `distinct` has the position in `urls`
    /// of one entry for each URL.
    fn raise_levels(&mut self, distinct: impl Iterator<Item = usize>) {
        // For each stratum, how many URLs have a hash that ends in exactly so many zero bits.
        let mut counts = [[0; u64::BITS as usize + 1]; 2 * LENGTH_CLASSES];
        for url in distinct.map(|at| &self.urls[at]) {
            counts[url.stratum][url.hash.trailing_zeros() as usize] += 1;
        }
        for (level, counts) in self.levels.iter_mut().zip(counts) {
            while counts[*level as usize..].iter().sum::<usize>() > MAX_URLS_PER_STRATUM {
                *level += 1;
            }
        }
    }
}

impl Merge for UrlSampler {
    fn merge(&mut self, other: Self) {
        for (ours, theirs) in self.levels.iter_mut().zip(other.levels) {
            *ours = theirs.max(*ours);
        }
        let offset = self.paths.len();
        self.paths.extend(other.paths);
        for url in other.urls {
            self.urls.push(StoredUrl { path: url.path.start + offset..url.path.end + offset, ..url });
        }
        self.latest_time = self.latest_time.max(other.latest_time);
        self.search_queries += other.search_queries;
    }
}

/// Whether `path` starts with a slash and has only visible ASCII characters.
fn is_printable_path(path: &[u8]) -> bool {
    let unprintable = |rest: &[u8]| mask_within(0, b' ', rest) | mask_within(0x7F, 0xFF, rest);
    path.starts_with(b"/") && marked_positions(path, unprintable).next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::audit::traps::sample::UrlAnswer;

    /// Each request is a path's number and its status. The first `split` requests go to a sampler of their own,
    /// which is then merged.
    fn sample(requests: impl Iterator<Item = (usize, u16)>, split: usize) -> Vec<(String, UrlAnswer)> {
        let mut samplers = [UrlSampler::default(), UrlSampler::default()];
        for (position, (number, status)) in requests.enumerate() {
            let sampler = &mut samplers[usize::from(position < split)];
            let path = if number % 1000 == 0 { format!("/?{number}") } else { format!("/{number}") };
            let status = Some(status);
            sampler.add(&CrawlerRequest { path: path.as_bytes(), status, ..CrawlerRequest::default() });
        }
        let [mut sampler, other] = samplers;
        sampler.merge(other);
        sampler.urls().iter().map(|url| (url.path.to_owned(), url.response.answer)).collect()
    }

    #[test]
    fn only_a_large_stratum_is_thinned_and_the_order_does_not_matter() {
        const URLS: usize = 100_000;
        let with_status = |status| (0..URLS).map(move |number| (number, status));
        let forwards = sample(with_status(404).chain(with_status(200)), 0);
        for split in [0, 500, URLS, 2 * URLS - 500] {
            assert_eq!(forwards, sample(with_status(200).rev().chain(with_status(404)), split));
        }
        assert!(forwards.iter().all(|(_, answer)| *answer == UrlAnswer::Served));
        let (queries, others): (Vec<_>, Vec<_>) = forwards.iter().partition(|(path, _)| path.contains('?'));
        assert_eq!(queries.len(), URLS / 1000);
        assert!(
            (MAX_URLS_PER_STRATUM / 2..=MAX_URLS_PER_STRATUM).contains(&others.len()),
            "{}",
            others.len()
        );
    }
}
