use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::sim::{self, Actor, Builder, Context, Responder};

fn logged(format: impl Format) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    let sink = Arc::new(Sink::new(Box::new(file.reopen().unwrap()), false));
    let subscriber = tracing_subscriber::registry().with(LineLayer {
        format,
        sink: Arc::clone(&sink),
    });
    tracing::subscriber::with_default(subscriber, || {
        let task = "buyers.\"é\"\n.0";
        let latency = 4_214_000_u64;
        tracing::info!(request = 2_u64, latency, %task, time = 1_500_000_000_u64, "a\u{1b}b");
        tracing::warn!(
            time = u64::MAX,
            task = "firm.0",
            ok = true,
            delay = 0_u64,
            "late"
        );
        tracing::debug!(share = f64::NAN, "foreign");
    });
    sink.finish().unwrap();
    fs::read_to_string(file.path()).unwrap()
}

#[test]
fn text_lines_are_aligned_and_escaped() {
    let expected = [
        r#"   1.500000000s INFO  buyers."é"\n.0     a\u{1b}b request=2 latency=4.21ms"#,
        "18446744073.709551615s WARN  firm.0             late ok=true delay=0s",
        "DEBUG                    foreign share=NaN",
    ];
    let plain = logged(Text { colored: false });
    assert_eq!(Vec::from_iter(plain.lines()), expected);
    let colored = logged(Text { colored: true });
    assert_ne!(colored, plain);
    assert_eq!(anstream::adapter::strip_str(&colored).to_string(), plain);
}

#[test]
fn json_lines_are_flat_with_exact_seconds() {
    let expected = [
        r#"{"time":1.5,"level":"INFO","task":"buyers.\"é\"\n.0","message":"a\u001bb","request":2,"latency":0.004214}"#,
        r#"{"time":18446744073.709551615,"level":"WARN","task":"firm.0","message":"late","ok":true,"delay":0.0}"#,
        r#"{"level":"DEBUG","message":"foreign","share":"NaN"}"#,
    ];
    assert_eq!(Vec::from_iter(logged(Json).lines()), expected);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_survives_json(chars: Vec<char>) {
        let text = String::from_iter(chars);
        let mut escaped = String::new();
        Json::escape(&mut escaped, &text);
        prop_assert!(!escaped.contains(char::is_control));
        prop_assert_eq!(serde_json::from_str::<String>(&format!("\"{escaped}\""))?, text);
    }
}

/// The engine takes its slow path whenever the subscriber might want `debug` events.
#[test]
fn the_subscriber_asks_for_no_more_than_its_filter() {
    use tracing::level_filters::LevelFilter;

    let sink = Arc::new(Sink::new(Box::new(std::io::sink()), false));
    for (filter, most) in [
        ("off", LevelFilter::OFF),
        ("warn", LevelFilter::WARN),
        ("off,parlor::bingo=info", LevelFilter::INFO),
    ] {
        let subscriber = subscriber(
            Program::built_in(),
            EnvFilter::new(filter),
            None,
            Json,
            &sink,
        );
        assert_eq!(subscriber.max_level_hint(), Some(most), "{filter}");
    }
}

/// One client calls one actor after 5 ms, and both log.
#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
struct Chatty {}

impl Actor for Chatty {
    type Request = ();
    type Reply = ();
    type Durable = ();

    fn handle(&mut self, (): (), responder: Responder<()>, _: &Context<Self>) {
        tracing::debug!(target: "shop::desk", time = 3_u64, delay = 4_u64, "serving");
        responder.reply(());
    }
}

impl sim::Model for Chatty {
    const NAME: &str = "chatty";

    fn build(&self, builder: &mut Builder) {
        let desk = builder.group("desk", 1);
        builder.actors(desk, |_, _| Self {});
        builder.clients("users", async move |task| {
            tracing::info!(target: "basket", "asking");
            task.call(desk, ()).await
        });
    }
}

#[test]
fn a_users_events_are_stamped_filtered_and_followed() {
    let program = crate::standalone::program::<Chatty>();
    let scenario = Scenario::parse(program, "[[clients]]\nname = 'users'\nstart = '5ms'").unwrap();
    let logged = |variable: &str, followed: Option<&str>| {
        let text = shared_filter(variable, program, |mistake| panic!("{mistake}")).unwrap();
        assert_eq!(log_hints(&text, program).next(), None);
        let filter = log_filter(&text, program).unwrap();
        let follow = followed.map(|task| Follow::new(task, &scenario).unwrap());
        let file = tempfile::NamedTempFile::new().unwrap();
        let sink = Arc::new(Sink::new(Box::new(file.reopen().unwrap()), false));
        tracing::subscriber::with_default(subscriber(program, filter, follow, Json, &sink), || {
            tracing::error!(target: "basket", "outside the model");
            crate::run::simulate(&scenario, 1, &crate::engine::ThreadHandle::alone()).unwrap();
        });
        sink.finish().unwrap();
        fs::read_to_string(file.path()).unwrap()
    };
    let asking = r#"{"time":0.005,"level":"INFO","task":"clients.users.0","message":"asking"}"#;
    let serving = r#"{"time":0.005,"level":"DEBUG","task":"actors.desk.0","message":"serving","field.time":3,"delay":4}"#;
    assert_eq!(
        logged("shop=debug,basket", None),
        format!("{asking}\n{serving}\n")
    );
    assert_eq!(logged("shop=info,basket=info", None), format!("{asking}\n"));
    assert_eq!(
        logged("shop,basket", Some("actors.desk.0")),
        format!("{serving}\n")
    );
}
