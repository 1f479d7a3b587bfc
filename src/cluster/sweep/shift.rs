//! A worker's side of a sweep.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_nats::jetstream::AckKind;

use super::ranges::TARGET;
use super::{Brief, MAX_DELIVERIES, RangeResult, briefing, result_queue, work_queue};
use crate::cluster::pieces::Joiner;
use crate::cluster::queue::{ACK_WAIT, Delivery, Queue};
use crate::cluster::{Bus, ClusterError, SILENCE};
use crate::explore::{Sweep, Trial, on_threads};
use crate::run::{Cut, Every, Guard};

/// How long to wait for a range before turning to other work.
const GLANCE: Duration = Duration::from_millis(50);

pub(in crate::cluster) struct Shift<'a> {
    sweep: Sweep,
    work: Queue<'a>,
    results: Queue<'a>,
}

impl<'a> Shift<'a> {
    pub fn join(bus: &'a Bus, id: &str) -> Result<Self, ClusterError> {
        let (work, results) = (
            Queue::open(bus, work_queue(id))?,
            Queue::open(bus, result_queue(id))?,
        );
        let subject = bus.client.new_inbox();
        let mut inbox = bus.listen(&subject)?;
        bus.send(&briefing(id), &subject);
        let silent = || ClusterError::Failed("its coordinator does not answer".to_owned());
        let Brief { script, plan } = inbox.next(SILENCE).ok_or_else(silent)?;
        Ok(Self {
            sweep: Sweep::new(script.template()?, plan)?,
            work,
            results,
        })
    }

    /// Makes the runs of one range, if one is waiting, and sets `busy` when it begins them.
    pub fn take_range(
        &self,
        worker: &str,
        threads: usize,
        busy: &AtomicBool,
        guard: &mut Guard,
    ) -> Result<bool, ClusterError> {
        // The server does not answer a pull from the queue of a sweep that has ended, and waiting
        // for that would hold up the next sweep.
        if self.work.is_gone() {
            return Ok(false);
        }
        let Some(delivery) = self.work.pull(GLANCE) else {
            return Ok(false);
        };
        let Some(runs) = Joiner::default().add::<Range<u64>>(delivery.payload()) else {
            delivery.answer(AckKind::Term);
            return Ok(false);
        };
        busy.store(true, Ordering::SeqCst);
        let began = Instant::now();
        let trials = match delivery.count() {
            ..=MAX_DELIVERIES => self.perform(&delivery, runs.clone(), threads, guard),
            _ => Err(ClusterError::Failed("its worker was lost".to_owned())),
        };
        let trials = match trials {
            Err(error)
                if delivery.count() < MAX_DELIVERIES || guard.cut() == Some(Cut::Interrupt) =>
            {
                delivery.answer(AckKind::Nak(None));
                // Or this worker would use up the deliveries while the sound ones are busy.
                std::thread::sleep(2 * TARGET);
                return Err(error);
            }
            trials => trials.map_err(|error| {
                format!("{MAX_DELIVERIES} deliveries failed; worker {worker} says: {error}")
            }),
        };
        self.results.push(&RangeResult {
            runs,
            trials,
            took: began.elapsed(),
        })?;
        delivery.answer(AckKind::Ack);
        Ok(true)
    }

    fn perform(
        &self,
        delivery: &Delivery,
        runs: Range<u64>,
        threads: usize,
        guard: &mut Guard,
    ) -> Result<Vec<Trial>, ClusterError> {
        let (mut trials, mut reported) = (Vec::new(), Every::new(ACK_WAIT / 4));
        let mut ended = false;
        on_threads(&self.sweep, runs, threads, |more| {
            trials.extend(more);
            if reported.is_due() {
                delivery.answer(AckKind::Progress);
                ended = self.work.is_gone();
            }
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
