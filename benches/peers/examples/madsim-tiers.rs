//! Three tiers in madsim's virtual time: a task for each visit, and a semaphore for each pool of
//! workers. That spares it the channels and the second task that a message would need.

#[cfg(not(madsim))]
compile_error!(
    "without `--cfg madsim` nothing is simulated: build in benches/peers, with RUSTFLAGS unset"
);

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use hdrhistogram::Histogram;
use madsim::time::{Instant, sleep, sleep_until};
use peers::{Fallible, delays, tally};
use rand::distr::{Bernoulli, Distribution, Uniform};
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp, LogNormal};
use rand_xoshiro::Xoshiro256PlusPlus;
use tokio::sync::{Semaphore, mpsc};

struct Tier {
    service: LogNormal<f64>,
    latencies: RefCell<Histogram<u64>>,
}

impl Tier {
    fn parse(text: &str) -> Fallible<Self> {
        Ok(Self {
            service: delays::lognormal(text)?,
            latencies: RefCell::new(tally::histogram()),
        })
    }

    fn record(&self, sent: Instant) {
        let nanos = sent.elapsed().as_nanos() as u64;
        self.latencies.borrow_mut().saturating_record(nanos);
    }
}

struct Tiers {
    api: Tier,
    cache: Tier,
    db: Tier,
    replicas: Vec<Semaphore>,
    route: Uniform<usize>,
    pool: Semaphore,
    needs_db: Bernoulli,
    random: RefCell<Xoshiro256PlusPlus>,
}

impl Tiers {
    fn draw<T>(&self, distribution: impl Distribution<T>) -> T {
        self.random.borrow_mut().sample(distribution)
    }

    fn delay(&self, seconds: impl Distribution<f64>) -> Duration {
        Duration::from_secs_f64(self.draw(seconds))
    }

    async fn work(&self, workers: &Semaphore, tier: &Tier) {
        let _worker = workers.acquire().await.expect("the pool is open");
        sleep(self.delay(tier.service)).await;
    }

    async fn visit(&self) {
        let began = Instant::now();
        let replica = &self.replicas[self.draw(self.route)];
        self.work(replica, &self.api).await;

        let sent = Instant::now();
        sleep(self.delay(self.cache.service)).await;
        self.cache.record(sent);

        if self.draw(self.needs_db) {
            let sent = Instant::now();
            self.work(&self.pool, &self.db).await;
            self.db.record(sent);
        }
        self.api.record(began);
    }

    async fn run(self: Rc<Self>, gaps: Exp<f64>, duration: Duration) {
        // Nothing is sent: the channel closes when the last visit ends.
        let (under_way, mut all_ended) = mpsc::channel::<()>(1);
        let end = Instant::now() + duration;
        // Each arrival follows from the last one's due time, so a stretched sleep costs no rate.
        let mut due = Instant::now() + self.delay(gaps);
        while due < end {
            sleep_until(due).await;
            let (tiers, under_way) = (Rc::clone(&self), under_way.clone());
            madsim::task::spawn_local(async move {
                tiers.visit().await;
                drop(under_way);
            });
            due += self.delay(gaps);
        }
        drop(under_way);
        all_ended.recv().await;
    }
}

fn main() -> Fallible {
    let mut args = pico_args::Arguments::from_env();
    let replicas = args.value_from_str("--replicas")?;
    let api_workers = args.value_from_str("--api-workers")?;
    let tiers = Rc::new(Tiers {
        replicas: (0..replicas).map(|_| Semaphore::new(api_workers)).collect(),
        route: Uniform::new(0, replicas)?,
        pool: Semaphore::new(args.value_from_str("--db-workers")?),
        needs_db: Bernoulli::new(args.value_from_str("--db-chance")?)?,
        api: args.value_from_fn("--api", Tier::parse)?,
        cache: args.value_from_fn("--cache", Tier::parse)?,
        db: args.value_from_fn("--db", Tier::parse)?,
        random: RefCell::new(Xoshiro256PlusPlus::seed_from_u64(1)),
    });
    let gaps = args.value_from_fn("--rate", delays::exponential)?;
    let duration = Duration::try_from_secs_f64(args.value_from_str("--seconds")?)?;
    peers::refuse_rest(args)?;

    let runtime = madsim::runtime::Runtime::new();
    // Outside the runtime `Instant` is the real clock; inside, madsim replaces it.
    let start = Instant::now();
    runtime.block_on(Rc::clone(&tiers).run(gaps, duration));
    let wall = start.elapsed();
    let [api, cache, db] = [&tiers.api, &tiers.cache, &tiers.db].map(|it| it.latencies.borrow());
    tally::print(api.len() + cache.len() + db.len(), wall, &api);
    Ok(())
}
