//! How long a pipeline's rows are kept.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Schedules;
use crate::{Span, Template};

/// How long raw rows and metrics are kept. Nothing is removed for a tenant that has no period.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    /// How long the source's rows are kept, by their `time`. Default: for ever.
    pub raw: Option<Span>,
    /// How long the outputs' rows are kept. Older source rows are not loaded. Default: for ever.
    pub metrics: Option<Span>,
    /// A query of the source's database that gives tenants periods of their own. Its three columns are the tenant,
    /// the raw period and the metrics period, each period an interval, a number of days, or null for the default.
    pub query: Option<String>,
    /// When `serve` removes what has expired. Default: only when asked.
    pub schedule: Option<Schedules>,
    /// A URL of the source's database that may delete. Default, or if empty: the source's.
    pub database: Option<Template>,
    /// Further tables of the source's database that `raw` applies to, children before parents. An entry for the
    /// source's own table replaces the default.
    pub raw_tables: Vec<ExpiringTable>,
    /// Further tables of the metrics database that `metrics` applies to, in order, after the outputs'. An entry for
    /// an output's table replaces the default.
    pub metrics_tables: Vec<ExpiringTable>,
    /// SQL statements that run last in the metrics database, once for each tenant with a metrics period. `$1` is
    /// the tenant as text, and `$2` its cutoff as timestamptz.
    pub statements: Vec<String>,
}

/// A table whose old rows are removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpiringTable {
    /// The table, named as in SQL.
    pub table: String,
    /// The timestamp or date column that says how old a row is.
    pub time: String,
    /// The column that has the tenant. Default: the name of the source's.
    #[serde(default)]
    pub tenant: Option<String>,
    /// An SQL condition for rows that stay however old they are. A raw table that a pipeline reads through a query
    /// or view needs one, since Millrace cannot tell which rows that needs.
    #[serde(default)]
    pub keep: Option<String>,
}
