//! Lets one task do many things at once: an actor's handlers, or a crowd's visits.
//!
//! Each is a job, a plain future that the task polls itself. A crash or a pause thus takes all of an
//! actor's jobs with it, and a job costs a fraction of a tokio task.

mod context;
mod effects;
mod handlers;
mod scheduler;
mod set;

pub(crate) use context::JobContext;
pub(super) use context::{Identity, Instance, WorkStep};
pub(crate) use effects::{Effects, ResponderKey};
pub(super) use handlers::Handlers;
pub(super) use scheduler::{JobTimer, Scheduler};
pub(super) use set::JobSet;
