//! The requests to one group's actors: their metrics, their course over time, and the slowest.

use std::cell::RefCell;
use std::cmp::Reverse;

use super::actor_snapshot::ActorSnapshot;
use super::recorder::SeriesRecorder;
use super::responses::ResponseMeter;
use super::{Activity, CallMeter, CallScope, EXAMPLES, History, Measurement, Outcomes, Stats};
use crate::engine::hosting::Hosting;
use crate::engine::message::RequestId;
use crate::engine::names::Names;
use crate::value::{Nanos, SlowRequest, Window, seconds};

const CANDIDATES: usize = 8 * EXAMPLES;

#[derive(Debug)]
pub(crate) struct RequestMeter {
    pub(in crate::engine) activity: Activity,
    pub(in crate::engine) group: String,
    pub(in crate::engine) kinds: Box<[CallMeter]>,
    /// Only a service has these.
    pub(in crate::engine) responses: Option<ResponseMeter>,
    history: RefCell<HistoryRecorder>,
}

#[derive(Debug)]
struct HistoryRecorder {
    /// Covers the whole run, so that a warm-up can be seen.
    series: SeriesRecorder,
    slowest: Slowest,
    /// Only where a recovery from a fault is to be judged.
    outcomes: Option<Outcomes>,
}

impl RequestMeter {
    pub(in crate::engine) fn new(
        group: &str,
        (kinds, hosting): (&[&str], Hosting),
        measurement: &Measurement,
        is_shared: bool,
        keeps_series: bool,
    ) -> Self {
        let kind = |name| {
            CallMeter::new(format!("{group}.{name}"), CallScope::Kind, measurement)
                .with_posts(hosting.takes_posts())
        };
        let is_service = hosting.is_service();
        let mut series = SeriesRecorder::new(keeps_series);
        series.is_compact = is_service;
        Self {
            activity: Activity::new(is_shared, is_service),
            group: group.to_owned(),
            kinds: kinds.iter().map(kind).collect(),
            responses: is_service.then(|| ResponseMeter::new(group, measurement)),
            history: RefCell::new(HistoryRecorder {
                series,
                slowest: Slowest::new(measurement.measured()),
                outcomes: None,
            }),
        }
    }

    pub(in crate::engine) fn keep_outcomes(&self) {
        self.history.borrow_mut().outcomes = Some(Outcomes::default());
    }

    /// Those of a service, unless its metrics have ended by this time.
    #[inline]
    pub(in crate::engine) fn responses_at(&self, now: Nanos) -> Option<&ResponseMeter> {
        self.responses
            .as_ref()
            .filter(|_| self.activity.clip(now) == now)
    }

    /// A request was canceled, or the run ended while it was under way.
    pub(in crate::engine) fn unfinished(&self, due: Nanos) {
        self.history.borrow_mut().series.at(due).sent += 1;
    }

    #[inline(always)]
    pub(in crate::engine) fn answered(
        &self,
        request: impl FnOnce() -> RequestId,
        due: Nanos,
        now: Nanos,
    ) {
        let (history, latency) = (&mut *self.history.borrow_mut(), now - due);
        history.series.answered(due, now);
        if latency >= history.slowest.least {
            std::hint::cold_path();
            history.slowest.consider(latency, due, request());
        }
        if let Some(outcomes) = &mut history.outcomes {
            outcomes.record(due, now, true);
        }
    }

    pub(in crate::engine) fn failed(&self, due: Nanos, now: Nanos) {
        let history = &mut *self.history.borrow_mut();
        history.series.at(due).sent += 1;
        history.series.at(now).failed += 1;
        if let Some(outcomes) = &mut history.outcomes {
            outcomes.record(due, now, false);
        }
    }

    /// Notes that a mailbox held `depth` requests from `from` to `to`.
    #[inline]
    pub(in crate::engine) fn depth(&self, from: Nanos, to: Nanos, depth: usize) {
        (self.history.borrow_mut().series).depth(from, to, depth as u64);
    }

    /// Its requests so far. Latencies are of the answers since this was first called.
    pub(in crate::engine) fn snapshot(&self) -> ActorSnapshot {
        let series = &mut self.history.borrow_mut().series;
        let (ok, failed) = series.totals();
        ActorSnapshot {
            ok,
            failed,
            latency: series.latency_so_far(),
            ..ActorSnapshot::default()
        }
    }

    /// For a run that has ended.
    pub(in crate::engine) fn take_history(&self, names: &Names) -> History {
        let recorder = &mut *self.history.borrow_mut();
        History {
            series: recorder.series.finish(self.activity.end()),
            slowest: recorder.slowest.named(names).collect(),
        }
    }

    pub(in crate::engine) fn write_to(&self, measurement: &Measurement, stats: &mut Stats) {
        let outcomes = self.history.borrow().outcomes.clone();
        let end = self.activity.end().min(self.activity.load_end());
        (stats.outcomes).extend(outcomes.map(|it| (self.group.clone(), it)));
        for window in measurement.windows() {
            stats.under(window, &self.group).last_until(end);
        }
        self.kinds.iter().for_each(|kind| kind.write_to(stats));
        if let Some(responses) = &self.responses {
            responses.write_to(&self.group, stats);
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
