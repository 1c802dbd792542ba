//! An output's table, for people to look at.

use itertools::Itertools;
use millrace_model::Zone;
use serde::Deserialize;
use sqlx::{AssertSqlSafe, FromRow, postgres::PgRow};

use super::{Outputs, StoredOutput};
use crate::{Error, Result, Transaction, sql};

/// Keeps a page small, whatever the table holds.
const MAX_CELL_CHARS: usize = 2000;
/// A look at a table takes a connection from the runs for no longer.
const PATIENCE_SECONDS: u32 = 20;

/// The table of an output, as the catalog has it.
pub struct StoredTable {
    /// With its schema, and quoted where needed.
    pub name: String,
    pub columns: Vec<StoredColumn>,
}

#[derive(Clone, sqlx::FromRow)]
pub struct StoredColumn {
    pub name: String,
    pub type_name: String,
    pub is_number: bool,
    place_in_index: Option<i32>,
}

/// What rows must meet.
#[derive(Clone, Debug)]
pub struct Condition {
    pub column: String,
    pub comparison: Comparison,
    /// In the text form of the column's type. A null equals only a null.
    pub value: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    #[default]
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    /// Anywhere in its text, whatever the case.
    Contains,
}

pub struct RowOrder {
    pub column: String,
    pub is_descending: bool,
}

impl Outputs<'_> {
    pub async fn table(self, output: &StoredOutput) -> Result<StoredTable> {
        let name = output.registration.sink.clone();
        let columns = sqlx::query_as(
            "select attname::text as name, format_type(atttypid, null) as type_name,
                    atttypid = any ('{int2,int4,int8,float4,float8,numeric}'::regtype[]) as is_number,
                    (select array_position(indkey::int2[], attnum) from pg_index
                     where indrelid = attrelid and indisunique order by indisprimary desc, indexrelid limit 1) as place_in_index
             from pg_attribute where attrelid = to_regclass($1) and attnum > 0 and not attisdropped order by attnum",
        );
        let columns = columns.bind(&name).fetch_all(&mut *self.connection().await?).await?;
        Ok(StoredTable { name, columns })
    }

    /// In the given order, then in that of the table's unique index or else as stored. Long values are cut.
    pub async fn rows(
        self,
        table: &StoredTable,
        filter: &[Condition],
        order: Option<&RowOrder>,
        offset: i64,
        limit: u32,
    ) -> Result<Vec<Vec<Option<String>>>> {
        let cells =
            table.columns.iter().map(|it| format!("left({}::text, {MAX_CELL_CHARS})", column(&it.name))).join(", ");
        let indexed = table.columns.iter().filter(|it| it.place_in_index.is_some());
        let indexed = indexed.sorted_by_key(|it| it.place_in_index).map(|it| column(&it.name));
        let chosen = order
            .map(|it| format!("{} {} nulls last", column(&it.column), if it.is_descending { "desc" } else { "asc" }));
        let order = match chosen.into_iter().chain(indexed).join(", ") {
            terms if terms.is_empty() => terms,
            terms => format!("order by {terms}"),
        };
        let select = format!(
            "select array[{cells}]::text[] from {} t where {} {order} offset {offset} limit {limit}",
            table.name,
            meeting(filter)
        );
        Ok(self
            .look::<(Vec<Option<String>>,)>(select, Zone::default())
            .await?
            .into_iter()
            .map(|(cells,)| cells)
            .collect())
    }

    /// Stops counting at `limit`.
    pub async fn count_rows(self, table: &StoredTable, filter: &[Condition], limit: i64) -> Result<i64> {
        let rows = format!("select 1 from {} t where {} limit {limit}", table.name, meeting(filter));
        Ok(self.look::<(i64,)>(format!("select count(*) from ({rows}) counted"), Zone::default()).await?[0].0)
    }

    /// Times in it that have no offset are in `zone`.
    pub(super) async fn look<T>(self, select: String, zone: Zone) -> Result<Vec<T>>
    where
        T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        let mut tx = Transaction::begin(self.store.database.companion().await?).await?;
        let zone = sql::literal(zone.0.name());
        tx.run(format!("set transaction read only; set local statement_timeout = '{PATIENCE_SECONDS}s'; set local timezone = {zone}")).await?;
        let found = sqlx::query_as(AssertSqlSafe(select)).persistent(false).fetch_all(&mut *tx).await;
        match found.map_err(Error::from) {
            Ok(found) => tx.commit().await.map(|()| found),
            Err(error) if error.is_cancelled() => Err(Error::Unsuitable(format!(
                "the table did not answer within {PATIENCE_SECONDS} seconds\n  help: ask for fewer rows, by a range or a filter"
            ))),
            Err(error) => Err(error),
        }
    }
}

/// Of the table `t`.
pub(super) fn column(name: &str) -> String {
    format!("t.{}", sql::name(name))
}

pub(super) fn meeting(filter: &[Condition]) -> String {
    sql::all(filter.iter().map(Condition::sql))
}

impl Condition {
    /// The value is a literal with no type, so that PostgreSQL reads it as the column's.
    fn sql(&self) -> String {
        let column = column(&self.column);
        let value = self.value.as_deref().map_or("null".to_owned(), sql::literal);
        match self.comparison {
            Comparison::Eq if self.value.is_none() => format!("{column} is null"),
            Comparison::Eq => format!("{column} = {value}"),
            Comparison::Ne => format!("{column} is distinct from {value}"),
            Comparison::Lt => format!("{column} < {value}"),
            Comparison::Le => format!("{column} <= {value}"),
            Comparison::Gt => format!("{column} > {value}"),
            Comparison::Ge => format!("{column} >= {value}"),
            Comparison::Contains => format!("strpos(lower({column}::text), lower({value})) > 0"),
        }
    }
}
