//! Many virtual runs of one scenario: searching seeds for failures, and shrinking one.

mod sweep;

pub(crate) use sweep::{Search, Sweep, Trial, Variation, on_threads};
