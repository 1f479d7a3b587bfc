//! Brings a crowd's owners into being, all at once or on schedule.

use std::rc::Rc;

use super::firm::Seller;
use super::owner::{Buyers, Owner};
use super::schedule::Schedule;
use crate::engine::{Client, Stage, Task};
use crate::value::{MILLISECOND, NEVER, Nanos};

/// An arrival that is released this long after it was due counts as late.
const LATE: Nanos = 10 * MILLISECOND;
/// How long past the schedule's end a generator that is behind may go on. Then it drops the rest.
const GRACE: Nanos = 250 * MILLISECOND;
/// The most overdue arrivals released before the other tasks get a turn.
const BURST: u64 = 512;
/// A `max_active` is divided among the parts only if each gets this much. A smaller one would not
/// hold exactly, so its crowd stays on one part.
const LEAST_SHARE: u64 = 1024;

/// Spawns this part's share of a crowd.
pub(super) fn gather<A: Seller>(stage: &Rc<Stage>, buyers: &Rc<Buyers<A>>) {
    if buyers.config.arrives() {
        let task = Task::awaited(stage, buyers.role.host());
        tokio::task::spawn_local(Generator::new(task, Rc::clone(buyers)).run());
        return;
    }
    buyers.crowd.expect(buyers.config.members() as usize);
    let members = (0..buyers.config.members()).take_while(|_| !stage.is_halted());
    for member in members.filter(|&member| stage.hosts(buyers.lane(member))) {
        Owner::spawn(
            Client::new(&buyers.crowd, buyers.role.member(member)),
            buyers,
        );
    }
}

/// Releases arrivals when they are due, however slow the firm is.
///
/// Every part follows the whole schedule and releases its share, so the same owners are due at the
/// same times on any number of threads.
struct Generator<A: Seller> {
    task: Task,
    buyers: Rc<Buyers<A>>,
    schedule: Schedule,
    start: Nanos,
    end: Nanos,
    divided: bool,
    max_active: u64,
}

impl<A: Seller> Generator<A> {
    fn new(mut task: Task, buyers: Rc<Buyers<A>>) -> Self {
        let start = buyers.config.start.draw(&mut task.random);
        let stage = task.stage();
        let schedule = Schedule::new(&buyers.config, stage.stream(task.id(), "arrivals"));
        let end = stage
            .setting
            .plan
            .closing_time()
            .min(start.saturating_add(schedule.end()));
        let (whole, parts) = (buyers.config.max_active(), stage.place.parts as u64);
        let divided = whole >= LEAST_SHARE * parts;
        let max_active = if divided {
            (whole + stage.place.part as u64) / parts
        } else {
            whole
        };
        Self {
            task,
            buyers,
            schedule,
            start,
            end,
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
            if !self.task.stage().hosts(if self.divided {
                self.buyers.lane(member)
            } else {
                0
            }) {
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
        self.end = last;
    }

    fn release(&self, member: u64, due: Nanos) {
        let admitted = self.buyers.active.get() < self.max_active;
        if self.task.stage().measures(due) {
            let mut tally = self.buyers.tally.borrow_mut();
            tally.offered += 1;
            tally.dropped += u64::from(!admitted);
            tally.late += u64::from(self.task.now() - due >= LATE);
        }
        if admitted {
            let client = Client::arriving(&self.buyers.crowd, self.buyers.role.member(member), due);
            Owner::spawn(client, &self.buyers);
        }
    }

    /// Counts this part's arrivals from `member` on as dropped, without drawing each one.
    fn give_up(&self, member: u64, due: Nanos) {
        let stage = self.task.stage();
        let from = due.max(stage.setting.plan.measure_from).min(self.end);
        let all = self
            .schedule
            .expected(from - self.start, self.end - self.start);
        let parts = if self.divided {
            stage.place.parts as u64
        } else {
            1
        };
        let left = all.min(self.buyers.config.members() - member) / parts;

        let mut tally = self.buyers.tally.borrow_mut();
        tally.offered += left;
        tally.dropped += left;
        tally.late += left;
    }
}

/// Notes how much of the schedule was followed, however the run ends.
impl<A: Seller> Drop for Generator<A> {
    fn drop(&mut self) {
        let time = self.end.min(self.task.now());
        let from = self.start.max(self.task.stage().setting.plan.measure_from);
        self.buyers.tally.borrow_mut().span = time.saturating_sub(from);
    }
}
