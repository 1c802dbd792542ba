//! What can go wrong with a database.

use millrace_codec::CellError;
use sqlx::postgres::PgDatabaseError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of, or in, a database. No message holds a password.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot connect to {database}: {}", explain(.cause))]
    Connect { database: String, cause: sqlx::Error },
    #[error("{doing}{}", explain(.cause))]
    Sql { doing: String, cause: sqlx::Error },
    /// The checkpoint is no longer the one that the run began with.
    #[error("another run committed first")]
    Fenced,
    /// A table was rewritten, or a column changed its type, while it was being read.
    #[error("a table was altered or truncated while it was being read")]
    Altered,
    /// An expression in a source's `computed` or `where`, or in its query, fails at some row.
    #[error("{0}")]
    Expression(String),
    /// The database is not one that Millrace can work with.
    #[error("{0}")]
    Unsuitable(String),
    /// The rows break a rule that the definition relies on.
    #[error("{0}")]
    Data(String),
}

impl Error {
    pub fn lost_connection() -> Self {
        sqlx::Error::Io(std::io::ErrorKind::UnexpectedEof.into()).into()
    }

    /// Whether trying again, from the checkpoint, may succeed.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Connect { cause, .. } | Self::Sql { cause, .. } => match cause {
                sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut | sqlx::Error::Protocol(_) => true,
                // A newer release has added a column under a prepared statement.
                _ if server_error(cause).is_some_and(|it| it.routine() == Some("RevalidateCachedQuery")) => true,
                _ => self.code().is_some_and(|code| {
                    // Lost connections; deadlocks and standby conflicts; shutdowns; no connection or lock to be
                    // had; a primary that has become a standby.
                    ["08", "40", "57P", "53300", "55P03", "25006"].iter().any(|class| code.starts_with(class))
                }),
            },
            Self::Fenced | Self::Altered => true,
            Self::Unsuitable(_) | Self::Data(_) | Self::Expression(_) => false,
        }
    }

    /// Whether another transaction was in the way: a deadlock, or a lock that was not to be had in time.
    pub(crate) fn is_contention(&self) -> bool {
        matches!(self.code(), Some("40P01" | "55P03"))
    }

    /// Whether a statement was cancelled, as by `statement_timeout`.
    pub(crate) fn is_cancelled(&self) -> bool {
        self.code() == Some("57014")
    }

    /// Whether the rows at hand are at fault, so that others might succeed.
    pub fn is_data(&self) -> bool {
        matches!(self, Self::Data(_) | Self::Expression(_))
            || self.is_too_long()
            || self.code().is_some_and(|code| code.starts_with("22") || code.starts_with("23"))
    }

    /// Whether a row is too long for its table, or for an index.
    pub fn is_too_long(&self) -> bool {
        self.code() == Some("54000")
    }

    /// Whether a unique or exclusion constraint refused a row.
    pub(crate) fn is_conflict(&self) -> bool {
        matches!(self.code(), Some("23505" | "23P01"))
    }

    /// Whether a query failed for the values that it met: a cast, a subquery with two rows, a domain, a `raise`.
    pub(crate) fn is_failed_expression(&self) -> bool {
        self.code().is_some_and(|code| ["21", "22", "23", "P0"].iter().any(|class| code.starts_with(class)))
    }

    /// Whether the database refused a statement for what it says: its syntax, its names or the rights it needs.
    pub fn is_refusal(&self) -> bool {
        let refused = |code: &str| ["42", "22", "3F", "0A"].iter().any(|class| code.starts_with(class));
        matches!(self, Self::Sql { .. }) && self.code().is_some_and(refused)
    }

    fn code(&self) -> Option<&str> {
        match self {
            Self::Connect { cause, .. } | Self::Sql { cause, .. } => server_error(cause).map(PgDatabaseError::code),
            _ => None,
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(cause: sqlx::Error) -> Self {
        Self::Sql { doing: String::new(), cause }
    }
}

impl From<CellError> for Error {
    fn from(error: CellError) -> Self {
        Self::Data(format!("column `{}`: {}", error.column, error.message))
    }
}

/// Says what was being done when a statement failed.
pub trait Doing<T> {
    fn doing(self, what: impl FnOnce() -> String) -> Result<T>;
}

impl<T, E: Into<Error>> Doing<T> for Result<T, E> {
    fn doing(self, what: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|error| match error.into() {
            Error::Sql { doing, cause } if doing.is_empty() => Error::Sql { doing: format!("{}: ", what()), cause },
            Error::Data(message) => Error::Data(format!("{}: {message}", what())),
            other => other,
        })
    }
}

fn server_error(error: &sqlx::Error) -> Option<&PgDatabaseError> {
    error.as_database_error()?.try_downcast_ref()
}

/// Leaves out the server's detail, which quotes rows.
fn explain(error: &sqlx::Error) -> String {
    match (server_error(error), error) {
        (Some(server), _) if server.routine() == Some("check_enable_rls") => format!(
            "{}, so rows would be missing\n  help: read as a role with BYPASSRLS or as the table's owner; or, if only \
             the rows that the policies show are meant, set `allow_row_security = true` on the source, join, lookup \
             or watch",
            server.message()
        ),
        (Some(server), _) if server.code() == "53300" => format!(
            "{}\n  help: allow more, or lower `store_connections`, `source_connections` and `parallel_pipelines`",
            server.message()
        ),
        (Some(server), _) => match server.hint() {
            Some(hint) => format!("{} ({hint})", server.message()),
            None => server.message().to_owned(),
        },
        (None, sqlx::Error::Io(io)) => explain_io(io),
        (None, other) => other.to_string(),
    }
}

pub(crate) fn explain_io(error: &std::io::Error) -> String {
    match error.kind() {
        std::io::ErrorKind::UnexpectedEof => "the server closed the connection".to_owned(),
        _ => error.to_string(),
    }
}
