//! A worker: answers discovery, and takes sweeps and runs until it is stopped.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use async_nats::{Client, Subscriber};
use futures_util::StreamExt;
use tokio::sync::watch;

use super::discovery::{self, Probe, WorkerInfo};
use super::release::release;
use super::sweep::{RangeTaken, SweepWorker, remove_expired};
use super::{Bus, ClusterError, SILENCE, Say, long_wait, stress, unique_id};
use crate::run::{Every, Options, release_memory};
use crate::scenario::Program;

/// How long an idle worker waits for an assignment before it looks for other work.
const IDLE_WAIT: Duration = Duration::from_millis(20);
/// How often an idle worker looks for streams that have expired.
const CLEANUP_EVERY: Duration = Duration::from_secs(10);

/// By sweep, what keeps this worker from it. Only discovery can tell its coordinator.
type Troubles = BTreeMap<String, String>;

/// Works until `options.limits` has an interrupt. Work that fails is told of, and ends only itself.
pub(crate) fn work(
    bus: &Bus,
    program: &'static Program,
    name: &str,
    options: &Options,
    say: Say,
) -> Result<(), ClusterError> {
    let me = WorkerInfo {
        release: release(program)?,
        id: unique_id(),
        name: name.to_owned(),
        threads: options.threads(),
        ..WorkerInfo::default()
    };
    // This comes first, since only the first denial is kept and this one ends the worker.
    let probes = bus.subscribe(discovery::SUBJECT)?;
    let mut assignments = bus.subscribe(&stress::assignments(&me.id))?;
    let busy = Arc::new(AtomicBool::new(false));
    let (heard, calls) = mpsc::channel();
    let (troubles, told) = watch::channel(Troubles::new());
    let _answering = bus.spawn(answer(
        bus.client.clone(),
        probes.detach(),
        me.clone(),
        Arc::clone(&busy),
        told,
        heard,
    ));
    bus.flush();
    say(&format!(
        "worker {name} is ready at {}, with {} thread{}",
        bus.address,
        me.threads,
        if me.threads == 1 { "" } else { "s" }
    ));

    let mut worker = Worker {
        bus,
        program,
        release: &me.release,
        name,
        options,
        say,
        busy: &busy,
        sweeps: BTreeMap::new(),
        troubles,
        cleanup: Some(Every::new(long_wait(CLEANUP_EVERY))),
        refused: BTreeSet::new(),
    };
    while !options.limits.is_interrupted() {
        for (call, when) in calls.try_iter() {
            worker.hear(call, when);
        }
        let worked = worker.take_turns();
        busy.store(worked, Ordering::SeqCst);
        if let Some(assignment) = assignments.next(if worked { Duration::ZERO } else { IDLE_WAIT })
        {
            busy.store(true, Ordering::SeqCst);
            if let Err(error) = stress::participate(bus, program, &assignment, options.limits, say)
            {
                say(&format!("left the run: {error}"));
            }
            release_memory();
            busy.store(false, Ordering::SeqCst);
        } else if worker.sweeps.is_empty() {
            worker.idle()?;
        }
    }
    bus.flush();
    Ok(())
}

/// Answers every probe, however busy the worker is, and passes it on.
async fn answer(
    client: Client,
    mut calls: Subscriber,
    mut me: WorkerInfo,
    busy: Arc<AtomicBool>,
    troubles: watch::Receiver<Troubles>,
    heard: mpsc::Sender<(Probe, Instant)>,
) {
    while let Some(message) = calls.next().await {
        let call = serde_json::from_slice::<Probe>(&message.payload);
        if let (Ok(call), Some(reply)) = (call, message.reply) {
            me.busy = busy.load(Ordering::SeqCst);
            me.trouble = (call.sweep.as_ref()).and_then(|id| troubles.borrow().get(id).cloned());
            let _ = heard.send((call, Instant::now()));
            let _ = client.publish(reply, discovery::to_json(&me).into()).await;
        }
    }
}

struct Worker<'a> {
    bus: &'a Bus,
    program: &'static Program,
    release: &'a str,
    name: &'a str,
    options: &'a Options<'a>,
    say: Say<'a>,
    busy: &'a AtomicBool,
    /// The sweeps under way.
    sweeps: BTreeMap<String, KnownSweep<'a>>,
    troubles: watch::Sender<Troubles>,
    /// There is none once the server has denied it.
    cleanup: Option<Every>,
    /// The builds whose coordinators have been turned away.
    refused: BTreeSet<String>,
}

/// A sweep that has called for workers.
struct KnownSweep<'a> {
    heard: Instant,
    /// There is none until it is joined.
    sweep_worker: Option<SweepWorker<'a>>,
    /// Whether the server forbids this worker something that it needs.
    denied: bool,
}

impl<'a> Worker<'a> {
    fn hear(&mut self, call: Probe, heard: Instant) {
        if call.release != self.release {
            let text = format!(
                "refused a coordinator that runs parlor {}; this is {}",
                call.release, self.release
            );
            if self.refused.insert(call.release) {
                (self.say)(&text);
            }
        } else if let Some(id) = call.sweep {
            let new = KnownSweep {
                heard,
                sweep_worker: None,
                denied: false,
            };
            self.sweeps.entry(id).or_insert(new).heard = heard;
        }
    }

    /// Takes one range from each sweep, so that none starves. Returns whether there was any.
    fn take_turns(&mut self) -> bool {
        let mut sweeps = std::mem::take(&mut self.sweeps);
        sweeps.retain(|_, sweep| sweep.heard.elapsed() < SILENCE);
        self.troubles
            .send_modify(|troubles| troubles.retain(|id, _| sweeps.contains_key(id)));
        let mut worked = false;
        for (id, sweep) in sweeps.iter_mut().filter(|(_, sweep)| !sweep.denied) {
            // A sweep that has stopped calling has most likely ended.
            if sweep.sweep_worker.is_none() && sweep.heard.elapsed() > SILENCE / 5 {
                continue;
            }
            let turn = self.take_turn(id, sweep);
            let trouble = match &turn {
                Ok(_) => sweep.sweep_worker.as_ref().and_then(SweepWorker::trouble),
                Err(error) => Some(error.to_string()),
            };
            self.report(id, trouble);
            match turn {
                Ok(RangeTaken::Idle) => {}
                Ok(RangeTaken::Worked) => worked = true,
                Ok(RangeTaken::GaveBack(why)) => {
                    (self.say)(&format!("gave a range of sweep {id} back: {why}"));
                }
                Err(error) => sweep.denied = matches!(error, ClusterError::Denied(_)),
            }
        }
        self.sweeps = sweeps;
        worked
    }

    fn take_turn(&self, id: &str, sweep: &mut KnownSweep<'a>) -> Result<RangeTaken, ClusterError> {
        let sweep_worker = match &mut sweep.sweep_worker {
            Some(sweep_worker) => sweep_worker,
            vacant => {
                let joined =
                    SweepWorker::join(self.bus, self.program, id, self.name, self.options)?;
                (self.say)(&format!("joined sweep {id}"));
                vacant.insert(joined)
            }
        };
        sweep_worker.take_range(self.busy)
    }

    /// Tells the user and the coordinator of a trouble with a sweep, or that it is over.
    fn report(&self, id: &str, trouble: Option<String>) {
        let known = self.troubles.borrow().get(id).cloned();
        if let Some(why) = trouble.as_ref().filter(|_| trouble != known) {
            (self.say)(&format!("cannot work on sweep {id}: {why}"));
        }
        self.troubles.send_modify(|troubles| {
            match trouble {
                Some(why) => troubles.insert(id.to_owned(), why),
                None => troubles.remove(id),
            };
        });
    }

    /// Removes expired streams now and then. Fails if this worker could never hear of any work.
    fn idle(&mut self) -> Result<(), ClusterError> {
        let mut allowed = self.bus.allowed();
        if allowed.is_ok()
            && self.bus.is_connected()
            && self.cleanup.as_mut().is_some_and(Every::is_due)
        {
            allowed = remove_expired(self.bus).inspect_err(|_| self.cleanup = None);
        }
        let blocks_discovery =
            |denial: &ClusterError| denial.to_string().contains(discovery::SUBJECT);
        allowed.err().filter(blocks_discovery).map_or(Ok(()), Err)
    }
}
