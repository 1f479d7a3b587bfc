//! What an owner does in each step.

use std::task::{Poll, Waker};

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::{Awaited, Owner};
use crate::models::lock::firm::{Request, Seller};
use crate::models::lock::padlock::Token;
use crate::models::lock::serial::Spot;
use crate::models::lock::step::{State, Step};
use crate::models::lock::{Combination, Lock};
use crate::sim::builtin::{Message, note};

impl<A: Seller> Owner<A> {
    /// Takes the next step, up to what it must wait for. Ready if that may be here already.
    #[inline(always)]
    pub(super) fn take_step(&mut self, waker: &Waker) -> Poll<()> {
        self.next_step += 1;
        match self.routine.steps[self.next_step as usize - 1] {
            Step::Buy => {
                self.awaited = Awaited::Sale;
                self.visitor
                    .client
                    .start_request(waker, None, Message(Request::Buy))
            }
            Step::Recover => {
                self.awaited = Awaited::Combination;
                let (lock, serial) = (self.holding.token(), self.holding.serial());
                self.visitor.client.start_request(
                    waker,
                    Some(self.seller),
                    Message(Request::Recover { lock, serial }),
                )
            }
            _ => self.take_other_step(waker),
        }
    }

    fn cheat(&mut self, waker: &Waker, lock: Token, serial: u64) -> Poll<()> {
        (self.awaited, self.forgery) = (Awaited::Denial, (lock, serial));
        let shard = self.market().shard_of(serial);
        self.visitor.client.start_request(
            waker,
            Some(shard),
            Message(Request::Recover { lock, serial }),
        )
    }

    #[cold]
    fn take_other_step(&mut self, waker: &Waker) -> Poll<()> {
        self.awaited = Awaited::Step;
        match self.routine.steps[self.next_step as usize - 1] {
            Step::Buy | Step::Recover => {}
            Step::RecoverWrongSerial => {
                let serial = self.wrong_serial();
                return self.cheat(waker, self.holding.token(), serial);
            }
            Step::RecoverWrongLock => {
                let look_alike = Token::new(self.visitor.client.random().next_u64());
                return self.cheat(waker, look_alike, self.holding.serial());
            }
            Step::Make(numbers) => {
                let token = Token::new(self.visitor.client.random().next_u64());
                self.holding.make(numbers.into(), token);
                note!(info, self.visitor.client, "makes a lock");
            }
            Step::First(guess) => self.turn("first", Lock::set_first, guess),
            Step::Second(guess) => self.turn("second", Lock::set_second, guess),
            Step::Third(guess) => self.turn("third", Lock::set_third, guess),
            Step::Dial => {
                let remembered = *self.holding.remembered();
                self.enter("dials the combination", remembered);
            }
            Step::Guess => {
                let wrong = self.wrong_combination();
                self.enter("guesses", wrong);
            }
            Step::Reset => {
                self.holding.lock().reset();
                note!(info, self.visitor.client, "resets the lock");
            }
            Step::Show => note!(info, self.visitor.client, "{}", self.holding.lock()),
            Step::Forget => {
                *self.holding.remembered() = Combination::default();
                note!(info, self.visitor.client, "forgets the combination");
            }
            Step::Expect(state) => {
                let mut checks = self.routine.market.checks.borrow_mut();
                checks.expects(
                    &self.visitor.client,
                    self.holding.lock(),
                    state == State::Locked,
                );
            }
            Step::Wait(ref delay) => {
                let delay = delay.draw(self.visitor.client.random());
                note!(info, self.visitor.client, delay, "waits");
                self.visitor.client.postpone(delay);
            }
        }
        Poll::Ready(())
    }

    /// Half the time the serial number of the sale beside its own, which the firm probably knows.
    fn wrong_serial(&mut self) -> u64 {
        let (numbering, noise) = (
            self.market().numbering,
            self.visitor.client.random().next_u64(),
        );
        match self.has_bought.then_some(self.holding.serial()) {
            Some(serial) if noise % 2 == 0 => numbering
                .serial(Spot(numbering.spot(serial.into()).0 ^ 1))
                .into(),
            serial => serial.unwrap_or_default() ^ noise,
        }
    }

    fn wrong_combination(&mut self) -> Combination {
        loop {
            let numbers = [(); 3].map(|()| {
                self.visitor
                    .client
                    .random()
                    .random_range(0..self.routine.market.dial_size)
            });
            let combination = numbers.map(u32::cast_signed).into();
            if !self.holding.lock().is_opened_by(combination) {
                return combination;
            }
        }
    }

    fn turn(&mut self, which: &str, set: fn(&mut Lock, i32), guess: i32) {
        set(self.holding.lock(), guess);
        note!(
            info,
            self.visitor.client,
            "sets the {which} guess to {guess}"
        );
    }

    /// Enters three numbers in a random order.
    fn enter(&mut self, what: &str, combination: Combination) {
        let mut order = [0, 1, 2];
        order.shuffle(self.visitor.client.random());
        for place in order {
            [Lock::set_first, Lock::set_second, Lock::set_third][place](
                self.holding.lock(),
                combination.numbers()[place],
            );
        }
        note!(
            info,
            self.visitor.client,
            "{what}: {}",
            if self.holding.lock().is_locked() {
                "still locked"
            } else {
                "the lock opens"
            }
        );
    }
}
