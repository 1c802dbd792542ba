//! Why the embedded database cannot be used.

use std::{
    io,
    path::{Path, PathBuf},
};

/// Why the embedded database cannot be used. The message is complete, with its cause and any help.
#[derive(Debug, thiserror::Error)]
pub enum EmbeddedError {
    #[error(
        "the embedded database needs {wanted}, which is not installed{}\n  \
         help: run `{install}`, or name a database in DATABASE_URL",
        fetch_failure.as_ref().map(|cause| format!(" and could not be fetched: {cause}")).unwrap_or_default()
    )]
    NotInstalled { wanted: String, fetch_failure: Option<String>, install: String },
    #[error("the embedded database cannot use `{}`: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error(
        "the embedded database in `{}` belongs to {owner}\n  help: run Millrace as that user, or change the folder's owner",
        path.display()
    )]
    OtherOwner { path: PathBuf, owner: String },
    #[error(
        "PostgreSQL refuses to run as root, and the embedded database cannot run it as another user: {cause}\n  \
         help: run Millrace as an ordinary user, or name a database in DATABASE_URL"
    )]
    Root { cause: String },
    #[error("the embedded database could not be {action}: {said}\n  help: its log is `{}`", log.display())]
    Server { action: &'static str, said: String, log: PathBuf },
}

/// Ties an I/O error to its file.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, EmbeddedError>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, EmbeddedError> {
        self.map_err(|cause| EmbeddedError::File { path: path.to_owned(), cause: cause.into() })
    }
}

/// Takes a file that is not there as an answer.
pub(crate) fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
