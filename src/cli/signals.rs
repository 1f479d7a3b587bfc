//! Stopping on SIGINT, SIGTERM and SIGHUP.

use std::io;
use std::process;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::atomic_file;

/// Signals this close to the first are the same request: `timeout` signals both the process and its
/// group, and systemd may follow SIGTERM with SIGHUP.
const MOMENT: Duration = Duration::from_millis(500);

const SIGINT: i32 = 2;

/// The exit code for the first signal, and when it came.
static FIRST: OnceLock<(u8, Instant)> = OnceLock::new();
static CLEAN_UP: OnceLock<fn()> = OnceLock::new();
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on, the first signal sets the flag, and a later one ends the process.
pub(super) fn listen() -> io::Result<&'static AtomicBool> {
    platform::listen(receive).map(|()| &INTERRUPTED)
}

/// What shells give for a process that the first signal ended, if there was one.
pub(super) fn exit_code() -> Option<u8> {
    FIRST.get().map(|&(code, _)| code)
}

/// Does what Ctrl-C would, where the terminal hands that over as a key.
pub(super) fn interrupt() {
    receive(SIGINT);
}

/// Has this called if a signal ends the process at once.
pub(super) fn on_exit(clean_up: fn()) {
    CLEAN_UP.get_or_init(|| clean_up);
}

fn receive(signal: i32) {
    let &(code, came) = FIRST.get_or_init(|| (128 + signal as u8, Instant::now()));
    if INTERRUPTED.swap(true, Ordering::SeqCst) && came.elapsed() > MOMENT {
        CLEAN_UP.get().iter().for_each(|clean_up| clean_up());
        atomic_file::discard_all();
        process::exit(code.into());
    }
}

#[cfg(unix)]
mod platform {
    use std::{fs, io, thread};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;

    pub fn listen(receive: fn(i32)) -> io::Result<()> {
        let bit = |signal: i32| 1 << (signal - 1);
        // Where the system does not tell, SIGHUP is left alone, so that `nohup` works.
        let ignored = ignored().unwrap_or(bit(SIGHUP));
        let wanted = [SIGINT, SIGTERM, SIGHUP].into_iter();
        let mut signals = Signals::new(wanted.filter(|&signal| ignored & bit(signal) == 0))?;
        thread::Builder::new()
            .name("signals".to_owned())
            .spawn(move || signals.forever().for_each(receive))
            .map(drop)
    }

    /// A bit for each signal that this process ignores. `sigaction` would tell too, but is unsafe.
    fn ignored() -> Option<u128> {
        let status = fs::read("/proc/self/status").ok()?;
        let status = String::from_utf8_lossy(&status);
        let mask = status
            .lines()
            .find_map(|line| line.strip_prefix("SigIgn:"))?;
        u128::from_str_radix(mask.trim(), 16).ok()
    }
}

#[cfg(not(unix))]
mod platform {
    use std::io;

    use super::SIGINT;

    pub fn listen(receive: fn(i32)) -> io::Result<()> {
        ctrlc::set_handler(move || receive(SIGINT)).map_err(io::Error::other)
    }
}
