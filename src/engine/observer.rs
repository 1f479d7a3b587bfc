//! The hook by which something outside a run sees its messages, service and faults.

use std::fmt::{self, Display};
use std::sync::Arc;

use super::message::Reply;
use super::{Attempt, FaultKind, Names, TaskId};
use crate::value::Nanos;

/// Sees what happens in a run, from all its threads, and cannot change it.
///
/// A cause is always seen before its effect.
pub(crate) trait Observer: Send + Sync {
    /// `task` saw this at the time `at`.
    fn see(&self, names: &Names, task: TaskId, at: Nanos, event: Observation<'_>);

    /// Whether the run has been logged already. Its threads then log nothing, and tell it of a model's own events.
    fn is_replay(&self) -> bool {
        false
    }
}

impl Observer for Vec<Arc<dyn Observer>> {
    fn see(&self, names: &Names, task: TaskId, at: Nanos, event: Observation<'_>) {
        self.iter()
            .for_each(|observer| observer.see(names, task, at, event));
    }
}

/// What a task tells an [`Observer`]. The first six come from callers, and the rest from actors.
#[derive(Clone, Copy)]
pub(crate) enum Observation<'a> {
    /// A member of a crowd begins a visit.
    BeginsVisit,
    EndsVisit {
        went_well: bool,
    },
    /// An attempt leaves. An actor sends it for the request that it is handling.
    Sends(Attempt, &'a dyn Display, Option<&'a Attempt>),
    /// A message that gets no reply leaves. The fields are those of `Sends`.
    Posts(Attempt, &'a dyn Display, Option<&'a Attempt>),
    /// The attempt is over, and any later reply to it is ignored.
    Hears(Attempt, Reply<&'a dyn Display>),
    /// The attempt is over, since its caller has no more use for it.
    Cancels(Attempt),
    /// A message to or from the actor has arrived, or is lost.
    Message(Attempt, Transit, Content<'a>),
    /// A request has been served, or has left the mailbox without service.
    Served(Attempt, ServiceSpan, &'a dyn Display),
    /// A handler has had more service for its request, since this time.
    Worked(Attempt, Nanos),
    /// The actor replies to a request that it handled at this time.
    Replies(Attempt, Nanos, Reply<&'a dyn Display>),
    /// The actor will not reply to the request that it has just served, which repeats one that it dropped.
    Ignores(Attempt),
    /// Work beside service has ended, or a crash has cut it.
    BackgroundSpan {
        background: BackgroundSpan,
        cut: bool,
    },
    /// Something that a user's model did, and that only a diagram shows.
    Remark(RemarkKind, &'a dyn Display),
    /// A fault begins. One that a nemesis heals is told of only then.
    Fault {
        kind: FaultKind,
        lasts: Nanos,
    },
}

impl Observation<'_> {
    /// The attempt that it is about, if any.
    pub fn attempt(self) -> Option<Attempt> {
        match self {
            Self::Sends(attempt, ..)
            | Self::Posts(attempt, ..)
            | Self::Hears(attempt, _)
            | Self::Cancels(attempt)
            | Self::Message(attempt, ..)
            | Self::Served(attempt, ..)
            | Self::Worked(attempt, _)
            | Self::Replies(attempt, ..)
            | Self::Ignores(attempt) => Some(attempt),
            Self::BeginsVisit
            | Self::EndsVisit { .. }
            | Self::BackgroundSpan { .. }
            | Self::Remark(..)
            | Self::Fault { .. } => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum RemarkKind {
    /// An event of the model's own log.
    Log,
    Timer,
    Sync,
    /// A sync that a crash has cut short.
    LostSync,
    /// One of the operations that are not linearizable together.
    Witness,
}

#[derive(Clone, Copy)]
pub(crate) enum Content<'a> {
    Request(&'a dyn Display),
    Reply(Reply<&'a dyn Display>),
}

impl Display for Content<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(text) | Self::Reply(Ok(text)) => text.fmt(f),
            Self::Reply(Err(failure)) => failure.fmt(f),
        }
    }
}

/// A message's way through the network.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Transit {
    pub sent: Nanos,
    /// Whether the network made this message, as a copy of another.
    pub is_copy: bool,
    pub is_lost: bool,
}

impl Transit {
    /// An original that arrives.
    pub fn since(sent: Nanos) -> Self {
        Self {
            sent,
            is_copy: false,
            is_lost: false,
        }
    }
}

/// A request's way through a mailbox.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ServiceSpan {
    pub arrived: Nanos,
    /// When its service began, if it did.
    pub began: Option<Nanos>,
    /// Only a service tells this: the time by which its [reply](Observation::Replies) will name it.
    pub handled: Option<Nanos>,
    /// Whether a crash dropped it.
    pub cut: bool,
}

/// Work that an actor does beside service, until a timer is due.
#[derive(Debug, Clone, Copy)]
pub(crate) struct BackgroundSpan {
    pub name: &'static str,
    pub began: Nanos,
}
