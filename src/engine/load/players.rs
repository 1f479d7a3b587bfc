//! The crowd of a single actor. Each member is a task of its own, with one job.

use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::task::{Poll, ready};

use super::member::MemberJob;
use crate::engine::jobs::{Identity, Instance, Scheduler};
use crate::engine::stats::Presence;
use crate::engine::{Behavior, JobContext, Router, Task};

/// Spawns `count` members of the actor's own group on this thread. Each lasts as long as `play`.
pub(crate) fn spawn_players<A: Behavior>(
    router: &Rc<Router<A>>,
    count: u64,
    play: impl AsyncFn(&JobContext) + 'static,
) {
    let (thread, play) = (&router.thread, Rc::new(play));
    let presence = Presence::new([Rc::clone(&router.meter)]);
    for number in (0..count).take_while(|_| !thread.is_halted()) {
        let task: Task = Task::background(thread, router.group.member(number));
        let identity = Identity::with_random(
            &Scheduler::new(thread, None),
            task.id(),
            Instance::default(),
            task.random.clone(),
        );
        let member = MemberJob::new(JobContext::without_request(identity), &presence);
        let play = Rc::clone(&play);
        thread.spawner.spawn(async move {
            let (scheduler, mut job) = (&member.job.identity.scheduler, pin!(play(&member.job)));
            let poll = poll_fn(|context| {
                loop {
                    scheduler.fire_due();
                    if job.as_mut().poll(context).is_ready() {
                        return Poll::Ready(());
                    }
                    ready!(task.poll_until(context.waker(), scheduler.next_timer()));
                }
            });
            poll.await;
        });
    }
}
