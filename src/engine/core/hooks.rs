//! What the core needs from a model. The core knows no type of actor or message: it names a request by
//! its key, and these traits look it up. So it is compiled once, however many models there are.

use std::fmt::Display;

use super::keys::{CallKey, GroupKey, ReplicaKey, RequestKey, SiteKey};
use super::remote_message::RemoteMessage;
use crate::engine::{RandomStream, RequestId};
use crate::value::Nanos;

/// A request that is before its actor.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Handling {
    pub group: GroupKey,
    pub replica: ReplicaKey,
    pub request: RequestKey,
    /// The request's content is kept under this key.
    pub call: CallKey,
    pub site: SiteKey,
    /// Whether it has had a worker, which its handler may keep. A long poll needs none, nor does
    /// a request to a game that takes no time.
    pub has_worker: bool,
}

/// The actors of one group.
pub(crate) trait Actors {
    /// Called when the run begins, and when each crash has ended.
    fn start(&self, replica: ReplicaKey);

    /// Handles a request, which must be [answered](super::Core::reply) or
    /// [abandoned](super::Core::abandon) once, now or later.
    fn handle(&self, handling: &Handling);

    /// Forgets what a crash destroys. The replica's jobs have been aborted already.
    fn crash(&self, replica: ReplicaKey);

    /// Forgets what a crashed replica has persisted too. Only a user's actors have that.
    fn wipe(&self, _replica: ReplicaKey) {}

    /// How long a request occupies a worker, if not as the `service` key says. The core asks this in
    /// the middle of a step, so it must not be used from here.
    fn service_time(
        &self,
        handling: &Handling,
        now: Nanos,
        random: &mut RandomStream,
    ) -> Option<Nanos>;

    /// Whether the effect behind the reply to an `earlier` request has survived a crash, so that a
    /// repeat must get the same reply. The core must not be used from here either.
    fn remembers(&self, earlier: &Handling, id: RequestId, now: Nanos) -> bool;
}

/// The content of the requests to one type of actor, and of their replies.
pub(crate) trait Messages {
    fn show_request(&self, call: CallKey, show: &mut dyn FnMut(&dyn Display));

    fn show_reply(&self, request: RequestKey, show: &mut dyn FnMut(&dyn Display));

    /// Whether dropping a request or an answer does anything.
    fn need_drop(&self) -> bool;

    /// Drops the content of a call, and the answers to these requests of it.
    fn discard(&self, call: CallKey, requests: &mut dyn Iterator<Item = RequestKey>);

    fn copy_reply(&self, from: RequestKey, to: RequestKey);

    /// Adds a message, with its content, to the batch for another thread.
    fn forward(&self, thread: u16, message: RemoteMessage);
}
