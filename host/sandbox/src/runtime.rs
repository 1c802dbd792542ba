//! All that needs Wasmtime.

mod cache;
mod compiler;
mod exports;
mod features;
mod grant;
mod instance;
mod limiter;
mod log;
mod sandbox;
mod step;
#[cfg(test)]
mod tests;
mod ticker;

pub use compiler::{COMPILE_COMMAND, Compiler, compile_plugin};
pub use log::GuestLog;
pub use sandbox::{MAX_PLUGIN_SIZE, Plugin, Sandbox, SandboxOptions, digest};
pub use step::{FlushAfter, Opening, Step, Usage};
