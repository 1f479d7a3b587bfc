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
use super::time::Waiter;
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
        let outcome = priority.run_until(supervise(&thread, done)).await;
        (opened, outcome.err().unwrap_or(Ending::Finished))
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
async fn supervise(thread: &ThreadState, done: impl FnOnce()) -> Result<(), Ending> {
    let waiter = thread.clock.waiters.register(0);
    thread.clock.waiters.listen(&waiter);
    let mut outcome = until(thread, &waiter, || thread.awaited.get() == 0).await;
    if outcome.is_ok() && thread.handle.threads > 1 {
        done();
        let may_finish = || thread.handle.signal.command() == Command::Finish;
        outcome = until(thread, &waiter, may_finish).await;
    }
    let end = thread.clock.tick();
    (thread.meters.borrow().iter()).for_each(|meter| meter.activity.run_ended(end));
    outcome?;
    // The audit must see every fault and sync, but nobody need wait for them.
    thread.clock.fast_forward();
    until(thread, &waiter, || thread.clock.is_stuck()).await
}

/// Waits for `reached`, unless the thread ends in another way first.
async fn until(
    thread: &ThreadState,
    waiter: &Rc<Waiter>,
    reached: impl Fn() -> bool,
) -> Result<(), Ending> {
    let clock = &thread.clock;
    std::future::poll_fn(|context| {
        thread.handle.snapshots.offer(|| thread.snapshot());
        Poll::Ready(match thread.handle.signal.command() {
            _ if thread.panicked.get() => Err(Ending::Panicked),
            Command::Halt => Err(Ending::Halted),
            Command::Stall => Err(Ending::Stalled),
            _ if reached() => Ok(()),
            _ if !clock.is_stuck() => {
                return clock.poll_until(waiter, context.waker(), NEVER).map(Ok);
            }
            _ if clock.waiters.next_timer() == NEVER => Err(Ending::Stalled),
            _ => Err(Ending::TooLong),
        })
    })
    .await
}
