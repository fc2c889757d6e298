//! Puts suspects into words: as advice, as a section of the terminal report, and as a section of the page.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use askama::Template;

use super::SuspectReport;
use super::marker::TopList;
use super::rule::{RuleBasis, ServerRule};
use crate::commands::audit::report::words::{self, counted, moment, number, share};
use crate::commands::audit::report::{Advice, AuditReport, PageSection};
use crate::output::report::TerminalText;
use crate::util::sort::ColdSort;

/// Only the costliest groups get advice of their own.
const MAX_ADVISED: usize = 5;
const MAX_DAYS: usize = 31;
const MAX_SHOWN: usize = 20;
const NO_RULE: &str = "No rule by address, network, header or path would stop it without also refusing over 1% of \
                       the other requests. A challenge page in front of the sections that it fetches may help.";

/// The name under which a group of suspects appears among crawlers.
pub(in crate::commands::audit) fn name(id: u32) -> String {
    format!("Suspect {id}")
}

impl ServerRule {
    /// One sentence on what the rule would have refused.
    fn price(&self, suspect: &SuspectReport) -> String {
        let basis = match self.basis {
            RuleBasis::Address => "address",
            RuleBasis::Network => "network",
            RuleBasis::Header => "User-Agent header",
            RuleBasis::Path => "path",
        };
        format!(
            "A server rule by {basis} would have refused {} of its requests, and {}.",
            share(self.would_refuse, suspect.requests),
            counted(self.would_refuse_others, "other request")
        )
    }
}

impl SuspectReport {
    fn address_count(&self) -> String {
        format!("{} {}", number(self.addresses), if self.addresses == 1 { "address" } else { "addresses" })
    }

    /// A few sentences on what the group did to the server.
    fn activity(&self, report: &AuditReport) -> String {
        let mut text = format!(
            "Clients at {} gave no crawler's name, but behaved like a scraper. They made {} ({} of the log)",
            self.address_count(),
            counted(self.requests, "request"),
            share(self.requests, report.records)
        );
        if let Some(bytes) = self.bytes {
            text += &format!(" and took {}", words::bytes(bytes));
        }
        text += ".";
        if let Some(seconds) = self.seconds.filter(|&seconds| seconds >= 1.0) {
            text += &format!(" Answering them took the server {}.", words::time_taken(seconds));
        }
        if let Some((start, requests)) =
            self.timeline.iter().rev().max_by_key(|(_, requests)| requests).copied()
        {
            text += &format!(
                " The busiest quarter of an hour began at {} UTC, and had {}.",
                moment(start),
                counted(requests, "request")
            );
        }
        if self.server_errors > 0 {
            text +=
                &format!(" The server failed with an error on {}.", counted(self.server_errors, "request"));
        }
        if self.refused > 0 {
            text += &format!(" It already refused {}.", counted(self.refused, "request"));
        }
        text
    }

    fn remedy(&self) -> String {
        self.rule.as_ref().map_or(NO_RULE.to_owned(), |rule| rule.price(self))
    }

    fn advice(&self, report: &AuditReport) -> Advice {
        let heading = format!("A suspected scraper works from {}", self.address_count());
        let message =
            format!("{} The evidence is under {}. {}", self.activity(report), name(self.id), self.remedy());
        let advice = Advice::new("suspected-scraper", heading, message).with_traffic(self.traffic);
        match &self.rule {
            Some(rule) => advice.with_lines(
                "If the evidence convinces you, add this to the site's server block in nginx",
                rule.lines.clone(),
            ),
            None => advice,
        }
    }

    /// The requests of the busiest days in the report's time zone, in order of date.
    fn days(&self, report: &AuditReport) -> TopList {
        let mut by_day = BTreeMap::new();
        for &(start, requests) in &self.timeline {
            *by_day.entry(report.day_of(start)).or_insert(0) += requests;
        }
        let mut days = Vec::from_iter(by_day);
        days.cold_sort_by_key(|&(_, requests)| Reverse(requests));
        days.truncate(MAX_DAYS);
        days.cold_sort();
        TopList::exact("day", days.into_iter().map(|(day, requests)| (day.to_string(), requests)))
    }

    /// The lists of the page, each with its heading.
    fn lists(&self, report: &AuditReport) -> [(&'static str, TopList); 5] {
        [
            ("Part of the site", self.sections.clone()),
            ("Day", self.days(report)),
            ("Status of the answer", self.statuses.clone()),
            ("Network", self.networks.clone()),
            ("User-Agent header", self.user_agents.clone()),
        ]
    }
}

pub(in crate::commands::audit) fn advice(suspects: &[SuspectReport], report: &AuditReport) -> Vec<Advice> {
    suspects.iter().take(MAX_ADVISED).map(|suspect| suspect.advice(report)).collect()
}

pub(in crate::commands::audit) fn write_text(suspects: &[SuspectReport], text: &mut TerminalText) {
    if suspects.is_empty() {
        return;
    }
    text.heading("Suspected scrapers");
    for suspect in suspects.iter().take(MAX_SHOWN) {
        let top = |list: &TopList| list.entries.first().map(|(value, _)| value.clone()).unwrap_or_default();
        let summary = format!(
            "{}: {} from {}. Its busiest network is {}, and its busiest section is {}",
            name(suspect.id),
            counted(suspect.requests, "request"),
            suspect.address_count(),
            top(&suspect.networks),
            top(&suspect.sections)
        );
        text.paragraph("  ", &summary);
        for signal in &suspect.signals {
            text.paragraph("    ", &signal.message);
        }
    }
}

#[derive(Template)]
#[template(path = "suspects.html", config = "src/output/report/askama.toml")]
struct SuspectsSection<'r> {
    report: &'r AuditReport,
    suspects: &'r [SuspectReport],
}

pub(in crate::commands::audit) fn page_section(
    suspects: &[SuspectReport],
    report: &AuditReport,
) -> Option<PageSection> {
    if suspects.is_empty() {
        return None;
    }
    let section = SuspectsSection { report, suspects: &suspects[..suspects.len().min(MAX_SHOWN)] };
    Some(PageSection {
        id: "suspects".to_owned(),
        title: "Suspected scrapers".to_owned(),
        html: section.to_string(),
    })
}
