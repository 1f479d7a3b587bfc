//! Hosts an actor in a user's own tokio runtime, with no scenario around it.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;

use tokio::sync::{mpsc, oneshot};

use super::message::{Reply, ReplyTo};
use super::{Actor, ActorConfig, Context, Group, Names, RequestId, Responder};
use crate::value::NEVER;

/// The actor's task has ended, usually because its runtime shut down.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the actor has stopped")]
#[non_exhaustive]
pub struct Stopped;

type HandleCall<A> = (<A as Actor>::Request, oneshot::Sender<<A as Actor>::Answer>);

/// The sending side of an actor that answers every request as it handles it. The actor ends when
/// the last handle is dropped.
pub(crate) struct Handle<A: Actor>(mpsc::Sender<HandleCall<A>>);

impl<A: Actor> Clone for Handle<A> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<A: Actor> std::fmt::Debug for Handle<A> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Handle")
            .field("stopped", &self.0.is_closed())
            .finish()
    }
}

impl<A: Actor<Request: Send, Answer: Send> + Send> Handle<A> {
    /// Spawns `actor` on the current runtime. `name` is its task's name in logs.
    pub fn spawn(name: &'static str, actor: A) -> Self {
        let (sender, calls) = mpsc::channel(ActorConfig::default().mailbox as usize);
        tokio::spawn(host(name, actor, calls));
        Self(sender)
    }

    /// If this future is dropped, the request is either handled whole or not at all.
    pub async fn call(&self, request: A::Request) -> Result<A::Answer, Stopped> {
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

/// Serves one caller at a time, with no clock.
async fn host<A: Actor>(name: &str, mut actor: A, mut calls: mpsc::Receiver<HandleCall<A>>) {
    let names = Names::new([name, "handle"].map(|name| Group {
        name: name.into(),
        members: 0,
        hosted: true,
    }));
    let mut id = RequestId {
        client: names.group("handle").host(),
        number: 0,
    };
    let own = names.group(name).host();
    while let Some((request, caller)) = calls.recv().await {
        if caller.is_closed() {
            continue;
        }
        id.number += 1;
        let responder = Responder {
            from: ReplyTo {
                id,
                origin: id.client,
                attempt: 1,
                ..ReplyTo::default()
            },
            arrived: 0,
            began: 0,
            service: 0,
            handled: 0,
            deadline: NEVER,
        };
        let mut caller = Some(caller);
        let mut reply = |_, reply: Reply<A::Answer>| {
            if let (Some(caller), Ok(answer)) = (caller.take(), reply) {
                // A caller that has gone is no concern of the others.
                let _ = caller.send(answer);
            }
        };
        let mut context = Context {
            id: own,
            now: 0,
            names: &names,
            reply: &mut reply,
            handlers: None,
        };
        actor.handle(&request, responder, &mut context);
    }
}
