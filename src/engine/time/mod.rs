//! Time, virtual or real, and the waking of tasks.

mod bell;
mod clock;
mod stopwatch;
mod timers;

pub(crate) use bell::{Bell, Order};
pub(super) use clock::{Clock, Slot, Standstill};
pub(crate) use stopwatch::Stopwatch;
