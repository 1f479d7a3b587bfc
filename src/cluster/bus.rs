//! A connection to NATS, for blocking code.

use std::fmt::Display;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, Subscriber, jetstream};
use futures_util::future::{Either, select};
use futures_util::{FutureExt, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;

use super::pieces::{Joiner, split};
use super::server_errors::ServerErrors;
use super::{Access, ClusterError, SILENCE, cannot};

/// A background task, which ends when this is dropped.
pub(super) type Background = JoinSet<()>;

pub(crate) struct Bus {
    pub(super) client: Client,
    pub(super) jetstream: jetstream::Context,
    /// Where the server is, without secrets.
    pub address: String,
    errors: Arc<ServerErrors>,
    runtime: Runtime,
}

impl Bus {
    /// `warn` is given each error that the server sends.
    pub fn connect(access: &Access, warn: fn(&str)) -> Result<Self, ClusterError> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("parlor-nats")
            .enable_all()
            .build();
        let runtime = runtime.map_err(cannot("start a thread"))?;
        let address = access.address()?;
        let errors = Arc::new(ServerErrors::new(address.clone(), warn));
        let connect = access.connect(Arc::clone(&errors));
        let client = runtime.handle().block_on(connect)?;
        let jetstream = {
            // Making a context spawns a task.
            let _runtime = runtime.enter();
            jetstream::new(client.clone())
        };
        Ok(Self {
            client,
            jetstream,
            address,
            errors,
            runtime,
        })
    }

    pub(super) fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Fails if the server has denied something since this was last asked.
    pub(super) fn allowed(&self) -> Result<(), ClusterError> {
        let denial = self.errors.take_denial();
        denial.map_or(Ok(()), |words| Err(ClusterError::Denied(words)))
    }

    /// Waits for `future`, for `longest` at most.
    pub(super) fn wait<T>(&self, longest: Duration, future: impl Future<Output = T>) -> Option<T> {
        // `Runtime::block_on` would add a copy of the scheduler: see `engine::block_on`.
        self.runtime
            .handle()
            .block_on(async { tokio::time::timeout(longest, future).await.ok() })
    }

    /// Like [`wait`](Self::wait), but fails as soon as the server denies something, since a request
    /// that is denied gets no answer.
    pub(super) fn ask<T>(
        &self,
        longest: Duration,
        future: impl Future<Output = T>,
    ) -> Result<Option<T>, ClusterError> {
        // Within the runtime, since dropping the future may spawn a task.
        let race = async {
            match select(pin!(future), pin!(self.errors.denied())).await {
                Either::Left((answer, _)) => Some(answer),
                Either::Right(_) => None,
            }
        };
        match self.wait(longest, race).flatten() {
            None => self.allowed().map(|()| None),
            answer => Ok(answer),
        }
    }

    /// Does something that needs the server. `action` completes "cannot ...".
    pub(super) fn attempt<T, E: Display>(
        &self,
        action: &str,
        future: impl Future<Output = Result<T, E>>,
    ) -> Result<T, ClusterError> {
        if let Some(outcome) = self.ask(SILENCE, future)? {
            return outcome.map_err(cannot(action));
        }
        let address = &self.address;
        Err(cannot(action)(if self.is_connected() {
            let seconds = SILENCE.as_secs();
            format!(
                "no answer in {seconds} s through {address}; a server may be down, or the link too slow"
            )
        } else {
            format!("the NATS server at {address} does not answer")
        }))
    }

    /// Runs `future` in the background until the result is dropped.
    pub(super) fn spawn(&self, future: impl Future<Output = ()> + Send + 'static) -> Background {
        let mut task = JoinSet::new();
        task.spawn_on(future, self.runtime.handle());
        task
    }

    /// Sends a message of any size, at most once. Whatever matters is repeated until it is heard,
    /// so a failure here is only one more lost message.
    pub(super) fn send(&self, subject: &str, message: &impl Serialize) {
        self.wait(SILENCE, send(&self.client, subject, message));
    }

    /// Waits until the server has all that was sent.
    pub(super) fn flush(&self) {
        self.wait(Duration::from_secs(1), self.client.flush());
    }

    pub(super) fn subscribe(&self, subject: &str) -> Result<Subscription<'_>, ClusterError> {
        let subscriber = self.attempt("subscribe", self.client.subscribe(subject.to_owned()))?;
        Ok(Subscription {
            bus: self,
            subscriber: Some(subscriber),
            joiner: Joiner::default(),
        })
    }
}

/// [`Bus::send`] for background tasks.
pub(super) async fn send(client: &Client, subject: &str, message: &impl Serialize) {
    for piece in split(message, client.max_payload()) {
        let _ = client.publish(subject.to_owned(), piece.into()).await;
    }
}

/// A subscriber that blocking code can read and drop.
pub(super) struct Subscription<'a> {
    bus: &'a Bus,
    subscriber: Option<Subscriber>,
    joiner: Joiner,
}

impl Subscription<'_> {
    /// The next message from [`Bus::send`], unless nothing comes for `longest`.
    pub fn next<T: DeserializeOwned>(&mut self, longest: Duration) -> Option<T> {
        loop {
            let piece = self.next_payload(longest)?;
            if let Some(message) = self.joiner.add(&piece) {
                return Some(message);
            }
        }
    }

    /// The next payload, if it comes within `longest`.
    pub fn next_payload(&mut self, longest: Duration) -> Option<Vec<u8>> {
        let next = self.subscriber.as_mut()?.next();
        // A timeout of zero would still wait for tokio's next millisecond.
        let message = if longest.is_zero() {
            next.now_or_never()
        } else {
            self.bus.wait(longest, next)
        };
        message.flatten().map(|message| message.payload.into())
    }

    /// The subscriber, for a background task.
    pub fn detach(mut self) -> Subscriber {
        self.subscriber
            .take()
            .expect("only detaching and dropping take it")
    }
}

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        // Dropping a subscriber spawns the task that unsubscribes.
        let _runtime = self.bus.runtime.enter();
        self.subscriber = None;
    }
}
