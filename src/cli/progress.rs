//! The progress bar: on standard error, only on a terminal, and only for work that takes a while.

use std::fmt::Display;
use std::io;

use std::time::{Duration, Instant};

use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle, TermLike};
use parking_lot::Mutex;

/// Work that ends sooner than this never shows a bar.
const PATIENCE: Duration = Duration::from_secs(1);
const STEPS: u64 = 1000;
const BAR: &str = "{bar:24.cyan/dim} {percent:>3}%  {wide_msg}";
const SPINNER: &str = "{spinner:.cyan} {wide_msg}";

/// The bar on the screen. There is one screen, and any thread may log to it.
static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Shows how far some work has come, and leaves no trace when dropped.
pub(super) struct Bar {
    began: Instant,
}

impl Bar {
    /// `None` if nobody would see it, or wants to.
    pub fn start(quiet: bool) -> Option<Self> {
        (!quiet && !ProgressDrawTarget::stderr().is_hidden()).then(|| Self {
            began: Instant::now(),
        })
    }

    /// `done` is from 0 to 1. Work whose size is unknown gets a spinner.
    pub fn show(&self, done: Option<f64>, message: impl Display) {
        if self.began.elapsed() < PATIENCE {
            return;
        }
        let position = (done.unwrap_or(0.0) * STEPS as f64) as u64;
        let mut shown = SHOWN.lock();
        let bar = shown.get_or_insert_with(|| {
            let template = if done.is_some() { BAR } else { SPINNER };
            let style = ProgressStyle::with_template(template).expect("the templates are valid");
            let screen = ProgressDrawTarget::term_like(Box::new(Inset(Term::buffered_stderr())));
            ProgressBar::with_draw_target(Some(STEPS), screen)
                .with_style(style.progress_chars("━╸─"))
        });
        bar.set_message(message.to_string());
        bar.set_position(position);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        if let Some(bar) = SHOWN.lock().take() {
            bar.finish_and_clear();
        }
    }
}

/// Takes the bar, if there is one, off the screen while `write` prints whole lines.
pub(super) fn aside<T>(write: impl FnOnce() -> T) -> T {
    match &*SHOWN.lock() {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

/// A terminal less a right margin. A bar leaves the cursor at the edge, where the echo of Ctrl-C
/// would wrap to the next line and leave the bar behind on the screen.
#[derive(Debug)]
struct Inset(Term);

impl TermLike for Inset {
    fn width(&self) -> u16 {
        self.0.width().saturating_sub("^C^C ".len() as u16).max(1)
    }

    fn move_cursor_up(&self, n: usize) -> io::Result<()> {
        self.0.move_cursor_up(n)
    }

    fn move_cursor_down(&self, n: usize) -> io::Result<()> {
        self.0.move_cursor_down(n)
    }

    fn move_cursor_right(&self, n: usize) -> io::Result<()> {
        self.0.move_cursor_right(n)
    }

    fn move_cursor_left(&self, n: usize) -> io::Result<()> {
        self.0.move_cursor_left(n)
    }

    fn write_line(&self, text: &str) -> io::Result<()> {
        self.0.write_line(text)
    }

    fn write_str(&self, text: &str) -> io::Result<()> {
        self.0.write_str(text)
    }

    fn clear_line(&self) -> io::Result<()> {
        self.0.clear_line()
    }

    fn flush(&self) -> io::Result<()> {
        self.0.flush()
    }
}
