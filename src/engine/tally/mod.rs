//! Counting. Each part tallies alone, with no lock, and the sheets are merged at the end.

mod check;
mod distribution;
mod histogram;
mod measure;
mod meters;
mod recorder;
mod samples;
mod series;
mod sheet;
mod windows;

pub(crate) use check::{Check, Violation};
pub(crate) use distribution::Distribution;
pub(crate) use histogram::Histogram;
pub(super) use meters::Meters;
pub(crate) use samples::Samples;
pub(crate) use series::Series;
pub(crate) use sheet::Sheet;
pub(super) use windows::Activity;
pub(crate) use windows::{Measurement, WindowId, Windowed};

/// How many violations of a check, and how many slow requests, are kept.
const EXAMPLES: usize = 10;
