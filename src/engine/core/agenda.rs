//! The one queue of events: by time, then by [phase](TiePhase), then by the seed.
//!
//! Ties are rare where delays are drawn, so timers are ordered by their time alone. The events of an
//! instant are sorted only when it comes, and only if it has more than one.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::event::{Event, TieBreak, TiePhase};
use super::records::Records;
use crate::engine::hash::{fold, mix};
use crate::engine::time::Timers;
use crate::value::{NEVER, Nanos};

/// Names a scheduled event, so that it can be canceled. It stands for nothing once that has happened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct TimerKey {
    slot: u32,
    serial: u32,
}

/// An event whose time has come.
#[derive(Debug, Clone, Copy)]
pub(super) enum DueEvent {
    Certain(Event),
    /// An earlier event may still cancel this timer.
    Timer(TimerKey),
}

#[derive(Debug)]
struct ScheduledEvent {
    event: Event,
    tie_break: TieBreak,
    /// Counts all scheduled events, and so tells this one from earlier ones in the same slot.
    serial: u32,
    /// Whether it has left the timers for a queue of due events.
    is_due: bool,
}

const PHASES: usize = TiePhase::Timeouts as usize + 1;
/// The serial number of an event that has happened or been canceled.
const SPENT: u32 = 0;

#[derive(Debug, Default)]
pub(super) struct Agenda {
    scheduled: Records<ScheduledEvent>,
    /// When each slot of `scheduled` is due.
    timers: Timers,
    serial: u32,
    seed: u64,
    /// The instant of virtual time whose events are under way. It is `None` before the first one, and
    /// on the real clock.
    instant: Option<Nanos>,
    /// What is still to happen at this instant, by phase.
    due: [VecDeque<DueEvent>; PHASES],
    /// A bit for each of those queues that is not empty.
    occupied: u8,
    /// The only event that is left of this instant, if the queues are empty and nothing can cancel it.
    sole: Option<(TiePhase, Event)>,
}

impl Agenda {
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            ..Self::default()
        }
    }

    /// When the first timer is due, or `NEVER`.
    #[inline]
    pub fn next_time(&self) -> Nanos {
        self.timers.next()
    }

    #[inline]
    pub fn schedule(&mut self, due: Nanos, tie_break: TieBreak, event: Event) -> TimerKey {
        let is_due = self.instant.is_some_and(|instant| due <= instant);
        let key = self.add(tie_break, event, is_due);
        if is_due {
            self.push(tie_break.phase, DueEvent::Timer(key));
        } else {
            self.timers.set(key.slot, due.min(NEVER - 1));
        }
        key
    }

    /// Adds an event that can be canceled, and that its caller will put into a queue of due events.
    pub fn schedule_as_due(&mut self, tie_break: TieBreak, event: Event) -> TimerKey {
        self.add(tie_break, event, true)
    }

    #[inline]
    fn add(&mut self, tie_break: TieBreak, event: Event, is_due: bool) -> TimerKey {
        self.serial = self.serial.wrapping_add(1).max(SPENT + 1);
        let slot = self.scheduled.insert(ScheduledEvent {
            event,
            tie_break,
            serial: self.serial,
            is_due,
        });
        TimerKey {
            slot: slot as u32,
            serial: self.serial,
        }
    }

    /// Adds an event to this instant of virtual time.
    #[inline(never)]
    pub fn push(&mut self, phase: TiePhase, event: DueEvent) {
        if let Some((phase, sole)) = self.sole.take() {
            self.enqueue(phase, DueEvent::Certain(sole));
        }
        self.enqueue(phase, event);
    }

    /// Adds an event that cannot be canceled to this instant.
    #[inline]
    pub fn push_certain(&mut self, phase: TiePhase, event: Event) {
        if self.is_instant_over() {
            self.sole = Some((phase, event));
        } else {
            self.push(phase, DueEvent::Certain(event));
        }
    }

    #[inline]
    fn enqueue(&mut self, phase: TiePhase, event: DueEvent) {
        self.due[phase as usize].push_back(event);
        self.occupied |= 1 << phase as u8;
    }

    /// Whether no event is left of this instant.
    #[inline]
    pub fn is_instant_over(&self) -> bool {
        self.occupied == 0 && self.sole.is_none()
    }

    /// Takes the next event of this instant, if that is its last and cannot be canceled.
    #[inline]
    pub fn take_sole(&mut self) -> Option<Event> {
        self.sole.take().map(|(_, event)| event)
    }

    #[inline]
    fn get(&self, key: TimerKey) -> Option<&ScheduledEvent> {
        let scheduled = self.scheduled.last_at(key.slot as usize);
        scheduled.filter(|scheduled| scheduled.serial == key.serial)
    }

    /// Whether the event has neither happened nor been canceled.
    #[inline]
    pub fn is_pending(&self, key: TimerKey) -> bool {
        self.get(key).is_some()
    }

    #[inline]
    pub fn cancel(&mut self, key: TimerKey) {
        let Some(scheduled) = self.get(key) else {
            return;
        };
        if !scheduled.is_due {
            self.timers.cancel(key.slot);
        }
        self.remove(key);
    }

    #[inline]
    fn remove(&mut self, key: TimerKey) {
        self.scheduled[key.slot as usize].serial = SPENT;
        self.scheduled.remove(key.slot as usize);
    }

    /// Moves a pending event to another time, unless its time has come.
    pub fn reschedule(&mut self, key: TimerKey, due: Nanos) {
        let Some(scheduled) = self.get(key).filter(|scheduled| !scheduled.is_due) else {
            return;
        };
        let phase = scheduled.tie_break.phase;
        self.timers.cancel(key.slot);
        if self.instant.is_some_and(|instant| due <= instant) {
            self.scheduled[key.slot as usize].is_due = true;
            self.push(phase, DueEvent::Timer(key));
        } else {
            self.timers.set(key.slot, due.min(NEVER - 1));
        }
    }

    /// Has another event happen in place of a pending one.
    pub fn replace(&mut self, key: TimerKey, event: Event) {
        if self.is_pending(key) {
            self.scheduled[key.slot as usize].event = event;
        }
    }

    /// The event, unless it has been canceled.
    #[inline]
    pub fn peek(&self, due: DueEvent) -> Option<Event> {
        match due {
            DueEvent::Certain(event) => Some(event),
            DueEvent::Timer(key) => self.get(key).map(|scheduled| scheduled.event),
        }
    }

    /// Gives the event to act on, unless it has been canceled. It is then no longer pending.
    #[inline]
    pub fn take(&mut self, due: DueEvent) -> Option<Event> {
        let event = self.peek(due)?;
        if let DueEvent::Timer(key) = due {
            self.remove(key);
        }
        Some(event)
    }

    /// Gives the event of a timer that has just been popped, so that nothing can have canceled it.
    #[inline]
    pub fn take_timer(&mut self, key: TimerKey) -> Event {
        let event = self.scheduled[key.slot as usize].event;
        self.remove(key);
        event
    }

    pub fn pending_count(&self) -> usize {
        self.scheduled.count()
    }

    /// Every pending timer's event, in no order.
    pub fn pending(&self) -> impl Iterator<Item = Event> {
        let all = self.scheduled.last_records();
        let pending = all.filter(|scheduled| scheduled.serial != SPENT);
        pending.map(|scheduled| scheduled.event)
    }

    /// Removes the first timer if it is due by this time, and tells when it was.
    #[inline]
    pub fn pop_timer(&mut self, until: Nanos) -> Option<(Nanos, TimerKey)> {
        let timer = self.timers.pop(until.min(NEVER - 1))?;
        let scheduled = &mut self.scheduled[timer.owner as usize];
        scheduled.is_due = true;
        let key = TimerKey {
            slot: timer.owner,
            serial: scheduled.serial,
        };
        Some((timer.due, key))
    }

    /// The next event of this instant, if any is left.
    #[inline]
    pub fn next_of_instant(&mut self) -> Option<DueEvent> {
        if let Some(event) = self.take_sole() {
            return Some(DueEvent::Certain(event));
        }
        let phase = self.occupied.trailing_zeros();
        let queue = self.due.get_mut(phase as usize)?;
        let event = queue.pop_front();
        if queue.is_empty() {
            self.occupied &= !(1 << phase);
        } else if phase == TiePhase::Deliveries as u32 {
            self.deliver_all_first();
        }
        event
    }

    /// Has all requests that are on their way reach their replicas before any caller acts on a reply.
    /// Otherwise a quorum would cancel a call that is answered at the very same instant.
    fn deliver_all_first(&mut self) {
        let first = TiePhase::Faults as usize;
        let deliveries = TiePhase::Deliveries as usize;
        self.due.swap(first, deliveries);
        self.occupied ^= 1 << first | 1 << deliveries;
    }

    /// Moves on to the next instant, unless that lies past `limit`. Gives its time, and its timer if
    /// it has only one. Several become the events of the instant.
    #[inline]
    pub fn next_instant(&mut self, limit: Nanos) -> Option<(Nanos, Option<TimerKey>)> {
        let (time, first) = self.pop_timer(limit)?;
        self.instant = Some(time);
        if self.timers.next() > time {
            return Some((time, Some(first)));
        }
        self.break_ties(time, first);
        Some((time, None))
    }

    #[inline(never)]
    fn break_ties(&mut self, time: Nanos, first: TimerKey) {
        let lottery = mix(fold(self.seed, time));
        let mut tied = Vec::new();
        let mut next = Some(first);
        while let Some(key) = next {
            let tie_break = self.scheduled[key.slot as usize].tie_break;
            let phase = tie_break.phase;
            let depth = tie_break.depth;
            let lot = tie_break.lot(lottery);
            tied.push(((phase, Reverse(depth), lot, key.serial), key.slot));
            next = self.pop_timer(time).map(|(_, key)| key);
        }
        tied.sort_unstable();
        for ((phase, _, _, serial), slot) in tied {
            self.enqueue(phase, DueEvent::Timer(TimerKey { slot, serial }));
        }
    }

    /// Lets a run on the real clock go on in virtual time, from `now`.
    pub fn begin_instant(&mut self, now: Nanos) {
        self.instant = Some(now);
    }
}

#[cfg(test)]
mod tests {
    use super::super::keys::CrowdKey;
    use super::*;

    fn schedule(agenda: &mut Agenda, name: usize, due: Nanos, tie_break: TieBreak) -> TimerKey {
        agenda.schedule(due, tie_break, Event::Arrival(CrowdKey::new(name)))
    }

    /// The names of all events, in the order in which they happen.
    fn drain(agenda: &mut Agenda) -> Vec<usize> {
        let mut names = Vec::new();
        let next = |agenda: &mut Agenda| {
            agenda.next_of_instant().or_else(|| {
                let (_, timer) = agenda.next_instant(NEVER)?;
                timer
                    .map(DueEvent::Timer)
                    .or_else(|| agenda.next_of_instant())
            })
        };
        while let Some(due) = next(agenda) {
            if let Some(Event::Arrival(name)) = agenda.take(due) {
                names.push(name.index());
            }
        }
        names
    }

    #[test]
    fn events_come_by_time_then_by_phase_and_deeper_timeouts_first() {
        let mut agenda = Agenda::default();
        let deep = TieBreak {
            depth: 1,
            ..TieBreak::new(TiePhase::Timeouts, 7)
        };
        schedule(&mut agenda, 6, 9, TieBreak::new(TiePhase::Faults, 1));
        schedule(&mut agenda, 5, 5, TieBreak::new(TiePhase::Timeouts, 2));
        schedule(&mut agenda, 4, 5, deep);
        schedule(&mut agenda, 3, 5, TieBreak::new(TiePhase::Deliveries, 3));
        schedule(&mut agenda, 2, 5, TieBreak::new(TiePhase::Beginnings, 4));
        schedule(&mut agenda, 1, 5, TieBreak::new(TiePhase::Endings, 5));
        schedule(&mut agenda, 0, 5, TieBreak::new(TiePhase::Faults, 6));
        assert_eq!(drain(&mut agenda), [0, 1, 2, 3, 4, 5, 6]);
    }

    #[test]
    fn one_task_keeps_its_order_and_a_canceled_event_never_happens() {
        let mut agenda = Agenda::default();
        let same_task = TieBreak::new(TiePhase::Endings, 42);
        let keys = [0, 1, 2, 3].map(|name| schedule(&mut agenda, name, 5, same_task));
        agenda.cancel(keys[0]);
        // This takes over the slot, which the old key must no longer reach.
        schedule(&mut agenda, 4, 5, same_task);
        agenda.cancel(keys[0]);
        assert_eq!(drain(&mut agenda), [1, 2, 3, 4]);
        assert!(!agenda.is_pending(keys[1]));
    }
}
