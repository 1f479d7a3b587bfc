//! A worker: answers the roll call, and takes sweeps and runs until it is stopped.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use async_nats::{Client, Subscriber};
use futures_util::StreamExt;

use super::roll::{self, Call, Presence, RELEASE};
use super::sweep::Shift;
use super::{Bus, ClusterError, SILENCE, Say, stress, unique_id};
use crate::run::{Guard, Options};

/// How long an idle worker waits for an invitation before it looks for other work.
const GLANCE: Duration = Duration::from_millis(20);

/// Works until `options.limits` has an interrupt. Work that fails is told of, and ends only itself.
pub(crate) fn work(bus: &Bus, name: &str, options: &Options, say: Say) -> Result<(), ClusterError> {
    let me = Presence {
        release: RELEASE.to_owned(),
        id: unique_id(),
        name: name.to_owned(),
        threads: options.threads(),
        busy: false,
    };
    let mut invitations = bus.listen(&stress::invitations(&me.id))?;
    let busy = Arc::new(AtomicBool::new(false));
    let (heard, calls) = mpsc::channel();
    let roll_calls = bus.subscribe(roll::SUBJECT)?.detach();
    let _answering = bus.spawn(answer(
        bus.client.clone(),
        roll_calls,
        me.clone(),
        Arc::clone(&busy),
        heard,
    ));
    bus.flush();
    say(&format!(
        "worker {name} is ready at {}, with {} threads",
        bus.address, me.threads
    ));

    let mut worker = Worker {
        bus,
        name,
        options,
        say,
        shifts: BTreeMap::new(),
        refused: BTreeSet::new(),
    };
    while !options.limits.is_interrupted() {
        calls
            .try_iter()
            .for_each(|(call, when)| worker.hear(call, when));
        let worked = worker.take_turns(&busy);
        busy.store(worked, Ordering::SeqCst);
        if let Some(invitation) = invitations.next(if worked { Duration::ZERO } else { GLANCE }) {
            busy.store(true, Ordering::SeqCst);
            if let Err(error) = stress::take_part(bus, &invitation, options.limits, say) {
                say(&format!("left the run: {error}"));
            }
            busy.store(false, Ordering::SeqCst);
        }
    }
    bus.flush();
    Ok(())
}

/// Answers every roll call, however busy the worker is, and passes it on.
async fn answer(
    client: Client,
    mut calls: Subscriber,
    mut me: Presence,
    busy: Arc<AtomicBool>,
    heard: mpsc::Sender<(Call, Instant)>,
) {
    while let Some(message) = calls.next().await {
        if let (Ok(call), Some(reply)) = (serde_json::from_slice(&message.payload), message.reply) {
            me.busy = busy.load(Ordering::SeqCst);
            let _ = heard.send((call, Instant::now()));
            let _ = client.publish(reply, roll::to_json(&me).into()).await;
        }
    }
}

struct Worker<'a> {
    bus: &'a Bus,
    name: &'a str,
    options: &'a Options<'a>,
    say: Say<'a>,
    /// The sweeps under way, each with when it last called. One that was not joined has no shift.
    shifts: BTreeMap<String, (Instant, Option<Shift<'a>>)>,
    /// The releases whose coordinators have been turned away.
    refused: BTreeSet<String>,
}

impl Worker<'_> {
    fn hear(&mut self, call: Call, when: Instant) {
        if call.release != RELEASE {
            let text = format!(
                "refused a coordinator that runs parlor {}; this is {RELEASE}",
                call.release
            );
            if self.refused.insert(call.release) {
                (self.say)(&text);
            }
        } else if let Some(sweep) = call.sweep {
            self.shifts.entry(sweep).or_insert((when, None)).0 = when;
        }
    }

    /// Takes one range from each sweep, so that none starves. Returns whether there was any.
    fn take_turns(&mut self, busy: &AtomicBool) -> bool {
        self.shifts
            .retain(|_, (heard, _)| heard.elapsed() < SILENCE);
        let mut worked = false;
        for (id, (heard, shift)) in &mut self.shifts {
            if shift.is_none() && heard.elapsed() < SILENCE / 5 {
                *shift = Shift::join(self.bus, id)
                    .inspect_err(|error| (self.say)(&format!("cannot join sweep {id}: {error}")))
                    .ok();
                shift
                    .iter()
                    .for_each(|_| (self.say)(&format!("joined sweep {id}")));
            }
            let Some(shift) = shift else { continue };
            match shift.take_range(
                self.name,
                self.options.threads(),
                busy,
                &mut Guard::new(self.options.limits),
            ) {
                Ok(took) => worked |= took,
                Err(error) => (self.say)(&format!("gave a range of sweep {id} back: {error}")),
            }
        }
        worked
    }
}
