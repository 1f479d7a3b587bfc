//! The requests to one group's actors, as their clients saw them.

use std::cell::RefCell;
use std::cmp::Reverse;

use super::recorder::SeriesRecorder;
use super::{Activity, EXAMPLES, Histogram, History, Measurement, Samples, Stats, Windowed};
use crate::engine::message::{Failure, RequestId};
use crate::engine::names::Names;

use crate::value::{Nanos, SlowRequest, Unit, Window, seconds};

const CANDIDATES: usize = 8 * EXAMPLES;

/// One kind of request in one window. A request is counted only when it ends, so that its start
/// costs nothing.
#[derive(Debug, Default)]
struct Requests {
    /// Under way when the run ended.
    cut_short: u64,
    failed: u64,
    retries: u64,
    timeouts: u64,
    latency: Samples,
}

#[derive(Debug)]
struct KindStats {
    scope: String,
    windows: Windowed<Requests>,
}

#[derive(Debug)]
pub(crate) struct RequestMeter {
    pub activity: Activity,
    pub group: String,
    counts: RefCell<Counts>,
}

#[derive(Debug)]
struct Counts {
    kinds: Box<[KindStats]>,
    /// Covers the whole run, so that a warm-up can be seen.
    series: SeriesRecorder,
    slowest: Slowest,
}

impl RequestMeter {
    pub fn new(
        group: &str,
        kinds: &[&str],
        measurement: &Measurement,
        activity: Activity,
        keeps_series: bool,
    ) -> Self {
        let kind = |name| {
            let scope = format!("{group}.{name}");
            let windows = Windowed::new(measurement, |window| Requests {
                latency: measurement.samples(window, &scope, "latency"),
                ..Requests::default()
            });
            KindStats { scope, windows }
        };
        Self {
            activity,
            group: group.to_owned(),
            counts: RefCell::new(Counts {
                kinds: kinds.iter().map(kind).collect(),
                series: SeriesRecorder::new(keeps_series),
                slowest: Slowest::new(measurement.measured()),
            }),
        }
    }

    /// The run ended while a request was under way.
    pub fn cut_short(&self, kind: usize, due: Nanos) {
        let Counts { kinds, series, .. } = &mut *self.counts.borrow_mut();
        kinds[kind].windows.count(due, |it| it.cut_short += 1);
        series.at(due).sent += 1;
    }

    #[inline(always)]
    pub fn answered(
        &self,
        kind: usize,
        request: impl FnOnce() -> RequestId,
        due: Nanos,
        now: Nanos,
    ) {
        let (counts, latency) = (&mut *self.counts.borrow_mut(), now - due);
        counts.series.answered(due, now);
        if latency >= counts.slowest.least {
            std::hint::cold_path();
            counts.slowest.consider(latency, due, request());
        }
        (counts.kinds[kind].windows).count(due, move |it| it.latency.record(latency));
    }

    /// An attempt failed; unless it is retried, so has its request.
    pub fn failed(&self, kind: usize, failure: Failure, retried: bool, due: Nanos, now: Nanos) {
        let Counts { kinds, series, .. } = &mut *self.counts.borrow_mut();
        if !retried {
            series.at(due).sent += 1;
            series.at(now).failed += 1;
        }
        kinds[kind].windows.count(due, |it| {
            it.timeouts += u64::from(failure == Failure::TimedOut);
            it.retries += u64::from(retried);
            it.failed += u64::from(!retried);
        });
    }

    /// Notes that a mailbox held `depth` requests from `from` to `to`.
    #[inline]
    pub fn depth(&self, from: Nanos, to: Nanos, depth: usize) {
        (self.counts.borrow_mut().series).depth(from, to, depth as u64);
    }

    /// The latencies of all answers since this was first called.
    pub fn latency_so_far(&self) -> Histogram {
        self.counts.borrow_mut().series.latency_so_far()
    }

    /// Without `names`, it leaves out the history.
    pub fn write_to(&self, measurement: &Measurement, names: Option<&Names>, stats: &mut Stats) {
        let (counts, end) = (&mut *self.counts.borrow_mut(), self.activity.end());
        if let Some(names) = names {
            let history = History {
                series: counts.series.finish(end),
                slowest: counts.slowest.named(names).collect(),
            };
            stats.histories.insert(self.group.clone(), history);
        }
        for window in measurement.windows() {
            stats.under(window, &self.group).last_until(end);
        }
        for KindStats { scope, windows } in &mut counts.kinds {
            for (window, requests) in windows.iter_mut() {
                let (kind, latency) = (stats.under(window, scope), requests.latency.finish());
                let sent = latency.count() + requests.failed + requests.cut_short;
                kind.count("sent", sent);
                kind.count("ok", latency.count());
                kind.count("failed", requests.failed);
                kind.ratio("failed_share", Unit::Share, requests.failed, sent);
                let attempts = sent + requests.retries;
                kind.count("attempts", attempts);
                kind.ratio("attempts_per_request", Unit::Number, attempts, sent);
                kind.count("retries", requests.retries);
                kind.count("timeouts", requests.timeouts);
                kind.distribution("latency", Unit::Seconds, latency);
                kind.mark_work(&["sent", "ok", "attempts"]);
            }
        }
    }
}

/// The slowest requests of the measured window, and some that may be.
#[derive(Debug)]
struct Slowest {
    window: Window,
    /// Latency, due time and request.
    candidates: Vec<(Nanos, Nanos, RequestId)>,
    /// The least latency that makes a candidate.
    least: Nanos,
}

impl Slowest {
    fn new(window: Window) -> Self {
        Self {
            window,
            candidates: Vec::new(),
            least: 0,
        }
    }

    /// While a backlog grows, every request is the slowest so far. So they are ranked in bulk.
    #[cold]
    fn consider(&mut self, latency: Nanos, due: Nanos, request: RequestId) {
        if self.window.contains(due) {
            self.candidates.push((latency, due, request));
        }
        if self.candidates.len() == CANDIDATES {
            self.rank();
            self.least = self.candidates[EXAMPLES - 1].0 + 1;
        }
    }

    fn rank(&mut self) {
        (self.candidates).sort_by_key(|&(latency, ..)| Reverse(latency));
        self.candidates.truncate(EXAMPLES);
    }

    fn named(&mut self, names: &Names) -> impl Iterator<Item = SlowRequest> {
        self.rank();
        self.candidates
            .drain(..)
            .map(|(latency, due, id)| SlowRequest {
                task: names.name(id.client).to_string(),
                request: id.number,
                at: seconds(due),
                latency: seconds(latency),
            })
    }
}
