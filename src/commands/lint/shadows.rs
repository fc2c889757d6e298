//! Checks for *shadowed* rules, which can be removed without changing any verdict because of one other
//! rule. That other rule is the *shadowing rule*.

use foldhash::{HashMap, HashSet};

use super::finding::{Code, Findings, Severity, at_value, quote};
use crate::robots::Dialect;
use crate::robots::agent::leading_token;
use crate::robots::groups::ParsedRobots;
use crate::robots::lines::Line;
use crate::robots::prover::{Budget, Catalog, GlobRule, OutOfBudget};
use crate::robots::rules::{Rank, Rule, Rules};
use crate::util::sort::ColdSort;

/// The limit on this check's work, in steps. It is far more than real files need. Once it is spent, the
/// remaining rules get no finding.
const STEPS: u64 = 200_000_000;

/// The rules of all the groups that list exactly the same agents, and so always apply together.
#[derive(Default)]
struct MergedGroup<'a> {
    lines: Vec<Line<'a>>,
    /// Whether one of these agents is also in a group with a different list of agents. If so, `lines` may
    /// be only part of that agent's rules.
    is_partial: bool,
}

pub(super) fn check<'a>(parsed: &ParsedRobots<'a>, findings: &mut Findings<'a>) {
    let mut budget = Budget::new(STEPS);
    for merged in merged_groups(parsed).iter().filter(|merged| merged.lines.len() > 1) {
        let rules = Rules::new(merged.lines.iter(), Dialect::Rfc9309);
        let shadowed = find_shadowed(&rules, merged, Dialect::Rfc9309, &mut budget);
        if shadowed.is_empty() {
            continue;
        }
        // `/~a` beside `/%7Ea` is not redundant, because Google's parser tells them apart.
        let needed_by_google = needed_lines(merged, Dialect::Google, &mut budget);
        for (rule, by) in shadowed {
            let Ok(at) = merged.lines.binary_search_by_key(&rule.line(), |line| line.number) else {
                continue;
            };
            if rule.allows() != by.allows() || !needed_by_google.contains(&rule.line()) {
                report(&merged.lines[at], rule, by, findings);
            }
        }
    }
}

fn merged_groups<'a>(parsed: &ParsedRobots<'a>) -> Vec<MergedGroup<'a>> {
    let mut merged_groups: Vec<MergedGroup<'a>> = Vec::new();
    let mut by_agents = HashMap::default();
    let mut first_with_token = HashMap::default();
    for agents in parsed.agents.chunk_by(|a, b| a.group == b.group) {
        let mut names: Vec<_> = agents.iter().map(|agent| agent.line.value.to_ascii_lowercase()).collect();
        names.cold_sort();
        names.dedup();
        let number = *by_agents.entry(names).or_insert(merged_groups.len());
        merged_groups.resize_with(merged_groups.len().max(number + 1), MergedGroup::default);
        merged_groups[number].lines.extend_from_slice(parsed.rules_of_group(agents[0].group));
        for agent in agents {
            let token = leading_token(agent.line.value, Dialect::Google).to_ascii_lowercase();
            let first = *first_with_token.entry(token).or_insert(number);
            if first != number {
                merged_groups[first].is_partial = true;
                merged_groups[number].is_partial = true;
            }
        }
    }
    merged_groups
}

/// The numbers of the lines that have a rule which is not shadowed in `dialect`. In Google's dialect,
/// one line can make two rules.
fn needed_lines(merged: &MergedGroup<'_>, dialect: Dialect, budget: &mut Budget) -> HashSet<u32> {
    let rules = Rules::new(merged.lines.iter(), dialect);
    let shadowed: HashSet<_> =
        find_shadowed(&rules, merged, dialect, budget).iter().map(|(rule, _)| rule.rank()).collect();
    rules.iter().filter(|rule| !shadowed.contains(&rule.rank())).map(Rule::line).collect()
}

/// Returns each shadowed rule with its shadowing rule. It stops early if the budget runs out.
fn find_shadowed<'r>(
    rules: &'r Rules,
    merged: &MergedGroup<'_>,
    dialect: Dialect,
    budget: &mut Budget,
) -> Vec<(Rule<'r>, Rule<'r>)> {
    let catalog = Catalog::new(rules, dialect);
    let by_verdict = [false, true]
        .map(|allows| catalog.entries.iter().filter(|entry| entry.allows == allows).collect::<Vec<_>>());
    let mut shadowing_rank = |rule: &GlobRule| -> Result<Option<Rank>, OutOfBudget> {
        let covers = catalog.covering(rule, budget)?;
        let mut others = covers.into_iter().filter(|cover| cover.rank != rule.rank);
        let Some(cover) = others.find(|cover| cover.rank < rule.rank || cover.allows == rule.allows) else {
            return Ok(None);
        };
        // A stronger rule that matches wherever this one does always decides in its place.
        if cover.rank < rule.rank {
            return Ok(Some(cover.rank));
        }
        // A weaker rule with the same verdict can also take its place, unless an opposite rule ranks
        // between the two. If `merged.is_partial` is set, such a rule could be in another group, so nothing
        // is reported.
        if merged.is_partial {
            return Ok(None);
        }
        let opposite = &by_verdict[usize::from(!rule.allows)];
        let first_after = |entry: &GlobRule| opposite.partition_point(|other| other.rank < entry.rank);
        for between in &opposite[first_after(rule)..first_after(cover)] {
            budget.spend(rule.steps_to_compare())?;
            if between.may_meet(rule) {
                return Ok(None);
            }
        }
        Ok(Some(cover.rank))
    };
    let mut shadowed = Vec::new();
    for rule in &catalog.entries {
        match shadowing_rank(rule) {
            Ok(Some(by)) => shadowed.extend(rules.get(rule.rank).zip(rules.get(by))),
            Ok(None) => {}
            Err(OutOfBudget) => break,
        }
    }
    shadowed
}

fn report<'a>(line: &Line<'a>, rule: Rule<'_>, by: Rule<'_>, findings: &mut Findings<'a>) {
    let key: &[u8] = if by.allows() { b"Allow: " } else { b"Disallow: " };
    let written = by.written();
    let other =
        format!("{} on line {}", quote(&[key, &written[..written.len().min(400)]].concat()), by.line());
    let (severity, problem, remedy) = if rule.allows() != by.allows() {
        let why = if by.pattern().0.len() == rule.pattern().0.len() {
            "Allow wins a tie"
        } else {
            "the longer rule wins"
        };
        let problem = format!("{other} always beats this rule, since {why}, so crawlers never apply it");
        (Severity::Warning, problem, "remove whichever of the two is wrong")
    } else if rule.pattern() == by.pattern() {
        (
            Severity::Note,
            format!("this repeats {other}, so crawlers do the same without it"),
            "remove the line",
        )
    } else {
        let problem = format!("{other} already covers this rule, so crawlers do the same without it");
        (Severity::Note, problem, "remove the line, or narrow the other rule if it is too broad")
    };
    findings.add(severity, Code::ShadowedRule, at_value(line), problem, remedy);
}
