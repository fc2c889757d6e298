//! Answers look-ups from one or several indexes, exactly as the in-memory store would from their sources.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use tempfile::{NamedTempFile, TempPath};

use super::bodies::{BodyAddress, LazyBody, OpenIndexes};
use super::cache::SiteCache;
use super::file::{ExpectedCounts, IndexFile, IndexLookups, want_pages};
use super::format::verify_capture_count;
use super::revisits::SettledRevisits;
use super::row::{BROKEN_STATUS, CaptureRow};
use super::write::{IndexWriter, split_at_indexes};
use crate::collection::address::{Address, OwnedAddress};
use crate::collection::position::CapturePosition;
use crate::collection::read::CaptureSource;
use crate::collection::report::LoadReport;
use crate::collection::site::{
    CaptureContent, CaptureEntry, CaptureRange, Site, UnlinkedCapture, assemble_site,
};
use crate::collection::store::LoadOptions;
use crate::util::digest::Digest;
use crate::util::error::{Error, Result};
use crate::util::sort::ColdSort;

/// The cache's memory budget in bytes. It is enough for the compiled rules of about 200,000 real sites.
const CACHE_BUDGET: usize = 288 << 20;

/// Each worker's batch gets an equal share of the cache's budget, but at least this much.
const MIN_BATCH_BUDGET: usize = 64 << 20;

/// An upper bound on the number of records in a batch of the default size.
const LARGEST_BATCH: usize = 16_384;

/// An index with up to this many captures always has its rows counted when it is opened, to detect rows
/// lost to corruption. At this size the count takes milliseconds.
const ALWAYS_VERIFIED_CAPTURES: u64 = 100_000;

pub(in crate::collection) struct IndexStore {
    indexes: Arc<OpenIndexes>,
    revisits: SettledRevisits,
    cache: SiteCache,
    /// How many records a batch may have so that their sites fit in memory. It is `None` if a batch of the
    /// default size always fits.
    pub(in crate::collection) max_batch_records: Option<usize>,
    /// On Windows an open file cannot be removed, so temporary indexes stay until the store is dropped.
    _temporary_files: Vec<TempPath>,
}

impl fmt::Debug for IndexStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IndexStore").field("options", &self.indexes.options).finish_non_exhaustive()
    }
}

/// A capture whose body has not been read.
struct UnreadCapture {
    /// The capture's time, index and position. Captures apply in this order.
    order: (i64, usize, CapturePosition),
    capture: UnlinkedCapture,
    body: Option<BodyAddress>,
}

impl IndexStore {
    /// Opens the indexes among `sources`. Any other sources are first compiled into temporary indexes.
    pub(in crate::collection) fn open(
        sources: &[CaptureSource<'_>],
        options: &LoadOptions,
    ) -> Result<(Self, LoadReport)> {
        let groups: Vec<_> = split_at_indexes(sources).collect();
        let mut files = Vec::new();
        for group in &groups {
            files.push(
                group[0]
                    .index_path()
                    .map(|path| open_verified(path, &group[0].name, sources.len(), options))
                    .transpose()?,
            );
        }

        let mut report = LoadReport::default();
        let mut temporary_files = Vec::new();
        for (number, group) in groups.iter().enumerate() {
            if files[number].is_some() {
                continue;
            }
            let name = "a temporary index";
            let path = NamedTempFile::new().map_err(|error| Error::write(name, &error))?.into_temp_path();
            let writer = IndexWriter::create(&path, name)?;
            for file in files.iter().flatten() {
                file.query(|database| want_pages(database, &writer.wanted))?;
            }
            report.passed_over.extend(writer.add_sources(group, options.threads, Arc::default())?);
            writer.finish()?;
            files[number] = Some(IndexFile::open(&path, name, options.threads.get())?);
            if !cfg!(unix) {
                temporary_files.push(path);
            }
        }

        let indexes = Arc::new(OpenIndexes::new(files.into_iter().flatten().collect(), options.clone())?);
        let revisits = SettledRevisits::find(&indexes)?;
        report.merge(joint_report(&indexes, &revisits)?);
        let cache = SiteCache::new(CACHE_BUDGET, indexes.meter.clone());
        let max_batch_records = max_batch_records(&indexes)?;
        Ok((Self { indexes, revisits, cache, max_batch_records, _temporary_files: temporary_files }, report))
    }

    /// Appends a site for each origin.
    pub(in crate::collection) fn find(&self, origins: &[&[u8]], sites: &mut Vec<Site<'_>>) -> Result<()> {
        let keys: Vec<_> = origins.iter().map(|origin| Digest::of(origin)).collect();
        let mut found = self.cache.get_all(&keys);
        let mut missing: Vec<usize> = (0..origins.len()).filter(|&number| found[number].is_none()).collect();
        if !missing.is_empty() {
            // In sorted order, neighbouring look-ups share the database's pages.
            missing.sort_unstable_by_key(|&number| origins[number]);
            let mut new_sites = Vec::new();
            self.indexes.with_lookups(|lookups| {
                for same_origin in missing.chunk_by(|&one, &other| keys[one] == keys[other]) {
                    let captures_of = |address: Address<'_>| self.read_captures(address, lookups);
                    let site = assemble_site(origins[same_origin[0]], &self.indexes.options, captures_of)?;
                    for &number in same_origin {
                        found[number] = Some(site.clone());
                    }
                    new_sites.push((keys[same_origin[0]], site));
                    self.cache.trim();
                }
                Ok(())
            })?;
            // Load each site's latest bodies now, so that this call can return an error if they are
            // corrupt.
            for (_, site) in &new_sites {
                _ = site.file(None);
                _ = site.tdm(None);
            }
            self.check_for_damage()?;
            self.cache.insert_all(new_sites);
        }
        self.cache.trim();
        sites.extend(found.into_iter().flatten());
        Ok(())
    }

    pub(in crate::collection) fn check_for_damage(&self) -> Result<()> {
        self.indexes.lazy_error.lock().take().map_or(Ok(()), Err)
    }

    #[cfg(feature = "reports")]
    pub(in crate::collection) fn origins_after(&self, after: &str, count: usize) -> Result<Vec<String>> {
        use std::ops::Bound::{Excluded, Unbounded};

        let revisited = self.revisits.origins.range::<str, _>((Excluded(after), Unbounded));
        let mut origins: Vec<String> = revisited.take(count).cloned().collect();
        for file in &self.indexes.files {
            origins.extend(file.origins_after(after, count, self.indexes.options.limit)?);
        }
        origins.cold_sort();
        origins.dedup();
        origins.truncate(count);
        Ok(origins)
    }

    #[cfg(feature = "reports")]
    pub(in crate::collection) fn is_redirect_target(&self, address: Address<'_>) -> Result<bool> {
        for file in &self.indexes.files {
            if file.is_redirect_target(address)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns the captures of an address in all the indexes, oldest first.
    fn read_captures(
        &self,
        address: Address<'_>,
        lookups: &mut [IndexLookups<'_>],
    ) -> Result<Vec<UnlinkedCapture>> {
        let limit = self.indexes.options.limit;
        let mut unread = Vec::new();
        for (number, lookups) in lookups.iter_mut().enumerate() {
            let legacy = &lookups.file.legacy;
            lookups.captures(address, |row| {
                if !row.ends_before(limit) {
                    unread.push(UnreadCapture::new(&row, number, number, legacy.may_be_saved_file(&row)));
                }
            })?;
        }
        for revisit in self.revisits.of(address) {
            let row = CaptureRow {
                address,
                millis: revisit.millis,
                position: revisit.position,
                status: 200,
                body: Some(revisit.body),
                target: None,
                payload: None,
            };
            if !row.ends_before(limit) {
                unread.push(UnreadCapture::new(&row, revisit.file, revisit.body_file, false));
            }
        }
        unread.cold_sort_by_key(|capture| capture.order);

        // If the address has one capture, its body is sure to be needed, so read it now. If it has several,
        // each body is read lazily, when a look-up first needs it.
        let is_only_capture = unread.len() == 1;
        let mut captures = Vec::with_capacity(unread.len());
        for UnreadCapture { mut capture, body, .. } in unread {
            match body {
                Some(body) if is_only_capture => {
                    capture.entry.content = self.indexes.read_body(body, lookups)?
                }
                Some(body) => {
                    capture.entry.content =
                        CaptureContent::Stored(Arc::new(LazyBody::new(&self.indexes, body)));
                }
                None => {}
            }
            captures.push(capture);
        }
        Ok(captures)
    }
}

impl UnreadCapture {
    /// `file` is the number of the index that holds the row, and `body_file` of the one with its body.
    fn new(row: &CaptureRow<'_>, file: usize, body_file: usize, may_be_saved_file: bool) -> Self {
        let content = match row.target {
            Some(_) => CaptureContent::Redirect(CaptureRange::default()),
            None if row.status == BROKEN_STATUS => CaptureContent::Broken,
            None => CaptureContent::ErrorStatus,
        };
        let entry = CaptureEntry { millis: row.millis, status: row.status, is_cut: row.is_cut(), content };
        Self {
            order: (row.millis, file, row.position),
            capture: UnlinkedCapture { entry, redirect_target: row.target.map(OwnedAddress::canonical) },
            body: row.body.map(|body| BodyAddress { file: body_file, id: body.id, may_be_saved_file }),
        }
    }
}

/// Opens one of a run's `source_count` sources. It also checks that no captures were lost to corruption if the
/// index is small, or if a look-up would not notice a loss that matters.
fn open_verified(path: &Path, name: &str, source_count: usize, options: &LoadOptions) -> Result<IndexFile> {
    let file = IndexFile::open(path, name, options.threads.get())?;
    // If an origin's only capture is lost, another source or a fallback could decide in its place.
    let may_miss_a_loss = file.expected_counts == ExpectedCounts::Absent
        || source_count > 1
        || options.decides_without_capture
        || options.lists_origins;
    if file.capture_count <= ALWAYS_VERIFIED_CAPTURES || may_miss_a_loss {
        file.query(verify_capture_count)?;
    }
    Ok(file)
}

/// Returns how many records a batch may have, or `None` if no limit is needed. In the worst case each
/// record needs a different one of the largest robots.txt files, and all those files must fit in one
/// worker's share of the budget.
fn max_batch_records(indexes: &OpenIndexes) -> Result<Option<usize>> {
    let mut sizes = Vec::new();
    for file in &indexes.files {
        sizes.extend(file.largest_sizes(LARGEST_BATCH)?);
    }
    sizes.cold_sort_by(|one, other| other.cmp(one));

    let budget = (CACHE_BUDGET / indexes.options.threads.get()).max(MIN_BATCH_BUDGET);
    let mut total = 0;
    for (count, size) in sizes.into_iter().take(LARGEST_BATCH).enumerate() {
        // Compiled rules take up to about twice as much memory as their text.
        total += 2 * size.min(indexes.options.limit);
        if total > budget {
            return Ok(Some(count.max(1)));
        }
    }
    Ok(None)
}

/// Adds up the reports of the indexes. Each index counts a revisit record that lacks its original as
/// broken, so the revisits whose originals were found in another index are subtracted.
fn joint_report(indexes: &OpenIndexes, revisits: &SettledRevisits) -> Result<LoadReport> {
    let mut joint = LoadReport::default();
    for (number, file) in indexes.files.iter().enumerate() {
        let mut report = file.report(indexes.options.limit)?;
        for revisit in revisits.all().filter(|revisit| revisit.file == number) {
            report.broken = report.broken.saturating_sub(1);
            report.faults.remove(&revisit.position);
        }
        // Positions are comparable only within one index, so the messages are numbered afresh.
        for (message, offset) in std::mem::take(&mut report.faults).into_values().zip(0..) {
            joint.name_fault(CapturePosition { source: number as u32, offset }, message);
        }
        joint.merge(report);
    }
    Ok(joint)
}
