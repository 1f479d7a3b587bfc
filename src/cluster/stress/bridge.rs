//! Carries the firm's messages between this worker's parts and those of the others.

use std::sync::Arc;

use async_nats::{Client, Subject};
use futures_util::StreamExt;
use futures_util::stream::select_all;
use rustc_hash::FxHashMap;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{Invitation, Subjects};
use crate::cluster::bus::{Background, Subscription};
use crate::cluster::pieces::encode;
use crate::cluster::{Bus, ClusterError};
use crate::engine::{Batch, Door, Link, Place, Stopwatch};
use crate::lock::Firm;
use crate::run::Crew;
use crate::value::NEVER;

/// No request or reply takes more bytes than this when encoded.
const LARGEST_MESSAGE: usize = 128;

type Outgoing = (Subject, Vec<u8>);

/// A worker's subscriptions to the firm's traffic. What arrives waits until it is opened.
pub(super) struct Bridge<'a> {
    bus: &'a Bus,
    invitation: &'a Invitation,
    shards: usize,
    /// Each with the part that it is for.
    subscriptions: Vec<(usize, Subscription<'a>)>,
}

impl<'a> Bridge<'a> {
    pub fn subscribe(
        bus: &'a Bus,
        invitation: &'a Invitation,
        shards: usize,
    ) -> Result<Self, ClusterError> {
        let Invitation {
            run,
            layout,
            worker,
            ..
        } = invitation;
        let subjects = (0..shards).map(|shard| (shard % layout.parts(), run.shard(shard)));
        let subjects = subjects.chain((0..layout.parts()).map(|part| (part, run.part(part))));
        let ours = subjects.filter(|(part, _)| part % layout.workers == *worker);
        let subscriptions = ours.map(|(part, subject)| Ok((part, bus.subscribe(&subject)?)));
        Ok(Self {
            bus,
            invitation,
            shards,
            subscriptions: subscriptions.collect::<Result<_, ClusterError>>()?,
        })
    }

    /// Links this worker's parts to all parts, until the background tasks are dropped.
    pub fn open(self, stopwatch: &Stopwatch) -> (Crew, [Background; 2]) {
        let Invitation {
            run,
            layout,
            worker,
            ..
        } = self.invitation;
        let (outbox, outgoing) = unbounded_channel();
        let most = (self.bus.client.max_payload() / LARGEST_MESSAGE).max(1);
        let (mut doors, mut locals) = (Vec::new(), Vec::new());
        for part in 0..layout.parts() {
            if part % layout.workers == *worker {
                let place = Place::new(part, layout.parts(), Some(stopwatch.clone()));
                let (door, inbox) = Link::entrance(&place.bell);
                doors.push(door);
                locals.push((place, inbox));
            } else {
                doors.push(remote_door(
                    run,
                    part,
                    (part..self.shards).step_by(layout.parts()),
                    most,
                    outbox.clone(),
                ));
            }
        }
        let doors: Arc<[Door<Firm>]> = doors.into();
        let crew = locals
            .into_iter()
            .map(|(place, inbox)| (place, Some(Link::new(inbox, Arc::clone(&doors)))));
        let crew = crew.collect();

        let incoming = self
            .subscriptions
            .into_iter()
            .map(|(part, it)| it.detach().map(move |message| (part, message)));
        let stopwatch = stopwatch.clone();
        let receive = select_all(incoming).for_each(move |(part, message)| {
            if let Ok((requests, replies)) = postcard::from_bytes(&message.payload) {
                doors[part](arrive(Batch { requests, replies }, &stopwatch));
            }
            std::future::ready(())
        });
        (
            crew,
            [
                self.bus.spawn(receive),
                self.bus.spawn(publish(self.bus.client.clone(), outgoing)),
            ],
        )
    }
}

/// The door to a part on another worker, which hosts `shards`. A payload holds `most` messages at
/// most. Encoding happens on the sender's thread, so that it scales with the threads.
fn remote_door(
    run: &Subjects,
    part: usize,
    shards: impl Iterator<Item = usize>,
    most: usize,
    outbox: UnboundedSender<Outgoing>,
) -> Door<Firm> {
    let replies_to = Subject::from(run.part(part));
    let shards: FxHashMap<_, _> = shards
        .map(|shard| (shard as u16, Subject::from(run.shard(shard))))
        .collect();
    Arc::new(
        move |Batch {
                  mut requests,
                  replies,
              }| {
            // The publisher ends only with the run.
            let send = |subject: &Subject, requests: &[_], replies: &[_]| {
                _ = outbox.send((subject.clone(), encode(&(requests, replies))))
            };
            requests.sort_by_key(|&(shard, _)| shard);
            for requests in requests
                .chunk_by(|a, b| a.0 == b.0)
                .flat_map(|same_shard| same_shard.chunks(most))
            {
                send(&shards[&requests[0].0], requests, &[]);
            }
            replies
                .chunks(most)
                .for_each(|replies| send(&replies_to, &[], replies));
        },
    )
}

/// Moves requests onto this worker's clock. They keep their spacing, and the time that they had left.
fn arrive(mut batch: Batch<Firm>, stopwatch: &Stopwatch) -> Batch<Firm> {
    let now = stopwatch.elapsed();
    let sent = batch.requests.iter().map(|(_, it)| it.arrived).max();
    let sent = sent.unwrap_or_default();
    for (_, envelope) in &mut batch.requests {
        if envelope.deadline != NEVER {
            envelope.deadline = now.saturating_add(envelope.deadline.saturating_sub(sent));
        }
        envelope.arrived = now.saturating_sub(sent - envelope.arrived);
    }
    batch
}

async fn publish(client: Client, mut outgoing: UnboundedReceiver<Outgoing>) {
    while let Some((subject, payload)) = outgoing.recv().await {
        // A request that is lost here times out like any other.
        let _ = client.publish(subject, payload.into()).await;
    }
}
