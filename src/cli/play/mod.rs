//! `parlor play`: the MasterMind menu.

mod round;

use std::io::{self, BufRead, IsTerminal, Read, Write};

use tokio::runtime::{Builder, LocalOptions, LocalRuntime};

use super::error::is_closed_pipe;
use super::{Error, Exit, console};
use crate::engine::block_on;
use crate::mastermind::{BoardError, BoardHandle, Player};
use crate::report::style::{DIM, STRONG, WARN};
use crate::report::text::Escaped;
use crate::value::Seed;
use round::Round;

const MENU: &str = "
  1  Create a new player
  2  Play a standard game (4 pegs)
  3  Play a hard game (6 pegs)
  4  Show the player's statistics
  5  Quit
";

/// The longest line that is read, in bytes.
const MAX_LINE: usize = 4096;

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  parlor play --seed 7")]
pub(super) struct Args {
    /// Repeat the secrets of an earlier sitting; by default a seed is drawn
    #[arg(long, value_name = "N")]
    seed: Option<Seed>,
}

pub(super) fn execute(args: &Args) -> Result<Exit, Error> {
    let runtime = Builder::new_current_thread()
        .build_local(LocalOptions::default())
        .map_err(|error| Error::io("start the board", error))?;
    let seed = args.seed.map_or_else(rand::random, |seed| seed.0);
    let board = block_on(&runtime, async { BoardHandle::spawn(seed) });
    console::print(format_args!(
        "{STRONG}MasterMind{STRONG:#} {DIM}(seed {seed}){DIM:#}\n"
    ))?;
    match (Sitting { runtime, board }).menu() {
        Ok(()) | Err(Stop::EndOfInput) => console::print("Goodbye.\n").map(|()| Exit::Passed),
        Err(Stop::Failed(error)) => Err(error),
    }
}

/// Why a sitting ends before its player quits.
enum Stop {
    EndOfInput,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<BoardError> for Stop {
    fn from(error: BoardError) -> Self {
        Error::io("reach the board", io::Error::other(error)).into()
    }
}

struct Sitting {
    runtime: LocalRuntime,
    board: BoardHandle,
}

impl Sitting {
    fn menu(&self) -> Result<(), Stop> {
        let mut player = None;
        loop {
            console::print(MENU)?;
            match (ask("Your choice:")?.to_lowercase().as_str(), &mut player) {
                ("1", player) => *player = Some(new_player()?),
                ("2", Some(player)) => self.play(player, 4)?,
                ("3", Some(player)) => self.play(player, 6)?,
                ("4", Some(player)) => console::print(statistics(player))?,
                ("2" | "3" | "4", None) => {
                    object("There is no player yet: choose 1 to create one.")?
                }
                ("5" | "q" | "quit", _) => return Ok(()),
                _ => object("Please choose a number from 1 to 5.")?,
            }
        }
    }

    fn play(&self, player: &mut Player, pegs: usize) -> Result<(), Stop> {
        if let Some(guesses) = Round::new(self, pegs)?.play()? {
            player.record_game(guesses);
        }
        Ok(())
    }
}

fn new_player() -> Result<Player, Stop> {
    loop {
        let name = ask("Name:")?;
        if !name.is_empty() {
            console::print(format_args!("Welcome, {}.\n", Escaped(&name)))?;
            return Ok(Player::new(name));
        }
        object("A player needs a name.")?;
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

fn object(reason: &str) -> Result<(), Error> {
    console::print(format_args!("{WARN}{reason}{WARN:#}\n"))
}

/// Prompts for a line, and returns it trimmed.
fn ask(prompt: &str) -> Result<String, Stop> {
    let mut out = anstream::stdout();
    match write!(out, "{STRONG}{prompt}{STRONG:#} ").and_then(|()| out.flush()) {
        // Nobody is reading, so input that never ends must not keep the menu going.
        Err(error) if is_closed_pipe(&error) => return Err(Stop::EndOfInput),
        written => written.map_err(|error| Error::io("write to standard output", error))?,
    }
    let (stdin, mut line) = (io::stdin(), Vec::new());
    let read = stdin
        .lock()
        .take(MAX_LINE as u64 + 1)
        .read_until(b'\n', &mut line);
    match read.map_err(|error| Error::io("read standard input", error))? {
        0 => {
            console::print("\n")?;
            return Err(Stop::EndOfInput);
        }
        length if length > MAX_LINE => {
            return Err(
                Error::Usage(format!("a line of input is longer than {MAX_LINE} bytes")).into(),
            );
        }
        _ => {}
    }
    let line = String::from_utf8_lossy(&line);
    let line = line.trim_start_matches('\u{feff}').trim();
    // A terminal has echoed the line already; with a pipe this makes the output a transcript.
    if !stdin.is_terminal() {
        console::print(format_args!("{}\n", Escaped(line)))?;
    }
    Ok(line.to_owned())
}
