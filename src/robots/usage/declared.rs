//! What a robots.txt declares about the use of a site's content. It can do so with Content-Usage and
//! Content-Signal lines, or with a *usage group*, whose User-agent line names a purpose such as
//! `__usage_ai-training`.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};

use foldhash::HashSet;
use regex::bytes::Regex;

use super::first_match::ListEntry;
use super::labels::{self, Label};
use super::statement::{UsageLine, usage_lines};
use super::{FirstMatchList, OwnedAnswer, Source, UsageShortcut, Use};
use crate::robots::agent::is_usage_token;
use crate::robots::groups::{GroupSelection, ParsedRobots};
use crate::robots::lines::decode;
use crate::robots::pattern::push_pattern;
use crate::robots::{Agent, AgentSpec, Dialect, Matcher, Robots};
use crate::url::UrlPath;
use crate::util::sort::ColdSort;

/// A quick prefilter. A file that does not match this pattern declares nothing, and need not be parsed.
static MAY_DECLARE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i-u)content[-_ ]*(?:usage|signal)|__usage_|usage[-_ ]*ai")
        .expect("the pattern is a constant, and is tested")
});

/// What one robots.txt declares, for some agents and uses.
#[derive(Debug, Default)]
pub(crate) struct DeclaredUsage {
    lists: Vec<FirstMatchList>,
    has_unreadable_lines: bool,
    /// How many paths have been looked up. Counting stops once `shortcut` has been built.
    look_ups: AtomicUsize,
    shortcut: OnceLock<Box<UsageShortcut>>,
}

impl DeclaredUsage {
    /// Returns `None` if the file has no usage line or usage group, for any agent or use.
    pub(crate) fn new(robots: &Robots, agents: &[AgentSpec], uses: &[Use]) -> Option<Self> {
        Self::of_body(robots.body(), agents, uses)
    }

    /// As [`new`](Self::new), for the part of a file that is within the size limit.
    pub(crate) fn of_body(body: &[u8], agents: &[AgentSpec], uses: &[Use]) -> Option<Self> {
        if !MAY_DECLARE.is_match(&decode(body, Dialect::Rfc9309)) {
            return None;
        }
        let mut declared = Self::default();
        let mut declares_anything = false;
        let mut dialects = HashSet::default();
        for dialect in agents.iter().map(|spec| spec.dialect).filter(|&dialect| dialects.insert(dialect)) {
            let text = decode(body, dialect);
            let robots = ParsedRobots::new(&text, dialect);
            declares_anything |= declared.add_usage_groups(&robots, uses);
            declares_anything |= declared.add_usage_lines(&robots, agents, uses);
        }
        declared.lists.retain(|list| !list.is_silent());
        declared.lists.cold_sort_by_key(|list| list.source);
        declares_anything.then_some(declared)
    }

    /// The lists, in the order of their sources. If any list refuses a use, the use is refused.
    #[inline(always)]
    pub(crate) fn lists(&self) -> &[FirstMatchList] {
        &self.lists
    }

    /// Whether the file has declarations for some later agent that differ from those for the first agent.
    pub(crate) fn tells_agents_apart(&self) -> bool {
        self.lists.iter().any(|list| list.agent > 0)
    }

    /// The position of the first agent to which `source` refuses the use of `path`.
    pub(crate) fn refused_agent(
        &self,
        source: Source,
        path: UrlPath<'_>,
        scratch: &mut Vec<u8>,
    ) -> Option<u32> {
        let mut lists = self.lists.iter().filter(|list| list.source == source);
        let refusing = lists.find(|list| list.answer(path, scratch).is_some_and(|answer| !answer.is_allowed));
        refusing.map(|list| list.agent)
    }

    /// Counts some look-ups, and returns a quicker way to make them once there have been many.
    #[inline]
    pub(crate) fn shortcut_after(&self, look_ups: usize) -> Option<&UsageShortcut> {
        /// Building the shortcut costs about as much as this many look-ups without it.
        const BREAK_EVEN: usize = 256;
        if let Some(shortcut) = self.shortcut.get() {
            return Some(shortcut);
        }
        if self.look_ups.fetch_add(look_ups, Relaxed) + look_ups < BREAK_EVEN {
            return None;
        }
        Some(self.shortcut.get_or_init(|| Box::new(UsageShortcut::new(&self.lists))))
    }

    /// Whether the file has a usage line or usage group that could not be understood, for any agent.
    pub(crate) fn has_unreadable_lines(&self) -> bool {
        self.has_unreadable_lines
    }

    /// Adds the usage groups for `uses`. Returns whether the file has any usage group, even for another
    /// use.
    fn add_usage_groups(&mut self, robots: &ParsedRobots<'_>, uses: &[Use]) -> bool {
        let mut has_group = false;
        for agent in &robots.agents {
            let name = agent.line.value;
            let is_known = labels::of(Source::UsageGroup, Use::ALL).any(|label| label.resembles(name));
            has_group |= is_known || is_usage_token(name);
            self.has_unreadable_lines |= !is_known && is_usage_token(name);
        }
        for label in labels::of(Source::UsageGroup, uses) {
            self.lists.extend(list_of_group(robots, |name| label.is(name)));
            let is_misspelt = |name: &[u8]| is_misspelling(label, name);
            if let Some(mut list) = list_of_group(robots, is_misspelt) {
                list.keep_only_refusals();
                self.lists.push(list);
            }
        }
        has_group
    }

    /// Adds the Content-Usage and Content-Signal lines that apply to `agents`, skipping each agent whose
    /// dialect is not the one that `robots` was parsed in. Returns whether the file has any such line,
    /// even for another agent.
    fn add_usage_lines(&mut self, robots: &ParsedRobots<'_>, agents: &[AgentSpec], uses: &[Use]) -> bool {
        let lines: Vec<_> = usage_lines(robots).collect();
        if lines.is_empty() {
            return false;
        }
        // The IETF draft ignores a *stray* Content-Usage line, which comes before every group. A stray
        // refusal is still unmistakable, so we apply it wherever an agent's own lines say nothing.
        let is_stray = |line: &UsageLine<'_, '_>| line.source == Source::ContentUsage && line.run.is_empty();
        let refuses = |line: &UsageLine<'_, '_>, uses| line.statement.allows(uses) == Some(false);
        let stray_refusals: Vec<_> =
            lines.iter().filter(|line| is_stray(line) && refuses(line, uses)).collect();
        self.has_unreadable_lines |= lines
            .iter()
            .any(|line| line.statement.is_unreadable() || (is_stray(line) && !refuses(line, Use::ALL)));

        let star = robots.select(&Agent::default());
        let general_signals: Vec<_> = lines
            .iter()
            .filter(|line| line.source == Source::ContentSignal)
            .filter(|line| line.run.is_empty() || star.meets(line.run))
            .collect();

        // Agents that have the same lines of their own share a list.
        let mut added = HashSet::default();
        for (position, spec) in agents.iter().enumerate().filter(|(_, spec)| spec.dialect == robots.dialect) {
            let mut add =
                |source, uses: &[Use], own: &[&UsageLine<'_, '_>], fallback: &[&UsageLine<'_, '_>]| {
                    let own_numbers: Vec<u32> = own.iter().map(|line| line.line.number).collect();
                    if added.insert((source, uses.to_vec(), own_numbers)) {
                        let entries = [entries(robots, own, uses), entries(robots, fallback, uses)].concat();
                        let mut list = FirstMatchList::new(source, &entries, robots.dialect);
                        list.agent = position as u32;
                        self.lists.push(list);
                    }
                };
            let selection = robots.select(&spec.agent);
            let own_lines = |source| -> Vec<_> {
                lines.iter().filter(|line| line.source == source && selection.meets(line.run)).collect()
            };
            add(Source::ContentUsage, uses, &own_lines(Source::ContentUsage), &stray_refusals);

            // An agent that no group names has no lines of its own. It gets only `general_signals`, in
            // which the lines before every group have the same precedence as the lines of `*`.
            let is_named = !has_same_lines(&selection, &star);
            let own_signals = if is_named { own_lines(Source::ContentSignal) } else { Vec::new() };
            // Content-Signal is resolved key by key, so each use has a list of its own.
            for &one_use in uses {
                add(Source::ContentSignal, &[one_use], &own_signals, &general_signals);
            }
        }
        true
    }
}

fn is_misspelling(label: &Label, name: &[u8]) -> bool {
    label.resembles(name) && !label.is(name)
}

fn has_same_lines(one: &GroupSelection<'_, '_>, other: &GroupSelection<'_, '_>) -> bool {
    let numbers = one.agent_lines.iter().map(|agent| agent.line.number);
    numbers.eq(other.agent_lines.iter().map(|agent| agent.line.number))
}

/// The rules of the groups whose User-agent value passes `is_wanted`, if there are any.
fn list_of_group(robots: &ParsedRobots<'_>, is_wanted: impl Fn(&[u8]) -> bool) -> Option<FirstMatchList> {
    let agent_lines = robots.agents.iter().filter(|agent| is_wanted(agent.line.value)).collect();
    let selection = robots.selection_of(agent_lines);
    let agent_line = robots.written(&selection.agent_lines.first()?.line);
    let text_of_line =
        |number| robots.written(&robots.rules[robots.rules.partition_point(|line| line.number < number)]);
    Some(FirstMatchList::of_group(Matcher::of_selection(robots, &selection), agent_line, text_of_line))
}

/// Puts lines of one source in order of precedence, with the longest path first. Among paths of equal
/// length, a refusal comes first, then a permission, and then a line that says nothing of `uses`.
fn entries<'a>(robots: &ParsedRobots<'a>, lines: &[&UsageLine<'_, 'a>], uses: &[Use]) -> Vec<ListEntry<'a>> {
    let mut entries = Vec::new();
    for usage in lines {
        let allows = usage.statement.allows(uses);
        // A Content-Usage line overrides lines with shorter paths even for a use that it does not
        // mention, and leaves that use unstated. A faulty line must not do that. Otherwise a misspelt
        // permission would cancel the refusal of a shorter path.
        let decides_all = usage.source == Source::ContentUsage && usage.statement.fault().is_none();
        if allows.is_some() || decides_all {
            let answer =
                allows.map(|allows| OwnedAnswer::new(usage.source, allows, robots.written(usage.line)));
            entries.push(ListEntry { pattern: usage.path, answer });
        }
    }
    let mut canonical = Vec::new();
    entries.sort_by_cached_key(|entry| {
        canonical.clear();
        push_pattern(entry.pattern, robots.dialect, &mut canonical);
        let allows = entry.answer.as_ref().map(|answer| answer.is_allowed);
        (Reverse(canonical.len()), allows.is_none(), allows)
    });
    entries
}
