//! The flags that reach a NATS server. Every build has them, so that one without the `nats`
//! feature can say how to get it.

#[cfg(feature = "nats")]
mod access;
#[cfg(not(feature = "nats"))]
mod disabled;
#[cfg(feature = "nats")]
mod enabled;

use std::path::PathBuf;

use super::Error;
use crate::scenario::Program;

#[cfg(not(feature = "nats"))]
pub(super) use disabled::Cluster;
#[cfg(feature = "nats")]
pub(super) use enabled::Cluster;

// These flags' variables are read only on connecting, so that none can disturb a local run.
// Not `Debug`, since most fields may hold a secret.
#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct NatsArgs {
    /// Work with the NATS server at this URL, such as nats://HOST:4222
    #[arg(long = "nats", value_name = "URL")]
    url: Option<String>,
    /// Log in as this user [env: NATS_USER]
    #[arg(long, value_name = "USER")]
    nats_user: Option<String>,
    /// The user's password; the variable keeps it out of the process list [env: NATS_PASSWORD]
    #[arg(long, value_name = "PASSWORD", allow_hyphen_values = true)]
    nats_password: Option<String>,
    /// Log in with this token [env: NATS_TOKEN]
    #[arg(long, value_name = "TOKEN", allow_hyphen_values = true)]
    nats_token: Option<String>,
    /// Log in with this credentials file [env: NATS_CREDS]
    #[arg(long, value_name = "FILE")]
    nats_creds: Option<PathBuf>,
    /// Require TLS, and trust the certificate authority in this PEM file [env: NATS_CA]
    #[arg(long, value_name = "FILE")]
    nats_ca: Option<PathBuf>,
    /// Show the server this client certificate [env: NATS_CERT]
    #[arg(long, value_name = "FILE")]
    nats_cert: Option<PathBuf>,
    /// The client certificate's key [env: NATS_KEY]
    #[arg(long, value_name = "FILE")]
    nats_key: Option<PathBuf>,
    /// Begin with the TLS handshake, for a server with `handshake_first`
    #[arg(long)]
    nats_tls_first: bool,
}

impl NatsArgs {
    pub fn is_given(&self) -> bool {
        self.url.is_some()
    }

    /// Connects, if `--nats` was given.
    pub fn connect(&self, program: &'static Program) -> Result<Option<Cluster>, Error> {
        let url = self.url.as_deref();
        url.map(|url| Cluster::connect(program, url, self))
            .transpose()
    }
}
