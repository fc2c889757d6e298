//! The stage that tells which bot made each request of a server's log, from its User-Agent header.
//!
//! Reading a header is slow, and a log repeats a few thousand headers. So each worker caches the
//! headers that it has read, and groups a batch's records by header. Whatever depends only on the
//! header is then done once for each group.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::decisions::{Decisions, OriginRun};
use crate::bots::{BotClaim, BotDirectory, Bots, Names, Profile};
use crate::robots::rule_file::RuleFile;
use crate::robots::rules::NO_RULE;
use crate::robots::{AgentSpec, Dialect, Matcher, Robots, Verdict};
use crate::url::UrlPath;
use crate::util::digest::Digest;
use crate::util::reason::Detail;

/// How many headers a worker caches before it empties its cache.
const MAX_CACHED_HEADERS: usize = 7000;
/// The group number of a record that was left out.
const NO_GROUP: u32 = u32::MAX;

/// The bot that a client claims to be, with the ways in which that bot may read robots.txt.
#[derive(Debug)]
#[cfg_attr(not(feature = "reports"), allow(dead_code))]
pub(crate) struct ClaimedBot {
    /// The bot's row of the table. A bot outside the table gets a row made up from its name.
    pub(crate) profile: Profile,
    /// The position of the bot in the table, if it is listed there.
    pub(crate) table_index: Option<usize>,
    /// For a bot outside the table, the position in the table of a related bot whose settings it inherits.
    pub(crate) relative_index: Option<usize>,
    /// Whether the client counts as a bot only because it gives a name and a contact address.
    pub(crate) is_known_by_contact: bool,
    /// The agent and dialect with which the bot chooses its group in a robots.txt.
    pub(crate) agent: AgentSpec,
    /// Other agents whose group the bot may obey instead. A path that any of them allows is allowed.
    pub(crate) aliases: Vec<AgentSpec>,
}

impl ClaimedBot {
    /// `dialect` overrides the dialect of the bot's operator.
    fn new(profile: Profile, dialect: Option<Dialect>) -> Self {
        let dialect = dialect.unwrap_or(profile.dialect());
        Self {
            agent: AgentSpec { agent: profile.agent().clone(), dialect },
            aliases: profile.aliases().map(|agent| AgentSpec { agent, dialect }).collect(),
            profile,
            table_index: None,
            relative_index: None,
            is_known_by_contact: false,
        }
    }

    /// Judges one path by `file`. [`HeaderGroups::judge`] is faster for a whole batch.
    #[cfg(feature = "reports")]
    pub(crate) fn judge<'b>(
        &'b self,
        file: &'b RuleFile,
        path: UrlPath<'_>,
        index_budget: &AtomicUsize,
        scratch: &mut Vec<u8>,
    ) -> BotVerdict<'b> {
        let matcher = file.matcher_for(&self.agent);
        matcher.index_after(1, index_budget);
        let own = BotVerdict { matcher, verdict: matcher.decide(path, scratch) };
        if own.verdict.allows() {
            own
        } else {
            self.allowing_alias(file, path, index_budget, scratch).unwrap_or(own)
        }
    }

    /// Returns the verdict of the first alias that allows `path`, if any does.
    fn allowing_alias<'b>(
        &'b self,
        file: &'b RuleFile,
        path: UrlPath<'_>,
        index_budget: &AtomicUsize,
        scratch: &mut Vec<u8>,
    ) -> Option<BotVerdict<'b>> {
        for agent in &self.aliases {
            let matcher = file.matcher_for(agent);
            matcher.index_after(1, index_budget);
            let verdict = matcher.decide(path, scratch);
            if verdict.allows() {
                return Some(BotVerdict { matcher, verdict });
            }
        }
        None
    }
}

/// What a robots.txt says to the bot that made a request.
#[derive(Clone, Copy)]
pub(crate) struct BotVerdict<'b> {
    /// The rules for the bot's own agent, or for the alias that allowed the request.
    pub(crate) matcher: &'b Matcher,
    pub(crate) verdict: Verdict,
}

/// Reads User-Agent headers. All the workers of a run share one.
#[derive(Debug)]
pub(crate) struct BotIdentifier {
    listed: Vec<Arc<ClaimedBot>>,
    /// `None` if every request is known to come from the only listed bot.
    directory: Option<BotDirectory>,
    dialect: Option<Dialect>,
    /// If set, these names count as bots in place of the names in each origin's robots.txt.
    fixed_names: Option<AgentNames>,
}

impl BotIdentifier {
    /// Creates the identifier for a server's log, in which each request's header names its bot.
    pub(crate) fn by_header(bots: &Bots, dialect: Option<Dialect>) -> Self {
        let mut listed = Vec::new();
        for (index, profile) in bots.profiles().iter().enumerate() {
            listed.push(Arc::new(ClaimedBot {
                table_index: Some(index),
                ..ClaimedBot::new(profile.clone(), dialect)
            }));
        }
        Self { listed, directory: Some(BotDirectory::new(bots)), dialect, fixed_names: None }
    }

    /// Creates the identifier for a crawler's own log, in which one bot made every request.
    #[cfg(feature = "reports")]
    pub(crate) fn only(profile: Profile, dialect: Option<Dialect>) -> Self {
        let bot = ClaimedBot { table_index: Some(0), ..ClaimedBot::new(profile, dialect) };
        Self { listed: vec![Arc::new(bot)], directory: None, dialect, fixed_names: None }
    }

    /// Treats every agent that these files name as a bot. By default, only the agents in the
    /// robots.txt that governs a request are added to the table's bots.
    pub(crate) fn with_names_of(mut self, files: &[Robots]) -> Self {
        self.fixed_names = Some(AgentNames::of(files));
        self
    }

    /// The bots of the table, in its order.
    #[cfg(feature = "reports")]
    pub(crate) fn listed(&self) -> &[Arc<ClaimedBot>] {
        &self.listed
    }

    /// Returns the bot that a client would be taken for if it gave `name`, which is not in the table.
    #[cfg(feature = "reports")]
    pub(crate) fn unlisted(&self, name: &str) -> Option<Arc<ClaimedBot>> {
        let (profile, relative_index) = self.directory.as_ref()?.unlisted(name, None);
        Some(Arc::new(ClaimedBot { relative_index, ..ClaimedBot::new(profile, self.dialect) }))
    }

    /// Returns the bot that `header` names. It is too slow to call for every record.
    pub(crate) fn identify(&self, header: &[u8], method: &[u8], names: &Names) -> Option<Arc<ClaimedBot>> {
        let Some(directory) = &self.directory else { return Some(self.listed[0].clone()) };
        let claim = directory.claim(header, names);
        let (name, imitates) = match claim {
            Some(BotClaim::Listed(index)) => return Some(self.listed[index].clone()),
            Some(BotClaim::Unlisted { name, imitates }) => (name, imitates),
            None if is_fetch(method) => (directory.contact_name(header)?, None),
            None => return None,
        };
        let (profile, relative_index) = directory.unlisted(name, imitates);
        let is_known_by_contact = claim.is_none();
        Some(Arc::new(ClaimedBot {
            relative_index,
            is_known_by_contact,
            ..ClaimedBot::new(profile, self.dialect)
        }))
    }
}

/// Returns whether a request is a GET or a HEAD. A request with no logged method is assumed to be one.
#[inline]
fn is_fetch(method: &[u8]) -> bool {
    matches!(method, b"GET" | b"HEAD" | b"")
}

/// The agents that some robots.txt files name. A client that sends such a name counts as a bot,
/// even if the table does not list it.
#[derive(Debug)]
struct AgentNames {
    names: Names,
    /// Files that name the same agents have the same key, and so share their cached headers. The key seeds the
    /// headers' hashes. It differs from one process to the next, so nobody can prepare headers that collide.
    key: u64,
}

impl AgentNames {
    fn of(files: &[Robots]) -> Self {
        let mut values = Vec::new();
        for robots in files {
            robots.parsed_robots(Dialect::Rfc9309, |parsed| {
                values.extend(parsed.agents.iter().map(|agent| agent.line.value.to_vec()));
            });
        }
        Self {
            names: values.iter().map(Vec::as_slice).collect(),
            key: Digest::of(&values.join(&b'\n')).spare_bits(),
        }
    }
}

/// The records of one batch that have the same User-Agent header.
pub(crate) struct HeaderGroup<Note> {
    /// `None` if the header names no bot, as a browser's does.
    pub(crate) bot: Option<Arc<ClaimedBot>>,
    /// What the caller worked out from the header when it was first read.
    pub(crate) note: Note,
    /// The group's part of [`HeaderGroups::sorted_records`].
    records: Range<usize>,
}

struct CachedHeader<Note> {
    bot: Option<Arc<ClaimedBot>>,
    note: Note,
    /// The number of the last batch that had this header. `group` is the header's group in that batch, so
    /// it is stale unless this is the current batch.
    last_batch: u64,
    group: u32,
}

/// One worker's header cache, and its current batch grouped by header.
pub(crate) struct HeaderGroups<Note = ()> {
    cache: HashMap<u64, CachedHeader<Note>>,
    /// The agents that each robots.txt names, by the file's id. The key `None` is for origins with no file.
    names_by_file: HashMap<Option<u64>, AgentNames>,
    batch_number: u64,
    groups: Vec<HeaderGroup<Note>>,
    /// For each record, the number of its group.
    group_numbers: Vec<u32>,
    /// The records that have a group, sorted by group.
    sorted_records: Vec<usize>,
}

impl<Note> Default for HeaderGroups<Note> {
    fn default() -> Self {
        Self {
            cache: HashMap::default(),
            names_by_file: HashMap::default(),
            batch_number: 0,
            groups: Vec::new(),
            group_numbers: Vec::new(),
            sorted_records: Vec::new(),
        }
    }
}

impl<Note: Clone> HeaderGroups<Note> {
    /// Groups a batch's records by header, in place of the previous batch's.
    ///
    /// `keep` is called for each record, in order, and a record for which it returns false gets no
    /// group. `annotate` is called for a header that is not in the cache, and gives its note.
    pub(crate) fn gather(
        &mut self,
        identifier: &BotIdentifier,
        decisions: &Decisions<'_>,
        mut keep: impl FnMut(usize) -> bool,
        mut annotate: impl FnMut(&[u8], Option<&Arc<ClaimedBot>>) -> Note,
    ) {
        self.batch_number += 1;
        self.groups.clear();
        self.group_numbers.clear();
        self.group_numbers.resize(decisions.len(), NO_GROUP);
        if self.cache.len() >= MAX_CACHED_HEADERS || self.names_by_file.len() >= MAX_CACHED_HEADERS {
            self.cache.clear();
            self.names_by_file.clear();
        }
        for run in decisions.origin_runs() {
            let agents = agent_names(&mut self.names_by_file, identifier, decisions, run);
            for record in run.records.clone().filter(|&record| keep(record)) {
                let fields = decisions.records.fields(record);
                let text = fields.user_agent;
                // The same header may name a bot in a GET request, and a webhook in a POST.
                let key = xxh3_64_with_seed(text, agents.key ^ u64::from(is_fetch(fields.method)));
                let header = self.cache.entry(key).or_insert_with(|| {
                    let bot = identifier.identify(text, fields.method, &agents.names);
                    CachedHeader { note: annotate(text, bot.as_ref()), bot, last_batch: 0, group: NO_GROUP }
                });
                if header.last_batch != self.batch_number {
                    header.last_batch = self.batch_number;
                    header.group = self.groups.len() as u32;
                    self.groups.push(HeaderGroup {
                        bot: header.bot.clone(),
                        note: header.note.clone(),
                        records: 0..0,
                    });
                }
                self.group_numbers[record] = header.group;
                self.groups[header.group as usize].records.end += 1;
            }
        }
        self.sort_records();
    }

    /// Fills `sorted_records` by a counting sort on the group number. On entry, each group's `records` is
    /// `0..size`. On return, it is the group's range in `sorted_records`.
    fn sort_records(&mut self) {
        let mut total = 0;
        for group in &mut self.groups {
            let size = group.records.len();
            group.records = total..total;
            total += size;
        }
        self.sorted_records.resize(total, 0);
        for (record, &number) in self.group_numbers.iter().enumerate() {
            if let Some(group) = self.groups.get_mut(number as usize) {
                self.sorted_records[group.records.end] = record;
                group.records.end += 1;
            }
        }
    }
}

/// Returns the agents that count as bots for the requests of an origin run.
#[inline]
fn agent_names<'n>(
    names_by_file: &'n mut HashMap<Option<u64>, AgentNames>,
    identifier: &'n BotIdentifier,
    decisions: &Decisions<'_>,
    run: &OriginRun<'_>,
) -> &'n AgentNames {
    if let Some(names) = &identifier.fixed_names {
        return names;
    }
    let needs_names = identifier.directory.is_some() && decisions.policy.agent_set.keeps_text;
    let file = run.file.ok().filter(|_| needs_names);
    let file_id = file.map(|_| run.site.and_then(|site| site.file_id(run.at)).unwrap_or(0));
    names_by_file.entry(file_id).or_insert_with(|| AgentNames::of(file.map(|file| file.robots()).as_slice()))
}

impl<Note> HeaderGroups<Note> {
    /// The groups, in the order of their first records.
    pub(crate) fn groups(&self) -> &[HeaderGroup<Note>] {
        &self.groups
    }

    /// Returns the position of a record's group in [`groups`](Self::groups), unless it was left out.
    #[inline]
    pub(crate) fn group_number(&self, record: usize) -> Option<usize> {
        let number = *self.group_numbers.get(record)?;
        (number != NO_GROUP).then_some(number as usize)
    }

    /// Returns the bot that a record claims to come from.
    #[inline]
    pub(crate) fn bot(&self, record: usize) -> Option<&ClaimedBot> {
        self.groups[self.group_number(record)?].bot.as_deref()
    }

    /// Returns a group's records, in order.
    pub(crate) fn records_of(&self, group: &HeaderGroup<Note>) -> &[usize] {
        &self.sorted_records[group.records.clone()]
    }

    /// Judges each bot's requests by the robots.txt that `file_of` gives for the record.
    ///
    /// The result has an item for each record. It is `None` for a record that has no bot or no
    /// file, or that is out of scope. A request for robots.txt itself is always allowed.
    pub(crate) fn judge<'b>(
        &'b self,
        decisions: &'b Decisions<'_>,
        file_of: impl Fn(usize) -> Option<&'b RuleFile>,
    ) -> Vec<Option<BotVerdict<'b>>> {
        let mut results = vec![None; decisions.len()];
        let same_file =
            |&a: &usize, &b: &usize| file_of(a).map(std::ptr::from_ref) == file_of(b).map(std::ptr::from_ref);
        let verdicts = decisions.match_groups(|decide| {
            for group in &self.groups {
                let Some(bot) = &group.bot else { continue };
                for records in self.records_of(group).chunk_by(same_file) {
                    let Some(file) = file_of(records[0]) else { continue };
                    let matcher = file.matcher_for(&bot.agent);
                    for &record in records.iter().filter(|&&record| decisions.is_admitted(record)) {
                        results[record] = Some(BotVerdict { matcher, verdict: Verdict::OPEN });
                    }
                    decide(matcher, records);
                }
            }
        });

        for (result, verdict) in results.iter_mut().zip(verdicts) {
            if let Some(result) = result {
                result.verdict = verdict;
            }
        }
        self.allow_exceptions(decisions, file_of, &mut results);
        results
    }

    /// Works like [`judge`](Self::judge) for a log in which the sifter's one agent made every request. The
    /// engine must have matched that agent, which for many hosts is much faster than matching each bot.
    #[cfg(feature = "reports")]
    pub(crate) fn judge_as_sifter_agent<'b>(
        &'b self,
        decisions: &'b Decisions<'_>,
    ) -> Vec<Option<BotVerdict<'b>>> {
        let result_of = |record: usize| {
            self.bot(record)?;
            Some(BotVerdict {
                matcher: decisions.judgement(record)?.matcher,
                verdict: decisions.verdicts[record],
            })
        };
        let mut results: Vec<_> = (0..decisions.len()).map(result_of).collect();
        let file_of = |record| decisions.origin_run(record).file.ok().map(Arc::as_ref);
        self.allow_exceptions(decisions, file_of, &mut results);
        results
    }

    /// Allows the disallowed requests that are for robots.txt, or that an alias of their bot may make.
    fn allow_exceptions<'b>(
        &'b self,
        decisions: &'b Decisions<'_>,
        file_of: impl Fn(usize) -> Option<&'b RuleFile>,
        results: &mut [Option<BotVerdict<'b>>],
    ) {
        let index_budget = &decisions.policy.agent_set.index_budget;
        let mut scratch = Vec::new();
        for (record, result) in results.iter_mut().enumerate() {
            let Some(result) = result.as_mut().filter(|result| !result.verdict.allows()) else { continue };
            let Some(path) = decisions.admitted_path(record) else { continue };
            if is_robots_txt(path, &mut scratch) {
                result.verdict = Verdict { detail: Detail::RobotsTxt, rank: NO_RULE };
            } else if let Some((bot, file)) = self.bot(record).zip(file_of(record))
                && let Some(allowed) = bot.allowing_alias(file, path, index_budget, &mut scratch)
            {
                *result = allowed;
            }
        }
    }
}

/// Returns whether a request is for robots.txt. Some crawlers add a query to get past a cache.
#[inline]
pub(crate) fn is_robots_txt(path: UrlPath<'_>, scratch: &mut Vec<u8>) -> bool {
    const PATH: &[u8] = b"/robots.txt";
    // Percent-encoding makes a path at most three times as long.
    let may_be_escaped = !path.is_clean && path.bytes.len() <= 3 * PATH.len();
    matches!(path.bytes.strip_prefix(PATH), Some([] | [b'?', ..]))
        || (may_be_escaped && path.canonical(scratch) == PATH)
}
