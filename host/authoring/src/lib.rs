//! Starts, builds, tests and measures plugins. Nothing here needs a database.

mod bench;
mod case;
mod check;
mod command;
mod kit;
mod project;
mod report;
mod scaffold;
mod toolchain;

pub use case::write_sample_case;
pub use command::Command;
pub use project::Project as PluginFolder;
pub use toolchain::{Language, component::wrap};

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

/// `1 row`, `8,192 rows`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

pub(crate) fn grouped(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
