//! The queue of one service's messages. `messages.rs` fills and empties it.

use std::collections::VecDeque;

use super::keys::{CallKey, ReplicaKey};
use crate::engine::stats::MessageMeter;

#[derive(Debug)]
pub(super) struct Broker {
    /// Oldest first.
    pub queue: VecDeque<CallKey>,
    /// The replicas that found the queue empty, in that order. They may have become busy since.
    pub consumers: VecDeque<ReplicaKey>,
    /// By replica: whether it is among the `consumers`.
    pub is_listed: Vec<bool>,
    pub is_offer_due: bool,
    pub redeliveries: u32,
    pub meter: MessageMeter,
}

impl Broker {
    pub fn new(replicas: u16, redeliveries: u32, meter: MessageMeter) -> Self {
        Self {
            queue: VecDeque::new(),
            consumers: VecDeque::new(),
            is_listed: vec![false; replicas.into()],
            is_offer_due: false,
            redeliveries,
            meter,
        }
    }

    /// How many messages wait for a replica.
    pub fn backlog(&self) -> usize {
        self.queue.len()
    }
}
