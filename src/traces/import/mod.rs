//! Writes a scenario that behaves as the traced system did.
//!
//! `endpoints` decides which requests are of one kind, and `stretch` what each visit's times have in common.
//! For each kind, `script` finds the steps, with `slots`
//! and `stages` for their order, and `delay` and `counts` for their figures. `writer` sets it all down.

mod counts;
mod delay;
mod endpoints;
mod load;
mod script;
mod slots;
mod stages;
mod step;
mod stretch;
mod writer;

use self::endpoints::EndpointGraph;
pub(super) use self::endpoints::without_copy_number;
use self::writer::ScenarioWriter;
use super::RealTraces;

pub(crate) struct ImportedScenario {
    pub text: String,
    /// What the traces show of limits, in a sentence each.
    pub findings: Vec<String>,
    /// What they cannot show. The text has each as a comment too.
    pub unknowns: Vec<String>,
}

pub(crate) fn import(traces: &mut RealTraces) -> ImportedScenario {
    let graph = EndpointGraph::of(&traces.recording);
    let stretch = stretch::separate(&mut traces.recording, &graph);
    ScenarioWriter::new(traces, &graph).write(stretch.as_deref())
}
