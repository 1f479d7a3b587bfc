//! The sides that a file of stored reports holds.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::cli::Error;
use crate::cli::source::Source;
use crate::explore::{SideRuns, Trial};
use crate::report::{Report, StoredRun, is_stored, label, stored_runs};
use crate::scenario::to_text;
use crate::value::Size;

pub(super) const MAX_BYTES: usize = 256_000_000;

/// A stored file is read twice: for the sides and metrics that it has, and then for its runs.
pub(super) struct StoredFile<'a> {
    source: &'a Source,
    /// A side for each combination of a sweep.
    pub sides: Vec<StoredSide>,
    /// The place of each side, by its varied values.
    places: BTreeMap<Vec<(String, String)>, usize>,
}

pub(super) struct StoredSide {
    label: String,
    /// `None` if every run reached the limit of a run's length.
    pub first: Option<Report>,
    seeds: BTreeSet<u64>,
}

impl<'a> StoredFile<'a> {
    /// `None` if the file is a scenario.
    pub fn open(source: &'a Source) -> Result<Option<Self>, Error> {
        if source.bytes.len() > MAX_BYTES {
            let name = &source.name;
            let limit = Size(MAX_BYTES as u64);
            return Err(Error::Usage(format!(
                "{name} is too large: stored reports may take {limit}, and a scenario 1 MiB"
            )));
        }
        let refuse = |why| Err(cannot_compare(source, why));
        if source.name.ends_with(".gz") {
            return refuse("it is compressed; unpack it with `gunzip`");
        }
        if source.name.ends_with(".csv") {
            return refuse("a table lacks most metrics; `sweep --json FILE` stores a baseline");
        }
        let text = to_text(&source.bytes, &source.name)?;
        if text.trim().is_empty() {
            return refuse("it is empty; `sweep --json FILE` stores a baseline");
        }
        if !is_stored(&source.name, &text) {
            return Ok(None);
        }
        let mut sides = Vec::new();
        let mut places = BTreeMap::new();
        for_each_run(source, |run| {
            let place = *places.entry(run.vary).or_insert_with_key(|vary| {
                sides.push(StoredSide {
                    label: format!("{} {}", source.name, label(vary))
                        .trim_end()
                        .to_owned(),
                    first: None,
                    seeds: BTreeSet::new(),
                });
                sides.len() - 1
            });
            let side = &mut sides[place];
            side.seeds.extend(run.seed);
            side.first = side.first.take().or(run.report);
        })?;
        Ok(Some(Self {
            source,
            sides,
            places,
        }))
    }

    /// Measures each side as a sweep would. If every side has all the seeds of `paired`, only those
    /// are taken, so that every run has a partner.
    pub fn read_runs(
        &self,
        metrics: &[String],
        failure_scopes: &[String],
        paired: Option<&Range<u64>>,
    ) -> Result<Vec<SideRuns>, Error> {
        let paired = paired.filter(|&seeds| {
            let count = |side: &StoredSide| side.seeds.range(seeds.clone()).count() as u64;
            (self.sides.iter()).all(|side| count(side) == seeds.end - seeds.start)
        });
        let begin = |side: &StoredSide| {
            SideRuns::of_stored(side.first.as_ref(), side.label.clone(), metrics)
        };
        let mut sides = Vec::from_iter(self.sides.iter().map(begin));
        let mut seen = BTreeSet::new();
        for_each_run(self.source, |StoredRun { vary, seed, report }| {
            let place = self.places[&vary];
            let is_wanted =
                paired.is_none_or(|seeds| seed.is_some_and(|seed| seeds.contains(&seed)));
            // The same run twice would make the noise seem smaller.
            let digest = report.as_ref().and_then(|report| report.digest.clone());
            let is_new = digest.is_none_or(|digest| seen.insert((place, seed, digest)));
            if is_wanted && is_new {
                let side = &mut sides[place];
                let trial = match &report {
                    Some(report) => Trial::of(report, &side.metrics, failure_scopes),
                    None => Trial::endless(&side.metrics),
                };
                side.take(seed, &trial);
            }
        })?;
        Ok(sides)
    }
}

fn for_each_run(source: &Source, mut take: impl FnMut(StoredRun)) -> Result<(), Error> {
    for run in stored_runs(&to_text(&source.bytes, &source.name)?) {
        take(run.map_err(|why| cannot_compare(source, &why))?);
    }
    Ok(())
}

fn cannot_compare(source: &Source, why: &str) -> Error {
    Error::Usage(format!("cannot compare with {}: {why}", source.name))
}
