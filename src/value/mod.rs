//! The small values that scenarios and reports are made of.

mod bound;
mod chance;
mod clock;
mod count_range;
mod decimal;
pub(crate) mod decode;
mod delay;
mod dotted;
mod logarithm;
mod metric;
mod note;
mod offset;
mod percentiles;
mod problem;
mod rate;
mod repeat;
mod roll;
pub(crate) mod schema;
mod seed;
mod shorthand;
mod size;
mod text;
mod time;
mod window;
mod workers;

pub(crate) use bound::Bound;
pub(crate) use chance::Chance;
pub(crate) use clock::ClockKind;
pub(crate) use count_range::CountRange;
pub(crate) use decimal::{Count, whole_number};
pub(crate) use delay::Delay;
pub(crate) use dotted::{is_in_group, replica_of, unquoted};
pub(crate) use metric::{
    Bin, Metric, PERCENTILES, SlowRequest, Unit, Units, percentile_of, recovery_metric, within_of,
};
pub(crate) use note::Note;
pub(crate) use offset::Offset;
pub(crate) use percentiles::Percentiles;
#[cfg(feature = "cli")]
pub(crate) use percentiles::Rank;
pub(crate) use problem::{KeyPath, Problem, Segment, VARIANT, nearest, number_within, within};
pub(crate) use rate::Rate;
pub(crate) use repeat::Repeat;
pub(crate) use roll::Roll;
pub(crate) use seed::Seed;
pub(crate) use shorthand::{HasShorthand, Shorthand};
pub(crate) use size::Size;
pub(crate) use text::{TextVisitor, ValueError, text_value};
pub(crate) use time::{
    HOUR, MAX_RUN, MICROSECOND, MILLISECOND, NEVER, Nanos, SECOND, Time, YEAR, seconds,
};
#[cfg(feature = "cli")]
pub(crate) use time::{parse_seconds, unit as time_unit};
pub(crate) use window::Window;
pub(crate) use workers::Workers;

#[cfg(test)]
mod tests;
