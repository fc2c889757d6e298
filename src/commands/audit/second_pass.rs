//! The second pass over the log, which grades and tallies every selected record.
//!
//! Each worker keeps its own tallies. Only the rows are written in order.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Audit;
use super::analyses::{AnalysisPlans, AnalysisReports, SecondPassAnalyses};
use super::batch::RequestBatch;
use super::facts::LogFacts;
use super::grader::{BatchRules, Grader};
use super::headers::{HeaderNote, group_records};
use super::request::Request;
use super::rows::{RowEncoder, RowWriter};
use super::tally::{Merge, Tallies};
use crate::engine::identify::HeaderGroups;
use crate::engine::{Decisions, Flush, Sink, SinkNeeds};
use crate::input::format::InputInfo;
use crate::input::io::chunk::RECORD_LIMIT;
use crate::input::{Inputs, Reading};
use crate::output::table::RowBatch;
use crate::util::error::Result;

/// What the second pass found.
pub(crate) struct GradedLog<'a> {
    pub(crate) tallies: Tallies<'a>,
    pub(crate) analyses: AnalysisReports,
    /// Bots' requests that had no time, at an origin whose robots.txt changed.
    pub(crate) undated_requests: u64,
    pub(crate) reading: Reading,
}

/// Reads the whole log again.
pub(crate) fn run<'a>(
    audit: &'a Audit,
    inputs: Inputs<'_>,
    facts: &'a LogFacts,
    plans: &'a AnalysisPlans,
    rows: Option<RowWriter<'_, '_>>,
) -> Result<GradedLog<'a>> {
    let mut pass = SecondPass { audit, facts, plans, rows, workers: Vec::new() };
    let summary = audit.sifter.job(inputs).run(&mut pass)?;
    if let Some(rows) = pass.rows {
        rows.finish()?;
    }

    let mut tallies = Tallies::new(audit);
    let mut undated_requests = 0;
    let mut analyses = Vec::new();
    for worker in pass.workers {
        tallies.merge(worker.tallies);
        undated_requests += worker.grader.undated_requests;
        analyses.push(worker.analyses);
    }
    let analyses = SecondPassAnalyses::finish(analyses, audit, facts, plans)?;
    Ok(GradedLog { tallies, analyses, undated_requests, reading: summary.reading().clone() })
}

struct SecondPass<'a, 'r, 'o> {
    audit: &'a Audit,
    facts: &'a LogFacts,
    plans: &'a AnalysisPlans,
    rows: Option<RowWriter<'r, 'o>>,
    /// The workers, once the pass is over.
    workers: Vec<GradingWorker<'a>>,
}

/// One thread's state.
struct GradingWorker<'a> {
    audit: &'a Audit,
    facts: &'a LogFacts,
    groups: HeaderGroups<HeaderNote>,
    grader: Grader<'a>,
    tallies: Tallies<'a>,
    analyses: SecondPassAnalyses<'a>,
    rows: Option<RowEncoder>,
    /// Whether the logged times tell apart the requests of one client for one URL.
    has_distinct_times: bool,
}

impl GradingWorker<'_> {
    fn take_batch(
        &mut self,
        decisions: &Decisions<'_>,
        part: &mut RowBatch,
        flush: Flush<'_, RowBatch>,
    ) -> Result<()> {
        let Self { audit, facts, groups, grader, tallies, analyses, rows, has_distinct_times } = self;
        group_records(groups, audit, decisions, |index| facts.period.contains(decisions.records.time(index)));
        let batch = RequestBatch::new(audit, decisions);
        let rules = BatchRules::new(audit, decisions, groups)?;
        let mut requests = Vec::new();
        let mut for_rows = Vec::new();
        for group in groups.groups().iter().filter(|group| group.note.is_selected) {
            let (header, records) = (&group.note, groups.records_of(group));
            let client = header.client(decisions, records);
            batch.read(client, records, &mut requests);
            for request in &mut requests {
                request.sample_hash = sample_hash(request, *has_distinct_times);
            }
            grader.grade(&batch, &rules, header, &mut requests)?;
            analyses.add(client, &mut requests)?;
            tallies.add(audit, facts, client.user_agent, header, &requests);
            if rows.is_some() {
                for_rows.extend(requests.iter().map(|request| (*request, client.bot)));
            }
        }

        let Some(rows) = rows else { return Ok(()) };
        for_rows.sort_unstable_by_key(|(request, _)| request.index);
        for (request, bot) in &for_rows {
            rows.push(request, *bot, part);
            if part.size() > RECORD_LIMIT {
                rows.seal(part)?;
                flush(part)?;
            }
        }
        rows.seal(part)
    }
}

/// Hashes a request's content, so that samples do not depend on the order of the lines or on how they
/// are divided into files. The line number is used only where the time cannot tell requests apart.
#[inline]
fn sample_hash(request: &Request<'_>, has_distinct_times: bool) -> u64 {
    // The shift and the rotation move the line number and the size into high bits, so that they seldom cancel
    // out the changing low bits of the time.
    let moment = match request.time {
        Some(time) if has_distinct_times && time.resolution_millis <= 1000 => time.millis as u64,
        time => request.records.line(request.index) << 40 ^ time.map_or(0, |time| time.millis as u64),
    };
    let client = xxh3_64_with_seed(request.ip, moment ^ request.bytes.rotate_left(44));
    xxh3_64_with_seed(request.path(), client)
}

impl<'a> Sink for SecondPass<'a, '_, '_> {
    type Encoder = GradingWorker<'a>;
    type Part = RowBatch;

    fn needs(&self) -> SinkNeeds {
        let mut needs = self.audit.needs();
        // In a crawler's own log that crawler is the sifter's agent, so the engine's own matching serves.
        needs.skips_agents = self.audit.registry.own().is_none();
        if let Some(rows) = &self.rows {
            rows.want_fields(&mut needs.fields);
        }
        needs
    }

    fn encoder(&self) -> GradingWorker<'a> {
        let (audit, facts) = (self.audit, self.facts);
        GradingWorker {
            audit,
            facts,
            groups: HeaderGroups::default(),
            grader: Grader::new(audit, facts),
            tallies: Tallies::new(audit),
            analyses: SecondPassAnalyses::new(audit, self.plans),
            rows: self.rows.as_ref().map(RowWriter::encoder),
            has_distinct_times: facts.quality.clock.fault().is_none(),
        }
    }

    fn encode(
        worker: &mut GradingWorker<'a>,
        decisions: &Decisions<'_>,
        part: &mut RowBatch,
        flush: Flush<'_, RowBatch>,
    ) -> Result<()> {
        worker.take_batch(decisions, part, flush)
    }

    fn write(&mut self, _: &Arc<InputInfo>, part: &mut RowBatch) -> Result<()> {
        match &mut self.rows {
            Some(rows) => rows.write(part),
            None => Ok(()),
        }
    }

    fn finish(&mut self, workers: Vec<GradingWorker<'a>>) -> Result<()> {
        self.workers = workers;
        Ok(())
    }
}
