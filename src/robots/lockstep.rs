//! Gathers paths that share a matcher into batches. The matcher then decides all the paths of a batch together,
//! or *in lockstep*.
//!
//! One search through the index is a chain of loads that each depend on the last. Advancing many
//! searches one step at a time lets the processor overlap those loads. A matcher without an index gains too,
//! because its linear scan reads each rule once for the whole batch.

use super::{BATCH_SIZE, Matcher, Verdict};
use crate::url::UrlPath;
use crate::util::simd::Window;

/// How many matchers can have paths waiting at once, each in its own *lane*. Several lanes are needed
/// because a log interleaves the requests of a few bots, and a list interleaves the URLs of a few hosts.
const LANES: usize = 8;
/// With fewer paths than this, the linear scan is quicker for one path at a time.
const MIN_PATHS_TO_SCAN_TOGETHER: usize = 12;

/// The paths that wait for one matcher.
struct Lane<'a> {
    matcher: &'a Matcher,
    count: usize,
    records: [u32; BATCH_SIZE],
    paths: [Window<'a>; BATCH_SIZE],
}

impl Lane<'_> {
    /// Decides the waiting paths.
    fn flush(&mut self, verdicts: &mut [Verdict]) {
        self.matcher.decide_each(&self.paths[..self.count], &self.records, verdicts);
        self.count = 0;
    }
}

/// A record's path, given as a range of a larger buffer so that vector code may read past its end.
#[derive(Clone, Copy)]
pub(crate) struct PathIn<'a> {
    pub(crate) buffer: &'a [u8],
    pub(crate) start: u32,
    pub(crate) length: u32,
    /// Whether the path is known to need no normalising.
    pub(crate) is_clean: bool,
}

impl<'a> PathIn<'a> {
    #[inline(always)]
    pub(crate) fn path(self) -> UrlPath<'a> {
        UrlPath {
            bytes: &self.buffer[self.start as usize..][..self.length as usize],
            is_clean: self.is_clean,
        }
    }
}

/// Decides paths in batches, and writes each verdict to its record's position in a slice.
///
/// Some paths may still be waiting when [`decide`](Self::decide) returns. The slice is complete only once
/// the `Lockstep` has been dropped.
pub(crate) struct Lockstep<'a, 'v> {
    lanes: Vec<Lane<'a>>,
    /// How many times a lane has been reassigned to another matcher. The count chooses the next lane to
    /// reassign, in round-robin order.
    evictions: usize,
    verdicts: &'v mut [Verdict],
    scratch: Vec<u8>,
}

impl<'a, 'v> Lockstep<'a, 'v> {
    pub(crate) fn new(verdicts: &'v mut [Verdict]) -> Self {
        Self { lanes: Vec::new(), evictions: 0, verdicts, scratch: Vec::new() }
    }

    /// Decides some paths, now or later. Each comes with its record's position.
    #[inline(always)]
    pub(crate) fn decide(&mut self, matcher: &'a Matcher, paths: impl Iterator<Item = (usize, PathIn<'a>)>) {
        // A matcher has an index only if it is used often, so later calls are likely to fill its batch. A matcher
        // without an index may never be used again, so this call alone must bring enough paths.
        let has_enough_paths = if matcher.is_indexed() {
            self.verdicts.len() > 1
        } else {
            paths.size_hint().1.is_some_and(|count| count >= MIN_PATHS_TO_SCAN_TOGETHER)
        };
        if !has_enough_paths {
            for (record, path) in paths {
                self.verdicts[record] = decide_one(matcher, path, &mut self.scratch);
            }
            return;
        }
        let lane = self.lane_of(matcher);
        let lane = &mut self.lanes[lane];
        let verdicts = &mut *self.verdicts;
        // The count is copied to a local so that it can stay in a register. It is always below `BATCH_SIZE`
        // when used as an index: `% BATCH_SIZE` only proves that to the compiler, to remove bounds checks.
        let mut count = lane.count;
        for (record, path) in paths {
            let Some(window) = Window::new(path.buffer, path.start, path.length).filter(|_| path.is_clean)
            else {
                verdicts[record] = decide_one(matcher, path, &mut self.scratch);
                continue;
            };
            lane.records[count % BATCH_SIZE] = record as u32;
            lane.paths[count % BATCH_SIZE] = window;
            count += 1;
            if count == BATCH_SIZE {
                lane.count = count;
                lane.flush(verdicts);
                count = 0;
            }
        }
        lane.count = count;
    }

    #[inline]
    fn lane_of(&mut self, matcher: &'a Matcher) -> usize {
        let found = self.lanes.iter().position(|lane| std::ptr::eq(lane.matcher, matcher));
        found.unwrap_or_else(|| self.open_lane(matcher))
    }

    #[inline(never)]
    fn open_lane(&mut self, matcher: &'a Matcher) -> usize {
        if self.lanes.len() < LANES {
            self.lanes.push(Lane {
                matcher,
                count: 0,
                records: [0; BATCH_SIZE],
                paths: [Window::EMPTY; BATCH_SIZE],
            });
            return self.lanes.len() - 1;
        }
        self.evictions += 1;
        let lane = &mut self.lanes[self.evictions % LANES];
        lane.flush(self.verdicts);
        lane.matcher = matcher;
        self.evictions % LANES
    }
}

#[inline(never)]
fn decide_one(matcher: &Matcher, path: PathIn<'_>, scratch: &mut Vec<u8>) -> Verdict {
    matcher.decide(path.path(), scratch)
}

impl Drop for Lockstep<'_, '_> {
    fn drop(&mut self) {
        for lane in &mut self.lanes {
            lane.flush(self.verdicts);
        }
    }
}
