//! The board and its players in a user's model.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::checks::Referee;
use super::config::{Rules, TableConfig};
use super::model::party;
use super::seat::Seat;
use super::table::{GameTable, Secrets};
use crate::sim::builtin::BuildSetup;
use crate::sim::{self, Builder, Model};
use crate::value::{KeyPath, NEVER};

#[derive(Default, Deserialize, JsonSchema)]
struct Club {
    table: Option<TableConfig>,
}

impl Model for Club {
    const NAME: &str = "club";

    fn build(&self, builder: &mut Builder) {
        let table = self.table.as_ref().unwrap();
        let Rules { palette, shape, .. } = table.rules(&KeyPath::root()).unwrap();
        let setup = BuildSetup {
            closing_time: NEVER,
            ..BuildSetup::default()
        };
        let party = party(table, "", (palette, shape), Referee::new(builder), &setup);
        let board = builder.group("board", 1);
        let palette = Arc::clone(&party.palette);
        let players = table.players.count();
        builder.actors(board, move |_, _| {
            GameTable::new(Arc::clone(&palette), Secrets::All { players })
        });
        builder.clients("players", async move |task| {
            Seat::new(task, board, &party).run().await;
            Ok(())
        });
    }
}

#[test]
fn its_players_take_knuths_published_total() {
    let report = sim::run::<Club>(
        "model.table = { colors = 6, players = 3, games = 'all', strategy = 'knuth' }
        actors = [{ service = 'exp(1ms)' }]
        clients = [{ count = 3 }]",
    );
    let report = report.unwrap();
    assert!(report.passed());
    assert_eq!(report.metric("actors.board.new_game.ok"), Some(1296.0));
    assert_eq!(report.metric("actors.board.guess.ok"), Some(5801.0));
}
