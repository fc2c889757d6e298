//! What goes to standard error: warnings, the progress bar and a run's summary.

use std::cmp::Reverse;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use crate::engine::{Sifter, Summary};
use crate::input;
use crate::output::report::on_dates;
use crate::util::printable;
use crate::util::reason::Reason;
use crate::util::sort::ColdSort;
pub(super) use crate::util::words::counted;
use crate::util::words::number;

const REDRAW_INTERVAL: Duration = Duration::from_millis(200);

/// Writes a message of one or more lines, with its control characters escaped. If standard error is
/// closed, the message is dropped.
pub(super) fn say(prefix: &str, message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    _ = writeln!(std::io::stderr(), "{prefix}{}", lines.join("\n"));
}

pub(super) fn warn(message: &str) {
    say("warning: ", message);
}

pub(super) fn warn_all(messages: &[String]) {
    for message in messages {
        warn(message);
    }
}

/// Shows a progress bar on a terminal, until it is dropped.
pub(super) struct ProgressDisplay {
    /// The thread that draws the bar, and a channel whose closing stops that thread.
    drawer: Option<(JoinHandle<()>, Sender<()>)>,
}

impl ProgressDisplay {
    /// `is_hidden` is for quiet runs, and for runs whose rows go to the terminal too.
    pub(super) fn show(read: input::Progress, inputs: &[PathBuf], is_hidden: bool) -> Self {
        if is_hidden || !std::io::stderr().is_terminal() {
            return Self { drawer: None };
        }
        let (bar, template) = match total_size(inputs) {
            Some(total) => {
                (ProgressBar::new(total), "{wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left")
            }
            None => (ProgressBar::no_length(), "{spinner} {bytes}, {bytes_per_sec}"),
        };
        bar.set_style(ProgressStyle::with_template(template).expect("both templates are valid"));
        let (stop, stopped) = channel();
        let thread = std::thread::spawn(move || {
            while stopped.recv_timeout(REDRAW_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                bar.set_position(read.bytes());
            }
            bar.finish_and_clear();
        });
        Self { drawer: Some((thread, stop)) }
    }
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        if let Some((thread, stop)) = self.drawer.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

/// Returns the total size of some files, or `None` if any of them is not a regular file.
pub(super) fn total_size(paths: &[PathBuf]) -> Option<u64> {
    paths.iter().map(|path| path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len())).sum()
}

/// Describes how fast a run was.
pub(super) fn throughput(summary: &Summary) -> String {
    let seconds = summary.elapsed().as_secs_f64();
    let per_second = |count: u64| (count as f64 / seconds.max(1e-9)) as u64;
    format!(
        "{} in {seconds:.3} s on {}: {} records/s, {}/s",
        HumanBytes(summary.bytes()),
        counted(summary.threads().get() as u64, "thread"),
        number(per_second(summary.records())),
        HumanBytes(per_second(summary.bytes())),
    )
}

/// Writes what a run read, how many records got each reason, and how fast it was.
pub(super) fn summarize(summary: &Summary, sifter: &Sifter) {
    let mut lines = vec![format!("Read {}", summary.reading())];
    if let Some(count) = sifter.origin_count() {
        lines.push(format!("Loaded the robots.txt of {}", counted(count, "origin")));
        lines.extend(on_dates(summary.captured));
    }
    lines.push(format!("{}, {} eligible", counted(summary.records(), "record"), number(summary.eligible())));

    let width = number(summary.records()).len();
    let row = |count: u64, name: &str| format!("  {:>width$}  {name}", number(count));
    let mut reasons: Vec<Reason> =
        Reason::ALL.iter().copied().filter(|&reason| summary.count(reason) > 0).collect();
    reasons.cold_sort_by_key(|&reason| Reverse(summary.count(reason)));
    for reason in reasons {
        lines.push(row(summary.count(reason), reason.as_str()));
    }
    if !summary.unknown_origins().is_empty() {
        lines.push("Unknown origins with the most URLs:".to_owned());
        lines.extend(summary.unknown_origins().iter().map(|(origin, count)| row(*count, origin)));
    }
    lines.push(throughput(summary));
    say("", &lines.join("\n"));
}
