//! The coordinator's side of a sweep.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use async_nats::jetstream::AckKind;

use super::ranges::Ranges;
use super::{Brief, RangeResult, briefing, result_queue, work_queue};
use crate::cluster::pieces::Joiner;
use crate::cluster::queue::{ACK_WAIT, Queue};
use crate::cluster::roll::Roll;
use crate::cluster::{Bus, ClusterError, Say, Script, unique_id};
use crate::explore::{Sweep, Trial};

const ROUND: Duration = Duration::from_millis(20);
/// How long a sweep waits for a worker, or for the server, to come back.
const DESERTED: Duration = Duration::from_secs(60);

/// Like [`on_threads`](crate::explore::on_threads), for a whole sweep on the workers at `bus`.
pub(crate) fn on_workers(
    bus: &Bus,
    sweep: &Sweep,
    say: Say,
    mut take: impl FnMut(Vec<Trial>) -> ControlFlow<()>,
) -> Result<(), ClusterError> {
    Queue::require_jetstream(bus)?;
    let mut roll = Roll::new(bus, say)?;
    roll.muster(Some(1), |_| true)?;
    let id = unique_id();
    let brief = Brief {
        script: Script {
            name: sweep.name().to_owned(),
            text: sweep.text().to_owned(),
        },
        plan: sweep.plan().clone(),
    };
    let mut askers = bus.listen::<String>(&briefing(&id))?;
    let mut dispatch = Dispatch {
        work: Queue::create(bus, work_queue(&id))?,
        results: Queue::create(bus, result_queue(&id))?,
        joiner: Joiner::default(),
        ranges: Ranges::new(sweep.len()),
        unsent: VecDeque::new(),
        last_result: Instant::now(),
        deserted: None,
        refused: None,
        say,
    };
    roll.announce(id);
    while !dispatch.ranges.is_done() {
        roll.update(Duration::ZERO);
        while let Some(asker) = askers.next(Duration::ZERO) {
            bus.send(&asker, &brief);
        }
        dispatch.hand_out(&roll)?;
        dispatch.collect()?;
        // Even a round without results gives `take` its turn to stop the sweep.
        let results =
            std::iter::once(Ok(Vec::new())).chain(std::iter::from_fn(|| dispatch.ranges.pop()));
        for trials in results {
            let failed = |(runs, why)| {
                ClusterError::Failed(format!("{} could not be run: {why}", sweep.describe(&runs)))
            };
            if take(trials.map_err(failed)?).is_break() {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// A range that no worker could run, and why.
type Abandoned = (Range<u64>, String);

struct Dispatch<'a> {
    work: Queue<'a>,
    results: Queue<'a>,
    joiner: Joiner,
    ranges: Ranges<Result<Vec<Trial>, Abandoned>>,
    /// Ranges that the server has not stored yet.
    unsent: VecDeque<Range<u64>>,
    last_result: Instant,
    /// Since when no worker has answered.
    deserted: Option<Instant>,
    /// Since when the server has stored no range.
    refused: Option<Instant>,
    say: Say<'a>,
}

impl Dispatch<'_> {
    fn hand_out(&mut self, roll: &Roll) -> Result<(), ClusterError> {
        let (workers, threads) = (
            roll.present().count(),
            roll.present().map(|it| it.threads).max(),
        );
        self.mind_desertion(workers)?;
        self.unsent.extend(std::iter::from_fn(|| {
            self.ranges.cut(workers, threads.unwrap_or(1))
        }));
        while let Some(range) = self.unsent.front() {
            match self.work.push(range) {
                Ok(()) => self.refused = None,
                Err(error)
                    if self.refused.get_or_insert_with(Instant::now).elapsed() > DESERTED =>
                {
                    return Err(error);
                }
                Err(_) => break,
            }
            self.unsent.pop_front();
        }
        Ok(())
    }

    fn mind_desertion(&mut self, workers: usize) -> Result<(), ClusterError> {
        match self.deserted {
            _ if workers > 0 => self.deserted = None,
            None => {
                (self.say)("no worker answers; the sweep goes on if one does within a minute");
                self.deserted = Some(Instant::now());
            }
            Some(since) if since.elapsed() > DESERTED => {
                return Err(ClusterError::Failed(
                    "no worker has answered for a minute".to_owned(),
                ));
            }
            Some(_) => {}
        }
        Ok(())
    }

    fn collect(&mut self) -> Result<(), ClusterError> {
        if let Some(delivery) = self.results.pull(ROUND) {
            if let Some(RangeResult { runs, trials, took }) = self.joiner.add(delivery.payload()) {
                self.ranges
                    .finish(&runs, trials.map_err(|why| (runs.clone(), why)), took);
            }
            delivery.answer(AckKind::Ack);
            self.last_result = Instant::now();
        } else if self.last_result.elapsed() > ACK_WAIT {
            self.last_result = Instant::now();
            if self.work.is_gone() || self.results.is_gone() {
                let why = "the server has lost this sweep's streams; to survive a restart, it must keep its JetStream store";
                return Err(ClusterError::Failed(why.to_owned()));
            }
            // A server that crashed may have lost what it had not yet written.
            if self.unsent.is_empty() && self.work.is_empty() && self.results.is_empty() {
                self.unsent.extend(self.ranges.unfinished());
            }
        }
        Ok(())
    }
}
