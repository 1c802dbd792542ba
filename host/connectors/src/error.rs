//! Why a folder or a topic did not do as it was asked.

use opendal::ErrorKind;

/// Holds no secret, and does not name the folder or topic, which the caller knows better by what name to call.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct DeliveryError {
    pub message: String,
    /// Whether trying again may succeed, with nothing changed by a person.
    pub passing: bool,
}

impl DeliveryError {
    pub(crate) fn lasting(message: impl ToString) -> Self {
        Self { message: message.to_string(), passing: false }
    }

    pub(crate) fn passing(message: impl ToString) -> Self {
        Self { message: message.to_string(), passing: true }
    }
}

/// Leaves out the context, which repeats whole requests and responses.
impl From<opendal::Error> for DeliveryError {
    fn from(error: opendal::Error) -> Self {
        let causes = std::iter::successors(std::error::Error::source(&error), |cause| cause.source());
        let cause = causes.last().map(|cause| format!(": {cause}")).unwrap_or_default();
        let passing = !error.is_permanent() && matches!(error.kind(), ErrorKind::Unexpected | ErrorKind::RateLimited);
        Self { message: format!("{}{cause}", error.message()), passing }
    }
}

impl From<std::io::Error> for DeliveryError {
    fn from(error: std::io::Error) -> Self {
        Self::lasting(error)
    }
}
