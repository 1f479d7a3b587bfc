//! Discovery, by which coordinators find workers and workers hear of sweeps.
//!
//! Its two messages are JSON, so that two different builds can name each other to the user. All
//! other messages pass only within one build.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::bus::Subscription;
use super::release::release;
use super::{Bus, ClusterError, SILENCE, Say};
use crate::run::Every;
use crate::scenario::Program;

pub(super) const SUBJECT: &str = "parlor.roll-call";

const CALL_EVERY: Duration = Duration::from_millis(250);
/// How many calls a worker may miss. Time would not do: a coordinator that is held up makes none.
const MISSED: u128 = SILENCE.as_millis() / CALL_EVERY.as_millis();
/// How long to wait for enough workers to answer.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Probe {
    pub release: String,
    /// The sweep that wants workers, if the caller has one.
    pub sweep: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct WorkerInfo {
    pub release: String,
    pub id: String,
    pub name: String,
    pub threads: usize,
    pub busy: bool,
    /// What keeps it from working on the caller's sweep.
    pub trouble: Option<String>,
}

impl WorkerInfo {
    fn describe_trouble(&self) -> Option<String> {
        let trouble = self.trouble.as_ref()?;
        Some(format!("worker {} cannot work: {trouble}", self.name))
    }
}

/// A coordinator's view of the workers.
pub(super) struct Discovery<'a> {
    bus: &'a Bus,
    program: &'a Program,
    release: String,
    say: Say<'a>,
    sweep: Option<String>,
    reply_to: String,
    replies: Subscription<'a>,
    calls: Every,
    called: u128,
    /// Each worker's last answer, and how many calls had been made by then.
    heard: BTreeMap<String, (WorkerInfo, u128)>,
}

impl<'a> Discovery<'a> {
    pub fn new(bus: &'a Bus, program: &'a Program, say: Say<'a>) -> Result<Self, ClusterError> {
        let reply_to = bus.client.new_inbox();
        Ok(Self {
            bus,
            program,
            release: release(program)?,
            say,
            sweep: None,
            replies: bus.subscribe(&reply_to)?,
            reply_to,
            calls: Every::new(CALL_EVERY),
            called: 0,
            heard: BTreeMap::new(),
        })
    }

    /// Has every call from now on tell of this sweep.
    pub fn announce(&mut self, sweep: String) {
        self.sweep = Some(sweep);
        self.calls = Every::new(CALL_EVERY);
    }

    /// Sends a probe if that is due, and takes the answers that come within `longest`.
    pub fn update(&mut self, mut longest: Duration) {
        if self.calls.is_due() {
            self.called += 1;
            let call = to_json(&Probe {
                release: self.release.clone(),
                sweep: self.sweep.clone(),
            });
            let client = &self.bus.client;
            let reply_to = self.reply_to.clone();
            let publish = client.publish_with_reply(SUBJECT, reply_to, call.into());
            self.bus.wait(CALL_EVERY, publish);
        }
        while let Some(reply) = self.replies.next_payload(std::mem::take(&mut longest)) {
            let Ok(worker) = serde_json::from_slice::<WorkerInfo>(&reply) else {
                continue;
            };
            let before = self.heard.get(&worker.id).map(|(before, _)| before);
            if worker.release != self.release && before.is_none() {
                (self.say)(&format!(
                    "worker {} runs parlor {}, and this is {}; different builds cannot work together",
                    worker.name, worker.release, self.release
                ));
            }
            if before.is_none_or(|before| before.trouble.is_none())
                && let Some(text) = worker.describe_trouble()
            {
                (self.say)(&text);
            }
            self.heard.insert(worker.id.clone(), (worker, self.called));
        }
    }

    /// The workers of this release that answered lately.
    pub fn present(&self) -> impl Iterator<Item = &WorkerInfo> {
        self.heard.values().filter_map(|(worker, heard)| {
            (self.called - heard < MISSED && worker.release == self.release).then_some(worker)
        })
    }

    /// Fails if no worker is present.
    pub fn require_any(&self) -> Result<(), ClusterError> {
        let why = match self.present().next() {
            Some(_) => return Ok(()),
            None if self.bus.is_connected() => "no worker answers".to_owned(),
            None => format!("the NATS server at {} does not answer", self.bus.address),
        };
        Err(ClusterError::Failed(why))
    }

    /// Fails if there are workers, and all of them have trouble with the sweep.
    pub fn require_able(&self) -> Result<(), ClusterError> {
        let troubles: Option<Vec<_>> = self.present().map(WorkerInfo::describe_trouble).collect();
        match troubles.as_deref() {
            Some([first, ..]) => Err(ClusterError::Failed(format!(
                "every worker has trouble; {first}"
            ))),
            _ => Ok(()),
        }
    }

    /// Waits until `wanted` workers that `fit` have answered, or else for all that answer one call.
    pub fn wait_for(
        &mut self,
        wanted: Option<usize>,
        fit: impl Fn(&WorkerInfo) -> bool,
    ) -> Result<Vec<WorkerInfo>, ClusterError> {
        let began = Instant::now();
        loop {
            self.update(CALL_EVERY / 5);
            self.bus.allowed()?;
            let fitting = self.present().filter(|worker| fit(worker)).cloned();
            let found: Vec<_> = fitting.take(wanted.unwrap_or(usize::MAX)).collect();
            let is_enough = match wanted {
                Some(wanted) => found.len() == wanted,
                None => !found.is_empty() && began.elapsed() >= CALL_EVERY,
            };
            if is_enough {
                return Ok(found);
            }
            if began.elapsed() >= LONGEST_WAIT {
                return Err(self.shortage(wanted.unwrap_or(1), found.len()));
            }
        }
    }

    fn shortage(&self, wanted: usize, found: usize) -> ClusterError {
        let address = &self.bus.address;
        let what = match (self.heard.len(), self.present().count()) {
            (0, _) => format!("no workers answer at {address}"),
            (_, 0) => format!("no workers of build {} answer at {address}", self.release),
            (_, all) => format!(
                "this needs {wanted} free workers, and {found} of the {all} at {address} are free"
            ),
        };
        ClusterError::Failed(format!(
            "{what}; start one with `{} worker --nats {address}`",
            self.program.name
        ))
    }
}

pub(super) fn to_json(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).expect("discovery's messages are plain structs")
}
