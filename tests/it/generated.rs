//! Whole scenarios, generated with safe settings and random trouble. None may panic, stall, run
//! without end or fail a check, and each must repeat itself.
//!
//! `PARLOR_CASES` sets how many there are. A failure prints its scenario, for `parlor shrink`.

use std::ops::Range;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::{Value, json};

use crate::support::run;

const CASES: u64 = 150;
/// A case takes milliseconds. This is only so that an endless one is named.
const ENDLESS: Duration = Duration::from_secs(60);

/// Round times make events coincide, and drawn ones reorder them.
const DELAYS: &[&str] = &[
    "0",
    "1ms",
    "5ms",
    "20ms",
    "0..10ms",
    "exp(3ms)",
    "lognormal(1ms, 50ms)",
];
const PAUSES: &[&str] = &["1ms", "5ms", "1ms..20ms"];
const MOMENTS: &[&str] = &[
    "0",
    "1ms",
    "5ms",
    "20ms",
    "0..30ms",
    "0..200ms",
    "exp(300ms)",
];
const TIMEOUTS: &[&str] = &["100us", "1ms", "5ms", "10ms", "40ms", "1s"];
const CHANCES: &[&str] = &["0%", "5%", "30%", "60%"];
const ROUTES: &[&str] = &[
    "random",
    "home",
    "round-robin",
    "least-loaded",
    "two-choices",
];
const BREAKERS: &[&str] = &[
    "{}",
    "{ window = 1, open_for = 0, probes = 1 }",
    "{ failures = 0.3, window = 4, open_for = '5ms', probes = 2 }",
    "{ per = 'replica', window = 2, open_for = '5ms', probes = 1 }",
];

/// Runs of steps that leave an owner with its lock and the combination. The first four need no firm.
const PHRASES: &[&str] = &[
    "'dial', { expect = 'unlocked' }, 'reset', { expect = 'locked' }",
    "'guess', { expect = 'locked' }",
    "{ first = 1 }, { second = -2 }, { third = 3 }, 'show'",
    "{ wait = '0..20ms' }",
    "'buy'",
    "'forget', 'recover', 'dial', { expect = 'unlocked' }",
    "'recover-wrong-serial'",
    "'recover-wrong-lock'",
];

/// Writes one scenario.
struct Author {
    random: Xoshiro256PlusPlus,
    text: String,
    has_duration: bool,
    /// Whether messages may be lost, so that every crowd needs a timeout.
    lossy: bool,
    /// Whether the newest actor takes time to serve, so that its crowds need not think.
    is_slow: bool,
    targets: Vec<String>,
    /// Whether it uses the keys by which replicas come and go, messages wait and attempts are held back.
    /// Some laws of plain calls do not hold with those.
    has_infrastructure: bool,
}

impl Author {
    fn new(case: u64, has_infrastructure: bool) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(case);
        let mut author = Self {
            text: format!("seed = '{}'\n", random.random::<u64>()),
            has_duration: random.random_bool(0.5),
            lossy: random.random_bool(0.6),
            is_slow: false,
            targets: Vec::new(),
            has_infrastructure,
            random,
        };
        author.top();
        author
    }

    /// A scenario of games.
    fn scenario(case: u64) -> String {
        let mut author = Self::new(case, case % 2 == 1);
        // One bit for each game, and at least one of them.
        let games = author.random.random_range(1..8);
        let writers = [Self::market, Self::halls, Self::tables];
        for (bit, write) in writers.into_iter().enumerate() {
            if games >> bit & 1 == 1 {
                write(&mut author);
            }
        }
        author.finish()
    }

    /// A scenario of services `s0` and on, each of which calls only later ones.
    fn graph(case: u64, has_infrastructure: bool) -> String {
        let mut author = Self::new(case, has_infrastructure);
        let services = author.pick(&[1, 2, 3, 4]);
        for nth in 0..services {
            author.service(nth, nth + 1..services);
        }
        for name in 0..author.pick(&[1, 2]) {
            author.clients(name, 0..services);
        }
        author.finish()
    }

    fn finish(mut self) -> String {
        for _ in 0..self.pick(&[0, 1, 2, 4, 8]) {
            self.fault();
        }
        self.text
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.random_range(0..choices.len())].clone()
    }

    fn flip(&mut self) -> bool {
        self.random.random()
    }

    fn line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }

    /// Sets a key to one of these numbers, truth values or strings.
    fn set<T: Clone + Into<Value>>(&mut self, key: &str, choices: &[T]) {
        let value: Value = self.pick(choices).into();
        self.line(&format!("{key} = {value}"));
    }

    /// Sets a key half of the time.
    fn maybe<T: Clone + Into<Value>>(&mut self, key: &str, choices: &[T]) {
        if self.flip() {
            self.set(key, choices);
        }
    }

    /// Sets a key a quarter of the time.
    fn seldom<T: Clone + Into<Value>>(&mut self, key: &str, choices: &[T]) {
        if self.flip() {
            self.maybe(key, choices);
        }
    }

    fn top(&mut self) {
        if self.has_duration {
            self.set("duration", &["20ms", "100ms", "200ms"]);
        }
        self.maybe("measure_from", &["0", "10ms"]);
        self.line("zones = ['a', 'b']");
        self.seldom("load", &[0.5, 2.0]);
        self.line("[network]");
        self.maybe("delay", DELAYS);
        self.seldom("between_zones", DELAYS);
        self.maybe("duplicate", &[0.05, 0.5, 1.0]);
        if self.lossy {
            self.maybe("loss", CHANCES);
        }
    }

    fn actor(&mut self) {
        self.maybe("mailbox", &[0, 1, 2, 5]);
        self.maybe("when_full", &["reject"]);
        self.seldom("max_wait", &["0", "1ms", "5ms", "40ms"]);
        self.seldom("rate_limit", &["50/s", "1000/s"]);
        self.is_slow = self.flip();
        if self.is_slow {
            self.set("service", &DELAYS[1..]);
        }
    }

    /// The keys of every actor but a Bingo caller.
    fn pool(&mut self) {
        self.maybe("workers", &[json!(2), json!(3), json!("unlimited")]);
        if self.has_infrastructure {
            self.maybe("cores", &[0.5, 1.0, 2.0]);
            self.maybe("queue", &["priority", "lifo"]);
        } else {
            self.seldom("queue", &["lifo"]);
        }
    }

    /// The keys of every caller, but for `timeout` and `retries`.
    fn policy(&mut self) {
        self.maybe("backoff", DELAYS);
        self.seldom("max_backoff", &["0", "5ms"]);
        self.seldom("deadline", &TIMEOUTS[1..]);
        self.seldom("retry_budget", CHANCES);
        self.seldom("hedge", DELAYS);
        self.seldom("total_timeout", &TIMEOUTS[1..]);
        self.seldom("backoff_factor", &[1.0, 1.5]);
        self.seldom(
            "retry_on",
            &[vec!["crash", "rejection"], vec!["timeout", "error"]],
        );
        self.seldom("priority", &[-1, 2]);
        if self.has_infrastructure {
            self.maybe("pool", &[1, 2]);
        }
        if self.flip() && self.flip() {
            let breaker = self.pick(BREAKERS);
            self.line(&format!("breaker = {breaker}"));
        }
    }

    /// The keys of every crowd. `rounds` is the key that says how often it goes round.
    fn crowd(&mut self, rounds: &str) {
        if self.has_duration && self.flip() {
            self.set(rounds, &["forever"]);
            if !self.is_slow || self.flip() {
                self.set("think", PAUSES);
            }
        } else {
            self.set(rounds, &[1, 2, 4]);
            self.maybe("think", DELAYS);
        }
        if self.lossy || self.flip() {
            self.set("timeout", TIMEOUTS);
        }
        self.maybe("start", DELAYS);
        self.set("retries", &[0, 1, 3, 8]);
        self.policy();
    }

    fn market(&mut self) {
        let shards = self.pick(&[1, 1, 2, 3]);
        self.line(&format!("[firm]\nshards = {shards}"));
        self.targets.push("firm".to_owned());
        self.targets.push(format!("firm.{}", shards - 1));
        self.actor();
        self.pool();
        self.set("sync", DELAYS);
        self.maybe("dial_size", &[2, 65_536]);
        for name in 0..self.pick(&[1, 2, 3]) {
            self.line(&format!("[[buyers]]\nname = 'b{name}'"));
            self.crowd("repeat");
            self.maybe("route", ROUTES);
            self.arrivals();
            self.steps();
        }
        // Left to chance, a crash would seldom fall within a sync.
        if self.flip() {
            self.line("[[faults]]\nkind = 'crash'\nat = '1ms..30ms'\nfor = '0..10ms'");
        }
    }

    fn arrivals(&mut self) {
        self.set("count", &[1, 2, 5, 12]);
        match self.pick(&[0, 0, 1, 2]) {
            0 => return,
            1 => self.set("rate", &["30/s", "200/s", "5000/s"]),
            _ => self.line(
                "stages = [{ for = '20ms', ramp_to = '400/s' }, { for = '10ms', rate = '0/s' }, \
                 { for = '50ms', rate = '200/s' }]",
            ),
        }
        self.maybe("arrivals", &["even"]);
        self.maybe("max_active", &[1, 3]);
    }

    fn steps(&mut self) {
        let (mut steps, phrases) = match self.pick(&[true, true, true, false]) {
            true => (vec!["'buy'"], PHRASES),
            // The wait lets time pass for an owner that never asks the firm.
            false => (
                vec!["{ make = [1, 2, 3] }, { wait = '5ms' }"],
                &PHRASES[..4],
            ),
        };
        for _ in 0..self.pick(&[0, 1, 2, 4]) {
            steps.push(self.pick(phrases));
        }
        self.line(&format!("steps = [{}]", steps.join(", ")));
    }

    /// One or two tables of a game, with `rules` for the keys that are its own.
    fn games(&mut self, game: &str, rules: fn(&mut Self)) {
        for name in 0..self.pick(&[1, 1, 2]) {
            self.line(&format!("[[{game}]]\nname = 'g{name}'"));
            self.targets.push(format!("{game}.g{name}"));
            self.set("players", &[1, 2, 4]);
            self.actor();
            self.crowd("games");
            rules(self);
        }
    }

    fn halls(&mut self) {
        self.games("bingo", |hall| {
            hall.maybe("cards", &[2, 10]);
            match hall.flip() {
                true => hall.set(
                    "pattern",
                    &["line", "row-or-column", "corners", "x", "blackout"],
                ),
                false => hall.line("pattern = ['X....', '.....', '..X..', '.....', '.....']"),
            }
            hall.maybe("free_center", &[false]);
            hall.maybe("call_every", PAUSES);
            hall.set("between_games", &["10ms", "0..50ms", "0"]);
            hall.maybe("false_claims", &[0.3, 1.0]);
            hall.maybe("miscalls", CHANCES);
        });
    }

    fn tables(&mut self) {
        self.games("mastermind", |table| {
            table.pool();
            table.set("pegs", &[1, 2, 3]);
            table.set("colors", &[1, 2, 4]);
            table.maybe(
                "strategy",
                &["first-consistent", "random-consistent", "entropy"],
            );
            table.maybe("typos", CHANCES);
            table.maybe("guesses", &[vec![vec![1, 1], vec![9]]]);
        });
    }

    fn service(&mut self, nth: usize, callees: Range<usize>) {
        let replicas = self.pick(&[1, 1, 2, 3]);
        self.line(&format!(
            "[[services]]\nname = 's{nth}'\nreplicas = {replicas}"
        ));
        self.targets.push(format!("services.s{nth}"));
        self.targets
            .push(format!("services.s{nth}.{}", replicas - 1));
        self.actor();
        self.pool();
        self.maybe("blocking", &[false]);
        self.seldom("dedupe", &[true]);
        self.seldom("errors", CHANCES);
        if self.has_infrastructure {
            self.infrastructure(nth, replicas);
        }
        if !callees.is_empty() {
            self.caller();
        }
        self.script(callees.clone(), &[0, 1, 1, 2]);
        self.line("[[services.endpoints]]\nname = 'e'");
        self.maybe("service", DELAYS);
        self.seldom("errors", CHANCES);
        if self.flip() {
            self.script(callees, &[0, 1]);
        }
    }

    /// Every odd service is a cache.
    fn infrastructure(&mut self, nth: usize, replicas: usize) {
        let (_, own_keys) = self.text.rsplit_once("[[services]]").unwrap();
        let has_busy_share = !own_keys.contains("unlimited") || own_keys.contains("cores");
        if nth % 2 == 1 {
            self.line("cache = { hits = 0.8, size = 5 }");
        } else if has_busy_share && self.flip() {
            self.line("autoscale = { max = 5, target = 0.3, every = '5ms', start_up = '7ms', cool_down = '10ms' }");
        } else {
            self.maybe("weights", &[[3, 0, 1][..replicas].to_vec()]);
        }
        self.seldom("redeliveries", &[0, 1]);
    }

    fn clients(&mut self, name: usize, callees: Range<usize>) {
        self.line(&format!("[[clients]]\nname = 'c{name}'"));
        self.caller();
        self.set("repeat", &[1, 2, 4]);
        self.maybe("think", DELAYS);
        self.maybe("start", DELAYS);
        self.arrivals();
        self.script(callees, &[1, 2, 3]);
    }

    /// The defaults of a service's or a crowd's calls.
    fn caller(&mut self) {
        if self.lossy || self.flip() {
            self.set("timeout", &TIMEOUTS[1..]);
        }
        self.maybe("retries", &[1, 2]);
        self.maybe("route", ROUTES);
        self.policy();
    }

    fn script(&mut self, callees: Range<usize>, lengths: &[usize]) {
        let steps = Vec::from_iter((0..self.pick(lengths)).map(|_| self.step(callees.clone())));
        self.line(&format!("steps = [{}]", steps.join(", ")));
    }

    fn step(&mut self, callees: Range<usize>) -> String {
        let kinds = [
            "call", "call", "call", "call", "all", "nested", "work", "wait", "send", "lookup",
        ];
        let cache = callees.clone().find(|nth| nth % 2 == 1);
        let action = match self.pick(&kinds[..if self.has_infrastructure { 10 } else { 8 }]) {
            "send" if !callees.is_empty() => {
                format!("send = 's{}',", self.random.random_range(callees.clone()))
            }
            "lookup" if let Some(cache) = cache => format!(
                "call = 's{cache}', on_miss = [{}],",
                self.step(callees.clone())
            ),
            "nested" => {
                let [first, second] = [(); 2].map(|()| self.step(callees.clone()));
                format!("{} = [{first}, {second}],", self.pick(&["steps", "one_of"]))
            }
            "call" if !callees.is_empty() => {
                let (callee, endpoint) = (
                    self.random.random_range(callees.clone()),
                    self.pick(&["", ".e"]),
                );
                let width = self.pick(&["", "", "fanout = 2,", "fanout = 3, need = 2,"]);
                let own = self.pick(&[
                    "",
                    "",
                    "retries = 0,",
                    "deadline = '5ms',",
                    "route = 'home',",
                ]);
                format!("call = 's{callee}{endpoint}', {width} {own}")
            }
            "all" => {
                let [first, second] = [(); 2].map(|()| self.step(callees.clone()));
                format!("all = [{first}, {second}], need = {},", self.pick(&[1, 2]))
            }
            "wait" => format!("wait = '{}',", self.pick(DELAYS)),
            _ => format!("work = '{}',", self.pick(DELAYS)),
        };
        let manners = [
            "chance = 0.5",
            "optional = true",
            "repeat = '0..2'",
            "repeat = 3, parallel = 2",
            "fallback = [{ work = '1ms' }]",
        ];
        let manner = if self.flip() { self.pick(&manners) } else { "" };
        format!("{{ {action} {manner} }}")
    }

    fn fault(&mut self) {
        let kinds = ["restart", "crash", "crash", "pause", "slow", "partition"];
        let kind =
            self.pick(&kinds[usize::from(!self.has_infrastructure)..5 + usize::from(self.lossy)]);
        self.line(&format!("[[faults]]\nkind = '{kind}'"));
        let pair = [(); 2].map(|()| self.pick(&self.targets.clone()));
        self.set(
            "target",
            &[
                json!(pair[0]),
                json!(pair[1]),
                json!(pair),
                json!("zones.a"),
            ],
        );
        self.set("at", MOMENTS);
        self.set("for", MOMENTS);
        if kind == "slow" {
            self.set("factor", &[1.0, 2.5, 100.0]);
        }
    }
}

/// As many scenarios of games as there are cases, and then as many of each kind of graph.
pub fn scenarios() -> impl Iterator<Item = String> {
    (0..cases())
        .map(Author::scenario)
        .chain(graphs())
        .chain(systems())
}

/// Services that only call each other.
pub fn graphs() -> impl Iterator<Item = String> {
    (0..cases()).map(|case| Author::graph(case, false))
}

/// Services with cores, pools, caches, messages, autoscalers and restarts too.
pub fn systems() -> impl Iterator<Item = String> {
    (0..cases()).map(|case| Author::graph(case, true))
}

/// The scenario without the lines that set these keys.
pub fn without(text: &str, keys: &[&str]) -> String {
    let is_kept = |line: &&str| !keys.iter().any(|key| line.starts_with(key));
    Vec::from_iter(text.lines().filter(is_kept)).join("\n")
}

fn cases() -> u64 {
    env::var("PARLOR_CASES").map_or(CASES, |text| text.parse().expect("a number"))
}

/// The report of a run, without the part that depends on the machine.
pub fn report(text: &str) -> Result<Value, String> {
    let scenario = text
        .parse::<parlor::Scenario>()
        .map_err(|error| error.to_string())?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(parlor::run(&scenario)).is_ok());
    let outcome = receiver
        .recv_timeout(ENDLESS)
        .map_err(|error| match error {
            mpsc::RecvTimeoutError::Timeout => "it does not end",
            mpsc::RecvTimeoutError::Disconnected => "it panics",
        })?;
    let json = outcome.map_err(|error| error.to_string())?.to_json();
    let mut report: Value = serde_json::from_str(&json).unwrap();
    report["host"].take();
    Ok(report)
}

fn examine(text: &str) -> Result<(), String> {
    let first = report(text)?;
    if first["outcome"] != "passed" {
        let checks = first["checks"].as_array().unwrap().iter();
        let failed = Value::from_iter(checks.filter(|it| it["status"] == "failed").cloned());
        return Err(format!("it fails {failed}"));
    }
    if !first["digest"].is_string() || first != report(text)? {
        return Err("it does not repeat itself".to_owned());
    }
    Ok(())
}

#[test]
fn the_same_trouble_finds_out_a_firm_with_unsafe_settings() {
    for (setting, check) in [
        ("dedupe = false", "no-double-sale"),
        ("reply = 'before-sync'", "no-lost-sale"),
    ] {
        let mut markets = (0..CASES)
            .map(Author::scenario)
            .filter(|text| text.contains("[firm]"));
        let is_caught = |text: String| {
            let flawed = text.replace("[firm]", &format!("[firm]\n{setting}"));
            examine(&flawed).is_err_and(|why| why.contains(check))
        };
        assert!(markets.any(is_caught), "{setting}");
    }
}

/// A run that nobody watches takes shortcuts, most of them only on a perfect network.
#[test]
fn watching_every_message_changes_no_report() {
    for (case, text) in scenarios().enumerate() {
        let text = without(&text, &["delay", "between_zones", "loss", "duplicate"]);
        let mut watched = run(&text, &["-vv", "--json", "-"]).json();
        watched["host"].take();
        assert!(report(&text) == Ok(watched), "case {case}:\n\n{text}");
    }
}

#[test]
fn safe_settings_survive_any_trouble() {
    for (case, text) in scenarios().enumerate() {
        if let Err(why) = examine(&text) {
            panic!("case {case}: {why}\n\n{text}");
        }
    }
}
