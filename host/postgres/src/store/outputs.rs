//! Which output is registered as a writer of which table, folder or topic.

use std::{collections::BTreeSet, fmt};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, types::Json};

use super::Outputs;
use crate::{Result, Transaction, source::Position, sql::TableName};

/// A registered output. Any other may only start on a table that is empty.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct StoredOutput {
    pub id: i64,
    pub pipeline: String,
    pub name: String,
    #[sqlx(flatten)]
    pub registration: Registration,
    /// Where a new tenant starts, if the output adopted rows that must not be counted again.
    pub adopted_at: Option<Position>,
    /// Whether its sink is a folder or a topic, which is taken to exist.
    pub is_export: bool,
    pub table_exists: bool,
    /// Whether its runs have rebuilt, so that its checkpoints have passed rows that may come again.
    pub is_recomputed_by_runs: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, sqlx::FromRow)]
pub struct Registration {
    /// A table with its schema, and quoted where needed; or `folder PATH`, or `topic NAME`.
    #[sqlx(rename = "table_name")]
    pub sink: String,
    /// Whether Millrace created the table, and so may add columns to it.
    pub created: bool,
    #[sqlx(rename = "basis", try_from = "String")]
    pub terms: Terms,
    /// The format of the columns that its plugin merges.
    pub state_format: String,
    /// None for an export, and until the output has run.
    #[sqlx(json(nullable))]
    pub key: Option<RowKey>,
}

/// What an output's checkpoints mean.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Terms {
    /// It has none yet. The table was empty when another of its writers began.
    Reserved,
    /// It has none yet. The sink has rows, and the first reset has not finished.
    AwaitsReset,
    /// They are positions in this source.
    Reads(SourceSignature),
}

/// Identifies a source with its cursor, tenant and identity. Its form is stored, and so must stay.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceSignature(String);

const AWAITS_RESET: &str = "an unfinished reset";

impl From<String> for Terms {
    fn from(stored: String) -> Self {
        match stored.as_str() {
            "" => Self::Reserved,
            AWAITS_RESET => Self::AwaitsReset,
            _ => Self::Reads(SourceSignature(stored)),
        }
    }
}

impl Terms {
    fn as_stored(&self) -> &str {
        match self {
            Self::Reserved => "",
            Self::AwaitsReset => AWAITS_RESET,
            Self::Reads(SourceSignature(signature)) => signature,
        }
    }
}

impl SourceSignature {
    pub fn new(label: &str, columns: &str) -> Self {
        Self(format!("{label}, {columns}"))
    }
}

impl fmt::Display for SourceSignature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Registration {
    pub fn reads(&self, source: &SourceSignature) -> bool {
        matches!(&self.terms, Terms::Reads(read) if read == source)
    }

    pub fn reads_table(&self, table: &str) -> bool {
        matches!(&self.terms, Terms::Reads(read) if read.0.starts_with(&format!("table `{table}`")))
    }

    /// For a sink that holds state in a further format.
    pub fn with_format(&self, format: &str) -> Self {
        Self { state_format: self.state_format.lines().chain(format.lines()).unique().join("\n"), ..self.clone() }
    }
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
    pub fn has_run(&self) -> bool {
        self.registration.terms != Terms::Reserved
    }

    /// Whether its sink is the table that a definition names, in any schema if that names none.
    pub fn is_on(&self, table: &str) -> bool {
        if self.is_export {
            return self.registration.sink == table;
        }
        let both = TableName::parse(table).ok().zip(TableName::parse(&self.registration.sink).ok());
        both.is_some_and(|(named, registered)| {
            named.table == registered.table && (named.schema.is_none() || named.schema == registered.schema)
        })
    }
}

impl Outputs<'_> {
    /// Begins a transaction that no other overlaps which registers or creates one of these sinks, or creates the schema
    /// of one. It holds up nobody else, however long it waits for a table.
    pub async fn begin_registration(self, sinks: &[&TableName]) -> Result<Transaction> {
        let mut tx = self.store.begin().await?;
        // A command that freezes has no lease to lose, and would keep every run from these tables.
        tx.run("set local idle_in_transaction_session_timeout = '1min'").await?;
        let lock = sqlx::query(
            "with sink as (
                 select name, coalesce(schema, (select relnamespace::regnamespace::text from pg_class where oid = to_regclass(quote_ident(name))),
                                       current_schema()) as schema
                 from unnest($1::text[], $2::text[]) named (schema, name))
             select pg_advisory_xact_lock(key) from (
                 select hashtextextended(concat_ws('/', 'millrace', 'sink', schema, name), 0) as key from sink
                 union
                 select hashtextextended(concat_ws('/', 'millrace', 'schema', schema), 0) from sink
                 where to_regnamespace(quote_ident(schema)) is null
                 order by 1) keys",
        );
        let (schemas, names): (Vec<_>, Vec<_>) = sinks.iter().map(|sink| (sink.schema.as_deref(), &sink.table)).unzip();
        lock.bind(schemas).bind(names).execute(&mut *tx).await?;
        Ok(tx)
    }

    pub async fn list(self) -> Result<Vec<StoredOutput>> {
        self.list_in(&mut *self.connection().await?).await
    }

    pub async fn list_in(self, connection: &mut PgConnection) -> Result<Vec<StoredOutput>> {
        let found = sqlx::query_as(
            "select *, case when is_export then true else to_regclass(table_name) is not null end as table_exists,
                    exists (select from millrace.checkpoints where output_id = o.id and generation is null and shared)
                        as is_recomputed_by_runs
             from millrace.outputs o where project = $1 order by id",
        );
        Ok(found.bind(self.project()).fetch_all(connection).await?)
    }

    pub async fn register(
        self,
        tx: &mut Transaction,
        pipeline: &str,
        output: &str,
        registration: &Registration,
    ) -> Result<i64> {
        let stored = sqlx::query_scalar(
            "insert into millrace.outputs (project, pipeline, name, table_name, created, basis, state_format, key)
             values ($1, $2, $3, $4, $5, $6, $7, $8)
             on conflict (project, pipeline, name) do update
             set (table_name, created, basis, state_format, key) = ($4, $5, $6, $7, $8) returning id",
        );
        let stored =
            stored.bind(self.project()).bind(pipeline).bind(output).bind(&registration.sink).bind(registration.created);
        Ok(stored
            .bind(registration.terms.as_stored())
            .bind(&registration.state_format)
            .bind(registration.key.as_ref().map(Json))
            .fetch_one(&mut **tx)
            .await?)
    }

    pub async fn set_adopted_at(self, tx: &mut Transaction, output: i64, position: Option<Position>) -> Result<()> {
        let update = sqlx::query("update millrace.outputs set adopted_at = $2 where id = $1");
        Ok(update.bind(output).bind(position).execute(&mut **tx).await.map(drop)?)
    }

    /// Notes that the table's rows may count any source row up to a position, though the output has not read it.
    pub async fn set_adopted_through(self, tx: &mut Transaction, output: i64, position: Position) -> Result<()> {
        let update = sqlx::query("update millrace.outputs set adopted_through = $2 where id = $1");
        Ok(update.bind(output).bind(position).execute(&mut **tx).await.map(drop)?)
    }

    /// Forgets outputs, with their checkpoints and ledgers.
    pub async fn remove(self, tx: &mut Transaction, ids: &[i64]) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        Ok(sqlx::query("delete from millrace.outputs where id = any($1)")
            .bind(ids)
            .execute(&mut **tx)
            .await
            .map(drop)?)
    }

    /// The other projects that write a table.
    pub async fn other_writers(self, table_name: &str) -> Result<Vec<String>> {
        let found =
            sqlx::query_scalar("select distinct project from millrace.outputs where table_name = $2 and project <> $1");
        Ok(found.bind(self.project()).bind(table_name).fetch_all(&mut *self.connection().await?).await?)
    }

    /// Has outputs read one tenant's rows, or all, again from the first. The caller must hold the pipelines' run locks,
    /// and know that loading a row twice changes nothing.
    pub async fn rewind(self, outputs: &[i64], tenant: Option<&str>) -> Result<()> {
        let rewind = sqlx::query(
            "with rewound as (
                 update millrace.checkpoints set position = null, settled = null, revision = revision + 1
                 where output_id = any($1) and generation is null and ($2::text is null or tenant = $2) returning id)
             delete from millrace.ledger where checkpoint_id in (select id from rewound) and kind <> 'orphan'",
        );
        rewind.bind(outputs).bind(tenant).execute(&mut *self.connection().await?).await?;
        Ok(())
    }
}
