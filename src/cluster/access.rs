//! Where the NATS server is, and how to log in.

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, ServerAddr, ServerError};
use percent_encoding::percent_decode_str;

use super::server_errors::ServerErrors;
use super::{ClusterError, cannot};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// This type has no `Debug`, so that its secrets cannot reach a log by accident.
#[derive(Clone, Default)]
pub(crate) struct Access {
    /// One URL, or several with commas between. One may hold `USER:PASSWORD@` or `TOKEN@`.
    pub urls: String,
    pub user: Option<String>,
    pub password: Option<String>,
    pub token: Option<String>,
    pub credentials: Option<PathBuf>,
    pub authority: Option<PathBuf>,
    /// A client certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// Whether to begin TLS without waiting for the server's greeting.
    pub tls_first: bool,
}

impl Access {
    /// The URLs without their secrets.
    pub fn address(&self) -> Result<String, ClusterError> {
        let public = |server: ServerAddr| {
            let mut url = server.into_inner();
            // These setters fail only for a URL without a host, which has no secret either.
            let _ = (url.set_password(None), url.set_username(""));
            url.to_string()
        };
        Ok(Vec::from_iter(self.servers()?.into_iter().map(public)).join(","))
    }

    pub fn has_login_in_url(&self) -> Result<bool, ClusterError> {
        Ok(self
            .servers()?
            .iter()
            .any(|server| server.username().is_some()))
    }

    pub(super) async fn connect(&self, errors: Arc<ServerErrors>) -> Result<Client, ClusterError> {
        let servers = self.servers()?;
        let address = self.address()?;
        self.log_in(&servers)
            .await?
            .name("parlor")
            .connection_timeout(CONNECT_TIMEOUT)
            .max_reconnects(None)
            .event_callback(move |event| {
                errors.hear(event);
                std::future::ready(())
            })
            .connect(servers)
            .await
            .map_err(|error| explain(&error, &address))
    }

    fn servers(&self) -> Result<Vec<ServerAddr>, ClusterError> {
        // The URL is not repeated, since what is wrong with it may be its password.
        let help = "write it as nats://HOST:4222 or tls://HOST:4222, with any / # ? or comma in a password percent-encoded";
        let servers = self.urls.split(',').enumerate().map(|(index, url)| {
            // A later piece with a login and no scheme is the rest of a password with a comma.
            let whole = index == 0 || url.contains("://") || !url.contains('@');
            url.trim()
                .parse()
                .ok()
                .filter(|server| whole && is_plain(server))
        });
        servers
            .collect::<Option<_>>()
            .ok_or_else(|| ClusterError::Usage(format!("--nats is not a NATS URL; {help}")))
    }

    async fn log_in(&self, servers: &[ServerAddr]) -> Result<ConnectOptions, ClusterError> {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let in_url = servers
            .iter()
            .find_map(|server| Some((decode(server.username()?), server.password().map(decode))));
        // A login in the URL stands alone, whatever the flags say.
        let login = match in_url {
            Some((user, password)) => (Some(user), password, None),
            None => (self.user.clone(), self.password.clone(), self.token.clone()),
        };

        let mut options = match login {
            (Some(user), Some(password), _) => {
                ConnectOptions::with_user_and_password(user, password)
            }
            // As in other NATS tools, a user without a password is a token.
            (_, _, Some(token)) | (Some(token), None, None) => ConnectOptions::with_token(token),
            (None, Some(_), None) => {
                let why = "a NATS password needs --nats-user";
                return Err(ClusterError::Usage(why.to_owned()));
            }
            (None, None, None) => ConnectOptions::new(),
        };
        if let Some(path) = &self.credentials {
            let action = format!("read the credentials in {}", path.display());
            let read = options.credentials_file(path).await;
            options = read.map_err(cannot(&action))?;
        }
        if let Some(path) = self.authority.clone() {
            options = options.add_root_certificates(path).require_tls(true);
        }
        if let Some((certificate, key)) = self.identity.clone() {
            options = options.add_client_certificate(certificate, key);
            options = options.require_tls(true);
        }
        if self.tls_first {
            options = options.tls_first();
        }
        Ok(options)
    }
}

/// Whether the URL is a host and no more. Anything after that may be a piece of a password.
fn is_plain(server: &ServerAddr) -> bool {
    let url = server.clone().into_inner();
    let bare = url.path().len() <= 1 && url.query().is_none() && url.fragment().is_none();
    bare && !server.host().is_empty() && !server.is_websocket()
}

/// Whether the server never sent its greeting.
fn is_silence(error: &ConnectError) -> bool {
    error.kind() == ConnectErrorKind::TimedOut || error.to_string().contains("expected INFO")
}

fn explain(error: &ConnectError, address: &str) -> ClusterError {
    let advice = match error.kind() {
        ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
            "check the user and password, the token or the credentials file"
        }
        ConnectErrorKind::Tls => "check --nats-ca, --nats-cert and --nats-key",
        _ if is_silence(error) => {
            "check that `nats-server -js` is running there; one with `handshake_first` needs --nats-tls-first"
        }
        _ if error
            .source()
            .is_some_and(|cause| cause.is::<ServerError>()) =>
        {
            "check the server's limits, and the account's"
        }
        _ if error.to_string().contains("certificate") => {
            "check --nats-ca, --nats-cert and --nats-key"
        }
        _ => "check that `nats-server -js` is running there",
    };
    ClusterError::Failed(format!(
        "cannot connect to the NATS server at {address}: {error}; {advice}"
    ))
}
