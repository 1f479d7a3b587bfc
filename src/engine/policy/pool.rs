//! A connection pool: a limit on one caller's attempts under way, and a queue for the others.

use std::collections::BTreeMap;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::value::{HasShorthand, KeyPath, Problem, Time, ValueError, whole_number, within};

const MAX_SIZE: u64 = 100_000_000;

/// How many attempts a replica or a crowd may have under way to one service.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PoolConfig {
    /// The number of connections.
    #[schemars(range(min = 1, max = MAX_SIZE))]
    pub size: u64,
    /// An attempt that has waited this long for a connection is rejected.
    pub max_wait: Option<Time>,
}

impl PoolConfig {
    pub fn check(&self, at: &KeyPath) -> Result<(), Problem> {
        within(at.clone(), self.size, 1..=MAX_SIZE)
    }
}

impl FromStr for PoolConfig {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let size = whole_number(text, "write the number of connections, as in `pool = 10`")?;
        Ok(Self {
            size,
            max_wait: None,
        })
    }
}

impl HasShorthand for PoolConfig {
    const FORMS: &str = "a number, or a table such as { size = 10, max_wait = \"1s\" }";
    type Main = std::num::NonZeroU64;
}

/// A pool's waiters are of the type `W`, and get connections in the order in which they came.
#[derive(Debug)]
pub(crate) struct Pool<W> {
    free: u64,
    /// By ticket. Any of them may give up, so they cannot be a plain queue.
    waiters: BTreeMap<u64, W>,
    tickets: u64,
}

impl<W> Pool<W> {
    pub fn new(size: u64) -> Self {
        Self {
            free: size,
            waiters: BTreeMap::new(),
            tickets: 0,
        }
    }

    /// Takes a connection. If none is free, `waiter` queues, and gets a ticket.
    pub fn acquire(&mut self, waiter: W) -> Result<(), u64> {
        if self.free > 0 {
            self.free -= 1;
            return Ok(());
        }
        self.tickets += 1;
        self.waiters.insert(self.tickets, waiter);
        Err(self.tickets)
    }

    pub fn waiting(&self) -> usize {
        self.waiters.len()
    }

    pub fn give_up(&mut self, ticket: u64) {
        self.waiters.remove(&ticket);
    }

    /// Gives a connection back. Returns the waiter that has it now, if there is one.
    pub fn release(&mut self) -> Option<W> {
        let next = self.waiters.pop_first();
        self.free += u64::from(next.is_none());
        next.map(|(_, waiter)| waiter)
    }
}
