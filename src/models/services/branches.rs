//! Steps that are taken at once: `fanout`, `all`, and `repeat` with `parallel`. Each branch is a frame.

use super::code::StepRange;
use super::frame::{Frame, FrameKey, Purpose, Quorum, Waiting};
use super::interpreter::Interpreter;
use crate::engine::ReplicaChoice;
use crate::value::CountRange;

impl Interpreter<'_> {
    pub fn fan_out(&mut self, key: FrameKey, call: u32, count: usize, need: usize) -> Waiting {
        let replicas =
            self.core
                .choose_many(self.frames[key as usize].task, self.site(call), count);
        let branches = replicas.into_iter().map(|replica| {
            let branch = self.add_branch(key);
            self.frames[branch as usize].waiting =
                self.call(branch, call, ReplicaChoice::First(replica));
            branch
        });
        Waiting::Branches(Box::new(Quorum::new(branches.collect(), need)))
    }

    pub fn all(&mut self, key: FrameKey, steps: StepRange, need: usize) -> Waiting {
        let mut branches = Vec::new();
        for place in steps {
            let random = self.core.random(self.frames[key as usize].task);
            if self.code.steps[place as usize].chance.happens(random) {
                branches.push(self.begin_branch(key, place));
            }
        }
        Waiting::Branches(Box::new(Quorum::new(branches, need)))
    }

    pub fn repeat_in_parallel(
        &mut self,
        key: FrameKey,
        step: u32,
        count: CountRange,
        parallel: u64,
    ) -> Waiting {
        let count = count.draw(self.core.random(self.frames[key as usize].task)) as usize;
        let branches =
            Vec::from_iter((0..count.min(parallel as usize)).map(|_| self.begin_branch(key, step)));
        Waiting::Branches(Box::new(Quorum {
            missing: count,
            pending: count,
            unstarted: count - branches.len(),
            repeated_step: step,
            branches,
        }))
    }

    /// Adds a branch that takes the step with this place. If that has nothing to wait for yet, the branch
    /// goes on only after its parent has begun to wait for it.
    #[inline(never)]
    fn begin_branch(&mut self, key: FrameKey, place: u32) -> FrameKey {
        let branch = self.add_branch(key);
        self.begin(branch, place);
        let frame = &self.frames[branch as usize];
        if matches!(frame.waiting, Waiting::Nothing | Waiting::Branches(_)) {
            self.core.wake(frame.task, self.wakeup(branch));
        }
        branch
    }

    fn add_branch(&mut self, key: FrameKey) -> FrameKey {
        let frame = &self.frames[key as usize];
        let branch = Frame {
            remaining: 0..0,
            outer_steps: Vec::new(),
            is_step_optional: false,
            waiting: Waiting::Nothing,
            purpose: Purpose::Branch(key),
            ..*frame
        };
        self.frames.insert(branch) as FrameKey
    }

    /// Tells a branch's parent how it has ended. Gives whether it goes on, with another repetition.
    pub fn end_branch(&mut self, key: FrameKey, parent: FrameKey, went_well: bool) -> bool {
        self.frames[key as usize].waiting = Waiting::Removal;
        let wakeup = self.wakeup(parent);
        let frame = &mut self.frames[parent as usize];
        let quorum = match &mut frame.waiting {
            Waiting::Branches(quorum) if quorum.outcome().is_none() => quorum,
            _ => return false,
        };
        quorum.pending -= 1;
        quorum.missing -= usize::from(went_well);
        if quorum.outcome().is_some() {
            self.core.wake(frame.task, wakeup);
        } else if quorum.unstarted > 0 {
            quorum.unstarted -= 1;
            let step = quorum.repeated_step;
            self.begin(key, step);
            return true;
        }
        false
    }
}
