//! The actor that deals, calls and verifies claims.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::claim::{Claim, Verdict};
use super::config::HallConfig;
use super::message::{Answer, Moment, Request};
use super::pattern::Pattern;
use super::round::{Draw, Round};
use super::tally::Tally;
use super::win::Win;
use crate::engine::{RandomStream, Signal, Windowed, note};
use crate::sim::builtin::nanos;
use crate::sim::{Actor, Context, Responder, Timer};
use crate::value::{NEVER, Nanos, Repeat};

#[derive(Debug)]
enum Phase {
    /// The first game waits for every player.
    Seating,
    Playing {
        round: Round,
        opened: Nanos,
    },
    Break,
    Closed,
}

/// A question that waits for news.
#[derive(Debug)]
struct Question {
    responder: Responder<Answer>,
    heard: Moment,
}

/// What a caller leaves for the report.
#[derive(Debug)]
pub(super) struct Results {
    pub tally: Windowed<Tally>,
    /// The first win that was confirmed in the last game that had one.
    pub win: Option<Win>,
}

#[derive(Debug)]
pub(super) struct Caller {
    results: Rc<RefCell<Results>>,
    signal: Arc<Signal>,
    config: HallConfig,
    pattern: Pattern,
    closing_time: Nanos,
    random: RandomStream,
    phase: Phase,
    /// How many games have opened. It survives a crash, so that no two share a number.
    games: u64,
    /// When to open a game, call a ball or end the game.
    due: Nanos,
    timer: Option<Timer>,
    /// At most one for each seat. It grows as players come.
    questions: Vec<Option<Question>>,
    /// How many seats have a question.
    waiting: usize,
}

impl Caller {
    pub fn new(
        config: &HallConfig,
        results: &Rc<RefCell<Results>>,
        signal: &Arc<Signal>,
        closing_time: Nanos,
        random: RandomStream,
    ) -> Self {
        Self {
            results: Rc::clone(results),
            signal: Arc::clone(signal),
            config: config.clone(),
            pattern: config.winning_pattern(),
            closing_time,
            random,
            phase: Phase::Seating,
            games: 0,
            due: NEVER,
            timer: None,
            questions: Vec::with_capacity(config.players.count() as usize),
            waiting: 0,
        }
    }

    fn count(&self, began: Nanos, count: impl Fn(&mut Tally)) {
        self.results.borrow_mut().tally.count(began, count);
    }

    fn news(&self, seat: usize, heard: Moment) -> Option<Answer> {
        match &self.phase {
            Phase::Seating | Phase::Break => None,
            Phase::Playing { round, .. } => round.news(seat, heard),
            Phase::Closed => Some(Answer::Closed),
        }
    }

    /// Answers a question at once if there is news, and otherwise keeps it.
    fn hear(&mut self, question: Question, context: &Context<Self>) {
        let seat = question.responder.caller();
        if let Some(news) = self.news(seat, question.heard) {
            return question.responder.reply(news);
        }
        if self.questions.len() <= seat {
            self.questions.resize_with(seat + 1, || None);
        }
        // A player listens only for the answer to its newest attempt.
        let age = |question: &Question| (question.responder.id(), question.responder.attempt());
        let kept = &mut self.questions[seat];
        if kept.as_ref().is_none_or(|kept| age(&question) > age(kept)) {
            self.waiting += usize::from(kept.replace(question).is_none());
        }
        if self.waiting as u64 == self.config.players.count() && self.due == NEVER {
            self.schedule(now(context), context);
        }
    }

    /// Takes up every kept question again, now that something has happened.
    fn announce(&mut self, context: &Context<Self>) {
        self.waiting = 0;
        let signal = Arc::clone(&self.signal);
        for seat in signal.until_halted(0..self.questions.len()) {
            if let Some(question) = self.questions[seat].take() {
                self.hear(question, context);
            }
        }
    }

    /// Calling stops while claims are verified, so what is `due` waits for those.
    fn schedule(&mut self, due: Nanos, context: &Context<Self>) {
        let time = Duration::from_nanos(due.saturating_sub(now(context)));
        let timer = (due != NEVER).then(|| context.when_idle(time, Self::go_on));
        if let Some(earlier) = std::mem::replace(&mut self.timer, timer) {
            earlier.cancel();
        }
        self.due = due;
    }

    fn go_on(&mut self, context: &Context<Self>) {
        self.timer = None;
        match self.phase {
            Phase::Seating | Phase::Break => self.open_game(context),
            Phase::Playing { .. } => self.call(context),
            Phase::Closed => {}
        }
    }

    /// Without `call_every`, the next call is not due until every player has asked for it.
    fn schedule_call(&mut self, context: &Context<Self>) {
        // At least a nanosecond, or players would get no turn between two calls.
        let gap = self
            .config
            .call_every
            .as_ref()
            .map(|every| every.draw(&mut self.random).max(1));
        self.schedule(gap.map_or(NEVER, |gap| now(context) + gap), context);
    }

    fn open_game(&mut self, context: &Context<Self>) {
        if now(context) >= self.closing_time {
            return self.close_hall(context);
        }
        self.games += 1;
        let players = self.config.players.count();
        let cards = self.config.cards;
        let dealt = Round::deal(self.games, players, cards, &mut self.random, &self.signal);
        let Some(round) = dealt else {
            return self.schedule(NEVER, context);
        };
        note!(
            info,
            context,
            players,
            cards,
            "opens game {}, for {}",
            self.games,
            self.config.pattern
        );
        self.phase = Phase::Playing {
            round,
            opened: now(context),
        };
        self.schedule_call(context);
        self.announce(context);
    }

    /// Calls a ball, or ends a game that is won or has none left.
    fn call(&mut self, context: &Context<Self>) {
        let Phase::Playing { round, .. } = &mut self.phase else {
            return;
        };
        let slip = self.config.miscalls.happens(&mut self.random);
        let Some(Draw { call, miscalled }) = round.draw(slip, &mut self.random) else {
            return self.end_game(context);
        };
        let Moment { game, calls } = call.moment;
        if let Some(ball) = miscalled {
            self.count(now(context), |tally| tally.miscalls += 1);
            note!(
                info,
                context,
                game,
                "records {ball} by mistake, and takes it back"
            );
        }
        note!(info, context, game, call = calls, "calls {}", call.newest);
        self.schedule_call(context);
        self.announce(context);
    }

    fn end_game(&mut self, context: &Context<Self>) {
        let Phase::Playing { round, opened } = &self.phase else {
            return;
        };
        let game = round.game;
        let calls = round.calls();
        let winners = round.winners();
        let outcome = match winners {
            0 => "unwon",
            1 => "won",
            _ => "shared",
        };
        note!(
            info,
            context,
            winners,
            "ends game {game}, {outcome} at call {}: {calls}",
            calls.len()
        );
        self.count(*opened, |tally| {
            tally.game(calls.len(), winners, now(context))
        });
        self.phase = Phase::Break;
        let due = now(context) + self.config.between_games.draw(&mut self.random);
        self.schedule(due, context);
        if self.config.games == Repeat::Times(game) || self.due >= self.closing_time {
            self.close_hall(context);
        }
    }

    fn close_hall(&mut self, context: &Context<Self>) {
        note!(info, context, games = self.games, "closes the hall");
        self.phase = Phase::Closed;
        self.schedule(NEVER, context);
        self.announce(context);
    }

    fn verify(&mut self, game: u64, claim: &Claim, responder: &Responder<Answer>) -> Verdict {
        let seat = responder.caller();
        let round = match &mut self.phase {
            Phase::Playing { round, .. } if round.game == game => round,
            _ => {
                note!(info, for responder, game, "refuses a late claim: the game is over");
                return Verdict::Late;
            }
        };
        let verdict = round.judge(seat, claim, &self.pattern);
        match verdict {
            Verdict::Won => {
                let win = Win {
                    game,
                    seat,
                    card: round.hands[seat][claim.card as usize],
                    claim: *claim,
                };
                // The win is logged here, since the player may hear of it only after the hall has closed.
                note!(
                    info,
                    for responder,
                    card = claim.card,
                    "confirms a winning card: {} wins game {game} at call {}",
                    win.winner(&self.config),
                    claim.calls
                );
                if tracing::Level::INFO <= tracing::level_filters::LevelFilter::current() {
                    for row in win.card.grid(claim.numbers, self.config.free_center) {
                        note!(info, for responder, "{row:<24}");
                    }
                }
                if round.winners() == 1 {
                    self.results.borrow_mut().win = Some(win);
                }
            }
            Verdict::Late => {
                note!(info, for responder, game, "refuses a late claim: another ball was called");
            }
            Verdict::False(flaw) => {
                note!(info, for responder, game, "refuses a false claim: {flaw}")
            }
        }
        verdict
    }
}

impl Actor for Caller {
    type Request = Request;
    type Reply = Answer;
    type Durable = ();

    const KINDS: &[&str] = &["claim"];

    fn is_long_poll(request: &Request) -> bool {
        matches!(request, Request::After(_))
    }

    /// A crash cancels the timer, but not what it was for.
    fn start(&mut self, context: &Context<Self>) {
        self.schedule(self.due, context);
    }

    fn handle(&mut self, request: Request, responder: Responder<Answer>, context: &Context<Self>) {
        match request {
            Request::After(heard) => self.hear(Question { responder, heard }, context),
            Request::Bingo { game, claims } => {
                let signal = Arc::clone(&self.signal);
                let verify = |claim| self.verify(game, claim, &responder);
                let verdicts: Vec<_> = signal.until_halted(&claims).map(verify).collect();
                self.count(now(context), |tally| {
                    verdicts.iter().for_each(|&verdict| tally.claim(verdict));
                });
                responder.reply(Answer::Verdicts(verdicts));
            }
        }
    }

    /// The game under way ends as it stands: a win that was confirmed is not taken back.
    fn survive_crash(mut self, context: &Context<Self>) -> Option<Self> {
        self.questions.clear();
        self.waiting = 0;
        self.end_game(context);
        Some(self)
    }
}

fn now(context: &Context<Caller>) -> Nanos {
    nanos(context.now())
}
