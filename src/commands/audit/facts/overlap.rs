//! Finds out whether two inputs hold the same requests, as a copy or an overlapping export does.
//!
//! Requests are sampled by a hash of their content, so a request that is sampled in one input is
//! sampled in every input that has it.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::commands::audit::Grade;
use crate::commands::audit::identity::is_private;
use crate::commands::audit::request::Request;
use crate::commands::audit::tally::{BoundedMap, Merge};
use crate::util::sort::ColdSort;

/// How many requests are compared.
const SAMPLE_SIZE: usize = 100_000;
/// Inputs overlap if they share this many consecutive sampled requests. Servers behind one load balancer may
/// log an identical request by chance, but not this many in a row.
const MIN_SHARED_IN_A_ROW: usize = 3;

pub(crate) struct Overlap {
    /// By the request's hash.
    sample: BoundedMap<u64, SampledRequest>,
    /// The hash of each input's first record that has a time.
    first_records: Vec<u64>,
}

#[derive(Clone, Copy)]
struct SampledRequest {
    /// The Unix time in seconds, truncated to 32 bits. It only serves to put the requests in order.
    second: u32,
    /// The number of the input that has the request, or `None` if several have it.
    only_input: Option<u32>,
}

impl Default for Overlap {
    fn default() -> Self {
        Self { sample: BoundedMap::new(SAMPLE_SIZE), first_records: Vec::new() }
    }
}

impl Overlap {
    /// Takes the text of an input's first record that has a time.
    pub(crate) fn add_first_record(&mut self, record: &[u8]) {
        self.first_records.push(xxh3_64(record.trim_ascii()));
    }

    /// Requests are compared by their fields and not by their text, since two exports may differ in format.
    pub(crate) fn add(&mut self, requests: &[Request<'_>]) {
        for request in requests.iter().filter(|request| !request.path().is_empty()) {
            let Some(time) = request.time else { continue };
            let second = time.millis.div_euclid(1000) as u64;
            // A status is below 1000, so it fits in the 10 bits under the time.
            let client = xxh3_64_with_seed(request.ip, second << 10 | u64::from(request.status.unwrap_or(0)));
            let hash = xxh3_64_with_seed(request.path(), client);
            // Private clients that are not crawlers are skipped. A load balancer's health checks reach all
            // its servers at the same moment, and would look like shared requests.
            if !self.sample.admits(&hash) || (request.grade == Grade::NotCrawler && is_private(request.ip)) {
                continue;
            }
            let only_input = Some(request.records.input().number as u32);
            let sampled = SampledRequest { second: second as u32, only_input };
            if let Some(known) = self.sample.entry(hash, || sampled, drop) {
                known.merge(sampled);
            }
        }
    }

    /// Returns whether inputs share their first record, 1% of all requests, or several requests in a row.
    pub(crate) fn finish(mut self) -> bool {
        self.first_records.cold_sort();
        if self.first_records.windows(2).any(|pair| pair[0] == pair[1]) {
            return true;
        }
        let sample = self.sample.finish(drop).entries.into_iter();
        let mut sample: Vec<_> =
            sample.map(|(_, request)| (request.second, request.only_input.is_none())).collect();
        let shared = sample.iter().filter(|&&(_, is_shared)| is_shared).count();
        if shared == 0 {
            return false;
        }
        sample.sort_unstable();
        shared * 100 >= sample.len()
            || sample.windows(MIN_SHARED_IN_A_ROW).any(|row| row.iter().all(|&(_, is_shared)| is_shared))
    }
}

impl Merge for SampledRequest {
    fn merge(&mut self, other: Self) {
        if self.only_input != other.only_input {
            self.only_input = None;
        }
    }
}

impl Merge for Overlap {
    fn merge(&mut self, other: Self) {
        self.sample.merge(other.sample, drop);
        self.first_records.extend(other.first_records);
    }
}
