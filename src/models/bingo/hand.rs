//! One player's cards for one game.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use super::card::Card;
use crate::engine::Signal;

/// One player's cards. There may be millions, so every pass over them ends early when the run is
/// halted.
#[derive(Debug)]
pub(crate) struct Hand {
    cards: Vec<Card>,
    signal: Arc<Signal>,
}

impl Hand {
    /// Takes `count` cards from `deal`, or else nothing if the run is halted first.
    pub fn deal(
        count: u64,
        mut deal: impl FnMut() -> Card,
        signal: &Arc<Signal>,
    ) -> Option<Arc<Self>> {
        let mut cards = Vec::with_capacity(count as usize);
        cards.extend(signal.until_halted(0..count).map(|_| deal()));
        let signal = Arc::clone(signal);
        (cards.len() as u64 == count).then(|| Arc::new(Self { cards, signal }))
    }

    /// A hand of one card.
    pub fn single(card: Card, signal: &Arc<Signal>) -> Arc<Self> {
        Arc::new(Self {
            cards: vec![card],
            signal: Arc::clone(signal),
        })
    }

    /// Each card in turn, until the run is halted.
    pub fn scan(&self) -> impl Iterator<Item = &Card> {
        self.signal.until_halted(&self.cards)
    }
}

impl Deref for Hand {
    type Target = [Card];

    fn deref(&self) -> &[Card] {
        &self.cards
    }
}

impl Hash for Hand {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.cards.len().hash(state);
        self.scan().for_each(|card| card.hash(state));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Command;

    #[test]
    fn dealing_and_scanning_end_at_the_card_where_the_run_is_halted() {
        let signal = Arc::default();
        let whole = Hand::deal(9, Card::lowest, &signal).unwrap();
        assert_eq!(whole.scan().count(), 9);

        let mut dealt = 0;
        let deal = || {
            dealt += 1;
            signal.send(Command::Halt);
            Card::lowest()
        };
        assert!(Hand::deal(9, deal, &signal).is_none());
        assert_eq!((dealt, whole.scan().count()), (1, 0));
    }
}
