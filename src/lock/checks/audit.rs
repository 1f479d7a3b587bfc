//! Holds one shard's ledger against the receipts.

use rustc_hash::{FxHashMap, FxHashSet};

use super::receipts::{Confirmed, Receipts, fingerprint, of_shard, request_hash};
use super::{NO_DOUBLE_SALE, NO_LOST_SALE};
use crate::engine::{Check, Roster, Sheet, Violation};
use crate::lock::firm::{Casualty, Firm, Memo};
use crate::lock::ledger::Entry;
use crate::lock::serial::Spot;
use crate::value::{Nanos, Time};

pub(in crate::lock) fn audit(
    firm: &Firm,
    shard: u16,
    receipts: &Receipts,
    roster: &Roster,
    sheet: &mut Sheet,
) {
    if let Some(confirmed) = receipts.0.get(usize::from(shard)) {
        let check = no_lost_sale(firm, confirmed, roster, |message| {
            of_shard(shard, sheet, message)
        });
        sheet.check(check);
    }
    sheet.check(no_double_sale(firm, roster));
}

fn blame(memo: Memo, at: Nanos, roster: &Roster, message: String) -> Violation {
    let request = memo.request();
    Violation {
        task: roster.name(request.client).to_string(),
        request: Some(request.number),
        at,
        message,
    }
}

fn no_lost_sale(
    firm: &Firm,
    confirmed: &Confirmed,
    roster: &Roster,
    of_shard: impl Fn(String) -> Violation,
) -> Check {
    let mut check = Check::new(NO_LOST_SALE);
    let (mut missing, mut sum) = (confirmed.spots.len(), 0_u64);
    // Returns whether the sale was confirmed, and is still to be judged.
    let mut account_for = |spot: Spot, entry: &Entry<Memo>| {
        let is_confirmed = confirmed.spots.contains(spot);
        if is_confirmed {
            missing -= 1;
            sum = sum.wrapping_add(fingerprint(spot, entry.setting(), entry.memo.request()));
        }
        is_confirmed && !confirmed.disowned.contains(spot)
    };
    let kept = firm
        .ledger
        .entries(0)
        .filter(|&(spot, entry)| account_for(spot, entry));
    check.judged += kept.count() as u64;
    for &Casualty { spot, entry, crash } in &firm.casualties {
        if account_for(spot, &entry) {
            let message = format!(
                "a crash lost the sale made at {}, which was confirmed",
                Time(entry.memo.at())
            );
            check.fail(blame(entry.memo, crash, roster, message));
        }
    }
    if missing > 0 {
        check.fail(of_shard(format!(
            "{missing} confirmed sales are not in the ledger"
        )));
        check.judged += missing - 1;
        check.violations += missing - 1;
    } else if sum != confirmed.sum && !confirmed.repeats {
        check.fail(of_shard(
            "a sale in the ledger differs from what its buyer was told".to_owned(),
        ));
    }
    check
}

fn no_double_sale(firm: &Firm, roster: &Roster) -> Check {
    let mut check = Check::new(NO_DOUBLE_SALE);
    let memos = || firm.ledger.entries(0).map(|(_, entry)| entry.memo);
    let suspects = suspects(
        memos().map(|memo| request_hash(memo.request())),
        firm.ledger.len(),
    );
    let mut first_sales = FxHashMap::default();
    memos().for_each(|memo| {
        let suspect = suspects.contains(&request_hash(memo.request()));
        match suspect
            .then(|| first_sales.insert(memo.request(), memo.at()))
            .flatten()
        {
            None => check.pass(),
            Some(first) => {
                let message = format!(
                    "one purchase was sold again, after its sale at {}",
                    Time(first)
                );
                check.fail(blame(memo, memo.at(), roster, message));
            }
        }
    });
    check
}

/// Every hash that comes twice, and a few others. A Bloom filter finds them in two bytes for each
/// sale, where a set of all purchases would take as much memory as the ledger.
fn suspects(hashes: impl Iterator<Item = u64>, count: usize) -> FxHashSet<u64> {
    let mut filter = vec![0_u64; count / 4 + 1];
    let is_suspect = |&hash: &u64| {
        let index = (u128::from(hash) * filter.len() as u128) >> 64;
        let bits = (0..5).fold(0, |bits, nth| bits | 1 << (hash >> (6 * nth) & 63));
        let word = &mut filter[index as usize];
        std::mem::replace(word, *word | bits) & bits == bits
    };
    let mut suspects = FxHashSet::default();
    hashes
        .filter(is_suspect)
        .for_each(|hash| _ = suspects.insert(hash));
    suspects
}
