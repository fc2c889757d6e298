//! Lists of IP address ranges, such as those that an operator publishes for its crawlers or a CDN
//! for its proxies.

use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;

use ipnet::IpNet;
use serde::Deserialize;

use crate::input::io::chunk::split_lines;
use crate::input::read_list;
use crate::util::error::{Error, Result};
use crate::util::sort::ColdSort;
use crate::util::time::Time;

/// One list of address ranges.
#[derive(Clone, Debug)]
pub(crate) struct Ranges {
    /// The first and last address of each range. The ranges are sorted and do not overlap.
    spans: Vec<(u128, u128)>,
    /// When the list was published, if it says so.
    pub(crate) created: Option<Time>,
}

/// The JSON in which Google, OpenAI, Amazon and others publish their addresses.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PublishedRanges {
    creation_time: Option<String>,
    #[serde(alias = "ips")]
    prefixes: Vec<PublishedPrefix>,
    /// Amazon lists its IPv6 ranges separately.
    #[serde(default, rename = "ipv6_prefixes")]
    ipv6_prefixes: Vec<PublishedPrefix>,
}

#[derive(Deserialize)]
struct PublishedPrefix {
    #[serde(rename = "ipv4Prefix", alias = "ipv6Prefix")]
    #[serde(alias = "ip_prefix", alias = "ipv6_prefix", alias = "ip_address")]
    range: AddressRange,
}

/// A range in CIDR notation, or a single address.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct AddressRange(IpNet);

impl TryFrom<String> for AddressRange {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        range.map(Self).map_err(|_| format!("{text:.60} is not an address range such as 192.0.2.0/24"))
    }
}

impl Ranges {
    /// Reads a file in any of the layouts that [`parse`](Self::parse) knows.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Self::parse(&path.display().to_string(), &read_list(path)?)
    }

    /// Reads the JSON that operators publish, the routes in a whois answer, or one range a line.
    /// `file` names the text in errors.
    pub(crate) fn parse(file: &str, text: &[u8]) -> Result<Self> {
        let list = match text.trim_ascii_start().first() {
            Some(b'{') => Self::parse_json(file, text)?,
            Some(b'<') => {
                return Err(Error::format(file, "it is a web page; save only the list of addresses in it"));
            }
            _ => Self::parse_lines(file, text)?,
        };
        if list.spans.is_empty() {
            return Err(Error::format(file, "it lists no addresses"));
        }
        Ok(list)
    }

    fn parse_json(file: &str, text: &[u8]) -> Result<Self> {
        let list: PublishedRanges = serde_json::from_slice(text).map_err(|error| {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            Error::format(format_args!("{file}, line {}", error.line()), cause)
        })?;
        let mut ranges =
            Self::new(list.prefixes.into_iter().chain(list.ipv6_prefixes).map(|prefix| prefix.range));
        if let Some(text) = list.creation_time {
            let unreadable =
                || Error::format(file, format_args!("the time {text:?} is not like 2026-01-01T00:00:00"));
            ranges.created = Some(Time::parse(text.as_bytes()).ok_or_else(unreadable)?);
        }
        Ok(ranges)
    }

    fn parse_lines(file: &str, text: &[u8]) -> Result<Self> {
        let is_whois = split_lines(text).any(|(line, _)| whois_route(line).is_some());
        let mut ranges = Vec::new();
        for (number, (line, _)) in (1..).zip(split_lines(text)) {
            let line = if is_whois { whois_route(line).unwrap_or_default() } else { line };
            let line = String::from_utf8_lossy(line);
            let entry = line.split('#').next().unwrap_or_default().trim();
            if !entry.is_empty() {
                let range = AddressRange::try_from(entry.to_owned());
                ranges.push(
                    range.map_err(|cause| Error::format(format_args!("{file}, line {number}"), cause))?,
                );
            }
        }
        Ok(Self::new(ranges))
    }

    /// Parses one range such as `192.0.2.0/24`, or one address.
    pub(crate) fn parse_one(text: &str) -> Option<Self> {
        AddressRange::try_from(text.trim().to_owned()).ok().map(|range| Self::new([range]))
    }

    /// Sorts the ranges and merges those that overlap.
    fn new(ranges: impl IntoIterator<Item = AddressRange>) -> Self {
        let span = |AddressRange(range)| (as_number(range.network()), as_number(range.broadcast()));
        let mut sorted: Vec<_> = ranges.into_iter().map(span).collect();
        sorted.cold_sort();
        let mut spans: Vec<(u128, u128)> = Vec::new();
        for (first, last) in sorted {
            match spans.last_mut() {
                Some((_, previous_last)) if first <= *previous_last => {
                    *previous_last = last.max(*previous_last)
                }
                _ => spans.push((first, last)),
            }
        }
        Self { spans, created: None }
    }

    pub(crate) fn contains(&self, address: IpAddr) -> bool {
        let address = as_number(address);
        let next = self.spans.partition_point(|&(_, last)| last < address);
        self.spans.get(next).is_some_and(|&(first, _)| first <= address)
    }
}

/// Returns the value of a `route:` or `route6:` line.
fn whois_route(line: &[u8]) -> Option<&[u8]> {
    line.strip_prefix(b"route:").or_else(|| line.strip_prefix(b"route6:"))
}

/// Converts an address to a number, so that IPv4 and IPv6 ranges can share one sorted list. An IPv4 address
/// is numbered as `::ffff:a.b.c.d`.
fn as_number(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_ipv6_mapped().into(),
        IpAddr::V6(address) => address.into(),
    }
}

/// Parses a logged client address. An IPv4 address in IPv6 form becomes an IPv4 address.
pub(crate) fn parse_address(text: &[u8]) -> Option<IpAddr> {
    if let Some(address) = parse_ipv4(text) {
        return Some(address.into());
    }
    Some(str::from_utf8(text).ok()?.parse::<IpAddr>().ok()?.to_canonical())
}

/// The fast path of [`parse_address`]. It accepts the same IPv4 addresses as the standard library.
#[inline]
fn parse_ipv4(mut text: &[u8]) -> Option<Ipv4Addr> {
    let mut octets = [0; 4];
    for (number, octet) in octets.iter_mut().enumerate() {
        if number > 0 {
            text = text.strip_prefix(b".")?;
        }
        let digit = |byte: u8| u32::from(byte - b'0');
        let (value, length) = match *text {
            [a @ b'1'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', ..] => {
                (digit(a) * 100 + digit(b) * 10 + digit(c), 3)
            }
            [a @ b'1'..=b'9', b @ b'0'..=b'9', ..] => (digit(a) * 10 + digit(b), 2),
            [a @ b'0'..=b'9', ..] => (digit(a), 1),
            _ => return None,
        };
        *octet = u8::try_from(value).ok()?;
        text = &text[length..];
    }
    text.is_empty().then_some(Ipv4Addr::from(octets))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_path_reads_ipv4_as_the_standard_library_does() {
        for octet in ["0", "7", "01", "25", "099", "255", "256", "1234", "", "1a", "1.2"] {
            for text in [format!("{octet}.0.2.1"), format!("192.0.{octet}.1"), format!("192.0.2.{octet}")] {
                assert_eq!(parse_ipv4(text.as_bytes()), text.parse().ok(), "{text}");
            }
        }
    }

    #[test]
    fn each_operators_layout_gives_the_same_ranges() {
        let spans = |text: &str| Ranges::parse("list", text.as_bytes()).unwrap().spans;
        for text in [
            r#"{"prefixes": [{"ip_prefix": "192.0.2.1/32", "region": "GLOBAL"}, {"ipv6_prefix": "2001:db8::1"}]}"#,
            r#"{"prefixes": [{"ip_prefix": "192.0.2.1"}], "ipv6_prefixes": [{"ipv6_prefix": "2001:db8::1/128"}]}"#,
            r#"{"ips": [{"ip_address": "192.0.2.1"}, {"ip_address": "2001:db8::1"}]}"#,
            "% A notice\r\nroute:  192.0.2.1/32\r\ndescr:  Not 198.51.100.0/24\r\n  198.51.100.7\r\n\r\nroute6: 2001:db8::1/128",
        ] {
            assert_eq!(spans(text), spans("192.0.2.1\n2001:db8::1"), "{text}");
        }
    }

    #[test]
    fn what_is_no_list_is_refused_with_its_cause() {
        for (text, want) in [
            ("descr: A\nroute: 192.0.2.0/33", "list, line 2: 192.0.2.0/33 is not an address range"),
            ("<!doctype html><pre>192.0.2.1</pre>", "list: it is a web page"),
            (r#"{"ips": []}"#, "list: it lists no addresses"),
        ] {
            let error = Ranges::parse("list", text.as_bytes()).unwrap_err().to_string();
            assert!(error.starts_with(want), "{error}");
        }
        assert!(Ranges::parse_one("proxies.txt").is_none());
        assert!(Ranges::parse_one("192.0.2.0/24").unwrap().contains([192, 0, 2, 255].into()));
    }
}
