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
