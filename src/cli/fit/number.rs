//! One measured time or count, as a program or a spreadsheet of any country writes it.

use super::row::SheetRow;
use crate::value::{Nanos, SECOND, ValueError, YEAR, parse_seconds};

const HELP: &str = "write each latency like `12.5` or `12.5ms`, and remove the rows that have none";

/// No file counts more requests in one row. Whole numbers up to this are exact as floats.
const MAX_COUNT: f64 = 1e15;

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
enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The only mark with which a cell can be read: `1,5` shows one, but `1,500` and `15` do not.
    fn shown_by(cell: &str) -> Option<Self> {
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
        let is_sound = plain.len() > 1 && fraction.bytes().all(|byte| byte.is_ascii_digit());
        is_sound.then_some(plain)
    }
}

/// How the cells of one column are written.
pub(super) struct Notation {
    /// `None` if the column leaves it open.
    mark: Option<DecimalMark>,
    /// The unit of numbers that are written without one.
    pub unit: Option<Nanos>,
}

impl Notation {
    /// Takes the mark that the first telling cell in these columns shows. Without one, `1.234` has
    /// decimals, unless it stands among whole numbers such as `987`, as it would if the point set
    /// off thousands.
    pub fn of(
        rows: impl Iterator<Item = SheetRow>,
        columns: &[usize],
        unit: Option<Nanos>,
    ) -> Self {
        let mut is_open = false;
        for row in rows {
            for cell in columns.iter().map(|&column| row.text(column)) {
                if let mark @ Some(_) = DecimalMark::shown_by(cell) {
                    return Self { mark, unit };
                }
                is_open |= cell.contains(',') || cell.parse::<u64>().is_ok_and(|whole| whole > 0);
            }
        }
        let mark = (!is_open).then_some(DecimalMark::Point);
        Self { mark, unit }
    }

    /// Reads a number of requests, or a rate of them.
    pub fn count(&self, cell: &str) -> Result<f64, ValueError> {
        let help = "write each count like `1200`";
        let count = self.plain(cell, "is not a count", help)?.parse();
        match count {
            Ok(count @ 0.0..=MAX_COUNT) => Ok(count),
            _ => Err(ValueError::quoting(cell, "is not a count", help)),
        }
    }

    pub fn whole_count(&self, cell: &str) -> Result<u64, ValueError> {
        // `9,000` and `9.000` are nine thousand or nine, and nobody counts to three decimals.
        let is_grouped = cell.contains(['.', ',']) && DecimalMark::shown_by(cell).is_none();
        let count = if is_grouped && is_numeric(cell) {
            self.count(&cell.replace(['.', ','], ""))?
        } else {
            self.count(cell)?
        };
        if count.fract() != 0.0 {
            let help = "give the number of requests that had each latency";
            return Err(ValueError::quoting(cell, "is not a whole count", help));
        }
        Ok(count as u64)
    }

    /// Rewrites a cell with a point for its decimal mark, and without separators. A cell that does
    /// not start with a number is refused with `why`.
    fn plain(&self, cell: &str, why: &str, help: &str) -> Result<String, ValueError> {
        let refuse = |why, help: &str| ValueError::quoting(cell, why, help);
        if cell.starts_with(['-', '−']) && is_numeric(cell) {
            return Err(refuse("is negative", help));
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
        match self.mark.unwrap_or(DecimalMark::Point).plain(digits) {
            Some(number) => Ok(number + rest),
            None if DecimalMark::shown_by(cell).is_some() => {
                Err(refuse("has another decimal mark than the rows above", help))
            }
            None => Err(refuse(why, help)),
        }
    }

    /// Reads a cell, to the nearest nanosecond.
    pub fn time(&self, cell: &str) -> Result<Nanos, ValueError> {
        let refuse = |why, help: &str| ValueError::quoting(cell, why, help);
        let text = self.plain(cell, "is not a latency", HELP)?;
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
                seconds.map_err(|error| refuse("is not a latency", &error.help))? * SECOND as f64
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
