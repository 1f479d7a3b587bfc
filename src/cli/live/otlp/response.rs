//! What a collector's response says of the spans that it was sent, by the rules of OTLP/HTTP.

use std::time::{Duration, SystemTime};

use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceResponse,
};
use prost::Message;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, LOCATION, RETRY_AFTER};
use reqwest::{StatusCode, Url};
use serde_json::Value;

use super::secrets::RequestSecrets;

pub(super) const PROTOBUF: &str = "application/x-protobuf";
const JSON: &str = "application/json";
const HTML: &str = "text/html";

/// What came of one request. Each `cause` completes "the collector ...".
pub(super) enum PostOutcome {
    /// The collector took the spans, except for `rejected` of them. `message` may be empty.
    Accepted { rejected: u64, message: String },
    /// Fewer spans at a time may pass.
    TooLarge { cause: String },
    /// The collector cannot take spans now, so the request is worth sending again later.
    Unavailable {
        cause: String,
        retry_after: Option<Duration>,
    },
    /// The request must not be sent again.
    Refused { cause: String },
}

/// The body of a failure: the one field of `google.rpc.Status` that OTLP uses.
#[derive(Message)]
struct RpcStatus {
    #[prost(string, tag = "2")]
    message: String,
}

pub(super) struct CollectorResponse {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl CollectorResponse {
    pub fn outcome(&self, secrets: &RequestSecrets) -> PostOutcome {
        if self.status.is_success()
            && let Some(success) = self.partial_success()
        {
            return PostOutcome::Accepted {
                rejected: success.rejected_spans.try_into().unwrap_or(0),
                message: secrets.redact(&success.error_message),
            };
        }
        let cause = secrets.redact(&format!("answered {}{}", self.status, self.details()));
        match self.status.as_u16() {
            413 => PostOutcome::TooLarge { cause },
            429 | 502 | 503 | 504 => PostOutcome::Unavailable {
                cause,
                retry_after: self.retry_after(),
            },
            _ => PostOutcome::Refused { cause },
        }
    }

    fn header(&self, name: HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The content type without its parameters. If the header is missing, the body is assumed to be
    /// protobuf, as was asked for.
    fn media_type(&self) -> String {
        let content_type = self.header(CONTENT_TYPE).unwrap_or(PROTOBUF);
        let media_type = content_type.split(';').next().unwrap_or_default();
        media_type.trim().to_lowercase()
    }

    /// The spans that a successful response rejects, usually none. `None` if the body does not come
    /// from a collector, as with a login page.
    fn partial_success(&self) -> Option<ExportTracePartialSuccess> {
        match self.media_type().as_str() {
            HTML => None,
            _ if self.body.is_empty() => Some(ExportTracePartialSuccess::default()),
            // The standard asks for the request's encoding, but JSON is as clear.
            JSON => {
                let json: Value = serde_json::from_slice(&self.body).ok()?;
                let success = &json["partialSuccess"];
                let rejected = &success["rejectedSpans"];
                // Protobuf's JSON may write a 64-bit number as a string.
                let quoted = || rejected.as_str()?.parse().ok();
                json.is_object().then(|| ExportTracePartialSuccess {
                    rejected_spans: rejected.as_i64().or_else(quoted).unwrap_or(0),
                    error_message: success["errorMessage"].as_str().unwrap_or("").to_owned(),
                })
            }
            other if other.starts_with("text/") => None,
            _ => {
                let response = ExportTraceServiceResponse::decode(&*self.body).ok()?;
                Some(response.partial_success.unwrap_or_default())
            }
        }
    }

    /// What follows the status in the description of a failure.
    fn details(&self) -> String {
        let media_type = self.media_type();
        if self.status.is_success() {
            return format!(" with {media_type} that is no OTLP response; check the URL");
        }
        if self.status.is_redirection() {
            let target = self.header(LOCATION).and_then(|url| Url::parse(url).ok());
            let target = target.map_or("another path".to_owned(), |url| {
                url.origin().ascii_serialization()
            });
            return format!(", but parlor follows no redirect; this one is to {target}");
        }
        let message = match media_type.as_str() {
            JSON | "text/plain" => String::from_utf8_lossy(&self.body).into_owned(),
            HTML => String::new(),
            _ => RpcStatus::decode(&*self.body).unwrap_or_default().message,
        };
        if message.trim().is_empty() {
            return String::new();
        }
        format!(": {message}")
    }

    /// The header gives either seconds or a date.
    fn retry_after(&self) -> Option<Duration> {
        let text = self.header(RETRY_AFTER)?;
        if let Ok(seconds) = text.parse::<u32>() {
            return Some(Duration::from_secs(seconds.into()));
        }
        let date = httpdate::parse_http_date(text).ok()?;
        date.duration_since(SystemTime::now()).ok()
    }
}
