//! The simulated network around one actor.
//!
//! Both directions are simulated at the actor's end, so they work alike wherever the client is.

use std::collections::BTreeMap;

use crate::engine::{Network, Stream, Trip};
use crate::value::{NEVER, Nanos};

/// A message in flight.
#[derive(Debug)]
pub(super) struct Flight<M> {
    pub message: M,
    pub is_copy: bool,
    sent: Nanos,
}

impl<M> Flight<M> {
    pub fn trip(&self) -> Trip {
        Trip {
            is_copy: self.is_copy,
            ..Trip::since(self.sent)
        }
    }
}

#[derive(Debug)]
pub(super) struct Wire<M> {
    network: Network,
    random: Stream,
    /// By landing time, then in the order sent.
    flights: BTreeMap<(Nanos, u64), Flight<M>>,
    sent: u64,
    next: Nanos,
}

impl<M: Clone> Wire<M> {
    pub fn new(network: Network, random: Stream) -> Self {
        Self {
            network,
            random,
            flights: BTreeMap::new(),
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
            self.launch(Flight {
                message: message.clone(),
                is_copy: true,
                sent: now,
            });
        }
        self.launch(Flight {
            message,
            is_copy: false,
            sent: now,
        });
    }

    fn launch(&mut self, flight: Flight<M>) {
        let lands = flight.sent + self.network.delay.draw(&mut self.random);
        // On a tie the original lands first, and takes the last place in the mailbox.
        let order = self.sent * 2 + u64::from(flight.is_copy);
        self.sent += u64::from(!flight.is_copy);
        self.flights.insert((lands, order), flight);
        self.next = self.next.min(lands);
    }

    /// When the next message lands.
    #[inline]
    pub fn next(&self) -> Nanos {
        self.next
    }

    pub fn land(&mut self) -> Option<Flight<M>> {
        let (_, flight) = self.flights.pop_first()?;
        self.next = self
            .flights
            .first_key_value()
            .map_or(NEVER, |((lands, _), _)| *lands);
        Some(flight)
    }
}
