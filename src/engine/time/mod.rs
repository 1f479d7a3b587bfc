//! Time, virtual or real, and the waking of tasks.

mod alarms;
mod bell;
mod bracket;
mod clock;
mod sleepers;
mod stopwatch;
mod timers;

pub(crate) use bell::{Bell, Order};
pub(super) use clock::{Clock, Standstill};
pub(super) use sleepers::Sleeper;
pub(crate) use stopwatch::Stopwatch;
