//! The types that travel as text or JSON, but do not compare as those do.

use std::rc::Rc;

use millrace_plugin::{Error, Result, Setup};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum SourceType {
    /// It is what it travels as.
    #[default]
    Plain,
    Enum(Labels),
    /// `char(n)`, whose trailing spaces do not count.
    Padded,
    /// `json`, as opposed to `jsonb`.
    Json,
    /// Such as `citext`, `inet` or `money`.
    Other(String),
}

impl SourceType {
    pub fn of(setup: &Setup, column: &str) -> Self {
        match setup.property(column, "type") {
            None => Self::Plain,
            Some("bpchar") => Self::Padded,
            Some("json") => Self::Json,
            Some(name) => match setup.property(column, "labels").and_then(|list| serde_json::from_str(list).ok()) {
                Some(labels) => Self::Enum(Labels(Rc::new(labels))),
                None => Self::Other(name.into()),
            },
        }
    }

    /// Tells later steps that an output column has this type.
    pub fn declare(&self, setup: &mut Setup, column: &str) {
        if let Some(name) = self.name() {
            setup.set_property(column, "type", name);
        }
        if let Self::Enum(labels) = self {
            setup.set_property(column, "labels", &serde_json::to_string(&*labels.0).unwrap_or_default());
        }
    }

    fn name(&self) -> Option<&str> {
        match self {
            Self::Plain => None,
            Self::Enum(_) => Some("enum"),
            Self::Padded => Some("bpchar"),
            Self::Json => Some("json"),
            Self::Other(name) => Some(name),
        }
    }

    /// Fails if equal values can differ in their text.
    pub fn check_grouping(&self) -> Result<()> {
        match self {
            Self::Other(name) if name.ends_with("citext") => Err(Error::settings(
                "which values of `citext` are equal is for the database's locale to say; use `lower(x::text)`, here \
                 or in the source's `computed`",
            )),
            _ => Ok(()),
        }
    }

    /// Fails if values are not in the order of their text.
    pub fn check_order(&self) -> Result<()> {
        if matches!(self, Self::Enum(_) | Self::Other(_)) { Err(self.unknown("order")) } else { Ok(()) }
    }

    pub fn unknown(&self, what: &str) -> Error {
        Error::settings(format_args!(
            "`{}` arrives as text, without its {what}; work that out in the source's `computed`, or write `x::text` \
             if the text is meant",
            self.name().unwrap_or_default()
        ))
    }
}

/// Those of an enum, in its order.
#[derive(Clone, Debug, PartialEq)]
pub struct Labels(pub Rc<Vec<String>>);

impl Labels {
    pub const UNKNOWN: &str = "the enum has no such label";

    pub fn position(&self, label: &[u8]) -> Option<usize> {
        self.0.iter().position(|known| known.as_bytes() == label)
    }
}
