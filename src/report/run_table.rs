//! A CSV file with a row for each run.

use std::collections::BTreeSet;

use super::text::Escaped;

/// The columns: the varied keys, the seed, how the run went, and metrics.
pub(crate) struct RunTable {
    pub keys: Vec<String>,
    pub metrics: Vec<String>,
}

impl RunTable {
    /// A metric may have the name of a varied key, as `clients.main.retries` does. Readers go by
    /// headings, so it is then set apart.
    pub fn headings(&self) -> Vec<u8> {
        let keys = self.keys.iter().map(String::as_str);
        let names = keys.chain(["seed", "outcome", "failures"]);
        let mut taken = BTreeSet::new();
        let distinct_heading = |name: &str| {
            let mut heading = text(name);
            while !taken.insert(heading.clone()) {
                heading += " (measured)";
            }
            heading
        };
        record(
            names
                .chain(self.metrics.iter().map(String::as_str))
                .map(distinct_heading),
        )
    }

    /// A metric that the run has no `value` for gets an empty cell.
    pub fn row(
        &self,
        vary: &[(String, String)],
        seed: u64,
        failures: &[String],
        value: impl Fn(&str) -> Option<f64>,
    ) -> Vec<u8> {
        let outcome = if failures.is_empty() {
            "passed"
        } else {
            "failed"
        };
        let run = [
            seed.to_string(),
            outcome.to_owned(),
            text(&failures.join("; ")),
        ];
        let metrics = (self.metrics.iter())
            .map(|name| value(name).map_or_else(String::new, |number| number.to_string()));
        record(
            vary.iter()
                .map(|(_, value)| text(value))
                .chain(run)
                .chain(metrics),
        )
    }
}

fn record(cells: impl Iterator<Item = String>) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let written = writer
        .write_record(cells)
        .ok()
        .and_then(|()| writer.into_inner().ok());
    written.expect("writing to memory cannot fail")
}

/// A spreadsheet takes a cell that begins like a formula for one, unless an apostrophe comes first.
fn text(plain: &str) -> String {
    let is_formula =
        plain.trim_start().starts_with(['=', '+', '-', '@']) && plain.parse::<i64>().is_err();
    format!("{}{}", if is_formula { "'" } else { "" }, Escaped(plain))
}
