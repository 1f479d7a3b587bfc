//! `[[mastermind]]` in a scenario file.

use schemars::JsonSchema;
use serde::Deserialize;

use super::code::{Code, MAX_COLORS, MAX_PEGS, Shape};
use super::keys::{Games, Peg};
use super::palette::Palette;
use super::strategy::{MAX_SEARCHED_CODES, Strategy};
use crate::engine::{ActorConfig, CrowdConfig, MAX_TASKS, RunConfig, check_players};
use crate::value::{Chance, KeyPath, Problem, Repeat, Roll, schema, within};

/// A MasterMind table: one board, which keeps every player's secret, and its players.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TableConfig {
    /// How many players there are, or their names.
    #[schemars(extend("maximum" = MAX_TASKS), transform = schema::names)]
    pub players: Roll,
    /// For each player; "all" deals every secret once among them.
    #[serde(default)]
    pub games: Games,
    /// The standard game has 4, and the hard one 6.
    #[serde(default = "standard_pegs")]
    #[schemars(range(min = 1, max = MAX_PEGS))]
    pub pegs: u64,
    /// Their names, or how many there are; by default Red, Green, Blue and Yellow.
    #[schemars(extend("maximum" = MAX_COLORS, "maxItems" = MAX_COLORS))]
    pub colors: Option<Roll>,
    #[serde(default)]
    pub strategy: Strategy,
    /// The chance that a guess is invalid. The board refuses it, and it does not count.
    #[serde(default)]
    #[schemars(transform = schema::not_certain)]
    pub typos: Chance,
    /// The secret of every game; by default one is drawn for each.
    #[schemars(length(min = 1, max = MAX_PEGS))]
    pub secret: Option<Vec<Peg>>,
    /// Played in every game before the strategy takes over.
    #[serde(default)]
    pub guesses: Vec<Vec<Peg>>,
    #[serde(rename = "..actor")]
    #[schemars(flatten)]
    pub actor: ActorConfig,
    #[serde(rename = "..crowd")]
    #[schemars(flatten)]
    pub crowd: CrowdConfig,
}

fn standard_pegs() -> u64 {
    4
}

/// What a table's keys say about the game itself.
pub(super) struct Rules {
    pub palette: Palette,
    pub shape: Shape,
    pub secret: Option<Code>,
}

impl TableConfig {
    pub(super) fn rules(&self, at: &KeyPath) -> Result<Rules, Problem> {
        within(at.key("pegs"), self.pegs, 1..=MAX_PEGS as u64)?;
        let palette = self.palette(at.key("colors"))?;
        let shape = Shape::new(self.pegs as usize, palette.names().len())
            .map_err(|error| Problem::new(at.key("pegs"), error.to_string()))?;
        self.check_codes(at, shape)?;
        let read = |secret: &Vec<Peg>| {
            palette.read(secret, shape.pegs()).map_err(|error| {
                Problem::new(
                    at.key("secret"),
                    format!("this cannot be the secret: {error}"),
                )
                .help("list one of `colors` for each of `pegs`")
            })
        };
        let secret = self.secret.as_ref().map(read).transpose()?;
        Ok(Rules {
            palette,
            shape,
            secret,
        })
    }

    fn palette(&self, at: KeyPath) -> Result<Palette, Problem> {
        let palette = match &self.colors {
            None => Ok(Palette::default()),
            Some(Roll::Names(names)) => Palette::named(names.clone()),
            Some(Roll::Count(count)) => {
                within(at.clone(), *count, 1..=MAX_COLORS as u64)?;
                Palette::numbered(*count as usize)
            }
        };
        palette.map_err(|error| {
            Problem::new(at, error.to_string())
                .help(r#"list distinct names, such as ["Red", "Blue"], or give a number"#)
        })
    }

    fn check_codes(&self, at: &KeyPath, shape: Shape) -> Result<(), Problem> {
        let (limit, user) = match self.games {
            Games::All => (MAX_SEARCHED_CODES, "`games = \"all\"`"),
            _ => (self.strategy.max_codes(), "this strategy"),
        };
        let pegs = shape.pegs();
        let colors = shape.colors();
        let codes = shape.count();
        if codes <= limit {
            return Ok(());
        }
        let message = format!(
            "{pegs} pegs of {colors} colors make {codes} codes, but {user} takes {limit} at most"
        );
        let help = if self.games != Games::All && codes <= Strategy::FirstConsistent.max_codes() {
            "use fewer pegs or colors, or `strategy = \"first-consistent\"`"
        } else {
            "use fewer pegs or colors"
        };
        let key = if self.pegs == standard_pegs() {
            "colors"
        } else {
            "pegs"
        };
        Err(Problem::new(at.key(key), message).help(help))
    }

    pub(super) fn check_players(&self, at: &KeyPath) -> Result<(), Problem> {
        check_players(at.key("players"), &self.players)?;
        if self.typos.is_certain() {
            return Err(
                Problem::new(at.key("typos"), "no game can end if every guess is a typo")
                    .help("use a chance below 1, such as \"5%\""),
            );
        }
        Ok(())
    }

    pub(super) fn check_games(&self, at: &KeyPath, run: &RunConfig) -> Result<(), Problem> {
        let repeat = match self.games {
            Games::Each(games) => Repeat::Times(games),
            Games::Forever => Repeat::Forever,
            Games::All if self.secret.is_none() => return Ok(()),
            Games::All => {
                return Err(Problem::new(
                    at.key("secret"),
                    "`games = \"all\"` deals every secret, not just this one",
                )
                .help("remove `secret`, or give a number of games"));
            }
        };
        let takes_time = self.crowd.request_takes_time(&self.actor, run);
        run.check_repeat(at.key("games"), repeat, takes_time)
    }
}
