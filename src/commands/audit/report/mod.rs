//! The findings of an audit, and their three forms: JSON, text for a terminal, and an HTML page.

mod access;
mod advice;
mod bot;
mod chart;
mod costs;
mod days;
mod page;
mod summary;
pub(crate) mod tables;
pub(crate) mod text;
mod warnings;
pub(crate) mod words;

use std::cmp::Reverse;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use foldhash::HashSet;
use jiff::tz::TimeZone;
use serde::Serialize;

use self::access::SiteAccess;
pub(crate) use self::advice::Advice;
use self::bot::BotReport;
use self::costs::{Cost, OperatorCost, OtherClient};
pub use self::days::AuditTable;
use self::days::DailyTraffic;
pub(crate) use self::page::PageSection;
pub use self::warnings::Warning;
use super::Audit;
use super::analyses::AnalysisReports;
use super::block_rules::{self, BlockedName, Server};
use super::coverage::{self, SitemapCoverage};
use super::facts::LogFacts;
use super::grade::{Grade, Grades};
use super::registry::AuditedBot;
use super::second_pass::GradedLog;
use super::tally::{
    AppliedFile, BotLabel, BotSums, BotTally, BoundedMap, Merge, RuleUse, RuleUses, TimelineReport, TopUrls,
};
use crate::engine::RuleSource;
use crate::input::Reading;
use crate::output::Output;
use crate::output::report::Mask;
use crate::output::table::TableOptions;
use crate::util::error::Result;
use crate::util::printable;
use crate::util::sort::ColdSort;
use crate::util::time::Time;

/// How many entries each of the lists for the whole log has.
const MAX_URLS: usize = 50;
const MAX_ORIGINS: usize = 100;
const MAX_OTHER_CLIENTS: usize = 20;

/// What an [`Audit`] found. It serialises to the JSON of `crawlsift audit --json`.
// The fields that are not skipped are the keys of that JSON, so they are permanent. The manual describes them.
#[derive(Debug, Serialize)]
pub struct AuditReport {
    summary: String,
    pub(crate) records: u64,
    pub(crate) first_seen: Option<Time>,
    pub(crate) last_seen: Option<Time>,
    pub(crate) grades: Grades,
    /// The worst offender first.
    pub(crate) bots: Vec<BotReport>,
    rules: Vec<RuleUse>,
    noindex_urls: TopUrls,
    out_of_scope_urls: TopUrls,
    timeline: TimelineReport,
    warnings: Vec<Warning>,
    skipped: u64,
    pub(crate) bytes: Option<u64>,
    seconds: Option<f64>,
    purposes: Vec<Cost>,
    operators: Vec<OperatorCost>,
    pub(crate) origins: Vec<Cost>,
    origins_one_in: u64,
    other_clients: Vec<OtherClient>,
    other_clients_one_in: u64,
    advice: Vec<Advice>,
    passed_over: Vec<String>,
    #[serde(flatten)]
    pub(crate) analyses: AnalysisReports,

    /// Whether the log has response times.
    #[serde(skip)]
    pub(crate) has_durations: bool,
    /// Whether the log is one crawler's own, and not a server's.
    #[serde(skip)]
    pub(crate) is_own_crawl: bool,
    /// The origin of all the records in scope, if they have only one.
    #[serde(skip)]
    pub(crate) site: Option<String>,
    #[serde(skip)]
    daily: DailyTraffic,
    #[serde(skip)]
    context: ReportContext,
}

/// What the report's text needs to know beyond the findings.
#[derive(Debug)]
struct ReportContext {
    title: String,
    /// Says which records were asked for, if not all of them.
    selection: Option<String>,
    /// Whether the log's times can show breaches of Crawl-delay.
    has_true_gaps: bool,
    /// Whether any robots.txt was given.
    has_rules: bool,
    grace_seconds: i64,
    zone: TimeZone,
    /// The bots that `--block` named, whether or not they came.
    unwanted_bots: Vec<Arc<AuditedBot>>,
    hints: Vec<String>,
    reading: Reading,
    mask: Mask,
}

impl AuditReport {
    pub(crate) fn new(audit: &Audit, facts: &LogFacts, graded: GradedLog<'_>) -> Result<Self> {
        let GradedLog { tallies, mut analyses, undated_requests, reading } = graded;
        let quality = &facts.quality;
        let last_seen = quality.clock.span.greatest();
        let doubts = warnings::GradingDoubts::new(&tallies, undated_requests);
        let only_origin = audit.sifter.policy.scope.only_origin();
        let site = only_origin.map(ToString::to_string).or(quality.origins.only());
        let host = only_origin.map(|origin| String::from_utf8_lossy(origin.host()).into_owned());

        let default_title = match audit.registry.own() {
            Some(own) => format!("Crawl by {}", own.name()),
            None => "Crawler audit".to_owned(),
        };

        let mut origins = tallies.origins.ranking();
        origins.entries.truncate(MAX_ORIGINS);
        let mut access = SiteAccess::new(audit, origins.entries.iter().map(|(name, _)| &**name), last_seen)?;
        let (bot_tallies, pooled_bots) =
            bot_tallies(tallies.listed_bots, tallies.unlisted_bots, tallies.pooled_bots);
        let mut applied_files = tallies.applied_files.finish();
        applied_files.extend(audit.only_file().map(AppliedFile::for_any_origin));
        let bot_keys: HashSet<u64> = bot_tallies.iter().map(|tally| tally.bot.key).collect();
        let is_reported = |key| bot_keys.contains(&key);
        let threads = audit.sifter.thread_count().get();
        let mut rules =
            RuleUses::new(tallies.rule_hits, &applied_files, &is_reported, site.as_deref(), threads)?;
        let mut bots = Vec::new();
        for tally in bot_tallies {
            let broken_rules = rules.broken_by_bot.remove(&tally.bot.key).unwrap_or_default();
            bots.push(BotReport::new(audit, facts, tally, &mut access, broken_rules));
        }
        let severity = |bot: &BotReport| (bot.violations(), bot.breaches(), bot.requests);
        bots.cold_sort_by(|a, b| severity(b).cmp(&severity(a)).then_with(|| a.name.cmp(&b.name)));
        if pooled_bots.grades.total() > 0 {
            bots.push(BotReport::of_pool(pooled_bots, quality));
        }

        let mut other_clients = tallies.other_clients.ranking();
        other_clients.entries.truncate(MAX_OTHER_CLIENTS);
        let sitemap_reading = audit.sitemap.as_ref().map(|sitemap| &sitemap.reading);
        let passed_over = std::iter::once(&reading).chain(sitemap_reading).flat_map(Reading::passed_over);
        let mut passed_over: Vec<String> = passed_over.map(str::to_owned).collect();
        passed_over.cold_sort();
        let file_names = reading.inputs.iter().map(|input| &input.name).chain(&passed_over);

        let mut report = Self {
            summary: String::new(),
            records: tallies.grades.total(),
            first_seen: quality.clock.span.least(),
            last_seen,
            grades: tallies.grades,
            rules: rules.all,
            noindex_urls: tallies.noindex_urls.finish(MAX_URLS),
            out_of_scope_urls: tallies.out_of_scope_urls.finish(MAX_URLS),
            timeline: tallies.timeline.finish(),
            warnings: Vec::new(),
            skipped: quality.skipped,
            bytes: quality.has_sizes.then_some(tallies.traffic.bytes),
            seconds: quality.has_durations.then_some(tallies.traffic.seconds()),
            purposes: Cost::by_group(&bots, quality, |bot| bot.purpose.as_deref()),
            operators: OperatorCost::list(&bots, quality, tallies.referrals),
            origins_one_in: origins.one_in,
            origins: Cost::of_origins(origins, quality),
            other_clients_one_in: other_clients.one_in,
            other_clients: other_clients.entries.into_iter().map(OtherClient::new).collect(),
            advice: Vec::new(),
            analyses: AnalysisReports::default(),
            has_durations: quality.has_durations,
            is_own_crawl: audit.registry.own().is_some(),
            site,
            daily: DailyTraffic::new(tallies.suspect_days, tallies.other_days),
            context: ReportContext {
                title: audit.title.clone().or(host).or(quality.hosts.only()).unwrap_or(default_title),
                selection: summary::describe_selection(&audit.only, facts),
                has_true_gaps: quality.has_true_gaps(),
                has_rules: !matches!(audit.sifter.policy.rules, RuleSource::None),
                grace_seconds: audit.grace_millis / 1000,
                zone: facts.zone.clone(),
                unwanted_bots: audit.unwanted_bots.clone(),
                hints: Vec::new(),
                mask: Mask::new(audit.masking, file_names),
                reading,
            },
            passed_over,
            bots,
        };

        // Each of these steps reads what the steps before it have put into the report.
        report.warnings = warnings::about_evidence(audit, facts, &doubts, &report);
        report.context.hints = warnings::about_settings(audit, &report);
        analyses.complete(audit, &report);
        let server_errors = (tallies.server_errors, tallies.server_error_urls.ranking());
        let mut all_advice = advice::for_report(audit, facts, &report, &mut access, server_errors);
        all_advice.extend(analyses.advice(&report));
        report.advice = advice::rank(all_advice, &report);
        report.analyses = analyses;
        report.summary = report.summary_sentences().join(" ");
        Ok(report)
    }

    /// The main findings in a few sentences, the costliest first. The wording may change.
    pub fn summary(&self) -> &str {
        &self.summary
    }

    /// How many records were graded.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// How many records were left out, because they are outside the period or not from the chosen bots.
    pub fn skipped(&self) -> u64 {
        self.skipped
    }

    /// How many records got this grade.
    pub fn count(&self, grade: Grade) -> u64 {
        self.grades[grade]
    }

    /// How many requests came sooner than Crawl-delay allows. It is `None` if the log's times cannot show that.
    pub fn crawl_delay_breaches(&self) -> Option<u64> {
        if self.context.has_true_gaps && self.first_seen.is_some() { Some(self.breaches()) } else { None }
    }

    /// Whether a lack of violations means anything. It does not if the log holds nothing usable, or
    /// if no robots.txt is known for any crawler's request.
    pub fn is_conclusive(&self) -> bool {
        let needing_no_rules =
            self.grades[Grade::NotCrawler] + self.grades[Grade::Impostor] + self.grades[Grade::NotFetched];
        self.judged() > 0 || (needing_no_rules > 0 && self.grades[Grade::Unknown] == 0)
    }

    /// Where the evidence is weak.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Signs that the settings are wrong, such as nearly every record being out of scope.
    pub fn hints(&self) -> &[String] {
        &self.context.hints
    }

    /// What the inputs were found to be.
    pub fn reading(&self) -> &Reading {
        &self.context.reading
    }

    /// The whole report as indented JSON.
    pub fn to_json(&self) -> String {
        let mut json = Vec::new();
        self.serialize_to(&mut json).expect("every key is text or a number");
        String::from_utf8(json).expect("JSON is UTF-8")
    }

    /// Writes [the JSON](Self::to_json) piece by piece, because that of a broad crawl can be very large.
    pub(crate) fn write_json(&self, output: &mut Output<'_>) -> Result<()> {
        output.write_with(|writer| self.serialize_to(writer))
    }

    fn serialize_to(&self, writer: &mut dyn Write) -> io::Result<()> {
        let mut writer = BufWriter::with_capacity(256 << 10, writer);
        serde_json::to_writer_pretty(&mut writer, self)?;
        writer.write_all(b"\n")?;
        writer.flush()
    }

    /// A snippet that makes `server` answer 403 to some crawlers, except for `/robots.txt`.
    ///
    /// It names the crawlers that were served what robots.txt disallows, and those that were given to
    /// [`block`](super::AuditBuilder::block).
    pub fn block_rules(&self, server: Server) -> String {
        let logged = self.bots.iter().filter(|bot| bot.deserves_blocking() || bot.is_unwanted);
        let mut names: Vec<_> = logged.flat_map(BotReport::blocked_names).collect();
        for bot in &self.context.unwanted_bots {
            let tokens = bot.profile().header_tokens.iter();
            names.extend(tokens.map(|token| BlockedName { token, is_suffixed: false }));
        }
        block_rules::snippet(server, names)
    }

    /// Writes `bot,url,state,requests,last_seen,status` for each search crawler and each URL that the
    /// crawler fetched or that a [sitemap](super::AuditBuilder::sitemap) lists.
    ///
    /// # Errors
    ///
    /// If the output cannot be written.
    pub fn write_coverage(&self, options: impl Into<TableOptions>, output: &mut Output<'_>) -> Result<()> {
        let crawlers = self.coverages().map(|(bot, coverage)| (bot.name.as_str(), coverage));
        coverage::write_rows(crawlers, options.into(), output)
    }

    /// Text from the log as the page may show it: with secrets hidden, unless masking is off.
    pub(crate) fn masked(&self, text: &str) -> String {
        printable(&self.context.mask.text(text)).into_owned()
    }

    /// The search crawlers that were compared with a sitemap, the busiest first.
    fn coverages(&self) -> impl Iterator<Item = (&BotReport, &SitemapCoverage)> {
        self.search_bots().into_iter().filter_map(|bot| Some((bot, bot.coverage.as_ref()?)))
    }

    /// The search crawlers that came, the busiest first.
    fn search_bots(&self) -> Vec<&BotReport> {
        let mut bots: Vec<_> =
            self.bots.iter().filter(|bot| bot.is_search() && bot.own_requests() > 0).collect();
        bots.cold_sort_by_key(|bot| (Reverse(bot.own_requests()), &bot.name));
        bots
    }

    /// How many requests a robots.txt judged. A DNS look-up is `allowed`, but no rules judged it.
    fn judged(&self) -> u64 {
        let lookups: u64 = self.bots.iter().map(|bot| bot.lookups).sum();
        self.grades.judged() - lookups
    }

    fn breaches(&self) -> u64 {
        self.bots.iter().map(BotReport::breaches).sum()
    }

    /// Whether the User-Agent header is the only evidence that the bot's requests really came from that bot.
    fn is_only_claimed(&self, bot: &BotReport) -> bool {
        !bot.verified && !self.is_own_crawl
    }
}

/// The statistics of each bot that came, and the combined sums of the unlisted bots beyond the limit on their
/// number.
fn bot_tallies(
    listed: Vec<Option<BotTally>>,
    unlisted: BoundedMap<BotLabel, BotTally>,
    mut pooled: BotSums,
) -> (Vec<BotTally>, BotSums) {
    let unlisted = unlisted.finish(|evicted| pooled.merge(evicted.sums)).entries;
    let tallies = listed.into_iter().flatten().chain(unlisted.into_iter().map(|(_, tally)| tally));
    (tallies.collect(), pooled)
}

impl Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
