//! A model's mistakes are findings or errors, and never hangs.

use parlor::sim::{self, Builder, Context, Group, Model};

use super::{Probe, echo, idle, model, ms, probes, report, violation};

const ONE: &str = "clients = [{}]";

fn call_first(builder: &mut Builder, nodes: Group<Probe>) {
    builder.clients("users", async move |task| {
        task.call(nodes.replica(0), 0).await.map(drop)
    });
}

fn heartbeat(context: &Context<Probe>) {
    context.after(ms(50), |_, context| heartbeat(context));
}

#[test]
fn a_panic_names_its_task_and_place() {
    model!(Panics, |builder| {
        let nodes = probes(builder, 2, heartbeat, |request, _, _| {
            panic!("cannot take {request}")
        });
        call_first(builder, nodes);
    });
    let report = report::<Panics>(ONE);
    let (task, message) = violation(&report, "no-panic");
    assert_eq!(
        (task, &report["outcome"]),
        ("actors.node.0", &"failed".into())
    );
    assert!(
        message.starts_with("panicked at tests/it/own_actors/mistakes.rs:"),
        "{message}"
    );
    assert!(message.ends_with(": cannot take 0"), "{message}");
}

#[test]
fn a_panic_in_a_final_check_or_a_nested_with_is_a_finding_too() {
    model!(Final, |builder| {
        probes(builder, 1, idle, echo);
        builder.final_check("end", |_| panic!("oops"));
    });
    assert_eq!(violation(&report::<Final>(""), "no-panic").0, "model");
    model!(Nested, |builder| _ =
        probes(builder, 1, |context| context.with(|_| ()), echo));
    assert!(
        violation(&report::<Nested>(""), "no-panic")
            .1
            .contains("`with` is for spawned work")
    );
}

#[test]
fn a_deadlock_tells_who_waits_for_whom() {
    // Each asks the other before it replies, and keeps a second request until it has.
    model!(Mutual, |builder| {
        let nodes = probes(builder, 2, idle, |request, responder, context| {
            context.spawn(async move |context| {
                if request == 2 {
                    std::future::pending::<()>().await;
                }
                let other = context.peers().next().unwrap();
                responder.reply(context.call(other, request + 1).await.unwrap());
            });
        });
        call_first(builder, nodes);
    });
    let chain = "waits for actors.node.0, which waits for actors.node.1, which waits for actors.node.0: a deadlock";
    assert_eq!(
        violation(&report::<Mutual>(ONE), "no-deadlock"),
        ("clients.users.0", chain)
    );
}

#[test]
fn heartbeats_do_not_hide_a_call_that_is_never_answered() {
    model!(Mute, |builder| {
        let nodes = probes(builder, 1, heartbeat, |_, responder, _| drop(responder));
        call_first(builder, nodes);
    });
    let stuck = report::<Mute>(ONE);
    assert!(
        violation(&stuck, "no-deadlock")
            .1
            .starts_with("waits for actors.node.0, which never replies")
    );
    assert_eq!(
        report::<Mute>("clients = [{ timeout = '1m' }]")["outcome"],
        "passed"
    );
}

#[test]
fn endless_messages_at_one_instant_end_the_run() {
    model!(Endless, |builder| {
        probes(
            builder,
            1,
            |context| context.send(context.address(), 0),
            |_, _, context| context.send(context.address(), 0),
        );
    });
    assert_eq!(
        violation(&report::<Endless>(""), "time-advances").0,
        "actors.node.0"
    );
}

#[test]
fn awaiting_something_outside_the_simulation_is_named() {
    model!(Foreign, |builder| {
        probes(builder, 1, idle, echo);
        builder.clients("channel", async |_| std::future::pending().await);
        builder.clients("timer", async |_| {
            tokio::time::sleep(ms(1)).await;
            Ok(())
        });
        builder.clients("task", async |_| {
            tokio::spawn(async {}).await.unwrap();
            Ok(())
        });
    });
    for (crowd, check) in [
        ("channel", "no-deadlock"),
        ("timer", "no-panic"),
        ("task", "no-panic"),
    ] {
        let report = report::<Foreign>(&format!("clients = [{{ name = '{crowd}' }}]"));
        let (_, message) = violation(&report, check);
        assert!(message.contains("outside the simulation"), "{message}");
    }
}

#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
struct Quorum {
    need: usize,
}

impl Model for Quorum {
    const NAME: &str = "quorum";

    fn build(&self, builder: &mut Builder) {
        let nodes = probes(builder, 3, idle, echo);
        call_first(builder, nodes);
        if self.need > nodes.replicas() {
            builder.refuse("need", "there are not that many replicas");
        }
    }
}

#[track_caller]
fn assert_refused<M: Model>(scenario: &str, pieces: &[&str]) {
    let error = sim::run::<M>(scenario).unwrap_err().to_string();
    assert!(pieces.iter().all(|piece| error.contains(piece)), "{error}");
}

#[test]
fn a_scenario_that_does_not_fit_its_model_is_refused_at_its_line() {
    let partition = "[[faults]]\nkind = 'partition'\ntarget = 'actors.node.0'\nat = 0\nfor = '1s'";
    for (scenario, pieces) in [
        ("[model]\nneed = 4", [":2:", "not that many"]),
        ("[model]\nneeed = 1", [":2:", "`need`?"]),
        ("[model]\nneed = 'x'", [":2:", "whole number"]),
        ("[[actors]]\nname = 'nod'", [":2:", "`node`?"]),
        ("[[actors]]\nreplicas = 0", [":2:", "at least 1"]),
        ("[[clients]]\n[[clients]]", [":2:", "another table"]),
        ("[[clients]]\nname = 'usres'", [":2:", "`users`?"]),
        ("[[buyers]]", [":1:", "unknown key"]),
        (
            &format!("{partition}\npeer = 'actors.node.3'"),
            [":6:", "`actors.node.2`"],
        ),
    ] {
        assert_refused::<Quorum>(scenario, &pieces);
    }
}

#[test]
fn a_model_that_declares_wrongly_is_refused() {
    model!(Unmade, |builder| _ = builder.group::<Probe>("node", 1));
    assert_refused::<Unmade>("", &["`node`", "Builder::actors"]);
    model!(Twice, |builder| _ =
        [(); 2].map(|()| probes(builder, 1, idle, echo)));
    assert_refused::<Twice>("", &["`node`", "taken"]);
    model!(Reserved, |builder| _ = builder.check("deterministic"));
    assert_refused::<Reserved>("", &["`deterministic`", "taken"]);
    model!(Broken, |_| panic!("oops"));
    assert_refused::<Broken>("", &["the model panicked", "oops"]);
}

#[test]
fn a_scenario_that_runs_none_of_the_crowds_gets_a_warning() {
    let warns = |scenario| {
        report::<Quorum>(scenario)["warnings"]
            .to_string()
            .contains("no client")
    };
    assert!(warns("") && !warns(ONE));
}

#[test]
fn a_loop_of_waits_that_take_no_time_is_a_finding() {
    model!(Sleeps, |builder| {
        probes(builder, 1, idle, echo);
        builder.clients("users", async |task| {
            while task.now() <= ms(5) {
                task.sleep(ms(5).saturating_sub(task.now())).await;
            }
            Ok(())
        });
    });
    assert_eq!(
        violation(&report::<Sleeps>(ONE), "time-advances").0,
        "clients.users.0"
    );

    // Once the breaker is open, a call fails without leaving its caller.
    model!(Insists, |builder| {
        let nodes = probes(builder, 1, idle, |_, responder, _| responder.fail());
        builder.clients("users", async move |task| {
            while task.call(nodes, 0).await.is_err() {}
            Ok(())
        });
    });
    let report = report::<Insists>("clients = [{ breaker = { window = 2 } }]");
    assert_eq!(violation(&report, "time-advances").0, "clients.users.0");
}
