//! Starts, builds, tests and measures plugins. Nothing here needs a database.

mod command;
mod kit;
mod project;
mod scaffold;
mod toolchain;

pub use command::Command;
pub use toolchain::Language;

/// Bad usage or a bad definition, which exits with 2 where a failed build or test exits with 1.
#[derive(Debug)]
pub(crate) struct Usage(pub String);

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// Formats a [`Usage`] error.
macro_rules! usage {
    ($($format:tt)*) => { anyhow::Error::new($crate::Usage(format!($($format)*))) };
}
pub(crate) use usage;
