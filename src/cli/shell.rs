//! Commands that a user can paste into a shell.

use std::ffi::OsStr;
use std::fmt::{self, Display};
use std::path::Path;

use crate::report::text::is_control;
use crate::scenario::Program;

/// A command on one line, whatever its words hold.
#[derive(Clone)]
pub(super) struct CommandLine(String);

impl CommandLine {
    /// `PROGRAM VERB`.
    pub fn new(program: &Program, verb: &str) -> Self {
        Self(format!("{} {verb}", program.name))
    }

    pub fn word(&mut self, word: impl AsRef<OsStr>) -> &mut Self {
        self.0.push(' ');
        self.push_quoted(word.as_ref())
    }

    /// Puts a command before this one, with a pipe between the two.
    pub fn piped_from(&mut self, source: &Self) -> &mut Self {
        self.0 = format!("{source} | {self}");
        self
    }

    /// Joins a value that begins with a dash to its flag, or it would be taken for another flag.
    pub fn flag(&mut self, name: &str, value: impl Display) -> &mut Self {
        let value = value.to_string();
        let separator = if value.starts_with('-') { '=' } else { ' ' };
        self.word(name).0.push(separator);
        self.push_quoted(value.as_ref())
    }

    fn push_quoted(&mut self, word: &OsStr) -> &mut Self {
        let printable = word.to_str().filter(|text| !text.contains(is_control));
        match printable.map(shlex::try_quote) {
            Some(Ok(quoted)) => self.0 += &quoted,
            // Only `$'...'` can spell such bytes without printing them.
            _ => self.0 += &format!("$'{}'", word.as_encoded_bytes().escape_ascii()),
        }
        self
    }

    /// Adds a path so that it cannot be taken for a flag.
    pub fn path(&mut self, path: &Path) -> &mut Self {
        if path != "-" && path.as_os_str().as_encoded_bytes().starts_with(b"-") {
            return self.word(Path::new(".").join(path));
        }
        self.word(path)
    }
}

impl Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
