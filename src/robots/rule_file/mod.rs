//! A robots.txt that is compiled for the agents of one sifter. Its text is kept only if the job needs it.

mod agent_set;
mod any_agent;

use std::sync::OnceLock;

pub(crate) use self::agent_set::{AgentSet, CompiledRules, Ruleset};
use self::any_agent::MatchersByName;
pub(crate) use crate::robots::groups::ChosenGroup;
use crate::robots::lines::within_limit;
use crate::robots::{AgentSpec, Dialect, LARGEST_LIMIT, Matcher, Robots};

/// A robots.txt that belongs to one sifter, and so is always asked about the same [`AgentSet`].
#[derive(Debug)]
pub(crate) struct RuleFile {
    compiled: OnceLock<CompiledRules>,
    /// This is boxed because most files of a large collection do not keep their text.
    kept: Option<Box<KeptText>>,
}

/// A file's text, and the matchers that have been made from it for agents outside the agent set.
#[derive(Debug)]
struct KeptText {
    robots: Robots,
    rfc9309: OnceLock<Box<MatchersByName>>,
    google: OnceLock<Box<MatchersByName>>,
}

impl RuleFile {
    /// Keeps the file's text, and compiles it on first use.
    pub(crate) fn new(robots: Robots) -> Self {
        let kept = KeptText { robots, rfc9309: OnceLock::new(), google: OnceLock::new() };
        Self { compiled: OnceLock::new(), kept: Some(Box::new(kept)) }
    }

    /// Takes the first `limit` bytes of a body that a collection is loading.
    ///
    /// Unless the agent set [keeps text](AgentSet::keeps_text), the file is compiled at once and its
    /// text is never copied. The compiled rules are smaller than the text, since they leave out
    /// comments, keys and other agents' groups. Compiling now is also quicker than compiling later,
    /// because the body is still in the processor's cache.
    pub(crate) fn for_agents(body: &[u8], limit: usize, agent_set: &AgentSet) -> Self {
        if agent_set.keeps_text {
            return Self::new(Robots::with_limit(body, limit));
        }
        let (body, _) = within_limit(body, limit.min(LARGEST_LIMIT));
        Self { compiled: OnceLock::from(CompiledRules::new(body, agent_set)), kept: None }
    }

    /// The rules for the sifter's own agents.
    #[inline]
    pub(crate) fn compiled(&self, agent_set: &AgentSet) -> &CompiledRules {
        self.compiled.get_or_init(|| CompiledRules::new(self.kept().robots.body(), agent_set))
    }

    /// The file's text, which must have been kept.
    pub(crate) fn robots(&self) -> Robots {
        self.kept().robots.clone()
    }

    /// The rules for any agent, such as one that turns up in a log. The text must have been kept.
    #[inline]
    pub(crate) fn matcher_for(&self, spec: &AgentSpec) -> &Matcher {
        let kept = self.kept();
        let matchers = match spec.dialect {
            Dialect::Rfc9309 => &kept.rfc9309,
            Dialect::Google => &kept.google,
        };
        let matchers = matchers.get_or_init(|| Box::new(MatchersByName::new(&kept.robots, spec.dialect)));
        matchers.get(&spec.agent, &kept.robots)
    }

    fn kept(&self) -> &KeptText {
        self.kept.as_deref().expect("a job that reads a file's text sets `keeps_text`")
    }

    /// Roughly how much memory the file holds now, for a cache to weigh it by.
    #[cfg(feature = "index")]
    pub(crate) fn heap_bytes(&self) -> usize {
        let text = self.kept.as_ref().map_or(0, |kept| size_of::<KeptText>() + kept.robots.body().len());
        size_of::<Self>() + text + self.compiled.get().map_or(0, CompiledRules::heap_bytes)
    }
}
