//! How far one visit, one handler or one branch of them has come.

use super::code::StepRange;
use crate::engine::{CallKey, JobTicket, ParentRequest, RequestKey, StepKey, TaskKey, TimerKey};

/// A frame's place in its slab, which is also its token.
pub(super) type FrameKey = u32;

#[derive(Debug)]
pub(super) struct Frame {
    pub task: TaskKey,
    /// The request that it works for, unless it is a client's.
    pub parent: Option<ParentRequest>,
    /// Whether that request keeps its worker meanwhile.
    pub holds_worker: bool,
    /// The steps that it has yet to look at.
    pub remaining: StepRange,
    /// Whether it may go on if the step under way fails.
    pub is_step_optional: bool,
    pub waiting: Waiting,
    pub purpose: Purpose,
}

/// What a frame's steps are for, and so what happens at their end.
#[derive(Debug)]
pub(super) enum Purpose {
    /// The visits of a member of the crowd with this index, which began the last one then.
    Visits { crowd: u32, began: u64 },
    /// Answering a request. Its error was drawn when it was handled.
    Handler {
        request: RequestKey,
        errs: bool,
        ticket: JobTicket,
    },
    /// One part of another frame's fan-out or `all`.
    Branch(FrameKey),
}

#[derive(Debug)]
pub(super) enum Waiting {
    /// It can take its next step.
    Nothing,
    NextVisit,
    /// The call with this place in the plan.
    Call(CallKey, u32),
    Sleep(TimerKey),
    /// The thought before the step with this place.
    Thought(TimerKey, u32),
    Work(StepKey),
    Branches(Box<Quorum>),
    /// A branch has ended, and waits for its parent to remove it.
    Removal,
}

/// The branches of a fan-out or an `all`, of which enough must go well.
#[derive(Debug)]
pub(super) struct Quorum {
    pub branches: Vec<FrameKey>,
    /// How many more must go well, and how many have not ended.
    pub missing: usize,
    pub pending: usize,
}

impl Quorum {
    /// Whether enough branches have gone well, once that is known.
    pub fn outcome(&self) -> Option<bool> {
        (self.missing == 0 || self.missing > self.pending).then_some(self.missing == 0)
    }
}
