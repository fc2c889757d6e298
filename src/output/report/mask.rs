//! Keeps secrets and private paths out of HTML pages, which people pass on to others.
//!
//! URLs in a log often carry password-reset tokens, API keys, session ids and e-mail addresses, and the
//! path of a log can name a client. JSON and rows are data for their owner, and are never masked.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::util::sort::ColdSort;

/// What a page shows in place of a secret.
const HIDDEN: &str = "***";
const SEPARATORS: [char; 2] = ['/', '\\'];

/// Whether an HTML page hides what may be secret or personal.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Masking {
    /// Query values, tokens, e-mail addresses and userinfo in URLs are hidden, and files are named by
    /// the shortest end of their path that tells them apart.
    #[default]
    On,
    /// Everything is shown as it is.
    Off,
}

/// Masks the URLs, file names and sentences of one page.
#[derive(Debug)]
pub(crate) struct Mask {
    masking: Masking,
    /// The short name of each file, by its path.
    short_names: HashMap<String, String>,
    /// Finds those paths, and the paths of their folders, in a sentence.
    paths: Option<AhoCorasick>,
}

impl Mask {
    /// `files` are the paths of all the files and folders that the page may mention, in warnings too.
    pub(crate) fn new(masking: Masking, files: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut files: Vec<String> = files.into_iter().map(|file| file.as_ref().to_owned()).collect();
        files.retain(|file| !file.is_empty());
        files.cold_sort();
        files.dedup();
        let mut suffix_counts: HashMap<&str, usize> = HashMap::default();
        for suffix in files.iter().flat_map(|file| suffixes(file)) {
            *suffix_counts.entry(suffix).or_default() += 1;
        }
        let mut short_names = HashMap::default();
        for file in &files {
            let shortest = suffixes(file).find(|suffix| suffix_counts[suffix] == 1).unwrap_or(file);
            short_names.insert(file.clone(), shortest.to_owned());
        }
        // A warning may also name the folder or archive that holds a file.
        let mut paths: Vec<&str> =
            files.iter().flat_map(|file| containers(file).chain([&file[..]])).collect();
        paths.cold_sort();
        paths.dedup();
        let paths = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(paths).ok();
        Self { masking, short_names, paths }
    }

    /// Returns whether the page hides personal data, such as the address of a person's own device.
    pub(crate) fn is_on(&self) -> bool {
        self.masking == Masking::On
    }

    /// Returns the name under which the page shows a file.
    pub(crate) fn file<'a>(&'a self, path: &'a str) -> &'a str {
        if !self.is_on() {
            return path;
        }
        match self.short_names.get(path) {
            Some(short_name) => short_name,
            None => suffixes(path).next().unwrap_or(path),
        }
    }

    /// Returns a URL, or a path with its query, with its secrets hidden.
    pub(crate) fn url(&self, url: &str) -> String {
        if self.is_on() { mask_url(url) } else { url.to_owned() }
    }

    /// Returns a sentence, such as a warning, with its file names shortened and its URLs masked.
    pub(crate) fn text(&self, text: &str) -> String {
        if !self.is_on() {
            return text.to_owned();
        }
        let mut masked = String::new();
        let mut copied = 0;
        for found in self.paths.iter().flat_map(|paths| paths.find_iter(text)) {
            // A short path such as `logs` may also occur inside a word or a URL. Only replace a match that
            // starts a word.
            let before = text[..found.start()].chars().next_back();
            if before.is_some_and(|c| !c.is_whitespace() && !"\"'(`".contains(c)) {
                continue;
            }
            masked += &mask_words(&text[copied..found.start()]);
            copied = found.end();
            if text[copied..].starts_with(SEPARATORS) {
                // This is a folder at the start of another file's path, so it is left out altogether.
                copied += 1;
            } else {
                masked += self.file(&text[found.range()]);
            }
        }
        masked + &mask_words(&text[copied..])
    }
}

/// Returns the suffixes of a path that start at a component, shortest first: `c`, `b/c` and `a/b/c` for
/// `a/b/c`.
fn suffixes(path: &str) -> impl Iterator<Item = &str> {
    let starts = path.trim_end_matches(SEPARATORS).rmatch_indices(SEPARATORS).map(|(at, _)| at + 1);
    starts.chain([0]).map(|start| &path[start..])
}

/// Returns the paths of the folders and archives that hold a file. `!` separates an archive from a file
/// inside it. A path of one component, such as `/home`, is left out, because it cannot be shortened and is
/// also the start of many URLs.
fn containers(path: &str) -> impl Iterator<Item = &str> {
    let prefixes = path.match_indices(['/', '\\', '!']).map(|(end, _)| &path[..end]);
    prefixes.filter(|prefix| prefix.trim_start_matches(SEPARATORS).contains(SEPARATORS))
}

/// Masks each word of `text` that looks like a URL, a path or an e-mail address.
fn mask_words(text: &str) -> String {
    static URL_LIKE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"[^ \n"(]*[/@?][^ \n"]*[^ \n".,:;)]"#).expect("the pattern is valid"));
    URL_LIKE.replace_all(text, |word: &regex::Captures<'_>| mask_url(&word[0])).into_owned()
}

fn mask_url(url: &str) -> String {
    let (address, query) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
    let mut masked = String::with_capacity(url.len());
    let mut path = address;
    if let Some((scheme, rest)) = address.split_once("//")
        && (scheme.is_empty() || scheme.ends_with(':') && !scheme.contains('/'))
    {
        let (authority, after) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        masked += &match authority.rsplit_once('@') {
            Some((_, host)) => format!("{scheme}//{HIDDEN}@{host}"),
            None => format!("{scheme}//{authority}"),
        };
        path = after;
    }
    push_masked_parts(path, &['/', ';', '&'], &mut masked);
    // The query's own `?` or `#` is kept. A later one belongs to a value, and is hidden with it.
    if let Some(parameters) = query.get(1..) {
        masked += &query[..1];
        push_masked_parts(parameters, &['&'], &mut masked);
    }
    masked
}

/// Appends `text`, hiding the value of each `name=value` part and each part that looks secret.
fn push_masked_parts(text: &str, separators: &[char], masked: &mut String) {
    for piece in text.split_inclusive(separators) {
        let part = piece.strip_suffix(separators).unwrap_or(piece);
        let (name, value) = part.split_at(part.find('=').unwrap_or(part.len()));
        masked.push_str(if looks_secret(name) { HIDDEN } else { name });
        if !value.is_empty() {
            masked.push('=');
        }
        if value.len() > 1 {
            masked.push_str(HIDDEN);
        }
        masked.push_str(&piece[part.len()..]);
    }
}

/// Returns whether a path segment or a parameter's name holds an e-mail address, an encoded query or a
/// random token.
fn looks_secret(part: &str) -> bool {
    // The first alternative matches an e-mail address, but not an image's name such as `logo@2x.png`. The
    // second matches a query such as `?a=b`.
    static EMAIL_OR_QUERY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[^@](@|%40)([^0-9].*|[0-9]+([^0-9x].*|x[^.].*)?)\.[a-zA-Z]{2}|[?&;].*=.")
            .expect("the pattern is valid")
    });
    let decoded = percent_decode_str(part).decode_utf8_lossy();
    EMAIL_OR_QUERY.is_match(&decoded) || decoded.split('.').any(looks_random)
}

/// Returns whether `text` looks like a random token and not like a slug such as `green-tea-2026`. A slug is
/// made of short words, whereas a token has a long unbroken run of characters or keeps switching between
/// lower case, upper case and digits.
fn looks_random(text: &str) -> bool {
    const MIN_TOKEN_LENGTH: usize = 16;
    const MAX_WORD_LENGTH: usize = 23;
    let is_token_run = |run: &str| {
        run.len() > MAX_WORD_LENGTH
            || run.len() >= MIN_TOKEN_LENGTH && run.contains(|c: char| c.is_ascii_digit())
    };
    let is_switch = |pair: &&[u8]| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && (pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    };
    let switches = text.as_bytes().windows(2).filter(is_switch).count();
    let is_uuid_like = text.len() >= 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    is_uuid_like
        || text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_token_run)
        || text.len() >= MIN_TOKEN_LENGTH && switches * 5 >= text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_in_urls_are_hidden() {
        let cases = [
            ("/reset?token=tulip&next=/a?b=c&empty=", "/reset?token=***&next=***&empty="),
            ("/cart;jsessionid=daisy/item", "/cart;jsessionid=***/item"),
            ("/invite/9f8Ab27cD41e6F03b5a7C9d2E8f1a4B6", "/invite/***"),
            ("/order/123e4567-e89b-12d3-a456-426614174000/", "/order/***/"),
            ("/stop/reader%40mail.example", "/stop/***"),
            ("/list?reader@163.com", "/list?***"),
            ("https://me:tulip@shop.example/#access_token=a", "https://***@shop.example/#access_token=***"),
        ];
        for (url, want) in cases {
            assert_eq!(mask_url(url), want);
        }
    }

    #[test]
    fn ordinary_urls_stay_whole() {
        for url in [
            "https://shop.example/green-tea-from-japan-2026.html",
            "/iphone-15-pro-max-256gb",
            "/@tea/logo@2x.png",
            "/wiki/%E6%97%A5%E6%9C%AC%E8%8C%B6%E9%81%93",
        ] {
            assert_eq!(mask_url(url), url);
        }
    }

    #[test]
    fn files_get_their_shortest_distinct_suffix() {
        let files = ["/srv/acme/blog/access.log", "/srv/acme/shop/access.log", "/srv/acme/robots.txt"];
        let mask = Mask::new(Masking::On, files);
        assert_eq!(files.map(|file| mask.file(file)), ["blog/access.log", "shop/access.log", "robots.txt"]);
        let warning = "/srv/acme/robots.txt: cannot parse \"/a?key=tulip\".";
        assert_eq!(mask.text(warning), "robots.txt: cannot parse \"/a?key=***\".");
        assert_eq!(mask.text("/srv/acme/blog: see /srv/acme/notes.txt"), "blog: see notes.txt");
        assert_eq!(Mask::new(Masking::Off, files).text(warning), warning);
    }
}
