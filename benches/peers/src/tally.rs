//! Latencies: a histogram for each thread, merged at the end.

use std::cell::RefCell;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use hdrhistogram::Histogram;

const HOUR_IN_NANOS: u64 = 3_600_000_000_000;

static TOTAL: LazyLock<Mutex<Histogram<u64>>> = LazyLock::new(|| Mutex::new(histogram()));

thread_local! {
    static LOCAL: RefCell<Histogram<u64>> = RefCell::new(histogram());
}

/// An empty histogram of nanoseconds.
pub fn histogram() -> Histogram<u64> {
    Histogram::new_with_max(HOUR_IN_NANOS, 3).expect("the bounds are valid")
}

/// Counts one answered request.
#[inline]
pub fn record(nanos: u64) {
    LOCAL.with_borrow_mut(|local| local.saturating_record(nanos));
}

/// Adds this thread's latencies to the total. Every thread that records calls it as it ends.
pub fn hand_in() {
    let mut total = TOTAL.lock().expect("no thread panicked");
    *total += LOCAL.replace(histogram());
}

/// Prints the total of all threads.
pub fn report(wall: Duration) {
    hand_in();
    let total = TOTAL.lock().expect("no thread panicked");
    print(total.len(), wall, &total);
}

/// Prints a result as JSON, with times in seconds.
pub fn print(requests: u64, wall: Duration, latencies: &Histogram<u64>) {
    let (wall, mean) = (wall.as_secs_f64(), latencies.mean() / 1e9);
    println!(r#"{{"requests": {requests}, "wall": {wall}, "mean_latency": {mean}}}"#);
}
