//! Brings a crowd's members into being: all at once, or as arrivals on a schedule.

mod arrivals;
mod callers;
mod config;
mod member;
mod players;
mod schedule;
mod stats;
mod visitor;
mod visits;

use std::rc::Rc;

use self::arrivals::Generator;
pub(crate) use self::callers::spawn_callers;
pub(crate) use self::config::{LoadConfig, VisitProfile};
pub(crate) use self::players::spawn_players;
pub(crate) use self::stats::declare_visits;
pub(crate) use self::visitor::{Visitor, spawn_visitors};
use self::visits::{VisitorCrowd, Visits};
use super::{Task, TaskId, ThreadState};
use crate::value::Nanos;

/// A `max_active` is divided among the threads only if each gets this much. A smaller one would not
/// hold exactly, so its crowd stays on one thread.
const LEAST_SHARE: u64 = 1024;

/// Keeps a run without crowds going until its closing time, if it has one.
pub(crate) fn spawn_idler(thread: &Rc<ThreadState>, id: TaskId) {
    if let Some(until) = thread.setup.config.duration {
        let task: Task = Task::awaited(thread, id);
        thread
            .spawner
            .spawn(async move { task.sleep_until(until).await });
    }
}

/// Calls `spawn` for each member of this thread, with the time of its arrival if it has one. Unless
/// `may_divide`, all arrivals come from the first thread.
fn spawn_members(
    crowd: &Rc<VisitorCrowd>,
    may_divide: bool,
    spawn: impl Fn(Visits, TaskId, Option<Nanos>) + 'static,
) {
    let (thread, config) = (&crowd.thread, &crowd.config);
    if config.arrives() {
        let divided =
            may_divide && config.max_active() >= LEAST_SHARE * thread.handle.threads as u64;
        let task = Task::awaited(thread, crowd.group.host());
        let generator = Generator::new(task, Rc::clone(crowd), divided, Box::new(spawn));
        if divided || thread.hosts(0) {
            thread.spawner.spawn(generator.run());
        } else {
            thread.spawner.spawn(generator.wait_for_the_end());
        }
        return;
    }
    let members = (0..config.members()).take_while(|_| !thread.is_halted());
    for member in members.filter(|&member| crowd.hosts(member)) {
        spawn(Visits::new(crowd), crowd.group.member(member), None);
    }
}
