//! The roles that a column, a key or a template's variable can play in a record.

use super::duration::DurationUnit;
use crate::util::sort::ColdSort;

/// What a named value holds.
///
/// The first eight roles can each give the URL, and are listed from the most trusted to the least.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Role {
    /// Anything that a list may hold: an absolute URL, a path or a host.
    Url,
    /// A request's target as it was sent: a path with its query, or an absolute URL.
    Target,
    /// A whole request line, such as `GET /a HTTP/1.1`.
    RequestLine,
    /// A path that the server has percent-decoded, so that a `#` or a `?` may be part of it.
    DecodedPath,
    /// A path that may lack its query.
    Path,
    /// Akamai's path, which lacks its query and its first slash, and is `-` for the root.
    SlashlessPath,
    /// A URL under a name that often means something else, such as `page`.
    Link,
    /// A host whose labels are reversed, such as `com.example.www`.
    ReversedHost,
    Query,
    Scheme,
    /// The X-Forwarded-Proto header.
    ForwardedScheme,
    /// The host that the client asked for.
    Host,
    /// A field named `host`, which some producers use for the client or for their own machine.
    HostOrClient,
    /// The name that the server calls itself by.
    ServerName,
    /// The server's port.
    Port,
    Method,
    /// A date with its time of day.
    Time,
    Date,
    /// A time of day beside a [`Date`](Self::Date).
    Clock,
    /// The client's address.
    Ip,
    /// The X-Forwarded-For header.
    ForwardedFor,
    Status,
    /// The size of the response, in bytes.
    Size,
    UserAgent,
    Referer,
    /// How much the record counts for in the statistics, such as its number of tokens.
    Weight,
    /// The whole response time, in the unit that its [`Meaning`] gives.
    Duration,
    /// A field that only one program logs. Its presence gives the unit of a duration whose name has no unit.
    UnitMarker,
    /// When the response ended, for a producer that logs no duration.
    EndTime,
    ContentType,
    Digest,
    HopPath,
    Via,
    Redirect,
    /// A field that only CloudFront logs. Its presence means that every value has an extra layer of
    /// percent-encoding.
    CloudFront,
}

/// The number of roles.
pub(super) const ROLES: usize = Role::CloudFront as usize + 1;

/// Each role in order, with its name in `data/fields.csv` and the name of the field that it fills.
const NAMES: [(Role, &str, &str); ROLES] = [
    (Role::Url, "url", "url"),
    (Role::Target, "target", "url"),
    (Role::RequestLine, "request", "url"),
    (Role::DecodedPath, "decoded_path", "url"),
    (Role::Path, "path", "url"),
    (Role::SlashlessPath, "slashless_path", "url"),
    (Role::Link, "link", "url"),
    (Role::ReversedHost, "reversed_host", "url"),
    (Role::Query, "query", "query"),
    (Role::Scheme, "scheme", "scheme"),
    (Role::ForwardedScheme, "forwarded_scheme", "scheme"),
    (Role::Host, "host", "host"),
    (Role::HostOrClient, "host_or_client", "host"),
    (Role::ServerName, "server_name", "host"),
    (Role::Port, "port", ""),
    (Role::Method, "method", ""),
    (Role::Time, "time", "time"),
    (Role::Date, "date", "time"),
    (Role::Clock, "clock", "time"),
    (Role::Ip, "ip", "ip"),
    (Role::ForwardedFor, "forwarded_for", "forwarded_for"),
    (Role::Status, "status", "status"),
    (Role::Size, "bytes", "bytes"),
    (Role::UserAgent, "user_agent", "user_agent"),
    (Role::Referer, "referer", "referer"),
    (Role::Weight, "weight", "weight"),
    (Role::Duration, "duration", "duration"),
    (Role::UnitMarker, "unit_marker", ""),
    (Role::EndTime, "end_time", "duration"),
    (Role::ContentType, "content_type", "content_type"),
    (Role::Digest, "digest", "digest"),
    (Role::HopPath, "hop_path", "hop_path"),
    (Role::Via, "via", "via"),
    (Role::Redirect, "redirect", "redirect"),
    (Role::CloudFront, "cloudfront", ""),
];

impl Role {
    /// The role that has this name in `data/fields.csv`.
    pub(super) fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|(_, own, _)| *own == name).map(|&(role, ..)| role)
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        NAMES.into_iter().map(|(role, ..)| role)
    }

    /// The names that `--field` takes, with their roles.
    pub(crate) fn fields() -> impl Iterator<Item = (&'static str, Self)> {
        NAMES.into_iter().filter(|(_, own, field)| own == field).map(|(role, name, _)| (name, role))
    }

    /// The field that this role fills, as `--field` names it. It is empty if `--field` has no name for it.
    pub(super) fn field(self) -> &'static str {
        NAMES[self as usize].2
    }

    pub(super) fn gives_url(self) -> bool {
        self <= Self::ReversedHost
    }

    /// Whether a value in this role can change the record's URL. That includes the client, the method, the
    /// time and the status, because they decide whether a path is a logged request or a relative URL.
    pub(super) fn affects_url(self) -> bool {
        self <= Self::Status || matches!(self, Self::UserAgent | Self::CloudFront)
    }
}

/// What a name stands for. One name can have several meanings.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Meaning {
    pub(super) role: Role,
    /// If a record has several values for one role, the one with the lowest rank is used.
    pub(super) rank: u16,
    /// Whether the name is so common that its value counts only if it has the form that the role needs.
    pub(super) is_typed: bool,
    /// The unit of a [`Role::Duration`], or the unit that a [`Role::UnitMarker`] implies.
    pub(super) unit: DurationUnit,
}

impl Meaning {
    /// The meaning of a name that the user chose. It beats every name in the table.
    pub(super) fn sure(role: Role) -> Self {
        Self::ranked(role, 0)
    }

    /// A meaning that takes any value, and reads a duration in seconds.
    pub(super) fn ranked(role: Role, rank: u16) -> Self {
        Self { role, rank, is_typed: false, unit: DurationUnit::Seconds }
    }
}

/// Lists each field with the names that it is read from, the most trusted first. `peek` shows this.
pub(super) fn sources(mut found: Vec<(Meaning, String)>) -> Vec<(&'static str, String)> {
    found.cold_sort();
    let mut sources = Vec::new();
    for (field, _) in Role::fields() {
        let mut names: Vec<&str> = Vec::new();
        for (meaning, name) in &found {
            if meaning.role.field() == field && !names.contains(&name.as_str()) {
                names.push(name);
            }
        }
        if !names.is_empty() {
            sources.push((field, names.join(", ")));
        }
    }
    sources
}
