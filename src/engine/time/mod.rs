//! Time, virtual or real, and the waking of tasks.

mod clock;
mod pace;
mod ready;
mod signal;
mod stopwatch;
mod timer_slots;
mod timers;
mod tournament;
mod waiters;

pub(super) use clock::Clock;
pub(crate) use pace::Pace;
pub(super) use ready::TaskKey;
pub(crate) use signal::{Command, Signal};
pub(crate) use stopwatch::Stopwatch;
pub(super) use timers::Timers;
pub(super) use waiters::{Waiter, Waiters};
