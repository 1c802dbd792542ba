//! What is stored for source rows that have changed, where a table mirrors its source.

use std::collections::BTreeSet;

use itertools::Itertools;
use sqlx::AssertSqlSafe;

use super::{Extent, KeyPart, Table, merge::NullPattern, update::Matched};
use crate::{Result, Transaction, sql};

/// Some source rows, and how to find what a table stores for them.
pub struct Replaced {
    /// The stored name of each column of the identity.
    pub columns: Vec<String>,
    /// Each the text of its columns.
    pub identities: Vec<Vec<String>>,
}

/// The source rows that one load replaces. A temporary table lists them, in some parts of the key.
pub(super) struct Replacing {
    pub listed_in: String,
    pub parts: Vec<KeyPart>,
    pub nulls: BTreeSet<NullPattern>,
    pub gone: Option<String>,
}

impl Replacing {
    /// Lists more rows, given the text of each part's values.
    pub async fn add(&mut self, tx: &mut Transaction, table: &Table, values: Vec<Vec<Option<String>>>) -> Result<()> {
        let rows = values.first().map_or(0, Vec::len);
        let nulls = |row: usize| {
            self.parts.iter().zip(&values).map(|(part, values)| !part.blank_is_null && values[row].is_none()).collect()
        };
        self.nulls.extend((0..rows).map(nulls));
        let parts = || self.parts.iter().enumerate();
        let mut insert = sqlx::query(AssertSqlSafe(format!(
            "insert into {} ({}) select {} from unnest({}) as k ({})",
            self.listed_in,
            parts().map(|(_, part)| sql::name(&table.columns[part.column].name)).join(", "),
            parts().map(|(number, part)| format!("part{number}::{}", table.staged_type(part.column))).join(", "),
            parts().map(|(number, _)| format!("${}::text[]", number + 1)).join(", "),
            parts().map(|(number, _)| format!("part{number}")).join(", "),
        )));
        for values in values {
            insert = insert.bind(values);
        }
        Ok(insert.persistent(false).execute(&mut **tx).await.map(drop)?)
    }

    /// Removes or flags the rows of `t` that are stored for the source rows, and meet `condition`.
    pub async fn remove(&self, tx: &mut Transaction, table: &Table, condition: &str) -> Result<u64> {
        let parts = &self.parts;
        let found =
            |nulls| format!("{} and {} and {condition}", table.has_nulls_in(parts, nulls), table.same_in(parts, nulls));
        let rows = Matched {
            others: format!("{} as s", table.joinable(&self.listed_in)),
            conditions: self.nulls.iter().map(found).collect(),
        };
        table.remove(tx, rows, self.gone.as_deref()).await
    }
}

impl Table {
    /// Makes this table, which was rebuilt aside, agree with the live one about an extent, or about some source
    /// rows in it. A comparison then passes over them.
    pub async fn copy_from_live(
        &self,
        tx: &mut Transaction,
        live: &Table,
        extent: &Extent,
        rows: Option<&Replaced>,
    ) -> Result<()> {
        let which = sql::all(rows.map(|rows| live.stored_for(rows)).into_iter().chain([live.within(extent)]));
        let gone = extent.gone.iter().filter(|name| live.all_columns.contains(name));
        let present = sql::all(gone.map(|name| format!("t.{} is null", sql::name(name))));
        if live.takes_long_keys(tx).await? {
            self.allow_long_keys(tx).await?;
        }
        let rebuilt = &self.name;
        let columns = live.column_list();
        self.remove(tx, Matched::all_where(which.clone()), None).await?;
        let statements = format!(
            "insert into {rebuilt} ({columns}) select {columns} from {} as t where {which} and {present}
             on conflict do nothing",
            live.name
        );
        tx.run(statements).await.map(drop)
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
