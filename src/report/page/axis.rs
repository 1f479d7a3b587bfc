//! Where values lie along one side of a chart, and which of them get a label.

use crate::report::human::Brief;
use crate::value::Unit;

/// Few enough labels for a phone's screen.
const MOST_STEPS: f64 = 5.0;

/// Beyond ten seconds, round times are not round numbers.
const TIME_STEPS: [f64; 14] = [
    15.0, 30.0, 60.0, 120.0, 300.0, 600.0, 900.0, 1800.0, 3600.0, 7200.0, 10_800.0, 21_600.0,
    43_200.0, DAY,
];
const DAY: f64 = 86_400.0;

#[derive(Debug, Clone)]
pub(super) struct Axis {
    low: f64,
    high: f64,
    is_log: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// From `low` to `high`, which must be more.
    pub fn linear(low: f64, high: f64, unit: Unit) -> Self {
        let step = step(high - low, unit);
        let steps = (low / step - 1e-9).ceil() as i64..=(high / step + 1e-9).floor() as i64;
        let ticks = steps.map(|index| index as f64 * step);
        Self::labeled(low, high, false, ticks, unit)
    }

    /// From zero to a round value that is at least `most`.
    pub fn up_to(most: f64, unit: Unit) -> Self {
        let most = if most > 0.0 { most } else { 1.0 };
        // A rounding error must not add a step.
        let most = most * (1.0 - 1e-9);
        let step = step(most, unit);
        Self::linear(0.0, (most / step).ceil() * step, unit)
    }

    /// From a round value that is at most `low`, to one that is at least `high`.
    pub fn covering(low: f64, high: f64, unit: Unit) -> Self {
        let step = step(high - low, unit);
        // A rounding error must not add a step.
        let mut axis = Self::linear(
            (low / step + 1e-6).floor() * step,
            (high / step - 1e-6).ceil() * step,
            unit,
        );
        // Shares such as 99.95% and 100% differ only after their third digit.
        if unit == Unit::Share {
            let decimals = -(step * 100.0).log10().floor().min(0.0) as usize;
            for (value, label) in &mut axis.ticks {
                *label = format!("{:.decimals$}%", *value * 100.0);
            }
        }
        axis
    }

    /// From zero up, for things that are counted, so that no tick is a fraction.
    pub fn counting_to(most: f64) -> Self {
        Self::up_to(most, Unit::Number).whole()
    }

    /// From `low`, which must be positive, to `high`, with as many round ticks as there is room for.
    pub fn log(low: f64, high: f64, unit: Unit) -> Self {
        let decades = (high / low).log10();
        let digits: &[f64] = match decades {
            ..1.8 => &[1.0, 2.0, 5.0],
            ..2.8 => &[1.0, 3.0],
            _ => &[1.0],
        };
        let stride = (decades / MOST_STEPS).ceil().max(1.0) as usize;
        let powers = (low.log10().floor() as i32..=high.log10().ceil() as i32).step_by(stride);
        let ticks =
            powers.flat_map(|power| digits.iter().map(move |digit| digit * 10_f64.powi(power)));
        let ticks = ticks.filter(|tick| (low * 0.999..high * 1.001).contains(tick));
        Self::labeled(low, high, true, ticks, unit)
    }

    /// An equal stretch for each name, around 0, 1, 2 and so on.
    pub fn of_names(names: &[String]) -> Self {
        // About this many characters fit across a phone's screen.
        const ROOM: usize = 44;
        let longest = names.iter().map(|name| name.chars().count()).max();
        let stride = (names.len() * (longest.unwrap_or(0) + 1)).div_ceil(ROOM);
        let ticks = (0..).map(f64::from).zip(names.iter().cloned());
        Self {
            low: -0.5,
            high: names.len() as f64 - 0.5,
            is_log: false,
            ticks: ticks.step_by(stride.max(1)).collect(),
        }
    }

    /// Without the ticks between whole numbers.
    pub fn whole(mut self) -> Self {
        self.ticks.retain(|(value, _)| value.fract() == 0.0);
        self
    }

    /// How far along `value` lies, from 0 to 100. A value beyond an end lies at that end.
    pub fn percent(&self, value: f64) -> f64 {
        let scale = |value: f64| if self.is_log { value.ln() } else { value };
        let along = scale(value.clamp(self.low, self.high)) - scale(self.low);
        100.0 * along / (scale(self.high) - scale(self.low))
    }

    fn labeled(
        low: f64,
        high: f64,
        is_log: bool,
        ticks: impl Iterator<Item = f64>,
        unit: Unit,
    ) -> Self {
        let ticks = ticks
            .map(|value| (value, Brief(value, unit).to_string()))
            .collect();
        Self {
            low,
            high,
            is_log,
            ticks,
        }
    }
}

/// The least round step that covers `span` in [`MOST_STEPS`].
fn step(span: f64, unit: Unit) -> f64 {
    let least = span / MOST_STEPS;
    if unit == Unit::Seconds && least > 10.0 {
        let step = TIME_STEPS.into_iter().find(|&step| step >= least);
        return step.unwrap_or_else(|| DAY * step_of_ten(least / DAY));
    }
    step_of_ten(least)
}

/// The least of 1, 2 and 5 times a power of ten that is at least `least`.
fn step_of_ten(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power);
    steps.find(|&step| step >= least).unwrap_or(10.0 * power)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> String {
        Vec::from_iter(axis.ticks.iter().map(|(_, label)| &**label)).join(" ")
    }

    #[test]
    fn ticks_are_round_in_their_unit() {
        for (axis, expected) in [
            (
                Axis::up_to(730.0, Unit::PerSecond),
                "0/s 200/s 400/s 600/s 800/s",
            ),
            (Axis::up_to(1.4e6, Unit::Number), "0 500k 1M 1.5M"),
            (Axis::up_to(1.0, Unit::Share), "0% 20% 40% 60% 80% 100%"),
            (Axis::linear(0.0, 250.0, Unit::Seconds), "0s 1m 2m 3m 4m"),
            (Axis::log(0.0005, 2.0, Unit::Seconds), "1ms 10ms 100ms 1s"),
            (Axis::counting_to(2.0), "0 1 2"),
            (Axis::counting_to(0.0), "0 1"),
        ] {
            assert_eq!(labels(&axis), expected);
        }
    }

    #[test]
    fn a_log_axis_gives_each_factor_the_same_room() {
        let axis = Axis::log(1.0, 10_000.0, Unit::Number);
        let places = [0.0, 1.0, 10.0, 100.0, 1e9].map(|value| axis.percent(value).round());
        assert_eq!(places, [0.0, 0.0, 25.0, 50.0, 100.0]);
    }
}
