//! The summary of a search for a limit.

use super::sweep::{by_combination, mean, means, or_dash, passed};
use crate::report::human::Count;
use crate::report::outline::{Block, Outline};
use crate::report::style::{BAD, GOOD, PLAIN, STRONG};
use crate::report::sweep::metric_names;
use crate::report::table::Cell;
use crate::report::{CapacityReport, CapacityRow, Replay, TriedValue};

impl CapacityReport {
    pub fn outline(&self, command: Replay) -> Outline {
        let all = self.seeds.end - self.seeds.start;
        let (blocks, closing) = match &self.rows[..] {
            [row] if row.vary.is_empty() => (self.values_tried(row), closing(row, command)),
            _ => (self.limits(), Vec::new()),
        };
        Outline {
            title: self.scenario.clone(),
            facts: vec![
                format!("seeds {:?}", self.seeds),
                format!(
                    "a value holds if {} of {} pass",
                    Count(self.needed),
                    Count(all)
                ),
            ],
            blocks,
            warnings: self.warnings().iter().map(ToString::to_string).collect(),
            verdict: self.verdict(),
            closing,
        }
    }

    /// Headline metrics are left to the page, unless there are no others.
    fn values_tried(&self, row: &CapacityRow) -> Vec<Block> {
        let names = |headlines| metric_names(row.probes.iter().map(|it| &it.runs), headlines);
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
        let rows = row.probes.iter().map(|it| (&it.runs.vary[..], cells(it)));
        let table = by_combination(&[&["", "passed"], &metrics[..]].concat(), rows);
        let remark = " · means over the seeds that it took to decide each".to_owned();
        vec![
            Block::Heading(STRONG, "Values tried".to_owned(), remark),
            Block::WideTable(table),
        ]
    }

    fn limits(&self) -> Vec<Block> {
        let cells = |row: &CapacityRow| {
            let holds = row
                .holds()
                .map_or(Cell::new("none", BAD), |it| Cell::new(&it.text, GOOD));
            let cause = Cell::new(row.gives_way().first().unwrap_or(&""), PLAIN);
            vec![holds, or_dash(row.fails().map(|it| &it.text)), cause]
        };
        let rows = self.rows.iter().map(|row| (&row.vary[..], cells(row)));
        let limits = by_combination(&["holds", "fails", "what gives way"], rows);
        let mut blocks = vec![
            Block::heading(format_args!("Limits of {}", self.key)),
            Block::Table(limits),
        ];

        let held = self
            .rows
            .iter()
            .filter_map(|row| Some((&row.vary[..], &row.holds()?.runs)));
        let held = Vec::from_iter(held);
        let metrics = metric_names(held.iter().map(|it| it.1), true);
        if !metrics.is_empty() {
            blocks.push(Block::Heading(
                STRONG,
                "Means".to_owned(),
                " · at the value that holds".to_owned(),
            ));
            blocks.push(Block::WideTable(means(&held, &metrics)));
        }
        blocks
    }
}

fn closing(row: &CapacityRow, command: Replay) -> Vec<Block> {
    let Some((runs, seed)) = row
        .fails()
        .and_then(|it| Some((&it.runs, it.runs.first_failure?)))
    else {
        return Vec::new();
    };
    vec![
        Block::Text(format!("What gives way: {}", row.gives_way().join(", "))),
        Block::Command("Replay", command("run", &runs.vary, seed)),
    ]
}
