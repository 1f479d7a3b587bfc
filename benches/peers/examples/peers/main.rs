//! The peers on the real clock.
//!
//! `peers NAME --buyers N --shards N --route home|random --threads N [--seconds S] [--stealing]`
//! `peers tracing --buyers N --seconds S --log-file FILE`

mod actix;
mod crowd;
mod kameo;
mod logging;
mod plain;
mod ractor;
mod tokio;
mod work;

use peers::{Fallible, tally};
use work::Work;

fn main() -> Fallible {
    let mut args = pico_args::Arguments::from_env();
    let peer = args.subcommand()?.ok_or("name a peer")?;
    let work: &Work = Box::leak(Box::new(Work::parse(args)?));
    match peer.as_str() {
        "plain" => plain::run(work),
        "actix" => crowd::run::<actix::Firm>(work),
        "kameo" => crowd::run::<kameo::Firm>(work),
        "ractor" => crowd::run::<ractor::Firm>(work),
        "tokio" => crowd::run::<tokio::Firm>(work),
        "tracing" => logging::run(work),
        _ => Err(format!("unknown peer {peer}").into()),
    }?;
    tally::report(work.elapsed());
    Ok(())
}
