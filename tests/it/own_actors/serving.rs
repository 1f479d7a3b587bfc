//! How an actor serves: kinds of request, workers, errors and long polls. All delays are fixed.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use parlor::sim::{self, Actor, Builder, Context, Delay, Group, Responder, Task};

use super::{echo, end, idle, model, ms, probes, report, tell_notes, told, violation};

#[derive(Debug, Clone, Hash)]
enum Request {
    Get,
    Put(u64),
    Watch,
}

/// A write takes 30 ms, and ends every watch.
struct Cell {
    value: u64,
    write: Delay,
    watchers: Vec<Responder<u64>>,
}

impl Actor for Cell {
    type Request = Request;
    type Reply = u64;
    type Durable = ();

    const KINDS: &[&str] = &["get", "put"];

    fn kind(request: &Request) -> usize {
        match request {
            Request::Put(99) => 2,
            _ => usize::from(matches!(request, Request::Put(_))),
        }
    }

    fn service_time(&self, request: &Request) -> Option<&Delay> {
        assert!(!matches!(request, Request::Put(13)), "unlucky");
        matches!(request, Request::Put(_)).then_some(&self.write)
    }

    fn is_long_poll(request: &Request) -> bool {
        matches!(request, Request::Watch)
    }

    fn handle(&mut self, request: Request, responder: Responder<u64>, _: &Context<Self>) {
        match request {
            Request::Get => responder.reply(self.value),
            Request::Put(value) => {
                self.value = value;
                self.watchers
                    .drain(..)
                    .chain([responder])
                    .for_each(|it| it.reply(value));
            }
            Request::Watch => self.watchers.push(responder),
        }
    }
}

fn cell(builder: &mut Builder) -> Group<Cell> {
    let cell = builder.group("cell", 1);
    builder.actors(cell, |_, _| Cell {
        value: 0,
        write: ms(30).into(),
        watchers: Vec::new(),
    });
    cell
}

/// Makes these calls at once, and tells how and when each ends.
async fn all<A: Actor>(task: &Task, to: Group<A>, requests: Vec<A::Request>) -> Vec<String> {
    let call = async |request| {
        let reply = task.call(to, request).await;
        format!("{reply:?} at {:?}", task.now())
    };
    join_all(requests.into_iter().map(call)).await
}

#[test]
fn each_kind_of_request_has_its_own_service_time_and_metrics() {
    model!(Kinds, |builder| {
        let cell = cell(builder);
        builder.clients("users", async move |task| {
            task.call(cell, Request::Put(1)).await?;
            task.call(cell, Request::Get).await?;
            task.send(cell, Request::Put(2));
            task.call(cell, Request::Get).await.map(drop)
        });
    });
    let report = report::<Kinds>(
        "actors = [{ service = '2ms' }]\nclients = [{}]\nthresholds.actors.cell.get.within.2ms = '> 0'",
    );
    for (metric, value) in [
        ("put.sent", 1.0),
        ("put.posted", 1.0),
        ("put.latency.max", 0.03),
        ("get.ok", 2.0),
        ("get.latency.max", 0.032),
        ("get.within.2ms", 0.5),
        ("requests", 4.0),
    ] {
        assert_eq!(
            report["metrics"][format!("actors.cell.{metric}")].as_f64(),
            Some(value),
            "{metric}"
        );
    }
}

#[test]
fn mistakes_about_kinds_and_service_times_are_findings() {
    model!(Wrong, |builder| {
        let cell = cell(builder);
        for (name, value) in [("unlucky", 13), ("unknown", 99)] {
            builder.clients(name, async move |task| {
                task.call(cell, Request::Put(value)).await.map(drop)
            });
        }
    });
    for (crowd, task, words) in [
        ("unlucky", "actors.cell.0", "unlucky"),
        ("unknown", "clients.unknown.0", "past the end of `KINDS`"),
    ] {
        let report = report::<Wrong>(&format!("clients = [{{ name = '{crowd}' }}]"));
        let found = violation(&report, "no-panic");
        assert!(found.0 == task && found.1.contains(words), "{found:?}");
    }

    struct Waiter;
    impl Actor for Waiter {
        type Request = ();
        type Reply = ();
        type Durable = ();
        const KINDS: &[&str] = &["get", "wait"];
        fn handle(&mut self, (): (), _: Responder<()>, _: &Context<Self>) {}
    }
    model!(Named, |builder| _ = builder.group::<Waiter>("waiter", 1));
    let error = sim::run::<Named>("").unwrap_err().to_string();
    assert!(error.contains("cannot name requests `wait`"), "{error}");
}

#[test]
fn a_long_poll_outlasts_timeouts_and_a_crash_and_counts_for_nothing() {
    model!(Watched, |builder| {
        let (cell, lines) = (cell(builder), told(builder));
        builder.clients("users", async move |task| {
            let put = async {
                task.sleep(ms(500)).await;
                task.call(cell, Request::Put(7)).await
            };
            let (watched, put) =
                futures_util::future::join(all(task, cell, vec![Request::Watch]), put).await;
            lines.borrow_mut().extend(watched);
            put.map(drop)
        });
    });
    let scenario = "actors = [{ service = '1h', mailbox = 0, when_full = 'reject' }]
        clients = [{ timeout = '40ms' }]
        faults = [{ kind = 'crash', target = 'actors.cell', at = '100ms', for = '50ms' }]";
    assert_eq!(end::<Watched>(scenario), "Ok(7) at 530ms");
    let metrics = &report::<Watched>(scenario)["metrics"];
    for (metric, value) in [
        ("actors.cell.requests", 1),
        ("clients.users.sent", 1),
        ("actors.cell.wasted", 0),
    ] {
        assert_eq!(metrics[metric], value, "{metric}");
    }
}

#[test]
fn a_long_poll_that_has_no_news_gives_up() {
    model!(Quiet, |builder| {
        let (cell, lines) = (cell(builder), told(builder));
        builder.clients("users", async move |task| {
            let replies = all(task, cell, vec![Request::Watch]).await;
            lines.borrow_mut().extend(replies);
            Ok(())
        });
    });
    // Twelve timeouts that double from a second are the first to fill an hour.
    assert_eq!(
        end::<Quiet>("clients = [{ timeout = '1s' }]"),
        "Err(TimedOut) at 4095s"
    );
}

#[test]
fn blocking_work_keeps_its_worker_and_other_work_needs_one() {
    model!(Pool, |builder| {
        let nodes = probes(builder, 1, idle, |request, responder, context| {
            let work = async move |context: &Context<_>| {
                context.sleep(ms(100)).await;
                context.work(ms(10)).await;
                responder.reply(request);
            };
            match request {
                0 => context.spawn(work),
                _ => context.spawn_blocking(work),
            }
            // There is no second worker to keep.
            if request == 2 {
                context.spawn_blocking(async |context| context.sleep(ms(5000)).await);
            }
        });
        let lines = told(builder);
        builder.clients("users", async move |task| {
            for request in [0, 1, 2] {
                let replies = all(task, nodes, vec![request; 2]).await;
                lines.borrow_mut().extend(replies);
            }
            Ok(())
        });
    });
    assert_eq!(
        end::<Pool>("actors = [{ service = '1ms' }]\nclients = [{}]"),
        "Ok(0) at 111ms, Ok(0) at 121ms, Ok(1) at 232ms, Ok(1) at 343ms, Ok(2) at 454ms, Ok(2) at 565ms"
    );
}

#[test]
fn an_idle_timer_waits_for_the_mailbox_and_the_workers() {
    model!(Chores, |builder| {
        let start = |context: &Context<super::Probe>| {
            context.when_idle(ms(15), |it, context| it.note(100, context));
            context.after(ms(15), |it, context| it.note(200, context));
            context.when_idle(ms(90), |it, context| it.note(300, context));
        };
        let nodes = probes(builder, 1, start, |request, _, context| {
            context.spawn_blocking(async move |context| context.sleep(ms(request)).await);
        });
        builder.clients("users", async move |task| {
            [0, 0, 7]
                .into_iter()
                .for_each(|request| task.send(nodes, request));
            Ok(())
        });
        tell_notes(builder, nodes);
    });
    assert_eq!(
        end::<Chores>("actors = [{ service = '10ms' }]\nclients = [{}]"),
        "[[(0, 10), (200, 15), (0, 20), (7, 30), (100, 37), (300, 90)]]"
    );
}

#[test]
fn an_error_is_retried_and_then_told() {
    model!(Flaky, |builder| {
        let nodes = probes(builder, 1, idle, |needed, responder, _| {
            let (attempt, caller) = (responder.attempt().into(), responder.caller() as u64);
            match needed > attempt {
                true => responder.fail(),
                false => responder.reply(10 * attempt + caller),
            }
        });
        let lines = told(builder);
        builder.clients("users", async move |task| {
            if task.number() == 4 {
                let replies = all(task, nodes, vec![2, 9]).await;
                lines.borrow_mut().extend(replies);
            }
            Ok(())
        });
    });
    let scenario = "clients = [{ count = 5, retries = 2, backoff = '5ms' }]";
    assert_eq!(
        end::<Flaky>(scenario),
        "Ok(24) at 5ms, Err(Errored) at 15ms"
    );
    assert_eq!(
        report::<Flaky>(scenario)["metrics"]["actors.node.errors"],
        4
    );
}

#[test]
fn a_retry_stays_with_a_chosen_replica_unless_any_will_do() {
    model!(Pinned, |builder| {
        let nodes = probes(builder, 2, idle, |_, responder, context| {
            match responder.attempt() {
                1 => responder.fail(),
                _ => responder.reply(context.number() as u64),
            }
        });
        let lines = told(builder);
        builder.clients("users", async move |task| {
            for to in task.choose(nodes, 2).filter(|it| it.number() == Some(1)) {
                let replies = [task.call(to, 0).await?, task.call(to.or_any(), 0).await?];
                lines.borrow_mut().push(format!("{replies:?}"));
            }
            Ok(())
        });
    });
    assert_eq!(
        end::<Pinned>("clients = [{ route = 'home', retries = 1 }]"),
        "[1, 0]"
    );
}

#[test]
fn a_fan_out_goes_to_different_replicas_as_far_as_there_are() {
    model!(Fan, |builder| {
        let nodes = probes(builder, 5, idle, |_, responder, context| {
            echo(context.number() as u64, responder, context)
        });
        let (reached, lines) = (builder.distribution("reached"), told(builder));
        builder.clients("users", async move |task| {
            assert!(task.choose(nodes, 5).any(|it| it == nodes.replica(2)));
            for count in [0, 3, 5, 8] {
                let replies = join_all(task.choose(nodes, count).map(|to| task.call(to, 0))).await;
                let different = BTreeSet::from_iter(replies.iter().flatten()).len();
                task.sample(reached, different as u64);
                lines
                    .borrow_mut()
                    .push(format!("{different} of {}", replies.len()));
            }
            Ok(())
        });
    });
    assert_eq!(
        end::<Fan>("clients = [{}]"),
        "0 of 0, 3 of 3, 5 of 5, 5 of 8"
    );
    assert_eq!(
        report::<Fan>("clients = [{}]")["metrics"]["model.reached.mean"],
        3.25
    );
}

#[test]
fn a_reply_that_another_actor_gives_leaves_at_once() {
    thread_local!(static KEPT: std::cell::Cell<Option<Responder<u64>>> = const { std::cell::Cell::new(None) });
    model!(Relay, |builder| {
        let nodes = probes(builder, 2, idle, |request, responder, _| {
            if let Some(kept) = KEPT.replace(Some(responder)) {
                kept.reply(request);
            }
        });
        let lines = told(builder);
        builder.clients("asker", async move |task| {
            let reply = task.call(nodes.replica(0), 1).await?;
            let line = format!("{reply} at {:?}", task.now());
            lines.borrow_mut().push(line);
            Ok(())
        });
        builder.clients("prompter", async move |task| {
            task.sleep(ms(5)).await;
            task.send(nodes.replica(1), 7);
            Ok(())
        });
    });
    let scenario = "clients = [{ name = 'asker' }, { name = 'prompter' }]";
    assert_eq!(end::<Relay>(scenario), "7 at 5ms");
    KEPT.take();
}

#[test]
fn a_refused_request_is_dropped_at_once() {
    #[derive(Debug, Clone, Hash)]
    struct Parcel(std::rc::Rc<()>);
    struct Sink;
    impl Actor for Sink {
        type Request = Parcel;
        type Reply = ();
        type Durable = ();

        fn handle(&mut self, _: Parcel, _: Responder<()>, _: &Context<Self>) {}
    }
    model!(Refused, |builder| {
        let sink = builder.group("sink", 1);
        builder.actors(sink, |_, _| Sink);
        let lines = told(builder);
        builder.clients("users", async move |task| {
            let parcel = Parcel(std::rc::Rc::new(()));
            let outcome = task.call(sink, parcel.clone()).await;
            task.sleep(ms(1)).await;
            let copies = std::rc::Rc::strong_count(&parcel.0);
            lines.borrow_mut().push(format!("{outcome:?} {copies}"));
            Ok(())
        });
    });
    let scenario = "clients = [{}]
        faults = [{ kind = 'crash', target = 'actors.sink', at = '0s', for = '1s' }]";
    assert_eq!(end::<Refused>(scenario), "Err(Crashed) 1");
}
