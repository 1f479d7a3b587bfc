//! Takes the steps of visits and handlers.
//!
//! This is a state machine rather than `async` code, since a request then costs neither an allocation nor
//! a walk through nested futures. Each visit, handler and branch is a [`Frame`], which the core resumes
//! when its wait is over.

use std::task::{Poll, ready};

use slab::Slab;

use super::code::{Code, Operation, StepRange};
use super::frame::{Frame, FrameKey, Purpose, Quorum, Waiting};
use super::labels::Labels;
use crate::engine::{
    Core, Failure, NewCall, ProcessKey, ReplicaChoice, ReplicaKey, SiteKey, TimerKey, Wakeup, note,
};
use crate::value::Delay;

/// All that the frames of one thread work with, for the length of one turn.
pub(super) struct Interpreter<'a> {
    pub core: &'a mut Core,
    pub frames: &'a mut Slab<Frame>,
    pub code: &'a Code,
    pub labels: &'a Labels,
    pub process: ProcessKey,
    /// The site of the plan's first call. The others follow it.
    pub first_site: usize,
}

impl Interpreter<'_> {
    /// Takes a frame's steps until it must wait, or has ended.
    pub fn run(&mut self, key: FrameKey) {
        while let Poll::Ready(went_well) = self.poll_wait(key) {
            let frame = &mut self.frames[key as usize];
            let may_go_on = went_well || frame.is_step_optional;
            let random = self.core.random(frame.task);
            let is_taken = |&place: &u32| self.code.steps[place as usize].chance.happens(random);
            match may_go_on.then(|| frame.remaining.find(is_taken)).flatten() {
                Some(place) => {
                    self.think_or_begin(key, place);
                    // A call never has its outcome at once, so there is no need to look.
                    if let Waiting::Call(..) = self.frames[key as usize].waiting {
                        return;
                    }
                }
                None if self.finish(key, may_go_on) => {}
                None => return,
            }
        }
    }

    /// Ready once the frame can go on, with whether the step that it waited for went well.
    #[inline]
    fn poll_wait(&mut self, key: FrameKey) -> Poll<bool> {
        let (wakeup, frame) = (self.wakeup(key), &mut self.frames[key as usize]);
        let went_well = match frame.waiting {
            Waiting::Nothing => true,
            Waiting::Removal => return Poll::Pending,
            Waiting::Call(call, place) => match ready!(self.core.take_outcome(call)) {
                Ok(_) => true,
                Err(failure) => {
                    self.labels.tell_failure(self.core, frame, place, failure);
                    false
                }
            },
            Waiting::NextVisit => {
                if !ready!(self.core.begin_visit(frame.task)) {
                    self.frames.remove(key as usize);
                    return Poll::Pending;
                }
                if let Purpose::Visits { crowd, began } = &mut frame.purpose {
                    frame.remaining = self.code.visits[*crowd as usize].clone();
                    *began = self.core.now();
                }
                true
            }
            Waiting::Sleep(timer) | Waiting::Thought(timer, _) if !self.core.has_fired(timer) => {
                return Poll::Pending;
            }
            Waiting::Sleep(_) => true,
            Waiting::Thought(_, place) => {
                self.begin(key, place);
                return self.poll_again(key);
            }
            Waiting::Work(step) => {
                ready!(self.core.poll_work(step, wakeup));
                true
            }
            Waiting::Branches(ref quorum) => {
                let Some(went_well) = quorum.outcome() else {
                    return Poll::Pending;
                };
                self.cancel_wait(key);
                return Poll::Ready(went_well);
            }
        };
        frame.waiting = Waiting::Nothing;
        Poll::Ready(went_well)
    }

    /// Keeps [`poll_wait`](Self::poll_wait) from being recursive itself, so that it can be inlined.
    #[inline(never)]
    fn poll_again(&mut self, key: FrameKey) -> Poll<bool> {
        self.poll_wait(key)
    }

    #[inline]
    fn think_or_begin(&mut self, key: FrameKey, place: u32) {
        let think = self.code.steps[place as usize].think.as_ref();
        match think.and_then(|think| self.sleep(key, think)) {
            Some(timer) => self.frames[key as usize].waiting = Waiting::Thought(timer, place),
            None => self.begin(key, place),
        }
    }

    /// Begins the step with this place.
    #[inline]
    fn begin(&mut self, key: FrameKey, place: u32) {
        let step = &self.code.steps[place as usize];
        let waiting = match step.operation {
            Operation::Call(call) => self.call(key, call, ReplicaChoice::Routed),
            Operation::Wait(ref time) => self
                .sleep(key, time)
                .map_or(Waiting::Nothing, Waiting::Sleep),
            Operation::Work(ref time) => self.work(key, time),
            Operation::FanOut { call, count, need } => self.fan_out(key, call, count, need),
            Operation::All { ref steps, need } => self.all(key, steps.clone(), need),
        };
        let frame = &mut self.frames[key as usize];
        frame.waiting = waiting;
        frame.is_step_optional = step.is_optional;
        if let Operation::All { .. } = step.operation {
            self.run_branches(key);
        }
    }

    #[inline]
    fn call(&mut self, key: FrameKey, place: u32, replica: ReplicaChoice) -> Waiting {
        let frame = &self.frames[key as usize];
        self.labels.label_next_call(self.core, place);
        let call = NewCall {
            task: frame.task,
            parent: frame.parent.as_ref(),
            site: self.site(place),
            replica,
            kind: Some(0),
            hash: place.into(),
        };
        Waiting::Call(self.core.call(call, self.wakeup(key)), place)
    }

    /// Sets a timer for a time that is drawn from `delay`, unless that is zero.
    fn sleep(&mut self, key: FrameKey, delay: &Delay) -> Option<TimerKey> {
        let task = self.frames[key as usize].task;
        let time = delay.draw(self.core.random(task));
        let (due, phase) = (
            self.core.now().saturating_add(time),
            self.core.sleep_phase(task),
        );
        (time > 0).then(|| self.core.set_timer(task, self.wakeup(key), due, phase))
    }

    /// A client has no workers, so its work only waits.
    fn work(&mut self, key: FrameKey, delay: &Delay) -> Waiting {
        let frame = &self.frames[key as usize];
        let Some(parent) = frame.parent else {
            return self
                .sleep(key, delay)
                .map_or(Waiting::Nothing, Waiting::Sleep);
        };
        let (takes, replica) = (
            delay.draw(self.core.random(frame.task)),
            ReplicaKey::new(frame.task.index()),
        );
        Waiting::Work(self.core.begin_work(
            replica,
            parent.attempt,
            takes,
            frame.holds_worker,
            self.wakeup(key),
        ))
    }

    fn fan_out(&mut self, key: FrameKey, call: u32, count: usize, need: usize) -> Waiting {
        let replicas =
            self.core
                .choose_many(self.frames[key as usize].task, self.site(call), count);
        let branches = replicas.into_iter().map(|replica| {
            let branch = self.add_branch(key);
            self.frames[branch as usize].waiting =
                self.call(branch, call, ReplicaChoice::First(replica));
            branch
        });
        await_branches(branches.collect(), need)
    }

    fn all(&mut self, key: FrameKey, steps: StepRange, need: usize) -> Waiting {
        let mut branches = Vec::new();
        for place in steps {
            let random = self.core.random(self.frames[key as usize].task);
            if self.code.steps[place as usize].chance.happens(random) {
                let branch = self.add_branch(key);
                self.begin_branch(branch, place);
                branches.push(branch);
            }
        }
        await_branches(branches, need)
    }

    #[inline(never)]
    fn begin_branch(&mut self, branch: FrameKey, place: u32) {
        self.begin(branch, place);
    }

    /// Lets the new branches of an `all` end that have nothing to wait for.
    #[inline(never)]
    fn run_branches(&mut self, key: FrameKey) {
        if let Waiting::Branches(quorum) = &self.frames[key as usize].waiting {
            for branch in quorum.branches.clone() {
                if matches!(
                    self.frames[branch as usize].waiting,
                    Waiting::Nothing | Waiting::Branches(_)
                ) {
                    self.core
                        .wake(self.frames[key as usize].task, self.wakeup(branch));
                }
            }
        }
    }

    fn add_branch(&mut self, key: FrameKey) -> FrameKey {
        let frame = &self.frames[key as usize];
        let branch = Frame {
            remaining: 0..0,
            is_step_optional: false,
            waiting: Waiting::Nothing,
            purpose: Purpose::Branch(key),
            ..*frame
        };
        self.frames.insert(branch) as FrameKey
    }

    /// Ends a frame's steps. Tells whether it goes on, as a client does with its next visit.
    #[inline]
    fn finish(&mut self, key: FrameKey, went_well: bool) -> bool {
        let frame = &mut self.frames[key as usize];
        let task = frame.task;
        match frame.purpose {
            Purpose::Visits { began, .. } => {
                frame.waiting = Waiting::NextVisit;
                let verb = if went_well { "ends" } else { "fails" };
                note!(
                    info,
                    self.core.stamp(task),
                    took = self.core.now() - began,
                    "{verb} its visit"
                );
                self.core.end_visit(task, went_well);
                return true;
            }
            Purpose::Handler { errs, .. } => {
                self.answer(
                    key,
                    if went_well && !errs {
                        Ok(0)
                    } else {
                        Err(Failure::Errored)
                    },
                );
            }
            Purpose::Branch(parent) => {
                frame.waiting = Waiting::Removal;
                if let Waiting::Branches(quorum) = &mut self.frames[parent as usize].waiting
                    && quorum.outcome().is_none()
                {
                    quorum.pending -= 1;
                    quorum.missing -= usize::from(went_well);
                    if quorum.outcome().is_some() {
                        self.core.wake(task, self.wakeup(parent));
                    }
                }
            }
        }
        false
    }

    /// Replies to a handler's request, and removes its frame.
    #[inline]
    pub fn answer(&mut self, key: FrameKey, outcome: Result<u64, Failure>) {
        if let Purpose::Handler {
            request, ticket, ..
        } = self.frames.remove(key as usize).purpose
        {
            self.core.reply(request, outcome);
            self.core.end_job(ticket);
        }
    }

    /// Cancels what a frame waits for, with all its branches.
    pub fn cancel_wait(&mut self, key: FrameKey) {
        match std::mem::replace(&mut self.frames[key as usize].waiting, Waiting::Nothing) {
            Waiting::Nothing | Waiting::NextVisit | Waiting::Removal => {}
            Waiting::Call(call, _) => self.core.cancel_call(call),
            Waiting::Sleep(timer) | Waiting::Thought(timer, _) => self.core.cancel_timer(timer),
            Waiting::Work(step) => self.core.cancel_work(step),
            Waiting::Branches(quorum) => {
                for branch in quorum.branches {
                    self.cancel_wait(branch);
                    self.frames.remove(branch as usize);
                }
            }
        }
    }

    #[inline]
    fn site(&self, call: u32) -> SiteKey {
        SiteKey::new(self.first_site + call as usize)
    }

    #[inline]
    pub fn wakeup(&self, key: FrameKey) -> Wakeup {
        Wakeup {
            process: self.process,
            token: key,
        }
    }
}

/// Waits until `need` of the branches have gone well, or all if there are fewer, or until that is out of
/// reach.
fn await_branches(branches: Vec<FrameKey>, need: usize) -> Waiting {
    Waiting::Branches(Box::new(Quorum {
        missing: need.min(branches.len()),
        pending: branches.len(),
        branches,
    }))
}
