//! The unit of a column's bare numbers.

use super::sheet::Sheet;
use super::unit::stated_in;
use crate::cli::console;
use crate::value::Nanos;

/// The units that are known apart from the headings.
#[derive(Clone, Copy)]
pub(super) struct UnitSources {
    /// The unit that `--unit` gives.
    pub given: Option<Nanos>,
    /// The unit in which the load tester that wrote the file gives these latencies.
    pub of_tool: Option<Nanos>,
}

impl UnitSources {
    pub fn of(self, sheet: &Sheet, column: usize) -> Option<Nanos> {
        self.given.or(self.of_file(sheet, column))
    }

    fn of_file(self, sheet: &Sheet, column: usize) -> Option<Nanos> {
        sheet.heading(column).and_then(stated_in).or(self.of_tool)
    }

    pub fn warn_if_overridden(self, sheet: &Sheet, column: usize) {
        let both = self.given.zip(self.of_file(sheet, column));
        if both.is_some_and(|(given, of_file)| given != of_file) {
            console::warn("`--unit` overrides another unit that the file's headings imply");
        }
    }
}
