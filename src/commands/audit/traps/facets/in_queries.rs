//! Finds facets whose filters are parameters, as in `/coats?colour=red,blue&size=m`.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::{Filter, FilteredUrl, MIN_FILTERS, MIN_USES, is_trap, pages_regex, word_uses};
use crate::commands::audit::traps::pagination::is_paging_word;
use crate::commands::audit::traps::patterns::{any_of, common_folder, literal, robots_literal};
use crate::commands::audit::traps::replay::{MAX_ALTERNATIVES, MAX_DISALLOW_PATHS, Proposal};
use crate::commands::audit::traps::sample::SampledUrl;
use crate::commands::audit::traps::{MIN_TRAP_URLS, TrapKind};
use crate::util::simd;

/// What separates the values of one parameter.
const VALUE_SEPARATORS: [&str; 6] = [",", "|", "%2C", "%7C", "~", "+"];

/// A parameter's name without the index that `f[0]` or `f%5B0%5D` has.
fn key_without_index(key: &str) -> &str {
    let Some(inside) = key.strip_suffix(']').or_else(|| key.strip_suffix("%5D")) else { return key };
    let name = inside.trim_end_matches(|character: char| character.is_ascii_digit());
    name.strip_suffix('[').or_else(|| name.strip_suffix("%5B")).unwrap_or(key)
}

/// Splits a query into its filters. A parameter with a list of values gives one filter for each.
fn query_filters(query: &str) -> Vec<Filter<'_>> {
    let mut filters = Vec::new();
    for pair in query.split(['&', ';']).filter(|pair| !pair.is_empty()) {
        let (key, values) = pair.split_once('=').unwrap_or((pair, ""));
        let key = key_without_index(key);
        match VALUE_SEPARATORS.iter().find(|separator| values.contains(**separator)) {
            Some(separator) => filters.extend(values.split(separator).map(|value| (key, value))),
            None => filters.push((key, values)),
        }
    }
    filters
}

pub(super) fn find(urls: &[SampledUrl<'_>]) -> Vec<Proposal> {
    let has_several =
        |url: &&SampledUrl<'_>| simd::find(*b"&;,|%~+", url.split_query().1.as_bytes()).is_some();
    if urls.iter().filter(has_several).count() < MIN_TRAP_URLS {
        return Vec::new();
    }
    let with_queries = || urls.iter().filter(|url| !url.split_query().1.is_empty());
    let mut query_counts: HashMap<&str, usize> = HashMap::default();
    for url in with_queries() {
        *query_counts.entry(url.split_query().0).or_default() += 1;
    }
    let mut by_page: BTreeMap<&str, Vec<FilteredUrl<'_>>> = BTreeMap::new();
    for &url in with_queries() {
        let (page, query) = url.split_query();
        // Most pages have too few queries to be examined, so their queries are not split.
        if query_counts[page] >= MIN_FILTERS {
            by_page.entry(page).or_default().push(FilteredUrl { page, filters: query_filters(query), url });
        }
    }

    // Pages that share most of their parameters are one catalogue, and are judged together.
    let mut catalogues: Vec<(BTreeSet<&str>, Vec<FilteredUrl<'_>>)> = Vec::new();
    for page in by_page.into_values() {
        let forms: HashSet<Vec<_>> =
            page.iter().map(|url| url.filters.iter().map(|(key, _)| *key).collect()).collect();
        if forms.len() < MIN_FILTERS || forms.iter().all(|form| form.len() < MIN_FILTERS) {
            continue;
        }
        let keys: BTreeSet<_> = forms.into_iter().flatten().collect();
        let is_alike =
            |known: &BTreeSet<&str>| known.intersection(&keys).count() * 2 > keys.len().min(known.len());
        match catalogues.iter().position(|(known, _)| is_alike(known)) {
            Some(index) => catalogues[index].1.extend(page),
            None if catalogues.len() < MAX_ALTERNATIVES => catalogues.push((keys, page)),
            None => {}
        }
    }
    catalogues.into_iter().filter_map(|(_, urls)| examine_queries(urls)).collect()
}

/// Decides whether the queries of one catalogue's pages are a trap.
fn examine_queries(mut urls: Vec<FilteredUrl<'_>>) -> Option<Proposal> {
    let uses = word_uses(&urls);
    let mut values_by_key: BTreeMap<&str, Vec<(&str, usize)>> = BTreeMap::new();
    for (&(key, value), word) in &uses {
        values_by_key.entry(key).or_default().push((value, word.count));
    }
    // A neutral parameter, such as a page number or a script's constant `route=`, is allowed but not counted.
    let mut neutral = BTreeMap::new();
    let mut facets = BTreeSet::new();
    for (&key, values) in &values_by_key {
        let count: usize = values.iter().map(|(_, count)| count).sum();
        let constant = values.iter().find(|(_, count)| count * 10 >= urls.len() * 9);
        if let Some((value, _)) = constant {
            neutral.insert(key, literal(value));
        } else if is_paging_word(key) || key == "p" {
            neutral.insert(key, "[0-9]*".to_owned());
        } else if count >= MIN_USES * values.len() && !key.eq_ignore_ascii_case("id") {
            facets.insert(key);
        }
    }
    let constants = neutral.values().filter(|value| *value != "[0-9]*").count();
    urls.retain(|url| url.filters.iter().all(|(key, _)| facets.contains(key) || neutral.contains_key(key)));
    for url in &mut urls {
        url.filters.retain(|(key, _)| facets.contains(key));
    }
    let deep: Vec<_> = urls.iter().filter(|url| url.filters.len() >= MIN_FILTERS).collect();
    if !is_trap(&deep, &word_uses(&urls)) {
        return None;
    }

    let is_used = |mark: &str| deep.iter().any(|url| url.url.split_query().1.contains(mark));
    let joiners: Vec<_> = ["&", ";"].into_iter().filter(|joiner| is_used(joiner)).collect();
    let separators: Vec<_> = VALUE_SEPARATORS.into_iter().filter(|separator| is_used(separator)).collect();
    let joiner = if joiners.contains(&";") { "[&;]" } else { "&" };
    let index = if is_used("]") || is_used("%5D") { r"(?:(?:\[|%5B)[0-9]*(?:\]|%5D))?" } else { "" };
    let facet = format!("{}{index}=", any_of(facets.iter().map(|key| literal(key))));
    let (mut leading, mut trailing) = (String::new(), String::new());
    if !neutral.is_empty() {
        let any = any_of(neutral.iter().map(|(key, value)| format!("{}={value}", literal(key))));
        leading = format!("(?:{any}{joiner})*");
        trailing = format!("(?:{joiner}{any})*");
    }
    let mut next = vec![format!("{trailing}{joiner}{facet}")];
    next.extend(separators.iter().map(|separator| literal(separator)));
    // A value excludes its separators, so that a backtracking engine has only one way to match it.
    let value = if separators.is_empty() { "[^&;]*" } else { "(?:[^&;,|~+%]|%[^27]|%[27][^C])*" };
    let pages: BTreeSet<_> = deep.iter().map(|url| url.page).collect();
    let with_filters = |count: usize| {
        let (page, next, more) = (pages_regex(&pages, "[^?]*"), any_of(next.iter().cloned()), count - 1);
        format!("{page}\\?{leading}{facet}{value}(?:{next}{value}){{{more},}}{trailing}$")
    };

    // Robots.txt can only count separators: two of them make three filters.
    let marks: Vec<_> = joiners.iter().chain(&separators).collect();
    let skipped = "*&".repeat(constants);
    let endings: Vec<_> =
        marks.iter().flat_map(|a| marks.iter().map(|b| format!("?{skipped}*{}*{b}", *a))).collect();
    let for_each_page =
        pages.iter().flat_map(|page| endings.iter().map(|ending| robots_literal(page) + ending));
    let folder = robots_literal(common_folder(pages.iter().copied()));
    let for_folder = endings.iter().map(|ending| format!("{folder}*{ending}"));
    Some(Proposal {
        kind: TrapKind::Facets,
        alternatives: vec![with_filters(MIN_FILTERS)],
        family: Some(with_filters(MIN_FILTERS - 1)),
        disallow_choices: vec![for_each_page.take(MAX_DISALLOW_PATHS + 1).collect(), for_folder.collect()],
    })
}
