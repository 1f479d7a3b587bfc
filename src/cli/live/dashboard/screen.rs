//! Takes over the terminal, and gives it back after any ending.

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::{env, panic};

use parking_lot::ReentrantMutex;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use ratatui::{Frame, Terminal};

use crate::cli::signals;

/// Whether the dashboard has taken over the terminal. The lock is held while a frame is drawn. It
/// is reentrant because a panic during drawing must restore the terminal too.
static IS_TAKEN: ReentrantMutex<Cell<bool>> = ReentrantMutex::new(Cell::new(false));

type Stream = Box<dyn Write + Send>;

pub(super) struct Screen(Terminal<CrosstermBackend<Stream>>);

impl Screen {
    pub fn take() -> io::Result<Self> {
        if env::var_os("TERM").is_some_and(|term| term == "dumb") {
            return Err(io::Error::other("TERM is `dumb`"));
        }
        let none = || io::Error::other("neither standard output nor standard error is one");
        let mut screen = Terminal::new(CrosstermBackend::new(stream().ok_or_else(none)?))?;
        terminal::enable_raw_mode()?;
        IS_TAKEN.lock().set(true);
        signals::on_exit(restore);
        let other = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            restore();
            other(panic);
        }));
        execute!(screen.backend_mut(), EnterAlternateScreen).inspect_err(|_| restore())?;
        Ok(Self(screen))
    }

    /// Draws a frame at the terminal's present size. Fails once the terminal has been given back.
    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        let is_taken = IS_TAKEN.lock();
        if !is_taken.get() {
            return Err(io::ErrorKind::NotConnected.into());
        }
        self.0.draw(draw).map(drop)
    }
}

pub(super) fn is_taken() -> bool {
    IS_TAKEN.lock().get()
}

pub(super) fn restore() {
    let is_taken = IS_TAKEN.lock();
    // A terminal that refuses this is gone.
    if is_taken.replace(false) {
        let _ = terminal::disable_raw_mode();
        let _ = stream().map(|mut output| execute!(output, LeaveAlternateScreen, cursor::Show));
    }
}

fn stream() -> Option<Stream> {
    if io::stderr().is_terminal() {
        Some(Box::new(io::BufWriter::new(io::stderr())))
    } else if io::stdout().is_terminal() {
        Some(Box::new(io::stdout()))
    } else {
        None
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs::File;
    use std::io::Read;
    use std::process::Command;

    use nix::pty::{Winsize, openpty};
    use nix::sys::termios::tcgetattr;

    use super::*;

    /// This test runs itself again in a terminal, and panics there in the middle of a frame.
    #[test]
    fn a_panic_gives_the_terminal_back_before_its_message() {
        const IN_TERMINAL: &str = "PARLOR_TEST_IN_TERMINAL";
        if env::var_os(IN_TERMINAL).is_some() {
            let mut screen = std::mem::ManuallyDrop::new(Screen::take().unwrap());
            screen
                .draw(|frame| frame.render_widget("a frame", frame.area()))
                .unwrap();
            let _ = screen.draw(|_| panic!("the cause"));
        }
        let size = Winsize {
            ws_row: 24,
            ws_col: 80,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        let pty = openpty(&size, None).unwrap();
        let settings = tcgetattr(&pty.master).unwrap();
        let mut child = Command::new(env::current_exe().unwrap())
            .args([
                "--exact",
                std::thread::current().name().unwrap(),
                "--nocapture",
            ])
            .envs([
                (IN_TERMINAL, "1"),
                ("TERM", "xterm"),
                ("RUST_BACKTRACE", "0"),
            ])
            .stdin(pty.slave.try_clone().unwrap())
            .stdout(pty.slave.try_clone().unwrap())
            .stderr(pty.slave)
            .spawn()
            .unwrap();
        let mut terminal = File::from(pty.master);
        let mut output = Vec::new();
        // Linux ends a terminal whose program has left with an error.
        let _ = terminal.read_to_end(&mut output);
        assert!(!child.wait().unwrap().success());

        let [rows, columns] = [size.ws_row, size.ws_col].map(|length| length.try_into().unwrap());
        let mut emulator = vt100::Parser::new(rows, columns, 0);
        emulator.process(&output);
        let screen = emulator.screen();
        assert!(String::from_utf8_lossy(&output).contains("frame"));
        assert!(screen.contents().contains("the cause") && !screen.contents().contains("a frame"));
        assert!(!screen.alternate_screen() && !screen.hide_cursor());
        assert_eq!(tcgetattr(&terminal).unwrap(), settings);
    }
}
