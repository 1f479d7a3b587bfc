//! The small values that scenarios and reports are made of.

mod clock;
mod metric;

pub(crate) use clock::ClockKind;
pub(crate) use metric::{Bin, Metric, Unit};
