//! Why a command failed, and its exit code.

use std::{fmt::Display, process::ExitCode};

use millrace_engine::{DatabaseError, Error};
use millrace_project::Report;

pub struct Failure {
    /// Empty if the command has said all there is to say.
    text: String,
    code: u8,
    /// Set if the project file is at fault.
    report: Option<Box<Report>>,
}

impl Failure {
    /// The work could not be done.
    pub fn failed(message: impl Display) -> Self {
        Self { text: format!("error: {message}"), code: 1, report: None }
    }

    /// The command or a definition is wrong.
    pub fn usage(message: impl Display) -> Self {
        Self { text: format!("error: {message}"), code: 2, report: None }
    }

    /// An exit code for a failure that has been reported already.
    pub fn reported(code: u8) -> Self {
        Self { text: String::new(), code, report: None }
    }

    pub fn message(&self) -> &str {
        self.text.trim_start_matches("error: ").trim_end()
    }

    pub fn into_report(mut self) -> Result<Report, Self> {
        self.report.take().map(|report| *report).ok_or(self)
    }

    /// Prints the message, and gives the exit code.
    pub fn print(self) -> u8 {
        if !self.text.is_empty() {
            eprintln!("{}", self.text.trim_end());
        }
        self.code
    }

    pub fn report(self) -> ExitCode {
        self.print().into()
    }
}

impl From<Report> for Failure {
    fn from(report: Report) -> Self {
        Self { text: report.to_string(), code: 2, report: Some(Box::new(report)) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Definition(_) | Error::NotFound(_) => Self::usage(error),
            other => Self::failed(other),
        }
    }
}

impl From<DatabaseError> for Failure {
    fn from(error: DatabaseError) -> Self {
        Self::failed(error)
    }
}
