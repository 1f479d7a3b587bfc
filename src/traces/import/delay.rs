//! Finds the shortest way to write a delay that is true to its samples.

use crate::report::human::Span;
use crate::traces::statistics::{mean, sorted};
use crate::value::{Nanos, Percentiles, Rank, SECOND, Time};

/// The percentiles that may be written, in thousandths.
const RANKS: [u64; 20] = [
    10, 50, 100, 150, 200, 250, 300, 400, 500, 600, 700, 750, 800, 850, 900, 950, 980, 990, 995,
    999,
];
/// The ranks that are always written, where the samples reach that far.
const USUAL_RANKS: [u64; 4] = [500, 900, 990, 999];
const MOST_POINTS: usize = 12;
/// Percentiles are added until a draw is off by this share of the mean, on average.
const ACCURACY: f64 = 0.01;
/// A delay is written as its mean if it varies by less than this share of its request's time.
const NEGLIGIBLE_SPREAD: f64 = 0.02;
/// How many slices of the samples a curve is compared with.
const SLICES: usize = 500;

/// `whole` is the mean time of the requests that the delay is a part of. There must be samples.
pub(super) fn fit(samples: impl IntoIterator<Item = Nanos>, whole: f64) -> String {
    let samples = sorted(samples);
    let average = mean(samples.iter().copied());
    let at = |share| interpolated(&samples, share);
    if at(0.99) - at(0.01) <= whole * NEGLIGIBLE_SPREAD {
        return Time(rounded(average)).to_string();
    }
    let point = |rank: u64| {
        let rank = Rank(Rank::MAX.0 / 1000 * rank);
        (rank, rounded(at(rank.share())))
    };
    let has_samples =
        |rank: &&u64| **rank == 500 || (1000 - **rank) as usize * samples.len() >= 500;
    let usual = USUAL_RANKS.iter().filter(has_samples);
    let mut points = Vec::from_iter(
        [0].iter()
            .chain(usual)
            .chain(&[1000])
            .map(|&rank| point(rank)),
    );
    let slices = slice_means(&samples);
    while points.len() < MOST_POINTS && misfit(&points, &slices) > average * ACCURACY {
        let unused = RANKS.iter().filter(has_samples).map(|&rank| point(rank));
        let with_one_more = unused.filter(|point| !points.contains(point)).map(|point| {
            let more = sorted(points.iter().copied().chain([point]));
            (misfit(&more, &slices), more)
        });
        match with_one_more.min_by(|one, other| one.0.total_cmp(&other.0)) {
            Some((error, more)) if error < 0.9 * misfit(&points, &slices) => points = more,
            _ => break,
        }
    }
    // The curve between the points is a guess, but the mean decides how busy a service is.
    let correction = average / Percentiles::new(points.clone()).mean();
    if (correction - 1.0).abs() > Percentiles::MEAN_TOLERANCE && correction.is_finite() {
        points
            .iter_mut()
            .for_each(|(_, time)| *time = rounded(*time as f64 * correction));
    }
    Percentiles::new(points).to_string()
}

fn interpolated(sorted: &[Nanos], share: f64) -> f64 {
    // Each sample stands in the middle of its share of the whole.
    let place = (share * sorted.len() as f64 - 0.5).clamp(0.0, (sorted.len() - 1) as f64);
    let [below, above] = [place.floor(), place.ceil()].map(|index| sorted[index as usize] as f64);
    below + (above - below) * place.fract()
}

/// The middle of each slice as a cumulative hazard, with the slice's mean.
fn slice_means(sorted: &[Nanos]) -> Vec<(f64, f64)> {
    let count = SLICES.min(sorted.len());
    let slice = |nth: usize| {
        let [from, to] = [nth, nth + 1].map(|edge| edge * sorted.len() / count);
        let hazard = -libm::log(1.0 - (nth as f64 + 0.5) / count as f64);
        (hazard, mean(sorted[from..to].iter().copied()))
    };
    (0..count).map(slice).collect()
}

/// How far the curve through the `points` is from the samples, on average.
fn misfit(points: &[(Rank, Nanos)], slices: &[(f64, f64)]) -> f64 {
    let curve = Percentiles::new(points.to_vec());
    let errors = slices
        .iter()
        .map(|&(hazard, time)| (curve.at(hazard) as f64 - time).abs());
    errors.sum::<f64>() / slices.len() as f64
}

/// To three digits.
pub(super) fn rounded(nanos: f64) -> Nanos {
    Span::from_seconds(nanos / SECOND as f64).rounded()
}
