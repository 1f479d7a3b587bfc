//! One game, as the caller keeps it.

use std::sync::Arc;

use rand::Rng;
use rustc_hash::FxHashSet;

use super::ball::BingoBall;
use super::cage::Cage;
use super::calls::BingoCalls;
use super::card::Card;
use super::claim::{Claim, Verdict};
use super::hand::Hand;
use super::message::{Answer, Call, Moment};
use super::pattern::Pattern;
use crate::engine::Signal;

#[derive(Debug)]
pub(super) struct Round {
    pub game: u64,
    /// Each seat's cards.
    pub hands: Vec<Arc<Hand>>,
    cage: Cage,
    calls: BingoCalls,
    /// What players are told of `calls`, worked out once for all of them.
    latest: Option<Call>,
    /// Seat and card. A set, since a claim may be repeated.
    winners: FxHashSet<(usize, u32)>,
}

/// What came of a turn of the cage.
pub(super) struct Draw {
    pub call: Call,
    /// A ball that was recorded by mistake and taken back.
    pub miscalled: Option<BingoBall>,
}

impl Round {
    /// A game with a full cage and nobody seated.
    pub fn new(game: u64) -> Self {
        Self {
            game,
            hands: Vec::new(),
            cage: Cage::full(),
            calls: BingoCalls::new(),
            latest: None,
            winners: FxHashSet::default(),
        }
    }

    /// A game with every player seated, unless the run is halted first.
    pub fn deal(
        game: u64,
        players: u64,
        cards: u64,
        rng: &mut impl Rng,
        signal: &Arc<Signal>,
    ) -> Option<Self> {
        let mut round = Self::new(game);
        round.hands.reserve_exact(players as usize);
        for _ in 0..players {
            round.seat(Hand::deal(cards, || Card::random(rng), signal)?);
        }
        Some(round)
    }

    /// Seats one more player, and tells where.
    pub fn seat(&mut self, hand: Arc<Hand>) -> usize {
        self.hands.push(hand);
        self.hands.len() - 1
    }

    pub fn calls(&self) -> &BingoCalls {
        &self.calls
    }

    /// How many cards have won.
    pub fn winners(&self) -> usize {
        self.winners.len()
    }

    /// Draws and records a ball, unless the game is won or the cage is empty. With `slip`, a
    /// wrong ball is recorded first.
    pub fn draw(&mut self, slip: bool, rng: &mut impl Rng) -> Option<Draw> {
        const IN_CAGE: &str = "a ball from the cage has not been called";
        if self.winners() > 0 {
            return None;
        }
        let newest = self.cage.draw(rng)?;
        let miscalled = if slip { self.cage.glimpse(rng) } else { None };
        for ball in miscalled.into_iter().chain([newest]) {
            self.calls.add(ball).expect(IN_CAGE);
        }
        if let Some(ball) = miscalled {
            self.calls.remove(ball).expect("it was just added");
        }
        let moment = Moment {
            game: self.game,
            calls: self.calls.len() as u8,
        };
        let call = Call {
            moment,
            newest,
            called: self.calls.iter().collect(),
        };
        self.latest = Some(call);
        Some(Draw { call, miscalled })
    }

    /// What the player in `seat` does not know yet, having heard all up to `heard`.
    pub fn news(&self, seat: usize, heard: Moment) -> Option<Answer> {
        if heard.game < self.game {
            let hand = Arc::clone(&self.hands[seat]);
            return Some(Answer::Deal {
                game: self.game,
                hand,
            });
        }
        self.latest
            .filter(|call| call.moment > heard)
            .map(Answer::Call)
    }

    pub fn judge(&mut self, seat: usize, claim: &Claim, pattern: &Pattern) -> Verdict {
        let verdict = claim.judge(&self.hands[seat], pattern, &self.calls);
        if verdict == Verdict::Won {
            self.winners.insert((seat, claim.card));
        }
        verdict
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::stream;

    #[test]
    fn a_miscalled_ball_leaves_no_trace_and_is_drawn_later() {
        let mut rng = stream(1, "test");
        let mut round = Round::deal(1, 1, 1, &mut rng, &Arc::default()).unwrap();
        for calls in 1..=75 {
            let Draw { call, miscalled } = round.draw(true, &mut rng).unwrap();
            assert_eq!(
                (call.called.len(), round.calls.last()),
                (calls, Some(call.newest))
            );
            assert_eq!(
                miscalled.map(|ball| round.calls.contains(ball)),
                (calls < 75).then_some(false)
            );
        }
        assert!(round.draw(true, &mut rng).is_none());
    }

    #[test]
    fn a_slow_player_catches_up_in_one_answer() {
        let mut rng = stream(1, "test");
        let mut round = Round::deal(2, 1, 1, &mut rng, &Arc::default()).unwrap();
        let newest = (0..30)
            .filter_map(|_| round.draw(false, &mut rng))
            .last()
            .unwrap()
            .call;
        let news = |game, calls| round.news(0, Moment { game, calls });
        assert!(matches!(news(1, 40), Some(Answer::Deal { game: 2, .. })));
        assert!(matches!(news(2, 3), Some(Answer::Call(call)) if call == newest));
        assert!(news(2, 30).is_none());
    }
}
