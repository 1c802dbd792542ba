//! Why a folder or a topic did not do as it was asked.

use opendal::ErrorKind;

/// Holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ConnectorError {
    pub message: String,
    /// Whether trying again may succeed, with nothing changed by a person.
    pub is_transient: bool,
}

impl ConnectorError {
    pub(crate) fn lasting(message: impl ToString) -> Self {
        Self { message: message.to_string(), is_transient: false }
    }

    pub(crate) fn transient(message: impl ToString) -> Self {
        Self { message: message.to_string(), is_transient: true }
    }

    /// Puts before the cause what it befell.
    pub fn of(self, what: &str) -> Self {
        Self { message: format!("{what}: {}", self.message), ..self }
    }
}

impl From<opendal::Error> for ConnectorError {
    fn from(error: opendal::Error) -> Self {
        let is_transient =
            !error.is_permanent() && matches!(error.kind(), ErrorKind::Unexpected | ErrorKind::RateLimited);
        Self { message: explain(&error), is_transient }
    }
}

impl From<std::io::Error> for ConnectorError {
    fn from(error: std::io::Error) -> Self {
        Self::lasting(error)
    }
}

/// The cause of a failure, without the library's context, which repeats whole requests and responses.
pub(crate) fn explain(error: &opendal::Error) -> String {
    let first = std::error::Error::source(error);
    let cause = std::iter::successors(first, |cause| cause.source()).last();
    let mut words = match cause {
        Some(cause) => cause.to_string(),
        None if error.message().is_empty() => error.kind().to_string(),
        None => error.message().to_owned(),
    };
    words.truncate(words.floor_char_boundary(400));
    words.split_whitespace().collect::<Vec<_>>().join(" ")
}
