//! Parses times in the many spellings that logs, archives and spreadsheets use.
//!
//! The fixed formats of logs are parsed here by hand, because they are read for every record. `written`
//! handles the looser spellings, and [`TimeReader`] adds the user's time zone and pattern.

pub(crate) mod period;
mod reader;
mod written;

use std::fmt;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time as TimeOfDay};
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};

pub(crate) use self::reader::TimeReader;

const MILLIS_PER_SECOND: u32 = 1000;
const MILLIS_PER_MINUTE: u32 = 60_000;
const MILLIS_PER_HOUR: u32 = 3_600_000;
const MILLIS_PER_DAY: u32 = 86_400_000;

/// An instant in the years 1 to 9999. It is displayed in UTC, truncated to the second.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Time {
    /// Milliseconds since the Unix epoch.
    pub(crate) millis: i64,
    /// How precisely the time was written: 1000 for whole seconds, or a whole day for a date alone.
    pub(crate) resolution_millis: u32,
}

impl Time {
    /// Returns `None` for an instant outside the years 1 to 9999.
    pub(crate) fn new(millis: i64, resolution_millis: u32) -> Option<Self> {
        let is_in_range = (-62_135_596_800_000..253_402_200_000_000).contains(&millis);
        is_in_range.then_some(Self { millis, resolution_millis })
    }

    /// Parses any spelling that is unambiguous. A time without a zone is in UTC.
    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        Self::parse_in(text, None)
    }

    /// Like [`parse`](Self::parse), but a time without a zone is in `zone`.
    #[inline]
    fn parse_in(text: &[u8], zone: Option<&TimeZone>) -> Option<Self> {
        let text = without_brackets(text);
        let with_own_zone =
            Self::parse_clf(text).or_else(|| Self::parse_iso_utc(text)).or_else(|| Self::parse_epoch(text));
        if let Some(time) = with_own_zone {
            return Some(time);
        }
        let local = LocalTime::parse_compact(text)
            .or_else(|| LocalTime::parse_iso(text))
            .or_else(|| written::parse(text))?;
        local.in_zone(zone)
    }

    /// Parses RFC 3339 and its looser forms: a space for the `T` or before the zone, no zone (which means
    /// UTC), or a date alone.
    pub(crate) fn parse_iso(text: &[u8]) -> Option<Self> {
        LocalTime::parse_iso(text).or_else(|| written::parse(text))?.in_zone(None)
    }

    /// The fast path for RFC 3339 as most logs write it: `2026-01-01T05:30:05Z`, with or without three
    /// digits of milliseconds.
    #[inline(always)]
    pub(crate) fn parse_iso_utc(text: &[u8]) -> Option<Self> {
        let (text, rest) = text.split_first_chunk::<19>()?;
        if [text[4], text[7], text[10], text[13], text[16]] != *b"--T::" {
            return None;
        }
        let [century, year, month, day, hour, minute, second] = digit_pairs(text, [0, 2, 5, 8, 11, 14, 17])?;
        let seconds = unix_seconds([century * 100 + year, month, day, hour, minute, second])?;
        match *rest {
            [b'Z'] => Self::new(seconds * 1000, MILLIS_PER_SECOND),
            [b'.', first, second, third, b'Z'] => {
                Self::new(seconds * 1000 + number(&[first, second, third])?, 1)
            }
            _ => None,
        }
    }

    /// Parses the time of the Common Log Format, such as `01/Jan/2026:05:30:05 +0530`.
    #[inline]
    pub(crate) fn parse_clf(text: &[u8]) -> Option<Self> {
        const MONTHS: [&[u8; 3]; 12] =
            [b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec"];
        const LOWER_CASE_BIT: u8 = 0x20;
        let text: &[u8; 26] = text.try_into().ok()?;
        if [text[2], text[6], text[11], text[14], text[17], text[20]] != *b"//::: " {
            return None;
        }
        let month_name = [text[3] | LOWER_CASE_BIT, text[4] | LOWER_CASE_BIT, text[5] | LOWER_CASE_BIT];
        let month = MONTHS.iter().position(|month| **month == month_name)? as i64 + 1;
        let [day, century, year, hour, minute, second, hours, minutes] =
            digit_pairs(text, [0, 7, 9, 12, 15, 18, 22, 24])?;
        let local = unix_seconds([century * 100 + year, month, day, hour, minute, second])?;
        if hours > 23 || minutes > 59 {
            return None;
        }
        let offset = hours * 3600 + minutes * 60;
        match text[21] {
            b'+' => Self::new((local - offset) * 1000, MILLIS_PER_SECOND),
            b'-' => Self::new((local + offset) * 1000, MILLIS_PER_SECOND),
            _ => None,
        }
    }

    /// Parses a web archive's `20260101000005`, with or without three more digits of milliseconds.
    #[inline]
    pub(crate) fn parse_compact(text: &[u8]) -> Option<Self> {
        let (text, millis) = text.split_first_chunk::<14>()?;
        let [century, year, month, day, hour, minute, second] = digit_pairs(text, [0, 2, 4, 6, 8, 10, 12])?;
        let seconds = unix_seconds([century * 100 + year, month, day, hour, minute, second])?;
        match millis.len() {
            0 => Self::new(seconds * 1000, MILLIS_PER_SECOND),
            3 => Self::new(seconds * 1000 + number(millis)?, 1),
            _ => None,
        }
    }

    /// Parses Unix time. It may be in seconds with or without a fraction, or in milliseconds, microseconds
    /// or nanoseconds, which are told apart by the number of digits.
    pub(crate) fn parse_epoch(text: &[u8]) -> Option<Self> {
        // The digits are not parsed as a float, which would round .999999999 up to the next second.
        let point = text.iter().position(|&byte| byte == b'.').unwrap_or(text.len());
        let whole = &text[..point];
        let fraction = text.get(point + 1..).unwrap_or_default();
        // Numbers of other lengths are not plausible Unix times. For example, twelve digits are more
        // likely `YYYYMMDDhhmm`.
        let digits_of_seconds = match whole.len() {
            9 => 9,
            10 | 13 | 16 | 19 => 10,
            _ => return None,
        };
        if !whole.iter().chain(fraction).all(u8::is_ascii_digit) {
            return None;
        }
        let (seconds, subseconds) = whole.split_at(digits_of_seconds);
        let mut millis = number(seconds)?;
        for digit in subseconds.iter().chain(fraction).chain(b"000").take(3) {
            millis = millis * 10 + i64::from(digit - b'0');
        }
        Self::new(millis, resolution_of_fraction(subseconds.len() + fraction.len()))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Timestamp::from_second(self.millis.div_euclid(1000)).map_err(|_| fmt::Error)?.fmt(f)
    }
}

/// A date and a time of day as they were written, before a time zone makes them an instant.
struct LocalTime {
    civil: DateTime,
    offset: Option<Offset>,
    /// Whether the text named a zone by an abbreviation. That does not give an offset, because `CST`, for
    /// example, stands for three different zones.
    has_zone_name: bool,
    resolution_millis: u32,
}

impl LocalTime {
    fn parse_compact(text: &[u8]) -> Option<Self> {
        let Time { millis, resolution_millis } = Time::parse_compact(text)?;
        let civil = Offset::UTC.to_datetime(Timestamp::from_millisecond(millis).ok()?);
        Some(Self { civil, offset: None, has_zone_name: false, resolution_millis })
    }

    fn parse_iso(text: &[u8]) -> Option<Self> {
        let pieces = Pieces::parse(text).ok()?;
        let civil = pieces.date().to_datetime(pieces.time().unwrap_or(TimeOfDay::midnight()));
        // jiff does not say which parts were written, so the digits of the time of day are counted.
        let after_date = text.split(|byte| b"Tt ".contains(byte)).nth(1).unwrap_or_default();
        let time_of_day = after_date.iter().take_while(|byte| byte.is_ascii_digit() || b":.,".contains(byte));
        let resolution_millis = match time_of_day.filter(|byte| byte.is_ascii_digit()).count() {
            0 => MILLIS_PER_DAY,
            2 => MILLIS_PER_HOUR,
            4 => MILLIS_PER_MINUTE,
            digits => resolution_of_fraction(digits.saturating_sub(6)),
        };
        Some(Self { civil, offset: pieces.to_numeric_offset(), has_zone_name: false, resolution_millis })
    }

    /// The instant that this time means. `zone` applies if the time has no offset of its own, and `None`
    /// means UTC. When the clocks go back and an hour occurs twice, the earlier one is taken.
    fn in_zone(self, zone: Option<&TimeZone>) -> Option<Time> {
        let instant = match (self.offset, zone) {
            (Some(offset), _) => offset.to_timestamp(self.civil),
            (None, Some(zone)) => zone.to_timestamp(self.civil),
            (None, None) if self.has_zone_name => return None,
            (None, None) => Offset::UTC.to_timestamp(self.civil),
        };
        Time::new(instant.ok()?.as_millisecond(), self.resolution_millis)
    }
}

/// Trims white space, and removes the square brackets that logs put around a time.
#[inline]
fn without_brackets(text: &[u8]) -> &[u8] {
    match text.trim_ascii() {
        [b'[', inner @ .., b']'] => inner,
        text => text,
    }
}

/// The resolution in milliseconds of a time whose seconds have this many digits after the point.
fn resolution_of_fraction(digits: usize) -> u32 {
    [1000, 100, 10, 1][digits.min(3)]
}

/// Parses decimal digits. No digits at all give 0.
#[inline]
fn number(digits: &[u8]) -> Option<i64> {
    let mut value = 0;
    for &digit in digits {
        if !digit.is_ascii_digit() {
            return None;
        }
        value = value * 10 + i64::from(digit - b'0');
    }
    Some(value)
}

/// Parses the two-digit numbers that start at `places`. The digits are checked together, in one branch.
#[inline(always)]
fn digit_pairs<const N: usize>(text: &[u8], places: [usize; N]) -> Option<[i64; N]> {
    let mut numbers = [0; N];
    let mut greatest = 0;
    for index in 0..N {
        let tens = text[places[index]].wrapping_sub(b'0');
        let units = text[places[index] + 1].wrapping_sub(b'0');
        greatest = greatest.max(tens).max(units);
        numbers[index] = i64::from(tens) * 10 + i64::from(units);
    }
    (greatest <= 9).then_some(numbers)
}

/// The Unix time of a date and time in UTC, or `None` if there is no such date. The year must have at most
/// four digits, and the other parts at most two. A leap second counts as the second before it.
#[inline(always)]
fn unix_seconds([year, month, day, hour, minute, second]: [i64; 6]) -> Option<i64> {
    // Every month has 28 days, so the calendar is consulted only for the later ones.
    let is_date = (matches!(month, 1..=12) && matches!(day, 1..=28))
        || Date::new(year as i16, month as i8, day as i8).is_ok();
    if !is_date || hour > 23 || minute > 59 || second > 60 {
        return None;
    }
    // This is Howard Hinnant's `days_from_civil`. Years start in March, so that a leap day comes last. 400 years
    // are added so that no number is negative, because unsigned division is quicker.
    const DAYS_TO_1970: i64 = 865_566;
    let years = year as u32 + 400 - u32::from(month < 3);
    let months = (month as u32 + 9) % 12;
    let days_before_month = 365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5;
    let days = i64::from(days_before_month) + day - DAYS_TO_1970;
    Some(((days * 24 + hour) * 60 + minute) * 60 + second.min(59))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_path_for_utc_agrees_with_the_general_parser() {
        for text in [
            "2026-01-01T05:30:05Z",
            "2024-02-29T23:59:59.999Z",
            "1969-12-31T23:59:59.250Z",
            "2016-12-31T23:59:60Z",
        ] {
            let general = LocalTime::parse_iso(text.as_bytes()).and_then(|time| time.in_zone(None));
            assert_eq!(Time::parse_iso_utc(text.as_bytes()), Some(general.unwrap()), "{text}");
        }
        for text in
            ["2026-02-30T05:30:05Z", "2026-01-01T05:30:05", "2026-01-01T05:30:05.2Z", "2026-01-01T24:00:00Z"]
        {
            assert_eq!(Time::parse_iso_utc(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn every_spelling_gives_the_same_second() {
        let cases = [
            ("2026-01-01T00:00:05Z", 1000),
            ("2025-12-31 19:00:05.9-05:00", 100),
            ("2026-01-01T00:00:05.999999", 1),
            ("01/Jan/2026:05:30:05 +0530", 1000),
            ("2026-01-01 01:00:05 +0100", 1000),
            ("2026-01-01 00:00:05 UTC", 1000),
            ("2026-01-01 01:00:05.25 +0100 CET", 10),
            ("2026/1/1 0:00:05", 1000),
            ("2026.01.01 00.00.05", 1000),
            ("2026年1月1日 00:00:05", 1000),
            ("[01/Jan/2026:00:00:05 +0000]", 1000),
            ("01/Jan/2026:00:00:05.123", 1),
            ("01-JAN-2026 00:00:05,5", 100),
            ("January 1st, 2026 at 12:00:05 AM", 1000),
            ("Dec 31, 2025 7:00:05\u{202f}PM -05:00", 1000),
            ("Jan 1, 2026 @ 00:00:05.000", 1),
            ("Thu, 01 Jan 2026 00:00:05 GMT", 1000),
            ("Thu Jan  1 00:00:05 2026", 1000),
            ("Thu Jan 01 2026 01:00:05 GMT+0100 (Central European Standard Time)", 1000),
            ("20260101000005", 1000),
            ("20260101000005900", 1),
            ("1767225605", 1000),
            ("1767225605.99", 10),
            ("1767225605999", 1),
            ("1767225605999999999", 1),
        ];
        for (text, resolution) in cases {
            let time = Time::parse(text.as_bytes()).expect(text);
            assert_eq!(
                (time.to_string().as_str(), time.resolution_millis),
                ("2026-01-01T00:00:05Z", resolution),
                "{text}"
            );
        }
    }

    #[test]
    fn days_are_counted_as_jiff_counts_them() {
        for second in (-62_135_596_800..253_402_200_000).step_by(8_640_007) {
            let time = Offset::UTC.to_datetime(Timestamp::from_second(second).unwrap());
            let [month, day, hour, minute, part] =
                [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i64::from);
            assert_eq!(unix_seconds([time.year().into(), month, day, hour, minute, part]), Some(second));
        }
    }

    #[test]
    fn a_time_is_no_finer_than_it_is_written() {
        for (text, step) in
            [("2026-01-01", 86_400_000), ("2026-01-01 10:05", 60_000), ("2026-01-01T10:05+01:00", 60_000)]
        {
            assert_eq!(Time::parse(text.as_bytes()).expect(text).resolution_millis, step);
        }
    }

    #[test]
    fn impossible_dates_are_no_time() {
        for text in [
            "31/Feb/2026:00:00:05 +0000",
            "2026-13-01",
            "01/02/2026",
            "202601010005",
            "200",
            "",
            "13/02/2026 10:00",
            "1-Feb-26",
            "2026-01-01 10:00 CST",
            "2026-01-01 13:00 PM",
            "2026/01/01 10",
            "2026-01-01 10:00:5",
            "2026-01-01 10:00:123",
            "01/Jan/2026:00:00:05 +9999",
            "46054.5",
            "1.77E+12",
            "Jan 1 00:00:05",
        ] {
            assert_eq!(Time::parse(text.as_bytes()), None, "{text}");
        }
    }
}
