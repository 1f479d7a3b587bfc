//! Keeps a request's secrets out of a collector's messages, which may quote the key that it refuses.

use std::cmp::Reverse;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::HeaderMap;

/// Hiding shorter values, such as the `1` of `?v=1`, would only garble a message.
const SHORTEST: usize = 4;
const MOST_MESSAGE_BYTES: usize = 300;

pub(super) struct RequestSecrets(Vec<String>);

impl RequestSecrets {
    /// The URL's login and query, and the headers that are marked as sensitive.
    pub fn new(url: &Url, headers: &HeaderMap) -> Self {
        let mut secrets = Vec::new();
        // A user without a password is a token.
        let login = url.password().unwrap_or(url.username());
        let query = url.query().unwrap_or_default().split('&');
        let values = query.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
        for encoded in values.chain([login]) {
            secrets.push(encoded.to_owned());
            secrets.push(percent_decode_str(encoded).decode_utf8_lossy().into_owned());
        }
        for value in headers.values().filter(|value| value.is_sensitive()) {
            let value = String::from_utf8_lossy(value.as_bytes());
            // The token of `Bearer TOKEN` may be quoted alone.
            secrets.extend(value.split_once(' ').map(|(_, token)| token.to_owned()));
            secrets.push(value.into_owned());
        }
        secrets.retain(|secret| secret.len() >= SHORTEST);
        // Longer secrets come first, because one secret may be a part of another.
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self(secrets)
    }

    /// A collector's message as one short line without secrets.
    pub fn redact(&self, message: &str) -> String {
        let mut message = message.to_owned();
        for secret in &self.0 {
            message = message.replace(secret, "***");
        }
        let mut line = Vec::from_iter(message.split_whitespace()).join(" ");
        if line.len() > MOST_MESSAGE_BYTES {
            line.truncate(line.floor_char_boundary(MOST_MESSAGE_BYTES));
            line.push('…');
        }
        line
    }
}
