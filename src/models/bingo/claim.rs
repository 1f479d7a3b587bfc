//! A shout of "Bingo!", and how it is judged.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ball::BingoBall;
use super::ball_set::BallSet;
use super::calls::BingoCalls;
use super::card::Card;
use super::pattern::Pattern;

/// What a player reads back from one card.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Claim {
    /// The index of the card in the player's hand, from 0.
    pub card: u32,
    /// How many calls the player had heard.
    pub calls: u8,
    pub numbers: BallSet,
}

/// What the caller makes of a claim.
///
/// ```
/// use parlor::bingo::{Flaw, Verdict};
///
/// let verdict = Verdict::False(Flaw::NotCalled("N42".parse()?));
/// assert_eq!(verdict.to_string(), "false, since N42 has not been called");
/// # Ok::<(), parlor::bingo::BallError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[must_use = "the claim may not have won"]
#[non_exhaustive]
pub enum Verdict {
    /// The card wins, perhaps beside others on the same ball.
    Won,
    /// The caller had moved on to another ball or game.
    Late,
    /// The claim is not true.
    False(Flaw),
}

/// What is wrong with a false claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Flaw {
    /// The caller did not deal the card.
    NoSuchCard,
    /// This number was read back, but is not on the card.
    NotOnCard(BingoBall),
    /// The numbers do not make exactly the pattern.
    NoPattern,
    /// This number was read back, but has not been called.
    NotCalled(BingoBall),
}

impl Claim {
    /// Judges the claim against the cards that its player was dealt and the caller's record.
    pub fn judge(&self, hand: &[Card], pattern: &Pattern, calls: &BingoCalls) -> Verdict {
        if let Some(flaw) = self.flaw(hand, pattern, calls) {
            return Verdict::False(flaw);
        }
        let on_newest = calls
            .last()
            .is_some_and(|newest| self.numbers.contains(newest));
        if on_newest && usize::from(self.calls) == calls.len() {
            Verdict::Won
        } else {
            Verdict::Late
        }
    }

    fn flaw(&self, hand: &[Card], pattern: &Pattern, calls: &BingoCalls) -> Option<Flaw> {
        let Some(card) = hand.get(self.card as usize) else {
            return Some(Flaw::NoSuchCard);
        };
        if let Some(ball) = self.numbers.iter().find(|&ball| card.find(ball).is_none()) {
            return Some(Flaw::NotOnCard(ball));
        }
        // An exact match, or the newest ball could be tacked onto a pattern that was complete before it.
        if !pattern.is_made_by(card.cover(self.numbers)) {
            return Some(Flaw::NoPattern);
        }
        self.numbers
            .iter()
            .find(|&ball| !calls.contains(ball))
            .map(Flaw::NotCalled)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Won => f.write_str("won"),
            Self::Late => f.write_str("late"),
            Self::False(flaw) => write!(f, "false, since {flaw}"),
        }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSuchCard => f.write_str("the player has no such card"),
            Self::NotOnCard(ball) => write!(f, "{ball} is not on the card"),
            Self::NoPattern => f.write_str("the numbers do not make the pattern"),
            Self::NotCalled(ball) => write!(f, "{ball} has not been called"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::bingo::ball::balls;
    use crate::models::bingo::pattern::PatternShape;

    const TOP_ROW: &str = "B1 I16 N31 G46 O61";

    fn judge(called: &str, heard: u8, card: u32, numbers: &str) -> Verdict {
        let mut calls = BingoCalls::new();
        balls(called).for_each(|ball| calls.add(ball).unwrap());
        let claim = Claim {
            card,
            calls: heard,
            numbers: balls(numbers).collect(),
        };
        claim.judge(
            &[Card::lowest()],
            &Pattern::new(PatternShape::Line, true),
            &calls,
        )
    }

    #[test]
    fn a_called_pattern_through_the_newest_ball_wins() {
        assert_eq!(judge("B9 B1 I16 N31 G46 O61", 6, 0, TOP_ROW), Verdict::Won);
    }

    #[test]
    fn a_claim_after_the_next_call_is_late() {
        assert_eq!(judge("B1 I16 N31 G46 O61 B9", 5, 0, TOP_ROW), Verdict::Late);
        assert_eq!(judge("B1 I16 N31 G46 O61 B9", 6, 0, TOP_ROW), Verdict::Late);
        // Made too early, and true by luck when it arrives.
        assert_eq!(judge(TOP_ROW, 4, 0, TOP_ROW), Verdict::Late);
    }

    #[test]
    fn called_numbers_that_are_not_on_the_card_are_refused() {
        let numbers = "B9 I16 N31 G46 O61";
        let flaw = Flaw::NotOnCard("B9".parse().unwrap());
        assert_eq!(judge(numbers, 5, 0, numbers), Verdict::False(flaw));
        assert_eq!(
            judge(TOP_ROW, 5, 1, TOP_ROW),
            Verdict::False(Flaw::NoSuchCard)
        );
    }

    #[test]
    fn called_numbers_that_make_no_pattern_are_refused() {
        for numbers in [
            "B2 I16 N31 G46 O61",
            "B1 I16 N31 G46",
            "B1 I16 N31 G46 O61 B2",
            "",
        ] {
            let heard = balls(numbers).count() as u8;
            assert_eq!(
                judge(numbers, heard, 0, numbers),
                Verdict::False(Flaw::NoPattern)
            );
        }
    }

    #[test]
    fn a_pattern_with_an_uncalled_number_is_refused() {
        let flaw = Flaw::NotCalled("N31".parse().unwrap());
        assert_eq!(judge("B1 I16 G46 O61", 4, 0, TOP_ROW), Verdict::False(flaw));
    }
}
