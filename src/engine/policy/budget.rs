//! A retry budget: a token bucket that first attempts fill, and retries and hedges drain.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::value::{Chance, HasShorthand, KeyPath, Problem, ValueError, within};

/// Whole numbers, so that ten deposits of 10% make exactly one token.
const TOKEN: u64 = 1_000_000_000;
const DEFAULT_RESERVE: u64 = 10;
const MAX_RESERVE: u64 = 1_000_000_000;

/// Each retry and hedge costs a token, and each call earns a share of one.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct BudgetConfig {
    /// The share of a token that each call earns.
    pub share: Chance,
    /// How many tokens there are at the start, and at the most; 10 by default.
    #[serde(default = "BudgetConfig::default_reserve")]
    #[schemars(range(max = MAX_RESERVE))]
    pub reserve: u64,
}

impl BudgetConfig {
    fn default_reserve() -> u64 {
        DEFAULT_RESERVE
    }

    pub fn check(&self, at: &KeyPath) -> Result<(), Problem> {
        within(at.key("reserve"), self.reserve, 0..=MAX_RESERVE)
    }
}

impl FromStr for BudgetConfig {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        Ok(Self {
            share: text.parse()?,
            reserve: DEFAULT_RESERVE,
        })
    }
}

impl HasShorthand for BudgetConfig {
    const FORMS: &str = "a share, or a table such as { share = \"20%\", reserve = 100 }";
    type Main = Chance;
}

#[derive(Debug)]
pub(crate) struct Budget {
    balance: u64,
    deposit: u64,
    /// Without a reserve there is still room for one token, or none could ever be earned.
    capacity: u64,
}

impl Budget {
    pub fn new(config: BudgetConfig) -> Self {
        Self {
            balance: config.reserve * TOKEN,
            deposit: (config.share.get() * TOKEN as f64 + 0.5) as u64,
            capacity: config.reserve.max(1) * TOKEN,
        }
    }

    pub fn deposit(&mut self) {
        self.balance = self.capacity.min(self.balance + self.deposit);
    }

    /// Takes a token, if there is one.
    pub fn withdraw(&mut self) -> bool {
        let left = self.balance.checked_sub(TOKEN);
        self.balance = left.unwrap_or(self.balance);
        left.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_ten_and_earns_one_for_ten_deposits_of_a_tenth() {
        let mut budget = Budget::new("10%".parse().unwrap());
        let drain = |budget: &mut Budget| (0..).take_while(|_| budget.withdraw()).count();
        budget.deposit();
        assert_eq!(drain(&mut budget), 10);
        (0..9).for_each(|_| budget.deposit());
        assert_eq!(drain(&mut budget), 0);
        budget.deposit();
        assert_eq!(drain(&mut budget), 1);
    }
}
