//! `parlor explain`: says where the time of visits goes, in a scenario or in a real system.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use super::{OutlineArgs, SampleArgs, handles};
use crate::cli::machine::MachineArgs;
use crate::cli::source::{Overrides, Source};
use crate::cli::{Error, Exit};
use crate::report::{Outcome, WarningKind};
use crate::scenario::Program;
use crate::traces::{explain_run, explain_traces, looks_like_traces};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlor explain shop.toml --set load=3
  parlor explain friday.json --html friday.html")]
pub(in crate::cli) struct ExplainCommand {
    /// A scenario, or files or folders of traces; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    sample: SampleArgs,
    #[command(flatten)]
    outputs: OutlineArgs,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    machine: MachineArgs,
}

pub(in crate::cli) fn execute(
    program: &'static Program,
    args: &ExplainCommand,
) -> Result<Exit, Error> {
    match &args.files[..] {
        [file] if is_scenario(file) => explain_scenario(program, args, file),
        _ => explain_real_system(program, args),
    }
}

/// A pipe with a name cannot be looked into without taking from it, so only its name tells.
fn is_scenario(path: &Path) -> bool {
    let has_scenario =
        |input: &mut dyn BufRead| input.fill_buf().is_ok_and(|head| !looks_like_traces(head));
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("toml") => true,
        Some("json" | "jsonl") => false,
        _ if path == "-" => has_scenario(&mut io::stdin().lock()),
        _ => {
            path.is_file()
                && File::open(path).is_ok_and(|file| has_scenario(&mut BufReader::new(file)))
        }
    }
}

fn nothing_to_explain() -> Error {
    Error::Usage("no visit went well and took any time, so there is none to explain".to_owned())
}

fn explain_scenario(
    program: &'static Program,
    args: &ExplainCommand,
    file: &Path,
) -> Result<Exit, Error> {
    let source = Source::read(program, file)?;
    let scenario = source.load(&args.overrides)?;
    if !scenario.is_virtual() {
        return Err(Error::Usage(
            "explain follows a run in virtual time; add `--clock virtual`".to_owned(),
        ));
    }
    let scenario = scenario.with_seed(scenario.seed());
    let outputs = args.outputs.claim(source.handle())?;
    let (explanation, report) = explain_run(&scenario, args.machine.engage()?.limits)?;
    let explanation = explanation.ok_or_else(nothing_to_explain)?;
    // An explanation shows no percentile, and tells of failed visits itself.
    let warnings = report
        .warnings
        .iter()
        .filter(|warning| warning.kind != WarningKind::HiddenFailures);
    let warnings = Vec::from_iter(warnings.map(ToString::to_string));
    let outline = explanation.outline(
        scenario.name(),
        vec![format!("seed {}", report.seed)],
        warnings.clone(),
    );
    outputs.write(program, Some(&scenario), &outline, || {
        explanation.to_json(&warnings)
    })?;
    Ok(if report.outcome == Outcome::Interrupted {
        Exit::Aborted
    } else {
        Exit::Passed
    })
}

fn explain_real_system(program: &'static Program, args: &ExplainCommand) -> Result<Exit, Error> {
    if !args.overrides.pairs().is_empty() {
        let why = "traces have no keys to change; import them, and explain the scenario";
        return Err(Error::Usage(why.to_owned()));
    }
    let traces = args.sample.read(program, &args.files)?;
    let outputs = args.outputs.claim(handles(&traces))?;
    let explanation = explain_traces(&traces).ok_or_else(nothing_to_explain)?;
    let title = args.files[0]
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let outline = explanation.outline(&title, vec![traces.size()], traces.warnings.clone());
    outputs.write(program, None, &outline, || {
        explanation.to_json(&traces.warnings)
    })?;
    Ok(Exit::Passed)
}
