//! The list that says which side of a comparison is best on each figure.

use crate::report::human::{Quantity, listed, range};
use crate::report::style::{DIM, GOOD, NAME, PLAIN, WARN};
use crate::report::table::{Cell, Table};
use crate::report::{ComparedMetric, ComparisonReport, Tie, is_higher_better};

pub(super) fn table(report: &ComparisonReport) -> Table {
    let mut table = Table::new(3);
    for metric in report.metrics_by_interest() {
        let [best, grounds] = cells(report, metric);
        table.row([
            Cell::new(format_args!("  {}", metric.name), NAME),
            best,
            grounds,
        ]);
    }
    table
}

/// The best side or sides, and the means that show it.
fn cells(report: &ComparisonReport, metric: &ComparedMetric) -> [Cell; 2] {
    let Some(ranking) = &metric.ranking else {
        return [
            Cell::new("cannot tell", WARN),
            Cell::new("no two sides have a value to go by", DIM),
        ];
    };
    let mean = |side: usize| Quantity(metric.estimates[side].mean.unwrap_or_default(), metric.unit);
    let label = |side: usize| report.short_label(side);
    let labels = listed(&Vec::from_iter(
        ranking.best.iter().map(|&side| label(side)),
    ));
    let is_all = ranking.best.len() == report.sides.len();
    let best = match ranking.tie {
        Tie::SingleRun | Tie::TooFewRuns => Cell::new("cannot tell", WARN),
        Tie::Same if is_all => Cell::new("the same", DIM),
        _ if is_all => Cell::new("only noise", DIM),
        _ if is_higher_better(&metric.name).is_none() => {
            Cell::new(format_args!("lowest: {labels}"), PLAIN)
        }
        _ => Cell::new(labels, GOOD),
    };

    let mut grounds = range(
        mean(ranking.best[0]),
        mean(ranking.best[ranking.best.len() - 1]),
        " to ",
    );
    match ranking.tie {
        Tie::TooFewRuns => grounds += ", but the runs vary too much; add --seeds",
        Tie::SingleRun => grounds += ", from a single run",
        Tie::Noise if !is_all => grounds += ", within noise",
        _ => {}
    }
    if let Some(next) = ranking.next.filter(|_| ranking.tie <= Tie::Noise) {
        grounds += &format!(", against {}", mean(next));
    }
    [best, Cell::new(grounds, PLAIN)]
}
