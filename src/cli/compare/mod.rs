//! `parlor compare`: designs side by side, or against a stored baseline.

mod command;
mod sides;
mod stored;

use self::sides::Sides;
use super::destination::{Destination, Destinations};
use super::performer::Performer;
use super::source::Source;
use super::{Error, Exit, console};
use crate::explore;
use crate::report::{ComparisonReport, ScenarioSource};
use crate::scenario::Program;

pub(super) use command::CompareCommand;

pub(super) fn execute(program: &'static Program, args: &CompareCommand) -> Result<Exit, Error> {
    if args.files.iter().filter(|&file| file == "-").count() > 1 {
        return Err(Error::Usage(
            "only one side can come from standard input".to_owned(),
        ));
    }
    for limit in &args.limit {
        limit.check_direction(&args.limit).map_err(Error::Usage)?;
    }
    let sources = args
        .files
        .iter()
        .map(|path| Source::read_up_to(program, path, stored::MAX_BYTES));
    let sources = sources.collect::<Result<Vec<_>, _>>()?;
    let mut sides = Sides::new(args, &sources)?;

    let mut destinations = Destinations::sparing(sources.iter().filter_map(Source::handle));
    let json = destinations.claim_optional("--json", args.json.as_deref())?;
    let html = destinations.claim_optional("--html", args.html.as_deref())?;
    let review = args.explore.review.claim(&mut destinations)?;

    let mut performer = Performer::start(program, &args.explore, sides.is_real())?;
    let is_complete = sides.run(&mut performer)?;
    let charted = if html.is_some() && is_complete {
        ComparisonReport::MOST_TIMELINES
    } else {
        0
    };
    let timelines = sides.timelines(args.seeds.start, &performer.options, charted);
    let performed = performer.finish();

    let metrics = [&sides.measured.named[..], &sides.measured.headlines];
    let mut report = explore::compare(sides.all, metrics, &args.limit, args.seeds.clone());
    report.complete = is_complete;

    let again = args.again(program, &sources);
    let mut outline = report.outline(&timelines);
    outline.again = Some(again.clone());
    outline.advice = sources.iter().find_map(Source::advice);
    // A page has room for one scenario, and so shows it only if there is no other.
    let changed = match &sides.sweeps[..] {
        [(_, sweep)] => Some(sweep.template.clone().with(&sweep.plan.changes)?),
        _ => None,
    };
    let scenario = ScenarioSource {
        program: program.name,
        description: "",
        text: changed.as_ref().map_or("", |template| template.text()),
    };
    let written = [
        Destination::write_if(&json, || report.to_json()),
        Destination::write_if(&html, || outline.to_html(&scenario)),
        review.write(&outline, || report.to_junit(&again)),
    ];
    console::summarize(&outline, review.details, &destinations)?;
    written.into_iter().collect::<Result<(), _>>()?;
    performed.exit(report.verdict().kind)
}
