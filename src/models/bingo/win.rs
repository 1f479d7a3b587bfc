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
    /// The card as a grid, if the hall is small.
    pub fn note(&self, hall_name: &str, hall: &HallConfig) -> Option<Note> {
        let Self {
            game,
            seat,
            card,
            claim,
        } = *self;
        (hall.players.count() <= SMALL_HALL).then(|| {
            let name = hall.players.name(seat as u64);
            let winner = name.map_or_else(|| format!("player {seat}"), str::to_owned);
            let call = claim.calls;
            Note {
                title: format!("{hall_name}: {winner} won game {game} at call {call}"),
                lines: card.grid(claim.numbers, hall.free_center),
            }
        })
    }
}
