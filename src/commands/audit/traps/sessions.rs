//! Finds sites that serve the same pages again and again under a changing random token.
//!
//! Removing the token from a URL gives its page. A kind of token is a session id if pages recur under
//! many tokens with the same response, and the log also shows those pages without a token. The last
//! condition matters: if the pages existed only with tokens, excluding the tokens would lose them all.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::HashMap;

use super::patterns::{common_prefix, common_suffix, compile, literal, robots_literal};
use super::replay::{MAX_ALTERNATIVES, Proposal};
use super::sample::{Response, SampledUrl, Tolerance, UrlAnswer};
use super::{MIN_TRAP_URLS, TrapKind};
use crate::util::simd::{self, MASK_BYTES, mask_within};
use crate::util::sort::ColdSort;

const MIN_TOKEN_LENGTH: usize = 6;
/// A token of digits alone has at least this many.
const MIN_NUMBER_LENGTH: usize = 8;
/// This many letters and digits in a row look random, however they are mixed.
const LONG_TOKEN_LENGTH: usize = 16;
/// A page recurs if it is seen under this many tokens.
const MIN_TOKENS_PER_PAGE: usize = 3;
/// If tokens have no session-like name and are not shared between pages, pages need this many on average.
const MIN_UNSHARED_TOKENS_PER_PAGE: usize = 15;
/// A token under an unfamiliar name must vary over this many pages. On one page, it may be an id.
const MIN_PAGES: usize = 3;
const MAX_TOKENS_PER_URL: usize = 4;
/// How much two sizes may differ for the same page. Sizes are compared because a page prints its token in its
/// links, which changes its digest.
const SAME_PAGE: Tolerance = Tolerance { bytes: 64, per_thousand: 10 };
const SESSION_NAMES: [&str; 6] = ["sid", "cfid", "cftoken", "oscsid", "zenid", "ssid"];

/// Where in a URL a token stands.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
enum TokenPlace<'s> {
    /// The value of the parameter with this name, in the query or after a `;`. The name may be empty.
    Parameter(&'s str),
    /// The segment after one that only announces it, as `s` does in `/s/TOKEN/about`.
    AfterLabel(&'s str),
    /// The segment that follows this folder.
    InFolder(&'s str),
    /// The last segment, after the page's own path.
    Last,
    /// The end of the page's own name, after this punctuation mark, as in `/about~TOKEN.html`.
    AfterMark(&'s str),
}

/// A URL with a token.
struct TokenUrl<'s> {
    /// The URL without the token.
    page: String,
    url: &'s SampledUrl<'s>,
    token: Range<usize>,
}

impl<'s> TokenUrl<'s> {
    fn token(&self) -> &'s str {
        &self.url.path[self.token.clone()]
    }

    fn before(&self) -> &'s str {
        &self.url.path[..self.token.start]
    }
}

fn is_session_name(name: &str) -> bool {
    name.as_bytes().windows(4).any(|word| word.eq_ignore_ascii_case(b"sess"))
        || SESSION_NAMES.iter().any(|known| name.eq_ignore_ascii_case(known))
}

/// Whether `text` could have been generated at random. Words, dates and round numbers could not.
fn looks_random(text: &str) -> bool {
    if text.len() < MIN_TOKEN_LENGTH {
        return false;
    }
    let bytes = text.as_bytes();
    if bytes.iter().all(u8::is_ascii_digit) {
        let is_date = text.len() == 8 && (text.starts_with("19") || text.starts_with("20"));
        return text.len() >= MIN_NUMBER_LENGTH && !is_date && !text.ends_with("00");
    }
    let is_change = |pair: &&[u8]| {
        let (first, second) = (pair[0], pair[1]);
        (first.is_ascii_digit() && second.is_ascii_alphabetic())
            || (first.is_ascii_alphabetic() && second.is_ascii_digit())
            || (first.is_ascii_lowercase() && second.is_ascii_uppercase())
    };
    bytes.windows(2).filter(is_change).nth(1).is_some()
        || (text.len() >= LONG_TOKEN_LENGTH && bytes.iter().all(u8::is_ascii_alphanumeric))
}

/// A quick test that rules out most paths. It is false only if no part of the path [`looks_random`].
fn may_have_random_text(path: &[u8]) -> bool {
    let has_run =
        |mask: u64, length: usize| (1..length).fold(mask, |starts, shift| starts & mask >> shift) != 0;
    let mut changes = 0;
    // The masks overlap, so that one of them has the whole of any run that is looked for.
    for start in (0..path.len()).step_by(MASK_BYTES - LONG_TOKEN_LENGTH) {
        let digits = mask_within(b'0', b'9', &path[start..]);
        let upper = mask_within(b'A', b'Z', &path[start..]);
        let lower = mask_within(b'a', b'z', &path[start..]);
        let letters = upper | lower;
        changes += (digits & letters >> 1 | letters & digits >> 1 | lower & upper >> 1).count_ones();
        if changes >= 2 || has_run(digits, MIN_NUMBER_LENGTH) || has_run(digits | letters, LONG_TOKEN_LENGTH)
        {
            return true;
        }
    }
    false
}

/// The path without the given pieces, each of which starts with its separator.
fn without(path: &str, pieces: &[Range<usize>]) -> String {
    let mut page = String::with_capacity(path.len());
    let mut done = 0;
    for piece in pieces {
        page += &path[done..piece.start];
        done = piece.end;
    }
    page += &path[done..];
    if path.contains('?') && !page.contains('?') {
        page = page.replacen('&', "?", 1);
    }
    if !page.starts_with('/') {
        page.insert(0, '/');
    }
    page
}

/// The place of a token that follows the last `-`, `_`, `~` or `,` of a segment, before any extension.
fn token_at_end_of_name(segment: &str) -> Option<Range<usize>> {
    if segment.len() <= 2 * MIN_TOKEN_LENGTH {
        return None;
    }
    let start = segment.rfind(['-', '_', '~', ','])? + 1;
    let end = segment[start..].find('.').map_or(segment.len(), |dot| start + dot);
    (end - start >= 2 * MIN_TOKEN_LENGTH && looks_random(&segment[start..end])).then_some(start..end)
}

/// Calls `visit` for each way to read a part of the URL as a token.
fn for_each_token<'s>(url: &'s SampledUrl<'s>, mut visit: impl FnMut(TokenPlace<'s>, TokenUrl<'s>)) {
    let path = url.path;
    let may_be_random = may_have_random_text(path.as_bytes());
    // A token that does not look random must be the value of a named parameter.
    if !may_be_random && simd::find([b'='], path.as_bytes()).is_none() {
        return;
    }
    let query_start = url.split_query().0.len();
    let mut parameters = Vec::new();
    let mut segments = 0;
    let mut previous: Option<Range<usize>> = None;
    let separators = simd::positions([b'/', b'?', b'&', b';'], path.as_bytes());
    // The path starts with a slash, which does not end a part. Slashes in the query are ordinary text.
    let ends = separators.skip(1).filter(|&at| at < query_start || path.as_bytes()[at] != b'/');
    let mut start = 0;
    for end in ends.chain([path.len()]) {
        if segments + parameters.len() >= MAX_TOKENS_PER_URL {
            break;
        }
        let part = &path[start + 1..end];
        if path.as_bytes()[start] != b'/' {
            let (name, value) = part.split_once('=').unwrap_or(("", part));
            if (may_be_random && looks_random(value)) || (value.len() >= 4 && is_session_name(name)) {
                parameters.push((name, start..end, end - value.len()..end));
            }
        } else if may_be_random && looks_random(part) {
            segments += 1;
            let mut offer = |place, removed: Range<usize>| {
                visit(place, TokenUrl { page: without(path, &[removed]), url, token: start + 1..end });
            };
            let is_last = end + 1 >= query_start && start > 0;
            offer(if is_last { TokenPlace::Last } else { TokenPlace::InFolder(&path[..=start]) }, start..end);
            if let Some(label) = previous {
                offer(TokenPlace::AfterLabel(&path[label.start + 1..label.end]), label.start..end);
            }
        }
        if may_be_random
            && path.as_bytes()[start] == b'/'
            && let Some(token) = token_at_end_of_name(part)
        {
            let token = start + 1 + token.start..start + 1 + token.end;
            let mark = token.start - 1..token.start;
            let page = without(path, &[Range { start: mark.start, end: token.end }]);
            visit(TokenPlace::AfterMark(&path[mark]), TokenUrl { page, url, token });
        }
        previous = Some(start..end);
        start = end;
    }

    // Some software sends two tokens, so a page may be what remains without all of them.
    let all: Vec<_> = parameters.iter().map(|(_, piece, _)| piece.clone()).collect();
    let is_pair = parameters.len() > 1 && parameters.iter().all(|(name, ..)| is_session_name(name));
    for (name, piece, token) in parameters {
        let page = if is_pair { without(path, &all) } else { without(path, &[piece]) };
        visit(TokenPlace::Parameter(name), TokenUrl { page, url, token });
    }
}

pub(super) fn find(urls: &[SampledUrl<'_>]) -> Vec<Proposal> {
    let mut by_place: BTreeMap<TokenPlace<'_>, Vec<TokenUrl<'_>>> = BTreeMap::new();
    for url in urls.iter().filter(|url| url.is_comparable_page()) {
        for_each_token(url, |place, token_url| by_place.entry(place).or_default().push(token_url));
    }
    by_place.retain(|_, token_urls| token_urls.len() >= MIN_TRAP_URLS);
    if by_place.is_empty() {
        return Vec::new();
    }
    // A page may be known with or without a final slash.
    let known: HashMap<&str, Response> =
        urls.iter().map(|url| (url.path.trim_end_matches('/'), url.response)).collect();
    by_place.into_iter().filter_map(|(place, token_urls)| examine(place, token_urls, urls, &known)).collect()
}

/// Decides whether the tokens in one place are session ids. `known` has every sampled URL's response.
fn examine(
    place: TokenPlace<'_>,
    mut token_urls: Vec<TokenUrl<'_>>,
    urls: &[SampledUrl<'_>],
    known: &HashMap<&str, Response>,
) -> Option<Proposal> {
    token_urls.sort_by(|a, b| a.page.cmp(&b.page));
    // These are the pages that recur unchanged, and are also known without a token.
    let mut copied: Vec<&[TokenUrl<'_>]> = Vec::new();
    let mut only_with_tokens = 0;
    let mut has_exact_copies = false;
    let mut tokens_choose_content = false;
    for page in token_urls.chunk_by(|a, b| a.page == b.page).filter(|page| page.len() >= MIN_TOKENS_PER_PAGE)
    {
        let usual = Response::median(page.iter().map(|url| url.url.response))?;
        let alike = page.iter().filter(|url| url.url.response.adds_nothing_to(&usual, SAME_PAGE)).count();
        let plain = known.get(page[0].page.trim_end_matches('/'));
        if alike * 10 < page.len() * 7 {
            tokens_choose_content |= page.len() >= 2 * MIN_TOKENS_PER_PAGE;
        } else if let Some(plain) = plain.filter(|plain| is_same_page(plain, &usual)) {
            has_exact_copies |= usual.has_digest_of(plain);
            copied.push(page);
        } else {
            only_with_tokens += 1;
            tokens_choose_content |= page.len() * 4 > token_urls.len();
        }
    }
    let is_named =
        matches!(place, TokenPlace::Parameter(name) | TokenPlace::AfterLabel(name) if is_session_name(name));
    let members: Vec<_> = copied.iter().copied().flatten().collect();
    if members.len() < MIN_TRAP_URLS || (copied.len() < MIN_PAGES && !is_named && !has_exact_copies) {
        return None;
    }

    // A product's variants also have ids, but each id belongs to one page, and a page has only a few.
    let tokens: BTreeSet<_> = members.iter().map(|url| url.token()).collect();
    let is_shared_by_pages = members.len() >= 2 * tokens.len();
    if !is_named && !is_shared_by_pages && members.len() < MIN_UNSHARED_TOKENS_PER_PAGE * copied.len() {
        return None;
    }

    let token = token_regex(&members);
    let (regex, paths) = general_remedies(place, &members, &token);

    // The general expression matches such a token on any page. It is used only if it is unlikely to exclude
    // real content. Otherwise each page that is known to be copied gets an expression of its own.
    let compiled = compile(&regex)?;
    let with_token: BTreeSet<_> = token_urls.iter().map(|url| url.url.path).collect();
    let matched =
        urls.iter().filter(|url| url.is_comparable_page() && compiled.is_match(url.path.as_bytes()));
    let strangers = matched.filter(|url| !with_token.contains(url.path)).count();
    let may_match_words =
        !matches!(place, TokenPlace::Parameter(name) | TokenPlace::AfterLabel(name) if !name.is_empty());
    let has_lone_pages = token_urls.iter().any(|url| !known.contains_key(url.page.trim_end_matches('/')));
    let is_safe = !tokens_choose_content
        && only_with_tokens <= copied.len()
        && !(may_match_words && (strangers > 0 || has_lone_pages));
    let alternatives = if is_safe {
        vec![regex]
    } else {
        copied.cold_sort_by_key(|page| std::cmp::Reverse(page.len()));
        let one_page = |page: &&[TokenUrl<'_>]| {
            let after = &page[0].url.path[page[0].token.end..];
            format!("{}{token}{}$", literal(page[0].before()), literal(after))
        };
        copied.iter().take(MAX_ALTERNATIVES).map(one_page).collect()
    };
    Some(Proposal { kind: TrapKind::SessionId, alternatives, family: None, disallow_choices: vec![paths] })
}

/// An expression and robots.txt paths for a `token` in this place on any page.
fn general_remedies(place: TokenPlace<'_>, members: &[&TokenUrl<'_>], token: &str) -> (String, Vec<String>) {
    let befores: BTreeSet<_> = members.iter().map(|url| url.before()).collect();
    let token_start = robots_literal(fixed_start(members));
    match place {
        TokenPlace::Parameter("") => (format!("/.*[?&;]{token}(?:[/?&;]|$)"), Vec::new()),
        TokenPlace::Parameter(name) => {
            let marks: BTreeSet<_> =
                befores.iter().map(|before| &before[before.len() - name.len() - 2..]).collect();
            let mut paths: BTreeSet<_> =
                marks.iter().map(|mark| format!("/*{}", robots_literal(mark))).collect();
            if marks.iter().any(|mark| !mark.starts_with(';')) {
                paths.extend(['?', '&'].map(|mark| format!("/*{mark}{}=", robots_literal(name))));
            }
            (format!("/.*[?&;]{}={token}(?:[/?&;]|$)", literal(name)), Vec::from_iter(paths))
        }
        TokenPlace::AfterMark(mark) if befores.len() > 1 => {
            let paths = if mark == "~" { vec!["/*~".to_owned()] } else { Vec::new() };
            (format!("/[^?]*{mark}{token}(?:[/?;.]|$)"), paths)
        }
        _ if befores.len() == 1 => {
            let folder = members[0].before();
            (format!("{}{token}(?:[/?;]|$)", literal(folder)), vec![robots_literal(folder) + &token_start])
        }
        TokenPlace::AfterLabel(label) => (
            format!("(?:/.*)?/{}/{token}(?:[/?;]|$)", literal(label)),
            vec![
                format!("/{}/{token_start}", robots_literal(label)),
                format!("/*/{}/{token_start}", robots_literal(label)),
            ],
        ),
        _ => (format!("(?:/[^?]*)?/{token}/?(?:\\?|$)"), vec![format!("/*/{token_start}")]),
    }
}

/// Whether the response without a token can be the same page as the response with one.
fn is_same_page(plain: &Response, with_token: &Response) -> bool {
    if plain.answer != UrlAnswer::Served {
        return false;
    }
    match (plain.size, with_token.size) {
        // Each link of the page carries the token, which can make it a good deal larger.
        (Some(plain), Some(size)) => {
            size >= plain - plain / 10 && size <= plain.saturating_add(plain / 2 + 1000)
        }
        _ => true,
    }
}

/// The text with which every token starts, such as `(S(` in ASP.NET, up to its last punctuation mark.
fn fixed_start<'s>(members: &[&TokenUrl<'s>]) -> &'s str {
    common_prefix(members.iter().map(|url| url.token())).trim_end_matches(|c: char| c.is_ascii_alphanumeric())
}

/// An expression for tokens like those of `members`: their fixed start and end, alphabet and length.
fn token_regex(members: &[&TokenUrl<'_>]) -> String {
    let start = fixed_start(members);
    let end = common_suffix(members.iter().map(|url| &url.token()[start.len()..]));
    let end = end.trim_start_matches(|character: char| character.is_ascii_alphanumeric());
    let middles = || members.iter().map(|url| &url.token()[start.len()..url.token().len() - end.len()]);
    let used: BTreeSet<char> = middles().flat_map(str::chars).collect();
    let mut alphabet = String::new();
    for (first, last, hex_last) in [('0', '9', '9'), ('A', 'Z', 'F'), ('a', 'z', 'f')] {
        if let Some(&highest) = used.range(first..=last).next_back() {
            alphabet += &format!("{first}-{}", if highest <= hex_last { hex_last } else { last });
        }
    }
    for mark in used.iter().filter(|character| !character.is_ascii_alphanumeric()) {
        // Punctuation is escaped, except that Rust's regex crate reads `\<` and `\>` as word boundaries, and
        // `_` needs no escape.
        if !"<>_".contains(*mark) {
            alphabet.push('\\');
        }
        alphabet.push(*mark);
    }
    let shortest = middles().map(str::len).min().unwrap_or(1);
    let longest = middles().map(str::len).max().unwrap_or(1);
    let count = if shortest == longest { shortest.to_string() } else { format!("{shortest},{longest}") };
    format!("{}[{alphabet}]{{{count}}}{}", literal(start), literal(end))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::util::testing::seeded;

    proptest! {
        #![proptest_config(seeded(3000))]

        #[test]
        fn the_quick_test_misses_no_token(
            before in "[a/]{0,130}/",
            text in "[0-9]{5,9}|[a-z]{14,17}|[a-c1A-]{5,8}",
        ) {
            prop_assert!(!looks_random(&text) || may_have_random_text((before + &text).as_bytes()));
        }
    }
}
