//! `--follow`: only the events of one task, and those of the actors that work for it.

use std::fmt::{self, Write};

use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

use super::event::Pieces;
use crate::cli::Error;
use crate::engine::{Group, current_task};
use crate::report::text::Escaped;
use crate::scenario::{Scenario, is_parlors};

/// How many groups an error lists.
const MOST_GROUPS: usize = 12;

/// The layer that lets an event pass if its `task`, `client` or `origin` has this name, or if
/// the user's code emits it in that task or for it.
pub(super) struct Follow(String);

impl Follow {
    /// Refuses a name that no task of `scenario` has.
    pub fn new(task: &str, scenario: &Scenario) -> Result<Self, Error> {
        let groups = || scenario.topology().groups();
        if groups().any(|group| group.has_task(task)) {
            return Ok(Self(task.to_owned()));
        }
        let mut forms = Vec::from_iter(groups().take(MOST_GROUPS).map(|group| tasks_of(&group)));
        forms.extend(groups().nth(MOST_GROUPS).map(|_| "and more".to_owned()));
        Err(Error::Usage(format!(
            "--follow: this scenario has no task `{}`; it has {}",
            Escaped(task),
            Escaped(forms.join(", "))
        )))
    }
}

fn tasks_of(group: &Group) -> String {
    let name = &group.name;
    let members = match group.members {
        0 => return format!("`{name}`"),
        1 => format!("`{name}.0`"),
        u64::MAX => format!("`{name}.0` and up"),
        count => format!("`{name}.0` to `{name}.{}`", count - 1),
    };
    if group.hosted {
        format!("`{name}`, {members}")
    } else {
        members
    }
}

impl<S: Subscriber> Layer<S> for Follow {
    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        let mut search = NameMatcher {
            name: &self.0,
            found: false,
        };
        if !is_parlors(event.metadata().target()) {
            current_task(|tasks, _| tasks.map(|task| search.compare(format_args!("{task}"))));
        }
        event.record(&mut search);
        search.found
    }
}

struct NameMatcher<'a> {
    name: &'a str,
    found: bool,
}

impl NameMatcher<'_> {
    fn compare(&mut self, name: fmt::Arguments<'_>) {
        // Nearly every event is dropped, so none is worth a buffer.
        let mut rest = self.name;
        let mut matcher = Pieces(|piece: &str| {
            rest = rest.strip_prefix(piece).ok_or(fmt::Error)?;
            Ok(())
        });
        self.found |= matcher.write_fmt(name).is_ok() && rest.is_empty();
    }
}

impl Visit for NameMatcher<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if !self.found && matches!(field.name(), "task" | "client" | "origin") {
            self.compare(format_args!("{value:?}"));
        }
    }
}
