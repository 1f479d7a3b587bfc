//! The keys by which the core's tables refer to each other. Each table has a type of key of its own.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};
use slab::Slab;

use super::records::Records;

macro_rules! keys {
    ($($(#[$doc:meta])* $name:ident in $table:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        pub(crate) struct $name(u32);

        impl $name {
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl<T> Index<$name> for $table<T> {
            type Output = T;

            #[inline]
            fn index(&self, key: $name) -> &T {
                &self[key.index()]
            }
        }

        impl<T> IndexMut<$name> for $table<T> {
            #[inline]
            fn index_mut(&mut self, key: $name) -> &mut T {
                &mut self[key.index()]
            }
        }
    )*};
}

keys! {
    /// A replica or a member of a crowd.
    TaskKey in Records;
    CallKey in Records;
    RequestKey in Records;
    StepKey in Slab;
    /// A group of actors, by its place in the topology.
    GroupKey in Vec;
    /// A replica, among those of all groups.
    ReplicaKey in Vec;
    /// A call site, by its place in the topology. It is the same on every thread.
    SiteKey in Vec;
    CrowdKey in Vec;
    /// A rolling restart.
    RolloutKey in Slab;
    /// An entry of `[[faults]]`.
    FaultKey in Vec;
    /// One time that a fault is in force.
    StrikeKey in Slab;
    /// A [`Process`](crate::engine::Process) that the engine has been given.
    ProcessKey in Vec;
}

impl ReplicaKey {
    /// The replicas are the first tasks, in the same order.
    #[inline]
    pub fn task(self) -> TaskKey {
        TaskKey(self.0)
    }
}

/// Whom to resume when a call, a timer or a step of work has ended.
///
/// A wakeup only says "look again". It may come late or twice, so whoever is resumed must ask the core
/// whether its wait is really over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Wakeup {
    pub process: ProcessKey,
    /// The process's own name for what is waiting.
    pub token: u32,
}
