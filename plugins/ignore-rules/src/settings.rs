//! The step's `with` table.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::literal::Literals;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub rules: Option<Vec<Rule>>,
    pub lookup: Option<Lookup>,
}

/// Either `all`, or `column` and one test.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub column: Option<String>,
    pub matches: Option<String>,
    pub equals: Option<Literals>,
    pub null: Option<bool>,
    pub all: Option<Vec<Rule>>,
    #[serde(default)]
    pub not: bool,
}

/// The maps go from a column of the input to a column of the lookup.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    pub name: String,
    /// The column that names a rule in messages.
    pub id: Option<String>,
    #[serde(default)]
    pub equals: BTreeMap<String, String>,
    #[serde(default)]
    pub matches: BTreeMap<String, String>,
}
