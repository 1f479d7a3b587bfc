//! How a model's own metrics are shown. Those of the engine need no layout.

use super::own_metrics::is_own;
use crate::value::Bin;

/// A model's part of the summary and the page.
#[derive(Debug)]
pub(crate) struct Layout {
    pub sections: &'static [Section],
    pub headlines: &'static [Headline],
    pub plots: &'static [Plot],
}

impl Layout {
    pub const NONE: Self = Self {
        sections: &[],
        headlines: &[],
        plots: &[],
    };
}

/// A table with a column for each ending of a metric's name, and a row for each beginning that
/// has a value in the first column.
#[derive(Debug)]
pub(crate) struct Section {
    pub title: &'static str,
    /// The first word of its rows' names, or empty for any.
    pub prefix: &'static str,
    pub columns: &'static [MetricColumn],
}

/// The heading, the end of the metric's name, and when it is shown.
pub(crate) type MetricColumn = (&'static str, &'static str, Shown);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Shown {
    Always,
    /// Left out while it is zero in every row.
    IfAny,
    /// Left out while it is zero in every row, and highlighted where it is not zero.
    Trouble,
    /// Left out while it is at most one in every row.
    IfOverOne,
}

/// A figure at the top of a summary.
#[derive(Debug)]
pub(crate) struct Headline {
    pub(super) label: &'static str,
    /// The metrics to add up. A `*` stands for any one word.
    pub(super) metrics: &'static str,
}

impl Headline {
    pub const fn new(label: &'static str, metrics: &'static str) -> Self {
        Self { label, metrics }
    }
}

/// A distribution that is drawn as a histogram.
#[derive(Debug)]
pub(crate) struct Plot {
    /// The last word of its name.
    pub(super) ending: &'static str,
    pub(super) title: &'static str,
    /// What is counted.
    pub(super) samples: &'static str,
}

impl Plot {
    pub(super) const LATENCY: Self = Self::new("latency", "Latency", "requests");
    /// For a user's own distributions, which go by their whole names.
    pub(super) const OWN: Self = Self::new("", "Time", "samples");

    pub const fn new(ending: &'static str, title: &'static str, samples: &'static str) -> Self {
        Self {
            ending,
            title,
            samples,
        }
    }

    /// Whether a distribution has enough samples, with values that differ, to be worth a plot.
    pub(super) fn has_shape(bins: &[Bin]) -> bool {
        const FEWEST_SAMPLES: u64 = 20;
        bins.len() > 1 && bins.iter().map(|bin| bin.count).sum::<u64>() >= FEWEST_SAMPLES
    }

    /// Whose distribution this is, if it is of this kind.
    pub(super) fn owner<'a>(&self, distribution: &'a str) -> Option<&'a str> {
        match (self.ending, is_own(distribution)) {
            ("", true) => Some(distribution),
            (ending, false) => stem(distribution, ending),
            _ => None,
        }
    }

    /// The name of one figure of `owner`'s distribution.
    pub(super) fn metric(&self, owner: &str, figure: &str) -> String {
        match self.ending {
            "" => format!("{owner}.{figure}"),
            ending => format!("{owner}.{ending}.{figure}"),
        }
    }
}

/// What comes before `ending` in a metric's name, if the name ends in those words.
pub(super) fn stem<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    name.strip_suffix(ending)?.strip_suffix('.')
}
