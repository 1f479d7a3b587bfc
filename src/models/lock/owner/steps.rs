//! What an owner does in each step.

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::{Awaited, Owner};
use crate::engine::{RandomStream, ReplicaChoice, note};
use crate::models::lock::firm::Request;
use crate::models::lock::padlock::Token;
use crate::models::lock::serial::Spot;
use crate::models::lock::step::{State, Step};
use crate::models::lock::{Combination, Lock};

impl Owner<'_> {
    /// Takes a step, and notes what it must then wait for.
    #[inline]
    pub(super) fn take_step(&mut self, step: &Step) {
        let request = match step {
            Step::Buy => {
                self.state.seller = self.core.first_replica(
                    self.state.task,
                    self.crowd.site,
                    ReplicaChoice::Routed,
                );
                Request::Buy
            }
            Step::Recover => Request::Recover {
                lock: self.state.holding.token(),
                serial: self.state.holding.serial(),
            },
            _ => {
                self.state.awaited = self.copy().take_other_step(step);
                return;
            }
        };
        let question = self.ask(self.state.seller, request);
        self.state.awaited = match request {
            Request::Buy => Awaited::Sale(question),
            Request::Recover { .. } => Awaited::Combination(question),
        };
    }

    /// The steps that a stress test does not take.
    #[inline(never)]
    fn take_other_step(&mut self, step: &Step) -> Awaited {
        match *step {
            Step::Buy | Step::Recover => {}
            Step::RecoverWrongSerial => {
                let serial = self.wrong_serial();
                return self.cheat(self.state.holding.token(), serial);
            }
            Step::RecoverWrongLock => {
                let look_alike = Token::new(self.random().next_u64());
                return self.cheat(look_alike, self.state.holding.serial());
            }
            Step::Wait(ref delay) => {
                let delay = delay.draw(self.random());
                note!(info, self.customer(), delay, "waits");
                return self.sleep(delay).map_or(Awaited::Nothing, Awaited::Wait);
            }
            Step::Make(numbers) => {
                let token = Token::new(self.random().next_u64());
                self.state.holding.make(numbers.into(), token);
                note!(info, self.customer(), "makes a lock");
            }
            Step::First(guess) => self.turn("first", Lock::set_first, guess),
            Step::Second(guess) => self.turn("second", Lock::set_second, guess),
            Step::Third(guess) => self.turn("third", Lock::set_third, guess),
            Step::Dial => {
                let remembered = *self.state.holding.remembered();
                self.enter("dials the combination", remembered);
            }
            Step::Guess => {
                let wrong = self.wrong_combination();
                self.enter("guesses", wrong);
            }
            Step::Reset => {
                self.state.holding.lock().reset();
                note!(info, self.customer(), "resets the lock");
            }
            Step::Show => note!(
                info,
                self.core.stamp(self.state.task),
                "{}",
                self.state.holding.lock()
            ),
            Step::Forget => {
                *self.state.holding.remembered() = Combination::default();
                note!(info, self.customer(), "forgets the combination");
            }
            Step::Expect(state) => {
                let customer = super::Customer {
                    core: self.core,
                    task: self.state.task,
                };
                let mut checks = self.crowd.routine.market.checks.borrow_mut();
                checks.expects(customer, self.state.holding.lock(), state == State::Locked);
            }
        }
        Awaited::Nothing
    }

    fn random(&mut self) -> &mut RandomStream {
        self.core.random(self.state.task)
    }

    fn cheat(&mut self, lock: Token, serial: u64) -> Awaited {
        let shard = self.market().shard_of(serial);
        Awaited::Denial(self.ask(shard, Request::Recover { lock, serial }))
    }

    /// Half the time the serial number of the sale beside its own, which the firm probably knows.
    fn wrong_serial(&mut self) -> u64 {
        let numbering = self.market().numbering;
        let noise = self.random().next_u64();
        match self.state.has_bought.then_some(self.state.holding.serial()) {
            Some(serial) if noise.is_multiple_of(2) => numbering
                .serial(Spot(numbering.spot(serial.into()).0 ^ 1))
                .into(),
            serial => serial.unwrap_or_default() ^ noise,
        }
    }

    fn wrong_combination(&mut self) -> Combination {
        let dial_size = self.market().dial_size;
        loop {
            let numbers = [(); 3].map(|()| self.random().random_range(0..dial_size));
            let combination = numbers.map(u32::cast_signed).into();
            if !self.state.holding.lock().is_opened_by(combination) {
                return combination;
            }
        }
    }

    fn turn(&mut self, which: &str, set: fn(&mut Lock, i32), guess: i32) {
        set(self.state.holding.lock(), guess);
        note!(info, self.customer(), "sets the {which} guess to {guess}");
    }

    /// Enters three numbers in a random order.
    fn enter(&mut self, what: &str, combination: Combination) {
        let mut order = [0, 1, 2];
        order.shuffle(self.random());
        let lock = self.state.holding.lock();
        for place in order {
            [Lock::set_first, Lock::set_second, Lock::set_third][place](
                lock,
                combination.numbers()[place],
            );
        }
        let result = if lock.is_locked() {
            "still locked"
        } else {
            "the lock opens"
        };
        note!(info, self.customer(), "{what}: {result}");
    }
}
