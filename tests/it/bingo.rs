//! Bingo halls, through whole runs.

use parlor::{Report, Scenario};

use crate::support::parlor;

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

    /// Asserts that the mean calls to a win lie within four standard errors of `mean`.
    #[track_caller]
    fn assert_calls(&self, mean: f64, sd: f64) {
        let (measured, error) = (self.get("calls.mean"), sd / self.get("games").sqrt());
        assert!(
            (measured - mean).abs() < 4.0 * error,
            "{measured} is not {mean} ± {error}"
        );
        assert_eq!(self.get("unwon"), 0.0);
    }
}

// The means and deviations are exact, by inclusion-exclusion. Those for one card agree with the
// tables of Wizard of Odds and Durango Bill.
#[test]
fn one_card_needs_the_known_number_of_calls() {
    for (keys, mean, sd) in [
        ("", 41.368574, 9.8545),
        ("free_center = false", 43.545581, 9.3961),
        ("pattern = 'row-or-column'", 43.449916, 9.8264),
        ("pattern = 'corners'", 60.8, 11.9956),
        (
            "pattern = ['X...X', '.....', '..X..', '.....', 'X...X']",
            60.8,
            11.9956,
        ),
        // The last of k given balls comes at 76k/(k+1) on average; here k is 8.
        ("pattern = 'x'", 67.555556, 7.0916),
        ("pattern = 'blackout'", 72.96, 2.3926),
    ] {
        Hall::play(&format!("players = 1\ngames = 2000\n{keys}")).assert_calls(mean, sd);
    }
}

#[test]
fn a_hundred_cards_need_the_known_number_of_calls_and_share_wins() {
    for keys in ["players = 100", "players = 4\ncards = 25"] {
        // Enough games to tell 16.15 from the 15.88 that independent cards would give.
        let hall = Hall::play(&format!("{keys}\ngames = 4000"));
        hall.assert_calls(16.1519, 3.7564);
        assert!((hall.get("winners.mean") - 1.2012).abs() < 0.04);
        assert_eq!(
            hall.get("claims.won"),
            (hall.get("winners.mean") * 4000.0).round()
        );
    }
}

#[test]
fn a_tiny_mailbox_neither_deadlocks_nor_loses_a_claim() {
    let keys = "players = 300\ngames = 30\nfalse_claims = 1\nservice = '1s'";
    let roomy = Hall::play(keys);
    for mailbox in [0, 1] {
        let hall = Hall::play(&format!("{keys}\nmailbox = {mailbox}"));
        assert_eq!(hall.get("claims.false"), 9000.0);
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
    let keys = "players = 200\ngames = 100\ncall_every = '1s'\nthink = '100ms'\nservice = '1m'";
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
    let hall = Hall::play("players = 10\ngames = 1000\nmiscalls = 0.5\nfalse_claims = 0.2");
    hall.assert_calls(25.6107, 6.1121);
    assert!((hall.get("miscalls") / hall.get("calls.mean") - 500.0).abs() < 15.0);
    assert!((hall.get("claims.false") - 2000.0).abs() < 160.0);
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
        "opens game 1",
        "calls ",
        "claims Bingo",
        "winning card",
        "wins game 1",
        "closes the hall",
    ] {
        rest = rest
            .split_once(words)
            .unwrap_or_else(|| panic!("no {words:?} in\n{log}"))
            .1;
    }
    assert!(
        log.contains("false claim") && log.contains("takes it back"),
        "{log}"
    );
}
