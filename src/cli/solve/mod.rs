//! `parlor solve`: how a MasterMind strategy does on every secret, or on one.

mod comparison;
mod findings;

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};

use rand::RngExt;

use super::destination::{Destination, Destinations};
use super::machine::{MachineArgs, thread_pool};
use super::progress::Bar;
use super::{Error, Exit, console};
use crate::engine::stream;
use crate::models::mastermind::{
    Code, Halted, MAX_SEARCHED_CODES, Palette, Shape, Solver, Strategy, Survey, Watched,
};
use crate::report::human::Count;
use crate::run::{LimitGuard, ROUND};
use crate::value::Seed;
use findings::{Findings, SolveResult};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlor solve --pegs 5 --colors 8
  parlor solve --strategy entropy --json -
  parlor solve --colors 6 --strategy knuth,entropy
  parlor solve --colors 6 --secret 3632")]
pub(super) struct SolveCommand {
    /// How many pegs a secret has
    #[arg(
        long,
        value_name = "N",
        default_value_t = 4,
        allow_negative_numbers = true
    )]
    pegs: usize,
    /// How many colors there are, or their names with commas [default: Red,Green,Blue,Yellow]
    #[arg(long, value_name = "N", value_parser = palette, allow_negative_numbers = true)]
    colors: Option<Palette>,
    /// How each guess is chosen; several names with commas are compared
    #[arg(long, value_name = "NAME", value_enum, value_delimiter = ',', default_values_t = [Strategy::default()])]
    strategy: Vec<Strategy>,
    /// Show the game for this one secret, guess by guess
    #[arg(long, value_name = "CODE")]
    secret: Option<String>,
    /// Open every game with this guess, instead of the strategy's own
    #[arg(long, value_name = "CODE", conflicts_with = "secret")]
    opening: Option<String>,
    /// Repeat the guesses of `random-consistent`; by default a seed is drawn
    #[arg(long, value_name = "N")]
    seed: Option<Seed>,
    /// Write the result as JSON; `-` prints it instead of the summary
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Show no progress
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    machine: MachineArgs,
}

fn palette(text: &str) -> Result<Palette, String> {
    let palette = match text.trim().parse() {
        Ok(count) => Palette::numbered(count),
        Err(_) if text.contains(',') => {
            Palette::named(text.split(',').map(|name| name.trim().to_owned()).collect())
        }
        Err(_) => {
            return Err("write a number of colors, or names such as Red,Green,Blue".to_owned());
        }
    };
    palette.map_err(|error| error.to_string())
}

pub(super) fn execute(args: &SolveCommand) -> Result<Exit, Error> {
    let puzzle = args.puzzle()?;
    let json = Destinations::default().claim_optional("--json", args.json.as_deref())?;
    let options = args.machine.engage()?;
    let pool = thread_pool(&options)?;

    let mut guard = LimitGuard::new(options.limits);
    let watched = Watched::default();
    let (done, wait) = mpsc::channel::<()>();
    let mut outcome: Result<Vec<_>, _> = Err(Halted);
    pool.in_place_scope(|scope| {
        scope.spawn(|_| {
            // Dropping it ends the wait, even after a panic.
            let _done = done;
            let solve = |&strategy| puzzle.solve(strategy, &watched);
            outcome = puzzle.strategies.iter().map(solve).collect();
        });
        let bar = Bar::start(args.quiet);
        while wait.recv_timeout(ROUND) == Err(RecvTimeoutError::Timeout) {
            if guard.check().is_some() {
                watched.halt();
            }
            if let Some(bar) = &bar {
                puzzle.show_progress(bar, watched.found());
            }
        }
    });
    // Work that ended within a round of the signal has not seen it.
    if options.limits.is_interrupted() {
        guard.check();
        outcome = Err(Halted);
    }
    let Ok(findings) = outcome else {
        guard.cut().into_iter().for_each(console::warn);
        return Ok(Exit::Aborted);
    };

    let (text, value) = match &findings[..] {
        [only] => (only.to_string(), only.json()),
        all => (comparison::text(&puzzle, all), comparison::json(all)),
    };
    if json != Some(Destination::Stdout) {
        console::print(text)?;
    }
    if let Some(json) = json {
        json.write(&format!("{value:#}\n"))?;
    }
    Ok(Exit::Passed)
}

impl SolveCommand {
    fn puzzle(&self) -> Result<Puzzle, Error> {
        let palette = self.colors.clone().unwrap_or_default();
        let pegs = self.pegs;
        let colors = palette.names().len();
        let shape =
            Shape::new(pegs, colors).map_err(|error| Error::Usage(format!("--pegs: {error}")))?;
        if shape.count() > MAX_SEARCHED_CODES {
            return Err(Error::Usage(format!(
                "{pegs} pegs of {colors} colors make {} codes, but `solve` takes {} at most; \
                 use fewer --pegs or --colors",
                Count(shape.count()),
                Count(MAX_SEARCHED_CODES),
            )));
        }
        let read = |flag, text: &Option<String>| {
            let code = text
                .as_deref()
                .map(|text| palette.read(&palette.split(text), pegs));
            code.transpose()
                .map_err(|error| Error::Usage(format!("{flag}: {error}")))
        };
        for (index, strategy) in self.strategy.iter().enumerate() {
            if self.strategy[..index].contains(strategy) {
                let why = format!("--strategy: {strategy} is listed twice");
                return Err(Error::Usage(why));
            }
        }
        Ok(Puzzle {
            secret: read("--secret", &self.secret)?,
            opening: read("--opening", &self.opening)?,
            palette,
            shape,
            strategies: self.strategy.clone(),
            seed: self.seed.map_or_else(rand::random, |seed| seed.0),
        })
    }
}

/// What the flags ask for.
struct Puzzle {
    palette: Palette,
    shape: Shape,
    strategies: Vec<Strategy>,
    secret: Option<Code>,
    opening: Option<Code>,
    seed: u64,
}

impl Puzzle {
    fn solve(&self, strategy: Strategy, watched: &Watched) -> Result<Findings<'_>, Halted> {
        let outcome = if let Some(secret) = self.secret {
            let mut random = stream(self.seed, "guesses");
            let draw = |count| random.random_range(0..count as u64) as usize;
            let solver = Solver::new(self.shape, strategy);
            SolveResult::Game(secret, solver.play(secret, draw, &|| watched.is_halted())?)
        } else {
            let survey = Survey::take(self.shape, strategy, self.opening, self.seed, watched)?;
            SolveResult::Survey(survey)
        };
        Ok(Findings {
            puzzle: self,
            strategy,
            outcome,
        })
    }

    fn show_progress(&self, bar: &Bar, found: u64) {
        let games = self.shape.count() * self.strategies.len() as u64;
        match self.secret {
            Some(_) => bar.show(None, "choosing guesses"),
            None => bar.show(
                Some(found as f64 / games as f64),
                format_args!("{} of {} games", Count(found), Count(games)),
            ),
        }
    }
}
