//! Requests as their clients saw them.

use std::cmp::Reverse;

use super::recorder::Recorder;
use super::sheet::Slow;
use super::{Distribution, EXAMPLES, Samples, Sheet};
use crate::engine::{Failure, RequestId, Roster, Setting};
use crate::value::Nanos;

/// How many kinds of request are metered. A fixed number spares each request a bounds check.
pub(crate) const KINDS: usize = 2;
const CANDIDATES: usize = 8 * EXAMPLES;

/// One kind of request.
#[derive(Debug, Default)]
struct Meter {
    name: &'static str,
    /// Under way when the run ended.
    cut_short: u64,
    failed: u64,
    retries: u64,
    timeouts: u64,
    latency: Samples,
}

impl Meter {
    fn new(name: &'static str) -> Self {
        Self {
            name,
            ..Self::default()
        }
    }

    /// Returns how many were answered.
    fn post(self, role: &str, sheet: &mut Sheet) -> u64 {
        let prefix = format!("{role}.{}", self.name);
        let mut page = sheet.under(&prefix);
        let latency = self.latency.finish();
        let ok = latency.count();
        let sent = ok + self.failed + self.cut_short;
        page.count("sent", sent);
        page.count("ok", ok);
        page.count("failed", self.failed);
        page.ratio("failed_share", self.failed, sent);
        page.count("retries", self.retries);
        page.count("timeouts", self.timeouts);
        page.spread("latency", latency);
        ok
    }
}

/// A request is counted as sent only when it ends, so that its start costs nothing here.
#[derive(Debug, Default)]
pub(crate) struct Meters {
    kinds: [Meter; KINDS],
    measure_from: Nanos,
    /// Covers the whole run, so that a warm-up can be seen.
    series: Recorder,
    /// Latency, due time and request, of the slowest and of some that may be.
    slowest: Vec<(Nanos, Nanos, RequestId)>,
    /// The least latency that gets into `slowest`.
    slow: Nanos,
}

impl Meters {
    pub fn new(names: [&'static str; KINDS], setting: &Setting) -> Self {
        let series = || Recorder::spanning(setting.plan.duration.unwrap_or(0));
        Self {
            kinds: names.map(Meter::new),
            measure_from: setting.plan.measure_from,
            series: setting.series.then(series).unwrap_or_default(),
            slowest: Vec::new(),
            slow: 0,
        }
    }

    pub fn declare(names: [&'static str; KINDS], role: &str, sheet: &mut Sheet) {
        for name in names {
            Meter::new(name).post(role, sheet);
        }
    }

    /// The run ended while a request was under way.
    pub fn cut_short(&mut self, kind: usize, due: Nanos) {
        self.kinds[kind].cut_short += u64::from(due >= self.measure_from);
        self.series.at(due).sent += 1;
    }

    #[inline(always)]
    pub fn answered(
        &mut self,
        kind: usize,
        request: impl FnOnce() -> RequestId,
        due: Nanos,
        now: Nanos,
    ) {
        let latency = now - due;
        self.series.answered(due, now);
        if due >= self.measure_from {
            if latency >= self.slow {
                std::hint::cold_path();
                self.note_slow(latency, due, request());
            }
            self.kinds[kind].latency.record(latency);
        }
    }

    /// An attempt failed; unless it is retried, so has its request.
    pub fn failed(&mut self, kind: usize, failure: Failure, retried: bool, due: Nanos, now: Nanos) {
        if !retried {
            self.series.at(due).sent += 1;
        }
        self.series.at(now).failed += u64::from(!retried);
        if due >= self.measure_from {
            let meter = &mut self.kinds[kind];
            meter.timeouts += u64::from(failure == Failure::TimedOut);
            meter.retries += u64::from(retried);
            meter.failed += u64::from(!retried);
        }
    }

    #[inline]
    pub fn depth(&mut self, from: Nanos, to: Nanos, depth: usize) {
        self.series.depth(from, to, depth as u64);
    }

    pub fn recent_latency(&mut self) -> Distribution {
        self.series.recent_latency()
    }

    /// While a backlog grows, every request is the slowest so far. So they are ranked in bulk.
    #[cold]
    fn note_slow(&mut self, latency: Nanos, due: Nanos, request: RequestId) {
        self.slowest.push((latency, due, request));
        if self.slowest.len() == CANDIDATES {
            self.slowest.sort_by_key(|&(latency, ..)| Reverse(latency));
            self.slowest.truncate(EXAMPLES);
            self.slow = self.slowest[EXAMPLES - 1].0 + 1;
        }
    }

    /// Returns how many of each kind were answered.
    pub fn post(self, role: &str, roster: &Roster, sheet: &mut Sheet) -> [u64; KINDS] {
        sheet.series.merge(self.series.finish());
        sheet.add_slowest(self.slowest.into_iter().map(|(latency, due, id)| Slow {
            task: roster.name(id.client).to_string(),
            request: id.number,
            due,
            latency,
        }));
        self.kinds.map(|meter| meter.post(role, sheet))
    }
}
