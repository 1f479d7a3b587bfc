//! The roll call, by which coordinators find workers and workers hear of sweeps.
//!
//! Its two messages are JSON and only ever gain fields, so that any two releases can tell each
//! other what they are. All other messages pass only within one release.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::bus::Subscription;
use super::{Bus, ClusterError, SILENCE, Say};
use crate::run::Every;

pub(super) const SUBJECT: &str = "parlor.roll-call";
pub(super) const RELEASE: &str = env!("CARGO_PKG_VERSION");

const CALL_EVERY: Duration = Duration::from_millis(250);
/// How long to wait for enough workers to answer.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Call {
    pub release: String,
    /// The sweep that wants workers, if the caller has one.
    pub sweep: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Presence {
    pub release: String,
    pub id: String,
    pub name: String,
    pub threads: usize,
    pub busy: bool,
}

/// A coordinator's view of the workers.
pub(super) struct Roll<'a> {
    bus: &'a Bus,
    say: Say<'a>,
    sweep: Option<String>,
    reply_to: String,
    replies: Subscription<'a>,
    calls: Every,
    heard: BTreeMap<String, (Presence, Instant)>,
}

impl<'a> Roll<'a> {
    pub fn new(bus: &'a Bus, say: Say<'a>) -> Result<Self, ClusterError> {
        let reply_to = bus.client.new_inbox();
        Ok(Self {
            bus,
            say,
            sweep: None,
            replies: bus.subscribe(&reply_to)?,
            reply_to,
            calls: Every::new(CALL_EVERY),
            heard: BTreeMap::new(),
        })
    }

    /// Has every call from now on tell of this sweep.
    pub fn announce(&mut self, sweep: String) {
        (self.sweep, self.calls) = (Some(sweep), Every::new(CALL_EVERY));
    }

    /// Calls the roll if that is due, and takes the answers that come within `longest`.
    pub fn update(&mut self, mut longest: Duration) {
        if self.calls.is_due() {
            let call = to_json(&Call {
                release: RELEASE.to_owned(),
                sweep: self.sweep.clone(),
            });
            self.bus.wait(
                CALL_EVERY,
                self.bus
                    .client
                    .publish_with_reply(SUBJECT, self.reply_to.clone(), call.into()),
            );
        }
        while let Some(reply) = self.replies.next(std::mem::take(&mut longest)) {
            let Ok(worker) = serde_json::from_slice::<Presence>(&reply) else {
                continue;
            };
            if worker.release != RELEASE && !self.heard.contains_key(&worker.id) {
                (self.say)(&format!(
                    "worker {} runs parlor {}, and this is {RELEASE}; releases cannot work together",
                    worker.name, worker.release
                ));
            }
            self.heard
                .insert(worker.id.clone(), (worker, Instant::now()));
        }
    }

    /// The workers of this release that answered lately.
    pub fn present(&self) -> impl Iterator<Item = &Presence> {
        let recent = self
            .heard
            .values()
            .filter(|(_, heard)| heard.elapsed() < SILENCE);
        recent
            .map(|(worker, _)| worker)
            .filter(|worker| worker.release == RELEASE)
    }

    /// Waits until `wanted` workers that `fit` have answered, or else for all that answer one call.
    pub fn muster(
        &mut self,
        wanted: Option<usize>,
        fit: impl Fn(&Presence) -> bool,
    ) -> Result<Vec<Presence>, ClusterError> {
        let began = Instant::now();
        loop {
            self.update(CALL_EVERY / 5);
            let found: Vec<_> = self
                .present()
                .filter(|it| fit(it))
                .take(wanted.unwrap_or(usize::MAX))
                .cloned()
                .collect();
            if wanted.map_or(!found.is_empty() && began.elapsed() >= CALL_EVERY, |it| {
                it == found.len()
            }) {
                return Ok(found);
            }
            if began.elapsed() >= PATIENCE {
                return Err(self.shortage(wanted.unwrap_or(1), found.len()));
            }
        }
    }

    fn shortage(&self, wanted: usize, found: usize) -> ClusterError {
        let address = &self.bus.address;
        let what = match (self.heard.len(), self.present().count()) {
            (0, _) => format!("no workers answer at {address}"),
            (_, 0) => format!("no workers of release {RELEASE} answer at {address}"),
            (_, all) => format!(
                "this needs {wanted} free workers, and {found} of the {all} at {address} are free"
            ),
        };
        ClusterError::Failed(format!(
            "{what}; start one with `parlor worker --nats {address}`"
        ))
    }
}

pub(super) fn to_json(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).expect("the roll call's messages are plain structs")
}
