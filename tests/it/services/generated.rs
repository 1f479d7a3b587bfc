//! Laws of conservation, on generated graphs under faults and a bad network. Those that hold for
//! the games too are in `laws`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::generated::{graphs, report, systems, without};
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
    for text in graphs().chain(systems()) {
        let report = report(&text).unwrap();
        let metrics = metrics(&report);
        for (name, &value) in &metrics {
            let (prefix, end) = name.rsplit_once('.').unwrap();
            let whole = match end {
                "wasted" | "errors" => "requests",
                "blocked" => "utilization",
                "rate_limited" => "rejected",
                "hedges" | "short_circuited" | "canceled" => "sent",
                "timeouts" | "retries" | "pool_timeouts" => "attempts",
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
    for text in graphs().chain(systems()).step_by(3) {
        let unwatched = report(&text).unwrap();
        for flags in [&["-vv"][..], &["-q", "--trace", trace.to_str().unwrap()]] {
            let mut watched = run(&text, &[flags, &["--json", "-"]].concat()).json();
            watched["host"].take();
            assert!(watched == unwatched, "{flags:?}\n\n{text}");
        }
    }
}

#[test]
fn no_message_is_lost() {
    let mut sent = 0.0;
    for text in systems().map(|text| measured(&text, &[])) {
        let report = report(&text).unwrap();
        let metrics = metrics(&report);
        for nth in 0..services(&text).len() {
            let own = |end| {
                metrics
                    .get(&*format!("services.s{nth}.{end}"))
                    .copied()
                    .unwrap_or(0.0)
            };
            assert_eq!(
                total(&metrics, &format!(".calls.s{nth}.posted")),
                own("messages"),
                "s{nth}\n\n{text}"
            );
            assert_eq!(
                own("handled") + own("dead_letters"),
                own("messages"),
                "s{nth}\n\n{text}"
            );
            sent += own("messages");
        }
    }
    assert!(sent > 200.0, "{sent}");
}

/// The slices of one category in the trace of a run.
fn slices(text: &str, category: &str) -> Vec<crate::trace::Slice> {
    let mut all = crate::trace::traced(text, &[]);
    all.retain(|slice| slice.event["cat"] == category);
    all
}

/// On a perfect network, a request that has reached its replica and is still awaited has a connection.
#[test]
fn no_pool_is_exceeded() {
    let mut full_pools = 0;
    for text in systems()
        .map(|text| without(&text, &["delay", "between_zones", "loss", "duplicate"]))
        .step_by(2)
    {
        let file = toml(&text);
        let mut connections = BTreeMap::<_, Vec<_>>::new();
        let output = run(&text, &["-vv", "--log-format", "json"]).exits(0);
        let mut connected = BTreeMap::new();
        for event in output
            .stderr
            .lines()
            .map(|line| line.parse::<Value>().unwrap())
        {
            let (task, message) = (
                event["task"].as_str().unwrap(),
                event["message"].as_str().unwrap(),
            );
            let attempt = |caller: &str| {
                (
                    caller.to_owned(),
                    event["request"].to_string(),
                    event["attempt"].to_string(),
                )
            };
            match event["client"].as_str() {
                None if message.starts_with("sends:") => {
                    drop(connected.insert(attempt(task), None))
                }
                Some(caller) if message.starts_with("receives:") => {
                    if let Some(pool) = connected.get_mut(&attempt(caller)) {
                        let owner = if caller.starts_with("clients") {
                            caller.rsplit_once('.').unwrap().0
                        } else {
                            caller
                        };
                        let key = (
                            owner.to_owned(),
                            task.rsplit_once('.').unwrap().0.to_owned(),
                        );
                        connections
                            .entry(pool.insert(key).clone())
                            .or_default()
                            .push(1);
                    }
                }
                None => {
                    let pool = connected.remove(&attempt(task)).flatten();
                    pool.into_iter()
                        .for_each(|key| connections.entry(key).or_default().push(-1));
                }
                _ => {}
            }
        }
        for ((owner, target), changes) in connections {
            let (list, nth) = (
                owner.split('.').next().unwrap(),
                usize::from(owner.split('.').nth(1).unwrap().as_bytes()[1] - b'0'),
            );
            let held = changes.iter().scan(0, |held, change| {
                Some(std::mem::replace(held, *held + change) + change)
            });
            if let Some((most, size)) = held.max().zip(file[list][nth]["pool"].as_i64()) {
                assert!(
                    most <= size,
                    "{owner} has {most} connections to {target}\n\n{text}"
                );
                full_pools += usize::from(most == size);
            }
        }
    }
    assert!(full_pools > 20, "{full_pools}");
}

/// With one fixed service time, the work that a replica has finished by any moment must fit into its cores.
#[test]
fn no_replica_uses_more_than_its_cores() {
    const SERVICE: f64 = 2e6;
    let mut services_seen = 0;
    for text in systems().step_by(2) {
        let text =
            without(&text, &["service"]).replace("[[services]]", "[[services]]\nservice = '2ms'");
        let (all, served) = (services(&text), slices(&text, "service"));
        let by_replica = served
            .iter()
            .filter(|slice| {
                slice.arg("outcome").is_empty() && slice.event["args"]["crashed"] != true
            })
            .fold(BTreeMap::<_, Vec<_>>::new(), |mut map, slice| {
                map.entry(slice.track.split(' ').next().unwrap())
                    .or_default()
                    .push((slice.from, slice.to));
                map
            });
        for (replica, spans) in by_replica {
            let Some(cores) =
                all[usize::from(replica.as_bytes()["services.s".len()] - b'0')]["cores"].as_f64()
            else {
                continue;
            };
            for &(from, to) in &spans {
                let within = spans
                    .iter()
                    .filter(|other| from <= other.0 && other.1 <= to)
                    .count();
                assert!(
                    within as f64 * SERVICE <= (to - from + 2) as f64 * cores.min(within as f64),
                    "{replica}\n\n{text}"
                );
            }
            services_seen += spans.len();
        }
    }
    assert!(services_seen > 200, "{services_seen}");
}
