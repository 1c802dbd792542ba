//! Which output is registered as a writer of which table, folder or topic.

use chrono::{DateTime, Utc};
use std::{collections::BTreeSet, fmt};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, types::Json};

use super::{OutputSchema, Outputs};
use crate::{
    Result, Transaction,
    sink::INPUT_PREFIX,
    source::Position,
    sql::{self, TableName},
};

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
    /// Whether it has taken over rows that have no digests yet.
    pub awaits_digests: bool,
    /// Whether its table had rows when it was last written.
    pub had_rows: bool,
    /// The columns that it last wrote, if that is known.
    pub written: Option<Vec<String>>,
    /// Columns that were added after its first rows, and have not been filled.
    pub unfilled: Vec<String>,
    /// Set if they have been filled from this time on.
    pub unfilled_before: Option<DateTime<Utc>>,
    /// None for an export, and until the output has written rows.
    #[sqlx(json(nullable))]
    pub schema: Option<OutputSchema>,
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

    /// The table of its ordered step's input, if it has such a step.
    pub fn ordered_input(&self) -> Option<&str> {
        Some(self.state_format.as_str()).filter(|format| format.starts_with(INPUT_PREFIX))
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

    pub async fn set_had_rows(self, tx: &mut Transaction, output: i64, had_rows: bool) -> Result<()> {
        let update = sqlx::query("update millrace.outputs set had_rows = $2 where id = $1 and had_rows <> $2");
        Ok(update.bind(output).bind(had_rows).execute(&mut **tx).await.map(drop)?)
    }

    /// Those whose tables had rows, and now have none.
    pub async fn emptied(self, outputs: &[StoredOutput]) -> Result<Vec<i64>> {
        let filled = outputs.iter().filter(|stored| stored.had_rows && stored.table_exists && !stored.is_export);
        let is_empty = |it: &StoredOutput| {
            format!("select {}::int8 where not exists (select 1 from {})", it.id, it.registration.sink)
        };
        let question = filled.map(is_empty).collect::<Vec<_>>().join(" union all ");
        if question.is_empty() {
            return Ok(Vec::new());
        }
        Ok(sqlx::query_scalar(sqlx::AssertSqlSafe(question)).fetch_all(&mut *self.connection().await?).await?)
    }

    /// Whether the input table of any of these outputs' ordered steps has changes that its output lacks.
    pub async fn has_changed_groups(self, outputs: &[&StoredOutput]) -> Result<bool> {
        let inputs = outputs.iter().filter_map(|stored| stored.registration.ordered_input()).collect_vec();
        if inputs.is_empty() {
            return Ok(false);
        }
        let found = sqlx::query_scalar("select exists (select from millrace.changed_groups where input = any($1))");
        Ok(found.bind(inputs).fetch_one(&mut *self.connection().await?).await?)
    }

    /// Drops the input tables of ordered steps that no output with a table has, in any project. A rebuild may be filling
    /// one that is not yet registered, so none goes while there is any.
    pub async fn drop_unused_inputs(self) -> Result<()> {
        let unused = sqlx::query_scalar(
            "select relname::text from pg_class
             where relnamespace = 'millrace'::regnamespace and relkind = 'r' and starts_with(relname::text, $1)
               and pg_has_role(relowner, 'usage') and not exists (select from millrace.rebuilds)
               and not exists (select from millrace.outputs where case when state_format = relname::text collate \"default\"
                                                                       then to_regclass(table_name) is not null end)",
        );
        let mut connection = self.connection().await?;
        let unused: Vec<String> = unused.bind(INPUT_PREFIX).fetch_all(&mut *connection).await?;
        for input in unused {
            let remove = format!(
                "delete from millrace.changed_groups where input = {}; drop table if exists millrace.{}",
                sql::literal(&input),
                sql::name(&input)
            );
            sqlx::raw_sql(sqlx::AssertSqlSafe(remove)).execute(&mut *connection).await?;
        }
        Ok(())
    }

    pub async fn set_awaits_digests(self, tx: &mut Transaction, output: i64, awaits: bool) -> Result<()> {
        let update =
            sqlx::query("update millrace.outputs set awaits_digests = $2 where id = $1 and awaits_digests <> $2");
        Ok(update.bind(output).bind(awaits).execute(&mut **tx).await.map(drop)?)
    }

    /// Whether a pipeline has an output that combines all times, and counts rows that have gone.
    pub async fn has_sealed_totals(self, pipeline: &str) -> Result<bool> {
        let any = sqlx::query_scalar(
            "select exists (select from millrace.outputs o where (project, pipeline) = ($1, $2) and not has_time
                 and (exists (select from millrace.removals where (project, pipeline) = ($1, $2))
                      or exists (select from millrace.seals where output_id = o.id)))",
        );
        Ok(any.bind(self.project()).bind(pipeline).fetch_one(&mut *self.connection().await?).await?)
    }

    pub async fn set_written(
        self,
        tx: &mut Transaction,
        output: i64,
        columns: &[String],
        has_time: bool,
    ) -> Result<()> {
        let update = sqlx::query(
            "update millrace.outputs set (written, has_time) = ($2, $3) where id = $1 and (written, has_time) is distinct from ($2, $3)",
        );
        Ok(update.bind(output).bind(columns).bind(has_time).execute(&mut **tx).await.map(drop)?)
    }

    pub async fn set_unfilled(
        self,
        tx: &mut Transaction,
        output: i64,
        columns: &[String],
        before: Option<DateTime<Utc>>,
    ) -> Result<()> {
        let update = sqlx::query("update millrace.outputs set (unfilled, unfilled_before) = ($2, $3) where id = $1");
        Ok(update.bind(output).bind(columns).bind(before).execute(&mut **tx).await.map(drop)?)
    }

    pub async fn set_adopted_at(self, tx: &mut Transaction, output: i64, position: Option<Position>) -> Result<()> {
        let update = sqlx::query("update millrace.outputs set adopted_at = $2 where id = $1");
        Ok(update.bind(output).bind(position).execute(&mut **tx).await.map(drop)?)
    }

    /// Notes that the table's rows may count any source row up to a position, though the output has not read it.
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
}
