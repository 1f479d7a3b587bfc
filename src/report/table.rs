//! Tables of styled text, and their aligned form for the terminal.

use std::fmt::{self, Display};
use std::ops::Range;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::bars::bar;
use super::style::NAME;
use super::text::Escaped;

/// A longer cell pushes its own row aside, and leaves the others readable.
const WIDEST_COLUMN: usize = 64;
const BAR_WIDTH: usize = 6;

/// Styled text. Whatever it is given stays text.
#[derive(Clone)]
pub(crate) struct Cell {
    pub(super) text: String,
    pub(super) style: Style,
    /// If it shows a share as a bar: that share. Its text is then the bar in block characters.
    pub(super) bar: Option<f64>,
}

impl Cell {
    pub fn new(text: impl Display, style: Style) -> Self {
        let text = Escaped(text).to_string();
        Self {
            text,
            style,
            bar: None,
        }
    }

    pub fn bar(share: f64) -> Self {
        let eighths = (share * (BAR_WIDTH * 8) as f64).round() as usize;
        Self {
            text: format!("{:BAR_WIDTH$}", bar(eighths)),
            style: NAME,
            bar: Some(share),
        }
    }

    pub fn width(&self) -> usize {
        self.text.width().min(WIDEST_COLUMN)
    }
}

/// Rows of cells: first the columns of words, set left, then those of numbers, set right.
pub(crate) struct Table {
    pub(super) rows: Vec<Vec<Cell>>,
    pub(super) word_columns: usize,
    widths: Vec<usize>,
}

impl Table {
    pub fn new(word_columns: usize) -> Self {
        Self {
            rows: Vec::new(),
            word_columns,
            widths: vec![0],
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let cells = Vec::from_iter(cells);
        self.widths.resize(cells.len().max(self.widths.len()), 0);
        for (width, cell) in self.widths.iter_mut().zip(&cells) {
            *width = cell.width().max(*width);
        }
        self.rows.push(cells);
    }

    /// Splits the table into parts that fit `width`, if they can. Each part has all the columns of words.
    pub(super) fn split(&self, width: usize) -> Vec<Self> {
        let taken = |columns: Range<usize>| {
            self.widths[columns]
                .iter()
                .map(|width| width + 2)
                .sum::<usize>()
        };
        let words = self.word_columns.min(self.widths.len());
        let all = self.widths.len();
        let mut parts = Vec::new();
        let mut from = words;
        while from < all || parts.is_empty() {
            let fits = |&to: &usize| taken(0..words) + taken(from..to) <= width + 2;
            let to = (from + 2..=all).take_while(fits).last().unwrap_or(from + 1);
            let mut part = Self::new(words);
            for row in &self.rows {
                let cells = row.iter().take(words).chain(row.iter().take(to).skip(from));
                part.row(cells.cloned());
            }
            parts.push(part);
            from = to;
        }
        parts
    }

    /// Gives the tables' first columns one width, so that they read as one page.
    pub fn align(tables: &mut [Self]) {
        let widest = tables.iter().map(|table| table.widths[0]).max();
        for table in tables {
            table.widths[0] = widest.unwrap_or_default();
        }
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for row in &self.rows {
            // Spaces are owed until text follows them, so no line ends in any.
            let mut owed = 0;
            for (column, cell @ Cell { text, style, .. }) in row.iter().enumerate() {
                let slack = self.widths[column] - cell.width();
                let before = if column < self.word_columns { 0 } else { slack };
                owed += before;
                let ink = text.trim_end_matches(' ');
                if !ink.is_empty() {
                    write!(f, "{:owed$}{style}{ink}{style:#}", "")?;
                    owed = 0;
                }
                owed += text.len() - ink.len();
                owed += slack - before + 2;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
