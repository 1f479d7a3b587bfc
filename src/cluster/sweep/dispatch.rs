//! The coordinator's side of a sweep.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use async_nats::jetstream::AckKind;

use super::expiry::{LEASE, remove_expired};
use super::ranges::Ranges;
use super::wait_limit::WaitLimit;
use super::{RangeResult, SweepJob, job_subject, result_queue, work_queue};
use crate::cluster::discovery::Discovery;
use crate::cluster::pieces::Joiner;
use crate::cluster::queue::{Queue, QueueState};
use crate::cluster::stream::{ACK_WAIT, QueueStream, require_jetstream};
use crate::cluster::{Bus, ClusterError, Say, ScenarioText, long_wait, unique_id};
use crate::explore::{Sweep, Trial};
use crate::scenario::Program;

const ROUND: Duration = Duration::from_millis(20);
/// How long a sweep waits for a worker, the server or a stream to come back.
const ABSENCE: Duration = Duration::from_secs(60);
/// How long it waits while every worker says that it cannot work. A cluster elects a leader sooner.
const INABILITY: Duration = Duration::from_secs(30);
/// Holds the ranges of a thousand workers.
const WORK_BYTES: i64 = 256 << 10;
/// Results only pass through, so this need not hold a whole one.
const RESULT_BYTES: i64 = 16 << 20;

/// Like [`on_threads`](crate::explore::on_threads), for a whole sweep on the workers at `bus`.
pub(crate) fn on_workers(
    bus: &Bus,
    program: &Program,
    sweep: &Sweep,
    say: Say,
    mut take: impl FnMut(Vec<Trial>) -> ControlFlow<()>,
) -> Result<(), ClusterError> {
    require_jetstream(bus)?;
    // An account that may not tidy up can still sweep.
    let _ = remove_expired(bus);
    let mut discovery = Discovery::new(bus, program, say)?;
    discovery.wait_for(Some(1), |_| true)?;
    let job = SweepJob {
        scenario: ScenarioText::new(sweep.name(), sweep.template.text()),
        plan: sweep.plan.clone(),
    };
    let mut ranges = Ranges::new(sweep.len());
    // A sweep needs more than one set of streams only if this process is held up past their lease.
    while !ranges.is_done() {
        let id = unique_id();
        let mut askers = bus.subscribe(&job_subject(&id))?;
        let mut dispatch = Dispatch::open(bus, &id, &mut ranges, say)?;
        discovery.announce(id);
        while !dispatch.ranges.is_done() && !dispatch.expired {
            discovery.update(Duration::ZERO);
            while let Some(asker) = askers.next::<String>(Duration::ZERO) {
                bus.send(&asker, &job);
            }
            bus.allowed()?;
            dispatch.round(&discovery)?;
            // Even a round without results gives `take` its turn to stop the sweep.
            if take(Vec::new()).is_break() {
                return Ok(());
            }
            while let Some(RangeResult { runs, trials, .. }) = dispatch.ranges.pop() {
                let failed = |why| format!("{} could not be run: {why}", sweep.describe(&runs));
                if take(trials.map_err(failed).map_err(ClusterError::Failed)?).is_break() {
                    return Ok(());
                }
            }
        }
    }
    Ok(())
}

struct Dispatch<'a> {
    work: Queue<'a>,
    results: Queue<'a>,
    _streams: [QueueStream<'a>; 2],
    joiner: Joiner,
    ranges: &'a mut Ranges<RangeResult>,
    /// Ranges that the server has not stored yet.
    unsent: VecDeque<Range<u64>>,
    /// When a result last came, or the queues were looked into for want of one.
    checked: Instant,
    /// When a pull last renewed the lease.
    renewed: Instant,
    /// Whether the last look missed a stream. A server that is catching up can miss one once.
    missed: bool,
    expired: bool,
    no_workers: WaitLimit<'a>,
    no_able_workers: WaitLimit<'a>,
    no_storing: WaitLimit<'a>,
    no_reading: WaitLimit<'a>,
}

impl<'a> Dispatch<'a> {
    fn open(
        bus: &'a Bus,
        id: &str,
        ranges: &'a mut Ranges<RangeResult>,
        say: Say<'a>,
    ) -> Result<Self, ClusterError> {
        // The small one is made first, since the other may take all the room that is left.
        let work = QueueStream::create(bus, work_queue(id), WORK_BYTES, None, say)?;
        let results = QueueStream::create(
            bus,
            result_queue(id),
            RESULT_BYTES,
            Some(long_wait(LEASE)),
            say,
        )?;
        Ok(Self {
            _streams: [work, results],
            work: Queue::open(bus, work_queue(id))?,
            results: Queue::open(bus, result_queue(id))?,
            joiner: Joiner::default(),
            unsent: ranges.unfinished().collect(),
            ranges,
            checked: Instant::now(),
            renewed: Instant::now(),
            missed: false,
            expired: false,
            no_workers: WaitLimit::new(ABSENCE, say),
            no_able_workers: WaitLimit::new(INABILITY, say),
            no_storing: WaitLimit::new(ABSENCE, say),
            no_reading: WaitLimit::new(ABSENCE, say),
        })
    }

    fn round(&mut self, discovery: &Discovery) -> Result<(), ClusterError> {
        self.no_workers.note(discovery.require_any())?;
        self.no_able_workers.note(discovery.require_able())?;
        let stored = self.hand_out(discovery);
        self.no_storing.note(stored)?;
        match self.collect() {
            Ok(true) => {
                self.checked = Instant::now();
                self.no_reading.note(Ok(()))
            }
            Err(denial @ ClusterError::Denied(_)) => Err(denial),
            // The queues' state tells more than a failed pull does.
            _ if self.checked.elapsed() > ACK_WAIT => self.check_queues(),
            _ => Ok(()),
        }
    }

    fn hand_out(&mut self, discovery: &Discovery) -> Result<(), ClusterError> {
        let workers = discovery.present().count();
        let threads = discovery
            .present()
            .map(|worker| worker.threads)
            .max()
            .unwrap_or(1);
        self.unsent
            .extend(std::iter::from_fn(|| self.ranges.cut(workers, threads)));
        while let Some(range) = self.unsent.front() {
            self.work.push(range, || false)?;
            self.unsent.pop_front();
        }
        Ok(())
    }

    /// Takes in a piece of a result, and returns whether there was one.
    fn collect(&mut self) -> Result<bool, ClusterError> {
        let asked = Instant::now();
        // A pull that is refused fails at once, and must not be repeated at full speed.
        let pulled = (self.results.pull(ROUND)).inspect_err(|_| std::thread::sleep(ROUND))?;
        self.renewed = asked;
        let Some(delivery) = pulled else {
            return Ok(false);
        };
        if let Some(result) = self.joiner.add::<RangeResult>(delivery.payload()) {
            let runs = result.runs.clone();
            let took = result.took;
            self.ranges.finish(&runs, result, took);
        }
        delivery.answer(AckKind::Ack);
        Ok(true)
    }

    /// Finds out why no result comes.
    fn check_queues(&mut self) -> Result<(), ClusterError> {
        let states = (self.work.state()).and_then(|work| Ok((work, self.results.state()?)));
        self.checked = Instant::now();
        let missed_before = std::mem::take(&mut self.missed);
        let finding = match states {
            Ok((QueueState::Gone, _) | (_, QueueState::Gone)) => {
                self.missed = true;
                self.expired = self.renewed.elapsed() > long_wait(LEASE) - ACK_WAIT;
                if missed_before && !self.expired {
                    let why = "the server has lost this sweep's streams; to survive a restart, it must keep its JetStream store";
                    return Err(ClusterError::Failed(why.to_owned()));
                }
                return Ok(());
            }
            Ok((_, QueueState::Holding)) => Err(ClusterError::Failed(
                "results wait on the NATS server, but do not arrive; the link to it may be too slow"
                    .to_owned(),
            )),
            // A server that crashed may have lost what it had not yet written.
            Ok((QueueState::Empty, QueueState::Empty)) if self.unsent.is_empty() => {
                self.unsent.extend(self.ranges.unfinished());
                Ok(())
            }
            states => states.map(drop),
        };
        self.no_reading.note(finding)
    }
}
