//! Why work failed, and what follows from that.

use itertools::Itertools;
use millrace_connectors::ConnectorError;
use millrace_model::{Problem, Span, Tenant};
use millrace_postgres::Doing;
use millrace_sandbox::{CompileError, PluginError};

/// After this many tenants have failed on their own, the fault is unlikely to lie with any one of them.
pub(crate) const MAX_FAILED_TENANTS: usize = 32;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A definition is wrong, or does not fit its databases or plugins.
    #[error("{}", .0.iter().join("\n"))]
    Definition(Vec<Problem>),
    /// Something that was asked for by name does not exist.
    #[error("{0}")]
    NotFound(String),
    /// Doing it would lose or double something. The message gives the way out.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Database(#[from] millrace_postgres::Error),
    #[error("plugin `{name}`: {cause}")]
    Compile { name: String, cause: CompileError },
    /// `at` names the step and, if known, the row.
    #[error("{at}: {cause}")]
    Plugin { at: String, cause: PluginError },
    /// A value cannot be read, merged or stored.
    #[error("{at}: {cause}")]
    Data { at: String, cause: String },
    /// This machine failed, such as by a full disk.
    #[error("{0}")]
    Host(String),
    /// A storage or a broker cannot be reached for now.
    #[error("{0}")]
    Outage(String),
    /// These tenants failed; the others were brought up to date.
    #[error("{}", .0.iter().map(|(tenant, error)| format!("tenant {}: {error}", show_tenant(tenant))).join("\n"))]
    Tenants(Vec<(Tenant, Error)>),
    /// A definition or plugin changed under the run. It begins again from its checkpoint.
    #[error("the definition changed during the run")]
    Superseded,
    /// Another shard committed one of the rows first. Their unit is read again.
    #[error("another shard has counted one of the rows")]
    Counted,
    /// Outputs that share a read differ in the moved rows that they have counted, and must each read for themselves.
    #[error("the outputs have counted different rows")]
    Diverged,
    /// These shards failed; the others were brought up to date.
    #[error("{}", .0.iter().map(|(shard, error)| format!("shard `{shard}`: {error}")).join("\n"))]
    Shards(Vec<(String, Error)>),
    /// Another run has changed what this one began with. It begins again, and then finds how things stand.
    #[error("another run committed first")]
    Overtaken,
    /// A reset is committed, and a folder or a topic did not take its rows. Trying again would rebuild for nothing.
    #[error("{}\n  help: the rows are committed, and the next run delivers them", .0.iter().join("\n"))]
    Undelivered(Vec<Error>),
    #[error("the run was aborted")]
    Aborted,
    #[error("the run passed its timeout of {0}")]
    Timeout(Span),
}

/// What to do about a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RetryPolicy {
    /// Begin again at once.
    Restart,
    /// Wait, then begin again from the checkpoint.
    Retry,
    /// Go on with the tenants that are not at fault.
    Isolate,
    GiveUp,
}

impl Error {
    /// What kept a run from bringing one tenant up to date, unless only others failed.
    pub fn for_tenant(&self, tenant: &Tenant) -> Option<&Self> {
        let Self::Tenants(failures) = self else { return Some(self) };
        let own = failures.iter().find(|(failed, _)| failed == tenant).map(|(_, error)| error);
        own.or((failures.len() >= MAX_FAILED_TENANTS).then_some(self))
    }

    pub(crate) fn retry_policy(&self) -> RetryPolicy {
        match self {
            Self::Superseded | Self::Counted => RetryPolicy::Restart,
            Self::Database(error) if error.is_transient() => RetryPolicy::Retry,
            Self::Outage(_) | Self::Overtaken => RetryPolicy::Retry,
            Self::Database(error) if error.is_data() => RetryPolicy::Isolate,
            Self::Data { .. } => RetryPolicy::Isolate,
            Self::Plugin { cause, .. }
                if cause.may_be_one_rows_fault() || matches!(cause, PluginError::Settings(_)) =>
            {
                RetryPolicy::Isolate
            }
            Self::Database(_)
            | Self::Plugin { .. }
            | Self::Definition(_)
            | Self::NotFound(_)
            | Self::Refused(_)
            | Self::Compile { .. }
            | Self::Host(_)
            | Self::Tenants(_)
            | Self::Shards(_)
            | Self::Diverged
            | Self::Undelivered(_)
            | Self::Aborted
            | Self::Timeout(_) => RetryPolicy::GiveUp,
        }
    }

    pub(crate) fn of_plugin(at: String, cause: PluginError) -> Self {
        if cause == PluginError::Aborted { Self::Aborted } else { Self::Plugin { at, cause } }
    }

    /// What `check` reports as a problem, as a run says it.
    pub(crate) fn refusing(Problem { message, help, .. }: Problem) -> Self {
        Self::Refused(format!("{message}\n  help: {}", help.unwrap_or_default()))
    }

    /// Says what was being done, if a database failed.
    pub(crate) fn doing(self, what: impl FnOnce() -> String) -> Self {
        match self {
            Self::Database(error) => Self::Database(Err::<(), _>(error).doing(what).unwrap_err()),
            other => other,
        }
    }

    /// An outage if all of them may pass. It names the first ten.
    pub(crate) fn of_connectors(errors: &[ConnectorError]) -> Self {
        let message = errors.iter().take(10).join("\n");
        if errors.iter().all(|error| error.is_transient) { Self::Outage(message) } else { Self::Host(message) }
    }

    /// Fails if there are any problems.
    pub(crate) fn unless_empty(problems: Vec<Problem>) -> Result<()> {
        if problems.is_empty() { Ok(()) } else { Err(Self::Definition(problems)) }
    }

    pub(crate) fn no_such<'a>(what: &str, name: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        Self::NotFound(
            millrace_model::Place::default()
                .problem(format!("there is no {what} `{name}`"))
                .suggest(name, names)
                .to_string(),
        )
    }
}

impl From<millrace_dataflow::Error> for Error {
    fn from(error: millrace_dataflow::Error) -> Self {
        match error {
            millrace_dataflow::Error::Plugin { at, cause } => Self::of_plugin(at, cause),
            millrace_dataflow::Error::Data { at, cause } => Self::Data { at, cause },
            millrace_dataflow::Error::Host(message) => Self::Host(message),
        }
    }
}

impl From<ConnectorError> for Error {
    fn from(error: ConnectorError) -> Self {
        Self::of_connectors(&[error])
    }
}

pub(crate) fn no_rows_of(tenant: &Tenant) -> String {
    format!("no rows of tenant {} were found; check its spelling", show_tenant(tenant))
}

pub(crate) fn show_tenant(tenant: &Tenant) -> String {
    tenant.as_ref().map_or("null".to_owned(), |name| format!("`{}`", name.escape_debug()))
}
