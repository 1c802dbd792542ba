//! libpq's connection keywords, as text: from the URL, else the service file, else the `PG*` variables.

use std::{collections::HashMap, env, fs, io, path::PathBuf};

use millrace_model::closest_name;
use percent_encoding::percent_decode_str;

/// Every keyword of libpq 18, and its variable.
const KEYWORDS: &[(&str, Option<&str>)] = &[
    ("application_name", Some("PGAPPNAME")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("client_encoding", Some("PGCLIENTENCODING")),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("dbname", Some("PGDATABASE")),
    ("fallback_application_name", None),
    ("gssdelegation", Some("PGGSSDELEGATION")),
    ("gssencmode", Some("PGGSSENCMODE")),
    ("gsslib", Some("PGGSSLIB")),
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("keepalives", None),
    ("keepalives_count", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("krbsrvname", Some("PGKRBSRVNAME")),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS")),
    ("max_protocol_version", Some("PGMAXPROTOCOLVERSION")),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION")),
    ("oauth_client_id", None),
    ("oauth_client_secret", None),
    ("oauth_issuer", None),
    ("oauth_scope", None),
    ("options", Some("PGOPTIONS")),
    ("passfile", Some("PGPASSFILE")),
    ("password", Some("PGPASSWORD")),
    ("port", Some("PGPORT")),
    ("replication", None),
    ("require_auth", Some("PGREQUIREAUTH")),
    ("requirepeer", Some("PGREQUIREPEER")),
    ("scram_client_key", None),
    ("scram_server_key", None),
    ("service", Some("PGSERVICE")),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION")),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslcertmode", Some("PGSSLCERTMODE")),
    ("sslcompression", Some("PGSSLCOMPRESSION")),
    ("sslcrl", Some("PGSSLCRL")),
    ("sslcrldir", Some("PGSSLCRLDIR")),
    ("sslkey", Some("PGSSLKEY")),
    ("sslkeylogfile", None),
    ("sslmode", Some("PGSSLMODE")),
    ("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ("sslpassword", None),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslsni", Some("PGSSLSNI")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("tcp_user_timeout", None),
    ("user", Some("PGUSER")),
];

/// What is wrong with a URL. It quotes no value, since a password with a stray `/` or `&` ends up in any of them.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Invalid(pub(super) String);

#[derive(Default)]
pub(super) struct Keywords(HashMap<&'static str, Given>);

struct Given {
    value: String,
    /// The variable or the file that has it, unless the URL does.
    origin: Option<String>,
}

impl Keywords {
    pub fn read(url: &str) -> Result<Self, Invalid> {
        let mut keywords = Self::default();
        keywords.read_url(url.trim())?;
        let service = keywords.0.get("service").map(|given| given.value.clone()).or_else(|| env::var("PGSERVICE").ok());
        if let Some(service) = service.filter(|name| !name.is_empty()) {
            keywords.read_service(&service)?;
        }
        for (keyword, variable) in KEYWORDS.iter().filter_map(|&(keyword, variable)| Some((keyword, variable?))) {
            if let Ok(value) = env::var(variable) {
                keywords.fill(keyword, &value, variable);
            }
        }
        if env::var("PGREQUIRESSL").is_ok_and(|value| value.starts_with('1')) {
            keywords.fill("sslmode", "require", "PGREQUIRESSL");
        }
        Ok(keywords)
    }

    /// An empty value asks for the default.
    pub fn get(&self, keyword: &str) -> Option<&str> {
        debug_assert!(known(keyword).is_some(), "{keyword}");
        self.0.get(keyword).map(|given| given.value.as_str()).filter(|value| !value.is_empty())
    }

    /// The items of a value that has commas between them.
    pub fn list(&self, keyword: &str) -> Vec<&str> {
        self.get(keyword).map_or_else(Vec::new, |list| list.split(',').map(str::trim).collect())
    }

    pub fn choice<T: Copy>(&self, keyword: &str, choices: &[(&str, T)]) -> Result<Option<T>, Invalid> {
        let Some(value) = self.get(keyword) else { return Ok(None) };
        match choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value)) {
            Some((_, choice)) => Ok(Some(*choice)),
            None => {
                let names: Vec<String> = choices.iter().map(|(name, _)| format!("`{name}`")).collect();
                Err(self.invalid(keyword, &format!("must be {}", names.join(" or "))))
            }
        }
    }

    /// A negative number counts as zero.
    pub fn number(&self, keyword: &str) -> Result<Option<u32>, Invalid> {
        let parsed = self.get(keyword).map(|value| value.trim().parse::<i32>()).transpose();
        let number = parsed.map_err(|_| self.invalid(keyword, "must be a whole number"))?;
        Ok(number.map(|number| number.max(0).unsigned_abs()))
    }

    pub fn invalid(&self, keyword: &str, fault: &str) -> Invalid {
        match self.0.get(keyword).and_then(|given| given.origin.as_ref()) {
            Some(origin) => Invalid(format!("`{keyword}`, which {origin} sets, {fault}")),
            None => Invalid(format!("`{keyword}` {fault}")),
        }
    }

    fn set(&mut self, keyword: &'static str, encoded: &str) -> Result<(), Invalid> {
        let value = percent_decode_str(encoded).decode_utf8().ok().filter(|value| !value.contains('\0'));
        let value = value.ok_or_else(|| Invalid(format!("`{keyword}` is not UTF-8 text, or holds %00")))?;
        self.0.insert(keyword, Given { value: value.into_owned(), origin: None });
        Ok(())
    }

    fn fill(&mut self, keyword: &'static str, value: &str, origin: &str) {
        self.0.entry(keyword).or_insert_with(|| Given { value: value.to_owned(), origin: Some(origin.to_owned()) });
    }

    /// `postgres://[user[:password]@][host[:port][,…]][/dbname][?keyword=value[&…]]`
    fn read_url(&mut self, url: &str) -> Result<(), Invalid> {
        let rest = url.strip_prefix("postgres://").or_else(|| url.strip_prefix("postgresql://"));
        let rest = rest.ok_or_else(|| Invalid("it does not begin with postgres://".to_owned()))?;
        let (rest, query) = match millrace_model::url::query_in(url) {
            Some(query) => (&rest[..rest.len() - query.len() - 1], query),
            None => (rest, ""),
        };
        let (authority, dbname) = rest.split_once('/').unwrap_or((rest, ""));
        let (account, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        if account.is_empty() && hosts.contains(':') && dbname.contains('@') {
            return Err(Invalid("it has a `/` in its password, or an `@` in its database's name".to_owned()));
        }
        let (user, password) = account.split_once(':').unwrap_or((account, ""));
        let (hosts, ports): (Vec<&str>, Vec<&str>) = hosts.split(',').map(host_and_port).collect::<Result<_, _>>()?;
        let parts = [
            ("user", user),
            ("password", password),
            ("host", &hosts.join(",")),
            ("port", &ports.join(",")),
            ("dbname", dbname),
        ];
        for (keyword, value) in parts.into_iter().filter(|(_, value)| !value.is_empty()) {
            self.set(keyword, value)?;
        }
        self.read_query(query)
    }

    fn read_query(&mut self, query: &str) -> Result<(), Invalid> {
        let mut follows_password = false;
        for option in query.split('&').filter(|option| !option.is_empty()) {
            let (name, value) = option.split_once('=').ok_or_else(|| Invalid("an option has no `=`".to_owned()))?;
            let name = percent_decode_str(name).decode_utf8_lossy();
            match (known(&name), &*name, value) {
                (Some(keyword), ..) => self.set(keyword, value)?,
                (None, "ssl", "true") | (None, "requiressl", "1") => self.set("sslmode", "require")?,
                (None, "requiressl", "0") => self.set("sslmode", "prefer")?,
                // It may be the rest of the password.
                (None, ..) if follows_password => return Err(unknown("the option after the password", &name)),
                (None, ..) => return Err(unknown(&format!("option `{}`", name.escape_debug()), &name)),
            }
            follows_password = name.ends_with("password");
        }
        Ok(())
    }

    /// Takes the section of that name from the first file that has one.
    fn read_service(&mut self, service: &str) -> Result<(), Invalid> {
        let own = env::var_os("PGSERVICEFILE").map(PathBuf::from).or_else(|| in_home(".pg_service.conf"));
        let shared = env::var_os("PGSYSCONFDIR").map(|folder| PathBuf::from(folder).join("pg_service.conf"));
        let heading = format!("[{service}]");
        for path in own.into_iter().chain(shared) {
            let file = path.display().to_string();
            let text = match fs::read_to_string(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                text => text.map_err(|error| Invalid(format!("cannot read {file}: {error}")))?,
            };
            let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
            let mut lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
            if !lines.any(|(_, line)| line.starts_with(&heading)) {
                continue;
            }
            for (number, line) in lines.take_while(|(_, line)| !line.starts_with('[')) {
                let entry = line.split_once('=').and_then(|(name, value)| Some((known(name)?, value)));
                let (keyword, value) = entry.filter(|(keyword, _)| *keyword != "service").ok_or_else(|| {
                    Invalid(format!("line {number} of {file} is not `keyword=value` with one of libpq's keywords"))
                })?;
                self.fill(keyword, value, &file);
            }
            return Ok(());
        }
        Err(Invalid(format!("no service file defines `{}`", service.escape_debug())))
    }
}

pub(super) fn in_home(path: &str) -> Option<PathBuf> {
    Some(env::home_dir()?.join(path))
}

fn known(name: &str) -> Option<&'static str> {
    KEYWORDS.iter().map(|(keyword, _)| *keyword).find(|keyword| *keyword == name)
}

fn unknown(subject: &str, name: &str) -> Invalid {
    match closest_name(name, KEYWORDS.iter().map(|(keyword, _)| *keyword)) {
        Some(closest) => Invalid(format!("{subject} is unknown; the closest is `{closest}`")),
        None => Invalid(format!("{subject} is unknown")),
    }
}

fn host_and_port(text: &str) -> Result<(&str, &str), Invalid> {
    let Some(bracketed) = text.strip_prefix('[') else { return Ok(text.split_once(':').unwrap_or((text, ""))) };
    let parts = bracketed.split_once("]:").or_else(|| Some((bracketed.strip_suffix(']')?, "")));
    parts.ok_or_else(|| Invalid("an IPv6 address is not written as `[address]` or `[address]:port`".to_owned()))
}
