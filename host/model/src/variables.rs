//! `${NAME}` in definitions.

use std::{collections::BTreeMap, fmt};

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

    /// Replaces each `${NAME}` and `${NAME:-default}`. `$${` stands for `${`; any other `$` stands for itself.
    pub fn expand(&self, text: &str) -> Result<String, VariableError> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            expanded.push_str(before);
            if before.ends_with('$') {
                expanded.push('{');
                rest = after;
                continue;
            }
            let (reference, after) = after.split_once('}').ok_or(VariableError::Unclosed)?;
            let (name, default) = reference.split_once(":-").map_or((reference, None), |(n, d)| (n, Some(d)));
            expanded.push_str(self.get(name).or(default).ok_or_else(|| VariableError::Unset(name.to_owned()))?);
            rest = after;
        }
        Ok(expanded + rest)
    }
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
    }
}
