//! The simulated network around one actor.
//!
//! Both directions are simulated at the actor's end, so they work alike wherever the client is.

use std::collections::BTreeMap;

use crate::engine::{Network, RandomStream, Transit};
use crate::value::{NEVER, Nanos};

/// A message in flight.
#[derive(Debug)]
pub(super) struct Packet<M> {
    pub message: M,
    pub is_copy: bool,
    sent: Nanos,
}

impl<M> Packet<M> {
    pub fn transit(&self) -> Transit {
        Transit {
            is_copy: self.is_copy,
            ..Transit::since(self.sent)
        }
    }
}

#[derive(Debug)]
pub(super) struct InFlight<M> {
    network: Network,
    random: RandomStream,
    /// By landing time, then in the order sent.
    packets: BTreeMap<(Nanos, u64), Packet<M>>,
    sent: u64,
    next: Nanos,
}

impl<M: Clone> InFlight<M> {
    pub fn new(network: Network, random: RandomStream) -> Self {
        Self {
            network,
            random,
            packets: BTreeMap::new(),
            sent: 0,
            next: NEVER,
        }
    }

    /// Draws whether the next message is lost.
    pub fn loses(&mut self) -> bool {
        self.network.loss.happens(&mut self.random)
    }

    pub fn send(&mut self, message: M, now: Nanos) {
        if self.network.duplicate.happens(&mut self.random) {
            self.launch(Packet {
                message: message.clone(),
                is_copy: true,
                sent: now,
            });
        }
        self.launch(Packet {
            message,
            is_copy: false,
            sent: now,
        });
    }

    fn launch(&mut self, packet: Packet<M>) {
        let lands = packet.sent + self.network.delay.draw(&mut self.random);
        // On a tie the original lands first, and takes the last place in the mailbox.
        let order = self.sent * 2 + u64::from(packet.is_copy);
        self.sent += u64::from(!packet.is_copy);
        self.packets.insert((lands, order), packet);
        self.next = self.next.min(lands);
    }

    /// When the next message lands.
    #[inline]
    pub fn next(&self) -> Nanos {
        self.next
    }

    pub fn land(&mut self) -> Option<Packet<M>> {
        let (_, packet) = self.packets.pop_first()?;
        self.next = self
            .packets
            .first_key_value()
            .map_or(NEVER, |((lands, _), _)| *lands);
        Some(packet)
    }
}
