//! The task that listens to the calls, watches its cards and claims.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rand::RngExt;

use super::checks::Referee;
use super::claim::{Claim, Verdict};
use super::config::HallConfig;
use super::hand::Hand;
use super::message::{Answer, Call, Moment, Request};
use super::pattern::Pattern;
use crate::system::{Actor, Client, Signal, note};
use crate::value::{Chance, Delay, Roll};

/// What the players of one hall share.
pub(super) struct Floor {
    pub referee: RefCell<Referee>,
    pub signal: Arc<Signal>,
    players: Roll,
    pattern: Pattern,
    false_claims: Chance,
    think: Delay,
}

impl Floor {
    pub fn new(config: &HallConfig, signal: &Arc<Signal>) -> Rc<Self> {
        Rc::new(Self {
            referee: RefCell::new(Referee::new(config.pattern, config.free_center)),
            signal: Arc::clone(signal),
            players: config.players.clone(),
            pattern: config.winning_pattern(),
            false_claims: config.false_claims,
            think: config.crowd.think.clone(),
        })
    }
}

pub(super) struct HallPlayer<A: Actor> {
    client: Client<A>,
    floor: Rc<Floor>,
    game: u64,
    /// `None` before the first game.
    hand: Option<Arc<Hand>>,
    /// The newest call heard in this game.
    heard: Option<Call>,
    /// The call at which this player will claim too early.
    hasty_at: Option<u8>,
}

impl<A: Actor<Request = Request, Answer = Answer>> HallPlayer<A> {
    pub fn new(client: Client<A>, floor: &Rc<Floor>) -> Self {
        let floor = Rc::clone(floor);
        Self {
            client,
            floor,
            game: 0,
            hand: None,
            heard: None,
            hasty_at: None,
        }
    }

    /// Plays until the hall closes.
    pub async fn play(mut self) {
        loop {
            let calls = self.heard.map_or(0, |call| call.moment.calls);
            let question = Request::After(Moment {
                game: self.game,
                calls,
            });
            let news = self.client.request(None, question).await;
            match news.expect("a question is asked until it is answered") {
                Answer::Deal { game, hand } => self.take_cards(game, hand),
                Answer::Call(call) => {
                    self.floor
                        .referee
                        .borrow_mut()
                        .hear(&self.client, self.heard, call);
                    self.heard = Some(call);
                    let claims = self.claims(call);
                    if !claims.is_empty() {
                        self.shout(call, claims).await;
                    }
                }
                Answer::Closed => return,
                Answer::Verdicts(_) => unreachable!("a question is never judged"),
            }
        }
    }

    fn name(&self) -> Option<&str> {
        self.floor.players.name(self.client.id().index())
    }

    fn hand(&self) -> &Hand {
        self.hand.as_ref().expect("cards come before calls")
    }

    fn take_cards(&mut self, game: u64, hand: Arc<Hand>) {
        (self.game, self.hand, self.heard) = (game, Some(hand), None);
        // No later than the earliest possible win, so that the game cannot end first.
        let latest = self.floor.pattern.fewest_balls() as u8;
        let random = self.client.random();
        let hasty = self.floor.false_claims.happens(random);
        self.hasty_at = hasty.then(|| random.random_range(1..=latest));
    }

    /// The cards on which this call completes the pattern, and a mistaken one if it is time.
    fn claims(&mut self, call: Call) -> Vec<Claim> {
        let (pattern, calls) = (&self.floor.pattern, call.moment.calls);
        let hasty = self.hasty_at.take_if(|at| *at <= calls);
        let complete = (0..).zip(self.hand().scan()).filter_map(|(index, card)| {
            Some((index, pattern.completed(card, call.called, call.newest)?))
        });
        let mistaken =
            hasty.and_then(|_| Some((0, pattern.nearest_miss(&self.hand()[0], call.called)?)));
        complete
            .chain(mistaken)
            .map(|(card, numbers)| Claim {
                card,
                calls,
                numbers,
            })
            .collect()
    }

    async fn shout(&mut self, call: Call, claims: Vec<Claim>) {
        let think = self.floor.think.draw(self.client.random());
        self.client.postpone(think);
        self.client.ready().await;
        let (game, newest) = (self.game, call.newest);
        for Claim { card, numbers, .. } in self.floor.signal.until_halted(&claims) {
            note!(
                info,
                self.client,
                player = self.name(),
                game,
                card,
                "claims Bingo on {newest} with {numbers}"
            );
        }
        let request = Request::Bingo {
            game,
            claims: claims.clone(),
        };
        let verdicts = match self.client.request(None, request).await {
            Ok(Answer::Verdicts(verdicts)) => verdicts,
            Ok(_) => unreachable!("a claim is always judged"),
            Err(failure) => {
                let player = self.name();
                return note!(
                    info,
                    self.client,
                    player,
                    game,
                    "gives up its claim: {failure}"
                );
            }
        };
        for (Claim { card, .. }, verdict) in self.floor.signal.until_halted(claims).zip(verdicts) {
            if verdict == Verdict::Won {
                note!(
                    info,
                    self.client,
                    player = self.name(),
                    card,
                    "wins game {game} at call {}",
                    call.moment.calls
                );
                let mut referee = self.floor.referee.borrow_mut();
                referee.win(&self.client, &self.hand()[card as usize], call);
            }
        }
    }
}
