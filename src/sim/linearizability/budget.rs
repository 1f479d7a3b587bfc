//! A bound on a search's time and memory that is the same on every run.

use std::cell::Cell;

/// The steps between two looks at whether the run was halted.
const POLL_INTERVAL: u64 = 1 << 14;
/// A search may keep this much, or `BYTES_PER_STEP` for each of its steps if that is more.
const BYTES: u64 = 256 << 20;
const BYTES_PER_STEP: u64 = 2;

/// The search must stop without an answer.
pub(super) struct Exhausted;

/// Counts steps, each about the work of applying an operation to a state of one word.
pub(super) struct StepBudget<'a> {
    steps: u64,
    spent: Cell<u64>,
    bytes: Cell<u64>,
    next_check: Cell<u64>,
    is_halted: &'a dyn Fn() -> bool,
}

impl<'a> StepBudget<'a> {
    pub fn new(steps: u64, is_halted: &'a dyn Fn() -> bool) -> Self {
        Self {
            steps,
            spent: Cell::new(0),
            bytes: Cell::new(0),
            next_check: Cell::new(0),
            is_halted,
        }
    }

    pub fn spent(&self) -> u64 {
        self.spent.get()
    }

    #[inline]
    pub fn spend(&self, steps: u64) -> Result<(), Exhausted> {
        let spent = self.spent.get() + steps;
        self.spent.set(spent);
        if spent >= self.next_check.get() {
            if spent > self.steps || (self.is_halted)() {
                return Err(Exhausted);
            }
            self.next_check.set(self.steps.min(spent + POLL_INTERVAL));
        }
        Ok(())
    }

    /// Pays for memory that is held until the search ends, and for the time to fill it.
    pub fn keep(&self, bytes: u64) -> Result<(), Exhausted> {
        self.bytes.set(self.bytes.get() + bytes);
        if self.bytes.get() > BYTES.max(BYTES_PER_STEP * self.steps) {
            return Err(Exhausted);
        }
        self.spend(bytes / 8)
    }
}
