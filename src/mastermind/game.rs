//! Puts a table and its players on a stage.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::code::Shape;
use super::config::{Rules, TableConfig};
use super::keys::{Games, Peg};
use super::message::{Answer, Guess, Request};
use super::palette::Palette;
use super::seat::{Party, Seat};
use super::solver::Solver;
use super::table::{Secrets, Table};
use super::tally::Tally;
use crate::engine::{
    Actor, Client, Closer, Crowd, Exchange, Game, Measurement, Plan, Role, Sheet, Stage,
    declare_actor, serve,
};
use crate::value::{KeyPath, Problem};

impl Game for TableConfig {
    fn given_name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    fn role(&self) -> Role {
        Role {
            name: format!("mastermind.{}", self.given_name().unwrap_or("main")),
            members: self.players.count(),
            hosted: true,
        }
    }

    fn check(&self, at: &KeyPath, plan: &Plan) -> Result<(), Problem> {
        self.check_players(at)?;
        self.rules(at)?;
        self.check_games(at, plan)?;
        self.actor().check(at)?;
        self.crowd().check(at, &self.role().name, plan)
    }

    fn declare(&self, measurement: &Measurement, sheet: &mut Sheet) {
        let role = self.role().name;
        let names = self.players.names();
        Tally::post(
            &mut Tally::windowed(&role, names, measurement),
            &role,
            names,
            sheet,
        );
        declare_actor::<Table>(&role, measurement, sheet);
    }

    fn open(&self, stage: &Rc<Stage>) -> Closer {
        self.open_with(stage, |table| table)
    }
}

impl TableConfig {
    /// `staff` turns the table into the actor that is served, so that tests can break it.
    pub(super) fn open_with<A>(&self, stage: &Rc<Stage>, staff: impl FnOnce(Table) -> A) -> Closer
    where
        A: Actor<Request = Request, Answer = Answer>,
    {
        let Rules {
            palette,
            shape,
            secret,
        } = self
            .rules(&KeyPath::root())
            .expect("a table is checked before it opens");
        let party = Rc::new(self.party(stage, palette, shape));
        let name = self.role().name;
        let role = stage.role(&name);
        let secrets = match (secret, self.games) {
            (Some(secret), _) => Secrets::Fixed(secret),
            (None, Games::All) => Secrets::All {
                players: self.players.count(),
            },
            (None, _) => Secrets::Drawn(stage.stream(role.host(), "secrets")),
        };
        let table = staff(Table::new(Arc::clone(&party.palette), secrets));
        let exchange = Exchange::new(stage, role, 1);
        let board = serve(&exchange, 0, role.host(), self.actor(), table);
        let crowd = Crowd::new(&exchange, self.crowd());
        for player in (0..self.players.count()).take_while(|_| !stage.is_halted()) {
            let client = Client::new(&crowd, role.member(player));
            tokio::task::spawn_local(Seat::new(client, &party).run());
        }
        Box::new(move |sheet| {
            board.close(&name, sheet);
            Tally::post(
                &mut party.tally.borrow_mut(),
                &name,
                party.players.names(),
                sheet,
            );
            party.referee.take().post(sheet);
        })
    }

    fn party(&self, stage: &Rc<Stage>, palette: Palette, shape: Shape) -> Party {
        let scripted = |pegs: &Vec<Peg>| match palette.read(pegs, shape.pegs()) {
            Ok(code) => Guess::Code(code),
            Err(_) => Guess::Words(pegs.iter().map(|peg| peg.0.clone()).collect()),
        };
        Party {
            stage: Rc::clone(stage),
            script: self.guesses.iter().map(scripted).collect(),
            palette: Arc::new(palette),
            shape,
            players: self.players.clone(),
            games: self.games,
            typos: self.typos,
            solver: Solver::new(shape, self.strategy),
            tally: RefCell::new(Tally::windowed(
                &self.role().name,
                self.players.names(),
                &stage.setting.measurement,
            )),
            referee: RefCell::default(),
        }
    }
}
