//! A histogram for the terminal, with a bar on each line.

use std::fmt::{self, Display};

use unicode_width::UnicodeWidthStr;

use super::human::Count;
use super::style::{DIM, NAME};

/// The length of the longest bar, where there is room.
const LONGEST: usize = 40;

/// How many things had each value.
pub(crate) struct Bars {
    /// What the values are, and what is counted: `["guesses", "games"]`.
    pub heads: [&'static str; 2],
    pub rows: Vec<(String, u64)>,
    /// How many terminal columns the chart may take. Only the bars shrink to fit.
    pub width: usize,
}

impl Bars {
    /// The columns that the values and the counts take.
    fn columns(&self) -> [usize; 2] {
        let widths = (self.rows.iter())
            .map(|(value, count)| [value.width(), Count(*count).to_string().len()]);
        widths.fold(self.heads.map(str::len), |[a, b], [c, d]| {
            [a.max(c), b.max(d)]
        })
    }

    /// The columns that are left for a bar.
    pub fn room(&self) -> usize {
        let [values, counts] = self.columns();
        self.width.saturating_sub(values + counts + 4).min(LONGEST)
    }
}

impl Display for Bars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [values, counts] = self.columns();
        let [value, count] = self.heads;
        writeln!(f, "{DIM}{value:>values$}  {count:>counts$}{DIM:#}")?;
        let most = self.rows.iter().map(|row| row.1).fold(1, u64::max);
        let room = self.room() as u64;
        for (value, count) in &self.rows {
            let shown = Count(*count).to_string();
            write!(f, "{value:>values$}  {shown:>counts$}")?;
            // Rounding up keeps a rare value in sight.
            match (count * room * 8).div_ceil(most) as usize {
                0 => writeln!(f)?,
                eighths => writeln!(f, "  {NAME}{}{NAME:#}", bar(eighths))?,
            }
        }
        Ok(())
    }
}

/// A bar that is this many eighths of a character long.
pub(super) fn bar(eighths: usize) -> String {
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_fill_the_width_in_proportion() {
        let rows = [("1", 1), ("2", 0), ("3", 1000), ("4", 1600)];
        let bars = Bars {
            heads: ["n", "games"],
            rows: rows.map(|(value, count)| (value.to_owned(), count)).into(),
            width: 14,
        };
        assert_eq!(
            anstream::adapter::strip_str(&bars.to_string()).to_string(),
            "n  games\n1      1  ▏\n2      0\n3  1,000  ██▌\n4  1,600  ████\n"
        );
    }
}
