//! The firm's actor, for use in any tokio program.

use super::firm::{Answer, Request, serve};
use super::sales::standalone_ledger;
use super::{Combination, Denied, Lock, Sale, Serial};
use crate::engine::{Handle, Stopped};

/// Why [`FirmHandle::recover`] gave no combination.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FirmError {
    /// The firm did not sell this lock with this serial number.
    #[error(transparent)]
    Denied(#[from] Denied),
    /// The firm's task has ended.
    #[error(transparent)]
    Stopped(#[from] Stopped),
}

/// A firm that runs as a tokio task. Clones reach the same firm, which stops when the last of them
/// is dropped.
///
/// ```
/// use parlor::lock::{FirmError, FirmHandle};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), FirmError> {
/// let firm = FirmHandle::spawn(7);
/// let (mine, yours) = (firm.buy().await?, firm.buy().await?);
/// assert_eq!(firm.recover(&mine.lock, mine.serial).await?, mine.combination);
///
/// let refusal = firm.recover(&mine.lock, yours.serial).await;
/// assert!(matches!(refusal, Err(FirmError::Denied(_))));
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct FirmHandle(Handle<Request, Answer>);

impl FirmHandle {
    /// Spawns a firm that has sold nothing. It gives the same combinations and serial numbers, in
    /// order, as a [`LockFirm`](super::LockFirm) with the same seed.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn spawn(seed: u64) -> Self {
        let mut ledger = standalone_ledger(seed);
        Self(Handle::spawn("firm", move |request, call| {
            serve(&mut ledger, request, call, 0)
        }))
    }

    /// Buys a new lock.
    ///
    /// # Errors
    ///
    /// If the firm has stopped.
    pub async fn buy(&self) -> Result<Sale, Stopped> {
        match self.0.call(Request::Buy).await? {
            Answer::Sold(parcel) => Ok(parcel.into()),
            Answer::Told(_) | Answer::Denied => unreachable!("the firm refuses no purchase"),
        }
    }

    /// Asks for the combination of a lock that this firm sold.
    ///
    /// # Errors
    ///
    /// Unless `lock` is the very lock that was sold with `serial`, or if the firm has stopped.
    pub async fn recover(&self, lock: &Lock, serial: Serial) -> Result<Combination, FirmError> {
        let request = Request::Recover {
            lock: lock.token(),
            serial: serial.into(),
        };
        match self.0.call(request).await? {
            Answer::Told(setting) => Ok(setting.into()),
            Answer::Denied => Err(Denied.into()),
            Answer::Sold(_) => unreachable!("only a purchase makes a sale"),
        }
    }
}
