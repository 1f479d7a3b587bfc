//! `[firm]` and `[[buyers]]` in a scenario file.

use schemars::JsonSchema;
use serde::Deserialize;

use super::ledger::DIAL_SIZE;
use super::step::{self, Step};
use crate::engine::{
    ActorConfig, CrowdConfig, Group, MAX_MAILBOX, MAX_RETRIES, MAX_TASKS, RunConfig, WhenFull,
};
use crate::value::{Delay, KeyPath, MAX_RUN, Nanos, Problem, Rate, Repeat, Time, schema, within};

const MAX_SHARDS: u64 = 4_096;
const MAX_DIAL_SIZE: u64 = 65_536;
const MAX_ACTIVE: u64 = 1_000_000;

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
    /// How many tasks the firm is, each with its own ledger.
    #[schemars(range(min = 1, max = MAX_SHARDS))]
    pub shards: u64,
    /// Combinations use the numbers from 0 to one less than this.
    #[schemars(range(min = 2, max = MAX_DIAL_SIZE))]
    pub dial_size: u64,
    /// How long until ledger entries are safe from a crash.
    pub sync: Delay,
    pub reply: ReplyTime,
    /// How many requests may wait, besides the one being served.
    #[schemars(range(max = MAX_MAILBOX))]
    pub mailbox: u64,
    pub when_full: WhenFull,
    /// How long one request occupies a shard.
    pub service: Delay,
    /// Whether a repeated request gets its first answer again, and has no second effect.
    pub dedupe: bool,
}

impl Default for FirmConfig {
    fn default() -> Self {
        let ActorConfig {
            mailbox,
            when_full,
            service,
            dedupe,
        } = ActorConfig::default();
        let (sync, reply) = Default::default();
        Self {
            shards: 1,
            dial_size: DIAL_SIZE.into(),
            sync,
            reply,
            mailbox,
            when_full,
            service,
            dedupe,
        }
    }
}

impl FirmConfig {
    pub const GROUP: &str = "firm";

    pub fn group(&self) -> Group {
        Group {
            name: Self::GROUP.to_owned(),
            members: self.shards,
            hosted: false,
        }
    }

    pub fn check(&self, at: &KeyPath) -> Result<(), Problem> {
        within(at.key("shards"), self.shards, 1..=MAX_SHARDS)?;
        within(at.key("dial_size"), self.dial_size, 2..=MAX_DIAL_SIZE)?;
        self.actor().check(at)
    }

    pub(super) fn actor(&self) -> ActorConfig {
        let Self {
            mailbox,
            when_full,
            service,
            dedupe,
            ..
        } = *self;
        ActorConfig {
            mailbox,
            when_full,
            service,
            dedupe,
        }
    }
}

/// How arrivals are spaced.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Spacing {
    /// At random, independently of each other.
    #[default]
    Poisson,
    /// Arrival k, from 0, is due at k/rate.
    Even,
}

/// Which shard gets a purchase.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Route {
    /// One drawn for each purchase.
    #[default]
    Random,
    /// The same one for all of an owner's purchases.
    Home,
}

/// A stretch of arrivals, with either `rate` or `ramp_to`.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RateStage {
    /// How long the stage lasts.
    #[serde(rename = "for")]
    pub lasts: Time,
    /// A steady rate.
    pub rate: Option<Rate>,
    /// The rate at the stage's end, reached linearly from the rate before, or from zero.
    pub ramp_to: Option<Rate>,
}

/// A crowd of lock owners.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct BuyersConfig {
    /// Any text without a dot; required when there are several crowds of buyers.
    #[schemars(transform = schema::name)]
    pub name: Option<String>,
    /// How many owners there are; with `rate` or `stages`, the most that arrive.
    #[schemars(range(min = 1))]
    pub count: Option<u64>,
    /// New owners arrive at this rate, however slow the firm is.
    #[schemars(transform = schema::not_zero)]
    pub rate: Option<Rate>,
    /// A rate that changes, instead of `rate`.
    #[schemars(length(min = 1))]
    pub stages: Option<Vec<RateStage>>,
    /// How arrivals are spaced; "poisson" by default.
    pub arrivals: Option<Spacing>,
    /// Arrivals beyond this many owners at once are dropped, and counted.
    #[schemars(range(min = 1, max = MAX_TASKS))]
    pub max_active: Option<u64>,
    /// How many visits each owner makes, or "forever".
    pub repeat: Repeat,
    pub route: Route,
    /// What an owner does in one visit.
    #[schemars(length(min = 1))]
    pub steps: Option<Vec<Step>>,
    /// The delay before each owner begins; with a rate, before arrivals begin.
    pub start: Delay,
    /// The delay before each request.
    pub think: Delay,
    /// How long to wait for each attempt.
    #[schemars(transform = schema::not_zero)]
    pub timeout: Option<Time>,
    /// How often to try again after a timeout, a rejection or a crash.
    #[schemars(range(max = MAX_RETRIES))]
    pub retries: u64,
    /// The delay before the first retry. It doubles with each further one.
    pub backoff: Delay,
}

impl BuyersConfig {
    pub fn group(&self) -> Group {
        let name = format!("buyers.{}", self.name.as_deref().unwrap_or("main"));
        Group {
            name,
            members: self.members(),
            hosted: false,
        }
    }

    /// The most owners that may be alive at once. The default `max_active` is a safety net rather
    /// than a plan, so it does not count.
    pub fn live_tasks(&self) -> u64 {
        if self.arrives() {
            self.max_active.unwrap_or(1).min(self.members())
        } else {
            self.members()
        }
    }

    /// How many requests the crowd makes if none fails, where the file tells.
    pub fn expected_requests(&self) -> Option<f64> {
        let is_finite = self.repeat != Repeat::Forever && self.members() < u64::MAX;
        is_finite.then(|| self.members() as f64 * self.requests_each())
    }

    /// The requests a second that its arrivals bring at the most, if it has any.
    pub(super) fn peak_request_rate(&self) -> Option<f64> {
        let stages = self.stages.iter().flatten();
        let rates = stages.filter_map(|it| it.rate.or(it.ramp_to));
        Some(rates.chain(self.rate).max()?.per_second() * self.requests_each())
    }

    /// How many requests an owner makes if none fails.
    fn requests_each(&self) -> f64 {
        let requests = self.steps().iter().filter(|step| step.asks_the_firm());
        let visits = match self.repeat {
            Repeat::Times(visits) => visits,
            Repeat::Forever => u64::MAX,
        };
        visits as f64 * requests.count() as f64
    }

    /// How long the crowd's stages last, if it has any.
    pub fn expected_time(&self) -> Option<Nanos> {
        let stages = self.stages.as_ref()?.iter().map(|stage| stage.lasts.0);
        Some(stages.fold(self.start.mean(), Nanos::saturating_add))
    }

    pub fn check(&self, at: &KeyPath, firm: &FirmConfig, run: &RunConfig) -> Result<(), Problem> {
        if self.arrives() {
            self.check_arrivals(at, run)?;
        } else {
            within(at.key("count"), self.members(), 1..=MAX_TASKS)?;
            let given = [
                ("arrivals", self.arrivals.is_some()),
                ("max_active", self.max_active.is_some()),
            ];
            if let Some((key, _)) = given.into_iter().find(|&(_, given)| given) {
                return Err(Problem::new(
                    at.key(key),
                    format!("`{key}` has no effect without arrivals"),
                )
                .help("give the crowd a `rate` or `stages`, or remove this key")
                .at_key());
            }
        }
        step::check(&at.key("steps"), self.steps())?;
        if self.asks_the_firm() {
            self.crowd().check(at, FirmConfig::GROUP, run)?;
        }
        let syncs = self.steps().contains(&Step::Buy)
            && !firm.sync.is_zero()
            && firm.reply == ReplyTime::AfterSync;
        let asks = self.asks_the_firm() && run.request_takes_time(&self.crowd(), &firm.actor());
        run.check_repeat(at.key("repeat"), self.repeat, self.waits() || syncs || asks)
    }

    fn check_arrivals(&self, at: &KeyPath, run: &RunConfig) -> Result<(), Problem> {
        within(
            at.key("count"),
            self.count.unwrap_or(1),
            1..=i64::MAX as u64,
        )?;
        within(at.key("max_active"), self.max_active(), 1..=MAX_TASKS)?;
        let refuse = |key, why: &str, help: &str| Err(Problem::new(at.key(key), why).help(help));
        match (self.rate, &self.stages) {
            (Some(_), Some(_)) => refuse(
                "stages",
                "a crowd has a `rate` or `stages`, not both",
                "make the rate a stage",
            ),
            (Some(rate), _) if rate.is_zero() => refuse(
                "rate",
                "nobody arrives at this rate",
                "give one such as \"500/s\"",
            ),
            (Some(_), _) if self.count.is_none() && run.duration.is_none() => refuse(
                "rate",
                "these arrivals would never end",
                "give the crowd a `count`, or the scenario a `duration`",
            ),
            (_, Some(stages)) => check_stages(&at.key("stages"), stages),
            _ => Ok(()),
        }
    }

    /// Whether owners arrive on a schedule, rather than all being there from the start.
    pub(super) fn arrives(&self) -> bool {
        self.rate.is_some() || self.stages.is_some()
    }

    pub(super) fn members(&self) -> u64 {
        self.count
            .unwrap_or(if self.arrives() { u64::MAX } else { 1 })
    }

    pub(super) fn max_active(&self) -> u64 {
        self.max_active.unwrap_or(MAX_ACTIVE)
    }

    pub(super) fn steps(&self) -> &[Step] {
        self.steps.as_deref().unwrap_or(&Step::USUAL)
    }

    pub(super) fn asks_the_firm(&self) -> bool {
        self.steps().iter().any(|step| step.asks_the_firm())
    }

    pub(super) fn waits(&self) -> bool {
        self.steps().iter().any(|step| step.waits())
    }

    pub(super) fn crowd(&self) -> CrowdConfig {
        let Self {
            start,
            think,
            timeout,
            retries,
            backoff,
            ..
        } = *self;
        CrowdConfig {
            start,
            think,
            timeout,
            retries,
            backoff,
        }
    }
}

fn check_stages(at: &KeyPath, stages: &[RateStage]) -> Result<(), Problem> {
    let example = "for example, `{ for = \"10s\", rate = \"100/s\" }`";
    if stages.is_empty() {
        return Err(Problem::new(at.clone(), "`stages` needs at least one stage").help(example));
    }
    let mut total = 0_u64;
    for (index, stage) in stages.iter().enumerate() {
        total = total.saturating_add(stage.lasts.0);
        if stage.rate.is_some() == stage.ramp_to.is_some() {
            return Err(
                Problem::new(at.index(index), "a stage has either `rate` or `ramp_to`")
                    .help(example),
            );
        }
        if total > MAX_RUN {
            return Err(Problem::new(
                at.index(index),
                "the stages last longer than 500 years, the limit for a run",
            ));
        }
    }
    Ok(())
}
