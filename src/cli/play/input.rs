//! The player's lines: edited at a terminal, or read from a pipe.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use anstream::{AutoStream, ColorChoice};
use rustyline::error::ReadlineError;
use rustyline::{ColorMode, Config, DefaultEditor};

use super::Quit;
use crate::cli::error::is_closed_pipe;
use crate::cli::{Error, console};
use crate::report::style::STRONG;
use crate::report::text::Escaped;

/// The longest line that is read from a pipe, in bytes.
const MAX_LINE: usize = 4096;

pub(super) struct Input {
    /// `None` unless both input and output are a terminal.
    editor: Option<DefaultEditor>,
}

impl Input {
    pub fn open() -> Result<Self, Error> {
        let is_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
        let editor = is_terminal.then(editor).transpose().map_err(unreadable)?;
        Ok(Self { editor })
    }

    /// Prompts for a line, and returns it trimmed. `quit` ends the sitting at any prompt.
    pub fn ask(&mut self, prompt: &str) -> Result<String, Quit> {
        let styled = format!("{STRONG}{prompt}{STRONG:#} ");
        let line = match &mut self.editor {
            Some(editor) => match editor.readline(&(format!("{prompt} "), styled)) {
                Ok(line) => line.trim().to_owned(),
                Err(ReadlineError::Eof) => return Err(Quit::Asked),
                Err(ReadlineError::Interrupted) => return Err(Quit::Interrupted),
                Err(error) => return Err(unreadable(error).into()),
            },
            None => read_plainly(&styled)?,
        };
        if line.eq_ignore_ascii_case("quit") {
            return Err(Quit::Asked);
        }
        Ok(line)
    }
}

fn editor() -> rustyline::Result<DefaultEditor> {
    let colors = match AutoStream::choice(&io::stdout()) {
        ColorChoice::Never => ColorMode::Disabled,
        _ => ColorMode::Forced,
    };
    let config = Config::builder()
        .auto_add_history(true)
        .color_mode(colors)
        // Without bracketed paste, each pasted line answers a prompt of its own.
        .bracketed_paste(false);
    DefaultEditor::with_default(config.build())
}

fn unreadable(error: ReadlineError) -> Error {
    Error::cannot("read the terminal", error)
}

fn read_plainly(prompt: &str) -> Result<String, Quit> {
    let mut out = anstream::stdout();
    match write!(out, "{prompt}").and_then(|()| out.flush()) {
        // Nobody is reading, so input that never ends must not keep the menu going.
        Err(error) if is_closed_pipe(&error) => return Err(Quit::Asked),
        written => written.map_err(|error| Error::cannot("write to standard output", error))?,
    }
    let stdin = io::stdin();
    let mut line = Vec::new();
    let read = stdin
        .lock()
        .take(MAX_LINE as u64 + 1)
        .read_until(b'\n', &mut line);
    match read.map_err(|error| Error::cannot("read standard input", error))? {
        0 => {
            console::print("\n")?;
            return Err(Quit::Asked);
        }
        length if length > MAX_LINE => {
            let why = format!("a line of input is longer than {MAX_LINE} bytes");
            return Err(Error::Usage(why).into());
        }
        _ => {}
    }
    let line = String::from_utf8_lossy(&line);
    let line = line.trim_start_matches('\u{feff}').trim();
    // A terminal has echoed the line already; with a pipe this makes the output a transcript.
    if !stdin.is_terminal() {
        console::print(format_args!("{}\n", Escaped(line)))?;
    }
    Ok(line.to_owned())
}
