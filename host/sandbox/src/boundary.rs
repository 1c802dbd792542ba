//! What crosses between host and guest, and the checks on it. Nothing here runs WebAssembly.
//!
//! A guest's records are untrusted: whatever they hold, these functions return an error or well-formed batches
//! of bounded size, and never panic.

mod assemble;
mod decode;
mod encode;
mod grouping;
mod plan;
pub mod records;
mod size;
#[cfg(test)]
pub(crate) mod tests;
mod values;

pub use assemble::Assembler;
pub use decode::decode;
pub use encode::Encoded;
pub use plan::check_plan;
