//! Where a URL has its account, so that this can be left out of what is shown or stored.

use std::ops::Range;

/// What stands between `://` and the `@` before the host: a name, or a name and a secret.
///
/// A URL's own rules do not serve, since it may still have `${NAME}` in it, and secret keys often hold a `/` and are
/// pasted as they are.
pub fn account_in(url: &str) -> Option<Range<usize>> {
    let url = without_query(url);
    let start = url.find("://")? + 3;
    let rest = &url[start..];
    let longest = &rest[..rest.rfind('@')?];
    // A port and then a path with an `@` looks like a secret with a `/`. Where in doubt, it is safer to see a secret.
    let may_be_path = url.starts_with("sftp") || url.starts_with("http") && longest.ends_with('/');
    let begins_with_port = |text: &str| text.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    let has_secret = longest
        .split_once(':')
        .is_some_and(|(name, secret)| !(name.contains('/') || may_be_path && begins_with_port(secret)));
    let length = if has_secret { longest.len() } else { rest.split('/').next()?.rfind('@')? };
    Some(start..start + length)
}

/// What follows the `?` that begins a URL's options. One within a password does not.
pub fn query_in(url: &str) -> Option<&str> {
    let (head, mut query) = url.split_once('?')?;
    let authority = head.split_once("://").map(|(_, rest)| rest).filter(|rest| !rest.contains(['/', '[']));
    let Some((_, after_colon)) = authority.and_then(|authority| authority.rsplit_once(':')) else { return Some(query) };
    let mut is_in_password = !head.contains('@') && after_colon.parse::<u16>().is_err();
    // No option's name has an `@`, so one that comes before any `=` belongs to the account.
    while let Some((_, after)) = query.split_once('@').filter(|(before, _)| is_in_password || !before.contains('=')) {
        (_, query) = after.split_once('?')?;
        is_in_password = false;
    }
    Some(query)
}

fn without_query(url: &str) -> &str {
    query_in(url).map_or(url, |query| &url[..url.len() - query.len() - 1])
}

/// What follows a URL's scheme and account, up to its options.
pub fn address_in(url: &str) -> &str {
    let start = account_in(url).map(|account| account.end + 1).or(url.find("://").map(|scheme| scheme + 3));
    url[start.unwrap_or(0)..].split('?').next().unwrap_or_default()
}

/// A folder's path or URL, without what may differ between two spellings of it: an account, options and end slashes.
pub fn folder_name(location: &str) -> String {
    let location = location.trim();
    match location.split_once("://") {
        Some((scheme, _)) => format!("{scheme}://{}", address_in(location).trim_end_matches('/')),
        None => location.trim_start_matches("./").trim_end_matches('/').to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_at_sign_in_a_path_ends_no_account() {
        for (url, account, address) in [
            ("s3://KEY:12/a+b@c@bucket/in?region=r", Some("KEY:12/a+b@c"), "bucket/in"),
            ("postgres://me@corp:secret@db:5432/x?user=a@b", Some("me@corp:secret"), "db:5432/x"),
            ("postgres://app:1234/abc@db/x", Some("app:1234/abc"), "db/x"),
            ("sftp://me@host:22/a@b", Some("me"), "host:22/a@b"),
            ("s3://bucket/a@b/x", None, "bucket/a@b/x"),
            ("s3://bucket/a:b@c", None, "bucket/a:b@c"),
            ("https://host:8443/hooks/@team", None, "host:8443/hooks/@team"),
            ("https://me:8443/abc@host/hook", Some("me:8443/abc"), "host/hook"),
            ("https://me:8443?abc@host/hook?a=b", Some("me:8443?abc"), "host/hook"),
            ("postgres://app:a?b=c@db/x", Some("app:a?b=c"), "db/x"),
            ("postgres://app:a@b?c@d?e@db/x?user=a@b", Some("app:a@b?c@d?e"), "db/x"),
            ("postgres://app:secret@db?user=a@b", Some("app:secret"), "db"),
            ("postgres://db:5432?user=a@b", None, "db:5432"),
            ("${URL}", None, "${URL}"),
        ] {
            assert_eq!((account_in(url).map(|range| &url[range]), address_in(url)), (account, address));
        }
    }
}
