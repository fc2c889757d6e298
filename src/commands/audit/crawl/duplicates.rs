//! Counts the responses whose content the crawl had already fetched, by their payload digests.
//!
//! Each 2xx response is written to a spool (the audit's temporary storage) that is partitioned by digest. The
//! count is therefore exact, and each thread has only one partition's digests in memory at a time.

use foldhash::HashMap;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::hosts::{HostKey, HostNumber, HostTable};
use crate::commands::audit::request::Request;
use crate::commands::audit::spool::{FieldReader, Spool, SpoolWriter, for_each_partition};
use crate::util::error::Result;
use crate::util::simd::find;

/// The 2xx responses that share their digest with another, not counting one response of each digest.
#[derive(Debug, Serialize)]
pub(super) struct Duplicates {
    pub(super) requests: u64,
    pub(super) bytes: Option<u64>,
}

/// One worker's record of its responses.
#[derive(Default)]
pub(super) struct DigestLog(SpoolWriter);

/// One of the responses that share a digest. The one with the most bytes counts as the original, because a
/// web archive stores a repeat as a WARC `revisit` record, which has no payload.
#[derive(Clone, Copy)]
struct FetchedCopy {
    bytes: u64,
    host: HostKey,
}

#[derive(Default)]
struct DuplicateCounts {
    bytes: u64,
    by_host: HashMap<HostNumber, u64>,
    /// Partitions have about equally many digests, so this tells how large a table the next one needs.
    digests_in_last_partition: usize,
}

impl DigestLog {
    pub(super) fn add(&mut self, host: HostKey, request: &Request<'_>) {
        let digest = request.fields().digest;
        if digest.is_empty() || !matches!(request.status, Some(200..300)) {
            return;
        }
        // Some formats put the algorithm before the digest, as in `sha1:`, and others do not.
        let key = xxh3_64(&digest[find([b':'], digest).map_or(0, |colon| colon + 1)..]);
        self.0.push(key, &[[key, request.bytes, host.0].map(u64::to_le_bytes).as_flattened()]);
    }
}

/// The duplicates of the whole crawl, and their number for each host that has any.
pub(super) fn count(
    workers: Vec<DigestLog>,
    hosts: &HostTable,
    threads: usize,
    has_sizes: bool,
) -> Result<(Duplicates, HashMap<HostNumber, u64>)> {
    let spool = Spool::new(workers.into_iter().map(|worker| worker.0))?;
    let parts = for_each_partition(threads, |counts: &mut DuplicateCounts, partition| {
        let mut originals: HashMap<u64, FetchedCopy> = HashMap::default();
        originals.reserve(counts.digests_in_last_partition);
        spool.read(partition, |block| {
            let mut fields = FieldReader(block);
            while !fields.0.is_empty() {
                let key = fields.u64();
                let copy = FetchedCopy { bytes: fields.u64(), host: HostKey(fields.u64()) };
                originals
                    .entry(key)
                    .and_modify(|original| *original = counts.count_one_of([*original, copy], hosts))
                    .or_insert(copy);
            }
        })?;
        counts.digests_in_last_partition = originals.len();
        Ok(())
    })?;

    let mut total = DuplicateCounts::default();
    for part in parts {
        total.bytes = total.bytes.saturating_add(part.bytes);
        for (host, requests) in part.by_host {
            *total.by_host.entry(host).or_default() += requests;
        }
    }
    let requests = total.by_host.values().sum();
    Ok((Duplicates { requests, bytes: has_sizes.then_some(total.bytes) }, total.by_host))
}

impl DuplicateCounts {
    /// Counts one of two copies as a duplicate, and returns the other. Of two copies of the same size, the one
    /// whose host comes first by name is the duplicate, so the order of the log does not matter.
    fn count_one_of(&mut self, copies: [FetchedCopy; 2], hosts: &HostTable) -> FetchedCopy {
        let [first, second] = copies.map(|copy| (copy.bytes, hosts.number(copy.host)));
        let (bytes, host) = first.min(second);
        self.bytes = self.bytes.saturating_add(bytes);
        *self.by_host.entry(host).or_default() += 1;
        if first < second { copies[1] } else { copies[0] }
    }
}
