//! Tests whether requests behave as if a fixed number of workers served them in turn.
//!
//! With *c* workers, a request begins when it arrives, or else when one of those before it frees a worker. That
//! gives each request a wait. The right *c* is the one whose waits explain best why some requests are slow, and
//! that never has a request act before it could have begun. The most requests that are open at once would be
//! no guide, since those that wait are open too.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::traces::recording::RequestPlace;
use crate::traces::span::NameId;

const MOST_WORKERS: usize = 256;
/// How many requests are tested for each count of workers. More would add nothing but time.
const MOST_TESTED: usize = 20_000;
/// A few overlaps can mislead.
const FEWEST_WAITS: usize = 10;
/// The share of waits that may end after their request has acted. Real queues are not strictly in order.
const MOST_CONTRADICTIONS: f64 = 0.03;
/// By how much a request is delayed for each second of its wait. It is 1 if the waits are right.
const SLOPES: std::ops::Range<f64> = 0.75..1.35;
/// How many standard errors the slope must lie above zero.
const SIGNIFICANCE: f64 = 6.0;
/// Most formats round times to a microsecond.
const ROUNDING: i64 = 2_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::traces) enum QueuePlace {
    WithinSpan,
    BetweenSpans,
    BeforeSpans,
}

/// A number of workers or connections, with its evidence.
#[derive(Debug, Clone, Copy)]
pub(in crate::traces) struct SharedLimit {
    pub count: usize,
    pub place: QueuePlace,
    /// How many requests found none free, and of how many.
    pub waits: usize,
    pub requests: usize,
}

/// A request at one replica. Its times are by one clock.
#[derive(Debug, Clone, Copy)]
pub(super) struct Occupant {
    pub request: RequestPlace,
    pub endpoint: NameId,
    pub arrives: i64,
    /// The first time at which it surely has a worker.
    pub acts: i64,
    pub leaves: i64,
}

/// Each request of a queue, with the time from which a worker is free for it.
pub(super) fn with_free_times(
    queue: &[Occupant],
    workers: usize,
) -> impl Iterator<Item = (&Occupant, i64)> {
    let mut busy_until = BinaryHeap::new();
    queue.iter().map(move |occupant| {
        let freed = (busy_until.len() == workers)
            .then(|| busy_until.pop())
            .flatten();
        let free = freed.map_or(i64::MIN / 2, |Reverse(time)| time);
        busy_until.push(Reverse(occupant.leaves.max(free)));
        (occupant, free)
    })
}

/// The workers of each replica, if the queues show fewer than `bound`. Each queue is in the order in which it was served.
pub(super) fn find_limit(
    queues: &[Vec<Occupant>],
    place: QueuePlace,
    bound: usize,
) -> Option<SharedLimit> {
    let share = (MOST_TESTED / queues.len().max(1)).max(MOST_WORKERS);
    let tested = Vec::from_iter(
        queues
            .iter()
            .take(MOST_TESTED / MOST_WORKERS)
            .map(|queue| busiest_stretch(queue, share)),
    );
    let fits =
        (1..bound.min(MOST_WORKERS + 1)).map(|workers| (workers, QueueFit::of(&tested, workers)));
    let (count, _) = fits
        .take_while(|(_, fit)| fit.waits >= FEWEST_WAITS)
        .filter(|(_, fit)| fit.is_convincing())
        .max_by(|(_, one), (_, other)| one.explained().total_cmp(&other.explained()))?;
    let all = queues
        .iter()
        .flat_map(|queue| with_free_times(queue, count));
    Some(SharedLimit {
        count,
        place,
        waits: all
            .filter(|(occupant, free)| *free > occupant.arrives)
            .count(),
        requests: queues.iter().map(Vec::len).sum(),
    })
}

/// The `length` requests in a row that came in the shortest time.
fn busiest_stretch(queue: &[Occupant], length: usize) -> &[Occupant] {
    let time = |stretch: &&[Occupant]| stretch[length - 1].arrives - stretch[0].arrives;
    queue.windows(length).min_by_key(time).unwrap_or(queue)
}

/// A regression of the time until a request acts on its wait, within each endpoint.
#[derive(Default)]
struct QueueFit {
    requests: usize,
    waits: usize,
    contradictions: usize,
    /// Sums of squares and of products, around the means of each endpoint.
    wait_variation: f64,
    delay_variation: f64,
    covariation: f64,
}

impl QueueFit {
    fn of(queues: &[&[Occupant]], workers: usize) -> Self {
        let mut fit = Self::default();
        let mut sums = BTreeMap::<NameId, [f64; 3]>::new();
        for (occupant, free) in queues
            .iter()
            .flat_map(|queue| with_free_times(queue, workers))
        {
            let wait = (free - occupant.arrives).max(0) as f64;
            let delay = (occupant.acts - occupant.arrives) as f64;
            fit.requests += 1;
            fit.waits += usize::from(wait > 0.0);
            fit.contradictions += usize::from(free > occupant.acts + ROUNDING);
            fit.wait_variation += wait * wait;
            fit.delay_variation += delay * delay;
            fit.covariation += wait * delay;
            let [count, waits, delays] = sums.entry(occupant.endpoint).or_default();
            *count += 1.0;
            *waits += wait;
            *delays += delay;
        }
        for [count, waits, delays] in sums.into_values() {
            fit.wait_variation -= waits * waits / count;
            fit.delay_variation -= delays * delays / count;
            fit.covariation -= waits * delays / count;
        }
        fit
    }

    /// How much less the delays vary once the waits are taken out.
    fn explained(&self) -> f64 {
        2.0 * self.covariation - self.wait_variation
    }

    fn is_convincing(&self) -> bool {
        let slope = self.covariation / self.wait_variation;
        let unexplained = (self.delay_variation - slope * self.covariation).max(0.0);
        let standard_error = (unexplained / self.requests as f64 / self.wait_variation).sqrt();
        SLOPES.contains(&slope)
            && slope > SIGNIFICANCE * standard_error
            && self.contradictions as f64 <= self.waits as f64 * MOST_CONTRADICTIONS
    }
}
