//! The actors' handles, in a user's own runtime of either kind.

use std::collections::BTreeSet;
use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use parlor::bingo::{BingoBall, BingoCard, BingoPattern, CallerHandle, Flaw, Verdict};
use parlor::lock::{FirmError, FirmHandle, Lock, LockFirm};
use parlor::mastermind::{BoardError, BoardHandle};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::{JoinSet, yield_now};

/// More than a mailbox holds.
const TASKS: usize = 1500;

fn runtimes() -> [Runtime; 2] {
    let mut threaded = Builder::new_multi_thread();
    threaded.worker_threads(2);
    [Builder::new_current_thread(), threaded].map(|mut it| it.enable_time().build().unwrap())
}

/// Runs a test on each kind of runtime. The time limit only turns a hang into a failure.
fn on_both_runtimes(test: impl AsyncFn()) {
    for runtime in runtimes() {
        let limited = async { tokio::time::timeout(Duration::from_secs(120), test()).await };
        runtime.block_on(limited).expect("the test hangs");
    }
}

/// Runs `TASKS` tasks at once, each with its own clone of the handle.
async fn from_many_tasks<H: Clone, F>(handle: &H, task: impl Fn(H) -> F) -> Vec<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let tasks = JoinSet::from_iter((0..TASKS).map(|_| task(handle.clone())));
    tasks.join_all().await
}

/// Starts a call and drops it.
fn cancel(call: impl Future) {
    let _ = pin!(call).poll(&mut Context::from_waker(Waker::noop()));
}

fn spawn_all() -> (FirmHandle, CallerHandle, BoardHandle) {
    (
        FirmHandle::spawn(1),
        CallerHandle::spawn(1),
        BoardHandle::spawn(1),
    )
}

/// Calls balls until the card has the pattern.
async fn call_until_bingo(caller: &CallerHandle, card: &BingoCard) -> Vec<BingoBall> {
    loop {
        caller.call().await.unwrap().expect("a card fills up");
        if let Some(numbers) = card.bingo(&caller.calls().await.unwrap()) {
            return numbers;
        }
    }
}

#[test]
fn many_buyers_get_the_sales_of_a_plain_firm_and_their_own_combinations() {
    on_both_runtimes(async || {
        let sales = from_many_tasks(&FirmHandle::spawn(1), async |firm| {
            let sale = firm.buy().await.unwrap();
            assert_eq!(
                firm.recover(&sale.lock, sale.serial).await,
                Ok(sale.combination)
            );
            let look_alike = Lock::new(sale.combination);
            let refusal = firm.recover(&look_alike, sale.serial).await;
            assert!(matches!(refusal, Err(FirmError::Denied(_))));
            (u64::from(sale.serial), sale.combination.numbers())
        })
        .await;
        let mut plain = LockFirm::new(1);
        let expected = (0..TASKS).map(|_| plain.buy());
        let expected = expected.map(|sale| (sale.serial.into(), sale.combination.numbers()));
        assert_eq!(BTreeSet::from_iter(sales), expected.collect());
    });
}

#[test]
fn many_tasks_call_each_ball_once() {
    on_both_runtimes(async || {
        let caller = CallerHandle::spawn(1);
        let balls = from_many_tasks(&caller, async |caller| caller.call().await.unwrap()).await;
        let mut numbers = Vec::from_iter(balls.into_iter().flatten().map(BingoBall::number));
        numbers.sort_unstable();
        assert_eq!(numbers, Vec::from_iter(1..=75));
    });
}

#[test]
fn many_players_share_a_win_on_the_same_ball() {
    on_both_runtimes(async || {
        let caller = CallerHandle::spawn(1);
        caller.new_game(BingoPattern::BLACKOUT).await.unwrap();
        let cards = from_many_tasks(&caller, async |caller| caller.deal().await.unwrap()).await;
        while caller.call().await.unwrap().is_some() {}
        let last = caller.calls().await.unwrap().last().unwrap();
        let claims = JoinSet::from_iter(cards.into_iter().map(|card| {
            let caller = caller.clone();
            async move {
                let numbers = Vec::from_iter(card.rows().into_iter().flatten().flatten());
                (numbers.contains(&last), caller.claim(&card, &numbers).await)
            }
        }));
        let claims = claims.join_all().await;
        assert!(claims.iter().filter(|(has_last, _)| *has_last).count() > 1);
        for (has_last, verdict) in claims {
            assert_eq!(
                verdict,
                Ok(if has_last {
                    Verdict::Won
                } else {
                    Verdict::Late
                })
            );
        }
    });
}

#[test]
fn many_players_each_keep_a_secret_of_their_own() {
    on_both_runtimes(async || {
        let secrets = from_many_tasks(&BoardHandle::spawn(1), async |board| {
            let game = board.new_game(4).await.unwrap();
            let mut counts = Vec::new();
            for guess in ["RRRR", "GGGG", "BBBB", "YYYY"] {
                // A secret of one color ends its game.
                if !counts.contains(&4) {
                    counts.push(board.guess(&game, guess).await.unwrap().right_places() as usize);
                }
            }
            counts
        })
        .await;
        assert!(
            secrets
                .iter()
                .all(|counts| counts.iter().sum::<usize>() == 4)
        );
        assert!(secrets.iter().any(|counts| *counts != secrets[0]));
    });
}

#[tokio::test]
async fn play_goes_on_after_a_false_claim_and_stops_at_a_true_one() {
    let caller = CallerHandle::spawn(1);
    let card = caller.deal().await.unwrap();
    let top = card.rows()[0].map(Option::unwrap);
    let claim = async |numbers: &[_]| caller.claim(&card, numbers).await.unwrap();
    assert_eq!(claim(&top).await, Verdict::False(Flaw::NotCalled(top[0])));
    assert_eq!(claim(&top[1..]).await, Verdict::False(Flaw::NoPattern));

    let numbers = call_until_bingo(&caller, &card).await;
    assert_eq!(claim(&numbers).await, Verdict::Won);
    assert_eq!(caller.call().await, Ok(None));
}

#[tokio::test]
async fn a_card_is_good_only_until_the_next_ball_in_its_own_game_at_its_own_caller() {
    let (caller, twin) = (CallerHandle::spawn(1), CallerHandle::spawn(1));
    let (card, twins) = (caller.deal().await.unwrap(), twin.deal().await.unwrap());
    assert_eq!(card.rows(), twins.rows());
    let numbers = call_until_bingo(&caller, &card).await;
    assert_eq!(
        caller.claim(&twins, &numbers).await,
        Ok(Verdict::False(Flaw::NoSuchCard))
    );

    caller.call().await.unwrap();
    assert_eq!(caller.claim(&card, &numbers).await, Ok(Verdict::Late));

    caller.new_game(BingoPattern::LINE).await.unwrap();
    assert!(caller.calls().await.unwrap().is_empty());
    let numbers = call_until_bingo(&caller, &card).await;
    assert_eq!(caller.claim(&card, &numbers).await, Ok(Verdict::Late));
}

#[test]
fn cancelled_calls_harm_no_other() {
    on_both_runtimes(async || {
        let (firm, caller, board) = spawn_all();
        let sale = firm.buy().await.unwrap();
        let card = caller.deal().await.unwrap();
        let numbers = call_until_bingo(&caller, &card).await;
        let game = board.new_game(4).await.unwrap();
        let feedback = board.guess(&game, "RRGB").await.unwrap();
        for _ in 0..3 {
            // Some are dropped in the mailbox, and some while they wait for room.
            tokio::task::unconstrained(async {
                for _ in 0..TASKS {
                    cancel(firm.buy());
                    cancel(caller.deal());
                    cancel(board.new_game(6));
                }
            })
            .await;
            assert_eq!(
                firm.recover(&sale.lock, sale.serial).await,
                Ok(sale.combination)
            );
            assert_eq!(caller.claim(&card, &numbers).await, Ok(Verdict::Won));
            assert_eq!(board.guess(&game, "RRGB").await, Ok(feedback));
        }
    });
}

#[tokio::test]
async fn a_call_cancelled_before_its_turn_draws_no_ball() {
    let caller = CallerHandle::spawn(1);
    cancel(caller.call());
    assert!(caller.calls().await.unwrap().is_empty());
}

#[test]
fn an_actor_stops_when_its_last_handle_is_dropped() {
    on_both_runtimes(async || {
        let alive = || Handle::current().metrics().num_alive_tasks();
        let (firm, caller, board) = spawn_all().clone();
        // What an actor gave out does not keep it running.
        let _kept = (
            firm.buy().await.unwrap(),
            caller.deal().await.unwrap(),
            board.new_game(4).await.unwrap(),
        );
        assert_eq!(alive(), 3);
        drop((firm, caller, board));
        while alive() > 0 {
            yield_now().await;
        }
    });
}

#[test]
fn a_stopped_actor_gives_an_error() {
    for home in runtimes() {
        let (firm, caller, board) = home.block_on(async { spawn_all() });
        let sale = home.block_on(firm.buy()).unwrap();
        let card = home.block_on(caller.deal()).unwrap();
        let game = home.block_on(board.new_game(4)).unwrap();
        drop(home);
        on_both_runtimes(async || {
            assert_eq!(
                firm.buy().await.unwrap_err().to_string(),
                "the actor has stopped"
            );
            let recovered = firm.recover(&sale.lock, sale.serial).await;
            assert!(matches!(recovered, Err(FirmError::Stopped(_))));
            assert!(caller.call().await.is_err() && caller.claim(&card, &[]).await.is_err());
            assert!(matches!(
                board.guess(&game, "RRRR").await,
                Err(BoardError::Stopped(_))
            ));
        });
    }
}

#[test]
fn calls_that_wait_when_the_actor_stops_get_an_error() {
    on_both_runtimes(async || {
        // Nothing drives this runtime, so every call waits, in the mailbox or for room.
        let home = Builder::new_current_thread().build().unwrap();
        let firm = {
            let _inside = home.enter();
            FirmHandle::spawn(1)
        };
        let calls = from_many_tasks(&firm, async |firm| firm.buy().await);
        let stop = async {
            yield_now().await;
            home.shutdown_background();
        };
        let (sales, ()) = tokio::join!(calls, stop);
        assert!(sales.iter().all(Result::is_err));
    });
}
