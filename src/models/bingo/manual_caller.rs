//! A caller with no clock: it deals, calls and opens games when it is told to.

use std::fmt;
use std::sync::Arc;

use super::ball::BingoBall;
use super::ball_set::BallSet;
use super::calls::BingoCalls;
use super::card::Card;
use super::claim::{Claim, Verdict};
use super::dealt::{BingoPattern, CardId};
use super::hand::Hand;
use super::round::Round;
use crate::engine::{Answering, RandomStream, Signal, note, stream};

#[derive(Debug, Clone, Copy)]
pub(super) enum ManualRequest {
    NewGame(BingoPattern),
    Deal,
    Call,
    Calls,
    Claim(CardId, BallSet),
}

#[derive(Debug, Clone)]
pub(super) enum ManualAnswer {
    Opened,
    Dealt(CardId, Card, BingoPattern),
    Called(Option<BingoBall>),
    Calls(BingoCalls),
    Judged(Verdict),
}

impl fmt::Display for ManualAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Opened => f.write_str("opens a game"),
            Self::Dealt(CardId { seat, .. }, ..) => write!(f, "deals card {seat}"),
            Self::Called(Some(ball)) => write!(f, "calls {ball}"),
            Self::Called(None) => f.write_str("has no more to call"),
            Self::Calls(calls) => write!(f, "has called {calls}"),
            Self::Judged(verdict) => write!(f, "judges a claim: {verdict}"),
        }
    }
}

pub(super) struct ManualCaller {
    round: Round,
    pattern: BingoPattern,
    /// Apart from `balls`, so that the calls do not depend on how many cards were dealt.
    cards: RandomStream,
    balls: RandomStream,
    /// Never notified, since a manual caller belongs to no run.
    signal: Arc<Signal>,
}

impl ManualCaller {
    pub fn new(seed: u64) -> Self {
        Self {
            round: Round::new(1),
            pattern: BingoPattern::LINE,
            cards: stream(seed, "cards"),
            balls: stream(seed, "balls"),
            signal: Arc::default(),
        }
    }

    pub fn handle(&mut self, request: ManualRequest, call: &impl Answering) -> ManualAnswer {
        let answer = self.answer(request);
        note!(info, for call, game = self.round.game, "{answer}");
        answer
    }

    fn answer(&mut self, request: ManualRequest) -> ManualAnswer {
        let game = self.round.game;
        match request {
            ManualRequest::NewGame(pattern) => {
                self.round = Round::new(game + 1);
                self.pattern = pattern;
                ManualAnswer::Opened
            }
            ManualRequest::Deal => {
                let card = Card::random(&mut self.cards);
                let seat = self.round.seat(Hand::single(card, &self.signal));
                ManualAnswer::Dealt(CardId { game, seat }, card, self.pattern)
            }
            ManualRequest::Call => {
                let draw = self.round.draw(false, &mut self.balls);
                ManualAnswer::Called(draw.map(|draw| draw.call.newest))
            }
            ManualRequest::Calls => ManualAnswer::Calls(self.round.calls().clone()),
            ManualRequest::Claim(place, _) if place.game != game => {
                ManualAnswer::Judged(Verdict::Late)
            }
            ManualRequest::Claim(CardId { seat, .. }, numbers) => {
                let claim = Claim {
                    card: 0,
                    calls: self.round.calls().len() as u8,
                    numbers,
                };
                ManualAnswer::Judged(self.round.judge(seat, &claim, &self.pattern.masks()))
            }
        }
    }
}
