//! `${NAME}` in definitions.

use std::{collections::BTreeMap, fmt, ops::Range};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The environment, as definitions see it. An empty variable counts as unset.
#[derive(Clone, Default)]
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.insert(name.into(), value.into());
    }

    /// Replaces each `${NAME}` and `${NAME:-default}`, where a default may hold further ones. `$${` stands for `${`;
    /// any other `$` stands for itself.
    pub fn expand(&self, text: &str) -> Result<String, VariableError> {
        let mut expanded = String::new();
        // The variables whose defaults we are in, outermost first.
        let mut open = Vec::new();
        for piece in pieces(text)? {
            let is_used = open.last().is_none_or(|default: &OpenDefault| default.is_used);
            match piece {
                Piece::Text(range) if is_used => expanded.push_str(&unescape(&text[range])),
                Piece::Variable(name) if is_used => {
                    let wanted = open.first().map_or(name, |outermost| outermost.name);
                    expanded.push_str(self.get(name).ok_or_else(|| VariableError::Unset(wanted.to_owned()))?);
                }
                Piece::Text(_) | Piece::Variable(_) => {}
                Piece::DefaultOf(name) => {
                    expanded.extend(self.get(name).filter(|_| is_used));
                    open.push(OpenDefault { name, is_used: is_used && self.get(name).is_none() });
                }
                Piece::EndOfDefault => open.truncate(open.len() - 1),
            }
        }
        Ok(expanded)
    }
}

struct OpenDefault<'a> {
    name: &'a str,
    is_used: bool,
}

pub(crate) enum Piece<'a> {
    /// Where text is written out, with any `$${` still in it.
    Text(Range<usize>),
    /// `${NAME}`
    Variable(&'a str),
    /// `${NAME:-`
    DefaultOf(&'a str),
    EndOfDefault,
}

pub(crate) fn pieces(text: &str) -> Result<Vec<Piece<'_>>, VariableError> {
    let mut pieces = Vec::new();
    let mut depth = 0;
    let mut taken = 0;
    for (at, brace) in text.match_indices(['{', '}']) {
        if at < taken {
            continue;
        }
        let before = &text[taken..at];
        if brace == "}" && depth > 0 {
            pieces.extend([Piece::Text(taken..at), Piece::EndOfDefault]);
            depth -= 1;
            taken = at + 1;
        } else if brace == "{" && before.ends_with('$') && !before.ends_with("$$") {
            pieces.push(Piece::Text(taken..at - 1));
            let rest = &text[at + 1..];
            let end = rest.match_indices(['}', ':']).find(|(end, sign)| *sign == "}" || rest[*end..].starts_with(":-"));
            let (end, sign) = end.ok_or(VariableError::Unclosed)?;
            if sign == "}" {
                pieces.push(Piece::Variable(&rest[..end]));
                taken = at + 1 + end + 1;
            } else {
                pieces.push(Piece::DefaultOf(&rest[..end]));
                depth += 1;
                taken = at + 1 + end + 2;
            }
        }
    }
    pieces.push(Piece::Text(taken..text.len()));
    if depth == 0 { Ok(pieces) } else { Err(VariableError::Unclosed) }
}

pub(crate) fn unescape(text: &str) -> String {
    text.replace("$${", "${")
}

impl FromIterator<(String, String)> for Variables {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        Self(pairs.into_iter().collect())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VariableError {
    #[error("the environment variable `{0}` is not set")]
    Unset(String),
    #[error("`${{` is never closed by `}}`; write `$${{` for the characters themselves")]
    Unclosed,
}

/// A URL whose `${NAME}` is read where and when it is used, so that stored definitions hold no secrets.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Template(pub String);

impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Template(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_references_and_leaves_other_dollars() {
        let variables: Variables =
            [("A", "x${B}"), ("EMPTY", "")].map(|(k, v)| (k.into(), v.into())).into_iter().collect();
        assert_eq!(variables.expand("${A}/${EMPTY:-d}/$${A}/^a$").unwrap(), "x${B}/d/${A}/^a$");
        assert_eq!(variables.expand("${B}"), Err(VariableError::Unset("B".into())));
        assert_eq!(variables.expand("${A"), Err(VariableError::Unclosed));
        assert_eq!(variables.expand("${B:-<${C:-${A}}>}}${A:-${B}}").unwrap(), "<x${B}>}x${B}");
        assert_eq!(variables.expand("${B:-${C}}"), Err(VariableError::Unset("B".into())));
        assert_eq!(variables.expand("${B:-${A}"), Err(VariableError::Unclosed));
    }
}
