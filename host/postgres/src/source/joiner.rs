//! Adds parents' columns to batches of rows.

use arrow::{
    array::{Array, AsArray},
    buffer::ScalarBuffer,
    compute::concat,
};
use hashbrown::HashMap;
use millrace_codec::text;
use millrace_model::{Batch, Column, Type};

use super::{Join, ParentHistory, Position, RowError, Snapshot, Source, join::SEPARATOR, parents::Parents};
use crate::{Result, snapshot::ReadTransaction};

/// Rows with their parents' columns.
pub struct Joined {
    /// Every row; those without a parent have nulls.
    pub batch: Batch,
    pub unmatched: Vec<Unmatched>,
    /// The rows whose parent cannot be read. They have nulls, and are not unmatched.
    pub failed: Vec<RowError>,
}

/// The rows that name one parent which is not there.
pub struct Unmatched {
    /// With `as_of`, its last part is the rows' time.
    pub key: Vec<String>,
    pub rows: Vec<u32>,
}

/// Does a source's joins in one snapshot.
pub struct Joiner<'a> {
    source: &'a Source,
    transaction: Option<ReadTransaction>,
    /// For each join, the columns that are in use and the parents fetched so far.
    caches: Vec<(Vec<usize>, Parents)>,
    history: Option<ParentHistory>,
    /// How many rows were last asked for, and how much of their parents has been fetched since.
    rows_at_a_time: usize,
    fetched_bytes: usize,
}

impl<'a> Joiner<'a> {
    /// Adds only the columns in `wanted`, and keeps up to `cache_rows` parents of each join.
    pub fn new(
        source: &'a Source,
        snapshot: &mut Snapshot,
        wanted: &[String],
        cache_rows: usize,
        history: Option<ParentHistory>,
    ) -> Self {
        let cache = |join: &Join| {
            let used: Vec<usize> = join.used(wanted);
            let fields = used.iter().map(|&index| join.columns[index].field()).collect();
            (used, Parents::new(fields, cache_rows))
        };
        Self {
            source,
            transaction: snapshot.parents.take(),
            caches: source.joins.iter().map(cache).collect(),
            history,
            rows_at_a_time: 1,
            fetched_bytes: 0,
        }
    }

    /// How many rows to join next, so that their parents take about `bytes`. It rises while they take less.
    pub fn rows_at_a_time(&mut self, bytes: usize) -> usize {
        const MOST_GROWTH: usize = 32;
        let used = self
            .source
            .joins
            .iter()
            .zip(&self.caches)
            .flat_map(|(join, (used, _))| used.iter().map(|&it| &join.columns[it]));
        let may_be_wide = |ty: &Type| matches!(ty, Type::Text | Type::Bytes | Type::Json | Type::Bits | Type::Array(_));
        if !used.into_iter().any(|column| may_be_wide(&column.sql_type.ty)) {
            return usize::MAX;
        }
        let fetched = std::mem::take(&mut self.fetched_bytes).max(bytes / MOST_GROWTH).max(1);
        self.rows_at_a_time = (self.rows_at_a_time.saturating_mul(bytes) / fetched).clamp(1, 1 << 20);
        self.rows_at_a_time
    }

    /// Does the join with the given index. A row with a null in its key names no parent, and is not unmatched.
    pub async fn join(&mut self, index: usize, batch: &Batch) -> Result<Joined> {
        let join = &self.source.joins[index];
        let (wanted, parents) = &mut self.caches[index];
        let key: Vec<(Type, Column)> = join.key.iter().map(|names| first_present(batch, names)).collect();
        let (examples, group_of_row) = group_rows(&key, batch.rows());

        parents.begin_batch();
        let mut text = String::new();
        let entries: Vec<u32> = examples
            .iter()
            .map(|&row| if write_key(&mut text, &key, row) { parents.entry(&text) } else { Parents::NONE })
            .collect();
        if !parents.unknown().is_empty() {
            let transaction = self.transaction.as_mut().expect("a source with joins shares its snapshot");
            let before = parents.bytes();
            if join.as_of.is_some() {
                transaction.allow_row_security(join.definition.allow_row_security).await?;
                let mut timelines = join.timelines(&mut transaction.session, parents.unknown(), wanted).await?;
                if let Some(history) = &self.history {
                    let keys = parents.unknown().iter().map(|key| key.split(SEPARATOR).map(str::to_owned).collect());
                    timelines = history.reconcile_timelines(join, keys.collect(), timelines).await?;
                }
                for (position, versions) in timelines.into_iter().enumerate() {
                    join.learn_versions(wanted, parents, position, versions)?;
                }
            } else {
                join.fetch_unknown(transaction, parents, wanted).await?;
                if let Some(history) = &self.history {
                    history.reconcile(join, wanted, parents).await?;
                }
            }
            self.fetched_bytes += parents.bytes() - before;
        }

        let mut keys: Vec<u32> = group_of_row.iter().map(|&group| entries[group as usize]).collect();
        let time = join.as_of.as_ref().and_then(|as_of| batch.get(&as_of.time.name));
        let cursor = self.source.cursor.as_ref().and_then(|cursor| batch.get(&cursor.name));
        if let Some((field, column)) = time.or(cursor).filter(|_| parents.has_versions()) {
            for (row, entry) in keys.iter_mut().enumerate() {
                *entry = match time.is_some() && column.is_null(row) {
                    true => Parents::NONE,
                    false => parents.version_at(*entry, || Position::of(column, &field.ty, row)),
                };
            }
        }
        let keys = ScalarBuffer::from(keys);
        let time_of = |row| time.and_then(|(field, column)| Position::of(column, &field.ty, row));
        let mut unmatched: HashMap<_, Vec<u32>> = HashMap::new();
        let mut failed = Vec::new();
        for (row, &entry) in keys.iter().enumerate().filter(|&(_, &entry)| parents.is_missing(entry)) {
            match parents.failure(entry) {
                Some(cause) => failed.push(RowError { row, cause: cause.to_owned() }),
                None => unmatched.entry((entry, time_of(row))).or_default().push(row as u32),
            }
        }
        let unmatched = unmatched.into_values().map(|rows| {
            write_key(&mut text, &key, rows[0] as usize);
            let time = time_of(rows[0] as usize).map(|time| time.0.to_string());
            Unmatched { key: text.split(SEPARATOR).map(str::to_owned).chain(time).collect(), rows }
        });
        Ok(Joined { unmatched: unmatched.collect(), failed, batch: batch.with_columns(&parents.columns(&keys)) })
    }

    /// Nothing that was joined counts unless this succeeds.
    pub async fn end(self) -> Result<()> {
        let Some(mut transaction) = self.transaction else { return Ok(()) };
        transaction.confirm().await?;
        transaction.session.end("rollback").await
    }
}

/// For each row, the first of the named columns that is not null.
fn first_present(batch: &Batch, names: &[String]) -> (Type, Column) {
    let mut columns = names.iter().map(|name| batch.get(name).expect("a join's key is always read"));
    let (field, first) = columns.next().expect("a part of a key names a column");
    let column = columns.fold(first.clone(), |ours, (_, theirs)| {
        let entry =
            |row| if ours.is_null(row) { ours.values.len() + theirs.entry(row) } else { ours.entry(row) } as u32;
        let values = concat(&[&*ours.values, &*theirs.values]).expect("the columns are of one type");
        Column::dictionary(values, (0..batch.rows()).map(entry).collect::<Vec<_>>())
    });
    (field.ty.clone(), column)
}

/// Puts rows with the same dictionary entries in one group. Gives a row of each group, and each row's group.
fn group_rows(key: &[(Type, Column)], rows: usize) -> (Vec<usize>, Vec<u32>) {
    let varying = key.iter().map(|(_, column)| column).filter(|column| column.values.len() > 1);
    let mut codes = vec![0_u64; rows];
    let mut range = 1_u64;
    for column in varying {
        let size = column.values.len() as u64;
        let Some((keys, wider)) = column.keys.as_ref().zip(range.checked_mul(size)) else {
            return ((0..rows).collect(), (0..rows as u32).collect());
        };
        codes.iter_mut().zip(keys).for_each(|(code, &entry)| *code = *code * size + u64::from(entry));
        range = wider;
    }
    let mut examples = Vec::new();
    let mut groups = HashMap::new();
    let mut previous = None;
    let group_of_row = codes.iter().enumerate().map(|(row, &code)| match previous {
        Some((same, group)) if same == code => group,
        _ => {
            let group = *groups.entry(code).or_insert_with(|| {
                examples.push(row);
                examples.len() as u32 - 1
            });
            previous = Some((code, group));
            group
        }
    });
    let group_of_row = group_of_row.collect();
    (examples, group_of_row)
}

/// Replaces `text` with a row's key. Gives false if a part is null.
fn write_key(text: &mut String, key: &[(Type, Column)], row: usize) -> bool {
    text.clear();
    for (part, (ty, column)) in key.iter().enumerate() {
        if column.is_null(row) {
            return false;
        }
        if part > 0 {
            text.push_str(SEPARATOR);
        }
        match ty {
            Type::Text => text.push_str(column.values.as_string::<i32>().value(column.entry(row))),
            _ if ty.is_integer() => text.extend(Position::of(column, ty, row).map(|id| id.0.to_string())),
            _ => text.push_str(&text::format(ty, &column.values, column.entry(row))),
        }
    }
    true
}
