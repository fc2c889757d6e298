//! Building blocks that know nothing of crawling: errors, SIMD kernels, hashing, time and the
//! ordered parallel pipeline. The reasons for a verdict are here too, because every layer gives them.

pub(crate) mod digest;
pub(crate) mod error;
pub(crate) mod pipeline;
pub(crate) mod printable;
#[cfg(feature = "reports")]
pub(crate) mod process_group;
pub(crate) mod reason;
pub(crate) mod simd;
pub(crate) mod sort;
#[cfg(test)]
pub(crate) mod testing;
pub(crate) mod time;
pub(crate) mod words;

pub(crate) use self::printable::printable;
