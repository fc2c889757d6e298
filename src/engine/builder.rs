//! Collects the settings of a [`Sifter`], and loads its rules.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::proxies::Proxies;
use super::{CaptureTime, Fallback, Policy, RobotsFile, RuleSource, Sifter, advice, agents, robots_files};
use crate::bots::Bots;
use crate::collection::{Collection, LoadOptions, NoFileRule, RobotsSet};
use crate::robots::rule_file::{AgentSet, RuleFile};
use crate::robots::usage::{Source, Use};
use crate::robots::{Agent, AgentSpec, DEFAULT_LIMIT, Dialect, PrefixEngine, Robots};
use crate::url::scope::Scope;
use crate::url::{UrlDefaults, parse_setting};
use crate::util::error::{Error, Result};
use crate::util::pipeline::all_cores;
use crate::util::time::Time;

/// The name that selects the bots which collect training data.
const TRAINING_BOTS: &str = "@ai-training";

/// The rules that a builder was given, before they are loaded.
#[derive(Clone, Debug, Default)]
pub(crate) enum GivenRules {
    #[default]
    None,
    One(Robots),
    Many(RobotsSet),
}

/// The settings of a [`Sifter`]. With no settings, every http(s) URL is `in_scope`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SifterBuilder {
    pub(crate) rules: GivenRules,
    /// The files that were added one by one. If there are any, `rules` is `None`.
    robots_files: Vec<RobotsFile>,
    pub(crate) scope: Scope,
    /// The agents, each with the dialect that applies unless `dialect` is set.
    pub(crate) agents: Vec<AgentSpec>,
    /// The user's table of bots, if there is one.
    bots: Option<Bots>,
    has_training_bots: bool,
    pub(crate) dialect: Option<Dialect>,
    pub(crate) defaults: UrlDefaults,
    pub(crate) at: CaptureTime,
    pub(crate) uses: Vec<Use>,
    is_fetch_only: bool,
    /// Normally `@ai-training` implies `Use::AiTraining` and the reverse (see `with_implied_settings`).
    /// This turns that off, for a job that chooses its agents itself.
    pub(crate) implies_nothing: bool,
    /// Turns off the refusal of an agent that is a near miss of a known bot's name.
    pub(crate) accepts_any_spelling: bool,
    fallbacks: Vec<Fallback>,
    proxies: Proxies,
    /// Whether a collection's files keep their text once they are compiled.
    pub(crate) keeps_text: bool,
    allows_unknown: bool,
    skips_digests: bool,
    robots_limit: Option<usize>,
    threads: Option<NonZeroUsize>,
}

impl SifterBuilder {
    /// Applies one robots.txt to every URL in scope, in place of any rules given before.
    ///
    /// If the [scope](Self::scope) names no hosts, a [job](Sifter::job) fails when its records name
    /// more than one site. A scope with the domain `*` applies the file to every host.
    pub fn robots(mut self, robots: Robots) -> Self {
        self.rules = GivenRules::One(robots);
        self.robots_files.clear();
        self
    }

    /// Adds a robots.txt for one origin, or one that took effect at a certain time.
    ///
    /// A URL is `robots_unknown` if its origin has no file, or if its record is older than the
    /// origin's first file. A record without a time is judged by the latest file. A file given
    /// earlier with [`robots`](Self::robots) is kept, as the file that has always applied.
    pub fn add_robots(mut self, file: RobotsFile) -> Self {
        let is_for_everything = file.origins.is_empty() && file.since.is_none();
        match std::mem::take(&mut self.rules) {
            GivenRules::One(robots) => self.robots_files.push(RobotsFile::new(robots)),
            _ if is_for_everything && self.robots_files.is_empty() => return self.robots(file.robots),
            _ => {}
        }
        self.robots_files.push(file);
        self
    }

    /// Applies each origin's own robots.txt from a collection, in place of any rules given before.
    pub fn robots_from(mut self, set: RobotsSet) -> Self {
        self.rules = GivenRules::Many(set);
        self.robots_files.clear();
        self
    }

    /// Sets which URLs the crawl covers.
    pub fn scope(mut self, scope: Scope) -> Self {
        self.scope = scope;
        self
    }

    /// Adds an agent. A URL is eligible only if every agent is allowed. The default agent is `*`.
    pub fn agent(mut self, agent: Agent) -> Self {
        self.agents.push(AgentSpec { agent, dialect: Dialect::default() });
        self
    }

    /// Uses this table of bots in place of the built-in one. Call it before [`bot`](Self::bot).
    pub fn bots(mut self, bots: Bots) -> Self {
        self.bots = Some(bots);
        self
    }

    /// Adds a known bot with its documented fallbacks, or all the bots of a purpose such as
    /// `@ai-training`. That purpose also [asks about](Self::use_for) AI training, unless
    /// [`fetch_only`](Self::fetch_only) is set.
    ///
    /// # Errors
    ///
    /// Fails if the table has no such bot or purpose.
    pub fn bot(mut self, name: &str) -> Result<Self> {
        for bot in self.bots.get_or_insert_with(Bots::built_in).select(name)? {
            self.agents.push(AgentSpec { agent: bot.agent().clone(), dialect: bot.dialect() });
        }
        self.has_training_bots |= name.eq_ignore_ascii_case(TRAINING_BOTS);
        Ok(self)
    }

    /// Sets the dialect of all agents. By default, Google's [bots](Self::bot) read robots.txt as
    /// Google's parser does, and all other agents as RFC 9309 says.
    pub fn dialect(mut self, dialect: Dialect) -> Self {
        self.dialect = Some(dialect);
        self
    }

    /// Sets the URL that relative URLs are resolved against.
    ///
    /// # Errors
    ///
    /// Fails unless it is an http(s) URL.
    pub fn base(mut self, url: &str) -> Result<Self> {
        self.defaults.base = Some(parse_setting("base", url)?);
        Ok(self)
    }

    /// Sets the scheme of text such as `example.com/page`. It is `https` by default, and `none`
    /// makes such text invalid.
    ///
    /// # Errors
    ///
    /// Fails unless the scheme is `https`, `http` or `none`.
    pub fn default_scheme(mut self, scheme: &str) -> Result<Self> {
        self.defaults.scheme = match scheme {
            "https" => Some("https"),
            "http" => Some("http"),
            "none" => None,
            _ => {
                return Err(Error::setting(format!(
                    "the default scheme {scheme:?} is not https, http or none"
                )));
            }
        };
        Ok(self)
    }

    /// Asks about a use of the content. A URL whose site reserves any use that is asked about is
    /// `usage_reserved`, and not eligible.
    ///
    /// If no agent or bot is given, [`Use::AiTraining`] also adds the bots of `@ai-training`,
    /// because many sites opt out by blocking those.
    pub fn use_for(mut self, purpose: Use) -> Self {
        if !self.uses.contains(&purpose) {
            self.uses.push(purpose);
        }
        self
    }

    /// Asks only whether a URL may be fetched. Without this, choosing the bots of `@ai-training` also
    /// checks the sites' opt-outs from AI training.
    pub fn fetch_only(mut self) -> Self {
        self.is_fetch_only = true;
        self
    }

    /// Adds a related origin to try when the collection has no capture of a URL's own origin.
    /// Without a fallback such a URL is `robots_unknown`, which is right for a crawler.
    pub fn fallback(mut self, fallback: Fallback) -> Self {
        self.fallbacks.push(fallback);
        self
    }

    /// Sets whether a URL is eligible when the collection lacks its origin. By default it is not.
    pub fn allow_unknown(mut self, allow: bool) -> Self {
        self.allows_unknown = allow;
        self
    }

    /// Chooses among an origin's dated captures. A time such as `2026-01-01T00:00:00Z` selects the
    /// latest capture at or before it, and `record` does so for each record's own time. By default
    /// the latest capture of all applies.
    ///
    /// # Errors
    ///
    /// Fails if the text is neither `record` nor a time.
    pub fn at(mut self, time: &str) -> Result<Self> {
        self.at = if time == "record" {
            CaptureTime::Record
        } else {
            CaptureTime::Time(Time::parse(time.as_bytes()).ok_or_else(|| {
                Error::setting(format!("the time {time:?} is neither `record` nor like 2026-01-01T00:00:00Z"))
            })?)
        };
        Ok(self)
    }

    /// Trusts the X-Forwarded-For header of requests from a range such as `10.0.0.0/8`, or from the ranges
    /// that a file lists. The `ip` column then holds the client behind those proxies.
    ///
    /// # Errors
    ///
    /// Fails if the argument is neither a range nor a readable list of ranges.
    pub fn trusted_proxies(mut self, range_or_file: impl AsRef<Path>) -> Result<Self> {
        self.proxies.add(range_or_file.as_ref())?;
        Ok(self)
    }

    /// Sets how many bytes of each robots.txt in a collection are read. The rest is ignored. The default is
    /// 512,000.
    pub fn robots_limit(mut self, bytes: usize) -> Self {
        self.robots_limit = Some(bytes);
        self
    }

    /// Sets whether the SHA-256 digest of each file in a collection is computed, as it is by default.
    /// Without digests a collection loads faster, and the column `robots_sha256` is empty.
    pub fn robots_digests(mut self, wanted: bool) -> Self {
        self.skips_digests = !wanted;
        self
    }

    /// Sets how many threads load a collection and run a [job](Sifter::job). The default is one for
    /// each core.
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Returns the size limit, in bytes, for each robots.txt in a collection.
    pub(crate) fn limit(&self) -> usize {
        self.robots_limit.unwrap_or(DEFAULT_LIMIT)
    }

    pub(crate) fn thread_count(&self) -> NonZeroUsize {
        self.threads.unwrap_or_else(all_cores)
    }

    /// Returns whether a path with no origin can be judged. It can if the same rules apply to every
    /// host, and the scope takes every URL.
    pub(crate) fn takes_bare_paths(&self) -> bool {
        let files = &self.robots_files;
        let serves_any_host = matches!(self.rules, GivenRules::One(_))
            || (!files.is_empty() && files.iter().all(|file| file.origins.is_empty()));
        serves_any_host && self.scope.is_unlimited()
    }

    /// Fails if an agent is a near miss of a known bot's name.
    pub(crate) fn check_agents(&self) -> Result<()> {
        if self.accepts_any_spelling {
            return Ok(());
        }
        self.agents.iter().try_for_each(|spec| agents::check_spelling(&spec.agent, self.bots.as_ref()))
    }

    /// Returns the agents with their final dialects, or `*` if no agent was given.
    pub(crate) fn chosen_agents(&self) -> Vec<AgentSpec> {
        let mut agents = self.agents.clone();
        if agents.is_empty() {
            agents.push(AgentSpec::default());
        }
        for agent in &mut agents {
            agent.dialect = self.dialect.unwrap_or(agent.dialect);
        }
        agents
    }

    /// Loads the rules. The files of a collection are compiled later, when they are first needed.
    ///
    /// # Errors
    ///
    /// Fails if a file of the collection is missing, is truncated or is not in a collection's format. A
    /// single broken capture is only a [warning](Sifter::warnings). It also fails if an agent is a near
    /// miss of a known bot, such as `GPTBot 1.2`, which would silently get the `*` group.
    pub fn build(mut self) -> Result<Sifter> {
        self.check_agents()?;
        self = self.with_implied_settings()?;
        let agents = self.chosen_agents();
        let mut warnings = [self.scope.warnings().to_vec(), advice::on_agents(&agents)].concat();
        let keeps_text = self.keeps_text || !matches!(self.rules, GivenRules::Many(_));
        let agent_set = Arc::new(AgentSet::new(agents, self.uses.clone(), keeps_text));
        let rules = self.load_rules(&agent_set, &mut warnings)?;

        let files = &self.robots_files;
        let has_dated_files = files.iter().any(|file| file.since.is_some());
        let policy = Policy {
            rules,
            agent_set,
            takes_bare_paths: self.takes_bare_paths(),
            at: if self.at == CaptureTime::Latest && has_dated_files { CaptureTime::Record } else { self.at },
            file_origins: files.iter().flat_map(|file| file.origins.clone()).collect(),
            has_files_for_any_origin: files.iter().any(|file| file.origins.is_empty()),
            scope: self.scope,
            defaults: self.defaults,
            allows_unknown: self.allows_unknown,
            fallbacks: self.fallbacks,
            proxies: self.proxies,
            bots: self.bots,
            dialect: self.dialect,
            bot_identifier: OnceLock::new(),
        };
        Ok(Sifter { policy, threads: self.threads, warnings })
    }

    /// Some sites opt out of AI training by blocking its bots, and others by a usage signal. Asking
    /// about only one of the two would miss opt-outs, so each implies the other.
    fn with_implied_settings(self) -> Result<Self> {
        if self.is_fetch_only && !self.uses.is_empty() {
            return Err(Error::setting(
                "--use none asks about fetching alone, so it cannot go with another use",
            ));
        }
        if self.is_fetch_only || self.implies_nothing {
            Ok(self)
        } else if self.has_training_bots {
            Ok(self.use_for(Use::AiTraining))
        } else if self.agents.is_empty() && self.uses.contains(&Use::AiTraining) {
            self.bot(TRAINING_BOTS)
        } else {
            Ok(self)
        }
    }

    fn load_rules(&self, agent_set: &Arc<AgentSet>, warnings: &mut Vec<String>) -> Result<RuleSource> {
        let options = LoadOptions {
            agent_set: Some(agent_set.clone()),
            no_file_rule: if self.uses.is_empty() {
                NoFileRule::AnyClientError
            } else {
                NoFileRule::NotFoundOnly
            },
            wants_tdm: Source::TdmReservation.speaks_of(&self.uses),
            wants_digests: !self.skips_digests,
            decides_without_capture: self.allows_unknown || !self.fallbacks.is_empty(),
            ..LoadOptions::new(self.limit(), self.thread_count())
        };
        let collection = match &self.rules {
            GivenRules::None if self.robots_files.is_empty() => return Ok(RuleSource::None),
            GivenRules::None => {
                for file in &self.robots_files {
                    warnings.extend(advice::on_robots(&file.robots, &[]));
                }
                // Each file was already truncated to its own size limit when it was read, so apply no
                // further one.
                let set = robots_files::to_captures(&self.robots_files)?;
                Collection::load(&set, LoadOptions { limit: Robots::LARGEST_LIMIT, ..options })?
            }
            GivenRules::One(robots) => {
                warnings.extend(advice::on_robots(robots, &agent_set.agents));
                // This file will decide every URL, so its indexes are always worth building.
                let file = RuleFile::new(robots.clone());
                for ruleset in file.compiled(agent_set).rulesets() {
                    ruleset.matcher.build_index(PrefixEngine::default());
                }
                return Ok(RuleSource::One(Arc::new(file)));
            }
            GivenRules::Many(set) => Collection::load(set, options)?,
        };
        warnings.extend(collection.warnings());
        Ok(RuleSource::Many(Box::new(collection)))
    }
}
