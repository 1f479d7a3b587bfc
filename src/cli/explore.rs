//! The flags of every command that makes many runs, and the commands that repeat one of those.

use std::ops::Range;

use super::Error;
use super::machine::MachineArgs;
use super::nats::NatsArgs;
use super::review::ReviewArgs;
use super::shell::CommandLine;
use super::source::{Overrides, Source};
use super::variation::expanded;
use crate::explore::{SweepPlan, Variation};
use crate::scenario::Document;
use crate::value::VARIANT;

#[derive(clap::Args)]
pub(super) struct ExploreArgs {
    /// Try each [variants.NAME] of the file
    #[arg(long, conflicts_with = "variant")]
    pub variants: bool,
    /// Show this metric too, besides those with thresholds; may be repeated
    #[arg(long, value_name = "NAME")]
    pub metric: Vec<String>,
    /// Show no progress
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    pub review: ReviewArgs,
    #[command(flatten)]
    pub overrides: Overrides,
    #[command(flatten)]
    pub machine: MachineArgs,
    #[command(flatten)]
    pub nats: NatsArgs,
}

impl ExploreArgs {
    /// The plan for these values, and for each of the template's variants if `by_variant`.
    pub fn plan(
        &self,
        template: &Document,
        seeds: &Range<u64>,
        vary: &[Variation],
        by_variant: bool,
    ) -> Result<SweepPlan, Error> {
        if self.overrides.sets_seed()
            || vary
                .iter()
                .any(|variation| variation.key.trim_matches('"') == "seed")
        {
            let why = "this command takes its seeds from `--seeds FROM..TO`";
            return Err(Error::Usage(why.to_owned()));
        }
        let changes = self.overrides.pairs();
        let mut variations = Vec::new();
        if by_variant {
            let changed = template.clone().with(&changes)?;
            let values = Vec::from_iter(changed.variants().into_iter().map(str::to_owned));
            if values.is_empty() {
                let why = "this scenario has no variants; add tables such as [variants.NAME], with keys as --set takes them";
                return Err(Error::Usage(why.to_owned()));
            }
            variations.push(Variation {
                key: VARIANT.to_owned(),
                values,
            });
        }
        for variation in vary {
            variations.push(expanded(variation)?);
        }
        Ok(SweepPlan {
            seeds: seeds.clone(),
            changes,
            variations,
            metrics: self.metric.clone(),
            has_headlines: by_variant || vary.iter().any(|variation| variation.key == VARIANT),
            ..SweepPlan::default()
        })
    }

    /// Adds the flags that repeat all the runs.
    pub fn repeat(&self, line: &mut CommandLine, seeds: &Range<u64>, vary: &[Variation]) {
        line.flag("--seeds", format!("{seeds:?}"));
        self.overrides.repeat_changes(line);
        if self.variants {
            line.word("--variants");
        }
        for Variation { key, values } in vary {
            line.flag("--vary", format!("{key}={}", values.join(",")));
        }
        for metric in &self.metric {
            line.flag("--metric", metric);
        }
    }

    /// The command that does `verb` to one combination, with its seed if that is known. A sweep makes its one run twice.
    pub fn command(
        &self,
        source: &Source,
        verb: &str,
        vary: &[(String, String)],
        seed: Option<u64>,
    ) -> String {
        let mut line = source.command(verb);
        match seed {
            Some(seed) if verb == "sweep" => line
                .flag("--seeds", format!("{seed}..{}", seed + 1))
                .word("--twice"),
            Some(seed) => line.flag("--seed", seed),
            None => &mut line,
        };
        self.overrides.repeat_changes(&mut line);
        for (key, value) in vary {
            match key.as_str() {
                VARIANT => line.flag("--variant", value),
                _ => line.flag("--set", format!("{key}={value}")),
            };
        }
        line.to_string()
    }
}
