//! When values are equal, for the types that travel as text but do not compare as it does.

use std::net::IpAddr;

use millrace_plugin::{Column, Error, Result, Setup, Type};

use crate::BEHAVIOUR;

#[derive(Clone, Copy, PartialEq)]
pub enum Equality {
    Plain,
    /// `char(n)`.
    IgnoresPadding,
    /// `citext`.
    IgnoresCase,
    /// `inet` and `cidr`.
    Address,
}

impl Equality {
    pub fn of(setup: &mut Setup, column: &str) -> Result<Self> {
        let equality = match setup.property(column, "type").filter(|_| setup.type_of(column) == Ok(Type::Text)) {
            Some("bpchar") => Self::IgnoresPadding,
            Some("inet" | "cidr") => Self::Address,
            Some(name) if name.ends_with("citext") => Self::IgnoresCase,
            Some("money") => {
                return Err(Error::settings(format_args!(
                    "`{column}` is `money`, whose text depends on the database's locale; cast it to `numeric` in the \
                     source's `computed`"
                )));
            }
            _ => return Ok(Self::Plain),
        };
        // These were compared as text under the same `BEHAVIOUR`, so that only such steps became stale.
        setup.behaviour(&format!("{BEHAVIOUR}, typed equality"));
        Ok(equality)
    }

    /// Bytes that equal entries share, or `None` for a null.
    #[inline(always)]
    pub fn identity<'a>(self, column: &'a Column, entry: usize, scratch: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        if self == Self::Plain {
            return column.identity(entry, scratch);
        }
        *scratch = self.normalize(&String::from_utf8_lossy(column.raw(entry)?)).into_bytes();
        Some(scratch)
    }

    fn normalize(self, text: &str) -> String {
        match self {
            Self::Plain => text.into(),
            Self::IgnoresPadding => text.trim_end_matches(' ').into(),
            Self::IgnoresCase => text.chars().map(|c| c.to_lowercase().next().unwrap_or(c)).collect(),
            Self::Address => {
                let (address, prefix) = text.split_once('/').map_or((text, None), |(it, bits)| (it, Some(bits)));
                address.parse::<IpAddr>().map_or(text.into(), |address| {
                    format!("{address}/{}", prefix.unwrap_or(if address.is_ipv4() { "32" } else { "128" }))
                })
            }
        }
    }
}
