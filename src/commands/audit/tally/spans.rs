//! The union of spans of time, which may arrive in any order.

use super::Merge;

/// A span of time in Unix milliseconds, and how many requests' spans were joined to make it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TimeSpan {
    pub(crate) start: i64,
    pub(crate) end: i64,
    pub(crate) requests: u64,
}

impl TimeSpan {
    /// Joins `other` to this span if the two touch or overlap, and returns whether they did.
    fn absorb(&mut self, other: &Self) -> bool {
        let meets = other.start <= self.end && self.start <= other.end;
        if meets {
            self.start = self.start.min(other.start);
            self.end = self.end.max(other.end);
            self.requests += other.requests;
        }
        meets
    }
}

/// A set of spans. Those that touch or overlap are joined whenever the vector is full, so memory grows only
/// with the number of separate spans.
#[derive(Debug, Default)]
pub(crate) struct SpanUnion {
    spans: Vec<TimeSpan>,
}

impl SpanUnion {
    pub(crate) fn add(&mut self, span: TimeSpan) {
        if self.spans.last_mut().is_some_and(|last| last.absorb(&span)) {
            return;
        }
        if self.spans.len() == self.spans.capacity() {
            self.join();
            // Leaving room in proportion to the length keeps the amortised cost of joining low.
            self.spans.reserve_exact(self.spans.len() / 2 + 1);
        }
        self.spans.push(span);
    }

    /// Joins all the spans that meet, and returns them in order of time.
    pub(crate) fn join(&mut self) -> &[TimeSpan] {
        self.spans.sort_unstable_by_key(|span| span.start);
        self.spans.dedup_by(|next, kept| kept.absorb(next));
        &self.spans
    }
}

impl Merge for SpanUnion {
    fn merge(&mut self, other: Self) {
        self.spans.reserve_exact(other.spans.len());
        self.spans.extend(other.spans);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_follows_the_active_seconds() {
        let mut union = SpanUnion::default();
        for start in (0..100_000).map(|n| n * 7 % 100 * 1000) {
            union.add(TimeSpan { start, end: start, requests: 1 });
            assert!(union.spans.capacity() < 200);
        }
        assert_eq!(union.join().iter().map(|span| span.requests).collect::<Vec<_>>(), [1000; 100]);
    }
}
