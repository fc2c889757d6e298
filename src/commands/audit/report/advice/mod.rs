//! The findings that call for action, ranked by what they cost.
//!
//! Each entry follows from evidence in the log. No entry names a command-line flag, so that the advice can be
//! sent to someone who does not run crawlsift.

mod blocking;
mod search;

use std::cmp::Reverse;

use serde::Serialize;

use super::access::SiteAccess;
use super::{AuditReport, BotReport};
use crate::commands::audit::Audit;
use crate::commands::audit::facts::LogFacts;
use crate::commands::audit::tally::{Ranking, Traffic};
use crate::util::sort::ColdSort;
use crate::util::time::Time;

/// A problem has ended if none of its requests is this close to the end of the log.
const ONGOING_MILLIS: i64 = 2 * 86_400_000;
/// How many URLs or bots a message gives as examples.
const MAX_EXAMPLES: usize = 3;

/// One entry of the JSON's `advice`.
#[derive(Debug, Serialize)]
pub(crate) struct Advice {
    pub(crate) code: &'static str,
    pub(crate) message: String,
    /// Lines to paste into robots.txt or a server's configuration.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) lines: Vec<String>,
    // [`rank`] fills in these five from `traffic`.
    requests: u64,
    bytes: Option<u64>,
    seconds: Option<f64>,
    last_seen: Option<Time>,
    #[serde(rename = "ended")]
    pub(crate) has_ended: bool,

    #[serde(skip)]
    pub(crate) heading: String,
    /// Says where the lines go.
    #[serde(skip)]
    pub(crate) caption: &'static str,
    /// The requests that the entry is about.
    #[serde(skip)]
    pub(crate) traffic: Traffic,
    #[serde(skip)]
    pub(crate) kind: AdviceKind,
}

/// What an entry of the advice reports. Only problems appear in the summary.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum AdviceKind {
    Problem,
    /// Something that the owner did has worked.
    GoodNews,
    /// A precaution.
    Caution,
}

impl Advice {
    /// A problem. `heading` states it in a few plain words without a full stop, and the summary quotes it.
    pub(crate) fn new(code: &'static str, heading: String, message: String) -> Self {
        Self {
            code,
            message,
            lines: Vec::new(),
            requests: 0,
            bytes: None,
            seconds: None,
            last_seen: None,
            has_ended: false,
            heading,
            caption: "",
            traffic: Traffic::default(),
            kind: AdviceKind::Problem,
        }
    }

    /// Sets the requests that the entry is about.
    pub(crate) fn with_traffic(self, traffic: Traffic) -> Self {
        Self { traffic, ..self }
    }

    /// Sets the lines to paste. `caption` says where they go, and has no full stop.
    pub(crate) fn with_lines(self, caption: &'static str, lines: impl IntoIterator<Item = String>) -> Self {
        Self { caption, lines: lines.into_iter().collect(), ..self }
    }

    pub(crate) fn with_kind(self, kind: AdviceKind) -> Self {
        Self { kind, ..self }
    }

    pub(crate) fn is_problem(&self) -> bool {
        self.kind == AdviceKind::Problem
    }
}

/// The advice that follows from the bots' statistics, in no particular order. `server_errors` has the
/// bots' requests that got a 5xx answer, and their URLs.
pub(crate) fn for_report(
    audit: &Audit,
    facts: &LogFacts,
    report: &AuditReport,
    access: &mut SiteAccess<'_>,
    server_errors: (Traffic, Ranking<u64>),
) -> Vec<Advice> {
    let mut advice = Vec::new();
    advice.extend(search::sitemap_blocked(report));
    advice.extend(search::sitemap_errors(report));
    // The rest is for a site's owner, and not for the operator of a crawler.
    if !report.is_own_crawl {
        advice.extend(search::allowed_but_refused(report));
        advice.extend(search::server_errors(report, server_errors.0, &server_errors.1));
        advice.extend(blocking::block_at_server(report));
        advice.extend(blocking::block_works(report));
        advice.extend(blocking::block_requested(audit, report, access));
        advice.extend(blocking::ai_crawlers_open(audit, report, access));
        advice.extend(blocking::crawlers_stopped(audit, facts, report, access));
        advice.extend(blocking::verify_addresses(report));
    }
    advice
}

/// Fills in each entry's figures and sorts the entries. Ongoing entries come before those that have ended,
/// and the costliest come first within each of the two.
pub(crate) fn rank(mut all: Vec<Advice>, report: &AuditReport) -> Vec<Advice> {
    for advice in &mut all {
        advice.requests = advice.traffic.requests;
        advice.bytes = report.bytes.and(Some(advice.traffic.bytes));
        advice.seconds = report.seconds.and(Some(advice.traffic.seconds()));
        advice.last_seen = advice.traffic.last_seen;
        advice.has_ended = has_ended(advice.traffic, report);
    }
    all.cold_sort_by_key(|advice| (advice.has_ended, Reverse(advice.traffic.cost())));
    all
}

/// Whether none of these requests is in the last two days of the log.
fn has_ended(traffic: Traffic, report: &AuditReport) -> bool {
    match (traffic.last_seen, report.last_seen) {
        (Some(last), Some(end)) => end.millis - last.millis > ONGOING_MILLIS,
        _ => false,
    }
}

/// The bots that pass `test`, the costliest first. It is `None` if there are none.
fn bots_where<'r>(
    report: &'r AuditReport,
    test: impl Fn(&'r BotReport) -> bool,
) -> Option<Vec<&'r BotReport>> {
    let mut bots: Vec<_> = report.bots.iter().filter(|bot| !bot.is_pool() && test(bot)).collect();
    bots.cold_sort_by_key(|bot| Reverse(bot.traffic.cost()));
    if bots.is_empty() { None } else { Some(bots) }
}
