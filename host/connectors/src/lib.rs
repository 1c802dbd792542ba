//! The places other than PostgreSQL where rows come from and go to.

mod error;
pub mod files;
pub mod folder;
pub mod hive;
pub mod inbox;
pub mod kafka;
pub mod storage;
mod upload;

use std::sync::Arc;

pub use error::ConnectorError;
use rustls::crypto::CryptoProvider;
pub use upload::finish_aborting_uploads;

/// Has TLS use ring, unless the process has chosen already.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is what the database client uses")]
pub fn choose_cryptography() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().install_default().ok();
    CryptoProvider::get_default().expect("one was just installed, if there was none").clone()
}
