//! Why rows could not be sorted.

use std::{error::Error, io, path::PathBuf};

use millrace_model::{Field, Type};

/// After any of these, rows are missing, and the sorter must be dropped. No message holds a row's values.
#[derive(Debug, thiserror::Error)]
pub enum SortError {
    #[error("the sum in column `{column}` does not fit {}", ty.sql())]
    Overflow { column: String, ty: Type },
    #[error("a value in column `{column}` {problem}")]
    BadValue { column: String, problem: &'static str },
    /// The caller's mistake: a rule that does not suit its column, or a `plugin` rule and no plugin.
    #[error("column `{column}` cannot be merged by its rule")]
    BadRule { column: String },
    /// What [`PluginMerge`](crate::PluginMerge) returned, untouched.
    #[error(transparent)]
    Plugin(Box<dyn Error + Send + Sync>),
    #[error("the plugin's `merge` must return the columns that it was given, with equally many rows")]
    PluginShape,
    #[error("no space is left in `{}` for rows that are being sorted; free some there", dir.display())]
    DiskFull { dir: PathBuf, source: io::Error },
    #[error("cannot keep rows that are being sorted in `{}`", dir.display())]
    Spill { dir: PathBuf, source: io::Error },
}

/// What is wrong with some values, before their column is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    Overflow,
    /// Completes "a value in column `x` ...".
    BadValue(&'static str),
    BadRule,
}

impl Fault {
    pub fn of(self, field: &Field) -> SortError {
        let column = field.name.clone();
        match self {
            Self::Overflow => SortError::Overflow { column, ty: field.ty.clone() },
            Self::BadValue(problem) => SortError::BadValue { column, problem },
            Self::BadRule => SortError::BadRule { column },
        }
    }
}
