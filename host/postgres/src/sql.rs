//! The one place where names and values become SQL text.

use std::fmt;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::{Type, Zone};

/// PostgreSQL cuts longer names short, which would make two names one.
pub const MAX_NAME_BYTES: usize = 63;

pub fn name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// For statements that take no parameters, such as COPY.
pub fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

pub fn text_array<'a>(items: impl IntoIterator<Item = &'a str>) -> String {
    let items = items.into_iter().map(|item| format!("\"{}\"", item.replace('\\', "\\\\").replace('"', "\\\"")));
    format!("{}::text[]", literal(&format!("{{{}}}", items.format(","))))
}

/// The condition that a column, of the named type, holds one of the values, which may include null.
pub fn one_of(column: &str, type_name: &str, values: &[Option<String>]) -> String {
    let listed = format!("{column} = any({}::{type_name}[])", text_array(values.iter().flatten().map(String::as_str)));
    if values.contains(&None) { format!("({listed} or {column} is null)") } else { listed }
}

/// An instant as a timestamp or date column would hold it, whose wall clock is in `zone` unless it has its own.
pub fn time(instant: DateTime<Utc>, ty: &Type, zone: Zone) -> String {
    match ty {
        Type::Timestamptz => format!("{}::timestamptz", literal(&instant.to_rfc3339())),
        _ => format!("{}::timestamp", literal(&instant.with_timezone(&zone.0).naive_local().to_string())),
    }
}

/// The instant that a value of such a column stands for.
pub fn instant(value: &str, ty: &Type, zone: Zone) -> String {
    match ty {
        Type::Timestamptz => value.to_owned(),
        _ => format!("({value}::timestamp at time zone {})", literal(zone.0.name())),
    }
}

/// A user's query or expression in brackets, whether it ends in a semicolon or in a comment.
pub fn enclosed(text: &str) -> String {
    format!("({}\n)", text.trim_end_matches(|c: char| c == ';' || c.is_whitespace()))
}

/// All of the conditions; `true` if there are none.
pub fn all(conditions: impl IntoIterator<Item = String>) -> String {
    let joined = conditions.into_iter().join(" and ");
    if joined.is_empty() { "true".to_owned() } else { joined }
}

/// Any of the conditions; `false` if there are none.
pub fn any(conditions: impl IntoIterator<Item = String>) -> String {
    format!("({})", conditions.into_iter().chain(["false".to_owned()]).join(" or "))
}

/// A table's name. Its `Display` is safe in SQL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableName {
    pub schema: Option<String>,
    pub table: String,
}

impl TableName {
    pub(crate) fn is_temporary(&self) -> bool {
        self.schema.as_deref() == Some("pg_temp")
    }

    /// Reads a name as SQL does: plain words are folded to lower case, and quoted ones are not.
    /// A part that SQL would not take without quotes stands for itself.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut parts = Vec::new();
        let mut rest = Some(text.trim());
        while let Some(text) = rest {
            let (part, after) = split_part(text).ok_or_else(|| format!("the quotes in `{text}` do not pair up"))?;
            if part.is_empty() || part.contains('\0') {
                return Err("a table's name has an empty or unreadable part".to_owned());
            }
            if part.len() > MAX_NAME_BYTES {
                return Err(format!("`{part}` is longer than PostgreSQL's limit of {MAX_NAME_BYTES} bytes"));
            }
            parts.push(part);
            rest = after;
        }
        let table = parts.pop().expect("the loop ran once");
        match parts.len() {
            0 | 1 => Ok(Self { schema: parts.pop(), table }),
            _ => Err(format!("`{text}` has more parts than `schema.table`")),
        }
    }
}

/// The first part of a name, and what follows its dot.
fn split_part(text: &str) -> Option<(String, Option<&str>)> {
    let Some(mut rest) = text.strip_prefix('"') else {
        let (part, after) = text.split_once('.').map_or((text, None), |(part, after)| (part, Some(after)));
        let plain = part.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '$');
        return Some((if plain { part.to_ascii_lowercase() } else { part.to_owned() }, after));
    };
    let mut part = String::new();
    loop {
        let (piece, after) = rest.split_once('"')?;
        part.push_str(piece);
        match after.strip_prefix('"') {
            Some(more) => {
                part.push('"');
                rest = more;
            }
            None if after.is_empty() => return Some((part, None)),
            None => return Some((part, Some(after.strip_prefix('.')?))),
        }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.iter().try_for_each(|schema| write!(f, "{}.", name(schema)))?;
        f.write_str(&name(&self.table))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn table_names_are_read_as_in_sql() {
        let read = |text| TableName::parse(text).map(|name| name.to_string());
        assert_eq!(read("Metrics.Daily").unwrap(), r#""metrics"."daily""#);
        assert_eq!(read(r#""A.b"."say ""hi""""#).unwrap(), r#""A.b"."say ""hi""""#);
        assert_eq!(read(r#"m.My "T"; drop"#).unwrap(), r#""m"."My ""T""; drop""#);
        for wrong in ["", "a.", "a.b.c", "\"a", "\"a\"b", &"x".repeat(64)] {
            assert!(read(wrong).is_err(), "{wrong}");
        }
    }
}
