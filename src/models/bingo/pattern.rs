//! What a card must show to win.

use std::fmt;

use super::ball::BingoBall;
use super::ball_set::BallSet;
use super::card::{Card, Cells, SIDE, is_center};

const LAST: usize = SIDE - 1;

/// The figure that a hall has agreed on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum PatternShape {
    /// A row, a column or a diagonal.
    #[default]
    Line,
    RowOrColumn,
    Corners,
    X,
    Blackout,
    Drawn(Cells),
}

/// Why some rows of text are not a drawing of a shape.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum DrawingError {
    #[error("a drawn pattern has 5 rows, not {0}")]
    Rows(usize),
    #[error("row {row} of the pattern has {cells} cells, not 5")]
    Width { row: usize, cells: usize },
    #[error("row {row} of the pattern has {mark:?}; draw with `X` and `.`")]
    Mark { row: usize, mark: char },
}

impl PatternShape {
    pub const NAMED: [(&str, Self); 5] = [
        ("line", Self::Line),
        ("row-or-column", Self::RowOrColumn),
        ("corners", Self::Corners),
        ("x", Self::X),
        ("blackout", Self::Blackout),
    ];

    /// Reads five rows such as `X...X`.
    pub fn drawn(rows: &[impl AsRef<str>]) -> Result<Self, DrawingError> {
        if rows.len() != SIDE {
            return Err(DrawingError::Rows(rows.len()));
        }
        for (row, text) in (1..).zip(rows.iter().map(AsRef::as_ref)) {
            if let Some(mark) = text.chars().find(|mark| !matches!(mark, 'X' | 'x' | '.')) {
                return Err(DrawingError::Mark { row, mark });
            }
            if text.len() != SIDE {
                return Err(DrawingError::Width {
                    row,
                    cells: text.len(),
                });
            }
        }
        let marked = |row: usize, column: usize| rows[row].as_ref().as_bytes()[column] != b'.';
        Ok(Self::Drawn(Cells::such_that(marked)))
    }

    /// Each set of cells that makes this shape.
    fn ways(self) -> Vec<Cells> {
        let rows = (0..SIDE).map(|n| Cells::such_that(|row, _| row == n));
        let columns = (0..SIDE).map(|n| Cells::such_that(|_, column| column == n));
        let falling = |row, column| row == column;
        let rising = |row, column| row + column == LAST;
        match self {
            Self::Line => {
                let diagonals = [Cells::such_that(falling), Cells::such_that(rising)];
                rows.chain(columns).chain(diagonals).collect()
            }
            Self::RowOrColumn => rows.chain(columns).collect(),
            Self::Corners => vec![Cells::such_that(|r, c| {
                matches!((r, c), (0 | LAST, 0 | LAST))
            })],
            Self::X => vec![Cells::such_that(|r, c| falling(r, c) || rising(r, c))],
            Self::Blackout => vec![Cells::such_that(|_, _| true)],
            Self::Drawn(cells) => vec![cells],
        }
    }
}

impl fmt::Display for PatternShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Line => "any line",
            Self::RowOrColumn => "any row or column",
            Self::Corners => "the four corners",
            Self::X => "an X",
            Self::Blackout => "a blackout",
            Self::Drawn(_) => "a drawn pattern",
        })
    }
}

/// A shape as bit masks of the cells that need a ball. Covering any one of them wins.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Pattern {
    ways: Vec<Cells>,
}

impl Pattern {
    pub fn new(shape: PatternShape, free_center: bool) -> Self {
        let without_free = |way: Cells| {
            Cells::such_that(|row, column| {
                way.has(row, column) && !(free_center && is_center(row, column))
            })
        };
        Self {
            ways: shape.ways().into_iter().map(without_free).collect(),
        }
    }

    /// The fewest calls that can complete it.
    pub fn fewest_balls(&self) -> usize {
        self.ways.iter().map(|way| way.len()).min().unwrap_or(0)
    }

    /// Whether exactly these cells make the pattern.
    pub fn is_made_by(&self, cells: Cells) -> bool {
        self.ways.contains(&cells)
    }

    /// The numbers to read back, if the newest ball is thread of a complete pattern on this card.
    pub fn completed(&self, card: &Card, called: BallSet, newest: BingoBall) -> Option<BallSet> {
        let (row, column) = card.find(newest)?;
        let covered = card.cover(called);
        let mut ways = self.ways.iter().filter(|way| way.has(row, column));
        ways.find(|&&way| covered.includes(way))
            .map(|&way| card.read(way))
    }

    /// The numbers of the unfinished pattern that this card is closest to: what a hasty player claims.
    pub fn nearest_miss(&self, card: &Card, called: BallSet) -> Option<BallSet> {
        let missing = |numbers: BallSet| {
            numbers
                .iter()
                .filter(|&ball| !called.contains(ball))
                .count()
        };
        let candidates = self.ways.iter().map(|&way| card.read(way));
        candidates
            .filter(|&numbers| missing(numbers) > 0)
            .min_by_key(|&numbers| missing(numbers))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::bingo::ball::balls;

    fn completed(shape: PatternShape, free_center: bool, calls: &str) -> Option<String> {
        let newest = balls(calls).last().unwrap();
        let pattern = Pattern::new(shape, free_center);
        let numbers = pattern.completed(&Card::lowest(), balls(calls).collect(), newest);
        numbers.map(|numbers| numbers.to_string())
    }

    #[test]
    fn named_shapes_have_their_number_of_ways_and_cells() {
        let expected = [
            (12, 4 * 4 + 8 * 5),
            (10, 2 * 4 + 8 * 5),
            (1, 4),
            (1, 8),
            (1, 24),
        ];
        for ((name, shape), expected) in PatternShape::NAMED.into_iter().zip(expected) {
            let ways = Pattern::new(shape, true).ways;
            assert_eq!(
                (ways.len(), ways.iter().map(|way| way.len()).sum()),
                expected,
                "{name}"
            );
        }
    }

    #[test]
    fn a_diagonal_is_a_line_and_needs_the_center_unless_that_is_free() {
        let diagonal = "B5 I19 G47 O61";
        assert_eq!(
            completed(PatternShape::Line, true, diagonal).unwrap(),
            "{B5, I19, G47, O61}"
        );
        assert_eq!(completed(PatternShape::Line, false, diagonal), None);
        assert_eq!(completed(PatternShape::RowOrColumn, true, diagonal), None);
        assert!(completed(PatternShape::Line, false, "B5 I19 G47 O61 N33").is_some());
    }

    #[test]
    fn only_a_pattern_through_the_newest_ball_counts() {
        assert!(completed(PatternShape::Corners, true, "B2 B1 B5 O61 O65").is_some());
        assert_eq!(
            completed(PatternShape::Corners, true, "B1 B5 O61 O65 B2"),
            None
        );
        assert_eq!(
            completed(PatternShape::Line, true, "B5 I19 G47 O61 N33"),
            None
        );
    }

    #[test]
    fn a_drawing_is_read_row_by_row() {
        let shape = PatternShape::drawn(&["XX...", ".....", "..X..", ".....", "....x"]).unwrap();
        assert_eq!(
            completed(shape, true, "B1 I16 O65").unwrap(),
            "{B1, I16, O65}"
        );
    }

    #[test]
    fn bad_drawings_are_refused() {
        let with_row = |row| PatternShape::drawn(&[".....", ".....", row, ".....", "....."]);
        assert_eq!(PatternShape::drawn(&["XXXXX"]), Err(DrawingError::Rows(1)));
        assert_eq!(
            with_row("XX"),
            Err(DrawingError::Width { row: 3, cells: 2 })
        );
        assert_eq!(
            with_row("..é."),
            Err(DrawingError::Mark { row: 3, mark: 'é' })
        );
        let center = with_row("..X..").unwrap();
        assert_eq!(Pattern::new(center, true).fewest_balls(), 0);
        assert_eq!(Pattern::new(center, false).fewest_balls(), 1);
    }

    #[test]
    fn the_nearest_miss_is_never_complete() {
        let called = balls("B1 B2 B3 B4 B5 I16 N31 G46").collect();
        let miss = Pattern::new(PatternShape::Line, true).nearest_miss(&Card::lowest(), called);
        assert_eq!(miss.unwrap().to_string(), "{B1, I16, N31, G46, O61}");
    }
}
