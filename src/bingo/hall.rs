//! Puts a caller and its players on a stage.

use std::rc::Rc;

use super::caller::Caller;
use super::checks::Referee;
use super::config::HallConfig;
use super::message::{Answer, Request};
use super::player::{Floor, Player};
use super::tally::Tally;
use crate::engine::{
    Actor, Client, Closer, Crowd, Exchange, Game, Plan, Role, Sheet, Stage, declare_actor, serve,
};
use crate::value::{KeyPath, Problem};

impl Game for HallConfig {
    fn given_name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    fn role(&self) -> Role {
        let name = format!("bingo.{}", self.given_name().unwrap_or("main"));
        Role {
            name,
            members: self.players,
            hosted: true,
        }
    }

    fn check(&self, at: &KeyPath, plan: &Plan) -> Result<(), Problem> {
        self.actor().check(at)?;
        self.crowd().check(at, &self.role().name, plan)?;
        self.check_rules(at)?;
        self.check_pace(at, plan)
    }

    fn declare(&self, sheet: &mut Sheet) {
        let role = self.role().name;
        declare_actor(&role, sheet);
        Tally::default().post(&role, sheet);
        Referee::new(self.pattern, self.free_center).post(sheet);
    }

    fn open(&self, stage: &Rc<Stage>) -> Closer {
        let role = self.role().name;
        let host = stage.role(&role).host();
        let caller = Caller::new(self, &stage.setting.plan, stage.stream(host, "bingo"));
        let exchange = Exchange::new(stage, 1);
        let served = serve(&exchange, 0, host, self.actor(), caller);
        let floor = self.seat_players(stage, &exchange);
        Box::new(move |sheet| {
            served.close(&role, sheet).tally.post(&role, sheet);
            floor.referee.borrow().post(sheet);
        })
    }
}

impl HallConfig {
    /// Spawns a task for each player. Any actor will do as their caller, even a broken one.
    pub(super) fn seat_players<A>(&self, stage: &Stage, exchange: &Rc<Exchange<A>>) -> Rc<Floor>
    where
        A: Actor<Request = Request, Answer = Answer>,
    {
        let role = stage.role(&self.role().name);
        let crowd = Crowd::new(exchange, self.crowd());
        let floor = Floor::new(self);
        for seat in (0..self.players).take_while(|_| !stage.is_halted()) {
            let client = Client::new(&crowd, role.member(seat));
            tokio::task::spawn_local(Player::new(client, &floor).play());
        }
        floor
    }
}
