//! Finds facets whose filters are segments of the path, as in `/coats/red/wool/` or `/coats/colour/red/`.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;

use super::{FilteredUrl, MIN_FILTERS, MIN_USES, WordUse, is_trap, pages_regex, word_uses};
use crate::commands::audit::traps::pagination::is_paging_word;
use crate::commands::audit::traps::patterns::{any_of, literal, robots_literal};
use crate::commands::audit::traps::replay::{MAX_DISALLOW_PATHS, Proposal};
use crate::commands::audit::traps::sample::SampledUrl;
use crate::commands::audit::traps::{MIN_TRAP_URLS, TrapKind};
use crate::util::simd;

const SEPARATORS: [u8; 4] = *b"/,+;";
/// The filters of a page start at one of the first so many words of a path.
const MAX_PAGE_WORDS: usize = 6;

/// One word of one path.
#[derive(Clone, Copy)]
struct PathWord {
    /// The position in the path of the separator before the word.
    offset: usize,
    /// The word's position in [`SplitPaths::vocabulary`].
    id: usize,
}

/// The paths of an origin, split into words. Each distinct word gets a number, so that it is hashed only once.
#[derive(Default)]
struct SplitPaths<'s> {
    /// Each URL, with its range of `words`.
    urls: Vec<(SampledUrl<'s>, Range<usize>)>,
    words: Vec<PathWord>,
    vocabulary: Vec<(&'s str, WordUse)>,
}

impl<'s> SplitPaths<'s> {
    fn new(urls: &[SampledUrl<'s>]) -> Self {
        let mut paths = Self::default();
        let mut ids: HashMap<&str, usize> = HashMap::default();
        let mut words = Vec::new();
        for &url in urls {
            split_words(url.split_query().0, &mut words);
            let start = paths.words.len();
            for &(offset, word) in &words {
                let id = *ids.entry(word).or_insert_with(|| {
                    paths.vocabulary.push((word, WordUse::default()));
                    paths.vocabulary.len() - 1
                });
                paths.words.push(PathWord { offset, id });
            }
            // Paths that repeat a word are left out. The first URLs of a link loop also have words at changing
            // positions, but a loop repeats its words and filters do not.
            let words = &paths.words[start..];
            if (0..words.len()).any(|at| words[..at].iter().any(|earlier| earlier.id == words[at].id)) {
                paths.words.truncate(start);
                continue;
            }
            for (place, word) in words.iter().enumerate() {
                paths.vocabulary[word.id].1.add(place);
            }
            paths.urls.push((url, start..paths.words.len()));
        }
        paths
    }

    fn iter(&self) -> impl Iterator<Item = (SampledUrl<'s>, &[PathWord])> {
        self.urls.iter().map(|(url, words)| (*url, &self.words[words.clone()]))
    }

    /// For each word of the vocabulary, whether it is a moving word that was seen in at least `min_places`
    /// places. Numbers are left out, because months and days also change position in a dated archive.
    fn moving_words(&self, min_places: u32) -> Vec<bool> {
        let is_moving = |(word, usage): &(&str, WordUse)| {
            usage.count >= MIN_USES && usage.places.count_ones() >= min_places && !is_number(word)
        };
        self.vocabulary.iter().map(is_moving).collect()
    }

    /// The URLs of filtered pages, each with the words that follow its page. A *filtered page* is the shortest
    /// start of a path after which moving words are common.
    fn after_filtered_pages(&self, is_moving: &[bool]) -> Vec<(SampledUrl<'s>, &[PathWord])> {
        // For each start of a path, how often a moving word follows it, and how often any word does.
        let mut followers: HashMap<&str, (usize, usize)> = HashMap::default();
        for (url, words) in self.iter() {
            for word in words.iter().take(MAX_PAGE_WORDS) {
                let (moving, all) = followers.entry(&url.path[..word.offset]).or_default();
                *moving += usize::from(is_moving[word.id]);
                *all += 1;
            }
        }
        followers.retain(|_, &mut (moving, all)| moving >= 5 && moving * 6 >= all);
        let mut filtered = Vec::new();
        for (url, words) in self.iter() {
            if let Some(first) =
                words.iter().position(|word| followers.contains_key(&url.path[..word.offset]))
            {
                filtered.push((url, &words[first..]));
            }
        }
        filtered
    }

    /// The URLs that consist of a filtered page and filters. A word that keeps its place is a filter too, if
    /// it is mostly seen beside moving words.
    fn filtered_urls(&self) -> Vec<FilteredUrl<'s>> {
        let is_moving = self.moving_words(2);
        let candidates = self.after_filtered_pages(&is_moving);
        let mut uses = vec![0; self.vocabulary.len()];
        let mut uses_beside_moving = vec![0; self.vocabulary.len()];
        for (_, words) in &candidates {
            let has_moving_word = words.iter().any(|word| is_moving[word.id]);
            for word in *words {
                uses[word.id] += 1;
                uses_beside_moving[word.id] += usize::from(has_moving_word);
            }
        }
        let is_filter = |word: &PathWord| {
            uses_beside_moving[word.id] >= MIN_USES && uses_beside_moving[word.id] * 2 >= uses[word.id]
        };
        let mut filtered = Vec::new();
        for (url, words) in candidates.into_iter().filter(|(_, words)| words.iter().all(is_filter)) {
            let filters = words.iter().map(|word| ("", self.vocabulary[word.id].0)).collect();
            filtered.push(FilteredUrl { page: &url.path[..words[0].offset], filters, url });
        }
        filtered
    }
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Replaces the contents of `words` with the words of a path, each with the offset of the separator before it.
/// A final `page/2` is left out.
fn split_words<'s>(path: &'s str, words: &mut Vec<(usize, &'s str)>) {
    words.clear();
    let mut offset = 0;
    for end in simd::positions(SEPARATORS, path.as_bytes()).skip(1).chain([path.len()]) {
        if end > offset + 1 {
            words.push((offset, &path[offset + 1..end]));
        }
        offset = end;
    }
    if let [.., (_, name), (_, number)] = words[..]
        && is_number(number)
        && is_paging_word(name)
    {
        words.truncate(words.len() - 2);
    }
}

pub(super) fn find(urls: &[SampledUrl<'_>]) -> Option<Proposal> {
    let is_deep = |url: &&SampledUrl<'_>| {
        simd::positions(SEPARATORS, url.split_query().0.as_bytes()).nth(MIN_FILTERS).is_some()
    };
    if urls.iter().filter(is_deep).take(MIN_TRAP_URLS).count() < MIN_TRAP_URLS {
        return None;
    }
    let paths = SplitPaths::new(urls);
    if paths.moving_words(3).into_iter().filter(|&is_moving| is_moving).count() < MIN_FILTERS {
        return None;
    }
    let filtered = paths.filtered_urls();
    // In `/colour/red/size/m/`, a filter takes two segments.
    let even = filtered.iter().filter(|url| url.filters.len().is_multiple_of(2)).count();
    let min_words = if even * 10 >= filtered.len() * 9 { 2 * MIN_FILTERS } else { MIN_FILTERS };
    let mut deep: Vec<_> = filtered.iter().filter(|url| url.filters.len() >= min_words).collect();
    // A page with a handful of deep URLs is a hierarchy that happens to use the same words.
    let mut counts: HashMap<&str, usize> = HashMap::default();
    for url in &deep {
        *counts.entry(url.page).or_default() += 1;
    }
    deep.retain(|url| counts[url.page] >= 10);
    if !is_trap(&deep, &word_uses(&filtered)) {
        return None;
    }
    Some(propose(&deep, min_words))
}

/// The remedies for `deep`, the URLs that have at least `min_words` words after their page.
fn propose(deep: &[&FilteredUrl<'_>], min_words: usize) -> Proposal {
    let pages: BTreeSet<_> = deep.iter().map(|url| url.page).collect();
    let word = any_of(deep.iter().flat_map(|url| &url.filters).map(|(_, word)| literal(word)));
    let with_words = |count: usize| {
        let paging = "(?:/[A-Za-z]+/[0-9]+)?";
        format!("{}(?:[/,+;]{word}){{{count},}}{paging}/?(?:\\?|$)", pages_regex(&pages, ""))
    };
    // Robots.txt can only count separators. If a choice would also block a real page with as many separators,
    // it is discarded later, when the origin's requests are replayed against it.
    let first_separator = &deep[0].url.path[deep[0].page.len()..][..1];
    let choice = |separator: u8| {
        let ending = format!("*{}", char::from(separator)).repeat(min_words - 1);
        pages
            .iter()
            .take(MAX_DISALLOW_PATHS + 1)
            .map(|page| robots_literal(page) + first_separator + &ending)
            .collect()
    };
    Proposal {
        kind: TrapKind::Facets,
        alternatives: vec![with_words(min_words)],
        family: Some(with_words(min_words - 1)),
        disallow_choices: SEPARATORS.into_iter().map(choice).collect(),
    }
}
