//! The quorum store on turmoil's UDP. Every host costs time at every tick, so the clients share one.

use std::cell::RefCell;
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use peers::store::{Entry, InRound, PORT, Replica, Request, Settings, run_client};
use peers::{Fallible, tally};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};
use turmoil::net::UdpSocket;

const LONGEST_MESSAGE: usize = 64;

fn address(replica: u8) -> SocketAddr {
    ([192, 168, 1, replica + 1], PORT).into()
}

async fn send(socket: &UdpSocket, to: SocketAddr, message: InRound<impl Serialize>) -> Fallible {
    let mut buffer = [0; LONGEST_MESSAGE];
    let bytes = postcard::to_slice(&message, &mut buffer)?;
    socket.send_to(bytes, to).await?;
    Ok(())
}

async fn receive<T: DeserializeOwned>(socket: &UdpSocket) -> Fallible<(InRound<T>, SocketAddr)> {
    let mut buffer = [0; LONGEST_MESSAGE];
    let (length, from) = socket.recv_from(&mut buffer).await?;
    Ok((postcard::from_bytes(&buffer[..length])?, from))
}

async fn replica(settings: Settings) -> Fallible {
    let socket = Rc::new(UdpSocket::bind((Ipv4Addr::UNSPECIFIED, PORT)).await?);
    let replica = Rc::new(RefCell::new(Replica::default()));
    loop {
        let ((round, request), from) = receive(&socket).await?;
        let (entry, unsaved) = replica.borrow_mut().handle(request);
        let Some(entries) = unsaved else {
            send(&socket, from, (round, entry)).await?;
            continue;
        };
        let (socket, replica) = (Rc::clone(&socket), Rc::clone(&replica));
        spawn_local(async move {
            sleep(settings.sync).await;
            replica.borrow_mut().disk = entries;
            send(&socket, from, (round, entry)).await
        });
    }
}

async fn client(number: u16, settings: Settings) -> Fallible {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, PORT + number)).await?;
    sleep(Duration::from_millis(number.into())).await;
    let quorum = async |request: InRound<Request>| {
        for to in 0..settings.replicas {
            send(&socket, address(to), request).await?;
        }
        let majority = async {
            let (mut newest, mut count) = (Entry::default(), 0);
            while count < settings.majority() {
                let ((round, entry), _) = receive(&socket).await?;
                if round == request.0 {
                    (newest, count) = (newest.max(entry), count + 1);
                }
            }
            Ok(newest)
        };
        timeout(settings.timeout, majority).await?
    };
    run_client(number, settings, turmoil::elapsed, quorum).await
}

fn main() -> Fallible {
    let settings = Settings::from_arguments()?;
    let mut sim = turmoil::Builder::new()
        .rng_seed(1)
        .simulation_duration(Duration::MAX)
        .min_message_latency(settings.delay)
        .max_message_latency(settings.delay)
        .build();

    let start = Instant::now();
    for number in 0..settings.replicas {
        sim.host(address(number).ip(), move || replica(settings));
    }
    sim.client("clients", async move {
        let tasks = (0..settings.clients).map(|it| spawn_local(client(it, settings)));
        try_join_all(tasks).await?.into_iter().collect()
    });
    sim.run()?;
    tally::report(start.elapsed());
    Ok(())
}
