//! Where spans go and how, from `--otlp` and OpenTelemetry's standard variables.
//!
//! URLs and headers may hold secrets, so no message here repeats a value.

use std::env;
use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::cli::{Error, console};

const DEFAULT_URL: &str = "http://localhost:4318";
const TRACES_PATH: &str = "/v1/traces";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// Where and how spans are sent. This type has no `Debug`, so that its secrets cannot reach a log
/// by accident.
pub(super) struct ExportSettings {
    /// The whole URL that requests go to, with any login and query.
    pub url: Url,
    pub headers: HeaderMap,
    /// How long one request may take, if that has a limit.
    pub timeout: Option<Duration>,
    pub uses_gzip: bool,
}

impl ExportSettings {
    /// `flag` is the URL after `--otlp`, which overrides the variables.
    pub fn read(flag: Option<&str>) -> Result<Self, Error> {
        warn_of_unsupported_settings();
        Ok(Self {
            url: url(flag)?,
            headers: headers(),
            timeout: timeout(),
            uses_gzip: uses_gzip()?,
        })
    }
}

/// The attributes that the user wants every service to have.
pub(super) fn resource_attributes() -> Vec<(String, String)> {
    let list = variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    pairs(&list).flatten().collect()
}

/// Whether the URL's host is this machine, which a proxy would take for its own.
pub(super) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
    }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

/// The name and the value of the variable that gives a setting. The one for traces comes first.
fn setting(suffix: &str) -> Option<(String, String)> {
    ["TRACES_", ""].into_iter().find_map(|signal| {
        let name = format!("OTEL_EXPORTER_OTLP_{signal}{suffix}");
        variable(&name).map(|value| (name, value))
    })
}

/// The entries of a list such as `a=1,b=x%20y`. An entry without `=` is `None`.
fn pairs(list: &str) -> impl Iterator<Item = Option<(String, String)>> {
    let entries = list.split(',').filter(|entry| !entry.trim().is_empty());
    entries.map(|entry| {
        let (key, value) = entry.split_once('=')?;
        let value = percent_decode_str(value.trim()).decode_utf8_lossy();
        Some((key.trim().to_owned(), value.into_owned()))
    })
}

fn url(flag: Option<&str>) -> Result<Url, Error> {
    let from_flag = flag.map(|text| ("--otlp".to_owned(), text.to_owned()));
    let (source, text) = from_flag
        .or_else(|| setting("ENDPOINT"))
        .unwrap_or_else(|| ("--otlp".to_owned(), DEFAULT_URL.to_owned()));
    let mut url = parse_url(&text).map_err(|cause| {
        Error::Usage(format!(
            "{source}: {cause}; write a collector's base URL, such as {DEFAULT_URL}, with any \
             / # ? or @ in a password or a query percent-encoded"
        ))
    })?;
    // By the standard, this variable alone gives the whole path.
    if source != "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT" {
        let base = url.path().trim_end_matches('/');
        let base = base.strip_suffix(TRACES_PATH).unwrap_or(base);
        url.set_path(&format!("{base}{TRACES_PATH}"));
    }
    Ok(url)
}

fn parse_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| error.to_string())?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err("the URL does not begin with http:// or https://".to_owned());
    }
    // In `http://ada:12/34@host`, the host would be `ada`, and the port half of the password.
    let after_host = [Some(url.path()), url.query(), url.fragment()];
    if after_host.iter().flatten().any(|part| part.contains('@')) {
        return Err("the URL has an @ after its host".to_owned());
    }
    Ok(url)
}

fn headers() -> HeaderMap {
    let mut headers = HeaderMap::new();
    let (source, list) = setting("HEADERS").unwrap_or_default();
    for (number, pair) in (1..).zip(pairs(&list)) {
        let header = pair.and_then(|(name, value)| {
            let name = HeaderName::try_from(name).ok()?;
            Some((name, HeaderValue::try_from(value).ok()?))
        });
        if let Some((name, mut value)) = header {
            value.set_sensitive(true);
            headers.insert(name, value);
        } else {
            console::warn(format_args!(
                "ignoring entry {number} of {source}: write NAME=VALUE, as in `api-key=1234`"
            ));
        }
    }
    headers
}

fn timeout() -> Option<Duration> {
    let Some((source, text)) = setting("TIMEOUT") else {
        return Some(DEFAULT_TIMEOUT);
    };
    match text.parse::<u32>() {
        Ok(0) => None,
        Ok(milliseconds) => Some(Duration::from_millis(milliseconds.into())),
        Err(_) => {
            console::warn(format_args!(
                "ignoring {source}: write a number of milliseconds, or 0 for no timeout"
            ));
            Some(DEFAULT_TIMEOUT)
        }
    }
}

fn uses_gzip() -> Result<bool, Error> {
    let Some((source, text)) = setting("COMPRESSION") else {
        return Ok(false);
    };
    match text.to_lowercase().as_str() {
        "gzip" => Ok(true),
        "none" => Ok(false),
        _ => Err(Error::Usage(format!("{source} takes `gzip` or `none`"))),
    }
}

fn warn_of_unsupported_settings() {
    let suffixes = [
        "PROTOCOL",
        "CERTIFICATE",
        "CLIENT_KEY",
        "CLIENT_CERTIFICATE",
    ];
    for (source, value) in suffixes.into_iter().filter_map(setting) {
        if value != "http/protobuf" {
            console::warn(format_args!(
                "ignoring {source}: spans go as http/protobuf, and TLS trusts the system's authorities"
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_loopback() {
        let of_host = |host: &str| is_loopback(&Url::parse(&format!("http://{host}:1")).unwrap());
        let local =
            "localhost LOCALHOST. a.localhost 127.0.0.1 127.9.9.9 [::1] [::ffff:127.0.0.1] 0.0.0.0";
        for host in local.split(' ') {
            assert!(of_host(host), "{host}");
        }
        for host in "localhost.example notlocalhost 192.0.2.1 [2001:db8::1]".split(' ') {
            assert!(!of_host(host), "{host}");
        }
    }
}
