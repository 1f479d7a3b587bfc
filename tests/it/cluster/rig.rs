//! Servers and workers that end with their test.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::thread;
use std::time::Duration;

use tempfile::TempDir;

pub use crate::process::{Process, wait_until};
use crate::support::command;

fn listen() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").unwrap()
}

fn relay(mut from: TcpStream, mut to: TcpStream, rate: u32) {
    let mut buffer = [0; 16 << 10];
    to.set_nodelay(true).unwrap();
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        thread::sleep(Duration::from_secs(count as u64) / rate);
        if to.write_all(&buffer[..count]).is_err() {
            break;
        }
    }
    let _ = to.shutdown(Shutdown::Both);
}

/// Passes on what a client sends, but for the first batch of requests or replies.
fn lose_first_batch(from: TcpStream, mut to: TcpStream) -> io::Result<()> {
    // A keepalive is a header alone, which takes three bytes while its numbers are small.
    const KEEPALIVE_BYTES: usize = 3;
    let mut from = BufReader::new(from);
    loop {
        let mut line = String::new();
        if from.read_line(&mut line)? == 0 {
            return Ok(());
        }
        let mut payload = Vec::new();
        if line.starts_with("PUB ") {
            let length: usize = line.split_whitespace().last().unwrap().parse().unwrap();
            payload.resize(length + "\r\n".len(), 0);
            from.read_exact(&mut payload)?;
            if line.contains(".batches.") && length > KEEPALIVE_BYTES {
                return io::copy(&mut from, &mut to).map(drop);
            }
        }
        to.write_all(&[line.as_bytes(), &payload].concat())?;
    }
}

/// The command by which a [raw client](Server::raw_client) sends a message.
pub fn publish(subject: &str, payload: &str) -> String {
    format!("PUB {subject} {}\r\n{payload}\r\n", payload.len())
}

/// Reads up to the next line from the server that holds `text`, and returns that line.
#[track_caller]
pub fn receive(client: &mut BufReader<TcpStream>, text: &str) -> String {
    let mut lines = client.lines().map(Result::unwrap);
    lines.find(|line| line.contains(text)).expect(text)
}

pub struct Server {
    process: Option<Process>,
    pub folder: TempDir,
    pub port: u16,
    has_short_waits: bool,
}

impl Server {
    /// A server with JetStream.
    pub fn start() -> Self {
        Self::with("jetstream { store_dir: store }")
    }

    /// Three servers with JetStream, once a stream can have a replica on each.
    pub fn cluster() -> [Self; 3] {
        // Each must know the others' ports before it starts, so these are found free beforehand.
        let routes = [listen(), listen(), listen()].map(|it| it.local_addr().unwrap());
        let urls = routes.map(|route| format!("nats://{route}"));
        let mut servers = routes.map(|route| {
            Self::with(&format!(
                "server_name: s{}\njetstream {{ store_dir: store }}
                cluster {{ name: three, listen: \"{route}\", routes: {urls:?} }}",
                route.port()
            ))
        });
        servers[0].process.as_mut().unwrap().says("metadata leader");
        // The leader places no replica on a server until it has heard that server's figures.
        let mut client = servers[0].raw_client("SUB reply 1\r\n");
        let mut ask = |verb: &str, json: &str| {
            let request = publish(&format!("$JS.API.STREAM.{verb}.probe reply"), json);
            client.get_mut().write_all(request.as_bytes()).unwrap();
            receive(&mut client, "_response")
        };
        wait_until(|| !ask("CREATE", r#"{"name":"probe","num_replicas":3}"#).contains("error"));
        ask("DELETE", "");
        servers
    }

    pub fn with(config: &str) -> Self {
        Self::in_folder(TempDir::new().unwrap(), config)
    }

    pub fn in_folder(folder: TempDir, config: &str) -> Self {
        fs::write(folder.path().join("server.conf"), config).unwrap();
        let mut server = Self {
            process: None,
            folder,
            port: 0,
            has_short_waits: false,
        };
        server.restart();
        server
    }

    /// Has the programs that it starts cut their long waits to a fifth.
    pub fn with_short_waits(mut self) -> Self {
        self.has_short_waits = true;
        self
    }

    /// Kills the server if it runs, and starts it on the same port and store.
    pub fn restart(&mut self) {
        self.process = None;
        let mut command = Command::new("nats-server");
        // Port -1 asks for a free one.
        let port = if self.port == 0 {
            -1
        } else {
            i32::from(self.port)
        };
        command.current_dir(self.folder.path()).args([
            "-c",
            "server.conf",
            "-a",
            "127.0.0.1",
            "-p",
            &port.to_string(),
        ]);
        let process = self.process.insert(Process::start(command));
        self.port = process
            .says("client connections on 127.0.0.1:")
            .trim()
            .parse()
            .unwrap();
        process.says("Server is ready");
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    /// The URL of a relay to this server, which carries so many bytes a second each way.
    pub fn slow_url(&self, rate: u32) -> String {
        self.relay_url(rate, move |from, to| relay(from, to, rate))
    }

    /// The URL of a relay to this server, which loses each client's first batch.
    pub fn lossy_url(&self) -> String {
        self.relay_url(u32::MAX, |from, to| _ = lose_first_batch(from, to))
    }

    /// `forward` carries a client's bytes to the server. The server's come back at `rate`.
    fn relay_url(
        &self,
        rate: u32,
        forward: impl Fn(TcpStream, TcpStream) + Copy + Send + 'static,
    ) -> String {
        let (listener, port) = (listen(), self.port);
        let url = format!("nats://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for client in listener.incoming().map(Result::unwrap) {
                let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
                let (from, to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
                thread::spawn(move || relay(from, to, rate));
                thread::spawn(move || forward(client, server));
            }
        });
        url
    }

    /// Writes a file beside its store, and returns its path.
    pub fn file(&self, name: &str, text: &str) -> String {
        let path = self.folder.path().join(name);
        fs::write(&path, text).unwrap();
        path.display().to_string()
    }

    /// Starts `parlor ARGS --nats URL`.
    pub fn parlor(&self, args: &[&str]) -> Process {
        let mut program = command(&[args, &["--nats", &self.url()]].concat());
        if self.has_short_waits {
            program.env("PARLOR_TEST_SHORT_WAITS", "1");
        }
        Process::start(program)
    }

    /// Starts a worker with one thread, and waits until it is ready.
    pub fn worker(&self, name: &str) -> Process {
        self.worker_with(&["--name", name, "--threads", "1"])
    }

    pub fn worker_with(&self, flags: &[&str]) -> Process {
        let mut worker = self.parlor(&[&["worker"], flags].concat());
        worker.says("is ready");
        worker
    }

    /// How many streams of parlor's, or with names like them, are on its disk.
    pub fn streams(&self) -> usize {
        let entries = fs::read_dir(self.folder.path().join("store/jetstream/$G/streams"));
        let names = entries.into_iter().flatten().flatten();
        // The folder of a deleted stream may linger under another name.
        names
            .filter(|it| it.file_name().to_string_lossy().starts_with("parlor-"))
            .count()
    }

    /// A client that speaks the protocol by hand, having sent `commands`.
    pub fn raw_client(&self, commands: &str) -> BufReader<TcpStream> {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        write!(stream, "CONNECT {{\"verbose\":false}}\r\n{commands}").unwrap();
        BufReader::new(stream)
    }
}
