//! The rows of a sheet that `--where` leaves.

use std::str::FromStr;

use super::column;
use super::row::SheetRow;
use super::sheet::Sheet;
use crate::scenario::ScenarioError;
use crate::value::ValueError;

/// How many of a column's values a message lists.
const MOST_LISTED: usize = 8;

/// One `--where COLUMN=VALUE`.
#[derive(Clone)]
pub(super) struct Condition {
    column: String,
    value: String,
}

impl FromStr for Condition {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=');
        let (column, value) = parts.ok_or("write COLUMN=VALUE, as in `label=checkout`")?;
        Ok(Self {
            column: column.trim().to_owned(),
            value: value.trim().to_owned(),
        })
    }
}

/// A file may have millions of rows, so they are parsed anew for each pass and never collected.
pub(super) struct RowSelection<'a> {
    pub sheet: &'a Sheet<'a>,
    /// Columns, each with the values that a row may have there.
    allowed: Vec<(usize, Vec<String>)>,
}

impl<'a> RowSelection<'a> {
    /// Refuses a value that no row has, since that is likely a typing mistake.
    pub fn new(sheet: &'a Sheet<'a>, conditions: &[Condition]) -> Result<Self, ScenarioError> {
        let mut selection = Self::all(sheet);
        for Condition {
            column: name,
            value,
        } in conditions
        {
            let column = column::named(sheet, name).map_err(|error| sheet.error(error))?;
            if !sheet.rows().any(|row| row.text(column) == value) {
                let cause = format!("no row has `{value}` in the column `{name}`");
                let help = format!("it has {}", Self::all(sheet).list_values(column));
                return Err(sheet.error(ValueError::new(cause, help)));
            }
            selection.allow(column, value);
        }
        if !conditions.is_empty() && selection.rows().next().is_none() {
            let cause = "no row meets every `--where` at once";
            return Err(sheet.error(ValueError::new(cause, "leave one of them out")));
        }
        Ok(selection)
    }

    fn all(sheet: &'a Sheet<'a>) -> Self {
        Self {
            sheet,
            allowed: Vec::new(),
        }
    }

    /// Keeps only the rows that have this value in `column`, or another that was allowed there.
    pub fn allow(&mut self, column: usize, value: &str) {
        match self.allowed.iter_mut().find(|(known, _)| *known == column) {
            Some((_, values)) => values.push(value.to_owned()),
            None => self.allowed.push((column, vec![value.to_owned()])),
        }
    }

    /// Whether the rows were chosen by their values in `column`.
    pub fn is_chosen_by(&self, column: usize) -> bool {
        self.allowed.iter().any(|(known, _)| *known == column)
    }

    pub fn rows(&self) -> impl Iterator<Item = SheetRow> {
        self.sheet.rows().filter(|row| {
            let mut allowed = self.allowed.iter();
            allowed.all(|(column, values)| values.iter().any(|value| value == row.text(*column)))
        })
    }

    /// The first few values that the rows have in `column`, each once.
    pub fn values(&self, column: usize) -> Vec<String> {
        let mut values: Vec<String> = Vec::new();
        for row in self.rows() {
            if !values.iter().any(|value| value == row.text(column)) {
                values.push(row.text(column).to_owned());
            }
            if values.len() > MOST_LISTED {
                break;
            }
        }
        values
    }

    /// A column's values as a list for a message.
    pub fn list_values(&self, column: usize) -> String {
        let values = self.values(column);
        let listed = values.iter().take(MOST_LISTED);
        let mut list = Vec::from_iter(listed.map(|value| format!("`{value}`"))).join(", ");
        if values.len() > MOST_LISTED {
            list += " and more";
        }
        list
    }

    /// The flag that keeps the rows with this value, ready to paste.
    pub fn flag_for(&self, column: usize, value: &str) -> String {
        let condition = format!("{}={value}", self.sheet.column_name(column));
        let quoted = shlex::try_quote(&condition).expect("text has no NUL");
        format!("`--where {quoted}`")
    }

    /// Advice on keeping `row` and dropping `other`, by a column that is not one of `figures`.
    pub fn advice_to_separate(
        &self,
        row: &SheetRow,
        other: &SheetRow,
        figures: &[usize],
    ) -> Option<String> {
        let differing = (self.sheet.columns())
            .filter(|column| !figures.contains(column) && row.text(*column) != other.text(*column));
        // Locust's `Name` tells more than its `Type`, and than the counts beside it.
        let column = differing.min_by_key(|&column| {
            let is_name = self.sheet.column_named("name") == Some(column);
            (!is_name, self.sheet.has_numbers(column))
        })?;
        let flag = self.flag_for(column, row.text(column));
        Some(format!("choose one, as in {flag}"))
    }
}
