//! Standard output. `println!` panics on a closed pipe, so commands print through here.

use std::io::{self, Write};

use super::error::{Error, is_closed_pipe};

/// Prints styled text, without its styles unless a terminal wants them.
pub(super) fn print(text: &str) -> Result<(), Error> {
    write(anstream::stdout(), text)
}

/// Prints data exactly as it is.
pub(super) fn print_raw(text: &str) -> Result<(), Error> {
    write(io::stdout(), text)
}

fn write(mut out: impl Write, text: &str) -> Result<(), Error> {
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if !is_closed_pipe(&error) => Err(Error::io("write to standard output", error)),
        // A reader that has left does not change the command's verdict.
        _ => Ok(()),
    }
}
