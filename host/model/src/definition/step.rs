//! A plugin with its settings.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Size, Span, Template};

/// A plugin with its settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// The name of a standard plugin, of one in `[plugins]`, or of one that was uploaded.
    pub plugin: String,
    /// Pins a numbered version. Default: the active one.
    #[serde(default)]
    pub version: Option<u32>,
    /// The plugin's own settings.
    #[serde(default)]
    pub with: serde_json::Map<String, serde_json::Value>,
    /// Small queries whose whole result the plugin is given, by name.
    #[serde(default)]
    pub lookups: IndexMap<String, Lookup>,
    /// What the plugin may use.
    #[serde(default)]
    pub limits: Limits,
}

/// A small query whose whole result a plugin is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    /// The query.
    pub query: String,
    /// The column that gives each row's tenant, so that one tenant's rows affect no other.
    #[serde(default)]
    pub tenant: Option<String>,
    /// The URL of the database to ask. Default: the source's.
    #[serde(default)]
    pub database: Option<Template>,
    /// Whether it is meant that row-level security hides rows of the query from Millrace. Default: that is refused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_row_security: bool,
}

/// What one instance of a plugin may use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Its memory.
    pub memory: Size,
    /// The time of one call.
    pub time: Span,
    /// What one call may return.
    pub output: Size,
    /// What it may yield in all for one batch or one flush.
    pub total_output: Size,
    /// How much of what it prints is kept.
    pub log: Size,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: Size::mib(256),
            time: Span::seconds(10),
            output: Size::mib(64),
            total_output: Size::mib(1024),
            log: Size::kib(64),
        }
    }
}
