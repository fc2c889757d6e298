//! The page of `--report`: what a job removed, and why.
//!
//! The template `removals.html` calls the methods of [`RemovalPage`], and escapes all text.

mod outcomes;
mod settings;

use std::cmp::Reverse;
use std::path::Path;

use askama::Template;
use foldhash::HashMap;

use self::outcomes::{Fate, RecordOutcome};
use crate::engine::Summary;
use crate::engine::statistics::{RemovalCause, Statistics};
use crate::output::Masking;
use crate::output::report::{Bar, Mask, Slice, percent, site_name};
use crate::robots::agent::is_usage_token;
use crate::robots::usage::Source;
use crate::util::error::{Error, Result};
use crate::util::printable;
use crate::util::sort::ColdSort;
use crate::util::words::{counted, number};

/// How many sites are listed. They are the sites with the most removed records.
const MAX_SITES: usize = 20;

impl Summary {
    /// Returns what `--report` writes: an HTML page about what was asked and what was removed. The page
    /// has no script and fetches nothing. It names `rule_files` as the source of the rules, and masks
    /// secrets and paths.
    ///
    /// # Errors
    ///
    /// If the job did not keep [statistics](crate::Job::statistics).
    pub fn to_html(&self, rule_files: &[impl AsRef<Path>]) -> Result<String> {
        self.to_html_with(rule_files, Masking::On)
    }

    /// Does the same as [`to_html`](Self::to_html), with a choice of masking.
    pub fn to_html_with(&self, rule_files: &[impl AsRef<Path>], masking: Masking) -> Result<String> {
        let Some(statistics) = &self.statistics else {
            return Err(Error::setting("a report needs a job that keeps statistics"));
        };
        let rule_files: Vec<_> = rule_files.iter().map(|file| file.as_ref().display().to_string()).collect();
        let inputs = statistics.inputs.iter().map(|input| input.file.as_str());
        let files = rule_files.iter().map(String::as_str).chain(inputs).chain(self.reading().passed_over());
        let mask = Mask::new(masking, files);
        let warnings = statistics.settings.warnings.iter().chain(self.warnings());
        let page = RemovalPage {
            summary: self,
            statistics,
            outcomes: outcomes::outcomes(self, statistics),
            warnings: warnings.map(|warning| mask.text(warning)).collect(),
            rule_files,
            mask,
        };
        Ok(page.to_string())
    }
}

#[derive(Template)]
#[template(path = "removals.html", config = "src/output/report/askama.toml")]
struct RemovalPage<'s> {
    summary: &'s Summary,
    statistics: &'s Statistics,
    outcomes: Vec<RecordOutcome>,
    /// The warnings, with secrets and paths already masked.
    warnings: Vec<String>,
    rule_files: Vec<String>,
    mask: Mask,
}

/// One line of a bar chart.
struct LabelledBar {
    label: String,
    /// Small print, which may be empty.
    note: String,
    bar: Bar,
}

impl RemovalPage<'_> {
    fn removed(&self) -> u64 {
        self.summary.records() - self.summary.eligible()
    }

    fn share(&self, count: u64) -> String {
        percent(count, self.summary.records())
    }

    fn count(&self, fates: &[Fate]) -> u64 {
        self.outcomes
            .iter()
            .filter(|outcome| fates.contains(&outcome.fate))
            .map(|outcome| outcome.count)
            .sum()
    }

    fn headline(&self) -> String {
        if self.summary.records() == 0 {
            return "The input had no records.".to_owned();
        }
        let removed = self.removed();
        let records = counted(self.summary.records(), "record");
        let verb = if removed == 1 { "was" } else { "were" };
        format!("{} of {records} ({}) {verb} removed.", number(removed), self.share(removed))
    }

    /// Restates the headline by the records' weights, if they have any.
    fn weighted_headline(&self) -> Option<String> {
        let weight = self.statistics.weight?;
        let removed = weight.total - weight.eligible;
        let amount =
            |sum: f64| if sum as u64 as f64 == sum { number(sum as u64) } else { format!("{sum:.2}") };
        let mut text =
            format!("By the weight given to each record, {} of {}", amount(removed), amount(weight.total));
        if weight.total > 0.0 {
            text += &format!(" ({:.1}%)", removed * 100.0 / weight.total);
        }
        Some(text + ".")
    }

    /// Returns a line to go under the headline. It separates the records that sites objected to from those
    /// removed for lack of an answer, and counts the records that were kept unchecked.
    fn caveat(&self) -> Option<String> {
        let objections = [Fate::RefusedByName, Fate::RefusedGenerally, Fate::UseReserved];
        let mut parts = Vec::new();
        for (count, what) in [
            (self.count(&objections), "removed because the site objected"),
            (self.count(&[Fate::NoAnswer]), "removed for want of an answer"),
            (self.count(&[Fate::KeptUnchecked]), "kept with no robots.txt to check"),
        ] {
            if count > 0 {
                parts.push(format!("{} {what}", number(count)));
            }
        }
        if parts.is_empty() { None } else { Some(parts.join("; ") + ".") }
    }

    fn overview(&self) -> Bar {
        Bar::whole(Fate::ALL.map(|fate| fate.slice(self.count(&[fate]))))
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        let files: Vec<_> = self.rule_files.iter().map(|file| self.mask.file(file)).collect();
        settings::describe(self.statistics, &files, self.summary.captured)
    }

    /// Returns a bar for each agent that was refused anything, the most refused first. Agents that no
    /// rule names and that have equal counts share one bar.
    fn agent_bars(&self) -> Vec<LabelledBar> {
        let mut agents: Vec<_> =
            self.statistics.agents.iter().filter(|(_, counts)| counts.disallowed > 0).collect();
        agents.cold_sort_by_key(|(_, counts)| Reverse((counts.disallowed, counts.named)));
        let longest = agents.first().map_or(0, |(_, counts)| counts.disallowed);
        let mut bars = Vec::new();
        for alike in
            agents.chunk_by(|(_, a), (_, b)| a.disallowed == b.disallowed && a.named == 0 && b.named == 0)
        {
            let counts = alike[0].1;
            let slices = [
                Slice { label: "by a rule that names it", ..Fate::RefusedByName.slice(counts.named) },
                Slice {
                    label: "by a general rule",
                    ..Fate::RefusedGenerally.slice(counts.disallowed - counts.named)
                },
            ];
            let names: Vec<_> = alike.iter().map(|(name, _)| name.as_str()).collect();
            let (label, note) = match names[..] {
                ["*"] => ("Any crawler".to_owned(), String::new()),
                [name] if is_usage_token(name.as_bytes()) => {
                    let note = format!("The site addresses its rule to {name}, which stands for a purpose.");
                    ("Any crawler with this purpose".to_owned(), note)
                }
                [name] => (name.to_owned(), String::new()),
                _ => (format!("Each of {} crawlers", names.len()), names.join(", ")),
            };
            bars.push(LabelledBar { label, note, bar: Bar::scaled(slices, longest) });
        }
        bars
    }

    /// Names the crawlers that may fetch every record. A reserved use is a separate matter, with a section
    /// of its own.
    fn agents_never_refused(&self) -> Option<String> {
        let agents = self.statistics.agents.iter().filter(|(_, counts)| counts.disallowed == 0);
        let names = agents.map(|(name, _)| name.as_str());
        let crawlers: Vec<_> = names.filter(|name| !is_usage_token(name.as_bytes())).collect();
        if crawlers.is_empty() {
            return None;
        }
        Some(format!("No robots.txt rule forbade {} to fetch a record.", crawlers.join(", ")))
    }

    /// Returns a bar for each source of usage signals that reserved any record.
    fn source_bars(&self) -> Vec<LabelledBar> {
        let counts = self.summary.usage_sources();
        let longest = counts.iter().map(|&(_, count)| count).max().unwrap_or(0);
        let mut bars = Vec::new();
        for &source in Source::ALL {
            let Some(&(_, count)) =
                counts.iter().find(|&&(name, count)| name == source.as_str() && count > 0)
            else {
                continue;
            };
            let (label, note) = describe_source(source);
            let bar = Bar::scaled([Slice { label: "removed", ..Fate::UseReserved.slice(count) }], longest);
            bars.push(LabelledBar { label: label.to_owned(), note: note.to_owned(), bar });
        }
        bars
    }

    /// Returns a bar for each of the sites with the most removed records. All the origins of a site count
    /// together.
    fn site_bars(&self) -> Vec<LabelledBar> {
        let mut sites: HashMap<&str, [u64; 3]> = HashMap::default();
        for (origin, cause, count) in self.statistics.removals() {
            let origin = str::from_utf8(origin).unwrap_or_default();
            sites.entry(site_name(origin)).or_default()[cause as usize] += count;
        }
        let total = |counts: &[u64; 3]| counts.iter().sum::<u64>();
        let mut sites: Vec<_> = sites.into_iter().collect();
        sites.cold_sort_by_key(|(site, counts)| (Reverse(total(counts)), *site));
        let longest = sites.first().map_or(0, |(_, counts)| total(counts));
        let mut bars = Vec::new();
        for (site, counts) in sites.into_iter().take(MAX_SITES) {
            let slices = [
                Fate::RefusedByName.slice(counts[RemovalCause::NamedRule as usize]),
                Fate::RefusedGenerally.slice(counts[RemovalCause::GeneralRule as usize]),
                Slice { tone: "removed", label: "other causes", count: counts[RemovalCause::Other as usize] },
            ];
            let note = format!("{} removed", number(total(&counts)));
            bars.push(LabelledBar { label: site.to_owned(), note, bar: Bar::scaled(slices, longest) });
        }
        bars
    }

    fn passed_over(&self) -> Vec<&str> {
        self.summary.reading().passed_over().map(|file| self.mask.file(file)).collect()
    }
}

/// Returns a source's name and a few words about it.
fn describe_source(source: Source) -> (&'static str, &'static str) {
    match source {
        Source::UsageGroup => ("A group for the use", "rules in robots.txt, addressed to a purpose"),
        Source::ContentUsage => ("Content-Usage", "a line of robots.txt, or a header"),
        Source::ContentSignal => ("Content-Signal", "a line of robots.txt, or a header"),
        Source::TdmReservation => ("TDM reservation", "of text and data mining rights"),
        Source::PageDirective => ("A mark on the page", "such as noai"),
    }
}
