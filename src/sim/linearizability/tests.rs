use std::cell::Cell;
use std::collections::VecDeque;
use std::fmt;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use super::{Linearizability, Recorded, SEARCH_STEPS, Specification, check};
use Access::{Add, Read, Swap, Write};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Register(u64);

#[derive(Clone, Copy, Debug)]
enum Access {
    Read,
    Write(u64),
    Add(u64),
    Swap { from: u64, to: u64 },
}

impl Specification for Register {
    type Operation = (u64, Access);
    type Outcome = u64;

    fn apply(&mut self, (_, access): &(u64, Access)) -> u64 {
        match *access {
            Read => return self.0,
            Write(value) => self.0 = value,
            Add(amount) => self.0 += amount,
            Swap { from, to } if from == self.0 => self.0 = to,
            Swap { .. } => return 1,
        }
        0
    }

    fn key((key, _): &(u64, Access)) -> u64 {
        *key
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Queue(VecDeque<u64>);

/// Pushes a value, or pops. All pushes print alike, though they differ.
#[derive(Clone)]
struct Push(Option<u64>);

impl fmt::Debug for Push {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_some() { "push" } else { "pop" })
    }
}

impl Specification for Queue {
    type Operation = Push;
    type Outcome = u64;

    fn apply(&mut self, Push(value): &Push) -> u64 {
        self.0.extend(value);
        match value {
            Some(_) => 0,
            None => self.0.pop_front().unwrap_or(0),
        }
    }
}

/// A linearizable history: each call takes effect on a real object. Of those that time out, some
/// have taken effect, some will, and some never do.
fn record<S: Specification>(
    initial: &S,
    (length, clients, unknown): (usize, usize, f64),
    random: &mut Random,
    draw: impl Fn(&mut Random, u64) -> S::Operation,
) -> Vec<Recorded<S>> {
    let mut objects = std::collections::BTreeMap::new();
    let mut apply = |operation: &S::Operation| {
        let object = objects.entry(S::key(operation));
        object.or_insert_with(|| initial.clone()).apply(operation)
    };
    let mut history = Vec::<Recorded<S>>::new();
    let mut calls = vec![None; clients];
    let mut late = Vec::<usize>::new();
    let mut now = 0;
    while history.len() < length || calls.iter().any(Option::is_some) {
        now += 1;
        if !late.is_empty() && random.random_bool(0.03) {
            let index = late.swap_remove(random.random_range(0..late.len()));
            apply(&history[index].operation);
        }
        let call = &mut calls[random.random_range(0..clients)];
        match call.take() {
            None if history.len() < length => {
                *call = Some((history.len(), None));
                history.push(Recorded {
                    operation: draw(random, now),
                    invoked: now,
                    returned: None,
                });
            }
            None => {}
            Some((index, outcome)) if random.random_bool(unknown / 2.0) => {
                let is_late = outcome.is_none() && random.random_bool(0.5);
                late.extend(is_late.then_some(index));
            }
            Some((index, None)) => *call = Some((index, Some(apply(&history[index].operation)))),
            Some((index, Some(outcome))) => history[index].returned = Some((now, outcome)),
        }
    }
    history
}

/// The definition: tries every order of the calls that are `left`.
fn is_linearizable<S: Specification>(state: &S, left: &[&Recorded<S>]) -> bool {
    let returns = left.iter().filter_map(|call| call.returned.as_ref());
    let Some(deadline) = returns.map(|(instant, _)| *instant).min() else {
        return true;
    };
    left.iter().enumerate().any(|(place, call)| {
        let mut state = state.clone();
        let outcome = state.apply(&call.operation);
        call.invoked < deadline
            && (call.returned.as_ref()).is_none_or(|(_, seen)| *seen == outcome)
            && is_linearizable(&state, &[&left[..place], &left[place + 1..]].concat())
    })
}

fn judge<S: Specification>(initial: &S, history: &[Recorded<S>]) -> Linearizability {
    check(SEARCH_STEPS, initial, history, &|| false)
}

fn agrees_with_the_definition<S: Specification<Outcome = u64>>(
    initial: &S,
    draw: impl Fn(&mut Random, u64) -> S::Operation,
) {
    let mut conflicts = 0;
    let seeds = 2000;
    for seed in 0..seeds {
        let random = &mut Random::seed_from_u64(seed);
        let shape = (random.random_range(0..9), random.random_range(1..5), 0.5);
        let mut history = record(initial, shape, random, &draw);
        for (_, outcome) in history.iter_mut().filter_map(|call| call.returned.as_mut()) {
            if random.random_bool(0.25) {
                *outcome = random.random_range(0..4);
            }
        }
        let expected = is_linearizable(initial, &Vec::from_iter(&history));
        match judge(initial, &history) {
            Linearizability::Linearizable => assert!(expected, "seed {seed}"),
            Linearizability::Undecided(_) => panic!("seed {seed} is undecided"),
            Linearizability::Conflict(shown) | Linearizability::PartOfConflict(shown) => {
                assert!(!expected && shown.is_sorted_by(|a, b| a < b), "seed {seed}");
                for (index, call) in history.iter_mut().enumerate() {
                    call.returned.take_if(|_| !shown.contains(&index));
                }
                let passes = is_linearizable(initial, &Vec::from_iter(&history));
                assert!(!passes, "seed {seed}: the calls shown do not conflict");
                conflicts += 1;
            }
        }
    }
    assert!((seeds / 10..seeds * 9 / 10).contains(&conflicts));
}

#[test]
fn a_register_agrees_with_the_definition() {
    agrees_with_the_definition(&Register(0), |random, _| {
        let (from, to) = (random.random_range(0..4), random.random_range(0..4));
        let accesses = [Read, Read, Write(to), Add(1), Swap { from, to }];
        (0, accesses[random.random_range(0..accesses.len())])
    });
}

#[test]
fn a_counter_agrees_with_the_definition() {
    agrees_with_the_definition(&Register(0), |random, _| {
        (0, [Read, Read, Add(1), Add(2)][random.random_range(0..4)])
    });
}

#[test]
fn a_queue_agrees_with_the_definition() {
    agrees_with_the_definition(&Queue::default(), |random, _| {
        Push(random.random_bool(0.5).then(|| random.random_range(1..4)))
    });
}

/// Six clients of a store with three keys and unique values.
fn store(length: usize, seed: u64) -> Vec<Recorded<Register>> {
    let random = &mut Random::seed_from_u64(seed);
    record(&Register(0), (length, 6, 0.2), random, |random, now| {
        let access = [Read, Write(now)][random.random_range(0..2)];
        (random.random_range(0..3), access)
    })
}

/// Appends calls that do not overlap.
fn append(history: &mut Vec<Recorded<Register>>, key: u64, calls: &[(Access, Option<u64>)]) {
    for &(access, outcome) in calls {
        let invoked = (1 << 32) + 2 * history.len() as u64;
        history.push(Recorded {
            operation: (key, access),
            invoked,
            returned: outcome.map(|outcome| (invoked + 1, outcome)),
        });
    }
}

fn judge_in_turn(calls: &[(Access, Option<u64>)]) -> Linearizability {
    let mut history = Vec::new();
    append(&mut history, 0, calls);
    judge(&Register(0), &history)
}

const DONE: Option<u64> = Some(0);

#[test]
fn long_histories_with_many_unknown_outcomes_pass() {
    for (seed, length) in [500; 20].into_iter().chain([20_000]).enumerate() {
        let verdict = judge(&Register(0), &store(length, seed as u64));
        assert_eq!(verdict, Linearizability::Linearizable, "seed {seed}");
    }
}

#[test]
fn a_stale_read_shows_the_write_that_it_saw_and_the_one_that_it_missed() {
    let (old, new) = (1 << 40, 1 << 41);
    let mut history = store(600, 0);
    let calls = [
        (Write(old), DONE),
        (Read, Some(old)),
        (Write(new), DONE),
        (Read, Some(new)),
        (Read, Some(old)),
        (Read, Some(old)),
    ];
    append(&mut history, 1, &calls);
    let expected = Linearizability::Conflict(vec![600, 602, 604]);
    assert_eq!(judge(&Register(0), &history), expected);
}

#[test]
fn a_value_that_nobody_wrote_conflicts_alone() {
    let calls = [(Write(1), DONE), (Read, Some(1)), (Read, Some(9))];
    assert_eq!(judge_in_turn(&calls), Linearizability::Conflict(vec![2]));
}

#[test]
fn an_unknown_write_takes_effect_once_and_is_shown() {
    let calls = [
        (Write(1), None),
        (Write(7), None),
        (Read, Some(1)),
        (Write(2), DONE),
        (Read, Some(1)),
    ];
    assert_eq!(
        judge_in_turn(&calls),
        Linearizability::Conflict(vec![0, 2, 3, 4])
    );
}

#[test]
fn equal_unknown_operations_are_counted_rather_than_permuted() {
    let mut calls = vec![(Add(1), None); 100];
    calls.push((Read, Some(60)));
    assert_eq!(judge_in_turn(&calls), Linearizability::Linearizable);
    calls.push((Read, Some(101)));
    assert_eq!(judge_in_turn(&calls), Linearizability::Conflict(vec![101]));
}

/// No even amounts add up to an odd one, but a search must try every subset to know.
fn subset_sum() -> Vec<Recorded<Register>> {
    let mut calls = Vec::from_iter((1..50).map(|power| (Add(1 << power), None)));
    calls.push((Read, Some(1)));
    let mut history = Vec::new();
    append(&mut history, 0, &calls);
    history
}

#[test]
fn a_search_that_cannot_finish_is_undecided_unless_another_key_conflicts() {
    let mut history = subset_sum();
    let judge = |history: &[_]| check(500_000, &Register(0), history, &|| false);
    assert_eq!(judge(&history), Linearizability::Undecided(vec![0]));
    append(&mut history, 1, &[(Write(1), DONE), (Read, Some(0))]);
    let expected = Linearizability::Conflict(vec![50, 51]);
    assert_eq!(judge(&history), expected);
}

#[test]
fn a_halt_ends_the_search() {
    let polls = Cell::new(0);
    let is_halted = || polls.replace(polls.get() + 1) >= 5;
    let verdict = check(SEARCH_STEPS, &Register(0), &subset_sum(), &is_halted);
    assert_eq!(
        (verdict, polls.get()),
        (Linearizability::Undecided(vec![0]), 7)
    );
}

#[test]
fn a_read_of_a_value_that_is_long_overwritten_is_shown_with_its_write() {
    let mut calls = Vec::from_iter((1..=2000).map(|value| (Write(value), Some(0))));
    calls.push((Read, Some(1)));
    let Linearizability::Conflict(shown) = judge_in_turn(&calls) else {
        panic!("the conflict is not whole");
    };
    assert!(matches!(shown[..], [0, _, 2000]), "{shown:?}");
}
