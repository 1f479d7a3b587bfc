//! Combination locks, and the firm that sells them.
//!
//! ```
//! use parlor::lock::LockFirm;
//!
//! let mut firm = LockFirm::new(7);
//! let sale = firm.buy();
//! let (mut lock, serial) = (sale.lock, sale.serial);
//! assert!(lock.is_locked());
//!
//! // The owner has forgotten the combination, but has the lock and its serial number.
//! let [first, second, third] = firm.recover(&lock, serial)?.numbers();
//! lock.set_third(third);
//! lock.set_first(first);
//! lock.set_second(second);
//! assert!(!lock.is_locked());
//! # Ok::<(), parlor::lock::Denied>(())
//! ```

#[cfg(test)]
mod as_users_model;
mod checks;
mod combination;
mod config;
mod firm;
mod handle;
mod ledger;
mod model;
mod owner;
mod padlock;
mod rows;
mod sales;
mod serial;
mod step;
mod tally;

pub use combination::Combination;
pub use handle::{FirmError, FirmHandle};
pub use padlock::Lock;
pub use sales::{Denied, LockFirm, Sale};
pub use serial::Serial;

pub(crate) use model::LockModel;
