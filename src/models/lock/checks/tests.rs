//! Each check must catch a firm that is broken in its way.

use super::receipts::{Confirmed, Receipts};
use crate::engine::{Check as Score, Evidence, Stats};
use crate::models::lock::LockModel;
use crate::models::lock::firm::{Answer, Books, Firm, Request, serve};
use crate::models::lock::ledger::{Memo, PackedCombination, Parcel};
use crate::models::lock::serial::Spot;
use crate::sim::builtin::{nanos, run_alone};
use crate::sim::{Actor, Builder, Context, Responder};
use crate::value::Metric;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Flaw {
    None,
    RepeatsASerial,
    ForgetsSales,
    MiscopiesSales,
    SellsTwice,
    TellsAnotherCombination,
    IgnoresTheLock,
    DeniesEveryone,
    NeverAnswers,
    Panics,
}

struct Broken {
    firm: Firm,
    flaw: Flaw,
    first: Option<Parcel>,
}

impl From<Broken> for Books {
    fn from(broken: Broken) -> Self {
        broken.firm.books
    }
}

impl super::super::firm::Seller for Broken {}

impl Actor for Broken {
    type Request = Request;
    type Reply = Answer;
    type Durable = ();

    const KINDS: &[&str] = Firm::KINDS;

    fn kind(request: &Request) -> usize {
        Firm::kind(request)
    }

    fn handle(&mut self, request: Request, responder: Responder<Answer>, context: &Context<Self>) {
        let ledger = &mut self.firm.books.ledger;
        let memo = Memo {
            request: responder.id(),
            at: nanos(context.now()),
        };
        let impossible = PackedCombination::new([41; 3]);
        let answer = match (self.flaw, request) {
            (Flaw::NeverAnswers, _) => return,
            (Flaw::Panics, _) => panic!("a deliberate flaw"),
            (Flaw::RepeatsASerial, Request::Buy) => {
                Answer::Sold(*self.first.get_or_insert_with(|| ledger.sell(memo)))
            }
            (Flaw::MiscopiesSales, Request::Buy) => Answer::Sold(Parcel {
                setting: impossible,
                ..ledger.sell(memo)
            }),
            (Flaw::ForgetsSales, Request::Buy) => {
                let parcel = ledger.sell(memo);
                ledger.restart(0);
                Answer::Sold(parcel)
            }
            (Flaw::SellsTwice, Request::Buy) => {
                ledger.sell(memo);
                Answer::Sold(ledger.sell(memo))
            }
            (Flaw::TellsAnotherCombination, Request::Recover { .. }) => Answer::Told(impossible),
            (Flaw::DeniesEveryone, Request::Recover { .. }) => Answer::Denied,
            (Flaw::IgnoresTheLock, Request::Recover { serial, .. }) => ledger
                .find(serial)
                .map_or(Answer::Denied, |entry| Answer::Told(entry.setting)),
            _ => serve(ledger, request, &responder, memo.at),
        };
        responder.reply(answer);
    }
}

/// Five owners each take `steps` once.
fn run(flaw: Flaw, steps: &str) -> Stats {
    let build = move |model: &LockModel, builder: &mut Builder| {
        let first = None;
        model.build_with(builder, move |firm| Broken { firm, flaw, first });
    };
    run_alone(
        &format!("buyers = {{ count = 5, steps = [{steps}] }}"),
        build,
    )
}

const BUY: &str = "'buy'";
const USUAL: &str = "'buy', 'forget', 'recover', 'dial', { expect = 'unlocked' }";
const WRONG_LOCK: &str = "'buy', 'recover-wrong-lock'";

#[test]
fn a_sound_firm_passes_every_check() {
    let steps =
        format!("{WRONG_LOCK}, 'recover-wrong-serial', 'guess', {{ expect = 'locked' }}, {USUAL}");
    let stats = run(Flaw::None, &steps);
    assert_eq!(stats.failures(), []);
    assert!(stats.checks.iter().all(|check| check.judged > 0));
}

#[test]
fn each_flaw_fails_its_check_and_no_other() {
    for (flaw, steps, expected) in [
        (Flaw::RepeatsASerial, BUY, &[("unique-serials", 4)][..]),
        (Flaw::ForgetsSales, BUY, &[("no-lost-sale", 5)]),
        (Flaw::MiscopiesSales, BUY, &[("no-lost-sale", 1)]),
        (Flaw::DeniesEveryone, USUAL, &[("no-lost-sale", 5)]),
        (Flaw::SellsTwice, USUAL, &[("no-double-sale", 5)]),
        (
            Flaw::TellsAnotherCombination,
            USUAL,
            &[("right-combination", 5), ("expectations", 5)],
        ),
        (Flaw::IgnoresTheLock, WRONG_LOCK, &[("no-leak", 5)]),
        (Flaw::NeverAnswers, USUAL, &[(Score::ALL_ANSWERED, 5)]),
    ] {
        assert_eq!(run(flaw, steps).failures(), expected, "{flaw:?}");
    }
}

#[test]
fn counts_stay_true_when_the_firm_is_broken() {
    let names = [
        "buyers.main.started",
        "buyers.main.ok",
        "firm.buy.sent",
        "firm.sold",
        "firm.recover.ok",
        "firm.recovered",
    ];
    let both = format!("{WRONG_LOCK}, 'recover'");
    for (flaw, counts) in [
        (Flaw::None, [5, 5, 5, 5, 10, 5]),
        (Flaw::IgnoresTheLock, [5, 5, 5, 5, 10, 5]),
        (Flaw::DeniesEveryone, [5, 0, 5, 5, 10, 0]),
        (Flaw::NeverAnswers, [5, 0, 5, 0, 0, 0]),
    ] {
        let stats = run(flaw, &both);
        let metrics = stats.metrics(&Default::default());
        let expected = counts.map(|count| Some(Metric::Count(count)));
        assert_eq!(names.map(|name| metrics[name]), expected, "{flaw:?}");
        let sent: u64 = stats.histories["firm"]
            .series
            .clone()
            .into_intervals()
            .map(|(_, _, interval)| interval.sent)
            .sum();
        assert_eq!(sent, counts[2] + counts[4], "{flaw:?}");
    }
}

#[test]
fn a_panic_fails_the_run_with_the_actors_name() {
    let stats = run(Flaw::Panics, USUAL);
    assert_eq!(stats.failures(), [(Score::ALL_ANSWERED, 1)]);
    let mut examples = stats.checks.iter().flat_map(|check| &check.examples);
    assert_eq!(examples.next().unwrap().task, "firm.0");
}

#[test]
fn a_serial_sold_on_two_threads_is_found_when_they_merge() {
    let mut receipts = Receipts(vec![Confirmed::default()]);
    let mut stats = Stats::default();
    receipts.of(Spot(7)).spots.insert(Spot(7));
    receipts.merge(receipts.clone(), &mut stats);
    assert_eq!(stats.failures(), [("unique-serials", 1)]);
}
