//! Maps the columns of a table to the fields of a record, by their names and the user's `--field` flags.
//!
//! CSV files, Parquet files and JSON arrays of arrays all use this.

use super::escape::verbatim;
use super::names::{is_named, of_column, url_rank};
use super::options::ReadOptions;
use super::record::{Fields, Parsed, WantedFields};
use super::request::NamedValues;
use super::role::{Meaning, Role, sources};
use crate::util::sort::ColdSort;

/// The columns that hold some field, counted from 0 and in order, each with what it holds. A column is
/// listed more than once if its name could mean several things.
#[derive(Clone, Debug, Default)]
pub(super) struct Columns(pub(super) Vec<(usize, Meaning)>);

/// Finds the column that the user calls `source`, which is a name or a number from 1.
fn find_column(names: &[String], source: &str) -> Option<usize> {
    if let Ok(number) = source.parse::<usize>()
        && (1..=names.len()).contains(&number)
    {
        return Some(number - 1);
    }
    let exact = names.iter().position(|name| name == source);
    exact.or_else(|| names.iter().position(|name| is_named(name.as_bytes(), source)))
}

/// Lists columns for a message, each with its number and its name.
pub(super) fn list_columns(names: &[String], columns: impl IntoIterator<Item = usize>) -> String {
    let describe =
        |column: usize| format!("{} {:?}", column + 1, names[column].chars().take(60).collect::<String>());
    columns.into_iter().take(30).map(describe).collect::<Vec<_>>().join(", ")
}

/// If `cell` is a heading for a column of URLs, returns its rank. Lower is more certain, and 0 is the best.
///
/// Besides the known names, a dotted name such as `page.url` counts, because pandas and Kibana flatten
/// nested keys in that way. None of the endings accepted here is a top-level domain.
pub(super) fn heading_rank(cell: &[u8]) -> Option<usize> {
    let is_dotted_heading = || {
        let Some(dot) = memchr::memrchr(b'.', cell) else { return false };
        let is_name_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"._@".contains(byte);
        ["url", "uri", "href"].iter().any(|ending| cell[dot + 1..].eq_ignore_ascii_case(ending.as_bytes()))
            && cell.iter().all(is_name_byte)
    };
    url_rank(cell).or_else(|| is_dotted_heading().then_some(1))
}

/// What a column with this name holds, if it is a URL or a part from which a URL is built.
pub(super) fn url_meaning(name: &[u8]) -> Option<Meaning> {
    of_column(name).iter().copied().find(|meaning| meaning.role.gives_url())
}

impl Columns {
    /// Finds the URL's column and the others by their names alone. An error names the flag that helps.
    pub(super) fn find(names: &[String], options: &ReadOptions) -> Result<Self, String> {
        Self::require_chosen(names, options)?;
        let preference = |column: usize| {
            let name = names[column].as_bytes();
            Some((url_rank(name).unwrap_or(1), url_meaning(name)?, column))
        };
        let url_column = match options.url_field() {
            Some(source) => find_column(names, source),
            None => (0..names.len()).filter_map(preference).min().map(|(_, _, column)| column),
        };
        let Some(url_column) = url_column else {
            let all = list_columns(names, 0..names.len());
            return Err(format!("no column has a known name for URLs. Give --url-field one of {all}"));
        };
        Ok(Self::around(url_column, names, options))
    }

    /// Fails if `--field` or `--url-field` names a column that the table lacks.
    pub(super) fn require_chosen(names: &[String], options: &ReadOptions) -> Result<(), String> {
        for (role, source) in &options.fields {
            if find_column(names, source).is_none() {
                let flag = ReadOptions::flag(*role);
                let all = list_columns(names, 0..names.len());
                return Err(format!("it has no column {source:?}. Give {flag} one of {all}"));
            }
        }
        Ok(())
    }

    /// Gives each column the meaning of its name, except where the user has chosen a field's column.
    pub(super) fn named(names: &[String], options: &ReadOptions) -> Self {
        let mut columns = Vec::new();
        for (column, name) in names.iter().enumerate() {
            let meanings =
                of_column(name.as_bytes()).iter().filter(|meaning| !options.overrides(meaning.role));
            columns.extend(meanings.map(|&meaning| (column, meaning)));
        }
        for (role, source) in &options.fields {
            if let Some(column) = find_column(names, source) {
                columns.push((column, Meaning::sure(*role)));
            }
        }
        columns.cold_sort();
        Self(columns)
    }

    /// Like [`named`](Self::named), for a table whose URLs are known to be in `url_column`.
    pub(super) fn around(url_column: usize, names: &[String], options: &ReadOptions) -> Self {
        let mut columns = Self::named(names, options);
        let role_by_name =
            names.get(url_column).and_then(|name| url_meaning(name.as_bytes())).map(|meaning| meaning.role);
        // A decoded path with a separate query, and a reversed host, must be converted to a URL, so they keep
        // their own roles.
        let url_role = match role_by_name {
            Some(Role::DecodedPath) if columns.has(Role::Query) && !options.overrides(Role::Url) => {
                Role::DecodedPath
            }
            Some(Role::ReversedHost) => Role::ReversedHost,
            _ => Role::Url,
        };
        columns.0.retain(|&(column, meaning)| {
            if !meaning.role.gives_url() {
                // The URL's column also gives another field only if the user chose it with `--field` (rank
                // 0).
                return column != url_column || meaning.rank == 0;
            }
            // Of the other columns that could give a URL, keep only the request line or target that the
            // client sent.
            let is_as_sent = matches!(meaning.role, Role::Target | Role::RequestLine);
            column != url_column && is_as_sent && role_by_name != Some(Role::Target)
        });
        columns.0.push((url_column, Meaning::sure(url_role)));
        columns.0.cold_sort();
        columns
    }

    pub(super) fn has(&self, role: Role) -> bool {
        self.0.iter().any(|(_, meaning)| meaning.role == role)
    }

    /// Whether some column may hold a field that the run wants, other than the URL.
    pub(super) fn has_wanted_field(&self, wanted: WantedFields) -> bool {
        self.0.iter().any(|(_, meaning)| wanted.wants(meaning.role))
    }

    /// The columns that [`decode`](Self::decode) reads, in order.
    #[cfg(feature = "parquet")]
    pub(super) fn used(&self) -> Vec<usize> {
        let mut used: Vec<usize> = self.0.iter().map(|&(column, _)| column).collect();
        used.dedup();
        used
    }

    /// Each field with the name of the column that it is read from, for `peek`.
    pub(super) fn sources(&self, names: &[String]) -> Vec<(&'static str, String)> {
        let named =
            self.0.iter().filter_map(|&(column, meaning)| Some((meaning, names.get(column)?.clone())));
        sources(named.collect())
    }

    /// Makes a record of one row. `cell` gives the row's cell in a column.
    pub(super) fn decode<'a>(
        &self,
        cell: impl Fn(usize) -> &'a [u8],
        fields: &mut Fields,
        options: &ReadOptions,
    ) -> Parsed<'static> {
        self.request(cell).decode(fields, options, verbatim)
    }

    /// Collects one row's values by field, without decoding them.
    pub(super) fn request<'a>(&self, cell: impl Fn(usize) -> &'a [u8]) -> NamedValues<'a> {
        let mut request = NamedValues::default();
        for &(column, meaning) in &self.0 {
            request.offer(meaning, cell(column));
        }
        request
    }
}
