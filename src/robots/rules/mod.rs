//! One agent's rules in order of precedence.
//!
//! RFC 9309, section 2.2.2, says that the longest matching rule decides, and that Allow wins a tie.
//! The rules are sorted that way once, so the [linear scan](scan) stops at its first match.
//!
//! A collection holds millions of rules and most hosts get only a few URLs, so this form is cheap
//! to build and small. A host that turns out to be busy gets an [index](super::index) as well.

mod scan;

use std::borrow::Cow;
use std::fmt;

use super::Dialect;
use super::lines::{Key, Line};
use super::pattern::{Pattern, canonical_pattern};
use super::prefilter::{ANY, PairFilter, initial};
use crate::url::canonical::escape_invalid_utf8;
use crate::util::simd::prefetch;

/// A rule's position in order of precedence. Of the rules that match, the lowest rank decides.
pub(crate) type Rank = u32;
/// The rank that stands for no rule. It loses to every real rank.
pub(crate) const NO_RULE: Rank = Rank::MAX;

/// The initials are padded to a multiple of this, because the scan compares that many at once. A rule's *initial*
/// is a one-byte hash of the two bytes after its leading slash. The module `prefilter` describes initials and
/// pair filters.
const BLOCK: usize = 16;
/// In a list longer than this, many rules share each initial, so every rule gets a pair filter.
const LONG_LIST: usize = 64;

/// The flag of an Allow rule.
const ALLOW: u32 = 1;
/// The flag of a rule whose pattern differs from its value as the file spells it.
const NORMALISED: u32 = 2;
/// The flag of a rule that has a [`PairFilter`].
const FILTERED: u32 = 4;
const FLAG_BITS: u32 = 3;

/// The fixed-size part of a rule. It is kept to eight bytes, because the average pattern has only 18.
#[derive(Clone, Copy, Debug)]
struct RuleHeader {
    /// Where the rule's record ends. It starts where the previous rule's record ends.
    end: u32,
    /// The line number, shifted left by [`FLAG_BITS`], and the flags.
    line_and_flags: u32,
}

/// A [`RuleHeader`] as bytes, which lets the headers share an allocation with the records.
type PackedHeader = [[u8; 4]; 2];

impl RuleHeader {
    fn pack(self) -> PackedHeader {
        [self.end.to_ne_bytes(), self.line_and_flags.to_ne_bytes()]
    }

    #[inline(always)]
    fn unpack(&[end, line_and_flags]: &PackedHeader) -> Self {
        Self { end: u32::from_ne_bytes(end), line_and_flags: u32::from_ne_bytes(line_and_flags) }
    }
}

/// The variable-size part of a rule, which has up to three parts:
///
/// 1. For a [`FILTERED`] rule, the four bytes of its pair filter.
/// 2. The pattern.
/// 3. For a [`NORMALISED`] rule, a line feed and then the value as the file spells it.
#[derive(Clone, Copy)]
struct RuleRecord<'a> {
    filter: Option<PairFilter>,
    /// The second and third parts.
    text: &'a [u8],
    is_normalised: bool,
}

impl<'a> RuleRecord<'a> {
    #[inline(always)]
    fn read(rank: usize, headers: &[PackedHeader], records: &'a [u8]) -> Self {
        let header = RuleHeader::unpack(&headers[rank]);
        let start = if rank == 0 { 0 } else { RuleHeader::unpack(&headers[rank - 1]).end };
        let bytes = &records[start as usize..header.end as usize];
        let is_normalised = header.line_and_flags & NORMALISED != 0;
        match bytes.split_first_chunk() {
            Some((&filter, text)) if header.line_and_flags & FILTERED != 0 => {
                Self { filter: Some(PairFilter(filter)), text, is_normalised }
            }
            _ => Self { filter: None, text: bytes, is_normalised },
        }
    }

    #[inline(always)]
    fn pattern(self) -> Pattern<'a> {
        let line_feed = if self.is_normalised { memchr::memchr(b'\n', self.text) } else { None };
        Pattern(&self.text[..line_feed.unwrap_or(self.text.len())])
    }

    fn written(self) -> &'a [u8] {
        if self.is_normalised { &self.text[self.pattern().0.len() + 1..] } else { self.text }
    }
}

/// A list of rules in order of precedence.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) struct Rules {
    /// Three arrays, one after another: each rule's [`initial`], padded to a multiple of `BLOCK`; the
    /// headers; and the records. They are one allocation so that a look-up touches few memory pages.
    data: Box<[u8]>,
    count: usize,
}

/// One Allow or Disallow rule. It displays as `Disallow: /private/`.
#[derive(Clone, Copy)]
pub(crate) struct Rule<'a> {
    rules: &'a Rules,
    rank: Rank,
}

/// Which rules a search considers.
///
/// A rule that has a `?` treats `%2F` in the path's query as `/` (section 2.2.2, figure 4). A path with
/// such an escape is therefore searched twice: with `/` among the rules `WithQuery`, and with `%2F` among
/// the rules `WithoutQuery`. Any other path is searched once, among `All`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Among {
    All,
    WithQuery,
    WithoutQuery,
}

impl Among {
    #[inline]
    pub(crate) fn includes(self, rule: Rule<'_>) -> bool {
        self == Self::All || rule.pattern().has_query() == (self == Self::WithQuery)
    }
}

/// A rule on its way into a [`Rules`]. Its pattern borrows from the file unless it had to be normalised.
struct DraftRule<'a> {
    pattern: Cow<'a, [u8]>,
    line: &'a Line<'a>,
}

impl DraftRule<'_> {
    fn is_normalised(&self) -> bool {
        matches!(self.pattern, Cow::Owned(_))
    }

    /// Whether the rule gets a pair filter, in a list of `count` rules.
    fn needs_filter(&self, count: usize) -> bool {
        count > LONG_LIST || initial(&self.pattern) == ANY
    }

    /// The size of the rule's [`RuleRecord`], in a list of `count` rules.
    fn record_length(&self, count: usize) -> usize {
        let filter = if self.needs_filter(count) { size_of::<PairFilter>() } else { 0 };
        let written = if self.is_normalised() { 1 + self.line.value.len() } else { 0 };
        filter + self.pattern.len() + written
    }
}

impl Rules {
    /// Compiles Allow and Disallow lines, which are given in the file's order.
    pub(crate) fn new<'a>(lines: impl Iterator<Item = &'a Line<'a>> + Clone, dialect: Dialect) -> Self {
        let mut drafts = Vec::with_capacity(lines.clone().count());
        for line in lines {
            let pattern = if line.is_canonical {
                Some(Cow::Borrowed(line.value))
            } else {
                canonical_pattern(line.value, dialect)
            };
            if let Some(pattern) = pattern {
                drafts.push(DraftRule { pattern, line });
            }
            if dialect == Dialect::Google
                && let Some(pattern) = folder_of_index_page(line)
            {
                drafts.push(DraftRule { pattern: Cow::Owned(pattern), line });
            }
        }
        // Sorting plain integers is quicker than sorting the drafts. The high half of each key puts
        // the longest pattern first and Allow before Disallow. The low half is the draft's position.
        let mut keys = Vec::with_capacity(drafts.len());
        for (position, draft) in drafts.iter().enumerate() {
            let strength = (draft.pattern.len() as u32) << 1 | u32::from(draft.line.key == Key::Allow);
            keys.push(u64::from(!strength) << 32 | position as u64);
        }
        keys.sort_unstable();
        Self::pack(keys.iter().map(|&key| &drafts[key as u32 as usize]))
    }

    /// Compiles patterns of which the first that matches decides. Each rule's
    /// [line](Rule::line) is its position in `patterns`.
    pub(crate) fn in_order<'a>(patterns: impl Iterator<Item = &'a [u8]>, dialect: Dialect) -> Self {
        let lines: Vec<_> =
            (0..).zip(patterns).map(|(at, value)| Line::rule(at, Key::Disallow, value)).collect();
        let drafts: Vec<_> = lines
            .iter()
            .filter_map(|line| Some(DraftRule { pattern: canonical_pattern(line.value, dialect)?, line }))
            .collect();
        Self::pack(drafts.iter())
    }

    /// Writes rules, which come strongest first, into one allocation of exactly the right size.
    fn pack<'d, 'a: 'd>(drafts: impl ExactSizeIterator<Item = &'d DraftRule<'a>> + Clone) -> Self {
        let count = drafts.len();
        let headers_start = count.next_multiple_of(BLOCK);
        let records_start = headers_start + count * size_of::<PackedHeader>();
        let records_length: usize = drafts.clone().map(|draft| draft.record_length(count)).sum();
        let mut data = Vec::with_capacity(records_start + records_length);
        data.resize(records_start, ANY);

        for (rank, draft) in drafts.enumerate() {
            let mut flags = if draft.line.key == Key::Allow { ALLOW } else { 0 };
            if draft.needs_filter(count) {
                flags |= FILTERED;
                data.extend_from_slice(&PairFilter::of(Pattern(&draft.pattern)).0);
            }
            data.extend_from_slice(&draft.pattern);
            if draft.is_normalised() {
                flags |= NORMALISED;
                data.push(b'\n');
                data.extend_from_slice(draft.line.value);
            }
            let header = RuleHeader {
                end: (data.len() - records_start) as u32,
                line_and_flags: draft.line.number << FLAG_BITS | flags,
            };
            data[rank] = initial(&draft.pattern);
            data[headers_start + rank * size_of::<PackedHeader>()..][..size_of::<PackedHeader>()]
                .copy_from_slice(header.pack().as_flattened());
        }
        Self { data: data.into(), count }
    }

    /// Splits `data` into the initials, the headers and the records.
    #[inline(always)]
    fn parts(&self) -> (&[u8], &[PackedHeader], &[u8]) {
        let (initials, rest) = self.data.split_at(self.count.next_multiple_of(BLOCK));
        let (headers, records) = rest.split_at(self.count * size_of::<PackedHeader>());
        (initials, headers.as_chunks().0.as_chunks().0, records)
    }

    #[inline(always)]
    fn headers(&self) -> &[PackedHeader] {
        self.parts().1
    }

    pub(crate) fn len(&self) -> usize {
        self.count
    }

    /// The rule of this rank. Returns `None` for [`NO_RULE`].
    #[inline]
    pub(crate) fn get(&self, rank: Rank) -> Option<Rule<'_>> {
        ((rank as usize) < self.len()).then_some(Rule { rules: self, rank })
    }

    /// Whether a path is allowed if `rank` decides it. A path that no rule matches is allowed.
    #[inline]
    pub(crate) fn allows(&self, rank: Rank) -> bool {
        (rank == NO_RULE) | self.is_allow_rule()(rank)
    }

    /// Returns a function that says whether the rule of a rank is an Allow. Its answer for
    /// [`NO_RULE`] is meaningless.
    #[inline(always)]
    pub(super) fn is_allow_rule(&self) -> impl Fn(Rank) -> bool {
        let headers = self.headers();
        // `NO_RULE` is clamped to the last rule. The processor could not predict a test for it.
        move |rank| {
            !headers.is_empty()
                && RuleHeader::unpack(&headers[(rank as usize).min(headers.len() - 1)]).line_and_flags & ALLOW
                    != 0
        }
    }

    /// The rules, strongest first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Rule<'_>> + Clone {
        (0..self.len() as Rank).map(|rank| Rule { rules: self, rank })
    }

    #[cfg(any(feature = "reports", feature = "index"))]
    pub(crate) fn heap_bytes(&self) -> usize {
        self.data.len()
    }

    /// Prefetches the first cache line only, which also brings its page into the TLB.
    #[inline]
    pub(crate) fn prefetch_start(&self) {
        prefetch(self.data.as_ptr());
    }

    /// Prefetches the first kilobyte, which holds all that a scan of a typical file reads.
    #[inline]
    pub(crate) fn prefetch(&self) {
        // The count is fixed, because a mispredicted loop exit costs more than a repeated prefetch.
        for cache_line in 0..16 {
            prefetch(self.data.as_ptr().wrapping_add(self.data.len().min(cache_line * 64)));
        }
    }
}

/// Google's parser takes `Allow: /a/index.html` to allow `/a/` too. This returns that second pattern.
fn folder_of_index_page(line: &Line<'_>) -> Option<Vec<u8>> {
    if line.key != Key::Allow {
        return None;
    }
    let (folder, name) = line.value.split_at(memchr::memrchr(b'/', line.value)? + 1);
    if !name.starts_with(b"index.htm") {
        return None;
    }
    canonical_pattern(&[folder, b"$"].concat(), Dialect::Google).map(Cow::into_owned)
}

impl<'a> Rule<'a> {
    fn header(self) -> RuleHeader {
        RuleHeader::unpack(&self.rules.headers()[self.rank as usize])
    }

    fn record(self) -> RuleRecord<'a> {
        let (_, headers, records) = self.rules.parts();
        RuleRecord::read(self.rank as usize, headers, records)
    }

    pub(crate) fn rank(self) -> Rank {
        self.rank
    }

    pub(crate) fn allows(self) -> bool {
        self.rules.allows(self.rank)
    }

    /// The number of its line in robots.txt, counted from 1.
    pub(crate) fn line(self) -> u32 {
        self.header().line_and_flags >> FLAG_BITS
    }

    pub(crate) fn pattern(self) -> Pattern<'a> {
        self.record().pattern()
    }

    /// Its value as the file spells it.
    pub(crate) fn written(self) -> &'a [u8] {
        self.record().written()
    }
}

impl fmt::Display for Rule<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.allows() { "Allow: " } else { "Disallow: " })?;
        f.write_str(&escape_invalid_utf8(self.written()))
    }
}

impl fmt::Debug for Rule<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} (line {})", self.line())
    }
}
