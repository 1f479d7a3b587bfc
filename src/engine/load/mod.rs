//! How many members a crowd has, and when they come.

mod config;
mod schedule;

pub(crate) use self::config::{LoadConfig, VisitProfile};
pub(crate) use self::schedule::RecordedArrivals;
pub(super) use self::schedule::Schedule;
