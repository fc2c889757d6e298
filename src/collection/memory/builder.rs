//! Builds the in-memory store from captures that arrive in any order.
//!
//! Workers parse the bodies in parallel. Each address gets a *slot*, a serial number that is assigned when
//! the address is first seen. At the end, each *revisit* (a WARC record that repeats an earlier response,
//! its *original*) gets the original's body, and the captures are sorted by slot and time.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use parking_lot::Mutex;

use super::MemoryStore;
use crate::collection::body::{ParsedBody, SharedBody};
use crate::collection::broken::{NO_ORIGINAL, cut_off};
use crate::collection::fetch::{CheckedCapture, FetchOutcome, RevisitQuery};
use crate::collection::position::CapturePosition;
use crate::collection::read::{CaptureSink, CaptureSource};
use crate::collection::report::LoadReport;
use crate::collection::site::{CaptureContent, CaptureEntry, CaptureRange, SiteFile};
use crate::collection::store::LoadOptions;
use crate::util::digest::{Digest, DigestMap};
use crate::util::error::Result;
use crate::util::sort::ColdSort;

/// The table of bodies has this many shards, so that workers seldom wait for each other.
const BODY_SHARDS: usize = 64;

pub(super) struct MemoryBuilder<'o> {
    options: &'o LoadOptions,
    /// The distinct bodies, by the digest of their content.
    bodies: [Mutex<DigestMap<SharedBody>>; BODY_SHARDS],
    body_count: AtomicU32,
    collected: Mutex<CollectedCaptures>,
}

/// A capture while the collection is being read.
#[derive(Clone)]
struct LoadedCapture {
    slot: u32,
    position: CapturePosition,
    /// For a redirect, the range's `start` holds the slot of the target until `into_store` sets the real
    /// range.
    entry: CaptureEntry,
    /// The length of the body, or 0 if there is none. Reading it from the body would be a cache miss.
    size: u32,
    payload: Option<i64>,
    /// Which of a site's two files the address is. It is `None` for an ordinary page.
    file: Option<SiteFile>,
}

/// A capture that a worker has parsed, and whose addresses have no slots yet.
pub(super) struct ParsedCapture {
    capture: LoadedCapture,
    key: Digest,
    link: CaptureLink,
    /// The origin's name, if the run lists origins.
    origin: Option<String>,
}

/// The other address to which a capture refers.
enum CaptureLink {
    None,
    Redirect { target: Digest, is_from_robots_txt_to_page: bool },
    Revisit { original: Digest, query: Box<RevisitQuery> },
}

/// A revisit record that has not been given its body yet.
struct UnsettledRevisit {
    capture: LoadedCapture,
    original_slot: u32,
    query: RevisitQuery,
}

#[derive(Default)]
struct CollectedCaptures {
    /// Maps each address's key to its slot, which is kept in `start` until `into_store` sets the real
    /// range.
    ranges: DigestMap<CaptureRange>,
    captures: Vec<LoadedCapture>,
    revisits: Vec<UnsettledRevisit>,
    redirect_targets: DigestMap<()>,
    origins_by_slot: HashMap<u32, String>,
}

impl<'o> MemoryBuilder<'o> {
    pub(super) fn new(options: &'o LoadOptions) -> Self {
        Self {
            options,
            bodies: std::array::from_fn(|_| Mutex::default()),
            body_count: AtomicU32::new(0),
            collected: Mutex::default(),
        }
    }

    /// Parses a body, unless an equal one has been parsed already.
    fn share_body(&self, bytes: &[u8]) -> SharedBody {
        let digest = Digest::of(bytes);
        let shard = &self.bodies[digest.spare_bits() as usize % BODY_SHARDS];
        if let Some(body) = shard.lock().get(&digest) {
            return body.clone();
        }
        // Parsing is slow, so it happens outside the lock. If two workers race, the first result is kept.
        let parsed = ParsedBody::new(self.body_count.fetch_add(1, Relaxed), bytes, self.options);
        shard.lock().entry(digest).or_insert(SharedBody::new(Arc::new(parsed))).clone()
    }

    /// Finishes the store. It adds to `report` the revisits that have no original, and the bodies that were
    /// truncated before the size limit.
    pub(super) fn finish(self, sources: &[CaptureSource<'_>], report: &mut LoadReport) -> MemoryStore {
        drop(self.bodies);
        let mut collected = self.collected.into_inner();
        let mut add_fault = |position: CapturePosition, cause: &str| {
            report.add_fault(position, position.describe(&sources[position.source as usize].name, cause));
        };
        for position in collected.settle_revisits() {
            add_fault(position, NO_ORIGINAL);
        }
        let limit = self.options.limit;
        let ends_too_early = |capture: &mut LoadedCapture| capture.entry.is_cut && capture.size() <= limit;
        for capture in collected.captures.extract_if(.., ends_too_early) {
            add_fault(capture.position, &cut_off(capture.size()));
        }
        collected.into_store(limit, report)
    }
}

impl CaptureSink for MemoryBuilder<'_> {
    type Batch = Vec<ParsedCapture>;

    fn prepare(&self, checked: CheckedCapture<'_>, batch: &mut Self::Batch) {
        let CheckedCapture { address, millis, position, status, payload, outcome } = checked;
        let mut entry = CaptureEntry { millis, status, is_cut: false, content: CaptureContent::Broken };
        let mut link = CaptureLink::None;
        let mut size = 0;
        match outcome {
            FetchOutcome::File { bytes, is_cut } => {
                size = bytes.len() as u32;
                entry.is_cut = is_cut;
                entry.content = CaptureContent::File(self.share_body(bytes));
            }
            FetchOutcome::Redirect(target) => {
                let is_from_robots_txt_to_page = target.is_page() && !address.is_tdmrep();
                link = CaptureLink::Redirect { target: target.key(), is_from_robots_txt_to_page };
            }
            FetchOutcome::Revisit(original, query) => {
                link = CaptureLink::Revisit { original: original.key(), query: Box::new(query) };
            }
            FetchOutcome::ErrorStatus => entry.content = CaptureContent::ErrorStatus,
            FetchOutcome::Broken => {}
        }

        let mut file = None;
        let mut origin = None;
        if address.is_robots_txt() {
            file = Some(SiteFile::RobotsTxt);
            if self.options.lists_origins {
                origin = Some(String::from_utf8_lossy(address.origin).into_owned());
            }
        } else if address.is_tdmrep() {
            file = Some(SiteFile::TdmRep);
        }
        let capture = LoadedCapture { slot: 0, position, entry, size, payload, file };
        batch.push(ParsedCapture { capture, key: address.key(), link, origin });
    }

    fn store(&self, batch: &mut Self::Batch) -> Result<()> {
        let mut collected = self.collected.lock();
        for parsed in batch.drain(..) {
            collected.add(parsed);
        }
        Ok(())
    }
}

impl LoadedCapture {
    fn sort_key(&self) -> (u32, i64, CapturePosition) {
        (self.slot, self.entry.millis, self.position)
    }

    fn has_body(&self) -> bool {
        matches!(self.entry.content, CaptureContent::File(_))
    }

    fn is_broken(&self) -> bool {
        matches!(self.entry.content, CaptureContent::Broken)
    }

    fn size(&self) -> usize {
        self.size as usize
    }
}

impl CollectedCaptures {
    fn slot_of(&mut self, key: Digest) -> u32 {
        let next_slot = self.ranges.len() as u32;
        self.ranges.entry(key).or_insert(CaptureRange { start: next_slot, length: 0 }).start
    }

    fn add(&mut self, ParsedCapture { mut capture, key, link, origin }: ParsedCapture) {
        capture.slot = self.slot_of(key);
        if let Some(origin) = origin {
            self.origins_by_slot.insert(capture.slot, origin);
        }
        match link {
            CaptureLink::None => self.captures.push(capture),
            CaptureLink::Redirect { target, is_from_robots_txt_to_page } => {
                let range = CaptureRange { start: self.slot_of(target), length: 0 };
                capture.entry.content = CaptureContent::Redirect(range);
                self.captures.push(capture);
                if is_from_robots_txt_to_page {
                    self.redirect_targets.insert(target, ());
                }
            }
            CaptureLink::Revisit { original, query } => {
                let original_slot = self.slot_of(original);
                self.revisits.push(UnsettledRevisit { capture, original_slot, query: *query });
            }
        }
    }

    /// Gives each revisit the body of its original, and returns the positions of those that have none.
    fn settle_revisits(&mut self) -> Vec<CapturePosition> {
        let mut without_original = Vec::new();
        if self.revisits.is_empty() {
            return without_original;
        }
        // `by_payload` keeps the first capture with each digest, so sort complete bodies before truncated
        // ones.
        self.captures.cold_sort_by_key(|capture| (capture.entry.is_cut, capture.position));
        let mut by_payload = HashMap::new();
        let mut by_address = BTreeMap::new();
        for (number, capture) in self.captures.iter().enumerate() {
            if let Some(payload) = capture.payload.filter(|_| capture.has_body()) {
                by_payload.entry(payload).or_insert(number);
            }
            by_address.insert(capture.sort_key(), number);
        }

        // Handle the oldest revisit first, because a revisit's original may itself be an earlier revisit.
        self.revisits.cold_sort_by_key(|revisit| (revisit.capture.entry.millis, revisit.capture.position));
        for UnsettledRevisit { mut capture, original_slot, query } in self.revisits.drain(..) {
            let with_same_payload = capture.payload.and_then(|payload| by_payload.get(&payload));
            let first = (original_slot, *query.times.start(), CapturePosition::FIRST);
            let last = (original_slot, *query.times.end(), CapturePosition::LAST);
            let at_address = by_address.range(first..=last).next_back().map(|(_, number)| number);
            let at_address = at_address.filter(|&&number| {
                let original = &self.captures[number];
                original.has_body() && (query.may_have_payload || original.payload.is_none())
            });
            let Some(&original) = with_same_payload.or(at_address) else {
                without_original.push(capture.position);
                continue;
            };
            let original = &self.captures[original];
            capture.entry.content = original.entry.content.clone();
            capture.entry.is_cut = original.entry.is_cut;
            capture.size = original.size;
            by_address.insert(capture.sort_key(), self.captures.len());
            self.captures.push(capture);
        }
        without_original
    }

    /// Groups the captures by address, and replaces each slot by the range of its address.
    fn into_store(mut self, limit: usize, report: &mut LoadReport) -> MemoryStore {
        self.captures.sort_unstable_by_key(LoadedCapture::sort_key);
        let mut range_of_slot = vec![CaptureRange::default(); self.ranges.len()];
        let mut origins = Vec::new();
        let mut start = 0;
        for captures in self.captures.chunk_by(|one, other| one.slot == other.slot) {
            let LoadedCapture { slot, file, .. } = captures[0];
            range_of_slot[slot as usize] = CaptureRange { start, length: captures.len() as u32 };
            start += captures.len() as u32;

            if file != Some(SiteFile::TdmRep) {
                report.over_limit += captures.iter().filter(|capture| capture.size() > limit).count() as u64;
            }
            if captures.iter().all(LoadedCapture::is_broken) {
                continue;
            }
            report.has_sound_captures |= file.is_some();
            if file == Some(SiteFile::RobotsTxt) {
                report.origins += 1;
                origins.extend(self.origins_by_slot.remove(&slot));
            }
        }
        origins.cold_sort();

        let mut entries: Vec<_> = self.captures.into_iter().map(|capture| capture.entry).collect();
        entries.shrink_to_fit();
        for entry in &mut entries {
            if let CaptureContent::Redirect(range) = &mut entry.content {
                *range = range_of_slot[range.start as usize];
            }
        }
        for range in self.ranges.values_mut() {
            *range = range_of_slot[range.start as usize];
        }
        MemoryStore { ranges: self.ranges.into(), entries, redirect_targets: self.redirect_targets, origins }
    }
}
