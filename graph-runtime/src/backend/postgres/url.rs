//! Reads a connection URL. No error here may quote it, since it holds the password.

use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::PostgresOptions;
use super::query::describe;
use super::tls::{self, Verify};
use crate::checkpoint::StorageError;

/// How soon the system gives up on a server that vanished without closing the connection.
const SILENCE_LIMIT: Duration = Duration::from_secs(10);

fn invalid(reason: impl std::fmt::Display) -> StorageError {
    StorageError::Invalid(format!("the Postgres URL cannot be used: {reason}"))
}

pub(crate) fn parse(
    url: &str,
    options: &PostgresOptions,
) -> Result<(Config, MakeRustlsConnect), StorageError> {
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(invalid("it must start with postgres:// or postgresql://"));
    }
    // The rest of such a password would be taken for a host or a parameter, and could show up in an error.
    if url.matches('@').count() > 1 {
        return Err(invalid("write an @ in the user name or password as %40"));
    }
    let host = url.find('@').unwrap_or(0);
    let (address, parameters) =
        url.split_at(url[host..].find('?').map_or(url.len(), |mark| host + mark));

    // tokio-postgres knows neither `sslrootcert` nor the verifying modes.
    let mut mode = None;
    let mut root_file = None;
    let mut others = Vec::new();
    for parameter in parameters
        .trim_start_matches('?')
        .split('&')
        .filter(|parameter| !parameter.is_empty())
    {
        match parameter.split_once('=') {
            Some(("sslmode", value)) => mode = Some(value),
            Some(("sslrootcert", value)) => {
                root_file = Some(percent_decode_str(value).decode_utf8_lossy())
            }
            _ => others.push(parameter),
        }
    }
    let config = format!("{address}?{}", others.join("&")).parse::<Config>();
    let mut config = config.map_err(|error| invalid(describe(&error)))?;

    let has_roots = options.ca_pem.is_some() || root_file.is_some();
    let (mode, verify) = match mode.unwrap_or(if is_local(&config) {
        "prefer"
    } else {
        "require"
    }) {
        "disable" => (SslMode::Disable, Verify::Nothing),
        "allow" | "prefer" if !has_roots => (SslMode::Prefer, Verify::Nothing),
        "allow" | "prefer" | "require" | "verify-full" => (SslMode::Require, Verify::ChainAndName),
        "verify-ca" => (SslMode::Require, Verify::Chain),
        "no-verify" => (SslMode::Require, Verify::Nothing),
        _ => {
            return Err(invalid(
                "sslmode is one of disable, prefer, require, verify-ca, verify-full and no-verify",
            ));
        }
    };
    let ca_pem = match (&options.ca_pem, root_file.as_deref()) {
        (Some(pem), _) => Some(pem.clone()),
        (None, None | Some("system")) => None,
        (None, Some(file)) => Some(
            std::fs::read(file)
                .map_err(|error| invalid(format!("cannot read sslrootcert {file}: {error}")))?,
        ),
    };
    if verify == Verify::Chain && ca_pem.is_none() {
        return Err(invalid(
            "sslmode=verify-ca needs sslrootcert, since anyone can get a public certificate",
        ));
    }

    config.ssl_mode(mode);
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(options.connect_timeout);
    }
    if config.get_tcp_user_timeout().is_none() {
        config.tcp_user_timeout(SILENCE_LIMIT);
    }
    if !others
        .iter()
        .any(|parameter| parameter.starts_with("keepalives"))
    {
        config
            .keepalives_idle(SILENCE_LIMIT / 2)
            .keepalives_interval(SILENCE_LIMIT / 2);
    }
    Ok((config, tls::connector(verify, ca_pem.as_deref())?))
}

/// Whether every connection stays on this machine. An address, where given, is used in place of the host's name.
fn is_local(config: &Config) -> bool {
    let is_loopback = |address: IpAddr| address.to_canonical().is_loopback();
    match config.get_hostaddrs() {
        [] => config.get_hosts().iter().all(|host| match host {
            Host::Tcp(name) => {
                name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(is_loopback)
            }
            #[cfg(unix)]
            Host::Unix(_) => true,
        }),
        addresses => addresses.iter().copied().all(is_loopback),
    }
}

/// These only read URLs. A test that connects can reach nothing but this machine.
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_by_default_unless_the_server_is_on_this_machine() {
        let cases = [
            ("localhost/db", SslMode::Prefer),
            ("127.0.0.2,[::1]:5433/db", SslMode::Prefer),
            ("db.example/db?hostaddr=127.0.0.1", SslMode::Prefer),
            ("db.example/db", SslMode::Require),
            ("localhost.example/db", SslMode::Require),
            ("localhost,192.0.2.1/db", SslMode::Require),
            ("localhost/db?hostaddr=192.0.2.1", SslMode::Require),
            ("db.example/db?sslmode=prefer", SslMode::Prefer),
            ("db.example/db?sslmode=disable", SslMode::Disable),
        ];
        for (rest, wanted) in cases {
            let (config, _) =
                parse(&format!("postgres://user@{rest}"), &PostgresOptions::new()).unwrap();
            assert_eq!(config.get_ssl_mode(), wanted, "{rest}");
        }
    }
}
