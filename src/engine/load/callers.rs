//! A crowd whose members call services. On each thread it is one task, and they are its jobs.

use std::cell::RefCell;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, ready};

use super::config::LoadConfig;
use super::member::MemberJob;
use super::spawn_members;
use super::visits::{VisitorCrowd, Visits};

use crate::engine::client::REST;
use crate::engine::jobs::{Identity, Instance, JobSet, Scheduler};
use crate::engine::stats::Presence;
use crate::engine::task::step_aside;
use crate::engine::{Event, JobContext, Task, ThreadState};
use crate::value::{Nanos, Repeat};

/// The most jobs that are polled before the other tasks get a turn.
const BURST: usize = 256;

/// A member that repeats forever rests after this many visits in a row that took no time.
const MOST_INSTANT_VISITS: u64 = 10_000;

/// Spawns this thread's share of a crowd. `visit` makes one visit, and tells whether it went well.
pub(crate) fn spawn_callers(
    thread: &Rc<ThreadState>,
    (name, config): (&str, &LoadConfig),
    presence: Rc<Presence>,
    may_divide: bool,
    visit: impl AsyncFn(&JobContext) -> bool + 'static,
) -> Rc<VisitorCrowd> {
    let crowd = VisitorCrowd::new(thread, name, config, presence, 1);
    let task = Task::background(thread, crowd.group.host());
    let scheduler = Scheduler::new(thread, Some(&task.waiter));
    let jobs = Rc::new(RefCell::new(JobSet::new(Rc::clone(&scheduler))));
    thread
        .spawner
        .spawn_with_jobs(poll_jobs(task, Rc::clone(&jobs)));
    let visit = Rc::new(visit);
    spawn_members(&crowd, may_divide, move |visits, id, arrival| {
        let caller =
            JobContext::without_request(Identity::new(&scheduler, id, Instance::default()));
        let due = arrival.unwrap_or_else(|| caller.draw(&visits.crowd.config.crowd.start));
        let member = MemberJob::new(caller, &visits.crowd.presence);
        let member = make_visits(member, visits, due, Rc::clone(&visit));
        jobs.borrow_mut()
            .spawn(arrival.unwrap_or(0), (), Box::pin(member));
    });
    crowd
}

fn poll_jobs(task: Task, jobs: Rc<RefCell<JobSet<()>>>) -> impl Future<Output = ()> {
    poll_fn(move |context| {
        let jobs = &mut *jobs.borrow_mut();
        loop {
            jobs.scheduler.fire_due();
            if (0..BURST).all(|_| jobs.poll_next(0).is_some()) {
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
            ready!(task.poll_until(context.waker(), jobs.scheduler.next_timer()));
        }
    })
}

/// The life of one member, whose first visit is `due`.
async fn make_visits(
    member: MemberJob,
    mut visits: Visits,
    mut due: Nanos,
    visit: Rc<impl AsyncFn(&JobContext) -> bool>,
) {
    let (caller, thread) = (&member.job, member.job.thread());
    let is_endless = visits.crowd.config.repeat == Repeat::Forever;
    let mut instant_visits = 0;
    while visits.go_on(due) {
        caller.sleep_until(due).await;
        caller.identity.scheduler.set_now(due);
        let (began, failed_calls) = (due, thread.failed.get());
        visits.begin(began);
        thread.show(caller.identity.id, began, Event::BeginsVisit);
        let went_well = visit(caller).await;
        due = caller.now();
        visits.end(went_well, due);
        if let Some(outcomes) = &mut *thread.visit_outcomes.borrow_mut() {
            outcomes.record(began, due, went_well);
        }
        thread.show(caller.identity.id, due, Event::EndsVisit { went_well });
        instant_visits = if due == began { instant_visits + 1 } else { 0 };
        // A failure that is ignored must take time too, or an endless loop would stop the clock.
        let is_stuck = instant_visits > 0 && thread.failed.get() > failed_calls
            || instant_visits >= MOST_INSTANT_VISITS;
        if !went_well || is_endless && is_stuck {
            (due, instant_visits) = (due.saturating_add(REST), 0);
        } else if instant_visits > 0 && visits.go_on(due) {
            step_aside().await;
            due = thread.clock.tick();
        }
    }
}
