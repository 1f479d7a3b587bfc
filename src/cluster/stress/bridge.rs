//! Carries the firm's messages between this worker's threads and those of the others.

use std::sync::Arc;

use async_nats::{Client, Subject};
use futures_util::StreamExt;
use futures_util::stream::select_all;
use rustc_hash::FxHashMap;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{Assignment, Subjects};
use crate::cluster::bus::{Background, Subscription};
use crate::cluster::pieces::encode;
use crate::cluster::{Bus, ClusterError};
use crate::engine::{Batch, BatchChannel, BatchSender, Stopwatch, ThreadHandle};
use crate::models::lock::Firm;
use crate::run::Threads;
use crate::value::NEVER;

/// No request or reply takes more bytes than this when encoded.
const LARGEST_MESSAGE: usize = 128;

type Outgoing = (Subject, Vec<u8>);

/// A worker's subscriptions to the firm's traffic. What arrives waits until it is opened.
pub(super) struct Bridge<'a> {
    bus: &'a Bus,
    assignment: &'a Assignment,
    shards: usize,
    /// Each with the thread that it is for.
    subscriptions: Vec<(usize, Subscription<'a>)>,
}

impl<'a> Bridge<'a> {
    pub fn subscribe(
        bus: &'a Bus,
        assignment: &'a Assignment,
        shards: usize,
    ) -> Result<Self, ClusterError> {
        let Assignment {
            run,
            placement,
            worker,
            ..
        } = assignment;
        let subjects = (0..shards).map(|shard| (shard % placement.all_threads(), run.shard(shard)));
        let subjects =
            subjects.chain((0..placement.all_threads()).map(|thread| (thread, run.thread(thread))));
        let ours = subjects.filter(|(thread, _)| thread % placement.workers == *worker);
        let subscriptions = ours.map(|(thread, subject)| Ok((thread, bus.subscribe(&subject)?)));
        Ok(Self {
            bus,
            assignment,
            shards,
            subscriptions: subscriptions.collect::<Result<_, ClusterError>>()?,
        })
    }

    /// Links this worker's threads to all threads, until the background tasks are dropped.
    pub fn open(self, stopwatch: &Stopwatch) -> (Threads, [Background; 2]) {
        let Assignment {
            run,
            placement,
            worker,
            ..
        } = self.assignment;
        let (outbox, outgoing) = unbounded_channel();
        let most = (self.bus.client.max_payload() / LARGEST_MESSAGE).max(1);
        let (mut senders, mut locals) = (Vec::new(), Vec::new());
        for thread in 0..placement.all_threads() {
            if thread % placement.workers == *worker {
                let handle =
                    ThreadHandle::new(thread, placement.all_threads(), Some(stopwatch.clone()));
                let (sender, inbox) = BatchChannel::entrance(&handle.signal);
                senders.push(sender);
                locals.push((handle, inbox));
            } else {
                senders.push(remote_sender(
                    run,
                    thread,
                    (thread..self.shards).step_by(placement.all_threads()),
                    most,
                    outbox.clone(),
                ));
            }
        }
        let senders: Arc<[BatchSender<Firm>]> = senders.into();
        let endpoints = locals
            .into_iter()
            .map(|(handle, inbox)| (handle, Some(BatchChannel::new(inbox, Arc::clone(&senders)))));
        let endpoints = endpoints.collect();

        let incoming = self
            .subscriptions
            .into_iter()
            .map(|(thread, it)| it.detach().map(move |message| (thread, message)));
        let stopwatch = stopwatch.clone();
        let receive = select_all(incoming).for_each(move |(thread, message)| {
            if let Ok((requests, replies)) = postcard::from_bytes(&message.payload) {
                senders[thread](arrive(Batch { requests, replies }, &stopwatch));
            }
            std::future::ready(())
        });
        (
            endpoints,
            [
                self.bus.spawn(receive),
                self.bus.spawn(publish(self.bus.client.clone(), outgoing)),
            ],
        )
    }
}

/// The sender to a thread on another worker, which hosts `shards`. A payload holds `most` messages at
/// most. Encoding happens on the sender's thread, so that it scales with the threads.
fn remote_sender(
    run: &Subjects,
    thread: usize,
    shards: impl Iterator<Item = usize>,
    most: usize,
    outbox: UnboundedSender<Outgoing>,
) -> BatchSender<Firm> {
    let replies_to = Subject::from(run.thread(thread));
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
