//! Takes a sample of each origin's distinct URLs that does not depend on the order of the requests.
//!
//! The method is Wegman's adaptive sampling: a URL is in the sample if its hash ends in enough zero bits, and
//! one more is required whenever the sample grows too large. The sample is stratified by length and by whether
//! there is a query. Otherwise a trap with millions of long URLs would crowd out the short, real ones with
//! which it must be compared.

use std::collections::hash_map::Entry;
use std::ops::Range;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::CrawlerRequest;
use super::sample::{Response, SampledUrl};
use super::waste::MIN_WASTED_REQUESTS;
use crate::util::simd::{find, marked_positions, mask_within};

/// A stratum (one class of URLs, sampled separately) that grows past this many URLs drops about half of them.
const MAX_URLS_PER_STRATUM: usize = 16_384;
/// Longer URLs are counted in a trap's cost, but are not used to find it.
const MAX_SAMPLED_LENGTH: usize = 2048;
/// URLs are classed by length in steps of 24 bytes, and the last class takes all longer ones.
const LENGTH_CLASSES: usize = 4;

/// The size and the sampling level of one class of an origin's URLs.
#[derive(Clone, Copy, Default)]
struct Stratum {
    /// A URL is sampled if its hash ends in at least this many zero bits.
    level: u32,
    urls: u32,
}

/// What is known of an origin apart from its URLs.
#[derive(Clone, Copy, Default)]
struct OriginSummary {
    strata: [Stratum; 2 * LENGTH_CLASSES],
    /// In Unix milliseconds.
    latest_time: Option<i64>,
    search_queries: u64,
}

/// Identifies a URL by its origin's position in [`UrlSampler::summaries`] and the hash of its path.
type UrlId = (usize, u64);

struct StoredUrl {
    /// A range of [`UrlSampler::paths`].
    path: Range<usize>,
    stratum: usize,
    response: Response,
}

/// Samples the URLs of all the origins in one partition of the spool.
///
/// A crawl has very many origins with few URLs each. They share one table and one buffer, because growing a
/// table for each would cost more than looking for its traps.
#[derive(Default)]
pub(super) struct UrlSampler {
    /// Each origin's position in `summaries`.
    origins: HashMap<Box<[u8]>, usize>,
    summaries: Vec<OriginSummary>,
    urls: HashMap<UrlId, StoredUrl>,
    /// The sampled paths, one after another. The paths of dropped URLs stay until they are most of the buffer.
    paths: Vec<u8>,
}

/// The sample of one origin.
pub(super) struct OriginSample<'s> {
    pub(super) origin: &'s [u8],
    /// The URLs, in an order that depends only on their paths.
    pub(super) urls: Vec<SampledUrl<'s>>,
    /// The time of the origin's latest request, in Unix milliseconds.
    pub(super) latest_time: Option<i64>,
    /// Whether search crawlers fetched enough URLs with a query for `parameter-waste` to be possible.
    pub(super) has_search_queries: bool,
}

impl UrlSampler {
    pub(super) fn add(&mut self, request: &CrawlerRequest<'_>) {
        let origin = self.origins.get(request.origin).copied().unwrap_or_else(|| {
            self.origins.insert(request.origin.into(), self.summaries.len());
            self.summaries.push(OriginSummary::default());
            self.summaries.len() - 1
        });
        let path = request.path;
        let has_query = find([b'?'], path).is_some();
        let summary = &mut self.summaries[origin];
        summary.latest_time = summary.latest_time.max(request.time);
        summary.search_queries += u64::from(has_query && request.is_allowed_search);

        let stratum = 2 * (path.len() / 24).min(LENGTH_CLASSES - 1) + usize::from(has_query);
        let hash = xxh3_64(path);
        if hash.trailing_zeros() < summary.strata[stratum].level || path.len() > MAX_SAMPLED_LENGTH {
            return;
        }
        let response = Response::of(request);
        match self.urls.entry((origin, hash)) {
            Entry::Occupied(mut known) => known.get_mut().response = response.max(known.get().response),
            Entry::Vacant(place) if is_printable_path(path) => {
                let start = self.paths.len();
                self.paths.extend_from_slice(path);
                place.insert(StoredUrl { path: start..self.paths.len(), stratum, response });
                summary.strata[stratum].urls += 1;
            }
            Entry::Vacant(_) => {}
        }
        while self.summaries[origin].strata[stratum].urls as usize > MAX_URLS_PER_STRATUM {
            self.halve(origin, stratum);
        }
    }

    /// Raises the level of one stratum, which drops about half of its URLs.
    #[cold]
    fn halve(&mut self, origin: usize, stratum_number: usize) {
        let stratum = &mut self.summaries[origin].strata[stratum_number];
        stratum.level += 1;
        let mut kept_bytes = 0;
        self.urls.retain(|&(its_origin, hash), url| {
            let is_dropped = (its_origin, url.stratum) == (origin, stratum_number)
                && hash.trailing_zeros() < stratum.level;
            if is_dropped {
                stratum.urls -= 1;
            } else {
                kept_bytes += url.path.len();
            }
            !is_dropped
        });
        if self.paths.len() > 4 * kept_bytes {
            let old_paths = std::mem::take(&mut self.paths);
            for url in self.urls.values_mut() {
                let start = self.paths.len();
                self.paths.extend_from_slice(&old_paths[url.path.clone()]);
                url.path = start..self.paths.len();
            }
        }
    }

    /// Calls `visit` with the sample of each origin, and leaves the sampler empty.
    pub(super) fn drain(&mut self, mut visit: impl FnMut(OriginSample<'_>)) {
        let with_room = |summary: &OriginSummary| {
            Vec::with_capacity(summary.strata.iter().map(|stratum| stratum.urls as usize).sum())
        };
        let mut urls_by_origin: Vec<Vec<(u64, &StoredUrl)>> = self.summaries.iter().map(with_room).collect();
        for (&(origin, hash), url) in &self.urls {
            urls_by_origin[origin].push((hash, url));
        }
        let mut buffer = Vec::new();
        for (origin, number) in self.origins.drain() {
            let stored_urls = &mut urls_by_origin[number];
            stored_urls.sort_unstable_by_key(|&(hash, _)| hash);
            // The detectors read the paths in this order many times, so the paths are copied side by side.
            buffer.clear();
            for (_, url) in stored_urls.iter() {
                buffer.extend_from_slice(&self.paths[url.path.clone()]);
            }
            let mut unread = str::from_utf8(&buffer).expect("sampled paths are ASCII");
            let mut urls = Vec::with_capacity(stored_urls.len());
            for (_, url) in stored_urls.iter() {
                let (path, rest) = unread.split_at(url.path.len());
                urls.push(SampledUrl::new(path, url.response));
                unread = rest;
            }
            let OriginSummary { latest_time, search_queries, .. } = self.summaries[number];
            let has_search_queries = search_queries >= MIN_WASTED_REQUESTS;
            visit(OriginSample { origin: &origin, urls, latest_time, has_search_queries });
        }
        self.summaries.clear();
        self.urls.clear();
        self.paths.clear();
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

    fn samples(numbers: impl Iterator<Item = usize>) -> Vec<(Vec<u8>, Vec<String>)> {
        let mut sampler = UrlSampler::default();
        for number in numbers {
            let origin: &[u8] =
                if number % 1000 == 0 { b"https://small.example" } else { b"https://big.example" };
            let path = format!("/{number}");
            sampler.add(&CrawlerRequest { origin, path: path.as_bytes(), ..CrawlerRequest::default() });
        }
        let mut samples = Vec::new();
        sampler.drain(|sample| {
            samples
                .push((sample.origin.to_vec(), sample.urls.iter().map(|url| url.path.to_owned()).collect()));
        });
        samples.sort();
        samples
    }

    #[test]
    fn only_a_large_origin_is_thinned_and_the_order_does_not_matter() {
        const URLS: usize = 300_000;
        let forwards = samples(0..URLS);
        assert_eq!(forwards, samples((0..URLS).rev().chain(0..1000)));
        let [(_, big), (_, small)] = &forwards[..] else { panic!("there are two origins") };
        assert!((MAX_URLS_PER_STRATUM / 3..=MAX_URLS_PER_STRATUM).contains(&big.len()), "{}", big.len());
        assert!(big.iter().all(|path| xxh3_64(path.as_bytes()).trailing_zeros() >= 5));
        assert_eq!(small.len(), URLS / 1000);
    }
}
