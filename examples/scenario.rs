//! Runs a scenario from code, to see how a fuller hall shortens a game of Bingo.
//!
//! `cargo run --example scenario`

use std::error::Error;

use parlor::Scenario;

const HALL: &str = r#"
seed = 7

[[bingo]]
players = 1
games = 200
call_every = "3s"
think = "500ms..2s"

[thresholds]
bingo.main.unwon = "== 0"
"#;

fn main() -> Result<(), Box<dyn Error>> {
    let mut scenario: Scenario = HALL.parse()?;
    println!("players  calls to a win  winning cards");
    for players in ["1", "10", "100"] {
        scenario.set("bingo.main.players", players)?;
        let report = parlor::run(&scenario)?;
        if !report.passed() {
            return Err(format!("the run failed: {}", report.to_json()).into());
        }
        let metric = |name| report.metric(name).ok_or("no game was won");
        let calls = metric("bingo.main.calls.mean")?;
        let winners = metric("bingo.main.winners.mean")?;
        println!("{players:>7}  {calls:>14.1}  {winners:>13.2}");
    }
    Ok(())
}
