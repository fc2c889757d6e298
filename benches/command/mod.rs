//! Times the command as a whole process. Peak memory needs GNU time.

// Each benchmark uses a part.
#![allow(dead_code)]

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

const GNU_TIME: &str = "/usr/bin/time";

#[derive(Default)]
pub struct Run {
    pub seconds: f64,
    pub peak_mib: Option<u64>,
    /// Standard error.
    pub summary: String,
}

impl Run {
    /// The number that stands before `words` in the summary, or 0.
    pub fn figure(&self, words: &str) -> u64 {
        let before = self.summary.split_once(words).map_or("0", |(before, _)| before);
        before.split_whitespace().next_back().unwrap().replace(',', "").parse().unwrap()
    }

    pub fn show(&self, name: &str, more: &str) {
        let peak = self.peak_mib.map_or_else(String::new, |mib| format!("{mib:5} MiB"));
        println!("{name:<38}{:8.3} s {peak}  {more}", self.seconds);
    }
}

/// `args` are split at spaces.
pub fn run(folder: &Path, args: &str) -> Run {
    run_on(folder, args, std::iter::empty())
}

/// With `lines` on standard input.
pub fn run_on(folder: &Path, args: &str, lines: impl Iterator<Item = String>) -> Run {
    let program = env!("CARGO_BIN_EXE_crawlsift");
    let has_time = cfg!(target_os = "linux") && Path::new(GNU_TIME).exists();
    let mut command = Command::new(if has_time { GNU_TIME } else { program });
    command.args(["-f", "%M", "-o", "peak", program].into_iter().filter(|_| has_time));
    command.args(args.split(' ')).current_dir(folder);
    let started = Instant::now();
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    write_to(child.stdin.take().unwrap(), lines);
    let output = child.wait_with_output().unwrap();
    let (seconds, summary) = (started.elapsed().as_secs_f64(), String::from_utf8(output.stderr).unwrap());
    assert!(output.status.success(), "{summary}");
    let peak_kib =
        std::fs::read_to_string(folder.join("peak")).ok().and_then(|kib| kib.trim().parse::<u64>().ok());
    Run { seconds, peak_mib: peak_kib.map(|kib| kib / 1024), summary }
}

/// The jobs take turns, since the machine's speed drifts.
pub fn best_of_each<const N: usize>(turns: usize, jobs: [&dyn Fn() -> Run; N]) -> [Run; N] {
    let mut best = jobs.map(|job| job());
    for _ in 1..turns {
        for (best, run) in best.iter_mut().zip(jobs.map(|job| job())) {
            if run.seconds < best.seconds {
                *best = run;
            }
        }
    }
    best
}

/// The file is on the disk when this returns, so that writing it does not compete with a timed run.
pub fn write_lines(path: &Path, lines: impl Iterator<Item = String>) {
    let file = File::create(path).unwrap();
    write_to(&file, lines);
    file.sync_all().unwrap();
}

fn write_to(writer: impl Write, lines: impl Iterator<Item = String>) {
    let mut writer = BufWriter::new(writer);
    lines.for_each(|line| writeln!(writer, "{line}").unwrap());
    writer.flush().unwrap();
}

/// The number after `--` on cargo's command line.
pub fn size_or(default: usize) -> usize {
    std::env::args().find_map(|word| word.parse().ok()).unwrap_or(default)
}

pub fn folder() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}
