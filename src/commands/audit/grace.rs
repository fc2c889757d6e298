//! The versions of robots.txt that were in force around the time of a request.
//!
//! A crawler may work from a cached copy (RFC 9309 section 2.4). Also, a *capture* (a saved, dated fetch of
//! robots.txt) shows only roughly when the file changed. So a request is not held against a crawler if a
//! version from shortly before or after allowed it. That margin is the *grace period*.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::collection::Site;
use crate::robots::rule_file::RuleFile;
use crate::util::digest::{Digest, DigestMap};
use crate::util::reason::Reason;

/// How many origins' histories a worker caches before it empties its cache. A history keeps its files
/// in memory, even after an index has dropped them.
const MAX_CACHED_HISTORIES: usize = 1000;

/// What governed an origin for a time.
pub(crate) enum RobotsVersion {
    File(Arc<RuleFile>),
    /// The site had no robots.txt, which allows everything.
    Unavailable,
    /// There is no capture from that time, or the fetch failed.
    Unknown,
}

/// One worker's cache of the histories that it has needed, by origin.
#[derive(Default)]
pub(crate) struct RobotsHistories(DigestMap<RobotsHistory>);

/// Every version of one origin's robots.txt. Captures that changed nothing are left out.
struct RobotsHistory {
    /// When each version came into force, in Unix milliseconds.
    starts: Vec<i64>,
    versions: Vec<RobotsVersion>,
}

impl RobotsHistories {
    /// The versions that were in force at some time of `period`. The result is empty if `current`, the
    /// file that judged the request, is known to be the only one.
    #[inline]
    pub(crate) fn during(
        &mut self,
        origin: &[u8],
        site: &Site<'_>,
        current: Option<&Arc<RuleFile>>,
        period: RangeInclusive<i64>,
    ) -> &[RobotsVersion] {
        let (from, to) = period.into_inner();
        let is_steady = site.next_change(from).is_none_or(|next| next > to);
        if is_steady && site.file(Some(from)).ok().map(Arc::as_ptr) == current.map(Arc::as_ptr) {
            return &[];
        }
        if self.0.len() >= MAX_CACHED_HISTORIES {
            self.0.clear();
        }
        let history = self.0.entry(Digest::of(origin)).or_insert_with(|| RobotsHistory::new(site));
        let position_at = |millis| history.starts.partition_point(|&start| start <= millis) - 1;
        &history.versions[position_at(from)..=position_at(to)]
    }
}

impl RobotsHistory {
    fn new(site: &Site<'_>) -> Self {
        let starts = change_times(site);
        let version_at = |&start: &i64| match site.file(Some(start)) {
            Ok(file) => RobotsVersion::File(file.clone()),
            Err(cause) if cause.reason() == Reason::RobotsUnavailable => RobotsVersion::Unavailable,
            Err(_) => RobotsVersion::Unknown,
        };
        Self { versions: starts.iter().map(version_at).collect(), starts }
    }
}

/// The times at which a site's robots.txt changed, in order. The first is always `i64::MIN`, so that every
/// time has an entry at or before it.
pub(crate) fn change_times(site: &Site<'_>) -> Vec<i64> {
    let mut times: Vec<i64> = std::iter::successors(Some(i64::MIN), |&time| site.next_change(time)).collect();
    times.dedup_by_key(|&mut time| site.file(Some(time)).map(Arc::as_ptr));
    times
}
