//! A JetStream work queue: each message is delivered until someone acknowledges it.

use std::time::Duration;

use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::context::ConsumerInfoErrorKind;
use async_nats::jetstream::stream::{Config, RetentionPolicy};
use async_nats::jetstream::{self, AckKind, Context, Message};
use futures_util::StreamExt;
use serde::Serialize;
use serde_json::Value;

use super::pieces::split;
use super::{Bus, ClusterError};

/// How long a delivery may go without an acknowledgment or a sign of progress.
pub(super) const ACK_WAIT: Duration = Duration::from_secs(3);
const CONSUMER: &str = "takers";

pub(super) struct Queue<'a> {
    bus: &'a Bus,
    context: Context,
    consumer: PullConsumer,
    name: String,
    _removal: Option<Removal<'a>>,
}

impl<'a> Queue<'a> {
    /// Fails unless the server has JetStream, and lets this account use it.
    pub fn require_jetstream(bus: &Bus) -> Result<(), ClusterError> {
        // Not `Context::query_account`, which cannot read the answer of a server before 2.10.
        let info = async {
            let reply = bus.client.request("$JS.API.INFO", "".into()).await;
            let reply = reply.map_err(|error| error.to_string())?;
            let info: Value = serde_json::from_slice(&reply.payload).unwrap_or_default();
            info["error"]["description"]
                .as_str()
                .map_or(Ok(()), |why| Err(why.to_owned()))
        };
        bus.attempt("use JetStream", info).map_err(|error| {
            ClusterError::Failed(format!(
                "{error}; a sweep needs it, so start the server with `nats-server -js`"
            ))
        })
    }

    /// Makes a queue on disk, so that it survives the server's restart. Dropping this removes it.
    pub fn create(bus: &'a Bus, name: String) -> Result<Self, ClusterError> {
        let stream = Config {
            name: name.clone(),
            subjects: vec![subject(&name)],
            retention: RetentionPolicy::WorkQueue,
            ..Config::default()
        };
        let consumer = pull::Config {
            durable_name: Some(CONSUMER.to_owned()),
            ack_wait: ACK_WAIT,
            ..pull::Config::default()
        };
        let stream = bus.attempt("create a JetStream stream", async {
            context(bus).create_stream(stream).await
        })?;
        let removal = Removal {
            bus,
            name: name.clone(),
        };
        bus.attempt(
            "create a JetStream consumer",
            stream.create_consumer(consumer),
        )?;
        Ok(Self {
            _removal: Some(removal),
            ..Self::open(bus, name)?
        })
    }

    pub fn open(bus: &'a Bus, name: String) -> Result<Self, ClusterError> {
        let (context, consumer) = bus.attempt("open a JetStream queue", async {
            let context = context(bus);
            context
                .get_consumer_from_stream(CONSUMER, &name)
                .await
                .map(|consumer| (context, consumer))
        })?;
        Ok(Self {
            bus,
            context,
            consumer,
            name,
            _removal: None,
        })
    }

    /// Returns once the server has stored the message, in as many pieces as it needs.
    pub fn push(&self, message: &impl Serialize) -> Result<(), ClusterError> {
        split(message, self.bus.client.max_payload())
            .into_iter()
            .try_for_each(|piece| {
                let stored = async {
                    self.context
                        .publish(subject(&self.name), piece.into())
                        .await?
                        .await
                };
                self.bus
                    .attempt("store a message in JetStream", stored)
                    .map(drop)
            })
    }

    /// The next piece, if one comes within `longest`. A server that is away gives none.
    pub fn pull(&self, longest: Duration) -> Option<Delivery<'a>> {
        let next = async {
            self.consumer
                .batch()
                .max_messages(1)
                .expires(longest)
                .messages()
                .await
                .ok()?
                .next()
                .await?
                .ok()
        };
        let message = self.bus.wait(longest + Duration::from_secs(1), next)??;
        Some(Delivery {
            bus: self.bus,
            message,
        })
    }

    /// Whether the server says that it has no such queue.
    pub fn is_gone(&self) -> bool {
        let info = self.bus.wait(ACK_WAIT / 4, self.consumer.get_info());
        let kind = info.and_then(Result::err).map(|error| error.kind());
        matches!(
            kind,
            Some(ConsumerInfoErrorKind::NotFound | ConsumerInfoErrorKind::StreamNotFound)
        )
    }

    /// Whether the server says that it holds no message.
    pub fn is_empty(&self) -> bool {
        let info = self
            .bus
            .attempt("ask about a queue", self.consumer.get_info());
        info.is_ok_and(|info| info.num_pending == 0 && info.num_ack_pending == 0)
    }
}

/// Must be called within the runtime, since it spawns a task.
fn context(bus: &Bus) -> Context {
    jetstream::new(bus.client.clone())
}

fn subject(queue: &str) -> String {
    format!("parlor.queue.{queue}")
}

/// Deletes a stream when dropped.
struct Removal<'a> {
    bus: &'a Bus,
    name: String,
}

impl Drop for Removal<'_> {
    fn drop(&mut self) {
        // If the server is gone, so is the only way to reach the stream.
        let _ = self.bus.attempt("delete a stream", async {
            context(self.bus).delete_stream(&self.name).await
        });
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

    /// If the answer is lost, the message is delivered again, which every reader tolerates.
    pub fn answer(&self, answer: AckKind) {
        self.bus.wait(ACK_WAIT, self.message.ack_with(answer));
    }
}
