//! The Common Log Format and its relatives: the combined format of Apache and nginx, their variants with a
//! virtual host, ingress-nginx and Traefik.
//!
//! ```text
//! 192.0.2.1 - - [01/Jan/2026:00:00:05 +0000] "GET /a HTTP/1.1" 200 512 "https://referer/" "Agent/1.0"
//! ```
//!
//! A [template](super::template) could read most of these lines, but at a third of the speed.

mod fast_path;
mod prefix;
mod suffix;

use std::ops::Range;
use std::sync::Arc;

use memchr::memchr_iter;

use self::prefix::PrefixLayout;
pub(super) use self::suffix::unlabelled_headers;
use self::suffix::{Suffix, is_from_traefik};
use super::escape::{ends_in_escape, push_log_unescaped};
use super::layout::Layout;
use super::options::{Format, ReadOptions};
use super::record::{FastPathKind, Fields, Parsed, Parser, unfit_line};
use super::records::{FastFields, FastPath};
use super::request::start_url;
use super::sample::{Sample, Vote};
use super::server_log::ServerLog;
use super::sniff::{is_request_line, is_timestamp, split_request};
use super::text::{cut, words};
use crate::util::simd::find;

pub(super) const FORMAT: Format = Format { name: "clf", vote, open };

/// The length of `[01/Jan/2026:00:00:00 +0000] `, with its brackets and the space after it.
const BRACKETED_TIME_LENGTH: usize = 29;

fn vote(sample: &Sample<'_>, _: &ReadOptions) -> Vote {
    sample.count(|line| ClfLine::split(line).is_some())
}

/// Whether this format's reader finds a virtual host in the sample's lines.
pub(super) fn finds_hosts(sample: &Sample<'_>) -> bool {
    prefix_layout(sample).has_hosts()
}

fn prefix_layout(sample: &Sample<'_>) -> PrefixLayout {
    let prefixes: Vec<_> =
        sample.lines.iter().filter_map(|line| Some(ClfLine::split(line)?.prefix)).collect();
    PrefixLayout::learn(&prefixes, sample)
}

fn open(sample: &Sample<'_>, options: &Arc<ReadOptions>) -> Result<Layout, String> {
    let prefix_layout = prefix_layout(sample);
    let description =
        if prefix_layout.has_hosts() { "Common Log Format with virtual hosts" } else { "Common Log Format" };
    options.warn_of_unused_fields(description);
    let layout = Layout::lines(description, ClfParser { options: options.clone(), prefix_layout });
    Ok(Layout { server_log: Some(ServerLog::WithHosts), ..layout })
}

/// The parts of one line.
struct ClfLine<'a> {
    /// What stands before the time: the client, the ident, the user and any virtual host.
    prefix: &'a [u8],
    time: &'a [u8],
    request: &'a [u8],
    status: &'a [u8],
    /// The size, and all that follows it.
    suffix: &'a [u8],
}

/// Whether `text` ends like `[01/Jan/2026:00:00:00 +0000] `.
#[inline(always)]
fn ends_in_time(text: &[u8]) -> bool {
    text.last_chunk::<BRACKETED_TIME_LENGTH>()
        .is_some_and(|text| [text[0], text[3], text[7], text[12], text[27], text[28]] == *b"[//:] ")
}

impl<'a> ClfLine<'a> {
    #[inline(always)]
    fn split(line: &'a [u8]) -> Option<Self> {
        // Find `[time] "` first and split around it, because the user name before it may hold any character.
        let is_anchor = |&quote: &usize| ends_in_time(&line[..quote]);
        let first_quote = find([b'"'], line)?;
        let anchor = Some(first_quote).filter(is_anchor).or_else(|| memchr_iter(b'"', line).find(is_anchor));
        let (prefix, time, from_request) = match anchor {
            Some(quote) => {
                let bracket = quote - BRACKETED_TIME_LENGTH;
                (&line[..bracket], &line[bracket + 1..quote - 2], &line[quote + 1..])
            }
            None => split_at_unusual_time(line)?,
        };
        // The request ends at the first unescaped quote that a status follows.
        let mut rest = from_request;
        loop {
            rest = &rest[find([b'"'], rest)? + 1..];
            let (status, suffix) = match rest {
                [b' ', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b' ', _, ..] => (&rest[1..4], &rest[5..]),
                [b' ', b'"', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'"', b' ', _, ..] => {
                    (&rest[2..5], &rest[7..])
                }
                [b' ', b'0' | b'-', b' ', b'0'..=b'9' | b'-', ..] => (&rest[1..2], &rest[3..]),
                _ => continue,
            };
            let request = &from_request[..from_request.len() - rest.len() - 1];
            if !ends_in_escape(request) {
                return Some(Self { prefix, time, request: skip_to_request(request), status, suffix });
            }
        }
    }
}

/// Drops any quoted fields that a log puts between the time and the request, as in `"-" "GET / HTTP/1.1"`.
#[inline]
fn skip_to_request(text: &[u8]) -> &[u8] {
    let mut rest = text;
    while !is_request_line(rest) {
        match cut(rest, b"\" \"") {
            Some((field, after)) if !ends_in_escape(field) => rest = after,
            _ => return text,
        }
    }
    rest
}

/// Splits a line whose time is spelt in some other way, or is followed by more fields in brackets. Returns
/// the prefix, the time, and what follows the request's opening quote.
#[cold]
fn split_at_unusual_time(line: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    memchr_iter(b'[', line).take(4).find_map(|bracket| {
        let prefix = &line[..bracket];
        let (time, mut rest) = cut(&line[bracket + 1..], b"] ")?;
        while rest.starts_with(b"[") {
            rest = cut(rest, b"] ")?.1;
        }
        let from_request = rest.trim_ascii_start().strip_prefix(b"\"")?;
        (words(prefix).count() >= 3 && is_timestamp(time)).then_some((prefix, time, from_request))
    })
}

struct ClfParser {
    options: Arc<ReadOptions>,
    prefix_layout: PrefixLayout,
}

impl Parser for ClfParser {
    fn fast_path_kind(&self) -> FastPathKind {
        if self.options.wanted.has_access_log_fields() {
            FastPathKind::FastLinesWithFields
        } else {
            FastPathKind::FastLines
        }
    }

    fn parse_fast(
        &self,
        line: Range<usize>,
        fast_path: &mut FastPath<'_>,
        fields: Option<FastFields<'_>>,
    ) -> Option<()> {
        self.read_fast(line, fast_path, fields.map(FastFields::common))
    }

    fn parse<'a>(&self, text: &'a [u8], fields: &mut Fields) -> Parsed<'a> {
        let Some(line) = ClfLine::split(text) else { return unfit_line(text) };
        let (host, client) = self.prefix_layout.host_and_client(line.prefix);
        let (method, target) = split_request(line.request);
        let has_escapes = !is_from_traefik(line.suffix);
        let push_unescaped = |text: &[u8], out: &mut Vec<u8>| {
            if has_escapes { push_log_unescaped(text, out) } else { out.extend_from_slice(text) }
        };

        let wanted = self.options.wanted;
        if wanted.time {
            fields.time = self.options.read_time(line.time);
        }
        if wanted.ip {
            fields.set_ip(client);
        }
        if wanted.status {
            fields.method.extend_from_slice(method);
            fields.set_status(line.status);
            fields.set_size(line.suffix.split(|&byte| byte == b' ').next().unwrap_or_default());
        }
        if wanted.user_agent | wanted.referer | wanted.forwarded_for | wanted.duration {
            let suffix = Suffix::split(line.suffix);
            if wanted.referer && suffix.referer != b"-" {
                push_unescaped(suffix.referer, &mut fields.referer);
            }
            if wanted.user_agent && suffix.user_agent != b"-" {
                push_unescaped(suffix.user_agent, &mut fields.user_agent);
            }
            if wanted.duration {
                fields.duration = suffix.duration();
            }
            if wanted.forwarded_for {
                // Some layouts log the whole list in the place of the client.
                let in_place_of_client = client.contains(&b',').then_some(client);
                fields
                    .forwarded_for
                    .extend_from_slice(suffix.forwarded_for().or(in_place_of_client).unwrap_or_default());
            }
        }
        let parsed = start_url(b"", host, target, &self.options, &mut fields.url);
        push_unescaped(target, &mut fields.url);
        parsed
    }
}
