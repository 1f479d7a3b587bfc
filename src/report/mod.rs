//! What a run found, and the forms it is shown in.

mod access;
mod bottleneck;
mod calls;
mod decode;
pub(crate) mod distinct;
mod hidden_failures;
pub(crate) mod human;
pub(crate) mod layout;
mod migration;
mod model;
mod outage;
mod own_metrics;
mod sequence;
pub(crate) mod text;
pub(crate) mod trace;
mod warning;

pub(crate) use hidden_failures::TimePercentile;
pub(crate) use model::*;
pub use model::{CheckResult, Example, Report, Status};
pub(crate) use sequence::{Repeats, Sequence, SequenceMessage, SequenceRemark};
pub(crate) use warning::{Warning, WarningKind};

#[cfg(feature = "cli")]
pub(crate) mod bars;

#[cfg(feature = "cli")]
mod backtest;
#[cfg(feature = "cli")]
mod call_graph;
#[cfg(feature = "cli")]
mod capacity;
#[cfg(feature = "cli")]
mod change_limit;
#[cfg(feature = "cli")]
mod cheapest;
#[cfg(feature = "cli")]
mod comparison;
#[cfg(feature = "cli")]
mod explanation;
#[cfg(feature = "cli")]
mod failure_counts;
#[cfg(feature = "cli")]
mod findings;
#[cfg(feature = "cli")]
mod front;
#[cfg(feature = "cli")]
mod headlines;
#[cfg(feature = "cli")]
mod junit;
#[cfg(feature = "cli")]
mod layers;
#[cfg(feature = "cli")]
mod levels;
#[cfg(feature = "cli")]
mod limiting_service;
#[cfg(feature = "cli")]
mod markdown;
#[cfg(feature = "cli")]
mod outline;
#[cfg(feature = "cli")]
mod page;
#[cfg(feature = "cli")]
mod precision;
#[cfg(feature = "cli")]
mod run_table;
#[cfg(feature = "cli")]
mod stored;
#[cfg(feature = "cli")]
pub(crate) mod style;
#[cfg(feature = "cli")]
mod summary;
#[cfg(feature = "cli")]
mod sweep;
#[cfg(feature = "cli")]
pub(crate) mod table;
#[cfg(feature = "cli")]
mod terminal;
#[cfg(feature = "cli")]
mod verdict;
#[cfg(feature = "cli")]
mod violation;
#[cfg(feature = "cli")]
mod warning_tally;

#[cfg(feature = "cli")]
pub(crate) use {
    backtest::{BacktestFigure, BacktestReport, BacktestRow, FigurePair, SeedSpread},
    capacity::{CapacityReport, CapacityRow, TriedValue},
    change_limit::{ChangeLimit, is_higher_better},
    cheapest::{CheapestReport, CheapestRow, ChosenCount, SetUp},
    comparison::{
        Caveat, ComparedMetric, ComparedSide, ComparisonReport, Difference, LimitResult,
        LimitStatus, MeanEstimate, Ranking, Regression, Tie,
    },
    explanation::{Explanation, TimeCause, TimePart},
    failure_counts::{FailureCount, failure_scopes},
    headlines::headline_metrics,
    limiting_service::LimitingService,
    outline::Outline,
    page::ScenarioSource,
    run_table::RunTable,
    stored::{StoredRun, is_stored, stored_runs},
    summary::{Commands, Summary, SweepSummary},
    sweep::{Replay, Score, SweepFailure, SweepMetric, SweepReport, SweepRow, label},
    verdict::VerdictKind,
    warning_tally::{QuotedGroup, RunWarning, SummaryWarning, WarningTally},
};
