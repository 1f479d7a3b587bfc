//! Carries batches between this worker's threads and those of the others.

use std::sync::Arc;

use async_nats::{Client, Subject};
use futures_util::StreamExt;
use futures_util::stream::select_all;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{Assignment, to_thread};
use crate::cluster::bus::{Background, Subscription};
use crate::cluster::{Bus, ClusterError};
use crate::engine::{BatchSender, Endpoint, ErasedBatch, Stopwatch, ThreadHandle};

/// A payload is the number of its channel, and then its batch.
type ChannelTag = [u8; size_of::<u16>()];

type Outgoing = (Subject, Vec<u8>);

/// Each of a worker's threads, with the subscription to its messages.
type Subscriptions<'a> = Vec<(usize, Subscription<'a>)>;

/// What arrives waits until the bridge is [`open`].
pub(super) fn subscribe<'a>(
    bus: &'a Bus,
    assignment: &Assignment,
) -> Result<Subscriptions<'a>, ClusterError> {
    let ours = (0..assignment.threads).filter(|&it| assignment.has(it));
    let subscribe = |thread| Ok((thread, bus.subscribe(&to_thread(&assignment.run, thread))?));
    ours.map(subscribe).collect()
}

/// Links this worker's threads to all threads, until the background tasks are dropped.
pub(super) fn open(
    bus: &Bus,
    assignment: &Assignment,
    subscriptions: Subscriptions,
    channels: usize,
    stopwatch: Stopwatch,
) -> (Vec<Endpoint>, [Background; 2]) {
    let (outbox, outgoing) = unbounded_channel();
    let (threads, mut endpoints) = (assignment.threads, Vec::new());
    let sender = |thread| {
        if !assignment.has(thread) {
            let subject = to_thread(&assignment.run, thread).into();
            return remote_sender(subject, bus.client.max_payload(), outbox.clone());
        }
        let handle = ThreadHandle::new(thread, threads, Some(stopwatch.clone()));
        let (endpoint, sender) = Endpoint::new(handle, channels);
        endpoints.push(endpoint);
        sender
    };
    let senders: Arc<[_]> = (0..threads).map(sender).collect();
    for endpoint in &mut endpoints {
        endpoint.senders = Arc::clone(&senders);
    }

    let incoming = subscriptions
        .into_iter()
        .map(|(thread, it)| it.detach().map(move |message| (thread, message)));
    let receive = select_all(incoming).for_each(move |(thread, message)| {
        if let Some((&tag, batch)) = message.payload.split_first_chunk() {
            let batch = ErasedBatch::Encoded(batch.to_vec(), stopwatch.elapsed());
            senders[thread](u16::from_le_bytes(tag).into(), batch);
        }
        std::future::ready(())
    });
    let publish = publish(bus.client.clone(), outgoing);
    (endpoints, [bus.spawn(receive), bus.spawn(publish)])
}

/// The way to a thread on another worker. Encoding happens on the sender's thread, so that it
/// scales with the threads.
fn remote_sender(
    subject: Subject,
    max_payload: usize,
    outbox: UnboundedSender<Outgoing>,
) -> BatchSender {
    Arc::new(move |channel, batch| {
        let tag: ChannelTag = (channel as u16).to_le_bytes();
        for piece in batch.encode(max_payload.saturating_sub(tag.len())) {
            // The publisher ends only with the run.
            let _ = outbox.send((subject.clone(), [&tag[..], &piece].concat()));
        }
    })
}

async fn publish(client: Client, mut outgoing: UnboundedReceiver<Outgoing>) {
    while let Some((subject, payload)) = outgoing.recv().await {
        // A request that is lost here times out like any other.
        let _ = client.publish(subject, payload.into()).await;
    }
}
