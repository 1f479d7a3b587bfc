//! `[firm]` and `[[buyers]]` in a scenario file.

use schemars::JsonSchema;
use serde::Deserialize;

use super::ledger::DIAL_SIZE;
use super::step::Step;
use crate::engine::{LoadConfig, ShardsConfig, VisitProfile};
use crate::value::{Delay, KeyPath, Problem, within};

const MAX_DIAL_SIZE: u64 = 65_536;

/// When the firm confirms a sale.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ReplyTime {
    /// Once the sale is safe from a crash.
    #[default]
    AfterSync,
    /// At once: faster, and a crash loses sales.
    BeforeSync,
}

/// The lock firm.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct FirmConfig {
    /// Combinations use the numbers from 0 to one less than this.
    #[schemars(range(min = 2, max = MAX_DIAL_SIZE))]
    pub dial_size: u64,
    /// How long until ledger entries are safe from a crash.
    pub sync: Delay,
    pub reply: ReplyTime,
    #[serde(rename = "..shards")]
    #[schemars(flatten)]
    pub shards: ShardsConfig,
}

impl Default for FirmConfig {
    fn default() -> Self {
        Self {
            dial_size: DIAL_SIZE.into(),
            sync: Delay::default(),
            reply: ReplyTime::default(),
            shards: ShardsConfig::default(),
        }
    }
}

impl FirmConfig {
    pub const NAME: &str = "firm";

    pub fn check(&self, at: &KeyPath) -> Result<(), Problem> {
        within(at.key("dial_size"), self.dial_size, 2..=MAX_DIAL_SIZE)?;
        self.shards.check(at)
    }
}

/// A crowd of lock owners.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct BuyersConfig {
    /// What an owner does in one visit.
    #[schemars(length(min = 1))]
    pub steps: Option<Vec<Step>>,
    #[serde(rename = "..load")]
    #[schemars(flatten)]
    pub load: LoadConfig,
}

impl BuyersConfig {
    pub fn steps(&self) -> &[Step] {
        self.steps.as_deref().unwrap_or(&Step::USUAL)
    }

    pub fn visit(&self, firm: &FirmConfig) -> VisitProfile {
        let steps = self.steps();
        let awaits_sync = !firm.sync.is_zero() && firm.reply == ReplyTime::AfterSync;
        VisitProfile {
            requests: steps.iter().filter(|step| step.asks_the_firm()).count() as u64,
            waits: steps.iter().any(|step| step.waits())
                || awaits_sync && steps.contains(&Step::Buy),
        }
    }
}
