//! Reaches a server as libpq would: its URLs and variables, its choice among hosts, its TLS and its ways to sign in.
//!
//! sqlx has only a part of that, and takes no socket from outside. So it connects to a relay within the process,
//! which opens the real connection and then passes bytes on.
//!
//! ```text
//! sqlx --Unix socket--> relay --> dialer: next host --> socket, TLS --> sign in --> right kind of server? shared?
//! ```

mod certificate;
mod dialer;
mod keywords;
mod options;
mod password_file;
mod pooler;
mod relay;
mod sign_in;
mod socket;
mod tls;
mod wire;

use std::io;

pub(crate) use options::{Options, SessionKind};
pub(crate) use relay::Relay;

/// Why no connection came about.
#[derive(Debug, thiserror::Error)]
enum Failure {
    /// The network, or the server's process.
    #[error("{}", crate::error::explain_io(.0))]
    Io(#[from] io::Error),
    /// The server's own answer.
    #[error("{message}")]
    Server { code: String, message: String },
    /// The server is not of the kind that `target_session_attrs` asks for, at least for now.
    #[error("the server is not what `target_session_attrs={0}` asks for")]
    OtherKind(&'static str),
    /// The URL forbids this connection, or Millrace cannot work with it.
    #[error("{0}")]
    Refused(String),
}

impl Failure {
    /// The SQLSTATE of a server that is starting or stopping. A pool waits for such a one.
    const CANNOT_CONNECT_NOW: &str = "57P03";

    /// Whether the next host is tried. As in libpq, a refusal holds for all of them.
    fn concerns_one_host(&self) -> bool {
        match self {
            Self::Io(_) | Self::OtherKind(_) => true,
            Self::Server { code, .. } => code == Self::CANNOT_CONNECT_NOW,
            Self::Refused(_) => false,
        }
    }

    /// The SQLSTATE, by which [`crate::Error::is_transient`] decides.
    fn code(&self) -> &str {
        match self {
            Self::Io(error) if error.kind() == io::ErrorKind::ConnectionRefused => Self::CANNOT_CONNECT_NOW,
            Self::Io(_) | Self::OtherKind(_) => "08001",
            Self::Server { code, .. } => code,
            Self::Refused(_) => "28000",
        }
    }
}
