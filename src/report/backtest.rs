//! What a backtest found: measured figures beside simulated ones, and whether they agree.

use std::fmt::{self, Display};
use std::ops::Range;

use serde_json::{Value, json};

use super::Report;
use super::human::{Quantity, Span, listed};
use super::verdict::{Conclusion, VerdictKind};
use crate::value::Unit;

/// A failed share is not off by so few requests, whatever the seeds show.
const NOISE_IN_FAILURES: f64 = 2.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BacktestFigure {
    Mean,
    Percentile(u8),
    FailedShare,
}

impl BacktestFigure {
    pub const ALL: [Self; 5] = [
        Self::Mean,
        Self::Percentile(50),
        Self::Percentile(90),
        Self::Percentile(99),
        Self::FailedShare,
    ];

    pub(super) fn quantity(self, value: f64) -> Quantity {
        Quantity(
            value,
            if self == Self::FailedShare {
                Unit::Share
            } else {
                Unit::Seconds
            },
        )
    }
}

impl Display for BacktestFigure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mean => f.write_str("mean"),
            Self::Percentile(percent) => write!(f, "p{percent}"),
            Self::FailedShare => f.write_str("failed_share"),
        }
    }
}

/// A figure's median over the seeds, and the range that 95% of them lie in.
#[derive(Debug, Clone, Copy)]
pub(crate) struct SeedSpread {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

/// A side has no value if it has no samples.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FigurePair {
    pub figure: BacktestFigure,
    pub measured: Option<f64>,
    pub simulated: Option<SeedSpread>,
}

impl FigurePair {
    /// How much higher the simulated value is, as a share of the measured value.
    pub(super) fn error(&self) -> Option<f64> {
        let measured = self.measured?;
        let simulated = self.simulated?.median;
        (measured > 0.0 || simulated == 0.0).then(|| {
            if simulated == measured {
                0.0
            } else {
                simulated / measured - 1.0
            }
        })
    }
}

/// The figures of the visits, of a service or of an endpoint.
#[derive(Debug)]
pub(crate) struct BacktestRow {
    pub scope: String,
    /// Empty, unless it is an endpoint's row.
    pub endpoint: String,
    pub is_of_visits: bool,
    /// How many the traces have.
    pub requests: u64,
    pub figures: [FigurePair; 5],
}

impl BacktestRow {
    fn metric(&self, figure: BacktestFigure) -> String {
        let time = match figure {
            BacktestFigure::FailedShare => "",
            _ if self.is_of_visits => "visit_time",
            _ => "time",
        };
        let parts = [&self.scope, &self.endpoint, time, &figure.to_string()];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(".")
    }
}

#[derive(Debug)]
pub(crate) struct BacktestReport {
    pub scenario: String,
    /// How many traces there were, in words.
    pub traces: String,
    pub seeds: Range<u64>,
    pub tolerance: f64,
    pub complete: bool,
    /// The first is of the visits, and a service's endpoints follow it.
    pub rows: Vec<BacktestRow>,
    /// For each figure and service: how many more seconds of the critical path it has when simulated, in the
    /// visits that decide that figure.
    pub path_gaps: [Vec<(String, f64)>; 5],
    pub warnings: Vec<String>,
}

impl BacktestReport {
    /// Whether a figure differs by more than the tolerance, and by more than noise.
    pub(super) fn is_off(&self, row: &BacktestRow, pair: &FigurePair) -> bool {
        let (Some(measured), Some(simulated)) = (pair.measured, pair.simulated) else {
            return pair.measured.is_some();
        };
        let slack = match pair.figure {
            BacktestFigure::FailedShare => NOISE_IN_FAILURES / row.requests as f64,
            _ => 0.0,
        };
        let is_noise = (simulated.low - slack..=simulated.high + slack).contains(&measured);
        !is_noise
            && pair
                .error()
                .is_none_or(|error| error.abs() > self.tolerance)
    }

    fn misses(&self) -> Vec<&FigurePair> {
        let visits = &self.rows[0];
        visits
            .figures
            .iter()
            .filter(|pair| self.is_off(visits, pair))
            .collect()
    }

    /// The service in which the first figure of the visits that is off begins to be so, and how it is off there.
    pub(super) fn origin_of_gap(&self) -> Option<(&str, String)> {
        let miss = *self.misses().first()?;
        let sign = miss.error().unwrap_or(1.0).signum();
        if miss.figure == BacktestFigure::FailedShare || miss.simulated.is_none() {
            return self.origin_of_failures();
        }
        let place = BacktestFigure::ALL
            .iter()
            .position(|&figure| figure == miss.figure)?;
        let visit = match miss.figure {
            BacktestFigure::Percentile(90..) => "slow visit",
            _ => "visit",
        };
        let (service, gap) = (self.path_gaps[place].iter())
            .max_by(|one, other| (one.1 * sign).total_cmp(&(other.1 * sign)))?;
        let time = Span::from_seconds(gap.abs());
        let way = if *gap > 0.0 { "more" } else { "less" };
        Some((
            service,
            format!("adds {time} {way} to a {visit} than it really does"),
        ))
    }

    /// Failures pass up to the callers, so they begin in the quickest of the services that they are off in.
    fn origin_of_failures(&self) -> Option<(&str, String)> {
        let services = self
            .rows
            .iter()
            .filter(|row| !row.is_of_visits && row.endpoint.is_empty());
        let time = |row: &&BacktestRow| row.figures[0].measured.unwrap_or(0.0);
        let row = services
            .filter(|row| self.is_off(row, &row.figures[4]))
            .min_by(|one, other| time(one).total_cmp(&time(other)))?;
        let FigurePair {
            figure,
            measured,
            simulated,
        } = row.figures[4];
        let [measured, simulated] = [measured, simulated.map(|spread| spread.median)]
            .map(|value| figure.quantity(value.unwrap_or(0.0)));
        Some((
            &row.scope,
            format!("fails {simulated} of its requests, and really {measured}"),
        ))
    }

    pub fn verdict(&self) -> Conclusion {
        let tolerance = Quantity(self.tolerance, Unit::Share);
        let misses = self.misses();
        let (kind, grounds) = if !self.complete {
            (
                VerdictKind::Interrupted,
                "these figures are partial".to_owned(),
            )
        } else if misses.is_empty() {
            (
                VerdictKind::Passed,
                format!("every figure of the visits is within {tolerance}, or within noise"),
            )
        } else {
            let figures = listed(&Vec::from_iter(misses.iter().map(|pair| pair.figure)));
            let verb = if misses.len() == 1 { "is" } else { "are" };
            (
                VerdictKind::Failed,
                format!("the {figures} of the visits {verb} off by more than {tolerance}"),
            )
        };
        Conclusion { kind, grounds }
    }

    pub fn to_json(&self) -> String {
        let metrics = self.rows.iter().flat_map(|row| {
            row.figures.map(|pair| {
                let figures = json!({
                    "measured": pair.measured,
                    "simulated": pair.simulated.map(|spread| spread.median),
                    "low": pair.simulated.map(|spread| spread.low),
                    "high": pair.simulated.map(|spread| spread.high),
                });
                (row.metric(pair.figure), figures)
            })
        });
        let report = json!({
            "version": Report::VERSION,
            "scenario": self.scenario,
            "outcome": self.verdict().kind,
            "gap_begins": self.origin_of_gap().map(|(service, _)| service),
            "metrics": Value::from_iter(metrics),
            "warnings": self.warnings,
        });
        format!("{report:#}\n")
    }
}
