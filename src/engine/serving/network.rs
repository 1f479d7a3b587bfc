//! The simulated network around one actor.
//!
//! Both directions are simulated at the actor's end, so they work alike wherever the client is.

use std::collections::BTreeMap;

use crate::engine::{Network, RandomStream, Transit};
use crate::value::{NEVER, Nanos};

#[derive(Debug)]
pub(super) struct InFlight<M> {
    network: Network,
    random: RandomStream,
    /// By landing time, then in the order sent.
    packets: BTreeMap<(Nanos, u64), (M, Transit)>,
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
            self.launch(message.clone(), Transit::since(now).copied());
        }
        self.launch(message, Transit::since(now));
        self.sent += 1;
    }

    fn launch(&mut self, message: M, transit: Transit) {
        let lands = transit.sent + self.network.delay.draw(&mut self.random);
        // On a tie the original lands first, and takes the last place in the mailbox.
        let order = self.sent * 2 + u64::from(transit.is_copy);
        self.packets.insert((lands, order), (message, transit));
        self.next = self.next.min(lands);
    }

    /// When the next message lands.
    #[inline]
    pub fn next(&self) -> Nanos {
        self.next
    }

    pub fn land(&mut self) -> Option<(M, Transit)> {
        let (_, packet) = self.packets.pop_first()?;
        self.next = self.packets.keys().next().map_or(NEVER, |key| key.0);
        Some(packet)
    }
}
