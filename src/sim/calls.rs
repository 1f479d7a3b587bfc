//! A task's calls and messages to actors.

use std::future::poll_fn;

use super::Actor;
use super::address::{Address, Group};
use super::host::Hosted;
use super::task::Task;
use super::values::{Failure, Message};
use super::waits::{Listed, PendingWait};
use crate::engine::ReplicaChoice;
use crate::system::Connection;

impl Task {
    /// Sends a request, and waits for the reply.
    ///
    /// Timeouts, retries and the other keys of callers come from the scenario. Retries to one replica
    /// stay with it; those to a group go to a replica that the call has not tried.
    ///
    /// # Errors
    ///
    /// A failure tells that the outcome is unknown, not that nothing happened.
    pub async fn call<A: Actor>(
        &self,
        to: impl Into<Address<A>>,
        request: A::Request,
    ) -> Result<A::Reply, Failure> {
        let Address {
            group,
            replica: choice,
        } = to.into();
        let connection = self.connection(group);
        let first = connection.first_replica(&self.job, choice);
        let _listed = self.links.run.is_guarded.then(|| {
            let wait = PendingWait {
                from: self.job.id(),
                origin: self.job.origin_id(),
                to: connection.task_of(first),
            };
            Listed::new(&self.links.run.waits.calls, wait, &self.job)
        });
        let choice = match choice {
            ReplicaChoice::Routed => ReplicaChoice::First(first),
            pinned => pinned,
        };
        let request = Message(request);
        let mut call = connection.call(&self.job, choice, &request);
        let mut has_waited = false;
        let reply = poll_fn(|context| {
            let polled = call.poll(context.waker());
            has_waited |= polled.is_pending();
            polled
        })
        .await;
        if !has_waited {
            self.links.run.waited_for_nothing().await;
        }
        reply.map(|Message(reply)| reply).map_err(Failure::of)
    }

    /// Sends a message once, at once, and waits for nothing. It may be lost.
    pub fn send<A: Actor>(&self, to: impl Into<Address<A>>, request: A::Request) {
        let Address { group, replica } = to.into();
        self.connection(group)
            .post(&self.job, replica, Message(request));
    }

    /// Chooses `count` replicas for a fan-out by the caller's `route`: different ones, and repeats only
    /// if the group has too few.
    pub fn choose<A: Actor>(
        &self,
        group: Group<A>,
        count: usize,
    ) -> impl ExactSizeIterator<Item = Address<A>> + use<A> {
        let chosen = self.connection(group).choose_many(&self.job, count);
        chosen
            .into_iter()
            .map(move |number| group.replica(number.into()))
    }

    #[inline]
    fn connection<A: Actor>(&self, to: Group<A>) -> &Connection<Hosted<A>> {
        let connection = &self.links.connections[to.connection];
        connection
            .downcast_ref()
            .expect("a group belongs to its own run")
    }
}
