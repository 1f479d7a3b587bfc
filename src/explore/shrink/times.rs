//! Edits that make things happen sooner, and less by chance.

use std::iter::chain;

use super::keys::{self, SCHEDULE};
use super::{Edit, Run, counts, round_numbers};
use crate::scenario::{Change, Draft, Field};
use crate::value::{Delay, MICROSECOND, MILLISECOND, Nanos, Percentiles, Time};

/// The keys of the schedule, and of how long faults, stages and crowds take. Times of the design
/// are not among them: a timeout of 1 ms would fail for a reason of its own.
fn lowerable_keys(draft: &Draft) -> Vec<&'static str> {
    [SCHEDULE, &keys::of_kind(draft, |hints| hints.paces)].concat()
}

/// Has one member of each crowd ask at once, and the faults strike soon after. A failure that takes
/// luck in a crowd is then often certain.
pub(super) fn meet_at_once(draft: &Draft, _best: &Run) -> Vec<Edit> {
    let crowds = draft.visitors();
    let alone = crowds.flat_map(|(place, _)| counts::all_at_once(&place, 1));
    let prompt = unset(draft, &["start", "think"]);
    with_earlier_faults(draft, &alone.chain(prompt).collect())
}

/// Moves faults and crowds toward the start together. Apart, a crash would miss its client.
pub(super) fn bring_forward(draft: &Draft, _best: &Run) -> Vec<Edit> {
    let mut edits = with_earlier_faults(draft, &unset(draft, &["start"]));
    for keys in [SCHEDULE.to_vec(), lowerable_keys(draft)] {
        let delays = delays(draft, &keys);
        for divisor in [100, 10, 2] {
            let divide = |(field, delay): &(Field, Delay)| {
                let shorter = divided(delay, divisor);
                (shorter != *delay).then(|| set(field, shorter))
            };
            edits.push(delays.iter().filter_map(divide).collect());
        }
    }
    edits
}

/// Turns drawn delays into fixed ones.
pub(super) fn fix(draft: &Draft, _best: &Run) -> Vec<Edit> {
    let mut edits = Vec::new();
    let fixable = [
        lowerable_keys(draft),
        keys::of_kind(draft, |hints| hints.delays),
    ]
    .concat();
    let fields = chain(keys::fields(draft, &fixable), keys::settings(draft));
    for (field, delay) in fields.filter_map(with_delay) {
        let mean = two_digits(delay.mean());
        let typical = match delay {
            Delay::Fixed(_) => continue,
            Delay::Uniform { low, high } => vec![mean, low, high],
            Delay::Exp { mean } => vec![mean],
            Delay::LogNormal(shape) => vec![shape.median, shape.p99],
            Delay::Percentiles(percentiles) => {
                // Each try costs a run, so a long list gives only some of its times.
                let points = percentiles.points();
                let times = points.iter().rev().step_by(points.len().div_ceil(5)).rev();
                chain([mean], times.map(|&(_, time)| time)).collect()
            }
        };
        let fixed = typical.into_iter().map(Delay::Fixed);
        edits.extend(fixed.map(|delay| vec![set(&field, delay)]));
    }
    edits
}

/// Rounds the times of the schedule and the pace, which pinning has left exact to a nanosecond.
pub(super) fn round(draft: &Draft, _best: &Run) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (field, delay) in delays(draft, &lowerable_keys(draft)) {
        if let Delay::Fixed(time) = delay {
            let steps = [MILLISECOND, MICROSECOND]
                .into_iter()
                .take_while(|step| time % step > 0);
            let rounded = steps.flat_map(|step| [time.next_multiple_of(step), time / step * step]);
            edits.extend(rounded.map(|time| vec![set(&field, Delay::Fixed(time))]));
        }
    }
    edits
}

/// Lowers each time of the schedule and the pace by itself.
pub(super) fn lower(draft: &Draft, _best: &Run) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (field, delay) in delays(draft, &lowerable_keys(draft)) {
        let times = round_times(delay.mean()).map(Delay::Fixed);
        edits.extend(times.map(|delay| vec![set(&field, delay)]));
    }
    edits
}

/// `edit` with all faults moved to one round time, for each such time before the first of them.
fn with_earlier_faults(draft: &Draft, edit: &Edit) -> Vec<Edit> {
    let faults = delays(draft, &["at"]);
    let earliest = faults.iter().map(|(_, at)| at.mean()).min();
    let moved = |at| {
        faults
            .iter()
            .map(move |(field, _)| set(field, Delay::Fixed(at)))
    };
    round_times(earliest.unwrap_or(0))
        .map(|at| edit.iter().cloned().chain(moved(at)).collect())
        .collect()
}

fn unset(draft: &Draft, keys: &[&str]) -> Edit {
    let delays = delays(draft, keys).into_iter();
    delays
        .map(|(field, _)| Change::Unset(field.place))
        .collect()
}

fn delays<'a>(draft: &'a Draft, keys: &[&str]) -> Vec<(Field<'a>, Delay)> {
    let fields = keys::fields(draft, keys).into_iter();
    fields.filter_map(with_delay).collect()
}

fn with_delay(field: Field) -> Option<(Field, Delay)> {
    delay(&field).map(|delay| (field, delay))
}

/// A key's value, if it reads as a delay.
pub(super) fn delay(field: &Field) -> Option<Delay> {
    field.value.as_str()?.parse().ok()
}

fn set(field: &Field, delay: Delay) -> Change {
    let text = match delay {
        Delay::Uniform { low, high } if low == high => Time(low).to_string(),
        _ => delay.to_string(),
    };
    Change::Set(field.place.clone(), text.into())
}

/// Round times below `limit`. Less than a millisecond would be no easier to read.
fn round_times(limit: Nanos) -> impl Iterator<Item = Nanos> {
    round_numbers(limit.div_ceil(MILLISECOND)).map(|number| number * MILLISECOND)
}

/// Divides every time in a delay, to whole milliseconds and no less than one.
fn divided(delay: &Delay, divisor: u64) -> Delay {
    let divide = |time: Nanos| {
        let milliseconds = two_digits(time / divisor / MILLISECOND).max(1);
        time.min(milliseconds * MILLISECOND)
    };
    match *delay {
        Delay::Fixed(time) => Delay::Fixed(divide(time)),
        Delay::Uniform { low, high } => Delay::Uniform {
            low: divide(low),
            high: divide(high),
        },
        Delay::Exp { mean } => Delay::Exp { mean: divide(mean) },
        Delay::LogNormal(ref shape) => Delay::lognormal(divide(shape.median), divide(shape.p99)),
        Delay::Percentiles(ref percentiles) => {
            let points = percentiles.points().iter();
            Percentiles::new(points.map(|&(rank, time)| (rank, divide(time))).collect()).into()
        }
    }
}

/// Rounds down to two significant digits.
fn two_digits(number: u64) -> u64 {
    let step = 10_u64.pow(number.max(10).ilog10() - 1);
    number / step * step
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_divided_point_by_point() {
        let delay = "percentiles(p50 = 20ms, p99 = 456ms)".parse().unwrap();
        let shorter = |divisor| divided(&delay, divisor).to_string();
        assert_eq!(shorter(2), "percentiles(p50 = 10ms, p99 = 220ms)");
        assert_eq!(shorter(1000), "1ms");
    }
}
