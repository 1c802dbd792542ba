//! Which output has a claim on which table.

use std::{collections::BTreeSet, fmt};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, types::Json};

use super::Store;
use crate::{Result, source::Position, sql::TableName};

/// An output that has a claim on its table. Without one it may only start on a table that is empty.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct StoredOutput {
    pub id: i64,
    pub pipeline: String,
    pub name: String,
    #[sqlx(flatten)]
    pub claim: Claim,
    /// Where a new tenant starts, if the output adopted rows that must not be counted again.
    pub adopted_at: Option<Position>,
    /// Whether its claim is on a folder or a topic, which is taken to exist.
    pub is_export: bool,
    pub table_exists: bool,
    /// Whether its runs have rebuilt, so that its checkpoints have passed rows that may come again.
    pub is_rebuilt_by_runs: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, sqlx::FromRow)]
pub struct Claim {
    /// With its schema, and quoted where needed.
    pub table_name: String,
    /// Whether Millrace created the table, and so may add columns to it.
    pub created: bool,
    /// What the output's checkpoints are positions in. Empty until it has any.
    pub basis: String,
    /// The format of the columns that its plugin merges.
    pub state_format: String,
    /// None for an export, and until the output has run.
    #[sqlx(json(nullable))]
    pub key: Option<RowKey>,
}

/// How the rows of a table are told apart.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowKey {
    Unkeyed,
    Columns(BTreeSet<String>),
}

impl fmt::Display for RowKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unkeyed => f.write_str("rows with no key"),
            Self::Columns(columns) if columns.is_empty() => f.write_str("one row in all"),
            Self::Columns(columns) => write!(f, "a row for each ({})", columns.iter().format(", ")),
        }
    }
}

impl StoredOutput {
    /// Whether its claim is on the table that a definition names, in any schema if that names none.
    pub fn is_on(&self, table: &str) -> bool {
        if self.is_export {
            return self.claim.table_name == table;
        }
        let both = TableName::parse(table).ok().zip(TableName::parse(&self.claim.table_name).ok());
        both.is_some_and(|(named, claimed)| {
            named.table == claimed.table && (named.schema.is_none() || named.schema == claimed.schema)
        })
    }
}

impl Store {
    pub async fn outputs(&self) -> Result<Vec<StoredOutput>> {
        self.outputs_in(&mut *self.connection().await?).await
    }

    pub async fn outputs_in(&self, tx: &mut PgConnection) -> Result<Vec<StoredOutput>> {
        let found = sqlx::query_as(
            "select *, case when is_export then true else to_regclass(table_name) is not null end as table_exists,
                    exists (select from millrace.checkpoints where output_id = o.id and generation is null and shared)
                        as is_rebuilt_by_runs
             from millrace.outputs o where project = $1 order by id",
        );
        Ok(found.bind(self.project()).fetch_all(tx).await?)
    }

    pub async fn put_claim(&self, tx: &mut PgConnection, pipeline: &str, output: &str, claim: &Claim) -> Result<i64> {
        let stored = sqlx::query_scalar(
            "insert into millrace.outputs (project, pipeline, name, table_name, created, basis, state_format, key)
             values ($1, $2, $3, $4, $5, $6, $7, $8)
             on conflict (project, pipeline, name) do update
             set (table_name, created, basis, state_format, key) = ($4, $5, $6, $7, $8) returning id",
        );
        let stored =
            stored.bind(self.project()).bind(pipeline).bind(output).bind(&claim.table_name).bind(claim.created);
        Ok(stored.bind(&claim.basis).bind(&claim.state_format).bind(claim.key.as_ref().map(Json)).fetch_one(tx).await?)
    }

    pub async fn set_adopted_at(&self, tx: &mut PgConnection, output: i64, position: Option<Position>) -> Result<()> {
        let update = sqlx::query("update millrace.outputs set adopted_at = $2 where id = $1");
        Ok(update.bind(output).bind(position).execute(tx).await.map(drop)?)
    }

    /// Notes that the table's rows may count any source row up to a position, though the output has not read it.
    pub async fn set_adopted_through(&self, tx: &mut PgConnection, output: i64, position: Position) -> Result<()> {
        let update = sqlx::query("update millrace.outputs set adopted_through = $2 where id = $1");
        Ok(update.bind(output).bind(position).execute(tx).await.map(drop)?)
    }

    /// Forgets outputs, with their checkpoints and ledgers.
    pub async fn remove_outputs(&self, tx: &mut PgConnection, ids: &[i64]) -> Result<()> {
        Ok(sqlx::query("delete from millrace.outputs where id = any($1)").bind(ids).execute(tx).await.map(drop)?)
    }

    /// The other projects that write a table.
    pub async fn other_writers(&self, table_name: &str) -> Result<Vec<String>> {
        let found =
            sqlx::query_scalar("select distinct project from millrace.outputs where table_name = $2 and project <> $1");
        Ok(found.bind(self.project()).bind(table_name).fetch_all(&mut *self.connection().await?).await?)
    }
}
