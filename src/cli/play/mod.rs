//! `parlor play`: the MasterMind menu.

mod input;
mod round;

use std::collections::btree_map::{BTreeMap, Entry};
use std::convert::Infallible;

use tokio::runtime::{Builder, LocalOptions, LocalRuntime};

use super::{Error, Exit, console};
use crate::engine::block_on;
use crate::models::mastermind::{BoardError, BoardHandle, Player};
use crate::report::style::{DIM, STRONG, WARN};
use crate::report::text::Escaped;
use crate::value::Seed;
use input::Input;
use round::KeyboardGame;

const MENU: &str = "
  1  Create a new player, or return to one
  2  Play a standard game (4 pegs)
  3  Play a hard game (6 pegs)
  4  Show the player's statistics
  5  Quit
";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  parlor play --seed 7")]
pub(super) struct PlayCommand {
    /// Repeat the secrets of an earlier sitting; by default a seed is drawn
    #[arg(long, value_name = "N")]
    seed: Option<Seed>,
}

pub(super) fn execute(args: &PlayCommand) -> Result<Exit, Error> {
    let runtime = Builder::new_current_thread()
        .build_local(LocalOptions::default())
        .map_err(|error| Error::cannot("start the board", error))?;
    let seed = args.seed.map_or_else(rand::random, |seed| seed.0);
    let board = block_on(&runtime, async { BoardHandle::spawn(seed) });
    console::print(format_args!(
        "{STRONG}MasterMind{STRONG:#} {DIM}(seed {seed}){DIM:#}\n"
    ))?;
    let mut sitting = Sitting {
        runtime,
        board,
        input: Input::open()?,
    };
    let Err(stop) = sitting.menu();
    match stop {
        Quit::Asked => console::print("Goodbye.\n").map(|()| Exit::Passed),
        Quit::Interrupted => Ok(Exit::Interrupted),
        Quit::Failed(error) => Err(error),
    }
}

/// Why a sitting ends.
enum Quit {
    /// The player asked to, or the input ended.
    Asked,
    Interrupted,
    Failed(Error),
}

impl From<Error> for Quit {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<BoardError> for Quit {
    fn from(error: BoardError) -> Self {
        Error::cannot("reach the board", error).into()
    }
}

struct Sitting {
    runtime: LocalRuntime,
    board: BoardHandle,
    input: Input,
}

impl Sitting {
    fn menu(&mut self) -> Result<Infallible, Quit> {
        let mut players = BTreeMap::new();
        // The key of the player who has the turn.
        let mut current = None;
        loop {
            console::print(MENU)?;
            let choice = self.input.ask("Your choice:")?.to_lowercase();
            let needs_name = matches!((choice.as_str(), &current), ("1", _) | ("2" | "3", None));
            if needs_name {
                current = Some(self.welcome(&mut players)?);
            }
            match (
                choice.as_str(),
                current.as_ref().and_then(|key| players.get_mut(key)),
            ) {
                ("1", _) => {}
                ("2", Some(player)) => self.play(player, 4)?,
                ("3", Some(player)) => self.play(player, 6)?,
                ("4", Some(player)) => console::print(statistics(player))?,
                ("4", None) => complain("There is no player yet: choose 1 to create one.")?,
                ("5" | "q", _) => return Err(Quit::Asked),
                _ => complain("Please choose a number from 1 to 5.")?,
            }
        }
    }

    /// Asks for a name, and finds or adds its player. Gives the player's key, which is the name in lowercase.
    fn welcome(&mut self, players: &mut BTreeMap<String, Player>) -> Result<String, Quit> {
        let name = loop {
            match self.input.ask("Name:")? {
                name if name.is_empty() => complain("A player needs a name.")?,
                name => break name,
            }
        };
        let key = name.to_lowercase();
        let (greeting, player) = match players.entry(key.clone()) {
            Entry::Occupied(known) => ("Welcome back", known.into_mut()),
            Entry::Vacant(new) => ("Welcome", new.insert(Player::new(name))),
        };
        console::print(format_args!("{greeting}, {}.\n", Escaped(player.name())))?;
        Ok(key)
    }

    fn play(&mut self, player: &mut Player, pegs: usize) -> Result<(), Quit> {
        if let Some(guesses) = KeyboardGame::new(self, pegs)?.play()? {
            player.record_game(guesses);
        }
        Ok(())
    }
}

fn statistics(player: &Player) -> String {
    let name = Escaped(player.name());
    let games = counted(player.games(), "game", "games");
    match player.average_guesses() {
        Some(average) => {
            format!("{name} has played {games}, with an average of {average:.2} guesses.\n")
        }
        None => format!("{name} has played no games, so there is no average yet.\n"),
    }
}

fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

fn complain(reason: &str) -> Result<(), Error> {
    console::print(format_args!("{WARN}{reason}{WARN:#}\n"))
}
