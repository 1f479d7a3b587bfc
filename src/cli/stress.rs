//! `parlor stress`: loads the firm on the real clock, without a scenario file.

use super::destination::Destination;
use super::run::RunArgs;
use super::shell::CommandLine;
use super::{Error, Exit};
use crate::scenario::{Document, Program};
use crate::value::{Rate, Time};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlor stress --shards 2 --set buyers.main.route=home
  parlor stress --rate 50000/s --duration 30s --set firm.service=10us
  parlor stress --print > stress.toml")]
pub(super) struct StressCommand {
    /// This many buyers, each of whom asks again as soon as it is answered
    #[arg(long, value_name = "N", default_value_t = 1000)]
    buyers: u32,
    /// New buyers at this rate instead, however slow the firm is, as in `500/s`
    #[arg(long, value_name = "RATE", conflicts_with = "buyers")]
    rate: Option<Rate>,
    /// How long buyers keep coming
    #[arg(long, value_name = "TIME", default_value = "5s")]
    duration: Time,
    /// Split the firm into this many tasks
    #[arg(long, value_name = "N", default_value_t = 1)]
    shards: u32,
    /// Print the scenario that these flags stand for, instead of running it
    #[arg(long)]
    print: bool,
    #[command(flatten)]
    run: RunArgs,
}

pub(super) fn execute(args: &StressCommand) -> Result<Exit, Error> {
    let text = args.scenario();
    let document = Document::parse(Program::built_in(), &text, "<stress>")?;
    let scenario = document.fill(&args.run.overrides.pairs())?;
    if args.print {
        Destination::Stdout.write(scenario.text())?;
        return Ok(Exit::Passed);
    }
    args.run.perform(&scenario, None, None, args.command())
}

impl StressCommand {
    fn scenario(&self) -> String {
        let duration = self.duration;
        let shards = self.shards;
        let load = match &self.rate {
            Some(rate) => format!(r#"rate = "{rate}""#),
            None => format!("count = {}\nrepeat = \"forever\"", self.buyers),
        };
        format!(
            r#"name = "stress"
clock = "real"
duration = "{duration}"

[firm]
shards = {shards}

[[buyers]]
{load}
steps = ["buy", "recover"]
"#
        )
    }

    fn command(&self) -> CommandLine {
        let mut line = CommandLine::new(Program::built_in(), "stress");
        match &self.rate {
            Some(rate) => line.flag("--rate", rate),
            None => line.flag("--buyers", self.buyers),
        };
        line.flag("--duration", self.duration);
        line.flag("--shards", self.shards);
        line
    }
}
