//! A JetStream work queue: each message is delivered until someone acknowledges it.

use std::error::Error;
use std::pin::pin;
use std::time::{Duration, Instant};

use async_nats::jetstream::consumer::{Info, PullConsumer};
use async_nats::jetstream::context::{ConsumerInfoError, ConsumerInfoErrorKind, PublishError};
use async_nats::jetstream::{self, AckKind, Message};
use futures_util::future::select;
use futures_util::{FutureExt, StreamExt};
use serde::Serialize;

use super::bus::Background;
use super::pieces::split;
use super::stream::{ACK_WAIT, CONSUMER, subject};
use super::{Bus, ClusterError, cannot};

const STORE: &str = "add to JetStream's store";
/// How long a writer waits before it tries a full queue again.
const BACKOFF: Duration = Duration::from_millis(100);
/// How long a stream may be without a leader after a server has died.
const ELECTION: Duration = Duration::from_secs(20);

/// What the server says of a queue.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum QueueState {
    Gone,
    Empty,
    /// The queue has messages that are not acknowledged.
    Holding,
}

pub(super) struct Queue<'a> {
    bus: &'a Bus,
    consumer: PullConsumer,
    name: String,
}

impl<'a> Queue<'a> {
    pub fn open(bus: &'a Bus, name: String) -> Result<Self, ClusterError> {
        let consumer = bus.jetstream.get_consumer_from_stream(CONSUMER, &name);
        Ok(Self {
            bus,
            consumer: bus.attempt("open a JetStream queue", consumer)?,
            name,
        })
    }

    /// Returns once the server has stored the message, in as many pieces as it needs. For as long
    /// as it `may_wait`, it waits for the reader of a full queue, or for a cluster's election.
    pub fn push(
        &self,
        message: &impl Serialize,
        may_wait: impl Fn() -> bool,
    ) -> Result<(), ClusterError> {
        split(message, self.bus.client.max_payload())
            .iter()
            .try_for_each(|piece| self.store(piece, &may_wait))
    }

    fn store(&self, piece: &[u8], may_wait: impl Fn() -> bool) -> Result<(), ClusterError> {
        let began = Instant::now();
        loop {
            let (error, may_pass) = match self.bus.attempt(STORE, self.offer(piece)) {
                Ok(None) => return Ok(()),
                // Only the words tell a full queue from a full disk: they share an error code.
                Ok(Some(refusal)) => (cannot(STORE)(&refusal), refusal.contains("maximum bytes")),
                Err(silence @ ClusterError::Failed(_)) => (silence, began.elapsed() < ELECTION),
                Err(denial) => (denial, false),
            };
            if !(may_pass && may_wait()) {
                return Err(error);
            }
            std::thread::sleep(BACKOFF);
        }
    }

    /// Gives the server's words if it refuses the piece.
    async fn offer(&self, piece: &[u8]) -> Result<Option<String>, PublishError> {
        let subject = subject(&self.name);
        let payload = piece.to_vec().into();
        let sent = self.bus.jetstream.publish(subject, payload);
        let Err(error) = sent.await?.await else {
            return Ok(None);
        };
        let refusal = error
            .source()
            .filter(|cause| cause.is::<jetstream::Error>());
        refusal.map(|cause| Some(cause.to_string())).ok_or(error)
    }

    /// The next piece, if the server has one within `longest`. It may take longer to arrive.
    pub fn pull(&self, longest: Duration) -> Result<Option<Delivery<'a>>, ClusterError> {
        let next = async {
            let batch = self.consumer.batch().max_messages(1).expires(longest);
            batch.messages().await?.next().await.transpose()
        };
        // The server may leave a pull from a deleted queue unanswered.
        let deletion = async {
            loop {
                tokio::time::sleep(ACK_WAIT / 4).await;
                if let Ok(QueueState::Gone) = QueueState::of(self.consumer.get_info().await) {
                    return Err(format!("stream {} is gone", self.name).into());
                }
            }
        };
        let first = async { select(pin!(next), pin!(deletion)).await.factor_first().0 };
        let message = self.bus.attempt("read from JetStream", first)?;
        Ok(message.map(|message| Delivery {
            bus: self.bus,
            message,
        }))
    }

    pub fn state(&self) -> Result<QueueState, ClusterError> {
        let state = self.consumer.get_info().map(QueueState::of);
        let action = format!("reach the JetStream stream {}", self.name);
        self.bus.attempt(&action, state)
    }

    /// Whether the server says that it has no such queue. It is not given long to say so.
    pub fn is_gone(&self) -> bool {
        let info = self.bus.wait(ACK_WAIT / 4, self.consumer.get_info());
        info.is_some_and(|info| matches!(QueueState::of(info), Ok(QueueState::Gone)))
    }
}

impl QueueState {
    pub fn of(info: Result<Info, ConsumerInfoError>) -> Result<Self, ConsumerInfoError> {
        use ConsumerInfoErrorKind::{NotFound, StreamNotFound};
        match info {
            Ok(info) if info.num_pending == 0 && info.num_ack_pending == 0 => Ok(Self::Empty),
            Ok(_) => Ok(Self::Holding),
            Err(error) if matches!(error.kind(), NotFound | StreamNotFound) => Ok(Self::Gone),
            Err(error) => Err(error),
        }
    }
}

pub(super) struct Delivery<'a> {
    bus: &'a Bus,
    message: Message,
}

impl Delivery<'_> {
    pub fn payload(&self) -> &[u8] {
        &self.message.payload
    }

    /// How often it has been delivered, this time included.
    pub fn count(&self) -> i64 {
        self.message.info().map_or(1, |info| info.delivered)
    }

    /// Keeps it from being delivered again, until the result is dropped.
    pub fn hold(&self) -> Background {
        let message = self.message.clone();
        self.bus.spawn(async move {
            loop {
                tokio::time::sleep(ACK_WAIT / 4).await;
                let _ = message.ack_with(AckKind::Progress).await;
            }
        })
    }

    /// If the answer is lost, the message is delivered again, which every reader tolerates.
    pub fn answer(&self, answer: AckKind) {
        self.bus.wait(ACK_WAIT, self.message.ack_with(answer));
    }
}
