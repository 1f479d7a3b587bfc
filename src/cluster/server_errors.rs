//! The errors that a server sends with `-ERR`. They answer no request, so no call returns them.

use std::collections::VecDeque;

use async_nats::{ClientError, ConnectErrorKind, Event, ServerError};
use parking_lot::Mutex;
use tokio::sync::watch;

/// How many errors are remembered, so as not to show them again.
const REMEMBERED: usize = 32;

pub(super) struct ServerErrors {
    address: String,
    warn: fn(&str),
    shown: Mutex<VecDeque<String>>,
    /// The first error that trying again cannot cure, until it is taken.
    denial: watch::Sender<Option<String>>,
}

impl ServerErrors {
    pub fn new(address: String, warn: fn(&str)) -> Self {
        Self {
            address,
            warn,
            shown: Mutex::default(),
            denial: watch::Sender::new(None),
        }
    }

    /// Shows the server's words, if the event has any.
    pub fn hear(&self, event: Event) {
        let words = match event {
            Event::ServerError(ServerError::Other(words)) => words,
            Event::ServerError(error) => error.to_string(),
            // This is how a login that is refused on reconnecting arrives.
            Event::ClientError(ClientError::Other(words))
                if words == ConnectErrorKind::AuthorizationViolation.to_string() =>
            {
                words
            }
            _ => return,
        };
        let text = format!("the NATS server at {} says: {words}", self.address);
        let mut shown = self.shown.lock();
        if !shown.contains(&text) {
            (self.warn)(&text);
            shown.truncate(REMEMBERED - 1);
            shown.push_front(text.clone());
        }
        let words = words.to_lowercase();
        if words.contains("permissions violation") || words.contains("maximum subscriptions") {
            self.denial.send_modify(|denial| {
                denial.get_or_insert(text);
            });
        }
    }

    /// Waits until there is a denial to take.
    pub async fn denied(&self) {
        // The wait fails only if there is no sender, and `self` holds one.
        let _ = self.denial.subscribe().wait_for(Option::is_some).await;
    }

    pub fn take_denial(&self) -> Option<String> {
        self.denial.send_replace(None)
    }
}
