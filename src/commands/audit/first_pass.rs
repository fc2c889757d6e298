//! The first pass over the log. It applies no rules, and gathers the facts that grading depends on.

use std::sync::Arc;

use jiff::tz::TimeZone;

use super::Audit;
use super::analyses::{AnalysisPlans, FirstPassAnalyses};
use super::batch::RequestBatch;
use super::facts::{FactCollector, LogFacts, LogQuality};
use super::grade::Grade;
use super::headers::{HeaderNote, group_records};
use super::tally::Merge;
use crate::engine::identify::HeaderGroups;
use crate::engine::{Decisions, Flush, Sink, SinkNeeds};
use crate::input::Inputs;
use crate::input::format::InputInfo;
use crate::util::error::{Error, Result};
use crate::util::time::period::Period;

/// Reads the whole log, and returns what the second pass needs to know about it.
pub(crate) fn run(
    audit: &Audit,
    inputs: Inputs<'_>,
    period: Period,
    zone: TimeZone,
) -> Result<(LogFacts, AnalysisPlans)> {
    let mut pass = FirstPass { audit, period, workers: Vec::new() };
    audit.sifter.job(inputs).run(&mut pass)?;

    let mut collector = FactCollector::default();
    let mut analyses = Vec::new();
    for worker in pass.workers {
        collector.merge(worker.collector);
        analyses.push(worker.analyses);
    }
    let facts = collector.finish(audit, period, zone);
    refuse_wrong_kind_of_log(audit, &facts.quality)?;
    let plans = FirstPassAnalyses::finish(analyses, audit, &facts)?;
    Ok((facts, plans))
}

/// Fails if a crawler's own log was given as a server's, or the reverse.
fn refuse_wrong_kind_of_log(audit: &Audit, quality: &LogQuality) -> Result<()> {
    let Some(own) = audit.registry.own() else {
        if quality.lacks_user_agents() {
            return Err(Error::setting(
                "the input has no user agents, so its crawlers cannot be told apart. For the log of one \
                 crawler, name it with --agent or --bot; for a custom log, give its layout with --log-format",
            ));
        }
        return Ok(());
    };
    if quality.names_own_crawler
        && let Some(other) = quality.other_bots.least()
    {
        let own = own.name();
        return Err(Error::setting(format!(
            "--agent and --bot charge every request to {own}, but this log also names {other}. To pick one \
             crawler out of a server's log, use --only {own}"
        )));
    }
    Ok(())
}

struct FirstPass<'a> {
    audit: &'a Audit,
    period: Period,
    /// The workers, once the pass is over.
    workers: Vec<FactWorker<'a>>,
}

/// One thread's state.
struct FactWorker<'a> {
    audit: &'a Audit,
    period: Period,
    groups: HeaderGroups<HeaderNote>,
    collector: FactCollector,
    analyses: FirstPassAnalyses<'a>,
}

impl FactWorker<'_> {
    fn take_batch(&mut self, decisions: &Decisions<'_>) -> Result<()> {
        let Self { audit, period, groups, collector, analyses } = self;
        group_records(groups, audit, decisions, |_| true);
        let batch = RequestBatch::new(audit, decisions);
        let mut requests = Vec::new();
        for group in groups.groups() {
            let (header, records) = (&group.note, groups.records_of(group));
            let client = header.client(decisions, records);
            batch.read(client, records, &mut requests);
            collector.add_evidence(audit, header, &requests);

            let quality = &mut collector.quality;
            quality.has_user_agents |= !client.user_agent.is_empty();
            quality.has_urls |= requests.iter().any(|request| request.grade != Grade::Invalid);
            if period.is_bounded() {
                quality.skipped_undated +=
                    requests.iter().filter(|request| request.time.is_none()).count() as u64;
                requests.retain(|request| period.contains(request.time));
            }
            if !header.is_selected {
                requests.clear();
            }
            quality.skipped += (records.len() - requests.len()) as u64;

            if !requests.is_empty() {
                collector.add_selected(header, &requests);
                analyses.add(client, &requests)?;
            }
        }

        let records = decisions.records;
        if records.batch().is_some_and(|batch| batch.is_first)
            && let Some(first) = (0..records.len()).find(|&index| records.time(index).is_some())
            && period.contains(records.time(first))
        {
            collector.overlap.add_first_record(records.raw(first));
        }
        Ok(())
    }
}

impl<'a> Sink for FirstPass<'a> {
    type Encoder = FactWorker<'a>;
    /// This pass writes nothing.
    type Part = ();

    fn needs(&self) -> SinkNeeds {
        let mut needs = self.audit.needs();
        // This pass skips two costly fields that it does not use. Line numbers make the workers wait for each
        // other, and a page's robots directives need its HTML to be parsed.
        needs.fields.line = false;
        needs.fields.directives = false;
        // Only the second pass looks at what the responses held, and at the pace of the fetches.
        needs.fields.digest = false;
        needs.fields.content_type = false;
        needs.fields.fetch_start = false;
        needs
    }

    fn encoder(&self) -> FactWorker<'a> {
        FactWorker {
            audit: self.audit,
            period: self.period,
            groups: HeaderGroups::default(),
            collector: FactCollector::default(),
            analyses: FirstPassAnalyses::new(self.audit),
        }
    }

    fn encode(
        worker: &mut FactWorker<'a>,
        decisions: &Decisions<'_>,
        _: &mut (),
        _: Flush<'_, ()>,
    ) -> Result<()> {
        worker.take_batch(decisions)
    }

    fn write(&mut self, _: &Arc<InputInfo>, _: &mut ()) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self, workers: Vec<FactWorker<'a>>) -> Result<()> {
        self.workers = workers;
        Ok(())
    }
}
