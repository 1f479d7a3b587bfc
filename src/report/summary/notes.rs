//! The notes that games attach to a report.

use std::fmt;

use crate::report::human::Count;
use crate::report::style::{DIM, STRONG};
use crate::report::text::Escaped;
use crate::value::Note;

/// More would crowd out the figures.
const SHOWN: usize = 4;

pub(super) fn write(f: &mut fmt::Formatter<'_>, notes: &[Note]) -> fmt::Result {
    for Note { title, lines } in notes.iter().take(SHOWN) {
        writeln!(f, "\n{STRONG}{}{STRONG:#}", Escaped(title))?;
        for line in lines {
            writeln!(f, "  {}", Escaped(line))?;
        }
    }
    if notes.len() > SHOWN {
        let more = Count((notes.len() - SHOWN) as u64);
        writeln!(f, "{DIM}and {more} more in the JSON report{DIM:#}")?;
    }
    Ok(())
}
