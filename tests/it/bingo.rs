//! Bingo halls, through whole runs.

use parlor::{Report, Scenario};
use serde_json::Value;

use crate::support::{parlor, report, run};

fn scenario(keys: &str) -> String {
    format!("seed = 1\n[[bingo]]\n{keys}")
}

/// The report of one hall that must pass its checks.
struct Hall(Report);

impl Hall {
    #[track_caller]
    fn play(keys: &str) -> Self {
        Self::run(&scenario(keys))
    }

    #[track_caller]
    fn run(scenario: &str) -> Self {
        let report = parlor::run(&scenario.parse().unwrap()).unwrap();
        assert!(report.passed(), "{}", report.to_json());
        Self(report)
    }

    #[track_caller]
    fn get(&self, metric: &str) -> f64 {
        self.0
            .metric(&format!("bingo.main.{metric}"))
            .expect(metric)
    }

    /// Asserts that a mean over the games lies within four standard errors of `mean`.
    #[track_caller]
    fn assert_mean(&self, metric: &str, mean: f64, sd: f64) {
        let (measured, error) = (self.get(metric), sd / self.get("games").sqrt());
        assert!(
            (measured - mean).abs() < 4.0 * error,
            "{metric}: {measured} is not {mean} ± {error}"
        );
    }

    /// Asserts that every game was won, after calls with this mean and deviation.
    #[track_caller]
    fn assert_calls(&self, mean: f64, sd: f64) {
        self.assert_mean("calls.mean", mean, sd);
        // A sample's deviation errs by √((kurtosis - 1) / 4n) of itself; no kurtosis here is over 9.
        self.assert_mean("calls.sd", sd, sd * 2.0_f64.sqrt());
        assert_eq!(self.get("unwon"), 0.0);
    }
}

// The odds in these tests are exact, by inclusion-exclusion. Those for one card agree with the
// tables of Wizard of Odds and Durango Bill.

#[test]
fn one_card_needs_the_known_number_of_calls() {
    for (keys, mean, sd) in [
        ("free_center = false", 43.545581, 9.3961),
        ("pattern = 'row-or-column'", 43.449916, 9.8264),
        ("pattern = 'corners'", 60.8, 11.9956),
        ("pattern = 'blackout'", 72.96, 2.3926),
    ] {
        let hall = Hall::play(&format!("players = 1\ngames = 500\n{keys}"));
        hall.assert_calls(mean, sd);
        assert_eq!(hall.get("winners.mean"), 1.0);
    }
}

/// The chance that one card has a line by call 15, 16, and so on to 62.
const LINE_BY: [f64; 48] = [
    0.005872, 0.007989, 0.010653, 0.013954, 0.017993, 0.022874, 0.028710, 0.035616, 0.043712,
    0.053120, 0.063961, 0.076353, 0.090408, 0.106232, 0.123916, 0.143539, 0.165160, 0.188814,
    0.214512, 0.242233, 0.271928, 0.303508, 0.336849, 0.371789, 0.408129, 0.445631, 0.484023,
    0.523003, 0.562240, 0.601387, 0.640081, 0.677958, 0.714658, 0.749837, 0.783176, 0.814392,
    0.843246, 0.869552, 0.893182, 0.914070, 0.932215, 0.947681, 0.960588, 0.971114, 0.979475,
    0.985926, 0.990739, 0.994194,
];

#[test]
fn the_calls_to_a_line_on_one_card_fit_the_known_distribution() {
    let hall = Hall::play("players = 1\ngames = 3000");
    hall.assert_calls(41.368574, 9.8545);

    // The tails are pooled, so that every class expects at least five games.
    let report: Value = serde_json::from_str(&hall.0.to_json()).unwrap();
    let mut seen = [0.0; LINE_BY.len() + 1];
    for bin in report["histograms"]["bingo.main.calls"].as_array().unwrap() {
        assert_eq!(bin["from"], bin["to"]);
        let calls = bin["from"].as_f64().unwrap() as usize;
        seen[calls.clamp(15, 63) - 15] += bin["count"].as_f64().unwrap();
    }
    assert_eq!(seen.iter().sum::<f64>(), 3000.0);

    let edges = [&[0.0], &LINE_BY[..], &[1.0]].concat();
    let expected = edges.windows(2).map(|pair| 3000.0 * (pair[1] - pair[0]));
    let terms = expected
        .zip(seen)
        .map(|(expected, seen)| (seen - expected).powi(2) / expected);
    let chi_square: f64 = terms.sum();
    // With 48 degrees of freedom, chance alone exceeds this once in a thousand times.
    assert!(chi_square < 84.04, "{chi_square}");
}

#[test]
fn many_cards_need_the_known_number_of_calls_to_a_line_and_share_wins() {
    for (players, cards, games, mean, sd, winners) in [
        (10, 1, 300, 25.6107, 6.1121, 1.0889_f64),
        (5, 10, 400, 18.4873, 4.3360, 1.1571),
        // Enough games to tell 16.15 from the 15.88 that independent cards would give.
        (2, 50, 4000, 16.1519, 3.7564, 1.2012),
        (10, 100, 300, 10.8201, 2.5325, 1.5990),
    ] {
        let hall = Hall::play(&format!(
            "players = {players}\ncards = {cards}\ngames = {games}"
        ));
        hall.assert_calls(mean, sd);
        // The tables give no deviation for the winners; this is that of a geometric count.
        hall.assert_mean("winners.mean", winners, (winners * (winners - 1.0)).sqrt());
        let cards_won = hall.get("winners.mean") * f64::from(games);
        assert_eq!(hall.get("claims.won"), cards_won.round());
    }
}

#[test]
fn a_hundred_cards_need_the_known_number_of_calls_to_other_patterns() {
    for (pattern, mean, sd) in [("corners", 25.2140, 7.41), ("blackout", 63.4262, 2.65)] {
        let keys = format!("players = 2\ncards = 50\ngames = 250\npattern = '{pattern}'");
        Hall::play(&keys).assert_calls(mean, sd);
    }
}

#[test]
fn a_fixed_pattern_waits_for_the_last_of_its_balls() {
    let plus = "pattern = ['.....', '..X..', '.XXX.', '..X..', '.....']";
    for (keys, balls) in [
        (
            "pattern = ['.....', '...X.', '.....', '.....', '.....']",
            1.0_f64,
        ),
        (plus, 4.0),
        (&format!("{plus}\nfree_center = false"), 5.0),
        ("pattern = 'x'", 8.0),
    ] {
        // The largest of that many places drawn from 75 without replacement.
        let mean = 76.0 * balls / (balls + 1.0);
        let variance = mean * (75.0 - balls) / ((balls + 1.0) * (balls + 2.0));
        let hall = Hall::play(&format!("players = 1\ngames = 200\n{keys}"));
        hall.assert_calls(mean, variance.sqrt());
    }
}

#[test]
fn one_request_carries_all_of_a_players_winning_cards() {
    let hall = Hall::play("players = 1\ncards = 1000\ngames = 20");
    assert_eq!(hall.get("requests"), 20.0);
    assert!(hall.get("claims.won") > 20.0);
}

#[test]
fn a_player_who_misses_a_win_can_win_on_a_later_ball() {
    let keys = "players = 1\ngames = 100\ncall_every = '1s'\nthink = '0..2s'";
    let hall = Hall::play(keys);
    // Half of all claims are late, but a card has twelve lines.
    assert!(hall.get("claims.late") > 50.0 && hall.get("claims.won") > 90.0);
    assert_eq!(hall.get("claims.won") + hall.get("unwon"), 100.0);
}

#[test]
fn a_crash_undoes_no_confirmed_win() {
    let keys = "players = 1\ncall_every = '1s'";
    let calls = Hall::play(keys).get("calls.max");
    for (at, unwon) in [(calls - 0.5, 1.0), (calls + 0.5, 0.0)] {
        let crash = format!("kind = 'crash'\ntarget = 'bingo.main'\nat = '{at}s'\nfor = '1s'");
        let hall = Hall::play(&format!("{keys}\n[[faults]]\n{crash}"));
        assert_eq!((hall.get("games"), hall.get("unwon")), (1.0, unwon));
        assert_eq!(hall.get("elapsed"), at);
    }
}

#[test]
fn the_summary_shows_the_spread_of_the_calls() {
    let text = scenario("players = 5\ngames = 30");
    let summary = run(&text, &["--details"]).exits(0).stdout;
    let table = summary.split_once("Calls to win").expect(&summary).1;
    let mut rows = table.lines().map(str::split_whitespace);
    let (headings, values) = (rows.next().unwrap(), rows.next().unwrap().skip(1));
    assert!(
        headings
            .clone()
            .eq(["mean", "sd", "min", "p50", "p90", "p99", "max"])
    );
    let hall = Hall::run(&text);
    for (heading, value) in headings.zip(values) {
        let error = value.parse::<f64>().unwrap() - hall.get(&format!("calls.{heading}"));
        assert!(error.abs() < 0.06, "{heading} in\n{summary}");
    }
}

#[test]
fn a_tiny_mailbox_neither_deadlocks_nor_loses_a_claim() {
    let keys = "players = 300\ngames = 5\nfalse_claims = 1\nservice = '1s'";
    let roomy = Hall::play(keys);
    for mailbox in [0, 1] {
        let hall = Hall::play(&format!("{keys}\nmailbox = {mailbox}"));
        assert_eq!(hall.get("claims.false"), 1500.0);
        assert_eq!(hall.get("claims.won"), roomy.get("claims.won"));
    }
}

#[test]
fn a_slow_player_is_waited_for_unless_calls_are_timed() {
    let keys = "players = 1\ngames = 20\npattern = 'corners'\nthink = '10s'";
    assert_eq!(Hall::play(keys).get("claims.won"), 20.0);

    let timed = Hall::play(&format!("{keys}\ncall_every = '1s'"));
    assert_eq!((timed.get("games"), timed.get("unwon")), (20.0, 20.0));
    assert_eq!(
        (timed.get("claims.won"), timed.get("claims.late")),
        (0.0, 20.0)
    );
}

#[test]
fn calling_stops_while_claims_are_verified() {
    let keys =
        "players = 20\ncards = 10\ngames = 50\ncall_every = '1s'\nthink = '100ms'\nservice = '1m'";
    let hall = Hall::play(keys);
    assert!(hall.get("winners.mean") > 1.0);
    assert_eq!((hall.get("claims.late"), hall.get("unwon")), (0.0, 0.0));
}

#[test]
fn a_won_game_ends_when_the_next_call_would_be_due() {
    let hall = Hall::play("players = 5\ngames = 2\ncall_every = '3s'\nbetween_games = '1m'");
    let calls = 2.0 * hall.get("calls.mean");
    assert_eq!(hall.get("elapsed"), 3.0 * (calls + 2.0) + 60.0);
}

#[test]
fn miscalls_and_false_claims_leave_the_odds_alone() {
    let hall = Hall::play("players = 10\ngames = 250\nmiscalls = 0.5\nfalse_claims = 0.2");
    hall.assert_calls(25.6107, 6.1121);
    assert!((hall.get("miscalls") / hall.get("calls.mean") - 125.0).abs() < 6.3);
    assert!((hall.get("claims.false") - 500.0).abs() < 80.0);
}

#[test]
fn no_game_opens_at_or_after_the_duration() {
    let games =
        |keys: &str| Hall::run(&format!("duration = '3m'\n{}", scenario(keys))).get("games");
    assert_eq!(
        games("players = 2\ngames = 'forever'\nbetween_games = '1m'"),
        3.0
    );
    assert_eq!(games("players = 2\nstart = '3m'"), 0.0);
}

#[test]
fn halls_that_cannot_work_are_refused() {
    for (keys, words) in [
        ("cards = 2", "players"),
        ("players = 0", "at least 1"),
        ("players = 1\ncards = 0", "at least 1"),
        ("players = 1000\ncards = 20001", "20 million"),
        ("players = 1\ngames = 'forever'", "duration"),
        ("players = 1\ncall_every = '0'", "between calls"),
        ("players = 1\nmiscalls = 1", "miscall"),
        ("players = 1\npattern = 'corner'", "`corners`"),
        ("players = 1\npattern = ['XXXXX']", "5 rows"),
        (
            "players = 1\npattern = ['.....', '.....', '..X..', '.....', '.....']",
            "needs no ball",
        ),
    ] {
        let error = scenario(keys).parse::<Scenario>().unwrap_err().to_string();
        assert!(error.contains(words), "{keys}: {error}");
    }
}

#[test]
fn the_log_tells_the_story() {
    let log = parlor(&["run", "scenarios/bingo.toml"]).exits(0).stderr;
    let mut rest = log.as_str();
    for words in [
        "opens game 1, for any line",
        "calls ",
        "claims Bingo",
        "winning card",
        "ends game 1, won",
        "closes the hall",
    ] {
        rest = rest
            .split_once(words)
            .unwrap_or_else(|| panic!("no {words:?} in\n{log}"))
            .1;
    }
    assert!(
        ["false claim", "takes it back", "wins game 1"]
            .iter()
            .all(|words| log.contains(words)),
        "{log}"
    );
}

#[test]
fn the_win_and_its_card_are_logged_before_the_hall_closes_however_slow_the_network() {
    let text = "seed = 1\nnetwork.delay = '10ms'\nbingo = [{ players = 3, call_every = '1s', service = '2s' }]";
    let log = run(text, &["-v"]).exits(0).stderr;
    let ending = Vec::from_iter(log.lines().skip_while(|line| !line.contains("wins game 1")));
    assert_eq!(
        ending.len(),
        9,
        "the win, six lines of the card, and two to close:\n{log}"
    );
    assert!(
        ending[1].contains("B    I    N    G    O") && ending[4].contains("free"),
        "{log}"
    );
    assert!(ending[8].contains("closes the hall"), "{log}");
}

#[test]
fn a_claim_is_logged_when_it_is_made() {
    let text = scenario("players = 1\ncall_every = '1s'\nthink = '250ms'");
    let log = run(&text, &["-v"]).exits(0).stderr;
    let claim = log.lines().find(|line| line.contains("claims Bingo"));
    assert!(
        claim.is_some_and(|line| line.contains(".250000000s")),
        "{log}"
    );
}

#[test]
fn the_summary_of_a_small_hall_draws_the_winning_card() {
    let text = scenario("players = ['Ada', 'Lin']\ngames = 2\npattern = 'corners'");
    let shown = run(&text, &["-v"]).exits(0);
    let win = shown
        .stderr
        .lines()
        .find(|line| line.contains("wins game 2"))
        .unwrap();
    let winner = ["Ada", "Lin"]
        .into_iter()
        .find(|name| win.contains(name))
        .unwrap();
    let title = format!("bingo.main: {winner} won game 2 at call ");
    let (_, rest) = shown.stdout.split_once(&title).expect(&shown.stdout);
    let grid = Vec::from_iter(
        rest.lines()
            .skip(1)
            .take(6)
            .map(|line| Vec::from_iter(line.split_whitespace())),
    );
    assert_eq!(grid[0], ["B", "I", "N", "G", "O"]);
    assert_eq!(grid[3][2], "free");
    let (_, calls) = shown.stderr.split_once("ends game 2").unwrap();
    let calls = Vec::from_iter(calls.lines().next().unwrap().split(['{', '}', ',', ' ']));
    for (row, cells) in grid[1..].iter().enumerate() {
        for (column, cell) in cells.iter().enumerate() {
            let is_corner = row % 4 == 0 && column % 4 == 0;
            assert_eq!(cell.starts_with('['), is_corner, "{grid:?}");
            let ball = format!("{}{}", grid[0][column], cell.trim_matches(['[', ']']));
            assert!(!is_corner || calls.contains(&&*ball), "{ball}: {calls:?}");
        }
    }
}

#[test]
fn only_small_halls_show_a_card_and_only_a_few_of_them() {
    let summary = |text: &str| run(text, &[]).exits(0).stdout;
    assert!(summary(&scenario("players = 100")).contains(" won game 1 "));
    assert!(!summary(&scenario("players = 101")).contains(" won game 1 "));

    let hall = |n| format!("[[bingo]]\nname = '{n}'\nplayers = [\"A\\u001b[2J\"]\n");
    let shown = summary(&String::from_iter((0..6).map(hall)));
    assert_eq!(
        shown.matches(r"A\u{1b}[2J won game 1 ").count(),
        6,
        "{shown}"
    );
    assert_eq!(shown.matches("free").count(), 2, "{shown}");
    let detailed = run(&String::from_iter((0..22).map(hall)), &["--details"])
        .exits(0)
        .says(&["The JSON report has 2 more."]);
    assert_eq!(detailed.stdout.matches("free").count(), 20);
}

#[test]
fn names_change_no_game() {
    let digest = |players: &str| {
        let report = Hall::play(&format!("players = {players}")).0.to_json();
        report.parse::<Value>().unwrap()["digest"].take()
    };
    assert_eq!(digest("['Ada', 'Lin']"), digest("2"));
}

#[test]
fn a_wait_for_a_call_is_logged_as_a_wait() {
    let text = scenario("players = 1\ncall_every = '1s'");
    let log = run(&text, &["-vv"]).exits(0).stderr;
    assert!(
        log.contains("waited=1s") && !log.contains("synced"),
        "{log}"
    );
}

#[test]
fn a_caller_has_latency_a_timeline_and_slowest_requests() {
    let thresholds = "[thresholds]\nbingo.main.claim.within.4ms = '== 0'";
    let keys = format!("players = 1\ngames = 3\nservice = '5ms'\n{thresholds}");
    let report = report(&scenario(&keys));
    assert_eq!(report["metrics"]["bingo.main.claim.ok"], 3);
    assert_eq!(report["metrics"]["bingo.main.claim.latency.max"], 0.005);
    assert_eq!(report["outcome"], "passed");
    let history = &report["actors"]["bingo.main"];
    assert_eq!(history["slowest"].as_array().unwrap().len(), 3);
    let points = history["series"].as_array().unwrap().iter();
    assert_eq!(points.map(|it| it["ok"].as_u64().unwrap()).sum::<u64>(), 3);
}
