//! The way back to a caller.

use std::fmt;
use std::rc::Rc;

use super::values::Message;
use crate::engine::{
    self, Answering, Attempt, Engine, LogSource, LogStamp, Replies, RequestId, RequestKey,
};

/// Answers one request with a `T`.
///
/// An actor may reply at once, keep the responder for later, or move it into a timer or spawned work.
/// If the responder is dropped without a reply, the caller hears nothing, and waits until its timeout.
/// If a crash drops it, the call fails with [`Failure::Crashed`](super::Failure::Crashed). A reply to a
/// message from [`Task::send`](super::Task::send) is discarded.
///
/// ```
/// # use std::time::Duration;
/// # use parlor::sim::{self, *};
/// /// Holds its callers until three are waiting.
/// #[derive(Default)]
/// struct Barrier {
///     waiting: Vec<Responder<()>>,
/// }
///
/// impl Actor for Barrier {
///     type Request = ();
///     type Reply = ();
///     type Durable = ();
///
///     fn handle(&mut self, _: (), responder: Responder<()>, _: &Context<Self>) {
///         self.waiting.push(responder);
///         if self.waiting.len() == 3 {
///             for responder in self.waiting.drain(..) {
///                 responder.reply(());
///             }
///         }
///     }
/// }
///
/// # #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
/// # struct Example {}
/// # impl Model for Example {
/// # const NAME: &str = "example";
/// # fn build(&self, builder: &mut Builder) {
/// // In `Model::build`:
/// let barrier = builder.group("barrier", 1);
/// builder.actors(barrier, |_, _| Barrier::default());
/// builder.clients("users", async move |task| {
///     // The clients call at 0, 1 and 2 seconds, and all get their replies at 2.
///     task.sleep(Duration::from_secs(task.number() as u64)).await;
///     assert_eq!(task.call(barrier, ()).await, Ok(()));
///     assert_eq!(task.now(), Duration::from_secs(2));
///     Ok(())
/// });
/// # }}
///
/// assert!(sim::run::<Example>("clients = [{ count = 3 }]")?.passed());
/// # Ok::<(), parlor::RunError>(())
/// ```
pub struct Responder<T> {
    request: RequestKey,
    /// `None` once it has replied.
    replies: Option<Rc<Replies<Message<T>>>>,
}

impl<T> Responder<T> {
    #[inline]
    pub(super) fn new(request: RequestKey, replies: &Rc<Replies<Message<T>>>) -> Self {
        Self {
            request,
            replies: Some(Rc::clone(replies)),
        }
    }

    /// Sends the reply to the caller. This never waits, and works from any actor that holds the responder.
    #[inline]
    pub fn reply(self, reply: T) {
        self.end(Ok(Message(reply)));
    }

    /// Answers with an error. Unless the caller has `retries` left, its call fails with
    /// [`Failure::Errored`](super::Failure::Errored). A long poll fails at once, without a retry.
    pub fn fail(self) {
        self.end(Err(engine::Failure::Errored));
    }

    /// The request's id. Retries, hedges and the network's duplicates of a request all have the same id.
    #[inline]
    pub fn id(&self) -> RequestId {
        Answering::attempt(self).request
    }

    /// Which attempt at the request this is, from 1.
    pub fn attempt(&self) -> u32 {
        Answering::attempt(self).number
    }

    /// The caller's number in its group or crowd.
    pub fn caller(&self) -> usize {
        self.id().client.index() as usize
    }

    #[inline]
    fn engine(&self) -> &Engine {
        &self
            .replies
            .as_ref()
            .expect("replying uses a responder up")
            .engine
    }

    #[inline]
    fn end(mut self, reply: Result<Message<T>, engine::Failure>) {
        if let Some(replies) = self.replies.take() {
            replies.send(self.request, reply);
        }
    }
}

impl<T> Drop for Responder<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(replies) = self.replies.take() {
            replies.engine.core().abandon(self.request);
        }
    }
}

impl<T> LogSource for Responder<T> {
    #[inline]
    fn log_stamp(&self) -> LogStamp<'_> {
        let engine = self.engine();
        let core = self.engine().core();
        LogStamp {
            time: core.now(),
            task: core.replica_id(self.request),
            names: &engine.setup.names,
        }
    }
}

impl<T> Answering for Responder<T> {
    #[inline]
    fn attempt(&self) -> Attempt {
        self.engine().core().attempt_of(self.request)
    }
}

impl<T> fmt::Debug for Responder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Responder").finish_non_exhaustive()
    }
}
