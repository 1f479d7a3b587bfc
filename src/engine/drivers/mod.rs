//! Runs one thread of a run to its end, by one of two drivers.

mod real;
mod virtual_time;

use std::cell::RefCell;
use std::fmt::Display;
use std::io;
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use self::real::spawn_member;
use self::virtual_time::VirtualClock;
use super::{Ending, Endpoint, Engine, Observation, RunSetup, Stats};
use crate::value::{MAX_RUN, Nanos};

thread_local! {
    /// A `tracing` subscriber finds the run here.
    static ENGINE: RefCell<Option<Rc<Engine>>> = const { RefCell::new(None) };
}

/// The task whose model's own code is running on this thread, the client that it works for, and
/// its time. See [`Engine::as_task`].
pub(crate) fn current_task<R>(read: impl FnOnce([&dyn Display; 2], Nanos) -> R) -> Option<R> {
    let engine = ENGINE.try_with(|engine| engine.borrow().clone()).ok()??;
    let (tasks, now) = engine.current.get()?;
    let [task, origin] = tasks.map(|task| engine.setup.names.name(task));
    Some(read([&task, &origin], now))
}

/// Tells the observer of something that the model's own code does just now.
pub(crate) fn show_for_current_task(observation: Observation<'_>) {
    let engine = ENGINE.with_borrow(Clone::clone);
    if let Some(engine) = engine
        && let Some(([task, _], now)) = engine.current.get()
        && let Some(observer) = &engine.setup.observer
    {
        observer.see(&engine.setup.names, task, now, observation);
    }
}

/// Has `install` give an engine its models, runs that until its clients have ended, and lets the actors
/// settle. Gives what was counted, and what `install` returned.
///
/// One thread of several calls `done` when its own clients have ended, and serves the others' until
/// it is told to finish.
pub(crate) fn run_thread<T>(
    setup: Arc<RunSetup>,
    endpoint: Endpoint,
    install: impl FnOnce(&Rc<Engine>) -> T,
    done: impl FnOnce(),
) -> io::Result<(Stats, T)> {
    let engine = Engine::new(setup, endpoint.handle, endpoint.senders, endpoint.unread);
    ENGINE.set(Some(Rc::clone(&engine)));
    let installed = install(&engine);
    let outcome = if engine.is_real() {
        real::run_clients(&engine, endpoint.inbox, done)
    } else {
        Ok(VirtualClock::new(&engine, MAX_RUN).paced().run_clients())
    };
    let outcome = outcome.map(|clients| {
        let end = engine.core().end_clients();
        clients.and_then(|()| settle(&engine, end))
    });
    ENGINE.set(None);
    let ending = outcome
        .as_ref()
        .map_or(Err(Ending::Halted), |outcome| *outcome);
    let stats = engine.close(ending.err().unwrap_or(Ending::Finished));
    outcome.map(|_| (stats, installed))
}

/// Lets the actors run on after the clients' `end`. The audit must see every fault and sync, but nobody
/// need wait for them, so this is in virtual time.
fn settle(engine: &Engine, end: Nanos) -> Result<(), Ending> {
    let horizon = match engine.setup.topology.settle {
        None => MAX_RUN,
        // Each thread would run ahead by itself, and no check could see them all.
        Some(_) if engine.handle.threads > 1 => end,
        Some(settle) => finish_faults(engine)?.max(end).saturating_add(settle),
    };
    VirtualClock::new(engine, horizon.min(MAX_RUN)).run_out()
}

/// Runs until the last fault has ended, and gives that time. Faults that repeat do not tell it beforehand.
fn finish_faults(engine: &Engine) -> Result<Nanos, Ending> {
    let mut reached = None;
    loop {
        let horizon = engine.core().faults_horizon().map(|time| time.min(MAX_RUN));
        let Some(next) = horizon.filter(|_| horizon > reached) else {
            return Ok(reached.unwrap_or(0));
        };
        VirtualClock::new(engine, next).run_out()?;
        reached = horizon;
    }
}
