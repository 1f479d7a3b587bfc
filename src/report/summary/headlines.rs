//! The totals that a reader asks for first. Each model names its own.

use std::iter::zip;

use crate::report::Report;
use crate::report::human::Quantity;
use crate::report::layout::{Headline, Layout, stem};
use crate::report::outline::Block;

pub(super) fn block<'a>(report: &Report, layouts: &[&Layout]) -> Option<Block<'a>> {
    let headlines = layouts.iter().flat_map(|layout| layout.headlines);
    let figures = Vec::from_iter(
        headlines
            .filter_map(|headline| Some((headline.label, total(report, headline)?.to_string()))),
    );
    (!figures.is_empty()).then_some(Block::Headlines(figures))
}

/// The sum of a headline's metrics, if any has samples.
fn total(report: &Report, headline: &Headline) -> Option<Quantity> {
    let matches = |name: &&str| {
        let words = name.split('.');
        let pattern = headline.metrics.split('.');
        // A star stands for one name, which has dots only if it is a service's.
        let of_service =
            (headline.metrics.strip_prefix("services.*.")).and_then(|ending| stem(name, ending));
        of_service.is_some_and(|scope| report.actors.contains_key(scope))
            || words.clone().count() == pattern.clone().count()
                && zip(words, pattern).all(|(word, wanted)| wanted == "*" || wanted == word)
    };
    let names = Vec::from_iter(report.measured_metrics().filter(matches));
    let values = names.iter().filter_map(|name| report.metric(name));
    Some(Quantity(
        values.reduce(|sum, value| sum + value)?,
        report.units.of(names[0]),
    ))
}
