//! An M/M/1 queue in madsim's virtual time: one task for the arrivals, one for the server, and a
//! channel between. That spares it a task for each request.

#[cfg(not(madsim))]
compile_error!(
    "without `--cfg madsim` nothing is simulated: build in benches/peers, with RUSTFLAGS unset"
);

use std::time::Duration;

use hdrhistogram::Histogram;
use madsim::time::{Instant, sleep, sleep_until};
use peers::{Fallible, delays, tally};
use rand::{RngExt, SeedableRng};
use rand_distr::Exp;
use rand_xoshiro::Xoshiro256PlusPlus;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

/// Puts the time of each arrival in the queue.
async fn arrive(queue: UnboundedSender<Instant>, gaps: Exp<f64>, duration: Duration) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let end = Instant::now() + duration;
    // Each arrival follows from the last one's due time, so a stretched sleep costs no rate.
    let mut due = Instant::now() + Duration::from_secs_f64(random.sample(gaps));
    while due < end {
        sleep_until(due).await;
        queue.send(due).expect("the server outlives the arrivals");
        due += Duration::from_secs_f64(random.sample(gaps));
    }
}

/// Returns the latencies, once the arrivals have ended and the queue is empty.
async fn serve(mut queue: UnboundedReceiver<Instant>, service: Exp<f64>) -> Histogram<u64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    let mut latencies = tally::histogram();
    while let Some(arrived) = queue.recv().await {
        sleep(Duration::from_secs_f64(random.sample(service))).await;
        latencies.saturating_record(arrived.elapsed().as_nanos() as u64);
    }
    latencies
}

fn main() -> Fallible {
    let mut args = pico_args::Arguments::from_env();
    let gaps = args.value_from_fn("--rate", delays::exponential)?;
    let service = args.value_from_fn("--service-rate", delays::exponential)?;
    let duration = Duration::try_from_secs_f64(args.value_from_str("--seconds")?)?;
    peers::refuse_rest(args)?;

    let runtime = madsim::runtime::Runtime::new();
    // Outside the runtime `Instant` is the real clock; inside, madsim replaces it.
    let start = Instant::now();
    let latencies = runtime.block_on(async move {
        let (sender, receiver) = mpsc::unbounded_channel();
        madsim::task::spawn_local(arrive(sender, gaps, duration));
        serve(receiver, service).await
    });
    tally::print(latencies.len(), start.elapsed(), &latencies);
    Ok(())
}
