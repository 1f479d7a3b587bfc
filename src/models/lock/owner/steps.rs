//! What an owner does in each step.

use std::task::{Context, Poll};

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::{Awaited, Owner, recovery};
use crate::engine::note;
use crate::models::lock::config::Route;
use crate::models::lock::firm::{Request, Seller};
use crate::models::lock::padlock::Token;
use crate::models::lock::serial::Spot;
use crate::models::lock::step::{State, Step};
use crate::models::lock::{Combination, Lock};

impl<A: Seller> Owner<A> {
    /// Takes the next step, up to what it must wait for. Ready if that may be here already.
    #[inline(always)]
    pub(super) fn take_step(&mut self, context: &Context) -> Poll<()> {
        let step = &self.buyers.steps[self.next_step];
        self.next_step += 1;
        match step {
            Step::Buy => {
                (self.awaited, self.seller) = (Awaited::Sale, self.choose_shard());
                self.client
                    .start_request(context, self.seller, || Request::Buy)
            }
            Step::Recover => {
                self.awaited = Awaited::Combination;
                let request = recovery(self.holding.token(), self.holding.serial());
                self.client.start_request(context, self.seller, request)
            }
            &step => self.take_other_step(context, step),
        }
    }

    #[inline(never)]
    fn cheat(&mut self, context: &Context, lock: Token, serial: u64) -> Poll<()> {
        self.awaited = Awaited::Denial(lock, serial);
        let shard = self.shard_of(serial);
        self.client
            .start_request(context, shard, recovery(lock, serial))
    }

    #[cold]
    fn take_other_step(&mut self, context: &Context, step: Step) -> Poll<()> {
        self.awaited = Awaited::Step;
        match step {
            Step::Buy | Step::Recover => {}
            Step::RecoverWrongSerial => {
                let serial = self.wrong_serial();
                return self.cheat(context, self.holding.token(), serial);
            }
            Step::RecoverWrongLock => {
                let look_alike = Token::new(self.client.random().next_u64());
                return self.cheat(context, look_alike, self.holding.serial());
            }
            Step::Make(numbers) => {
                let token = Token::new(self.client.random().next_u64());
                self.holding.make(numbers.into(), token);
                note!(info, self.client, "makes a lock");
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
                note!(info, self.client, "resets the lock");
            }
            Step::Show => note!(info, self.client, "{}", self.holding.lock()),
            Step::Forget => {
                *self.holding.remembered() = Combination::default();
                note!(info, self.client, "forgets the combination");
            }
            Step::Expect(state) => {
                let mut buyer_checks = self.buyers.buyer_checks.borrow_mut();
                buyer_checks.expects(&self.client, self.holding.lock(), state == State::Locked);
            }
            Step::Wait(delay) => {
                let delay = delay.draw(self.client.random());
                note!(info, self.client, delay, "waits");
                self.client.postpone(delay);
            }
        }
        Poll::Ready(())
    }

    #[inline]
    fn choose_shard(&mut self) -> u16 {
        match (self.buyers.config.route, self.buyers.shards) {
            (Route::Home, _) | (_, 1) => self.home,
            (Route::Random, shards) => self.client.random().random_range(0..shards),
        }
    }

    /// Half the time the serial number of the sale beside its own, which the firm probably knows.
    fn wrong_serial(&mut self) -> u64 {
        let (numbering, noise) = (self.buyers.numbering, self.client.random().next_u64());
        match self.has_bought.then_some(self.holding.serial()) {
            Some(serial) if noise % 2 == 0 => numbering
                .serial(Spot(numbering.spot(serial.into()).0 ^ 1))
                .into(),
            serial => serial.unwrap_or_default() ^ noise,
        }
    }

    fn wrong_combination(&mut self) -> Combination {
        loop {
            let numbers =
                [(); 3].map(|()| self.client.random().random_range(0..self.buyers.dial_size));
            let combination = numbers.map(u32::cast_signed).into();
            if !self.holding.lock().is_opened_by(combination) {
                return combination;
            }
        }
    }

    fn turn(&mut self, which: &str, set: fn(&mut Lock, i32), guess: i32) {
        set(self.holding.lock(), guess);
        note!(info, self.client, "sets the {which} guess to {guess}");
    }

    /// Enters three numbers in a random order.
    fn enter(&mut self, what: &str, combination: Combination) {
        let mut order = [0, 1, 2];
        order.shuffle(self.client.random());
        for place in order {
            [Lock::set_first, Lock::set_second, Lock::set_third][place](
                self.holding.lock(),
                combination.numbers()[place],
            );
        }
        note!(
            info,
            self.client,
            "{what}: {}",
            if self.holding.lock().is_locked() {
                "still locked"
            } else {
                "the lock opens"
            }
        );
    }
}
