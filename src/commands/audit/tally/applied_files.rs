//! Remembers the versions of robots.txt that judged some request, so that the report can list all their rules.

use std::sync::Arc;

use foldhash::HashMap;

use super::{BoundedMap, Merge};
use crate::commands::audit::request::RequestOrigin;
use crate::robots::Dialect;
use crate::robots::lines::Line;
use crate::robots::rule_file::RuleFile;
use crate::url::canonical::escape_invalid_utf8;
use crate::util::time::Time;

/// The report also lists the rules that decided nothing, but only for this many origins. Listing them means
/// keeping the files in memory, which a crawl of many hosts cannot afford.
const MAX_ORIGINS_WITH_ALL_RULES: usize = 200;
/// How many of a group's agents are named beside its rules.
const MAX_NAMED_AGENTS: usize = 3;

/// A version of robots.txt that judged some request.
pub(crate) struct AppliedFile {
    /// It is empty if one file serves every origin.
    pub(super) origin: Box<[u8]>,
    pub(super) file_id: u64,
    /// When the version was fetched or took effect. If it was fetched several times, this is the earliest.
    pub(super) time: Option<Time>,
    file: Arc<RuleFile>,
}

impl AppliedFile {
    /// The one file that serves every origin.
    pub(crate) fn for_any_origin(file: &Arc<RuleFile>) -> Self {
        Self { origin: Box::default(), file_id: 0, time: None, file: file.clone() }
    }

    /// Calls `visit` with each rule of every group, and with the agents that the rule's group is for.
    pub(super) fn for_each_rule(&self, mut visit: impl FnMut(&Line<'_>, &Arc<str>)) {
        self.file.robots().parsed_robots(Dialect::Rfc9309, |parsed| {
            for agents in parsed.agents.chunk_by(|a, b| a.group == b.group) {
                let named = agents.iter().take(MAX_NAMED_AGENTS);
                let mut names: Vec<String> =
                    named.map(|agent| format!("{:.40}", escape_invalid_utf8(agent.line.value))).collect();
                if agents.len() > MAX_NAMED_AGENTS {
                    names.push("...".to_owned());
                }
                let group: Arc<str> = names.join(", ").into();
                for line in
                    parsed.rules_of_group(agents[0].group).iter().filter(|line| !line.value.is_empty())
                {
                    visit(line, &group);
                }
            }
        });
    }
}

/// The files of a collection that judged some request, by the hash of their origin.
pub(crate) struct AppliedFiles(BoundedMap<u64, FileVersions>);

/// One origin's files, by their ids.
#[derive(Default)]
struct FileVersions(HashMap<u64, AppliedFile>);

impl Default for AppliedFiles {
    fn default() -> Self {
        Self(BoundedMap::new(MAX_ORIGINS_WITH_ALL_RULES))
    }
}

impl AppliedFiles {
    pub(crate) fn add(&mut self, origin: &RequestOrigin<'_>, file: &Arc<RuleFile>) {
        let Some(versions) = self.0.entry(origin.hash, FileVersions::default, drop) else { return };
        let applied = versions.0.entry(origin.file_id()).or_insert_with(|| AppliedFile {
            origin: origin.name.into(),
            file_id: origin.file_id(),
            time: origin.file_time(),
            file: file.clone(),
        });
        applied.time = applied.time.min(origin.file_time());
    }

    pub(crate) fn finish(self) -> Vec<AppliedFile> {
        self.0.finish(drop).entries.into_iter().flat_map(|(_, versions)| versions.0.into_values()).collect()
    }
}

impl Merge for FileVersions {
    fn merge(&mut self, other: Self) {
        for (file_id, theirs) in other.0 {
            let their_time = theirs.time;
            let ours = self.0.entry(file_id).or_insert(theirs);
            ours.time = ours.time.min(their_time);
        }
    }
}

impl Merge for AppliedFiles {
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0, drop);
    }
}
