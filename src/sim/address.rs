//! How actors are named in calls.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use crate::engine::ReplicaChoice;

/// The replicas of one kind of actor. A call to a group goes where the caller's `route` sends it.
pub struct Group<A> {
    /// Its place among the model's groups.
    pub(super) index: usize,
    /// The place of the way to it among a caller's connections.
    pub(super) connection: usize,
    replicas: u16,
    actor: PhantomData<fn() -> A>,
}

impl<A> Group<A> {
    pub(super) fn new(index: usize, replicas: u16) -> Self {
        Self {
            index,
            connection: index,
            replicas,
            actor: PhantomData,
        }
    }

    /// How many replicas the scenario gives it; one at least.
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

/// Where a message goes: to one [replica](Group::replica), or to any of a [`Group`].
pub struct Address<A> {
    pub(super) group: Group<A>,
    pub(super) replica: ReplicaChoice,
}

impl<A> Address<A> {
    /// The number of its replica, unless it is a whole group's.
    pub fn number(self) -> Option<usize> {
        match self.replica {
            ReplicaChoice::Only(number) | ReplicaChoice::First(number) => Some(number.into()),
            ReplicaChoice::Routed => None,
        }
    }

    /// The same for a call's first attempt, but its retries and hedges are routed as to the whole group.
    /// That suits replicas without state, and not a quorum.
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
