//! A member's life: it joins its crowd, makes its visits, and leaves. The run ends with the last one.

use std::ops::Range;
use std::task::Poll;

use rustc_hash::FxHashSet;

use super::Core;
use super::crowd::MemberPlacement;
use super::event::{Event, TieBreak, TiePhase};
use super::keys::{CrowdKey, TaskKey, Wakeup};
use crate::engine::{Observation, REST, TaskId};
use crate::value::{NEVER, Nanos, Repeat};

/// A member that repeats forever rests after this many visits in a row that took no virtual time.
const MOST_INSTANT_VISITS: u16 = 10_000;

/// The clients whose visits have had a failed call at one instant, however deep down.
#[derive(Debug, Default)]
pub(super) struct InstantFailures {
    instant: Nanos,
    clients: FxHashSet<TaskId>,
    /// How many attempts have failed at the instant `counted`.
    attempts: u64,
    counted: Nanos,
}

impl InstantFailures {
    pub fn add(&mut self, client: TaskId, now: Nanos) {
        if now != self.instant {
            // A new set, since clearing one takes as long as it has ever been large.
            if self.clients.capacity() > 64 {
                self.clients = FxHashSet::default();
            }
            self.clients.clear();
            self.instant = now;
        }
        self.clients.insert(client);
    }

    pub fn count_attempt(&mut self, now: Nanos) {
        self.attempts = self.attempts_at(now) + 1;
        self.counted = now;
    }

    pub fn attempts_at(&self, now: Nanos) -> u64 {
        if now == self.counted {
            self.attempts
        } else {
            0
        }
    }

    fn take(&mut self, client: TaskId, now: Nanos) -> bool {
        now == self.instant && self.clients.remove(&client)
    }
}

impl Core {
    pub(in crate::engine) fn crowds(&self) -> impl Iterator<Item = CrowdKey> + use<> {
        (0..self.crowds.len()).map(CrowdKey::new)
    }

    /// Starts a crowd's schedule, if it has one. If not, gives the numbers of its members, who are then
    /// to be [added](Self::add_fixed_member).
    pub(in crate::engine) fn open_crowd(&mut self, key: CrowdKey) -> Range<u64> {
        let crowd = &self.crowds[key];
        let members = crowd.config.members();
        match crowd.placement {
            _ if crowd.config.arrives() => self.begin_arrivals(key),
            MemberPlacement::None => {}
            MemberPlacement::All => {
                self.reserve_members(members as usize);
                return 0..members;
            }
            MemberPlacement::Dealt { .. } => {
                self.reserve_members((members as usize).div_ceil(self.threads));
                return 0..members;
            }
        }
        0..0
    }

    /// Has a run without crowds last for its `duration`, if it has one.
    pub(in crate::engine) fn keep_open_without_crowds(&mut self) {
        if self.crowds.is_empty() && self.closing_time != NEVER {
            self.awaited += 1;
            let tie_break = TieBreak::new(TiePhase::Beginnings, 0);
            self.agenda
                .schedule(self.closing_time, tie_break, Event::ClosingTime);
        }
    }

    pub(super) fn close_without_crowds(&mut self) {
        self.awaited -= 1;
        self.last_exit = self.clock;
    }

    /// Adds a member that is there from the start, unless it belongs on another thread.
    pub(in crate::engine) fn add_fixed_member(
        &mut self,
        crowd: CrowdKey,
        number: u64,
    ) -> Option<TaskKey> {
        let is_here = self.crowds[crowd].hosts(number, self.thread, self.threads);
        is_here.then(|| self.add_member(crowd, number, None))
    }

    /// Adds a member whose first visit is due at its `arrival`, or else after the crowd's `start`.
    #[inline]
    pub(super) fn add_member(
        &mut self,
        key: CrowdKey,
        number: u64,
        arrival: Option<Nanos>,
    ) -> TaskKey {
        self.enter_crowd(key);
        let crowd = &mut self.crowds[key];
        crowd.active += 1;
        let id = crowd.name.member(number);
        let mut random = crowd.stream(&self.setup, number);
        let due = arrival.unwrap_or_else(|| crowd.config.crowd.start.draw(&mut random));
        let place = if arrival.is_some() { 0 } else { number };
        let task = self.add_task(id, random, key, place);
        self.tasks[task].member.visit_due = due;
        task
    }

    /// Says what to resume for a member's visits. Tells whether the member has a tokio task.
    #[inline]
    pub(in crate::engine) fn admit(&mut self, task: TaskKey, wakeup: Wakeup) -> bool {
        let task = &mut self.tasks[task];
        task.member.wakeup = wakeup;
        task.spawn.is_spawned
    }

    /// Resumes a member when its first visit is due. All members of one instant thus begin in an order
    /// that the seed decides.
    pub(in crate::engine) fn await_first_visit(&mut self, task: TaskKey) {
        let due = self.tasks[task].member.visit_due;
        let due = if self.has_next_visit(task) { due } else { 0 };
        self.await_visit(task, due, TiePhase::Beginnings);
    }

    #[inline(never)]
    fn await_visit(&mut self, task: TaskKey, due: Nanos, phase: TiePhase) {
        let timer = self.set_timer(task, self.tasks[task].member.wakeup, due, phase);
        self.tasks[task].member.timer = Some(timer);
    }

    #[inline]
    fn has_next_visit(&self, task: TaskKey) -> bool {
        let member = &self.tasks[task].member;
        let repeat = self.crowds[member.crowd].config.repeat;
        repeat != Repeat::Times(member.visits) && member.visit_due < self.closing_time
    }

    /// Begins a member's next visit once that is due. Gives `false` if it has no other, and its key
    /// then stands for nothing any more.
    #[inline]
    pub fn begin_visit(&mut self, task: TaskKey) -> Poll<bool> {
        let member = &self.tasks[task].member;
        debug_assert!(
            !member.is_visiting,
            "a visit began before the last had ended"
        );
        if member
            .timer
            .is_some_and(|timer| self.agenda.is_pending(timer))
        {
            return Poll::Pending;
        }
        if !self.has_next_visit(task) {
            self.remove_member(task);
            return Poll::Ready(false);
        }
        if member.visit_due > self.clock {
            self.await_visit(task, member.visit_due, TiePhase::Beginnings);
            return Poll::Pending;
        }
        let member = &mut self.tasks[task].member;
        member.timer = None;
        member.visits += 1;
        member.is_visiting = true;
        self.now = member.visit_due;
        if self.is_observed {
            self.show_visit(task, Observation::BeginsVisit);
        }
        Poll::Ready(true)
    }

    /// Counts the visit under way, and decides when the next is due.
    #[inline]
    pub fn end_visit(&mut self, task: TaskKey, went_well: bool) {
        let now = self.now;
        let member = &mut self.tasks[task].member;
        let began = member.visit_due;
        let crowd = &mut self.crowds[member.crowd];
        member.is_visiting = false;
        member.visit_due = now;
        if let Some(stats) = &mut crowd.stats {
            if went_well {
                stats.count(began, |stats| {
                    stats.visit_time.record(now.saturating_sub(began))
                });
            } else {
                stats.count(began, |stats| stats.failed += 1);
            }
        }
        if let Some(outcomes) = self
            .counts
            .visit_outcomes
            .as_mut()
            .filter(|_| crowd.calls_services)
        {
            outcomes.record(began, now, went_well);
        }
        if !went_well {
            member.visit_due = now.saturating_add(REST);
            member.instant_visits = 0;
        } else if now > began {
            member.instant_visits = 0;
        } else {
            self.pace_instant_visit(task);
        }
        if self.is_observed {
            self.show_visit(task, Observation::EndsVisit { went_well });
        }
    }

    /// After a visit that took no time, lets the other tasks have a turn. An endless loop of such visits
    /// would stop the clock, so it must rest now and then, and at once if it is ignoring failures.
    #[inline(never)]
    fn pace_instant_visit(&mut self, task: TaskKey) {
        if !self.has_next_visit(task) {
            return;
        }
        let clock = self.read_clock();
        let state = &mut self.tasks[task];
        let member = &mut state.member;
        member.instant_visits = member.instant_visits.saturating_add(1);
        let is_stuck = self.stopwatch.is_none() && member.instant_visits >= MOST_INSTANT_VISITS;
        let is_endless = self.crowds[member.crowd].config.repeat == Repeat::Forever;
        if is_endless && (is_stuck || self.instant_failures.take(state.id, self.now)) {
            member.visit_due = clock.saturating_add(REST);
            member.instant_visits = 0;
        } else {
            member.visit_due = clock;
            self.await_visit(task, clock, TiePhase::Deliveries);
        }
    }

    #[inline]
    pub(super) fn remove_member(&mut self, task: TaskKey) {
        let state = &mut self.tasks[task];
        state.has_left = true;
        state.spawn.waker = None;
        let crowd = state.member.crowd;
        self.tasks.remove(task.index());
        self.crowds[crowd].active -= 1;
        self.leave_crowd(crowd, self.clock);
    }
}
