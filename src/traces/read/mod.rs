//! Reads files of traces, in any of the formats, as a stream.

mod attributes;
mod fields;
mod jaeger;
mod json;
mod otlp;
#[cfg(feature = "protobuf")]
mod protobuf;
mod sink;
mod zipkin;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use walkdir::WalkDir;

use self::sink::SpanSink;
use super::limits::SystemLimits;
use super::recording::Recording;
use super::{names, trees};
use crate::report::human::Counted;
use crate::value::Chance;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// How much of a file's beginning tells its format.
const HEAD: u64 = 512;
const BUFFER: usize = 1 << 16;
const FORMATS: &str = "parlor reads Jaeger JSON, OTLP as JSON or protobuf, and Zipkin v2 JSON";

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error("cannot read {0}: {1}")]
    Unreadable(String, io::Error),
    /// The file's name, and what is wrong with its content.
    #[error("{0}: {1}")]
    Malformed(String, String),
    #[cfg(not(feature = "protobuf"))]
    #[error("{0} is protobuf")]
    NeedsProtobuf(String),
}

/// The traces of a real system, with the queueing that they show.
pub(crate) struct RealTraces {
    pub(super) recording: Recording,
    pub(super) limits: SystemLimits,
    /// The share of all visits that were traced.
    pub(super) sampled: Chance,
    pub files: Vec<PathBuf>,
    /// What was odd about the files and their spans.
    pub warnings: Vec<String>,
    spans: usize,
}

impl RealTraces {
    /// Each path is a file, a folder, or `-` for standard input.
    pub fn read(paths: &[PathBuf], sampled: Chance) -> Result<Self, ReadError> {
        let mut sink = SpanSink::default();
        let files = files_under(paths)?;
        for file in &files {
            read_file(file, &mut sink)?;
        }
        let spans = sink.store.count();
        let mut warnings = Vec::new();
        let (mut recording, oddities) = trees::build(sink.store, false);
        warnings.extend(oddities.sentences());
        if recording.visits.is_empty() {
            let why = format!(
                "no trace has a span to begin with; there are {}",
                warnings.join(", ")
            );
            return Err(ReadError::Malformed(name_of(&paths[0]), why));
        }
        if !sampled.is_certain() {
            warnings.push(
                "a sample does not show which requests met, so any queueing counts as work"
                    .to_owned(),
            );
        }
        names::limit_endpoints(&mut recording);
        let limits = SystemLimits::infer(&mut recording, sampled.is_certain());
        Ok(Self {
            recording,
            limits,
            sampled,
            files,
            warnings,
            spans,
        })
    }

    /// How much was read, as in `337 traces of 16,850 spans`.
    pub fn size(&self) -> String {
        let traces = Counted(self.recording.visits.len() as u64, "trace");
        format!("{traces} of {}", Counted(self.spans as u64, "span"))
    }
}

/// Whether a file that begins like this holds traces, rather than a scenario.
pub(crate) fn looks_like_traces(head: &[u8]) -> bool {
    let (text, ..) = encoding_rs::UTF_8.decode(head);
    let opening = text.trim_start_matches(|c: char| c.is_whitespace() || c == '[');
    opening.starts_with(['{', ']']) || is_binary(head)
}

fn is_binary(head: &[u8]) -> bool {
    let is_control = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    Encoding::for_bom(head).is_none() && head.iter().any(is_control)
}

fn name_of(path: &Path) -> String {
    if path == "-" {
        "<stdin>".to_owned()
    } else {
        path.display().to_string()
    }
}

/// Within a folder, hidden files and Markdown are not taken for traces.
fn files_under(paths: &[PathBuf]) -> Result<Vec<PathBuf>, ReadError> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let before = files.len();
        let entries = WalkDir::new(path)
            .min_depth(1)
            .follow_links(true)
            .sort_by_file_name();
        for entry in entries.into_iter().filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            !name.starts_with('.') && !name.ends_with(".md")
        }) {
            let entry =
                entry.map_err(|error| ReadError::Unreadable(name_of(path), error.into()))?;
            files.extend(entry.file_type().is_file().then(|| entry.into_path()));
        }
        if files.len() == before {
            return Err(ReadError::Malformed(
                name_of(path),
                "the folder has no files".to_owned(),
            ));
        }
    }
    Ok(files)
}

fn read_file(path: &Path, sink: &mut SpanSink) -> Result<(), ReadError> {
    let unreadable = |error| ReadError::Unreadable(name_of(path), error);
    let malformed = |why: String| ReadError::Malformed(name_of(path), why);
    let input: Box<dyn Read> = if path == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).map_err(unreadable)?)
    };
    let (mut head, mut input) = peek(input).map_err(unreadable)?;
    if head.starts_with(&GZIP_MAGIC) {
        let unpacked = peek(Box::new(MultiGzDecoder::new(input)));
        (head, input) = unpacked
            .map_err(|error| malformed(format!("its gzip is damaged or cut short: {error}")))?;
    }
    let before = sink.seen;
    if !is_binary(&head) {
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(input);
        json::read(BufReader::with_capacity(BUFFER, text), sink).map_err(malformed)?;
    } else if !matches!(head[..], [0x0a, ..] | [0, _, _, _, 0x0a, ..]) {
        // OTLP begins with the tag of its first field, and a collector's file with a length before that.
        return Err(malformed(format!(
            "this is a binary file of another kind; {FORMATS}"
        )));
    } else {
        #[cfg(feature = "protobuf")]
        protobuf::read(input, sink).map_err(malformed)?;
        #[cfg(not(feature = "protobuf"))]
        return Err(ReadError::NeedsProtobuf(name_of(path)));
    }
    if sink.seen == before {
        return Err(malformed(format!("it holds no whole traces; {FORMATS}")));
    }
    Ok(())
}

/// The first bytes of an input, and the whole input.
fn peek(mut input: Box<dyn Read>) -> io::Result<(Vec<u8>, Box<dyn BufRead>)> {
    let mut head = Vec::new();
    input.by_ref().take(HEAD).read_to_end(&mut head)?;
    let whole = BufReader::with_capacity(BUFFER, Cursor::new(head.clone()).chain(input));
    Ok((head, Box::new(whole)))
}
