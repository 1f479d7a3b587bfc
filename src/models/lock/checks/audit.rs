//! Holds one shard's ledger against the receipts.

use rustc_hash::{FxHashMap, FxHashSet};

use super::receipts::{Confirmed, Receipts, fingerprint, of_shard, request_hash};
use super::{NO_DOUBLE_SALE, NO_LOST_SALE};
use crate::engine::{Audited, Check as Score, Names, Stats, Violation};
use crate::models::lock::firm::{Books, Casualty};
use crate::models::lock::ledger::{Entry, Ledger, Memo};
use crate::value::{Nanos, Time};

pub(in crate::models::lock) fn audit(
    audited: Audited<Books>,
    receipts: &Receipts,
    stats: &mut Stats,
) {
    let books = audited.actor;
    let shard = audited.shard;
    let names = audited.names;
    let now = audited.closed;
    if let Some(confirmed) = receipts.0.get(usize::from(shard)) {
        let check = no_lost_sale(books, confirmed, names, now, |message| {
            of_shard(shard, stats, message)
        });
        stats.check(check);
    }
    stats.check(no_double_sale(&books.ledger, names, now));
}

fn blame(Memo { request, .. }: Memo, at: Nanos, names: &Names, message: String) -> Violation {
    Violation {
        task: names.name(request.client).to_string(),
        request: Some(request.number),
        at,
        message,
    }
}

fn no_lost_sale(
    books: &Books,
    confirmed: &Confirmed,
    names: &Names,
    now: Nanos,
    of_shard: impl Fn(String) -> Violation,
) -> Score {
    let mut check = Score::new(NO_LOST_SALE);
    let mut missing = confirmed.spots.len();
    let mut sum = 0_u64;
    let mut is_confirmed = confirmed.spots.reader();
    let mut is_disowned = confirmed.disowned.reader();
    // Returns whether the sale was confirmed, and is still to be judged.
    let mut account_for = |entry: Entry| {
        if !is_confirmed(entry.spot) {
            return false;
        }
        missing -= 1;
        sum = sum.wrapping_add(fingerprint(entry.spot, entry.setting, entry.memo.request));
        !is_disowned(entry.spot)
    };
    books
        .ledger
        .scan(0, |entry| check.judged += u64::from(account_for(entry)));
    for &Casualty { entry, crash } in &books.casualties {
        if account_for(entry) {
            let made = Time(entry.memo.at);
            let message = format!("a crash lost the sale made at {made}, which was confirmed");
            check.fail_late(now, blame(entry.memo, crash, names, message));
        }
    }
    if missing > 0 {
        check.fail_late(
            now,
            of_shard(format!("{missing} confirmed sales are not in the ledger")),
        );
        check.judged += missing - 1;
        check.violations += missing - 1;
    } else if sum != confirmed.sum && !confirmed.repeats {
        check.fail_late(
            now,
            of_shard("a sale in the ledger differs from what its buyer was told".to_owned()),
        );
    }
    check
}

fn no_double_sale(ledger: &Ledger, names: &Names, now: Nanos) -> Score {
    let mut check = Score::new(NO_DOUBLE_SALE);
    let suspects = suspects(ledger);
    let mut first_sales = FxHashMap::default();
    let mut try_suspect = |memo: Memo| {
        if let Some(first) = first_sales.insert(memo.request, memo.at).map(Time) {
            let message = format!("one purchase was sold again, after its sale at {first}");
            check.fail_late(now, blame(memo, memo.at, names, message));
        }
    };
    ledger.scan(0, |Entry { memo, .. }| {
        if suspects.contains(&request_hash(memo.request)) {
            std::hint::cold_path();
            try_suspect(memo);
        }
    });
    check.judged = ledger.len() as u64;
    check
}

/// The hash of every purchase that was sold twice, and of a few others. A Bloom filter finds them
/// in two bytes for each sale, where a set of all purchases would take more than the ledger.
fn suspects(ledger: &Ledger) -> FxHashSet<u64> {
    let mut filter = vec![0_u64; ledger.len() / 4 + 1];
    let mut suspects = FxHashSet::default();
    let mut sift = |hashes: &mut Vec<u64>| {
        for hash in hashes.drain(..) {
            let index = (u128::from(hash) * filter.len() as u128) >> 64;
            let bits = (0..5).fold(0, |bits, nth| bits | 1 << (hash >> (6 * nth) & 63));
            let word = &mut filter[index as usize];
            if std::mem::replace(word, *word | bits) & bits == bits {
                suspects.insert(hash);
            }
        }
    };
    // Hashes are handled in batches, so that the processor waits for many words of the filter at
    // once.
    let mut hashes = Vec::new();
    ledger.scan(0, |entry| {
        hashes.push(request_hash(entry.memo.request));
        if hashes.len() == 1024 {
            sift(&mut hashes);
        }
    });
    sift(&mut hashes);
    suspects
}
