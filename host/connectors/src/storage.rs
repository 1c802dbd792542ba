//! A folder, wherever it is: on this machine, on an SFTP server or in an S3 bucket.

use std::time::Duration;

use millrace_model::url::account_in;
use opendal::{
    Operator,
    layers::{RetryLayer, TimeoutLayer},
    services::{Fs, S3, Sftp},
};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::error::explain;

/// How long a server may say nothing before a call to it fails.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum LocationError {
    #[error("this is not a URL: {0}")]
    Url(#[from] url::ParseError),
    #[error("`{0}` is not a kind of storage; write a folder, `sftp://user@host/folder` or `s3://bucket/folder`")]
    Scheme(String),
    #[error("a `{scheme}` URL has no option `{option}`")]
    Option { scheme: String, option: String },
    #[error("SFTP signs in with a key, not a password; name it with `?key=FILE`")]
    Password,
    #[error("the bucket's region is not known; add `?region=NAME`, or set `AWS_REGION`")]
    Region,
    #[error("`session_token` goes with keys in the URL; with keys from the environment, set `AWS_SESSION_TOKEN`")]
    Token,
    #[error("`addressing_style` is `path` or `virtual`")]
    AddressingStyle,
    #[error("a bucket with a dot in its name cannot be part of a host's name; remove `addressing_style`")]
    DottedBucket,
    #[error("{}", explain(.0))]
    Storage(#[from] Box<opendal::Error>),
}

/// Opens a path, `sftp://user@host[:port]/folder` or `s3://[key:secret@]bucket/folder`, without connecting yet.
pub fn open(location: &str) -> Result<Operator, LocationError> {
    if !location.contains("://") {
        return Ok(Operator::new(Fs::default().root(location)).map_err(Box::new)?);
    }
    let (login, rest) = part_login(location);
    let url = Url::parse(&rest)?;
    if url.host_str().is_none_or(|host| host.is_empty() || host.starts_with('-')) {
        return Err(url::ParseError::EmptyHost.into());
    }
    let operator = match url.scheme() {
        "s3" => Operator::new(s3(&url, login)?),
        "sftp" if login.is_some() => return Err(LocationError::Password),
        "sftp" => Operator::new(sftp(&url)?),
        other => return Err(LocationError::Scheme(other.to_owned())),
    };
    let patience = TimeoutLayer::new().with_timeout(PATIENCE).with_io_timeout(PATIENCE);
    Ok(operator.map_err(Box::new)?.layer(patience).layer(RetryLayer::new()))
}

/// Names a location for people, without its keys and options.
pub fn label(location: &str) -> String {
    if !location.contains("://") {
        return location.to_owned();
    }
    part_login(location).1.split('?').next().unwrap_or_default().to_owned()
}

/// A URL's name and secret, if it has both, and the URL without them.
fn part_login(url: &str) -> (Option<(&str, &str)>, String) {
    match account_in(url).and_then(|account| Some((url[account.clone()].split_once(':')?, account))) {
        Some((login, account)) => (Some(login), format!("{}{}", &url[..account.start], &url[account.end + 1..])),
        None => (None, url.to_owned()),
    }
}

fn s3(url: &Url, login: Option<(&str, &str)>) -> Result<S3, LocationError> {
    crate::choose_cryptography();
    opendal_http_transport_reqwest::install_default();
    let bucket = url.host_str().unwrap_or_default();
    let mut s3 = S3::default().bucket(bucket).root(&decoded(url.path()));
    if let Some((key, secret)) = login {
        s3 = s3.access_key_id(&decoded(key)).secret_access_key(&decoded(secret));
    }
    // Off EC2, asking the instance for its role only delays the error that says there are no keys.
    let mut instance_role = false;
    if url.query_pairs().all(|(option, _)| option != "region")
        && ["AWS_REGION", "AWS_DEFAULT_REGION"].iter().all(|name| std::env::var_os(name).is_none())
    {
        return Err(LocationError::Region);
    }
    // OpenDAL reads only the variable for all services, which this one overrides.
    let mut endpoint = std::env::var("AWS_ENDPOINT_URL_S3").ok().filter(|endpoint| !endpoint.is_empty());
    let mut virtual_host = false;
    for (option, value) in options(url) {
        match (&*option, &*value) {
            ("endpoint", _) => endpoint = Some(value),
            ("region", region) => s3 = s3.region(region),
            ("instance_role", _) => instance_role = value == "true",
            ("session_token", _) if login.is_none() => return Err(LocationError::Token),
            ("session_token", token) => s3 = s3.session_token(token),
            ("addressing_style", "virtual") => virtual_host = true,
            ("addressing_style", "path") => virtual_host = false,
            ("addressing_style", _) => return Err(LocationError::AddressingStyle),
            _ => return Err(unknown(url, &option)),
        }
    }
    if virtual_host {
        if bucket.contains('.') {
            return Err(LocationError::DottedBucket);
        }
        s3 = s3.enable_virtual_host_style();
    }
    if let Some(endpoint) = endpoint {
        s3 = s3.endpoint(&endpoint);
    }
    Ok(if instance_role { s3 } else { s3.disable_ec2_metadata() })
}

fn sftp(url: &Url) -> Result<Sftp, LocationError> {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let endpoint = format!("ssh://{}{port}", url.host_str().unwrap_or_default());
    let mut sftp = Sftp::default().endpoint(&endpoint).user(&decoded(url.username())).root(&decoded(url.path()));
    for (option, value) in url.query_pairs() {
        sftp = match &*option {
            "key" => sftp.key(&value),
            "known_hosts" => sftp.known_hosts_strategy(&value),
            _ => return Err(unknown(url, &option)),
        };
    }
    Ok(sftp)
}

/// Unlike in a form, a `+` stands for itself, since tokens have it and are pasted as they are.
fn options(url: &Url) -> impl Iterator<Item = (String, String)> {
    let pairs = url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty());
    pairs
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
        .map(|(option, value)| (decoded(option), decoded(value)))
}

fn decoded(part: &str) -> String {
    percent_decode_str(part).decode_utf8_lossy().into_owned()
}

fn unknown(url: &Url, option: &str) -> LocationError {
    LocationError::Option { scheme: url.scheme().to_owned(), option: option.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_whatever_it_holds_and_never_shown() {
        let url = "s3://KEY:12/a+b@c@bucket/in?region=r";
        assert_eq!(part_login(url), (Some(("KEY", "12/a+b@c")), "s3://bucket/in?region=r".to_owned()));
        assert_eq!(label(url), "s3://bucket/in");
        for plain in ["sftp://me@host:22/a@b", "sftp://host:22/a@b", "s3://bucket/a:b@c"] {
            assert_eq!(label(plain), plain);
        }
        assert!(matches!(open("sftp://me:secret@host/in"), Err(LocationError::Password)));
    }
}
