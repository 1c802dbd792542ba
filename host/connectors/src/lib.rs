//! The places other than PostgreSQL where rows come from and go to.

mod error;
pub mod files;
pub mod folder;
pub mod hive;
pub mod inbox;
pub mod kafka;
pub mod storage;
mod upload;

pub use error::ConnectorError;
pub use upload::finish_aborting_uploads;

/// Has TLS use ring, unless the process has chosen already.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is what the database client uses")]
pub fn choose_cryptography() {
    rustls::crypto::ring::default_provider().install_default().ok();
}
