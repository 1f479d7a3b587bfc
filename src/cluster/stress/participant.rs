//! A worker's side of a real-clock run.

use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::bridge::{self, Bridge};
use super::{
    Assignment, CoordinatorMessage, HEARTBEAT, Heartbeat, RESEND, RunPhase, WorkerMessage,
    to_coordinator, to_workers,
};
use crate::cluster::bus::{Background, Subscription, send};
use crate::cluster::{Bus, ClusterError, SILENCE, Say};
use crate::engine::{Command, EvidenceSet, Stopwatch};
use crate::run::{self, Every, LimitGuard, Limits, Monitor, Options};
use crate::scenario::Program;

/// Runs this worker's threads of a run, and audits its shards.
pub(in crate::cluster) fn participate(
    bus: &Bus,
    program: &'static Program,
    assignment: &Assignment,
    limits: Limits,
    say: Say,
) -> Result<(), ClusterError> {
    let scenario = assignment.scenario.template(program)?.fill(&[])?;
    let mut coordinator = CoordinatorLink {
        inbox: bus.subscribe(&to_workers(&assignment.run))?,
        phase: RunPhase::Gathering,
        evidence: None,
        heard: Instant::now(),
    };
    let subscription = bridge::subscribe(bus, assignment)?;
    // The first stopwatch of a process calibrates, which must not delay this worker's start.
    Stopwatch::start();
    let (heartbeat, _beating) = heartbeat(bus, assignment);
    let id = &assignment.run;
    say(&format!("joined run {id} of {}", scenario.name()));
    while coordinator.phase == RunPhase::Gathering {
        coordinator.update(HEARTBEAT)?;
    }
    if coordinator.phase == RunPhase::Over {
        return Ok(());
    }

    let stopwatch = Stopwatch::start();
    let (bridge, endpoints) = Bridge::open(bus, assignment, subscription, stopwatch);
    let mut guard = LimitGuard::new(limits);
    let mut trouble = None;
    let setup = run::setup(
        &scenario,
        assignment.seed,
        true,
        &Options {
            is_watched: assignment.is_watched,
            ..Options::default()
        },
    );
    let direct = |monitor: &mut Monitor, clients_done| {
        let denial = bus.allowed().err().map(|error| error.to_string());
        if let Some(cause) = denial.or_else(|| bridge.traffic.lock().trouble()) {
            trouble.get_or_insert(cause);
            monitor.command(Command::Halt);
        }
        match coordinator.update(Duration::ZERO) {
            Ok(RunPhase::Gathering | RunPhase::Running) => {}
            Ok(RunPhase::Finishing) => monitor.command(Command::Finish),
            Ok(RunPhase::Stalled) => monitor.command(Command::Stall),
            Ok(RunPhase::Halting | RunPhase::Over) | Err(_) => monitor.command(Command::Halt),
        }
        heartbeat.send_modify(|heartbeat| {
            heartbeat.clients_done = clients_done;
            // The only worker of a run finds a stall by itself, as a local run does.
            if assignment.workers.len() > 1
                && let Some(counts) = bridge.traffic.lock().counts_if(|| monitor.is_stalled())
            {
                heartbeat.idle = Some(counts);
            }
            if let Some(snapshot) = monitor.snapshot() {
                heartbeat.snapshot = snapshot;
            }
        });
    };
    let finished = run::run_threads(&scenario, &setup, endpoints, &mut guard, direct);
    heartbeat.send_modify(|heartbeat| {
        heartbeat.clients_done = true;
        heartbeat.peak_memory = guard.peak_memory();
        let failure = finished.as_ref().err().map(ToString::to_string);
        let cut = guard.cut().map(|cut| cut.to_string());
        heartbeat.trouble = failure.or(trouble).or(cut);
    });
    let (result, audits) = run::merge(&scenario, finished.unwrap_or_default());
    let elapsed = result.stats.elapsed;

    let tell = |news: &WorkerMessage| bus.send(&to_coordinator(id), &(assignment.worker, news));
    tell(&WorkerMessage::Heartbeat(heartbeat.borrow().clone()));
    coordinator.repeat(&WorkerMessage::RunStats(result), tell, |coordinator| {
        coordinator.evidence.is_some()
    })?;
    let audit = |evidence| run::audit(&audits, &evidence, elapsed);
    let stats = coordinator.evidence.take().map(audit).unwrap_or_default();
    // The audit takes memory too.
    heartbeat.send_modify(|heartbeat| heartbeat.peak_memory = guard.peak_memory());
    tell(&WorkerMessage::Heartbeat(heartbeat.borrow().clone()));
    coordinator.heard = Instant::now();
    coordinator.repeat(&WorkerMessage::Audit(stats), tell, |_| false)
}

/// Tells the coordinator of this worker's state from the background, so that even a long audit is
/// not taken for a lost worker.
fn heartbeat(bus: &Bus, assignment: &Assignment) -> (watch::Sender<Heartbeat>, Background) {
    let (sender, state) = watch::channel(Heartbeat::default());
    let client = bus.client.clone();
    let worker = assignment.worker;
    let subject = to_coordinator(&assignment.run);
    let beating = bus.spawn(async move {
        loop {
            let news = WorkerMessage::Heartbeat(state.borrow().clone());
            send(&client, &subject, &(worker, news)).await;
            tokio::time::sleep(HEARTBEAT).await;
        }
    });
    (sender, beating)
}

/// What the coordinator has said.
struct CoordinatorLink<'a> {
    inbox: Subscription<'a>,
    phase: RunPhase,
    evidence: Option<EvidenceSet>,
    heard: Instant,
}

impl CoordinatorLink<'_> {
    /// Takes the messages that come within `longest`.
    fn update(&mut self, mut longest: Duration) -> Result<RunPhase, ClusterError> {
        while let Some(message) = self.inbox.next(std::mem::take(&mut longest)) {
            self.heard = Instant::now();
            match message {
                CoordinatorMessage::Phase(phase) => self.phase = self.phase.max(phase),
                CoordinatorMessage::Audit(evidence) => self.evidence = Some(evidence),
            }
        }
        if self.heard.elapsed() > SILENCE {
            return Err(ClusterError::Failed(
                "its coordinator fell silent".to_owned(),
            ));
        }
        Ok(self.phase)
    }

    /// Tells `news` again and again, until it is `answered` or the run is over.
    fn repeat(
        &mut self,
        news: &WorkerMessage,
        tell: impl Fn(&WorkerMessage),
        answered: impl Fn(&Self) -> bool,
    ) -> Result<(), ClusterError> {
        let mut resend = Every::new(RESEND);
        while self.phase != RunPhase::Over && !answered(self) {
            if resend.is_due() {
                tell(news);
            }
            self.update(HEARTBEAT)?;
        }
        Ok(())
    }
}
