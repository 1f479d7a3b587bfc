//! Carries batches between this worker's threads and those of the others.

use std::sync::Arc;

use async_nats::{Client, Subject};
use futures_util::StreamExt;
use futures_util::stream::select_all;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::Assignment;
use crate::cluster::bus::{Background, Subscription};
use crate::cluster::{Bus, ClusterError};
use crate::engine::{BatchSender, Endpoint, ErasedBatch, Stopwatch, ThreadHandle};

/// A payload is the number of its channel, and then its batch.
type ChannelTag = [u8; size_of::<u16>()];

type Outgoing = (Subject, Vec<u8>);

/// A worker's subscriptions to its threads' messages. What arrives waits until it is opened.
pub(super) struct Bridge<'a> {
    bus: &'a Bus,
    assignment: &'a Assignment,
    /// Each with the thread that it is for.
    subscriptions: Vec<(usize, Subscription<'a>)>,
}

impl<'a> Bridge<'a> {
    pub fn subscribe(bus: &'a Bus, assignment: &'a Assignment) -> Result<Self, ClusterError> {
        let ours = (0..assignment.placement.all_threads()).filter(|&it| assignment.has(it));
        let subscribe = |thread| Ok((thread, bus.subscribe(&assignment.run.thread(thread))?));
        Ok(Self {
            bus,
            assignment,
            subscriptions: ours.map(subscribe).collect::<Result<_, ClusterError>>()?,
        })
    }

    /// Links this worker's threads to all threads, until the background tasks are dropped.
    pub fn open(self, channels: usize, stopwatch: Stopwatch) -> (Vec<Endpoint>, [Background; 2]) {
        let Self {
            bus,
            assignment,
            subscriptions,
        } = self;
        let (outbox, outgoing) = unbounded_channel();
        let (threads, mut endpoints) = (assignment.placement.all_threads(), Vec::new());
        let sender = |thread| {
            if !assignment.has(thread) {
                let subject = assignment.run.thread(thread).into();
                return remote_sender(subject, bus.client.max_payload(), outbox.clone());
            }
            let handle = ThreadHandle::new(thread, threads, Some(stopwatch.clone()));
            let (endpoint, sender) = Endpoint::new(handle, channels);
            endpoints.push(endpoint);
            sender
        };
        let senders: Arc<[_]> = (0..threads).map(sender).collect();
        endpoints
            .iter_mut()
            .for_each(|it| it.senders = Arc::clone(&senders));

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
