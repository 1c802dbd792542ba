//! Gets one commit's rows into a table.

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
};

use arrow::array::Array;
use futures::TryStreamExt;
use itertools::Itertools;
use millrace_codec::{Decoder, Encoder, HEADER, TRAILER, text};
use millrace_model::{Batch, Field, MergeRule};
use sqlx::{AssertSqlSafe, Row};

use super::{Table, Tenants, merge::NullPattern, prefix::Prefix, replace::Replacing, update::Assignment};
use crate::{
    Result, Transaction,
    query::{decode_row, finish_whole},
    sql,
};

/// Rows in key order, ready to send. Making it is the costly part, and needs no connection.
pub struct Encoded {
    rows: usize,
    data: Vec<u8>,
    /// Consecutive pieces of `data`, each with the prefix that its keys share.
    runs: Vec<(Range<usize>, Prefix)>,
    nulls: BTreeSet<NullPattern>,
    has_long_key: bool,
}

impl Encoded {
    pub fn rows(&self) -> usize {
        self.rows
    }
}

impl Table {
    /// `batch` must have been conformed to [`Table::targets`].
    pub fn encode(&self, batch: &Batch) -> Encoded {
        let encoder = Encoder::new(self.targets());
        let mut data = Vec::new();
        let runs = self.runs(batch).into_iter().map(|(rows, prefix)| {
            let start = data.len();
            encoder.encode(&batch.slice(rows.start, rows.len()), &mut data);
            (start..data.len(), prefix)
        });
        let runs = runs.collect();
        Encoded {
            rows: batch.rows(),
            has_long_key: self.has_long_key(&data),
            data,
            runs,
            nulls: self.null_patterns(batch),
        }
    }

    fn null_patterns(&self, batch: &Batch) -> BTreeSet<NullPattern> {
        let nullable: Vec<_> = (self.key.iter().flatten())
            .map(|part| {
                Some(&batch.columns()[part.column]).filter(|c| !part.blank_is_null && c.values.null_count() > 0)
            })
            .collect();
        let rows = if nullable.iter().any(Option::is_some) { batch.rows() } else { 1 };
        let mut patterns = BTreeSet::new();
        let mut pattern = Vec::new();
        for row in 0..rows {
            pattern.clear();
            pattern.extend(nullable.iter().map(|column| column.is_some_and(|column| column.is_null(row))));
            if !patterns.contains(&pattern) {
                patterns.insert(pattern.clone());
            }
        }
        patterns
    }

    /// The columns that the plugin merges.
    pub fn plugin_columns(&self) -> Vec<usize> {
        self.rules.iter().positions(|rule| *rule == Some(MergeRule::Plugin)).collect()
    }
}

/// A load in progress, inside the caller's transaction. No two of its rows may have the same key.
pub struct Load<'a> {
    table: &'a Table,
    tx: &'a mut Transaction,
    /// Whether no row can meet a stored one.
    all_new: bool,
    /// The last prefix that no stored key had. The rows since copied under it do not count.
    new_prefix: Option<Prefix>,
    staged: BTreeSet<NullPattern>,
    /// Whether the index may refuse a staged row.
    has_long_key: bool,
    replaced: Option<Replacing>,
    written: u64,
}

impl<'a> Load<'a> {
    /// Waits for any other commit that could have a key of this one. `tenants` are whose rows it has. Default: anyone's.
    pub async fn begin(table: &'a Table, tx: &'a mut Transaction, tenants: Option<&Tenants>) -> Result<Self> {
        let mut all_new = true;
        if table.key.is_some() {
            table.lock_for(tx, tenants).await?;
            all_new = table.is_empty(tx).await?;
        }
        Ok(Self {
            table,
            tx,
            all_new,
            new_prefix: None,
            staged: BTreeSet::new(),
            has_long_key: false,
            replaced: None,
            written: 0,
        })
    }

    /// The transaction, for work that goes with the load.
    pub fn tx(&mut self) -> &mut Transaction {
        self.tx
    }

    /// Has the load's rows be all that is stored for some source rows. A stored row that is loaded again is updated
    /// in place, and keeps the columns that the output does not write. Call it before any write.
    ///
    /// They are the stored rows that equal a row of `batch` in its columns, which are of the key. With `gone`, that
    /// column marks those that are not loaded again, in place of deleting them.
    pub async fn replace(&mut self, batch: &Batch, gone: Option<&str>) -> Result<()> {
        if self.all_new {
            return Ok(());
        }
        let names = batch.fields().iter().map(|field| &field.name);
        let cells =
            |(field, column): (&Field, _)| (0..batch.rows()).map(|row| text::cell(&field.ty, column, row)).collect();
        let values = batch.pairs().map(cells).collect();
        let gone = gone.map(str::to_owned);
        let table = self.table;
        let mut replacing = match self.replaced.take() {
            Some(begun) => begun,
            None => {
                let part = |name: &String| {
                    let found = table.key.iter().flatten().find(|part| table.columns[part.column].name == *name);
                    *found.expect("a mirror finds its rows by parts of its key")
                };
                let parts = names.map(part).collect();
                Replacing { listed_in: self.temporary("replaced", "").await?, parts, nulls: BTreeSet::new(), gone }
            }
        };
        replacing.add(self.tx, table, values).await?;
        self.replaced = Some(replacing);
        Ok(())
    }

    /// The stored values of the columns that the plugin merges, and for each the row of `rows` that has its key.
    pub async fn stored(&mut self, rows: &Encoded) -> Result<(Vec<u32>, Batch)> {
        let table = self.table;
        let merged = || table.plugin_columns().into_iter().map(|index| &table.columns[index]);
        let mut decoder = Decoder::new(merged().map(|column| column.field()).collect());
        let mut found = Vec::new();
        if !self.all_new {
            let probe =
                self.temporary("probe", "\"#row\" int generated always as identity (minvalue 0 start 0), ").await?;
            self.tx.run(format!("truncate {probe} restart identity")).await?;
            self.copy(&probe, [&rows.data[..]]).await?;
            self.prepare_lookups(&probe).await?;
            let select = merged().map(|column| column.read_from("t")).join(", ");
            let probe = table.joinable(&probe);
            let question = rows.nulls.iter().map(|nulls| {
                let same = table.same_key(nulls);
                let which = table.has_nulls(nulls);
                format!(
                    "select s.\"#row\", {select} from {probe} as s join {} as t on {same} where {which}",
                    table.name
                )
            });
            let mut answer =
                sqlx::query(AssertSqlSafe({ question }.join(" union all "))).persistent(false).fetch(&mut **self.tx);
            while let Some(row) = answer.try_next().await? {
                found.push(row.try_get::<i32, _>(0)? as u32);
                decode_row(&mut decoder, &row, 1);
            }
        }
        Ok((found, finish_whole(&mut decoder)?))
    }

    pub async fn write(&mut self, rows: Encoded) -> Result<()> {
        let new = self.new_runs(&rows).await?;
        let pieces = |wanted: bool| {
            rows.runs
                .iter()
                .zip(&new)
                .filter(move |(_, new)| **new == wanted)
                .map(|((bytes, _), _)| &rows.data[bytes.clone()])
        };
        if new.contains(&true) {
            self.written += self.copy(&self.table.name, pieces(true).collect_vec()).await?;
        }
        if new.contains(&false) {
            let staging = self.temporary("staging", "").await?;
            self.copy(&staging, pieces(false).collect_vec()).await?;
            self.staged.extend(rows.nulls);
            self.has_long_key |= rows.has_long_key;
        }
        Ok(())
    }

    /// Merges what was staged, and counts the rows that the load added, changed or removed.
    pub async fn finish(mut self) -> Result<u64> {
        self.settle_replaced().await?;
        if self.staged.is_empty() {
            return Ok(self.written);
        }
        if self.has_long_key {
            self.table.allow_long_keys(self.tx).await?;
        }
        let staging = self.temporary_name("staging");
        self.prepare_lookups(&staging).await?;
        let written = match self.all_new {
            true => self.tx.run(self.table.insert_from(&staging)).await?,
            false => self.table.merge(self.tx, &staging, &self.staged).await?,
        };
        Ok(self.written + written)
    }

    /// Removes the replaced rows that were not loaded again, and clears the flag of those that were.
    async fn settle_replaced(&mut self) -> Result<()> {
        let Some(replaced) = self.replaced.take() else { return Ok(()) };
        let table = self.table;
        let staging = self.temporary_name("staging");
        let loaded = self.staged.iter().map(|nulls| {
            format!(
                "exists (select 1 from {} as s where {} and {})",
                table.joinable(&staging),
                table.has_nulls(nulls),
                table.same_key(nulls)
            )
        });
        let loaded = loaded.collect_vec();
        if !loaded.is_empty() {
            self.prepare_lookups(&staging).await?;
        }
        let missing = sql::all(loaded.iter().map(|loaded| format!("not {loaded}")));
        self.prepare_lookups(&replaced.listed_in).await?;
        self.written += replaced.remove(self.tx, table, &missing).await?;
        if let Some(gone) = &replaced.gone {
            let back = table.matching(&staging, &self.staged, &format!("t.{} is not null", sql::name(gone)));
            self.written += table.update(self.tx, back, &[Assignment::not_gone(gone)]).await?;
        }
        Ok(())
    }

    /// For each run, whether it can be copied straight into the table.
    async fn new_runs(&mut self, rows: &Encoded) -> Result<Vec<bool>> {
        let table = self.table;
        let takes_copy =
            table.policies.is_none() && !table.has_rules && table.columns.iter().all(|column| column.sql_type.copyable);
        let copyable = takes_copy && !rows.has_long_key;
        // Only the staged rows tell which of the replaced ones were loaded again. A new row may need a unique value
        // that an update has yet to free.
        let must_wait = self.replaced.is_some() || !table.contested.is_empty();
        if self.all_new || !copyable || must_wait || rows.runs[0].1.is_empty() {
            return Ok(vec![self.all_new && copyable; rows.runs.len()]);
        }
        let prefixes: Vec<&Prefix> = rows.runs.iter().map(|(_, prefix)| prefix).collect();
        let known = |prefix: &Prefix| self.new_prefix.as_ref().is_some_and(|new| prefix.starts_with(new));
        let mut new: Vec<bool> = prefixes.iter().map(|prefix| known(prefix)).collect();
        if new.contains(&false) {
            let stored = self.table.has_prefixes(self.tx, &prefixes).await?;
            new.iter_mut().zip(stored).for_each(|(new, stored)| *new |= !stored);
        }
        let last = prefixes[prefixes.len() - 1];
        if !known(last) {
            self.new_prefix = new[new.len() - 1].then(|| last.clone());
        }
        Ok(new)
    }

    /// Tells the planner how many rows a temporary table has, and that looking up their keys is cheap. They are in key
    /// order, so that walks along the index. Taken for random reads, a small merge would scan all of a large table.
    async fn prepare_lookups(&mut self, temporary: &str) -> Result<()> {
        self.tx.run(format!("analyze {temporary}; set local random_page_cost = 1")).await.map(drop)
    }

    async fn copy(&mut self, into: &str, pieces: impl IntoIterator<Item = &[u8]>) -> Result<u64> {
        copy_in(self.tx, &format!("{into} ({})", self.table.column_list()), pieces).await
    }

    /// A temporary table with the output's columns. It stays with the connection, so that frequent small commits
    /// do not bloat the catalogs.
    async fn temporary(&mut self, purpose: &str, first_columns: &str) -> Result<String> {
        let name = self.temporary_name(purpose);
        let columns = self.declarations();
        self.tx
            .run(format!("create temp table if not exists {name} ({first_columns}{columns}) on commit delete rows"))
            .await?;
        Ok(name)
    }

    fn temporary_name(&self, purpose: &str) -> String {
        let mut hasher = DefaultHasher::new();
        self.declarations().hash(&mut hasher);
        format!("pg_temp.millrace_{purpose}_{:x}", hasher.finish())
    }

    fn declarations(&self) -> String {
        let columns = self.table.columns.iter().enumerate();
        columns
            .map(|(index, column)| format!("{} {}", sql::name(&column.name), self.table.staged_type(index)))
            .join(", ")
    }
}

/// Sends encoded rows to `into`, a table with its list of columns.
pub(crate) async fn copy_in(tx: &mut Transaction, into: &str, pieces: impl IntoIterator<Item = &[u8]>) -> Result<u64> {
    let mut copy = tx.copy_in_raw(&format!("copy {into} from stdin (format binary)")).await?;
    copy.send(HEADER).await?;
    for piece in pieces {
        copy.send(piece).await?;
    }
    copy.send(TRAILER).await?;
    Ok(copy.finish().await?)
}
