//! A player's card, and sets of its cells.

use rand::Rng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::ball::{BingoBall, LETTERS, PER_LETTER};
use super::ball_set::BallSet;

/// The number of rows, and of columns.
pub(super) const SIDE: usize = 5;

const FREE: &str = "free";

/// Some of a card's cells, as a bit mask.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Cells(u32);

impl Cells {
    /// The cells whose row and column, from 0, pass the test.
    pub fn such_that(test: impl Fn(usize, usize) -> bool) -> Self {
        let mut bits = 0;
        for column in 0..SIDE {
            for row in 0..SIDE {
                bits |= u32::from(test(row, column)) << (column * SIDE + row);
            }
        }
        Self(bits)
    }

    pub fn has(self, row: usize, column: usize) -> bool {
        self.0 >> (column * SIDE + row) & 1 == 1
    }

    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }
}

/// Five columns of five different numbers, each column from its letter's range.
///
/// The center has a number like any other cell; a pattern with a free center never asks for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Card {
    columns: [[BingoBall; SIDE]; SIDE],
}

impl Card {
    pub fn random(rng: &mut impl Rng) -> Self {
        let mut balls = BingoBall::all();
        let (letters, _) = balls.as_chunks_mut::<{ PER_LETTER as usize }>();
        let columns = std::array::from_fn(|column| {
            let (chosen, _) = letters[column].partial_shuffle(rng, SIDE);
            std::array::from_fn(|row| chosen[row])
        });
        Self { columns }
    }

    pub fn at(&self, row: usize, column: usize) -> BingoBall {
        self.columns[column][row]
    }

    /// The row and column of this ball, if it is on the card.
    pub fn find(&self, ball: BingoBall) -> Option<(usize, usize)> {
        let column = ball.column();
        let row = self.columns[column]
            .iter()
            .position(|&number| number == ball)?;
        Some((row, column))
    }

    /// The cells that these balls cover.
    pub fn cover(&self, balls: BallSet) -> Cells {
        Cells::such_that(|row, column| balls.contains(self.at(row, column)))
    }

    /// The numbers in these cells.
    pub fn read(&self, cells: Cells) -> BallSet {
        (0..SIDE)
            .flat_map(|row| (0..SIDE).map(move |column| (row, column)))
            .filter(|&(row, column)| cells.has(row, column))
            .map(|(row, column)| self.at(row, column))
            .collect()
    }

    /// The card on one line, row by row, with the marked numbers in brackets.
    pub fn show(&self, marked: BallSet, free_center: bool) -> String {
        let rows = self.cells(marked, free_center);
        rows.map(|row| row.join(" ")).join(" / ")
    }

    /// The card as a line of letters and a line for each row, with the marked numbers in brackets.
    pub fn grid(&self, marked: BallSet, free_center: bool) -> Vec<String> {
        // Digits line up, and brackets stand outside them.
        let align = |cell: String| {
            if cell.ends_with(']') || cell == FREE {
                format!("{cell:>4}")
            } else {
                format!("{cell:>3} ")
            }
        };
        let rows =
            std::iter::once(LETTERS.map(String::from)).chain(self.cells(marked, free_center));
        rows.map(|row| row.map(align).join(" ").trim_end().to_owned())
            .collect()
    }

    fn cells(&self, marked: BallSet, free_center: bool) -> [[String; SIDE]; SIDE] {
        let cell = |row, column| match self.at(row, column) {
            _ if free_center && is_center(row, column) => FREE.to_owned(),
            ball if marked.contains(ball) => format!("[{}]", ball.number()),
            ball => ball.number().to_string(),
        };
        std::array::from_fn(|row| std::array::from_fn(|column| cell(row, column)))
    }

    /// The card with the lowest numbers in order: its top row is 1, 16, 31, 46, 61.
    #[cfg(test)]
    pub fn lowest() -> Self {
        let ball = |row, column| BingoBall::all()[column * usize::from(PER_LETTER) + row];
        Self {
            columns: std::array::from_fn(|column| std::array::from_fn(|row| ball(row, column))),
        }
    }
}

pub(super) fn is_center(row: usize, column: usize) -> bool {
    row == SIDE / 2 && column == SIDE / 2
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::models::bingo::ball::balls;

    #[test]
    fn columns_hold_different_numbers_of_their_letter_evenly() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut in_top_row = [0; 75];
        for _ in 0..15_000 {
            let card = Card::random(&mut rng);
            assert_eq!(card.read(Cells::such_that(|_, _| true)).len(), 25);
            for (column, letter) in card.columns.iter().zip("BINGO".chars()) {
                assert!(column.iter().all(|ball| ball.letter() == letter));
                in_top_row[usize::from(column[0].number()) - 1] += 1;
            }
        }
        // Binomial with mean 1,000 and a standard deviation of 30.6.
        assert!(in_top_row.iter().all(|count| (860..1140).contains(count)));
    }

    #[test]
    fn covers_only_its_own_numbers() {
        let card = Card::lowest();
        let covered = card.cover(balls("B2 B15 O61").collect());
        assert_eq!(
            covered,
            Cells::such_that(|row, column| matches!((row, column), (1, 0) | (0, 4)))
        );
        assert_eq!(card.read(covered).to_string(), "{B2, O61}");
    }

    #[test]
    fn draws_a_grid_whose_digits_line_up() {
        assert_eq!(
            Card::lowest().grid(balls("B1 I17 G49 O65").collect(), true),
            [
                "  B    I    N    G    O",
                " [1]  16   31   46   61",
                "  2  [17]  32   47   62",
                "  3   18  free  48   63",
                "  4   19   34  [49]  64",
                "  5   20   35   50  [65]",
            ]
        );
    }

    #[test]
    fn shows_its_rows_with_marks() {
        assert_eq!(
            Card::lowest().grid(balls("B1 O65").collect(), true),
            [
                "  B    I    N    G    O",
                " [1]  16   31   46   61",
                "  2   17   32   47   62",
                "  3   18  free  48   63",
                "  4   19   34   49   64",
                "  5   20   35   50  [65]",
            ]
        );
    }
}
