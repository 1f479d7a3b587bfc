//! Runs one thread of a run to its end.

use std::cell::RefCell;
use std::fmt::Display;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use tokio::runtime::{Builder, LocalOptions};
use tokio::task::LocalSet;

use super::run_queue::RunQueue;
use super::spawner::Spawner;
use super::time::Waiter;
use super::{Command, Ending, RunSetup, Stats, ThreadHandle, ThreadState, block_on};
use crate::value::{NEVER, Nanos};

thread_local! {
    /// tokio's park hook must be `Send`, so it finds its thread here.
    static THREAD: RefCell<Option<Rc<ThreadState>>> = const { RefCell::new(None) };
}

/// The task whose model's own code is running on this thread, the client that it works for, and
/// its time. See [`ThreadState::as_task`].
pub(crate) fn current_task<R>(read: impl FnOnce([&dyn Display; 2], Nanos) -> R) -> Option<R> {
    let thread = THREAD.try_with(|thread| thread.borrow().clone()).ok()??;
    let (tasks, now) = thread.current.get()?;
    let [task, origin] = tasks.map(|it| thread.setup.names.name(it));
    Some(read([&task, &origin], now))
}

/// What decides how a thread's tasks are best scheduled.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Workload {
    /// Whether requests leave their clients' threads.
    pub crosses_threads: bool,

    /// How long actors run on after the last client and fault. If not given, until they are idle.
    pub settle: Option<Nanos>,
}

/// Runs the tasks that `open` spawns until the awaited ones end, then lets the actors settle. When it
/// returns, with what `open` did, every task is gone.
///
/// One thread of several calls `done` when its own clients have ended, and serves the others' until
/// it is told to finish.
pub(crate) fn run_thread<T>(
    setup: Arc<RunSetup>,
    handle: ThreadHandle,
    workload: Workload,
    open: impl FnOnce(&Rc<ThreadState>) -> T,
    done: impl FnOnce(),
) -> io::Result<(Stats, T)> {
    // How many tasks tokio polls before it turns to the future that it blocks on. Longer batches are
    // cheaper, as long as no other thread waits for them.
    let batch = if workload.crosses_threads { 256 } else { 1024 };
    // No I/O or time driver: polling one would cost more than the rest of an instant.
    let runtime = Builder::new_current_thread()
        .event_interval(batch)
        // Other threads set the signal, and never wake a task, so their queue is always empty.
        .global_queue_interval(u32::MAX)
        .on_thread_park(|| {
            THREAD.with_borrow(|thread| thread.iter().for_each(|it| it.clock.idle()))
        })
        .build_local(LocalOptions::default())?;
    let priority = Rc::new(LocalSet::new());
    let spawner = Spawner::new(&priority, &setup, &handle, batch);
    let thread = Rc::new(ThreadState::new(setup, handle, spawner));
    THREAD.set(Some(Rc::clone(&thread)));
    let (opened, ending) = block_on(&runtime, async {
        let opened = open(&thread);
        if let Spawner::Virtual(new) = &thread.spawner {
            tokio::task::spawn_local(RunQueue::run(&thread, new));
        }
        let outcome = priority
            .run_until(supervise(&thread, workload.settle, done))
            .await;
        (opened, outcome.err().unwrap_or(Ending::Finished))
    });
    thread.is_over.set(true);
    thread.stalled.set(ending == Ending::Stalled);
    drop((priority, runtime));
    THREAD.set(None);

    let mut stats = Stats::default();
    (stats.ending, stats.digest) = (ending, thread.digest.get().finish());
    stats.elapsed = match workload.settle {
        Some(_) if thread.handle.stopwatch.is_none() => thread.now(),
        _ => thread.last_exit.get(),
    };
    stats.lateness = thread.lateness.borrow().distribution();
    thread.each_server(|server| server.close());
    (thread.conclusions.take().into_iter()).for_each(|conclude| conclude(&mut stats));
    thread.write_to(&mut stats);
    // They hold the thread.
    drop((
        thread.writers.take(),
        thread.servers.take(),
        thread.on_signal.take(),
    ));
    for meter in thread.meters.borrow().iter() {
        (stats.histories).insert(meter.group.clone(), meter.take_history(&thread.setup.names));
    }
    Ok((stats, opened))
}

/// Decides when a thread is over.
async fn supervise(
    thread: &ThreadState,
    settle: Option<Nanos>,
    done: impl FnOnce(),
) -> Result<(), Ending> {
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
    let horizon = settle.map(|settle| match thread.handle.threads {
        1 => end.max(thread.setup.faults_end()).saturating_add(settle),
        // Each would run ahead by itself, and no check could see them all.
        _ => end,
    });
    thread.clock.fast_forward(horizon.unwrap_or(NEVER));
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
        clock.heed_pace();
        thread.on_signal.borrow().iter().for_each(|act| act());
        thread.handle.snapshots.offer(|| thread.snapshot());
        Poll::Ready(match thread.handle.signal.command() {
            _ if let Some(ending) = thread.aborted.get() => Err(ending),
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
