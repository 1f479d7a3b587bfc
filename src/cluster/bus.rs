//! A connection to core NATS, for blocking code.

use std::fmt::Display;
use std::marker::PhantomData;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, Subscriber};
use futures_util::future::{Either, select};
use futures_util::{FutureExt, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

use super::complaints::Complaints;
use super::pieces::{Joiner, split};
use super::{Access, ClusterError, SILENCE, cannot};

pub(crate) struct Bus {
    pub(super) client: Client,
    /// Where the server is, without secrets.
    pub address: String,
    complaints: Arc<Complaints>,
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
        let complaints = Arc::new(Complaints::new(address.clone(), warn));
        Ok(Self {
            client: runtime.handle().block_on(access.connect(&complaints))?,
            address,
            complaints,
            runtime,
        })
    }

    pub(super) fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Fails if the server has denied something since this was last asked.
    pub(super) fn allowed(&self) -> Result<(), ClusterError> {
        let denial = self.complaints.take_denial();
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
            match select(pin!(future), pin!(self.complaints.denied())).await {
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
        Background(self.runtime.spawn(future))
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
        })
    }

    pub(super) fn listen<T>(&self, subject: &str) -> Result<Listener<'_, T>, ClusterError> {
        Ok(Listener {
            subscription: self.subscribe(subject)?,
            joiner: Joiner::default(),
            message: PhantomData,
        })
    }
}

/// [`Bus::send`] for background tasks.
pub(super) async fn send(client: &Client, subject: &str, message: &impl Serialize) {
    for piece in split(message, client.max_payload()) {
        let _ = client.publish(subject.to_owned(), piece.into()).await;
    }
}

/// A background task, which ends when this is dropped.
pub(super) struct Background(JoinHandle<()>);

impl Drop for Background {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// A subscriber that blocking code can read and drop.
pub(super) struct Subscription<'a> {
    bus: &'a Bus,
    subscriber: Option<Subscriber>,
}

impl Subscription<'_> {
    /// The next payload, if it comes within `longest`.
    pub fn next(&mut self, longest: Duration) -> Option<Vec<u8>> {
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

/// The messages that [`Bus::send`] sends to one subject.
pub(super) struct Listener<'a, T> {
    subscription: Subscription<'a>,
    joiner: Joiner,
    message: PhantomData<T>,
}

impl<T: DeserializeOwned> Listener<'_, T> {
    /// The next message, unless nothing comes for `longest`.
    pub fn next(&mut self, longest: Duration) -> Option<T> {
        std::iter::from_fn(|| self.subscription.next(longest))
            .find_map(|payload| self.joiner.add(&payload))
    }
}
