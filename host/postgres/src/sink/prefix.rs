//! Finds rows that cannot meet a stored one, because no stored key begins as theirs does.
//!
//! New data tends to come under a new build, day or device. Such rows are copied straight into the table, at half
//! the cost of staging and merging them.

use std::ops::Range;

use arrow::{array::make_comparator, compute::SortOptions};
use itertools::Itertools;
use millrace_codec::text;
use millrace_model::Batch;
use sqlx::{AssertSqlSafe, PgConnection};

use super::Table;
use crate::{Result, sql};

/// How many prefixes of one batch are worth looking up.
const MAX_RUNS: usize = 16;

/// The first few parts of a key, as text.
pub(super) type Prefix = Vec<Option<String>>;

impl Table {
    /// Cuts rows that are in key order into runs that share a prefix, as long as gives few runs.
    pub(super) fn runs(&self, batch: &Batch) -> Vec<(Range<usize>, Prefix)> {
        let key = self.key.as_deref().filter(|_| self.indexed).unwrap_or_default();
        let mut starts = vec![0];
        let mut length = 0;
        for part in key.iter().take_while(|part| part.digest.is_none()) {
            let column = &batch.columns()[part.column];
            let Ok(compare) = make_comparator(&column.values, &column.values, SortOptions::default()) else { break };
            let changes = (1..batch.rows()).filter(|&row| {
                let before = column.entry(row - 1);
                let here = column.entry(row);
                before != here && compare(before, here).is_ne()
            });
            let finer: Vec<usize> = starts.iter().copied().merge(changes).dedup().take(MAX_RUNS + 1).collect();
            if finer.len() > MAX_RUNS {
                break;
            }
            (starts, length) = (finer, length + 1);
        }
        let prefix = |row| {
            let cell = |index: usize| text::cell(&batch.fields()[index].ty, &batch.columns()[index], row);
            key[..length].iter().map(|part| cell(part.column).or(part.blank_is_null.then(String::new))).collect()
        };
        starts
            .into_iter()
            .chain([batch.rows()])
            .tuple_windows()
            .map(|(start, end)| (start..end, prefix(start)))
            .collect()
    }

    /// For each prefix, whether a stored key has it.
    pub(super) async fn has_prefixes(&self, connection: &mut PgConnection, prefixes: &[&Prefix]) -> Result<Vec<bool>> {
        let plain = || self.key.iter().flatten().take_while(|part| part.digest.is_none());
        let parts = || plain().map(|part| (part, part.expression(self.column("t", part.column))));
        // Asking for the index's order keeps the planner from scanning the table in the hope of an early match.
        let order = parts().map(|(_, expression)| expression).join(", ");
        let ask = |prefix: &&Prefix| {
            let equal = parts().zip(*prefix).map(|((part, stored), value)| match value {
                Some(value) => {
                    format!("{stored} = {}::{}", sql::literal(value), self.columns[part.column].sql_type.name)
                }
                None => format!("{stored} is null"),
            });
            format!("(select true from {} as t where {} order by {order} limit 1) is true", self.name, sql::all(equal))
        };
        let question = format!("select array[{}]", prefixes.iter().map(ask).join(", "));
        Ok(sqlx::query_scalar(AssertSqlSafe(question)).persistent(false).fetch_one(connection).await?)
    }
}
