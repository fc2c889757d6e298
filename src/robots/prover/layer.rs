//! A layer is a set of rules that compete with each other, so that the strongest match decides.
//!
//! A file has one layer for fetching, and one for each list of usage lines. A path is eligible only
//! if every layer allows it.

use foldhash::HashSet;

use super::budget::{Budget, OutOfBudget};
use super::catalog::{Catalog, GlobRule};
use crate::robots::Dialect;
use crate::robots::pattern::Pattern;
use crate::robots::rules::{NO_RULE, Rank, Rules};
use crate::robots::usage::FirstMatchList;
use crate::util::sort::ColdSort;

/// One agent's Allow and Disallow rules, or what one source declares about one use.
pub(super) struct Layer {
    pub(super) catalog: Catalog,
    /// The positions of the catalog's entries, without repeats, in the order of their lines.
    distinct: Vec<usize>,
    /// Each rule's glob and strength. Two rules that agree in both have the same effect.
    meanings: HashSet<(Box<[u8]>, u32)>,
}

impl Layer {
    pub(super) fn of_rules(rules: &Rules, dialect: Dialect) -> Self {
        Self::new(Catalog::new(rules, dialect), |rank| rules.get(rank).map_or(0, |rule| rule.line()))
    }

    /// Turns a first-match list into rules, by giving each entry more strength than the later ones.
    pub(super) fn of_usage_list(list: &FirstMatchList, dialect: Dialect) -> Self {
        let allows = |rank| list.answer_at(rank).is_none_or(|answer| answer.is_allowed);
        let mut entries: Vec<_> = list.rules().iter().map(|rule| (rule.pattern(), rule.rank())).collect();
        if !allows(NO_RULE) {
            entries.push((Pattern(b"/"), NO_RULE));
        }
        let mut rules: Vec<GlobRule> = Vec::new();
        for (pattern, rank) in entries.into_iter().rev() {
            // A rule must be stronger than the next entry if their verdicts differ. If they agree, equal
            // strength is enough, so `beats` is one lower.
            let beats =
                rules.last().map_or(0, |weaker| weaker.strength - u32::from(weaker.allows == allows(rank)));
            rules.push(GlobRule::new(pattern, dialect, rank, allows(rank), beats));
        }
        Self::new(Catalog::of_entries(rules.into_iter().rev()), |rank| rank)
    }

    /// A layer that allows every path.
    pub(super) fn empty() -> Self {
        Self::new(Catalog::of_entries([]), |rank| rank)
    }

    /// A layer that allows no path.
    pub(super) fn closed(dialect: Dialect) -> Self {
        Self::new(Catalog::of_entries([GlobRule::new(Pattern(b"/"), dialect, 0, false, 0)]), |rank| rank)
    }

    fn new(catalog: Catalog, line_of: impl Fn(Rank) -> u32) -> Self {
        let mut meanings = HashSet::default();
        let mut distinct: Vec<usize> = (0..catalog.entries.len())
            .filter(|&index| meanings.insert(meaning(&catalog.entries[index])))
            .collect();
        distinct.cold_sort_by_key(|&index| line_of(catalog.entries[index].rank));
        Self { catalog, distinct, meanings }
    }

    pub(super) fn rules(&self) -> impl Iterator<Item = &GlobRule> {
        self.distinct.iter().map(|&index| &self.catalog.entries[index])
    }

    /// Whether this layer has a rule with the same effect as `rule`.
    pub(super) fn has(&self, rule: &GlobRule, budget: &mut Budget) -> Result<bool, OutOfBudget> {
        budget.spend(8 * rule.steps_to_compare())?;
        Ok(self.meanings.contains(&meaning(rule)))
    }
}

fn meaning(rule: &GlobRule) -> (Box<[u8]>, u32) {
    (rule.glob.text.clone(), rule.strength)
}
