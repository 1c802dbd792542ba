//! How clients reach the server's socket.

use std::{
    env,
    fs::Permissions,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tempfile::TempDir;

use crate::{EmbeddedError, error::At};

/// Only part of the socket's name: nothing listens on TCP.
pub(crate) const PORT: &str = "5432";

/// The URL of a socket, through a short link if its folder's own path will not do.
#[derive(Debug)]
pub(crate) struct Address {
    url: String,
    _link_dir: Option<TempDir>,
}

impl Address {
    pub(crate) fn of(socket_dir: &Path) -> Result<Self, EmbeddedError> {
        if can_be_host(socket_dir) {
            return Ok(Self { url: url(socket_dir), _link_dir: None });
        }
        let temp = Some(env::temp_dir()).filter(|temp| can_be_host(&temp.join("millrace-XXXXXX/db")));
        let temp = temp.unwrap_or_else(|| PathBuf::from("/tmp"));
        let private = Permissions::from_mode(0o700);
        let link_dir = tempfile::Builder::new().prefix("millrace-").permissions(private).tempdir_in(&temp).at(&temp)?;
        let link = link_dir.path().join("db");
        symlink(socket_dir, &link).at(&link)?;
        Ok(Self { url: url(&link), _link_dir: Some(link_dir) })
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }
}

fn can_be_host(dir: &Path) -> bool {
    /// `sun_path` on macOS and the BSDs, less its terminator; Linux has four bytes more.
    const LONGEST_SOCKET_PATH: usize = 103;
    let socket = dir.join(format!(".s.PGSQL.{PORT}"));
    // To libpq a comma separates hosts, even when escaped.
    dir.is_absolute() && socket.to_str().is_some_and(|path| path.len() <= LONGEST_SOCKET_PATH && !path.contains(','))
}

fn url(dir: &Path) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let host = utf8_percent_encode(&dir.to_string_lossy(), ESCAPED).to_string();
    // Every part is spelled out, so that no PG* variable can fill one in.
    format!(
        "postgres://postgres@localhost:{PORT}/postgres?host={host}&sslmode=disable&channel_binding=disable&target_session_attrs=any"
    )
}
