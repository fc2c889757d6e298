//! Origins, which are what a robots.txt applies to, and the hosts in them.

use std::fmt;
use std::net::IpAddr;

use url::{Position, Url};

use crate::util::simd::{byte_set, mask_of, mask_within};

/// The bytes that a host name may have. DNS allows `_`, and real hosts use it.
const IN_HOST_NAME: [bool; 256] = byte_set(b"-._");
/// The limits of DNS on a label and on a whole name (RFC 1035, section 2.3.4).
const MAX_LABEL_LENGTH: usize = 63;
const MAX_NAME_LENGTH: usize = 253;

/// A normalised scheme, host and port, spelt as `https://example.com:8443`.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub(crate) struct Origin {
    /// Always ASCII.
    text: Vec<u8>,
    host_start: usize,
    host_end: usize,
}

impl Origin {
    /// The empty origin, which stands for the unknown origin of a bare path.
    pub(crate) const NONE: Self = Self { text: Vec::new(), host_start: 0, host_end: 0 };

    /// Returns the origin of an http(s) URL.
    pub(crate) fn of(url: &Url) -> Self {
        let authority = &url[Position::BeforeHost..Position::AfterPort];
        let host_start = url.scheme().len() + "://".len();
        Self {
            text: format!("{}://{authority}", url.scheme()).into_bytes(),
            host_start,
            host_end: host_start + url.host_str().map_or(0, str::len),
        }
    }

    /// Becomes a copy of `other`, reusing this origin's buffer.
    pub(crate) fn set(&mut self, other: &Self) {
        self.text.clone_from(&other.text);
        self.host_start = other.host_start;
        self.host_end = other.host_end;
    }

    #[inline]
    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.text
    }

    /// Returns the host as the URL spells it. An IPv6 address is in brackets.
    #[inline]
    pub(crate) fn host(&self) -> &[u8] {
        &self.text[self.host_start..self.host_end]
    }

    /// Returns the host without a final dot, since `example.com.` is the same host as `example.com`.
    #[inline]
    pub(crate) fn host_name(&self) -> &[u8] {
        self.host().strip_suffix(b".").unwrap_or(self.host())
    }

    /// Returns the origin's *site*, which is its host name without `www.`.
    #[inline]
    pub(crate) fn site(&self) -> &[u8] {
        self.host_name().strip_prefix(b"www.").unwrap_or(self.host_name())
    }

    /// Returns the port with its colon, or nothing if the port is the scheme's default.
    pub(crate) fn port_suffix(&self) -> &[u8] {
        &self.text[self.host_end..]
    }

    /// Returns the host as an IP address, if it is one.
    #[inline]
    pub(crate) fn ip_address(&self) -> Option<IpAddr> {
        let address = match self.host() {
            [b'[', inner @ .., b']'] => inner,
            host @ [.., b'0'..=b'9'] => host,
            _ => return None,
        };
        Some(str::from_utf8(address).ok()?.parse::<IpAddr>().ok()?.to_canonical())
    }

    /// Returns the domain that the host's owner registered, such as `example.co.uk`. An IP address,
    /// or a host that is itself a public suffix, is returned whole.
    ///
    /// Only the ICANN section of the Public Suffix List counts, so all the blogs of one hosting
    /// service have one registered domain.
    pub(crate) fn registered_domain(&self) -> &[u8] {
        let host = self.host_name();
        if self.ip_address().is_some() {
            return host;
        }
        // `psl2` returns the longest matching suffix, which may be from the list's private section, such
        // as `github.io`. In that case, drop the suffix's first label and look up the rest.
        let mut name = host;
        while let Some(suffix) = psl2::compat::suffix(name) {
            let suffix_length = suffix.as_bytes().len();
            let first_dot = memchr::memchr(b'.', suffix.as_bytes());
            match first_dot.filter(|_| suffix.typ() == Some(psl2::Type::Private)) {
                Some(dot) => name = &name[name.len() - suffix_length + dot + 1..],
                None => {
                    let before_suffix = &host[..host.len().saturating_sub(suffix_length + 1)];
                    return &host[memchr::memrchr(b'.', before_suffix).map_or(0, |dot| dot + 1)..];
                }
            }
        }
        host
    }

    pub(crate) fn is_https(&self) -> bool {
        self.host_start == "https://".len()
    }

    pub(crate) fn has_default_port(&self) -> bool {
        self.port_suffix().is_empty()
    }

    /// Returns the origin with https in place of http, or the reverse, on the default port.
    pub(crate) fn with_other_scheme(&self) -> Self {
        Self::on_default_port(if self.is_https() { b"http://" } else { b"https://" }, self.host())
    }

    /// Returns the origin with `www.` added to its host or removed from it, on the default port.
    pub(crate) fn with_other_www(&self) -> Self {
        let scheme = &self.text[..self.host_start];
        match self.host().strip_prefix(b"www.") {
            Some(host) => Self::on_default_port(scheme, host),
            None => Self::on_default_port(scheme, &[b"www.", self.host()].concat()),
        }
    }

    /// `scheme` ends in `://`.
    fn on_default_port(scheme: &[u8], host: &[u8]) -> Self {
        Self { text: [scheme, host].concat(), host_start: scheme.len(), host_end: scheme.len() + host.len() }
    }

    /// Becomes the origin that `text` starts with, and returns the rest of `text`.
    ///
    /// This is the fast path. If the origin is unusual enough to need the `url` crate, this origin
    /// is left empty and the result is `None`.
    pub(super) fn read_simple<'a>(&mut self, text: &'a [u8]) -> Option<&'a [u8]> {
        let rest = self.try_read(text);
        if rest.is_none() {
            self.set(&Self::NONE);
        }
        rest
    }

    fn try_read<'a>(&mut self, text: &'a [u8]) -> Option<&'a [u8]> {
        self.text.clear();
        let (mut rest, default_port) = if let Some(rest) = text.strip_prefix(b"https://") {
            self.text.extend_from_slice(b"https://");
            (rest, b"443".as_slice())
        } else {
            self.text.extend_from_slice(b"http://");
            (text.strip_prefix(b"http://")?, b"80".as_slice())
        };
        self.host_start = self.text.len();
        rest = &rest[push_simple_host(rest, &mut self.text)?..];
        self.host_end = self.text.len();

        if let [b':', after_colon @ ..] = rest {
            let digits = after_colon.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let port = &after_colon[..digits];
            let is_in_range = digits < 5 || (digits == 5 && port <= b"65535".as_slice());
            if !matches!(port, [b'1'..=b'9', ..]) || !is_in_range {
                return None;
            }
            if port != default_port {
                self.text.push(b':');
                self.text.extend_from_slice(port);
            }
            rest = &after_colon[digits..];
        }
        matches!(rest, [] | [b'/', ..]).then_some(rest)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(&self.text))
    }
}

/// Returns whether DNS could hold this lower-case ASCII name. `http` and `https` are refused too,
/// because such a host comes from a doubled scheme.
pub(super) fn is_possible_host_name(name: &[u8]) -> bool {
    let name = name.strip_suffix(b".").unwrap_or(name);
    name.len() <= MAX_NAME_LENGTH
        && !matches!(name, b"http" | b"https")
        && name.iter().all(|&byte| IN_HOST_NAME[usize::from(byte)])
        && name.split(|&byte| byte == b'.').all(|label| (1..=MAX_LABEL_LENGTH).contains(&label.len()))
}

/// Appends the host name that `text` starts with to `out`, in lower case, and returns its length.
///
/// Returns `None` for a host that is invalid, or that may be an IP address or Punycode. The `url`
/// crate has to check such a host.
#[inline]
pub(crate) fn push_simple_host(text: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    if let Some(length) = ordinary_host_length(text) {
        out.extend_from_slice(&text[..length]);
        return Some(length);
    }
    let length = text.iter().position(|&byte| !IN_HOST_NAME[usize::from(byte)]).unwrap_or(text.len());
    let host = &text[..length];
    let last_label = host.iter().rposition(|&byte| byte == b'.').map_or(0, |dot| dot + 1);
    if !host.get(last_label)?.is_ascii_alphabetic() {
        return None;
    }
    let start = out.len();
    out.extend(host.iter().map(u8::to_ascii_lowercase));
    let is_punycode = out[start..].array_windows().any(|window| window == b"xn--");
    if is_punycode || !is_possible_host_name(&out[start..]) {
        out.truncate(start);
        return None;
    }
    Some(length)
}

/// The fast path of [`push_simple_host`]. Returns the length of the host name that `text` starts with, if that
/// name is short and in lower case, and has several labels of which the last starts with a letter.
#[inline(always)]
fn ordinary_host_length(text: &[u8]) -> Option<usize> {
    // Each mask has a bit for each byte of the text.
    let letters = mask_within(b'a', b'z', text);
    let dots = mask_of([b'.'], text);
    let punctuation = dots | mask_of([b'-'], text);
    let length = (letters | punctuation | mask_within(b'0', b'9', text)).trailing_ones() as usize;
    if length > MAX_LABEL_LENGTH || text.get(length).is_some_and(|&byte| IN_HOST_NAME[usize::from(byte)]) {
        return None;
    }
    let in_host = (1 << length) - 1;
    let last_label = (dots & in_host).checked_ilog2()? + 1;
    // Two marks in a row may be the `--` of Punycode or the `..` of an empty label.
    let has_double_mark = punctuation & (punctuation >> 1) & in_host != 0;
    let is_ordinary = (letters >> last_label) & 1 == 1 && text[0] != b'.' && !has_double_mark;
    is_ordinary.then_some(length)
}
