//! Finds the records inside a wrapper, such as Azure's `{"records": [...]}` or a GraphQL answer.
//!
//! An object is a wrapper if it has no URL of its own and holds an array of records. A document with a
//! list of its images looks the same, so one of these must also hold:
//!
//! - A key on the way to the array is listed as `rows` in `data/fields.csv`.
//! - The objects on the way have no strings of their own, and the array's elements have URLs.
//! - The user names the array, as in `--url-field 'images[].src'`.
//!
//! The sample may stop in the middle of a wrapper, so these functions read as much as there is.

use super::keys::KeyReader;
use super::values::{leading_values, value_length};
use crate::input::format::names::{NAMES, is_named};
use crate::input::format::options::ReadOptions;
use crate::input::format::sniff::is_absolute;
use crate::util::sort::ColdSort;

/// How many objects deep an array of records may lie.
const MAX_DEPTH: usize = 8;
/// How many wrappers at the start of the sample are examined.
const MAX_WRAPPERS: usize = 20;
/// The most keys that an error message lists.
const MAX_LISTED_KEYS: usize = 40;

/// The keys that lead from a wrapper to an array of records. Arrays on the way need no entry.
pub(super) type RowPath = Vec<Vec<u8>>;

/// Splits `--url-field` at its last `[].`, into the path of an array and the path of a key in its elements.
pub(super) fn split_at_array(field: &str) -> (Option<&str>, &str) {
    match field.rsplit_once("[].") {
        Some((array, key)) => (Some(array), key),
        None => (None, field),
    }
}

/// The arrays of records that a sample's wrappers hold.
#[derive(Default)]
pub(super) struct WrappedRows<'a> {
    pub(super) paths: Vec<RowPath>,
    /// The records that lie wholly in the sample.
    pub(super) rows: Vec<&'a [u8]>,
}

impl<'a> WrappedRows<'a> {
    /// Returns `None` unless `text` starts with wrappers, or with an array of them.
    pub(super) fn find(text: &'a [u8], options: &ReadOptions) -> Option<Self> {
        let mut search = RowSearch {
            keys: KeyReader::new(options),
            chosen_array: options.url_field().and_then(|field| split_at_array(field).0),
            under_known_keys: Self::default(),
            under_other_keys: Self::default(),
            without_urls: Self::default(),
        };
        for wrapper in elements(text).into_iter().take(MAX_WRAPPERS) {
            if search.has_own_url(wrapper) {
                return None;
            }
            if wrapper.contains(&b'[') {
                search.visit(wrapper, &mut Vec::new(), RowEvidence::NoStrings);
            }
        }
        // Records without URLs are the last choice. They are returned only so that the error can list their
        // keys.
        let candidates = [search.under_known_keys, search.under_other_keys, search.without_urls];
        candidates.into_iter().find(|found| !found.paths.is_empty())
    }

    fn add(&mut self, path: &RowPath, rows: impl Iterator<Item = &'a [u8]>) {
        if !self.paths.contains(path) {
            self.paths.push(path.clone());
        }
        self.rows.extend(rows);
    }
}

/// The evidence, from the objects and keys that lead to an array, that the array holds records.
#[derive(Clone, Copy, Eq, PartialEq)]
enum RowEvidence {
    None,
    NoStrings,
    KnownKey,
}

/// A depth-first search for arrays of records.
struct RowSearch<'a, 'o> {
    keys: KeyReader,
    /// The dotted path of the array that the user named.
    chosen_array: Option<&'o str>,
    /// These three collect the arrays that are found, from the most convincing to the least.
    under_known_keys: WrappedRows<'a>,
    under_other_keys: WrappedRows<'a>,
    without_urls: WrappedRows<'a>,
}

impl<'a> RowSearch<'a, '_> {
    /// Whether a value, which may be truncated, is a record with a key for the URL.
    fn has_own_url(&self, value: &[u8]) -> bool {
        if self.chosen_array.is_some() {
            return false;
        }
        if let Some(record) = self.keys.read(value) {
            return record.has_url_key;
        }
        members(value).into_iter().any(|(key, value)| {
            let alone = [b"{\"", key, b"\":", value, b"}"].concat();
            self.keys.read(&alone).is_some_and(|record| record.has_url_key)
        })
    }

    fn visit(&mut self, object: &'a [u8], path: &mut RowPath, mut evidence: RowEvidence) {
        let members = members(object);
        if evidence == RowEvidence::NoStrings && members.iter().any(|(_, value)| is_text(value)) {
            evidence = RowEvidence::None;
        }
        for (key, value) in members {
            if path.len() == MAX_DEPTH || !matches!(value, [b'{' | b'[', ..]) {
                continue;
            }
            let is_known = NAMES.row_keys.iter().any(|name| is_named(key, name));
            let evidence = if is_known { RowEvidence::KnownKey } else { evidence };
            path.push(key.to_vec());
            if value.starts_with(b"{") {
                self.visit(value, path, evidence);
            } else {
                self.visit_array(value, path, evidence, is_known);
            }
            path.pop();
        }
    }

    fn visit_array(
        &mut self,
        array: &'a [u8],
        path: &mut RowPath,
        evidence: RowEvidence,
        has_known_key: bool,
    ) {
        let is_record = |element: &[u8]| match element {
            [b'"', url @ ..] => has_known_key && is_absolute(url),
            _ => self.has_own_url(element),
        };
        let holds_records = match self.chosen_array {
            Some(chosen) => path.join(&b'.') == chosen.replace("[]", "").as_bytes(),
            None => evidence != RowEvidence::None && leading_values(array).take(MAX_WRAPPERS).any(is_record),
        };
        if holds_records {
            let found = if evidence == RowEvidence::KnownKey {
                &mut self.under_known_keys
            } else {
                &mut self.under_other_keys
            };
            found.add(path, leading_values(array));
            return;
        }
        let elements = elements(array);
        if has_known_key
            && self.chosen_array.is_none()
            && elements.first().is_some_and(|first| first.starts_with(b"{"))
        {
            self.without_urls.add(path, leading_values(array));
        }
        for element in elements.into_iter().take(MAX_WRAPPERS) {
            self.visit(element, path, evidence);
        }
    }
}

/// Whether a value is a string, or an array that starts with a string.
fn is_text(value: &[u8]) -> bool {
    value.strip_prefix(b"[").unwrap_or(value).trim_ascii_start().starts_with(b"\"")
}

/// The first elements of the array that `text` starts with. If `text` is not an array, its first top-level
/// values. The last one may be truncated.
fn elements(text: &[u8]) -> Vec<&[u8]> {
    let mut rest = text.strip_prefix(b"[").unwrap_or(text);
    let mut elements = Vec::new();
    while elements.len() < MAX_WRAPPERS
        && let Some(value) = take_value(&mut rest)
    {
        elements.push(value);
    }
    elements
}

/// The keys and values of an object, whose last value may be truncated. Empty if `object` is not an object.
fn members(object: &[u8]) -> Vec<(&[u8], &[u8])> {
    let mut members = Vec::new();
    let Some(mut rest) = object.strip_prefix(b"{") else { return members };
    while let Some([b'"', key @ .., b'"']) = take_value(&mut rest)
        && let Some(after_colon) = rest.trim_ascii_start().strip_prefix(b":")
    {
        rest = after_colon;
        let Some(value) = take_value(&mut rest) else { break };
        members.push((key, value));
    }
    members
}

/// The keys of an object, in order.
pub(super) fn keys_of(object: &[u8]) -> Vec<Vec<u8>> {
    members(object).into_iter().map(|(key, _)| key.to_vec()).collect()
}

/// Takes the next value, after any comma. If the value is truncated, it takes all that is left.
fn take_value<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let text = rest.trim_ascii_start();
    let text = text.strip_prefix(b",").unwrap_or(text).trim_ascii_start();
    if matches!(text, [] | [b'}' | b']', ..]) {
        return None;
    }
    // A number or a word such as `null` has no closing mark, so it ends at the next separator or bracket.
    let scalar_length = || text.iter().position(|byte| b",}] \t\r\n".contains(byte));
    let length = if matches!(text[0], b'"' | b'{' | b'[') { value_length(text) } else { scalar_length() };
    let (value, after) = text.split_at(length.unwrap_or(text.len()));
    *rest = after;
    (!value.is_empty()).then_some(value)
}

/// The keys of a record, nested ones too, as `--url-field` takes them. Those that hold a URL come first.
pub(super) fn key_paths(record: &[u8]) -> Vec<String> {
    let mut found = Vec::new();
    collect_key_paths(record.trim_ascii(), "", 0, &mut found);
    found.cold_sort_by_key(|&(_, holds_url)| !holds_url);
    found.into_iter().take(MAX_LISTED_KEYS).map(|(path, _)| path).collect()
}

/// Adds the path of each value in `value` that is not an object, and whether that value is a URL.
fn collect_key_paths(value: &[u8], path: &str, depth: usize, found: &mut Vec<(String, bool)>) {
    let first_element =
        if value.starts_with(b"[") && depth < MAX_DEPTH { elements(value).first().copied() } else { None };
    match (value, first_element) {
        ([b'{', ..], _) if depth < MAX_DEPTH => {
            for (key, member) in members(value).into_iter().take(4 * MAX_LISTED_KEYS) {
                let separator = if path.is_empty() { "" } else { "." };
                let path = format!("{path}{separator}{}", String::from_utf8_lossy(key));
                collect_key_paths(member, &path, depth + 1, found);
            }
        }
        (_, Some(object @ [b'{', ..])) if !path.is_empty() => {
            collect_key_paths(object, &format!("{path}[]"), depth + 1, found)
        }
        _ if path.is_empty() => {}
        (_, Some(first)) => collect_key_paths(first, &format!("{path}.0"), depth + 1, found),
        _ => found.push((path.to_owned(), value.starts_with(b"\"http") || value.starts_with(b"\"/"))),
    }
}
