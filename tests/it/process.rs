//! Processes that run beside a test, and end with it.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::support::Finished;

/// A process is killed after this long, so that a test fails where it would hang.
const PATIENCE: Duration = Duration::from_secs(180);

pub fn send_signal(signal: &str, id: u32) {
    let kill = Command::new("sh")
        .args(["-c", &format!("kill -{signal} {id}")])
        .status();
    assert!(kill.unwrap().success());
}

/// A child process, which is killed by its id when dropped.
pub struct Process {
    child: Child,
    stderr: BufReader<ChildStderr>,
    /// Dropping this calls off the watchdog.
    _alive: mpsc::Sender<()>,
}

impl Process {
    pub fn start(mut command: Command) -> Self {
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let (id, (_alive, dropped)) = (child.id(), mpsc::channel());
        thread::spawn(move || {
            if dropped.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                send_signal("KILL", id);
            }
        });
        Self {
            stderr: BufReader::new(child.stderr.take().unwrap()),
            child,
            _alive,
        }
    }

    /// Waits for a line on standard error that holds `text`, and returns the rest of that line.
    #[track_caller]
    pub fn says(&mut self, text: &str) -> String {
        let mut lines = (&mut self.stderr).lines().map(Result::unwrap);
        lines
            .find_map(|line| Some(line.split_once(text)?.1.to_owned()))
            .unwrap_or_else(|| panic!("it never said {text:?}"))
    }

    /// Waits for its first output.
    pub fn prints(&mut self) -> String {
        let mut first = [0];
        self.child
            .stdout
            .as_mut()
            .unwrap()
            .read_exact(&mut first)
            .unwrap();
        char::from(first[0]).into()
    }

    pub fn signal(&self, signal: &str) {
        send_signal(signal, self.child.id());
    }

    pub fn finish(mut self) -> Finished {
        let (mut stdout, mut stderr) = (String::new(), String::new());
        self.child
            .stdout
            .take()
            .unwrap()
            .read_to_string(&mut stdout)
            .unwrap();
        self.stderr.read_to_string(&mut stderr).unwrap();
        Finished {
            code: self.child.wait().unwrap().code().unwrap_or(-1),
            stdout,
            stderr,
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE / 2, "it never held");
        thread::sleep(Duration::from_millis(100));
    }
}
