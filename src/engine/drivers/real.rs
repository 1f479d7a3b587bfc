//! The driver for the real clock, on a current-thread tokio runtime.
//!
//! Each replica is a tokio task, and so is each member of a crowd that can be. The future that the runtime
//! blocks on is the driver itself. It runs all other events, exchanges batches with other threads, and
//! waits for the next timer when no task can run. tokio's own timer rounds to a millisecond, so it is
//! not used.

use std::future::poll_fn;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::Duration;

use tokio::runtime::{Builder, LocalOptions};
use tokio::task::coop::unconstrained;
use tokio::task::{LocalSet, spawn_local};

use crate::engine::core::{Lane, LaneTurn, ReplicaKey, TaskKey};
use crate::engine::link::Inbox;
use crate::engine::{Command, Ending, Engine, block_on};
use crate::value::{MICROSECOND, NEVER, Nanos};

/// The kernel oversleeps by about this much, so the last stretch before a timer is spun.
const OVERSLEEP: Nanos = 200 * MICROSECOND;
/// How long an idle thread spins for another's messages before it offers its core to others.
const EAGER: Nanos = 50 * MICROSECOND;

const UNREADABLE: &str = "a message cannot pass between workers: it is larger than the server's `max_payload`, \
    or uses serde's `flatten`, `untagged`, `tag` or `skip_serializing_if`";

/// Adds the clients, and runs until those of all threads have ended. The core is then in virtual time.
pub(super) fn run_clients(
    engine: &Rc<Engine>,
    inbox: Inbox,
    done: impl FnOnce(),
) -> io::Result<Result<(), Ending>> {
    // How many tasks tokio polls before it turns to the driver. Longer batches are cheaper, as long as no
    // other thread waits for them.
    let crosses_threads = engine.setup.topology.crosses_threads(engine.handle.threads);
    let batch = if crosses_threads { 256 } else { 1024 };
    // No I/O or time driver: polling one would cost more than the rest of an instant.
    let runtime = Builder::new_current_thread()
        .event_interval(batch)
        // Other threads set the signal, and never wake a task, so their queue is always empty.
        .global_queue_interval(u32::MAX)
        .build_local(LocalOptions::default())?;
    // tokio polls tasks in the order in which they woke. Behind a thousand clients a replica would leave
    // other threads waiting, and behind a million its lane would outgrow every cache. So with many
    // clients, replicas go into a set that is polled with the driver.
    let with_driver = LocalSet::new();
    let has_many_clients = engine.setup.names.members() > batch.into();
    let mut driver = RealClock {
        engine,
        inbox,
        turn: LaneTurn::new(Lane::Driver),
        done: Some(done),
    };
    let outcome = block_on(&runtime, async {
        let replicas = Vec::from_iter(engine.core().own_replicas());
        for replica in replicas {
            engine.core().note_spawned(replica.task());
            let task = replica_task(Rc::clone(engine), replica);
            drop(if has_many_clients {
                with_driver.spawn_local(task)
            } else {
                spawn_local(task)
            });
        }
        // The replicas start before any client can reach them.
        engine.core().fire_timers();
        engine.populate();
        let drive = poll_fn(|context| driver.poll(context.waker()));
        with_driver.run_until(unconstrained(drive)).await
    });
    drop((with_driver, runtime));
    engine.core().leave_real_clock();
    Ok(outcome)
}

fn replica_task(engine: Rc<Engine>, replica: ReplicaKey) -> impl Future<Output = ()> {
    let mut turn = LaneTurn::new(Lane::Replica(replica));
    // The model's futures must not be told to yield by tokio's budget, which goes by polls of this task.
    unconstrained(poll_fn(move |context| {
        let express = engine.core().begin_replica_poll(replica, context.waker());
        poll_task(&engine, replica.task(), || {
            // The lane goes first, since its first event starts the actor.
            if engine.core().has_lane_events(replica) {
                run_lane(&engine, &mut turn);
            }
            if let Some(wakeup) = express.filter(|_| !engine.is_halted()) {
                engine.resume(replica.task(), wakeup);
            }
            Poll::Pending
        })
    }))
}

/// Gives a new member a tokio task, which calls `go_on` whenever the member is woken. That is ready once
/// the member has left. Only a member that waits under one [`Wakeup`](crate::engine::Wakeup) can have one.
pub(crate) fn spawn_member(
    engine: &Rc<Engine>,
    member: TaskKey,
    mut go_on: impl FnMut(&Engine) -> Poll<()> + 'static,
) {
    engine.core().note_spawned(member);
    let engine = Rc::clone(engine);
    spawn_local(poll_fn(move |context| {
        let engine = &*engine;
        engine.core().begin_member_poll(member, context.waker());
        poll_task(engine, member, || go_on(engine))
    }));
}

/// Runs one poll of a spawned task. Busy tasks starve the driver, so this wakes it for the signal.
#[inline]
fn poll_task(engine: &Engine, task: TaskKey, poll: impl FnOnce() -> Poll<()>) -> Poll<()> {
    let polled = catch_unwind(AssertUnwindSafe(poll)).unwrap_or_else(|_| {
        engine.last_turn.set(task);
        engine.blame_panic();
        Poll::Pending
    });
    let mut core = engine.core();
    core.end_poll();
    if engine.handle.signal.is_set() {
        core.wake_driver();
    }
    polled
}

/// Runs the events that a lane has now.
fn run_lane(engine: &Engine, turn: &mut LaneTurn) {
    engine.core().begin_turn(turn);
    // The events of one turn can take all memory, so a halt must not wait for their end.
    while !engine.is_halted() {
        let mut core = engine.core();
        let Some(event) = core.next_of_turn(turn) else {
            return;
        };
        let next = core.step(event);
        drop(core);
        if let Some(next) = next {
            engine.take_turn(next);
        }
    }
}

struct RealClock<'a, F> {
    engine: &'a Rc<Engine>,
    inbox: Inbox,
    turn: LaneTurn,
    /// Tells the monitor that this thread's clients have ended, until it has been called.
    done: Option<F>,
}

impl<F: FnOnce()> RealClock<'_, F> {
    fn poll(&mut self, waker: &Waker) -> Poll<Result<(), Ending>> {
        let engine = self.engine;
        loop {
            if engine.handle.signal.take() {
                self.receive();
                let now = engine.core().read_clock();
                engine.answer_signal(now);
            }
            engine.core().begin_driver_poll(waker);
            if catch_unwind(AssertUnwindSafe(|| run_lane(engine, &mut self.turn))).is_err() {
                engine.blame_panic();
            }
            engine.core().fire_timers();
            if engine.core().take_flush_request() {
                engine.flush_channels();
            }
            if let Some(ending) = engine.forced_ending() {
                return Poll::Ready(Err(ending));
            }
            if self.may_finish() {
                return Poll::Ready(Ok(()));
            }
            let mut core = engine.core();
            if core.are_tasks_awake() {
                core.park_driver();
                return Poll::Pending;
            }
            let has_work = core.has_driver_work();
            drop(core);
            if !has_work {
                self.wait();
            }
        }
    }

    /// Whether the clients of all threads have ended.
    fn may_finish(&mut self) -> bool {
        let handle = &self.engine.handle;
        if !self.engine.core().are_clients_done() {
            return false;
        }
        if let Some(done) = self.done.take().filter(|_| handle.threads > 1) {
            done();
        }
        handle.threads == 1 || handle.signal.command() == Command::Finish
    }

    /// Takes in the batches that other threads have sent.
    fn receive(&mut self) {
        for _ in 0..self.inbox.len() {
            let Ok((channel, batch)) = self.inbox.try_recv() else {
                return;
            };
            // The batch was sent later than this thread last read its clock.
            self.engine.core().read_clock();
            if !self.engine.receive(channel, batch) {
                self.engine
                    .core()
                    .blame("the network".to_owned(), None, UNREADABLE);
                return self.engine.abort(Ending::Panicked);
            }
        }
    }

    /// Waits until a timer is due, or the signal is set.
    fn wait(&self) {
        let mut core = self.engine.core();
        let signal = &self.engine.handle.signal;
        let since = core.clock();
        let next = core.next_time();
        loop {
            let now = core.read_clock();
            if next <= now || signal.is_set() {
                return;
            }
            let (waited, left) = (now - since, next - now);
            if waited < EAGER || left < EAGER {
                std::hint::spin_loop();
            } else if waited < OVERSLEEP || left <= OVERSLEEP {
                std::thread::yield_now();
            } else {
                signal.sleep((next != NEVER).then(|| Duration::from_nanos(left - OVERSLEEP)));
            }
        }
    }
}
