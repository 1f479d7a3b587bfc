//! Each check must catch a firm that is broken in its way.

use crate::engine::{Actor, Check, Context, Responder, RunConfig, Stats, run_alone};
use crate::models::lock::firm::{Answer, Firm, Request};
use crate::models::lock::ledger::{Memo, PackedCombination, Parcel};
use crate::models::lock::step::{State, Step};
use crate::models::lock::{BuyersConfig, FirmConfig, Market};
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

impl From<Broken> for Firm {
    fn from(broken: Broken) -> Self {
        broken.firm
    }
}

impl Actor for Broken {
    type Request = Request;
    type Answer = Answer;

    const KINDS: &[&str] = Firm::KINDS;

    fn kind(request: &Request) -> Option<usize> {
        Firm::kind(request)
    }

    fn handle(
        &mut self,
        request: &Request,
        responder: Responder,
        context: &mut impl Context<Answer>,
    ) {
        let ledger = &mut self.firm.ledger;
        let memo = Memo {
            request: responder.id(),
            at: context.now(),
        };
        let impossible = PackedCombination::new([41; 3]);
        let answer = match (self.flaw, *request) {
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
            _ => return self.firm.handle(request, responder, context),
        };
        context.answer(responder, answer);
    }

    fn crash(&mut self, context: &mut impl Context<Answer>) {
        self.firm.crash(context);
    }
}

/// Five owners each take `steps` once.
fn run(flaw: Flaw, steps: &[Step]) -> Stats {
    let firm = FirmConfig::default();
    let buyers = BuyersConfig {
        count: Some(5),
        steps: Some(steps.to_vec()),
        ..BuyersConfig::default()
    };
    run_alone(
        RunConfig::default(),
        vec![firm.group(), buyers.group()],
        |stage| {
            let market = Market::open_with(stage, &firm, &[buyers], None, |firm| Broken {
                firm,
                flaw,
                first: None,
            });
            Box::new(|stats| {
                let (books, receipts) = market.close(stats);
                books.audit(&receipts, stats);
            })
        },
    )
}

const WRONG: [Step; 3] = [Step::Buy, Step::RecoverWrongLock, Step::RecoverWrongSerial];

#[test]
fn a_sound_firm_passes_every_check() {
    let steps = [
        &WRONG[..],
        &[Step::Guess, Step::Expect(State::Locked)],
        &Step::USUAL,
    ]
    .concat();
    let stats = run(Flaw::None, &steps);
    assert_eq!(stats.failures(), []);
    assert!(stats.checks.iter().all(|check| check.judged > 0));
}

#[test]
fn each_flaw_fails_its_check_and_no_other() {
    for (flaw, steps, expected) in [
        (
            Flaw::RepeatsASerial,
            &[Step::Buy][..],
            &[("unique-serials", 4)][..],
        ),
        (Flaw::ForgetsSales, &[Step::Buy], &[("no-lost-sale", 5)]),
        (Flaw::MiscopiesSales, &[Step::Buy], &[("no-lost-sale", 1)]),
        (Flaw::DeniesEveryone, &Step::USUAL, &[("no-lost-sale", 5)]),
        (Flaw::SellsTwice, &Step::USUAL, &[("no-double-sale", 5)]),
        (
            Flaw::TellsAnotherCombination,
            &Step::USUAL,
            &[("right-combination", 5), ("expectations", 5)],
        ),
        (Flaw::IgnoresTheLock, &WRONG[..2], &[("no-leak", 5)]),
        (
            Flaw::NeverAnswers,
            &Step::USUAL,
            &[(Check::ALL_ANSWERED, 5)],
        ),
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
    let both = [Step::Buy, Step::RecoverWrongLock, Step::Recover];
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
        let sent: u64 = stats
            .series
            .clone()
            .into_intervals()
            .map(|it| it.2.sent)
            .sum();
        assert_eq!(sent, counts[2] + counts[4], "{flaw:?}");
    }
}

#[test]
fn a_panic_fails_the_run_with_the_actors_name() {
    let stats = run(Flaw::Panics, &Step::USUAL);
    assert_eq!(stats.failures(), [(Check::ALL_ANSWERED, 1)]);
    assert_eq!(stats.checks[0].examples[0].task, "firm.0");
}

#[test]
fn a_serial_sold_on_two_parts_is_found_when_they_merge() {
    let (firm, buyers) = (FirmConfig::default(), BuyersConfig::default());
    let stats = run_alone(
        RunConfig::default(),
        vec![firm.group(), buyers.group()],
        |stage| {
            let market = Market::open(stage, &firm, &[buyers], None);
            Box::new(|stats| {
                let (_, mut receipts) = market.close(stats);
                receipts.merge(receipts.clone(), stats);
            })
        },
    );
    assert_eq!(stats.failures(), [("unique-serials", 1)]);
}
