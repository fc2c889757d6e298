//! Checks the vector kernels against their portable versions.

use std::cell::Cell;

use proptest::prelude::*;

use super::*;
use crate::util::testing::{bytes_from, seeded};

thread_local! {
    /// Makes a processor that has AVX-512 use the AVX2 kernels, so that those are tested too.
    pub(super) static IS_NARROW: Cell<bool> = const { Cell::new(false) };
}

fn text() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        bytes_from(&["abc", "/", "/path-to/the_page", ".", "\n", "\r\n", "%", "%C3", "20", "?a=b&c"], 0..80),
        bytes_from(&["a-long-clean-stretch/of-text", "/", ".", "%A9"], 0..12),
        prop::collection::vec(any::<u8>(), 0..300),
        bytes_from(&["\n", "\n\n\n", "\r"], 0..200),
    ]
}

#[test]
fn plain_text_has_nothing_that_a_stage_would_change() {
    assert!(is_clean(b"https://example.com/a.b/caf%C3%A9%20c?d=e&f[0]=g"));
    for text in
        ["/a/../b", "/a%2Fb", "/%c3%a9", "/%41", "/%C", "/a,b", "/a b", "/a#b", "/é", "/a*", "/it's", "/a\"b"]
    {
        assert!(!is_clean(text.as_bytes()), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn vector_classes_equal_the_portable_ones(text in text(), copies in prop_oneof![4 => Just(1), 1 => Just(40)], is_narrow: bool) {
        IS_NARROW.set(is_narrow);
        prop_assert_eq!(is_clean(&text), is_clean_portable(&text));
        let (text, mut got, mut want) = (text.repeat(copies), Vec::new(), Vec::new());
        let [mut marks, mut portable] = [Marks::default(), Marks::default()];
        let want = line_ends_portable(&text, &mut want);
        prop_assert_eq!(line_ends(&text, &mut got, None), want);
        let with_marks = line_ends(&text, &mut got, Some(&mut marks));
        prop_assert!(with_marks.iter().map(|end| end.position()).eq(want.iter().map(|end| end.position())));
        portable.make_room(&text);
        portable.fill_portable(&text);
        prop_assert_eq!(marks, portable);
    }

    #[test]
    fn searches_find_what_a_loop_finds(mut text in text(), start: prop::sample::Index) {
        prop_assert_eq!(find([b'%', b'?'], &text), text.iter().position(|byte| b"%?".contains(byte)));
        let marks = (0..text.len()).filter(|&at| b"%?\0".contains(&text[at]));
        prop_assert!(positions([b'%', b'?', 0], &text).eq(marks));
        let short = &text[..text.len().min(MASK_BYTES)];
        for needle in [&b"/"[..], b"ab", b"-to/the", b"%C3%C3"] {
            prop_assert_eq!(find_text(needle, short), memchr::memmem::find(short, needle));
        }
        let letters = (0..text.len()).filter(|&at| text[at].is_ascii_lowercase());
        prop_assert!(marked_positions(&text, |rest| mask_within(b'a', b'z', rest)).eq(letters));
        text.push(b'\n');
        let (mut marks, start) = (Marks::default(), start.index(text.len()));
        line_ends(&text, &mut Vec::new(), Some(&mut marks));
        let stop = (start..).find(|&at| matches!(text[at], b'"' | b'\\' | ..b' '));
        prop_assert_eq!(Some(marks.on(&text).next_stop(start)), stop);
        let end = needing_care(&text).find(|&at| at >= start && !is_settled_escape(&text[at..]));
        prop_assert_eq!(Some(marks.on(&text).clean_end(start)), end);
    }

    #[test]
    fn the_teddy_prefilter_passes_every_real_start(
        literals in prop::collection::vec(bytes_from(&["a", "b", "/", "?", "=x"], 1..6), 1..40),
        text in bytes_from(&["a", "b", "/", "?", "=x", "zzzzzzzz"], 0..90),
        after: u8,
        is_narrow: bool,
    ) {
        IS_NARROW.set(is_narrow);
        let filter = TeddyPrefilter::new(literals.iter().map(Vec::as_slice));
        let buffer = [&text[..], &[after; 200]].concat();
        let window = Window::new(&buffer, 0, text.len().min(128) as u32).unwrap();
        let portable = filter.places_portable(window);
        let mut places = [0; 2];
        filter.places_each(&[Window::EMPTY, window], &mut places);
        for at in 0..text.len().min(128) {
            let starts = literals.iter().any(|literal| text[at..].starts_with(literal));
            prop_assert!(!starts || (places[1] & filter.places(&text)) >> at & 1 == 1);
        }
        // A table by byte passes fewer places than one by nibble.
        prop_assert!(places[0] == 0 && (places[1] & !portable == 0 || !after.is_ascii()));
    }

    #[test]
    fn bytes_outside_a_range_are_found(block: [u8; 16], first in 0..128u8, width in 0..128u8) {
        let last = first + width;
        for (at, byte) in block.iter().enumerate() {
            prop_assert_eq!(places_outside(first, last, &block) >> at & 1 == 0, (first..=last).contains(byte));
        }
    }

    #[test]
    fn the_common_length_ends_at_the_first_difference(one: [u8; 32], mut other: [u8; 32], shared in 0..=32usize) {
        other[..shared].copy_from_slice(&one[..shared]);
        let want = one.iter().zip(other).take_while(|(one, other)| *one == other).count();
        prop_assert_eq!(common_length(&one, &other), want);
    }
}
