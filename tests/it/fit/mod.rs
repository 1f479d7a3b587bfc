//! `parlor fit`, and the delays that it prints.

mod shapes;
mod tables;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::support::{Finished, command, finish, parlor, run, simulate};

const MS: &[&str] = &["--unit", "ms"];

fn fit(input: impl Into<Vec<u8>>, flags: &[&str]) -> Finished {
    finish(command(&[&["fit", "-"], flags].concat()), input)
}

fn fitted(millis: &[f64]) -> String {
    let lines = String::from_iter(millis.iter().map(|it| format!("{it}\n")));
    fit(lines, MS).exits(0).stdout.trim_end().to_owned()
}

/// Sorted draws from the distribution with this quantile function.
fn sample(count: usize, quantile: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut draws = Vec::from_iter((0..count).map(|_| quantile(rng.random())));
    draws.sort_by(f64::total_cmp);
    draws
}

fn exponential(share: f64) -> f64 {
    -(1.0 - share).ln()
}

fn cache(share: f64) -> f64 {
    if share < 0.83 {
        1.0 + share
    } else {
        100.0 * share
    }
}

/// The mean, p50, p90 and p99 of sorted numbers.
fn figures(sorted: &[f64]) -> [f64; 4] {
    let at = |percent: usize| sorted[(sorted.len() * percent).div_ceil(100) - 1];
    let mean = sorted.iter().sum::<f64>() / sorted.len() as f64;
    [mean, at(50), at(90), at(99)]
}

/// Each point's share and milliseconds.
fn points(delay: &str) -> Vec<(f64, f64)> {
    let point = |text: &str| {
        let (name, time) = text.split_once(" = ").unwrap();
        let share = match name {
            "min" => 0.0,
            "max" => 1.0,
            _ => name[1..].parse::<f64>().unwrap() / 100.0,
        };
        let units = [("ns", 1e-6), ("us", 1e-3), ("ms", 1.0), ("s", 1e3)];
        let millis = |(unit, size)| Some(time.strip_suffix(unit)?.parse::<f64>().ok()? * size);
        (share, units.into_iter().find_map(millis).expect(time))
    };
    let list = delay
        .strip_prefix("percentiles(")
        .unwrap()
        .trim_end_matches(')');
    list.split(", ").map(point).collect()
}

/// The manual's rule for a delay with `min` and `max`, at a million evenly spaced shares.
fn by_the_manual(delay: &str) -> Vec<f64> {
    let points = points(delay).into_iter();
    let mut knots = Vec::from_iter(points.map(|(share, time)| (exponential(share), time)));
    let line =
        |(x0, y0): (f64, f64), (x1, y1): (f64, f64), x| y0 + (y1 - y0) * (x - x0) / (x1 - x0);
    if line(knots[1], knots[2], 0.0) > knots[0].1 {
        let x = knots[1].0 / 10.0;
        knots.insert(1, (x, line(knots[1], knots[2], x)));
    }
    let (_, max) = knots.pop().unwrap();
    let (x, last) = *knots.last().unwrap();
    let factor = if last > 0.0 {
        (max / last).cbrt()
    } else {
        10.0
    };
    knots.extend([1, 2, 3].map(|n| (x + 10_f64.powi(n).ln(), max / factor.powi(3 - n))));
    let time = |x| match knots.iter().position(|knot| knot.0 > x) {
        Some(next) => line(knots[next - 1], knots[next], x),
        None => max,
    };
    let shares = (1..=1_000_000).map(|it| (f64::from(it) - 1e-6) / 1e6);
    let mut times = Vec::from_iter(shares.map(|share| time(exponential(share))));
    // The last share stands for a whole slice of the tail, and not for its far end.
    times[999_999] = time(exponential(1.0 - 0.5e-6));
    times
}

#[track_caller]
fn assert_within(tolerance: f64, ours: [f64; 4], data: &[f64], delay: &str) {
    for (ours, theirs) in ours.into_iter().zip(figures(data)) {
        let is_near = (ours - theirs).abs() <= tolerance * theirs + 1e-6;
        assert!(is_near, "{ours} is not {theirs}: {delay}");
    }
}

#[test]
fn any_data_is_matched_closely_by_few_points() {
    // Tukey's approximation of the normal distribution.
    let normal = |share: f64| 4.91 * (share.powf(0.14) - (1.0 - share).powf(0.14));
    for (data, most_points) in [
        (sample(5000, exponential), 7),
        (sample(5000, |it| normal(it).exp()), 11),
        (sample(2000, |it| (1.0 - it).powf(-1.0 / 1.1)), 16),
        (sample(5000, cache), 9),
        (sample(5000, |it| (3.0 * exponential(it)).round()), 18),
        (sample(5000, |it| (exponential(it) - 1.0).max(0.0)), 10),
        ([sample(999, exponential), vec![50_000.0]].concat(), 8),
        (sample(7, exponential), 14),
        (vec![1.0, 100.0], 7),
        (vec![12.3456; 50], 5),
        (vec![0.0], 5),
    ] {
        let delay = fitted(&data);
        let ours = figures(&by_the_manual(&delay));
        assert_within(0.02, ours, &data, &delay);
        let mean = figures(&data)[0];
        assert!((ours[0] - mean).abs() <= 0.005 * mean, "{mean}: {delay}");
        assert!(points(&delay).len() <= most_points, "{delay}");
    }
}

#[test]
fn the_gap_between_hits_and_misses_stays_nearly_empty() {
    let times = by_the_manual(&fitted(&sample(5000, cache)));
    let between = times.iter().filter(|it| (3.0..70.0).contains(*it));
    assert!(between.count() < times.len() / 25);
}

#[test]
fn a_run_measures_the_latencies_that_were_fitted() {
    let data = sample(5000, cache);
    let delay = fitted(&data);
    let report = simulate(&format!(
        "duration = '40000s'
        firm.service = '{delay}'
        buyers = [{{ rate = '1/s', arrivals = 'even', steps = ['buy'] }}]"
    ));
    let millis = |end| report.metric(&format!("firm.buy.latency.{end}")).unwrap() * 1e3;
    assert_within(
        0.04,
        ["mean", "p50", "p90", "p99"].map(millis),
        &data,
        &delay,
    );
}

#[test]
fn overrides_and_the_shrinker_take_percentiles() {
    let scenario = "seed = 1\nbuyers = [{ count = 5 }]\nthresholds.firm.buy.latency.max = '< 1ms'";
    let delay = "percentiles(min = 2ms, p50 = 3ms, p99.9 = 40ms)";
    let set = format!("firm.service={delay}");
    run(scenario, &["--set", &set]).exits(1);

    let vary = format!("{set},percentiles(p50=1us,max=2us)");
    let sweep = command(&["sweep", "-", "--seeds", "0..2", "--vary", &vary]);
    let table = finish(sweep, scenario).exits(1).stdout;
    assert!(
        table.contains(delay) && table.contains("(p50=1us,max=2us)"),
        "{table}"
    );

    let shrink = command(&["shrink", "-", "--set", &set, "--output", "-"]);
    let small = finish(shrink, scenario).stdout;
    assert!(
        small.contains("service") && !small.contains("service = \"percentiles"),
        "{small}"
    );
}

#[test]
fn a_file_gives_the_same_delay_however_it_was_saved() {
    let plain = fit("1.5\n20\n1234.25\n", MS).exits(0);
    assert!(plain.stdout.starts_with("percentiles(min = 1.5ms, "));
    assert!(plain.stdout.ends_with(", max = 1.23s)\n"));
    assert!(plain.stderr.contains("count 3") && plain.stderr.contains("419ms"));
    let column = ["--column", "Time (ms)"];
    for (text, flags) in [
        ("1500us\r\n\r\n20 ms\r\n1.23425 s", &[][..]),
        ("\u{feff}time (s)\n1.5e-3\n0.02\n1.23425\n", &[]),
        (
            "Load test\nlatency_ms\n1,5\n20\n# again\nlatency_ms\n1 234,25\n",
            &[],
        ),
        ("path,ms\n\"/a,b\",1.5\n/c,20\n/d,\n/e,\"1,234.25\"\n", &[]),
        (
            "Runs;3;\n;;\nid;path;time (ms)\n1;a;1,5\n2;b;20\n3;c;1.234,25\n",
            &column,
        ),
        ("id\ttime_ms\n1\t1.5\n2\t20\n3\t1234.25\n", &column),
        (
            "1,1.5\n2,20\n3,1234.25\n",
            &["--column", "2", "--unit", "ms"],
        ),
    ] {
        assert_eq!(fit(text, flags).exits(0).stdout, plain.stdout, "{text}");
    }
    let utf16 = "\u{feff}1500µs\n20ms\n1234.25ms".encode_utf16();
    let utf16 = Vec::from_iter(utf16.flat_map(u16::to_le_bytes));
    assert_eq!(fit(utf16, &[]).stdout, plain.stdout);
}

#[test]
fn bad_input_is_refused_with_its_cause_and_line() {
    for (text, flags, cause, line) in [
        ("", MS, "there are no latencies", None),
        ("id,ms\n", MS, "no numbers follow", Some(1)),
        ("12\n", &[], "`12` has no unit", Some(1)),
        ("latency_min\n12\n", &[], "--unit", Some(2)),
        ("12\n", &["--unit", "parsec"], "not a unit of time", None),
        ("1\r\n\r\n-2\r\n", MS, "`-2` is negative", Some(3)),
        ("1\nNaN\n", MS, "`NaN` is not a latency", Some(2)),
        ("#DIV/0!\n1\n", MS, "`#DIV/0!` is not", Some(1)),
        ("12x\n1\n", MS, "`12x` is not a latency", Some(1)),
        ("op,ms\nget,oops\nget,1\n", &[], "`oops`", Some(2)),
        ("1\n1e99\n", MS, "longer than a year", Some(2)),
        ("ms\n987\n1,234\n", &[], "`1,234` is ambiguous", Some(3)),
        ("987\n1.234\n", MS, "`1.234` is ambiguous", Some(2)),
        ("ms\n1.5\n2,5\n", &[], "another decimal mark", Some(3)),
        ("1,5\n2,5\n", MS, "put a heading above them", None),
        ("id,ms\n1,2\n", &[], "several columns: `id`, `ms`", None),
        ("id,wait\n1,2\n", &["--column", "wiat"], "`wait`?", None),
        ("ms,ms\n1,2\n", &["--column", "ms"], "by its number", None),
        ("op,ms\na,1\nb,1,5\nc,2\n", &[], "more cells", Some(3)),
        ("ms,op\n1,\"a\n2,b\n", &[], "never closed", Some(2)),
        ("1\n\0", MS, "not UTF-8", Some(2)),
    ] {
        let Finished { stdout, stderr, .. } = fit(text, flags).exits(2);
        assert!(
            stdout.is_empty() && stderr.contains(cause),
            "{text}: {stderr}"
        );
        let has_line = line.is_none_or(|it| stderr.contains(&format!("<stdin>:{it}:")));
        assert!(has_line, "{text}: {stderr}");
    }
    parlor(&["fit", "no-such-file.csv"]).exits(3);
}

#[cfg(unix)]
#[test]
fn an_endless_input_is_refused() {
    let refusal = parlor(&["fit", "/dev/zero"]).exits(2).stderr;
    assert!(refusal.contains("128 MiB"), "{refusal}");
}
