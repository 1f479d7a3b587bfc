//! An open load: new members arrive on a schedule, whatever has become of the earlier ones.

use std::rc::Rc;

use super::schedule::Schedule;
use super::visits::{VisitorCrowd, Visits};
use crate::engine::task::step_aside;
use crate::engine::{Ending, Task, TaskId};
use crate::value::{MILLISECOND, NEVER, Nanos, Repeat};

/// An arrival that is released this long after it was due counts as late.
const LATE: Nanos = 10 * MILLISECOND;
/// How long past the schedule's end a generator that is behind may go on. Then it drops the rest.
const GRACE: Nanos = 250 * MILLISECOND;
/// The most overdue arrivals released before the other tasks get a turn.
const BURST: u64 = 512;

/// A run that stops at an overload looks for one after this many arrivals.
const OVERLOAD_CHECK: u64 = 8192;

type Spawn = Box<dyn Fn(Visits, TaskId, Option<Nanos>)>;

/// Releases arrivals when they are due, however slow the actor is.
///
/// If the crowd is divided, every thread follows the whole schedule and releases its share. So the same
/// members are due at the same times on any number of threads.
pub(super) struct Generator {
    task: Task,
    crowd: Rc<VisitorCrowd>,
    schedule: Schedule,
    start: Nanos,
    end: Nanos,
    /// Whether the schedule was followed to its end.
    is_done: bool,
    divided: bool,
    max_active: u64,
    spawn: Spawn,
}

impl Generator {
    pub fn new(mut task: Task, crowd: Rc<VisitorCrowd>, divided: bool, spawn: Spawn) -> Self {
        crowd.presence.join();
        if crowd.config.is_open() {
            crowd.presence.open_load();
        }
        let start = crowd.config.crowd.start.draw(&mut task.random);
        let thread = &task.thread;
        let schedule = Schedule::new(&crowd.config, thread.stream(task.id(), "arrivals"));
        let end = thread
            .closing_time
            .min(start.saturating_add(schedule.end()));
        crowd.arrivals.set((start, end));
        crowd.is_arriving.set(true);
        let (whole, threads) = (crowd.config.max_active(), thread.handle.threads as u64);
        let share = (whole + thread.handle.index as u64) / threads;
        let max_active = if divided { share } else { whole };
        Self {
            task,
            crowd,
            schedule,
            start,
            end,
            is_done: false,
            divided,
            max_active,
            spawn,
        }
    }

    pub async fn run(mut self) {
        let mut burst = 0;
        let mut last = self.start;
        for member in 0..self.crowd.config.members() {
            let due = self.schedule.next().map(|it| it.saturating_add(self.start));
            let Some(due) = due.filter(|&due| due < self.end) else {
                last = self.end;
                break;
            };
            last = due;
            if self.divided && !self.crowd.hosts(member) {
                continue;
            }
            if due > self.task.now() {
                burst = 0;
                self.task.sleep_until(due).await;
            } else if burst == BURST {
                burst = 0;
                step_aside().await;
                if self.task.tick() > self.end.saturating_add(GRACE) {
                    return self.give_up(member, due);
                }
            }
            burst += 1;
            self.release(member, due);
            if member % OVERLOAD_CHECK < self.task.thread.handle.threads as u64 {
                self.stop_if_overloaded();
            }
        }
        self.finish(last).await;
    }

    /// For a thread that releases none of the arrivals. Its actors must still know when those end.
    pub async fn wait_for_the_end(mut self) {
        let mut last = self.end;
        for member in 0..self.crowd.config.count.unwrap_or(0) {
            let due = self.schedule.next().unwrap_or(NEVER);
            last = due.saturating_add(self.start).min(self.end);
            if member % BURST == 0 {
                self.task.sleep_until(last.min(NEVER - 1)).await;
                step_aside().await;
            }
            if last == self.end || self.task.tick() >= self.end {
                last = self.end;
                break;
            }
        }
        self.finish(last).await;
    }

    /// Ends a schedule whose `last` arrival is due then, or that has no more before then.
    async fn finish(&mut self, last: Nanos) {
        // A run with a schedule lasts to its end, even if the last arrival comes early.
        self.task.sleep_until(last.min(NEVER - 1)).await;
        // Of evenly spaced arrivals, the last has its gap like the others.
        let gap_ends = self.schedule.next_if_even();
        let gap_ends = gap_ends.map_or(last, |due| due.saturating_add(self.start));
        (self.end, self.is_done) = (gap_ends.max(last).min(self.end), true);
    }

    /// A crowd with a `max_active` of its own has said how much may pile up.
    fn stop_if_overloaded(&self) {
        let thread = &self.task.thread;
        let applies = thread.setup.stops_at_overload && self.crowd.config.max_active.is_none();
        if applies && thread.is_overloaded() {
            thread.abort(Ending::Overloaded);
        }
    }

    fn release(&self, member: u64, due: Nanos) {
        let admitted = self.crowd.active.get() < self.max_active;
        self.task.thread.timer_fired(due);
        self.crowd.stats.borrow_mut().count(due, |stats| {
            stats.offered += 1;
            stats.dropped += u64::from(!admitted);
            stats.late += u64::from(self.task.now() - due >= LATE);
        });
        if admitted {
            let id = self.crowd.group.member(member);
            (self.spawn)(Visits::new(&self.crowd), id, Some(due));
        }
    }

    /// Counts this thread's arrivals from `member` on as dropped, without drawing each one.
    fn give_up(&self, member: u64, due: Nanos) {
        let threads = match self.divided {
            true => self.task.thread.handle.threads as u64,
            false => 1,
        };
        // How many of those that are left are due before `time`.
        let due_before = |time: Nanos| {
            let time = time.clamp(due, self.end);
            let all = self.schedule.expected(due - self.start, time - self.start);
            all.min(self.crowd.config.members() - member)
        };
        self.crowd.stats.borrow_mut().each(|window, stats| {
            let left = due_before(window.until).saturating_sub(due_before(window.from)) / threads;
            stats.offered += left;
            stats.dropped += left;
            stats.late += left;
        });
    }
}

/// Notes how much of the schedule was followed, however the run ends.
impl Drop for Generator {
    fn drop(&mut self) {
        let end = match self.is_done {
            true => self.end,
            false => self.end.min(self.task.now()),
        };
        self.crowd.arrivals.set((self.start, end));
        self.crowd.is_arriving.set(false);
        // Members that come back for more visits keep the load going.
        if self.crowd.config.repeat == Repeat::Times(1) {
            // On the real clock, a generator that is behind has made the load last until now.
            self.crowd.presence.end_load(end.max(self.task.now()));
        }
        self.crowd.presence.leave(end);
    }
}
