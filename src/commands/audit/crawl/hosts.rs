//! Counts the requests of each host, exactly. Memory grows with the number of hosts.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::HashMap;
use serde::Serialize;

use crate::commands::audit::request::Request;
use crate::commands::audit::tally::{Merge, Traffic};
use crate::input::format::record::FetchFailure;
use crate::output::table::{Cell, CellType};
use crate::url::Target;
use crate::util::digest::Digest;
use crate::util::simd::prefetch;
use crate::util::sort::ColdSort;

/// The JSON lists this many hosts with the most requests, and as many with the most bytes.
const MAX_LISTED_HOSTS: usize = 100;

/// A hash of a host's name. It differs from one process to the next, so nobody can prepare names that collide.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(super) struct HostKey(pub(super) u64);

impl HostKey {
    /// Returns `None` for a DNS look-up or an invalid URL, which has no host.
    #[inline]
    pub(super) fn of(request: &Request<'_>) -> Option<Self> {
        Some(Self(Digest::of(&host_of(request)?).spare_bits()))
    }
}

/// A host's place in the [`HostTable`].
pub(super) type HostNumber = u32;

/// How a host's requests ended. A URL that the crawler gave up for another cause is in none of these.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct HostOutcomes {
    pub(super) ok: u64,
    pub(super) redirects: u64,
    pub(super) client_errors: u64,
    pub(super) server_errors: u64,
    /// The host could not be reached: DNS or the connection failed, or the request timed out.
    pub(super) failed: u64,
    pub(super) robots_blocked: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct HostCounts {
    pub(super) traffic: Traffic,
    pub(super) outcomes: HostOutcomes,
}

impl HostCounts {
    fn add(&mut self, request: &Request<'_>) {
        self.traffic.add(request);
        let outcomes = &mut self.outcomes;
        match (request.status, request.fields().failure) {
            (Some(200..300), _) => outcomes.ok += 1,
            (Some(300..400), _) => outcomes.redirects += 1,
            (Some(400..500), _) => outcomes.client_errors += 1,
            (Some(500..600), _) => outcomes.server_errors += 1,
            (_, Some(FetchFailure::Dns | FetchFailure::Connection | FetchFailure::Timeout)) => {
                outcomes.failed += 1
            }
            (_, Some(FetchFailure::Robots)) => outcomes.robots_blocked += 1,
            _ => {}
        }
    }
}

impl Merge for HostCounts {
    fn merge(&mut self, other: Self) {
        self.traffic.merge(other.traffic);
        self.outcomes.ok += other.outcomes.ok;
        self.outcomes.redirects += other.outcomes.redirects;
        self.outcomes.client_errors += other.outcomes.client_errors;
        self.outcomes.server_errors += other.outcomes.server_errors;
        self.outcomes.failed += other.outcomes.failed;
        self.outcomes.robots_blocked += other.outcomes.robots_blocked;
    }
}

/// The host of an http(s) record.
#[inline]
fn host_of<'r>(request: &Request<'r>) -> Option<Cow<'r, [u8]>> {
    match request.target {
        Target::Web { origin, .. } => Some(Cow::Borrowed(origin.host())),
        Target::WithUserinfo(url) => {
            let url = url::Url::parse(str::from_utf8(url).ok()?).ok()?;
            Some(Cow::Owned(url.host_str()?.as_bytes().to_vec()))
        }
        Target::Bare(_) | Target::Rejected(_) => None,
    }
}

#[derive(Default)]
struct CountedHost {
    counts: HostCounts,
    name: String,
}

/// One worker's counts.
#[derive(Default)]
pub(super) struct HostCounter {
    /// Each host's position in `hosts`.
    positions: HashMap<HostKey, u32>,
    hosts: Vec<CountedHost>,
}

impl HostCounter {
    /// Counts the requests that have a host. `keys` has each request's [`HostKey`].
    pub(super) fn add(&mut self, requests: &[Request<'_>], keys: &[Option<HostKey>]) {
        // A broad crawl's hosts do not fit in the processor's cache. So all the requests' hosts are found and
        // prefetched before any is updated, which lets the cache misses overlap.
        let mut positions = Vec::with_capacity(requests.len());
        for (request, key) in requests.iter().zip(keys) {
            let Some(key) = key else { continue };
            let position = *self.positions.entry(*key).or_insert_with(|| {
                let name = String::from_utf8_lossy(&host_of(request).unwrap_or_default()).into_owned();
                self.hosts.push(CountedHost { counts: HostCounts::default(), name });
                self.hosts.len() as u32 - 1
            });
            let counts = &self.hosts[position as usize].counts;
            prefetch(&counts.traffic);
            prefetch(&counts.outcomes);
            positions.push((request, position));
        }
        for (request, position) in positions {
            self.hosts[position as usize].counts.add(request);
        }
    }
}

/// Every host of the crawl. The hosts are numbered in the order of their names, so a number does not
/// depend on the order of the log.
pub(super) struct HostTable {
    hosts: Vec<CountedHost>,
    numbers: HashMap<HostKey, HostNumber>,
}

impl HostTable {
    pub(super) fn new(workers: Vec<HostCounter>) -> Self {
        let mut merged: HashMap<HostKey, CountedHost> = HashMap::default();
        for mut worker in workers {
            for (key, position) in worker.positions {
                let CountedHost { counts, name } = std::mem::take(&mut worker.hosts[position as usize]);
                let host = merged.entry(key).or_default();
                host.name = name;
                host.counts.merge(counts);
            }
        }
        let mut sorted: Vec<_> = merged.into_iter().collect();
        sorted.cold_sort_by(|one, other| one.1.name.cmp(&other.1.name));

        let mut table = Self { hosts: Vec::with_capacity(sorted.len()), numbers: HashMap::default() };
        for (number, (key, host)) in (0..).zip(sorted) {
            table.hosts.push(host);
            table.numbers.insert(key, number);
        }
        table
    }

    /// The number of a host that was counted.
    pub(super) fn number(&self, key: HostKey) -> HostNumber {
        self.numbers[&key]
    }

    pub(super) fn name(&self, key: HostKey) -> &str {
        &self.hosts[self.number(key) as usize].name
    }

    /// A row for every host, with the most requests first.
    pub(super) fn rows(&self, duplicates: &HashMap<HostNumber, u64>, has_sizes: bool) -> Vec<HostRow> {
        let mut rows = Vec::with_capacity(self.hosts.len());
        for (number, CountedHost { name, counts }) in (0..).zip(&self.hosts) {
            rows.push(HostRow {
                host: name.clone(),
                requests: counts.traffic.requests,
                bytes: has_sizes.then_some(counts.traffic.bytes),
                outcomes: counts.outcomes,
                duplicates: duplicates.get(&number).copied().unwrap_or(0),
                traffic: counts.traffic,
            });
        }
        // The sort is stable, so hosts with as many requests stay in the order of their names.
        rows.cold_sort_by_key(|row| Reverse(row.requests));
        rows
    }
}

/// One host, as the JSON and the table give it.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct HostRow {
    pub(crate) host: String,
    pub(crate) requests: u64,
    pub(crate) bytes: Option<u64>,
    #[serde(flatten)]
    pub(super) outcomes: HostOutcomes,
    pub(super) duplicates: u64,
    #[serde(skip)]
    pub(super) traffic: Traffic,
}

/// The hosts that the JSON lists. `rows` has the most requests first, and so does the result.
pub(super) fn busiest(rows: &[HostRow]) -> Vec<HostRow> {
    busiest_few(rows, MAX_LISTED_HOSTS).into_iter().cloned().collect()
}

/// The `count` hosts with the most requests, and the `count` with the most bytes, in the order of `rows`.
pub(super) fn busiest_few(rows: &[HostRow], count: usize) -> Vec<&HostRow> {
    let mut chosen: Vec<usize> = (0..rows.len()).collect();
    chosen.cold_sort_by_key(|&index| Reverse(rows[index].bytes));
    chosen.truncate(count);
    chosen.extend(0..count.min(rows.len()));
    chosen.cold_sort();
    chosen.dedup();
    chosen.into_iter().map(|index| &rows[index]).collect()
}

/// The columns of `--table hosts`.
pub(crate) const HOST_COLUMNS: [(&str, CellType); 10] = [
    ("host", CellType::Text),
    ("requests", CellType::Integer),
    ("bytes", CellType::Integer),
    ("ok", CellType::Integer),
    ("redirects", CellType::Integer),
    ("client_errors", CellType::Integer),
    ("server_errors", CellType::Integer),
    ("failed", CellType::Integer),
    ("robots_blocked", CellType::Integer),
    ("duplicates", CellType::Integer),
];

impl HostRow {
    /// A cell for each of [`HOST_COLUMNS`].
    pub(super) fn cells(&self) -> [Cell<'_>; 10] {
        [
            self.host.as_str().into(),
            self.requests.into(),
            self.bytes.into(),
            self.outcomes.ok.into(),
            self.outcomes.redirects.into(),
            self.outcomes.client_errors.into(),
            self.outcomes.server_errors.into(),
            self.outcomes.failed.into(),
            self.outcomes.robots_blocked.into(),
            self.duplicates.into(),
        ]
    }
}
