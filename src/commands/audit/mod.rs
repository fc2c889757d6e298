//! Audits a log: who came, what they cost, whether they obeyed robots.txt, and what to do about it.
//!
//! ```
//! use crawlsift::audit::{Audit, Grade};
//! use crawlsift::input::Inputs;
//! use crawlsift::{Robots, Sifter};
//!
//! let rules = Sifter::builder().robots(Robots::new("User-agent: GPTBot\nDisallow: /\n"));
//! let log = r#"192.0.2.1 - - [01/Mar/2026:10:00:00 +0000] "GET /a HTTP/1.1" 200 512 "-" "GPTBot/1.2""#;
//! let report = Audit::builder(rules).build()?.run(Inputs::new().reader("access.log", log.as_bytes()))?;
//! assert_eq!(report.count(Grade::Violation), 1);
//! assert!(report.to_html().contains("GPTBot"));
//! # Ok::<(), crawlsift::Error>(())
//! ```
//!
//! An audit reads its input twice. The first pass gathers facts that only the whole log can show, such
//! as an edit of robots.txt. The second pass grades and counts each request. The report is the same for
//! any number of threads and any order of the inputs.

mod analyses;
mod baseline;
mod batch;
mod block_rules;
mod builder;
mod coverage;
mod crawl;
mod detectors;
mod facts;
mod files;
mod first_pass;
mod grace;
mod grade;
mod grader;
mod headers;
mod identity;
mod registry;
mod report;
mod request;
mod rows;
mod second_pass;
mod selection;
mod sitemap;
mod spool;
mod suspects;
mod table_section;
mod tally;
pub(crate) mod traps;

use std::sync::Arc;

use self::analyses::AnalysisSettings;
pub use self::block_rules::Server;
pub use self::builder::AuditBuilder;
pub use self::files::{AuditFiles, OpenAuditFiles, ReportFile};
pub use self::grade::Grade;
use self::registry::{AuditedBot, BotRegistry};
pub use self::report::{AuditReport, AuditTable, Warning};
pub use self::rows::AuditRows;
use self::rows::RowWriter;
use self::selection::BotSelection;
use self::sitemap::Sitemap;
use crate::engine::proxies::Proxies;
use crate::engine::{RuleSource, Sifter, SifterBuilder, SinkNeeds};
use crate::input::format::record::WantedFields;
use crate::input::{Inputs, Misplaced};
use crate::output::Output;
use crate::output::report::Masking;
use crate::robots::rule_file::RuleFile;
use crate::util::error::Result;
use crate::util::time::period::{Period, TimeBound};

/// The settings of an audit, with its rules and sitemaps loaded.
#[derive(Debug)]
pub struct Audit {
    sifter: Sifter,
    registry: BotRegistry,
    /// Every bot of the table. It is set only for a crawler's own log, where it is used to notice that the
    /// log names other bots and so is really a server's.
    whole_table: Option<BotRegistry>,
    proxies: Proxies,
    since: Option<TimeBound>,
    until: Option<TimeBound>,
    /// The bots whose records are audited. If it is empty, all records are.
    only: BotSelection,
    /// The bots that the owner wants gone, whether or not they obey robots.txt.
    unwanted: BotSelection,
    /// The bots that `unwanted` stands for, whether or not they are in the log.
    unwanted_bots: Vec<Arc<AuditedBot>>,
    sitemap: Option<Arc<Sitemap>>,
    grace_millis: i64,
    title: Option<String>,
    masking: Masking,
    warnings: Vec<String>,
    analyses: AnalysisSettings,
}

impl Audit {
    /// Starts from the rules, scope and threads of `sifter`. Each request is judged by the robots.txt that
    /// was in force at its own time, unless [another time](SifterBuilder::at) is set.
    ///
    /// If `sifter` has no agent, the log is a server's, and each record's User-Agent header names its
    /// crawler. If it has one, the log is that crawler's own.
    pub fn builder(sifter: SifterBuilder) -> AuditBuilder {
        AuditBuilder::new(sifter)
    }

    /// What looked like a mistake while the rules and sitemaps were loaded.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Grades every record. The inputs are read twice, so a stream is first copied to a temporary file.
    ///
    /// # Errors
    ///
    /// If an input cannot be read, if a server's log has no user agents, if what was given as one
    /// crawler's own log names others too, or if the period ends before it starts.
    pub fn run(&self, inputs: Inputs<'_>) -> Result<AuditReport> {
        self.run_both_passes(inputs, None)
    }

    /// Like [`run`](Self::run), but also writes a row for each record that is not skipped.
    pub fn run_with_rows(
        &self,
        inputs: Inputs<'_>,
        rows: &AuditRows,
        output: &mut Output<'_>,
    ) -> Result<AuditReport> {
        self.run_both_passes(inputs, Some(RowWriter::new(rows, output)?))
    }

    fn run_both_passes(&self, inputs: Inputs<'_>, rows: Option<RowWriter<'_, '_>>) -> Result<AuditReport> {
        let zone = inputs.zone();
        let period = Period::new(self.since.as_ref(), self.until.as_ref(), &zone)?;
        let inputs = inputs.refusing(Misplaced::Sitemap).rereadable()?;
        let (facts, plans) = first_pass::run(self, inputs.inputs(), period, zone)?;
        let graded = second_pass::run(self, inputs.inputs(), &facts, &plans, rows)?;
        AuditReport::new(self, &facts, graded)
    }

    /// What the passes need from the engine.
    fn needs(&self) -> SinkNeeds {
        let mut fields = WantedFields {
            line: true,
            time: true,
            fetch_start: true,
            ip: true,
            status: true,
            user_agent: true,
            referer: true,
            forwarded_for: self.registry.has_ranges() || !self.proxies.is_empty(),
            duration: true,
            hop_path: self.registry.own().is_some(),
            directives: true,
            ..WantedFields::default()
        };
        analyses::want_fields(self, &mut fields);
        SinkNeeds { fields, skips_agents: true, ..SinkNeeds::default() }
    }

    /// The robots.txt, if one file serves every origin at all times.
    fn only_file(&self) -> Option<&Arc<RuleFile>> {
        if let RuleSource::One(file) = &self.sifter.policy.rules { Some(file) } else { None }
    }
}
