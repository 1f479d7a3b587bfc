//! Properties that all the parsers share.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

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
    fn a_time_is_the_sum_of_its_parts(h in 0..99_u64, m in 0..99_u64, us in 0..99_000_000_u64, gap in " ?") {
        let text = format!("{h}{gap}h{gap}{m}{gap}min{gap}{}.{:06}{gap}s", us / 1_000_000, us % 1_000_000);
        prop_assert_eq!(text.parse(), Ok(Time(((h * 60 + m) * 60_000_000 + us) * 1000)));
    }

    #[test]
    fn a_range_is_drawn_within_its_ends_and_refused_backward(a in 0..9999_u64, b in 0..9999_u64, seed: u64) {
        let delay = format!("{a}us..{b}us").parse::<Delay>();
        prop_assert_eq!(delay.is_ok(), a <= b);
        if let Ok(delay) = delay {
            let drawn = delay.draw(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
            prop_assert!((a * 1000..=b * 1000).contains(&drawn));
        }
    }

    #[test]
    fn a_rate_is_the_same_in_every_unit(thousands in 1..1000_u64, ones in 0..1000_u64) {
        let count = thousands * 1000 + ones;
        for text in [
            format!("{thousands},{ones:03}/s"),
            format!("{} / min", count * 60),
            format!("{} per hour", count * 3600),
        ] {
            prop_assert_eq!(text.parse::<Rate>().unwrap().due(count), SECOND);
        }
    }

    #[test]
    fn a_chance_is_its_percentage_and_at_most_one(hundredths in 0..20_000_u32) {
        let expected = Some(f64::from(hundredths) / 10_000.0).filter(|&chance| chance <= 1.0);
        for text in [
            format!("{}.{:02}%", hundredths / 100, hundredths % 100),
            format!("{}.{:04}", hundredths / 10_000, hundredths % 10_000),
        ] {
            prop_assert_eq!(text.parse().ok().as_ref().map(Chance::get), expected);
        }
    }

    #[test]
    fn a_bound_compares_as_whole_numbers_do(limit in 1..9999_u32, step in 0..3_u32) {
        let value = limit - 1 + step;
        for (sign, holds) in [
            ("<", value < limit),
            ("<=", value <= limit),
            ("==", value == limit),
            (">=", value >= limit),
            (">", value > limit),
        ] {
            let bound = Bound::parse(&format!("{sign} {limit}ms"), Unit::Seconds).unwrap();
            prop_assert_eq!(bound.holds(f64::from(value) / 1000.0), holds);
        }
    }

    #[test]
    fn what_parses_prints_back(a in NUMBER, b in NUMBER, unit in UNIT) {
        try_every_parser(&format!("{a}{unit}"));
        try_every_parser(&format!("{a}{unit}..{b}{unit}"));
        try_every_parser(&format!("exp({a}{unit})"));
        try_every_parser(&format!("lognormal({a}{unit}, {b}{unit})"));
        try_every_parser(&format!("percentiles(p50 = {a}{unit}, p99.9 = {b}{unit})"));
        try_every_parser(&format!("percentiles(p{a} = 1ms, max = {b}{unit})"));
    }

    #[test]
    fn noise_is_read_or_refused(text in "([0-9.,_e%/() µsmy−-]|exp\\(|9{30}|e999){0,8}") {
        try_every_parser(&text);
    }
}
