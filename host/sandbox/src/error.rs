//! Why a plugin was refused, or failed. Text from guests arrives here already shortened and escaped.

use millrace_model::{Size, Span};

/// Why a call of a plugin failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PluginError {
    /// The settings, the lookups or the input columns do not suit the plugin.
    #[error("{0}")]
    Settings(String),
    /// The plugin blames one row, by its number in the pushed batch.
    #[error("{message}")]
    Row { row: usize, message: String },
    /// The plugin reported a failure, or trapped. `stack` is innermost first, and empty unless it trapped.
    #[error("the plugin failed: {message}{}", .stack.iter().map(|frame| format!("\n    at {frame}")).collect::<String>())]
    Failed { message: String, stack: Vec<String> },
    #[error(transparent)]
    Limit(#[from] Limit),
    /// The plugin returned something that the contract does not allow.
    #[error("the plugin's output is malformed: {0}")]
    Malformed(String),
    #[error("the run was aborted")]
    Aborted,
}

impl PluginError {
    /// Whether the same batch without one of its rows might succeed.
    pub fn may_be_one_rows_fault(&self) -> bool {
        match self {
            Self::Row { .. } | Self::Failed { .. } => true,
            Self::Settings(_) | Self::Limit(_) | Self::Malformed(_) | Self::Aborted => false,
        }
    }
}

/// A limit that a plugin passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("the plugin passed its memory limit of {0}; raise `limits.memory` on the step if it needs more")]
    Memory(Size),
    #[error(
        "the plugin passed its time limit of {limit} in `{call}`; \
         look for an endless loop, or raise `limits.time` on the step"
    )]
    Time { call: &'static str, limit: Span },
    #[error(
        "the plugin passed its output limit of {0} in one call; \
         have it yield smaller pieces, or raise `limits.output` on the step"
    )]
    Output(Size),
    #[error(
        "the plugin passed its total output limit of {0} for one batch or flush; \
         raise `limits.total_output` on the step if it needs more"
    )]
    TotalOutput(Size),
    #[error("the plugin passed its stack limit of {0}, which is fixed; look for endless or very deep recursion")]
    Stack(Size),
    /// One of the counts that no ordinary plugin comes near.
    #[error("the plugin passed its limit of {most} {what}, which is fixed")]
    Count { what: &'static str, most: usize },
}

/// Why some bytes did not become a plugin.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CompileError {
    #[error("the plugin has {bytes} bytes, and the most allowed is {limit}")]
    TooLarge { bytes: usize, limit: Size },
    /// They are not a valid component that exports the `step` interface.
    #[error("this is not a Millrace plugin: {0}")]
    Invalid(String),
    /// The names of imports beyond the grant.
    #[error("the plugin imports what the sandbox does not grant: {}{}", .0.join(", "), import_help(.0))]
    Imports(Vec<String>),
    #[error("compiling the plugin took longer than the limit of {0}")]
    Time(Span),
    #[error("compiling the plugin took more memory than the limit of {0}")]
    Memory(Size),
    /// The fault lies with this machine, not with the plugin.
    #[error("the plugin compiler could not run: {0}")]
    Host(String),
}

/// componentize-js imports HTTP unless it is told not to, whether or not the plugin uses it.
fn import_help(imports: &[String]) -> &'static str {
    if imports.iter().any(|import| import.starts_with("wasi:http/")) {
        "; a plugin has no network. With componentize-js, disable `http` and `fetch-event`, \
         as in `jco componentize --disable http fetch-event`"
    } else {
        ""
    }
}

pub(crate) fn malformed(what: impl Into<String>) -> PluginError {
    PluginError::Malformed(what.into())
}
