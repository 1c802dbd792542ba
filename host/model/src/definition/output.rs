//! Where a pipeline's rows go.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FilesOutput, KafkaOutput, Step};
use crate::{Grain, MergeRule};

/// More steps, then a table, files or a Kafka topic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// The table, named as in SQL. It is created, with its schema, if it is missing. An output that feeds
    /// another needs none of `table`, `files` and `kafka`.
    #[serde(default)]
    pub table: Option<String>,
    /// Files to write, in place of a table.
    #[serde(default)]
    pub files: Option<FilesOutput>,
    /// A topic to send the rows to, in place of a table.
    #[serde(default)]
    pub kafka: Option<KafkaOutput>,
    /// Another output of the pipeline, whose partial result feeds this one. Default: the pipeline's steps.
    #[serde(default)]
    pub from: Option<String>,
    /// This output's own steps. Only the last may be an aggregator.
    #[serde(default)]
    pub steps: Vec<Step>,
    /// The columns to store, each `name` or `name as other`. Default: all.
    #[serde(default)]
    pub columns: Option<Vec<Selection>>,
    /// The columns that identify a stored row, unless an aggregator says. With none, rows are appended.
    #[serde(default)]
    pub key: Vec<String>,
    /// Text columns of the key in which null and `''` are one value, for a table that Millrace creates.
    /// An existing table says so by `coalesce(column, '')` in its unique index.
    #[serde(default)]
    pub blank_is_null: Vec<String>,
    /// How each other column combines when keys are equal, unless an aggregator says. Default: `last`.
    #[serde(default)]
    pub merge: IndexMap<String, MergeRule>,
    /// The stored column that says when a row happened, unless an aggregator says.
    #[serde(default)]
    pub time: Option<String>,
    /// The length of the buckets in `time`. Default: it holds the source's times as they are.
    #[serde(default)]
    pub grain: Option<Grain>,
    /// The stored column that says how old a row is for retention, such as when it was last seen. Default: `time`.
    #[serde(default)]
    pub retain_by: Option<String>,
    /// Where rows combine all times, the stored column that has the earliest of them, or its day. A purge then seals only
    /// the rows that count purged ones. Every merge rule must be one that takes a row twice, such as `min`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earliest: Option<String>,
    /// In mode `full` or `changes`, a timestamptz column that is set when a row has gone from the source, and cleared
    /// if it comes back. Default: the row is deleted.
    #[serde(default)]
    pub gone: Option<String>,
    /// On Citus, the stored column by which the table is distributed when it is created. It must be in the key, and
    /// never null.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub distribute_by: Option<String>,
    /// Takes over a table or folder that is already filled, as `run --adopt` does. A topic is sent only later rows.
    #[serde(default)]
    pub adopt: bool,
}

impl Output {
    /// Where its rows go, unless it only feeds others: its table as it is written, `folder PATH` or `topic NAME`.
    pub fn target(&self) -> Option<String> {
        let exported = || self.files.as_ref().map(FilesOutput::label).or(self.kafka.as_ref().map(KafkaOutput::label));
        self.table.clone().or_else(exported)
    }
}

/// A column, as `name` or `name as other`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Selection(pub String);

impl Selection {
    /// The name of the column that is taken.
    pub fn source(&self) -> &str {
        self.parts().0
    }

    /// The name that it is given.
    pub fn name(&self) -> &str {
        self.parts().1
    }

    fn parts(&self) -> (&str, &str) {
        match self.0.to_ascii_lowercase().rfind(" as ") {
            Some(at) => (self.0[..at].trim(), self.0[at + " as ".len()..].trim()),
            None => (self.0.trim(), self.0.trim()),
        }
    }
}
