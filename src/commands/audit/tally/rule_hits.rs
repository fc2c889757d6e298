//! Counts how many requests each rule of robots.txt decided, and whose violations they were.
//!
//! A site has a few hundred rules, but a broad crawl can meet millions. So each worker counts in a small
//! table, and moves the counts to a spool (the audit's temporary storage) whenever that table is full. The
//! spool is partitioned by origin.

use std::ops::Range;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::Merge;
use crate::commands::audit::request::RequestOrigin;
use crate::commands::audit::spool::{FieldReader, Spool, SpoolWriter};
use crate::robots::rules::Rule;
use crate::util::error::Result;

/// A worker's table holds this many counts, which keeps it in the processor's cache.
const MAX_RECENT_COUNTS: usize = 3500;

/// Tells one count from another.
#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(super) struct HitKey {
    pub(super) origin_hash: u64,
    pub(super) line: u32,
    pub(super) file_id: u64,
    /// The length of the rule's value. The RFC 9309 and Google dialects may truncate one line at different
    /// places.
    pub(super) value_length: u32,
    /// The key of the bot whose violations the requests were, or `None` if they were no violations.
    pub(super) violator: Option<u64>,
}

/// Some requests that one rule decided.
#[derive(Clone, Copy)]
pub(super) struct RuleHit<'t> {
    pub(super) key: HitKey,
    /// It is empty if one file serves every origin.
    pub(super) origin: &'t [u8],
    pub(super) allows: bool,
    /// The rule's value as the file spells it.
    pub(super) value: &'t [u8],
    pub(super) requests: u64,
}

impl<'t> RuleHit<'t> {
    fn write(&self, writer: &mut SpoolWriter) {
        let HitKey { origin_hash, line, file_id, value_length, violator } = self.key;
        let wide = [origin_hash, file_id, violator.unwrap_or(0), self.requests].map(u64::to_le_bytes);
        let narrow = [line, value_length, self.origin.len() as u32].map(u32::to_le_bytes);
        let flags = [u8::from(violator.is_some()), u8::from(self.allows)];
        writer.push(
            origin_hash,
            &[wide.as_flattened(), narrow.as_flattened(), &flags, self.origin, self.value],
        );
    }

    fn read(fields: &mut FieldReader<'t>) -> Self {
        let [origin_hash, file_id, violator, requests] = std::array::from_fn(|_| fields.u64());
        let [line, value_length, origin_length] = std::array::from_fn(|_| fields.u32());
        let [is_violation, allows] = fields.array().map(|flag| flag != 0);
        Self {
            key: HitKey {
                origin_hash,
                line,
                file_id,
                value_length,
                violator: is_violation.then_some(violator),
            },
            origin: fields.bytes(origin_length as usize),
            allows,
            value: fields.bytes(value_length as usize),
            requests,
        }
    }
}

/// Adds up the hits that have the same key.
#[derive(Default)]
pub(super) struct HitTable {
    counts: HashMap<HitKey, StoredHit>,
    texts: Vec<u8>,
}

struct StoredHit {
    /// The origin, as a range of [`HitTable::texts`]. The rule's value follows it there.
    origin: Range<usize>,
    allows: bool,
    requests: u64,
}

impl HitTable {
    /// Replaces the table's contents with the hits in one partition of `spool`.
    ///
    /// A log can name bots without end. So the violations of all the bots that `is_reported` rejects are counted
    /// together, under the key of one of them.
    pub(super) fn read(
        &mut self,
        spool: &Spool,
        partition: usize,
        is_reported: &dyn Fn(u64) -> bool,
    ) -> Result<()> {
        self.clear();
        let mut pooled_key = None;
        spool.read(partition, |block| {
            let mut fields = FieldReader(block);
            while !fields.0.is_empty() {
                let mut hit = RuleHit::read(&mut fields);
                if let Some(bot) = hit.key.violator.filter(|&bot| !is_reported(bot)) {
                    hit.key.violator = Some(*pooled_key.get_or_insert(bot));
                }
                self.add(&hit);
            }
        })
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = RuleHit<'_>> {
        self.counts.iter().map(|(&key, stored)| RuleHit {
            key,
            origin: &self.texts[stored.origin.clone()],
            allows: stored.allows,
            value: &self.texts[stored.origin.end..][..key.value_length as usize],
            requests: stored.requests,
        })
    }

    #[inline]
    fn add(&mut self, hit: &RuleHit<'_>) {
        let stored = self.counts.entry(hit.key).or_insert_with(|| {
            let origin = self.texts.len()..self.texts.len() + hit.origin.len();
            self.texts.extend_from_slice(hit.origin);
            self.texts.extend_from_slice(hit.value);
            StoredHit { origin, allows: hit.allows, requests: 0 }
        });
        stored.requests += hit.requests;
    }

    fn clear(&mut self) {
        self.counts.clear();
        self.texts.clear();
    }
}

/// The hits of one worker, or of several once they are merged.
#[derive(Default)]
pub(crate) struct RuleHits {
    recent: HitTable,
    writer: SpoolWriter,
    merged_writers: Vec<SpoolWriter>,
}

impl RuleHits {
    /// Counts a request that `rule` decided. `origin` is `None` if one file serves every origin. If the request
    /// is a violation, `violator` is the key of its bot.
    #[inline]
    pub(crate) fn add(&mut self, origin: Option<&RequestOrigin<'_>>, rule: Rule<'_>, violator: Option<u64>) {
        let value = rule.written();
        let key = HitKey {
            origin_hash: origin.map_or_else(|| xxh3_64(b""), |origin| origin.hash),
            line: rule.line(),
            file_id: origin.map_or(0, RequestOrigin::file_id),
            value_length: value.len() as u32,
            violator,
        };
        let origin = origin.map_or(&[][..], |origin| origin.name);
        self.add_hit(&RuleHit { key, origin, allows: rule.allows(), value, requests: 1 });
    }

    #[inline]
    pub(super) fn add_hit(&mut self, hit: &RuleHit<'_>) {
        self.recent.add(hit);
        if self.recent.counts.len() >= MAX_RECENT_COUNTS {
            self.spool_recent();
        }
    }

    #[cold]
    fn spool_recent(&mut self) {
        for hit in self.recent.iter() {
            hit.write(&mut self.writer);
        }
        self.recent.clear();
    }

    fn into_writers(mut self) -> Vec<SpoolWriter> {
        self.spool_recent();
        self.merged_writers.push(self.writer);
        self.merged_writers
    }

    /// Fails if the temporary storage could not be written.
    pub(super) fn into_spool(self) -> Result<Spool> {
        Spool::new(self.into_writers())
    }
}

impl Merge for RuleHits {
    fn merge(&mut self, other: Self) {
        self.merged_writers.extend(other.into_writers());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_violations_of_unreported_bots_share_one_count() {
        let mut hits = RuleHits::default();
        for bot in 0..10_000 {
            let key = HitKey { origin_hash: 0, line: 2, file_id: 0, value_length: 1, violator: Some(bot) };
            hits.add_hit(&RuleHit { key, origin: b"", allows: false, value: b"/", requests: 1 });
        }
        let mut table = HitTable::default();
        table.read(&hits.into_spool().unwrap(), 0, &|bot| bot == 7).unwrap();
        let mut counts: Vec<_> =
            table.iter().map(|hit| (hit.key.violator == Some(7), hit.requests)).collect();
        counts.sort_unstable();
        assert_eq!(counts, [(false, 9_999), (true, 1)]);
    }
}
