//! Splits, wipes, silent crashes, wrong clocks and nemeses.

use std::time::Duration;

use parlor::Status;
use parlor::sim::{self, Actor, Context, Failure, Fault, Model, Responder};
use serde_json::{Value, json};

use super::{model, ms, probes};

#[track_caller]
fn passes<M: Model>(scenario: &str) -> Value {
    let report = sim::run_with_seed::<M>(scenario, 1).unwrap();
    assert!(report.passed(), "{:?}", Vec::from_iter(report.checks()));
    serde_json::from_str(&report.to_json()).unwrap()
}

#[test]
fn a_split_parts_a_group_but_not_its_clients() {
    // A node passes a request on to the node that it names, and replies 1 if that answers.
    model!(Relay, |builder| {
        let nodes = probes(
            builder,
            3,
            |_| (),
            |next, responder, context| {
                context.spawn(async move |context| match next {
                    0..3 => responder.reply(
                        context
                            .call(context.group().replica(next as usize), 9)
                            .await
                            .map_or(0, |_| 1),
                    ),
                    _ => responder.reply(1),
                });
            },
        );
        builder.clients("users", async move |task| {
            for (from, to, is_reached) in [(0, 1, 1), (1, 0, 1), (0, 2, 0), (2, 1, 0)] {
                assert_eq!(
                    task.call(nodes.replica(from), to).await,
                    Ok(is_reached),
                    "{from} to {to}"
                );
            }
            task.sleep(ms(1000)).await;
            assert_eq!(task.call(nodes.replica(0), 2).await, Ok(1));
            Ok(())
        });
    });
    passes::<Relay>(
        "actors = [{ timeout = '10ms' }]
        clients = [{}]
        faults = [{ kind = 'split', target = ['actors.node.0', 'actors.node.1'], at = 0, for = '1s' }]",
    );
    let error = sim::run::<Relay>(
        "clients = [{}]\nfaults = [{ kind = 'split', target = 'actors.node', pick = 1, at = 0, for = '1s' }]",
    );
    let error = error.unwrap_err().to_string();
    assert!(
        error.contains("would wait forever for a message lost to a split"),
        "{error}"
    );
}

#[test]
fn checks_see_the_disk_of_a_crashed_actor_until_it_is_wiped() {
    model!(Saver, |builder| {
        let nodes = probes(builder, 1, |context| drop(context.persist(7)), |_, _, _| ());
        builder.nemesis("looks", async move |nemesis| {
            let on_disk =
                || Vec::from_iter(nemesis.world().persisted(nodes).map(|(_, value)| *value));
            assert!(on_disk().is_empty(), "the write is under way");
            nemesis.sleep(ms(150)).await;
            assert_eq!(
                (nemesis.world().actors(nodes).count(), on_disk()),
                (0, vec![7])
            );
            nemesis.sleep(ms(100)).await;
            assert!(
                on_disk().is_empty(),
                "a wipe works on an actor that is down"
            );
        });
        builder.final_check("is-new", move |world| {
            match world.actors(nodes).next().unwrap().1.recovered {
                None => Ok(()),
                Some(value) => Err(format!("it has recovered {value}")),
            }
        });
    });
    passes::<Saver>(
        "nemeses = [{ until = '1s' }]
        faults = [
            { kind = 'crash', target = 'actors.node', at = '100ms', for = '200ms' },
            { kind = 'crash', target = 'actors.node', at = '200ms', for = 0, wipe = true },
        ]",
    );
}

#[test]
fn a_silent_crash_is_heard_only_as_a_timeout_and_a_slow_fault_stretches_a_sync() {
    model!(Store, |builder| {
        let nodes = probes(
            builder,
            1,
            |_| (),
            |value, responder, context| {
                let saved = context.persist(value);
                context.spawn(async move |_| {
                    saved.await;
                    responder.reply(value);
                });
            },
        );
        builder.clients("users", async move |task| {
            assert_eq!((task.call(nodes, 1).await, task.now()), (Ok(1), ms(30)));
            // The crash comes in the middle of the first of these, and is still on for the second.
            assert_eq!(
                (task.call(nodes, 2).await, task.now()),
                (Err(Failure::TimedOut), ms(130))
            );
            assert_eq!(
                (task.call(nodes, 3).await, task.now()),
                (Err(Failure::TimedOut), ms(230))
            );
            Ok(())
        });
    });
    let report = passes::<Store>(
        "actors = [{ sync = '10ms' }]
        clients = [{ timeout = '100ms' }]
        faults = [
            { kind = 'slow', target = 'actors.node', factor = 3, at = 0, for = '1s' },
            { kind = 'crash', target = 'actors.node', silent = true, at = '40ms', for = '1s' },
        ]",
    );
    assert!(!report["warnings"].to_string().contains("slows nothing"));
}

#[test]
fn a_wrong_clock_moves_the_timers_that_are_set() {
    // The timer is for 1 s by the node's clock, and the node notes what that clock then reads.
    model!(Sleeper, |builder| {
        let nodes = probes(
            builder,
            1,
            |context| {
                context.after(ms(1000), |node, context| node.note(0, context));
            },
            |_, _, _| (),
        );
        let fired = builder.counter("fired");
        builder.nemesis("looks", async move |nemesis| {
            let reading = nemesis
                .wait_for(|world| Some(world.actors(nodes).next()?.1.notes.first()?.1))
                .await;
            assert!(reading >= 1000);
            nemesis.count(fired, nemesis.now().as_millis() as u64);
        });
    });
    for (keys, fires_at) in [
        ("factor = 2, at = '200ms', for = '5s'", 600),
        ("factor = 0.5, at = 0, for = '1s'", 1500),
        ("offset = '300ms', at = '200ms', for = '5s'", 700),
        ("offset = '300ms', at = '200ms', for = '100ms'", 1000),
        ("offset = '2s', at = '200ms', for = '100ms'", 200),
        ("offset = '-300ms', at = '200ms', for = '5s'", 1300),
    ] {
        let scenario = format!(
            "nemeses = [{{ until = '3s' }}]\nfaults = [{{ kind = 'clock', target = 'actors.node', {keys} }}]"
        );
        assert_eq!(
            passes::<Sleeper>(&scenario)["metrics"]["model.fired"],
            fires_at,
            "{keys}"
        );
    }
}

/// Grants a lease for a second at a time.
struct Grantor {
    free_from: Duration,
}

impl Actor for Grantor {
    type Request = ();
    type Reply = bool;
    type Durable = ();

    fn handle(&mut self, _: (), responder: Responder<bool>, context: &Context<Self>) {
        let is_free = context.now() >= self.free_from;
        if is_free {
            self.free_from = context.now() + ms(1000);
        }
        responder.reply(is_free);
    }
}

/// Asks for the lease again and again. It counts the second from before it asked, so it lets go in time.
struct Tenant {
    grantor: sim::Group<Grantor>,
    has_lease: bool,
}

impl Actor for Tenant {
    type Request = ();
    type Reply = ();
    type Durable = ();

    fn start(&mut self, context: &Context<Self>) {
        let grantor = self.grantor;
        context.spawn(async move |context| {
            loop {
                let ends = context.now() + ms(1000);
                if context.call(grantor, ()).await == Ok(true) {
                    context.with(|tenant| tenant.has_lease = true);
                    context.sleep(ends - context.now()).await;
                    context.with(|tenant| tenant.has_lease = false);
                }
                context.sleep(ms(context.random(5..20))).await;
            }
        });
    }

    fn handle(&mut self, _: (), _: Responder<()>, _: &Context<Self>) {}
}

#[test]
fn a_lease_holds_with_true_clocks_and_breaks_under_drift() {
    model!(Lease, |builder| {
        let (grantor, tenants) = (builder.group("grantor", 1), builder.group("tenants", 2));
        builder.actors(grantor, |_, _| Grantor { free_from: ms(0) });
        builder.actors(tenants, move |_, _| Tenant {
            grantor,
            has_lease: false,
        });
        builder.invariant("one-tenant", move |world| {
            match world
                .actors(tenants)
                .filter(|(_, tenant)| tenant.has_lease)
                .count()
            {
                0 | 1 => Ok(()),
                _ => Err("both have the lease".to_owned()),
            }
        });
    });
    let status = |fault: &str, seed| {
        let scenario = format!("duration = '5s'\nnetwork.delay = '1ms..3ms'\nfaults = [{fault}]");
        sim::run_with_seed::<Lease>(&scenario, seed)
            .unwrap()
            .check("one-tenant")
            .unwrap()
            .status
    };
    for seed in 0..10 {
        assert_eq!(status("", seed), Status::Passed);
        for (target, factor, expected) in [
            ("tenants", 0.9, Status::Failed),
            ("grantor", 1.1, Status::Failed),
            ("tenants", 1.1, Status::Passed),
        ] {
            let drift = format!(
                "{{ kind = 'clock', target = 'actors.{target}', factor = {factor}, at = 0, for = '5s' }}"
            );
            assert_eq!(status(&drift, seed), expected, "{drift}");
        }
    }
}

#[test]
fn a_nemesis_strikes_before_a_message_of_the_event_arrives_and_is_healed_at_its_end() {
    model!(Gossip, |builder| {
        let nodes = probes(
            builder,
            2,
            |_| (),
            |_, responder, context| {
                context
                    .peers()
                    .filter(|_| context.number() == 0)
                    .for_each(|peer| context.send(peer, 5));
                responder.reply(0);
            },
        );
        builder.clients("users", async move |task| {
            task.sleep(ms(400)).await;
            task.call(nodes.replica(0), 1).await.map(drop)
        });
        builder.nemesis("cuts", async move |nemesis| {
            nemesis
                .wait_until(|world| world.actors(nodes).any(|(_, node)| !node.notes.is_empty()))
                .await;
            nemesis.begin(
                Fault::partition(nodes.replica(0))
                    .peer(nodes.replica(1))
                    .one_way(),
            );
        });
        builder.final_check("hears-once", move |world| {
            match &world.actors(nodes).nth(1).unwrap().1.notes[..] {
                [(5, 800)] => Ok(()),
                notes => Err(format!("{notes:?}")),
            }
        });
    });
    let report = passes::<Gossip>("clients = [{ repeat = 2 }]\nnemeses = [{ until = '600ms' }]");
    let fault = json!({
        "kind": "partition", "target": "actors.node.0", "peer": "actors.node.1", "one_way": true,
        "at": 0.4, "for": 0.2, "nemesis": "cuts",
    });
    assert_eq!(report["faults"], json!([fault]));
    assert!(
        !sim::run::<Gossip>("clients = [{ repeat = 2 }]")
            .unwrap()
            .passed()
    );
    let error = sim::run::<Gossip>("nemeses = [{ name = 'cut', until = '1s' }]").unwrap_err();
    assert!(error.to_string().contains("`cuts`"), "{error}");
}
