//! The stage that applies Allow and Disallow rules.
//!
//! Agents that select the same groups of a file share one *ruleset*. The stage makes one pass over
//! the batch for the first ruleset of every file, another for the second, and so on. Most files
//! have only one ruleset, however many agents there are.

use std::sync::Arc;

use super::decisions::{Decisions, OriginRun};
use crate::robots::rule_file::Ruleset;
use crate::robots::{Lockstep, Matcher, PathIn, Verdict};
use crate::url::UrlPath;
use crate::util::simd::prefetch;

/// How many origin runs ahead a collection's rules are prefetched. If it were more, the prefetched
/// rules would push each other out of the cache.
const PREFETCH_DISTANCE: usize = 8;
/// The first access to a file's rules usually misses the TLB as well as the cache, and a prefetch stalls on
/// a TLB miss. So this many files are prefetched together in a tight loop, where their stalls overlap.
const PREFETCH_GROUP: usize = 32;
const CACHE_LINE_BYTES: usize = 64;

/// An origin run, and the ruleset of its file that the current pass applies.
struct RunToMatch<'r, 'a> {
    run: &'r OriginRun<'a>,
    ruleset: &'a Ruleset,
}

impl<'r, 'a> RunToMatch<'r, 'a> {
    /// Returns `None` if the run has no ruleset with this number.
    #[inline(always)]
    fn new(run: &'r OriginRun<'a>, ruleset_number: usize) -> Option<Self> {
        Some(Self { run, ruleset: run.compiled?.ruleset(ruleset_number)? })
    }
}

impl<'a> Decisions<'a> {
    /// Gives a verdict to each admitted record (one that is valid, in scope and not a duplicate). The
    /// verdict is that of the first agent that is disallowed, or of the first agent if all are allowed.
    /// Unless `every_agent` is set, later passes skip the records that are already disallowed.
    #[inline(never)]
    pub(super) fn match_agents(&mut self, every_agent: bool) {
        self.compile_files();
        let mut verdicts = std::mem::take(&mut self.verdicts);
        let mut pass: Vec<_> = self.origin_runs.iter().filter_map(|run| RunToMatch::new(run, 0)).collect();
        self.match_runs(&pass, |_| true, &mut verdicts);
        if every_agent {
            self.disallowed.push(verdicts.iter().map(|verdict| !verdict.allows()).collect());
        }
        for ruleset_number in 1.. {
            let is_wanted = |record: usize| every_agent || verdicts[record].allows();
            pass = (pass.iter().filter_map(|earlier| RunToMatch::new(earlier.run, ruleset_number)))
                .filter(|next| next.run.records.clone().any(is_wanted))
                .collect();
            if pass.is_empty() {
                break;
            }
            let mut later = vec![Verdict::OPEN; verdicts.len()];
            self.match_runs(&pass, is_wanted, &mut later);
            self.deciding_agents.resize(verdicts.len(), 0);
            for RunToMatch { run, ruleset } in &pass {
                for record in run.records.clone() {
                    if !later[record].allows() && verdicts[record].allows() {
                        verdicts[record] = later[record];
                        self.deciding_agents[record] = ruleset.crawler;
                    }
                }
            }
            if every_agent {
                self.disallowed.push(later.iter().map(|verdict| !verdict.allows()).collect());
            }
        }
        self.verdicts = verdicts;
    }

    /// Compiles each file that an admitted record needs.
    #[inline(never)]
    fn compile_files(&mut self) {
        for group in self.origin_runs.chunks_mut(PREFETCH_GROUP) {
            for file in group.iter().filter_map(|run| run.file.ok()) {
                for line in 0..3 {
                    prefetch(Arc::as_ptr(file).wrapping_byte_add(line * CACHE_LINE_BYTES));
                }
            }
            for run in group {
                if let Ok(file) = run.file
                    && self.locations[run.records.clone()].iter().any(|location| location.is_admitted)
                {
                    run.compiled = Some(file.compiled(&self.policy.agent_set));
                }
            }
        }
    }

    /// Makes one pass, which matches each admitted record of `runs` for which `is_wanted` is true.
    #[inline(always)]
    fn match_runs(
        &self,
        runs: &[RunToMatch<'_, 'a>],
        is_wanted: impl Fn(usize) -> bool,
        verdicts: &mut [Verdict],
    ) {
        let mut lockstep = Lockstep::new(verdicts);
        for (number, RunToMatch { run, ruleset }) in runs.iter().enumerate() {
            let ahead = runs.get(number + PREFETCH_DISTANCE..).unwrap_or_default();
            if number % PREFETCH_GROUP == 0 {
                for later in ahead.iter().take(PREFETCH_GROUP) {
                    later.ruleset.matcher.rules().prefetch_start();
                }
            }
            if let Some(later) = ahead.first() {
                later.ruleset.matcher.rules().prefetch();
            }
            let matcher = &ruleset.matcher;
            matcher.index_after(run.records.len(), &self.policy.agent_set.index_budget);
            let records = run.records.clone().zip(&self.locations[run.records.clone()]);
            let wanted = records.filter(|(record, location)| location.is_admitted && is_wanted(*record));
            lockstep.decide(matcher, wanted.map(|(record, location)| (record, location.within(&self.texts))));
        }
    }

    /// Matches groups of records against matchers that the sink chooses itself.
    ///
    /// `choose` is given a function, which it calls with each matcher and that matcher's records.
    /// The result has a verdict for every record. A record that got no matcher is allowed.
    pub(crate) fn match_groups<'m>(
        &'m self,
        choose: impl FnOnce(&mut dyn FnMut(&'m Matcher, &[usize])),
    ) -> Vec<Verdict> {
        let mut verdicts = vec![Verdict::OPEN; self.len()];
        let mut lockstep = Lockstep::new(&mut verdicts);
        choose(&mut |matcher, records| {
            matcher.index_after(records.len(), &self.policy.agent_set.index_budget);
            let located = records.iter().map(|&record| (record, &self.locations[record]));
            let admitted = located.filter(|(_, location)| location.is_admitted);
            lockstep
                .decide(matcher, admitted.map(|(record, location)| (record, location.within(&self.texts))));
        });
        drop(lockstep);
        verdicts
    }

    /// Works like [`match_groups`](Self::match_groups), but `choose` gives each record's matcher,
    /// and the path to match.
    pub(crate) fn match_with<'m>(
        &'m self,
        mut choose: impl FnMut(usize) -> Option<(&'m Matcher, UrlPath<'m>)>,
    ) -> Vec<Verdict> {
        let mut verdicts = vec![Verdict::OPEN; self.len()];
        let mut lockstep = Lockstep::new(&mut verdicts);
        for record in 0..self.len() {
            let Some((matcher, path)) = choose(record) else { continue };
            matcher.index_after(1, &self.policy.agent_set.index_budget);
            // If the chosen path is the record's own, pass it with its surrounding buffer. The matcher can
            // then load whole blocks that reach past the path's end, which is faster.
            let mut within = self.locations[record].within(&self.texts);
            if !std::ptr::eq(within.path().bytes, path.bytes) {
                within = PathIn {
                    buffer: path.bytes,
                    start: 0,
                    length: path.bytes.len() as u32,
                    is_clean: path.is_clean,
                };
            }
            lockstep.decide(matcher, std::iter::once((record, within)));
        }
        drop(lockstep);
        verdicts
    }
}
