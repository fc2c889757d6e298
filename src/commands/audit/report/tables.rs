//! The tables that both the terminal and the page show. Each is built once here, and then laid out by either.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::AuditReport;
use super::bot::{BotReport, SectionCount};
use super::costs::UNKNOWN;
use super::words::{self, counted, estimate, moment, number};
use crate::commands::audit::grade::Grade;
use crate::commands::audit::tally::{RuleContext, RuleUse, Sighting, TopUrls, Traffic, shortened};
use crate::util::printable;
use crate::util::sort::ColdSort;

const MAX_RULE_LENGTH: usize = 250;

pub(crate) const UNUSED_RULES_NOTE: &str = "A rule that decided nothing is not thereby safe to delete: a rule that every crawler obeys has no requests.";
pub(crate) const NOINDEX_NOTE: &str = "These pages ask not to be indexed, but a crawler that obeys robots.txt \
    never fetches them and so never sees that. They can still be listed in search results.";

/// A table in which each line has one subject, such as a URL, and some figures about it.
pub(crate) struct ReportTable {
    pub(crate) subject_heading: &'static str,
    /// Whether the subjects are URLs or rules, which the page shows in a fixed-width font.
    pub(crate) subjects_are_code: bool,
    pub(crate) figure_headings: Vec<&'static str>,
    pub(crate) lines: Vec<ReportLine>,
    /// Says what the table leaves out or only estimates.
    pub(crate) note: Option<String>,
}

pub(crate) struct ReportLine {
    pub(crate) subject: String,
    /// More about the subject. It may be empty.
    pub(crate) detail: String,
    pub(crate) figures: Vec<String>,
}

impl ReportTable {
    pub(crate) fn of_code(subject_heading: &'static str, figure_headings: &[&'static str]) -> Self {
        Self { subjects_are_code: true, ..Self::of_names(subject_heading, figure_headings) }
    }

    pub(crate) fn of_names(subject_heading: &'static str, figure_headings: &[&'static str]) -> Self {
        let figure_headings = figure_headings.to_vec();
        Self { subject_heading, subjects_are_code: false, figure_headings, lines: Vec::new(), note: None }
    }

    pub(crate) fn push(&mut self, subject: &str, detail: &str, figures: Vec<String>) {
        let (subject, detail) = (printable(subject).into_owned(), printable(detail).into_owned());
        self.lines.push(ReportLine { subject, detail, figures });
    }

    fn note_estimates(mut self, one_in: u64) -> Self {
        if one_in > 1 {
            self.note = Some(format!(
                "Approximate: there were too many to count each, so these figures are estimated from one request in {}.",
                number(one_in)
            ));
        }
        self
    }
}

/// Where a table will be shown.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Medium {
    /// The user's own terminal, where nothing is hidden.
    Terminal,
    /// The page, which may be passed on and so is masked.
    Page,
}

/// Builds a report's tables for one medium.
#[derive(Clone, Copy)]
pub(crate) struct TableBuilder<'r> {
    pub(crate) report: &'r AuditReport,
    pub(crate) medium: Medium,
    /// How many lines a table of URLs, folders or rules may have.
    pub(crate) max_lines: usize,
}

impl AuditReport {
    /// The URL without its origin, if the whole report is about that origin.
    pub(crate) fn url_within_site<'u>(&self, url: &'u str) -> &'u str {
        match self.site.as_ref().and_then(|site| url.strip_prefix(site)) {
            Some(path) if path.starts_with('/') => path,
            _ => url,
        }
    }
}

impl TableBuilder<'_> {
    /// A URL, or a part of one, as this medium may show it.
    fn url(&self, url: &str) -> String {
        let url = self.report.url_within_site(url);
        if self.medium == Medium::Page { self.report.context.mask.url(url) } else { url.to_owned() }
    }

    /// Whether this medium may show the addresses that a bot's requests came from.
    pub(crate) fn shows_addresses_of(&self, bot: &BotReport) -> bool {
        let is_personal = bot.bot.as_ref().is_none_or(|bot| bot.acts_for_a_person());
        !(is_personal && self.medium == Medium::Page && self.report.context.mask.is_on())
    }

    /// The headings for [`Self::cost_figures`], followed by `more`.
    pub(crate) fn cost_headings(&self, more: &[&'static str]) -> Vec<&'static str> {
        let mut headings = vec!["Requests"];
        if self.report.bytes.is_some() {
            headings.push("Data");
        }
        if self.report.has_durations {
            headings.push(if self.report.is_own_crawl { "Time" } else { "Server time" });
        }
        headings.extend(more);
        headings
    }

    /// The requests, and as much of their cost as the log shows, followed by the counts in `more`.
    pub(crate) fn cost_figures(&self, traffic: Traffic, more: &[u64]) -> Vec<String> {
        let mut figures = vec![number(traffic.requests)];
        if self.report.bytes.is_some() {
            figures.push(words::bytes(traffic.bytes));
        }
        if self.report.has_durations {
            figures.push(words::time_taken(traffic.seconds()));
        }
        figures.extend(more.iter().copied().map(number));
        figures
    }

    /// What each kind of client cost, the costliest first.
    pub(crate) fn purposes(&self) -> ReportTable {
        let mut kinds = Vec::new();
        for cost in &self.report.purposes {
            let name = match cost.name() {
                UNKNOWN => "Unlisted crawlers".to_owned(),
                "search" => "Search engines".to_owned(),
                "other" => "Other crawlers".to_owned(),
                purpose => words::capitalized(words::purpose(purpose)),
            };
            kinds.push((name, cost.traffic));
        }
        kinds.push(("Suspected scrapers".to_owned(), self.report.daily.suspect_traffic()));
        kinds.cold_sort_by_key(|(_, traffic)| Reverse(traffic.cost()));
        kinds.push(("People and everyone else".to_owned(), self.report.daily.other_traffic()));

        let mut table = ReportTable::of_names("Who", &self.cost_headings(&[]));
        for (name, traffic) in kinds.into_iter().filter(|(_, traffic)| traffic.requests > 0) {
            table.push(&name, "", self.cost_figures(traffic, &[]));
        }
        table
    }

    /// The folders that a bot went to.
    pub(crate) fn sections(&self, bot: &BotReport) -> ReportTable {
        self.folders("Folder", &bot.sections, bot.one_in.sections)
    }

    /// The folders in which a bot ignored robots.txt.
    pub(crate) fn violation_sections(&self, bot: &BotReport) -> ReportTable {
        self.folders(
            "Folder where it ignored robots.txt",
            &bot.violation_sections,
            bot.one_in.violation_sections,
        )
    }

    fn folders(&self, heading: &'static str, sections: &[SectionCount], one_in: u64) -> ReportTable {
        let headings: &[_] = if self.report.bytes.is_some() { &["Requests", "Data"] } else { &["Requests"] };
        let mut table = ReportTable::of_code(heading, headings);
        for section in sections.iter().take(self.max_lines) {
            let mut figures = vec![estimate(section.requests, one_in)];
            figures.extend(section.bytes.map(words::bytes));
            let detail = if section.section == "/" { "the top level" } else { "" };
            table.push(&self.url(&section.section), detail, figures);
        }
        table.note_estimates(one_in)
    }

    pub(crate) fn top_pages(&self, bot: &BotReport) -> ReportTable {
        let mut table = ReportTable::of_code("Most fetched page", &["Requests"]);
        for page in bot.top_pages.iter().take(self.max_lines) {
            table.push(&self.url(&page.url), "", vec![estimate(page.requests, bot.one_in.top_pages)]);
        }
        table.note_estimates(bot.one_in.top_pages)
    }

    pub(crate) fn parameters(&self, bot: &BotReport) -> ReportTable {
        let mut table = ReportTable::of_code("Parameter in the address", &["Requests"]);
        for key in bot.parameters.iter().take(self.max_lines) {
            table.push(&self.url(&key.parameter), "", vec![estimate(key.requests, bot.one_in.parameters)]);
        }
        table.note_estimates(bot.one_in.parameters)
    }

    pub(crate) fn error_urls(&self, bot: &BotReport) -> ReportTable {
        let mut table = ReportTable::of_code("Error or redirect", &["Requests"]);
        for error in bot.error_urls.iter().take(self.max_lines) {
            table.push(
                &self.url(&error.url),
                &words::status(error.status),
                vec![count_or_few(error.requests, bot.one_in.error_urls)],
            );
        }
        table.note_estimates(bot.one_in.error_urls)
    }

    pub(crate) fn slow_urls(&self, bot: &BotReport) -> ReportTable {
        let mut table = ReportTable::of_code("Slowest page", &["Requests", "Mean time"]);
        for slow in bot.slow_urls.iter().take(self.max_lines) {
            table.push(
                &self.url(&slow.url),
                "",
                vec![number(slow.requests), words::time_taken(slow.mean_seconds)],
            );
        }
        table
    }

    pub(crate) fn broken_rules(&self, bot: &BotReport) -> ReportTable {
        let mut table = ReportTable::of_code("Rule ignored", &["Line", "Requests"]);
        for rule in bot.broken_rules.iter().take(self.max_lines) {
            table.push(&self.rule_text(rule), "", vec![rule.line.to_string(), number(rule.violations)]);
        }
        if bot.broken_rules.len() > self.max_lines {
            table.note = Some(format!("These are the most ignored of {} rules.", bot.broken_rules.len()));
        }
        table
    }

    pub(crate) fn disallowed_urls(&self, bot: &BotReport) -> ReportTable {
        self.evidence("Disallowed URL, with one request from the log", &bot.disallowed_urls, Some(bot))
    }

    /// URLs, each with one request as evidence. Addresses are shown only if `bot` made all the requests.
    pub(crate) fn evidence(
        &self,
        heading: &'static str,
        urls: &TopUrls,
        bot: Option<&BotReport>,
    ) -> ReportTable {
        let mut table = ReportTable::of_code(heading, &["Requests"]);
        let mut listed_requests = 0;
        for url in urls.listed().take(self.max_lines) {
            let mut detail = self.sighting(&url.first, bot);
            if matches!(url.grade, Grade::Grace | Grade::Exempt) {
                detail += &format!(" · {}", url.grade.plain_words());
            }
            table.push(&self.url(&url.url), &detail, vec![count_or_few(url.requests, urls.one_in)]);
            listed_requests += url.requests.unwrap_or(0);
        }
        if listed_requests < urls.requests {
            let all = counted(urls.requests, "request");
            table.note = Some(format!("These URLs account for {} of {all}.", number(listed_requests)));
        }
        table.note_estimates(urls.one_in)
    }

    fn sighting(&self, sighting: &Sighting, bot: Option<&BotReport>) -> String {
        if self.medium == Medium::Terminal {
            return format!("{}:{}", sighting.file, sighting.line);
        }
        let mut text = format!("{}, line {}", self.report.context.mask.file(&sighting.file), sighting.line);
        if let Some(time) = sighting.time {
            text += &format!(" · {} UTC", moment(time));
        }
        if let Some(address) = &sighting.ip
            && bot.is_some_and(|bot| self.shows_addresses_of(bot))
        {
            text += &format!(" · {address}");
        }
        text
    }

    /// The rules that decided the most requests, in the order of their files.
    pub(crate) fn rules(&self) -> ReportTable {
        let all = &self.report.rules;
        // The heap's top is the least busy of the rules that are chosen so far.
        let mut busiest = BinaryHeap::new();
        for (position, rule) in all.iter().enumerate() {
            let entry = (Reverse((rule.violations, rule.decided)), position);
            if busiest.len() < self.max_lines {
                busiest.push(entry);
            } else if let Some(mut least_busy) = busiest.peek_mut()
                && entry < *least_busy
            {
                *least_busy = entry;
            }
        }
        let mut positions: Vec<usize> = busiest.into_iter().map(|(_, position)| position).collect();
        positions.cold_sort();

        let mut table = ReportTable::of_code("Rule", &["Line", "Decided", "Ignored"]);
        for rule in positions.into_iter().map(|position| &all[position]) {
            let detail = rule.context.as_deref().map(describe_context).unwrap_or_default();
            let figures = vec![rule.line.to_string(), number(rule.decided), number(rule.violations)];
            table.push(&self.rule_text(rule), &detail, figures);
        }
        if all.len() > self.max_lines {
            table.note = Some(format!("These are the busiest of {}.", counted(all.len() as u64, "rule")));
        }
        table
    }

    /// The rule, and its origin if the report has several.
    fn rule_text(&self, rule: &RuleUse) -> String {
        let text = shortened(rule.rule.as_bytes(), MAX_RULE_LENGTH);
        match &rule.origin {
            Some(origin) if self.report.site.is_none() => format!("{text}  ({origin})"),
            _ => text,
        }
    }

    /// How much of the sitemap each search crawler fetched.
    pub(crate) fn coverage(&self) -> ReportTable {
        let mut table = ReportTable::of_names("Crawler", &["Crawled", "Blocked", "Never", "Others"]);
        for (bot, coverage) in self.report.coverages() {
            let counts = [coverage.crawled, coverage.blocked, coverage.never_crawled, coverage.unlisted];
            table.push(&bot.name, "", counts.map(number).into());
            table.note = Some(format!(
                "The sitemap lists {}. \"Others\" counts the URLs that a crawler fetched and the sitemap does not list.",
                counted(coverage.listed, "URL")
            ));
        }
        table
    }

    /// Some of the sitemap's URLs that the busiest search crawler was free to fetch, and never did.
    pub(crate) fn never_crawled(&self) -> ReportTable {
        let mut table = ReportTable::of_code("Never crawled", &[]);
        if let Some((bot, coverage)) = self.report.coverages().next() {
            for url in coverage.never_crawled_urls().take(self.max_lines) {
                table.push(&self.url(&shortened(url, MAX_RULE_LENGTH)), "", Vec::new());
            }
            let urls = counted(coverage.never_crawled, "URL");
            table.note =
                Some(format!("In all, {} never asked for {urls} that it was free to fetch.", bot.name));
        }
        table
    }

    /// The busiest origins, if there are several.
    pub(crate) fn origins(&self) -> ReportTable {
        let mut table = ReportTable::of_code("Site", &self.cost_headings(&["Ignored"]));
        let one_in = self.report.origins_one_in;
        if self.report.origins.len() > 1 {
            for origin in self.report.origins.iter().take(self.max_lines) {
                let mut figures = self.cost_figures(origin.traffic, &[origin.violations]);
                figures[0] = estimate(origin.requests, one_in);
                table.push(origin.name(), "", figures);
            }
        }
        table.note_estimates(one_in)
    }

    /// What each operator's bots took, beside the visitors that it sent. The table is empty if none
    /// sent any, since the log then probably lacks referrers or people's requests.
    pub(crate) fn operators(&self) -> ReportTable {
        let mut table = ReportTable::of_names("Operator", &self.cost_headings(&["Visits sent"]));
        let operators = &self.report.operators;
        if operators.iter().any(|operator| operator.referrals > 0) {
            for operator in operators.iter().filter(|operator| operator.cost.name() != UNKNOWN) {
                if table.lines.len() < self.max_lines || operator.referrals > 0 {
                    table.push(
                        operator.cost.name(),
                        "",
                        self.cost_figures(operator.cost.traffic, &[operator.referrals]),
                    );
                }
            }
        }
        table
    }
}

/// Says whom a rule is for, and which versions of robots.txt have it if not all of them do.
fn describe_context(context: &RuleContext) -> String {
    let groups: Vec<&str> = context.groups.iter().map(|group| &**group).collect();
    let mut text = if groups.is_empty() { String::new() } else { format!("for {}", groups.join("; ")) };
    if !context.versions.is_empty() {
        text += &format!(", in {}", describe_versions(context));
    }
    text
}

/// Names the versions of robots.txt that have a rule, as in `the file of 2026-03-10`.
fn describe_versions(context: &RuleContext) -> String {
    let mut versions = Vec::new();
    for time in &context.versions {
        versions.push(match *time {
            Some(time) => format!("the file of {}", moment(time).trim_end_matches(" 00:00:00")),
            None => "the undated file".to_owned(),
        });
    }
    match &versions[..] {
        [first, _, _, ..] => format!("{first} and {} later ones", versions.len() - 1),
        few => few.join(" and "),
    }
}

/// A count, or "few" for a URL that was sampled too seldom to have an estimate.
fn count_or_few(count: Option<u64>, one_in: u64) -> String {
    count.map_or("few".to_owned(), |count| estimate(count, one_in))
}
