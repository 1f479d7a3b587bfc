//! Brings a crowd's owners into being, all at once or on schedule.

use std::rc::Rc;

use super::config::BuyersConfig;
use super::firm::Seller;
use super::owner::{Buyers, Owner};
use super::schedule::Schedule;
use crate::engine::{Client, Task, ThreadState};
use crate::value::{MILLISECOND, NEVER, Nanos};

/// An arrival that is released this long after it was due counts as late.
const LATE: Nanos = 10 * MILLISECOND;
/// How long past the schedule's end a generator that is behind may go on. Then it drops the rest.
const GRACE: Nanos = 250 * MILLISECOND;
/// The most overdue arrivals released before the other tasks get a turn.
const BURST: u64 = 512;
/// A `max_active` is divided among the threads only if each gets this much. A smaller one would not
/// hold exactly, so its crowd stays on one thread.
const LEAST_SHARE: u64 = 1024;
/// The requests a second that one thread makes with ease.
const LIGHT_LOAD: f64 = 100_000.0;

/// Whether all arrivals can come from one thread. They then reach each shard in their order, where
/// those of a thread that ran late would find it past their time, and queue.
pub(super) fn are_light(crowds: &[BuyersConfig]) -> bool {
    let rates = crowds.iter().filter_map(BuyersConfig::peak_request_rate);
    rates.sum::<f64>() <= LIGHT_LOAD
}

/// Spawns this thread's share of a crowd. `is_light` is what [`are_light`] says of all crowds.
pub(super) fn gather<A: Seller>(thread: &Rc<ThreadState>, buyers: &Rc<Buyers<A>>, is_light: bool) {
    if buyers.config.arrives() {
        let threads = thread.handle.threads as u64;
        let divided = !is_light && buyers.config.max_active() >= LEAST_SHARE * threads;
        if divided || thread.hosts(0) {
            let task = Task::awaited(thread, buyers.group.host());
            tokio::task::spawn_local(Generator::new(task, Rc::clone(buyers), divided).run());
        }
        return;
    }
    buyers.crowd.expect(buyers.config.members() as usize);
    let members = (0..buyers.config.members()).take_while(|_| !thread.is_halted());
    for member in members.filter(|&member| thread.hosts(buyers.lane(member))) {
        Owner::spawn(
            Client::new(&buyers.crowd, buyers.group.member(member)),
            buyers,
        );
    }
}

/// Releases arrivals when they are due, however slow the firm is.
///
/// If the crowd is divided, every thread follows the whole schedule and releases its share. So the same
/// owners are due at the same times on any number of threads.
struct Generator<A: Seller> {
    task: Task,
    buyers: Rc<Buyers<A>>,
    schedule: Schedule,
    start: Nanos,
    end: Nanos,
    /// Whether the schedule was followed to its end.
    is_done: bool,
    divided: bool,
    max_active: u64,
}

impl<A: Seller> Generator<A> {
    fn new(mut task: Task, buyers: Rc<Buyers<A>>, divided: bool) -> Self {
        buyers.crowd.join();
        let start = buyers.config.start.draw(&mut task.random);
        let thread = task.thread();
        let schedule = Schedule::new(&buyers.config, thread.stream(task.id(), "arrivals"));
        let end = thread
            .setup
            .config
            .closing_time()
            .min(start.saturating_add(schedule.end()));
        let (whole, threads) = (buyers.config.max_active(), thread.handle.threads as u64);
        let max_active = if divided {
            (whole + thread.handle.index as u64) / threads
        } else {
            whole
        };
        Self {
            task,
            buyers,
            schedule,
            start,
            end,
            is_done: false,
            divided,
            max_active,
        }
    }

    async fn run(mut self) {
        let mut burst = 0;
        let mut last = self.start;
        for member in 0..self.buyers.config.members() {
            let due = self
                .schedule
                .next()
                .map(|due| due.saturating_add(self.start));
            let Some(due) = due.filter(|&due| due < self.end) else {
                last = self.end;
                break;
            };
            last = due;
            if self.divided && !self.task.thread().hosts(self.buyers.lane(member)) {
                continue;
            }
            if due > self.task.now() {
                burst = 0;
                self.task.sleep_until(due).await;
            } else if burst == BURST {
                burst = 0;
                self.task.step_aside().await;
                if self.task.tick() > self.end.saturating_add(GRACE) {
                    return self.give_up(member, due);
                }
            }
            burst += 1;
            self.release(member, due);
        }
        // A run with a schedule lasts to its end, even if the last arrival comes early.
        self.task.sleep_until(last.min(NEVER - 1)).await;
        // Of evenly spaced arrivals, the last has its gap like the others.
        let gap_ends = self.schedule.next_if_even();
        let gap_ends = gap_ends.map_or(last, |due| due.saturating_add(self.start));
        (self.end, self.is_done) = (gap_ends.max(last).min(self.end), true);
    }

    fn release(&self, member: u64, due: Nanos) {
        let admitted = self.buyers.active.get() < self.max_active;
        self.task.thread().timer_fired(due);
        self.buyers.tally.borrow_mut().count(due, |tally| {
            tally.offered += 1;
            tally.dropped += u64::from(!admitted);
            tally.late += u64::from(self.task.now() - due >= LATE);
        });
        if admitted {
            let client =
                Client::arriving(&self.buyers.crowd, self.buyers.group.member(member), due);
            Owner::spawn(client, &self.buyers);
        }
    }

    /// Counts this thread's arrivals from `member` on as dropped, without drawing each one.
    fn give_up(&self, member: u64, due: Nanos) {
        let threads = match self.divided {
            true => self.task.thread().handle.threads as u64,
            false => 1,
        };
        // How many of those that are left are due before `time`.
        let due_before = |time: Nanos| {
            let time = time.clamp(due, self.end);
            let all = self.schedule.expected(due - self.start, time - self.start);
            all.min(self.buyers.config.members() - member)
        };
        self.buyers.tally.borrow_mut().each(|window, tally| {
            let left = due_before(window.until).saturating_sub(due_before(window.from)) / threads;
            tally.offered += left;
            tally.dropped += left;
            tally.late += left;
        });
    }
}

/// Notes how much of the schedule was followed, however the run ends.
impl<A: Seller> Drop for Generator<A> {
    fn drop(&mut self) {
        let end = match self.is_done {
            true => self.end,
            false => self.end.min(self.task.now()),
        };
        let mut tallies = self.buyers.tally.borrow_mut();
        tallies.each(|window, tally| tally.span = window.overlap(self.start, end));
        self.buyers.crowd.leave(end);
    }
}
