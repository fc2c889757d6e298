//! Finds the virtual host and the client in a line's prefix, which is the text before its time.
//!
//! The standard prefix is `client ident user`. Servers put a virtual host before or after the client, log
//! the X-Forwarded-For list in the client's place, or both.

use std::net::{IpAddr, SocketAddr};

use memchr::memchr;

use crate::input::format::sample::Sample;
use crate::input::format::sniff::{is_file_name, is_machine_name, looks_like_host, starts_with_iso_time};
use crate::util::simd::find;
use crate::util::sort::ColdSort;

/// Where the prefixes of one log have the host and the client.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum PrefixLayout {
    /// `[host] client ident user`. Each line shows by itself whether it has the host.
    Standard {
        /// Whether most lines start with a virtual host. If so, an ambiguous first word is read as a host.
        has_hosts: bool,
        /// Whether an envelope, such as a syslog header, was removed from the lines. The logging machine's
        /// name may then be left at the start, and must not be read as a host.
        may_have_machine_name: bool,
    },
    /// The host and the client are these fields, counted from 0.
    Custom { host: usize, client: usize },
}

impl PrefixLayout {
    /// lighttpd logs the host in the place of the ident, which is otherwise never used.
    const LIGHTTPD: Self = Self::Custom { host: 1, client: 0 };

    /// Learns the layout from the prefixes of the sample's lines.
    pub(super) fn learn(prefixes: &[&[u8]], sample: &Sample<'_>) -> Self {
        let mut customs: Vec<_> = prefixes.iter().filter_map(|prefix| custom_layout(prefix)).collect();
        customs.cold_sort();
        let commonest =
            customs.chunk_by(|one, other| one == other).max_by_key(|run| run.len()).unwrap_or_default();
        if commonest.first() == Some(&Self::LIGHTTPD) || 2 * commonest.len() > prefixes.len() {
            return commonest[0];
        }
        let may_have_machine_name = sample.is_unwrapped;
        let line_by_line = Self::Standard { has_hosts: false, may_have_machine_name };
        let with_host =
            prefixes.iter().filter(|prefix| !line_by_line.host_and_client(prefix).0.is_empty()).count();
        Self::Standard { has_hosts: 2 * with_host > prefixes.len(), may_have_machine_name }
    }

    pub(super) fn has_hosts(self) -> bool {
        !matches!(self, Self::Standard { has_hosts: false, .. })
    }

    /// The virtual host, which may be empty, and the client or the X-Forwarded-For list.
    #[inline]
    pub(super) fn host_and_client(self, prefix: &[u8]) -> (&[u8], &[u8]) {
        if let Some(client) = prefix.strip_suffix(b" - - ")
            && find([b' '], client).is_none()
        {
            return (b"", client);
        }
        match self {
            Self::Custom { host, client } => (nth_field(prefix, host), nth_field(prefix, client)),
            Self::Standard { has_hosts, may_have_machine_name } => {
                let (first, rest) = prefix.split_at(memchr(b' ', prefix).unwrap_or(prefix.len()));
                if !can_be_host(first, rest) || !(has_hosts || is_surely_host(first, rest)) {
                    return (b"", client_without_host(prefix));
                }
                let is_left_by_tool =
                    is_file_name(first) || (may_have_machine_name && is_machine_name(first));
                (if is_left_by_tool { b"" } else { first }, nth_field(rest, 0))
            }
        }
    }
}

/// The fields of a prefix. A forwarded list such as `a, b` is one field, and so is anything in quotes.
fn fields(prefix: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut is_in_quotes = false;
    let mut previous = b' ';
    let ends_field = move |&byte: &u8| {
        is_in_quotes ^= byte == b'"';
        let follows_comma = previous == b',';
        previous = byte;
        byte == b' ' && !follows_comma && !is_in_quotes
    };
    prefix.split(ends_field).filter(|field| !field.is_empty())
}

fn nth_field(prefix: &[u8], index: usize) -> &[u8] {
    fields(prefix).nth(index).map_or(b"", unwrapped)
}

/// A field without its quotes, and without brackets unless they belong to an IPv6 address.
fn unwrapped(field: &[u8]) -> &[u8] {
    match field {
        [b'"', inner @ .., b'"'] => inner,
        [b'[', inner @ .., b']'] if !is_bare_address(inner) => unwrapped(inner),
        _ => field,
    }
}

/// The layout of a prefix that has a host and a client in other places than `host client ident user`.
fn custom_layout(prefix: &[u8]) -> Option<PrefixLayout> {
    let fields: Vec<&[u8]> = fields(prefix).take(8).collect();
    let client =
        fields.iter().position(|field| is_bare_address(unwrapped(field)) || is_address_and_port(field))?;
    let is_host = |&at: &usize| {
        let field = unwrapped(fields[at]);
        // The last field is the user, such as `jo.doe`, unless the ident and the user came before it.
        let is_user = at + 1 == fields.len() && at < client + 3;
        let is_ident = client == 0 && at == 1 && fields.len() == 3;
        let is_name = looks_like_host(field) && !is_bare_address(field) && !is_address_and_port(field);
        !is_user && (is_name || (is_ident && (field == b"localhost" || is_address_and_port(field))))
    };
    let host = (0..fields.len()).find(is_host)?;
    let is_standard = (host, client) == (0, 1) && fields[..2].iter().all(|field| unwrapped(field) == *field);
    // Any other word before the client belongs to an envelope, such as a syslog header. A name there is the
    // logging machine's, not a virtual host.
    let has_envelope = (0..client).any(|at| at != host && fields[at] != b"-");
    (!has_envelope && !is_standard).then_some(PrefixLayout::Custom { host, client })
}

/// Whether the first word of a prefix can be a host: a client, an ident and a user must follow it.
fn can_be_host(first: &[u8], rest: &[u8]) -> bool {
    let word_count = rest.split(|&byte| byte == b' ').filter(|word| !word.is_empty()).count();
    word_count >= 3 && !first.contains(&b',') && !starts_with_iso_time(first)
}

/// Whether a line shows by itself that its first word is a host. The client after it may be an address, a
/// name that the server looked up, or `-`.
fn is_surely_host(first: &[u8], rest: &[u8]) -> bool {
    if first == b"-" || is_bare_address(first) {
        return false;
    }
    let second = rest.split(|&byte| byte == b' ').find(|word| !word.is_empty()).unwrap_or_default();
    let is_name_and_port = first.first().is_some_and(u8::is_ascii_alphabetic) && first.contains(&b':');
    is_bare_address(second) || is_name_and_port || rest[1..].strip_prefix(second) == Some(b" - - ")
}

/// The client of a prefix that has no host. It is the first field if that is an address. Otherwise an empty
/// X-Forwarded-For or a log collector's words may come first, so the field before the ident is tried.
fn client_without_host(prefix: &[u8]) -> &[u8] {
    let first = nth_field(prefix, 0);
    if is_bare_address(first) {
        return first;
    }
    let before_ident = fields(prefix).count().checked_sub(3).and_then(|at| fields(prefix).nth(at));
    before_ident.filter(|field| is_bare_address(field)).unwrap_or(first)
}

/// Whether `text` is an address without a port, or a list that starts with one.
fn is_bare_address(text: &[u8]) -> bool {
    let first = text.split(|&byte| byte == b',').next().unwrap_or_default();
    str::from_utf8(first).is_ok_and(|text| text.parse::<IpAddr>().is_ok())
}

fn is_address_and_port(text: &[u8]) -> bool {
    str::from_utf8(text).is_ok_and(|text| text.parse::<SocketAddr>().is_ok())
}
