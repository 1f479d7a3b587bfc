//! Reading a scenario, and the flags that change it.

use std::ffi::OsStr;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::Error;
use super::shell::CommandLine;
use crate::scenario::{Document, Program, Scenario};
use crate::value::{Seed, VARIANT};

#[derive(clap::Args)]
#[command(next_help_heading = "Scenario")]
pub(super) struct Overrides {
    /// Use this seed, whatever the file says
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seed: Option<Seed>,
    /// Use this clock, whatever the file says
    #[arg(long, value_parser = ["virtual", "real"])]
    clock: Option<String>,
    /// Apply the keys of [variants.NAME] in the file
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    /// Change any key, as in `--set buyers.main.count=10`; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
}

/// Splits at the first `=` that is not in a quoted part of the key.
pub(super) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let mut quoted = false;
    let split = text.split_once(|c| {
        quoted ^= c == '"';
        c == '=' && !quoted
    });
    let (key, value) = split.ok_or("write KEY=VALUE, as in `firm.service=5ms`")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

impl Overrides {
    pub fn sets_seed(&self) -> bool {
        self.pairs().iter().any(|(key, _)| key == "seed")
    }

    /// Adds the flags that make the same changes, and fix the seed.
    pub fn repeat(&self, line: &mut CommandLine, seed: impl Display) {
        self.repeat_changes(line.flag("--seed", seed));
    }

    /// Adds the flags that make the same changes, but for the seed.
    pub fn repeat_changes(&self, line: &mut CommandLine) {
        if let Some(variant) = &self.variant {
            line.flag("--variant", variant);
        }
        if let Some(clock) = &self.clock {
            line.flag("--clock", clock);
        }
        for (key, value) in self.set.iter().filter(|(key, _)| key != "seed") {
            line.flag("--set", format!("{key}={value}"));
        }
    }

    /// Keys and values in the order they apply: `--seed` and `--clock` have the last word.
    pub fn pairs(&self) -> Vec<(String, String)> {
        // Quoted, since TOML's integers end at 2^63.
        let seed = self.seed.map(|seed| ("seed".into(), format!("\"{seed}\"")));
        let clock = self.clock.clone().map(|clock| ("clock".into(), clock));
        let variant = self.variant.clone().map(|name| (VARIANT.into(), name));
        (variant.into_iter().chain(self.set.iter().cloned()))
            .chain(seed)
            .chain(clock)
            .collect()
    }
}

/// What commands call a scenario that came from a pipe.
const STAND_IN: &str = "piped.toml";

/// A scenario file as it was read.
pub(super) struct Source {
    program: &'static Program,
    /// `None` for standard input.
    path: Option<PathBuf>,
    /// What messages call it.
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Source {
    /// Reads `path`, or standard input for `-`.
    pub fn read(program: &'static Program, path: &Path) -> Result<Self, Error> {
        Self::read_up_to(program, path, Document::MAX_BYTES)
    }

    /// Reads a file that may be something larger than a scenario.
    pub fn read_up_to(program: &'static Program, path: &Path, limit: usize) -> Result<Self, Error> {
        let (name, bytes) = read_bounded(path, limit)?;
        let path = (path != "-").then(|| path.to_owned());
        Ok(Self {
            program,
            path,
            name,
            bytes,
        })
    }

    pub fn load(&self, overrides: &Overrides) -> Result<Scenario, Error> {
        Ok(self.template()?.fill(&overrides.pairs())?)
    }

    /// The scenario as it is written, which need not be valid until more of its keys are set.
    pub fn template(&self) -> Result<Document, Error> {
        let stem = self
            .path
            .as_deref()
            .and_then(Path::file_stem)
            .map(OsStr::to_string_lossy);
        Ok(Document::load(
            self.program,
            &self.bytes,
            &self.name,
            stem.as_deref(),
            &[],
        )?)
    }

    /// Identifies the file under any of its names, so that no output replaces it.
    pub fn handle(&self) -> Option<Handle> {
        match &self.path {
            // Opening a named pipe again would wait for another writer.
            Some(path) if !path.is_file() => None,
            Some(path) => Handle::from_path(path).ok(),
            None => Handle::stdin().ok(),
        }
    }

    /// `PROGRAM VERB FILE`, for this file.
    pub fn command(&self, verb: &str) -> CommandLine {
        let mut line = CommandLine::new(self.program, verb);
        self.add_to(&mut line);
        line
    }

    /// Adds the file to a command. What came from a pipe is gone, so the command must get it anew.
    pub fn add_to(&self, line: &mut CommandLine) {
        match (self.lasting_path(), self.built_in_name()) {
            (Some(path), _) => line.path(path),
            (None, Some(name)) => line
                .piped_from(CommandLine::new(self.program, "example").word(name))
                .word("-"),
            (None, None) => line.word(STAND_IN),
        };
    }

    /// What to do before the commands for this file will work, if anything.
    pub fn advice(&self) -> Option<String> {
        let is_gone = self.lasting_path().is_none() && self.built_in_name().is_none();
        is_gone.then(|| {
            format!(
                "The input came from a pipe. Save it as {STAND_IN} before you run these commands."
            )
        })
    }

    /// The path, unless it is that of a pipe, as with a shell's `<(...)`.
    fn lasting_path(&self) -> Option<&Path> {
        self.path
            .as_deref()
            .filter(|path| path.is_file() && !path.starts_with("/dev/stdin"))
    }

    fn built_in_name(&self) -> Option<&'static str> {
        let mut scenarios = self.program.scenarios.iter();
        scenarios
            .find(|(_, text)| text.as_bytes() == self.bytes)
            .map(|&(name, _)| name)
    }
}

/// What messages call `path`, and its bytes; `-` is standard input. It reads one byte past the
/// limit: enough to refuse an endless input at once.
pub(super) fn read_bounded(path: &Path, limit: usize) -> Result<(String, Vec<u8>), Error> {
    let mut bytes = Vec::new();
    let mut read = |input: &mut dyn Read| input.take(limit as u64 + 1).read_to_end(&mut bytes);
    let (name, outcome) = if path == "-" {
        ("<stdin>".to_owned(), read(&mut io::stdin()))
    } else {
        let outcome = File::open(path).and_then(|mut file| read(&mut file));
        (path.display().to_string(), outcome)
    };
    outcome.map_err(|error| Error::cannot(format!("read {name}"), error))?;
    Ok((name, bytes))
}
