//! Judges each answer as an owner gets it.

use super::receipts::{Confirmed, Receipts, fingerprint};
use super::{EXPECTATIONS, NO_LEAK, NO_LOST_SALE, RIGHT_COMBINATION, UNIQUE_SERIALS};
use crate::engine::{
    Check as Score, Core, LogSource, LogStamp, RequestId, Stats, TaskKey, Violation,
};
use crate::models::lock::ledger::Parcel;
use crate::models::lock::serial::Numbering;
use crate::models::lock::{Lock, Serial};

/// An owner as its checks and its log know it.
#[derive(Clone, Copy)]
pub(in crate::models::lock) struct Customer<'a> {
    pub core: &'a Core,
    pub task: TaskKey,
}

impl Customer<'_> {
    /// The ID of the buyer's last request.
    #[inline]
    pub fn request_id(self) -> RequestId {
        self.core.last_call(self.task).unwrap_or_default()
    }

    /// A violation that it saw just now, at its last request.
    fn violation(self, message: impl Into<String>) -> Violation {
        let stamp = self.log_stamp();
        Violation {
            task: stamp.names.name(stamp.task).to_string(),
            request: self.core.last_call(self.task).map(|id| id.number),
            at: self.core.clock(),
            message: message.into(),
        }
    }
}

impl LogSource for Customer<'_> {
    fn log_stamp(&self) -> LogStamp<'_> {
        self.core.stamp(self.task)
    }
}

pub(in crate::models::lock) struct BuyerChecks {
    numbering: Numbering,
    receipts: Receipts,
    unique_serials: Score,
    no_lost_sale: Score,
    right_combination: Score,
    no_leak: Score,
    expectations: Score,
}

impl BuyerChecks {
    pub fn new(numbering: Numbering, shards: u16) -> Self {
        Self {
            numbering,
            receipts: Receipts(vec![Confirmed::default(); shards.into()]),
            unique_serials: Score::new(UNIQUE_SERIALS),
            no_lost_sale: Score::new(NO_LOST_SALE),
            right_combination: Score::new(RIGHT_COMBINATION),
            no_leak: Score::new(NO_LEAK),
            expectations: Score::new(EXPECTATIONS),
        }
    }

    #[inline]
    pub fn bought(&mut self, owner: Customer, parcel: &Parcel) {
        let serial = Serial::from(parcel.serial);
        let spot = self.numbering.spot(serial);
        let confirmed = self.receipts.of(spot);
        let is_new = confirmed.spots.insert(spot);
        confirmed.sum =
            confirmed
                .sum
                .wrapping_add(fingerprint(spot, parcel.setting, owner.request_id()));
        if !is_new {
            confirmed.repeats = true;
        }
        self.unique_serials.judge(is_new, || {
            owner.violation(format!("serial number {serial} was sold before"))
        });
    }

    #[inline]
    pub fn recovered(&mut self, owner: Customer, opens: bool) {
        self.right_combination.judge(opens, || {
            owner.violation("the firm told a combination that does not open the lock")
        });
    }

    /// The firm denied the rightful owner.
    pub fn disowned(&mut self, owner: Customer, serial: Serial) {
        let spot = self.numbering.spot(serial);
        self.receipts.of(spot).disowned.insert(spot);
        self.no_lost_sale.fail(owner.violation(format!(
            "the firm does not know lock {serial}, which it sold"
        )));
    }

    pub fn tried_wrongly(&mut self, owner: Customer, denied: bool) {
        self.no_leak.judge(denied, || {
            owner.violation("a wrong lock or serial number got a combination")
        });
    }

    #[inline]
    pub fn expects(&mut self, owner: Customer, lock: &Lock, locked: bool) {
        self.expectations.judge(lock.is_locked() == locked, || {
            let expected = if locked { "locked" } else { "unlocked" };
            owner.violation(format!(
                "expected the lock to be {expected}, but it shows {lock}"
            ))
        });
    }

    pub fn write_to(&self, stats: &mut Stats) {
        for check in [
            &self.unique_serials,
            &self.no_lost_sale,
            &self.right_combination,
            &self.no_leak,
            &self.expectations,
        ] {
            stats.check(check.clone());
        }
    }

    pub fn take_receipts(&mut self) -> Receipts {
        std::mem::take(&mut self.receipts)
    }
}
