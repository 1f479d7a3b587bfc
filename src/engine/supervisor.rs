//! Runs one thread of a run to its end.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use serde::{Deserialize, Serialize};
use tokio::runtime::{Builder, LocalOptions};
use tokio::task::LocalSet;
use tracing::{Dispatch, dispatcher};

use super::spawner::{ActorSpawner, Traffic};
use super::time::{Standstill, Waiter};
use super::{Command, RunSetup, Stats, ThreadHandle, ThreadState, block_on};
use crate::value::NEVER;

thread_local! {
    /// tokio's park hook must be `Send`, so it finds its thread here.
    static THREAD: RefCell<Option<Rc<ThreadState>>> = const { RefCell::new(None) };
}

/// How a thread ended, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Ending {
    Finished,
    /// It was told to stop.
    Halted,
    /// Clients were waiting, and nothing was left to happen.
    Stalled,
    Panicked,
    /// Virtual time reached the longest a run may be.
    TooLong,
}

/// What a thread leaves behind.
pub(crate) struct ThreadResult<T> {
    pub ending: Ending,
    pub digest: u64,
    pub stats: Stats,
    /// What `open` returned. Every task is gone, so actors can be taken back.
    pub opened: T,
}

/// Runs the tasks that `open` spawns until the awaited ones end, then lets the actors settle.
///
/// One thread of several calls `done` when its own clients have ended, and serves the others' until
/// it is told to finish.
pub(crate) fn run_thread<T>(
    setup: Arc<RunSetup>,
    handle: ThreadHandle,
    traffic: Traffic,
    open: impl FnOnce(&Rc<ThreadState>) -> T,
    done: impl FnOnce(),
) -> io::Result<ThreadResult<T>> {
    let is_replay = setup.observer.as_ref().is_some_and(|it| it.is_replay());
    let _silence = is_replay.then(|| dispatcher::set_default(&Dispatch::none()));
    // No I/O or time driver: polling one would cost more than the rest of an instant.
    let runtime = Builder::new_current_thread()
        .event_interval(traffic.event_interval())
        // Other threads set the signal, and never wake a task, so their queue is always empty.
        .global_queue_interval(u32::MAX)
        .on_thread_park(|| {
            THREAD.with_borrow(|thread| thread.iter().for_each(|it| it.clock.idle()))
        })
        .build_local(LocalOptions::default())?;
    let priority = Rc::new(LocalSet::new());
    let spawner = ActorSpawner::new(&priority, &setup, &handle, traffic);
    let thread = Rc::new(ThreadState::new(setup, handle, spawner));
    THREAD.set(Some(Rc::clone(&thread)));
    let (opened, ending) = block_on(&runtime, async {
        let opened = open(&thread);
        let supervisor = Supervisor::new(&thread);
        (opened, priority.run_until(supervisor.supervise(done)).await)
    });
    thread.stalled.set(ending == Ending::Stalled);
    drop((priority, runtime));
    THREAD.set(None);

    let mut stats = Stats::default();
    stats.elapsed = thread.last_exit.get();
    stats.lateness = thread.lateness.borrow_mut().finish();
    let mut all_answered = thread.unanswered.borrow().clone();
    all_answered.judged += thread.ended.get();
    stats.check(all_answered);
    Ok(ThreadResult {
        ending,
        digest: thread.digest.get().finish(),
        stats,
        opened,
    })
}

/// Decides when a thread is over.
struct Supervisor<'a> {
    thread: &'a ThreadState,
    waiter: Rc<Waiter>,
}

impl<'a> Supervisor<'a> {
    fn new(thread: &'a ThreadState) -> Self {
        let waiter = thread.clock.register(0);
        thread.clock.listen(&waiter);
        Self { thread, waiter }
    }

    async fn supervise(&self, done: impl FnOnce()) -> Ending {
        let thread = self.thread;
        let mut outcome = self.until(|| thread.awaited.get() == 0).await;
        if outcome.is_ok() && thread.handle.threads > 1 {
            done();
            outcome = self
                .until(|| thread.clock.signal().command() == Command::Finish)
                .await;
        }
        let end = thread.clock.tick();
        (thread.meters.borrow().iter()).for_each(|meter| meter.activity.run_ended(end));
        if outcome.is_ok() {
            // The audit must see every fault and sync, but nobody need wait for them.
            thread.clock.fast_forward();
            outcome = self.until(|| thread.clock.standstill().is_some()).await;
        }
        outcome.err().unwrap_or(Ending::Finished)
    }

    /// Waits for `reached`, unless the thread ends in another way first.
    async fn until(&self, reached: impl Fn() -> bool) -> Result<(), Ending> {
        let thread = self.thread;
        std::future::poll_fn(|context| {
            thread.handle.snapshots.offer(|| thread.snapshot());
            Poll::Ready(match thread.clock.standstill() {
                _ if thread.panicked.get() => Err(Ending::Panicked),
                _ if thread.is_halted() => Err(Ending::Halted),
                _ if thread.clock.signal().command() == Command::Stall => Err(Ending::Stalled),
                _ if reached() => Ok(()),
                Some(Standstill::NoTimers) => Err(Ending::Stalled),
                Some(Standstill::PastLimit) => Err(Ending::TooLong),
                None => {
                    return thread
                        .clock
                        .poll_until(&self.waiter, context.waker(), NEVER)
                        .map(Ok);
                }
            })
        })
        .await
    }
}
