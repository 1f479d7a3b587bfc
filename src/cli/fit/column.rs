//! Which column holds the latencies.

use super::heading::{is_count, is_outcome, is_rank, simplified};
use super::sheet::Sheet;
use crate::value::{ValueError, nearest};

/// The column with this heading, or else with this number from 1.
pub(super) fn named(sheet: &Sheet, name: &str) -> Result<usize, ValueError> {
    let headed = |is_match: &dyn Fn(&str) -> bool| {
        Vec::from_iter(
            (0..sheet.width).filter(|&column| sheet.heading(column).is_some_and(is_match)),
        )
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
            let help = match nearest(
                name,
                (0..sheet.width).filter_map(|column| sheet.heading(column)),
            ) {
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
            format!("choose one by its number, such as {}", first + 1),
        )),
    }
}

/// Finds the only column of numbers, ignoring columns that describe the latencies or choose their
/// rows.
pub(super) fn only_numeric(
    sheet: &Sheet,
    chooses_rows: impl Fn(usize) -> bool,
) -> Result<usize, ValueError> {
    let describes = |heading: &str| is_count(heading) || is_rank(heading) || is_outcome(heading);
    let mut numeric = sheet.columns().filter(|&column| {
        sheet.has_numbers(column)
            && !sheet.heading(column).is_some_and(describes)
            && !chooses_rows(column)
    });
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
