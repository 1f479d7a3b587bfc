//! Hosts an actor in a user's own tokio runtime, with no scenario around it.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;

use tokio::sync::{mpsc, oneshot};

use super::{
    ActorConfig, Answering, Attempt, Group, LogSource, LogStamp, Names, RequestId, TaskId,
};

/// The actor's task has ended, usually because its runtime shut down.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the actor has stopped")]
#[non_exhaustive]
pub struct Stopped;

/// The sending side of an actor that answers each `Q` with an `R` at once. The actor ends when the last
/// handle is dropped.
pub(crate) struct Handle<Q, R>(mpsc::Sender<(Q, oneshot::Sender<R>)>);

impl<Q, R> Clone for Handle<Q, R> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<Q, R> std::fmt::Debug for Handle<Q, R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Handle")
            .field("stopped", &self.0.is_closed())
            .finish()
    }
}

impl<Q: Send + 'static, R: Send + 'static> Handle<Q, R> {
    /// Spawns a task on the current runtime that has `answer` serve one caller at a time. `name` is
    /// its name in logs.
    pub fn spawn(name: &str, mut answer: impl FnMut(Q, &HandleCall) -> R + Send + 'static) -> Self {
        let (sender, mut calls) = mpsc::channel(ActorConfig::default().mailbox as usize);
        let handle = Self(sender);
        let mut call = HandleCall::new(name);
        tokio::spawn(async move {
            while let Some((request, caller)) = calls.recv().await {
                if !caller.is_closed() {
                    call.id.number += 1;
                    // A caller that has gone is no concern of the others.
                    let _ = caller.send(answer(request, &call));
                }
            }
        });
        handle
    }

    /// If this future is dropped, the request is either handled whole or not at all.
    pub async fn call(&self, request: Q) -> Result<R, Stopped> {
        let (reply, mut answer) = oneshot::channel();
        self.0.send((request, reply)).await.map_err(|_| Stopped)?;
        // A request sent just as the actor stops can stay in the channel, its `reply` never dropped.
        let mut stopped = pin!(self.0.closed());
        poll_fn(|context| match Pin::new(&mut answer).poll(context) {
            Poll::Ready(answer) => Poll::Ready(answer.map_err(|_| Stopped)),
            Poll::Pending => stopped.as_mut().poll(context).map(|()| Err(Stopped)),
        })
        .await
    }
}

/// The request that a handle's actor is answering. There is no clock, so its time is zero.
pub(crate) struct HandleCall {
    id: RequestId,
    actor: TaskId,
    names: Names,
}

impl HandleCall {
    fn new(actor: &str) -> Self {
        let names = Names::new([actor, "handle"].map(|name| Group {
            name: name.into(),
            members: 0,
            hosted: true,
        }));
        let client = names.group("handle").host();
        Self {
            id: RequestId { client, number: 0 },
            actor: names.group(actor).host(),
            names,
        }
    }
}

impl LogSource for HandleCall {
    fn log_stamp(&self) -> LogStamp<'_> {
        LogStamp {
            time: 0,
            task: self.actor,
            names: &self.names,
        }
    }
}

impl Answering for HandleCall {
    fn attempt(&self) -> Attempt {
        Attempt {
            request: self.id,
            number: 1,
            origin: self.id.client,
        }
    }
}
