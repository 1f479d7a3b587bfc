//! An actor that models its own disk. All delays are fixed.

use std::collections::BTreeSet;

use parlor::sim::{Actor, Builder, Context, Model, RequestId, Responder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{end, ms, told};

#[derive(Default, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
struct Journal {
    remembers: bool,
}

/// It answers an append 10 ms later, when that is safe, with the length of the log.
struct Log {
    settings: Journal,
    entries: Vec<RequestId>,
    safe: usize,
    starts: usize,
}

impl Actor for Log {
    type Request = ();
    type Reply = usize;
    type Durable = ();

    fn start(&mut self, _: &Context<Self>) {
        self.starts += 1;
    }

    fn handle(&mut self, (): (), responder: Responder<usize>, context: &Context<Self>) {
        self.entries.push(responder.id());
        let length = self.entries.len();
        context.in_background("flush", ms(10), move |log, _| {
            log.safe = length;
            responder.reply(length);
        });
    }

    fn survive_crash(mut self, context: &Context<Self>) -> Option<Self> {
        // None of these may come to anything.
        context.send(context.address(), ());
        context.after(ms(0), |_, _| panic!("a timer outlived the crash"));
        context.spawn(async |_| panic!("work outlived the crash"));
        self.entries.truncate(self.safe);
        Some(self)
    }

    fn remembers(&self, request: RequestId, _: &usize) -> bool {
        self.settings.remembers && self.entries.contains(&request)
    }
}

impl Model for Journal {
    const NAME: &str = "journal";

    fn build(&self, builder: &mut Builder) {
        let (log, settings, lines) = (builder.group("log", 1), *self, told(builder));
        builder.actors(log, move |_, _| Log {
            settings,
            entries: Vec::new(),
            safe: 0,
            starts: 0,
        });
        let mut seen = String::new();
        let states = lines.clone();
        builder.invariant("watch", move |world| {
            let now = String::from_iter(world.actors(log).map(|(_, it)| {
                let requests = BTreeSet::from_iter(&it.entries).len();
                format!(
                    "{} entries of {requests} in life {}",
                    it.entries.len(),
                    it.starts
                )
            }));
            if now != seen {
                states.borrow_mut().push(now.clone());
                seen = now;
            }
            Ok(())
        });
        builder.clients("users", async move |task| {
            let reply = task.call(log, ()).await;
            lines
                .borrow_mut()
                .push(format!("{reply:?} at {:?}", task.now()));
            Ok(())
        });
    }
}

#[test]
fn it_comes_back_less_what_it_loses_and_its_caller_is_told() {
    let scenario = "clients = [{}]\nfaults = [{ kind = 'crash', target = 'actors.log', at = '9ms', for = '1ms' }]";
    assert_eq!(
        end::<Journal>(scenario),
        "0 entries of 0 in life 1, 1 entries of 1 in life 1, , Err(Crashed) at 9ms, 0 entries of 0 in life 2"
    );
}

#[test]
fn a_repeat_after_a_crash_is_handled_again_unless_it_is_remembered() {
    let ending = |remembers| {
        let all = end::<Journal>(&format!(
            "model.remembers = {remembers}
            actors = [{{ dedupe = true }}]
            clients = [{{ timeout = '50ms', retries = 1 }}]
            faults = [
                {{ kind = 'partition', target = 'actors.log', at = '5ms', for = '10ms' }},
                {{ kind = 'crash', target = 'actors.log', at = '20ms', for = '1ms' }},
            ]"
        ));
        all.split_once("1 entries of 1 in life 2, ")
            .unwrap()
            .1
            .to_owned()
    };
    assert_eq!(ending(true), "Ok(1) at 50ms");
    assert_eq!(ending(false), "2 entries of 1 in life 2, Ok(2) at 60ms");
}
