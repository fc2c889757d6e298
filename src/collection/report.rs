//! Counts the problems that were found while a collection was loaded, and turns them into warnings.

use std::collections::BTreeMap;

use super::position::CapturePosition;
use crate::util::error::{Error, Result};
use crate::util::sort::ColdSort;

/// How many broken captures, or files that were passed over, the warnings name. The rest are counted.
pub(super) const MAX_NAMED: usize = 5;

#[derive(Debug, Default)]
pub(crate) struct LoadReport {
    /// How many origins have a capture of their robots.txt that is not broken.
    pub(crate) origins: u64,
    /// Whether there is any capture of a robots.txt or a `tdmrep.json` that is not broken.
    pub(super) has_sound_captures: bool,
    /// How many captures are *broken*: they give no evidence of a site's rules, and are ignored.
    pub(super) broken: u64,
    /// Messages about the first few broken captures.
    pub(super) faults: BTreeMap<CapturePosition, String>,
    /// How many files are longer than the size limit.
    pub(super) over_limit: u64,
    /// The files in folders and archives that hold no captures.
    pub(crate) passed_over: Vec<String>,
}

impl LoadReport {
    /// Counts a broken capture, and keeps its message if it is among the first few.
    pub(super) fn add_fault(&mut self, position: CapturePosition, message: String) {
        self.broken += 1;
        self.name_fault(position, message);
    }

    /// As [`add_fault`](Self::add_fault), for a capture that is already counted.
    pub(super) fn name_fault(&mut self, position: CapturePosition, message: String) {
        self.faults.insert(position, message);
        if self.faults.len() > MAX_NAMED {
            self.faults.pop_last();
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.origins += other.origins;
        self.has_sound_captures |= other.has_sound_captures;
        self.broken += other.broken;
        for (position, message) in other.faults {
            self.name_fault(position, message);
        }
        self.over_limit += other.over_limit;
        self.passed_over.extend(other.passed_over);
    }

    /// Fails if the files at `paths` held no capture at all, not even a broken one. That nearly always
    /// means a wrong path, and with `--unknown allow` it would let every URL through.
    pub(crate) fn require_captures(&self, paths: &[std::path::PathBuf]) -> Result<()> {
        if paths.is_empty() || self.has_sound_captures || self.broken > 0 {
            return Ok(());
        }
        let others = if paths.len() > 1 { " and the other collections" } else { "" };
        let passed_over = self.passed_over_list().map(|list| format!("; passed over {list}"));
        Err(Error::format(
            format_args!("{}{others}", paths[0].display()),
            format_args!("no capture of a robots.txt was found{}", passed_over.unwrap_or_default()),
        ))
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<_> = self.faults.values().cloned().collect();
        if self.broken > 0 {
            warnings.push(format!(
                "{} broken in the collection and ignored; an origin with no other is unknown",
                with_count(self.broken, "capture was", "captures were")
            ));
        }
        if self.over_limit > 0 {
            warnings.push(format!(
                "{} over the size limit, and the rest is ignored (see --robots-limit)",
                with_count(self.over_limit, "robots.txt is", "robots.txt files are")
            ));
        }
        if let Some(list) = self.passed_over_list() {
            warnings.push(format!("passed over files in the collection that hold no captures: {list}"));
        }
        if self.origins == 0 {
            warnings.push("the collection holds no robots.txt, so every origin is unknown".to_owned());
        }
        warnings
    }

    fn passed_over_list(&self) -> Option<String> {
        let mut names: Vec<&str> = self.passed_over.iter().map(String::as_str).collect();
        names.cold_sort();
        match names.len() {
            0 => None,
            1..=MAX_NAMED => Some(names.join(", ")),
            count => Some(format!("{} and {} more", names[..MAX_NAMED].join(", "), count - MAX_NAMED)),
        }
    }
}

fn with_count(count: u64, singular: &str, plural: &str) -> String {
    format!("{count} {}", if count == 1 { singular } else { plural })
}
