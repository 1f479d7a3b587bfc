//! A winning card, as a report shows it.

use super::card::Card;
use super::claim::Claim;
use super::config::HallConfig;
use crate::value::Note;

/// A larger hall is run for its figures, not to see who won.
const SMALL_HALL: u64 = 100;

/// A claim that the caller confirmed.
#[derive(Debug, Clone, Copy)]
pub(super) struct Win {
    pub game: u64,
    pub seat: usize,
    pub card: Card,
    pub claim: Claim,
}

impl Win {
    /// The player's name, or else its number.
    pub fn winner(&self, hall: &HallConfig) -> String {
        let name = hall.players.name(self.seat as u64);
        name.map_or_else(|| format!("player {}", self.seat), str::to_owned)
    }

    /// The card as a grid, if the hall is small.
    pub fn note(&self, hall_name: &str, hall: &HallConfig) -> Option<Note> {
        (hall.players.count() <= SMALL_HALL).then(|| Note {
            title: format!(
                "{hall_name}: {} won game {} at call {}",
                self.winner(hall),
                self.game,
                self.claim.calls
            ),
            lines: self.card.grid(self.claim.numbers, hall.free_center),
        })
    }
}
