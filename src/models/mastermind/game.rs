//! Puts a table and its players on a thread.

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
    Actor, Client, Closer, Crowd, Game, Group, Measurement, Router, RunConfig, Stats, ThreadState,
    declare_actor, serve,
};
use crate::value::{KeyPath, Problem};

impl Game for TableConfig {
    fn given_name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    fn group(&self) -> Group {
        Group {
            name: format!("mastermind.{}", self.given_name().unwrap_or("main")),
            members: self.players.count(),
            hosted: true,
        }
    }

    fn check(&self, at: &KeyPath, run: &RunConfig) -> Result<(), Problem> {
        self.check_players(at)?;
        self.rules(at)?;
        self.check_games(at, run)?;
        self.actor().check(at)?;
        self.crowd().check(at, &self.group().name, run)
    }

    fn declare(&self, measurement: &Measurement, stats: &mut Stats) {
        let group = self.group().name;
        let names = self.players.names();
        Tally::write_to(
            &mut Tally::windowed(&group, names, measurement),
            &group,
            names,
            stats,
        );
        declare_actor::<Table>(&group, measurement, stats);
    }

    fn open(&self, thread: &Rc<ThreadState>) -> Closer {
        self.open_with(thread, |table| table)
    }
}

impl TableConfig {
    /// `staff` turns the table into the actor that is served, so that tests can break it.
    pub(super) fn open_with<A>(
        &self,
        thread: &Rc<ThreadState>,
        staff: impl FnOnce(Table) -> A,
    ) -> Closer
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
        let party = Rc::new(self.party(thread, palette, shape));
        let name = self.group().name;
        let group = thread.group(&name);
        let secrets = match (secret, self.games) {
            (Some(secret), _) => Secrets::Fixed(secret),
            (None, Games::All) => Secrets::All {
                players: self.players.count(),
            },
            (None, _) => Secrets::Drawn(thread.stream(group.host(), "secrets")),
        };
        let table = staff(Table::new(Arc::clone(&party.palette), secrets));
        let router = Router::new(thread, group, 1);
        let board = serve(&router, 0, group.host(), self.actor(), table);
        let crowd = Crowd::new(&router, self.crowd());
        for player in (0..self.players.count()).take_while(|_| !thread.is_halted()) {
            let client = Client::new(&crowd, group.member(player));
            tokio::task::spawn_local(Seat::new(client, &party).run());
        }
        Box::new(move |stats| {
            board.close(&name, stats);
            Tally::write_to(
                &mut party.tally.borrow_mut(),
                &name,
                party.players.names(),
                stats,
            );
            party.referee.take().write_to(stats);
        })
    }

    fn party(&self, thread: &Rc<ThreadState>, palette: Palette, shape: Shape) -> Party {
        let scripted = |pegs: &Vec<Peg>| match palette.read(pegs, shape.pegs()) {
            Ok(code) => Guess::Code(code),
            Err(_) => Guess::Words(pegs.iter().map(|peg| peg.0.clone()).collect()),
        };
        Party {
            thread: Rc::clone(thread),
            script: self.guesses.iter().map(scripted).collect(),
            palette: Arc::new(palette),
            shape,
            players: self.players.clone(),
            games: self.games,
            typos: self.typos,
            solver: Solver::new(shape, self.strategy),
            tally: RefCell::new(Tally::windowed(
                &self.group().name,
                self.players.names(),
                &thread.setup.measurement,
            )),
            referee: RefCell::default(),
        }
    }
}
