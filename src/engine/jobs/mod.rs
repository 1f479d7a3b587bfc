//! Runs a model's `async` code. A job is one future: a member's visits, or an actor's spawned work or timer.
//!
//! Jobs sit in one slab, and the core resumes each directly when its wait is over. A combinator such as
//! `FuturesUnordered` gives its children wakers of its own, and those work too.

mod context;
mod set;
mod waits;

pub(crate) use self::context::JobContext;
pub(crate) use self::set::{JobHandle, Jobs};
pub(crate) use self::waits::yield_now;
