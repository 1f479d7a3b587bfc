//! Where the time of visits goes: which service has it, and for what.

use std::fmt::{self, Display};

use serde::Serialize;
use serde_json::json;

use super::Report;
use super::human::{Count, Counted, Quantity, Span};
use super::outline::{Block, Outline};
use super::style::{DIM, NAME, PLAIN, STRONG};
use super::table::{Cell, Table};
use super::verdict::{Conclusion, VerdictKind};
use crate::value::Unit;

const MOST_PARTS: usize = 12;
/// A part with less than this share of both times is summed up with the others.
const SMALLEST_PART: f64 = 0.01;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum TimeCause {
    Work,
    /// Waiting for a worker.
    Queue,
    /// Waiting for a connection to the service.
    Pool,
    /// The way to the service and back.
    Network,
    Wait,
    /// Attempts that failed, and the backoff after them.
    Retry,
}

impl TimeCause {
    /// What comes before the name of a service in a sentence.
    fn phrase(self) -> &'static str {
        match self {
            Self::Work => "work in",
            Self::Queue => "the queue of",
            Self::Pool => "the pool for",
            Self::Network => "the network to",
            Self::Wait => "waits in",
            Self::Retry => "failed attempts at",
        }
    }
}

impl Display for TimeCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct TimePart {
    pub service: String,
    pub cause: TimeCause,
    /// This part's shares of the typical visit, and of the slowest ones.
    pub typical: f64,
    pub tail: f64,
}

#[derive(Debug)]
pub(crate) struct Explanation {
    /// How many visits were looked at, which all went well, and how many others there were.
    pub visits: u64,
    pub failed_visits: u64,
    /// The mean seconds of the typical visits, and of the slowest 1%.
    pub typical_time: f64,
    pub tail_time: f64,
    /// The largest share of the tail comes first.
    pub parts: Vec<TimePart>,
}

impl Explanation {
    /// Says what makes the slow visits slower than the typical one.
    pub(super) fn answer(&self) -> String {
        let [typical, tail] = [self.typical_time, self.tail_time].map(Span::from_seconds);
        let growth =
            |part: &TimePart| part.tail * self.tail_time - part.typical * self.typical_time;
        let words = |part: &TimePart| format!("{} {}", part.cause.phrase(), part.service);
        let worst = self
            .parts
            .iter()
            .max_by(|one, other| growth(one).total_cmp(&growth(other)));
        match worst.filter(|_| typical.rounded() < tail.rounded()) {
            Some(part) => {
                // One part may grow by more than the whole, since others shrink.
                let amount = if growth(part) >= self.tail_time - self.typical_time {
                    "all".to_owned()
                } else {
                    Span::from_seconds(growth(part)).to_string()
                };
                format!(
                    "the slowest 1% take {tail} rather than {typical}, and {amount} of that difference is {}",
                    words(part)
                )
            }
            None => format!(
                "visits take {tail}, of which the most is {}",
                words(&self.parts[0])
            ),
        }
    }

    pub(super) fn blocks<'a>(&self) -> Vec<Block<'a>> {
        let mut table = Table::new(2);
        let headings = [
            "",
            "cause",
            "typical",
            "share",
            "",
            "slowest 1%",
            "share",
            "",
        ];
        table.row(headings.map(|heading| Cell::new(heading, DIM)));
        let mut add = |name: Cell, cause: &dyn Display, shares: [f64; 2]| {
            let times = shares.into_iter().zip([self.typical_time, self.tail_time]);
            let figures = times.flat_map(|(share, time)| {
                let time = Cell::new(Span::from_seconds(share * time), PLAIN);
                [
                    time,
                    Cell::new(Quantity(share, Unit::Share), PLAIN),
                    Cell::bar(share),
                ]
            });
            table.row([name, Cell::new(cause, PLAIN)].into_iter().chain(figures));
        };
        let mut shown = 0;
        let mut rest = [0.0; 2];
        for part in &self.parts {
            if shown < MOST_PARTS && part.tail.max(part.typical) >= SMALLEST_PART {
                add(
                    Cell::new(format_args!("  {}", part.service), NAME),
                    &part.cause,
                    [part.typical, part.tail],
                );
                shown += 1;
            } else {
                rest = [rest[0] + part.typical, rest[1] + part.tail];
            }
        }
        if shown < self.parts.len() {
            let others = Counted((self.parts.len() - shown) as u64, "other part");
            add(Cell::new(format_args!("  {others}"), DIM), &"", rest);
        }
        let remark = format!(
            " · on the critical paths of {}",
            Counted(self.visits, "visit")
        );
        vec![
            Block::Heading(STRONG, "Where the time goes".to_owned(), remark),
            Block::Table(table),
        ]
    }

    /// `facts` say what was explained.
    pub fn outline(
        &self,
        title: &str,
        facts: Vec<String>,
        mut warnings: Vec<String>,
    ) -> Outline<'static> {
        if self.failed_visits > 0 {
            let all = Count(self.visits + self.failed_visits);
            warnings.push(format!(
                "{} of {all} visits failed, and are left out",
                Count(self.failed_visits)
            ));
        }
        let verdict = Conclusion {
            kind: VerdictKind::Explained,
            grounds: self.answer(),
        };
        Outline {
            overview: self.blocks(),
            warnings,
            ..Outline::new(title, facts, verdict)
        }
    }

    pub fn to_json(&self, warnings: &[String]) -> String {
        let report = json!({
            "version": Report::VERSION,
            "visits": self.visits,
            "failed_visits": self.failed_visits,
            "typical_time": self.typical_time,
            "tail_time": self.tail_time,
            "parts": self.parts,
            "warnings": warnings,
        });
        format!("{report:#}\n")
    }
}
