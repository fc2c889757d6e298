//! The counts that every run keeps, and the warnings that follow from them.

use std::cmp::Reverse;

use super::statistics::CaptureDates;
use super::{CaptureTime, Decisions, OriginRun, SinkNeeds};
use crate::input::format::InputKind;
use crate::robots::usage::{DeclaredUsage, PageUsage};
use crate::url::Origin;
use crate::util::digest::{Digest, DigestMap};
use crate::util::reason::{Detail, Reason};
use crate::util::sort::ColdSort;
use crate::util::words::counted;

/// How many origins with no known robots.txt each worker counts.
const MAX_UNKNOWN_ORIGINS: usize = 8192;

/// How many records got each `Detail`, the finer cause behind a verdict's reason.
#[derive(Clone, Debug)]
pub(super) struct DetailCounts([u64; Detail::ALL.len()]);

impl Default for DetailCounts {
    fn default() -> Self {
        Self([0; _])
    }
}

impl DetailCounts {
    pub(super) fn of_detail(&self, detail: Detail) -> u64 {
        self.0[detail as usize]
    }

    pub(super) fn of_reason(&self, reason: Reason) -> u64 {
        self.sum(|detail| detail.reason() == reason)
    }

    pub(super) fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    /// Returns how many records got a detail for which `is_counted` is true.
    pub(super) fn sum(&self, is_counted: impl Fn(Detail) -> bool) -> u64 {
        Detail::ALL.iter().filter(|&&detail| is_counted(detail)).map(|&detail| self.of_detail(detail)).sum()
    }

    fn merge(&mut self, other: &Self) {
        for (total, count) in self.0.iter_mut().zip(other.0) {
            *total += count;
        }
    }

    fn add(&mut self, decisions: &Decisions<'_>) {
        // Neighbouring records mostly have the same detail. With one counter for it, each addition
        // would wait for the one before, so four counters are used in rotation.
        let mut counters = [[0u32; 4]; Detail::ALL.len()];
        for (record, detail) in decisions.causes().enumerate() {
            counters[detail as usize][record % 4] += 1;
        }
        for (total, counters) in self.0.iter_mut().zip(counters) {
            *total += counters.into_iter().map(u64::from).sum::<u64>();
        }
    }
}

/// A count for each of at most `CAPACITY` origins. When it is full, it forgets the less frequent
/// half of them, and its counts are lower bounds from then on.
#[derive(Clone, Debug, Default)]
pub(super) struct OriginCounts<const CAPACITY: usize> {
    counts: DigestMap<(Box<[u8]>, u64)>,
    pub(super) has_forgotten: bool,
}

impl<const CAPACITY: usize> OriginCounts<CAPACITY> {
    /// `key` is the digest of `origin`.
    pub(super) fn add(&mut self, key: Digest, origin: &[u8], count: u64) {
        if self.counts.len() == CAPACITY && !self.counts.contains_key(&key) {
            let mut counts: Vec<u64> = self.counts.values().map(|&(_, count)| count).collect();
            let median = *counts.select_nth_unstable(CAPACITY / 2).1;
            self.counts.retain(|_, (_, count)| *count > median);
            self.has_forgotten = true;
        }
        self.counts.entry(key).or_insert_with(|| (origin.into(), 0)).1 += count;
    }

    fn merge(&mut self, other: &Self) {
        for (&key, (origin, count)) in &other.counts {
            self.add(key, origin, *count);
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&[u8], u64)> {
        self.counts.values().map(|(origin, count)| (&**origin, *count))
    }
}

/// Returns the `limit` names with the highest counts. Equal counts are ordered by name.
pub(super) fn most_frequent<'a>(
    counts: impl Iterator<Item = (&'a [u8], u64)>,
    limit: usize,
) -> Vec<(String, u64)> {
    let mut all: Vec<_> = counts.map(|(name, count)| (Reverse(count), name)).collect();
    if all.len() > limit {
        all.select_nth_unstable(limit);
        all.truncate(limit);
    }
    all.cold_sort();
    all.into_iter()
        .map(|(Reverse(count), name)| (String::from_utf8_lossy(name).into_owned(), count))
        .collect()
}

/// What one worker has counted. The workers' counts are merged at the end of a run.
#[derive(Debug, Default)]
pub(crate) struct RunCounts {
    pub(super) details: DetailCounts,
    /// The part of `details` that comes from sitemap indexes, whose URLs are sitemaps and not pages.
    pub(super) listed_sitemaps: DetailCounts,
    /// An origin that the scope does not take, as an example for a warning.
    outside_origin: Option<Origin>,
    /// For each origin with no known robots.txt, the number of its records that are valid, in scope and not
    /// duplicates.
    pub(super) unknown: OriginCounts<MAX_UNKNOWN_ORIGINS>,
    /// The range of dates on which the robots.txt files that applied were fetched.
    pub(super) captured: CaptureDates,
    /// The origins that have a usage signal which could not be read.
    unreadable_signals: DigestMap<()>,
    /// How many records had no time, although their site has several dated versions of its rules.
    undated: u64,
}

impl RunCounts {
    pub(crate) fn add(&mut self, decisions: &Decisions<'_>) {
        self.details.add(decisions);
        if decisions.records.input().kind == InputKind::SitemapIndex {
            self.listed_sitemaps.add(decisions);
        }
        let has_uses = !decisions.policy.agent_set.uses.is_empty();
        for run in decisions.origin_runs() {
            let origin = run.origin_or_none();
            if !run.is_named {
                if self.outside_origin.is_none() {
                    self.outside_origin = run.origin.cloned();
                }
                continue;
            }
            if has_uses && has_unreadable_signals(run, decisions) {
                self.unreadable_signals.insert(Digest::of(origin.as_bytes()), ());
            }
            if run.site.is_none() {
                continue;
            }
            let admitted = decisions.admitted_count(run) as u64;
            if admitted == 0 {
                continue;
            }
            self.captured.merge(CaptureDates::of(run.fetched));
            if decisions.policy.at == CaptureTime::Record && run.at.is_none() && run.has_history() {
                self.undated += admitted;
            }
            if run.origin.is_some() && run.file.is_err_and(|detail| detail.reason() == Reason::RobotsUnknown)
            {
                self.unknown.add(Digest::of(origin.as_bytes()), origin.as_bytes(), admitted);
            }
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.details.merge(&other.details);
        self.listed_sitemaps.merge(&other.listed_sitemaps);
        self.outside_origin = self.outside_origin.take().or(other.outside_origin);
        self.unknown.merge(&other.unknown);
        self.captured.merge(other.captured);
        self.unreadable_signals.extend(other.unreadable_signals);
        self.undated += other.undated;
    }

    /// Returns what looks like a mistake in a run that had these counts.
    pub(crate) fn warnings(&self, needs: SinkNeeds) -> Vec<String> {
        let details = &self.details;
        let is_nearly_all = |count: u64| count > 0 && count * 10 >= details.total() * 9;
        let has_nearly_all =
            |reasons: &[Reason]| is_nearly_all(details.sum(|detail| reasons.contains(&detail.reason())));
        let mut warnings = Vec::new();
        let mut warn = |message: &str| warnings.push(message.to_owned());

        if is_nearly_all(details.of_detail(Detail::Relative)) {
            warn("nearly every URL is relative, and so out of scope; give their site with --base");
        } else if has_nearly_all(&[Reason::OutsideFixedOrigin, Reason::OutsideScope]) {
            match &self.outside_origin {
                Some(origin) => warn(&format!(
                    "nearly every URL is out of scope, such as those of {origin}; --origin takes one exact \
                     scheme, host and port, and --domain a whole site"
                )),
                None => warn(
                    "nearly every URL is out of scope; check --prefix, --exclude and --blocklist, and see \
                     why with --columns url,reason,detail,rule",
                ),
            }
        }
        if let count @ 1.. = details.of_detail(Detail::NotUtf8) {
            warn(&format!(
                "found {} with bytes that are not UTF-8, and counted them as invalid_url; name the input's \
                 encoding, as in --encoding windows-1252",
                counted(count, "URL")
            ));
        } else if has_nearly_all(&[Reason::InvalidInput, Reason::InvalidUrl]) {
            warn(
                "nearly every record is invalid; `crawlsift peek` shows how the input was read, and \
                 --format, --log-format or --url-field corrects that",
            );
        }
        if has_nearly_all(&[Reason::RobotsUnknown]) && !needs.skips_agents {
            warn(
                "nearly every URL has no known robots.txt; `crawlsift origins --robots-from` lists the \
                 missing ones, and http and https each have their own",
            );
        }
        if self.undated > 0 && !needs.skips_agents {
            warn(&format!(
                "records with no readable time were judged by the latest of their site's several captures: \
                 {}; if the input has times, name their field with --field time=NAME",
                self.undated
            ));
        }
        if let count @ 1.. = details.of_detail(Detail::RecordTooLong) {
            warn(&format!(
                "records over the limit (1 MiB, or 64 MiB for JSON and tables, unless --record-limit is \
                 given) were skipped as invalid_input: {count}"
            ));
        }
        if let count @ 1.. = self.unreadable_signals.len() {
            warn(&format!(
                "sites with usage signals that could not be read, and so say nothing: {count}; `crawlsift \
                 lint` shows those of a robots.txt"
            ));
        }
        warnings
    }
}

fn has_unreadable_signals(run: &OriginRun<'_>, decisions: &Decisions<'_>) -> bool {
    let mut pages = run.records.clone().filter_map(|record| decisions.records.page(record));
    run.tdm_site.is_some_and(|site| site.has_unreadable_tdm(run.at))
        || run.declared().is_some_and(DeclaredUsage::has_unreadable_lines)
        || pages.any(PageUsage::has_malformed_signal)
}
