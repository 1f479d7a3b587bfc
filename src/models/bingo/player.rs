//! The task that listens to the calls, watches its cards and claims.

use std::cell::RefCell;
use std::sync::Arc;

use super::checks::{Checks, Referee};
use super::claim::{Claim, Verdict};
use super::config::HallConfig;
use super::hand::Hand;
use super::message::{Answer, Call, Moment, Request};
use super::pattern::Pattern;
use crate::engine::{Signal, note};
use crate::sim::builtin::cause;
use crate::sim::{Actor, Address, Delay, Task};
use crate::value::{Chance, Roll};

/// What the players of one hall share.
pub(super) struct Floor {
    referee: RefCell<Referee>,
    signal: Arc<Signal>,
    players: Roll,
    pattern: Pattern,
    false_claims: Chance,
    start: Delay,
    think: Delay,
}

impl Floor {
    pub fn new(config: &HallConfig, checks: Checks, signal: &Arc<Signal>) -> Self {
        Self {
            referee: RefCell::new(Referee::new(config.pattern, config.free_center, checks)),
            signal: Arc::clone(signal),
            players: config.players.clone(),
            pattern: config.winning_pattern(),
            false_claims: config.false_claims,
            start: Delay(config.crowd.start.clone()),
            think: Delay(config.crowd.think.clone()),
        }
    }
}

pub(super) struct HallPlayer<'a, A> {
    task: &'a Task,
    caller: Address<A>,
    floor: &'a Floor,
    game: u64,
    /// `None` before the first game.
    hand: Option<Arc<Hand>>,
    /// The newest call heard in this game.
    heard: Option<Call>,
    /// The call at which this player will claim too early.
    hasty_at: Option<u8>,
}

impl<'a, A: Actor<Request = Request, Reply = Answer>> HallPlayer<'a, A> {
    pub fn new(task: &'a Task, caller: Address<A>, floor: &'a Floor) -> Self {
        Self {
            task,
            caller,
            floor,
            game: 0,
            hand: None,
            heard: None,
            hasty_at: None,
        }
    }

    /// Plays until the hall closes.
    pub async fn play(&mut self) {
        self.task.sleep(self.task.draw(&self.floor.start)).await;
        loop {
            let calls = self.heard.map_or(0, |call| call.moment.calls);
            let question = Request::After(Moment {
                game: self.game,
                calls,
            });
            let news = self.task.call(self.caller, question).await;
            match news.expect("a long poll is sent until it is answered") {
                Answer::Deal { game, hand } => self.take_cards(game, hand),
                Answer::Call(call) => {
                    self.floor
                        .referee
                        .borrow_mut()
                        .hear(self.task, self.heard, call);
                    self.heard = Some(call);
                    let claims = self.claims(call);
                    if !claims.is_empty() {
                        // Boxed, or every player would carry the room for it.
                        Box::pin(self.shout(call, claims)).await;
                    }
                }
                Answer::Closed => return,
                Answer::Verdicts(_) => unreachable!("a question is never judged"),
            }
        }
    }

    fn name(&self) -> Option<&str> {
        self.floor.players.name(self.task.number() as u64)
    }

    fn hand(&self) -> &Hand {
        self.hand.as_ref().expect("cards come before calls")
    }

    fn take_cards(&mut self, game: u64, hand: Arc<Hand>) {
        self.game = game;
        self.hand = Some(hand);
        self.heard = None;
        // No later than the earliest possible win, so that the game cannot end first.
        let latest = self.floor.pattern.fewest_balls() as u64;
        let hasty = self.task.chance(self.floor.false_claims.get());
        self.hasty_at = hasty.then(|| self.task.random(1..latest + 1) as u8);
    }

    /// The cards on which this call completes the pattern, and a mistaken one if it is time.
    fn claims(&mut self, call: Call) -> Vec<Claim> {
        let pattern = &self.floor.pattern;
        let calls = call.moment.calls;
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
        self.task.sleep(self.task.draw(&self.floor.think)).await;
        let game = self.game;
        let newest = call.newest;
        for Claim { card, numbers, .. } in self.floor.signal.until_halted(&claims) {
            note!(
                info,
                self.task,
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
        let verdicts = match self.task.call(self.caller, request).await {
            Ok(Answer::Verdicts(verdicts)) => verdicts,
            Ok(_) => unreachable!("a claim is always judged"),
            Err(_) => {
                let player = self.name();
                let failure = cause(self.task);
                return note!(
                    info,
                    self.task,
                    player,
                    game,
                    "gives up its claim: {failure}"
                );
            }
        };
        for (Claim { card, .. }, verdict) in self.floor.signal.until_halted(claims).zip(verdicts) {
            if verdict == Verdict::Won {
                let mut referee = self.floor.referee.borrow_mut();
                referee.win(self.task, &self.hand()[card as usize], call);
            }
        }
    }
}
