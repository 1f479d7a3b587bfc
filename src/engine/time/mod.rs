//! The parts that clocks are made of.

mod pace;
mod signal;
mod stopwatch;
mod timers;
mod tournament;

pub(crate) use pace::Pace;
pub(super) use pace::Pacer;
pub(crate) use signal::{Command, Signal};
pub(crate) use stopwatch::Stopwatch;
pub(super) use timers::Timers;
