//! What is stored for source rows that have changed, where a table mirrors its source.

use itertools::Itertools;
use sqlx::AssertSqlSafe;

use super::{Extent, Table};
use crate::{Result, Session, sql};

/// Some source rows, and how to find what a table stores for them.
pub struct Replaced {
    /// The stored name of each column of the identity.
    pub columns: Vec<String>,
    /// Each the text of its columns.
    pub identities: Vec<Vec<String>>,
    /// The column that marks a row as removed, in place of deleting it.
    pub gone: Option<String>,
}

impl Table {
    /// Removes or flags the rows of `t` that are stored for the source rows, and meet `condition`.
    pub(super) async fn remove(&self, session: &mut Session, rows: &Replaced, condition: &str) -> Result<u64> {
        let (table, listed) = (&self.name, self.stored_for(rows));
        let statement = match rows.gone.as_deref().map(sql::name) {
            Some(gone) => {
                format!("update {table} as t set {gone} = now() where {listed} and {condition} and t.{gone} is null")
            }
            None => format!("delete from {table} as t where {listed} and {condition}"),
        };
        Ok(sqlx::query(AssertSqlSafe(statement)).persistent(false).execute(&mut **session).await?.rows_affected())
    }

    /// Makes this table, which was rebuilt aside, agree with the live one about an extent, or about some source
    /// rows in it. A comparison then passes over them.
    pub async fn concede(
        &self,
        session: &mut Session,
        live: &Table,
        extent: &Extent,
        rows: Option<&Replaced>,
    ) -> Result<()> {
        let which = sql::all(rows.map(|rows| live.stored_for(rows)).into_iter().chain([live.within(extent)]));
        let gone = extent.gone.iter().filter(|name| live.all_columns.contains(name));
        let present = sql::all(gone.map(|name| format!("t.{} is null", sql::name(name))));
        let (rebuilt, columns) = (&self.name, live.column_list());
        let statements = format!(
            "delete from {rebuilt} as t where {which};
             insert into {rebuilt} ({columns}) select {columns} from {} as t where {which} and {present}
             on conflict do nothing",
            live.name
        );
        session.run(statements).await.map(drop)
    }

    /// The condition for rows of `t` that are stored for the source rows.
    fn stored_for(&self, rows: &Replaced) -> String {
        let parts = rows.columns.iter().enumerate().filter_map(|(place, name)| {
            let part = self.key.iter().flatten().find(|part| self.columns[part.column].name == *name)?;
            let values = sql::text_array(rows.identities.iter().map(|identity| identity[place].as_str()));
            let stored = part.expression(self.undomained(part.column, &self.column("t", part.column)));
            Some((stored, format!("{values}::{}[]", self.columns[part.column].sql_type.name)))
        });
        let (stored, values): (Vec<_>, Vec<_>) = parts.unzip();
        format!("({}) in (select * from unnest({}))", stored.iter().join(", "), values.iter().join(", "))
    }
}
