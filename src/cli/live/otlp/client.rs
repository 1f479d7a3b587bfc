//! Posts one request to a collector, over OTLP/HTTP.

use std::error::Error as _;
use std::io::{self, Read, Write};
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;
use reqwest::blocking::{Client, Request};
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE};
use reqwest::redirect;

use super::response::{CollectorResponse, PROTOBUF, PostOutcome};
use super::secrets::RequestSecrets;
use super::settings::{ExportSettings, is_loopback};
use crate::cli::Error;
use crate::report::human::Span;

/// Bounds what a server that is not a collector can make us read. No collector's response comes
/// near this size.
const MOST_RESPONSE_BYTES: u64 = 4 << 20;

pub(super) struct CollectorClient {
    /// The collector's scheme, host and port. The rest of its URL may hold a secret.
    pub address: String,
    client: Client,
    /// What every request has but for its body.
    template: Request,
    secrets: RequestSecrets,
    timeout: Option<Duration>,
    uses_gzip: bool,
}

impl CollectorClient {
    pub fn new(settings: &ExportSettings) -> Result<Self, Error> {
        let address = settings.url.origin().ascii_serialization();
        let cannot = |error| Error::cannot(format_args!("send spans to {address}"), cause(error));
        let client = http_client(settings).map_err(cannot)?;
        // This moves a login from the URL into an `Authorization` header.
        let mut template = client.post(settings.url.clone());
        template = template.header(CONTENT_TYPE, PROTOBUF);
        if settings.uses_gzip {
            template = template.header(CONTENT_ENCODING, "gzip");
        }
        let template = template.headers(settings.headers.clone()).build();
        let template = template.map_err(cannot)?;
        Ok(Self {
            secrets: RequestSecrets::new(&settings.url, template.headers()),
            address,
            client,
            template,
            timeout: settings.timeout,
            uses_gzip: settings.uses_gzip,
        })
    }

    pub fn post(&self, spans: &ExportTraceServiceRequest) -> PostOutcome {
        let mut body = spans.encode_to_vec();
        if self.uses_gzip {
            body = gzip(&body).expect("writing to memory cannot fail");
        }
        let mut request = self.template.try_clone().expect("it has no body");
        *request.body_mut() = Some(body.into());
        match self.exchange(request) {
            Ok(response) => response.outcome(&self.secrets),
            Err(cause) => PostOutcome::Unavailable {
                cause,
                retry_after: None,
            },
        }
    }

    fn exchange(&self, request: Request) -> Result<CollectorResponse, String> {
        let sent = self.client.execute(request);
        let response = sent.map_err(|error| match self.timeout {
            Some(timeout) if error.is_timeout() => {
                let timeout = Span::from_seconds(timeout.as_secs_f64());
                format!("gave no answer within {timeout}")
            }
            _ if error.is_connect() => format!("cannot be reached: {}", cause(error)),
            _ => format!("gave no answer: {}", cause(error)),
        })?;
        let status = response.status();
        let headers = response.headers().clone();
        let mut body = Vec::new();
        let read = response.take(MOST_RESPONSE_BYTES).read_to_end(&mut body);
        read.map_err(|_| format!("broke off its answer of {status}"))?;
        Ok(CollectorResponse {
            status,
            headers,
            body,
        })
    }
}

fn http_client(settings: &ExportSettings) -> reqwest::Result<Client> {
    // Installing the TLS provider fails only if one is installed already.
    #[expect(
        deprecated,
        reason = "the other provider takes a long C build, and NATS has this one"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = || {
        let builder = Client::builder()
            .user_agent(concat!("parlor/", env!("CARGO_PKG_VERSION")))
            .timeout(settings.timeout)
            // A redirect would take the headers to another host, and a 301 or 302 would lose the body.
            .redirect(redirect::Policy::none());
        if is_loopback(&settings.url) {
            builder.no_proxy()
        } else {
            builder
        }
    };
    match builder().build() {
        // Building fails on a system without certificates, which plain HTTP does not need.
        Err(_) if settings.url.scheme() == "http" => builder().tls_certs_only([]).build(),
        built => built,
    }
}

/// The innermost cause, such as "Connection refused". The outer ones only name layers, and the URL.
fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let sources = std::iter::successors(error.source(), |&source| source.source());
    sources
        .last()
        .map_or_else(|| error.to_string(), ToString::to_string)
}

fn gzip(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes)?;
    encoder.finish()
}
