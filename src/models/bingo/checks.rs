//! `no-repeat-ball` and `true-winner`.
//!
//! Both judge what players were told. They use neither the caller's record nor the bit masks of
//! [`Pattern`](super::pattern::Pattern), so that a mistake there cannot hide itself.

use super::ball_set::BallSet;
use super::card::Card;
use super::message::{Call, Moment};
use super::pattern::PatternShape;
use crate::sim::{Builder, Check, Task};

const NO_REPEAT_BALL: &str = "no-repeat-ball";
const TRUE_WINNER: &str = "true-winner";
pub(super) const CHECKS: &[&str] = &[NO_REPEAT_BALL, TRUE_WINNER];

/// The two, which all halls share.
#[derive(Debug, Clone, Copy)]
pub(super) struct Checks {
    no_repeat_ball: Check,
    true_winner: Check,
}

impl Checks {
    pub fn new(builder: &mut Builder) -> Self {
        Self {
            no_repeat_ball: builder.check(NO_REPEAT_BALL),
            true_winner: builder.check(TRUE_WINNER),
        }
    }
}

#[derive(Debug)]
pub(super) struct Referee {
    shape: PatternShape,
    free_center: bool,
    checks: Checks,
    /// The newest call that any player has heard.
    newest: Moment,
    /// The newest call on which any player has won.
    won: Moment,
}

impl Referee {
    pub fn new(shape: PatternShape, free_center: bool, checks: Checks) -> Self {
        Self {
            shape,
            free_center,
            checks,
            newest: Moment::default(),
            won: Moment::default(),
        }
    }

    /// A player heard `call`. The last it had heard in that game was `before`.
    pub fn hear(&mut self, player: &Task, before: Option<Call>, call: Call) {
        let Call {
            moment,
            newest,
            called,
        } = call;
        let earlier = before.map_or(BallSet::default(), |last| last.called);
        let is_new = called.contains(newest) && !earlier.contains(newest);
        let adds_up = called.includes(earlier) && called.len() == usize::from(moment.calls);
        player.check(self.checks.no_repeat_ball, is_new && adds_up, || {
            format!("{moment} is {newest}, making {called} out of {earlier}")
        });
        if moment > self.newest {
            self.newest = moment;
            if is_later_in_game(moment, self.won) {
                let message = format!("{moment} followed a win on {}", self.won);
                player.check(self.checks.true_winner, false, || message);
            }
        }
    }

    /// A player was told that the claim it made for `card` on hearing `call` has won.
    pub fn win(&mut self, player: &Task, card: &Card, call: Call) {
        let Call {
            moment,
            newest,
            called,
        } = call;
        self.won = self.won.max(moment);
        if is_later_in_game(self.newest, moment) {
            let message = format!("won on {moment}, though {} was made", self.newest);
            return player.check(self.checks.true_winner, false, || message);
        }
        let is_real = self.is_bingo(card, call);
        let free_center = self.free_center;
        player.check(self.checks.true_winner, is_real, || {
            let card = card.show(called, free_center);
            format!("won on {moment}, but {newest} completes nothing on {card}")
        });
    }

    /// Whether the card shows the shape, with the newest ball in it.
    fn is_bingo(&self, card: &Card, call: Call) -> bool {
        let shows = |inside: &dyn Fn(usize, usize) -> bool| {
            let mut balls = (0..25)
                .map(|cell| (cell / 5, cell % 5))
                .filter(|&cell| inside(cell.0, cell.1) && !(self.free_center && cell == (2, 2)))
                .map(|(row, column)| card.at(row, column));
            balls.clone().any(|ball| ball == call.newest)
                && balls.all(|ball| call.called.contains(ball))
        };
        let straight =
            || (0..5).any(|n| shows(&|row, _| row == n) || shows(&|_, column| column == n));
        match self.shape {
            PatternShape::Line => straight() || shows(&|r, c| r == c) || shows(&|r, c| r + c == 4),
            PatternShape::RowOrColumn => straight(),
            PatternShape::Corners => shows(&|r, c| r % 4 == 0 && c % 4 == 0),
            PatternShape::X => shows(&|r, c| r.abs_diff(2) == c.abs_diff(2)),
            PatternShape::Blackout => shows(&|_, _| true),
            PatternShape::Drawn(cells) => shows(&|r, c| cells.has(r, c)),
        }
    }
}

fn is_later_in_game(moment: Moment, than: Moment) -> bool {
    moment.game == than.game && moment.calls > than.calls
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Check as Score;
    use crate::models::bingo::BingoModel;
    use crate::models::bingo::ball::{BingoBall, balls};
    use crate::models::bingo::claim::Verdict;
    use crate::models::bingo::hand::Hand;
    use crate::models::bingo::message::{Answer, Request};
    use crate::sim::builtin::run_alone;
    use crate::sim::{Actor, Context, Responder};

    /// A caller that calls these balls whatever happens, and lets every claim win.
    struct Careless(Vec<BingoBall>);

    impl Actor for Careless {
        type Request = Request;
        type Reply = Answer;
        type Durable = ();

        fn handle(&mut self, request: Request, responder: Responder<Answer>, _: &Context<Self>) {
            let answer = match request {
                Request::Bingo { ref claims, .. } => {
                    Answer::Verdicts(vec![Verdict::Won; claims.len()])
                }
                Request::After(Moment { game: 0, .. }) => Answer::Deal {
                    game: 1,
                    hand: Hand::single(Card::lowest(), &Default::default()),
                },
                Request::After(Moment { game, calls }) => match self.0.get(..=calls.into()) {
                    Some(called @ &[.., newest]) => Answer::Call(Call {
                        moment: Moment {
                            game,
                            calls: calls + 1,
                        },
                        newest,
                        called: called.iter().copied().collect(),
                    }),
                    _ => Answer::Closed,
                },
            };
            responder.reply(answer);
        }
    }

    /// Each violation, as its check and message.
    fn violations(config: &str, calls: &str) -> Vec<String> {
        let calls = Vec::from_iter(balls(calls));
        let build = move |model: &BingoModel, builder: &mut Builder| {
            let calls = calls.clone();
            model.build_with(builder, move |_| Careless(calls.clone()));
        };
        let stats = run_alone(&format!("[bingo]\n{config}"), build);
        let describe = |check: Score| {
            let examples = check.examples.into_iter();
            examples.map(move |example| format!("{}: {}", check.name, example.message))
        };
        stats.checks.into_iter().flat_map(describe).collect()
    }

    #[test]
    fn a_fair_game_passes() {
        assert_eq!(violations("players = 1", "B9 B1 B2 B3 B4 B5"), [""; 0]);
    }

    #[test]
    fn a_ball_called_twice_fails() {
        assert_eq!(
            violations("players = 1", "B1 O70 B1"),
            ["no-repeat-ball: call 3 of game 1 is B1, making {B1, O70} out of {B1, O70}"]
        );
    }

    #[test]
    fn a_false_claim_that_wins_fails() {
        let found = violations("players = 1\nfalse_claims = 1", "B1 B2 B3 B4");
        assert!(found[0].starts_with("true-winner") && found[0].contains("completes nothing"));
    }

    #[test]
    fn a_win_that_is_not_on_the_last_ball_fails() {
        assert_eq!(
            violations("players = 1", "B1 B2 B3 B4 B5 B6"),
            ["true-winner: call 6 of game 1 followed a win on call 5 of game 1"]
        );
    }
}
