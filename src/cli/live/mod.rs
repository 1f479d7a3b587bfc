//! The ways to watch a run while it goes on.

#[cfg(feature = "watch")]
mod dashboard;
mod line;
#[cfg(feature = "otlp")]
mod otlp;
#[cfg(feature = "prometheus")]
mod prometheus;
mod watcher;

use std::sync::Arc;

use self::watcher::Watcher;
use super::Error;
use super::logging::Log;
use crate::engine::{Observer, Pace};
use crate::report::Report;
use crate::run::{Limits, Progress};
use crate::scenario::Scenario;
use crate::value::{Chance, Time};

// Every build has all these flags, so that one without a feature can say how to get it.
#[derive(clap::Args)]
#[command(next_help_heading = "Watching")]
pub(super) struct LiveArgs {
    /// Show a live dashboard on the terminal
    #[arg(long, conflicts_with = "progress")]
    watch: bool,
    /// Print a line of progress this often, such as 1s, on a terminal or not
    #[arg(long, value_name = "TIME")]
    progress: Option<Time>,
    /// Serve /metrics for Prometheus at HOST:PORT; a bare port means loopback
    #[arg(long, value_name = "ADDRESS")]
    prometheus: Option<String>,
    /// Send each visit as a trace to a collector's base URL, such as http://localhost:4318 [default:
    /// OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, value_name = "URL")]
    otlp: Option<Option<String>>,
    /// With --otlp: send only this share of the visits
    #[arg(long, value_name = "SHARE", default_value = "100%", requires = "otlp")]
    otlp_sample: Chance,
}

/// Everything that watches one run.
pub(super) struct Live {
    line: Option<line::Viewer>,
    watchers: Vec<Box<dyn Watcher>>,
    /// Controls the speed of the run. `None` unless the run is virtual, and is paced or may be
    /// paused.
    pub pace: Option<Arc<Pace>>,
}

impl LiveArgs {
    pub fn sends_spans(&self) -> bool {
        self.otlp.is_some()
    }

    /// Does all that can fail before the run. The scenario must have a seed.
    pub fn prepare(&self, scenario: &Scenario, speed: Option<f64>) -> Result<Live, Error> {
        for (name, is_wanted, is_built) in [
            ("watch", self.watch, cfg!(feature = "watch")),
            (
                "prometheus",
                self.prometheus.is_some(),
                cfg!(feature = "prometheus"),
            ),
            ("otlp", self.otlp.is_some(), cfg!(feature = "otlp")),
        ] {
            if is_wanted && !is_built {
                return Err(Error::missing_feature(
                    scenario.program(),
                    &format!("--{name}"),
                    name,
                ));
            }
        }
        let watchers = [
            #[cfg(feature = "prometheus")]
            self.prometheus
                .as_ref()
                .map(|address| prometheus::serve(address, scenario)),
            #[cfg(feature = "otlp")]
            (self.otlp.as_ref()).map(|url| otlp::start(url.as_deref(), self.otlp_sample, scenario)),
            None,
        ];
        Ok(Live {
            line: None,
            watchers: watchers
                .into_iter()
                .flatten()
                .collect::<Result<_, Error>>()?,
            pace: speed
                .or(self.watch.then_some(f64::INFINITY))
                .filter(|_| scenario.is_virtual())
                .map(Pace::new),
        })
    }

    /// Takes the screen, for the dashboard or for a line.
    #[cfg_attr(not(feature = "watch"), expect(unused_variables))]
    pub fn show(&self, live: &mut Live, scenario: &Scenario, log: &Log, quiet: bool) {
        #[cfg(feature = "watch")]
        if self.watch {
            match dashboard::open(scenario, live.pace.clone(), log) {
                // The dashboard closes first, so that the other watchers can print what they wait
                // for.
                Ok(dashboard) => return live.watchers.insert(0, dashboard),
                Err(why) => super::console::warn(format_args!(
                    "--watch needs a terminal, so the run goes on without it: {why}"
                )),
            }
        }
        live.line = line::start(self.progress, quiet);
    }
}

impl Live {
    /// Whether anyone wants progress.
    pub fn is_shown(&self) -> bool {
        self.line.is_some() || self.needs_stats()
    }

    pub fn needs_stats(&self) -> bool {
        self.watchers
            .iter()
            .any(|watcher| watcher.observer().is_none())
    }

    pub fn observers(&self) -> impl Iterator<Item = Arc<dyn Observer>> {
        self.watchers
            .iter()
            .filter_map(|watcher| watcher.observer())
    }

    pub fn update(&self, progress: &Progress) {
        (self.line.iter().filter(|_| !progress.is_last)).for_each(|show| show(progress));
        self.watchers
            .iter()
            .for_each(|watcher| watcher.update(progress));
    }

    /// Gives the screen back, and adds to the report, if there is one, what became of the spans.
    pub fn finish(&mut self, mut report: Option<&mut Report>, limits: Limits) {
        self.line = None;
        self.watchers
            .iter_mut()
            .for_each(|watcher| watcher.finish(report.as_deref_mut(), limits));
    }

    /// Waits for clients, such as a Prometheus server, that have yet to fetch the final values.
    pub fn linger(self, limits: Limits, quiet: bool) {
        self.watchers
            .iter()
            .for_each(|watcher| watcher.linger(limits, quiet));
    }
}
