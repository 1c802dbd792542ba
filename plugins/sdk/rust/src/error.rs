//! Why a plugin fails.

use std::fmt::{self, Display};

/// A result whose error is a plugin's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The text is for a person.
///
/// `?` turns any standard error into [`Error::Other`], or into [`Error::Settings`] while the plugin opens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The settings, the lookups or the input columns do not suit the plugin.
    Settings(String),
    /// One row of the batch is at fault, so the host can name it or set it aside.
    Row {
        /// Its number in the batch.
        row: usize,
        /// What is wrong with it. This reaches logs, so leave out values that may be private.
        message: String,
    },
    /// Anything else.
    Other(String),
}

impl Error {
    /// An [`Error::Settings`].
    pub fn settings(message: impl Display) -> Self {
        Self::Settings(message.to_string())
    }

    /// An [`Error::Row`].
    pub fn row(row: usize, message: impl Display) -> Self {
        Self::Row { row, message: message.to_string() }
    }

    /// An [`Error::Other`].
    pub fn other(message: impl Display) -> Self {
        Self::Other(message.to_string())
    }

    /// The same error with `place: ` before its text.
    #[must_use]
    pub fn within(mut self, place: impl Display) -> Self {
        let (Self::Settings(message) | Self::Row { message, .. } | Self::Other(message)) = &mut self;
        *message = format!("{place}: {message}");
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Settings(message) | Self::Row { message, .. } | Self::Other(message)) = self;
        f.write_str(message)
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::other(error)
    }
}

/// The end of a message about an unknown name: the closest known one, or else all of them.
pub fn closest(name: &str, known: &[&str]) -> String {
    let name = name.to_lowercase();
    let distances = known.iter().map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), known));
    match distances.min_by_key(|(distance, _)| *distance) {
        None => "there are none".into(),
        Some((distance, best)) if distance <= name.len().div_ceil(2) => format!("the closest is `{best}`"),
        Some(_) => format!("there are `{}`", known.join("`, `")),
    }
}
