//! Long and wide graphs.

use super::{MS, expect};

/// Services `s0` and on, with the keys that their numbers give them, and a crowd.
pub(super) fn numbered(count: usize, keys: impl Fn(usize) -> String, crowd: &str) -> String {
    let table = |nth| format!("[[services]]\nname = 's{nth}'\n{}\n", keys(nth));
    String::from_iter((0..count).map(table)) + "[[clients]]\n" + crowd
}

/// Each service takes 1 ms, and calls the next with these keys.
pub(super) fn chain(length: usize, keys: &str) -> String {
    let link = |nth| match nth + 1 {
        next if next < length => {
            format!("service = '1ms'\nsteps = [{{ call = 's{next}', {keys} }}]")
        }
        _ => "service = '1ms'".to_owned(),
    };
    numbered(length, link, "call = 's0'\n")
}

#[test]
fn a_chain_of_a_thousand() {
    expect(
        &(chain(1000, "") + "count = 3"),
        &[
            ("clients.main.latency.mean", 2000.0 * MS),
            ("services.s999.requests", 3.0),
        ],
    );
}

#[test]
fn a_thousand_side_by_side() {
    let calls = String::from_iter((0..1000).map(|nth| format!("{{ call = 's{nth}' }},")));
    let text = numbered(
        1000,
        |nth| format!("service = '{}ms'", nth + 1),
        &format!("repeat = 3\nsteps = [{{ all = [{calls}] }}]"),
    );
    expect(
        &text,
        &[
            ("clients.main.visit_time.max", 1000.0 * MS),
            ("clients.main.sent", 3000.0),
        ],
    );
}

#[test]
fn the_widest_fan_out_over_the_most_replicas() {
    let text = numbered(
        1,
        |_| "replicas = 4096\nservice = '1ms'".to_owned(),
        "steps = [{ call = 's0', fanout = 100000 }]",
    );
    expect(
        &text,
        &[
            ("clients.main.visit_time.max", 25.0 * MS),
            ("services.s0.requests", 100_000.0),
        ],
    );
}
