//! A player's task. It knows only the feedback it was given.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use super::checks::Referee;
use super::code::{Code, Shape};
use super::feedback::Feedback;
use super::keys::Games;
use super::message::{Answer, GameId, Guess, Request};
use super::palette::{GuessError, Palette};
use super::search::Halted;
use super::solver::Solver;
use super::tally::Tally;
use crate::engine::{Failure as Cause, REST, Signal, Windowed, note};
use crate::sim::builtin::{cause, nanos};
use crate::sim::{Actor, Delay, Group, Task};
use crate::value::{Chance, Roll};

/// What the players of one table have in common.
pub(super) struct Party {
    pub signal: Arc<Signal>,
    pub palette: Arc<Palette>,
    pub shape: Shape,
    pub players: Roll,
    pub games: Games,
    pub start: Delay,
    pub think: Delay,
    /// No game begins from this time on.
    pub closing_time: Duration,
    pub typos: Chance,
    /// The opening guesses. An invalid guess stays as the words that were written.
    pub script: Vec<Guess>,
    pub solver: Solver,
    pub tally: RefCell<Windowed<Tally>>,
    pub referee: Referee,
}

/// Why a game ended without a win.
#[derive(Debug, thiserror::Error)]
enum Abandoned {
    #[error("a request {0}")]
    Failed(Cause),
    #[error("{0:?}")]
    Told(Answer),
    #[error("no code fits the feedback")]
    Contradiction,
}

pub(super) struct Seat<'a, A> {
    task: &'a Task,
    board: Group<A>,
    party: &'a Party,
    /// When its next request would be due if it did not think.
    due: Duration,
    /// When the game under way was due.
    began: Duration,
    /// The board's last count of that game's guesses.
    counted: u64,
}

impl<'a, A: Actor<Request = Request, Reply = Answer>> Seat<'a, A> {
    pub fn new(task: &'a Task, board: Group<A>, party: &'a Party) -> Self {
        let due = task.draw(&party.start);
        Self {
            task,
            board,
            party,
            due,
            began: due,
            counted: 0,
        }
    }

    pub async fn run(&mut self) {
        let player = self.task.number() as u64;
        let games = match self.party.games {
            Games::Each(games) => games,
            Games::Forever => u64::MAX,
            Games::All => self
                .party
                .shape
                .count()
                .saturating_sub(player)
                .div_ceil(self.party.players.count()),
        };
        for number in 0..games {
            if self.due >= self.party.closing_time {
                break;
            }
            self.began = self.due;
            self.counted = 0;
            match self.play(player, number).await {
                Ok(guesses) => self.tally(|tally| tally.won(player, guesses)),
                Err(reason) => {
                    note!(
                        info,
                        self.task,
                        player = self.name(),
                        "abandons game {}: {reason}",
                        number + 1
                    );
                    self.tally(|tally| tally.abandoned(player));
                    self.due += Duration::from_nanos(REST);
                }
            }
        }
    }

    /// Plays one game, and returns how many guesses it took.
    async fn play(&mut self, player: u64, number: u64) -> Result<u64, Abandoned> {
        let party = self.party;
        let pegs = party.shape.pegs();
        let game = match self
            .request(Request::NewGame {
                player,
                number,
                pegs,
            })
            .await?
        {
            Answer::Dealt(game) => game,
            other => return Err(Abandoned::Told(other)),
        };
        let mut script = party.script.iter();
        let is_halted = || party.signal.is_halted();
        let mut position = unless_halted(party.solver.start(&is_halted)).await;
        let mut history = Vec::new();
        loop {
            let guess = match script.next() {
                Some(Guess::Code(code)) => *code,
                Some(invalid) => {
                    self.blunder(game, invalid.clone()).await?;
                    continue;
                }
                None => {
                    let draw = |count| self.task.random(0..count as u64) as usize;
                    let guess =
                        unless_halted(party.solver.guess(&position, draw, &is_halted)).await;
                    guess.ok_or_else(|| {
                        party.referee.contradicted(self.task);
                        Abandoned::Contradiction
                    })?
                }
            };
            let feedback = self.guess(game, guess).await?;
            history.push((guess, feedback));
            if feedback.is_win() {
                party
                    .referee
                    .won(self.task, guess, &history, &party.palette);
                let guesses = history.len() as u64;
                note!(
                    info,
                    self.task,
                    player = self.name(),
                    "wins game {} with guess {guesses}",
                    number + 1
                );
                return Ok(guesses);
            }
            let next = party.solver.advance(&position, guess, feedback, &is_halted);
            position = unless_halted(next).await;
        }
    }

    /// Makes a valid guess, after any typos.
    async fn guess(&mut self, game: GameId, guess: Code) -> Result<Feedback, Abandoned> {
        while self.task.chance(self.party.typos.get()) {
            let short = Code::new(guess.pegs().skip(1));
            self.blunder(game, Guess::Code(short)).await?;
        }
        let answer = self
            .request(Request::Guess(game, Guess::Code(guess)))
            .await?;
        let referee = self.party.referee;
        match answer {
            Answer::Scored { feedback, guesses } => {
                referee.counted(self.task, self.counted + 1, guesses);
                // Going on from the board's count makes one miscount one violation.
                self.counted = guesses;
                note!(
                    info,
                    self.task,
                    player = self.name(),
                    "guesses {}: {feedback}",
                    self.party.palette.spell(guess)
                );
                Ok(feedback)
            }
            Answer::Refused(ref error) if *error != GuessError::GameOver => {
                referee.misjudged(self.task, "the board refused a valid guess");
                Err(Abandoned::Told(answer))
            }
            other => Err(Abandoned::Told(other)),
        }
    }

    /// Makes an invalid guess, which the board must refuse.
    async fn blunder(&mut self, game: GameId, guess: Guess) -> Result<(), Abandoned> {
        match self.request(Request::Guess(game, guess)).await? {
            Answer::Refused(error) => {
                note!(
                    info,
                    self.task,
                    player = self.name(),
                    "has a guess refused: {error}"
                );
                self.tally(|tally| tally.invalid += 1);
                Ok(())
            }
            answer @ Answer::Scored { .. } => {
                let referee = self.party.referee;
                referee.misjudged(self.task, "the board counted an invalid guess");
                Err(Abandoned::Told(answer))
            }
            other => Err(Abandoned::Told(other)),
        }
    }

    async fn request(&mut self, request: Request) -> Result<Answer, Abandoned> {
        let task = self.task;
        let board = self.board.replica(0);
        let sends = self.due + task.draw(&self.party.think);
        task.sleep(sends.saturating_sub(task.now())).await;
        let reply = task.call(board, request).await;
        self.due = task.now();
        reply.map_err(|_| Abandoned::Failed(cause(task)))
    }

    fn name(&self) -> Option<&str> {
        self.party.players.name(self.task.number() as u64)
    }

    fn tally(&self, count: impl Fn(&mut Tally)) {
        self.party
            .tally
            .borrow_mut()
            .count(nanos(self.began), count);
    }
}

/// Never ends after a halt: the run then drops this task, like any other that is under way.
async fn unless_halted<T>(work: Result<T, Halted>) -> T {
    match work {
        Ok(done) => done,
        Err(Halted) => std::future::pending().await,
    }
}
