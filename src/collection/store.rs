//! A loaded collection, as the engine sees it. It hides whether the captures are in memory or in an index.

use std::num::NonZeroUsize;
use std::sync::Arc;

use super::added::AddedCaptures;
#[cfg(feature = "index")]
use super::index::IndexStore;
use super::memory::MemoryStore;
use super::read::SourceList;
use super::report::LoadReport;
use super::site::NoFileRule;
use super::{Capture, RobotsSet, Site};
use crate::input::io::http::BODY_LIMIT;
use crate::robots::rule_file::AgentSet;
use crate::util::error::Result;

/// What a run needs from its collection.
#[derive(Clone, Debug)]
pub(crate) struct LoadOptions {
    /// The size limit in bytes. The rest of a longer robots.txt is ignored.
    pub(crate) limit: usize,
    pub(crate) threads: NonZeroUsize,
    /// The agents for which files are compiled as they are loaded. With `None`, the text is kept instead.
    pub(crate) agent_set: Option<Arc<AgentSet>>,
    pub(crate) no_file_rule: NoFileRule,
    /// Whether `tdmrep.json` files are read.
    pub(crate) wants_tdm: bool,
    /// Whether the SHA-256 digest of each body is computed.
    pub(crate) wants_digests: bool,
    /// Whether the run lists the collection's origins.
    pub(crate) lists_origins: bool,
    /// Whether an origin without a capture may be eligible or have a fallback origin. If so, a capture lost from
    /// a corrupt index could allow its site's URLs, so indexes are checked for lost captures when they are opened.
    #[cfg_attr(not(feature = "index"), allow(dead_code))]
    pub(crate) decides_without_capture: bool,
}

impl LoadOptions {
    /// The options for a run that follows RFC 9309 and needs nothing but robots.txt.
    pub(crate) fn new(limit: usize, threads: NonZeroUsize) -> Self {
        Self {
            limit,
            threads,
            agent_set: None,
            no_file_rule: NoFileRule::AnyClientError,
            wants_tdm: false,
            wants_digests: false,
            lists_origins: false,
            decides_without_capture: false,
        }
    }
}

/// The robots.txt files of many origins.
#[derive(Debug)]
pub(crate) struct Collection {
    store: CaptureStore,
    added: AddedCaptures,
    options: LoadOptions,
    report: LoadReport,
}

#[derive(Debug)]
enum CaptureStore {
    Memory(MemoryStore),
    #[cfg(feature = "index")]
    Index(IndexStore),
}

impl Collection {
    pub(crate) fn load(set: &RobotsSet, mut options: LoadOptions) -> Result<Self> {
        options.limit = options.limit.min(BODY_LIMIT);
        let list = SourceList::new(set)?;
        let (store, mut report) = CaptureStore::load(&list, &options)?;
        report.passed_over.extend(list.passed_over);
        if !set.may_be_empty && set.captures.is_empty() {
            report.require_captures(&set.paths)?;
        }
        Ok(Self { store, added: AddedCaptures::default(), options, report })
    }

    /// Appends a site to `sites` for each of `origins`. An origin without captures gets an empty site.
    pub(crate) fn find<'c>(&'c self, origins: &[&[u8]], sites: &mut Vec<Site<'c>>) -> Result<()> {
        let first = sites.len();
        match &self.store {
            CaptureStore::Memory(store) => store.find(origins, &self.options, sites),
            #[cfg(feature = "index")]
            CaptureStore::Index(store) => store.find(origins, sites)?,
        }
        self.added.apply(origins, &mut sites[first..], &self.options)
    }

    /// How many records a batch may have, if there is a limit. A batch holds the files of all its records
    /// at once, which matters for an index of large files.
    pub(crate) fn max_batch_records(&self) -> Option<usize> {
        match &self.store {
            CaptureStore::Memory(_) => None,
            #[cfg(feature = "index")]
            CaptureStore::Index(store) => store.max_batch_records,
        }
    }

    /// Adds a capture that was fetched after loading. Returns the reason if it is broken.
    pub(crate) fn add(&self, capture: &Capture) -> Result<(), String> {
        self.added.add(capture, &self.options)
    }

    /// Fails if a body that a site needed after [`find`](Self::find) could not be read from an index.
    pub(crate) fn check_for_damage(&self) -> Result<()> {
        match &self.store {
            CaptureStore::Memory(_) => Ok(()),
            #[cfg(feature = "index")]
            CaptureStore::Index(store) => store.check_for_damage(),
        }
    }

    /// The next `count` origins after `after` that have a capture of their robots.txt, in order of name.
    /// It needs [`LoadOptions::lists_origins`].
    #[cfg(feature = "reports")]
    pub(crate) fn origins_after(&self, after: &str, count: usize) -> Result<Vec<String>> {
        match &self.store {
            CaptureStore::Memory(store) => Ok(store.origins_after(after, count)),
            #[cfg(feature = "index")]
            CaptureStore::Index(store) => store.origins_after(after, count),
        }
    }

    /// Whether `target` is a page to which some robots.txt redirects.
    #[cfg(feature = "reports")]
    pub(crate) fn is_redirect_target(&self, target: &crate::url::Target<'_>) -> Result<bool> {
        let mut path = Vec::new();
        let Some(address) = super::address::Address::of_target(target, &mut path) else { return Ok(false) };
        match &self.store {
            CaptureStore::Memory(store) => Ok(store.is_redirect_target(address)),
            #[cfg(feature = "index")]
            CaptureStore::Index(store) => store.is_redirect_target(address),
        }
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        self.report.warnings()
    }

    /// How many origins had a capture of their robots.txt when the collection was loaded.
    pub(crate) fn origin_count(&self) -> u64 {
        self.report.origins
    }
}

impl CaptureStore {
    fn load(list: &SourceList<'_>, options: &LoadOptions) -> Result<(Self, LoadReport)> {
        #[cfg(feature = "index")]
        if list.sources.iter().any(|source| source.index_path().is_some()) {
            let (store, report) = IndexStore::open(&list.sources, options)?;
            return Ok((Self::Index(store), report));
        }
        let (store, report) = MemoryStore::load(&list.sources, options)?;
        Ok((Self::Memory(store), report))
    }
}
