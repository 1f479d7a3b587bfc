//! The metrics of a table.

use super::player::Player;
use crate::engine::{Distribution, Sheet};

pub(super) struct Tally {
    pub invalid: u64,
    abandoned: u64,
    /// Of the games that were won.
    guesses: Distribution,
    /// Each named player, and how many games that player abandoned.
    players: Vec<(Player, u64)>,
}

impl Tally {
    pub fn new(names: &[String]) -> Self {
        Self {
            invalid: 0,
            abandoned: 0,
            guesses: Distribution::default(),
            players: names.iter().map(|name| (Player::new(name), 0)).collect(),
        }
    }

    pub fn won(&mut self, player: u64, guesses: u64) {
        self.guesses.record(guesses);
        if let Some((player, _)) = self.players.get_mut(player as usize) {
            player.record_game(guesses);
        }
    }

    pub fn abandoned(&mut self, player: u64) {
        self.abandoned += 1;
        if let Some((_, abandoned)) = self.players.get_mut(player as usize) {
            *abandoned += 1;
        }
    }

    pub fn post(&self, role: &str, sheet: &mut Sheet) {
        let mut page = sheet.under(role);
        page.count("games", self.guesses.count() + self.abandoned);
        page.count("abandoned", self.abandoned);
        page.count("invalid", self.invalid);
        page.count("guesses.total", self.guesses.sum() as u64);
        page.spread("guesses", self.guesses.clone());
        for (player, abandoned) in &self.players {
            let name = player.name();
            page.count(&format!("players.{name}.games"), player.games() + abandoned);
            page.ratio(
                &format!("players.{name}.guesses.mean"),
                player.guesses(),
                player.games(),
            );
        }
    }
}
