//! The table of each actor's slowest requests.

use super::cells::note_left_out;
use crate::report::call_graph::CallGraph;
use crate::report::human::Span;
use crate::report::style::{DIM, NAME, PLAIN, STRONG};
use crate::report::table::{Cell, Table};

const MOST_REQUESTS: usize = 40;
/// A slow call is slow in every service on its way, so a few of each say enough.
const MOST_OF_A_SERVICE: usize = 2;

/// `None` if no request was answered.
pub(super) fn table(system: &CallGraph) -> Option<Table> {
    let requests = Vec::from_iter(system.histories().into_iter().flat_map(|(actor, history)| {
        let most = if system.holds(actor) {
            MOST_OF_A_SERVICE
        } else {
            usize::MAX
        };
        history
            .slowest
            .iter()
            .take(most)
            .map(move |request| (actor, request))
    }));
    let mut table = Table::new(2);
    let headings = ["task", "request", "due at", "latency"].map(|heading| Cell::new(heading, DIM));
    table.row(
        [Cell::new("Slowest requests", STRONG)]
            .into_iter()
            .chain(headings),
    );
    for (actor, request) in requests.iter().take(MOST_REQUESTS) {
        table.row([
            Cell::new(format_args!("  {actor}"), NAME),
            Cell::new(&request.task, PLAIN),
            Cell::new(request.request, PLAIN),
            Cell::new(Span::from_seconds(request.at), PLAIN),
            Cell::new(Span::from_seconds(request.latency), PLAIN),
        ]);
    }
    note_left_out(&mut table, MOST_REQUESTS, requests.len());
    (!requests.is_empty()).then_some(table)
}
