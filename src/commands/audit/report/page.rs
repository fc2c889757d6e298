//! The report as one HTML page that can be sent to a client. It has no script and nothing to fetch.
//!
//! The page is a header and a list of [`PageSection`]s, from which its table of contents is made. The
//! templates escape all text, and text from the log is masked before it reaches them.

use std::cmp::Reverse;

use askama::Template;

use super::advice::{Advice, AdviceKind};
use super::chart::{ColumnChart, Segment, is_outage, stack};
use super::tables::{Medium, NOINDEX_NOTE, ReportTable, TableBuilder, UNUSED_RULES_NOTE};
use super::words::{self, counted, number, share};
use super::{AuditReport, BotReport};
use crate::commands::audit::grade::Grade;
use crate::commands::audit::tally::Merge;
use crate::robots::prover::Access;
use crate::util::printable;
use crate::util::sort::ColdSort;

/// How many offenders get a section of their own, and how many other bots do.
const MAX_OFFENDER_SECTIONS: usize = 25;
const MAX_OTHER_SECTIONS: usize = 15;
/// How many lines the tables in a bot's section have, and how many the other tables have.
const MAX_LINES_PER_BOT: usize = 10;
const MAX_LINES: usize = 20;
const MAX_URLS: usize = 50;
const MAX_RULES: usize = 200;
/// How many days the table of days has, up to the end of the log, and how many clients each day names.
const MAX_DAYS: usize = 100;
const MAX_CLIENTS_PER_DAY: usize = 3;
const MAX_IMPOSTOR_ADDRESSES: usize = 3;

/// A section of the page, with an entry in the table of contents.
pub(crate) struct PageSection {
    /// The target of links to the section.
    pub(crate) id: String,
    pub(crate) title: String,
    /// What follows the heading, already escaped and masked.
    pub(crate) html: String,
}

#[derive(Template)]
#[template(path = "page.html", config = "src/output/report/askama.toml")]
struct AuditPage<'r> {
    report: &'r AuditReport,
    title: String,
    /// The problems at the top of the page, each with the number of its entry in the advice.
    main_problems: Vec<(usize, AdviceView<'r>)>,
    /// The main figures, each with its caption.
    tiles: Vec<(String, String)>,
    /// The sections before the bots' own, and those after them.
    leading_sections: Vec<PageSection>,
    bot_sections: Vec<BotSection>,
    trailing_sections: Vec<PageSection>,
}

/// An entry of the advice, masked for the page.
struct AdviceView<'r> {
    /// The CSS class that gives it its colour.
    tone: &'static str,
    /// A word that says whether action is needed. It is empty for a problem that goes on.
    badge: &'static str,
    heading: String,
    cost: Option<String>,
    message: String,
    caption: &'r str,
    lines: String,
}

#[derive(Template)]
#[template(path = "advice.html", config = "src/output/report/askama.toml")]
struct AdviceList<'r> {
    entries: Vec<AdviceView<'r>>,
}

#[derive(Template)]
#[template(path = "table.html", config = "src/output/report/askama.toml")]
struct HtmlTable {
    table: ReportTable,
}

/// A paragraph of plain text.
#[derive(Template)]
#[template(source = r#"<p class="{{ class }}">{{ text }}</p>"#, ext = "html")]
struct HtmlParagraph<'t> {
    class: &'static str,
    text: &'t str,
}

/// The overview, with a bar for each bot.
#[derive(Template)]
#[template(path = "bots.html", config = "src/output/report/askama.toml")]
struct BotOverview {
    bots: Vec<BotBar>,
}

struct BotBar {
    name: String,
    /// The id of the bot's own section, if it has one.
    section_id: Option<String>,
    about: String,
    segments: Vec<Segment>,
    /// What each segment stands for: its CSS class and its label.
    keys: Vec<(&'static str, String)>,
    activity: String,
}

/// All that is known about one bot.
struct BotSection {
    id: String,
    name: String,
    heading: String,
    about: String,
    remarks: Vec<String>,
    chart: Option<ColumnChart>,
    /// The tables that are always shown, as HTML.
    tables: String,
    /// The tables that are folded away: each one's caption and HTML.
    folded_tables: Vec<(&'static str, String)>,
}

fn html_table(table: ReportTable) -> String {
    if table.lines.is_empty() { String::new() } else { HtmlTable { table }.to_string() }
}

fn html_note(text: &str) -> String {
    HtmlParagraph { class: "note", text: &printable(text) }.to_string()
}

/// A section that starts with `introduction`. It is `None` if it has no `content`.
fn section(id: &str, title: &str, introduction: &str, content: String) -> Option<PageSection> {
    if content.is_empty() {
        return None;
    }
    let html = if introduction.is_empty() { content } else { html_note(introduction) + &content };
    Some(PageSection { id: id.to_owned(), title: title.to_owned(), html })
}

impl AuditReport {
    /// One page that can be sent to a client. It has no script and nothing to fetch, and it hides
    /// secrets in URLs unless [masking](crate::audit::AuditBuilder::masking) is off.
    pub fn to_html(&self) -> String {
        let tables = TableBuilder { report: self, medium: Medium::Page, max_lines: MAX_LINES };
        let featured = self.featured_bots();
        let bot_tables = TableBuilder { max_lines: MAX_LINES_PER_BOT, ..tables };
        let page = AuditPage {
            report: self,
            title: printable(&self.context.title).into_owned(),
            main_problems: self
                .main_problems()
                .map(|(position, advice)| (position + 1, self.advice_view(advice)))
                .collect(),
            tiles: self.tiles(),
            leading_sections: self.leading_sections(tables, &featured),
            bot_sections: featured
                .iter()
                .map(|&(ref id, bot)| self.bot_section(id, bot, bot_tables))
                .collect(),
            trailing_sections: self.trailing_sections(tables),
        };
        page.to_string()
    }

    /// The bots that get a section of their own, the costliest first, each with the section's id.
    fn featured_bots(&self) -> Vec<(String, &BotReport)> {
        let has_evidence = |bot: &&BotReport| bot.is_offender() || bot.disallowed_urls.requests > 0;
        let named = self.bots.iter().filter(|bot| !bot.is_pool() && bot.own_requests() > 0);
        let (mut featured, mut others): (Vec<_>, Vec<_>) = named.partition(has_evidence);
        featured.truncate(MAX_OFFENDER_SECTIONS);
        others.cold_sort_by_key(|bot| Reverse(bot.traffic.cost()));
        featured.extend(others.into_iter().take(MAX_OTHER_SECTIONS));
        featured.cold_sort_by_key(|bot| Reverse(bot.traffic.cost()));
        (1..).zip(featured).map(|(number, bot)| (format!("crawler-{number}"), bot)).collect()
    }

    fn advice_view<'r>(&self, advice: &'r Advice) -> AdviceView<'r> {
        let (tone, badge) = match advice.kind {
            AdviceKind::Problem if advice.has_ended => ("unknown", "Ended"),
            AdviceKind::Problem => ("violation", ""),
            AdviceKind::GoodNews => ("allowed", "Good news"),
            AdviceKind::Caution => ("grace", "Take care"),
        };
        AdviceView {
            tone,
            badge,
            heading: self.masked(&advice.heading),
            cost: self.cost_of(advice),
            message: self.masked(&advice.message),
            caption: advice.caption,
            lines: advice.lines.iter().map(|line| printable(line) + "\n").collect(),
        }
    }

    fn tiles(&self) -> Vec<(String, String)> {
        let mut tiles = if self.is_own_crawl { self.crawl_tiles() } else { self.site_tiles() };
        if self.judged() > 0 {
            tiles.push((number(self.grades[Grade::Violation]), "requests ignored robots.txt".to_owned()));
        }
        tiles
    }

    /// The size of a crawl.
    fn crawl_tiles(&self) -> Vec<(String, String)> {
        let mut tiles = vec![(number(self.records), "records in the log".to_owned())];
        if let Some(bytes) = self.bytes {
            tiles.push((words::bytes(bytes), "downloaded".to_owned()));
        }
        if let Some(seconds) = self.seconds {
            tiles.push((words::time_taken(seconds), "spent waiting for answers".to_owned()));
        }
        tiles
    }

    /// What crawlers and suspects cost a site.
    fn site_tiles(&self) -> Vec<(String, String)> {
        let mut automated = self.bot_traffic();
        let suspects = self.daily.suspect_traffic();
        automated.merge(suspects);
        if automated.requests == 0 {
            return Vec::new();
        }
        let who = if suspects.requests > 0 { "crawlers and suspects" } else { "crawlers" };
        let of_all = |part, whole| {
            if part < whole { format!(" ({} of all)", share(part, whole)) } else { String::new() }
        };
        let mut tiles = vec![(
            number(automated.requests),
            format!("requests from {who}{}", of_all(automated.requests, self.records)),
        )];
        if let Some(bytes) = self.bytes {
            tiles.push((
                words::bytes(automated.bytes),
                format!("of data went to them{}", of_all(automated.bytes, bytes)),
            ));
        }
        if let Some(seconds) = self.seconds {
            let caption = format!(
                "of server time went on them{}",
                of_all(automated.micros, (seconds * 1e6).round() as u64)
            );
            tiles.push((words::time_taken(automated.seconds()), caption));
        }
        tiles
    }

    fn leading_sections(
        &self,
        tables: TableBuilder<'_>,
        featured: &[(String, &BotReport)],
    ) -> Vec<PageSection> {
        let mut sections = Vec::new();
        let mut traffic = String::new();
        let chart = if self.is_own_crawl {
            ColumnChart::of_crawl(&self.timeline)
        } else {
            ColumnChart::of_clients(&self.timeline)
        };
        if let Some(chart) = chart {
            traffic +=
                &html_note(&format!("Each column is {}, in UTC.", words::duration(self.timeline.seconds)));
            traffic += &chart.to_string();
        }
        if self.is_own_crawl {
            sections.extend(section("traffic", "Requests over time", "", traffic));
        } else {
            traffic += &html_table(tables.purposes());
            sections.extend(section("traffic", "Who made the requests", "", traffic));
        }
        if !self.advice.is_empty() {
            let list =
                AdviceList { entries: self.advice.iter().map(|advice| self.advice_view(advice)).collect() };
            let introduction = "The costliest come first. Problems that have ended come last.";
            sections.extend(section("advice", "What to do", introduction, list.to_string()));
        }
        sections.extend(self.analyses.page_sections(self));
        sections.extend(section("days", "Day by day", "", html_table(self.days_table(tables))));

        if !self.is_own_crawl && !self.bots.is_empty() {
            let introduction = "Those that ignored robots.txt most come first. Unless a crawler is marked \
                                verified, its name is only what its requests claimed.";
            let mut overview = self.bot_overview(featured).to_string();
            for bot in &self.bots {
                let addresses = if tables.shows_addresses_of(bot) { MAX_IMPOSTOR_ADDRESSES } else { 0 };
                overview.extend(bot.impostors_remark(addresses).as_deref().map(html_note));
            }
            overview.extend(self.pool_note().as_deref().map(html_note));
            sections.extend(section("crawlers", "All crawlers", introduction, overview));
        }
        sections
    }

    fn trailing_sections(&self, tables: TableBuilder<'_>) -> Vec<PageSection> {
        let url_tables = TableBuilder { max_lines: MAX_URLS, ..tables };
        let coverage = html_table(tables.coverage())
            + &html_table(TableBuilder { max_lines: MAX_LINES_PER_BOT, ..tables }.never_crawled());
        let mut limits = String::new();
        for warning in &self.warnings {
            limits += &HtmlParagraph { class: "warning", text: &self.masked(&warning.doubt) }.to_string();
        }
        if !self.passed_over.is_empty() {
            let names: Vec<_> = self.passed_over.iter().map(|name| self.context.mask.file(name)).collect();
            let text = format!("These files hold no requests, and were passed over: {}.", names.join(", "));
            limits += &HtmlParagraph { class: "warning", text: &printable(&text) }.to_string();
        }
        let visits_note = "Visits are people's requests that came from the operator's search or chat site.";
        let rules_note =
            format!("This counts the crawlers' requests that each rule decided. {UNUSED_RULES_NOTE}");
        let rules = if self.records > 0 {
            html_table(TableBuilder { max_lines: MAX_RULES, ..tables }.rules())
        } else {
            String::new()
        };
        let sections = [
            section("sitemap", "How much of the sitemap was crawled", "", coverage),
            section(
                "operators",
                "What each operator took and sent",
                visits_note,
                html_table(tables.operators()),
            ),
            section(
                "sites",
                "Sites",
                "",
                if self.is_own_crawl { String::new() } else { html_table(tables.origins()) },
            ),
            section(
                "out-of-scope",
                "Requests that were out of scope",
                "",
                html_table(url_tables.evidence("URL", &self.out_of_scope_urls, self.bots.first())),
            ),
            section(
                "noindex",
                "Noindex pages that robots.txt hides",
                NOINDEX_NOTE,
                html_table(url_tables.evidence("URL", &self.noindex_urls, None)),
            ),
            section("warnings", "Limits of the evidence", "", limits),
            section("rules", "The rules of robots.txt", &rules_note, rules),
            section("words", "What the words mean", "", html_table(self.grades_table())),
        ];
        sections.into_iter().flatten().collect()
    }

    /// A line for each day, with its busiest clients. The table is empty if the log has only one day.
    fn days_table(&self, tables: TableBuilder<'_>) -> ReportTable {
        let mut table = ReportTable::of_names("Day", &tables.cost_headings(&["Errors"]));
        let days = self.days();
        if days.len() < 2 {
            return table;
        }
        for (date, day) in days.iter().skip(days.len().saturating_sub(MAX_DAYS)) {
            let busiest = day.clients.iter().take(if self.is_own_crawl { 0 } else { MAX_CLIENTS_PER_DAY });
            let mut details: Vec<_> = busiest
                .map(|(name, counts)| {
                    format!("{} ({})", name.trim_matches(['(', ')']), number(counts.traffic.requests))
                })
                .collect();
            if is_outage(day.total.server_errors, day.total.traffic.requests) {
                let part = share(day.total.server_errors, day.total.traffic.requests);
                details.insert(0, format!("{part} of requests failed"));
            }
            let figures = tables.cost_figures(day.total.traffic, &[day.total.server_errors]);
            table.push(&date.strftime("%a %-d %b %Y").to_string(), &details.join(" · "), figures);
        }
        let zone = self.context.zone.iana_name().unwrap_or("the log's time zone");
        let mut note =
            format!("The figures count all requests, and \"Errors\" are server errors. Days are in {zone}.");
        if days.len() > MAX_DAYS {
            note += &format!(" These are the last {MAX_DAYS} of {}.", counted(days.len() as u64, "day"));
        }
        table.note = Some(note);
        table
    }

    fn grades_table(&self) -> ReportTable {
        let mut table = ReportTable::of_names("Word", &["Requests"]);
        for (grade, count) in self.grades.present() {
            let mut meaning = grade.meaning().to_owned();
            if grade == Grade::Grace {
                let grace = words::duration(self.context.grace_seconds);
                meaning += &format!(" (within {grace}, or the time that its operator asks for)");
            }
            table.push(grade.plain_words(), &meaning, vec![number(count)]);
        }
        table
    }

    fn bot_overview(&self, featured: &[(String, &BotReport)]) -> BotOverview {
        let most_requests = self.bots.iter().map(|bot| bot.requests).max().unwrap_or(1);
        let bar = |bot: &BotReport| BotBar {
            name: printable(&bot.name).into_owned(),
            section_id: featured.iter().find(|(_, other)| other.name == bot.name).map(|(id, _)| id.clone()),
            about: about(bot),
            segments: stack(
                bot.grades.present().map(|(grade, count)| (grade.as_str(), count)),
                most_requests,
            ),
            keys: bot
                .grades
                .present()
                .map(|(grade, count)| (grade.as_str(), segment_label(bot, grade, count)))
                .collect(),
            activity: self.activity(bot),
        };
        BotOverview { bots: self.bots.iter().map(bar).collect() }
    }

    /// The line under a bot's bar.
    fn activity(&self, bot: &BotReport) -> String {
        let mut parts = Vec::new();
        if bot.access == Access::Blocked {
            parts.push("robots.txt shuts it out".to_owned());
        }
        if bot.violations_served + bot.violations_refused > 0 {
            let (served, refused) = (number(bot.violations_served), number(bot.violations_refused));
            let mut outcomes = format!("the server delivered {served} and blocked {refused}");
            let others = bot.violations() - bot.violations_served - bot.violations_refused;
            if others > 0 {
                outcomes += &format!(", and {} got another answer", number(others));
            }
            parts.push(outcomes);
        }
        if bot.breaches() > 0 {
            parts.push(format!("{} came too fast", number(bot.breaches())));
        }
        if let Some(bytes) = bot.bytes.filter(|_| bot.own_requests() > 0) {
            parts.push(format!("took {}", words::bytes(bytes)));
        }
        if let Some(last_seen) = bot.last_seen {
            parts.push(format!("last seen {}", words::date(self.day_of(last_seen))));
        }
        parts.join(" · ")
    }

    fn bot_section(&self, id: &str, bot: &BotReport, tables: TableBuilder<'_>) -> BotSection {
        let mut days = ReportTable::of_names("Day", &tables.cost_headings(&["Errors"]));
        for (date, day) in bot.days.iter().skip(bot.days.len().saturating_sub(MAX_DAYS)) {
            let detail = if day.violations > 0 {
                format!("{} ignored robots.txt", number(day.violations))
            } else {
                String::new()
            };
            days.push(
                &date.strftime("%a %-d %b %Y").to_string(),
                &detail,
                tables.cost_figures(day.traffic, &[day.server_errors]),
            );
        }
        let shown = [tables.sections(bot), tables.error_urls(bot), tables.slow_urls(bot)];
        let evidence =
            [tables.violation_sections(bot), tables.broken_rules(bot), tables.disallowed_urls(bot)];
        let mut folded_tables = vec![
            ("What robots.txt disallowed", evidence.map(html_table).concat()),
            (
                "The pages that it fetched most",
                [tables.top_pages(bot), tables.parameters(bot)].map(html_table).concat(),
            ),
            ("Its requests on each day", html_table(days)),
        ];
        folded_tables.retain(|(_, html)| !html.is_empty());
        let log_days =
            self.first_seen.zip(self.last_seen).map(|(first, last)| (self.day_of(first), self.day_of(last)));
        BotSection {
            id: id.to_owned(),
            name: printable(&bot.name).into_owned(),
            heading: printable(&self.bot_heading(bot)).into_owned(),
            about: about(bot),
            remarks: self.remarks(bot),
            chart: log_days.and_then(|(first, last)| ColumnChart::of_days(&bot.days, first, last)),
            tables: shown.map(html_table).concat(),
            folded_tables,
        }
    }
}

/// Who runs a bot, and why.
fn about(bot: &BotReport) -> String {
    let mut parts = Vec::from_iter(bot.operator.as_deref());
    if let Some(purpose) = bot.purpose.as_deref().filter(|&purpose| purpose != "other") {
        parts.push(words::purpose(purpose));
    }
    if bot.verified {
        parts.push("verified");
    }
    printable(&parts.join(" · ")).into_owned()
}

/// The label of one segment of a bot's bar. If the bot's only allowed requests were for robots.txt, the label
/// says so, because a bare "obeyed" would suggest that it fetched pages.
fn segment_label(bot: &BotReport, grade: Grade, count: u64) -> String {
    if grade != Grade::Allowed || count != bot.robots_fetches {
        format!("{} {}", grade.plain_words(), number(count))
    } else if count == bot.own_requests() {
        "obeyed: fetched only robots.txt".to_owned()
    } else {
        format!("fetched robots.txt {}", number(count))
    }
}
