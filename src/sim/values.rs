//! The plain values of the public side.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::{self, FailureKind};
use crate::value::{self, Nanos, YEAR};

/// Why a call or a visit did not succeed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// No reply came in time. The request may have been handled, or may be later.
    #[error("timed out")]
    TimedOut,
    /// The actor was down, or crashed before it replied. The request may have been handled.
    #[error("the actor crashed")]
    Crashed,
    /// A full mailbox, `max_wait`, a rate limit, a pool or a breaker turned the last attempt away. An earlier one may have
    /// been handled, if the caller retries.
    #[error("rejected")]
    Rejected,
    /// For your own code to return, as when a quorum is out of reach. No call fails with it.
    #[error("gave up")]
    GaveUp,
    /// The actor [answered with an error](super::Responder::fail).
    #[error("answered with an error")]
    Errored,
}

impl Failure {
    pub(super) fn of(failure: engine::Failure) -> Self {
        match failure.into() {
            FailureKind::Timeout => Self::TimedOut,
            FailureKind::Crash => Self::Crashed,
            FailureKind::Rejection => Self::Rejected,
            FailureKind::Error => Self::Errored,
        }
    }
}

/// A time, or a distribution of times, as scenarios write it: `"5ms"`, `"150ms..300ms"`, `"exp(5ms)"`.
///
/// Use it for a model's settings, and [draw](super::Task::draw) from it.
///
/// ```
/// # use parlor::sim::{self, *};
/// # struct Echo;
/// # impl Actor for Echo {
/// #     type Request = u64;
/// #     type Reply = u64;
/// #     type Durable = ();
/// #     fn handle(&mut self, number: u64, responder: Responder<u64>, _: &Context<Self>) {
/// #         responder.reply(number);
/// #     }
/// # }
/// #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
/// #[serde(default)]
/// struct Readers {
///     pause: Delay,
/// }
///
/// impl Model for Readers {
///     const NAME: &str = "readers";
///
///     fn build(&self, builder: &mut Builder) {
/// # let echo = builder.group("echo", 1);
/// # builder.actors(echo, |_, _| Echo);
///         let pause = self.pause.clone();
///         builder.clients("users", async move |task| {
///             task.sleep(task.draw(&pause)).await;
///             Ok(())
///         });
///     }
/// }
///
/// let report = sim::run::<Readers>("model.pause = '1s..3s'\n[[clients]]")?;
/// let seconds = report.metric("clients.users.visit_time.mean").unwrap();
/// assert!((1.0..=3.0).contains(&seconds));
/// # Ok::<(), parlor::RunError>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Delay(pub(crate) value::Delay);

/// A fixed time, of at most a year.
impl From<Duration> for Delay {
    fn from(time: Duration) -> Self {
        Self(value::Delay::Fixed(nanos(time).min(YEAR)))
    }
}

impl fmt::Display for Delay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[inline]
pub(crate) fn nanos(time: Duration) -> Nanos {
    time.as_nanos().try_into().unwrap_or(Nanos::MAX)
}

/// A model's message, which the engine displays by its `Debug`.
#[derive(Clone, Hash, Serialize, Deserialize)]
pub(crate) struct Message<T>(pub T);

impl<T: fmt::Debug> fmt::Display for Message<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Where the requests to an actor of the type `A`, and its answers, are kept.
pub(crate) type MailOf<A> =
    engine::Mail<Message<<A as super::Actor>::Request>, Message<<A as super::Actor>::Reply>>;
