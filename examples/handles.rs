//! Uses the three actors in an ordinary tokio program.
//!
//! `cargo run --example handles`

use parlor::bingo::{BingoPattern, CallerHandle, Verdict};
use parlor::lock::FirmHandle;
use parlor::mastermind::BoardHandle;
use tokio::task::JoinSet;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const NAMES: [&str; 3] = ["Ada", "Lin", "Max"];

#[tokio::main]
async fn main() -> Result {
    locks().await?;
    bingo().await?;
    mastermind().await
}

/// Each owner is a task with its own clone of the handle.
async fn locks() -> Result {
    let firm = FirmHandle::spawn(7);
    let owners = JoinSet::from_iter(NAMES.map(|name| own_a_lock(name, firm.clone())));
    owners.join_all().await.into_iter().collect()
}

async fn own_a_lock(name: &str, firm: FirmHandle) -> Result {
    let sale = firm.buy().await?;
    let (mut lock, serial) = (sale.lock, sale.serial);
    let [first, second, third] = firm.recover(&lock, serial).await?.numbers();
    lock.set_first(first);
    lock.set_second(second);
    lock.set_third(third);
    println!("{name} recovers the combination for {serial}: {lock}");
    Ok(())
}

/// Everyone looks at a card before the next ball is called, so no claim is late.
async fn bingo() -> Result {
    let caller = CallerHandle::spawn(7);
    caller.new_game(BingoPattern::CORNERS).await?;
    let mut players = Vec::new();
    for name in NAMES {
        players.push((name, caller.deal().await?));
    }
    while let Some(ball) = caller.call().await? {
        let calls = caller.calls().await?;
        for (name, card) in &players {
            if let Some(numbers) = card.bingo(&calls)
                && caller.claim(card, &numbers).await? == Verdict::Won
            {
                println!(
                    "\n{name} wins on {ball}, call {}, with {numbers:?}:",
                    calls.len()
                );
                println!("{card}\n");
            }
        }
    }
    Ok(())
}

/// A guess of one color tells how often the secret has it.
async fn mastermind() -> Result {
    let board = BoardHandle::spawn(7);
    let game = board.new_game(4).await?;
    for color in board.colors() {
        let feedback = board.guess(&game, &[color.as_str(); 4].join(" ")).await?;
        println!("The secret has {} {color}", feedback.right_places());
    }
    Ok(())
}
