//! Finds how far a visit that is slow in one place is slow everywhere, as on a busy host or with a large payload.
//!
//! A scenario draws each time by itself, so its sums would vary too little, and the longest of parallel calls too
//! much. So each visit's common factor is taken out of its times, and becomes the crowd's `stretch`.

use rustc_hash::FxHashMap;

use super::endpoints::EndpointGraph;
use super::slots::RequestSample;
use crate::traces::recording::{Recording, Relation, RequestPlace};
use crate::traces::statistics::spread;

const FEWEST_VISITS: usize = 100;
const MOST_VISITS: usize = 5_000;
/// Times go together if their sum varies by this share more than that of independent ones would, and by this
/// many standard errors.
const NOTABLE_EXCESS: f64 = 0.2;
const NOISE: f64 = 3.0;
/// How many equally likely factors are written.
const FACTORS: usize = 20;

/// An endpoint, and which of its own times it is: before its calls, after the first began, or on the network.
type PartKind = (u32, u8);

/// Takes each visit's factor out of the recording, and gives the factors, unless times are independent.
pub(super) fn separate(recording: &mut Recording, graph: &EndpointGraph) -> Option<Vec<f64>> {
    let sample = Vec::from_iter(
        spread(&recording.visits, MOST_VISITS).map(|&visit| own_times(recording, graph, visit)),
    );
    let means = means(sample.iter().flatten().copied());
    let factor_of = |parts: &[(PartKind, f64)]| {
        let known = parts
            .iter()
            .filter_map(|(kind, time)| Some((*means.get(kind)?, *time)));
        let add = |(sum, weight), (mean, time)| (sum + deviation(time, mean), weight + mean);
        let (sum, weight): (f64, f64) = known.fold((0.0, 0.0), add);
        (sum / weight.max(1.0)).exp()
    };
    let by_chance = NOISE * (2.0 / sample.len() as f64).sqrt();
    if sample.len() < FEWEST_VISITS
        || excess_variance(&sample) < 1.0 + by_chance.max(NOTABLE_EXCESS)
    {
        return None;
    }
    let mut factors = Vec::new();
    let mut before = 0.0;
    let mut after = 0.0;
    for visit in recording.visits.clone() {
        let parts = own_times(recording, graph, visit);
        let factor = factor_of(&parts);
        let total = parts.iter().map(|part| part.1).sum::<f64>();
        divide_times(recording, visit, factor);
        factors.push(factor);
        (before, after) = (before + total, after + total / factor);
    }
    Some(typical_factors(factors, before / after))
}

/// The places of a visit and of all that it leads to, which lie in a row.
fn tree(recording: &Recording, visit: RequestPlace) -> std::ops::Range<RequestPlace> {
    let later = recording.requests[visit as usize + 1..].iter();
    visit
        ..visit
            + 1
            + later
                .take_while(|request| request.relation != Relation::Visit)
                .count() as RequestPlace
}

fn own_times(
    recording: &Recording,
    graph: &EndpointGraph,
    visit: RequestPlace,
) -> Vec<(PartKind, f64)> {
    let parts = tree(recording, visit).flat_map(|place| {
        let sample = RequestSample::of(recording, graph, place);
        let endpoint = graph.endpoint_of(place) as u32;
        let later = sample.tail
            + sample
                .calls
                .iter()
                .map(|call| call.idle_before)
                .sum::<u64>();
        let times = [sample.lead, later, recording[place].network()];
        (0..)
            .zip(times)
            .map(move |(part, time)| ((endpoint, part), time as f64))
    });
    parts.collect()
}

fn means(parts: impl Iterator<Item = (PartKind, f64)>) -> FxHashMap<PartKind, f64> {
    let mut sums = FxHashMap::<_, (f64, f64)>::default();
    for (kind, time) in parts {
        let (sum, count) = sums.entry(kind).or_default();
        *sum += time;
        *count += 1.0;
    }
    sums.into_iter()
        .map(|(kind, (sum, count))| (kind, sum / count))
        .collect()
}

/// About `time - mean`, but on a logarithmic scale, so that one stall does not make its whole visit slow.
fn deviation(time: f64, mean: f64) -> f64 {
    const FLOOR: f64 = 0.1;
    mean * (FLOOR + (1.0 - FLOOR) * time / mean.max(1.0)).ln()
}

/// How many times as much the visits' sums vary as they would if their parts were independent.
fn excess_variance(visits: &[Vec<(PartKind, f64)>]) -> f64 {
    let usual = means(visits.iter().flatten().copied());
    let deviation_of = |&(kind, time): &(PartKind, f64)| (kind, deviation(time, usual[&kind]));
    let centers = means(visits.iter().flatten().map(deviation_of));
    let mut of_sums = 0.0;
    let mut of_parts = 0.0;
    for parts in visits {
        let deviations = parts
            .iter()
            .map(deviation_of)
            .map(|(kind, deviation)| deviation - centers[&kind]);
        of_sums += deviations.clone().sum::<f64>().powi(2);
        of_parts += deviations
            .map(|deviation| deviation * deviation)
            .sum::<f64>();
    }
    if of_parts > 0.0 {
        of_sums / of_parts
    } else {
        1.0
    }
}

fn divide_times(recording: &mut Recording, visit: RequestPlace, factor: f64) {
    for place in tree(recording, visit) {
        let request = &mut recording.requests[place as usize];
        for time in [
            &mut request.duration,
            &mut request.call_offset,
            &mut request.call_duration,
            &mut request.queued,
            &mut request.pooled,
        ] {
            *time = (*time as f64 / factor) as u64;
        }
    }
}

/// The mean of each of some equal slices of the factors, scaled so that they have this `mean` together.
fn typical_factors(mut factors: Vec<f64>, mean: f64) -> Vec<f64> {
    factors.sort_by(f64::total_cmp);
    let average = |factors: &[f64]| factors.iter().sum::<f64>() / factors.len() as f64;
    let edge = |nth: usize| nth * factors.len() / FACTORS;
    let scale = mean / average(&factors);
    (0..FACTORS)
        .map(|nth| average(&factors[edge(nth)..edge(nth + 1)]) * scale)
        .collect()
}
