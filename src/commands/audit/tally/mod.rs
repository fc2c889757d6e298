//! Counts of the graded requests.
//!
//! Each worker thread has its own [`Tallies`], so no lock is taken, and they are merged at the end.
//! Every count comes out the same however the requests were ordered and divided among the workers.

mod applied_files;
mod bot_statistics;
mod bounded_map;
mod days;
mod pace;
mod rule_hits;
mod rule_uses;
mod spans;
mod timeline;
mod top_counts;
mod totals;
mod traffic;
mod urls;

use std::collections::BTreeMap;

pub(crate) use self::applied_files::AppliedFile;
pub(crate) use self::bot_statistics::{BotSums, BotTally, KeyedTraffic};
pub(crate) use self::bounded_map::{BotLabel, BoundedMap};
pub(crate) use self::days::{DayCounts, Days, day_of};
pub(crate) use self::pace::{Burst, MAX_PACED_ORIGINS};
pub(crate) use self::rule_uses::{RuleContext, RuleUse, RuleUses};
pub(crate) use self::timeline::{PeriodCounts, TimelineReport, TrafficKind};
pub(crate) use self::top_counts::{Counter, Ranking, TopCounts, shortened};
pub(crate) use self::totals::{MAX_UNLISTED_BOTS, OriginTraffic, Tallies};
pub(crate) use self::traffic::Traffic;
pub(crate) use self::urls::{Sighting, TopUrls};

/// A total that can be built in parts, in any order.
pub(crate) trait Merge {
    /// Adds `other` to this total.
    fn merge(&mut self, other: Self);
}

impl Merge for u64 {
    fn merge(&mut self, other: Self) {
        *self += other;
    }
}

impl Merge for () {
    fn merge(&mut self, (): Self) {}
}

impl<T: Merge> Merge for Option<T> {
    fn merge(&mut self, other: Self) {
        match (self.as_mut(), other) {
            (Some(ours), Some(theirs)) => ours.merge(theirs),
            (None, theirs) => *self = theirs,
            (Some(_), None) => {}
        }
    }
}

/// Merges the value of each key of `other` into the value of that key in `map`.
pub(crate) fn merge_maps<K: Ord, V: Merge + Default>(map: &mut BTreeMap<K, V>, other: BTreeMap<K, V>) {
    for (key, value) in other {
        map.entry(key).or_default().merge(value);
    }
}

/// The least and the greatest of some values.
#[derive(Clone, Debug)]
pub(crate) struct Extremes<T>(pub(crate) Option<(T, T)>);

impl<T> Default for Extremes<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Clone + Ord> Extremes<T> {
    #[inline]
    pub(crate) fn add(&mut self, value: &T) {
        match &mut self.0 {
            None => self.0 = Some((value.clone(), value.clone())),
            Some((least, _)) if value < least => least.clone_from(value),
            Some((_, greatest)) if value > greatest => greatest.clone_from(value),
            Some(_) => {}
        }
    }

    pub(crate) fn least(&self) -> Option<T> {
        self.0.as_ref().map(|(least, _)| least.clone())
    }

    pub(crate) fn greatest(&self) -> Option<T> {
        self.0.as_ref().map(|(_, greatest)| greatest.clone())
    }

    /// The value, if all the values were equal.
    pub(crate) fn only(&self) -> Option<T> {
        self.least().filter(|least| self.greatest().as_ref() == Some(least))
    }
}

impl<T: Clone + Ord> Merge for Extremes<T> {
    fn merge(&mut self, other: Self) {
        if let Some((least, greatest)) = &other.0 {
            self.add(least);
            self.add(greatest);
        }
    }
}
