//! A job that is a member of a crowd.

use std::rc::Rc;

use crate::engine::stats::Presence;
use crate::engine::{JobContext, Violation};

/// The run ends when the last one is dropped.
pub(super) struct MemberJob {
    pub job: JobContext,
    presence: Rc<Presence>,
}

impl MemberJob {
    pub fn new(job: JobContext, presence: &Rc<Presence>) -> Self {
        job.thread().task_began();
        presence.join();
        Self {
            job,
            presence: Rc::clone(presence),
        }
    }
}

impl Drop for MemberJob {
    fn drop(&mut self) {
        let thread = self.job.thread();
        self.presence.leave(thread.now());
        thread.blame_stall(|message| Violation {
            task: self.job.name().to_string(),
            request: self.job.last_call(),
            at: thread.now(),
            message: message.to_owned(),
        });
        thread.task_ended();
    }
}
