//! The crawl report's sections, for the terminal and the page alike.

use std::cmp::Reverse;

use super::CrawlReport;
use super::hosts::busiest_few;
use super::seed_fates::SeedReport;
use crate::commands::audit::report::tables::ReportTable;
use crate::commands::audit::report::words::{bytes, bytes_or_dash, capitalized, moment, share};
use crate::commands::audit::table_section::TableSection;
use crate::input::format::record::FetchFailure;
use crate::util::sort::ColdSort;
use crate::util::words::{counted, number};

/// A section shows this many hosts by requests, and as many by bytes.
const SHOWN_HOSTS: usize = 10;
const SHOWN_LINES: usize = 20;

impl CrawlReport {
    /// The sections that have something to show.
    pub(crate) fn sections(&self) -> Vec<TableSection> {
        let mut sections = vec![self.hosts_section()];
        sections.extend(self.seeds.as_ref().map(seeds_section));
        sections.extend([self.failures_section(), self.walls_section(), self.content_section()]);
        sections.retain(|section| !section.tables[0].1.lines.is_empty());
        sections
    }

    fn hosts_section(&self) -> TableSection {
        let all_requests = self.all_hosts.iter().map(|host| host.requests).sum();
        let mut table = ReportTable::of_names("Host", &["Requests", "Data", "Errors", "Duplicates"]);
        for host in busiest_few(&self.hosts, SHOWN_HOSTS) {
            let errors = host.outcomes.client_errors + host.outcomes.server_errors + host.outcomes.failed;
            let figures = vec![
                number(host.requests),
                bytes_or_dash(host.bytes),
                number(errors),
                number(host.duplicates),
            ];
            table.push(
                &host.host,
                &format!("{} of the requests", share(host.requests, all_requests)),
                figures,
            );
        }
        let mut introduction = format!("The log has {}.", counted(self.host_count as u64, "host"));
        if table.lines.len() < self.host_count {
            introduction += " These had the most requests or the most data.";
        }
        introduction += " An error is a 4xx or 5xx response, or a request that could not reach the host.";
        TableSection { id: "hosts", title: "Where the requests went", tables: vec![(introduction, table)] }
    }

    fn failures_section(&self) -> TableSection {
        let mut causes: Vec<_> = self.not_fetched.iter().filter(|(_, count)| **count > 0).collect();
        causes.cold_sort_by_key(|(_, count)| Reverse(**count));
        let mut table = ReportTable::of_names("Cause", &["URLs"]);
        for (&cause, &count) in causes {
            table.push(describe(cause), "", vec![number(count)]);
        }
        let total = self.not_fetched.values().sum();
        let introduction = format!("The crawler logged {} without a response.", counted(total, "URL"));
        TableSection { id: "not-fetched", title: "What was not fetched", tables: vec![(introduction, table)] }
    }

    fn walls_section(&self) -> TableSection {
        let mut table = ReportTable::of_names("Host", &["Refused"]);
        for wall in self.walls.iter().take(SHOWN_LINES) {
            table.push(&wall.host, &format!("since {} UTC", moment(wall.since)), vec![number(wall.refused)]);
        }
        let introduction = format!(
            "{} answered normally at first, and then refused nearly every request with 403, 429 or 503.",
            counted(self.walls.len() as u64, "host")
        );
        TableSection { id: "walls", title: "Hosts that began to refuse", tables: vec![(introduction, table)] }
    }

    fn content_section(&self) -> TableSection {
        let mut table = ReportTable::of_names("Content type", &["Responses", "Data"]);
        // A log that has no content types would only give one line, for `unknown`.
        if self.content_types.iter().any(|row| row.name != "unknown") || self.duplicates.requests > 0 {
            for row in self.content_types.iter().take(SHOWN_LINES) {
                table.push(&row.name, "", vec![number(row.requests), bytes_or_dash(row.bytes)]);
            }
        }
        let responses = self.content_types.iter().map(|row| row.requests).sum();
        let mut introduction = format!("The crawl got {}.", counted(responses, "response"));
        if self.duplicates.requests > 0 {
            let size = self.duplicates.bytes.map_or(String::new(), |size| format!(" ({})", bytes(size)));
            introduction += &format!(
                " Of these, {}{size} only repeated content that another response had.",
                number(self.duplicates.requests),
            );
        }
        TableSection { id: "content", title: "What was fetched", tables: vec![(introduction, table)] }
    }
}

fn seeds_section(seeds: &SeedReport) -> TableSection {
    let mut fates = ReportTable::of_names("Fate", &["Seeds"]);
    for (fate, &count) in seeds.counts.iter().filter(|(_, count)| **count > 0) {
        fates.push(&capitalized(fate.phrase()), "", vec![number(count)]);
    }
    let introduction = format!(
        "The crawl started from {}. The audit followed each to the end of its redirects.",
        counted(seeds.rows.len() as u64, "seed")
    );
    let mut tables = vec![(introduction, fates)];

    let mut lost = ReportTable::of_code("Seed", &["Last status"]);
    for row in seeds.lost().take(SHOWN_LINES) {
        lost.push(
            &row.seed,
            row.fate.into(),
            vec![row.status.map_or("-".to_owned(), |status| status.to_string())],
        );
    }
    match seeds.lost().count() {
        0 => {}
        1..=SHOWN_LINES => tables.push(("These seeds gave no page.".to_owned(), lost)),
        _ => tables.push((format!("These are the first {SHOWN_LINES} seeds that gave no page."), lost)),
    }
    TableSection { id: "seeds", title: "What became of the seeds", tables }
}

fn describe(cause: FetchFailure) -> &'static str {
    match cause {
        FetchFailure::Dns => "The host's name could not be looked up",
        FetchFailure::Connection => "The connection failed or broke",
        FetchFailure::Timeout => "The request timed out",
        FetchFailure::Robots => "robots.txt disallows the URL",
        FetchFailure::Quota => "The crawler had used up a quota",
        FetchFailure::Scope => "The URL was outside the crawl's scope",
        FetchFailure::Other => "The crawler gave another reason, or none",
    }
}
