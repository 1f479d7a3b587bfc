//! The metrics of a table.

use crate::engine::{Measurement, Samples, Stats, Windowed};
use crate::value::Unit;

#[derive(Debug, Default)]
pub(super) struct Tally {
    pub invalid: u64,
    abandoned: u64,
    /// The number of guesses in each game that was won.
    guesses: Samples,
    /// One record for each player that has a name.
    players: Vec<Record>,
}

#[derive(Debug, Clone, Default)]
struct Record {
    won: u64,
    abandoned: u64,
    /// The total number of guesses in the games that were won.
    guesses: u64,
}

impl Tally {
    /// Empty stats for the table `group`, whose players have these names.
    pub fn windowed(group: &str, names: &[String], measurement: &Measurement) -> Windowed<Self> {
        Windowed::new(measurement, |window| Self {
            guesses: measurement.samples(window, group, "guesses"),
            players: vec![Record::default(); names.len()],
            ..Self::default()
        })
    }

    pub fn won(&mut self, player: u64, guesses: u64) {
        self.guesses.record(guesses);
        if let Some(record) = self.players.get_mut(player as usize) {
            record.won += 1;
            record.guesses += guesses;
        }
    }

    pub fn abandoned(&mut self, player: u64) {
        self.abandoned += 1;
        if let Some(record) = self.players.get_mut(player as usize) {
            record.abandoned += 1;
        }
    }

    pub fn write_to(
        tallies: &mut Windowed<Self>,
        group: &str,
        names: &[String],
        stats: &mut Stats,
    ) {
        for (window, tally) in tallies.iter_mut() {
            let table = stats.under(window, group);
            let guesses = tally.guesses.distribution();
            table.count("games", guesses.count() + tally.abandoned);
            table.count("abandoned", tally.abandoned);
            table.count("invalid", tally.invalid);
            table.count("guesses.total", guesses.sum() as u64);
            table.distribution("guesses", Unit::Number, guesses);
            table.mark_work(&["games", "guesses.total"]);
            for (name, record) in names.iter().zip(&tally.players) {
                let player = stats.under(window, &format!("{group}.players.{name}"));
                player.count("games", record.won + record.abandoned);
                player.ratio("guesses.mean", Unit::Number, record.guesses, record.won);
                player.mark_work(&["games"]);
            }
        }
    }
}
