//! The firm behind plain `async-nats` request-reply: one message for each request and answer.

use std::time::{Duration, Instant};

use async_nats::Client;
use futures_util::StreamExt;
use peers::ledger::{Combination, Ledger, Proof, Sale};
use peers::{Fallible, tally};
use serde::de::DeserializeOwned;
use tokio::runtime::Builder;

const SUBJECT: &str = "firm";

/// A purchase is a request without a proof.
async fn serve(client: Client, mut requests: async_nats::Subscriber) {
    let mut ledger = Ledger::new(0);
    while let Some(message) = requests.next().await {
        let answer = match postcard::from_bytes(&message.payload).expect("a request") {
            None => postcard::to_stdvec(&ledger.sell()),
            Some(proof) => postcard::to_stdvec(&ledger.recover(proof)),
        };
        let (reply, answer) = (message.reply.expect("an inbox"), answer.expect("an answer"));
        client
            .publish(reply, answer.into())
            .await
            .expect("the server is up");
    }
}

async fn ask<T: DeserializeOwned>(client: &Client, request: Option<Proof>) -> T {
    let (sent, request) = (
        Instant::now(),
        postcard::to_stdvec(&request).expect("a request"),
    );
    let answer = client
        .request(SUBJECT, request.into())
        .await
        .expect("the firm answers");
    tally::record(sent.elapsed().as_nanos() as u64);
    postcard::from_bytes(&answer.payload).expect("an answer")
}

async fn buy_until(client: Client, end: Instant) {
    while Instant::now() < end {
        let sale: Sale = ask(&client, None).await;
        sale.check(ask::<Option<Combination>>(&client, Some(sale.proof)).await);
    }
}

fn main() -> Fallible {
    let mut args = pico_args::Arguments::from_env();
    let url: String = args.value_from_str("--nats")?;
    let buyers: usize = args.value_from_str("--buyers")?;
    let duration = Duration::try_from_secs_f64(args.value_from_str("--seconds")?)?;
    let threads = args.value_from_str("--threads")?;
    peers::refuse_rest(args)?;

    let mut builder = Builder::new_multi_thread();
    let runtime = builder
        .worker_threads(threads)
        .on_thread_stop(tally::hand_in)
        .enable_all()
        .build()?;
    let wall = runtime.block_on(async {
        let (firm, client) = (
            async_nats::connect(&url).await?,
            async_nats::connect(&url).await?,
        );
        let requests = firm.subscribe(SUBJECT).await?;
        tokio::spawn(serve(firm, requests));
        while client
            .request(SUBJECT, postcard::to_stdvec(&None::<Proof>)?.into())
            .await
            .is_err()
        {}
        let start = Instant::now();
        let crowd = (0..buyers).map(|_| tokio::spawn(buy_until(client.clone(), start + duration)));
        for buyer in crowd.collect::<Vec<_>>() {
            buyer.await?;
        }
        Fallible::Ok(start.elapsed())
    })?;
    drop(runtime);
    tally::report(wall);
    Ok(())
}
