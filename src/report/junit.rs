//! Results as JUnit XML, which CI systems show as tests.
//!
//! The command's verdict has the last word, so a file has a failure exactly when the exit code is 1.

use std::fmt::Display;
use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::human::{Count, Counted};
use super::summary::verdicts::{examples, measured};
use super::text::Escaped;
use super::verdict::{Conclusion, VerdictKind};
use super::{
    CapacityReport, CheapestReport, ComparisonReport, LimitStatus, Replay, Score, Status, Summary,
    SweepSummary, label,
};

const NOTHING_TO_JUDGE: &str = "nothing to judge";

/// What became of one test case.
enum CaseResult {
    Passed,
    /// With the reason why it has no part in the verdict.
    Skipped(String),
    /// With a line that says how, and any more.
    Failed(Vec<String>),
}

impl CaseResult {
    fn unless(holds: bool, why: impl FnOnce() -> String) -> Self {
        if holds {
            Self::Passed
        } else {
            Self::Failed(vec![why()])
        }
    }

    fn of_score(score: &Score, runs: u64) -> Self {
        if score.failed > 0 {
            let failed = Count(score.failed);
            let runs = Counted(runs, "run");
            Self::Failed(vec![format!("failed in {failed} of {runs}")])
        } else if score.idle == runs {
            Self::Skipped(NOTHING_TO_JUDGE.to_owned())
        } else {
            Self::Passed
        }
    }

    /// Turns a failure into a skip, for a case whose failure does not fail the command.
    fn tolerated(self) -> Self {
        match self {
            Self::Failed(lines) => {
                Self::Skipped(format!("{}, which does not decide the verdict", lines[0]))
            }
            other => other,
        }
    }
}

/// The XML of one command, as it is put together.
struct JunitFile {
    name: String,
    verdict: Conclusion,
    suites: Vec<TestSuite>,
}

impl JunitFile {
    fn new(name: &str, verdict: Conclusion) -> Self {
        Self {
            name: text(name),
            verdict,
            suites: Vec::new(),
        }
    }

    fn begin_suite(&mut self, name: &str, vary: &[(String, String)]) -> &mut TestSuite {
        self.suites.push(TestSuite::new(match vary {
            [] => text(name),
            _ => text(format_args!("{name} with {}", label(vary))),
        }));
        self.last_suite()
    }

    fn last_suite(&mut self) -> &mut TestSuite {
        self.suites.last_mut().expect("a suite has begun")
    }

    fn add(&mut self, class: &str, name: impl Display, result: CaseResult, replay: &str) {
        let (result, failure_kind) = match self.verdict.kind {
            VerdictKind::Failed | VerdictKind::Undecided => (result, NonSuccessKind::Failure),
            VerdictKind::Interrupted => (result, NonSuccessKind::Error),
            VerdictKind::Passed | VerdictKind::Compared | VerdictKind::Explained => {
                (result.tolerated(), NonSuccessKind::Failure)
            }
        };
        let replay = format!("Replay: {}", text(replay));
        let status = match result {
            CaseResult::Passed => TestCaseStatus::success(),
            CaseResult::Skipped(why) => {
                let mut status = TestCaseStatus::skipped();
                status.set_message(text(why));
                status
            }
            CaseResult::Failed(lines) => {
                let lines = Vec::from_iter(lines.iter().map(text));
                let mut status = TestCaseStatus::non_success(failure_kind);
                status.set_message(&lines[0]);
                status.set_description(format!("{}\n{replay}", lines.join("\n")));
                status
            }
        };
        let suite = self.last_suite();
        let mut case = TestCase::new(text(name), status);
        case.set_classname(format!("{}.{class}", suite.name.as_str()));
        case.set_system_out(replay);
        suite.add_test_case(case);
    }

    fn add_score(&mut self, score: &Score, result: CaseResult, replay: &str) {
        let class = if score.is_threshold {
            "thresholds"
        } else {
            "checks"
        };
        self.add(class, &score.name, result, replay);
    }

    /// `again` is the shell command that repeats all the work.
    fn finish(mut self, warnings: &[impl Display], again: &str) -> String {
        self.suites.retain(|suite| suite.tests > 0);
        let has_failure = self.suites.iter().any(|suite| suite.failures > 0);
        // The verdict gets a case of its own where the others do not tell it.
        let own_case = match self.verdict.kind {
            VerdictKind::Interrupted => {
                let why = "it was cut short, so these results are partial".to_owned();
                Some(("runs to its end", CaseResult::Failed(vec![why])))
            }
            VerdictKind::Failed | VerdictKind::Undecided if !has_failure => {
                let why = self.verdict.grounds.clone();
                Some(("passes", CaseResult::Failed(vec![why])))
            }
            _ if self.suites.is_empty() => Some(("runs to its end", CaseResult::Passed)),
            _ => None,
        };
        if let Some((name, result)) = own_case {
            self.suites.push(TestSuite::new(self.name.clone()));
            self.add("verdict", name, result, again);
        }
        if !warnings.is_empty() {
            let lines = (warnings.iter()).map(|warning| format!("warning: {}", text(warning)));
            self.suites[0].set_system_err(Vec::from_iter(lines).join("\n"));
        }
        let mut report = quick_junit::Report::new(self.name);
        report.add_test_suites(self.suites);
        report.to_string().expect("writing to memory cannot fail")
    }
}

impl Summary<'_> {
    pub fn to_junit(&self) -> String {
        let report = self.report;
        let replay = &self.commands.replay;
        let mut file = JunitFile::new(&report.scenario, report.verdict());
        let suite = file.begin_suite(&report.scenario, &[]);
        suite.set_time(Duration::from_secs_f64(report.host.wall));
        for check in report.checks.iter().filter(|check| !check.is_absent) {
            let result = match check.status {
                Status::Passed => CaseResult::Passed,
                Status::Idle => CaseResult::Skipped(NOTHING_TO_JUDGE.to_owned()),
                Status::Failed | Status::Undecided => {
                    let violations = Counted(check.violations, "violation");
                    let mut lines = vec![format!("{violations} in {} judged", Count(check.judged))];
                    let (shown, _) = examples(check);
                    lines.extend(shown.iter().flat_map(|example| example.lines()));
                    CaseResult::Failed(lines)
                }
            };
            file.add("checks", &check.name, result, replay);
        }
        for threshold in &report.thresholds {
            let holds = threshold.status != Status::Failed;
            let result = CaseResult::unless(holds, || measured(threshold, report).text);
            file.add("thresholds", threshold.name(), result, replay);
        }
        file.finish(&report.warnings, replay)
    }
}

impl SweepSummary<'_> {
    pub fn to_junit(&self, again: &str) -> String {
        let report = self.report;
        let mut file = JunitFile::new(&report.scenario, report.verdict());
        for row in &report.rows {
            file.begin_suite(&report.scenario, &row.vary);
            for score in &row.scores {
                let seed = score.first_seed.unwrap_or(report.seeds.start);
                let replay = (self.command)("run", &row.vary, seed);
                file.add_score(score, CaseResult::of_score(score, row.seeds), &replay);
            }
        }
        file.finish(&report.warnings(), again)
    }
}

impl CapacityReport {
    /// Checks and thresholds are judged at the value that holds, or else at the nearest to that.
    pub fn to_junit(&self, command: Replay, again: &str) -> String {
        let mut file = JunitFile::new(&self.scenario, self.verdict());
        for row in &self.rows {
            let suite = file.begin_suite(&self.scenario, &row.vary);
            suite.set_system_out(text(format_args!("{} {}", self.key, row.answer())));
            let result = CaseResult::unless(row.holds().is_some(), || row.answer());
            let name = format!("some value of {} holds", self.key);
            file.add("limits", name, result, again);
            let Some(tried) = row.holds().or(row.fails()) else {
                continue;
            };
            for score in &tried.runs.scores {
                let result = match CaseResult::of_score(score, tried.runs.seeds) {
                    // `--pass` allows for these.
                    CaseResult::Failed(_) if tried.holds => CaseResult::Passed,
                    result => result,
                };
                let seed = score.first_seed.unwrap_or(self.seeds.start);
                file.add_score(score, result, &command("run", &tried.runs.vary, seed));
            }
        }
        file.finish(&self.warnings(), again)
    }
}

impl CheapestReport {
    pub fn to_junit(&self, again: &str) -> String {
        let mut file = JunitFile::new(&self.scenario, self.verdict());
        for row in &self.rows {
            file.begin_suite(&self.scenario, &row.vary)
                .set_system_out(text(row.answer()));
            file.add(
                "limits",
                "some set-up holds",
                CaseResult::unless(row.holds, || row.answer()),
                again,
            );
        }
        file.finish(&self.warnings(), again)
    }
}

impl ComparisonReport {
    pub fn to_junit(&self, again: &str) -> String {
        let mut file = JunitFile::new("compare", self.verdict());
        for (index, side) in self.sides.iter().enumerate() {
            file.begin_suite(&side.label, &[]);
            for limit in self.limits.iter().filter(|limit| limit.side == index) {
                let holds = limit.status == LimitStatus::Held;
                let result = CaseResult::unless(holds, || self.grounds(limit));
                file.add("limits", &limit.limit, result, again);
            }
            if index > 0 && !self.limits.is_empty() {
                let result = match &side.regressions[..] {
                    [] => CaseResult::Passed,
                    all => CaseResult::Failed(all.iter().map(ToString::to_string).collect()),
                };
                file.add("limits", "fails no more than the baseline", result, again);
            }
            // A check or threshold counts only against the baseline's, in the case above.
            for score in &side.scores {
                let seed = score.first_seed.unwrap_or(self.seeds.start);
                let replay = match &side.replay {
                    Some(command) => format!("{command} --seed {seed}"),
                    None => again.to_owned(),
                };
                let result = CaseResult::of_score(score, side.runs).tolerated();
                file.add_score(score, result, &replay);
            }
        }
        file.finish(&self.warnings(), again)
    }
}

/// XML has no way to write these two, or control characters.
fn text(plain: impl Display) -> String {
    Escaped(plain)
        .to_string()
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
