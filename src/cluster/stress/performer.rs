//! A worker's side of a real-clock run.

use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::bridge::Bridge;
use super::{BEAT, Beat, Cue, Invitation, News, Phase, RESEND};
use crate::cluster::bus::{Background, Inbox, send};
use crate::cluster::{Bus, ClusterError, SILENCE, Say};
use crate::engine::{Order, Stopwatch};
use crate::lock::Receipts;
use crate::run::{self, Every, Guard, Limits};

/// Performs this worker's parts of a run, and audits its shards.
pub(in crate::cluster) fn take_part(
    bus: &Bus,
    invitation: &Invitation,
    limits: Limits,
    say: Say,
) -> Result<(), ClusterError> {
    let scenario = invitation.script.read()?;
    let mut cues = Cues {
        inbox: bus.listen(&invitation.run.cues())?,
        phase: Phase::Gathering,
        receipts: None,
        heard: Instant::now(),
    };
    let bridge = Bridge::subscribe(bus, invitation, scenario.spec().firm.shards as usize)?;
    // The first stopwatch of a process calibrates, which must not delay this worker's start.
    Stopwatch::start();
    let (beat, _beating) = beat(bus, invitation);
    say(&format!(
        "joined run {} of {}",
        invitation.run.0,
        scenario.name()
    ));
    while cues.phase == Phase::Gathering {
        cues.update(BEAT)?;
    }
    if cues.phase == Phase::Over {
        return Ok(());
    }

    let (crew, _bridging) = bridge.open(&Stopwatch::start());
    let (mut guard, mut denial) = (Guard::new(limits), None);
    let setting = run::setting(&scenario, invitation.seed, true, None);
    let parts = run::perform(
        &scenario,
        &setting,
        crew,
        &mut guard,
        |watch, clients_done| {
            if let Err(error) = bus.allowed() {
                denial.get_or_insert(error.to_string());
                watch.order(Order::Halt);
            }
            match cues.update(Duration::ZERO) {
                Ok(Phase::Gathering | Phase::Running) => {}
                Ok(Phase::Finishing) => watch.order(Order::Finish),
                Ok(Phase::Halting | Phase::Over) | Err(_) => watch.order(Order::Halt),
            }
            beat.send_modify(|beat| {
                beat.clients_done = clients_done;
                watch
                    .pulse()
                    .into_iter()
                    .for_each(|pulse| beat.pulse = pulse);
            });
        },
    );
    beat.send_modify(|beat| {
        beat.clients_done = true;
        beat.peak_memory = guard.peak_memory();
        let failure = parts.as_ref().err().map(ToString::to_string);
        beat.trouble = failure
            .or(denial)
            .or(guard.cut().map(|cut| cut.to_string()));
    });
    let (tally, books) = run::merge(parts.unwrap_or_default());
    let elapsed = tally.sheet.elapsed;

    let tell = |news: &News| bus.send(&invitation.run.news(), &(invitation.worker, news));
    tell(&News::Beat(beat.borrow().clone()));
    cues.repeat(&News::Tally(tally), tell, |cues| cues.receipts.is_some())?;
    let audit = |receipts| run::audit(&books, &receipts, elapsed);
    let sheet = cues.receipts.take().map(audit).unwrap_or_default();
    // The audit takes memory too.
    beat.send_modify(|beat| beat.peak_memory = guard.peak_memory());
    tell(&News::Beat(beat.borrow().clone()));
    cues.heard = Instant::now();
    cues.repeat(&News::Audit(sheet), tell, |_| false)
}

/// Tells the coordinator of this worker's state from the background, so that even a long audit is
/// not taken for a lost worker.
fn beat(bus: &Bus, invitation: &Invitation) -> (watch::Sender<Beat>, Background) {
    let (sender, state) = watch::channel(Beat::default());
    let (client, subject, worker) = (bus.client.clone(), invitation.run.news(), invitation.worker);
    let beating = bus.spawn(async move {
        loop {
            let news = News::Beat(state.borrow().clone());
            send(&client, &subject, &(worker, news)).await;
            tokio::time::sleep(BEAT).await;
        }
    });
    (sender, beating)
}

/// What the coordinator has said.
struct Cues<'a> {
    inbox: Inbox<'a, Cue>,
    phase: Phase,
    receipts: Option<Receipts>,
    heard: Instant,
}

impl Cues<'_> {
    /// Takes the cues that come within `longest`.
    fn update(&mut self, mut longest: Duration) -> Result<Phase, ClusterError> {
        while let Some(cue) = self.inbox.next(std::mem::take(&mut longest)) {
            self.heard = Instant::now();
            match cue {
                Cue::Phase(phase) => self.phase = self.phase.max(phase),
                Cue::Audit(receipts) => self.receipts = Some(receipts),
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
        news: &News,
        tell: impl Fn(&News),
        answered: impl Fn(&Self) -> bool,
    ) -> Result<(), ClusterError> {
        let mut resend = Every::new(RESEND);
        while self.phase != Phase::Over && !answered(self) {
            if resend.is_due() {
                tell(news);
            }
            self.update(BEAT)?;
        }
        Ok(())
    }
}
