//! `--watch` in a pseudo-terminal, read through a terminal emulator.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::num::NonZeroU16;
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use nix::fcntl::OFlag;
use nix::pty::{grantpt, posix_openpt, ptsname_r, unlockpt};
use nix::sys::termios::{Termios, tcgetattr};
use tempfile::{TempDir, tempdir};

use super::{ROUGH, assert_undisturbed};
use crate::process::{send_signal, wait_until};
use crate::support::{command, example_command, piped};

const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
/// It would go on for days, and its database pauses for all but the first second.
const ENDLESS: &str = "name = 'outage'
    duration = '100d'
    services = [
        { name = 'api', workers = 4, steps = [{ call = 'db', timeout = '10ms' }] },
        { name = 'db', workers = 2, service = '1ms' },
    ]
    clients = [{ name = 'web', rate = '100/s', call = 'api' }]
    faults = [{ kind = 'pause', target = 'services.db.0', at = '1s', for = '99d' }]
    thresholds.clients.web.failed_share = '< 1%'";

/// A program in a terminal of 80 by 24, at work on `in.toml` in a folder of its own.
struct Session {
    child: Child,
    folder: TempDir,
    keyboard: File,
    device: OwnedFd,
    first_settings: Termios,
    emulator: Arc<Mutex<vt100::Parser>>,
}

impl Session {
    fn start(scenario: &str, args: &str) -> Self {
        Self::spawn(scenario, &command(&Vec::from_iter(args.split(' '))))
    }

    fn spawn(scenario: &str, program: &Command) -> Self {
        let (folder, pty) = (tempdir().unwrap(), nix::pty::openpty(None, None).unwrap());
        fs::write(folder.path().join("in.toml"), scenario).unwrap();
        set_size(&pty.slave, 24, 80);
        let first_settings = tcgetattr(&pty.slave).unwrap();
        let device = || pty.slave.try_clone().unwrap();
        // Only a controlling terminal tells of a resize.
        let mut setsid = Command::new("setsid");
        setsid
            .arg("--ctty")
            .arg(program.get_program())
            .args(program.get_args());
        setsid
            .env("TERM", "xterm")
            .env_remove("RUST_LOG")
            .current_dir(&folder);
        let child = setsid
            .stdin(device())
            .stdout(device())
            .stderr(device())
            .spawn()
            .unwrap();

        let emulator = Arc::new(Mutex::new(vt100::Parser::new(cells(24), cells(80), 0)));
        let (mut output, fed) = (
            File::from(pty.master.try_clone().unwrap()),
            Arc::clone(&emulator),
        );
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                fed.lock().unwrap().process(&bytes[..count]);
            }
        });
        Self {
            child,
            folder,
            keyboard: pty.master.into(),
            device: pty.slave,
            first_settings,
            emulator,
        }
    }

    fn screen(&self) -> vt100::Screen {
        self.emulator.lock().unwrap().screen().clone()
    }

    fn row(&self, index: usize) -> String {
        let screen = self.screen();
        screen.rows(0, screen.size().1.get()).nth(index).unwrap()
    }

    /// Waits until all of these are on the screen at once.
    #[track_caller]
    fn shows(&self, parts: &[&str]) {
        wait_until(|| parts.iter().all(|it| self.screen().contents().contains(it)));
    }

    fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    fn resize(&self, rows: u16, columns: u16) {
        self.emulator
            .lock()
            .unwrap()
            .screen_mut()
            .set_size(cells(rows), cells(columns));
        set_size(&self.device, rows, columns);
    }

    /// Asserts that the program ends so, and leaves the terminal as it found it.
    #[track_caller]
    fn ends(&mut self, code: i32, summary: &str) {
        wait_until(|| self.child.try_wait().unwrap().is_some());
        assert_eq!(self.child.wait().unwrap().code(), Some(code));
        self.shows(&[summary]);
        assert!(!self.screen().alternate_screen() && !self.screen().hide_cursor());
        assert_eq!(tcgetattr(&self.keyboard).unwrap(), self.first_settings);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // The output of a test is shown only if it fails.
        println!("{}", self.screen().contents());
        let _ = (self.child.kill(), self.child.wait());
    }
}

fn cells(count: u16) -> NonZeroU16 {
    count.try_into().unwrap()
}

fn set_size(device: &OwnedFd, rows: u16, columns: u16) {
    let mut stty = Command::new("stty");
    stty.args(["rows", &rows.to_string(), "cols", &columns.to_string()]);
    assert!(
        stty.stdin(device.try_clone().unwrap())
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn every_part_fits_80_by_24_and_follows_a_resize() {
    let mut session = Session::start(ENDLESS, "run in.toml --watch --speed 4");
    let parts = [
        "4× · outage",
        "p50",
        "p99",
        "> services.api",
        "  services.db",
        "! pause services.db.0 until",
        "✗ clients.web.failed_share",
        "held so far",
        "WARN",
    ];
    session.shows(&parts);
    assert!(session.screen().alternate_screen());
    for (rows, columns) in [(24, 80), (40, 132), (3, 20), (24, 80)] {
        session.resize(rows, columns);
        if rows >= 24 {
            let is_full =
                |it: String| it.starts_with('─') && it.chars().count() == usize::from(columns);
            wait_until(|| {
                session.row(usize::from(rows) - 1).contains("q stop")
                    && session.screen().rows(0, columns).any(is_full)
            });
            session.shows(&parts);
        } else {
            wait_until(|| !session.screen().contents().contains("WARN"));
        }
    }
    session.press("q");
    session.ends(130, "INTERRUPTED");
}

#[test]
fn the_figures_are_those_worked_by_hand() {
    // Ten callers share two workers for 5 ms each: 400 answers a second, after 25 ms, while eight wait.
    let scenario = "duration = '100d'
        services = [{ name = 'db', workers = 2, service = '5ms' }]
        clients = [{ count = 10, repeat = 'forever', call = 'db' }]";
    let session = Session::start(scenario, "run in.toml --watch --speed 100");
    wait_until(|| {
        let screen = session.screen().contents();
        let row = screen
            .lines()
            .find(|it| it.starts_with('>'))
            .unwrap_or_default();
        let cells = Vec::from_iter(row.split_whitespace());
        // Percentiles are rounded up by at most 3%.
        matches!(cells[..], [_, "services.db", "400/s", "0/s", p50, p99, "8", "2/2"] if p50.starts_with("25") && p99.starts_with("25"))
    });
}

#[test]
fn keys_select_an_actor_pause_and_change_the_speed() {
    let mut session = Session::start(ENDLESS, "run in.toml --watch --speed 4");
    session.shows(&["actor 1 of 2"]);
    for (keys, shown) in [
        (DOWN, "> services.db"),
        (UP, "> services.api"),
        ("+", "8×"),
        ("--", "2×"),
        (" ", "paused (2×)"),
        ("+", "paused (4×)"),
        (" ", " 4× "),
        ("\x03", "INTERRUPTED"),
    ] {
        session.press(keys);
        session.shows(&[shown]);
    }
    session.ends(130, "INTERRUPTED");
}

#[test]
fn a_signal_ends_a_paused_run_and_a_stress_test() {
    for (args, shown, signal, code) in [
        ("run in.toml --watch", "paused", "TERM", 143),
        (
            "stress --duration 1h --buyers 10 --threads 1 --watch",
            "real clock",
            "HUP",
            129,
        ),
    ] {
        let mut session = Session::start(ENDLESS, args);
        session.shows(&["q stop"]);
        session.press(" ");
        session.shows(&[shown]);
        send_signal(signal, session.child.id());
        session.ends(code, "INTERRUPTED");
    }
}

#[test]
fn a_run_that_was_paused_and_hurried_has_the_same_report() {
    let mut session = Session::start(ROUGH, "run in.toml --watch --speed 0.001 --json report");
    session.shows(&["firm", "services.api"]);
    session.press(" ");
    session.shows(&["paused"]);
    session.press("++++++++++++ ");
    session.ends(0, "PASSED");
    let report = fs::read(session.folder.path().join("report")).unwrap();
    assert_undisturbed(serde_json::from_slice(&report).unwrap());
}

#[test]
fn a_users_model_has_it_too() {
    let program = example_command("kv", &["run", "in.toml", "--watch", "--speed", "0.01"]);
    let mut session = Session::spawn(
        include_str!("../../../examples/scenarios/kv/safe.toml"),
        &program,
    );
    session.shows(&["> actors."]);
    session.press("q");
    session.ends(130, "INTERRUPTED");
}

#[test]
fn keys_work_with_the_scenario_on_a_pipe() {
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"cat in.toml | "$0" run - --watch --speed 4"#]);
    shell.arg(command(&[]).get_program());
    let mut session = Session::spawn(ENDLESS, &shell);
    session.shows(&["> services.api"]);
    session.press(DOWN);
    session.shows(&["> services.db"]);
    session.press("q");
    session.ends(130, "INTERRUPTED");
}

#[test]
fn a_dashboard_that_ends_early_says_why_and_the_run_goes_on() {
    // No child may inherit the screen's terminal, or closing it here would not hang it up.
    let mut screen = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let device = File::options()
        .write(true)
        .open(ptsname_r(&screen).unwrap());
    let device = OwnedFd::from(device.unwrap());
    set_size(&device, 24, 80);
    let keyboard = nix::pty::openpty(None, None).unwrap();
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("in.toml"), ENDLESS).unwrap();
    // In a session of its own, it cannot reach the terminal that the tests run in.
    let mut child = Command::new("setsid")
        .arg(command(&[]).get_program())
        .args("run in.toml --watch --speed 1 -q --json report".split(' '))
        .env("TERM", "xterm")
        .current_dir(&folder)
        .stdin(keyboard.slave)
        .stdout(device)
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut drawn = Vec::new();
    while !String::from_utf8_lossy(&drawn).contains("outage") {
        let mut bytes = [0; 4096];
        let count = screen.read(&mut bytes).unwrap();
        drawn.extend(&bytes[..count]);
    }
    drop(screen);

    let mut stderr = BufReader::new(child.stderr.take().unwrap());
    let mut warning = String::new();
    stderr.read_line(&mut warning).unwrap();
    send_signal("TERM", child.id());
    assert_eq!(child.wait().unwrap().code(), Some(143));
    let expected = "the dashboard has ended, and the run goes on without it: Input/output error";
    assert!(warning.contains(expected), "{warning}");
    assert!(folder.path().join("report").exists());
}

#[test]
fn without_a_terminal_it_says_so_and_runs_on() {
    let finished = piped("run", ROUGH, "--watch --json -")
        .exits(0)
        .says(&["--watch needs a terminal"]);
    assert!(!finished.stderr.contains('\x1b'));
    assert_undisturbed(finished.json());
}
