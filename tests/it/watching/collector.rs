//! A collector on loopback, which reads spans through the official protobuf types.

use std::collections::BTreeSet;
use std::io::{Cursor, Read};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use flate2::read::GzDecoder;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use tiny_http::{Header, Request, Response, Server};

use crate::support::{Finished, finish};

pub type Reply = Response<Cursor<Vec<u8>>>;

pub fn reply(status: u16, headers: &[(&str, &str)], body: impl Into<Vec<u8>>) -> Reply {
    let mut reply = Response::from_data(body).with_status_code(status);
    for &(name, value) in headers {
        reply.add_header(Header::from_bytes(name, value).unwrap());
    }
    reply
}

pub fn success() -> Reply {
    reply(200, &[], "")
}

#[derive(Default)]
pub struct Received {
    /// The spans that were answered with 200, each with the name of its service.
    pub spans: Vec<(String, Span)>,
    /// When each request came, and how many spans it had.
    pub requests: Vec<(Instant, usize)>,
    /// The paths and the headers of all requests.
    pub heads: BTreeSet<String>,
    pub resource_attributes: Vec<KeyValue>,
}

/// It lasts as long as the tests.
pub struct Collector {
    pub url: String,
    received: Arc<Mutex<Received>>,
}

impl Collector {
    /// It accepts everything.
    pub fn start() -> Self {
        Self::answering(|_, _| success())
    }

    /// `answer` is given each request's number, from 0, and how many spans it has.
    pub fn answering(answer: impl Fn(usize, usize) -> Reply + Send + 'static) -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let url = format!("http://{}", server.server_addr());
        let received = Arc::<Mutex<Received>>::default();
        let shared = Arc::clone(&received);
        thread::spawn(move || {
            for (number, mut request) in server.incoming_requests().enumerate() {
                let spans = shared.lock().unwrap().read(&mut request);
                let reply = answer(number, spans.len());
                if reply.status_code() == 200 {
                    shared.lock().unwrap().spans.extend(spans);
                }
                // The program may have given up on it.
                let _ = request.respond(reply);
            }
        });
        Self { url, received }
    }

    pub fn take(&self) -> Received {
        std::mem::take(&mut self.received.lock().unwrap())
    }
}

impl Received {
    /// Notes a request, and gives its spans.
    fn read(&mut self, request: &mut Request) -> Vec<(String, Span)> {
        let came = Instant::now();
        let headers = Vec::from_iter(request.headers().iter().map(ToString::to_string));
        let mut body = Vec::new();
        if headers.contains(&"content-encoding: gzip".to_owned()) {
            GzDecoder::new(request.as_reader()).read_to_end(&mut body)
        } else {
            request.as_reader().read_to_end(&mut body)
        }
        .unwrap();
        self.heads.insert(request.url().to_owned());
        self.heads.extend(headers);

        let mut spans = Vec::new();
        for group in ExportTraceServiceRequest::decode(&*body)
            .unwrap()
            .resource_spans
        {
            self.resource_attributes = group.resource.unwrap().attributes;
            let service = text(&self.resource_attributes, "service.name");
            for scope in group.scope_spans {
                spans.extend(scope.spans.into_iter().map(|span| (service.clone(), span)));
            }
        }
        self.requests.push((came, spans.len()));
        spans
    }
}

pub fn text(attributes: &[KeyValue], key: &str) -> String {
    let attribute = attributes.iter().find(|attribute| attribute.key == key);
    match attribute.and_then(|attribute| attribute.value.clone()?.value) {
        Some(any_value::Value::StringValue(text)) => text,
        _ => String::new(),
    }
}

/// Removes the settings of OpenTelemetry and of proxies that the tests' own environment has.
pub fn isolate(program: &mut Command) {
    for (name, _) in std::env::vars() {
        if name.starts_with("OTEL_") || name.to_uppercase().ends_with("_PROXY") {
            program.env_remove(name);
        }
    }
}

/// Runs a scenario with these variables, for its JSON report. A name that begins with `_` follows
/// `OTEL_EXPORTER_OTLP`.
pub fn run_with(
    mut program: Command,
    scenario: &str,
    flags: &str,
    variables: &[(&str, &str)],
) -> Finished {
    isolate(&mut program);
    program.args(["run", "-", "-q", "--json", "-"]);
    program.args(flags.split_whitespace());
    for (name, value) in variables {
        let prefix = if name.starts_with('_') {
            "OTEL_EXPORTER_OTLP"
        } else {
            ""
        };
        program.env(format!("{prefix}{name}"), value);
    }
    finish(program, scenario)
}
