//! `--prometheus`: serves `/metrics` while a run goes on, and until its final values are scraped.

mod families;

use std::net::TcpListener;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use axum::Router;
use axum::http::Method;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use parking_lot::Mutex;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::registry::Registry;

use self::families::RunCollector;
use super::watcher::Watcher;
use crate::cli::{Error, console};
use crate::report::human::Span;
use crate::run::{Limits, Progress, ROUND};
use crate::scenario::Scenario;

/// The wait for a last scrape, if nobody has scraped yet: a little over the usual interval of 15 s.
const FIRST_WAIT: Duration = Duration::from_secs(20);
/// The wait for a last scrape after only one scrape, when the interval is still unknown.
/// Prometheus's default interval is a minute.
const SECOND_WAIT: Duration = Duration::from_secs(65);
/// The wait after that last scrape, for a second scraper.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Scrapes {
    last: Option<Instant>,
    longest_gap: Option<Duration>,
    /// When the final values were first fetched.
    finished: Option<Instant>,
}

struct MetricsServer {
    collector: Arc<RunCollector>,
    scrapes: Arc<Mutex<Scrapes>>,
}

pub(super) fn serve(address: &str, scenario: &Scenario) -> Result<Box<dyn Watcher>, Error> {
    let whole = match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => address.to_owned(),
    };
    let listener = TcpListener::bind(&whole).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidInput => Error::Usage(format!(
            "--prometheus {address}: write a port such as 9464, or HOST:PORT"
        )),
        _ => Error::cannot(format_args!("listen at {whole}"), error),
    })?;
    let server = MetricsServer {
        collector: Arc::new(RunCollector::new(scenario)),
        scrapes: Arc::default(),
    };
    server
        .spawn(listener)
        .map_err(|error| Error::cannot("serve metrics", error))?;
    Ok(Box::new(server))
}

impl MetricsServer {
    /// Starts the server on a thread that lasts as long as the process.
    fn spawn(&self, listener: TcpListener) -> io::Result<()> {
        let mut registry = Registry::with_prefix("parlor");
        registry.register_collector(Box::new(Arc::clone(&self.collector)));
        let registry = Arc::new(registry);
        let collector = Arc::clone(&self.collector);
        let scrapes = Arc::clone(&self.scrapes);
        let scrape = move |method: Method| {
            // axum sends `HEAD` here too, which fetches no values.
            if method == Method::GET {
                scrapes.lock().record(collector.latest.lock().1);
            }
            let mut text = String::new();
            prometheus_text::encode(&mut text, &registry).expect("writing to memory cannot fail");
            std::future::ready(([(CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text))
        };

        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let address = listener.local_addr()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        let serving =
            async { axum::serve(listener, Router::new().route("/metrics", get(scrape))).await };
        thread::Builder::new()
            .name("prometheus".to_owned())
            .spawn(move || runtime.block_on(serving))?;
        console::tell(format_args!("Serving metrics at http://{address}/metrics"));
        Ok(())
    }
}

impl Scrapes {
    fn record(&mut self, is_final: bool) {
        let now = Instant::now();
        self.longest_gap = self
            .longest_gap
            .max(self.last.replace(now).map(|last| now - last));
        self.finished = self.finished.or(is_final.then_some(now));
    }

    /// How long the next one may take to come.
    fn longest_wait(&self) -> Duration {
        match (self.last, self.longest_gap) {
            (_, Some(gap)) => (gap * 2).clamp(FIRST_WAIT / 4, SECOND_WAIT * 2),
            (Some(_), None) => SECOND_WAIT,
            (None, _) => FIRST_WAIT,
        }
    }
}

impl Watcher for MetricsServer {
    fn update(&self, progress: &Progress) {
        *self.collector.latest.lock() = (progress.snapshot.clone(), progress.is_last);
    }

    fn linger(&self, limits: Limits, quiet: bool) {
        let began = Instant::now();
        let patience = self.scrapes.lock().longest_wait();
        if !quiet && !limits.is_interrupted() {
            let most = Span::from_seconds(patience.as_secs() as f64);
            console::tell(format_args!(
                "Serving the final metrics for one more scrape, or {most}; Ctrl-C ends that."
            ));
        }
        let end = || {
            self.scrapes
                .lock()
                .finished
                .map_or(began + patience, |finished| finished + GRACE)
        };
        while Instant::now() < end() && !limits.is_interrupted() {
            thread::sleep(ROUND);
        }
    }
}
