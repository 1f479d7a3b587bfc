//! A span of a run's time that metrics cover.

use std::fmt;
use std::str::FromStr;

use super::text::text_value;
use super::{NEVER, Nanos, Time, ValueError};

/// From one instant up to, but without, another: `"150s..160s"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Window {
    pub from: Nanos,
    pub until: Nanos,
}

text_value!(
    Window,
    "a span such as \"150s..160s\"",
    [{ "type": "string", "pattern": "\\.\\." }]
);

impl Window {
    pub const ALL: Self = Self {
        from: 0,
        until: NEVER,
    };

    #[inline]
    pub fn contains(self, time: Nanos) -> bool {
        self.from <= time && time < self.until
    }

    /// How much of the time from `from` to `to` lies within it.
    #[inline]
    pub fn overlap(self, from: Nanos, to: Nanos) -> Nanos {
        to.min(self.until).saturating_sub(from.max(self.from))
    }
}

impl FromStr for Window {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let refuse = |why: &str| {
            let help = r#"write its start and its end, as in "150s..160s""#;
            Err(ValueError::quoting(text.trim(), why, help))
        };
        let Some((from, until)) = text.split_once("..") else {
            return refuse("is not a span of time");
        };
        if until.starts_with('.') {
            return refuse("must have exactly two dots");
        }
        match (from.parse()?, until.parse()?) {
            (Time(from), Time(until)) if from < until => Ok(Self { from, until }),
            _ => refuse("must end after it starts"),
        }
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{}", Time(self.from), Time(self.until))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::SECOND;
    use crate::value::text::assert_refused;

    #[test]
    fn a_window_has_its_start_but_not_its_end() {
        let window: Window = "1s .. 1m".parse().unwrap();
        let times = [SECOND - 1, SECOND, 60 * SECOND - 1, 60 * SECOND];
        assert_eq!(
            times.map(|time| window.contains(time)),
            [false, true, true, false]
        );
        assert_eq!(window.overlap(0, 3 * SECOND), 2 * SECOND);
        assert_eq!(window.overlap(61 * SECOND, 62 * SECOND), 0);
    }

    #[test]
    fn mistakes_are_named() {
        assert_refused::<Window>(&[
            ("10s", "not a span"),
            ("2s..1s", "end after"),
            ("1s..1s", "end after"),
            ("1s...5s", "two dots"),
            ("1..5s", "needs a unit"),
        ]);
    }
}
