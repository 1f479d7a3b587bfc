//! The charts of a sweep: each metric against the varied value.

use maud::{Markup, html};

use super::axis::Axis;
use super::chart::{COLORS, Chart, ChartStyle, DataPoint, Reading, highest};
use super::parts::{clipped, left_out, name};
use crate::report::distinct::distinct;
use crate::report::human::Quantity;
use crate::report::{SweepReport, SweepRow};
use crate::value::Unit;

const MOST_METRICS: usize = 10;
const MOST_VALUES: usize = 50;

/// There is nothing to chart unless a key was varied.
pub(super) fn section(report: &SweepReport) -> Markup {
    let metrics = report.metric_names();
    html! {
        @if let Some(grid) = Grid::new(&report.rows) {
            section {
                h2 { "By " (name(grid.key)) }
                div .pairs {
                    (grid.passes())
                    @for metric in metrics.iter().take(MOST_METRICS) { (grid.metric(metric)) }
                }
                (grid.caps())
                (left_out(MOST_METRICS, metrics.len(), "metrics in the charts"))
            }
        }
    }
}

/// The rows, arranged for charts: the key with the most values runs along the x axis, and each
/// combination of the other keys is a line.
struct Grid<'a> {
    key: &'a str,
    values: Vec<&'a str>,
    /// Each line's name, and its row for each value.
    lines: Vec<(String, Vec<Option<&'a SweepRow>>)>,
    all_values: usize,
    all_lines: usize,
}

impl<'a> Grid<'a> {
    /// `None` if nothing was varied.
    fn new(rows: &'a [SweepRow]) -> Option<Self> {
        let keys = &rows.first()?.vary;
        let values_of = |key: usize| distinct(rows.iter().map(|row| &*row.vary[key].1));
        let along = (0..keys.len())
            .rev()
            .max_by_key(|&key| values_of(key).len())?;
        let others = |row: &'a SweepRow| {
            let (before, rest) = row.vary.split_at(along);
            before.iter().chain(&rest[1..])
        };
        let all_values = values_of(along);
        let stride = all_values.len().div_ceil(MOST_VALUES);
        let values = Vec::from_iter(all_values.iter().copied().step_by(stride));
        let all_lines = distinct(rows.iter().map(|row| Vec::from_iter(others(row))));
        let lines = all_lines.iter().take(COLORS.len()).map(|line| {
            let is_on_line = |row: &&'a SweepRow| others(row).eq(line.iter().copied());
            let rows = Vec::from_iter(rows.iter().filter(is_on_line));
            let row = |value: &&str| rows.iter().copied().find(|row| row.vary[along].1 == *value);
            let words = Vec::from_iter(line.iter().map(|(key, value)| format!("{key}={value}")));
            (name(words.join(", ")), values.iter().map(row).collect())
        });
        Some(Self {
            key: &keys[along].0,
            lines: lines.collect(),
            values,
            all_values: all_values.len(),
            all_lines: all_lines.len(),
        })
    }

    fn caps(&self) -> Markup {
        html! {
            (left_out(self.values.len(), self.all_values, "values in the charts, evenly spread"))
            (left_out(self.lines.len(), self.all_lines, "lines in the charts"))
        }
    }

    fn passes(&self) -> Chart {
        let share = |row: &SweepRow| (row.seeds > 0).then(|| row.passed as f64 / row.seeds as f64);
        let mut chart = self.chart(
            ["Seeds that passed", "of all that ran"],
            Unit::Share,
            ["passed"],
            |row| [share(row).map(|share| Reading::new(share, Unit::Share))],
        );
        chart.y = Axis::up_to(1.0, Unit::Share);
        chart
    }

    fn metric(&self, metric: &str) -> Chart {
        let mut rows = self.lines.iter().flat_map(|(_, rows)| rows).flatten();
        let unit = rows.find_map(|row| row.unit(metric)).unwrap_or_default();
        let values = |row: &SweepRow| {
            let remark = match row.covered(metric) {
                all if all == row.seeds => String::new(),
                some => format!(" in {} seeds", row.out_of_all(some)),
            };
            let value =
                |figure: f64| Reading(figure, format!("{}{remark}", Quantity(figure, unit)));
            row.figures(metric).map(|figure| figure.map(value))
        };
        match self.lines.len() {
            1 => self.chart([metric, "over the seeds"], unit, SweepRow::FIGURES, values),
            _ => self.chart([metric, "the mean over the seeds"], unit, ["mean"], |row| {
                let [mean, ..] = values(row);
                [mean]
            }),
        }
    }

    /// A chart of the `figures` of every line. A lone line's figures go by their `names`.
    fn chart<const N: usize>(
        &self,
        [title, subtitle]: [&str; 2],
        unit: Unit,
        names: [&str; N],
        figures: impl Fn(&SweepRow) -> [Option<Reading>; N],
    ) -> Chart {
        let data = self.values.iter().enumerate().map(|(index, value)| {
            let figures = (self.lines.iter())
                .flat_map(|(_, rows)| rows[index].map_or([const { None }; N], &figures));
            DataPoint {
                x: index as f64 - 0.5..index as f64 + 0.5,
                title: clipped(value, 40),
                values: figures.collect(),
            }
        });
        let data = Vec::from_iter(data);
        let names = match &self.lines[..] {
            [_] => names.map(str::to_owned).into(),
            lines => Vec::from_iter(lines.iter().map(|(name, _)| name.clone())),
        };
        let labels = Vec::from_iter(self.values.iter().map(|value| clipped(value, 12)));
        Chart {
            title: name(title),
            subtitle: subtitle.to_owned(),
            x: Axis::of_names(&labels),
            y: Axis::up_to(highest(&data), unit),
            legend: names.into_iter().zip(COLORS).collect(),
            data,
            shape: ChartStyle::DottedLines,
            bands: Vec::new(),
        }
    }
}
