//! Files as people write them: each gives the clean file's run, or a message that names the cause.

use serde_json::Value;

use crate::support::{Finished, command, finish};

const CLEAN: &str = r#"seed = 7

[firm]
service = "5us"

[[buyers]]
count = 100
rate = "1000/s"
think = "5ms"
timeout = "1s"

[[mastermind]]
players = 1
colors = ["Red", "Green", "Blue"]
secret = ["Red", "Blue", "Blue", "Green"]
strategy = "knuth"
timeout = "1s"

[network]
loss = 0.01

[thresholds]
firm.sold = "> 10"

[[services]]
name = "api"
replicas = 2
workers = "unlimited"
queue = "lifo"
endpoints = [{ name = "get", service = "1ms", errors = "25%" }]

[[clients]]
count = 20
steps = [{ call = "api.get", fanout = 2, need = 1 }]
route = "two-choices"
deadline = "2s"
"#;

fn run(file: impl Into<Vec<u8>>) -> Finished {
    finish(command(&["run", "-", "-q", "--json", "-"]), file)
}

/// The report, with its digest of every message, but without what the machine measured.
#[track_caller]
fn outcome(file: impl Into<Vec<u8>>) -> Value {
    let mut report = run(file).exits(0).json();
    report["host"].take();
    report
}

#[track_caller]
fn changed(clean: &str, written: &str) -> String {
    assert!(CLEAN.contains(clean), "{clean}");
    CLEAN.replacen(clean, written, 1)
}

/// Asserts that the file is refused with all these words.
#[track_caller]
fn assert_refused(file: impl Into<Vec<u8>>, words: &[&str]) {
    let message = run(file).exits(2).stderr;
    for word in words {
        assert!(message.contains(word), "{word}\n{message}");
    }
}

#[test]
fn the_way_a_file_was_saved_does_not_change_the_run() {
    let windows = CLEAN.replace('\n', "\r\n").replace("5us", "5µs");
    let marked = format!("\u{feff}{windows}");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(bytes));
    let clean = outcome(CLEAN);
    for (form, file) in [
        ("no final newline", CLEAN.trim_end().into()),
        ("CRLF", windows.clone().into()),
        ("byte-order mark", marked.clone().into()),
        ("UTF-16LE", utf16(&marked, u16::to_le_bytes)),
        ("UTF-16BE", utf16(&marked, u16::to_be_bytes)),
    ] {
        assert_eq!(outcome(file), clean, "{form}");
    }
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_refused(utf16(CLEAN, order), &["save the file as UTF-8"]);
    }
}

#[test]
fn a_loose_form_with_one_meaning_gives_the_same_run() {
    let clean = outcome(CLEAN);
    assert_ne!(outcome(changed("5us", "6us"))["digest"], clean["digest"]);
    for (plain, loose) in [
        ("5ms", "5 ms"),
        ("5ms", "5\u{a0}ms"),
        ("5ms", "0.005 seconds"),
        ("5us", "5\u{b5}s"),
        ("5us", "5\u{3bc}s"),
        ("1000/s", "1,000/s"),
        ("1000/s", "60,000 / min"),
        ("1000/s", "1000 per second"),
        ("knuth", "Knuth"),
        (r#"["Red", "Blue""#, r#"["RED", "blue""#),
        ("count = 100", r#"count = "100""#),
        ("count = 100", "count = 1e2"),
        ("seed = 7", r#"seed = "7""#),
        ("0.01", r#""1 %""#),
        ("[[buyers]]", "[buyers]"),
        ("[[mastermind]]", "[mastermind]"),
        ("firm.sold", r#""firm.sold""#),
        ("[[services]]", "[services]"),
        ("[[clients]]", "[clients]"),
        ("unlimited", "Unlimited"),
        ("lifo", "LIFO"),
        ("two-choices", "Two-Choices"),
        ("replicas = 2", r#"replicas = "2""#),
        ("fanout = 2", r#"fanout = "2""#),
        (r#""25%""#, "0.25"),
    ] {
        assert_eq!(outcome(changed(plain, loose)), clean, "{loose}");
    }
}

#[test]
fn a_doubtful_form_is_refused_with_its_line_and_cause() {
    for (plain, doubtful, line, cause) in [
        ("5ms", "5M", 9, "minutes or months"),
        ("5ms", "1,5s", 9, "comma"),
        ("5ms", "1,500s", 9, "comma"),
        ("1000/s", "1,5/s", 8, "comma"),
        ("= 100", "= 1.000", 7, "whole number"),
        ("0.01", "5", 20, r#"write "5%""#),
        ("0.01", "0,01", 20, "comma"),
        (r#""5ms""#, "5ms", 9, r#"write "5ms""#),
        (r#""5ms""#, "“5ms”", 9, "curly quote"),
        (r#""5ms""#, "\"5ms”", 9, "curly quote"),
        ("count = 100", "\u{a0}count = 100", 7, "U+00A0"),
        ("count = 100", "count =\u{200b} 100", 7, "U+200B"),
        ("seed", "```toml\nseed", 1, "Markdown fence"),
        ("7\n\n", "7\r\r", 1, "LF or CRLF"),
        ("colors", "colours", 14, "did you mean `colors`?"),
        ("[firm]", "[[firm]]", 3, "single brackets"),
        (r#""25%""#, "25", 30, r#"write "25%""#),
        ("api.get", "api.gte", 34, "no endpoint `gte`"),
        ("api.get", "services.api.get", 34, "did you mean `api.get`?"),
        ("fanout", "fan_out", 34, "did you mean `fanout`?"),
    ] {
        let place = format!("<stdin>:{line}:");
        assert_refused(changed(plain, doubtful), &[&place, cause]);
    }
}

#[test]
fn a_top_level_key_is_recognized_below_any_table() {
    for table in CLEAN.lines().filter(|line| line.starts_with('[')) {
        for key in ["duration = '1s'", "version = 1"] {
            let file = changed(table, &format!("{table}\n{key}"));
            assert_refused(file, &["top-level key: move it above the first [table]"]);
        }
    }
}

#[test]
fn deep_nesting_is_refused() {
    let deep = |open: &str, close: &str| open.repeat(100_000) + "1" + &close.repeat(100_000);
    for file in [
        format!("name = {}", deep("[", "]")),
        format!("name = {}", deep("{a=", "}")),
        format!("[thresholds]\n{} = '> 1'", deep("a.", "")),
        format!("[{}]", deep("a.", "")),
    ] {
        assert_refused(file, &["nested too deeply"]);
    }
}

#[test]
fn brackets_and_dotted_keys_count_toward_one_depth() {
    for (tables, parts) in [(78, 78), (6, 6)] {
        let opening = format!("{{ {} = ", vec!["a"; parts].join("."));
        let value = format!("{}'> 1'{}", opening.repeat(tables), " }".repeat(tables));
        assert_refused(
            format!("{CLEAN}a = {value}"),
            &["nested too deeply", "<stdin>:37:"],
        );
        let set = command(&["run", "-", "--set", &format!("thresholds={value}")]);
        let message = finish(set, CLEAN).exits(2).stderr;
        assert!(message.contains("nested too deeply"), "{message}");
    }
}

#[test]
fn neighbors_texts_and_comments_add_no_depth() {
    let (steps, marks) = ("{ make = [1, 2, 3] }, ".repeat(50), "[{a.".repeat(50));
    let file = format!("description = '{marks}' # {marks}\nbuyers = [{{ steps = [{steps}] }}]");
    run(file).exits(0);
    assert_refused(format!("name = a{}", ".".repeat(50)), &["needs quotes"]);
    let unclosed = format!("steps = ['buy'\n{}", "a.b.c = '> 1'\n".repeat(50));
    assert_refused(unclosed, &["<stdin>:2:"]);
}

#[test]
fn the_size_limit_is_exact() {
    let full = CLEAN.to_owned() + &"#".repeat((1 << 20) - CLEAN.len());
    assert_eq!(outcome(full.clone()), outcome(CLEAN));
    assert_refused(full + "#", &["too large", "1 MiB"]);
}
