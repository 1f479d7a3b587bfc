//! The sides that a file of stored reports holds.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::cli::Error;
use crate::cli::source::Source;
use crate::explore::SideRuns;
use crate::report::{is_stored, label, stored_runs};
use crate::scenario::to_text;
use crate::value::Size;

pub(super) const MAX_BYTES: usize = 256_000_000;

/// One for each combination of a sweep. `None` if the file is a scenario.
///
/// Where a side has all of `paired`, only those seeds are taken, so that every run has a partner.
pub(super) fn sides(
    source: &Source,
    paired: Option<&Range<u64>>,
) -> Result<Option<Vec<SideRuns>>, Error> {
    if source.bytes.len() > MAX_BYTES {
        let (name, limit) = (&source.name, Size(MAX_BYTES as u64));
        return Err(Error::Usage(format!(
            "{name} is too large: stored reports may take {limit}, and a scenario 1 MiB"
        )));
    }
    let text = to_text(&source.bytes, &source.name)?;
    if !is_stored(&text) {
        return Ok(None);
    }
    let all = read(&text, &source.name, None)?;
    match paired.filter(|seeds| all.iter().all(|side| side.covers(seeds))) {
        Some(seeds) => read(&text, &source.name, Some(seeds)).map(Some),
        None => Ok(Some(all)),
    }
}

fn read(text: &str, name: &str, seeds: Option<&Range<u64>>) -> Result<Vec<SideRuns>, Error> {
    let (mut sides, mut places) = (Vec::<SideRuns>::new(), BTreeMap::new());
    for run in stored_runs(text) {
        let run = run.map_err(|why| Error::Usage(format!("cannot compare with {name}: {why}")))?;
        let place = *places.entry(run.vary.clone()).or_insert_with(|| {
            sides.push(SideRuns::default());
            sides.len() - 1
        });
        sides[place].summary.label = format!("{name} {}", label(&run.vary)).trim_end().to_owned();
        let seed = run.report.as_ref().and_then(|it| it.seed.parse().ok());
        if seeds.is_none_or(|seeds| seed.is_some_and(|seed| seeds.contains(&seed))) {
            sides[place].take_stored(run);
        }
    }
    Ok(sides)
}
