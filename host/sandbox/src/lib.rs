//! Runs WebAssembly plugins within limits, and checks all that they return.
//!
//! ```text
//! Sandbox --compile--> Plugin --open--> Step: ( push -> next ... None | flush -> next ... None | merge )*
//! ```
//!
//! Every call blocks, so make it from a thread that may. `docs/security.md` says what is and is not stopped.

pub mod boundary;
mod error;
#[cfg(feature = "runtime")]
mod runtime;
mod text;

pub use error::{CompileError, Limit, PluginError};
#[cfg(feature = "runtime")]
pub use runtime::{
    COMPILE_COMMAND, Compiler, FlushAfter, GuestLog, MAX_PLUGIN_SIZE, Opening, Plugin, Sandbox, SandboxOptions, Step,
    Usage, compile_plugin, digest,
};
