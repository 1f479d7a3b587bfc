//! The coordinator's side of a real-clock run. It runs no thread itself.

use std::time::Instant;

use super::traffic::has_stalled;
use super::{
    Assignment, CoordinatorMessage, HEARTBEAT, Heartbeat, RESEND, RunPhase, WorkerMessage,
    assignments, to_coordinator, to_workers,
};
use crate::cluster::bus::Subscription;
use crate::cluster::discovery::{Discovery, WorkerInfo};
use crate::cluster::{Bus, ClusterError, SILENCE, Say, ScenarioText, unique_id};
use crate::engine::{Ending, RunStats, Snapshot, Stats};
use crate::report::Report;
use crate::run::{self, Every, LimitGuard, Options, Progress};
use crate::scenario::Scenario;

/// Messages name a thread in 16 bits.
const MAX_THREADS: usize = 1 << 16;

/// Runs a scenario on `workers` workers, or else on all that are free.
pub(crate) fn coordinate(
    bus: &Bus,
    scenario: &Scenario,
    workers: Option<usize>,
    options: &Options,
    say: Say,
) -> Result<Report, ClusterError> {
    let began = Instant::now();
    let seed = scenario.seed();
    let workers =
        Discovery::new(bus, scenario.program(), say)?.wait_for(workers, |worker| !worker.busy)?;
    let offered = workers.iter().map(|worker| worker.threads);
    let bounds = offered.chain(options.threads.map(usize::from));
    let threads_each = bounds.fold(MAX_THREADS / workers.len(), usize::min).max(1);
    let threads = workers.len() * threads_each;
    let names = Vec::from_iter(workers.iter().map(|worker| worker.name.clone()));
    let run = unique_id();
    let inbox = bus.subscribe(&to_coordinator(&run))?;
    for (index, worker) in workers.iter().enumerate() {
        let assignment = Assignment {
            run: run.clone(),
            scenario: ScenarioText::new(scenario.name(), scenario.text()),
            seed,
            is_watched: options.is_watched,
            workers: names.clone(),
            threads,
            worker: index,
        };
        bus.send(&assignments(&worker.id), &assignment);
    }
    let mut coordinator = Coordinator {
        bus,
        run,
        inbox,
        members: workers.into_iter().map(Member::new).collect(),
        phase: RunPhase::Gathering,
        repeats: Every::new(HEARTBEAT),
        troubles: Vec::new(),
        denial: None,
    };

    coordinator.gather()?;
    coordinator.monitor(scenario, options);
    let mut shown = coordinator.last_stats_of_lost_workers();
    let results = coordinator
        .members
        .iter_mut()
        .filter_map(|member| member.result.take());
    let mut result = scenario.system.merge(results);
    coordinator.audit(&mut result);
    if options.is_watched {
        // What a lost worker had counted has been shown already, and a counter must never fall.
        shown.merge(result.stats.clone());
        options.show_end(&shown);
    }
    let peaks = coordinator
        .heartbeats()
        .filter_map(|heartbeat| heartbeat.peak_memory);
    let mut report = run::report(scenario, seed, result.stats, began, threads)?;
    report.host.peak_memory = peaks.max();
    Ok(report.cut_short(&coordinator.troubles))
}

/// What is known of one worker.
struct Member {
    name: String,
    heard: Instant,
    lost: bool,
    heartbeat: Option<Heartbeat>,
    result: Option<RunStats>,
    audit: Option<Stats>,
}

impl Member {
    fn new(worker: WorkerInfo) -> Self {
        Self {
            name: worker.name,
            heard: Instant::now(),
            lost: false,
            heartbeat: None,
            result: None,
            audit: None,
        }
    }
}

struct Coordinator<'a> {
    bus: &'a Bus,
    run: String,
    inbox: Subscription<'a>,
    members: Vec<Member>,
    phase: RunPhase,
    repeats: Every,
    /// Why the report is partial.
    troubles: Vec<String>,
    /// What the server has forbidden this coordinator.
    denial: Option<ClusterError>,
}

impl Coordinator<'_> {
    fn gather(&mut self) -> Result<(), ClusterError> {
        while self.denial.is_none() && !self.all(|member| member.heartbeat.is_some()) {
            self.round();
        }
        if let Some(denial) = self.denial.take() {
            return Err(denial);
        }
        if let Some(absent) = self.members.iter().find(|member| member.lost) {
            return Err(ClusterError::Failed(format!(
                "worker {} did not join the run; it may have other work, or its output may say why",
                absent.name
            )));
        }
        self.enter(RunPhase::Running);
        Ok(())
    }

    /// Follows the run until every worker that is left has sent its result.
    fn monitor(&mut self, scenario: &Scenario, options: &Options) {
        let mut guard = LimitGuard::new(options.limits);
        let mut shown = Every::new(2 * HEARTBEAT);
        while !self.all(|member| member.result.is_some()) {
            self.round();
            let mut results = self
                .members
                .iter()
                .filter_map(|member| member.result.as_ref());
            // After a stall, halting would keep the other workers from naming their waiting clients.
            if self.phase != RunPhase::Stalled
                && results.any(|result| result.stats.ending != Ending::Finished)
            {
                self.enter(RunPhase::Halting);
            } else if self.all(|member| {
                member
                    .heartbeat
                    .iter()
                    .any(|heartbeat| heartbeat.clients_done)
            }) {
                self.enter(RunPhase::Finishing);
            } else if self.has_stalled() {
                self.enter(RunPhase::Stalled);
            }
            if shown.is_due() {
                if let Some(cut) = guard.check() {
                    self.give_up(cut.to_string());
                }
                if let Some(show) = options.progress {
                    let snapshots = self
                        .heartbeats()
                        .map(|heartbeat| heartbeat.snapshot.clone());
                    let snapshot = snapshots.fold(Snapshot::default(), Snapshot::merge);
                    show(Progress::new(scenario, snapshot));
                }
            }
        }
    }

    fn has_stalled(&self) -> bool {
        let members = self.members.iter();
        let idle: Option<Vec<_>> = members
            .map(|member| member.heartbeat.as_ref()?.idle.as_ref())
            .collect();
        idle.is_some_and(|idle| has_stalled(&idle))
    }

    /// What the workers that sent no result had counted by their last heartbeats.
    fn last_stats_of_lost_workers(&self) -> Stats {
        let mut stats = Stats::default();
        for member in self.members.iter().filter(|member| member.result.is_none()) {
            if let Some(heartbeat) = &member.heartbeat {
                stats.merge(heartbeat.snapshot.stats.clone());
                stats.elapsed = stats.elapsed.max(heartbeat.snapshot.now);
            }
        }
        stats
    }

    fn audit(&mut self, result: &mut RunStats) {
        let evidence = CoordinatorMessage::Audit(std::mem::take(&mut result.evidence));
        let mut resend = Every::new(RESEND);
        while !self.all(|member| member.audit.is_some()) {
            if resend.is_due() {
                self.bus.send(&to_workers(&self.run), &evidence);
            }
            self.round();
        }
        for stats in self
            .members
            .iter_mut()
            .filter_map(|member| member.audit.take())
        {
            result.stats.merge(stats);
        }
    }

    /// The last heartbeat of each worker, lost or not.
    fn heartbeats(&self) -> impl Iterator<Item = &Heartbeat> {
        self.members
            .iter()
            .filter_map(|member| member.heartbeat.as_ref())
    }

    /// Whether this holds for every worker that is not lost.
    fn all(&self, holds: impl Fn(&Member) -> bool) -> bool {
        self.members
            .iter()
            .all(|member| member.lost || holds(member))
    }

    /// Repeats the phase if that is due, takes in news, and notices silence.
    fn round(&mut self) {
        if self.repeats.is_due() {
            self.send_phase();
        }
        if let Err(denial) = self.bus.allowed() {
            self.give_up(denial.to_string());
            self.denial.get_or_insert(denial);
        }
        let mut longest = HEARTBEAT / 2;
        while let Some((worker, news)) = self.inbox.next(std::mem::take(&mut longest)) {
            self.hear(worker, news);
        }
        let is_silent = |member: &&mut Member| !member.lost && member.heard.elapsed() > SILENCE;
        if let Some(member) = self.members.iter_mut().find(is_silent) {
            member.lost = true;
            let name = &member.name;
            let trouble = format!("worker {name} was lost, with its figures and its actors");
            self.give_up(trouble);
        }
    }

    fn hear(&mut self, worker: usize, news: WorkerMessage) {
        let Some(member) = self.members.get_mut(worker).filter(|member| !member.lost) else {
            return;
        };
        member.heard = Instant::now();
        match news {
            WorkerMessage::RunStats(result) => member.result = Some(result),
            WorkerMessage::Audit(stats) => member.audit = Some(stats),
            WorkerMessage::Heartbeat(heartbeat) => {
                if let Some(why) = &member.heartbeat.insert(heartbeat).trouble {
                    let trouble = format!("worker {} left the run ({why})", member.name);
                    self.give_up(trouble);
                }
            }
        }
    }

    fn give_up(&mut self, trouble: String) {
        if !self.troubles.contains(&trouble) {
            self.troubles.push(trouble);
        }
        self.enter(RunPhase::Halting);
    }

    fn enter(&mut self, phase: RunPhase) {
        if phase > self.phase {
            self.phase = phase;
            self.send_phase();
        }
    }

    fn send_phase(&self) {
        let phase = CoordinatorMessage::Phase(self.phase);
        self.bus.send(&to_workers(&self.run), &phase);
    }
}

impl Drop for Coordinator<'_> {
    fn drop(&mut self) {
        self.enter(RunPhase::Over);
        self.bus.flush();
    }
}
