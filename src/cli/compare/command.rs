//! The flags of `parlor compare`.

use std::ops::Range;
use std::path::PathBuf;

use crate::cli::explore::ExploreArgs;
use crate::cli::shell::CommandLine;
use crate::cli::source::Source;
use crate::cli::variation::{seeds, variation};
use crate::explore::Variation;
use crate::report::ChangeLimit;
use crate::scenario::Program;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlor compare retry-storm.toml retry-storm-cured.toml
  parlor compare shop.toml --vary services.db.workers=4,6,8 --markdown review.md
  parlor compare baseline.json shop.toml --limit clients.shoppers.latency.p99=+10%

One file alone is compared across its [variants.NAME]. It exits with 1 only for a --limit.")]
pub(in crate::cli) struct CompareCommand {
    /// Scenarios, or what --json of `run` or `sweep` stored. The first is the baseline
    #[arg(required = true, value_name = "FILE")]
    pub(super) files: Vec<PathBuf>,
    /// Make a side of each of these values for a key; may be repeated
    #[arg(long, value_name = "KEY=A,B,C", value_parser = variation)]
    pub(super) vary: Vec<Variation>,
    /// The seeds to run each scenario with, without the last one
    #[arg(long, value_name = "FROM..TO", default_value = "0..30", value_parser = seeds)]
    pub(super) seeds: Range<u64>,
    /// Pass only if a metric has surely risen by at most this, or with -10% fallen, and no more fails
    /// than in the baseline; may be repeated
    #[arg(long, value_name = "METRIC=+10%")]
    pub(super) limit: Vec<ChangeLimit>,
    /// Write each mean, change and interval; `-` prints them instead of the summary
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    pub(super) json: Option<PathBuf>,
    /// Write one self-contained web page, with the intervals and each side over time
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    pub(super) html: Option<PathBuf>,
    #[command(flatten)]
    pub(super) explore: ExploreArgs,
}

impl CompareCommand {
    /// The command that repeats the whole comparison.
    pub(super) fn again(&self, program: &Program, sources: &[Source]) -> String {
        let mut line = CommandLine::new(program, "compare");
        sources.iter().for_each(|source| source.add_to(&mut line));
        self.explore.repeat(&mut line, &self.seeds, &self.vary);
        for limit in &self.limit {
            line.flag("--limit", limit);
        }
        line.to_string()
    }
}
