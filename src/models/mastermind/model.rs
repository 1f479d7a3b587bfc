//! MasterMind tables, as a scenario has them.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::checks::{CHECKS, Referee};
use super::code::Shape;
use super::config::{Rules, TableConfig};
use super::keys::{Games, Peg};
use super::message::{Answer, Guess, Request};
use super::palette::Palette;
use super::seat::{Party, Seat};
use super::solver::Solver;
use super::table::{GameTable, Secrets};
use super::tally::Tally;
use crate::engine::{Origin, RunConfig};
use crate::sim::builtin::Shown::{Always, IfAny, Trouble};
use crate::sim::builtin::{
    BuildSetup, BuiltIn, Headline, Layout, ModelInfo, Plot, Section, ShrinkHints, Tables,
};
use crate::sim::{Actor, Builder, Delay, Model, Task};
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

impl BuiltIn for MasterMindModel {
    const INFO: &ModelInfo = &INFO;

    fn check(&self, run: &RunConfig) -> Result<(), Problem> {
        for (index, table) in self.mastermind.iter().enumerate() {
            let at = KeyPath::root().key(KEY).index(index);
            table.check_players(&at)?;
            table.rules(&at)?;
            table.check_games(&at, run)?;
        }
        Ok(())
    }
}

impl Model for MasterMindModel {
    const NAME: &str = KEY;

    fn build(&self, builder: &mut Builder) {
        self.build_with(builder, |table| table);
    }
}

impl MasterMindModel {
    /// `wrap` turns each table into the actor that is served, so that tests can break it.
    pub(super) fn build_with<A>(
        &self,
        builder: &mut Builder,
        wrap: impl Fn(GameTable) -> A + Clone + 'static,
    ) where
        A: Actor<Request = Request, Reply = Answer>,
    {
        let referee = Referee::new(builder);
        for (index, config) in self.mastermind.iter().enumerate() {
            let origin = Origin::entry(KEY, index, &config.crowd);
            let name = origin.name.clone();
            let players = config.players.count();
            let rules = config.rules(&origin.path());
            let Rules {
                palette,
                shape,
                secret,
            } = rules.expect("a model is checked before it is built");
            let party = Rc::new(party(
                config,
                &name,
                (palette, shape),
                referee,
                builder.setup(),
            ));

            let board = builder.single(origin, &config.actor);
            let stream = builder.streams(board);
            let palette = Arc::clone(&party.palette);
            let games = config.games;
            let wrap = wrap.clone();
            builder.actors(board, move |number, _| {
                let secrets = match (secret, games) {
                    (Some(secret), _) => Secrets::Fixed(secret),
                    (None, Games::All) => Secrets::All { players },
                    (None, _) => Secrets::Drawn(stream(number, "secrets")),
                };
                wrap(GameTable::new(Arc::clone(&palette), secrets))
            });
            let seated = Rc::clone(&party);
            builder.players(
                board,
                (players, &config.crowd),
                async move |task: &Task, board| {
                    Seat::new(task, board, &seated).run().await;
                },
            );
            builder.writes(move |stats| {
                Tally::write_to(
                    &mut party.tally.borrow_mut(),
                    &name,
                    party.players.names(),
                    stats,
                );
            });
        }
    }
}

pub(super) fn party(
    config: &TableConfig,
    name: &str,
    (palette, shape): (Palette, Shape),
    referee: Referee,
    setup: &BuildSetup,
) -> Party {
    let scripted = |pegs: &Vec<Peg>| match palette.read(pegs, shape.pegs()) {
        Ok(code) => Guess::Code(code),
        Err(_) => Guess::Words(pegs.iter().map(|peg| peg.0.clone()).collect()),
    };
    Party {
        signal: Arc::clone(&setup.signal),
        script: config.guesses.iter().map(scripted).collect(),
        palette: Arc::new(palette),
        shape,
        players: config.players.clone(),
        games: config.games,
        start: Delay(config.crowd.start.clone()),
        think: Delay(config.crowd.think.clone()),
        closing_time: Duration::from_nanos(setup.closing_time),
        typos: config.typos,
        solver: Solver::new(shape, config.strategy),
        tally: RefCell::new(Tally::windowed(
            name,
            config.players.names(),
            &setup.measurement,
        )),
        referee,
    }
}
