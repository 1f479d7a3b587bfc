//! Takes the steps of visits and handlers.
//!
//! This is a state machine rather than `async` code, since a request then costs neither an allocation nor
//! a walk through nested futures. Each visit, handler and branch is a [`Frame`], which the core resumes
//! when its wait is over.

use std::task::{Poll, ready};

use slab::Slab;

use super::code::{Code, Operation};
use super::frame::{Frame, FrameKey, Purpose, Waiting};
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
                None if !frame.outer_steps.is_empty() => self.end_inner_steps(key, may_go_on),
                None if self.finish(key, may_go_on) => {}
                None => return,
            }
        }
    }

    /// Ready once the frame can go on, with whether the step that it waited for went well.
    #[inline]
    fn poll_wait(&mut self, key: FrameKey) -> Poll<bool> {
        let wakeup = self.wakeup(key);
        let frame = &mut self.frames[key as usize];
        let went_well = match frame.waiting {
            Waiting::Nothing => true,
            Waiting::Failed => false,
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
    pub fn begin(&mut self, key: FrameKey, place: u32) {
        let step = &self.code.steps[place as usize];
        let waiting = match step.operation {
            Operation::Call(call) => self.call(key, call, ReplicaChoice::Routed),
            Operation::Wait(ref time) => self
                .sleep(key, time)
                .map_or(Waiting::Nothing, Waiting::Sleep),
            Operation::Work(ref time) => self.work(key, time),
            Operation::FanOut { call, count, need } => self.fan_out(key, call, count, need),
            Operation::All { ref steps, need } => self.all(key, steps.clone(), need),
            Operation::Parallel {
                step,
                count,
                parallel,
            } => self.repeat_in_parallel(key, step, count, parallel),
            Operation::Send(call) => self.send(key, call),
            Operation::Nested(ref nested) => return self.enter(key, nested, step.is_optional),
        };
        let frame = &mut self.frames[key as usize];
        frame.waiting = waiting;
        frame.is_step_optional = step.is_optional;
    }

    #[inline]
    pub fn call(&mut self, key: FrameKey, place: u32, replica: ReplicaChoice) -> Waiting {
        self.labels.label_next_call(self.core, place);
        let call = new_call(&self.frames[key as usize], self.site(place), place, replica);
        Waiting::Call(self.core.call(call, self.wakeup(key)), place)
    }

    fn send(&mut self, key: FrameKey, place: u32) -> Waiting {
        self.labels.label_next_call(self.core, place);
        // The broker chooses the replica later, so nothing is drawn now.
        let message = new_call(
            &self.frames[key as usize],
            self.site(place),
            place,
            ReplicaChoice::First(0),
        );
        self.core.send_message(message);
        Waiting::Nothing
    }

    /// Sets a timer for a time that is drawn from `delay`, unless that is zero.
    fn sleep(&mut self, key: FrameKey, delay: &Delay) -> Option<TimerKey> {
        let Frame { task, parent, .. } = self.frames[key as usize];
        let origin = parent.map_or(self.core.task_id(task), |parent| parent.attempt.origin);
        let time = delay.draw(self.core.random(task));
        let time = self.core.stretched(origin, time);
        let due = self.core.now().saturating_add(time);
        let phase = self.core.sleep_phase(task);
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
        let takes = delay.draw(self.core.random(frame.task));
        let replica = ReplicaKey::new(frame.task.index());
        Waiting::Work(self.core.begin_work(
            replica,
            parent.attempt,
            self.core.stretched(parent.attempt.origin, takes),
            frame.holds_worker,
            self.wakeup(key),
        ))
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
            Purpose::Branch(parent) => return self.end_branch(key, parent, went_well),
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
            Waiting::Nothing | Waiting::Failed | Waiting::NextVisit | Waiting::Removal => {}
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
    pub fn site(&self, call: u32) -> SiteKey {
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

/// The plan's call with this `place`, as a frame makes it.
#[inline]
fn new_call(frame: &Frame, site: SiteKey, place: u32, replica: ReplicaChoice) -> NewCall<'_> {
    NewCall {
        task: frame.task,
        parent: frame.parent.as_ref(),
        site,
        replica,
        kind: Some(0),
        hash: place.into(),
    }
}
