//! Reads and checks project files, and ties each problem to its line.
//!
//! ```text
//! text --parse--> tree --extend--> tree --conform--> tree --serde--> Project --validate
//!                 with lines       over the preset   fits the schema
//! ```
//!
//! Each stage repairs what it reports, so that the next can still run and one attempt shows every problem.

mod conform;
mod exports;
mod lists;
mod load;
mod parse;
#[cfg(test)]
mod reference;
mod report;
mod shape;
#[cfg(test)]
mod tests;
mod tree;
mod validate;

pub use load::{Input, Loaded, MAX_FILE_BYTES, Preset, load, pipeline_from_json};
pub use report::{Diagnostic, Locator, Report, Severity};
pub use validate::{validate, validate_name, validate_order, validate_project};
