//! The stage that refuses to apply one site's robots.txt to another site's URLs.
//!
//! A *site* is a host, ignoring `www.`, the scheme and the port. The stage only runs if a robots.txt was
//! given with no origin and no scope, so that nothing says which site the file belongs to.
//!
//! Scanners send a server all sorts of Host headers. In a server's log, a host therefore counts as a
//! site only if it is a name with a dot, and the server answered some request for it with 2xx.

use std::cmp::Reverse;
use std::sync::Mutex;

use foldhash::HashMap;

use super::decisions::{Decisions, OriginRun};
use crate::input::format::{InputInfo, ServerLog};
use crate::url::Origin;
use crate::util::error::{Error, Result};
use crate::util::pipeline::lock;
use crate::util::sort::ColdSort;
use crate::util::words::{counted, number};

/// How many hosts are counted. Only the busiest few are ever shown.
const MAX_COUNTED_HOSTS: usize = 10_000;
/// How many hosts a refusal names.
const MAX_NAMED_HOSTS: usize = 5;

/// Counts the records of each site, for all the workers of a run.
#[derive(Default)]
pub(super) struct SiteCheck {
    hosts: Mutex<SiteCounts>,
}

#[derive(Default)]
struct SiteCounts {
    by_site: HashMap<Box<[u8]>, SiteRecords>,
    /// How many entries of `by_site` are real sites, as opposed to hosts that a scanner made up.
    real_sites: usize,
}

/// The records that name one site.
#[derive(Clone, Copy, Default)]
struct SiteRecords {
    count: u64,
    /// How many of them have `www.` before the site's name.
    with_www: u64,
    is_real_site: bool,
}

impl SiteRecords {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.with_www += other.with_www;
        self.is_real_site |= other.is_real_site;
    }

    /// Returns the site's name as most of these records spell it.
    fn host(self, site: &[u8]) -> String {
        let www = if 2 * self.with_www > self.count { "www." } else { "" };
        format!("{www}{}", String::from_utf8_lossy(site))
    }
}

impl SiteCheck {
    /// Counts a batch, and fails if the run has now met two sites.
    pub(super) fn add(&self, decisions: &Decisions<'_>) -> Result<()> {
        self.count(decisions);
        self.refusal().map_or(Ok(()), Err)
    }

    /// Counts the records of a batch that are in scope.
    pub(super) fn count(&self, decisions: &Decisions<'_>) {
        // Neighbouring runs of one site are summed first, so a batch of one site needs one look-up.
        let mut sums: Vec<(&[u8], SiteRecords)> = Vec::new();
        for run in decisions.origin_runs() {
            let Some(origin) = run.origin.filter(|origin| !decisions.policy.file_origins.contains(origin))
            else {
                continue;
            };
            let records = site_records(decisions, run, origin);
            match sums.last_mut() {
                _ if records.count == 0 => {}
                Some((site, sum)) if *site == origin.site() => sum.add(records),
                _ => sums.push((origin.site(), records)),
            }
        }
        let mut hosts = lock(&self.hosts);
        for (site, records) in sums {
            hosts.add(site, records);
        }
    }

    /// Returns the error that names the busiest sites, if the run has met more than one.
    pub(super) fn refusal(&self) -> Option<Error> {
        let hosts = lock(&self.hosts);
        (hosts.real_sites > 1).then(|| hosts.refusal())
    }
}

impl SiteCounts {
    fn add(&mut self, site: &[u8], records: SiteRecords) {
        let has_room = self.by_site.len() < MAX_COUNTED_HOSTS
            || (records.is_real_site && self.real_sites < MAX_COUNTED_HOSTS);
        if let Some(known) = self.by_site.get_mut(site) {
            self.real_sites += usize::from(records.is_real_site && !known.is_real_site);
            known.add(records);
        } else if has_room {
            self.real_sites += usize::from(records.is_real_site);
            self.by_site.insert(site.into(), records);
        }
    }

    /// Returns each real site's number of records and its host, busiest first.
    fn busiest(&self) -> Vec<(Reverse<u64>, String)> {
        let real_sites = self.by_site.iter().filter(|(_, records)| records.is_real_site);
        let mut hosts: Vec<_> =
            real_sites.map(|(site, records)| (Reverse(records.count), records.host(site))).collect();
        hosts.cold_sort();
        hosts
    }

    fn refusal(&self) -> Error {
        let hosts = self.busiest();
        let mut names = Vec::new();
        for (Reverse(count), host) in hosts.iter().take(MAX_NAMED_HOSTS) {
            names.push(format!("{host} ({})", counted(*count, "record")));
        }
        if hosts.len() > MAX_NAMED_HOSTS {
            names.push(format!("and at least {} more", number((hosts.len() - MAX_NAMED_HOSTS) as u64)));
        }
        Error::setting(format!(
            "a robots.txt belongs to one site, but the records read so far name several: {}. Say which \
             site it belongs to with --origin https://{}, give each site its own robots.txt with \
             --robots-from, or apply this one to every host with --domain '*'",
            names.join(", "),
            hosts[0].1
        ))
    }
}

/// Counts the records of an origin run that are in scope, and tells whether they show a real site.
fn site_records(decisions: &Decisions<'_>, run: &OriginRun<'_>, origin: &Origin) -> SiteRecords {
    let count = decisions.admitted_count(run) as u64;
    let is_real_site = !has_logged_hosts(decisions.records.input()) || {
        // If the log has no statuses, assume that the request was served.
        let was_served =
            |record| decisions.records.fields(record).status.is_none_or(|status| status / 100 == 2);
        origin.host_name().contains(&b'.')
            && origin.ip_address().is_none()
            && run.records.clone().any(|record| decisions.is_admitted(record) && was_served(record))
    };
    let has_www = origin.site().len() < origin.host_name().len();
    SiteRecords { count, with_www: if has_www { count } else { 0 }, is_real_site }
}

/// Returns whether an input is a server's log that records each request's Host header.
pub(super) fn has_logged_hosts(input: &InputInfo) -> bool {
    let is_parquet_log = input.is_parquet() && !input.urls_are_text();
    is_parquet_log || matches!(input.server_log, Some(ServerLog::WithHosts))
}
