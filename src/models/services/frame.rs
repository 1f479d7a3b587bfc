//! How far one visit, one handler or one branch of them has come.

use super::code::StepRange;
use crate::engine::{
    CallKey, JobTicket, Lookup, ParentRequest, RequestKey, StepKey, TaskKey, TimerKey,
};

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
    /// The steps that the `remaining` ones lie within, with the innermost last.
    pub outer_steps: Vec<OuterStep>,
    /// Whether it may go on if the step under way fails.
    pub is_step_optional: bool,
    pub waiting: Waiting,
    pub purpose: Purpose,
}

/// A step whose inner steps a frame is taking.
#[derive(Debug)]
pub(super) struct OuterStep {
    /// The steps that follow it.
    pub following: StepRange,
    pub is_optional: bool,
    pub at_end: AtEnd,
}

/// What happens when the inner steps have ended.
#[derive(Debug)]
pub(super) enum AtEnd {
    /// The outer step ends as they did.
    Leave,
    /// If they went well, this step is taken as many times more.
    Repeat { step: StepRange, times: u64 },
    /// If they failed, these steps are taken in their place.
    FallBack(StepRange),
    /// The finished steps were this lookup's call. If the lookup missed, the given steps come next.
    JudgeLookup(Lookup, StepRange),
    /// The finished steps made up for this miss. If they went well, the entry returns to the cache.
    FillCache(Lookup),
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
    /// One part of another frame's fan-out, `all` or parallel `repeat`.
    Branch(FrameKey),
}

#[derive(Debug)]
pub(super) enum Waiting {
    /// The frame can take its next step.
    Nothing,
    /// The frame's last step has failed.
    Failed,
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

/// The branches of a fan-out, an `all` or a parallel `repeat`, of which enough must go well.
#[derive(Debug)]
pub(super) struct Quorum {
    pub branches: Vec<FrameKey>,
    /// How many more must go well, and how many have not ended.
    pub missing: usize,
    pub pending: usize,
    /// The repetitions that have yet to begin, and the place of their step. Branches that end take them.
    pub unstarted: usize,
    pub repeated_step: u32,
}

impl Quorum {
    /// Waits until `need` of the branches have gone well, or all if there are fewer, or until that is out
    /// of reach.
    pub fn new(branches: Vec<FrameKey>, need: usize) -> Self {
        Self {
            missing: need.min(branches.len()),
            pending: branches.len(),
            branches,
            unstarted: 0,
            repeated_step: 0,
        }
    }

    /// Whether enough branches have gone well, once that is known.
    pub fn outcome(&self) -> Option<bool> {
        (self.missing == 0 || self.missing > self.pending).then_some(self.missing == 0)
    }
}
