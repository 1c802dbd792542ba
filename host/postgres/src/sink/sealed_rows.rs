//! Stored rows that count source rows which have gone, in a table whose other rows are recomputed.

use itertools::Itertools;
use millrace_model::MergeRule;
use sqlx::AssertSqlSafe;

use super::{
    Extent, Table,
    update::{Assignment, Matched},
};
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
        // The stored row is `s` here, and the earlier of the two.
        let assignment = |index: usize| {
            let value = match self.rules[index] {
                Some(MergeRule::First) => self.column("s", index),
                Some(MergeRule::Last | MergeRule::Plugin) => self.column("t", index),
                _ => self.merged(index)?,
            };
            Some(Assignment { column: self.columns[index].name.clone(), value })
        };
        let sealed = format!("{} and {}", self.within(extent), self.is_sealed(extent));
        let others = format!("(select * from {} as t where {sealed}) as s", self.name);
        rebuilt.analyze(tx).await?;
        let rows = Matched { others, conditions: vec![self.has_same_identity()] };
        rebuilt.update(tx, rows, &(0..self.columns.len()).filter_map(assignment).collect_vec()).await
    }

    /// Whether there is a sealed row whose key no rebuilt one has.
    pub async fn has_unmatched_sealed(&self, tx: &mut Transaction, rebuilt: &Table, extent: &Extent) -> Result<bool> {
        tx.run(format!("analyze {}", rebuilt.name)).await?;
        let question = format!(
            "select count(*) > 0 from {} as t where {} and {} and not exists (select 1 from {} as s where {})",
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
