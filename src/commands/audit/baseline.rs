//! Compares a report with the JSON of an earlier audit, its *baseline*. Two periods can then be compared even
//! after the earlier period's logs have been deleted.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::crawl::CrawlReport;
use super::report::AuditReport;
use super::report::tables::ReportTable;
use super::report::words::{bytes, period};
use super::table_section::TableSection;
use crate::input::io::{Input, decode_text, decompress};
use crate::util::error::{Error, Result};
use crate::util::sort::ColdSort;
use crate::util::time::Time;
use crate::util::words::number;

const SHOWN_CHANGES: usize = 20;
/// If one period is longer than the other by more than this factor, daily averages are compared instead of
/// totals, unless both periods are shorter than a day.
const MAX_LENGTH_RATIO: f64 = 1.05;
const DAY_MILLIS: f64 = 86_400_000.0;

/// The keys of an earlier audit's JSON that a comparison needs. Every release has written them, except
/// for `crawl`.
#[derive(Debug, Deserialize)]
pub(crate) struct Baseline {
    /// Only its presence matters: it tells an audit's JSON from other files.
    #[serde(rename = "grades")]
    _grades: IgnoredAny,
    first_seen: Option<String>,
    last_seen: Option<String>,
    bots: Vec<NamedTotals>,
    /// The busiest origins. They stand in for the hosts of a report that has no `crawl`.
    #[serde(default)]
    origins: Vec<NamedTotals>,
    crawl: Option<BaselineCrawl>,
}

#[derive(Debug, Deserialize)]
struct BaselineCrawl {
    hosts: Vec<NamedTotals>,
    host_count: usize,
}

#[derive(Debug, Deserialize)]
struct NamedTotals {
    #[serde(alias = "host")]
    name: Option<String>,
    requests: u64,
    bytes: Option<u64>,
}

/// The requests and bytes of one bot or host in one period.
#[derive(Clone, Copy, Debug)]
struct PeriodTotals {
    requests: u64,
    /// This is `None` if the log had no sizes.
    bytes: Option<u64>,
}

type TotalsByName = BTreeMap<String, PeriodTotals>;

/// The key `changes` of the audit's JSON. Each list has the largest change in requests first.
#[derive(Debug, Serialize)]
pub(crate) struct Changes {
    bots: Vec<TrafficChange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hosts: Option<Vec<TrafficChange>>,
    /// The times of the earlier report's first and last requests.
    first_seen_before: Option<Time>,
    last_seen_before: Option<Time>,
}

#[derive(Debug, Serialize)]
struct TrafficChange {
    name: String,
    requests: u64,
    /// This is `None` if the earlier report listed only its busiest hosts, and this host was not among them.
    requests_before: Option<u64>,
    bytes: Option<u64>,
    bytes_before: Option<u64>,
}

impl Baseline {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let mut json = Vec::new();
        decompress(Input::path(path).open(Arc::default())?)
            .and_then(|bytes| decode_text(bytes, None))
            .and_then(|mut text| text.read_to_end(&mut json))
            .map_err(|error| Error::read_io(path.display(), error))?;
        serde_json::from_slice(&json).map_err(|error| {
            Error::format(
                path.display(),
                format!("a baseline must be the --json of an earlier audit ({error})"),
            )
        })
    }

    pub(crate) fn compare(&self, report: &AuditReport, crawl: Option<&CrawlReport>) -> Changes {
        let bots_now = report.bots.iter().map(|bot| (bot.name.clone(), bot.requests, bot.bytes));
        let bots_now = totals_by_name(bots_now);
        let bots_before = totals_by_name(self.bots.iter().filter_map(NamedTotals::parts));
        let parse = |time: &Option<String>| Time::parse(time.as_ref()?.as_bytes());
        Changes {
            bots: list_changes(bots_now.keys(), &bots_now, &bots_before, EarlierList::Complete),
            hosts: crawl.map(|crawl| self.compare_hosts(crawl)),
            first_seen_before: parse(&self.first_seen),
            last_seen_before: parse(&self.last_seen),
        }
    }

    /// Compares the hosts that either report lists.
    fn compare_hosts(&self, crawl: &CrawlReport) -> Vec<TrafficChange> {
        let now =
            totals_by_name(crawl.all_hosts.iter().map(|row| (row.host.clone(), row.requests, row.bytes)));
        let (before, earlier_list) = match &self.crawl {
            Some(BaselineCrawl { hosts, host_count }) => {
                let earlier_list =
                    if hosts.len() < *host_count { EarlierList::Partial } else { EarlierList::Complete };
                (totals_by_name(hosts.iter().filter_map(NamedTotals::parts)), earlier_list)
            }
            // `origins` leaves out whatever was not fetched or not in scope, so it is never complete.
            None => {
                let hosts = self.origins.iter().filter_map(|origin| {
                    let host = url::Url::parse(origin.name.as_ref()?).ok()?.host_str()?.to_owned();
                    Some((host, origin.requests, origin.bytes))
                });
                (totals_by_name(hosts), EarlierList::Partial)
            }
        };
        list_changes(crawl.hosts.iter().map(|row| &row.host), &now, &before, earlier_list)
    }
}

impl NamedTotals {
    fn parts(&self) -> Option<(String, u64, Option<u64>)> {
        Some((self.name.clone()?, self.requests, self.bytes))
    }
}

/// Sums the requests and bytes of each name.
fn totals_by_name(entries: impl Iterator<Item = (String, u64, Option<u64>)>) -> TotalsByName {
    let mut totals = TotalsByName::new();
    for (name, requests, bytes) in entries {
        let total = totals.entry(name).or_insert(PeriodTotals { requests: 0, bytes: Some(0) });
        total.requests = total.requests.saturating_add(requests);
        total.bytes = total.bytes.zip(bytes).map(|(sum, more)| sum.saturating_add(more));
    }
    totals
}

/// Whether the earlier report lists every name. If it does, a missing name had no requests in that period.
/// Otherwise a missing name's figures are unknown.
#[derive(Clone, Copy, Eq, PartialEq)]
enum EarlierList {
    Complete,
    Partial,
}

/// The change of each of `names`, and of each name of the earlier period.
fn list_changes<'n>(
    names: impl Iterator<Item = &'n String>,
    now: &TotalsByName,
    before: &'n TotalsByName,
    earlier_list: EarlierList,
) -> Vec<TrafficChange> {
    // A name that is absent from a period took no bytes in it, if that period's log had sizes.
    let absent_from = |period: &TotalsByName| PeriodTotals {
        requests: 0,
        bytes: period.values().all(|totals| totals.bytes.is_some()).then_some(0),
    };
    let absent_now = absent_from(now);
    let absent_before = Some(absent_from(before)).filter(|_| earlier_list == EarlierList::Complete);

    let mut names: Vec<&String> = names.chain(before.keys()).collect();
    names.cold_sort();
    names.dedup();
    let mut changes = Vec::new();
    for name in names {
        let current = now.get(name).copied().unwrap_or(absent_now);
        let earlier = before.get(name).copied().or(absent_before);
        changes.push(TrafficChange {
            name: name.clone(),
            requests: current.requests,
            requests_before: earlier.map(|earlier| earlier.requests),
            bytes: current.bytes,
            bytes_before: earlier.and_then(|earlier| earlier.bytes),
        });
    }
    changes.cold_sort_by_key(|change| {
        Reverse(change.requests_before.map(|before| before.abs_diff(change.requests)))
    });
    changes
}

/// What each period's figures are divided by before they are shown: its length in days if daily averages are
/// compared, and otherwise 1.
#[derive(Clone, Copy)]
struct PeriodDivisors {
    now: f64,
    before: f64,
}

impl Changes {
    pub(crate) fn section(&self, report: &AuditReport) -> TableSection {
        let days = |first: Option<Time>, last: Option<Time>| {
            Some((last?.millis - first?.millis) as f64 / DAY_MILLIS).filter(|&days| days > 0.0)
        };
        let lengths = days(report.first_seen, report.last_seen)
            .zip(days(self.first_seen_before, self.last_seen_before));
        // Scaling two short crawls up to a whole day would show changes in hosts that had none.
        let per_day = lengths.filter(|&(now, before)| {
            let longer = now.max(before);
            longer >= 1.0 && longer > MAX_LENGTH_RATIO * now.min(before)
        });

        let mut introduction = match period(self.first_seen_before, self.last_seen_before) {
            Some(period) => format!("The earlier report covers the requests {period}."),
            None => "The earlier report has no dates.".to_owned(),
        };
        let mut divisors = PeriodDivisors { now: 1.0, before: 1.0 };
        if let Some((now, before)) = per_day {
            introduction += " The two periods differ in length, so these figures are averages per day.";
            divisors = PeriodDivisors { now, before };
        }

        // A crawl has only one bot, so its hosts are what is worth comparing.
        let (first_column, changes) = match &self.hosts {
            Some(hosts) => ("Host", hosts),
            None => ("Crawler", &self.bots),
        };
        let mut shown: Vec<&TrafficChange> = changes.iter().collect();
        shown.cold_sort_by(|one, other| other.size(divisors).total_cmp(&one.size(divisors)));
        let mut table = ReportTable::of_names(first_column, &["Requests before", "Now", "Change"]);
        for change in shown.into_iter().take(SHOWN_CHANGES) {
            table.push(&change.name, &change.describe_bytes(divisors), change.figures(divisors));
        }
        TableSection { id: "changes", title: "Since the earlier report", tables: vec![(introduction, table)] }
    }
}

impl TrafficChange {
    /// How much the requests changed, up or down. It is 0 if that is not known.
    fn size(&self, divisors: PeriodDivisors) -> f64 {
        let before = self.requests_before.map(|before| before as f64 / divisors.before);
        before.map_or(0.0, |before| (self.requests as f64 / divisors.now - before).abs())
    }

    /// The requests before, the requests now, and the change in words.
    fn figures(&self, divisors: PeriodDivisors) -> Vec<String> {
        let now = self.requests as f64 / divisors.now;
        let before = self.requests_before.map(|before| before as f64 / divisors.before);
        let change = match before {
            None => "not known".to_owned(),
            Some(0.0) => "new".to_owned(),
            Some(_) if self.requests == 0 => "gone".to_owned(),
            Some(before) => match ((now / before - 1.0) * 100.0).round() {
                0.0 => "0%".to_owned(),
                percent => format!("{percent:+}%"),
            },
        };
        vec![before.map_or("not listed".to_owned(), rounded_count), rounded_count(now), change]
    }

    /// For example `from 2.0 MB to 3.5 MB`. It is empty unless both sizes are known.
    fn describe_bytes(&self, divisors: PeriodDivisors) -> String {
        let Some((before, now)) = self.bytes_before.zip(self.bytes) else { return String::new() };
        let scaled = |size: u64, divisor: f64| bytes((size as f64 / divisor) as u64);
        format!("from {} to {}", scaled(before, divisors.before), scaled(now, divisors.now))
    }
}

/// A whole number, except that a small average keeps one decimal so that it does not look like none.
fn rounded_count(count: f64) -> String {
    if count < 10.0 && count.fract() != 0.0 { format!("{count:.1}") } else { number(count.round() as u64) }
}
