//! Who runs which event on the real clock.
//!
//! There, the driver spawns a task for each replica and for most members, and lends the core its waker.
//! A replica's events wait in its lane until it is polled, a member is simply woken, and all other events
//! wait in the driver's own lane. Each event keeps the time at which it was due.

use std::collections::VecDeque;
use std::task::Waker;

use super::Core;
use super::agenda::DueEvent;
use super::event::{Event, TieBreak, TiePhase};
use super::keys::{CallKey, ReplicaKey, TaskKey, Wakeup};
use super::state::TaskState;
use crate::value::{NEVER, Nanos};

/// How many overdue timers of its own a lane may take on top of its events, before others get a turn.
const CATCH_UP: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    Replica(ReplicaKey),
    Driver,
}

type LaneEvents = VecDeque<(Nanos, DueEvent)>;

#[derive(Debug, Default)]
pub(super) struct Lanes {
    replicas: Vec<ReplicaLane>,
    driver: LaneEvents,
    driver_waker: Option<Waker>,
    is_driver_awake: bool,
    /// How many spawned tasks are being polled, or are about to be.
    awake: usize,
    /// Whether any message waits to leave for another thread.
    has_outgoing: bool,
}

#[derive(Debug, Default)]
struct ReplicaLane {
    events: LaneEvents,
    /// What answers its express calls, while any wait.
    express: Option<Wakeup>,
}

/// The events that a lane had when it was polled. Later ones wait for its next turn.
#[derive(Debug)]
pub(crate) struct LaneTurn {
    lane: Lane,
    events: LaneEvents,
    catch_up: usize,
}

impl LaneTurn {
    pub fn new(lane: Lane) -> Self {
        Self {
            lane,
            events: VecDeque::new(),
            catch_up: 0,
        }
    }
}

impl Core {
    /// Notes that the driver has spawned something to run this task, which will be polled soon.
    pub(in crate::engine) fn note_spawned(&mut self, task: TaskKey) {
        self.lanes
            .replicas
            .resize_with(self.replicas.len(), ReplicaLane::default);
        self.lanes.awake += 1;
        let spawn = &mut self.tasks[task].spawn;
        spawn.woken_at = self.now;
        spawn.is_spawned = true;
        spawn.is_awake = true;
    }

    /// Has an event run by whoever it belongs to, as of this time.
    pub(super) fn route(&mut self, time: Nanos, due: DueEvent) {
        let Some(event) = self.agenda.peek(due) else {
            return;
        };
        if let Some(replica) = self.replica_for(event) {
            self.route_to_replica(replica, time, due);
        } else if let Event::Resume(task, wakeup) = event
            && self.try_wake_member(task, wakeup, time)
        {
            self.agenda.take(due);
        } else {
            self.lanes.driver.push_back((time, due));
            self.wake_driver();
        }
    }

    #[inline]
    pub(super) fn route_to_replica(&mut self, replica: ReplicaKey, time: Nanos, due: DueEvent) {
        self.lanes.replicas[replica].events.push_back((time, due));
        self.wake_spawned(replica.task());
    }

    /// Has a replica's task resume `wakeup`, which answers its express calls.
    #[inline]
    pub(in crate::engine) fn wake_for_express(&mut self, replica: ReplicaKey, wakeup: Wakeup) {
        self.lanes.replicas[replica].express = Some(wakeup);
        self.wake_spawned(replica.task());
    }

    /// Wakes a member as of this time, if this is its own wakeup and it has a tokio task. Tells whether
    /// it did.
    #[inline]
    pub(super) fn try_wake_member(&mut self, task: TaskKey, wakeup: Wakeup, time: Nanos) -> bool {
        let is_spawned_member = self.is_spawned_member(task, wakeup);
        if is_spawned_member {
            self.tasks[task].spawn.woken_at = time;
            self.wake_spawned(task);
        }
        is_spawned_member
    }

    /// Wakes a member that has a tokio task.
    #[inline]
    pub(in crate::engine) fn wake_member(&mut self, task: TaskKey) {
        self.tasks[task].spawn.woken_at = self.clock;
        self.wake_spawned(task);
    }

    #[inline]
    fn is_spawned_member(&self, task: TaskKey, wakeup: Wakeup) -> bool {
        let is_its_own =
            |state: &TaskState| state.spawn.is_spawned && state.member.wakeup == wakeup;
        self.replica_of(task).is_none() && self.present(task).is_some_and(is_its_own)
    }

    #[inline]
    fn wake_spawned(&mut self, task: TaskKey) {
        let spawn = &mut self.tasks[task].spawn;
        if !spawn.is_awake {
            spawn.is_awake = true;
            self.lanes.awake += 1;
            if let Some(waker) = &spawn.waker {
                waker.wake_by_ref();
            }
        }
    }

    #[inline]
    pub(in crate::engine) fn wake_driver(&mut self) {
        if !std::mem::replace(&mut self.lanes.is_driver_awake, true)
            && let Some(waker) = &self.lanes.driver_waker
        {
            waker.wake_by_ref();
        }
    }

    /// Has the driver send the outgoing messages. It runs behind other tasks, so those leave together.
    #[inline]
    pub(in crate::engine) fn ask_for_flush(&mut self) {
        self.lanes.has_outgoing = true;
        self.wake_driver();
    }

    pub(in crate::engine) fn take_flush_request(&mut self) -> bool {
        std::mem::take(&mut self.lanes.has_outgoing)
    }

    /// Begins a poll of a spawned task. The waker is kept, since cloning one costs two atomic operations.
    #[inline]
    fn begin_poll(&mut self, task: TaskKey, waker: &Waker) {
        let spawn = &mut self.tasks[task].spawn;
        spawn.is_awake = false;
        if spawn.waker.is_none() {
            std::hint::cold_path();
            spawn.waker = Some(waker.clone());
        }
    }

    /// Begins a member's poll.
    #[inline]
    pub(in crate::engine) fn begin_member_poll(&mut self, task: TaskKey, waker: &Waker) {
        self.now = self.tasks[task].spawn.woken_at;
        self.begin_poll(task, waker);
    }

    /// Begins a replica's poll, and gives what answers its express calls, if any wait.
    #[inline]
    pub(in crate::engine) fn begin_replica_poll(
        &mut self,
        replica: ReplicaKey,
        waker: &Waker,
    ) -> Option<Wakeup> {
        self.begin_poll(replica.task(), waker);
        self.lanes.replicas[replica].express.take()
    }

    #[inline]
    pub(in crate::engine) fn has_lane_events(&self, replica: ReplicaKey) -> bool {
        !self.lanes.replicas[replica].events.is_empty()
    }

    pub(in crate::engine) fn begin_driver_poll(&mut self, waker: &Waker) {
        self.lanes.is_driver_awake = true;
        self.lanes.driver_waker.get_or_insert_with(|| waker.clone());
    }

    /// Whether a member has left, so that its key stands for nothing any more.
    #[inline]
    pub(in crate::engine) fn has_left(&self, task: TaskKey) -> bool {
        self.present(task).is_none()
    }

    /// Ends a spawned task's poll. Busy tasks starve the driver, so this fires the due timers too.
    #[inline]
    pub(in crate::engine) fn end_poll(&mut self) {
        self.lanes.awake -= 1;
        if self.agenda.next_time() <= self.clock {
            self.fire_timers();
        }
        if self.lanes.awake == 0 || self.awaited == 0 {
            self.wake_driver();
        }
    }

    /// Hands every timer that is due to whoever it belongs to.
    #[inline(never)]
    pub(in crate::engine) fn fire_timers(&mut self) {
        while let Some((time, due)) = self.pop_overdue(self.clock) {
            self.route(time, due);
        }
    }

    /// Removes the first timer if it is due by this time, and notes how late it is.
    fn pop_overdue(&mut self, until: Nanos) -> Option<(Nanos, DueEvent)> {
        let (time, timer) = self.agenda.pop_timer(until)?;
        let due = DueEvent::Timer(timer);
        let is_in_latency = !matches!(
            self.agenda.peek(due),
            Some(Event::CallDue(_) | Event::Withdraw(_) | Event::Lifecycle(_))
        );
        if is_in_latency && self.setup.measurement.measured().contains(time) {
            self.counts.lateness.record(self.clock.saturating_sub(time));
        }
        Some((time, due))
    }

    /// Gives `turn` the events of its lane.
    #[inline]
    pub(in crate::engine) fn begin_turn(&mut self, turn: &mut LaneTurn) {
        let lane = match turn.lane {
            Lane::Replica(replica) => &mut self.lanes.replicas[replica].events,
            Lane::Driver => &mut self.lanes.driver,
        };
        // A turn that a halt or a panic has cut short has left its events behind.
        turn.events.clear();
        std::mem::swap(lane, &mut turn.events);
        turn.catch_up = CATCH_UP;
        // Without timers, nothing depends on the clock or on the order of the events' times.
        if self.agenda.next_time() != NEVER || self.takes_time(turn.lane) {
            self.read_clock();
            turn.events.make_contiguous().sort_by_key(|&(time, _)| time);
        }
    }

    #[inline]
    fn takes_time(&self, lane: Lane) -> bool {
        !matches!(lane, Lane::Replica(replica) if self.replicas[replica].is_instant)
    }

    /// The next event of a turn. A late task finds many requests at once, which must not queue or be
    /// rejected merely for that. So the services that they start end in between, as they would have.
    #[inline]
    pub(in crate::engine) fn next_of_turn(&mut self, turn: &mut LaneTurn) -> Option<Event> {
        loop {
            let until = turn.events.front().map_or(self.clock, |&(time, _)| time);
            let overdue = if self.agenda.next_time() <= until {
                self.next_overdue_of(turn, until)
            } else {
                None
            };
            let (time, due) = overdue.or_else(|| turn.events.pop_front())?;
            self.now = time;
            if let Some(event) = self.take_event(due) {
                return Some(event);
            }
        }
    }

    /// The first timer of this lane that is due by `until`. Those of others before it are handed on.
    fn next_overdue_of(&mut self, turn: &mut LaneTurn, until: Nanos) -> Option<(Nanos, DueEvent)> {
        if turn.events.is_empty() {
            turn.catch_up = turn.catch_up.checked_sub(1)?;
        }
        loop {
            let (time, due) = self.pop_overdue(until)?;
            let event = self.agenda.peek(due)?;
            let lane = self.replica_for(event).map_or(Lane::Driver, Lane::Replica);
            let is_members = matches!(event, Event::Resume(task, wakeup) if self.is_spawned_member(task, wakeup));
            if lane == turn.lane && !is_members {
                return Some((time, due));
            }
            self.route(time, due);
        }
    }

    /// Puts a call's timer off once if other tasks are awake. After a stall of the machine, they may have
    /// the reply that was due before its timeout.
    pub(super) fn let_others_go_first(&mut self, key: CallKey) -> bool {
        if self.stopwatch.is_none() {
            return false;
        }
        let call = &mut self.calls[key];
        let has_waited = &mut call.details.get_or_insert_default().has_let_others_go;
        *has_waited = !*has_waited && self.lanes.awake > 0;
        if !*has_waited {
            return false;
        }
        let tie_break = TieBreak::new(TiePhase::Timeouts, call.salt);
        let timer = self.agenda.schedule_as_due(tie_break, Event::CallDue(key));
        call.timer = Some(timer);
        self.route(self.now, DueEvent::Timer(timer));
        true
    }

    /// Whether any spawned task is about to be polled.
    pub(in crate::engine) fn are_tasks_awake(&self) -> bool {
        self.lanes.awake > 0
    }

    pub(in crate::engine) fn has_driver_work(&self) -> bool {
        !self.lanes.driver.is_empty() || self.lanes.has_outgoing
    }

    /// Ends the driver's poll. It is woken again once it has work, or no other task has.
    pub(in crate::engine) fn park_driver(&mut self) {
        self.lanes.is_driver_awake = false;
        if self.has_driver_work() {
            self.wake_driver();
        }
    }

    /// Goes on in virtual time, so that what is still scheduled happens without delay.
    pub(in crate::engine) fn leave_real_clock(&mut self) {
        self.now = self.read_clock();
        self.stopwatch = None;
        self.agenda.begin_instant(self.now);
        let lanes = std::mem::take(&mut self.lanes);
        let of_replicas = lanes.replicas.into_iter().map(|lane| lane.events);
        let mut events = Vec::from_iter(of_replicas.chain([lanes.driver]).flatten());
        events.sort_by_key(|&(time, _)| time);
        for (_, due) in events {
            self.agenda.push(TiePhase::Endings, due);
        }
    }
}
