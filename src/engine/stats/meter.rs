//! The requests to one group of actors: its answers, their course over time, and the slowest.

use std::cmp::Reverse;

use super::activity::Activity;
use super::actor_snapshot::ActorSnapshot;
use super::recorder::SeriesRecorder;
use super::{EXAMPLES, History, Measurement, Outcomes, Samples, Stats, Windowed};
use crate::engine::message::RequestId;
use crate::engine::names::Names;
use crate::value::{Nanos, SlowRequest, Unit, Window, seconds};

const CANDIDATES: usize = 8 * EXAMPLES;

/// Requests as a service saw them, from their arrival to its answer. Each counts when its service began.
#[derive(Debug, Default)]
pub(crate) struct ResponseStats {
    wait: Samples,
    pub time: Samples,
    pub errors: u64,
    /// Answers for a caller that had given up.
    pub wasted: u64,
}

/// One meter serves all of a group's replicas on a thread.
#[derive(Debug)]
pub(crate) struct GroupMeter {
    pub activity: Activity,
    pub name: String,
    /// Only a service has these.
    responses: Option<Windowed<ResponseStats>>,
    /// Covers the whole run, so that a warm-up can be seen.
    series: SeriesRecorder,
    slowest: Slowest,
    /// Only where a recovery from a fault is to be judged.
    outcomes: Option<Outcomes>,
}

impl GroupMeter {
    pub fn new(
        name: &str,
        is_service: bool,
        measurement: &Measurement,
        is_shared: bool,
        keeps_series: bool,
    ) -> Self {
        let responses = |window| ResponseStats {
            wait: measurement.samples(window, name, "wait"),
            time: measurement.samples(window, name, "time"),
            ..ResponseStats::default()
        };
        let mut series = SeriesRecorder::new(keeps_series);
        series.is_compact = is_service;
        Self {
            activity: Activity::new(is_shared, is_service),
            name: name.to_owned(),
            responses: is_service.then(|| Windowed::new(measurement, responses)),
            series,
            slowest: Slowest::new(measurement.measured()),
            outcomes: None,
        }
    }

    pub fn keep_outcomes(&mut self) {
        self.outcomes = Some(Outcomes::default());
    }

    #[inline]
    pub fn is_service(&self) -> bool {
        self.responses.is_some()
    }

    /// Whether a call that ends at this time still counts. An actor's calls may outlast the run.
    #[inline]
    pub fn is_measuring(&mut self, now: Nanos) -> bool {
        !self.is_service() || self.activity.covers(now)
    }

    /// A service's counts of its answers, unless its metrics have ended by this time.
    #[inline]
    pub fn responses_at(&mut self, now: Nanos) -> Option<&mut Windowed<ResponseStats>> {
        self.responses
            .as_mut()
            .filter(|_| self.activity.covers(now))
    }

    /// Counts the wait of a request whose service ends `now`.
    #[inline]
    pub fn count_wait(&mut self, arrived: Nanos, began: Nanos, now: Nanos) {
        if let Some(responses) = self.responses_at(now) {
            responses.count(began, |stats| stats.wait.record(began - arrived));
        }
    }

    pub fn count_wasted(&mut self, began: Nanos) {
        if let Some(responses) = &mut self.responses {
            responses.count(began, |stats| stats.wasted += 1);
        }
    }

    /// A call was canceled, or the run ended while it was under way.
    pub fn unfinished(&mut self, due: Nanos) {
        self.series.at(due).sent += 1;
    }

    #[inline]
    pub fn answered(&mut self, request: RequestId, due: Nanos, now: Nanos) {
        self.series.answered(due, now);
        if now - due >= self.slowest.least {
            self.slowest.consider(now - due, due, request);
        }
        if let Some(outcomes) = &mut self.outcomes {
            outcomes.record(due, now, true);
        }
    }

    pub fn failed(&mut self, due: Nanos, now: Nanos) {
        self.series.at(due).sent += 1;
        self.series.at(now).failed += 1;
        if let Some(outcomes) = &mut self.outcomes {
            outcomes.record(due, now, false);
        }
    }

    /// Notes that `depth` requests waited for one replica from `from` to `to`.
    #[inline]
    pub fn depth(&mut self, from: Nanos, to: Nanos, depth: usize) {
        self.series.depth(from, to, depth as u64);
    }

    /// The group's requests so far. Latencies are of the answers since this was first called.
    pub fn snapshot(&mut self) -> ActorSnapshot {
        let (ok, failed) = self.series.totals();
        ActorSnapshot {
            ok,
            failed,
            latency: self.series.latency_so_far(),
            ..ActorSnapshot::default()
        }
    }

    /// For a run that has ended.
    pub fn take_history(&mut self, names: &Names) -> History {
        History {
            series: self.series.finish(self.activity.end()),
            slowest: self.slowest.named(names).collect(),
            courses: Default::default(),
        }
    }

    pub fn write_to(&mut self, measurement: &Measurement, stats: &mut Stats) {
        if let Some(outcomes) = &self.outcomes {
            stats.outcomes.insert(self.name.clone(), outcomes.clone());
        }
        let end = self.activity.covered_until();
        for window in measurement.windows() {
            stats.under(window, &self.name).last_until(end);
        }
        for (window, responses) in self.responses.iter_mut().flat_map(Windowed::iter_mut) {
            let service = stats.under(window, &self.name);
            service.count("errors", responses.errors);
            service.count("wasted", responses.wasted);
            service.distribution("wait", Unit::Seconds, responses.wait.distribution());
            service.distribution("time", Unit::Seconds, responses.time.distribution());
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
