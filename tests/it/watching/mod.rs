//! Watching a run: `--speed`, `--watch`, `--prometheus` and `--otlp`.

#[cfg(feature = "otlp")]
mod collector;
#[cfg(all(feature = "watch", target_os = "linux"))]
mod dashboard;
#[cfg(feature = "otlp")]
mod otlp;
#[cfg(feature = "otlp")]
mod otlp_delivery;
#[cfg(feature = "otlp")]
mod otlp_settings;
#[cfg(feature = "prometheus")]
pub mod prometheus;
#[cfg(feature = "otlp")]
mod round_trip;

use serde_json::Value;

use crate::support::{parlor, piped};

/// Services and a game, with faults, failures, retries and hedges.
const ROUGH: &str = "seed = 3
    duration = '4s'
    network = { delay = '0..1ms', loss = 0.02 }
    firm = { workers = 3, service = 'exp(2ms)' }
    buyers = [{ rate = '20/s', timeout = '20ms', retries = 9 }]
    clients = [{ name = 'web', rate = '100/s', call = 'api', timeout = '25ms', retries = 1, hedge = '9ms' }]
    faults = [{ kind = 'crash', target = 'services.api.0', at = '1s', for = '300ms' }]
    [[services]]
    name = 'api'
    replicas = 2
    workers = 3
    service = 'exp(1ms)'
    timeout = '8ms'
    steps = [{ call = 'db', fanout = 3, need = 2 }, { call = 'db', retries = 2 }]
    [[services]]
    name = 'db'
    replicas = 3
    workers = 2
    errors = 0.1
    service = 'exp(1ms)'";

/// Asserts that this report of [`ROUGH`] is the one of a run that nobody watches.
#[track_caller]
fn assert_undisturbed(mut watched: Value) {
    let mut plain = piped("run", ROUGH, "-q --json -").exits(0).json();
    for report in [&mut plain, &mut watched] {
        let report = report.as_object_mut().unwrap();
        report.retain(|key, _| !["host", "scenario", "spans", "warnings"].contains(&&**key));
        let metrics = report["metrics"].as_object_mut().unwrap();
        metrics.retain(|name, _| !name.starts_with("host."));
    }
    assert!(plain["digest"].is_string());
    assert_eq!(watched, plain);
}

#[test]
fn a_paced_run_is_never_ahead_and_has_the_same_report() {
    let report = piped("run", ROUGH, "-q --json - --speed 8").exits(0).json();
    let [wall, elapsed] =
        [&report["host"]["wall"], &report["elapsed"]].map(|it| it.as_f64().unwrap());
    assert!(wall >= elapsed / 8.0, "{wall} s for {elapsed} s");
    assert_undisturbed(report);
}

#[test]
fn a_speed_must_be_a_number_above_zero_for_virtual_time() {
    for speed in ["0", "-1", "inf", "NaN", "fast"] {
        piped("run", ROUGH, &format!("--speed {speed}"))
            .exits(2)
            .says(&["above zero"]);
    }
    piped("run", ROUGH, "--speed 2 --clock real")
        .exits(2)
        .says(&["--clock virtual"]);
}

#[test]
fn a_flag_is_in_the_help_and_without_its_feature_says_how_to_get_it() {
    for (name, flags, is_built) in [
        ("watch", "--watch", cfg!(feature = "watch")),
        ("prometheus", "--prometheus 0", cfg!(feature = "prometheus")),
        ("otlp", "--otlp http://127.0.0.1:1", cfg!(feature = "otlp")),
    ] {
        for command in ["run", "stress"] {
            parlor(&[command, "--help"])
                .exits(0)
                .says(&[&format!("--{name}")]);
        }
        if !is_built {
            piped("run", ROUGH, flags)
                .exits(2)
                .says(&[&format!("--features {name}")]);
        }
    }
}
