//! Brings a crowd's members into being: all at once, or as arrivals on a schedule.

mod arrivals;
mod config;
mod schedule;
mod stats;
mod visitor;

use std::rc::Rc;

use self::arrivals::Generator;
pub(crate) use self::config::{LoadConfig, Route, VisitProfile};
pub(crate) use self::stats::declare_visits;
pub(crate) use self::visitor::{Visitor, VisitorCrowd};
use super::client::Crowd;
use super::{Actor, Client, CrowdConfig, GroupId, Router, Task};

/// A `max_active` is divided among the threads only if each gets this much. A smaller one would not
/// hold exactly, so its crowd stays on one thread.
const LEAST_SHARE: u64 = 1024;

/// Spawns `count` members of `group` on this thread, each as the task that `play` gives.
pub(crate) fn spawn_players<A: Actor, F: Future<Output = ()> + 'static>(
    router: &Rc<Router<A>>,
    group: GroupId,
    count: u64,
    config: &CrowdConfig,
    play: impl Fn(Client<A>) -> F,
) {
    let crowd = Crowd::new(router, config, true);
    for member in (0..count).take_while(|_| !router.thread.is_halted()) {
        tokio::task::spawn_local(play(Client::new(&crowd, group.member(member), None)));
    }
}

/// Spawns this thread's share of a crowd, each member as the task that `visit` gives. Unless
/// `may_divide`, all its arrivals come from the first thread.
pub(crate) fn spawn_visitors<A: Actor, F: Future<Output = ()> + 'static>(
    crowd: &Rc<VisitorCrowd<A>>,
    may_divide: bool,
    visit: impl Fn(Visitor<A>) -> F + 'static,
) {
    let (router, config) = (&crowd.router, &crowd.config);
    let thread = &router.thread;
    let spawn = move |visitor| drop(tokio::task::spawn_local(visit(visitor)));
    if config.arrives() {
        let divided =
            may_divide && config.max_active() >= LEAST_SHARE * thread.handle.threads as u64;
        if divided || thread.hosts(0) {
            let task = Task::awaited(thread, crowd.group.host());
            let generator = Generator::new(task, Rc::clone(crowd), divided, Box::new(spawn));
            tokio::task::spawn_local(generator.run());
        }
        return;
    }
    router.expect(config.members() as usize);
    let members = (0..config.members()).take_while(|_| !thread.is_halted());
    for member in members.filter(|&member| thread.hosts(crowd.partition(member))) {
        let client = Client::new(&crowd.clients, crowd.group.member(member), None);
        spawn(Visitor::new(client, crowd));
    }
}
