//! A step of an imported scenario, and its text.

use std::fmt::{Display, Write};

use toml_edit::Value;

use crate::report::text::Escaped;

const INDENT: &str = "  ";

/// Text as a TOML string on one line.
pub(super) fn quoted(text: impl Display) -> String {
    Value::from(Escaped(text).to_string()).to_string()
}

/// A share as a TOML string, to three digits. It is never rounded to 0% or 100%.
pub(super) fn percentage(part: usize, whole: usize) -> String {
    let share = part as f64 / whole as f64;
    let rarer = share.min(1.0 - share);
    let decimals = if rarer > 0.0 {
        (-rarer.log10()).ceil().max(1.0) as usize
    } else {
        1
    };
    let digits = format!("{:.decimals$}", share * 100.0);
    quoted(format_args!(
        "{}%",
        digits.trim_end_matches('0').trim_end_matches('.')
    ))
}

#[derive(Clone)]
pub(super) struct WrittenStep {
    /// Each with its value as TOML.
    keys: Vec<(&'static str, String)>,
    /// `steps`, `all` or `one_of`.
    inner: Option<(&'static str, Vec<Self>)>,
}

impl WrittenStep {
    pub fn new(key: &'static str, text: impl Display) -> Self {
        Self {
            keys: vec![(key, quoted(text))],
            inner: None,
        }
    }

    pub fn of_steps(key: &'static str, steps: Vec<Self>) -> Self {
        Self {
            keys: Vec::new(),
            inner: Some((key, steps)),
        }
    }

    /// The steps as one that can take a further key. With no steps, it is one that does nothing.
    pub fn joined(mut steps: Vec<Self>, further_key: &str) -> Self {
        match &steps[..] {
            [] => Self::new("wait", 0),
            [only] if only.keys.iter().all(|(key, _)| *key != further_key) => steps.remove(0),
            _ => Self::of_steps("steps", steps),
        }
    }

    pub fn with(mut self, key: &'static str, toml: impl Display) -> Self {
        self.keys.push((key, toml.to_string()));
        self
    }

    /// Exactly one of the choices, each by its weight.
    pub fn one_of(choices: impl IntoIterator<Item = (usize, Vec<Self>)>) -> Self {
        let weighted = choices.into_iter().map(|(weight, steps)| {
            let mut step = Self::joined(steps, "weight");
            step.keys.insert(0, ("weight", weight.to_string()));
            step
        });
        Self::of_steps("one_of", weighted.collect())
    }

    /// A list with a line for each step.
    pub fn write_list(steps: &[Self], depth: usize, text: &mut String) {
        text.push_str("[\n");
        for step in steps {
            let mut keys = Vec::from_iter(
                step.keys
                    .iter()
                    .map(|(key, value)| format!("{key} = {value}")),
            );
            keys.extend(step.inner.as_ref().map(|(key, _)| format!("{key} = ")));
            let _ = write!(text, "{}{{ {}", INDENT.repeat(depth + 1), keys.join(", "));
            if let Some((_, inner)) = &step.inner {
                Self::write_list(inner, depth + 1, text);
            }
            text.push_str(" },\n");
        }
        let _ = write!(text, "{}]", INDENT.repeat(depth));
    }
}
