//! One measured time, as a program or a spreadsheet of any country writes it.

use crate::value::{Nanos, SECOND, ValueError, YEAR, parse_seconds};

const HELP: &str = "write each latency like `12.5` or `12.5ms`, and remove the rows that have none";

/// What may stand between thousands, besides a point or a comma.
const SPACERS: [char; 7] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '’', '_'];

/// The digits and marks that a cell starts with, and the rest.
fn split(cell: &str) -> (&str, &str) {
    let cell = cell.strip_prefix('+').unwrap_or(cell);
    let is_mark = |c| c == '.' || c == ',' || SPACERS.contains(&c);
    let rest = cell.trim_start_matches(|c: char| c.is_ascii_digit() || is_mark(c));
    (cell[..cell.len() - rest.len()].trim_end(), rest)
}

/// Whether a cell is meant as a number or a time, be it a valid latency or not.
pub(super) fn is_numeric(cell: &str) -> bool {
    let (digits, rest) = split(cell.trim_start_matches(['-', '−']));
    let is_exponent = || format!("1{rest}").parse::<f64>().is_ok();
    let is_unit = || parse_seconds(&format!("0{rest}")).is_ok();
    digits.contains(|c: char| c.is_ascii_digit()) && (is_exponent() || is_unit())
}

/// What stands between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The only mark with which a cell can be read: `1,5` shows one, but `1,500` and `15` do not.
    pub fn shown_by(cell: &str) -> Option<Self> {
        let (digits, _) = split(cell);
        match [Self::Point, Self::Comma].map(|mark| mark.plain(digits).is_some()) {
            [true, false] => Some(Self::Point),
            [false, true] => Some(Self::Comma),
            _ => None,
        }
    }

    /// The number with a point and without separators, if its thousands are grouped soundly.
    fn plain(self, digits: &str) -> Option<String> {
        let (mark, separator) = match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        };
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
        let mut groups = whole.split(|c| c == separator || SPACERS.contains(&c));
        let mut plain = groups.next()?.to_owned();
        let may_lead = (1..=3).contains(&plain.len()) && !plain.starts_with('0');
        for group in groups {
            if !may_lead || group.len() != 3 {
                return None;
            }
            plain += group;
        }
        plain.extend([".", fraction]);
        let is_sound = plain.len() > 1 && fraction.bytes().all(|it| it.is_ascii_digit());
        is_sound.then_some(plain)
    }
}

/// How the cells of one column are written.
pub(super) struct Notation {
    /// `None` if the column leaves it open.
    pub mark: Option<DecimalMark>,
    /// That of bare numbers.
    pub unit: Option<Nanos>,
}

impl Notation {
    /// Reads a cell, to the nearest nanosecond.
    pub fn time(&self, cell: &str) -> Result<Nanos, ValueError> {
        let refuse = |why, help: &str| ValueError::quoting(cell, why, help);
        if cell.starts_with(['-', '−']) && is_numeric(cell) {
            return Err(refuse("is negative", HELP));
        }
        let (digits, rest) = split(cell);
        if self.mark.is_none() && digits.contains(['.', ',']) && is_numeric(cell) {
            let help =
                "leave out thousands separators; if these are decimals, add a 0 to one number";
            return Err(refuse(
                "is ambiguous: its mark may set off decimals or thousands",
                help,
            ));
        }
        let Some(number) = self.mark.unwrap_or(DecimalMark::Point).plain(digits) else {
            return Err(match DecimalMark::shown_by(cell) {
                Some(_) => refuse("has another decimal mark than the rows above", HELP),
                None => refuse("is not a latency", HELP),
            });
        };
        let text = number + rest;
        let nanos = match (text.parse::<f64>(), self.unit) {
            (Ok(0.0), _) => 0.0,
            (Ok(bare), Some(unit)) => bare * unit as f64,
            (Ok(_), None) => {
                return Err(refuse(
                    "has no unit",
                    "name it with `--unit`, as in `--unit ms`",
                ));
            }
            (Err(_), _) => {
                let seconds = parse_seconds(&text);
                seconds.map_err(|it| refuse("is not a latency", &it.help))? * SECOND as f64
            }
        };
        match nanos.round() as Nanos {
            nanos @ ..=YEAR => Ok(nanos),
            _ => Err(refuse(
                "is longer than a year",
                "check the column and its unit",
            )),
        }
    }
}
