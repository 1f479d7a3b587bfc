//! Judges what the board told its players, with a scorer that shares nothing with the board's.

use super::code::Code;
use super::feedback::Feedback;
use super::palette::Palette;
use crate::system::{Actor, Check, Client, Stats};

const TRUE_FEEDBACK: &str = "true-feedback";
const TRUE_GUESS_COUNT: &str = "true-guess-count";

pub(super) const CHECKS: &[&str] = &[TRUE_FEEDBACK, TRUE_GUESS_COUNT];

pub(super) struct Referee {
    feedback: Check,
    count: Check,
}

impl Default for Referee {
    fn default() -> Self {
        Self {
            feedback: Check::new(TRUE_FEEDBACK),
            count: Check::new(TRUE_GUESS_COUNT),
        }
    }
}

impl Referee {
    /// The board's count, `told`, must be the player's own.
    pub fn counted(&mut self, player: &Client<impl Actor>, own: u64, told: u64) {
        self.count.judge(own == told, || {
            player.violation(format!("the board counted guess {own} as guess {told}"))
        });
    }

    /// The board must score exactly those guesses that are valid.
    pub fn misjudged(&mut self, player: &Client<impl Actor>, what: &str) {
        self.count.fail(player.violation(what));
    }

    /// The winning guess reveals the secret, which all feedback must fit.
    pub fn won(
        &mut self,
        player: &Client<impl Actor>,
        secret: Code,
        history: &[(Code, Feedback)],
        palette: &Palette,
    ) {
        for &(guess, told) in history {
            let (colors, places) = score(secret, guess);
            self.feedback.judge((colors, places) == (told.right_colors(), told.right_places()), || {
                let [secret, guess] = [secret, guess].map(|code| palette.spell(code));
                player.violation(format!("{guess} was told \"{told}\", but against {secret} it earns {colors} and {places}"))
            });
        }
    }

    pub fn contradicted(&mut self, player: &Client<impl Actor>) {
        self.feedback
            .fail(player.violation("no code fits all the feedback in this game"));
    }

    pub fn write_to(&self, stats: &mut Stats) {
        stats.check(self.feedback.clone());
        stats.check(self.count.clone());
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
    use crate::system::{Context, Responder, run_alone};

    /// A board that hears every guess through a function.
    struct Broken(GameTable, fn(&mut GameTable, &Request) -> Option<Guess>);

    impl Actor for Broken {
        type Request = Request;
        type Answer = Answer;

        fn handle(
            &mut self,
            request: &Request,
            responder: Responder,
            context: &mut Context<Answer>,
        ) {
            let request = match (self.1(&mut self.0, request), request.clone()) {
                (Some(heard), Request::Guess(game, _)) => Request::Guess(game, heard),
                (_, request) => request,
            };
            self.0.handle(&request, responder, context);
        }

        fn crash(&mut self, context: &mut Context<Answer>) {
            self.0.crash(context);
        }
    }

    /// The violations of the two checks in one game whose secret is 1234.
    fn violations(keys: &str, flaw: fn(&mut GameTable, &Request) -> Option<Guess>) -> [u64; 2] {
        let text = format!("[mastermind]\nplayers = 1\ncolors = 4\nsecret = [1, 2, 3, 4]\n{keys}");
        let stats = run_alone(&text, move |model: &MasterMindModel, builder| {
            model.build_with(builder, |table| Broken(table, flaw));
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
