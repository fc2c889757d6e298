//! One record of the log, as both passes, the tallies and the rows see it.

use std::sync::Arc;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::grade::Grade;
use super::identity::Identity;
use super::registry::AuditedBot;
use crate::engine::OriginRun;
use crate::input::format::{RecordFields, Records};
use crate::robots::rule_file::RuleFile;
use crate::robots::rules::Rule;
use crate::url::Target;
use crate::util::simd::find;
use crate::util::time::Time;

/// The statuses with which a server turns a client away. 402 asks a crawler to pay, and 444 is
/// nginx's code for a connection that it dropped.
const REFUSALS: [u16; 6] = [401, 402, 403, 429, 444, 451];

/// The file name extensions by which `is_page` tells pages from style sheets, images and downloads.
const PAGE_EXTENSIONS: [&str; 10] =
    ["html", "htm", "shtml", "xhtml", "php", "asp", "aspx", "jsp", "cfm", "do"];

/// Whoever sent some requests, as far as their User-Agent header tells.
#[derive(Clone, Copy)]
pub(crate) struct Client<'a> {
    /// The header, which is empty if the log has none.
    pub(crate) user_agent: &'a [u8],
    /// The bot that the header names. In a crawler's own log it is always that crawler.
    pub(crate) bot: Option<&'a AuditedBot>,
}

/// The origin of a request, and which robots.txt applied there at the time.
pub(crate) struct RequestOrigin<'b> {
    /// For example `https://example.com`. It is empty if the log has only paths.
    pub(crate) name: &'b [u8],
    /// The host within `name`.
    pub(crate) host: &'b [u8],
    /// A hash of `name` that is the same in every run.
    pub(crate) hash: u64,
    pub(crate) run: &'b OriginRun<'b>,
}

impl RequestOrigin<'_> {
    /// Tells apart the different robots.txt files of a collection.
    pub(crate) fn file_id(&self) -> u64 {
        self.run.site.and_then(|site| site.file_id(self.run.at)).unwrap_or(0)
    }

    /// When the robots.txt was fetched or took effect, if that is known.
    pub(crate) fn file_time(&self) -> Option<Time> {
        self.run.site?.provenance(self.run.at)?.0
    }

    /// Whether the robots.txt came without the date from which it applied.
    pub(crate) fn has_undated_rules(&self) -> bool {
        self.run.is_named && !self.run.site.is_some_and(|site| site.is_dated())
    }
}

/// A record of the log, with what the audit has found out about it so far.
#[derive(Clone, Copy)]
pub(crate) struct Request<'b> {
    /// The batch that holds the record.
    pub(crate) records: &'b Records<'b>,
    /// The record's position in the batch.
    pub(crate) index: usize,
    pub(crate) time: Option<Time>,
    /// The client's address, after any trusted proxies. It is empty if the log has none.
    pub(crate) ip: &'b [u8],
    /// The HTTP status. A crawler's own codes, such as Heritrix's -2, are only in [`Self::fields`].
    pub(crate) status: Option<u16>,
    /// The size of the response, or 0 if the log has none.
    pub(crate) bytes: u64,
    /// The whole response time.
    pub(crate) duration_micros: Option<u64>,
    pub(crate) target: Target<'b>,
    /// This is `None` for the grades `invalid`, `not_fetched` and `out_of_scope`, and for a DNS look-up.
    pub(crate) origin: Option<&'b RequestOrigin<'b>>,
    /// The robots.txt that was in force, if `origin` is known and has one.
    pub(crate) file: Option<&'b Arc<RuleFile>>,
    pub(crate) is_robots_txt: bool,
    /// The first pass applies no rules, so there every bot's request in scope is `Unknown`.
    pub(crate) grade: Grade,

    // Only the second pass sets the fields below.
    pub(crate) identity: Identity,
    /// The rule that decided the grade, if a rule matched.
    pub(crate) rule: Option<Rule<'b>>,
    /// When the fetch began, and the Crawl-delay in milliseconds that bound it.
    pub(crate) pace: Option<(Time, i64)>,
    /// The id of the group of suspected scrapers that made the request.
    pub(crate) suspect: Option<u32>,
    /// Decides whether a [sample](super::tally::TopCounts) includes the request.
    pub(crate) sample_hash: u64,
}

impl<'b> Request<'b> {
    /// Every field of the record, as it was logged.
    #[inline(always)]
    pub(crate) fn fields(&self) -> RecordFields<'b> {
        self.records.fields(self.index)
    }

    /// The path with its query. It is empty if the record has no usable URL.
    #[inline]
    pub(crate) fn path(&self) -> &'b [u8] {
        match self.target {
            Target::Web { path, .. } | Target::Bare(path) => path.bytes,
            _ => b"",
        }
    }

    /// The path without the query, and the query without its `?`.
    #[inline]
    pub(crate) fn path_and_query(&self) -> (&'b [u8], &'b [u8]) {
        let path = self.path();
        match find([b'?'], path) {
            Some(mark) => (&path[..mark], &path[mark + 1..]),
            None => (path, b""),
        }
    }

    /// The robots.txt that gave the request its grade, and the origin whose file that is.
    #[inline]
    pub(crate) fn judged_by(&self) -> Option<(&'b Arc<RuleFile>, &'b RequestOrigin<'b>)> {
        if self.grade.is_judged() { self.file.zip(self.origin) } else { None }
    }

    pub(crate) fn was_served(&self) -> bool {
        self.status.is_some_and(|status| status < 400)
    }

    pub(crate) fn was_refused(&self) -> bool {
        self.status.is_some_and(|status| REFUSALS.contains(&status))
    }

    /// Whether the status is from 300 to 599. 304 does not count: it says that the client's copy is good.
    pub(crate) fn is_error_or_redirect(&self) -> bool {
        matches!(self.status, Some(300..=303 | 305..=599))
    }

    pub(crate) fn is_server_error(&self) -> bool {
        self.status.is_some_and(|status| (500..600).contains(&status))
    }

    /// A hash of the URL that is the same in every run.
    #[inline]
    pub(crate) fn url_hash(&self) -> u64 {
        xxh3_64_with_seed(self.path(), self.origin.map_or_else(|| xxh3_64(b""), |origin| origin.hash))
    }

    /// Appends the normalised URL. Reports get passed on, so a user name and password are left out.
    pub(crate) fn push_url(&self, out: &mut Vec<u8>) {
        match self.target {
            Target::Bare(path) => out.extend_from_slice(path.bytes),
            Target::WithUserinfo(url) => {
                let scheme_end = find([b':'], url).unwrap_or(0);
                let host_start = find([b'@'], url).map_or(url.len(), |at| at + 1);
                out.extend_from_slice(&url[..scheme_end]);
                out.extend_from_slice(b"://...@");
                out.extend_from_slice(&url[host_start..]);
            }
            _ => {
                self.target.push_normalized(out);
            }
        }
    }
}

/// The first segment of a path, such as `/shop/`, or `/` for a page at the top level.
#[inline]
pub(crate) fn section(path: &[u8]) -> &[u8] {
    match path.get(1..).and_then(|rest| find([b'/'], rest)) {
        Some(end) => &path[..end + 2],
        None => b"/",
    }
}

/// Whether a path without its query looks like a page, and not like a style sheet or an image.
pub(crate) fn is_page(path: &[u8]) -> bool {
    match memchr::memrchr2(b'/', b'.', path) {
        Some(dot) if path[dot] == b'.' => {
            PAGE_EXTENSIONS.iter().any(|known| path[dot + 1..].eq_ignore_ascii_case(known.as_bytes()))
        }
        _ => true,
    }
}
