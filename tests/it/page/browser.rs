//! The page in headless Chromium, which must be on `PATH` as `chromium`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::page;
use crate::support::{finish, run};

const TOWN: &str = "seed = 3
    duration = '5s'
    firm.service = 'exp(1ms)'
    faults = [{ kind = 'pause', at = '2s', for = '1s' }]
    buyers = [{ rate = '600/s' }]
    bingo = [{ players = 3, games = 20 }]
    mastermind = [{ players = 2, games = 10 }]
    thresholds.firm.sold = '> 10'";

/// What `probe.js` saw in a page, and what was written to the console.
fn open(page: &str) -> (Value, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("page.html");
    fs::write(
        &path,
        format!("{page}<script>{}</script>", include_str!("probe.js")),
    )
    .unwrap();
    let mut chromium = Command::new("chromium");
    chromium
        .args([
            "--headless",
            "--dump-dom",
            "--enable-logging=stderr",
            "--window-size=500,900",
        ])
        .args([
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-sync",
        ])
        .args([
            "--disable-background-networking",
            "--disable-component-update",
        ])
        .arg("--host-resolver-rules=MAP * ~NOTFOUND")
        .args(is_root().then_some("--no-sandbox"))
        .arg(format!(
            "--user-data-dir={}",
            folder.path().join("profile").display()
        ))
        .arg(path);
    let shown = finish(chromium, "").exits(0);
    let console = shown
        .stderr
        .lines()
        .filter(|line| line.contains(":CONSOLE"));
    let console = Vec::from_iter(console.map(str::to_owned));
    let title = shown
        .stdout
        .split("<title>")
        .nth(1)
        .unwrap()
        .split('<')
        .next()
        .unwrap();
    let bytes = title
        .split(',')
        .map(str::parse)
        .collect::<Result<Vec<u8>, _>>();
    let bytes = bytes.unwrap_or_else(|_| panic!("the probe failed: {console:?}"));
    (serde_json::from_slice(&bytes).unwrap(), console)
}

/// Chromium's sandbox refuses to start for root.
fn is_root() -> bool {
    (Command::new("id").arg("-u").output()).is_ok_and(|id| id.stdout == b"0\n")
}

/// Opens a page that must log nothing, load nothing and fit its window.
#[track_caller]
fn read(page: &str) -> Value {
    let (seen, console) = open(page);
    assert_eq!(console, [""; 0]);
    assert_eq!(seen["requests"], 0);
    assert_eq!(seen["links"], json!([r#"<link rel="icon" href="data:,">"#]));
    assert_eq!(seen["scripts"], 2, "the page's own, and the probe");
    assert_eq!(seen["overflows"], false);
    seen
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// The number that a text such as `1,200/s`, `4.2ms` or `17 (3%)` starts with. Times are seconds.
fn number(text: &Value) -> f64 {
    let text = text
        .as_str()
        .unwrap()
        .split(' ')
        .next()
        .unwrap()
        .replace(',', "");
    let digits = text.trim_end_matches(|c: char| !c.is_ascii_digit());
    let scale = match &text[digits.len()..] {
        "ns" => 1e-9,
        "us" => 1e-6,
        "ms" => 1e-3,
        _ => 1.0,
    };
    digits.parse::<f64>().unwrap() * scale
}

/// Asserts that `shown` is `exact` to three digits.
#[track_caller]
fn assert_shows(shown: &Value, exact: &Value) {
    match exact.as_f64() {
        Some(exact) => assert!(
            (number(shown) - exact).abs() <= exact * 0.005,
            "{shown} for {exact}"
        ),
        None => assert_eq!((shown, exact), (&json!("-"), &Value::Null)),
    }
}

/// Each entry of `shown` with that of `exact`; there must be as many, and some.
#[track_caller]
fn pairs<'a>(shown: &'a [Value], exact: &'a Value) -> impl Iterator<Item = (&'a Value, &'a Value)> {
    assert!(!shown.is_empty());
    assert_eq!(shown.len(), items(exact).len());
    shown.iter().zip(items(exact))
}

#[test]
#[ignore = "needs chromium"]
fn an_error_or_an_attempt_to_load_would_be_noticed() {
    let page = page("run", "[[buyers]]", &[], 0);
    let (_, console) = open(&format!(
        "{page}<img src='local.png'><script>missing()</script>"
    ));
    for sign in ["Content Security Policy", "missing is not defined"] {
        assert!(
            console.iter().any(|line| line.contains(sign)),
            "{console:?}"
        );
    }
}

#[test]
#[ignore = "needs chromium"]
fn the_tables_hold_the_figures_of_the_json() {
    let report = run(TOWN, &["-q", "--json", "-"]).exits(0).json();
    let seen = read(&page("run", TOWN, &[], 0));
    let rows = |section: &str| items(&seen["sections"][section]["rows"]);
    assert!(seen["first"].as_str().unwrap().starts_with("PASSED"));
    assert_eq!(seen["commands"], json!(["parlor run - --seed 3"]));
    assert_eq!(seen["scenario"].as_str().unwrap().trim_end(), TOWN);

    let latency = rows("Metrics")
        .iter()
        .rfind(|row| row[0] == "firm.buy")
        .unwrap();
    for (column, figure) in (1..).zip(["mean", "p50", "p90", "p99", "p999", "max"]) {
        assert_shows(
            &latency[column],
            &report["metrics"][format!("firm.buy.latency.{figure}")],
        );
    }
    for (row, check) in pairs(rows("Checks"), &report["checks"]) {
        assert!(
            row[0]
                .as_str()
                .unwrap()
                .ends_with(check["name"].as_str().unwrap())
        );
        if check["status"] == "passed" {
            assert_eq!(number(&row[1]), check["judged"].as_f64().unwrap());
        }
    }
    for actor in ["firm", "bingo.main", "mastermind.main"] {
        let own = rows("Slowest requests")
            .iter()
            .filter(|row| row[0] == actor);
        for (row, slow) in pairs(
            &Vec::from_iter(own.cloned()),
            &report["actors"][actor]["slowest"],
        ) {
            assert_eq!(row[1], slow["task"]);
            assert_shows(&row[4], &slow["latency"]);
        }
    }
    // The firm gets more than it can serve, so it never catches up.
    assert_eq!(
        rows("Faults")[1],
        json!(["pause", "firm", "2s", "1s", "never recovered"])
    );
}

#[test]
#[ignore = "needs chromium"]
fn hovering_shows_the_figures_of_the_json() {
    let report = run(TOWN, &["-q", "--json", "-"]).exits(0).json();
    let seen = read(&page("run", TOWN, &[], 0));
    let (series, charts) = (
        &report["actors"]["firm"]["series"],
        &seen["sections"]["firm over time"]["charts"],
    );
    let seconds = |point: &Value, key| point[key].as_f64().unwrap();
    for (hover, point) in pairs(items(&charts["Latency"]["hovers"]), series) {
        assert_shows(&hover[0], &point["at"]);
        assert_shows(&hover[1], &point["p50"]);
        assert_shows(&hover[2], &point["p99"]);
    }
    // The last rate may take in a sliver of time after it.
    let (_, rates) = items(&charts["Throughput"]["hovers"]).split_last().unwrap();
    assert!(rates.len() + 2 >= items(series).len());
    for (hover, point) in rates.iter().zip(items(series)) {
        let rate = point["ok"].as_f64().unwrap() / seconds(point, "for");
        assert_shows(&hover[2], &json!(rate));
    }
    for (hover, point) in pairs(items(&charts["Mailbox depth"]["hovers"]), series) {
        assert_shows(&hover[1], &point["mailbox"]);
    }
    assert_eq!(
        charts["Latency"]["secondByKeys"],
        charts["Latency"]["hovers"][1]
    );
    let last = items(series).last().unwrap();
    let percent_per_second = 100.0 / (seconds(last, "at") + seconds(last, "for"));
    for (drawn, seconds) in pairs(items(&charts["Latency"]["bands"][0]), &json!([2, 1])) {
        let expected = seconds.as_f64().unwrap() * percent_per_second;
        assert!((drawn.as_f64().unwrap() - expected).abs() < 0.01);
    }
    for (title, name) in [
        ("Calls to a win · bingo.main", "bingo.main.calls"),
        (
            "Guesses in a game · mastermind.main",
            "mastermind.main.guesses",
        ),
    ] {
        let hovers = &seen["sections"]["Distributions"]["charts"][title]["hovers"];
        for (hover, bin) in pairs(items(hovers), &report["histograms"][name]) {
            assert_shows(&hover[0], &bin["from"]);
            assert_shows(&hover[1], &bin["count"]);
        }
    }
}

#[test]
#[ignore = "needs chromium"]
fn a_violation_is_drawn_and_hostile_names_stay_text() {
    let name = r#""></title></script><script>alert(1)</script><img src=x onerror=alert(2)>&amp;"#;
    let scenario = format!(
        "name = '{name}'\ndescription = '{name}'
        network.delay = '1ms'
        faults = [{{ kind = 'partition', at = '0', for = '5ms' }}]
        [[buyers]]
        name = '{name}'
        timeout = '10ms'
        retries = 1
        steps = ['buy', {{ expect = 'unlocked' }}]"
    );
    let seen = read(&page("run", &scenario, &[], 1));
    assert_eq!(seen["first"], "FAILED 1 check did not hold");
    assert_eq!(seen["name"], name);
    assert_eq!(seen["scenario"].as_str().unwrap().trim_end(), scenario);
    assert_eq!(seen["lanes"], json!([format!("buyers.{name}.0"), "firm.0"]));
    let expected = json!([
        "partition of firm begins",
        "lost",
        "partition of firm ends",
        "timed out",
        "attempt 2",
        "sold",
        "✗"
    ]);
    for (row, part) in pairs(items(&seen["story"]), &expected) {
        assert!(
            row.as_str().unwrap().contains(part.as_str().unwrap()),
            "{row} for {part}"
        );
    }
}

#[test]
#[ignore = "needs chromium"]
fn a_sweep_charts_each_metric_against_the_varied_value() {
    let hostile = "<img src=x>";
    let names = format!("--vary=name=plain,{hostile}");
    let flags = ["--seeds=0..2", &names, "--vary=buyers.0.count=1,2,4"];
    let seen = read(&page(
        "sweep",
        "thresholds.firm.sold = '< 4'\n[[buyers]]",
        &flags,
        1,
    ));
    assert_eq!(seen["first"], "FAILED 4 of 12 runs");
    // Each buyer buys one lock.
    let sold = &seen["sections"]["firm.sold"]["charts"]["Mean over the seeds"];
    assert_eq!(
        sold["legend"],
        json!(["name=plain", format!("name={hostile}")])
    );
    assert_eq!(
        sold["hovers"],
        json!([["1", "1", "1"], ["2", "2", "2"], ["4", "4", "4"]])
    );
    let passed = &seen["sections"]["Runs"]["charts"]["Seeds that passed"]["hovers"];
    assert_eq!(
        passed,
        &json!([
            ["1", "100%", "100%"],
            ["2", "100%", "100%"],
            ["4", "0%", "0%"]
        ])
    );
}

#[test]
#[ignore = "needs chromium"]
fn the_graph_marks_the_bottleneck_and_leads_to_each_timeline() {
    let hostile = "<img src=x>";
    let scenario = format!(
        "duration = '2s'
        clients = [{{ name = 'web', rate = '200/s', call = 'api' }}]
        services = [
            {{ name = 'api', workers = 4, steps = [{{ call = '{hostile}' }}] }},
            {{ name = '{hostile}', service = '10ms' }},
        ]"
    );
    let nodes = &read(&page("run", &scenario, &[], 0))["nodes"];
    let left = |name: &str| nodes[name]["left"].as_f64().unwrap();
    assert!(left("web") < left("api") && left("api") < left(hostile));
    for (name, tag) in [("api", "pool exhausted"), (hostile, "bottleneck")] {
        assert_eq!(nodes[name]["texts"][0], tag);
        assert_eq!(nodes[name]["leadsTo"], format!("services.{name} over time"));
    }
}

#[test]
#[ignore = "needs chromium"]
fn the_pages_of_a_search_and_a_comparison_draw_their_charts() {
    for (verb, flags, chart) in [
        (
            "capacity",
            "--vary buyers.main.rate=1/s..5/s",
            "Seeds that passed",
        ),
        ("compare", "--vary firm.shards=1,2", "Answered"),
    ] {
        let page = crate::support::piped(verb, TOWN, &format!("{flags} --seeds 0..3 --html -"));
        assert!(read(&page.exits(0).stdout).to_string().contains(chart));
    }
}
