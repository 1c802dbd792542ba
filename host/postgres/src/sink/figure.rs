//! Single rows of an output's table, found by the text of their values.

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::{Type, Zone};
use sqlx::{AssertSqlSafe, PgConnection};

use super::{Extent, Table};
use crate::{Result, sql};

/// A column's name, and its value as PostgreSQL writes it.
pub type Cell = (String, Option<String>);

/// A row as it was before a repair changed or removed it.
#[derive(Clone, Debug)]
pub struct ReplacedRow {
    pub replaced_at: DateTime<Utc>,
    pub run: i64,
    pub cause: String,
    pub row: Vec<Cell>,
}

/// Each method panics if a cell names a column that the table does not have.
impl Table {
    /// Up to `limit` rows that have the values.
    pub async fn rows_with(
        &self,
        connection: &mut PgConnection,
        values: &[Cell],
        limit: u32,
    ) -> Result<Vec<Vec<Cell>>> {
        let question =
            format!("select {} from {} as t where {} limit {limit}", self.texts(), self.name, self.has_values(values));
        let found: Vec<Vec<Option<String>>> =
            sqlx::query_scalar(AssertSqlSafe(question)).persistent(false).fetch_all(connection).await?;
        Ok(found.into_iter().map(|texts| self.named(texts)).collect())
    }

    /// The values as the table would write them.
    pub async fn spelt(&self, connection: &mut PgConnection, values: &[Cell]) -> Result<Vec<Cell>> {
        let texts = values.iter().map(|cell| format!("{}::text", self.typed(cell))).join(", ");
        let question = format!("select array[{texts}]::text[]");
        let texts: Vec<Option<String>> =
            sqlx::query_scalar(AssertSqlSafe(question)).persistent(false).fetch_one(connection).await?;
        Ok(values.iter().map(|(name, _)| name.clone()).zip(texts).collect())
    }

    /// The instant that a value of a time column stands for, unless it is null or infinite.
    pub async fn instant_of(
        &self,
        connection: &mut PgConnection,
        cell: &Cell,
        zone: Zone,
    ) -> Result<Option<DateTime<Utc>>> {
        let ty = &self.columns[self.index_of(&cell.0)].sql_type.ty;
        if !matches!(ty, Type::Timestamp | Type::Timestamptz | Type::Date) {
            return Ok(None);
        }
        let value = self.typed(cell);
        let question = format!("select case when isfinite({value}) then {} end", sql::instant(&value, ty, zone));
        Ok(sqlx::query_scalar(AssertSqlSafe(question)).persistent(false).fetch_one(connection).await?)
    }

    /// Whether a row with the values is one that an extent leaves out or protects.
    pub async fn is_spared(&self, connection: &mut PgConnection, values: &[Cell], extent: &Extent) -> Result<bool> {
        let question = format!(
            "select exists (select 1 from {} as t where {} and (({}) is not true or {}))",
            self.name,
            self.has_values(values),
            self.within(extent),
            self.is_sealed(extent),
        );
        Ok(sqlx::query_scalar(AssertSqlSafe(question)).persistent(false).fetch_one(connection).await?)
    }

    /// Whether a row with the values is marked in the column for rows that have gone, if the table has that.
    pub async fn is_marked_gone(&self, connection: &mut PgConnection, values: &[Cell], gone: &str) -> Result<bool> {
        if self.all_columns.iter().all(|name| name != gone) {
            return Ok(false);
        }
        let question = format!(
            "select exists (select 1 from {} as t where {} and t.{} is not null)",
            self.name,
            self.has_values(values),
            sql::name(gone),
        );
        Ok(sqlx::query_scalar(AssertSqlSafe(question)).persistent(false).fetch_one(connection).await?)
    }

    /// What repairs have kept of the rows with the values, newest first.
    pub async fn replaced_rows(&self, connection: &mut PgConnection, values: &[Cell]) -> Result<Vec<ReplacedRow>> {
        let columns = self.columns.iter().map(|it| format!("{} {}", sql::name(&it.name), it.sql_type.name)).join(", ");
        let question = format!(
            "select coalesce(run.finished_at, run.started_at), run.id, repair.cause, {}
             from millrace.repairs repair join millrace.runs run on run.id = repair.run_id
             join millrace.replaced_rows kept on kept.repair_id = repair.id
             cross join jsonb_to_record(kept.data) as t ({columns})
             where repair.table_name = $1 and {} order by repair.id desc",
            self.texts(),
            self.has_values(values),
        );
        type Found = (DateTime<Utc>, i64, String, Vec<Option<String>>);
        let found: Vec<Found> =
            sqlx::query_as(AssertSqlSafe(question)).bind(&self.name).persistent(false).fetch_all(connection).await?;
        let replaced =
            |(replaced_at, run, cause, texts): Found| ReplacedRow { replaced_at, run, cause, row: self.named(texts) };
        Ok(found.into_iter().map(replaced).collect())
    }

    fn has_values(&self, values: &[Cell]) -> String {
        sql::all(values.iter().map(|(name, value)| {
            let index = self.index_of(name);
            let column = self.column("t", index);
            let sql_type = &self.columns[index].sql_type;
            let blank_is_null = self.key.iter().flatten().any(|part| part.column == index && part.blank_is_null);
            match value.as_deref() {
                None | Some("") if blank_is_null => format!("coalesce({column}, '') = ''"),
                None => format!("{column} is null"),
                Some(value) if sql_type.ty == Type::Json && !sql_type.jsonb => {
                    format!("{column}::text = {}", sql::literal(value))
                }
                Some(value) => format!("{column} = {}", sql::literal(value)),
            }
        }))
    }

    fn typed(&self, (name, value): &Cell) -> String {
        let value = value.as_deref().map_or("null".to_owned(), sql::literal);
        format!("({value}::{})", self.columns[self.index_of(name)].sql_type.name)
    }

    fn index_of(&self, name: &str) -> usize {
        self.columns.iter().position(|column| column.name == name).expect("the caller has checked the name")
    }

    fn texts(&self) -> String {
        let texts = (0..self.columns.len()).map(|index| format!("{}::text", self.column("t", index))).join(", ");
        format!("array[{texts}]::text[]")
    }

    fn named(&self, texts: Vec<Option<String>>) -> Vec<Cell> {
        self.columns.iter().map(|column| column.name.clone()).zip(texts).collect()
    }
}
