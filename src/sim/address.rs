//! How actors are named in calls.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use crate::engine::ReplicaChoice;

/// The replicas of one kind of actor, as [`Builder::group`](super::Builder::group) declares them.
///
/// A call to a group goes to one replica, chosen by the `route` that the scenario gives the caller. To
/// choose the replica yourself, call its [`Address`].
///
/// ```
/// # use parlor::sim::{self, *};
/// /// Replies with its own number.
/// struct Node;
///
/// impl Actor for Node {
///     type Request = ();
///     type Reply = usize;
///     type Durable = ();
///
///     fn handle(&mut self, _: (), responder: Responder<usize>, context: &Context<Self>) {
///         responder.reply(context.number());
///     }
/// }
///
/// # #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
/// # struct Example {}
/// # impl Model for Example {
/// # const NAME: &str = "example";
/// # fn build(&self, builder: &mut Builder) {
/// // In `Model::build`:
/// let nodes = builder.group("nodes", 3);
/// builder.actors(nodes, |_, _| Node);
/// builder.clients("users", async move |task| {
///     assert!(matches!(task.call(nodes, ()).await, Ok(0..3)));
///     assert_eq!(task.call(nodes.replica(2), ()).await, Ok(2));
///
///     // Call every replica at once.
///     let calls = nodes.iter().map(|node| task.call(node, ()));
///     let replies = futures_util::future::join_all(calls).await;
///     assert_eq!(replies, [Ok(0), Ok(1), Ok(2)]);
///     Ok(())
/// });
/// # }}
/// # assert!(sim::run::<Example>("clients = [{}]")?.passed());
/// # Ok::<(), parlor::RunError>(())
/// ```
pub struct Group<A> {
    /// The group's place among the model's groups.
    pub(super) index: usize,
    /// The place of the call site that leads to it, among those of a caller.
    pub(super) site: usize,
    replicas: u16,
    actor: PhantomData<fn() -> A>,
}

impl<A> Group<A> {
    pub(super) fn new(index: usize, replicas: u16) -> Self {
        Self {
            index,
            site: index,
            replicas,
            actor: PhantomData,
        }
    }

    /// How many replicas the group has in this scenario. There is always at least one.
    pub fn replicas(self) -> usize {
        self.replicas.into()
    }

    /// The replica with this number, from 0.
    ///
    /// # Panics
    ///
    /// If the group has no such replica.
    #[track_caller]
    pub fn replica(self, number: usize) -> Address<A> {
        let replicas = self.replicas();
        assert!(
            number < replicas,
            "there is no replica {number} in a group of {replicas}"
        );
        Address {
            group: self,
            replica: ReplicaChoice::Only(number as u16),
        }
    }

    /// Every replica, in order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Address<A>> {
        (0..self.replicas()).map(move |number| self.replica(number))
    }
}

/// Where a message goes: to one [replica](Group::replica), or to any replica of a [`Group`].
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
/// # #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
/// # struct Example {}
/// # impl Model for Example {
/// # const NAME: &str = "example";
/// # fn build(&self, builder: &mut Builder) {
/// let nodes = builder.group("nodes", 3);
/// # builder.actors(nodes, |_, _| Echo);
/// assert_eq!(nodes.replica(1).number(), Some(1));
/// assert_eq!(Address::from(nodes).number(), None);
/// # }}
/// # assert!(sim::run::<Example>("duration = '1s'")?.passed());
/// # Ok::<(), parlor::RunError>(())
/// ```
pub struct Address<A> {
    pub(super) group: Group<A>,
    pub(super) replica: ReplicaChoice,
}

impl<A> Address<A> {
    /// The replica's number, or `None` for the address of a whole group.
    pub fn number(self) -> Option<usize> {
        match self.replica {
            ReplicaChoice::Only(number) | ReplicaChoice::First(number) => Some(number.into()),
            ReplicaChoice::Routed => None,
        }
    }

    /// Returns an address that sends a call's first attempt to this replica, but lets its retries and
    /// hedges go to any replica of the group.
    ///
    /// Use it for replicas without state. In a quorum, it could count one replica's answer twice.
    #[must_use]
    pub fn or_any(mut self) -> Self {
        if let ReplicaChoice::Only(number) = self.replica {
            self.replica = ReplicaChoice::First(number);
        }
        self
    }
}

impl<A> From<Group<A>> for Address<A> {
    fn from(group: Group<A>) -> Self {
        Self {
            group,
            replica: ReplicaChoice::Routed,
        }
    }
}

// Deriving these would ask the same of the actor.

impl<A> Copy for Group<A> {}

impl<A> Clone for Group<A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A> fmt::Debug for Group<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a group of {}", self.replicas)
    }
}

impl<A> Copy for Address<A> {}

impl<A> Clone for Address<A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A> fmt::Debug for Address<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.number() {
            Some(number) => write!(f, "replica {number}"),
            None => f.write_str("any replica"),
        }
    }
}

impl<A> Eq for Address<A> {}

impl<A> PartialEq for Address<A> {
    fn eq(&self, other: &Self) -> bool {
        (self.group.index, self.number()) == (other.group.index, other.number())
    }
}

impl<A> Hash for Address<A> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.group.index, self.number()).hash(hasher);
    }
}
