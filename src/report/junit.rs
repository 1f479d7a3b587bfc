//! Results as JUnit XML, which CI systems show as tests.

use std::fmt::Display;
use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::human::{Count, Counted};
use super::summary::verdicts::{examples, measured};
use super::text::Escaped;
use super::{
    CapacityReport, ComparisonReport, Outcome, Replay, Score, Status, Summary, SweepSummary, label,
};

/// What became of one test case.
enum CaseResult {
    Passed,
    Skipped(&'static str),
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
}

impl Summary<'_> {
    pub fn to_junit(&self) -> String {
        let (report, replay) = (self.report, &self.commands.replay);
        let mut suite = TestSuite::new(text(&report.scenario));
        suite.set_time(Duration::from_secs_f64(report.host.wall));
        for check in report.checks.iter().filter(|it| !it.is_absent) {
            let result = match check.status {
                Status::Passed => CaseResult::Passed,
                Status::Idle => CaseResult::Skipped("nothing to judge"),
                Status::Failed => {
                    let (violations, judged) =
                        (Counted(check.violations, "violation"), Count(check.judged));
                    let mut lines = vec![format!("{violations} in {judged} judged")];
                    lines.extend(examples(check).0.iter().flat_map(|it| it.lines()));
                    CaseResult::Failed(lines)
                }
            };
            add(&mut suite, "checks", &check.name, result, replay);
        }
        for it in &report.thresholds {
            let result =
                CaseResult::unless(it.status != Status::Failed, || measured(it, report).text);
            add(
                &mut suite,
                "thresholds",
                format_args!("{} {}", it.metric, it.bound),
                result,
                replay,
            );
        }
        document(
            &report.scenario,
            vec![suite],
            report.outcome != Outcome::Interrupted,
        )
    }
}

impl SweepSummary<'_> {
    pub fn to_junit(&self) -> String {
        let report = self.report;
        let suites = report.rows.iter().map(|row| {
            let mut suite = suite(&report.scenario, &row.vary);
            let replay = |seed: Option<u64>| {
                (self.command)("run", &row.vary, seed.unwrap_or(report.seeds.start))
            };
            add_scores(&mut suite, &row.scores, (row.seeds, false), replay);
            suite
        });
        document(&report.scenario, suites.collect(), report.complete)
    }
}

impl CapacityReport {
    /// Checks and thresholds are judged at the value that holds, or else at the nearest to that.
    pub fn to_junit(&self, command: Replay, again: &str) -> String {
        let suites = self.rows.iter().map(|row| {
            let mut suite = suite(&self.scenario, &row.vary);
            let result = CaseResult::unless(row.holds().is_some(), || row.answer());
            add(
                &mut suite,
                "limits",
                format_args!("some value of {} holds", self.key),
                result,
                again,
            );
            if let Some(probe) = row.holds().or(row.fails()) {
                let runs = &probe.runs;
                let replay = |seed: Option<u64>| {
                    command("run", &runs.vary, seed.unwrap_or(self.seeds.start))
                };
                add_scores(&mut suite, &runs.scores, (runs.seeds, probe.holds), replay);
            }
            suite.set_system_out(text(format_args!("{} {}", self.key, row.answer())));
            suite
        });
        document(&self.scenario, suites.collect(), self.complete)
    }
}

impl ComparisonReport {
    pub fn to_junit(&self, again: &str) -> String {
        let suites = self.sides.iter().enumerate().map(|(index, side)| {
            let mut suite = TestSuite::new(text(&side.label));
            for limit in self.limits.iter().filter(|it| it.side == index) {
                let result = CaseResult::unless(limit.holds, || self.grounds(limit));
                add(&mut suite, "limits", &limit.limit, result, again);
            }
            // A stored report is a yardstick, and not under test.
            if let Some(command) = &side.replay {
                let replay = |seed: Option<u64>| {
                    format!("{command} --seed {}", seed.unwrap_or(self.seeds.start))
                };
                add_scores(&mut suite, &side.scores, (side.runs, false), replay);
            }
            suite
        });
        let suites = suites.filter(|suite| suite.tests > 0);
        document("compare", suites.collect(), self.complete)
    }
}

fn suite(scenario: &str, vary: &[(String, String)]) -> TestSuite {
    TestSuite::new(match vary {
        [] => text(scenario),
        _ => text(format_args!("{scenario} with {}", label(vary))),
    })
}

/// `replay` is given the first seed that failed, if any did.
fn add_scores(
    suite: &mut TestSuite,
    scores: &[Score],
    (runs, is_tolerated): (u64, bool),
    replay: impl Fn(Option<u64>) -> String,
) {
    for score in scores {
        let how = || {
            format!(
                "failed in {} of {}",
                Count(score.failed),
                Counted(runs, "run")
            )
        };
        let result = CaseResult::unless(score.failed == 0 || is_tolerated, how);
        let class = if score.is_threshold {
            "thresholds"
        } else {
            "checks"
        };
        add(suite, class, &score.name, result, &replay(score.first_seed));
    }
}

fn add(suite: &mut TestSuite, class: &str, name: impl Display, result: CaseResult, replay: &str) {
    let replay = format!("Replay: {}", text(replay));
    let mut status = match result {
        CaseResult::Passed => TestCaseStatus::success(),
        CaseResult::Skipped(_) => TestCaseStatus::skipped(),
        CaseResult::Failed(_) => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    match result {
        CaseResult::Passed => {}
        CaseResult::Skipped(why) => _ = status.set_message(why),
        CaseResult::Failed(lines) => {
            let lines = Vec::from_iter(lines.iter().map(text));
            status.set_message(&lines[0]);
            status.set_description(format!("{}\n{replay}", lines.join("\n")));
        }
    }
    let mut case = TestCase::new(text(name), status);
    case.set_classname(format!("{}.{class}", suite.name.as_str()));
    case.set_system_out(replay);
    suite.add_test_case(case);
}

/// Work that was cut short gets a case with an error, or it could pass for green.
fn document(name: &str, mut suites: Vec<TestSuite>, is_complete: bool) -> String {
    if !is_complete {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message("it was cut short, so these results are partial");
        let mut suite = TestSuite::new(text(name));
        suite.add_test_case(TestCase::new("runs to its end", status));
        suites.push(suite);
    }
    let mut report = quick_junit::Report::new(text(name));
    report.add_test_suites(suites);
    report.to_string().expect("writing to memory cannot fail")
}

/// XML has no way to write these two, or control characters.
fn text(plain: impl Display) -> String {
    Escaped(plain)
        .to_string()
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
