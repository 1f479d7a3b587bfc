//! `parlor check`: validates scenarios without running them.

use std::path::{Path, PathBuf};

use super::source::{Overrides, Source};
use super::{Error, Exit, console};
use crate::report::style::GOOD;
use crate::report::text::Escaped;
use crate::scenario::{Program, ScenarioTemplate};
use crate::value::VARIANT;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  parlor check scenarios/*.toml")]
pub(super) struct CheckCommand {
    /// The scenario files, or `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    overrides: Overrides,
}

/// Reports on every file, and exits as the worst of them does.
pub(super) fn execute(program: &'static Program, args: &CheckCommand) -> Exit {
    let mut worst = Exit::Passed;
    for file in &args.files {
        if let Err(error) = check(program, file, &args.overrides) {
            worst = worst.max(error.report());
        }
    }
    worst
}

fn check(program: &'static Program, file: &Path, overrides: &Overrides) -> Result<(), Error> {
    let source = Source::read(program, file)?;
    for warning in source.load(overrides)?.warnings() {
        console::warn(format_args!("{}: {warning}", source.name));
    }
    let document = source.template()?;
    let mut changes = overrides.pairs();
    changes.retain(|(key, _)| key != VARIANT);
    let template = ScenarioTemplate::new(&document, &changes)?;
    for variant in document.variants() {
        template.fill(&[(VARIANT.to_owned(), variant.to_owned())])?;
    }
    let name = Escaped(source.name);
    console::print(format_args!("{GOOD}ok{GOOD:#} {name}\n"))
}
