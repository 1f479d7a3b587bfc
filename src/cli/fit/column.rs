//! Which column holds the latencies.

use super::number::is_numeric;
use super::sheet::Sheet;
use crate::scenario::ScenarioError;
use crate::value::{ValueError, nearest};

/// The index of the column that `--column` names, or else of the only one with numbers.
pub(super) fn choose(sheet: &Sheet, name: Option<&str>) -> Result<usize, ScenarioError> {
    let column = match name {
        // Reading the rows will tell what is wrong with them.
        _ if sheet.preview.is_empty() => Ok(0),
        Some(name) => named(sheet, name.trim()),
        None => only_numeric(sheet),
    };
    column.map_err(|error| sheet.error(error))
}

fn named(sheet: &Sheet, name: &str) -> Result<usize, ValueError> {
    let headed = |is_match: &dyn Fn(&str) -> bool| {
        Vec::from_iter((0..sheet.width).filter(|&it| sheet.heading(it).is_some_and(is_match)))
    };
    let mut matches = headed(&|heading| heading == name);
    if matches.is_empty() {
        let name = simplified(name);
        matches = headed(&|heading| simplified(heading) == name);
    }
    match (matches.as_slice(), name.parse::<usize>()) {
        (&[column], _) => Ok(column),
        ([], Ok(number)) if (1..=sheet.width).contains(&number) => Ok(number - 1),
        ([], _) => {
            let columns = format!("the columns are {}", list(sheet));
            let help = match nearest(name, (0..sheet.width).filter_map(|it| sheet.heading(it))) {
                Some(heading) => format!("did you mean `{heading}`? {columns}"),
                None => columns,
            };
            Err(ValueError::new(
                format!("there is no column `{name}`"),
                help,
            ))
        }
        (&[first, ..], _) => Err(ValueError::new(
            format!("several columns are named `{name}`"),
            format!("choose one by its number, as in `--column {}`", first + 1),
        )),
    }
}

/// A heading without its case, spaces and punctuation.
fn simplified(heading: &str) -> String {
    let letters = heading.chars().filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

fn only_numeric(sheet: &Sheet) -> Result<usize, ValueError> {
    let has_numbers = |&column: &usize| {
        let mut cells = sheet.preview.iter().filter_map(|row| row.cell(column));
        cells.any(is_numeric)
    };
    let mut numeric = (0..sheet.width).filter(has_numbers);
    match (numeric.next(), numeric.next()) {
        _ if sheet.width == 1 => Ok(0),
        (Some(column), None) => Ok(column),
        _ => {
            let mut help = "choose one with `--column`".to_owned();
            if sheet.headings.is_none() && sheet.delimiter == b',' && sheet.width == 2 {
                help += "; if the commas are part of the numbers, put a heading above them";
            }
            let cause = format!("the file has several columns: {}", list(sheet));
            Err(ValueError::new(cause, help))
        }
    }
}

/// Each column's heading, or its number if it has none.
fn list(sheet: &Sheet) -> String {
    let name = |column| match sheet.heading(column) {
        Some(heading) => format!("`{heading}`"),
        None => (column + 1).to_string(),
    };
    Vec::from_iter((0..sheet.width).map(name)).join(", ")
}
