//! The outcome of a diff: its totals, and whether the evidence is enough to say that nothing changes.

use std::cmp::Reverse;
use std::fmt;
use std::rc::Rc;

use foldhash::HashSet;

use super::sink::ChangeCounts;
use super::{Diff, Direction};
use crate::engine::Summary;
use crate::robots::Agent;
use crate::robots::prover::{Doubt, Evidence};
use crate::util::error::{Error, Result};
use crate::util::reason::Reason;
use crate::util::sort::ColdSort;
use crate::util::words::{counted, number};

/// The totals count the changed requests by bot and rule. This many such lines are shown for each
/// direction.
const MAX_HITS: usize = 50;

/// The outcome of a [`Diff`]. It displays as the command's totals.
#[derive(Debug)]
#[must_use]
pub struct Comparison {
    /// For each [`Direction`], whether some agent's verdict changes that way.
    is_found: [bool; 2],
    /// If a change could exist without having been found, this says why.
    doubt: Option<String>,
    totals: String,
    summary: Option<Summary>,
    warnings: Vec<String>,
}

impl Comparison {
    /// Whether any verdict changes. Without inputs, `false` is a proof.
    ///
    /// # Errors
    ///
    /// If no change was found and the result is inconclusive, because the proof is undecided or no record
    /// was compared.
    pub fn is_changed(&self) -> Result<bool> {
        self.unless_in_doubt(self.is_found.contains(&true))
    }

    /// As [`is_changed`](Self::is_changed), for changes in one direction. A record's row names only one
    /// agent, but this method considers the changes for all agents.
    ///
    /// # Errors
    ///
    /// This method is meant for CI checks, so finding no change is also an error if the input had a
    /// sitemap index whose children were not read.
    pub fn finds(&self, direction: Direction) -> Result<bool> {
        let is_found = self.unless_in_doubt(self.is_found[direction as usize])?;
        if !is_found && self.summary.as_ref().is_some_and(|summary| summary.reading().lacks_sitemaps) {
            return Err(Error::setting(
                "some pages were not compared: give a sitemap index with its children",
            ));
        }
        Ok(is_found)
    }

    /// What was read, if there were inputs. For two files, every record that is in scope counts as
    /// `in_scope`. For two collections, the reasons are those of the new collection.
    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref()
    }

    /// What the user should know before relying on the answer.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn unless_in_doubt(&self, is_found: bool) -> Result<bool> {
        match &self.doubt {
            Some(doubt) if !is_found => Err(Error::setting(doubt)),
            _ => Ok(is_found),
        }
    }

    pub(super) fn of_proof(
        diff: &Diff,
        results: &[(Agent, Rc<Evidence>)],
        mut warnings: Vec<String>,
    ) -> Self {
        let (unaffected, affected): (Vec<_>, Vec<_>) =
            results.iter().partition(|(_, evidence)| evidence.examples.is_empty());
        let mut doubts = Vec::new();
        if let Some((agents, cause)) = describe_doubt(&unaffected, diff.budget) {
            doubts.push(format!("undecided for {agents}: no difference was found, but {cause}"));
        }
        if let Some((agents, cause)) = describe_doubt(&affected, diff.budget) {
            doubts.push(format!("the files may differ in more ways for {agents}: {cause}"));
        }
        let doubt = doubts.first().map(|doubt| format!("{}: {doubt}", diff.names.join(" and ")));

        let compared = counted(results.len() as u64, "agent");
        let totals = if !affected.is_empty() {
            // A change was found, so the doubts are only warnings. Otherwise `is_changed` returns the first
            // doubt as an error.
            warnings.extend(doubts);
            format!("Verdicts change for {} of {compared}", number(affected.len() as u64))
        } else if doubt.is_some() {
            format!("Undecided; no difference was found for {compared}")
        } else {
            format!("No URL changes verdict; proved for {compared}")
        };

        // Thousands of agents may share one piece of evidence, which needs reading only once.
        let mut seen = HashSet::default();
        let mut is_found = [false; 2];
        for (_, evidence) in affected.iter().filter(|(_, evidence)| seen.insert(Rc::as_ptr(evidence))) {
            for example in &evidence.examples {
                is_found[example.direction as usize] = true;
            }
        }
        Self { is_found, doubt, totals, summary: None, warnings }
    }

    pub(super) fn of_records(
        diff: &Diff,
        counts: &ChangeCounts,
        summary: Summary,
        mut warnings: Vec<String>,
    ) -> Self {
        let [disallowed, allowed] = counts.changed;
        let mut totals = counted(summary.records(), "record");
        if diff.bots.is_some() {
            let which = if diff.selects_requests() { "selected" } else { "from crawlers" };
            totals += &format!(", {} {which}", number(counts.compared));
        }
        totals += &format!(
            ", {} changed: {} newly disallowed, {} newly allowed",
            number(disallowed + allowed),
            number(disallowed),
            number(allowed)
        );
        totals += &describe_hits(counts);

        warnings.extend_from_slice(summary.warnings());
        let unreadable = unreadable_records(&summary);
        if unreadable > 0 && counts.compared > 0 {
            let records = counted(unreadable, "record");
            warnings.push(format!(
                "{records} with no valid URL could not be compared; `crawlsift check` lists them"
            ));
        }
        if counts.undated > 0 {
            warnings.push(format!(
                "--since and --until left out {} with no time",
                counted(counts.undated, "record")
            ));
        }
        let mut doubt = None;
        if counts.compared == 0 {
            doubt = Some(format!("nothing was compared: {}", why_nothing_was_compared(diff, &summary)));
        }
        Self { is_found: counts.is_found, doubt, totals, summary: Some(summary), warnings }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.totals)
    }
}

/// If the result for any of these agents is in doubt, returns two phrases for a message: one that names the
/// agents in doubt, and one that gives the cause.
fn describe_doubt(results: &[&(Agent, Rc<Evidence>)], budget: u64) -> Option<(String, String)> {
    let mut doubts = results.iter().filter_map(|(agent, evidence)| Some((agent, evidence.doubt?)));
    let (agent, doubt) = doubts.next()?;
    let agents = match doubts.count() {
        0 => format!("agent {agent}"),
        others => format!("{agent} and {}", counted(others as u64, "other agent")),
    };
    let cause = match doubt {
        Doubt::Budget => format!(
            "the search passed its budget of {}; raise --budget, or give real URLs as INPUT",
            counted(budget, "step")
        ),
        Doubt::Unconfirmed => "a path that might differ could not be confirmed, as happens when it is too \
                               long for a URL; give real URLs as INPUT"
            .to_owned(),
    };
    Some((agents, cause))
}

fn unreadable_records(summary: &Summary) -> u64 {
    summary.count(Reason::InvalidInput) + summary.count(Reason::InvalidUrl)
}

fn why_nothing_was_compared(diff: &Diff, summary: &Summary) -> String {
    let unreadable = unreadable_records(summary);
    let outside = summary.count(Reason::OutsideFixedOrigin) + summary.count(Reason::OutsideScope);
    let cause = if summary.records() == 0 {
        "the input has no records"
    } else if summary.records() <= unreadable + outside {
        return format!(
            "of {}, {} had no valid URL and {} lay outside the scope",
            counted(summary.records(), "record"),
            number(unreadable),
            number(outside)
        );
    } else if diff.files().is_none() {
        "neither collection has a robots.txt for any record; `crawlsift origins` lists the addresses to fetch"
    } else if diff.selects_requests() {
        "no crawler's request is among those that --only, --since and --until select"
    } else {
        "no request's User-Agent header names a crawler; without --as-logged, every record is compared"
    };
    cause.to_owned()
}

/// Under a heading for each direction, lists each bot and rule with its number of requests, largest first.
fn describe_hits(counts: &ChangeCounts) -> String {
    let mut text = String::new();
    let headings = ["Newly disallowed, by crawler and new rule:", "Newly allowed, by crawler and old rule:"];
    for (direction, heading) in Direction::ALL.into_iter().zip(headings) {
        let mut hits: Vec<_> = counts.hits.iter().filter(|(hit, _)| hit.direction == direction).collect();
        hits.cold_sort_by_key(|&(hit, count)| (Reverse(count), hit));
        hits.truncate(MAX_HITS);
        let Some(name_width) = hits.iter().map(|(hit, _)| hit.agent.chars().count()).max() else { continue };
        let total = counts.changed[direction as usize];
        let width = number(total).len();
        text += &format!("\n{heading}");
        for (hit, count) in &hits {
            text += &format!("\n  {:>width$}  {:name_width$}  {:.200}", number(**count), hit.agent, hit.rule);
        }
        let not_listed = total - hits.iter().map(|(_, count)| **count).sum::<u64>();
        if not_listed > 0 {
            text += &format!("\n  {:>width$}  by other crawlers and rules", number(not_listed));
        }
    }
    text
}
