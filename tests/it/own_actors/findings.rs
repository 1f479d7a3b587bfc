//! Runs that do not end, and histories that cannot be judged.

use std::time::Duration;

use parlor::Status;
use parlor::sim::{self, Failure, Specification};

use super::model;

#[test]
fn a_run_that_does_not_end_is_a_finding_and_its_limit_can_be_raised() {
    // The model has no actors at all.
    model!(Insomniac, |builder| {
        builder.clients("users", async move |task| {
            for _ in 0..5000 {
                task.sleep(Duration::from_secs(1)).await;
            }
            Ok(())
        });
    });
    let report = sim::run::<Insomniac>("max_events = 1000\nclients = [{}]").unwrap();
    let violation = &report.check("run-ends").unwrap().examples[0];
    assert_eq!(
        (&*violation.task, violation.at),
        ("clients.users.0", 1000.0)
    );
    assert!(violation.message.contains("`max_events`") && !report.passed());
    assert!(
        sim::run::<Insomniac>("max_events = 6000\nclients = [{ repeat = 3 }]")
            .unwrap()
            .passed()
    );
}

/// A list that values are added to. A read gives it whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct List(Vec<usize>);

impl Specification for List {
    type Operation = Option<usize>;
    type Outcome = Vec<usize>;

    fn apply(&mut self, added: &Option<usize>) -> Vec<usize> {
        self.0.extend(*added);
        added.map_or_else(|| self.0.clone(), |_| Vec::new())
    }

    fn key(_: &Option<usize>) -> u64 {
        7
    }
}

#[test]
fn a_search_that_gives_up_is_undecided_until_it_gets_more_steps() {
    // Eight additions overlap, and only the read that follows them tells their order.
    model!(Crowded, |builder| {
        let history = builder.history("linearizable", List::default());
        builder.clients("users", async move |task| {
            let addition = async {
                task.sleep(Duration::from_millis(10 + task.number() as u64))
                    .await;
                Ok::<_, Failure>(Vec::new())
            };
            task.record(history, Some(task.number()), addition).await?;
            if task.number() == 7 {
                task.record(history, None, async {
                    Ok::<_, Failure>((0..8).rev().collect())
                })
                .await?;
            }
            Ok(())
        });
    });
    let report = sim::run::<Crowded>("max_search_steps = 1\nclients = [{ count = 8 }]").unwrap();
    let check = report.check("linearizable").unwrap();
    assert_eq!(
        (check.status, check.violations, report.passed()),
        (Status::Undecided, 0, false)
    );
    assert!(check.examples[0].message.contains("key 7"));
    assert!(report.to_json().contains(r#""outcome": "undecided""#));
    assert!(
        sim::run::<Crowded>("clients = [{ count = 8 }]")
            .unwrap()
            .passed()
    );
}

#[test]
fn a_history_without_any_outcome_has_nothing_to_judge() {
    model!(Unanswered, |builder| {
        let history = builder.history("linearizable", List::default());
        builder.clients("users", async move |task| {
            task.record(history, None, async { Err(Failure::TimedOut) })
                .await
                .map(drop)
        });
    });
    let report = sim::run::<Unanswered>("clients = [{ count = 3 }]").unwrap();
    assert_eq!(report.check("linearizable").unwrap().status, Status::Idle);
}

#[test]
fn a_witness_has_real_lines_in_a_panic_and_in_the_shrunk_file() {
    model!(Liar, |builder| {
        let history = builder.history("linearizable", List::default());
        builder.clients("users", async move |task| {
            task.record(history, None, async { Ok::<_, Failure>(vec![1]) })
                .await
                .map(drop)
        });
    });
    let panic =
        std::panic::catch_unwind(|| sim::sweep::<Liar>("clients = [{}]", 0..1)).unwrap_err();
    let message = panic.downcast_ref::<String>().unwrap();
    assert!(!message.contains("\\n"), "{message}");
    assert!(
        message.contains("\n    clients.users.0, ")
            && message.contains("\n#     clients.users.0, "),
        "{message}"
    );
}
