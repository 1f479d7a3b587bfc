//! Settles how to log in, from the flags and the environment.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use super::NatsArgs;
use crate::cli::Error;
use crate::cluster::Access;

/// The environment fills in what the flags leave open, but never adds another way to log in.
pub(super) fn access(urls: &str, args: &NatsArgs) -> Result<Access, Error> {
    let given = |flag: &Option<String>| flag.clone().filter(|text| !text.is_empty());
    let mut access = Access {
        urls: urls.to_owned(),
        user: given(&args.nats_user),
        password: given(&args.nats_password),
        token: given(&args.nats_token),
        credentials: args.nats_creds.clone(),
        authority: args.nats_ca.clone().or_else(|| path("NATS_CA")),
        identity: identity(args)?,
        tls_first: args.nats_tls_first,
    };
    let by_user = access.user.is_some() || access.password.is_some();
    let undecided = !(by_user
        || access.token.is_some()
        || access.credentials.is_some()
        || access.has_login_in_url()?);
    if undecided {
        access.token = text("NATS_TOKEN")?;
        access.credentials = path("NATS_CREDS");
    }
    if undecided || (by_user && access.token.is_none()) {
        access.user = access.user.or(text("NATS_USER")?);
        access.password = access.password.or(text("NATS_PASSWORD")?);
    }
    Ok(access)
}

fn identity(args: &NatsArgs) -> Result<Option<(PathBuf, PathBuf)>, Error> {
    let certificate = args.nats_cert.clone().or_else(|| path("NATS_CERT"));
    let key = args.nats_key.clone().or_else(|| path("NATS_KEY"));
    if certificate.is_some() != key.is_some() {
        return Err(Error::Usage(
            "a client certificate needs both --nats-cert (or NATS_CERT) and --nats-key (or NATS_KEY)"
                .to_owned(),
        ));
    }
    Ok(certificate.zip(key))
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn path(name: &str) -> Option<PathBuf> {
    variable(name).map(PathBuf::from)
}

fn text(name: &str) -> Result<Option<String>, Error> {
    let text = variable(name).map(OsString::into_string).transpose();
    text.map_err(|_| Error::Usage(format!("{name} is not UTF-8")))
}
