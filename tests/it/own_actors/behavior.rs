//! What actors and clients can do. All delays are fixed, so each time follows from the rules.

use futures_util::future::join_all;
use parlor::sim::Specification;

use super::{echo, end, idle, model, ms, probes, report, tell_notes, told, violation};
use crate::support::check;

#[test]
fn an_actor_keeps_several_timers_and_can_cancel_one() {
    model!(Timers, |builder| {
        let start = |context: &super::Context<super::Probe>| {
            context.after(ms(30), |it, context| it.note(3, context));
            let doomed = context.after(ms(20), |it, context| it.note(2, context));
            context.after(ms(10), move |it, context| {
                it.note(1, context);
                doomed.cancel();
            });
        };
        let nodes = probes(builder, 1, start, echo);
        tell_notes(builder, nodes);
    });
    assert_eq!(end::<Timers>(""), "[[(1, 10), (3, 30)]]");
    assert_eq!(end::<Timers>("settle = '29ms'"), "[[(1, 10)]]");
    assert_eq!(
        end::<Timers>("duration = '20ms'\nsettle = '10ms'"),
        "[[(1, 10), (3, 30)]]"
    );
    let fault = |kind| {
        format!(
            "faults = [{{ kind = '{kind}', target = 'actors.node', at = '15ms', for = '85ms' }}]"
        )
    };
    assert_eq!(end::<Timers>(&fault("pause")), "[[(1, 10), (3, 100)]]");
    assert_eq!(end::<Timers>(&fault("crash")), "[[(1, 110), (3, 130)]]");
}

#[test]
fn a_canceled_timer_lets_go_at_once_of_what_it_holds() {
    model!(Held, |builder| {
        let start = |context: &super::Context<super::Probe>| {
            let (sender, receiver) = tokio::sync::oneshot::channel::<()>();
            let doomed = context.after(ms(900), move |_, _| drop(sender));
            context.after(ms(500), |_, _| ());
            context.after(ms(10), move |_, _| doomed.cancel());
            context.spawn(async move |context| {
                let _ = receiver.await;
                context.with(|it| it.note(1, context));
            });
        };
        let nodes = probes(builder, 1, start, echo);
        tell_notes(builder, nodes);
    });
    assert_eq!(end::<Held>(""), "[[(1, 10)]]");
}

#[test]
fn an_overdue_timer_waits_for_the_next_pause_and_for_the_requests_that_came_meanwhile() {
    model!(Late, |builder| {
        let start = |context: &super::Context<super::Probe>| {
            _ = context.after(ms(20), |it, context| it.note(1, context))
        };
        let nodes = probes(builder, 1, start, echo);
        builder.clients("users", async move |task| {
            task.call(nodes, 7).await.map(drop)
        });
        tell_notes(builder, nodes);
    });
    let scenario = "clients = [{ start = '15ms' }]
        faults = [
            { kind = 'pause', target = 'actors.node', at = '10ms', for = '40ms' },
            { kind = 'pause', target = 'actors.node', at = '50ms', for = '50ms' },
        ]";
    assert_eq!(end::<Late>(scenario), "[[(7, 100), (1, 100)]]");
}

#[test]
fn a_crash_loses_a_write_that_has_not_ended_and_tells_the_caller() {
    model!(Disk, |builder| {
        let nodes = probes(builder, 1, idle, |request, responder, context| {
            context.spawn(async move |context| {
                if request > 0 {
                    context.persist(request).await;
                }
                responder.reply(context.with(|it| it.recovered.unwrap_or(0)));
            });
        });
        let lines = told(builder);
        builder.clients("users", async move |task| {
            for request in [7, 8, 0] {
                let reply = task.call(nodes, request).await;
                lines
                    .borrow_mut()
                    .push(format!("{reply:?} at {:?}", task.now()));
                task.sleep(ms(if request == 8 { 100 } else { 0 })).await;
            }
            Ok(())
        });
    });
    let crash_at = |at| {
        end::<Disk>(&format!(
            "actors = [{{ sync = '10ms' }}]\nclients = [{{}}]
            faults = [{{ kind = 'crash', target = 'actors.node.0', at = '{at}', for = '1ms' }}]"
        ))
    };
    assert_eq!(
        crash_at("19ms"),
        "Ok(0) at 10ms, Err(Crashed) at 19ms, Ok(7) at 119ms"
    );
    assert_eq!(
        crash_at("21ms"),
        "Ok(0) at 10ms, Ok(0) at 20ms, Ok(8) at 120ms"
    );
}

#[test]
fn calls_can_be_joined_and_timed_out() {
    model!(Slow, |builder| {
        let nodes = probes(builder, 40, idle, |request, responder, context| {
            context.after(ms(request), move |_, _| responder.reply(request));
        });
        let lines = told(builder);
        builder.clients("users", async move |task| {
            let replies = join_all(
                (1..)
                    .zip(nodes.iter())
                    .map(|(time, to)| task.call(to, time)),
            )
            .await;
            let sum: u64 = replies.into_iter().flatten().sum();
            let late = task.timeout(ms(5), task.call(nodes, 50)).await;
            lines
                .borrow_mut()
                .push(format!("{sum} {late:?} {:?}", task.now()));
            Ok(())
        });
    });
    let scenario = "network.delay = '1ms'\nclients = [{}]";
    assert_eq!(end::<Slow>(scenario), "820 Err(TimedOut) 47ms");
}

model!(Ring, |builder| {
    let start = |context: &super::Context<super::Probe>| {
        context.after(ms(10), |_, context| {
            context
                .group()
                .iter()
                .for_each(|to| context.send(to, context.number() as u64));
        });
    };
    let nodes = probes(builder, 3, start, echo);
    tell_notes(builder, nodes);
});

#[test]
fn a_partition_has_sides_and_a_direction_and_spares_messages_to_oneself() {
    // For each node, who it heard from.
    let heard = |keys: &str| {
        let notes = end::<Ring>(&format!(
            "network.delay = '1ms'
            faults = [{{ kind = 'partition', target = 'actors.node.0', at = 0, for = '1s' {keys} }}]"
        ));
        let notes = notes.replace('(', "[").replace(')', "]");
        let notes: Vec<Vec<(u64, u64)>> = serde_json::from_str(&notes).unwrap();
        let senders = |(node, mut notes): (u64, Vec<(u64, u64)>)| {
            notes.sort_unstable();
            assert!(
                notes
                    .iter()
                    .all(|&(from, at)| at == 10 + u64::from(from != node))
            );
            String::from_iter(notes.iter().map(|(from, _)| from.to_string()))
        };
        Vec::from_iter((0..).zip(notes).map(senders))
    };
    assert_eq!(heard(""), ["0", "12", "12"]);
    assert_eq!(heard(", one_way = true"), ["012", "12", "12"]);
    assert_eq!(heard(", peer = 'actors.node.1'"), ["02", "12", "012"]);
    assert_eq!(
        heard(", peer = 'actors.node.1', one_way = true"),
        ["012", "12", "012"]
    );
}

#[test]
fn retries_to_a_replica_stay_with_it_and_those_to_a_group_do_not() {
    model!(Retried, |builder| {
        let (nodes, lines) = (probes(builder, 2, idle, echo), told(builder));
        builder.clients("users", async move |task| {
            let replies = [
                task.call(nodes.replica(0), 1).await,
                task.call(nodes, 2).await,
            ];
            lines.borrow_mut().push(format!("{replies:?}"));
            Ok(())
        });
    });
    let scenario = "clients = [{ retries = 1, route = 'round-robin' }]
        faults = [{ kind = 'crash', target = 'actors.node.0', at = 0, for = '1s' }]";
    assert_eq!(end::<Retried>(scenario), "[Err(Crashed), Ok(2)]");
}

#[test]
fn a_group_has_health_checks_only_if_asked_and_an_address_ignores_them() {
    model!(Checked, |builder| {
        let (nodes, lines) = (probes(builder, 2, idle, echo), told(builder));
        builder.clients("users", async move |task| {
            let replies = [
                task.call(nodes, 1).await,
                task.call(nodes.replica(0), 2).await,
            ];
            lines.borrow_mut().push(format!("{replies:?}"));
            Ok(())
        });
    });
    let scenario = "clients = [{ route = 'home', start = '7s' }]
        faults = [{ kind = 'crash', target = 'actors.node.0', at = 0, for = '9s' }]";
    assert_eq!(end::<Checked>(scenario), "[Err(Crashed), Err(Crashed)]");
    let checked = format!("{scenario}\nactors = [{{ health_check = true }}]");
    assert_eq!(end::<Checked>(&checked), "[Ok(1), Err(Crashed)]");
}

model!(Judged, |builder| {
    let nodes = probes(builder, 1, idle, echo);
    builder.invariant("few", move |world| {
        match world.actors(nodes).any(|(_, it)| it.notes.len() >= 3) {
            true => Err(format!("three at {:?}", world.now())),
            false => Ok(()),
        }
    });
    let (even, visits, took) = (
        builder.check("even"),
        builder.counter("visits"),
        builder.histogram("took"),
    );
    builder.clients("users", async move |task| {
        let number = task.call(nodes, task.number() as u64).await?;
        task.check(even, number % 2 == 0, || format!("{number} is odd"));
        task.count(visits, 2);
        task.time(took, ms(number));
        Ok(())
    });
});

const FIVE: &str = "clients = [{ count = 5, rate = '100/s', arrivals = 'even' }]";

#[test]
fn checks_name_their_task_and_a_broken_invariant_counts_once() {
    let report = report::<Judged>(FIVE);
    assert_eq!(
        violation(&report, "few"),
        ("actors.node.0", "three at 20ms")
    );
    assert_eq!(violation(&report, "even"), ("clients.users.1", "1 is odd"));
    let violations =
        ["few", "even", "no-panic"].map(|it| check(&report, it)["violations"].as_u64());
    assert_eq!(violations, [1, 2, 0].map(Some));
}

#[test]
fn own_metrics_count_in_windows_and_on_both_clocks() {
    for clock in ["virtual", "real"] {
        let metrics = &report::<Judged>(&format!("clock = '{clock}'\n{FIVE}"))["metrics"];
        assert_eq!(
            (&metrics["model.visits"], &metrics["model.took.mean"]),
            (&10.into(), &0.002.into())
        );
    }
    let report = report::<Judged>(&format!("windows.late = '25ms..1s'\n{FIVE}"));
    assert_eq!(report["metrics"]["windows.late.model.visits"], 4);
}

/// A counter that gives its old value.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Tickets(u64);

impl Specification for Tickets {
    type Operation = ();
    type Outcome = u64;

    fn apply(&mut self, (): &()) -> u64 {
        self.0 += 1;
        self.0
    }
}

#[test]
fn a_history_allows_for_unknown_outcomes_and_shows_a_conflict() {
    model!(Dispenser, |builder| {
        let nodes = probes(builder, 1, idle, |_, responder, context| {
            context.spawn(async move |context| {
                responder.reply(context.with(|it| it.notes.len() as u64))
            });
        });
        let history = builder.history("linearizable", Tickets(0));
        builder.clients("users", async move |task| {
            task.record(history, (), task.call(nodes, 0))
                .await
                .map(drop)
        });
    });
    let clients = "clients = [{ repeat = 30, think = '10ms', timeout = '5ms' }]";
    let lossy = report::<Dispenser>(&format!("network.loss = 0.2\n{clients}"));
    assert!(lossy["metrics"]["clients.users.failed"].as_u64() > Some(0));
    assert_eq!(lossy["outcome"], "passed");

    let crash = "faults = [{ kind = 'crash', target = 'actors.node', at = '15ms', for = '1ms' }]";
    let forgetful = report::<Dispenser>(&format!("{crash}\n{clients}"));
    let (task, message) = violation(&forgetful, "linearizable");
    assert_eq!(task, "clients.users.0");
    assert!(
        message.ends_with("clients.users.0, 20ms to 20ms: () gave 1"),
        "{message}"
    );
}

#[test]
fn messages_that_get_no_reply_are_counted_apart_from_calls() {
    model!(Chatty, |builder| {
        let nodes = probes(builder, 1, idle, echo);
        builder.clients("users", async move |task| {
            (0..3).for_each(|number| task.send(nodes, number));
            task.call(nodes, 9).await.map(drop)
        });
    });
    let report = report::<Chatty>("clients = [{ count = 2 }]");
    let count = |name| &report["metrics"][format!("clients.users.calls.node.{name}")];
    assert_eq!([count("posted"), count("sent")], [6, 2]);
}
