//! `~/.pgpass`, whose lines are `host:port:database:user:password`.

use std::{fs, os::unix::fs::PermissionsExt};

use super::options::{Host, Options, SOCKET_FOLDERS};

/// The password of the first line that fits. The file is read each time, so a password can change under a server.
pub(super) fn look_up(options: &Options, host: &Host) -> Option<String> {
    let path = options.password_file.as_ref()?;
    if path.metadata().ok()?.permissions().mode() & 0o077 != 0 {
        tracing::warn!("{} is not used, since others can read it; `chmod 600` mends that", path.display());
        return None;
    }
    let text = fs::read_to_string(path).inspect_err(|error| tracing::warn!("cannot read {}: {error}", path.display()));
    let is_local = SOCKET_FOLDERS.contains(&host.name.as_str());
    text.ok()?.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let fields = fields(line);
        let [name, port, dbname, user, password, ..] = fields.as_slice() else { return None };
        let fits = |field: &str, value: &str| field == "*" || field == value;
        let is_ours = (fits(name, &host.name) || is_local && name == "localhost")
            && fits(port, &host.port.to_string())
            && fits(dbname, &options.dbname)
            && fits(user, &options.user);
        is_ours.then(|| password.clone())
    })
}

/// A backslash makes the next character stand for itself.
fn fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        match letter {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(letters.next().unwrap_or(letter)),
            _ => field.push(letter),
        }
    }
    fields.push(field);
    fields
}
