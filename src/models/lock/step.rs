//! The steps of an owner's visit.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::value::{Delay, KeyPath, Problem};

/// One thing that an owner does.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[repr(u8)] // A plain tag, which is quicker to match than one folded into a `Delay`.
pub(crate) enum Step {
    /// Buys a lock, and gets its combination and its serial number.
    Buy,
    /// Makes a lock of its own, which no firm knows.
    Make([i32; 3]),
    /// Changes the first guess.
    First(i32),
    /// Changes the second guess.
    Second(i32),
    /// Changes the third guess.
    Third(i32),
    /// Enters the combination it remembers, in a random order.
    Dial,
    /// Enters three random numbers, never the right ones.
    Guess,
    /// Resets the lock.
    Reset,
    /// Logs the lock's description.
    Show,
    /// Forgets the combination.
    Forget,
    /// Asks the firm for the combination, with the lock and its serial number.
    Recover,
    /// Asks with a wrong serial number, and must be denied.
    RecoverWrongSerial,
    /// Asks with a wrong lock, and must be denied.
    RecoverWrongLock,
    /// Fails the run unless the lock is in this state.
    Expect(State),
    /// Waits.
    Wait(Delay),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum State {
    Locked,
    Unlocked,
}

impl Step {
    pub(super) const USUAL: [Self; 5] = [
        Self::Buy,
        Self::Forget,
        Self::Recover,
        Self::Dial,
        Self::Expect(State::Unlocked),
    ];

    pub(super) fn asks_the_firm(&self) -> bool {
        matches!(
            self,
            Self::Buy | Self::Recover | Self::RecoverWrongSerial | Self::RecoverWrongLock
        )
    }

    pub(super) fn waits(&self) -> bool {
        matches!(self, Self::Wait(delay) if !delay.is_zero())
    }
}

/// Refuses a step that cannot work where it stands. Every visit starts with empty hands.
pub(super) fn check(at: &KeyPath, steps: &[Step]) -> Result<(), Problem> {
    if steps.is_empty() {
        return Err(Problem::new(at.clone(), "a visit needs at least one step")
            .help("for example, `steps = [\"buy\"]`"));
    }
    let mut has_lock = false;
    let mut has_serial = false;
    let mut bought = false;
    let mut remembers = false;
    for (index, step) in steps.iter().enumerate() {
        let refuse = |why: &str, help: &str| Err(Problem::new(at.index(index), why).help(help));
        match step {
            Step::Wait(_) => {}
            Step::Buy => (has_lock, has_serial, bought, remembers) = (true, true, true, true),
            Step::Make(_) => (has_lock, bought, remembers) = (true, false, true),
            _ if !has_lock => {
                return refuse(
                    "this step needs a lock",
                    "put \"buy\" or `{ make = [1, 2, 3] }` before it",
                );
            }
            Step::Forget => remembers = false,
            Step::Dial if !remembers => {
                return refuse(
                    "the owner cannot dial a combination that it has forgotten",
                    "put \"recover\" before this step, or use \"guess\"",
                );
            }
            Step::Recover if !bought => {
                return refuse(
                    "no firm knows a lock that the owner made",
                    "\"buy\" the lock, or use \"recover-wrong-serial\" to see the firm refuse",
                );
            }
            Step::Recover => remembers = true,
            Step::RecoverWrongLock if !has_serial => {
                return refuse("this step needs a serial number", "put \"buy\" before it");
            }
            _ => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Step::*;
    use super::*;

    #[test]
    fn steps_that_cannot_work_are_refused() {
        let works = |steps: &[Step]| check(&KeyPath::root(), steps).is_ok();
        let made = || Make([1, 2, 3]);
        assert!(works(&Step::USUAL));
        assert!(works(&[Buy, made(), RecoverWrongLock, Dial]));
        for steps in [
            &[][..],
            &[Dial],
            &[Show],
            &[Buy, Forget, Dial],
            &[Buy, made(), Recover],
            &[made(), RecoverWrongLock],
        ] {
            assert!(!works(steps), "{steps:?}");
        }
    }
}
