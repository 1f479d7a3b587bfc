//! A worker's side of a sweep.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_nats::jetstream::AckKind;

use super::ranges::TARGET;
use super::{MAX_DELIVERIES, RangeResult, SweepJob, briefing, result_queue, work_queue};
use crate::cluster::pieces::Joiner;
use crate::cluster::queue::{Delivery, Queue, QueueState};
use crate::cluster::stream::ACK_WAIT;
use crate::cluster::{Bus, ClusterError, SILENCE};
use crate::explore::{Sweep, Trial, on_threads};
use crate::run::{Every, LimitGuard, Options, release_memory};

/// How long to wait for a range before turning to other work.
const GLANCE: Duration = Duration::from_millis(50);

/// What came of asking for a range.
pub(in crate::cluster) enum RangeTaken {
    Idle,
    Worked,
    /// Its runs could not be made here, and another worker may try.
    GaveBack(ClusterError),
}

pub(in crate::cluster) struct SweepWorker<'a> {
    bus: &'a Bus,
    /// Why the last result could not be stored, until one is.
    unstored: Option<String>,
    sweep: Sweep,
    work: Queue<'a>,
    results: Queue<'a>,
}

impl<'a> SweepWorker<'a> {
    pub fn join(bus: &'a Bus, id: &str) -> Result<Self, ClusterError> {
        let (work, results) = (
            Queue::open(bus, work_queue(id))?,
            Queue::open(bus, result_queue(id))?,
        );
        let subject = bus.client.new_inbox();
        let mut inbox = bus.listen(&subject)?;
        bus.send(&briefing(id), &subject);
        let silent = || ClusterError::Failed("its coordinator does not answer".to_owned());
        let brief = inbox.next(SILENCE);
        bus.allowed()?;
        let SweepJob { script, plan } = brief.ok_or_else(silent)?;
        Ok(Self {
            bus,
            unstored: None,
            sweep: Sweep::new(script.template()?, plan)?,
            work,
            results,
        })
    }

    /// Why results cannot be stored, if the last one could not.
    pub fn trouble(&self) -> Option<String> {
        self.unstored.clone()
    }

    /// Makes the runs of one range, if one is waiting, and sets `busy` when it begins them. It
    /// fails if the queues do.
    pub fn take_range(
        &mut self,
        worker: &str,
        options: &Options,
        busy: &AtomicBool,
    ) -> Result<RangeTaken, ClusterError> {
        if self.work.is_gone() {
            return Ok(RangeTaken::Idle);
        }
        match self.take_next(worker, options, busy) {
            // The queue's state tells more than a failed pull does.
            Err(error @ ClusterError::Failed(_)) => match self.work.state()? {
                QueueState::Gone => {
                    self.unstored = None;
                    Ok(RangeTaken::Idle)
                }
                QueueState::Empty | QueueState::Holding => Err(error),
            },
            turn => turn,
        }
    }

    fn take_next(
        &mut self,
        worker: &str,
        options: &Options,
        busy: &AtomicBool,
    ) -> Result<RangeTaken, ClusterError> {
        let pulled = self.work.pull(GLANCE)?;
        self.bus.allowed()?;
        let Some(delivery) = pulled else {
            return Ok(RangeTaken::Idle);
        };
        let Some(runs) = Joiner::default().add::<Range<u64>>(delivery.payload()) else {
            delivery.answer(AckKind::Term);
            return Ok(RangeTaken::Idle);
        };
        busy.store(true, Ordering::SeqCst);
        let turn = self.settle(&delivery, runs, worker, options);
        release_memory();
        if matches!(turn, Ok(RangeTaken::Worked)) {
            delivery.answer(AckKind::Ack);
        } else {
            delivery.answer(AckKind::Nak(None));
            // Or this worker would use up the deliveries while the sound ones are busy.
            std::thread::sleep(2 * TARGET);
        }
        turn
    }

    /// Stores a range's trials, or on its last delivery why there are none.
    fn settle(
        &mut self,
        delivery: &Delivery,
        runs: Range<u64>,
        worker: &str,
        options: &Options,
    ) -> Result<RangeTaken, ClusterError> {
        let (_held, began) = (delivery.hold(), Instant::now());
        let trials = match delivery.count() {
            ..=MAX_DELIVERIES => self.perform(runs.clone(), options),
            _ => Err(ClusterError::Failed(
                (self.trouble()).unwrap_or_else(|| "its worker was lost".to_owned()),
            )),
        };
        let trials = match trials {
            Err(error) if delivery.count() < MAX_DELIVERIES || options.limits.is_interrupted() => {
                return Ok(RangeTaken::GaveBack(error));
            }
            trials => trials.map_err(|error| {
                format!("{MAX_DELIVERIES} deliveries failed; worker {worker} says: {error}")
            }),
        };
        let took = began.elapsed();
        // The lease bounds this wait: a queue that nobody reads is soon gone.
        let may_wait = || !options.limits.is_interrupted() && !self.results.is_gone();
        let stored = (self.results).push(&RangeResult { runs, trials, took }, may_wait);
        self.unstored = stored.as_ref().err().map(ToString::to_string);
        stored.map(|()| RangeTaken::Worked)
    }

    fn perform(&self, runs: Range<u64>, options: &Options) -> Result<Vec<Trial>, ClusterError> {
        let (mut trials, mut looks) = (Vec::new(), Every::new(ACK_WAIT / 4));
        let (mut guard, mut ended) = (LimitGuard::new(options.limits), false);
        on_threads(&self.sweep, runs, options.threads(), |more| {
            trials.extend(more);
            ended = looks.is_due() && self.work.is_gone();
            if ended || guard.check().is_some() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        if ended {
            return Err(ClusterError::Failed("the sweep has ended".to_owned()));
        }
        guard
            .cut()
            .map_or(Ok(trials), |cut| Err(ClusterError::Failed(cut.to_string())))
    }
}
