//! Standard output. `println!` panics on a closed pipe, so commands print through here.

use std::env;
use std::fmt::Display;
use std::io::Write;

use super::Error;
use super::destination::{Destination, Destinations};
use crate::report::Outline;
use crate::report::style::WARN;
use crate::report::text::Escaped;

/// How many columns standard output has: `COLUMNS`, or else the terminal's, or else 80.
pub(super) fn width() -> usize {
    let stated = || {
        env::var("COLUMNS")
            .ok()?
            .parse()
            .ok()
            .filter(|&columns| columns > 0)
    };
    let measured = || Some(::console::Term::stdout().size_checked()?.1);
    stated().or_else(measured).map_or(80, usize::from)
}

/// Prints styled text, without its styles unless a terminal wants them.
pub(super) fn print(text: impl Display) -> Result<(), Error> {
    let mut out = anstream::stdout().lock();
    let written = out.write_all(text.to_string().as_bytes());
    Destination::Stdout.outcome(written.and_then(|()| out.flush()))
}

/// Prints a summary, unless another output has taken its place.
pub(super) fn summarize(
    outline: &Outline,
    details: bool,
    destinations: &Destinations,
) -> Result<(), Error> {
    if !destinations.is_stdout_free() {
        return Ok(());
    }
    print(outline.for_terminal(width(), details))
}

/// Tells of something amiss on standard error, beside the command's own output.
pub(super) fn warn(text: impl Display) {
    note(format_args!("{WARN}warning{WARN:#}: {}", Escaped(text)));
}

/// Tells on standard error what a command is doing.
pub(super) fn tell(text: impl Display) {
    note(Escaped(text));
}

/// Prints styled lines on standard error.
pub(super) fn note(text: impl Display) {
    // There is nowhere else to tell that standard error failed.
    let _ = anstream::stderr().write_all(format!("{text}\n").as_bytes());
}
