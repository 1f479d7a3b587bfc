//! A bare `tracing-subscriber` loop that writes the four JSON lines of a visit, and does no other work.

use std::fmt;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::sync::Mutex;

use peers::Fallible;
use tracing::info;
use tracing_subscriber::fmt::MakeWriter;

use crate::work::Work;

const BUFFER_BYTES: usize = 1 << 16;

struct Serial(u64);

impl fmt::Display for Serial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d] = [48, 32, 16, 0].map(|shift| (self.0 >> shift) as u16);
        write!(f, "{a:04X}-{b:04X}-{c:04X}-{d:04X}")
    }
}

pub fn run(work: &Work) -> Fallible {
    let file = File::create(work.log_file.as_ref().ok_or("--log-file is required")?)?;
    let log: &Mutex<_> = Box::leak(Box::new(Mutex::new(BufWriter::with_capacity(
        BUFFER_BYTES,
        file,
    ))));
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .without_time()
        .with_target(false)
        .with_current_span(false)
        .with_span_list(false)
        .with_writer(|| log.make_writer())
        .init();

    let names: Vec<_> = (0..work.buyers)
        .map(|index| format!("buyers.main.{index}"))
        .collect();
    let mut request = 1_u64;
    while !work.is_over(work.now()) {
        for name in &names {
            visit(work, name, request);
        }
        request += 2;
    }
    Ok(log.lock().expect("no thread panicked").flush()?)
}

fn visit(work: &Work, client: &str, request: u64) {
    let now = work.now();
    let (time, serial) = (now as f64 / 1e9, Serial(now));
    info!(
        time,
        task = "firm.0",
        client,
        request,
        attempt = 1,
        "sells lock {serial}"
    );
    info!(time, task = client, request, "buys lock {serial}");

    let (time, request) = (work.now() as f64 / 1e9, request + 1);
    info!(
        time,
        task = "firm.0",
        client,
        request,
        attempt = 1,
        "tells the combination for {serial}"
    );
    info!(time, task = client, request, "recovers the combination");
}
