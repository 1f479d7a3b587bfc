//! A caller for use in any tokio program.

use super::ball::BingoBall;
use super::calls::BingoCalls;
use super::claim::{Flaw, Verdict};
use super::dealt::{BingoCard, BingoPattern, Dealer};
use super::manual_caller::{ManualAnswer, ManualCaller, ManualRequest};
use crate::engine::{Handle, Stopped};

/// A caller that runs as a tokio task and keeps one game at a time. Clones reach the same caller,
/// which stops when the last of them is dropped.
///
/// The caller keeps the cage, the record and a copy of every card, and judges claims. Your program
/// sets the pace, and tells its players each ball.
///
/// ```
/// use parlor::bingo::{CallerHandle, Verdict};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), parlor::Stopped> {
/// let caller = CallerHandle::spawn(7);
/// let card = caller.deal().await?;
/// while let Some(ball) = caller.call().await? {
///     if let Some(numbers) = card.bingo(&caller.calls().await?) {
///         assert!(numbers.contains(&ball));
///         assert_eq!(caller.claim(&card, &numbers).await?, Verdict::Won);
///     }
/// }
/// assert!(caller.calls().await?.len() < 75);
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct CallerHandle {
    manual_caller: Handle<ManualRequest, ManualAnswer>,
    dealer: Dealer,
}

impl CallerHandle {
    /// Spawns a caller with a game open for [`BingoPattern::LINE`]. The same seed deals the same
    /// cards and calls the same balls, in order.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn spawn(seed: u64) -> Self {
        let mut caller = ManualCaller::new(seed);
        Self {
            manual_caller: Handle::spawn("bingo", move |request, call| {
                caller.handle(request, call)
            }),
            dealer: Dealer::default(),
        }
    }

    /// Ends the game as it stands and opens another, with a full cage and no cards.
    ///
    /// # Errors
    ///
    /// If the caller has stopped.
    pub async fn new_game(&self, pattern: BingoPattern) -> Result<(), Stopped> {
        self.manual_caller
            .call(ManualRequest::NewGame(pattern))
            .await
            .map(drop)
    }

    /// Deals a card for the open game. If calling has begun, the balls so far count for it too.
    ///
    /// # Errors
    ///
    /// If the caller has stopped.
    pub async fn deal(&self) -> Result<BingoCard, Stopped> {
        let ManualAnswer::Dealt(place, card, pattern) =
            self.manual_caller.call(ManualRequest::Deal).await?
        else {
            unreachable!("a deal gives a card");
        };
        Ok(BingoCard {
            dealer: self.dealer.clone(),
            place,
            card,
            pattern: pattern.masks(),
        })
    }

    /// Calls the next ball. There is none once a claim has won or the cage is empty.
    ///
    /// If this future is dropped, the ball may have been called all the same;
    /// [`calls`](Self::calls) tells.
    ///
    /// # Errors
    ///
    /// If the caller has stopped.
    pub async fn call(&self) -> Result<Option<BingoBall>, Stopped> {
        let ManualAnswer::Called(ball) = self.manual_caller.call(ManualRequest::Call).await? else {
            unreachable!("a call gives a ball or none");
        };
        Ok(ball)
    }

    /// The balls called in the open game.
    ///
    /// # Errors
    ///
    /// If the caller has stopped.
    pub async fn calls(&self) -> Result<BingoCalls, Stopped> {
        let ManualAnswer::Calls(calls) = self.manual_caller.call(ManualRequest::Calls).await?
        else {
            unreachable!("the record is always shown");
        };
        Ok(calls)
    }

    /// Claims Bingo, reading back the numbers that [`BingoCard::bingo`] finds. The claim wins if
    /// they make the pattern on the card, all were called, and the newest ball is among them.
    ///
    /// Claims on the same ball share the win. After a false or late claim, play goes on.
    ///
    /// # Errors
    ///
    /// If the caller has stopped. A claim that does not win is no error.
    pub async fn claim(&self, card: &BingoCard, numbers: &[BingoBall]) -> Result<Verdict, Stopped> {
        if card.dealer != self.dealer {
            return Ok(Verdict::False(Flaw::NoSuchCard));
        }
        let request = ManualRequest::Claim(card.place, numbers.iter().copied().collect());
        let ManualAnswer::Judged(verdict) = self.manual_caller.call(request).await? else {
            unreachable!("a claim is always judged");
        };
        Ok(verdict)
    }
}
