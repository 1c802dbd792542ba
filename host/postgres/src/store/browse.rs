//! Pages of an output's table, for people to look at.

use itertools::Itertools;
use sqlx::AssertSqlSafe;

use super::{Outputs, StoredOutput};
use crate::{Result, TextRows, sql};

/// Keeps a page small, whatever the table holds.
const MAX_CELL_CHARS: usize = 2000;

impl Outputs<'_> {
    /// Rows of an output's table, in the order of its unique index or else as stored. Long values are cut.
    pub async fn rows(self, output: &StoredOutput, offset: i64, limit: u32) -> Result<TextRows> {
        let table = &output.registration.sink;
        let mut connection = self.connection().await?;
        let columns: Vec<(String, Option<i32>)> = sqlx::query_as(
            "select attname::text,
                    (select array_position(indkey::int2[], attnum) from pg_index
                     where indrelid = attrelid and indisunique order by indisprimary desc, indexrelid limit 1)
             from pg_attribute where attrelid = to_regclass($1) and attnum > 0 and not attisdropped order by attnum",
        )
        .bind(table)
        .fetch_all(&mut *connection)
        .await?;
        let cells = columns.iter().map(|(name, _)| format!("left(t.{}::text, {MAX_CELL_CHARS})", sql::name(name)));
        let key = columns.iter().filter(|(_, place)| place.is_some()).sorted_by_key(|(_, place)| place);
        let order = match key.map(|(name, _)| format!("t.{}", sql::name(name))).join(", ") {
            key if key.is_empty() => key,
            key => format!("order by {key}"),
        };
        let select =
            format!("select array[{}]::text[] from {table} t {order} offset $1 limit $2", { cells }.join(", "));
        let found = sqlx::query_scalar(AssertSqlSafe(select)).bind(offset).bind(i64::from(limit)).persistent(false);
        let rows = found.fetch_all(&mut *connection).await?;
        Ok(TextRows { columns: columns.into_iter().map(|(name, _)| name).collect(), rows, rows_affected: 0 })
    }
}
