//! Dedupe drops repeats of a request, and nothing else.

use crate::support::simulate;

/// A quorum cancels its last call, whose place another call then takes while that one is still served.
#[test]
fn every_distinct_request_is_handled_when_calls_are_canceled() {
    let report = simulate(
        "duration = '2s'
        services = [
            { name = 'db', replicas = 3, workers = 8, service = 'exp(5ms)', dedupe = true, steps = [{ call = 'disk' }] },
            { name = 'disk', workers = 'unlimited' },
        ]
        clients = [{ rate = '500/s', retries = 1, steps = [{ call = 'db', fanout = 3, need = 2 }] }]",
    );
    let count = |metric| report.metric(metric).unwrap();
    let sent = 3.0 * count("clients.main.started");
    assert!(sent > 2500.0);
    assert_eq!(count("services.db.requests"), sent);
    assert_eq!(count("services.disk.requests"), sent);
}
