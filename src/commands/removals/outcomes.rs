//! Sorts a job's records into outcomes that a reader who knows nothing of robots.txt can follow.

use std::cmp::Reverse;

use crate::engine::Summary;
use crate::engine::statistics::Statistics;
use crate::output::report::Slice;
use crate::util::reason::Reason;
use crate::util::sort::ColdSort;

/// What became of a record, broadly. Each has its own colour, and the page lists them in this order.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Fate {
    RefusedByName,
    RefusedGenerally,
    UseReserved,
    NoAnswer,
    NotWanted,
    KeptUnchecked,
    Kept,
}

impl Fate {
    pub(super) const ALL: [Self; 7] = [
        Self::RefusedByName,
        Self::RefusedGenerally,
        Self::UseReserved,
        Self::NoAnswer,
        Self::NotWanted,
        Self::KeptUnchecked,
        Self::Kept,
    ];

    /// Returns the CSS class that colours it.
    pub(super) fn tone(self) -> &'static str {
        self.slice(0).tone
    }

    pub(super) fn verb(self) -> &'static str {
        if matches!(self, Self::Kept | Self::KeptUnchecked) { "Kept:" } else { "Removed:" }
    }

    pub(super) fn slice(self, count: u64) -> Slice {
        let (tone, label) = match self {
            Self::RefusedByName => ("refused", "refused to a crawler by name"),
            Self::RefusedGenerally => ("general", "refused by a general rule"),
            Self::UseReserved => ("reserved", "use reserved"),
            Self::NoAnswer => ("doubtful", "removed for want of an answer"),
            Self::NotWanted => ("unwanted", "not wanted"),
            Self::KeptUnchecked => ("unchecked", "kept unchecked"),
            Self::Kept => ("kept", "kept"),
        };
        Slice { tone, label, count }
    }
}

/// A count of the records that have the same fate and the same cause.
pub(super) struct RecordOutcome {
    pub(super) fate: Fate,
    /// The end of a sentence that starts with [`Fate::verb`].
    pub(super) cause: &'static str,
    pub(super) count: u64,
}

/// Returns the outcomes that occurred, in the order of the page.
pub(super) fn outcomes(summary: &Summary, statistics: &Statistics) -> Vec<RecordOutcome> {
    let by_name = statistics.disallowed_by_name;
    let cause = "the site's robots.txt names a crawler and tells it not to fetch the page.";
    let mut outcomes = vec![RecordOutcome { fate: Fate::RefusedByName, cause, count: by_name }];
    for &reason in Reason::ALL {
        let (mut fate, cause) = explain(reason);
        let mut count = summary.count(reason);
        if reason == Reason::RobotsDisallow {
            count -= by_name;
        } else if reason == Reason::RobotsUnknown && statistics.settings.allows_unknown {
            fate = Fate::KeptUnchecked;
        }
        outcomes.push(RecordOutcome { fate, cause, count });
    }
    outcomes.retain(|outcome| outcome.count > 0);
    outcomes.cold_sort_by_key(|outcome| (outcome.fate, Reverse(outcome.count)));
    outcomes
}

fn explain(reason: Reason) -> (Fate, &'static str) {
    match reason {
        Reason::RobotsDisallow => (
            Fate::RefusedGenerally,
            "a general rule for all crawlers (*) in the site's robots.txt closes the page.",
        ),
        Reason::UsageReserved => (Fate::UseReserved, "the site declares that it may not be put to this use."),
        Reason::RobotsUnreachable => {
            (Fate::NoAnswer, "the site failed to serve its rules, which counts as a refusal.")
        }
        Reason::RobotsUnknown => (Fate::NoAnswer, "no usable copy of the site's robots.txt was at hand."),
        Reason::InvalidInput => (Fate::NoAnswer, "the record has no web address."),
        Reason::InvalidUrl => (Fate::NoAnswer, "its web address is malformed."),
        Reason::OutsideFixedOrigin => (Fate::NotWanted, "it is not a plain web address of a chosen site."),
        Reason::OutsideScope => (Fate::NotWanted, "it lies outside the chosen addresses."),
        Reason::Duplicate => (Fate::NotWanted, "an earlier record has the same address."),
        Reason::OverHostLimit => (Fate::NotWanted, "its host or domain had reached the limit."),
        Reason::InScope => (Fate::KeptUnchecked, "no robots.txt was consulted."),
        Reason::RobotsUnavailable => {
            (Fate::Kept, "the site has no robots.txt, which counts as no objection.")
        }
        Reason::RobotsAllow => (Fate::Kept, "the site's robots.txt allows it."),
    }
}
