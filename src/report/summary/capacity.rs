//! The summary of a search for a limit.

use super::sweep::{by_combination, mean, means, or_dash, passed};
use crate::report::findings::Finding;
use crate::report::human::Count;
use crate::report::outline::{Block, Outline, Picture};
use crate::report::precision::beside;
use crate::report::style::{BAD, DIM, GOOD, NAME, PLAIN, WARN};
use crate::report::sweep::metric_names;
use crate::report::table::{Cell, Table};
use crate::report::{CapacityReport, CapacityRow, Replay, TriedValue, label};

const MOST_CHARTED_ROWS: usize = 8;

impl CapacityReport {
    pub fn outline(&self, command: Replay) -> Outline<'_> {
        let all = Count(self.seeds.end - self.seeds.start);
        let rule = format!("a value holds if {} of {all} pass", Count(self.needed));
        let facts = vec![format!("seeds {:?}", self.seeds), rule];
        let mut outline = Outline::new(&self.scenario, facts, self.verdict());
        outline.warnings = self.warnings().iter().map(ToString::to_string).collect();
        let charted = self
            .rows
            .iter()
            .filter(|row| row.probes.len() > 1)
            .take(MOST_CHARTED_ROWS);
        outline
            .details
            .extend(charted.map(|row| Block::Picture(Picture::Limit(self, row))));
        match &self.rows[..] {
            [row] if row.vary.is_empty() => {
                outline.overview.extend(at_the_limit(row));
                outline.details.extend(self.values_tried(row));
                outline.closing = closing(row, command);
            }
            _ => {
                outline.overview.extend(self.limits());
                outline.details.extend(self.means_at_limits());
            }
        }
        outline.overview.extend(self.bottlenecks());
        outline
    }

    /// Names what fills up at the first value that fails, in each row.
    fn bottlenecks(&self) -> Option<Block<'static>> {
        let sentences = Vec::from_iter(self.rows.iter().filter_map(|row| {
            let tried = row.fails()?;
            let with = if row.vary.is_empty() {
                String::new()
            } else {
                format!(" with {}", label(&row.vary))
            };
            Some(format!(
                "At {}{with}, {}.",
                tried.text,
                row.bottleneck.as_ref()?
            ))
        }));
        (!sentences.is_empty())
            .then(|| Block::Findings(vec![Finding::new(Finding::BOTTLENECK, false, sentences)]))
    }

    /// Headline metrics are left to the page, unless there are no others.
    fn values_tried(&self, row: &CapacityRow) -> Vec<Block<'static>> {
        let names = |headlines| metric_names(row.probes.iter().map(|probe| &probe.runs), headlines);
        let metrics = names(names(false).is_empty());
        let cells = |probe: &TriedValue| {
            let verdict = if probe.holds {
                Cell::new("holds", GOOD)
            } else {
                Cell::new("fails", BAD)
            };
            let means = metrics.iter().map(|name| mean(&probe.runs, name));
            [verdict, passed(&probe.runs, probe.holds)]
                .into_iter()
                .chain(means)
                .collect()
        };
        let rows = row
            .probes
            .iter()
            .map(|probe| (&probe.runs.vary[..], cells(probe)));
        let table = by_combination(&[&["", "passed"], &metrics[..]].concat(), rows);
        vec![
            Block::heading_with(
                "Values tried",
                "means over the seeds that it took to decide each",
            ),
            Block::WideTable(table),
        ]
    }

    fn limits(&self) -> [Block<'static>; 2] {
        let cells = |row: &CapacityRow| {
            let holds = row
                .holds()
                .map_or(Cell::new("none", BAD), |probe| Cell::new(&probe.text, GOOD));
            let cause = Cell::new(row.gives_way().first().unwrap_or(&""), PLAIN);
            vec![holds, or_dash(row.fails().map(|probe| &probe.text)), cause]
        };
        let rows = self.rows.iter().map(|row| (&row.vary[..], cells(row)));
        let limits = by_combination(&["holds", "fails", "what gives way"], rows);
        [
            Block::heading(format_args!("Limits of {}", self.key)),
            Block::Table(limits),
        ]
    }

    fn means_at_limits(&self) -> Vec<Block<'static>> {
        let held = self
            .rows
            .iter()
            .filter_map(|row| Some((&row.vary[..], &row.holds()?.runs)));
        let held = Vec::from_iter(held);
        let metrics = metric_names(held.iter().map(|&(_, runs)| runs), true);
        if metrics.is_empty() {
            return Vec::new();
        }
        vec![
            Block::heading_with("Means", "at the value that holds"),
            Block::WideTable(means(&held, &metrics)),
        ]
    }
}

/// The thresholds and the metrics that were asked for, at the two values around the limit.
fn at_the_limit(row: &CapacityRow) -> Vec<Block<'static>> {
    let values = Vec::from_iter(row.holds().into_iter().chain(row.fails()));
    if values.is_empty() {
        return Vec::new();
    }
    let mut table = Table::new(2);
    let mut add_row = |name: &str, remark: String, cell: &dyn Fn(&TriedValue) -> Cell| {
        let lead = [
            Cell::new(format_args!("  {name}"), NAME),
            Cell::new(remark, DIM),
        ];
        table.row(
            lead.into_iter()
                .chain(values.iter().map(|&tried| cell(tried))),
        );
    };
    add_row("", String::new(), &|tried| {
        Cell::new(&tried.text, if tried.holds { GOOD } else { BAD })
    });
    add_row("seeds that passed", String::new(), &|tried| {
        passed(&tried.runs, tried.holds)
    });
    for (name, bound) in &row.thresholds {
        add_row(name, bound.to_string(), &|tried| {
            let worst = tried
                .runs
                .metric(name)
                .and_then(|metric| Some((metric.worst(bound)?, metric.unit)));
            match worst {
                Some((value, unit)) => Cell::new(
                    beside(value, bound.limit(), unit),
                    match (bound.holds(value), tried.holds) {
                        (true, _) => PLAIN,
                        (false, true) => WARN,
                        (false, false) => BAD,
                    },
                ),
                None => Cell::new("-", DIM),
            }
        });
    }
    for name in metric_names(
        values.iter().map(|tried| &tried.runs),
        row.thresholds.is_empty(),
    ) {
        if row.thresholds.iter().all(|(judged, _)| judged != name) {
            add_row(name, "mean".to_owned(), &|tried| mean(&tried.runs, name));
        }
    }
    vec![
        Block::heading_with("At the limit", "each threshold in its worst seed"),
        Block::Table(table),
        Block::Text(
            "A value can hold despite its worst seed. Its seeds stop once it is decided."
                .to_owned(),
        ),
    ]
}

fn closing(row: &CapacityRow, command: Replay) -> Vec<Block<'static>> {
    let Some((runs, seed)) = row
        .fails()
        .and_then(|probe| Some((&probe.runs, probe.runs.first_failure?)))
    else {
        return Vec::new();
    };
    vec![
        Block::Text(format!("What gives way: {}", row.gives_way().join(", "))),
        Block::Command("Replay", command("run", &runs.vary, seed)),
    ]
}
