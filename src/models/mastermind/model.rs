//! MasterMind tables, as a scenario has them.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::checks::CHECKS;
use super::code::Shape;
use super::config::{Rules, TableConfig};
use super::keys::{Games, Peg};
use super::message::{Answer, Guess, Request};
use super::palette::Palette;
use super::seat::{Party, Seat};
use super::solver::Solver;
use super::table::{GameTable, Secrets};
use super::tally::Tally;
use crate::system::Shown::{Always, IfAny, Trouble};
use crate::system::{
    Actor, ActorSetup, Builder, Headline, Layout, Model, ModelInfo, Origin, Plot, RunConfig,
    Section, ShrinkHints,
};
use crate::value::{KeyPath, Problem};

const KEY: &str = "mastermind";

const INFO: ModelInfo = ModelInfo {
    layout: Layout {
        sections: &[Section {
            title: "MasterMind",
            prefix: KEY,
            columns: &[
                ("games", "games", Always),
                ("abandoned", "abandoned", Trouble),
                ("mean guesses", "guesses.mean", Always),
                ("max", "guesses.max", Always),
                ("total", "guesses.total", Always),
                ("invalid", "invalid", IfAny),
            ],
        }],
        headlines: &[Headline::new("MasterMind games", "mastermind.*.games")],
        plots: &[Plot::new("guesses", "Guesses in a game", "games")],
    },
    shrink: ShrinkHints {
        counts: &["players", "games"],
        lists: &["players", "colors", "guesses"],
        ..ShrinkHints::NONE
    },
    ..ModelInfo::new(KEY, CHECKS)
};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct MasterMindModel {
    /// The MasterMind tables.
    mastermind: Vec<TableConfig>,
}

impl Model for MasterMindModel {
    fn info(&self) -> &'static ModelInfo {
        &INFO
    }

    fn check(&self, run: &RunConfig) -> Result<(), Problem> {
        for (index, table) in self.mastermind.iter().enumerate() {
            let at = KeyPath::root().key(KEY).index(index);
            table.check_players(&at)?;
            table.rules(&at)?;
            table.check_games(&at, run)?;
        }
        Ok(())
    }

    fn build(&self, builder: &mut Builder) {
        self.build_with(builder, |table| table);
    }
}

impl MasterMindModel {
    /// `wrap` turns each table into the actor that is served, so that tests can break it.
    pub(super) fn build_with<A>(&self, builder: &mut Builder, wrap: impl Fn(GameTable) -> A)
    where
        A: Actor<Request = Request, Answer = Answer>,
    {
        for (index, config) in self.mastermind.iter().enumerate() {
            let origin = Origin::entry(KEY, index, &config.crowd);
            let (name, players) = (origin.name.clone(), config.players.count());
            let rules = config.rules(&origin.path());
            let Rules {
                palette,
                shape,
                secret,
            } = rules.expect("a model is checked before it is built");
            let party = Rc::new(party(config, &name, palette, shape, builder));
            let open = |it: ActorSetup| {
                let secrets = match (secret, config.games) {
                    (Some(secret), _) => Secrets::Fixed(secret),
                    (None, Games::All) => Secrets::All { players },
                    (None, _) => Secrets::Drawn(it.stream("secrets")),
                };
                wrap(GameTable::new(Arc::clone(&party.palette), secrets))
            };
            let mut board = builder.actor(origin, &config.actor, open);
            board.players(players, &config.crowd, |it| Seat::new(it, &party).run());
            board.writes(move |stats| {
                Tally::write_to(
                    &mut party.tally.borrow_mut(),
                    &name,
                    party.players.names(),
                    stats,
                );
                party.referee.borrow().write_to(stats);
            });
        }
    }
}

fn party(
    config: &TableConfig,
    name: &str,
    palette: Palette,
    shape: Shape,
    builder: &Builder,
) -> Party {
    let scripted = |pegs: &Vec<Peg>| match palette.read(pegs, shape.pegs()) {
        Ok(code) => Guess::Code(code),
        Err(_) => Guess::Words(pegs.iter().map(|peg| peg.0.clone()).collect()),
    };
    Party {
        signal: Arc::clone(&builder.signal),
        script: config.guesses.iter().map(scripted).collect(),
        palette: Arc::new(palette),
        shape,
        players: config.players.clone(),
        games: config.games,
        typos: config.typos,
        solver: Solver::new(shape, config.strategy),
        tally: RefCell::new(Tally::windowed(
            name,
            config.players.names(),
            builder.measurement,
        )),
        referee: RefCell::default(),
    }
}
