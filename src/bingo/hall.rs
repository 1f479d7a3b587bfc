//! Puts a caller and its players on a stage.

use std::rc::Rc;

use super::caller::Caller;
use super::config::HallConfig;
use super::message::{Answer, Request};
use super::player::{Floor, Player};
use super::tally::Tally;
use crate::engine::{
    Actor, Client, Closer, Crowd, CrowdConfig, Exchange, Game, Measurement, Plan, Role, Sheet,
    Stage, declare_actor, serve,
};
use crate::value::{Delay, KeyPath, Problem};

impl Game for HallConfig {
    fn given_name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    fn role(&self) -> Role {
        let name = format!("bingo.{}", self.given_name().unwrap_or("main"));
        Role {
            name,
            members: self.players.count(),
            hosted: true,
        }
    }

    fn check(&self, at: &KeyPath, plan: &Plan) -> Result<(), Problem> {
        self.actor().check(at)?;
        self.crowd().check(at, &self.role().name, plan)?;
        self.check_rules(at)?;
        self.check_pace(at, plan)
    }

    fn declare(&self, measurement: &Measurement, sheet: &mut Sheet) {
        let role = self.role().name;
        declare_actor::<Caller>(&role, measurement, sheet);
        Tally::post(Tally::windowed(&role, measurement), &role, sheet);
    }

    fn open(&self, stage: &Rc<Stage>) -> Closer {
        let role = self.role().name;
        let host = stage.role(&role).host();
        let caller = Caller::new(self, stage, stage.stream(host, "bingo"));
        let exchange = Exchange::new(stage, stage.role(&role), 1);
        let served = serve(&exchange, 0, host, self.actor(), caller);
        let floor = self.seat_players(stage, &exchange);
        let hall = self.clone();
        Box::new(move |sheet| {
            let caller = served.close(&role, sheet);
            sheet
                .notes
                .extend(caller.win.and_then(|win| win.note(&hall)));
            Tally::post(caller.tally, &role, sheet);
            floor.referee.borrow().post(sheet);
        })
    }
}

impl HallConfig {
    /// Spawns a task for each player. Any actor will do as their caller, even a broken one.
    pub(super) fn seat_players<A>(&self, stage: &Stage, exchange: &Rc<Exchange<A>>) -> Rc<Floor>
    where
        A: Actor<Request = Request, Answer = Answer>,
    {
        let role = stage.role(&self.role().name);
        // A player does its own thinking, so that the log has each claim at the time it is made.
        let config = CrowdConfig {
            think: Delay::default(),
            ..self.crowd()
        };
        let crowd = Crowd::new(exchange, config);
        let floor = Floor::new(self, &stage.place.bell);
        for seat in (0..self.players.count()).take_while(|_| !stage.is_halted()) {
            let client = Client::new(&crowd, role.member(seat));
            tokio::task::spawn_local(Player::new(client, &floor).play());
        }
        floor
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::rehearse;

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
        let plan = Plan {
            network: toml_edit::de::from_str(network).unwrap(),
            faults: faults.iter().map(fault).collect(),
            ..Plan::default()
        };
        let hall: HallConfig = toml_edit::de::from_str(hall).unwrap();
        let sheet = rehearse(plan, vec![hall.role()], |stage| hall.open(stage));
        for check in &sheet.checks {
            assert!(check.judged > 0 && check.violations == 0, "{check:?}");
        }
        let metrics = sheet.metrics(&Measurement::default());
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
