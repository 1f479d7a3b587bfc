//! Tells percentiles that are written as bare numbers, such as `99` or `0.99`, from other numbers.

use crate::value::Rank;

/// No percentile has thousands, so a comma can only set off decimals.
pub(super) fn number(cell: &str) -> Option<f64> {
    cell.replace(',', ".").parse().ok()
}

/// The number that stands for the maximum among these: 1 for quantiles, and 100 for percents.
pub(super) fn whole(mut numbers: impl Iterator<Item = f64>) -> f64 {
    if numbers.any(|number| number > 1.0) {
        100.0
    } else {
        1.0
    }
}

pub(super) fn rank(number: f64, whole: f64) -> Option<Rank> {
    let share = number / whole;
    ((0.0..=1.0).contains(&share)).then(|| Rank((share * Rank::MAX.0 as f64).round() as u64))
}

/// The percentiles that the numbers among these cells would be, if all can be and they are in order.
pub(super) fn in_order<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Vec<Rank>> {
    let numbers = Vec::from_iter(cells.filter_map(number));
    let whole = whole(numbers.iter().copied());
    let ranks = numbers.iter().map(|&number| rank(number, whole));
    let ranks: Vec<Rank> = ranks.collect::<Option<_>>()?;
    (ranks.is_sorted_by(|a, b| a < b) || ranks.is_sorted_by(|a, b| a > b)).then_some(ranks)
}

/// Whether they are what a summary lists: the median and the tail, and not the even steps of an index.
pub(super) fn are_of_summary(ranks: &[Rank]) -> bool {
    let tail = Rank::percent(95)..Rank::MAX;
    let is_even = |&[a, b, c]: &[Rank; 3]| a.0 + c.0 == 2 * b.0;
    ranks.contains(&Rank::percent(50))
        && ranks.iter().any(|rank| tail.contains(rank))
        && (ranks.len() == 2 || !ranks.array_windows().all(is_even))
}
