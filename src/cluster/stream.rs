//! The JetStream streams behind queues: making them, and removing them.

use std::time::Duration;

use async_nats::jetstream::consumer::pull;
use async_nats::jetstream::context::CreateStreamErrorKind;
use async_nats::jetstream::stream::{Config, DiscardPolicy, RetentionPolicy};
use serde_json::Value;

use super::pieces::LARGEST_PIECE;
use super::{Bus, ClusterError, Say, cannot};

/// How long a delivery may go without an acknowledgment or a sign of progress.
pub(super) const ACK_WAIT: Duration = Duration::from_secs(3);
pub(super) const CONSUMER: &str = "takers";
/// When a message expires, in case nobody is left to remove its stream.
const MAX_AGE: Duration = Duration::from_secs(3600);
/// A stream that holds two pieces can carry messages of any size.
const SMALLEST: i64 = 2 * LARGEST_PIECE as i64;

/// Fails unless the server has JetStream, and lets this account use it.
pub(super) fn require_jetstream(bus: &Bus) -> Result<(), ClusterError> {
    // Not `Context::query_account`, which cannot read the answer of a server before 2.10.
    let info = async {
        let advise = |why: &str| {
            format!("{why}; a sweep needs it, so start the server with `nats-server -js`")
        };
        let reply = bus.client.request("$JS.API.INFO", "".into()).await;
        let reply = reply.map_err(|error| advise(&error.to_string()))?;
        let info: Value = serde_json::from_slice(&reply.payload).unwrap_or_default();
        info["error"]["description"]
            .as_str()
            .map_or(Ok(()), |why| Err(advise(why)))
    };
    bus.attempt("use JetStream", info)
}

pub(super) fn subject(stream: &str) -> String {
    format!("parlor.queue.{stream}")
}

/// A stream with one consumer, on disk so that it survives a restart. Dropping this removes it.
pub(super) struct QueueStream<'a> {
    bus: &'a Bus,
    name: String,
}

impl<'a> QueueStream<'a> {
    /// The stream holds `bytes`, or fewer if the store is short of room. With a `lease`, the server drops
    /// the consumer once nobody has pulled from it for that long.
    pub fn create(
        bus: &'a Bus,
        name: String,
        bytes: i64,
        lease: Option<Duration>,
        say: Say,
    ) -> Result<Self, ClusterError> {
        // Three replicas outlive one server, but not every cluster or account can have them.
        let clustered = bus.client.server_info().cluster.is_some();
        match clustered.then(|| reserve(bus, &name, bytes, 3)) {
            None => reserve(bus, &name, bytes, 1)?,
            Some(Err(ClusterError::Failed(why))) => {
                reserve(bus, &name, bytes, 1)?;
                say(&format!(
                    "stream {name} has one replica, so the sweep depends on one server; with three, {why}"
                ));
            }
            Some(outcome) => outcome?,
        }
        let stream = Self { bus, name };
        let consumer = pull::Config {
            durable_name: Some(CONSUMER.to_owned()),
            ack_wait: ACK_WAIT,
            inactive_threshold: lease.unwrap_or_default(),
            ..pull::Config::default()
        };
        let create = bus
            .jetstream
            .create_consumer_on_stream(consumer, &stream.name);
        bus.attempt("create a JetStream consumer", create)?;
        Ok(stream)
    }
}

impl Drop for QueueStream<'_> {
    fn drop(&mut self) {
        let delete = self.bus.jetstream.delete_stream(&self.name);
        // If this fails, the stream is left to expire.
        let _ = self.bus.attempt("delete a stream", delete);
    }
}

/// Creates the largest stream, up to `bytes`, that the server agrees to.
fn reserve(bus: &Bus, name: &str, mut bytes: i64, replicas: usize) -> Result<(), ClusterError> {
    loop {
        let config = Config {
            name: name.to_owned(),
            subjects: vec![subject(name)],
            retention: RetentionPolicy::WorkQueue,
            max_bytes: bytes,
            // A full stream must hold up its writers, and lose nothing.
            discard: DiscardPolicy::New,
            max_age: MAX_AGE,
            num_replicas: replicas,
            ..Config::default()
        };
        let action = format!("reserve {} KiB in JetStream's store", bytes / 1024);
        let refusal = bus.attempt(&action, async {
            match bus.jetstream.create_stream(config).await {
                Ok(_) => Ok(None),
                Err(error) => match error.kind() {
                    CreateStreamErrorKind::JetStream(refusal) => Ok(Some(refusal)),
                    _ => Err(error),
                },
            }
        })?;
        match refusal {
            None => return Ok(()),
            Some(refusal) if bytes <= SMALLEST => return Err(cannot(&action)(refusal)),
            Some(_) => bytes = (bytes / 4).max(SMALLEST),
        }
    }
}
