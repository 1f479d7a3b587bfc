//! Workers in processes of their own, against a real `nats-server` on a loopback port.

mod access;
mod builds;
mod memory;
mod outages;
mod permissions;
mod rig;
mod store;
mod stress;
mod sweep;

const SWEEP: &[&str] = &["sweep", "scenarios/lock.toml", "--seeds", "0..10"];
const STRESS: &[&str] = &["stress", "--buyers", "2", "--duration", "10ms"];

/// A scenario whose line of JSON is over 1 MB, since each metric repeats its crowd's name.
fn wordy_scenario() -> String {
    let crowd = |index| format!("[[buyers]]\nname = '{}{index}'\n", "x".repeat(20_000));
    (0..4).map(crowd).collect()
}

/// A hundred visits, each of which makes two calls to `cache` and one to `db`.
const SERVICES: &str = "clients = [{ name = 'web', count = 20, repeat = 5, call = 'api' }]
    [[services]]
    name = 'api'
    replicas = 3
    workers = 4
    steps = [{ call = 'cache', fanout = 2 }, { call = 'db.read' }]
    [[services]]
    name = 'cache'
    replicas = 4
    [[services]]
    name = 'db'
    endpoints = [{ name = 'read', service = '100us' }]";
