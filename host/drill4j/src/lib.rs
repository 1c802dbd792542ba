//! The Drill4J preset: an ordinary project, and Drill4J's variables, routes and records around it.

mod api;
mod bookkeeping;
mod installation;
mod traps;
mod variables;
mod version;

pub use bookkeeping::Bookkeeping;
pub use installation::Installation;
use millrace_project::Preset;
pub use variables::add_variables;

pub const PRESET: Preset<'static> = Preset { name: "drill4j", toml: include_str!("../drill4j.toml") };

/// A project file that extends the preset.
pub const STARTER: &str = include_str!("../starter.toml");

/// A small Drill4J database of made-up coverage, for the demo.
pub mod sample {
    /// Creates `raw_data` and the empty `metrics` tables.
    pub const SCHEMA: &str = include_str!("../sample/schema.sql");
    /// Defines `raw_data.add_sample_build()`, each call of which adds a build and a run of its tests.
    pub const GENERATOR: &str = include_str!("../sample/generator.sql");
    /// Reports coverage by build and package from the metrics.
    pub const REPORT: &str = include_str!("../sample/report.sql");
}
