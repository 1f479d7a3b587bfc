//! `measure_from`, `measure_until` and `[windows]`: the spans that metrics cover.

use super::spec::Spec;
use crate::engine::{Measurement, check_name};
use crate::value::{KeyPath, NEVER, Problem, Window};

/// Each one costs every request a little, and has every metric again.
pub(super) const MAX_WINDOWS: usize = 32;

impl Spec {
    /// Its windows, with nothing yet to compare samples with.
    pub(super) fn measurement(&self) -> Measurement {
        let measured = Window {
            from: self.measure_from.0,
            until: self.measure_until.map_or(NEVER, |time| time.0),
        };
        let named = self.windows.iter().map(|(name, &it)| (name.as_str(), it));
        Measurement::new(measured, named)
    }

    pub(super) fn check_windows(&self, root: &KeyPath) -> Result<(), Problem> {
        let empty = |at, help| Err(Problem::new(at, "nothing would be measured").help(help));
        let from = self.measure_from;
        if let Some(duration) = self.duration.filter(|&duration| from >= duration) {
            let help = format!("give a time before the duration, {duration}");
            return empty(root.key("measure_from"), help);
        }
        if self.measure_until.is_some_and(|until| until <= from) {
            let help = format!("give a time after `measure_from`, {from}");
            return empty(root.key("measure_until"), help);
        }
        let at = root.key("windows");
        if self.windows.len() > MAX_WINDOWS {
            let message = format!("a scenario has at most {MAX_WINDOWS} windows");
            return Err(Problem::new(at, message).at_key());
        }
        let mut names = self.windows.keys();
        names.try_for_each(|name| check_name(at.key(name), name).map_err(Problem::at_key))
    }

    /// A window past the duration is no error, so that a run can be shortened for a try.
    pub(super) fn window_warnings(&self) -> impl Iterator<Item = String> {
        self.windows.iter().filter_map(|(name, window)| {
            let duration = self.duration.filter(|it| window.from >= it.0)?;
            Some(format!(
                "windows.{name}: nothing starts in it, as `duration` is {duration}"
            ))
        })
    }
}
