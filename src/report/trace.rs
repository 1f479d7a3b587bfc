//! Chrome's trace event format, written as a stream that is valid JSON wherever it stops.
//!
//! A slice is a begin and an end event, never one "complete" event: viewers reorder those by
//! length within an instant, which would put a service before the request that its arrow is from.

use std::fmt::{self, Display};
use std::io::{self, Write};

use serde_json::{Value, json};

use crate::value::{MICROSECOND, Nanos};

/// The least size that a trace may be limited to.
pub(crate) const SMALLEST_LIMIT: u64 = 1000;

const HEAD: &str = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n";
/// Room for the last event and the closing brackets.
const TAIL: u64 = 128;

/// A row of the trace, in a group of rows. Viewers call them a thread and a process.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Track {
    pub group: u32,
    pub row: u32,
}

/// An event's place along the chain of arrows with this number.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Flow {
    Starts(u64),
    Passes(u64),
    Ends(u64),
}

/// Writes the flow as further members of an event's JSON object.
impl Display for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (id, ways) = match self {
            Self::Starts(id) => (id, r#""flow_out":true"#),
            Self::Passes(id) => (id, r#""flow_in":true,"flow_out":true"#),
            Self::Ends(id) => (id, r#""flow_in":true"#),
        };
        write!(f, r#","bind_id":"{id:#x}",{ways}"#)
    }
}

/// What an event says.
#[derive(Clone, Copy)]
pub(crate) struct Label<'a> {
    category: &'static str,
    name: &'a dyn Display,
    details: &'a Value,
}

impl<'a> Label<'a> {
    pub fn new(category: &'static str, name: &'a dyn Display, details: &'a Value) -> Self {
        Self {
            category,
            name,
            details,
        }
    }
}

/// Writes the label as further members of an event's JSON object.
impl Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = json!(self.name.to_string());
        write!(f, r#","cat":"{}","name":{name}"#, self.category)?;
        match self.details {
            Value::Null => Ok(()),
            details => write!(f, r#","args":{details}"#),
        }
    }
}

/// A trace being written, up to a limit. Events are held until [`commit`](Self::commit).
pub(crate) struct TraceFile<W> {
    /// The first error takes its place.
    writer: io::Result<W>,
    pending: String,
    spans: u64,
    /// How many more bytes of events fit.
    room: u64,
    /// The latest time that was written.
    reached: Nanos,
    is_full: bool,
}

impl<W: Write> TraceFile<W> {
    pub fn new(mut writer: W, limit: u64) -> Self {
        Self {
            writer: writer.write_all(HEAD.as_bytes()).map(|()| writer),
            pending: String::new(),
            spans: 0,
            room: limit.saturating_sub(HEAD.len() as u64 + TAIL),
            reached: 0,
            is_full: false,
        }
    }

    pub fn name_group(&mut self, group: u32, name: &str) {
        self.name("process_name", Track { group, row: 0 }, name);
    }

    pub fn name_track(&mut self, track: Track, name: &str) {
        self.name("thread_name", track, name);
    }

    /// Begins a slice. The slices of one track must nest.
    pub fn begin(&mut self, track: Track, at: Nanos, label: Label<'_>, flow: Option<Flow>) {
        match flow {
            Some(flow) => self.push('B', track, at, format_args!("{label}{flow}")),
            None => self.push('B', track, at, label),
        }
    }

    /// Ends the innermost slice. Viewers add the `outcome` to its details.
    pub fn end(&mut self, track: Track, at: Nanos, outcome: Option<&dyn Display>) {
        match outcome.map(|outcome| json!({ "outcome": outcome.to_string() })) {
            Some(details) => self.push('E', track, at, format_args!(r#","args":{details}"#)),
            None => self.push('E', track, at, ""),
        }
    }

    pub fn slice(
        &mut self,
        track: Track,
        from: Nanos,
        to: Nanos,
        label: Label<'_>,
        flow: Option<Flow>,
    ) {
        self.begin(track, from, label, flow);
        self.end(track, to, None);
    }

    /// A slice of no length, because Perfetto draws no arrow to an instant.
    pub fn point(&mut self, track: Track, at: Nanos, label: Label<'_>, flow: Option<Flow>) {
        self.slice(track, at, at, label, flow);
    }

    pub fn instant(&mut self, track: Track, at: Nanos, label: Label<'_>) {
        self.push('i', track, at, label);
    }

    /// Writes a slice that may overlap others. Viewers gather slices of the same name beside the
    /// track.
    pub fn span(&mut self, track: Track, from: Nanos, to: Nanos, label: Label<'_>) {
        self.spans += 1;
        let id = format!(r#","id2":{{"local":"{:#x}"}}"#, self.spans);
        let bare = Label::new(label.category, label.name, &Value::Null);
        self.push('b', track, from, format_args!("{label}{id}"));
        self.push('e', track, to, format_args!("{bare}{id}"));
    }

    /// Writes the pending events, which are of the time `at`, together or not at all. Returns whether
    /// the file takes more.
    pub fn commit(&mut self, at: Nanos) -> bool {
        let size = self.pending.len() as u64;
        self.is_full |= size > self.room;
        if let (Ok(writer), false) = (&mut self.writer, self.is_full) {
            self.room -= size;
            self.reached = self.reached.max(at);
            if let Err(error) = writer.write_all(self.pending.as_bytes()) {
                self.writer = Err(error);
            }
        }
        self.pending.clear();
        self.writer.is_ok() && !self.is_full
    }

    /// Ends the trace. Gives the writer back, with the time at which the limit was reached, if any.
    pub fn finish(&mut self) -> io::Result<(W, Option<Nanos>)> {
        let finished = Err(io::Error::other("the trace has ended"));
        let mut writer = std::mem::replace(&mut self.writer, finished)?;
        let name = if self.is_full {
            "the trace stops at its size limit"
        } else {
            "the trace ends"
        };
        let at = microseconds(self.reached);
        writeln!(
            writer,
            r#"{{"ph":"i","s":"g","pid":1,"tid":0,"ts":{at},"name":"{name}"}}]}}"#
        )?;
        Ok((writer, self.is_full.then_some(self.reached)))
    }

    fn name(&mut self, what: &str, track: Track, name: &str) {
        let rest = format!(r#","name":"{what}","args":{}"#, json!({ "name": name }));
        self.push('M', track, 0, rest);
    }

    fn push(&mut self, phase: char, Track { group, row }: Track, at: Nanos, rest: impl Display) {
        let at = microseconds(at);
        self.pending +=
            &format!(r#"{{"ph":"{phase}","pid":{group},"tid":{row},"ts":{at}{rest}}},"#);
        self.pending.push('\n');
    }
}

/// Exact to the nanosecond, which a float would not be.
fn microseconds(at: Nanos) -> impl Display {
    fmt::from_fn(move |f| match at % MICROSECOND {
        0 => write!(f, "{}", at / MICROSECOND),
        nanos => write!(f, "{}.{nanos:03}", at / MICROSECOND),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_trace_keeps_to_any_limit_at_any_time() {
        for limit in 1000..1100 {
            let mut file = TraceFile::new(Vec::new(), limit);
            while file.commit(Nanos::MAX) {
                file.end(Track { group: 1, row: 2 }, Nanos::MAX, None);
            }
            let (text, stopped) = file.finish().unwrap();
            assert_eq!(stopped, Some(Nanos::MAX));
            assert!(text.len() as u64 <= limit);
            serde_json::from_slice::<Value>(&text).unwrap();
        }
    }
}
