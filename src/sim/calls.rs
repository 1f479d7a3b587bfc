//! A task's calls and messages to actors.

use super::Actor;
use super::address::Address;
use super::host::Hosted;
use super::task::Task;
use super::values::{Failure, Message};
use super::waits::{Listed, PendingWait};
use crate::system::{Connection, ReplicaChoice};

impl Task {
    /// Sends a request, and waits for the reply.
    ///
    /// Timeouts, retries and the other keys of callers come from the scenario. Retries to one replica
    /// stay with it; those to a group are routed again.
    ///
    /// # Errors
    ///
    /// A failure tells that the outcome is unknown, not that nothing happened.
    pub async fn call<A: Actor>(
        &self,
        to: impl Into<Address<A>>,
        request: A::Request,
    ) -> Result<A::Reply, Failure> {
        let (connection, choice) = self.way_to(to.into());
        let first = connection.first_replica(&self.job, choice);
        let wait = PendingWait {
            from: self.job.id(),
            origin: self.job.origin_id(),
            to: connection.task_of(first),
        };
        let _listed = Listed::new(&self.links.run.waits.calls, wait, &self.job);
        let choice = match choice {
            ReplicaChoice::Routed => ReplicaChoice::First(first),
            pinned => pinned,
        };
        let reply = connection.call(&self.job, choice, Message(request)).await;
        reply.map(|Message(reply)| reply).map_err(Failure::of)
    }

    /// Sends a message once, at once, and waits for nothing. It may be lost.
    pub fn send<A: Actor>(&self, to: impl Into<Address<A>>, request: A::Request) {
        let (connection, choice) = self.way_to(to.into());
        connection.post(&self.job, choice, Message(request));
    }

    fn way_to<A: Actor>(&self, to: Address<A>) -> (&Connection<Hosted<A>>, ReplicaChoice) {
        let connection = self.links.connections[to.group.index].downcast_ref();
        let choice = to
            .replica
            .map_or(ReplicaChoice::Routed, ReplicaChoice::Only);
        (connection.expect("a group belongs to its own run"), choice)
    }
}
