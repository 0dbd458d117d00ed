//! Reading a `postgres://` URL.

use std::path::PathBuf;
use std::time::Duration;

use goal_core::time::parse_duration;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use url::form_urlencoded;

use super::tls::{Checked, TlsSetup};

const LEASE: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Address {
    pub(super) config: Config,
    pub(super) tls: TlsSetup,
    pub(super) lease: Duration,
    /// Without the password.
    pub(super) shown: String,
}

impl Address {
    /// No error repeats any of the URL, since a password that is not escaped can end up in any part.
    pub(super) fn parse(url: &str) -> Result<Address, &'static str> {
        let rest = ["postgres://", "postgresql://"].iter().find_map(|scheme| url.trim().strip_prefix(scheme));
        let rest = rest.ok_or("it must start with postgres://")?;
        if rest.rsplit_once('@').is_some_and(|(login, _)| login.contains(['@', '/', '?', '#'])) {
            return Err("write @ / ? and # in its password as %40 %2F %3F and %23");
        }
        let (server, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (mut tls, mut mode, mut lease, mut theirs) =
            (TlsSetup::default(), SslMode::Prefer, LEASE, Vec::new());
        for pair in query.split('&') {
            let Some((name, value)) = form_urlencoded::parse(pair.as_bytes()).next() else { continue };
            let path = Some(PathBuf::from(&*value));
            match (&*name, &*value) {
                ("sslmode", "disable") => mode = SslMode::Disable,
                ("sslmode", "allow" | "prefer") => mode = SslMode::Prefer,
                ("sslmode", "require") => mode = SslMode::Require,
                ("sslmode", "verify-ca") => {
                    (mode, tls.checked) = (SslMode::Require, tls.checked.max(Checked::Issuer))
                }
                ("sslmode", "verify-full") | ("sslrootcert", "system") => {
                    (mode, tls.checked) = (SslMode::Require, Checked::Name)
                }
                ("sslmode", _) => {
                    return Err("its sslmode must be disable, prefer, require, verify-ca or verify-full");
                }
                // As in libpq, naming an issuer has it checked.
                ("sslrootcert", _) => (tls.roots, tls.checked) = (path, tls.checked.max(Checked::Issuer)),
                ("sslcert", _) => tls.certificate = path,
                ("sslkey", _) => tls.key = path,
                ("lease", length) => {
                    let length =
                        parse_duration(length).ok().filter(|length| (1..=3600).contains(&length.as_secs()));
                    lease = length.ok_or("its lease must be from 1s to 1h")?;
                }
                _ => theirs.push(pair),
            }
        }
        let mut config: Config = format!("postgres://{server}?{}", theirs.join("&")).parse().map_err(
            |_| "write it as postgres://user:password@host:5432/database, and leave out options that anet does not know",
        )?;
        let host = match config.get_hosts().first().ok_or("it names no host")? {
            Host::Tcp(name) => name.clone(),
            Host::Unix(folder) => folder.display().to_string(),
        };
        let port = config.get_ports().first().unwrap_or(&5432);
        let shown = format!("postgres://{host}:{port}/{}", config.get_dbname().unwrap_or_default());
        config.ssl_mode(mode).keepalives_idle(lease).application_name("anet");
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT));
        Ok(Address { config, tls, lease, shown })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn tls_is_as_the_url_asks() {
        let read = |query| {
            Address::parse(&format!("postgres://h/d?{query}"))
                .map(|read| (read.config.get_ssl_mode(), read.tls.checked))
        };
        assert_eq!(read(""), Ok((SslMode::Prefer, Checked::Nothing)));
        assert_eq!(read("sslmode=require&sslrootcert=/ca"), Ok((SslMode::Require, Checked::Issuer)));
        assert_eq!(
            read("sslmode=verify-full&sslrootcert=/ca&lease=5s"),
            Ok((SslMode::Require, Checked::Name))
        );
        assert!(read("sslmode=verify").is_err() && read("lease=1ms").is_err() && read("colour=red").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_part_of_a_password_is_shown(signs in "[ -~]{0,3}", query in "[a-z=&%]{0,12}") {
            let shown = Address::parse(&format!("postgres://me:HUSH{signs}HUSH@host/db?{query}")).map(|read| read.shown);
            prop_assert!(shown.is_err() || shown.as_deref() == Ok("postgres://host:5432/db"), "{shown:?}");
        }
    }
}
