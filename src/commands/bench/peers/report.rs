//! The results of a comparison, as JSON and as a table for the terminal.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::shrink::Disagreement;
use crate::commands::bench::describe_runs;
use crate::commands::bench::timing::Timing;
use crate::output::report::TerminalText;
use crate::util::sort::ColdSort;
use crate::util::words::{counted, number};

/// How many disagreements the terminal shows for each library. The JSON and the page have more.
const MAX_TERMINAL_EXAMPLES: usize = 2;

/// What a [`PeerComparison`](super::PeerComparison) measured. It displays as a table.
// The fields are the keys of the JSON, which users' programs read.
#[derive(Debug, Serialize)]
pub struct ComparisonReport {
    pub(super) agent: String,
    pub(super) origins: usize,
    pub(super) urls: usize,
    pub(super) runs: usize,
    /// How many records no library was asked about, by the name of their reason.
    pub(super) left_out: BTreeMap<&'static str, usize>,
    #[serde(skip)]
    pub(super) has_built_in_cases: bool,
    /// The first row is crawlsift's own.
    pub(super) peers: Vec<PeerResult>,
}

/// One library's row. A library whose runner failed has an `error` and no figures.
#[derive(Debug, Default, Serialize)]
pub(super) struct PeerResult {
    pub(super) name: String,
    pub(super) error: Option<String>,
    pub(super) conformance: Option<Conformance>,
    pub(super) urls: usize,
    pub(super) disagreements: usize,
    pub(super) examples: Vec<Disagreement>,
    pub(super) parse_seconds: Option<Timing>,
    pub(super) match_seconds: Option<Timing>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Conformance {
    pub(super) passed: usize,
    pub(super) total: usize,
    /// The ids of the cases that the library got wrong.
    pub(super) failed: Vec<String>,
}

/// The figures that the table and the page show for a library whose runner worked.
pub(super) struct PeerFigures<'r> {
    pub(super) result: &'r PeerResult,
    pub(super) conformance: &'r Conformance,
    /// Parsing and matching together, since some libraries put off their parsing until the first URL.
    pub(super) urls_per_second: f64,
    pub(super) parse_time_per_file: String,
    pub(super) match_time_per_url: String,
}

impl PeerFigures<'_> {
    pub(super) fn disagreements(&self) -> String {
        number(self.result.disagreements as u64)
    }

    pub(super) fn rate(&self) -> String {
        rounded_rate(self.urls_per_second)
    }
}

impl PeerResult {
    pub(super) fn failed(name: &str, error: String) -> Self {
        Self { name: name.to_owned(), error: Some(error), ..Self::default() }
    }
}

impl ComparisonReport {
    /// What `bench --peer --output-format json` writes.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("its keys are strings") + "\n"
    }

    /// The name of each library whose runner failed, with what went wrong.
    pub fn errors(&self) -> impl Iterator<Item = (&str, &str)> {
        self.peers.iter().filter_map(|peer| Some((peer.name.as_str(), peer.error.as_deref()?)))
    }

    /// The libraries whose runners worked, fastest first.
    pub(super) fn figures(&self) -> Vec<PeerFigures<'_>> {
        let mut figures: Vec<_> = self.peers.iter().filter_map(|peer| self.figures_of(peer)).collect();
        figures.cold_sort_by(|one, other| other.urls_per_second.total_cmp(&one.urls_per_second));
        figures
    }

    fn figures_of<'r>(&self, result: &'r PeerResult) -> Option<PeerFigures<'r>> {
        let parse_seconds = result.parse_seconds?.median;
        let match_seconds = result.match_seconds?.median;
        // A runner with a coarse clock may report no time at all.
        let seconds = (parse_seconds + match_seconds).max(1e-9);
        Some(PeerFigures {
            result,
            conformance: result.conformance.as_ref()?,
            urls_per_second: self.urls as f64 / seconds,
            parse_time_per_file: short_time(parse_seconds / self.origins as f64),
            match_time_per_url: short_time(match_seconds / self.urls as f64),
        })
    }

    /// What was measured, in a sentence.
    pub(super) fn description(&self) -> String {
        format!(
            "Each library decided {} of {} for the agent {}, one URL at a time on one thread. {}",
            counted(self.urls as u64, "URL"),
            counted(self.origins as u64, "site"),
            self.agent,
            describe_runs(self.runs),
        )
    }

    /// Says how many records were left out and why, if any were.
    pub(super) fn left_out_note(&self) -> Option<String> {
        if self.left_out.is_empty() {
            return None;
        }
        let total: usize = self.left_out.values().sum();
        let reasons: Vec<_> = self
            .left_out
            .iter()
            .map(|(reason, &count)| format!("{} {reason}", number(count as u64)))
            .collect();
        Some(format!(
            "The comparison leaves out {} that no robots.txt file decides: {}.",
            counted(total as u64, "record"),
            reasons.join(", ")
        ))
    }
}

impl fmt::Display for ComparisonReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = TerminalText::default();
        text.paragraph("", &self.description());
        if let Some(note) = self.left_out_note() {
            text.paragraph("", &note);
        }
        text.0.push('\n');
        let header =
            ["Library", ">Cases passed", ">Disagreements", ">Parse a file", ">Match a URL", ">URLs a second"];
        let rows = self.figures().into_iter().map(|row| {
            vec![
                row.result.name.clone(),
                format!("{} of {}", row.conformance.passed, row.conformance.total),
                row.disagreements(),
                row.parse_time_per_file.clone(),
                row.match_time_per_url.clone(),
                row.rate(),
            ]
        });
        text.table(&header, rows);

        for peer in self.peers.iter().filter(|peer| !peer.examples.is_empty()) {
            text.heading(&format!("Where {} disagrees with crawlsift", peer.name));
            for example in peer.examples.iter().take(MAX_TERMINAL_EXAMPLES) {
                text.paragraph("", &format!("{}: {}", example.url, example.describe(&peer.name)));
                for line in &example.visible_lines {
                    text.paragraph("    ", line);
                }
            }
        }
        for (name, error) in self.errors() {
            text.heading(&format!("No results for {name}"));
            for line in error.lines() {
                text.paragraph("", line);
            }
        }
        formatter.write_str(&text.0)
    }
}

impl Disagreement {
    /// Returns a sentence that states both verdicts. The caller prints the robots.txt after it.
    pub(super) fn describe(&self, library: &str) -> String {
        let verdicts = format!("crawlsift says \"{}\" and {library} says \"{}\"", self.ours, self.theirs);
        if self.robots.is_empty() {
            format!("{verdicts}, even for an empty robots.txt.")
        } else {
            format!("{verdicts} for this robots.txt:")
        }
    }
}

/// A time with three significant digits at most, such as `85 ns` or `1.25 ms`.
fn short_time(seconds: f64) -> String {
    let (amount, unit) = match seconds {
        ..1e-6 => return format!("{:.0} ns", seconds * 1e9),
        ..1e-3 => (seconds * 1e6, "µs"),
        ..1.0 => (seconds * 1e3, "ms"),
        _ => (seconds, "s"),
    };
    let decimals = usize::from(amount < 100.0) + usize::from(amount < 10.0);
    format!("{amount:.decimals$} {unit}")
}

/// A rate with three significant digits at most, such as `1,450,000`.
pub(super) fn rounded_rate(rate: f64) -> String {
    let unit = 10_f64.powf(rate.log10().floor() - 2.0).max(1.0);
    number(((rate / unit).round() * unit) as u64)
}
