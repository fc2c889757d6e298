//! Reads the time that a response took, which every producer logs in its own unit.

use super::record::parse_number;
use super::text::{is_digits, unquoted, words};

/// The unit of a duration that is logged as a bare number.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum DurationUnit {
    /// The field's name does not tell the unit, so a bare number cannot be read.
    #[default]
    Unknown,
    Seconds,
    Milliseconds,
    Microseconds,
    Nanoseconds,
    /// The W3C field `time-taken`. The standard says seconds with a fraction, but IIS writes whole
    /// milliseconds.
    SecondsOrWholeMilliseconds,
}

impl DurationUnit {
    /// The unit that has this symbol, such as `ms`, in a log or in `data/fields.csv`.
    pub(super) fn from_symbol(symbol: &[u8]) -> Option<Self> {
        match symbol {
            b"s" | b"sec" | b"secs" | b"seconds" => Some(Self::Seconds),
            b"ms" | b"msec" | b"msecs" => Some(Self::Milliseconds),
            b"us" | b"\xC2\xB5s" | b"\xCE\xBCs" => Some(Self::Microseconds),
            b"ns" => Some(Self::Nanoseconds),
            b"s_or_whole_ms" => Some(Self::SecondsOrWholeMilliseconds),
            _ => None,
        }
    }
}

/// Reads a duration such as `0.25` or `250ms`, and returns it in seconds. A unit that is written
/// after the number takes precedence over `unit`.
pub(super) fn parse_duration(text: &[u8], unit: DurationUnit) -> Option<f64> {
    // Most logs that count in milliseconds write whole ones, which need no parsing or rounding of floats.
    if unit == DurationUnit::Milliseconds && text.len() <= 6 && is_digits(text) {
        return parse_number::<u32>(text).map(|millis| f64::from(millis) / 1e3);
    }
    let text = text.trim_ascii();
    let number_length = text.iter().rposition(u8::is_ascii_digit)? + 1;
    let (number, symbol) = text.split_at(number_length);
    let unit = if symbol.is_empty() { unit } else { DurationUnit::from_symbol(symbol.trim_ascii_start())? };
    let units_per_second: f64 = match unit {
        DurationUnit::Unknown => return None,
        DurationUnit::Seconds => 1.0,
        DurationUnit::SecondsOrWholeMilliseconds if number.contains(&b'.') => 1.0,
        DurationUnit::Milliseconds | DurationUnit::SecondsOrWholeMilliseconds => 1e3,
        DurationUnit::Microseconds => 1e6,
        DurationUnit::Nanoseconds => 1e9,
    };
    let value: f64 = str::from_utf8(number).ok()?.parse().ok()?;
    // Load balancers log -1 for a request that got no response.
    if !value.is_finite() || value.is_sign_negative() {
        return None;
    }
    // Scaling through whole nanoseconds keeps `191.2µs` from becoming 0.00019119999999999999.
    Some((value * (1e9 / units_per_second)).round() / 1e9)
}

/// The labels under which nginx, Acquia and Cloud Foundry append the response time, in seconds.
const LABELS: [&[u8]; 5] = [b"rt=", b"request_time=", b"rt:", b"request_time:", b"response_time:"];

/// Finds the duration among the extra fields that follow the user agent in an access log.
///
/// A number without a label could be anything, in any unit. It is read only where the fields around
/// it show that ingress-nginx wrote the line.
pub(super) fn duration_in_extra_fields(extra: &[u8]) -> Option<f64> {
    for word in words(extra) {
        if let Some(value) = LABELS.iter().find_map(|label| word.strip_prefix(*label)) {
            return parse_duration(unquoted(value), DurationUnit::Seconds);
        }
    }
    // ingress-nginx appends `$request_length $request_time [$proxy_upstream_name]`.
    let mut fields = words(extra);
    let request_length = fields.next()?;
    let seconds = fields.next()?;
    let upstream = fields.next()?;
    if is_digits(request_length) && seconds.contains(&b'.') && upstream.starts_with(b"[") {
        return parse_duration(seconds, DurationUnit::Seconds);
    }
    None
}
