//! Fits the commands, which are declared for `parlor`, to the program that has them.

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command};

use super::logging::filter_flag;
use super::source::assignment;
use super::variation::variation;
use crate::scenario::Program;

/// The commands that belong to a built-in model.
const OF_GAMES: [&str; 5] = ["stress", "play", "solve", "import", "backtest"];

const EXIT_CODES: &str = "\
Exit codes:
    0  passed
    1  a check, threshold or limit failed
    2  bad scenario or usage
    3  a file could not be read or written, memory ran short, or the machine failed otherwise
  130  interrupted by Ctrl-C; 143 by SIGTERM, and 129 by SIGHUP";

pub(super) fn adapt(mut root: Command, program: &'static Program) -> Command {
    if program.is_custom {
        root = custom_command(&root, program);
    }
    let name = program.name;
    let first = program.scenarios.first();
    let try_it =
        first.map(|(example, _)| format!("Try it:\n  {name} example {example} | {name} run -\n\n"));
    let scenarios = PossibleValuesParser::new(program.scenarios.iter().map(|(name, _)| *name));
    let read_filter = |arg: Arg| match arg.get_id().as_str() {
        "log" => arg.value_parser(move |text: &str| filter_flag(text, program)),
        _ => arg,
    };
    root.after_help(try_it.unwrap_or_default() + EXIT_CODES)
        .mut_subcommands(|command| match command.get_name() {
            "example" => command.mut_arg("name", |arg| arg.value_parser(scenarios.clone())),
            _ => command.mut_args(read_filter),
        })
}

/// The command line of a user's model.
fn custom_command(parlor: &Command, program: &Program) -> Command {
    let name = program.name;
    let commands = parlor.get_subcommands();
    let commands = commands.filter(|command| !OF_GAMES.contains(&command.get_name()));
    Command::new(name)
        .bin_name(name)
        .version(concat!("(parlor ", env!("CARGO_PKG_VERSION"), ")"))
        .about(format!(
            "Simulates the {name} model from a scenario file, in virtual or real time"
        ))
        .max_term_width(100)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(commands.map(|command| reword(command.clone(), program)))
}

/// Gives a command examples that hold for any model.
fn reword(command: Command, program: &Program) -> Command {
    let name = program.name;
    let first = program.scenarios.first().map_or("NAME", |(name, _)| name);
    let examples = match command.get_name() {
        "run" => format!(
            "Examples:
  {name} run {first}.toml --seed 7 -v
  {name} run {first}.toml --set network.delay=80ms --json report.json"
        ),
        "sweep" => format!(
            "Examples:
  {name} sweep {first}.toml --seeds 0..10000
  {name} sweep {first}.toml --vary network.loss=0%,1%,10%"
        ),
        "capacity" => format!(
            "Examples:
  {name} capacity {first}.toml --vary clients.NAME.rate=10/s..10000/s
  {name} capacity {first}.toml --vary network.loss=0%..50% --vary actors.NAME.replicas=3,5"
        ),
        "compare" => format!(
            "Examples:
  {name} compare {first}.toml --vary actors.NAME.replicas=3,5
  {name} compare baseline.json {first}.toml --limit clients.NAME.visit_time.p99=+10%"
        ),
        "shrink" => format!(
            "Examples:
  {name} shrink {first}.toml --seed 9
  {name} shrink {first}.toml --seed 7 --set network.loss=10% -o small.toml"
        ),
        "explain" => format!("Example:\n  {name} explain {first}.toml"),
        "example" => format!("Example:\n  {name} example {first} > {first}.toml"),
        "fit" => format!(
            "Examples:
  {name} fit latencies.txt --unit ms
  {name} fit requests.csv --column latency_ms

The delay goes to standard output, so that a shell can pass it on:
  {name} run {first}.toml --set \"network.delay=$({name} fit latencies.txt --unit ms)\""
        ),
        // The others name nothing but the program.
        _ => {
            let examples = command.get_after_help().map(ToString::to_string);
            examples.unwrap_or_default().replace("parlor", name)
        }
    };
    command.after_help(examples).mut_args(reword_flag)
}

fn reword_flag(flag: Arg) -> Arg {
    match flag.get_id().as_str() {
        "set" => flag
            .help("Change any key, as in `--set network.delay=5ms`; may be repeated")
            .value_parser(|text: &str| {
                assignment(text).map_err(|_| "write KEY=VALUE, as in `network.delay=5ms`")
            }),
        "vary" => flag.value_parser(|text: &str| {
            assignment(text).map_err(|_| "write KEY=A,B,C, as in `network.loss=0%,1%,10%`")?;
            variation(text)
        }),
        "log" => flag.help("Log what a `tracing` filter selects, such as `warn,my_crate=debug`"),
        "follow" => flag.help(
            "Log and trace only this task, such as `clients.NAME.0`, and what actors do for it; \
             implies -vv",
        ),
        _ => flag,
    }
}
