//! Judges what the board told its players, with a scorer that shares nothing with the board's.

use super::code::Code;
use super::feedback::Feedback;
use super::palette::Palette;
use crate::sim::{Builder, Check, Task};

const TRUE_FEEDBACK: &str = "true-feedback";
const TRUE_GUESS_COUNT: &str = "true-guess-count";

pub(super) const CHECKS: &[&str] = &[TRUE_FEEDBACK, TRUE_GUESS_COUNT];

#[derive(Clone, Copy)]
pub(super) struct Referee {
    feedback: Check,
    count: Check,
}

impl Referee {
    pub fn new(builder: &mut Builder) -> Self {
        Self {
            feedback: builder.check(TRUE_FEEDBACK),
            count: builder.check(TRUE_GUESS_COUNT),
        }
    }

    /// The board's count, `told`, must be the player's own.
    pub fn counted(self, player: &Task, own: u64, told: u64) {
        player.check(self.count, own == told, || {
            format!("the board counted guess {own} as guess {told}")
        });
    }

    /// The board must score exactly those guesses that are valid.
    pub fn misjudged(self, player: &Task, what: &str) {
        player.check(self.count, false, || what.to_owned());
    }

    /// The winning guess reveals the secret, which all feedback must fit.
    pub fn won(self, player: &Task, secret: Code, history: &[(Code, Feedback)], palette: &Palette) {
        for &(guess, told) in history {
            let (colors, places) = score(secret, guess);
            let holds = (colors, places) == (told.right_colors(), told.right_places());
            player.check(self.feedback, holds, || {
                let [secret, guess] = [secret, guess].map(|code| palette.spell(code));
                format!("{guess} was told \"{told}\", but against {secret} it earns {colors} and {places}")
            });
        }
    }

    pub fn contradicted(self, player: &Task) {
        player.check(self.feedback, false, || {
            "no code fits all the feedback in this game".to_owned()
        });
    }
}

/// Right colors and right places, as a person would count them: by pairing pegs off.
fn score(secret: Code, guess: Code) -> (usize, usize) {
    let places = secret
        .pegs()
        .zip(guess.pegs())
        .filter(|(a, b)| a == b)
        .count();
    let mut unpaired: Vec<_> = secret.pegs().collect();
    for color in guess.pegs() {
        if let Some(at) = unpaired.iter().position(|&peg| peg == color) {
            unpaired.swap_remove(at);
        }
    }
    (secret.len() - unpaired.len(), places)
}

#[cfg(test)]
mod tests {
    use super::super::MasterMindModel;
    use super::super::message::{Answer, Guess, Request};
    use super::super::table::GameTable;
    use super::*;
    use crate::sim::builtin::run_alone;
    use crate::sim::{Actor, Context, Responder};

    /// A board that hears every guess through a function.
    struct Broken(GameTable, fn(&mut GameTable, &Request) -> Option<Guess>);

    impl Actor for Broken {
        type Request = Request;
        type Reply = Answer;
        type Durable = ();

        fn handle(&mut self, request: Request, responder: Responder<Answer>, _: &Context<Self>) {
            let request = match (self.1(&mut self.0, &request), request) {
                (Some(heard), Request::Guess(game, _)) => Request::Guess(game, heard),
                (_, request) => request,
            };
            let answer = self.0.answer(request, &responder);
            responder.reply(answer);
        }
    }

    /// The violations of the two checks in one game whose secret is 1234.
    fn violations(keys: &str, flaw: fn(&mut GameTable, &Request) -> Option<Guess>) -> [u64; 2] {
        let text = format!("[mastermind]\nplayers = 1\ncolors = 4\nsecret = [1, 2, 3, 4]\n{keys}");
        let stats = run_alone(&text, move |model: &MasterMindModel, builder| {
            model.build_with(builder, move |table| Broken(table, flaw));
        });
        [TRUE_FEEDBACK, TRUE_GUESS_COUNT].map(|check| stats.violations(check))
    }

    fn heard_as(digits: &str) -> Option<Guess> {
        Some(Guess::Code(Code::from_digits(digits)))
    }

    #[test]
    fn a_sound_board_passes() {
        assert_eq!(violations("typos = 0.5", |_, _| None), [0, 0]);
    }

    #[test]
    fn false_feedback_is_found_once_the_secret_is_known() {
        let script = "guesses = [[1, 1, 1, 1], [1, 2, 3, 4]]";
        let found = violations(script, |_, request| match request {
            Request::Guess(_, Guess::Code(code)) if *code == Code::from_digits("1111") => {
                heard_as("1211")
            }
            _ => None,
        });
        assert_eq!(found, [1, 0]);
    }

    #[test]
    fn feedback_that_fits_no_code_is_a_violation() {
        assert_eq!(violations("", |_, _| heard_as("1111")), [1, 0]);
    }

    #[test]
    fn a_guess_that_counts_twice_is_a_violation() {
        let script = "guesses = [[1, 1, 1, 1], [1, 2, 3, 4]]";
        let found = violations(script, |table, request| {
            if let Request::Guess(game, Guess::Code(code)) = request
                && *code == Code::from_digits("1111")
            {
                table.score(*game, &Guess::Code(*code));
            }
            None
        });
        assert_eq!(found, [0, 1]);
    }

    #[test]
    fn scoring_an_invalid_guess_or_refusing_a_valid_one_is_a_violation() {
        assert_eq!(
            violations("guesses = [[9]]", |_, _| heard_as("1111")),
            [0, 1]
        );
        assert_eq!(violations("", |_, _| heard_as("1")), [0, 1]);
    }
}
