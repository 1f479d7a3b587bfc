use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::value::text::assert_refused;
use crate::value::{Delay, Nanos, YEAR};

const DRAWS: usize = 200_000;

fn delay(list: &str) -> Delay {
    format!("percentiles({list})").parse().expect(list)
}

fn sorted_draws(list: &str) -> Vec<Nanos> {
    let (delay, mut rng) = (delay(list), Xoshiro256PlusPlus::seed_from_u64(1));
    let mut draws = Vec::from_iter((0..DRAWS).map(|_| delay.draw(&mut rng)));
    draws.sort_unstable();
    draws
}

#[track_caller]
fn assert_near(nanos: Nanos, millis: f64, tolerance: f64) {
    let error = nanos as f64 / 1e6 / millis - 1.0;
    assert!(error.abs() < tolerance, "{nanos}ns is not {millis}ms");
}

#[test]
fn draws_hit_each_percentile_and_stay_within_the_bounds() {
    let draws = sorted_draws("min = 1ms, p10 = 1.5ms, p50 = 2ms, p99 = 40ms, max = 320ms");
    // The last is p99.9: a third of the way to `max`, by factors.
    for (share, millis) in [(0.1, 1.5), (0.5, 2.0), (0.99, 40.0), (0.999, 80.0)] {
        let below = draws.partition_point(|&it| it as f64 <= millis * 1e6) as f64;
        let sd = f64::sqrt(DRAWS as f64 * share * (1.0 - share));
        assert!((below - DRAWS as f64 * share).abs() < 4.0 * sd, "{share}");
    }
    assert!(draws[0] >= 1_000_000 && draws[DRAWS - 1] <= 320_000_000);
}

#[test]
fn the_mean_is_that_of_the_draws() {
    for list in [
        "p50 = 2ms",
        "p50 = 2ms, p99 = 40ms, max = 200ms",
        "min = 0, p50 = 100ms, p90 = 110ms",
        "p50 = 0, p80 = 0, p81 = 5ms, p99 = 5ms",
        "p10 = 200d",
    ] {
        let sum: f64 = sorted_draws(list).iter().map(|&it| it as f64).sum();
        assert_near(delay(list).mean(), sum / DRAWS as f64 / 1e6, 0.015);
    }
}

#[test]
fn percentiles_of_an_exponential_give_it_back() {
    // 10 ms times ln 2, ln 10 and ln 100.
    for list in [
        "p50 = 6.931ms",
        "p50 = 6.931ms, p90 = 23.03ms, p99 = 46.05ms",
    ] {
        assert_near(delay(list).mean(), 10.0, 0.001);
        assert_near(sorted_draws(list)[DRAWS / 1000 * 999], 69.08, 0.03);
    }
}

#[test]
fn percentiles_of_a_lognormal_give_about_its_mean() {
    for sigma in [0.1, 0.25, 0.5, 1.0, 1.5, 2.0] {
        // The normal's percentiles, and its extremes among 100,000 draws.
        let [min, p90, p99, max] = [-4.3, 1.2816, 2.3263, 4.3].map(|z| f64::exp(sigma * z));
        let list = format!("p50 = 1ms, p90 = {p90:.4}ms, p99 = {p99:.4}ms");
        let bounded = format!("min = {min:.4}ms, {list}, max = {max:.4}ms");
        let mean = f64::exp(sigma * sigma / 2.0);
        assert_near(delay(&list).mean(), mean, 0.08);
        // The lines lie above a heavy tail's body, and with `max` no thin end makes up for that.
        let tolerance = if sigma <= 1.0 { 0.08 } else { 0.25 };
        assert_near(delay(&bounded).mean(), mean, tolerance);
    }
}

#[test]
fn no_draw_is_longer_than_a_year() {
    assert_eq!(sorted_draws("p1 = 300d").last(), Some(&YEAR));
    assert_eq!(sorted_draws("p50 = 1y").last(), Some(&YEAR));
}

#[test]
fn equal_times_are_a_fixed_delay() {
    assert_eq!(delay("p50 = 5ns, p99 = 5ns"), Delay::Fixed(5));
    assert!(delay("p99 = 0").is_zero() && delay("p50 = 0, max = 0").is_zero());
    assert!(!delay("p99 = 0, max = 1ms").is_zero());
}

#[test]
fn loose_forms_print_as_the_plain_one() {
    let plain = "percentiles(min = 1ms, p50 = 2ms, p99.9 = 40ms, max = 1m 30s)";
    for text in [
        plain,
        "Percentiles (P0=1ms,P50=2ms,P999=40ms,P100=90s)",
        "percentiles( MAX = 90 s, p99.90 = 40ms,\n median = 2ms, min = 1ms, )",
    ] {
        assert_eq!(text.parse::<Delay>().unwrap().to_string(), plain);
    }
}

#[test]
fn mistakes_name_their_cause() {
    let points = |count| String::from_iter((0..count).map(|it| format!("p1.{it:03} = 1ms, ")));
    delay(&points(128));
    assert_refused::<Delay>(&[
        (&format!("percentiles({})", points(129)), "at most 128"),
        ("percentile(p50 = 1ms)", "`percentiles`?"),
        ("percentiles()", "needs a percentile"),
        ("percentiles(min = 1ms, max = 2ms)", "besides `min`"),
        ("percentiles(2ms, 40ms)", "`2ms` needs a percentile, `=`"),
        ("percentiles(p50 = 1ms,, p90 = 2ms)", "comma too many"),
        ("percentiles(p50 = 1,5ms)", "comma"),
        ("percentiles(p50 = 2)", "needs a unit"),
        ("percentiles(p50 = 2y)", "1 year"),
        ("percentiles(p50 = 2ms, p90 = 1ms)", "`p90 = 1ms` is less"),
        (
            "percentiles(p999 = 1s, p99.9 = 1s)",
            "`p99.9` is given twice",
        ),
        ("percentiles(p100.1 = 1s)", "above p100"),
        ("percentiles(p975 = 1s)", "needs a point"),
        ("percentiles(p99.99999999999 = 1s)", "decimals"),
        ("percentiles(p50 = 1s, maximum = 2s)", "`max`?"),
        ("percentiles(mean = 1s)", "the mean follows"),
        ("percentiles(50 = 1s)", "like `p50`"),
    ]);
}
