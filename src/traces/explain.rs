//! Splits the time of the typical visit, and of the slowest, by service and by cause.

use std::collections::BTreeMap;

use super::recording::{Recording, TracedRequest};
use super::simulated::{self, RecordingDetail};
use super::span::SpanStatus;
use super::{RealTraces, critical_path};
use crate::report::{Explanation, Report, TimePart};
use crate::run::{Limits, RunError};
use crate::scenario::Scenario;
use crate::value::seconds;

/// The typical visits are those between these two percentiles.
const TYPICAL: [f64; 2] = [0.4, 0.6];
const TAIL: f64 = 0.01;
/// How much of a run is recorded. A longer run is sampled.
const DETAIL: RecordingDetail = RecordingDetail {
    most_spans: 400_000,
    has_endpoints: false,
};

/// `None` if no visit went well and took time.
pub(crate) fn explain_traces(traces: &RealTraces) -> Option<Explanation> {
    explain(&traces.recording)
}

/// Explains a run of a scenario, whose clock must be virtual. Returns the run's report too.
pub(crate) fn explain_run(
    scenario: &Scenario,
    limits: Limits,
) -> Result<(Option<Explanation>, Report), RunError> {
    let (mut recording, report) = simulated::record(scenario, DETAIL, limits)?;
    let measured = scenario.measurement.measured();
    let requests = &recording.requests;
    (recording.visits).retain(|&visit| {
        (measured.from..measured.until)
            .contains(&(requests[visit as usize].start - simulated::EPOCH))
    });
    Ok((explain(&recording), report))
}

fn explain(recording: &Recording) -> Option<Explanation> {
    let all = recording.visits.iter().map(|&visit| &recording[visit]);
    let mut visits = Vec::from_iter(all.filter(|visit| visit.status == SpanStatus::Ok));
    visits.sort_by_key(|visit| visit.duration);
    visits.last().filter(|slowest| slowest.duration > 0)?;
    let rank = |share: f64| (share * visits.len() as f64) as usize;
    let groups = [
        &visits[rank(TYPICAL[0])..=rank(TYPICAL[1])],
        &visits[rank(1.0 - TAIL)..],
    ];
    let mut times = BTreeMap::<_, [f64; 2]>::new();
    for (nth, group) in groups.iter().enumerate() {
        for visit in *group {
            critical_path::walk(recording, visit, |stretch| {
                let part = (&recording.names[stretch.service], stretch.cause);
                times.entry(part).or_default()[nth] += seconds(stretch.time) / group.len() as f64;
            });
        }
    }
    let mean = |group: &[&TracedRequest]| {
        group
            .iter()
            .map(|visit| seconds(visit.duration))
            .sum::<f64>()
            / group.len() as f64
    };
    let [typical_time, tail_time] = groups.map(mean);
    let mut parts = Vec::from_iter(
        times
            .into_iter()
            .map(|((service, cause), [typical, tail])| TimePart {
                service: service.to_owned(),
                cause,
                typical: if typical > 0.0 {
                    typical / typical_time
                } else {
                    0.0
                },
                tail: tail / tail_time,
            }),
    );
    parts.sort_by(|one, other| {
        other
            .tail
            .total_cmp(&one.tail)
            .then(other.typical.total_cmp(&one.typical))
    });
    Some(Explanation {
        visits: visits.len() as u64,
        failed_visits: (recording.visits.len() - visits.len()) as u64,
        typical_time,
        tail_time,
        parts,
    })
}
