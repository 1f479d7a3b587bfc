//! What a page shows in a browser.

use serde_json::{Value, json};

use super::chromium::{DESKTOP, PHONE, Tab};
use super::page;
use crate::support::run;

const TOWN: &str = "seed = 3
    duration = '5s'
    firm.service = 'exp(1ms)'
    faults = [{ kind = 'pause', at = '2s', for = '1s' }]
    buyers = [{ rate = '600/s' }]
    bingo = [{ players = 3, games = 20 }]
    mastermind = [{ players = 2, games = 10 }]
    thresholds.firm.sold = '> 10'";

/// What `probe.js` sees in a page, which must log nothing, load nothing and fit its window.
#[track_caller]
pub(super) fn read_at(page: &str, width: u32) -> Value {
    let mut tab = Tab::open(page, width);
    let seen = tab.evaluate(include_str!("probe.js"));
    assert_eq!(tab.console, [""; 0]);
    assert_eq!(seen["requests"], 0);
    assert_eq!(seen["links"], json!([r#"<link rel="icon" href="data:,">"#]));
    assert_eq!(seen["scripts"], 1);
    assert_eq!(seen["overflows"], false);
    seen
}

#[track_caller]
fn read(page: &str) -> Value {
    read_at(page, PHONE)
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
    let tab = Tab::open(
        &format!("{page}<img src='local.png'><script>missing()</script>"),
        PHONE,
    );
    let console = &tab.console;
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
    assert_eq!(seen["commands"], json!(["parlor run piped.toml --seed 3"]));
    assert_eq!(seen["scenario"].as_str().unwrap().trim_end(), TOWN);

    let latency = rows("Latency")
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
        json!(["faults.0", "pause firm", "2s", "1s", "never recovered"])
    );
}

#[test]
#[ignore = "needs chromium"]
fn hovering_shows_the_figures_of_the_json() {
    let report = run(TOWN, &["-q", "--json", "-"]).exits(0).json();
    // Only in a wide window does each point have a pixel of its own.
    let seen = read_at(&page("run", TOWN, &[], 0), DESKTOP);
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
    let sold = &seen["sections"]["By buyers.0.count"]["charts"]["firm.sold"];
    assert_eq!(
        sold["legend"],
        json!(["name=plain", format!("name={hostile}")])
    );
    assert_eq!(
        sold["hovers"],
        json!([["1", "1", "1"], ["2", "2", "2"], ["4", "4", "4"]])
    );
    let passed = &seen["sections"]["By buyers.0.count"]["charts"]["Seeds that passed"]["hovers"];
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
    for (name, tag) in [("api", "workers tied up"), (hostile, "bottleneck")] {
        assert_eq!(nodes[name]["texts"][0], tag);
        assert_eq!(nodes[name]["leadsTo"], format!("services.{name} over time"));
    }
}

#[test]
#[ignore = "needs chromium"]
fn the_page_of_a_search_shows_the_worst_seed_beside_its_threshold() {
    let seen = read_at(&super::search_page(), DESKTOP);
    let heading = items(&seen["headings"])
        .iter()
        .find(|heading| heading.as_str().unwrap().contains("holds up to"));
    let chart =
        &seen["sections"][heading.unwrap().as_str().unwrap()]["charts"]["clients.web.within.20ms"];
    assert_eq!(chart["legend"], json!(["worst seed", "mean", "threshold"]));
    // Every seed must pass, so a value fails exactly if its worst seed is below 99%.
    for hover in items(&chart["hovers"]) {
        let worst: f64 = hover[1]
            .as_str()
            .unwrap()
            .trim_end_matches('%')
            .parse()
            .unwrap();
        assert_eq!(
            hover[0].as_str().unwrap().ends_with("fails"),
            worst < 99.0,
            "{hover}"
        );
    }
    assert!(number(&chart["yAxis"][0]) >= 96.0, "{}", chart["yAxis"]);
}

#[test]
#[ignore = "needs chromium"]
fn the_page_of_a_comparison_tells_better_from_worse_by_color() {
    let flags = ["--vary=firm.service=2ms,1ms,4ms", "--seeds=0..3"];
    let page = page("compare", "buyers = [{ steps = ['buy'] }]", &flags, 0);
    let mut tab = Tab::open(&page, DESKTOP);
    let colors = "[...document.querySelector('.intervals').querySelectorAll('circle')]
        .map((dot) => getComputedStyle(dot).fill.match(/\\d+/g).map(Number))
        .map(([red, green]) => (red > green ? 'red' : 'green'))";
    assert_eq!(tab.evaluate(colors), json!(["green", "red"]));
}
