//! Times a piece of work several times, and reports the median, the minimum and the maximum.

use std::time::Instant;

use serde::Serialize;

use crate::util::error::Result;
use crate::util::sort::ColdSort;

/// The seconds that something took, over several runs.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Timing {
    pub(super) median: f64,
    pub(super) min: f64,
    pub(super) max: f64,
}

impl Timing {
    /// The time for each item, over `runs` calls of `work` after one call to warm up. `work` returns
    /// how many items it handled.
    pub(super) fn per_item(runs: usize, mut work: impl FnMut() -> Result<usize>) -> Result<Self> {
        work()?;
        let mut seconds = Vec::new();
        for _ in 0..runs {
            let started = Instant::now();
            let items = work()?;
            seconds.push(started.elapsed().as_secs_f64() / items.max(1) as f64);
        }
        Ok(Self::of(&seconds))
    }

    /// Summarises the times of the runs. `seconds` must not be empty.
    pub(super) fn of(seconds: &[f64]) -> Self {
        let mut sorted = seconds.to_vec();
        sorted.cold_sort_by(f64::total_cmp);
        let last = sorted.len() - 1;
        let median = sorted[last / 2].midpoint(sorted[last.div_ceil(2)]);
        Self { median, min: sorted[0], max: sorted[last] }
    }

    /// The difference between the slowest and the fastest run, as a share of the median.
    pub(super) fn spread(self) -> f64 {
        (self.max - self.min) / self.median
    }
}

#[cfg(test)]
#[test]
fn median_and_spread() {
    let odd = Timing::of(&[9.0, 1.0, 2.0]);
    assert_eq!((odd.median, odd.spread()), (2.0, 4.0));
    assert_eq!(Timing::of(&[4.0, 1.0, 2.0, 9.0]).median, 3.0);
}
