//! Turns the counts of [`RuleHits`] into the report's lists of rules.
//!
//! A rule that stayed in its place while its file changed is listed once. The lists can have millions of
//! entries, so an entry shares its texts with other entries wherever it can.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64;

use super::AppliedFile;
use super::rule_hits::{HitKey, HitTable, RuleHit, RuleHits};
use crate::commands::audit::spool::for_each_partition;
use crate::robots::lines::Key;
use crate::url::canonical::escape_invalid_utf8;
use crate::util::error::Result;
use crate::util::sort::ColdSort;
use crate::util::time::Time;

/// One rule in the report.
#[derive(Clone, Debug)]
pub(crate) struct RuleUse {
    pub(crate) origin: Option<Arc<str>>,
    pub(crate) line: u32,
    pub(crate) rule: Arc<str>,
    pub(crate) decided: u64,
    pub(crate) violations: u64,
    /// This is known only for the rules of an [`AppliedFile`].
    pub(crate) context: Option<Box<RuleContext>>,
}

impl Serialize for RuleUse {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut entry = serializer.serialize_struct("RuleUse", 5)?;
        entry.serialize_field("origin", &self.origin.as_deref())?;
        entry.serialize_field("line", &self.line)?;
        entry.serialize_field("rule", &*self.rule)?;
        entry.serialize_field("decided", &self.decided)?;
        entry.serialize_field("violations", &self.violations)?;
        entry.end()
    }
}

/// Where a rule stands in its origin's files.
#[derive(Clone, Debug, Default)]
pub(crate) struct RuleContext {
    /// The agents that the rule is for, in each version of the file that has it.
    pub(crate) groups: BTreeSet<Arc<str>>,
    /// The time of each version of the file that has the rule, with `None` for an undated version. It is
    /// empty if all the origin's versions have the rule.
    pub(crate) versions: BTreeSet<Option<Time>>,
}

/// The report's lists of rules, each in the order of origins and lines.
#[derive(Default)]
pub(crate) struct RuleUses {
    /// The rules that decided some request, and all the rules of the applied files.
    pub(crate) all: Vec<RuleUse>,
    /// The rules that each bot violated, by the bot's key. They count only that bot's violations.
    pub(crate) broken_by_bot: HashMap<u64, Vec<RuleUse>>,
}

/// A rule's group, and the time of its file.
type RulePlace = (Arc<str>, Option<Time>);

/// What the applied files say about their rules.
#[derive(Default)]
struct AppliedRules {
    /// By the origin's hash, the file's id and the rule's line.
    places: HashMap<(u64, u64, u32), RulePlace>,
    /// The times of all of an origin's files, by the origin's hash.
    versions: HashMap<u64, BTreeSet<Option<Time>>>,
}

/// The entries of one origin.
struct OriginRules {
    origin: Arc<str>,
    all: Vec<RuleUse>,
    /// Each entry has the key of its bot.
    broken: Vec<(u64, RuleUse)>,
}

/// The hits of one line in one version of a file.
struct FileLine<'h, 't> {
    text: Arc<str>,
    hits: &'h [RuleHit<'t>],
}

impl RuleUses {
    /// Lists the broken rules only of the bots whose keys `is_reported` accepts. A file that serves any origin
    /// has no origin of its own, so its rules take that of the whole `site`, if the log has only one.
    pub(crate) fn new(
        mut hits: RuleHits,
        files: &[AppliedFile],
        is_reported: &(dyn Fn(u64) -> bool + Sync),
        site: Option<&str>,
        threads: usize,
    ) -> Result<Self> {
        let applied = AppliedRules::new(files, &mut hits);
        let spool = hits.into_spool()?;
        let parts = for_each_partition(threads, |(origins, table): &mut (Vec<_>, HitTable), partition| {
            table.read(&spool, partition, is_reported)?;
            let mut hits: Vec<_> = table.iter().collect();
            hits.sort_unstable_by_key(|hit| hit.key);
            for hits in hits.chunk_by(|a, b| a.key.origin_hash == b.key.origin_hash) {
                origins.push(OriginRules::new(hits, &applied, is_reported, site));
            }
            Ok(())
        })?;
        let mut origins: Vec<OriginRules> = parts.into_iter().flat_map(|(origins, _)| origins).collect();
        origins.cold_sort_by(|a, b| a.origin.cmp(&b.origin));

        let mut uses = Self::default();
        uses.all.reserve_exact(origins.iter().map(|origin| origin.all.len()).sum());
        for origin in origins {
            uses.all.extend(origin.all);
            for (bot, rule) in origin.broken {
                uses.broken_by_bot.entry(bot).or_default().push(rule);
            }
        }
        Ok(uses)
    }
}

impl AppliedRules {
    /// Also adds each rule to `hits` with no requests, so that it is listed even if it decided nothing.
    fn new(files: &[AppliedFile], hits: &mut RuleHits) -> Self {
        let mut applied = Self::default();
        for file in files {
            let origin_hash = xxh3_64(&file.origin);
            applied.versions.entry(origin_hash).or_default().insert(file.time);
            file.for_each_rule(|line, group| {
                applied.places.insert((origin_hash, file.file_id, line.number), (group.clone(), file.time));
                let key = HitKey {
                    origin_hash,
                    line: line.number,
                    file_id: file.file_id,
                    value_length: line.value.len() as u32,
                    violator: None,
                };
                let allows = line.key == Key::Allow;
                hits.add_hit(&RuleHit { key, origin: &file.origin, allows, value: line.value, requests: 0 });
            });
        }
        applied
    }

    /// The context of a rule that is the same in all these versions of its file.
    fn context(&self, versions: &[FileLine<'_, '_>]) -> Option<Box<RuleContext>> {
        let all_versions = self.versions.get(&versions[0].hits[0].key.origin_hash)?;
        let mut context = RuleContext::default();
        for key in versions.iter().map(|version| version.hits[0].key) {
            if let Some((group, time)) = self.places.get(&(key.origin_hash, key.file_id, key.line)) {
                context.groups.insert(group.clone());
                context.versions.insert(*time);
            }
        }
        if context.versions == *all_versions {
            context.versions.clear();
        }
        Some(Box::new(context))
    }
}

impl OriginRules {
    /// `hits` are all those of one origin, in the order of their keys.
    fn new(
        hits: &[RuleHit<'_>],
        applied: &AppliedRules,
        is_reported: &dyn Fn(u64) -> bool,
        site: Option<&str>,
    ) -> Self {
        let origin: Arc<str> = String::from_utf8_lossy(hits[0].origin).into();
        let shown_origin = if origin.is_empty() { site.map(Arc::from) } else { Some(origin.clone()) };
        let mut rules = Self { origin, all: Vec::new(), broken: Vec::new() };
        let mut versions = Vec::new();
        for of_line in hits.chunk_by(|a, b| a.key.line == b.key.line) {
            versions.clear();
            versions.extend(of_line.chunk_by(|a, b| a.key.file_id == b.key.file_id).map(FileLine::new));
            versions.sort_unstable_by(|a, b| a.text.cmp(&b.text));
            for same_text in versions.chunk_by(|a, b| a.text == b.text) {
                let unused = RuleUse {
                    origin: shown_origin.clone(),
                    line: of_line[0].key.line,
                    rule: same_text[0].text.clone(),
                    decided: 0,
                    violations: 0,
                    context: None,
                };
                let hits = || same_text.iter().flat_map(|version| version.hits);
                rules.add_broken(&unused, hits(), is_reported);
                rules.all.push(RuleUse {
                    decided: hits().map(|hit| hit.requests).sum(),
                    violations: hits().filter(|hit| hit.key.violator.is_some()).map(|hit| hit.requests).sum(),
                    context: applied.context(same_text),
                    ..unused
                });
            }
        }
        rules.all.shrink_to_fit();
        rules.broken.shrink_to_fit();
        rules
    }

    /// Adds an entry for each bot that violated one rule. `unused` is that rule's entry without any counts.
    fn add_broken<'h, 't: 'h>(
        &mut self,
        unused: &RuleUse,
        hits: impl Iterator<Item = &'h RuleHit<'t>>,
        is_reported: &dyn Fn(u64) -> bool,
    ) {
        let first = self.broken.len();
        for hit in hits {
            let Some(bot) = hit.key.violator.filter(|&bot| is_reported(bot)) else { continue };
            let position =
                (first..self.broken.len()).find(|&at| self.broken[at].0 == bot).unwrap_or_else(|| {
                    self.broken.push((bot, unused.clone()));
                    self.broken.len() - 1
                });
            let rule = &mut self.broken[position].1;
            rule.decided += hit.requests;
            rule.violations += hit.requests;
        }
    }
}

impl<'h, 't> FileLine<'h, 't> {
    /// If the dialects truncate the line at different places, the longest text is shown. The hits are in the
    /// order of their keys, so the last has that text.
    fn new(hits: &'h [RuleHit<'t>]) -> Self {
        let longest = &hits[hits.len() - 1];
        let key = if longest.allows { "Allow: " } else { "Disallow: " };
        Self { text: [key, &escape_invalid_utf8(longest.value)].concat().into(), hits }
    }
}
