//! Stored rows that count source rows which have gone, in a table whose other rows are recomputed.

use itertools::Itertools;
use millrace_model::MergeRule;
use sqlx::AssertSqlSafe;

use super::{Extent, Table};
use crate::{Result, Transaction, sql};

#[derive(Clone, Debug)]
pub struct SealedRows {
    /// They are the rows that this leaves out.
    pub others: Extent,
    /// Whether one takes the values of the rebuilt row with its key.
    pub may_change: bool,
}

impl Table {
    /// The condition for the sealed rows of `t`.
    pub(super) fn is_sealed(&self, extent: &Extent) -> String {
        let sealed = extent.sealed_rows.as_ref().map(|rows| format!("(({}) is not true)", self.within(&rows.others)));
        sealed.unwrap_or_else(|| "false".to_owned())
    }

    /// Merges each sealed row into the rebuilt one with its key, and counts those.
    pub async fn merge_sealed_into(&self, tx: &mut Transaction, rebuilt: &Table, extent: &Extent) -> Result<u64> {
        self.lock(tx).await?;
        let assignment = |index: usize| {
            let value = match self.rules[index] {
                Some(MergeRule::First) => self.column("t", index),
                _ => self.merged(index)?,
            };
            Some(format!("{} = {value}", sql::name(&self.columns[index].name)))
        };
        tx.run(format!(
            "analyze {rebuilt}; update {rebuilt} as s set {} from {} as t where {} and {} and {}",
            (0..self.columns.len()).filter_map(assignment).join(", "),
            self.name,
            self.has_same_identity(),
            self.within(extent),
            self.is_sealed(extent),
            rebuilt = rebuilt.name,
        ))
        .await
    }

    /// Whether there is a sealed row whose key no rebuilt one has.
    pub async fn has_unmatched_sealed(&self, tx: &mut Transaction, rebuilt: &Table, extent: &Extent) -> Result<bool> {
        tx.run(format!("analyze {}", rebuilt.name)).await?;
        let question = format!(
            "select count(*) > 0 from {} as t where {} and {} and not exists (select from {} as s where {})",
            self.name,
            self.within(extent),
            self.is_sealed(extent),
            rebuilt.name,
            self.has_same_identity(),
        );
        Ok(sqlx::query_scalar(AssertSqlSafe(question)).persistent(false).fetch_one(&mut **tx).await?)
    }

    fn has_same_identity(&self) -> String {
        sql::all(self.identity("t").into_iter().zip(self.identity("s")).map(|(t, s)| format!("{t} = {s}")))
    }
}
