//! A survey's counts, by origin and by site.
//!
//! A *site* is a host without `www.`. Its http, https and www origins usually serve one file, so shares of
//! origins would count it up to four times. Where a site's origins disagree, the strictest answer counts.

use std::cmp::Reverse;
use std::fmt;

use foldhash::HashMap;

use super::Access;
use super::answers::{AgentAnswer, OriginAnswers};
use crate::bots::Bots;
use crate::engine::statistics::CaptureDates;
use crate::output::report::{purpose_rank, site_name};
use crate::robots::AgentSpec;
use crate::util::digest::{Digest, DigestMap};
use crate::util::sort::ColdSort;
use crate::util::words::{counted, number};

/// The kinds of access that count as a site's answer, from the most open to the strictest.
const ANSWERS: [Access; 5] =
    [Access::Unavailable, Access::Open, Access::Undecided, Access::Partial, Access::Blocked];

/// How many origins and sites give each agent each [`Access`]. It displays as one sentence.
#[derive(Clone, Debug)]
pub struct Shares {
    pub(super) origins: u64,
    /// How many sites have an answer. This is the denominator of every share.
    pub(super) sites: u64,
    /// The sites whose origins are all unreachable or unknown.
    pub(super) sites_without_answer: u64,
    /// The sites that block at least one of the agents.
    pub(super) sites_blocking: u64,
    /// The sites that disallow their home page to at least one of the agents.
    pub(super) sites_blocking_home: u64,
    /// The sites that refuse AI training to at least one of the agents.
    pub(super) sites_refusing_training: u64,
    pub(super) agents: Vec<AgentShares>,
    /// The file's answers, if one file was surveyed.
    pub(super) file: Option<OriginAnswers>,
    /// When the captures that applied were made.
    pub(super) captured: CaptureDates,
    pub(super) warnings: Vec<String>,
}

/// The counts for one agent.
#[derive(Clone, Debug, Default)]
pub(super) struct AgentShares {
    pub(super) name: String,
    /// The operator and purpose are empty if the agent is not in the table of bots.
    pub(super) operator: String,
    pub(super) purpose: String,
    /// Whether its operator says that robots.txt does not apply to it.
    pub(super) is_exempt: bool,
    /// How many origins, and how many sites, give the agent each [`Access`]. The access is the index.
    pub(super) origins: [u64; Access::ALL.len()],
    pub(super) sites: [u64; Access::ALL.len()],
    /// How many sites block the agent in a group that names it.
    pub(super) blocked_by_name: u64,
    pub(super) home_blocked: u64,
    pub(super) refusing_training: u64,
}

impl AgentShares {
    /// Says who runs the agent, and whether blocking it has any effect.
    pub(super) fn about(&self) -> String {
        if self.is_exempt {
            format!("{} (not bound by robots.txt)", self.operator).trim_start().to_owned()
        } else {
            self.operator.clone()
        }
    }
}

impl Shares {
    pub(super) fn new(agents: &[AgentSpec], bots: &Bots, warnings: Vec<String>) -> Self {
        let mut agent_shares = Vec::new();
        for spec in agents {
            let mut shares = AgentShares { name: spec.agent.name().to_owned(), ..AgentShares::default() };
            if let Some(bot) = bots.find(spec.agent.name()) {
                shares.operator = bot.operator().to_owned();
                shares.purpose = bot.purpose().to_owned();
                shares.is_exempt = bot.is_exempt;
            }
            agent_shares.push(shares);
        }
        Self {
            origins: 0,
            sites: 0,
            sites_without_answer: 0,
            sites_blocking: 0,
            sites_blocking_home: 0,
            sites_refusing_training: 0,
            agents: agent_shares,
            file: None,
            captured: CaptureDates::default(),
            warnings,
        }
    }

    /// Returns how many origins were surveyed, which is 1 for one file.
    pub fn origins(&self) -> u64 {
        self.origins
    }

    /// Returns how many origins give this access to the agent of this name.
    pub fn count(&self, agent: &str, access: Access) -> u64 {
        self.agent(agent).map_or(0, |shares| shares.origins[access as usize])
    }

    /// Returns how many sites have an answer. A site is a host without `www.`.
    pub fn sites(&self) -> u64 {
        self.sites
    }

    /// Returns how many of those sites give this access to the agent of this name.
    pub fn site_count(&self, agent: &str, access: Access) -> u64 {
        self.agent(agent).map_or(0, |shares| shares.sites[access as usize])
    }

    /// Returns the counts as JSON. For each agent, it has how many origins and sites give each access,
    /// and how many sites disallow their home page or refuse AI training.
    pub fn to_json(&self) -> String {
        let by_access = |counts: &[u64]| -> serde_json::Map<_, _> {
            Access::ALL
                .iter()
                .map(|&access| (access.as_str().to_owned(), counts[access as usize].into()))
                .collect()
        };
        let mut agents = serde_json::Map::new();
        for agent in &self.agents {
            let counts = serde_json::json!({
                "origins": by_access(&agent.origins),
                "sites": by_access(&agent.sites),
                "home_blocked": agent.home_blocked,
                "refusing_training": agent.refusing_training,
            });
            agents.insert(agent.name.clone(), counts);
        }
        serde_json::json!({
            "origins": self.origins,
            "sites": self.sites,
            "sites_without_answer": self.sites_without_answer,
            "agents": agents,
        })
        .to_string()
    }

    /// Returns what the user should know before relying on the answer.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Returns how many rows have this access, for all agents together.
    pub(super) fn rows_with(&self, access: Access) -> u64 {
        self.agents.iter().map(|agent| agent.origins[access as usize]).sum()
    }

    /// Returns whether any site gives any agent this access.
    pub(super) fn any_site_gives(&self, access: Access) -> bool {
        self.agents.iter().any(|agent| agent.sites[access as usize] > 0)
    }

    /// Groups the agents by purpose, the most blocked first. Each comes with its index in `agents`.
    pub(super) fn by_purpose(&self) -> Vec<(&str, Vec<(usize, &AgentShares)>)> {
        let mut agents: Vec<_> = self.agents.iter().enumerate().collect();
        agents.cold_sort_by_key(|(_, agent)| {
            let closed = [Access::Blocked, Access::Partial].map(|access| agent.sites[access as usize]);
            (purpose_rank(&agent.purpose), &agent.purpose, Reverse(closed))
        });
        let groups = agents.chunk_by(|(_, a), (_, b)| a.purpose == b.purpose);
        groups.map(|members| (members[0].1.purpose.as_str(), members.to_vec())).collect()
    }

    fn agent(&self, name: &str) -> Option<&AgentShares> {
        self.agents.iter().find(|agent| agent.name.eq_ignore_ascii_case(name))
    }

    /// Counts `count` sites that all give these answers to the agents.
    fn add_sites(&mut self, answers: &[SiteAnswer], count: u64) {
        if answers.iter().all(|answer| answer.strictness.is_none()) {
            self.sites_without_answer += count;
            return;
        }
        let count_if = |condition: bool| if condition { count } else { 0 };
        for (agent, answer) in self.agents.iter_mut().zip(answers) {
            agent.sites[answer.access() as usize] += count;
            agent.blocked_by_name += count_if(answer.is_blocked_by_name);
            agent.home_blocked += count_if(answer.blocks_home);
            agent.refusing_training += count_if(answer.refuses_training);
        }
        self.sites += count;
        self.sites_blocking += count_if(answers.iter().any(|answer| answer.access() == Access::Blocked));
        self.sites_blocking_home += count_if(answers.iter().any(|answer| answer.blocks_home));
        self.sites_refusing_training += count_if(answers.iter().any(|answer| answer.refuses_training));
    }
}

impl fmt::Display for Shares {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.file.is_none() {
            write!(f, "{} for ", counted(self.origins, "origin"))?;
        }
        let present = Access::ALL.into_iter().filter(|&access| self.rows_with(access) > 0);
        let totals: Vec<_> =
            present.map(|access| format!("{} {access}", number(self.rows_with(access)))).collect();
        write!(f, "{}: {}", counted(self.agents.len() as u64, "agent"), totals.join(", "))
    }
}

/// What a site's origins together say to one agent.
#[derive(Clone, Copy, Default, Eq, Hash, PartialEq)]
struct SiteAnswer {
    /// An index into [`ANSWERS`], or `None` if no origin has an answer.
    strictness: Option<u8>,
    is_blocked_by_name: bool,
    blocks_home: bool,
    refuses_training: bool,
}

impl SiteAnswer {
    fn add_origin(&mut self, answer: &AgentAnswer) {
        let Some(strictness) = ANSWERS.iter().position(|&access| access == answer.access) else { return };
        self.strictness = self.strictness.max(Some(strictness as u8));
        self.is_blocked_by_name |= answer.access == Access::Blocked && answer.is_by_name();
        self.blocks_home |= answer.allows_home == Some(false);
        self.refuses_training |= answer.allows_training == Some(false);
    }

    fn access(self) -> Access {
        self.strictness.map_or(Access::Unknown, |strictness| ANSWERS[usize::from(strictness)])
    }
}

/// Builds the [`Shares`] from one origin after another.
///
/// A site's origins do not arrive one after another, so every site must be remembered. Most sites give the
/// same answers as many others, so each distinct set of answers is stored once, and a site holds its
/// number.
pub(super) struct ShareCounter {
    shares: Shares,
    answers_of_site: DigestMap<u32>,
    distinct_answers: Vec<Vec<SiteAnswer>>,
    numbers: HashMap<Vec<SiteAnswer>, u32>,
}

impl ShareCounter {
    pub(super) fn new(shares: Shares) -> Self {
        Self {
            shares,
            answers_of_site: DigestMap::default(),
            distinct_answers: Vec::new(),
            numbers: HashMap::default(),
        }
    }

    pub(super) fn add(&mut self, origin: &str, answers: &OriginAnswers, captured: CaptureDates) {
        self.shares.origins += 1;
        self.shares.captured.merge(captured);
        let site = Digest::of(site_name(origin).as_bytes());
        let mut merged = match self.answers_of_site.get(&site) {
            Some(&number) => self.distinct_answers[number as usize].clone(),
            None => vec![SiteAnswer::default(); answers.agents.len()],
        };
        for (at, answer) in answers.agents.iter().enumerate() {
            self.shares.agents[at].origins[answer.access as usize] += 1;
            merged[at].add_origin(answer);
        }
        let number = *self.numbers.entry(merged).or_insert_with_key(|merged| {
            self.distinct_answers.push(merged.clone());
            self.distinct_answers.len() as u32 - 1
        });
        self.answers_of_site.insert(site, number);
    }

    pub(super) fn finish(mut self) -> Shares {
        let mut counts = vec![0; self.distinct_answers.len()];
        for &number in self.answers_of_site.values() {
            counts[number as usize] += 1;
        }
        for (answers, count) in self.distinct_answers.iter().zip(counts) {
            self.shares.add_sites(answers, count);
        }
        self.shares
    }
}
