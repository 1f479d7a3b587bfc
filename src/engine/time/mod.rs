//! Time, virtual or real, and the waking of tasks.

mod bell;
mod clock;
mod timers;

pub(crate) use bell::{Bell, Order};
pub(super) use clock::{Clock, Slot, Standstill};
