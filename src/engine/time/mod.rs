//! Time, virtual or real, and the waking of tasks.

mod bell;
mod clock;
mod heap;
mod sleepers;
mod stopwatch;
mod timers;

pub(crate) use bell::{Bell, Order};
pub(super) use clock::{Clock, Standstill};
pub(super) use sleepers::Slot;
pub(crate) use stopwatch::Stopwatch;
