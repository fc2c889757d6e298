//! Finds the busiest of the bots that are not in the table.
//!
//! A log can name any number of bots, so the second pass counts only a few URLs, sections and the like for
//! most unlisted bots. The busiest get the same limits as a listed bot, because their figures matter most.

use std::cmp::Reverse;

use foldhash::HashSet;

use crate::commands::audit::registry::AuditedBot;
use crate::commands::audit::tally::{BotLabel, BoundedMap, MAX_UNLISTED_BOTS, Merge};
use crate::util::sort::ColdSort;

const MAX_BUSY_BOTS: usize = 20;

/// How many requests each unlisted bot made.
pub(crate) struct UnlistedRequests(BoundedMap<BotLabel, u64>);

/// The busiest unlisted bots.
pub(crate) struct BusyBots(HashSet<BotLabel>);

impl Default for UnlistedRequests {
    fn default() -> Self {
        Self(BoundedMap::new(MAX_UNLISTED_BOTS))
    }
}

impl UnlistedRequests {
    pub(crate) fn add(&mut self, bot: &AuditedBot, requests: usize) {
        if bot.claimed.table_index.is_none()
            && let Some(count) = self.0.entry(bot.label.clone(), || 0, drop)
        {
            *count += requests as u64;
        }
    }

    pub(crate) fn finish(self) -> BusyBots {
        let mut bots = self.0.finish(drop).entries;
        bots.cold_sort_by_key(|&(_, requests)| Reverse(requests));
        BusyBots(bots.into_iter().take(MAX_BUSY_BOTS).map(|(label, _)| label).collect())
    }
}

impl Merge for UnlistedRequests {
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0, drop);
    }
}

impl BusyBots {
    pub(crate) fn contains(&self, bot: &AuditedBot) -> bool {
        self.0.contains(&bot.label)
    }
}
