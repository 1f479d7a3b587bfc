//! The board's actor: it keeps the secret of every player at its table.

use std::sync::Arc;

use rand::RngExt;
use rustc_hash::FxHashMap;

use super::board::Board;
use super::code::{Code, Shape};
use super::message::{Answer, GameId, Guess, Request};
use super::palette::Palette;
use crate::engine::{Answering, RandomStream, note};
use crate::sim::{Actor, Context, Responder};

/// Where secrets come from.
pub(super) enum Secrets {
    Drawn(RandomStream),
    Fixed(Code),
    /// Every code once, dealt round the table.
    All {
        players: u64,
    },
}

impl Secrets {
    fn deal(&mut self, shape: Shape, game: GameId) -> Code {
        match self {
            Self::Drawn(random) => shape.nth(random.random_range(0..shape.count())),
            Self::Fixed(secret) => *secret,
            Self::All { players } => shape.nth(game.number * *players + game.player),
        }
    }
}

pub(super) struct GameTable {
    palette: Arc<Palette>,
    secrets: Secrets,
    /// Each player's newest game.
    games: FxHashMap<u64, (GameId, Board)>,
    crashes: u32,
}

impl GameTable {
    pub fn new(palette: Arc<Palette>, secrets: Secrets) -> Self {
        Self {
            palette,
            secrets,
            games: FxHashMap::default(),
            crashes: 0,
        }
    }

    /// Deals a game, unless the request is a stray copy that would wipe out one under way.
    fn deal(&mut self, game: GameId, shape: Shape) -> bool {
        let newest = self.games.get(&game.player);
        let is_new = newest.is_none_or(|(newest, _)| newest.number < game.number);
        if is_new {
            let secret = self.secrets.deal(shape, game);
            let board = Board::with_secret(Arc::clone(&self.palette), secret);
            self.games.insert(game.player, (game, board));
        }
        is_new
    }

    fn board(&mut self, game: GameId) -> Option<&mut Board> {
        let (id, board) = self.games.get_mut(&game.player)?;
        (*id == game).then_some(board)
    }

    pub fn score(&mut self, game: GameId, guess: &Guess) -> Answer {
        let Some(board) = self.board(game) else {
            return Answer::UnknownGame;
        };
        let scored = match guess {
            Guess::Code(code) => board.guess_code(*code),
            Guess::Words(words) => board.guess_words(words),
        };
        match scored {
            Ok(feedback) => Answer::Scored {
                feedback,
                guesses: board.guesses(),
            },
            Err(error) => Answer::Refused(error),
        }
    }

    pub fn answer(&mut self, request: Request, call: &impl Answering) -> Answer {
        match request {
            Request::NewGame {
                player,
                number,
                pegs,
            } => match Shape::new(pegs, self.palette.names().len()) {
                Ok(shape) => {
                    let game = GameId {
                        player,
                        number,
                        crashes: self.crashes,
                    };
                    if self.deal(game, shape) {
                        note!(info, for call, game = number + 1, pegs, "hides a secret");
                    }
                    Answer::Dealt(game)
                }
                Err(error) => Answer::BadSize(error),
            },
            Request::Guess(game, ref guess) => self.score(game, guess),
            Request::GiveUp(game) => match self.board(game) {
                Some(board) => Answer::Revealed(board.give_up()),
                None => Answer::UnknownGame,
            },
        }
    }
}

impl Actor for GameTable {
    type Request = Request;
    type Reply = Answer;
    type Durable = ();

    const KINDS: &[&str] = &["new_game", "guess"];

    /// No player of a scenario gives up.
    fn kind(request: &Request) -> usize {
        usize::from(!matches!(request, Request::NewGame { .. }))
    }

    fn handle(&mut self, request: Request, responder: Responder<Answer>, _: &Context<Self>) {
        let answer = self.answer(request, &responder);
        responder.reply(answer);
    }

    /// A crashed table loses its games, but does not draw their secrets again.
    fn survive_crash(mut self, _: &Context<Self>) -> Option<Self> {
        self.games.clear();
        self.crashes += 1;
        Some(self)
    }
}
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stray_requests_leave_the_game_under_way_alone() {
        let mut table = GameTable::new(Arc::default(), Secrets::Fixed(Code::from_digits("12")));
        let shape = Shape::new(2, 4).unwrap();
        let [old, game] = [0, 1].map(|number| GameId {
            player: 0,
            number,
            crashes: 0,
        });
        let guess = Guess::Code(Code::from_digits("11"));
        assert!(table.deal(game, shape));
        table.score(game, &guess);

        assert!(!table.deal(game, shape) && !table.deal(old, shape));
        assert_eq!(table.score(old, &guess), Answer::UnknownGame);
        assert_eq!(
            table.score(GameId { crashes: 1, ..game }, &guess),
            Answer::UnknownGame
        );
        assert!(matches!(
            table.score(game, &guess),
            Answer::Scored { guesses: 2, .. }
        ));
    }
}
