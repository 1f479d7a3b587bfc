//! A counter that must not lose what it has acknowledged.
//!
//! ```sh
//! cargo run --example counter -- example crash > crash.toml
//! cargo run --example counter -- run crash.toml
//! cargo run --example counter -- sweep crash.toml --set model.hasty=true
//! ```

use std::cell::Cell;
use std::process::ExitCode;
use std::rc::Rc;

use parlor::sim::{self, Actor, Builder, Context, Model, Responder};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Counter {
    /// Whether the store replies before its total is safe on disk.
    hasty: bool,
}

struct Store {
    total: u64,
    hasty: bool,
}

impl Actor for Store {
    /// How much to add.
    type Request = u64;
    /// The new total, which is also what is persisted.
    type Reply = u64;
    type Durable = u64;

    fn handle(&mut self, amount: u64, responder: Responder<u64>, context: &Context<Self>) {
        self.total += amount;
        let (total, saved) = (self.total, context.persist(self.total));
        if self.hasty {
            return responder.reply(total);
        }
        context.spawn(async move |_| {
            saved.await;
            responder.reply(total);
        });
    }
}

impl Model for Counter {
    const NAME: &str = "counter";
    const SCENARIOS: &[(&str, &str)] = &[("crash", include_str!("scenarios/counter/crash.toml"))];

    fn build(&self, builder: &mut Builder) {
        let (store, hasty) = (builder.group("store", 1), self.hasty);
        builder.actors(store, move |_, saved| Store {
            total: saved.unwrap_or(0),
            hasty,
        });

        let acknowledged = Rc::new(Cell::new(0));
        let added = Rc::clone(&acknowledged);
        builder.clients("users", async move |task| {
            task.call(store, 1).await?;
            added.update(|count| count + 1);
            Ok(())
        });

        builder.final_check("nothing-lost", move |world| {
            let total: u64 = world.actors(store).map(|(_, store)| store.total).sum();
            match acknowledged.get() {
                added if added > total => Err(format!(
                    "{added} were acknowledged, but the total is {total}"
                )),
                _ => Ok(()),
            }
        });
    }
}

fn main() -> ExitCode {
    sim::main::<Counter>()
}
