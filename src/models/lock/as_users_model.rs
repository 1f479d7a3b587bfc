//! The firm in a user's model, with `async` buyers. Those that are polled by hand must agree with them.

use schemars::JsonSchema;
use serde::Deserialize;

use super::config::FirmConfig;
use super::firm::{Answer, Firm, Request};
use super::sales::standalone_ledger;
use crate::engine::stream;
use crate::sim::{self, Builder, Failure, Model};
use crate::value::{Delay, MILLISECOND};

#[derive(Default, Deserialize, JsonSchema)]
struct Shop {}

impl Model for Shop {
    const NAME: &str = "shop";

    fn build(&self, builder: &mut Builder) {
        let firm = builder.group("firm", 1);
        builder.actors(firm, |_, _| {
            let config = FirmConfig {
                sync: Delay::Fixed(10 * MILLISECOND),
                ..FirmConfig::default()
            };
            Firm::new(standalone_ledger(1), &config, stream(1, "sync"))
        });
        let right = builder.check("right-combination");
        builder.clients("buyers", async move |task| {
            let Answer::Sold(parcel) = task.call(firm, Request::Buy).await? else {
                return Err(Failure::GaveUp);
            };
            let lock = parcel.token;
            let serial = parcel.serial;
            let told = task.call(firm, Request::Recover { lock, serial }).await?;
            let is_right = matches!(told, Answer::Told(setting) if setting == parcel.setting);
            task.check(right, is_right, || format!("it was told {told:?}"));
            Ok(())
        });
    }
}

#[test]
fn its_buyers_fare_as_the_built_in_ones_do() {
    let crowd =
        "rate = '100/s', arrivals = 'even', timeout = '31.7ms', retries = 3, backoff = '3.1ms'";
    let rest = |firm| {
        format!(
            "duration = '2s'
            network.delay = '4.01ms'
            faults = [
                {{ kind = 'crash', target = '{firm}', at = '503.3ms', for = '90ms' }},
                {{ kind = 'pause', target = '{firm}', at = '1213.6ms', for = '60ms' }},
            ]"
        )
    };
    let built_in = format!(
        "firm = {{ service = '2.03ms', sync = '10ms' }}
        buyers = [{{ steps = ['buy', 'recover'], {crowd} }}]\n{}",
        rest("firm")
    );
    let users = format!(
        "actors = [{{ service = '2.03ms', dedupe = true }}]\nclients = [{{ {crowd} }}]\n{}",
        rest("actors.firm")
    );
    let built_in = crate::run(&built_in.parse().unwrap()).unwrap();
    let users = sim::run::<Shop>(&users).unwrap();
    assert!(built_in.passed() && users.passed());
    for name in [
        "firm.buy.failed",
        "firm.buy.retries",
        "firm.recover.timeouts",
    ] {
        assert!(built_in.metric(name) > Some(0.0), "{name}");
    }
    for kind in ["buy", "recover"] {
        for figure in [
            "sent",
            "ok",
            "failed",
            "retries",
            "timeouts",
            "latency.p50",
            "latency.max",
        ] {
            let name = format!("firm.{kind}.{figure}");
            assert_eq!(
                users.metric(&format!("actors.{name}")),
                built_in.metric(&name),
                "{name}"
            );
        }
    }
}
