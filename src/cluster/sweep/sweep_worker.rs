//! A worker's side of a sweep.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_nats::jetstream::AckKind;

use super::ranges::TARGET;
use super::{RangeResult, SweepJob, job_subject, result_queue, work_queue};
use crate::cluster::pieces::Joiner;
use crate::cluster::queue::{Delivery, Queue, QueueState};
use crate::cluster::stream::ACK_WAIT;
use crate::cluster::{Bus, ClusterError, SILENCE};
use crate::explore::{Sweep, Trial, on_threads};
use crate::run::{Every, LimitGuard, Options, release_memory};
use crate::scenario::Program;

/// How long to wait for a range before turning to other work.
const PULL_TIMEOUT: Duration = Duration::from_millis(50);
/// How often a range is tried before the sweep gives up on it.
const MAX_DELIVERIES: i64 = 5;

/// What came of asking for a range.
pub(in crate::cluster) enum RangeTaken {
    Idle,
    Worked,
    /// The range's runs could not be made here, and another worker may try.
    GaveBack(ClusterError),
}

pub(in crate::cluster) struct SweepWorker<'a> {
    bus: &'a Bus,
    /// The worker's name.
    name: &'a str,
    options: &'a Options<'a>,
    /// Why the last result could not be stored, until one is.
    unstored: Option<String>,
    sweep: Sweep,
    work: Queue<'a>,
    results: Queue<'a>,
}

impl<'a> SweepWorker<'a> {
    pub fn join(
        bus: &'a Bus,
        program: &'static Program,
        id: &str,
        name: &'a str,
        options: &'a Options<'a>,
    ) -> Result<Self, ClusterError> {
        let work = Queue::open(bus, work_queue(id))?;
        let results = Queue::open(bus, result_queue(id))?;
        let subject = bus.client.new_inbox();
        let mut inbox = bus.subscribe(&subject)?;
        bus.send(&job_subject(id), &subject);
        let silent = || ClusterError::Failed("its coordinator does not answer".to_owned());
        let job = inbox.next(SILENCE);
        bus.allowed()?;
        let SweepJob { scenario, plan } = job.ok_or_else(silent)?;
        Ok(Self {
            bus,
            name,
            options,
            unstored: None,
            sweep: Sweep::new(scenario.template(program)?, plan)?,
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
    pub fn take_range(&mut self, busy: &AtomicBool) -> Result<RangeTaken, ClusterError> {
        if self.work.is_gone() {
            return Ok(RangeTaken::Idle);
        }
        match self.take_next(busy) {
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

    fn take_next(&mut self, busy: &AtomicBool) -> Result<RangeTaken, ClusterError> {
        let pulled = self.work.pull(PULL_TIMEOUT)?;
        self.bus.allowed()?;
        let Some(delivery) = pulled else {
            return Ok(RangeTaken::Idle);
        };
        let Some(runs) = Joiner::default().add::<Range<u64>>(delivery.payload()) else {
            delivery.answer(AckKind::Term);
            return Ok(RangeTaken::Idle);
        };
        busy.store(true, Ordering::SeqCst);
        let turn = self.complete(&delivery, runs);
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
    fn complete(
        &mut self,
        delivery: &Delivery,
        runs: Range<u64>,
    ) -> Result<RangeTaken, ClusterError> {
        let _held = delivery.hold();
        let began = Instant::now();
        let is_interrupted = || self.options.limits.is_interrupted();
        let trials = match delivery.count() {
            ..=MAX_DELIVERIES => self.perform(runs.clone()),
            _ => Err(ClusterError::Failed(
                (self.trouble()).unwrap_or_else(|| "its worker was lost".to_owned()),
            )),
        };
        let trials = match trials {
            Err(error) if delivery.count() < MAX_DELIVERIES || is_interrupted() => {
                return Ok(RangeTaken::GaveBack(error));
            }
            trials => trials.map_err(|error| {
                let name = self.name;
                format!("{MAX_DELIVERIES} deliveries failed; worker {name} says: {error}")
            }),
        };
        let took = began.elapsed();
        // The lease bounds this wait: a queue that nobody reads is soon gone.
        let may_wait = || !is_interrupted() && !self.results.is_gone();
        let stored = (self.results).push(&RangeResult { runs, trials, took }, may_wait);
        self.unstored = stored.as_ref().err().map(ToString::to_string);
        stored.map(|()| RangeTaken::Worked)
    }

    fn perform(&self, runs: Range<u64>) -> Result<Vec<Trial>, ClusterError> {
        let mut trials = Vec::new();
        let mut looks = Every::new(ACK_WAIT / 4);
        let mut guard = LimitGuard::new(self.options.limits);
        let mut ended = false;
        on_threads(&self.sweep, runs, self.options.threads(), |more| {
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
