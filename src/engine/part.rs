//! Runs one part of a run on the calling thread.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use serde::{Deserialize, Serialize};
use tokio::runtime::{Builder, LocalOptions};
use tokio::task::LocalSet;
use tracing::{Dispatch, dispatcher};

use super::lane::{Lane, Traffic};
use super::time::{Sleeper, Standstill};
use super::{Order, Place, Setting, Sheet, Stage, block_on};
use crate::value::NEVER;

thread_local! {
    /// tokio's park hook must be `Send`, so it finds its stage here.
    static STAGE: RefCell<Option<Rc<Stage>>> = const { RefCell::new(None) };
}

/// How a part ended, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Ending {
    Finished,
    /// It was ordered to stop.
    Halted,
    /// Clients were waiting, and nothing was left to happen.
    Stalled,
    Panicked,
    /// Virtual time reached the longest a run may be.
    TooLong,
}

/// What a part leaves behind.
pub(crate) struct Performance<T> {
    pub ending: Ending,
    pub digest: u64,
    pub sheet: Sheet,
    /// What `open` returned. Every task is gone, so actors can be taken back.
    pub opened: T,
}

/// Runs the tasks that `open` spawns until the awaited ones end, then lets the actors settle.
///
/// One part of several calls `done` when its own clients have ended, and serves the others' until
/// it is ordered to finish.
pub(crate) fn perform<T>(
    setting: Arc<Setting>,
    place: Place,
    traffic: Traffic,
    open: impl FnOnce(&Rc<Stage>) -> T,
    done: impl FnOnce(),
) -> io::Result<Performance<T>> {
    let is_replay = setting.observer.as_ref().is_some_and(|it| it.is_replay());
    let _silence = is_replay.then(|| dispatcher::set_default(&Dispatch::none()));
    // No I/O or time driver: polling one would cost more than the rest of an instant.
    let runtime = Builder::new_current_thread()
        .event_interval(traffic.turns())
        // Other threads ring the bell, and never wake a task, so their queue is always empty.
        .global_queue_interval(u32::MAX)
        .on_thread_park(|| STAGE.with_borrow(|stage| stage.iter().for_each(|it| it.clock.idle())))
        .build_local(LocalOptions::default())?;
    let express = Rc::new(LocalSet::new());
    let lane = Lane::new(&express, &setting, &place, traffic);
    let stage = Rc::new(Stage::new(setting, place, lane));
    STAGE.set(Some(Rc::clone(&stage)));
    let (opened, ending) = block_on(&runtime, async {
        let opened = open(&stage);
        let conductor = Conductor::new(&stage);
        (opened, express.run_until(conductor.conduct(done)).await)
    });
    stage.stalled.set(ending == Ending::Stalled);
    drop((express, runtime));
    STAGE.set(None);

    let mut sheet = Sheet::default();
    sheet.elapsed = stage.last_exit.get();
    sheet.lateness = stage.lateness.borrow_mut().finish();
    let mut all_answered = stage.unanswered.borrow().clone();
    all_answered.judged += stage.ended.get();
    sheet.check(all_answered);
    Ok(Performance {
        ending,
        digest: stage.digest.get().finish(),
        sheet,
        opened,
    })
}

/// Decides when a part is over.
struct Conductor<'a> {
    stage: &'a Stage,
    sleeper: Rc<Sleeper>,
}

impl<'a> Conductor<'a> {
    fn new(stage: &'a Stage) -> Self {
        let sleeper = stage.clock.enroll(0);
        stage.clock.listen(&sleeper);
        Self { stage, sleeper }
    }

    async fn conduct(&self, done: impl FnOnce()) -> Ending {
        let stage = self.stage;
        let mut outcome = self.until(|| stage.awaited.get() == 0).await;
        if outcome.is_ok() && stage.place.parts > 1 {
            done();
            outcome = self
                .until(|| stage.clock.bell().order() == Order::Finish)
                .await;
        }
        let end = stage.clock.tick();
        (stage.meters.borrow().iter()).for_each(|meters| meters.activity.run_ended(end));
        if outcome.is_ok() {
            // The audit must see every fault and sync, but nobody need wait for them.
            stage.clock.fast_forward();
            outcome = self.until(|| stage.clock.standstill().is_some()).await;
        }
        outcome.err().unwrap_or(Ending::Finished)
    }

    /// Waits for `reached`, unless the part ends in another way first.
    async fn until(&self, reached: impl Fn() -> bool) -> Result<(), Ending> {
        let stage = self.stage;
        std::future::poll_fn(|context| {
            stage.place.gauge.offer(|| stage.pulse());
            Poll::Ready(match stage.clock.standstill() {
                _ if stage.panicked.get() => Err(Ending::Panicked),
                _ if stage.is_halted() => Err(Ending::Halted),
                _ if stage.clock.bell().order() == Order::Stall => Err(Ending::Stalled),
                _ if reached() => Ok(()),
                Some(Standstill::NoTimers) => Err(Ending::Stalled),
                Some(Standstill::PastLimit) => Err(Ending::TooLong),
                None => {
                    return stage
                        .clock
                        .poll_until(&self.sleeper, context.waker(), NEVER)
                        .map(Ok);
                }
            })
        })
        .await
    }
}

/// Runs what `open` spawns as the only part of a run, and returns all that it tallied.
#[cfg(test)]
pub(crate) fn rehearse(
    plan: super::Plan,
    roles: Vec<super::Role>,
    open: impl FnOnce(&Rc<Stage>) -> super::Closer,
) -> Sheet {
    let roster = Arc::new(super::Roster::new(roles));
    let setting = Arc::new(Setting {
        seed: 1,
        plan,
        measurement: Arc::default(),
        roster,
        series: true,
        observer: None,
        reserves: true,
    });
    let mut part = perform(setting, Place::alone(), Traffic::Local, open, || ()).unwrap();
    (part.opened)(&mut part.sheet);
    part.sheet
}
