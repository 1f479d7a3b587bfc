//! Laws of conservation, on generated graphs under faults and a bad network. Those that hold for
//! the games too are in `laws`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::generated::{graphs, report, without};
use crate::laws::metrics;
use crate::support::{run, toml};

/// Without these keys, each attempt that arrives gets one reply: none is copied or withdrawn.
const REPEATS_AND_WITHDRAWALS: [&str; 3] = ["duplicate", "dedupe", "mailbox"];

/// The graph with all of its run measured, and without these keys.
fn measured(text: &str, keys: &[&str]) -> String {
    without(text, &[keys, &["measure_from"]].concat())
}

fn services(text: &str) -> Vec<Value> {
    toml(text)["services"].as_array().unwrap().clone()
}

/// The sum of the metrics with this ending.
fn total(metrics: &BTreeMap<&str, f64>, ending: &str) -> f64 {
    let matching = metrics.iter().filter(|(name, _)| name.ends_with(ending));
    matching.map(|(_, value)| value).sum()
}

#[test]
fn no_part_exceeds_its_whole() {
    for text in graphs() {
        let report = report(&text).unwrap();
        let metrics = metrics(&report);
        for (name, &value) in &metrics {
            let (prefix, end) = name.rsplit_once('.').unwrap();
            let whole = match end {
                "wasted" | "errors" => "requests",
                "blocked" => "utilization",
                "hedges" | "short_circuited" | "canceled" => "sent",
                "timeouts" | "retries" => "attempts",
                _ => continue,
            };
            assert!(
                value <= metrics[&*format!("{prefix}.{whole}")],
                "{name}\n\n{text}"
            );
        }
    }
}

#[test]
fn every_attempt_is_served_rejected_expired_lost_or_crashed_exactly_once() {
    for text in graphs().map(|text| measured(&text, &REPEATS_AND_WITHDRAWALS)) {
        let output = run(&text, &["-vv", "--log-format", "json", "--json", "-"]).exits(0);
        let (mut sent, mut settled, mut now) = (Vec::new(), Vec::new(), 0.0);
        for event in output.stderr.lines().map(|it| it.parse::<Value>().unwrap()) {
            let attempt = |caller| [caller, "request", "attempt"].map(|it| event[it].to_string());
            let time = event["time"].as_f64().unwrap();
            assert!(
                std::mem::replace(&mut now, time) <= time,
                "{event}\n\n{text}"
            );
            match event["message"].as_str().unwrap() {
                it if it.starts_with("sends") => sent.push(attempt("task")),
                it if it.starts_with("receives") || it == "the reply is lost" => {}
                _ if event["client"].is_string() => settled.push(attempt("client")),
                _ => {}
            }
        }
        sent.sort();
        settled.sort();
        assert!(
            sent == settled,
            "{} and {}\n\n{text}",
            sent.len(),
            settled.len()
        );

        let report = output.json();
        let metrics = metrics(&report);
        let counted = (0..4).map(|nth| total(&metrics, &format!(".calls.s{nth}.attempts")));
        assert_eq!(counted.sum::<f64>(), sent.len() as f64, "{text}");
    }
}

/// The same graphs, with nothing that loses a request.
fn lossless() -> impl Iterator<Item = String> {
    graphs().map(|text| {
        measured(&text, &[&REPEATS_AND_WITHDRAWALS[..], &["loss"]].concat())
            .replace("'crash'", "'pause'")
            .replace("'partition'", "'pause'")
    })
}

#[test]
fn callers_and_services_count_the_same_attempts() {
    for text in lossless() {
        let report = report(&text).unwrap();
        let metrics = metrics(&report);
        for nth in 0..services(&text).len() {
            let own = |end| metrics[&*format!("services.s{nth}.{end}")];
            let callers = |end| total(&metrics, &format!(".calls.s{nth}.{end}"));
            let settled = own("requests") + own("rejected") + own("expired");
            assert_eq!(callers("attempts"), settled, "s{nth}\n\n{text}");
            assert!(
                callers("ok") <= own("requests") - own("errors"),
                "s{nth}\n\n{text}"
            );
            assert!(
                callers("ok") <= own("requests") - own("wasted"),
                "s{nth}\n\n{text}"
            );
        }
    }
}

/// The mean number in a mailbox is the throughput times the mean wait. Workers that requests keep
/// throughout obey the same law, if no pause idles them.
#[test]
fn littles_law_holds_for_mailboxes_and_workers() {
    let mut tried = 0;
    for text in lossless() {
        // The law is exact only if the span holds all the work, so an empty stage keeps the load open.
        let calls = (0..services(&text).len()).map(|nth| format!("{{ call = 's{nth}' }},"));
        let text = format!(
            "{}\n[[clients]]\nname = 'none'\nstages = [{{ for = '1d', rate = '0/s' }}]\nsteps = [{}]",
            without(&text, &["duration"]).replace("\"forever\"", "2"),
            String::from_iter(calls)
        );
        let report = report(&text).unwrap();
        let metrics = metrics(&report);
        for (nth, service) in services(&text).iter().enumerate() {
            let of = |end| metrics.get(&*format!("services.s{nth}.{end}")).copied();
            let (Some(rate), Some(wait), Some(time)) =
                (of("throughput"), of("wait.mean"), of("time.mean"))
            else {
                continue;
            };
            let replicas = service["replicas"].as_f64().unwrap();
            let mut law = |present: f64, stay: f64| {
                tried += usize::from(present > 0.0);
                let error = (replicas * present - rate * stay).abs();
                assert!(
                    error <= 1e-9 * rate * time,
                    "s{nth}: {present}, {stay}\n\n{text}"
                );
            };
            if of("rejected") == Some(0.0) && of("expired") == Some(0.0) {
                law(of("mailbox.mean").unwrap(), wait);
            }
            if let Some(busy) = of("utilization")
                && service["blocking"] != false
                && !text.contains("'pause'")
            {
                law(
                    busy * service["workers"].as_f64().unwrap_or(1.0),
                    time - wait,
                );
            }
        }
    }
    assert!(tried > 50, "{tried}");
}

#[test]
fn neither_a_log_nor_a_trace_changes_the_report() {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("trace.json");
    for text in graphs().step_by(3) {
        let unwatched = report(&text).unwrap();
        for flags in [&["-vv"][..], &["-q", "--trace", trace.to_str().unwrap()]] {
            let mut watched = run(&text, &[flags, &["--json", "-"]].concat()).json();
            watched["host"].take();
            assert!(watched == unwatched, "{flags:?}\n\n{text}");
        }
    }
}
