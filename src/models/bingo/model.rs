//! Bingo halls, as a scenario has them.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::caller::{Caller, Results};
use super::checks::{CHECKS, Checks};
use super::config::HallConfig;
use super::message::{Answer, Request};
use super::player::{Floor, HallPlayer};
use super::tally::Tally;
use crate::engine::{Origin, RunConfig};
use crate::sim::builtin::Shown::{Always, IfAny, Trouble};
use crate::sim::builtin::{
    BuiltIn, Headline, Layout, ModelInfo, Plot, Section, ShrinkHints, Tables,
};
use crate::sim::{Actor, Builder, Group, Model, Task};
use crate::value::{KeyPath, Problem};

const KEY: &str = "bingo";

const INFO: ModelInfo = ModelInfo {
    layout: Layout {
        sections: &[
            Section {
                title: "Bingo",
                prefix: KEY,
                columns: &[
                    ("games", "games", Always),
                    ("unwon", "unwon", Trouble),
                    ("wins", "claims.won", Always),
                    ("false", "claims.false", IfAny),
                    ("late", "claims.late", IfAny),
                    ("miscalls", "miscalls", IfAny),
                ],
            },
            Section {
                title: "Calls to win",
                prefix: KEY,
                columns: &[
                    ("mean", "calls.mean", Always),
                    ("sd", "calls.sd", Always),
                    ("min", "calls.min", Always),
                    ("p50", "calls.p50", Always),
                    ("p90", "calls.p90", Always),
                    ("p99", "calls.p99", Always),
                    ("max", "calls.max", Always),
                ],
            },
        ],
        headlines: &[Headline::new("Bingo games", "bingo.*.games")],
        plots: &[Plot::new("calls", "Calls to a win", "games")],
    },
    shrink: ShrinkHints {
        counts: &["players", "games", "cards"],
        lists: &["players"],
        paces: &["call_every", "between_games"],
        ..ShrinkHints::NONE
    },
    ..ModelInfo::new(KEY, CHECKS)
};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct BingoModel {
    /// The Bingo halls.
    bingo: Vec<HallConfig>,
}

impl BuiltIn for BingoModel {
    const INFO: &ModelInfo = &INFO;

    fn check(&self, run: &RunConfig) -> Result<(), Problem> {
        let at = KeyPath::root().key(KEY);
        for (index, hall) in self.bingo.iter().enumerate() {
            hall.check_rules(&at.index(index))?;
            hall.check_pace(&at.index(index), run)?;
        }
        HallConfig::check_cards(&self.bingo, &at)
    }
}

impl Model for BingoModel {
    const NAME: &str = KEY;

    fn build(&self, builder: &mut Builder) {
        self.build_with(builder, |caller| caller);
    }
}

impl BingoModel {
    /// `wrap` turns each caller into the actor that is served, so that tests can break it.
    pub(super) fn build_with<A>(
        &self,
        builder: &mut Builder,
        wrap: impl Fn(Caller) -> A + Clone + 'static,
    ) where
        A: Actor<Request = Request, Reply = Answer>,
    {
        let checks = Checks::new(builder);
        let setup = builder.setup().clone();
        for (index, hall) in self.bingo.iter().enumerate() {
            let origin = Origin::entry(KEY, index, &hall.crowd);
            let name = origin.name.clone();
            let hall = Rc::new(hall.clone());
            let results = Rc::new(RefCell::new(Results {
                tally: Tally::windowed(&name, &setup.measurement),
                win: None,
            }));

            let caller = builder.single(origin, &hall.actor);
            let stream = builder.streams(caller);
            let wrap = wrap.clone();
            let signal = Arc::clone(&setup.signal);
            let config = Rc::clone(&hall);
            let written = Rc::clone(&results);
            builder.actors(caller, move |number, _| {
                wrap(Caller::new(
                    &config,
                    &written,
                    &signal,
                    setup.closing_time,
                    stream(number, KEY),
                ))
            });
            let floor = Floor::new(&hall, checks, &setup.signal);
            let play = async move |task: &Task, caller: Group<A>| {
                HallPlayer::new(task, caller.replica(0), &floor)
                    .play()
                    .await;
            };
            builder.players(caller, (hall.players.count(), &hall.crowd), play);
            builder.writes(move |stats| {
                let Results { tally, win } = &mut *results.borrow_mut();
                stats
                    .notes
                    .extend(win.as_ref().and_then(|win| win.note(&name, &hall)));
                Tally::write_to(tally, &name, stats);
            });
        }
    }
}

#[cfg(test)]
mod tests {
    /// Plays a hall under faults, and returns a way to read its metrics.
    fn play(
        hall: &str,
        network: &str,
        faults: &[(&str, &str, &str)],
    ) -> impl Fn(&str) -> f64 + use<> {
        let mut text = format!("seed = 1\n[[bingo]]\n{hall}\n[network]\n{network}");
        for (kind, at, lasts) in faults {
            text += &format!(
                "\n[[faults]]\nkind = '{kind}'\ntarget = 'bingo.main'\nat = '{at}'\nfor = '{lasts}'"
            );
        }
        let report = crate::run(&text.parse().unwrap()).unwrap();
        for check in report.checks.iter().filter(|check| !check.is_absent) {
            assert!(check.judged > 0 && check.violations == 0, "{check:?}");
        }
        move |name| report.metric(&format!("bingo.main.{name}")).unwrap()
    }

    #[test]
    fn a_crash_costs_the_game_under_way_and_no_more() {
        let hall = "players = 5\ngames = 3\ncall_every = '1s'";
        let metric = play(hall, "", &[("crash", "2.5s", "100ms")]);
        assert_eq!((metric("games"), metric("unwon")), (3.0, 1.0));
    }

    #[test]
    fn every_game_is_played_whatever_is_lost_late_copied_or_crashed() {
        let network = "delay = '0..80ms'\nloss = 0.2\nduplicate = 0.3";
        let faults = [
            ("crash", "20ms", "1s"),
            ("pause", "5s", "3s"),
            ("crash", "6s", "1s"),
            ("partition", "20s", "5s"),
            ("crash", "40s", "0"),
        ];
        let hall = "players = 8\ncards = 3\ngames = 40\nfalse_claims = 0.3\nmiscalls = 0.1
            mailbox = 1\nservice = '30ms'\nthink = '0..150ms'\ntimeout = '100ms'\nretries = 2";
        for keys in [
            "",
            "call_every = '200ms'",
            "dedupe = false\nwhen_full = 'reject'",
        ] {
            let metric = play(&format!("{hall}\n{keys}"), network, &faults);
            assert_eq!(metric("games"), 40.0, "{keys}");
        }
    }
}
