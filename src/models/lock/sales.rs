//! The lock firm as a plain value.

use std::fmt;

use super::ledger::{DIAL_SIZE, Ledger, Memo, Parcel};
use super::serial::Numbering;
use super::{Combination, Lock, Serial};
use crate::engine::stream;

/// What a buyer gets.
#[derive(Debug)]
#[non_exhaustive]
pub struct Sale {
    /// The new lock, showing 0-0-0.
    pub lock: Lock,
    /// The lock's combination: three numbers from 0 to 39, and never 0-0-0.
    pub combination: Combination,
    /// The lock's serial number, which the firm gives to no other lock.
    pub serial: Serial,
}

impl From<Parcel> for Sale {
    fn from(parcel: Parcel) -> Self {
        let combination = parcel.setting.into();
        Self {
            lock: Lock::with_token(combination, parcel.token),
            combination,
            serial: parcel.serial.into(),
        }
    }
}

/// The firm will not tell the combination. It never says why.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the firm has no sale of this lock with this serial number")]
#[non_exhaustive]
pub struct Denied;

/// Sells locks, and tells an owner a forgotten combination.
///
/// ```
/// use parlor::lock::{Lock, LockFirm};
///
/// let mut firm = LockFirm::new(7);
/// assert_eq!(firm.sold(), 0);
/// let (mine, yours) = (firm.buy(), firm.buy());
/// assert_eq!(firm.recover(&mine.lock, mine.serial), Ok(mine.combination));
///
/// let look_alike = Lock::new(mine.combination);
/// assert!(firm.recover(&look_alike, mine.serial).is_err());
/// assert!(firm.recover(&yours.lock, mine.serial).is_err());
/// assert!(firm.recover(&mine.lock, yours.serial).is_err());
/// ```
pub struct LockFirm(Ledger);

impl LockFirm {
    /// A firm that has sold nothing. `seed` decides its combinations and serial numbers.
    pub fn new(seed: u64) -> Self {
        Self(standalone_ledger(seed))
    }

    /// Sells a new lock, and keeps a record of the sale.
    pub fn buy(&mut self) -> Sale {
        self.0.sell(Memo::default()).into()
    }

    /// Tells the combination of a lock that this firm sold.
    ///
    /// # Errors
    ///
    /// [`Denied`], unless `lock` is the very lock that was sold with `serial`.
    pub fn recover(&self, lock: &Lock, serial: Serial) -> Result<Combination, Denied> {
        self.0
            .recover(lock.token(), serial.into())
            .map(Into::into)
            .ok_or(Denied)
    }

    /// How many locks the firm has sold.
    pub fn sold(&self) -> usize {
        self.0.len()
    }
}

/// The ledger of a firm outside any scenario. Its tokens are not seeded, so that two firms with
/// one seed still sell different locks; nothing can read a token, so no result depends on them.
pub(super) fn standalone_ledger(seed: u64) -> Ledger {
    Ledger::new(
        0,
        DIAL_SIZE,
        Numbering::new(seed),
        rand::random(),
        stream(seed, "combinations"),
    )
}

impl fmt::Debug for LockFirm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LockFirm")
            .field("sold", &self.sold())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_twin_firm_sells_look_alikes() {
        let mut firm = LockFirm::new(1);
        let mut twin = LockFirm::new(1);
        let sale = firm.buy();
        let other = twin.buy();
        assert_eq!(
            (sale.serial, sale.combination),
            (other.serial, other.combination)
        );
        assert_eq!(firm.recover(&other.lock, other.serial), Err(Denied));
    }
}
