//! Lets one task do many things at once: an actor's handlers, or a crowd's visits.
//!
//! Each is a job, a plain future that the task polls itself. A crash or a pause thus takes all of an
//! actor's jobs with it, and a job costs a fraction of a tokio task.

mod caller;
mod pending;
mod run_queue;
mod scheduler;
mod set;

pub(crate) use caller::Caller;
pub(super) use caller::{Identity, WorkStep};
pub(super) use run_queue::RunQueue;
pub(super) use scheduler::Scheduler;
pub(super) use set::JobSet;
