//! Properties that all the parsers share.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const NUMBER: &str = "[0-9]{1,4}(,[0-9]{3})?(\\.[0-9]{1,7})?(e-?[0-9]{1,2})?";
const UNIT: &str = "( ?(ns|µs|ms|s|m|h|y|%|/s|/min|/h|MB|GiB))?";

fn round_trip<T: FromStr + Display + Debug + PartialEq>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse().ok(), Some(value), "{text}");
    }
}

fn try_every_parser(text: &str) {
    round_trip::<Time>(text);
    round_trip::<Delay>(text);
    round_trip::<Rate>(text);
    round_trip::<Chance>(text);
    round_trip::<Repeat>(text);
    round_trip::<Seed>(text);
    round_trip::<Size>(text);
    for unit in [Unit::Number, Unit::Seconds, Unit::Share, Unit::PerSecond] {
        if let Ok(bound) = Bound::parse(&format!(">= {text}"), unit) {
            assert!(bound.holds(f64::INFINITY) && !bound.holds(-1.0), "{text}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_time_prints_exactly(nanos in 0..=MAX_RUN, shift in 0..64) {
        let time = Time(nanos >> shift);
        prop_assert_eq!(time.to_string().parse(), Ok(time));
    }

    #[test]
    fn what_parses_prints_back(a in NUMBER, b in NUMBER, unit in UNIT) {
        try_every_parser(&format!("{a}{unit}"));
        try_every_parser(&format!("{a}{unit}..{b}{unit}"));
        try_every_parser(&format!("exp({a}{unit})"));
        try_every_parser(&format!("lognormal({a}{unit}, {b}{unit})"));
    }

    #[test]
    fn noise_is_read_or_refused(text in "([0-9.,_e%/() µsmy−-]|exp\\(|9{30}|e999){0,8}") {
        try_every_parser(&text);
    }
}
