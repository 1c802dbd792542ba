//! What the keywords mean. One that asks for something that Millrace cannot do is an error.

use std::{
    fmt,
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use itertools::Itertools;
use nix::unistd::{User, geteuid};
use rand::seq::SliceRandom;

use super::{
    keywords::{Invalid, Keywords, in_home},
    sign_in::Safeguards,
    socket::Keepalive,
    tls::Tls,
};

const DEFAULT_PORT: u16 = 5432;
const DEFAULT_CONNECT_TIMEOUT_SECONDS: u32 = 10;
/// Where the usual builds of PostgreSQL have their socket.
pub(super) const SOCKET_FOLDERS: [&str; 3] = ["/var/run/postgresql", "/private/tmp", "/tmp"];

const UNSUPPORTED: [&str; 8] = [
    "oauth_client_id",
    "oauth_client_secret",
    "oauth_issuer",
    "oauth_scope",
    "scram_client_key",
    "scram_server_key",
    "sslcrldir",
    "sslkeylogfile",
];

pub(crate) struct Options {
    /// Never empty.
    pub hosts: Vec<Host>,
    pub session_kind: SessionKind,
    /// For each address.
    pub connect_timeout: Option<Duration>,
    pub(super) user: String,
    pub(super) dbname: String,
    pub(super) password: Option<String>,
    pub(super) password_file: Option<PathBuf>,
    /// Command-line options for the backend.
    pub(super) backend_options: Option<String>,
    /// Who must own the server behind a Unix socket.
    pub(super) peer: Option<String>,
    pub(super) keepalive: Keepalive,
    pub(super) tls: Tls,
    pub(super) safeguards: Safeguards,
}

pub(crate) struct Host {
    /// A name, an address, or the folder of a Unix socket.
    pub(super) name: String,
    /// Spares looking the name up.
    pub(super) address: Option<IpAddr>,
    pub(super) port: u16,
}

/// The values of `target_session_attrs`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SessionKind {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
    PreferStandby,
}

impl SessionKind {
    const ALL: [Self; 6] =
        [Self::Any, Self::ReadWrite, Self::ReadOnly, Self::Primary, Self::Standby, Self::PreferStandby];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Any => "any",
            Self::ReadWrite => "read-write",
            Self::ReadOnly => "read-only",
            Self::Primary => "primary",
            Self::Standby => "standby",
            Self::PreferStandby => "prefer-standby",
        }
    }
}

impl Options {
    pub fn parse(url: &str) -> Result<Self, Invalid> {
        let keywords = Keywords::read(url)?;
        if let Some(keyword) = UNSUPPORTED.into_iter().find(|keyword| keywords.get(keyword).is_some()) {
            return Err(keywords.invalid(keyword, "is not supported"));
        }
        keywords.choice("gssencmode", &[("disable", ()), ("prefer", ())])?;
        keywords.choice("replication", &[("false", ()), ("off", ()), ("no", ()), ("0", ())])?;
        keywords.choice("min_protocol_version", &[("3.0", ())])?;
        keywords.choice("max_protocol_version", &[("3.0", ()), ("3.2", ()), ("latest", ())])?;

        let mut hosts = hosts(&keywords)?;
        if keywords.choice("load_balance_hosts", &[("disable", false), ("random", true)])? == Some(true) {
            hosts.shuffle(&mut rand::rng());
        }
        let own_name = || Some(User::from_uid(geteuid()).ok()??.name);
        let user = keywords.get("user").map(str::to_owned).or_else(own_name);
        let user = user.ok_or_else(|| keywords.invalid("user", "is needed, since this process's user has no name"))?;
        let seconds = keywords.number("connect_timeout")?.unwrap_or(DEFAULT_CONNECT_TIMEOUT_SECONDS);
        let kinds = SessionKind::ALL.map(|kind| (kind.name(), kind));
        Ok(Self {
            session_kind: keywords.choice("target_session_attrs", &kinds)?.unwrap_or(SessionKind::Any),
            connect_timeout: (seconds > 0).then(|| Duration::from_secs(seconds.into())),
            dbname: keywords.get("dbname").unwrap_or(&user).to_owned(),
            user,
            password: keywords.get("password").map(str::to_owned),
            password_file: keywords.get("passfile").map(PathBuf::from).or_else(|| in_home(".pgpass")),
            backend_options: keywords.get("options").map(str::to_owned),
            peer: keywords.get("requirepeer").map(str::to_owned),
            keepalive: Keepalive::new(&keywords)?,
            tls: Tls::new(&keywords, &hosts)?,
            safeguards: Safeguards::new(&keywords)?,
            hosts,
        })
    }

    /// Names the database for people, without its password.
    pub fn label(&self) -> String {
        format!("database `{}` at {} as `{}`", self.dbname, self.hosts.iter().join(","), self.user)
    }
}

impl Host {
    pub(super) fn socket_path(&self) -> Option<PathBuf> {
        self.name.starts_with('/').then(|| socket_in(&self.name, self.port))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, port, .. } = self;
        match self.socket_path() {
            Some(_) => f.write_str(name),
            None if name.contains(':') => write!(f, "[{name}]:{port}"),
            None => write!(f, "{name}:{port}"),
        }
    }
}

fn hosts(keywords: &Keywords) -> Result<Vec<Host>, Invalid> {
    let [names, addresses, ports] = ["host", "hostaddr", "port"].map(|keyword| keywords.list(keyword));
    let count = names.len().max(addresses.len()).max(1);
    if !names.is_empty() && !addresses.is_empty() && names.len() != addresses.len() {
        return Err(keywords.invalid("hostaddr", "must have one address for each host"));
    }
    if ports.len() > 1 && ports.len() != count {
        return Err(keywords.invalid("port", "must have one number, or one for each host"));
    }
    if names.iter().any(|name| name.starts_with('@')) {
        return Err(keywords.invalid("host", "names an abstract socket, which is not supported"));
    }
    let host = |index: usize| -> Result<Host, Invalid> {
        let port = item(&ports, if ports.len() == 1 { 0 } else { index }).map(str::parse).transpose();
        let port = port.map_err(|_| keywords.invalid("port", "must be a number up to 65535"))?.unwrap_or(DEFAULT_PORT);
        let address = item(&addresses, index).map(str::parse).transpose();
        let address = address.map_err(|_| keywords.invalid("hostaddr", "must be an IP address"))?;
        let local = || SOCKET_FOLDERS.into_iter().find(|folder| socket_in(folder, port).exists());
        let name = item(&names, index).or(item(&addresses, index)).or_else(local).unwrap_or("localhost");
        Ok(Host { name: name.to_owned(), address, port })
    };
    (0..count).map(host).collect()
}

fn item<'a>(list: &[&'a str], index: usize) -> Option<&'a str> {
    list.get(index).copied().filter(|item| !item.is_empty())
}

fn socket_in(folder: &str, port: u16) -> PathBuf {
    Path::new(folder).join(format!(".s.PGSQL.{port}"))
}
