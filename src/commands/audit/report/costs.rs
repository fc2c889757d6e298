//! What the bots cost, by purpose, operator and origin, and which other clients came.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::bot::BotReport;
use crate::commands::audit::facts::LogQuality;
use crate::commands::audit::tally::{Merge, OriginTraffic, Ranking, Traffic};
use crate::util::sort::ColdSort;

/// Stands for the purpose and the operator of a bot that is not in the table.
pub(crate) const UNKNOWN: &str = "unknown";

/// The requests of some bots, without impostors'.
#[derive(Debug, Serialize)]
pub(crate) struct Cost {
    /// The purpose, operator or origin. It is `None` for the origin of a log that has only paths.
    pub(crate) name: Option<String>,
    pub(crate) requests: u64,
    pub(crate) bytes: Option<u64>,
    pub(crate) violations: u64,
    #[serde(skip)]
    pub(crate) traffic: Traffic,
}

/// What an operator's bots took, beside the visitors that the operator sent.
#[derive(Debug, Serialize)]
pub(crate) struct OperatorCost {
    #[serde(flatten)]
    pub(crate) cost: Cost,
    /// Other clients' requests whose referrer is the operator's search or chat site.
    pub(crate) referrals: u64,
}

/// A User-Agent header that names no bot.
#[derive(Debug, Serialize)]
pub(crate) struct OtherClient {
    user_agent: Option<String>,
    requests: u64,
}

impl Cost {
    fn new(name: &str, traffic: Traffic, violations: u64, quality: &LogQuality) -> Self {
        Self {
            name: if name.is_empty() { None } else { Some(name.to_owned()) },
            requests: traffic.requests,
            bytes: quality.has_sizes.then_some(traffic.bytes),
            violations,
            traffic,
        }
    }

    /// Sums the bots that have the same `group`. The group with the most requests comes first.
    pub(crate) fn by_group(
        bots: &[BotReport],
        quality: &LogQuality,
        group: impl Fn(&BotReport) -> Option<&str>,
    ) -> Vec<Self> {
        let mut groups: BTreeMap<&str, (Traffic, u64)> = BTreeMap::new();
        for bot in bots.iter().filter(|bot| bot.own_requests() > 0) {
            let (traffic, violations) = groups.entry(group(bot).unwrap_or(UNKNOWN)).or_default();
            traffic.merge(bot.traffic);
            *violations += bot.violations();
        }
        let mut costs: Vec<_> = groups
            .into_iter()
            .map(|(name, (traffic, violations))| Self::new(name, traffic, violations, quality))
            .collect();
        costs.cold_sort_by_key(|cost| Reverse((cost.requests, cost.bytes)));
        costs
    }

    pub(crate) fn of_origins(origins: Ranking<OriginTraffic>, quality: &LogQuality) -> Vec<Self> {
        let cost = |(name, counts): (String, OriginTraffic)| {
            Self::new(&name, counts.traffic, counts.violations, quality)
        };
        origins.entries.into_iter().map(cost).collect()
    }

    pub(crate) fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(UNKNOWN)
    }
}

impl OperatorCost {
    /// The operators that sent visitors but no crawler come last.
    pub(crate) fn list(
        bots: &[BotReport],
        quality: &LogQuality,
        mut referrals: BTreeMap<&str, u64>,
    ) -> Vec<Self> {
        let mut operators = Vec::new();
        for cost in Cost::by_group(bots, quality, |bot| bot.operator.as_deref()) {
            operators.push(Self { referrals: referrals.remove(cost.name()).unwrap_or(0), cost });
        }
        for (name, referrals) in referrals {
            operators.push(Self { cost: Cost::new(name, Traffic::default(), 0, quality), referrals });
        }
        operators
    }
}

impl OtherClient {
    pub(crate) fn new((user_agent, requests): (String, u64)) -> Self {
        Self { user_agent: if user_agent.is_empty() { None } else { Some(user_agent) }, requests }
    }
}
