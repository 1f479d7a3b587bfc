//! The quorum store on madsim's network. Messages are boxed values, as in madsim's own RPC, which
//! spares it serializing them.

#[cfg(not(madsim))]
compile_error!(
    "without `--cfg madsim` nothing is simulated: build in benches/peers, with RUSTFLAGS unset"
);

use std::cell::RefCell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::{FutureExt, try_join_all};
use futures_util::stream::{self, StreamExt};
use madsim::net::Endpoint;
use madsim::runtime::Runtime;
use madsim::task::spawn_local;
use madsim::time::{Instant, sleep, timeout};
use peers::store::{Entry, InRound, PORT, Replica, Request, Settings, run_client};
use peers::{Fallible, tally};

const TAG: u64 = 0;
/// madsim adds a millisecond to each send and to each receive, so its links are that much faster.
const OVERHEAD: Duration = Duration::from_millis(2);

fn address(replica: u8) -> SocketAddr {
    ([10, 0, 0, replica + 1], PORT).into()
}

async fn receive<T: 'static>(endpoint: &Endpoint) -> Fallible<(InRound<T>, SocketAddr)> {
    let (payload, from) = endpoint.recv_from_raw(TAG).await?;
    Ok((*payload.downcast().map_err(|_| "a stray message")?, from))
}

async fn serve(endpoint: &Endpoint, replica: &RefCell<Replica>, sync: Duration) -> Fallible {
    loop {
        let ((round, request), from) = receive(endpoint).await?;
        let (entry, unsaved) = replica.borrow_mut().handle(request);
        if let Some(entries) = unsaved {
            sleep(sync).await;
            replica.borrow_mut().disk = entries;
        }
        let reply = Box::new((round, entry));
        endpoint.send_to_raw(from, TAG, reply).await?;
    }
}

/// Has a task for each client, so that no request waits for another's send or receive.
async fn replica(number: u8, settings: Settings) -> Fallible {
    let shared = Rc::new((Endpoint::bind(address(number)).await?, RefCell::default()));
    let tasks = (0..settings.clients).map(|_| {
        let shared = Rc::clone(&shared);
        spawn_local(async move { serve(&shared.0, &shared.1, settings.sync).await })
    });
    try_join_all(tasks).await?.into_iter().collect()
}

async fn client(number: u16, settings: Settings, start: Instant) -> Fallible {
    let endpoint = Endpoint::bind(SocketAddr::from(([0; 4], PORT + number))).await?;
    sleep(Duration::from_millis(number.into())).await;
    let receives = stream::repeat_with(|| receive::<Entry>(&endpoint));
    let mut replies = receives.buffer_unordered(settings.replicas.into());
    let quorum = async |request: InRound<Request>| {
        let send = |to| endpoint.send_to_raw(address(to), TAG, Box::new(request));
        try_join_all((0..settings.replicas).map(send)).await?;
        let majority = async {
            let (mut newest, mut count) = (Entry::default(), 0);
            while count < settings.majority() {
                let ((round, entry), _) = replies.next().await.ok_or("no more replies")??;
                if round == request.0 {
                    (newest, count) = (newest.max(entry), count + 1);
                }
            }
            Ok(newest)
        };
        timeout(settings.timeout, majority).await?
    };
    run_client(number, settings, || start.elapsed(), quorum).await
}

async fn clients(settings: Settings) -> Fallible {
    let start = Instant::now();
    let tasks = (0..settings.clients).map(|it| spawn_local(client(it, settings, start)));
    try_join_all(tasks).await?.into_iter().collect()
}

/// A node takes only futures that are `Send`, but those may spawn others.
async fn locally<F: Future<Output = Fallible> + 'static>(make: impl FnOnce() -> F) {
    let task = spawn_local(make().map(|it| it.expect("nothing fails on a perfect network")));
    task.await.expect("the task ends");
}

fn main() -> Fallible {
    let settings = Settings::from_arguments()?;
    let latency = (settings.delay.checked_sub(OVERHEAD)).ok_or("the least delay is 2 ms")?;
    let mut config = madsim::Config::default();
    config.net.send_latency = latency..latency + Duration::from_nanos(1);
    let runtime = Runtime::with_seed_and_config(1, config);

    // Outside the runtime `Instant` is the real clock; inside, madsim replaces it.
    let start = Instant::now();
    for number in 0..settings.replicas {
        let node = runtime.create_node().ip(address(number).ip()).build();
        node.spawn(locally(move || replica(number, settings)));
    }
    let node = runtime.create_node().ip([10, 0, 1, 1].into()).build();
    runtime.block_on(node.spawn(locally(move || clients(settings))))?;
    tally::report(start.elapsed());
    Ok(())
}
