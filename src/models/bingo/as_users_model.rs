//! The caller and its players in a user's model.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::caller::{Caller, Results};
use super::checks::Checks;
use super::config::HallConfig;
use super::player::{Floor, HallPlayer};
use super::tally::Tally;
use crate::engine::{Measurement, stream};
use crate::sim::{self, Builder, Model};
use crate::value::NEVER;

#[derive(Default, Deserialize, JsonSchema)]
struct Evening {
    hall: Option<HallConfig>,
}

impl Model for Evening {
    const NAME: &str = "evening";

    fn build(&self, builder: &mut Builder) {
        let caller = builder.group("caller", 1);
        let hall = self.hall.clone().unwrap();
        let floor = Floor::new(&hall, Checks::new(builder), &Arc::default());
        let tally = Tally::windowed("", &Measurement::default());
        let results = Rc::new(RefCell::new(Results { tally, win: None }));
        let written = Rc::clone(&results);
        builder.actors(caller, move |_, _| {
            Caller::new(&hall, &written, &Arc::default(), NEVER, stream(1, ""))
        });
        builder.clients("players", async move |task| {
            HallPlayer::new(task, caller.replica(0), &floor)
                .play()
                .await;
            Ok(())
        });
        builder.final_check("last-game-won", move |_| match &results.borrow().win {
            Some(win) if win.game == 20 => Ok(()),
            win => Err(format!("the last win is {win:?}")),
        });
    }
}

#[test]
fn its_games_are_won_fairly_through_slow_claims_copies_and_a_crash() {
    let report = sim::run::<Evening>(
        "seed = 1
        model.hall = { players = 9, games = 20, call_every = '100ms', false_claims = '30%' }
        network = { delay = '1ms..3ms', duplicate = '5%' }
        actors = [{ service = '150ms', dedupe = true }]
        clients = [{ count = 9 }]
        faults = [{ kind = 'crash', target = 'actors.caller', at = '5s', for = '1s' }]",
    );
    let report = report.unwrap();
    assert_eq!(Vec::from_iter(report.failures()), [""; 0]);
    assert!(report.metric("actors.caller.claim.ok") >= Some(19.0));
}
