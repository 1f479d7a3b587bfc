//! The keys of a crowd that makes visits: how many come, when, and how often.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::{ActorConfig, CrowdConfig, MAX_TASKS, Route, RunConfig};
use crate::value::{
    KeyPath, MAX_RUN, Nanos, Problem, Rate, Repeat, Time, number_within, schema, within,
};

const MAX_ACTIVE: u64 = 1_000_000;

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

/// What a model knows of a crowd's visits beforehand.
#[derive(Debug, Clone, Copy)]
pub(crate) struct VisitProfile {
    /// How many requests a visit makes if none fails.
    pub requests: u64,
    /// Whether a visit takes time even if its requests do not.
    pub waits: bool,
}

/// The keys of a crowd that makes visits.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct LoadConfig {
    /// How many members there are; with `rate` or `stages`, the most that arrive.
    #[schemars(range(min = 1))]
    pub count: Option<u64>,
    /// New members arrive at this rate, however slow the actor is.
    #[schemars(transform = schema::not_zero)]
    pub rate: Option<Rate>,
    /// A rate that changes, instead of `rate`.
    #[schemars(length(min = 1))]
    pub stages: Option<Vec<RateStage>>,
    /// How arrivals are spaced; "poisson" by default.
    pub arrivals: Option<Spacing>,
    /// Arrivals beyond this many members at once are dropped, and counted.
    #[schemars(range(min = 1, max = MAX_TASKS))]
    pub max_active: Option<u64>,
    /// How many visits each member makes, or "forever".
    pub repeat: Repeat,
    /// Each member draws one of these factors. It multiplies every service time, `work`, `wait` and `think` that the member leads to.
    #[schemars(length(min = 1), inner(range(min = 0.001, max = 1_000)))]
    pub stretch: Option<Vec<f64>>,
    pub route: Route,
    #[serde(rename = "..crowd")]
    #[schemars(flatten)]
    pub crowd: CrowdConfig,
}

impl LoadConfig {
    /// Multiplies its rates and its count. Gives `None` if one of them would pass its limit.
    pub fn scale(&mut self, factor: f64) -> Option<()> {
        let stages = self.stages.iter_mut().flatten();
        let of_stages = stages.flat_map(|stage| [&mut stage.rate, &mut stage.ramp_to]);
        for rate in of_stages.chain([&mut self.rate]).flatten() {
            *rate = rate.times(factor)?;
        }
        let most = if self.arrives() {
            i64::MAX as u64
        } else {
            MAX_TASKS
        };
        // A count that is wrong as it stands keeps its own error.
        if (1..=most).contains(&self.members()) {
            let count = ((self.members() as f64 * factor).round() as u64).max(1);
            self.count = Some((count <= most).then_some(count)?);
        }
        Some(())
    }

    /// The most members that may be alive at once. The default `max_active` is a safety net rather
    /// than a plan, so it does not count.
    pub fn live_tasks(&self) -> u64 {
        if self.arrives() {
            self.max_active.unwrap_or(1).min(self.members())
        } else {
            self.members()
        }
    }

    /// How many requests the crowd makes if none fails, where the file tells.
    pub fn expected_requests(&self, visit: VisitProfile) -> Option<f64> {
        let is_finite = self.repeat != Repeat::Forever && self.members() < u64::MAX;
        is_finite.then(|| self.members() as f64 * self.requests_each(visit))
    }

    /// The requests a second that its arrivals bring at the most, if it has any.
    pub fn peak_request_rate(&self, visit: VisitProfile) -> Option<f64> {
        let stages = self.stages.iter().flatten();
        let rates = stages.filter_map(|stage| stage.rate.or(stage.ramp_to));
        // What a user's visits do is not known.
        let requests = self.requests_each(visit).max(1.0);
        Some(rates.chain(self.rate).max()?.per_second() * requests)
    }

    /// How many requests a member makes if none fails.
    fn requests_each(&self, visit: VisitProfile) -> f64 {
        let visits = match self.repeat {
            Repeat::Times(visits) => visits,
            Repeat::Forever => u64::MAX,
        };
        visits as f64 * visit.requests as f64
    }

    /// How long the crowd's stages last, if it has any.
    pub fn expected_time(&self) -> Option<Nanos> {
        let stages = self.stages.as_ref()?.iter().map(|stage| stage.lasts.0);
        Some(stages.fold(self.crowd.start.mean(), Nanos::saturating_add))
    }

    /// `actor` is the one that the crowd visits, with its name, unless it calls services.
    pub fn check(
        &self,
        at: &KeyPath,
        visit: VisitProfile,
        actor: Option<(&str, &ActorConfig)>,
        run: &RunConfig,
    ) -> Result<(), Problem> {
        if self.arrives() {
            self.check_arrivals(at, run)?;
        } else {
            within(at.key("count"), self.members(), 1..=MAX_TASKS)?;
            let given = [
                ("arrivals", self.arrivals.is_some()),
                ("max_active", self.max_active.is_some()),
            ];
            if let Some((key, _)) = given.into_iter().find(|&(_, given)| given) {
                let why = format!("`{key}` has no effect without arrivals");
                return Err(Problem::new(at.key(key), why)
                    .help("give the crowd a `rate` or `stages`, or remove this key")
                    .at_key());
            }
        }
        self.check_stretch(&at.key("stretch"))?;
        let mut asks = false;
        if let Some((name, actor)) = actor.filter(|_| visit.requests > 0) {
            self.crowd.check(at, name, run)?;
            asks = self.crowd.request_takes_time(actor, run);
        }
        run.check_repeat(at.key("repeat"), self.repeat, visit.waits || asks)
    }

    fn check_stretch(&self, at: &KeyPath) -> Result<(), Problem> {
        if self.stretch.as_ref().is_some_and(Vec::is_empty) {
            return Err(Problem::new(
                at.clone(),
                "`stretch` needs at least one factor",
            ));
        }
        let mut factors = self.stretch.iter().flatten().enumerate();
        factors.try_for_each(|(index, &factor)| {
            number_within(at.index(index), factor, 0.001..=1_000.0)
        })
    }

    fn check_arrivals(&self, at: &KeyPath, run: &RunConfig) -> Result<(), Problem> {
        let count = self.count.unwrap_or(1);
        within(at.key("count"), count, 1..=i64::MAX as u64)?;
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

    /// Whether members arrive on a schedule, rather than all being there from the start.
    pub fn arrives(&self) -> bool {
        self.rate.is_some() || self.stages.is_some()
    }

    /// Whether there is no bound on the requests that the crowd has under way.
    pub fn is_open(&self) -> bool {
        self.arrives() && (self.repeat != Repeat::Forever || self.count.is_none())
    }

    pub fn members(&self) -> u64 {
        self.count
            .unwrap_or(if self.arrives() { u64::MAX } else { 1 })
    }

    pub fn max_active(&self) -> u64 {
        self.max_active.unwrap_or(MAX_ACTIVE)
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
            let why = "a stage has either `rate` or `ramp_to`";
            return Err(Problem::new(at.index(index), why).help(example));
        }
        if total > MAX_RUN {
            let why = "the stages last longer than 500 years, the limit for a run";
            return Err(Problem::new(at.index(index), why));
        }
    }
    Ok(())
}
