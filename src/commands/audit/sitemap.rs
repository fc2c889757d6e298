//! The URLs that a site wants crawled, which `--sitemap` gives.

use std::path::PathBuf;
use std::sync::Arc;

use super::registry::AuditedBot;
use crate::engine::{Decisions, Flush, Sifter, Sink, SinkNeeds};
use crate::input::format::{InputInfo, InputKind};
use crate::input::{Inputs, Reading};
use crate::robots::rule_file::RuleFile;
use crate::url::{Target, UrlPath};
use crate::util::error::{Error, Result};
use crate::util::sort::ColdSort;

/// The URLs of all the sitemaps.
#[derive(Debug)]
pub(crate) struct Sitemap {
    /// Sorted by key, without repeats.
    pub(crate) urls: Vec<SitemapUrl>,
    /// How many entries were invalid or out of scope.
    pub(crate) left_out: u64,
    /// Which files were read, and which were passed over.
    pub(crate) reading: Reading,
}

/// One URL of a sitemap.
#[derive(Debug)]
pub(crate) struct SitemapUrl {
    key: Box<[u8]>,
    /// Where the path starts in `key`.
    path_start: usize,
    /// The latest robots.txt of the URL's origin.
    file: Option<Arc<RuleFile>>,
}

/// Appends a URL's *key*, the spelling in which URLs are compared, and returns the length of its origin.
pub(crate) fn push_key(target: &Target<'_>, out: &mut Vec<u8>) -> usize {
    let (origin, path) = match *target {
        Target::Web { origin, path, .. } => (origin.as_bytes(), path),
        Target::Bare(path) => (&[][..], path),
        _ => return 0,
    };
    out.extend_from_slice(origin);
    out.extend_from_slice(path.canonical(&mut Vec::new()));
    origin.len()
}

impl SitemapUrl {
    /// The whole URL, as [`push_key`] spells it.
    pub(crate) fn key(&self) -> &[u8] {
        &self.key
    }

    /// The path with its query.
    pub(crate) fn path(&self) -> &[u8] {
        &self.key[self.path_start..]
    }

    pub(crate) fn is_disallowed_to(&self, bot: &AuditedBot, sifter: &Sifter, scratch: &mut Vec<u8>) -> bool {
        let Some(file) = &self.file else { return false };
        let index_budget = &sifter.policy.agent_set.index_budget;
        !bot.claimed.judge(file, UrlPath::new(self.path()), index_budget, scratch).verdict.allows()
    }
}

impl Sitemap {
    /// Reads files and folders of any input format. `paths` must not be empty.
    pub(crate) fn load(sifter: &Sifter, paths: &[PathBuf]) -> Result<Self> {
        let mut collected = SitemapEntries::default();
        let summary =
            sifter.job(paths.iter().fold(Inputs::new(), Inputs::path)).of_any_sites().run(&mut collected)?;
        let SitemapEntries { mut urls, left_out } = collected;
        if urls.is_empty() {
            let cause = "the sitemap has no URL in scope. An index must have its children beside it, and \
                         --origin takes one exact scheme, host and port";
            return Err(Error::format(paths[0].display(), cause));
        }
        urls.cold_sort_by(|a, b| a.key.cmp(&b.key));
        urls.dedup_by(|a, b| a.key == b.key);
        Ok(Self { urls, left_out, reading: summary.reading().clone() })
    }
}

/// The sink that collects the URLs, and also its part for one batch.
#[derive(Default)]
struct SitemapEntries {
    urls: Vec<SitemapUrl>,
    left_out: u64,
}

impl Sink for SitemapEntries {
    type Encoder = ();
    type Part = Self;

    fn needs(&self) -> SinkNeeds {
        SinkNeeds { skips_agents: true, ..SinkNeeds::default() }
    }

    fn encoder(&self) {}

    fn encode((): &mut (), decisions: &Decisions<'_>, part: &mut Self, _: Flush<'_, Self>) -> Result<()> {
        // An index lists other sitemaps, which are not pages.
        if decisions.records.input().kind == InputKind::SitemapIndex {
            return Ok(());
        }
        // An entry's own time is when its page changed, which says nothing about the rules.
        let capture_time = decisions.policy.at.millis(None);
        for index in 0..decisions.len() {
            if !decisions.is_admitted(index) {
                part.left_out += 1;
                continue;
            }
            let mut key = Vec::new();
            let path_start = push_key(&decisions.target(index), &mut key);
            let run = decisions.origin_run(index);
            let file = run.site.map_or(run.file, |site| site.file(capture_time));
            part.urls.push(SitemapUrl { key: key.into(), path_start, file: file.ok().cloned() });
        }
        Ok(())
    }

    fn write(&mut self, _: &Arc<InputInfo>, part: &mut Self) -> Result<()> {
        self.urls.append(&mut part.urls);
        self.left_out += std::mem::take(&mut part.left_out);
        Ok(())
    }
}
