//! Puts a caller and its players on a thread.

use std::rc::Rc;

use super::caller::Caller;
use super::config::HallConfig;
use super::message::{Answer, Request};
use super::player::{Floor, HallPlayer};
use super::tally::Tally;
use crate::engine::{
    Actor, Client, Closer, Crowd, CrowdConfig, Game, Group, Measurement, Router, RunConfig, Stats,
    ThreadState, declare_actor, serve,
};
use crate::value::{Delay, KeyPath, Problem};

impl Game for HallConfig {
    fn given_name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    fn group(&self) -> Group {
        let name = format!("bingo.{}", self.given_name().unwrap_or("main"));
        Group {
            name,
            members: self.players.count(),
            hosted: true,
        }
    }

    fn check(&self, at: &KeyPath, run: &RunConfig) -> Result<(), Problem> {
        self.actor().check(at)?;
        self.crowd().check(at, &self.group().name, run)?;
        self.check_rules(at)?;
        self.check_pace(at, run)
    }

    fn declare(&self, measurement: &Measurement, stats: &mut Stats) {
        let group = self.group().name;
        declare_actor::<Caller>(&group, measurement, stats);
        Tally::write_to(Tally::windowed(&group, measurement), &group, stats);
    }

    fn open(&self, thread: &Rc<ThreadState>) -> Closer {
        let group = self.group().name;
        let host = thread.group(&group).host();
        let caller = Caller::new(self, thread, thread.stream(host, "bingo"));
        let router = Router::new(thread, thread.group(&group), 1);
        let served = serve(&router, 0, host, self.actor(), caller);
        let floor = self.seat_players(thread, &router);
        let hall = self.clone();
        Box::new(move |stats| {
            let caller = served.close(&group, stats);
            stats
                .notes
                .extend(caller.win.and_then(|win| win.note(&hall)));
            Tally::write_to(caller.tally, &group, stats);
            floor.referee.borrow().write_to(stats);
        })
    }
}

impl HallConfig {
    /// Spawns a task for each player. Any actor will do as their caller, even a broken one.
    pub(super) fn seat_players<A>(&self, thread: &ThreadState, router: &Rc<Router<A>>) -> Rc<Floor>
    where
        A: Actor<Request = Request, Answer = Answer>,
    {
        let group = thread.group(&self.group().name);
        // A player does its own thinking, so that the log has each claim at the time it is made.
        let config = CrowdConfig {
            think: Delay::default(),
            ..self.crowd()
        };
        let crowd = Crowd::new(router, config);
        let floor = Floor::new(self, &thread.handle.signal);
        for seat in (0..self.players.count()).take_while(|_| !thread.is_halted()) {
            let client = Client::new(&crowd, group.member(seat));
            tokio::task::spawn_local(HallPlayer::new(client, &floor).play());
        }
        floor
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::run_alone;

    /// Plays a hall under faults, and returns a way to read its metrics.
    fn play(
        hall: &str,
        network: &str,
        faults: &[(&str, &str, &str)],
    ) -> impl Fn(&str) -> f64 + use<> {
        let fault = |(kind, at, lasts): &(&str, &str, &str)| {
            let keys =
                format!("kind = '{kind}'\ntarget = 'bingo.main'\nat = '{at}'\nfor = '{lasts}'");
            toml_edit::de::from_str(&keys).unwrap()
        };
        let run = RunConfig {
            network: toml_edit::de::from_str(network).unwrap(),
            faults: faults.iter().map(fault).collect(),
            ..RunConfig::default()
        };
        let hall: HallConfig = toml_edit::de::from_str(hall).unwrap();
        let stats = run_alone(run, vec![hall.group()], |thread| hall.open(thread));
        for check in &stats.checks {
            assert!(check.judged > 0 && check.violations == 0, "{check:?}");
        }
        let metrics = stats.metrics(&Measurement::default());
        move |name| metrics[&format!("bingo.main.{name}")].unwrap().get()
    }

    #[test]
    fn a_crash_costs_the_game_under_way_and_no_more() {
        let hall = "players = 5\ngames = 3\ncall_every = '1s'";
        let metric = play(hall, "", &[("crash", "2.5s", "100ms")]);
        assert_eq!((metric("games"), metric("unwon")), (3.0, 1.0));
    }

    #[test]
    fn every_game_is_played_whatever_is_lost_late_copied_or_crashed() {
        let network = "delay = '0..80ms'\nloss = 0.2\nduplicate = 0.3";
        let faults = [
            ("crash", "20ms", "1s"),
            ("pause", "5s", "3s"),
            ("crash", "6s", "1s"),
            ("partition", "20s", "5s"),
            ("crash", "40s", "0"),
        ];
        let hall = "players = 8\ncards = 3\ngames = 40\nfalse_claims = 0.3\nmiscalls = 0.1
            mailbox = 1\nservice = '30ms'\nthink = '0..150ms'\ntimeout = '100ms'\nretries = 2";
        for keys in [
            "",
            "call_every = '200ms'",
            "dedupe = false\nwhen_full = 'reject'",
        ] {
            let metric = play(&format!("{hall}\n{keys}"), network, &faults);
            assert_eq!(metric("games"), 40.0, "{keys}");
        }
    }
}
