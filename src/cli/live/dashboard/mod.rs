//! `--watch`: a dashboard on the terminal. It has a thread of its own, for its keys and its frames.

mod charts;
mod screen;
mod state;
mod view;

use std::convert::Infallible;
use std::io;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use ratatui::crossterm::event::{self, KeyCode, KeyEvent, KeyModifiers};

use self::screen::Screen;
use self::state::{DashboardState, WatchedActor};
use super::watcher::Watcher;
use crate::cli::logging::{Log, LogTail};
use crate::cli::{console, signals};
use crate::engine::ActorSpec;
use crate::engine::Pace;
use crate::report::Report;
use crate::report::text::Escaped;
use crate::run::{self, Limits, Progress};
use crate::scenario::Scenario;

const FRAME: Duration = Duration::from_millis(200);

struct Dashboard {
    state: Arc<Mutex<DashboardState>>,
    /// The scenario, with only the metrics that have thresholds.
    scenario: Scenario,
}

/// Opens the dashboard. Fails if there is no terminal to take over.
pub(super) fn open(
    scenario: &Scenario,
    pace: Option<Arc<Pace>>,
    log: &Log,
) -> io::Result<Box<dyn Watcher>> {
    let title = format!("{} · seed {}", Escaped(scenario.name()), scenario.seed());
    let watched = |actor: &ActorSpec| {
        let workers = actor.config.workers().limit();
        WatchedActor::new((
            &actor.origin.name,
            workers.map(|each| each * actor.replicas),
        ))
    };
    let actors = scenario.topology().actors.iter().map(watched).collect();
    let state = Arc::new(Mutex::new(DashboardState::new(title, actors, pace)));
    let mut scenario = scenario.clone();
    scenario.select_metrics(&Vec::from_iter(
        scenario
            .thresholds
            .iter()
            .map(|threshold| threshold.metric.clone()),
    ));

    // Dropping it would write to a terminal that is no longer its own.
    let mut screen = ManuallyDrop::new(Screen::take()?);
    let dashboard = Dashboard {
        state: Arc::clone(&state),
        scenario,
    };
    let tail = log.tail();
    // Nobody waits for it, since a terminal that hangs up can keep it reading.
    thread::Builder::new()
        .name("dashboard".to_owned())
        .spawn(move || {
            let Err(error) = run_event_loop(&mut screen, &state, &tail);
            // If the run's end has given the terminal back, that is what ended the dashboard.
            let has_ended_early = screen::is_taken();
            screen::restore();
            if has_ended_early {
                console::warn(format_args!(
                    "the dashboard has ended, and the run goes on without it: {error}"
                ));
            }
            // Keys are no longer read, so a pause would never end.
            let state = &mut *state.lock();
            if state.resumes_at.is_some() {
                state.toggle_pause();
            }
        })?;
    Ok(Box::new(dashboard))
}

/// Draws and reads keys until the terminal is given back, or fails.
fn run_event_loop(
    screen: &mut Screen,
    state: &Mutex<DashboardState>,
    log: &LogTail,
) -> io::Result<Infallible> {
    loop {
        screen.draw(|frame| view::draw(frame, &state.lock(), log))?;
        if event::poll(FRAME)?
            && let Some(key) = event::read()?.as_key_press_event()
        {
            press(&mut state.lock(), key);
        }
    }
}

fn press(state: &mut DashboardState, key: KeyEvent) {
    let is_interrupt =
        key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL);
    match key.code {
        code if is_interrupt || matches!(code, KeyCode::Char('q') | KeyCode::Esc) => {
            state.is_stopping = true;
            signals::interrupt();
        }
        KeyCode::Up | KeyCode::BackTab | KeyCode::Char('k') => state.select(-1),
        KeyCode::Down | KeyCode::Tab | KeyCode::Char('j') => state.select(1),
        KeyCode::PageUp => state.select(-10),
        KeyCode::PageDown => state.select(10),
        KeyCode::Char(' ' | 'p') => state.toggle_pause(),
        KeyCode::Char('+' | '=') | KeyCode::Right => state.scale_speed(2.0),
        KeyCode::Char('-') | KeyCode::Left => state.scale_speed(0.5),
        _ => {}
    }
}

impl Watcher for Dashboard {
    fn update(&self, progress: &Progress) {
        if progress.is_last {
            return;
        }
        let seed = self.scenario.seed();
        let stats = progress.snapshot.stats.clone();
        let standing = run::report(&self.scenario, seed, stats, Instant::now(), 1).ok();
        let state = &mut *self.state.lock();
        state.standing = standing;
        state.done = progress.done;
        state.advance(&progress.snapshot);
    }

    fn finish(&mut self, _: Option<&mut Report>, _: Limits) {
        screen::restore();
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        screen::restore();
    }
}
