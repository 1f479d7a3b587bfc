//! The simulated network around one actor.
//!
//! Both directions are simulated at the actor's end, so they work alike wherever the client is.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use slab::Slab;

use crate::engine::{Network, RandomStream, Transit};
use crate::value::{NEVER, Nanos};

#[derive(Debug)]
pub(super) struct InFlight<M> {
    network: Network,
    random: RandomStream,
    packets: Slab<(M, Transit)>,
    /// The keys of `packets`, by landing time and then in the order sent.
    landings: BinaryHeap<Reverse<(Nanos, u64, usize)>>,
    sent: u64,
    next: Nanos,
}

impl<M: Clone> InFlight<M> {
    pub fn new(network: Network, random: RandomStream) -> Self {
        Self {
            network,
            random,
            packets: Slab::new(),
            landings: BinaryHeap::new(),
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
        let key = self.packets.insert((message, transit));
        self.landings.push(Reverse((lands, order, key)));
        self.next = self.next.min(lands);
    }

    /// When the next message lands.
    #[inline]
    pub fn next(&self) -> Nanos {
        self.next
    }

    pub fn land(&mut self) -> Option<(M, Transit)> {
        let Reverse((_, _, key)) = self.landings.pop()?;
        self.next = self.landings.peek().map_or(NEVER, |Reverse(it)| it.0);
        Some(self.packets.remove(key))
    }
}
