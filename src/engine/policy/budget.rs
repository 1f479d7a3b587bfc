//! A retry budget: a token bucket that first attempts fill, and retries and hedges drain.

use crate::value::Chance;

/// Whole numbers, so that ten deposits of 10% make exactly one token.
const TOKEN: u64 = 1_000_000_000;
const CAPACITY: u64 = 10 * TOKEN;

#[derive(Debug)]
pub(crate) struct Budget(u64);

impl Default for Budget {
    fn default() -> Self {
        Self(CAPACITY)
    }
}

impl Budget {
    pub fn deposit(&mut self, share: Chance) {
        let amount = (share.get() * TOKEN as f64 + 0.5) as u64;
        self.0 = CAPACITY.min(self.0 + amount);
    }

    /// Takes a token, if there is one.
    pub fn withdraw(&mut self) -> bool {
        let left = self.0.checked_sub(TOKEN);
        self.0 = left.unwrap_or(self.0);
        left.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_ten_and_earns_one_for_ten_deposits_of_a_tenth() {
        let (mut budget, tenth) = (Budget::default(), "10%".parse().unwrap());
        let drain = |budget: &mut Budget| (0..).take_while(|_| budget.withdraw()).count();
        budget.deposit(tenth);
        assert_eq!(drain(&mut budget), 10);
        (0..9).for_each(|_| budget.deposit(tenth));
        assert_eq!(drain(&mut budget), 0);
        budget.deposit(tenth);
        assert_eq!(drain(&mut budget), 1);
    }
}
