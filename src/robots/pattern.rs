//! A rule's value in canonical form, and how one such pattern is matched against a path.
//!
//! RFC 9309, section 2.2.2, compares rules and paths octet by octet once both are percent-encoded
//! in the same way. Section 2.2.3 adds two special characters: `*` matches any run of octets, and a
//! final `$` matches the end of the path.

use std::borrow::Cow;

use super::Dialect;
use crate::url::canonical::{fold_query_slashes, push_canonical, push_google};
use crate::util::simd;

/// Canonical text in which each `*` is a wildcard and a final `$` is the end of the path.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Pattern<'a>(pub(crate) &'a [u8]);

/// The number of leading bytes of `text` that are certainly canonical already, in both dialects.
///
/// The count stops at any `$`, `%`, `#`, blank, line end or byte that must be percent-encoded. It also
/// stops at `!` and `~`, which are canonical but rare. That keeps the test to one range of bytes and a
/// few exceptions.
#[inline(always)]
pub(super) fn canonical_run(text: &[u8]) -> usize {
    const FIRST: u8 = b'&';
    const LAST: u8 = b'z';
    const EXCEPTIONS: [u8; 5] = *b"<>\\^`";
    let stops_in = |block| simd::places_outside(FIRST, LAST, block) | simd::places_of(EXCEPTIONS, block);
    // Most values end within two blocks. Testing both at once saves a branch that cannot be predicted.
    let (pairs, tail) = text.as_chunks::<16>().0.as_chunks::<2>();
    for (number, [first, second]) in pairs.iter().enumerate() {
        let stops = u32::from(stops_in(first)) | u32::from(stops_in(second)) << 16;
        if stops != 0 {
            return 32 * number + stops.trailing_zeros() as usize;
        }
    }
    let mut start = 32 * pairs.len();
    if let [block] = tail {
        match stops_in(block) {
            0 => start += 16,
            stops => return start + stops.trailing_zeros() as usize,
        }
    }
    let stays = |byte: &&u8| (FIRST..=LAST).contains(*byte) && !EXCEPTIONS.contains(byte);
    start + text[start..].iter().take_while(stays).count()
}

/// The pattern of a rule's value, which is borrowed if it equals the value. Returns `None` for a
/// value that can match nothing.
pub(super) fn canonical_pattern(value: &[u8], dialect: Dialect) -> Option<Cow<'_, [u8]>> {
    let (body, _) = Pattern(value).split_anchor();
    if matches!(value, [b'/' | b'*', ..]) && canonical_run(body) == body.len() {
        return Some(Cow::Borrowed(value));
    }
    let mut pattern = Vec::with_capacity(value.len());
    if !push_pattern(value, dialect, &mut pattern) {
        return None;
    }
    Some(if pattern == value { Cow::Borrowed(value) } else { Cow::Owned(pattern) })
}

/// Appends the pattern of a rule's value to `out`.
///
/// Every path starts with a slash, so a value that starts with neither `/` nor `*` can match
/// nothing. For such a value this appends nothing and returns false.
pub(crate) fn push_pattern(value: &[u8], dialect: Dialect, out: &mut Vec<u8>) -> bool {
    if !matches!(value, [b'/' | b'*', ..]) {
        return false;
    }
    if dialect == Dialect::Google {
        push_google(value, out);
        return true;
    }
    let start = out.len();
    let (body, is_anchored) = Pattern(value).split_anchor();
    for (number, literal) in body.split(|&byte| byte == b'*').enumerate() {
        if number > 0 {
            out.push(b'*');
        }
        push_canonical(literal, out);
    }
    if is_anchored {
        out.push(b'$');
    }
    if let Some(folded) = fold_query_slashes(&out[start..]) {
        out.truncate(start);
        out.extend(folded);
    }
    true
}

/// A pattern cut at its wildcards. `/a*b*c*.pdf$` has the *head* `/a`, the *pieces* `b` and `c`, and
/// the *tail* `.pdf`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PatternParts<'a> {
    /// The text before the first wildcard, which a matching path starts with.
    pub(crate) head: &'a [u8],
    /// The text from the first `*` up to the tail. It is empty if there is no wildcard.
    middle: &'a [u8],
    pub(crate) end: End<'a>,
}

/// What a pattern requires of the end of a path.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum End<'a> {
    /// Anything may follow.
    Open,
    /// The path must be exactly the head.
    Exact,
    /// The path must end with this text, somewhere after the last piece. The text is never empty.
    Tail(&'a [u8]),
}

impl<'a> PatternParts<'a> {
    /// The literals that must follow the head, in order. None of them is empty.
    pub(crate) fn pieces(self) -> impl Iterator<Item = &'a [u8]> {
        self.middle.split(|&byte| byte == b'*').filter(|piece| !piece.is_empty())
    }

    pub(crate) fn tail(self) -> Option<&'a [u8]> {
        if let End::Tail(tail) = self.end { Some(tail) } else { None }
    }

    /// Greedy wildcard matching: each piece is taken at its first occurrence. That leaves the most
    /// room for the later pieces, so no match is lost and there is never any backtracking.
    #[inline]
    pub(crate) fn matches(self, path: &[u8]) -> bool {
        let mut rest = path;
        if !self.head.is_empty() {
            let Some(after) = rest.strip_prefix(self.head) else { return false };
            rest = after;
        }
        for piece in self.pieces() {
            match find(rest, piece) {
                Some(at) => rest = &rest[at + piece.len()..],
                None => return false,
            }
        }
        match self.end {
            End::Open => true,
            End::Exact => rest.is_empty(),
            End::Tail(tail) => rest.ends_with(tail),
        }
    }
}

impl<'a> Pattern<'a> {
    /// The pattern without its final `$`, and whether it had one.
    fn split_anchor(self) -> (&'a [u8], bool) {
        self.0.strip_suffix(b"$").map_or((self.0, false), |body| (body, true))
    }

    pub(crate) fn parts(self) -> PatternParts<'a> {
        let (body, is_anchored) = self.split_anchor();
        let Some(first_star) = body.iter().position(|&byte| byte == b'*') else {
            return PatternParts {
                head: body,
                middle: &[],
                end: if is_anchored { End::Exact } else { End::Open },
            };
        };
        let (head, rest) = body.split_at(first_star);
        let tail_length =
            if is_anchored { rest.iter().rev().take_while(|&&byte| byte != b'*').count() } else { 0 };
        let (middle, tail) = rest.split_at(rest.len() - tail_length);
        PatternParts { head, middle, end: if tail.is_empty() { End::Open } else { End::Tail(tail) } }
    }

    /// Whether the pattern has a `?`. If so, it is compared with the form of the path in which the
    /// query's `%2F` is `/`.
    pub(crate) fn has_query(self) -> bool {
        self.0.contains(&b'?')
    }

    /// Whether the pattern matches a canonical path.
    pub(crate) fn matches(self, path: &[u8]) -> bool {
        // Compare the bytes before the first special character now, because most mismatches are there.
        let same = self.0.iter().zip(path).take_while(|(a, b)| a == b && !matches!(a, b'*' | b'$')).count();
        if self.0.get(same).is_some_and(|byte| !matches!(byte, b'*' | b'$')) {
            return false;
        }
        Self(&self.0[same..]).parts().matches(&path[same..])
    }
}

/// The position of the first occurrence of `piece`, which must not be empty.
fn find(text: &[u8], piece: &[u8]) -> Option<usize> {
    /// In a shorter text than this, setting up `memmem` takes longer than the worst naive search.
    const SHORT: usize = 256;
    if text.len() >= SHORT {
        return memchr::memmem::find(text, piece);
    }
    if text.len() <= simd::MASK_BYTES {
        return simd::find_text(piece, text);
    }
    simd::positions([piece[0]], text).find(|&at| text[at..].starts_with(piece))
}
