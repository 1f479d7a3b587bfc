//! Counting. Each part tallies alone, with no lock, and the sheets are merged at the end.

mod check;
mod distribution;
mod marks;
mod measure;
mod meters;
mod recorder;
mod samples;
mod series;
mod sheet;

pub(crate) use check::{Check, Violation};
pub(crate) use distribution::Distribution;
pub(super) use meters::{KINDS, Meters};
pub(crate) use samples::Samples;
pub(crate) use sheet::Sheet;

/// How many violations of a check, and how many slow requests, are kept.
const EXAMPLES: usize = 10;
