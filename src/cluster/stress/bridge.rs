//! Carries batches between this worker's threads and those of the others.

use std::sync::Arc;
use std::time::Duration;

use async_nats::{Client, Subject};
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::traffic::Traffic;
use super::{Assignment, to_bridge};
use crate::cluster::bus::{Background, Subscription};
use crate::cluster::{Bus, ClusterError};
use crate::engine::{BatchSender, Endpoint, ErasedBatch, Stopwatch, ThreadHandle};
use crate::run::Every;

/// How often a worker tells each other worker how many batches it has sent there. Without this, the
/// loss of the last batch would never show.
const KEEPALIVE: Duration = Duration::from_millis(500);
/// The most bytes that an encoded [`BatchHeader`] takes.
const HEADER_ROOM: usize = 32;

/// What a payload begins with. The rest is its batch.
#[derive(Serialize, Deserialize)]
struct BatchHeader {
    /// The worker that sent it.
    sender: usize,
    /// How many batches that worker had sent to this one before.
    sent_before: u64,
    /// The thread and the channel that the batch is for. A keepalive has no batch.
    target: Option<(usize, usize)>,
}

/// A batch on its way from a thread to the task that publishes it.
struct OutgoingBatch {
    thread: usize,
    channel: usize,
    bytes: Vec<u8>,
}

/// A bridge carries batches until it is dropped.
pub(super) struct Bridge {
    pub traffic: Arc<Mutex<Traffic>>,
    _tasks: [Background; 2],
}

/// What arrives waits until the bridge is [opened](Bridge::open).
pub(super) fn subscribe<'a>(
    bus: &'a Bus,
    assignment: &Assignment,
) -> Result<Subscription<'a>, ClusterError> {
    bus.subscribe(&to_bridge(&assignment.run, assignment.worker))
}

impl Bridge {
    /// Links this worker's threads to all threads, and gives the endpoint of each.
    pub fn open(
        bus: &Bus,
        assignment: &Assignment,
        subscription: Subscription,
        stopwatch: Stopwatch,
    ) -> (Self, Vec<Endpoint>) {
        let traffic = Arc::new(Mutex::new(Traffic::new(assignment)));
        let (outbox, outgoing) = unbounded_channel();
        let room = bus.client.max_payload().saturating_sub(HEADER_ROOM);
        let mut endpoints = Vec::new();
        let sender = |thread| {
            let worker = assignment.worker_of(thread);
            if worker != assignment.worker {
                return remote_sender(worker, thread, room, outbox.clone(), Arc::clone(&traffic));
            }
            let handle = ThreadHandle::new(thread, assignment.threads, Some(stopwatch.clone()));
            let (endpoint, sender) = Endpoint::new(handle);
            endpoints.push(endpoint);
            sender
        };
        let senders: Arc<[_]> = (0..assignment.threads).map(sender).collect();
        for endpoint in &mut endpoints {
            endpoint.senders = Arc::clone(&senders);
        }

        let counted = Arc::clone(&traffic);
        let receive = subscription.detach().for_each(move |message| {
            deliver(&message.payload, &senders, &stopwatch, &counted);
            std::future::ready(())
        });
        let publish = publish(bus.client.clone(), assignment.clone(), outgoing);
        let _tasks = [bus.spawn(receive), bus.spawn(publish)];
        (Self { traffic, _tasks }, endpoints)
    }
}

/// The way to a thread on another worker. Encoding happens on the sender's thread, so that it
/// scales with the threads.
fn remote_sender(
    worker: usize,
    thread: usize,
    room: usize,
    outbox: UnboundedSender<OutgoingBatch>,
    traffic: Arc<Mutex<Traffic>>,
) -> BatchSender {
    Arc::new(move |channel, batch| {
        for bytes in batch.encode(room) {
            traffic.lock().count_sent(worker);
            // The publisher ends only with the run.
            let _ = outbox.send(OutgoingBatch {
                thread,
                channel,
                bytes,
            });
        }
    })
}

fn deliver(
    payload: &[u8],
    senders: &[BatchSender],
    stopwatch: &Stopwatch,
    traffic: &Mutex<Traffic>,
) {
    let Ok((header, bytes)) = postcard::take_from_bytes::<BatchHeader>(payload) else {
        return;
    };
    traffic.lock().hear(header.sender, header.sent_before);
    if let Some((thread, channel)) = header.target
        && let Some(sender) = senders.get(thread)
    {
        sender(
            channel,
            ErasedBatch::Encoded(bytes.to_vec(), stopwatch.elapsed()),
        );
        // Only now, so that a thread never seems asleep with this batch counted as received.
        traffic.lock().count_received(header.sender);
    }
}

/// Numbers the batches for each worker, and publishes them in that order.
async fn publish(
    client: Client,
    assignment: Assignment,
    mut outgoing: UnboundedReceiver<OutgoingBatch>,
) {
    let workers = 0..assignment.workers.len();
    let subject = |worker| Subject::from(to_bridge(&assignment.run, worker));
    let subjects = Vec::from_iter(workers.clone().map(subject));
    let mut published = vec![0; workers.len()];
    let send = |worker: usize, sent_before, target, bytes: &[u8]| {
        let header = BatchHeader {
            sender: assignment.worker,
            sent_before,
            target,
        };
        let mut payload = postcard::to_stdvec(&header).expect("a header has only numbers");
        payload.extend_from_slice(bytes);
        client.publish(subjects[worker].clone(), payload.into())
    };
    let mut keepalives = Every::new(KEEPALIVE);
    // If publishing fails, the receiver finds a gap in the numbers, as after any other loss.
    loop {
        if keepalives.is_due() {
            for worker in workers.clone().filter(|&other| other != assignment.worker) {
                let _ = send(worker, published[worker], None, &[]).await;
            }
        }
        match tokio::time::timeout(KEEPALIVE, outgoing.recv()).await {
            Ok(Some(batch)) => {
                let worker = assignment.worker_of(batch.thread);
                let target = Some((batch.thread, batch.channel));
                let _ = send(worker, published[worker], target, &batch.bytes).await;
                published[worker] += 1;
            }
            Ok(None) => return,
            Err(_) => {}
        }
    }
}
