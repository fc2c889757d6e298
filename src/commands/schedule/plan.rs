//! How long a scheduled crawl must take, and which hosts make it so long.

use std::cmp::Reverse;
use std::fmt;
use std::sync::OnceLock;

use serde::Serialize;

use super::collect::{HostQueue, host_of};
use super::sort::QueuedUrl;
use crate::util::sort::ColdSort;
use crate::util::words::counted;

/// How many of the slowest hosts are named.
const NAMED_HOSTS: usize = 5;

/// The size and length of a scheduled crawl. It displays as the summary that `schedule` prints.
#[derive(Clone, Debug, Serialize)]
pub struct CrawlEstimate {
    urls: u64,
    hosts: u64,
    seconds: f64,
    slowest_hosts: Vec<HostDuration>,
}

/// How long the URLs of one host take.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HostDuration {
    /// The host's name.
    pub host: String,
    /// How many of its URLs are scheduled.
    pub urls: u64,
    /// The seconds between its requests.
    pub delay: f64,
    /// The seconds from its first request to its last.
    pub seconds: f64,
}

impl CrawlEstimate {
    pub(super) fn new(hosts: &[HostQueue], slowest: SlowestHosts) -> Self {
        let mut slowest_hosts = Vec::new();
        for (number, name) in slowest.0 {
            let host = &hosts[number];
            slowest_hosts.push(HostDuration {
                host: name.into_inner().unwrap_or_default(),
                urls: host.urls.into(),
                delay: host.delay_millis as f64 / 1000.0,
                seconds: last_start_millis(host) as f64 / 1000.0,
            });
        }
        Self {
            urls: hosts.iter().map(|host| u64::from(host.urls)).sum(),
            hosts: hosts.len() as u64,
            seconds: slowest_hosts.first().map_or(0.0, |host| host.seconds),
            slowest_hosts,
        }
    }

    /// Returns how many URLs are scheduled.
    pub fn urls(&self) -> u64 {
        self.urls
    }

    /// Returns how many hosts they belong to.
    pub fn hosts(&self) -> u64 {
        self.hosts
    }

    /// Returns the seconds from the start of the crawl to its last request.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// Returns up to five hosts that take longest, the slowest first.
    pub fn slowest_hosts(&self) -> &[HostDuration] {
        &self.slowest_hosts
    }
}

impl fmt::Display for CrawlEstimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Scheduled {} of {}", counted(self.urls, "URL"), counted(self.hosts, "host"))?;
        if self.slowest_hosts.is_empty() {
            return Ok(());
        }
        write!(f, "\nThe crawl takes at least {}. These hosts take longest:", duration(self.seconds))?;
        for host in &self.slowest_hosts {
            let urls = counted(host.urls, "URL");
            write!(f, "\n  {:>12}  {} ({urls}, {} s apart)", duration(host.seconds), host.host, host.delay)?;
        }
        Ok(())
    }
}

/// Writes a duration in its two largest units, such as `7 h 30 min`.
fn duration(seconds: f64) -> String {
    const UNITS: [(u64, &str); 4] = [(86_400, "d"), (3600, "h"), (60, "min"), (1, "s")];
    let whole = seconds as u64;
    for pair in UNITS.windows(2) {
        let [(large, large_name), (small, small_name)] = [pair[0], pair[1]];
        if whole >= large {
            return match whole % large / small {
                0 => format!("{} {large_name}", whole / large),
                rest => format!("{} {large_name} {rest} {small_name}", whole / large),
            };
        }
    }
    format!("{seconds} s")
}

fn last_start_millis(host: &HostQueue) -> u64 {
    host.start_millis(host.urls - 1)
}

/// The slowest hosts, each as its index in the list of hosts and its name. That list stores no names, to
/// save memory, so `note_name` takes these few from the URLs while they are written.
pub(super) struct SlowestHosts(Vec<(usize, OnceLock<String>)>);

impl SlowestHosts {
    pub(super) fn among(hosts: &[HostQueue]) -> Self {
        let mut slowest = Vec::with_capacity(NAMED_HOSTS + 1);
        for (number, host) in hosts.iter().enumerate().filter(|(_, host)| last_start_millis(host) > 0) {
            slowest.push((Reverse(last_start_millis(host)), number));
            slowest.cold_sort();
            slowest.truncate(NAMED_HOSTS);
        }
        Self(slowest.into_iter().map(|(_, number)| (number, OnceLock::new())).collect())
    }

    pub(super) fn note_name(&self, record: QueuedUrl<'_>) {
        if record.position() == 0
            && let Some((_, name)) = self.0.iter().find(|(number, _)| *number == record.host())
        {
            name.get_or_init(|| String::from_utf8_lossy(host_of(record.url())).into_owned());
        }
    }
}
