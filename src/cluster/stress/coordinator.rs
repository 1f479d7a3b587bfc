//! The coordinator's side of a real-clock run. It performs no part itself.

use std::time::Instant;

use super::{BEAT, Beat, Cue, Invitation, Layout, News, Phase, RESEND, Subjects, invitations};
use crate::cluster::bus::Inbox;
use crate::cluster::roll::Roll;
use crate::cluster::{Bus, ClusterError, SILENCE, Say, Script, unique_id};
use crate::engine::{Ending, Pulse, Sheet};
use crate::lock::BuyersConfig;
use crate::report::{Host, Report};
use crate::run::{self, Every, Guard, Options, Progress, Tally};
use crate::scenario::{Scenario, ScenarioError};

/// The timeout of buyers that have none of their own.
const TIMEOUT: &str = "5s";
/// Messages name a part in 16 bits.
const MAX_PARTS: usize = 1 << 16;

/// Runs a scenario on `workers` workers, or else on all that are free.
pub(crate) fn coordinate(
    bus: &Bus,
    scenario: &Scenario,
    workers: Option<usize>,
    options: &Options,
    say: Say,
) -> Result<Report, ClusterError> {
    let began = Instant::now();
    let (scenario, seed) = (with_timeouts(scenario)?, scenario.seed());
    let workers = Roll::new(bus, say)?.muster(workers, |worker| !worker.busy)?;
    let offered = workers
        .iter()
        .map(|worker| worker.threads)
        .chain(options.threads.map(usize::from));
    let threads = offered.fold(MAX_PARTS / workers.len(), usize::min).max(1);
    let layout = Layout {
        workers: workers.len(),
        threads,
    };
    let run = Subjects(unique_id());
    let news = bus.listen(&run.news())?;
    for (index, worker) in workers.iter().enumerate() {
        let invitation = Invitation {
            run: run.clone(),
            script: Script::new(&scenario),
            seed,
            layout,
            worker: index,
        };
        bus.send(&invitations(&worker.id), &invitation);
    }
    let members = workers
        .into_iter()
        .map(|worker| Member::new(worker.name))
        .collect();
    let mut coordinator = Coordinator {
        bus,
        run,
        news,
        members,
        phase: Phase::Gathering,
        cues: Every::new(BEAT),
        troubles: Vec::new(),
        denial: None,
    };

    coordinator.gather()?;
    coordinator.watch(&scenario, options);
    let mut tally = coordinator.merge();
    coordinator.audit(&mut tally);
    let peak_memory = coordinator
        .members
        .iter()
        .filter_map(|it| it.beat.as_ref()?.peak_memory)
        .max();
    let host = Host {
        wall: began.elapsed().as_secs_f64(),
        threads: layout.parts(),
        peak_memory,
    };
    Ok(run::report(&scenario, seed, tally, host)?
        .cut_short(std::mem::take(&mut coordinator.troubles)))
}

/// The scenario with a timeout for every crowd of buyers, since core NATS may drop a message.
fn with_timeouts(scenario: &Scenario) -> Result<Scenario, ScenarioError> {
    let crowds = scenario
        .spec()
        .buyers
        .iter()
        .enumerate()
        .filter(|(_, crowd)| crowd.timeout.is_none());
    // A name goes before an index, and a crowd may be named like another's index.
    let key = |(index, crowd): (usize, &BuyersConfig)| match &crowd.name {
        Some(name) => toml_edit::Key::new(name).to_string(),
        None => index.to_string(),
    };
    scenario.with(
        &crowds
            .map(|crowd| (format!("buyers.{}.timeout", key(crowd)), TIMEOUT.to_owned()))
            .collect::<Vec<_>>(),
    )
}

/// What is known of one worker.
struct Member {
    name: String,
    heard: Instant,
    lost: bool,
    beat: Option<Beat>,
    tally: Option<Tally>,
    audit: Option<Sheet>,
}

impl Member {
    fn new(name: String) -> Self {
        Self {
            name,
            heard: Instant::now(),
            lost: false,
            beat: None,
            tally: None,
            audit: None,
        }
    }
}

struct Coordinator<'a> {
    bus: &'a Bus,
    run: Subjects,
    news: Inbox<'a, (usize, News)>,
    members: Vec<Member>,
    phase: Phase,
    cues: Every,
    /// Why the report is partial.
    troubles: Vec<String>,
    /// What the server has forbidden this coordinator.
    denial: Option<ClusterError>,
}

impl Coordinator<'_> {
    fn gather(&mut self) -> Result<(), ClusterError> {
        while self.denial.is_none() && !self.all(|member| member.beat.is_some()) {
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
        self.enter(Phase::Running);
        Ok(())
    }

    /// Follows the run until every worker that is left has sent its tally.
    fn watch(&mut self, scenario: &Scenario, options: &Options) {
        let (mut guard, mut shown) = (Guard::new(options.limits), Every::new(2 * BEAT));
        while !self.all(|member| member.tally.is_some()) {
            self.round();
            let failed = |member: &Member| {
                member
                    .tally
                    .as_ref()
                    .is_some_and(|it| it.ending != Ending::Finished)
            };
            if self.members.iter().any(failed) {
                self.enter(Phase::Halting);
            } else if self.all(|member| member.beat.as_ref().is_some_and(|beat| beat.clients_done))
            {
                self.enter(Phase::Finishing);
            }
            if shown.is_due() {
                guard
                    .check()
                    .into_iter()
                    .for_each(|cut| self.give_up(cut.to_string()));
                let pulses = self
                    .members
                    .iter()
                    .filter_map(|member| Some(member.beat.as_ref()?.pulse.clone()));
                if let Some(show) = options.progress {
                    show(Progress::new(
                        scenario,
                        pulses.fold(Pulse::default(), Pulse::merge),
                    ));
                }
            }
        }
    }

    fn merge(&mut self) -> Tally {
        let tallies = self
            .members
            .iter_mut()
            .filter_map(|member| member.tally.take());
        // With no tally at all, the report still says who was lost.
        tallies.reduce(Tally::merge).unwrap_or_else(Tally::halted)
    }

    fn audit(&mut self, tally: &mut Tally) {
        let receipts = Cue::Audit(std::mem::take(&mut tally.receipts));
        let mut resend = Every::new(RESEND);
        while !self.all(|member| member.audit.is_some()) {
            if resend.is_due() {
                self.bus.send(&self.run.cues(), &receipts);
            }
            self.round();
        }
        self.members
            .iter_mut()
            .filter_map(|member| member.audit.take())
            .for_each(|it| tally.sheet.merge(it));
    }

    /// Whether this holds for every worker that is not lost.
    fn all(&self, holds: impl Fn(&Member) -> bool) -> bool {
        self.members
            .iter()
            .all(|member| member.lost || holds(member))
    }

    /// Repeats the phase if that is due, takes in news, and notices silence.
    fn round(&mut self) {
        if self.cues.is_due() {
            self.cue();
        }
        if let Err(denial) = self.bus.allowed() {
            self.give_up(denial.to_string());
            self.denial.get_or_insert(denial);
        }
        let mut longest = BEAT / 2;
        while let Some((worker, news)) = self.news.next(std::mem::take(&mut longest)) {
            self.hear(worker, news);
        }
        let is_silent = |member: &&mut Member| !member.lost && member.heard.elapsed() > SILENCE;
        if let Some(member) = self.members.iter_mut().find(is_silent) {
            member.lost = true;
            let trouble = format!(
                "worker {} was lost, with its tallies and ledgers",
                member.name
            );
            self.give_up(trouble);
        }
    }

    fn hear(&mut self, worker: usize, news: News) {
        let Some(member) = self.members.get_mut(worker).filter(|member| !member.lost) else {
            return;
        };
        member.heard = Instant::now();
        match news {
            News::Tally(tally) => member.tally = Some(tally),
            News::Audit(sheet) => member.audit = Some(sheet),
            News::Beat(beat) => {
                let trouble = beat
                    .trouble
                    .as_ref()
                    .map(|why| format!("worker {} left the run ({why})", member.name));
                member.beat = Some(beat);
                trouble
                    .into_iter()
                    .for_each(|trouble| self.give_up(trouble));
            }
        }
    }

    fn give_up(&mut self, trouble: String) {
        if !self.troubles.contains(&trouble) {
            self.troubles.push(trouble);
        }
        self.enter(Phase::Halting);
    }

    fn enter(&mut self, phase: Phase) {
        if phase > self.phase {
            self.phase = phase;
            self.cue();
        }
    }

    fn cue(&self) {
        self.bus.send(&self.run.cues(), &Cue::Phase(self.phase));
    }
}

impl Drop for Coordinator<'_> {
    fn drop(&mut self) {
        self.enter(Phase::Over);
        self.bus.flush();
    }
}
