//! An owner: a task that walks through its crowd's steps.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::checks::Witness;
use super::config::{BuyersConfig, Route};
use super::firm::{Answer, Request, Seller};
use super::padlock::Token;
use super::serial::{Numbering, Spot};
use super::step::{State, Step};
use super::tally::VisitTally;
use super::{Combination, Lock, Sale, Serial};
use crate::engine::{Client, Crowd, Failure, RoleId, note};
use crate::value::{Nanos, Repeat};

/// What the owners of one crowd on one part share.
pub(super) struct Buyers<A: Seller> {
    pub config: BuyersConfig,
    pub steps: Box<[Step]>,
    pub role: RoleId,
    pub crowd: Rc<Crowd<A>>,
    pub shards: u16,
    /// Owners are dealt out to this many lanes. A lane has a part and a home shard, and the shard
    /// is on that part wherever the numbers allow.
    pub lanes: usize,
    pub dial_size: u32,
    pub numbering: Numbering,
    /// Whether a visit can pass without ever waiting.
    pub restless: bool,
    pub active: Cell<u64>,
    pub tally: RefCell<VisitTally>,
    pub witness: Rc<RefCell<Witness>>,
}

impl<A: Seller> Buyers<A> {
    pub fn lane(&self, member: u64) -> usize {
        (member % self.lanes as u64) as usize
    }
}

/// Why an owner asks the firm.
#[derive(Clone, Copy)]
enum Errand {
    Buy,
    Recover,
    /// With a wrong lock or serial number.
    Cheat,
}

/// The visit cannot go on.
struct GaveUp;

pub(super) struct Owner<A: Seller> {
    client: Client<A>,
    buyers: Rc<Buyers<A>>,
    /// Steps are checked when the file is read, so none uses these before they are set.
    lock: Lock,
    serial: Option<u64>,
    /// The shard that the serial number leads to.
    seller: u16,
    remembered: Combination,
    home: u16,
    /// The step under way.
    step: u32,
    visit_began: Nanos,
}

impl<A: Seller> Owner<A> {
    pub fn spawn(client: Client<A>, buyers: &Rc<Buyers<A>>) {
        buyers.active.update(|active| active + 1);
        let owner = Self {
            home: (buyers.lane(client.id().index()) % usize::from(buyers.shards)) as u16,
            client,
            buyers: Rc::clone(buyers),
            lock: Lock::with_token(Combination::default(), Token::new(0)),
            serial: None,
            seller: 0,
            remembered: Combination::default(),
            step: 0,
            visit_began: 0,
        };
        tokio::task::spawn_local(owner.live());
    }

    /// One loop rather than a future for each visit and step: a million owners hold this state.
    #[expect(
        clippy::manual_async_fn,
        reason = "an `async fn` would hold `self` twice"
    )]
    fn live(mut self) -> impl Future<Output = ()> {
        async move {
            let mut visits = 0;
            while self.buyers.config.repeat != Repeat::Times(visits)
                && !self.client.is_closing_time()
            {
                self.client.ready().await;
                self.begin_visit();
                let mut outcome = Ok(());
                while outcome.is_ok() && self.step < self.buyers.steps.len() as u32 {
                    if let Some((errand, shard, request)) = self.act() {
                        let reply = self.client.request(shard, request).await;
                        outcome = self.hear(errand, reply);
                    } else {
                        self.client.ready().await;
                    }
                    self.step += 1;
                }
                self.end_visit(outcome);
                visits += 1;
                if self.buyers.restless {
                    self.client.breathe().await;
                }
            }
            self.buyers.active.update(|active| active - 1);
        }
    }

    #[inline]
    fn begin_visit(&mut self) {
        self.visit_began = self.client.due();
        (self.step, self.serial) = (0, None);
        self.count(self.visit_began, |tally| tally.started += 1);
    }

    #[inline]
    fn end_visit(&mut self, outcome: Result<(), GaveUp>) {
        let took = self.client.due() - self.visit_began;
        if outcome.is_ok() {
            self.count(self.visit_began, |tally| tally.visit_time.record(took));
        } else {
            self.count(self.visit_began, |tally| tally.failed += 1);
            self.client.rest();
        }
    }

    #[inline]
    fn count(&self, due: Nanos, count: impl FnOnce(&mut VisitTally)) {
        if self.client.measures(due) {
            count(&mut self.buyers.tally.borrow_mut());
        }
    }

    /// Takes a step, or returns the request that it needs and the shard to ask.
    #[inline(always)]
    fn act(&mut self) -> Option<(Errand, u16, Request)> {
        match self.buyers.steps[self.step as usize] {
            Step::Buy => {
                self.seller = self.choose_shard();
                Some((Errand::Buy, self.seller, Request::Buy))
            }
            Step::Recover => {
                let (lock, serial) = (self.lock.token(), self.serial?);
                Some((
                    Errand::Recover,
                    self.seller,
                    Request::Recover { lock, serial },
                ))
            }
            step => {
                let (lock, serial) = self.act_aside(step)?;
                let shard = self.buyers.numbering.spot(serial.into()).shard();
                let shard = shard.min(self.buyers.shards - 1);
                Some((Errand::Cheat, shard, Request::Recover { lock, serial }))
            }
        }
    }

    /// Takes any other step. One that cheats returns the lock and the serial number to show.
    #[inline(never)]
    fn act_aside(&mut self, step: Step) -> Option<(Token, u64)> {
        match step {
            Step::Buy | Step::Recover => {}
            Step::RecoverWrongSerial => return Some((self.lock.token(), self.wrong_serial())),
            Step::RecoverWrongLock => {
                let look_alike = Token::new(self.client.random().next_u64());
                return Some((look_alike, self.serial?));
            }
            Step::Make(numbers) => {
                self.remembered = numbers.into();
                self.lock =
                    Lock::with_token(self.remembered, Token::new(self.client.random().next_u64()));
                note!(info, self.client, "makes a lock");
            }
            Step::First(guess) => self.turn("first", Lock::set_first, guess),
            Step::Second(guess) => self.turn("second", Lock::set_second, guess),
            Step::Third(guess) => self.turn("third", Lock::set_third, guess),
            Step::Dial => self.enter("dials the combination", self.remembered),
            Step::Guess => {
                let wrong = self.wrong_combination();
                self.enter("guesses", wrong);
            }
            Step::Reset => {
                self.lock.reset();
                note!(info, self.client, "resets the lock");
            }
            Step::Show => note!(info, self.client, "{}", self.lock),
            Step::Forget => {
                self.remembered = Combination::default();
                note!(info, self.client, "forgets the combination");
            }
            Step::Expect(state) => {
                self.buyers.witness.borrow_mut().expects(
                    &self.client,
                    &self.lock,
                    state == State::Locked,
                );
            }
            Step::Wait(delay) => {
                let delay = delay.draw(self.client.random());
                note!(info, self.client, delay, "waits");
                self.client.postpone(delay);
            }
        }
        None
    }

    /// Takes in the firm's reply to a step.
    #[inline(always)]
    fn hear(&mut self, errand: Errand, reply: Result<Answer, Failure>) -> Result<(), GaveUp> {
        let request = self.client.request_id().number;
        let answer = reply.map_err(|failure| {
            note!(
                info,
                self.client,
                request,
                "gives up the visit: the request {failure}"
            );
            GaveUp
        })?;
        let due = self.client.request_due();
        let mut witness = self.buyers.witness.borrow_mut();
        match (errand, answer) {
            (Errand::Buy, Answer::Sold(parcel)) => {
                witness.bought(&self.client, &parcel);
                let Sale {
                    lock,
                    combination,
                    serial,
                } = parcel.into();
                (self.lock, self.remembered, self.serial) =
                    (lock, combination, Some(parcel.serial));
                note!(info, self.client, request, "buys lock {serial}");
                self.count(due, |tally| tally.sold += 1);
            }
            (Errand::Recover, Answer::Told(setting)) => {
                witness.recovered(&self.client, &self.lock, setting.into());
                self.remembered = setting.into();
                note!(info, self.client, request, "recovers the combination");
                self.count(due, |tally| tally.recovered += 1);
            }
            (Errand::Recover, _) => {
                witness.disowned(&self.client, Serial::from(self.serial.unwrap_or_default()));
                self.count(due, |tally| tally.denied += 1);
                return Err(GaveUp);
            }
            (Errand::Buy, _) => return Err(GaveUp),
            (Errand::Cheat, answer) => {
                let denied = matches!(answer, Answer::Denied);
                witness.tried_wrongly(&self.client, denied);
                note!(
                    info,
                    self.client,
                    request,
                    "asks with a wrong lock or serial number: {answer}"
                );
                self.count(due, |tally| tally.denied += u64::from(denied));
            }
        }
        Ok(())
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
        match self.serial {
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
            if !self.lock.is_opened_by(combination) {
                return combination;
            }
        }
    }

    fn turn(&mut self, which: &str, set: fn(&mut Lock, i32), guess: i32) {
        set(&mut self.lock, guess);
        note!(info, self.client, "sets the {which} guess to {guess}");
    }

    /// Enters three numbers in a random order.
    fn enter(&mut self, what: &str, combination: Combination) {
        let mut order = [0, 1, 2];
        order.shuffle(self.client.random());
        for place in order {
            [Lock::set_first, Lock::set_second, Lock::set_third][place](
                &mut self.lock,
                combination.numbers()[place],
            );
        }
        note!(
            info,
            self.client,
            "{what}: {}",
            if self.lock.is_locked() {
                "still locked"
            } else {
                "the lock opens"
            }
        );
    }
}
