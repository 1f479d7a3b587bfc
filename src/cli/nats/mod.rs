//! The flags that reach a NATS server. Every build has them, so that one without the `nats`
//! feature can say how to get it.

#[cfg_attr(feature = "nats", path = "enabled.rs")]
#[cfg_attr(not(feature = "nats"), path = "disabled.rs")]
mod cluster;

use std::fmt;
use std::path::PathBuf;

use super::Error;

pub(super) use cluster::Cluster;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct NatsArgs {
    /// Work with the NATS server at this URL, such as nats://HOST:4222
    #[arg(long = "nats", value_name = "URL")]
    url: Option<String>,
    /// Log in as this user
    #[arg(long, value_name = "USER", env = "NATS_USER", hide_env_values = true)]
    nats_user: Option<String>,
    /// The user's password; the variable keeps it out of the process list
    #[arg(
        long,
        value_name = "PASSWORD",
        env = "NATS_PASSWORD",
        hide_env_values = true,
        allow_hyphen_values = true
    )]
    nats_password: Option<String>,
    /// Log in with this token
    #[arg(
        long,
        value_name = "TOKEN",
        env = "NATS_TOKEN",
        hide_env_values = true,
        allow_hyphen_values = true
    )]
    nats_token: Option<String>,
    /// Log in with this credentials file
    #[arg(long, value_name = "FILE", env = "NATS_CREDS")]
    nats_creds: Option<PathBuf>,
    /// Require TLS, and trust the certificate authority in this PEM file
    #[arg(long, value_name = "FILE", env = "NATS_CA")]
    nats_ca: Option<PathBuf>,
    /// Show the server this client certificate
    #[arg(long, value_name = "FILE", env = "NATS_CERT", requires = "nats_key")]
    nats_cert: Option<PathBuf>,
    /// The client certificate's key
    #[arg(long, value_name = "FILE", env = "NATS_KEY", requires = "nats_cert")]
    nats_key: Option<PathBuf>,
}

impl NatsArgs {
    pub fn is_given(&self) -> bool {
        self.url.is_some()
    }

    /// Connects, if `--nats` was given.
    pub fn connect(&self) -> Result<Option<Cluster>, Error> {
        self.url
            .as_deref()
            .map(|url| Cluster::connect(url, self))
            .transpose()
    }
}

/// Shows no field, since most may hold a secret.
impl fmt::Debug for NatsArgs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NatsArgs").finish_non_exhaustive()
    }
}
