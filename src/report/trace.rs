//! Chrome's trace event format, written as a stream that is valid JSON wherever it stops.
//!
//! A slice is a begin and an end event, never one "complete" event: viewers reorder those by
//! length within an instant, which would put a service before the request that its arrow is from.

use std::fmt::{self, Display};
use std::io::{self, Write};

use serde_json::json;

use crate::value::{MICROSECOND, Nanos};

/// The least size that a trace may be limited to.
pub(crate) const SMALLEST_LIMIT: u64 = 1000;

const HEAD: &str = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n";
/// Room for the last event and the closing brackets.
const TAIL: u64 = 128;

/// A row of the trace, in a group of rows. Viewers call them a thread and a process.
#[derive(Debug, Clone, Copy)]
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

/// What an event says.
#[derive(Clone, Copy)]
pub(crate) struct Label<'a> {
    pub category: &'static str,
    pub name: &'a dyn Display,
    pub details: &'a serde_json::Value,
    pub flow: Option<Flow>,
}

/// Events that are written together or not at all.
#[derive(Default)]
pub(crate) struct Events {
    text: String,
    spans: u64,
}

impl Events {
    pub fn name_group(&mut self, group: u32, name: &str) {
        self.name("process_name", Track { group, row: 0 }, name);
    }

    pub fn name_track(&mut self, track: Track, name: &str) {
        self.name("thread_name", track, name);
    }

    /// Begins a slice. Those of one track must nest.
    pub fn begin(&mut self, track: Track, at: Nanos, label: Label<'_>) {
        self.push('B', track, at, label);
    }

    pub fn end(&mut self, track: Track, at: Nanos) {
        self.push('E', track, at, "");
    }

    pub fn instant(&mut self, track: Track, at: Nanos, label: Label<'_>) {
        self.push('i', track, at, label);
    }

    /// A slice that may overlap others. Viewers gather those of one name beside the track.
    pub fn span(&mut self, track: Track, from: Nanos, to: Nanos, label: Label<'_>) {
        self.spans += 1;
        let id = format!(r#","id2":{{"local":"{:#x}"}}"#, self.spans);
        let bare = Label {
            details: &serde_json::Value::Null,
            ..label
        };
        self.push('b', track, from, format_args!("{label}{id}"));
        self.push('e', track, to, format_args!("{bare}{id}"));
    }

    fn name(&mut self, what: &str, track: Track, name: &str) {
        let details = json!({ "name": name });
        self.push(
            'M',
            track,
            0,
            format_args!(r#","name":"{what}","args":{details}"#),
        );
    }

    fn push(&mut self, phase: char, Track { group, row }: Track, at: Nanos, rest: impl Display) {
        let at = microseconds(at);
        self.text += &format!(r#"{{"ph":"{phase}","pid":{group},"tid":{row},"ts":{at}{rest}}},"#);
        self.text.push('\n');
    }
}

/// As further members of an event's object.
impl Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = json!(self.name.to_string());
        write!(f, r#","cat":"{}","name":{name}"#, self.category)?;
        if !self.details.is_null() {
            write!(f, r#","args":{}"#, self.details)?;
        }
        let (id, ways) = match self.flow {
            None => return Ok(()),
            Some(Flow::Starts(id)) => (id, r#""flow_out":true"#),
            Some(Flow::Passes(id)) => (id, r#""flow_in":true,"flow_out":true"#),
            Some(Flow::Ends(id)) => (id, r#""flow_in":true"#),
        };
        write!(f, r#","bind_id":"{id:#x}",{ways}"#)
    }
}

/// Exact to the nanosecond, which a float would not be.
fn microseconds(at: Nanos) -> impl Display {
    fmt::from_fn(move |f| match at % MICROSECOND {
        0 => write!(f, "{}", at / MICROSECOND),
        nanos => write!(f, "{}.{nanos:03}", at / MICROSECOND),
    })
}

/// A trace being written, up to a limit.
pub(crate) struct TraceFile<W> {
    writer: W,
    /// How many more bytes of events fit.
    room: u64,
    /// The latest time that was written.
    reached: Nanos,
    is_full: bool,
}

impl<W: Write> TraceFile<W> {
    pub fn begin(mut writer: W, limit: u64) -> io::Result<Self> {
        writer.write_all(HEAD.as_bytes())?;
        Ok(Self {
            writer,
            room: limit.saturating_sub(HEAD.len() as u64 + TAIL),
            reached: 0,
            is_full: false,
        })
    }

    /// Takes the events of the time `at` out of `events`, and writes them if they fit.
    pub fn write(&mut self, at: Nanos, events: &mut Events) -> io::Result<()> {
        let size = events.text.len() as u64;
        self.is_full |= size > self.room;
        if !self.is_full {
            self.room -= size;
            self.reached = self.reached.max(at);
            self.writer.write_all(events.text.as_bytes())?;
        }
        events.text.clear();
        Ok(())
    }

    /// The time at which the trace reached its limit, if it has.
    pub fn stopped(&self) -> Option<Nanos> {
        self.is_full.then_some(self.reached)
    }

    pub fn finish(mut self) -> io::Result<W> {
        let name = if self.is_full {
            "the trace stops at its size limit"
        } else {
            "the trace ends"
        };
        let at = microseconds(self.reached);
        writeln!(
            self.writer,
            r#"{{"ph":"i","s":"g","pid":1,"tid":0,"ts":{at},"name":"{name}"}}]}}"#
        )?;
        Ok(self.writer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_trace_keeps_to_any_limit_at_any_time() {
        for limit in 1000..1100 {
            let mut file = TraceFile::begin(Vec::new(), limit).unwrap();
            let mut events = Events::default();
            while file.stopped().is_none() {
                events.end(Track { group: 1, row: 2 }, Nanos::MAX);
                file.write(Nanos::MAX, &mut events).unwrap();
            }
            let text = file.finish().unwrap();
            assert!(text.len() as u64 <= limit);
            serde_json::from_slice::<serde_json::Value>(&text).unwrap();
        }
    }
}
