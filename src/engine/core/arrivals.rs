//! Releases a crowd's arrivals when they are due, however slow its actors are.

use rand::Rng;

use super::crowd::{Arrivals, ArrivalsState, MemberPlacement};
use super::event::{Event, TieBreak, TiePhase, salt};
use super::keys::CrowdKey;
use super::{Core, Turn};
use crate::engine::load::Schedule;
use crate::engine::{Ending, RunSetup};
use crate::value::{MILLISECOND, Nanos, Repeat};

/// An arrival that is released this long after it was due counts as late.
const LATE: Nanos = 10 * MILLISECOND;
/// How long past the schedule's end a thread that is behind may go on. Then it drops the rest.
const GRACE: Nanos = 250 * MILLISECOND;
/// After this many arrivals a thread looks at how far behind it is, even if none of them was its own.
const LATENESS_CHECK: u64 = 512;
/// A run that stops at an overload looks for one after this many arrivals.
const OVERLOAD_CHECK: u64 = 8192;

impl Core {
    pub(super) fn begin_arrivals(&mut self, key: CrowdKey) {
        self.enter_crowd(key);
        let crowd = &mut self.crowds[key];
        if crowd.config.is_open() {
            for &group in &crowd.reaches {
                self.groups[group].meter.activity.open_load_began();
            }
        }
        let mut random = crowd.stream(&self.setup, "start");
        let start = crowd.config.crowd.start.draw(&mut random);
        let mut schedule = Schedule::new(&crowd.config, crowd.stream(&self.setup, "arrivals"));
        if let Some(recorded) = &self.setup.recorded_arrivals
            && self.setup.names.group(&recorded.crowd) == crowd.name
        {
            schedule.replay(recorded);
        }
        let max_active = match crowd.placement {
            MemberPlacement::Dealt { .. } => {
                (crowd.config.max_active() + u64::from(self.thread)) / self.threads as u64
            }
            _ => crowd.config.max_active(),
        };
        crowd.arrivals = Some(Box::new(Arrivals {
            end: self.closing_time.min(start.saturating_add(schedule.end())),
            schedule,
            start,
            drawn: 0,
            last_due: start,
            state: ArrivalsState::Arriving,
            max_active,
            salt: salt(random.next_u32(), 0),
        }));
        self.schedule_arrival(key);
    }

    /// Schedules the next arrival that concerns this thread, or else the schedule's end.
    #[inline]
    fn schedule_arrival(&mut self, key: CrowdKey) {
        let crowd = &mut self.crowds[key];
        // A thread without members needs the arrivals only to know when a `count` runs out.
        let needs_arrivals =
            crowd.placement != MemberPlacement::None || crowd.config.count.is_some();
        let members = crowd.config.members();
        let mut arrivals = crowd
            .arrivals
            .take()
            .expect("only a crowd with a schedule has arrivals");
        loop {
            if arrivals.drawn == members {
                arrivals.state = ArrivalsState::Ending;
                break;
            }
            let due = arrivals
                .schedule
                .next()
                .map(|due| due.saturating_add(arrivals.start));
            let Some(due) = due.filter(|&due| due < arrivals.end && needs_arrivals) else {
                // A run with a schedule lasts to its end, even if the last arrival comes early.
                arrivals.last_due = arrivals.end;
                arrivals.state = ArrivalsState::Ending;
                break;
            };
            arrivals.last_due = due;
            arrivals.drawn += 1;
            let is_own = crowd.hosts(arrivals.drawn - 1, self.thread, self.threads);
            if is_own || arrivals.drawn.is_multiple_of(LATENESS_CHECK) {
                break;
            }
        }
        let tie_break = TieBreak::new(TiePhase::Beginnings, arrivals.salt);
        self.agenda
            .schedule(arrivals.last_due, tie_break, Event::Arrival(key));
        crowd.arrivals = Some(arrivals);
    }

    #[inline]
    pub(super) fn arrive(&mut self, key: CrowdKey) -> Option<Turn> {
        let crowd = &mut self.crowds[key];
        let arrivals = crowd.arrivals.as_deref()?;
        let drawn = arrivals.drawn;
        let due = arrivals.last_due;
        let max_active = arrivals.max_active;
        if arrivals.state != ArrivalsState::Arriving {
            self.end_arrivals(key);
            return None;
        }
        if drawn.is_multiple_of(LATENESS_CHECK) {
            if self.clock > arrivals.end.saturating_add(GRACE) {
                self.drop_remaining_arrivals(key);
                return None;
            }
            // A crowd with a `max_active` of its own has said how much may pile up.
            let may_stop = self.setup.stops_at_overload && crowd.config.max_active.is_none();
            if may_stop
                && drawn.is_multiple_of(OVERLOAD_CHECK)
                && self.waiting() > RunSetup::OVERLOAD
            {
                return Some(Turn::Abort(Ending::Overloaded));
            }
        }
        self.schedule_arrival(key);
        let crowd = &mut self.crowds[key];
        if !crowd.hosts(drawn - 1, self.thread, self.threads) {
            return None;
        }
        let is_admitted = crowd.active < max_active;
        let is_late = self.clock.saturating_sub(due) >= LATE;
        crowd.stats.as_mut()?.count(due, |stats| {
            stats.offered += 1;
            stats.dropped += u64::from(!is_admitted);
            stats.late += u64::from(is_late);
        });
        is_admitted.then(|| Turn::Join(self.add_member(key, drawn - 1, Some(due))))
    }

    fn end_arrivals(&mut self, key: CrowdKey) {
        let Some(arrivals) = &mut self.crowds[key].arrivals else {
            return;
        };
        // Of evenly spaced arrivals, the last has its gap like the others.
        let gap_ends = arrivals.schedule.next_if_even();
        let gap_ends = gap_ends.map_or(0, |due| due.saturating_add(arrivals.start));
        arrivals.end = gap_ends.max(arrivals.last_due).min(arrivals.end);
        self.close_arrivals(key);
    }

    /// Counts this thread's arrivals from the last drawn one on as dropped, without drawing each one.
    fn drop_remaining_arrivals(&mut self, key: CrowdKey) {
        let crowd = &mut self.crowds[key];
        let threads = match crowd.placement {
            MemberPlacement::All => 1,
            MemberPlacement::Dealt { .. } => self.threads as u64,
            MemberPlacement::None => u64::MAX,
        };
        if let (Some(arrivals), Some(stats)) = (&crowd.arrivals, &mut crowd.stats) {
            let first = arrivals.last_due;
            let start = arrivals.start;
            let remaining = crowd.config.members() - (arrivals.drawn - 1);
            let due_before = |time: Nanos| {
                let time = time.clamp(first, arrivals.end);
                arrivals
                    .schedule
                    .expected(first - start, time - start)
                    .min(remaining)
            };
            stats.each(|window, stats| {
                let left =
                    due_before(window.until).saturating_sub(due_before(window.from)) / threads;
                stats.offered += left;
                stats.dropped += left;
                stats.late += left;
            });
        }
        self.close_arrivals(key);
    }

    /// Ends a schedule at its `end`, whether or not it was followed that far.
    pub(super) fn close_arrivals(&mut self, key: CrowdKey) {
        let crowd = &mut self.crowds[key];
        let Some(arrivals) = &mut crowd.arrivals else {
            return;
        };
        arrivals.state = ArrivalsState::Ended;
        let end = arrivals.end;
        // Members that come back for more visits keep the load going.
        if crowd.config.repeat == Repeat::Times(1) {
            crowd.is_loading = false;
            for &group in &crowd.reaches {
                // On the real clock, a thread that is behind has made the load last until now.
                self.groups[group]
                    .meter
                    .activity
                    .load_ended(end.max(self.clock));
            }
        }
        self.leave_crowd(key, end);
    }
}
