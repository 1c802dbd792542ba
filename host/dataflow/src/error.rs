//! Why rows did not get through.

use millrace_sandbox::PluginError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// `at` names the step and, if known, the row.
    #[error("{at}: {cause}")]
    Plugin { at: String, cause: PluginError },
    /// A value cannot be merged or stored.
    #[error("{at}: {cause}")]
    Data { at: String, cause: String },
    /// This machine failed, such as by a full disk.
    #[error("{0}")]
    Host(String),
}

impl Error {
    pub(crate) fn may_be_one_rows_fault(&self) -> bool {
        match self {
            Self::Plugin { cause, .. } => cause.may_be_one_rows_fault(),
            Self::Data { .. } => true,
            Self::Host(_) => false,
        }
    }

    pub(crate) fn at_row(mut self, row: &str) -> Self {
        if let Self::Plugin { at, .. } | Self::Data { at, .. } = &mut self {
            *at = format!("{at}, at {row}");
        }
        self
    }
}
