//! A rate limit: a token bucket that time fills, and that each request drains.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::value::{
    HasShorthand, KeyPath, Nanos, Problem, Rate, ValueError, schema, seconds, within,
};

const MAX_BURST: u64 = 1_000_000_000;
/// The time of an arrival is rounded to a nanosecond. That must not cost it the token that is just due.
const ROUNDING: Nanos = 1;

/// A token bucket in each replica. A request that finds no token is rejected.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RateLimit {
    /// How fast the bucket fills.
    #[schemars(transform = schema::not_zero)]
    pub rate: Rate,
    /// How many tokens it holds; one second's worth by default.
    #[schemars(range(min = 1, max = MAX_BURST))]
    pub burst: Option<u64>,
}

impl RateLimit {
    pub fn check(&self, at: &KeyPath) -> Result<(), Problem> {
        if self.rate.is_zero() {
            let why = "a rate limit of zero lets no request through";
            return Err(Problem::new(at.clone(), why).help("give a rate such as \"100/s\""));
        }
        within(at.key("burst"), self.burst.unwrap_or(1), 1..=MAX_BURST)
    }
}

impl FromStr for RateLimit {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        Ok(Self {
            rate: text.parse()?,
            burst: None,
        })
    }
}

impl HasShorthand for RateLimit {
    const FORMS: &str = "a rate, or a table such as { rate = \"100/s\", burst = 20 }";
    type Main = Rate;
}

#[derive(Debug)]
pub(crate) struct TokenBucket {
    per_second: f64,
    burst: f64,
    tokens: f64,
    /// When it had that many tokens.
    counted: Nanos,
}

impl TokenBucket {
    /// A bucket that is full.
    pub fn new(limit: RateLimit) -> Self {
        let per_second = limit.rate.per_second();
        let burst = limit
            .burst
            .map_or(per_second.max(1.0), |burst| burst as f64);
        Self {
            per_second,
            burst,
            tokens: burst,
            counted: 0,
        }
    }

    pub fn refill(&mut self) {
        self.tokens = self.burst;
    }

    /// Takes a token, if there is one.
    pub fn take(&mut self, now: Nanos) -> bool {
        let earned = |time: Nanos| seconds(time) * self.per_second;
        let tokens = self
            .burst
            .min(self.tokens + earned(now.saturating_sub(self.counted)));
        let has_token = tokens + earned(ROUNDING) >= 1.0;
        self.tokens = tokens - f64::from(has_token);
        self.counted = self.counted.max(now);
        has_token
    }
}
