//! Finds faceted navigation: very many URLs that combine the same few filters on a few pages.
//!
//! A filter is a parameter such as `colour=red`, one value of a list such as `colour=red,blue`, or a segment
//! of the path. In a hierarchy of folders or a form with fixed fields, each word always has the same
//! position. A filter is a *moving* word, seen at several positions, because filters are optional and are
//! added in any order. The proposed patterns spare pages with up to two filters, which sites often want to be
//! found.

mod in_paths;
mod in_queries;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::MIN_TRAP_URLS;
use super::patterns::{any_of, common_folder, literal};
use super::replay::{MAX_ALTERNATIVES, Proposal};
use super::sample::{Response, SampledUrl, Tolerance, UrlAnswer};

/// A URL with this many filters is in the trap.
const MIN_FILTERS: usize = 3;
/// A word that is used fewer times than this is taken to name a page, and not a filter.
const MIN_USES: usize = 3;
/// A trap has at most this many distinct filters.
const MAX_VOCABULARY: usize = 400;
/// A trap's regular expression lists its pages one by one, unless there are more than this.
const MAX_NAMED_PAGES: usize = 12;
/// How much the sizes of two pages with the same results may differ. Each prints its own filters.
const SAME_RESULTS: Tolerance = Tolerance { bytes: 96, per_thousand: 25 };

/// A parameter's name and one of its values. The name is empty for a segment of the path.
type Filter<'s> = (&'s str, &'s str);

/// A URL as a page and the filters that are applied to it.
struct FilteredUrl<'s> {
    page: &'s str,
    filters: Vec<Filter<'s>>,
    url: SampledUrl<'s>,
}

/// How often a word is used, and in which places.
#[derive(Clone, Copy, Default)]
struct WordUse {
    count: usize,
    /// Bit `n` is set if the word was seen in place `n`.
    places: u32,
}

impl WordUse {
    fn add(&mut self, place: usize) {
        self.count += 1;
        self.places |= 1 << place.min(31);
    }
}

pub(super) fn find(urls: &[SampledUrl<'_>]) -> Vec<Proposal> {
    let pages: Vec<_> = urls.iter().filter(|url| url.is_comparable_page()).copied().collect();
    let mut proposals = in_queries::find(&pages);
    proposals.extend(in_paths::find(&pages));
    proposals
}

fn word_uses<'s>(urls: &[FilteredUrl<'s>]) -> HashMap<Filter<'s>, WordUse> {
    let mut uses: HashMap<_, WordUse> = HashMap::default();
    for url in urls {
        for (place, &filter) in url.filters.iter().enumerate() {
            uses.entry(filter).or_default().add(place);
        }
    }
    uses
}

/// Whether `deep`, the URLs with many filters, are combinations of a small vocabulary that add nothing new.
fn is_trap(deep: &[&FilteredUrl<'_>], uses: &HashMap<Filter<'_>, WordUse>) -> bool {
    let vocabulary: HashSet<_> = deep.iter().flat_map(|url| &url.filters).collect();
    let moving = vocabulary.iter().filter(|filter| uses[**filter].places.count_ones() >= 3).count();
    deep.len() >= MIN_TRAP_URLS.max(2 * vocabulary.len())
        && vocabulary.len() <= MAX_VOCABULARY
        && moving * 6 >= vocabulary.len()
        && (many_find_the_same(deep) || order_makes_copies(deep))
}

/// Whether a quarter of the responses are errors, copies, or of nearly one size, as empty results are.
fn many_find_the_same(deep: &[&FilteredUrl<'_>]) -> bool {
    let mut by_page: BTreeMap<&str, Vec<Response>> = BTreeMap::new();
    for url in deep {
        by_page.entry(url.page).or_default().push(url.url.response);
    }
    // A page with few URLs would look uniform by chance, so such pages are judged together.
    let (mut groups, small): (Vec<_>, Vec<_>) = by_page.into_values().partition(|page| page.len() >= 80);
    groups.push(small.concat());
    let mut alike = 0;
    for mut responses in groups {
        responses.sort_unstable();
        let missing = responses.iter().filter(|response| response.answer == UrlAnswer::Missing).count();
        let copies = responses.windows(2).filter(|pair| pair[1].has_digest_of(&pair[0])).count();
        let sizes: Vec<_> = responses.iter().filter_map(|response| response.size).collect();
        let near = |(index, &size): (usize, &u64)| {
            let limit = size.saturating_add(2 * SAME_RESULTS.around(size));
            sizes.partition_point(|&other| other <= limit) - index
        };
        alike += missing + copies.max(sizes.iter().enumerate().map(near).max().unwrap_or(0));
    }
    alike * 4 >= deep.len()
}

/// Whether the same filters in another order give the same response, in many cases.
fn order_makes_copies(deep: &[&FilteredUrl<'_>]) -> bool {
    // The hashes are summed, so the result does not depend on the order of the filters.
    let set_of = |url: &FilteredUrl<'_>| {
        let hashes =
            url.filters.iter().map(|(key, value)| xxh3_64(key.as_bytes()) ^ xxh3_64(value.as_bytes()));
        hashes.fold(xxh3_64(url.page.as_bytes()), u64::wrapping_add)
    };
    let mut sets: Vec<_> = deep.iter().map(|url| (set_of(url), url.url.response)).collect();
    sets.sort_unstable();
    let pairs: Vec<_> = sets.windows(2).filter(|pair| pair[0].0 == pair[1].0).collect();
    let copies = pairs.iter().filter(|pair| pair[1].1.adds_nothing_to(&pair[0].1, SAME_RESULTS)).count();
    copies >= 10 && copies * 10 >= pairs.len() * 7
}

/// An expression for the paths of the filtered pages. If there are too many to list, it is their common
/// folder followed by the expression `other_page`. An empty `other_page` stands for one path segment, and
/// also allows a longer list.
fn pages_regex(pages: &BTreeSet<&str>, other_page: &str) -> String {
    if pages.len() <= MAX_NAMED_PAGES || (other_page.is_empty() && pages.len() <= MAX_ALTERNATIVES) {
        return any_of(pages.iter().map(|page| literal(page)));
    }
    literal(common_folder(pages.iter().copied())) + if other_page.is_empty() { "[^/?]+" } else { other_page }
}
