//! Remembers the parents that rows are joined to: to notice that one has changed, to keep the rows of one that has
//! gone, and with `history` to give each row the values that it was loaded with.
//!
//! What is remembered is committed before the rows are. Rows that are then read again get the same values.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use millrace_codec::text;
use millrace_model::definition::{self, Missing};

use super::{Join, Position, Source, join::SEPARATOR, parents::Parents};
use crate::{
    Error, Result,
    store::{ParentPage, ParentVersion, Sign, Store, StoredParent},
};

/// How many parents are compared before their size is known, and about how much of them from then on.
const FIRST_PAGE: usize = 16;
const PAGE_BYTES: usize = 8 << 20;

type Values = Option<BTreeMap<String, Option<String>>>;

/// For one shard of one pipeline.
#[derive(Clone)]
pub struct ParentHistory {
    pub store: Store,
    pub pipeline: String,
    pub shard: String,
    /// The column whose positions divide the versions.
    pub cursor: Option<String>,
    /// No row past it has been loaded.
    pub loaded: Option<Position>,
    /// Whether rows leave the figures with their parent.
    pub follows_deletes: bool,
    /// Whether a row's cursor moves when it changes.
    pub rows_move: bool,
    /// Whether what is learnt is stored. A preview only reads.
    pub records: bool,
}

impl ParentHistory {
    /// Records the parents that have just been fetched, and gives the cache the versions that older rows are to get.
    pub(super) async fn reconcile(&self, join: &Join, used: &[usize], parents: &mut Parents) -> Result<()> {
        let fetched = (0..parents.unknown().len()).filter_map(|index| Some((index, parents.fetched(index)?)));
        let (indexes, cells): (Vec<_>, Vec<_>) = fetched.unzip();
        let split = |&index: &usize| parents.unknown()[index].split(SEPARATOR).map(str::to_owned).collect_vec();
        let keys = indexes.iter().map(split).collect_vec();
        let stored = self.store.parents().find(&self.pipeline, &self.shard, &self.name_of(join), &keys).await?;
        let mut stored: HashMap<_, _> = stored.into_iter().map(|parent| (parent.key, parent.versions)).collect();
        let with_stored = |key: Vec<String>| StoredParent { versions: stored.remove(&key).unwrap_or_default(), key };
        let mut known = keys.into_iter().map(with_stored).collect_vec();
        self.record(join, used, &mut known, cells).await?;

        for (index, mut parent) in indexes.into_iter().zip(known).filter(|(_, parent)| parent.versions.len() > 1) {
            // A counted row whose cursor has moved looks like a new one, and must keep a parent that has gone.
            parent.versions.pop_if(|last| self.rows_move && last.values.is_none());
            join.learn_versions(used, parents, index, parent.versions)?;
        }
        Ok(())
    }

    /// Records the timelines of a join with `as_of`. Gives them back with their earlier versions that have been purged.
    pub(super) async fn reconcile_timelines(
        &self,
        join: &Join,
        keys: Vec<Vec<String>>,
        timelines: Vec<Vec<ParentVersion>>,
    ) -> Result<Vec<Vec<ParentVersion>>> {
        let stored = self.store.parents().find(&self.pipeline, &self.shard, &self.name_of(join), &keys).await?;
        let mut stored: HashMap<_, _> = stored.into_iter().map(|parent| (parent.key, parent.versions)).collect();
        let mut changed = Vec::new();
        let mut affects_rows = false;
        let mut whole = Vec::new();
        for (key, mut versions) in keys.into_iter().zip(timelines) {
            let before = stored.remove(&key).unwrap_or_default();
            let first = versions.get(1).map(|version| version.after);
            // If the first is new, it is a correction.
            let is_first_known = first.is_none_or(|first| before.iter().any(|it| it.after == first));
            let still_holds = |it: &&ParentVersion| {
                !self.follows_deletes && (it.is_purged || is_first_known) && first.is_none_or(|first| it.after < first)
            };
            let purged = before.iter().skip(1).take_while(still_holds);
            versions.splice(1..1, purged.map(|version| ParentVersion { is_purged: true, ..version.clone() }));
            // A read fetches only the columns that its outputs use.
            let comparable = with_columns_of(before.clone(), &versions);
            let versions = with_columns_of(versions, &before);
            if versions != before {
                affects_rows |= !before.is_empty() && versions != comparable;
                changed.push(StoredParent { key, versions: versions.clone() });
            }
            whole.push(versions);
        }
        if !changed.is_empty() {
            self.put(join, &changed, affects_rows).await?;
        }
        Ok(whole)
    }

    /// Looks again at a join's parents, or only at those that were missing, and records what has changed.
    pub async fn refresh(&self, source: &Source, join: &Join, wanted: &[String], only_missing: bool) -> Result<()> {
        let used = join.used(wanted);
        let name = self.name_of(join);
        let only_missing = only_missing && join.as_of.is_none();
        let mut page = ParentPage { only_missing, after: None, limit: FIRST_PAGE };
        loop {
            let mut known = self.store.parents().page(&self.pipeline, &self.shard, &name, &page).await?;
            let Some(last) = known.last() else { return Ok(()) };
            page.after = Some(last.key.clone());
            let values = known.iter().flat_map(|it| &it.versions).flat_map(|it| &it.values).flat_map(BTreeMap::values);
            let bytes_each = 400 + values.flatten().map(String::len).sum::<usize>() / known.len();
            page.limit = (PAGE_BYTES / bytes_each).max(1);
            if join.as_of.is_some() {
                let keys = known.into_iter().map(|parent| parent.key).collect_vec();
                let timelines = join.timelines_now(&source.database, &keys, &used).await?;
                self.reconcile_timelines(join, keys, timelines).await?;
                continue;
            }
            let keys = known.iter().map(|parent| parent.key.join(SEPARATOR)).collect_vec();
            let mut read = source.database.short_read(join.definition.allow_row_security).await?;
            let (found, rows) = loop {
                let fetched = match join.fetch(read.attempt().await?, &keys, &used).await {
                    // A check of the rows finds out which they are.
                    Err(error) if error.is_failed_expression() => return self.put(join, &[], true).await,
                    fetched => fetched?,
                };
                if read.succeeded().await? {
                    break read.end().await.map(|()| fetched)?;
                }
            };
            let mut cells = vec![None; keys.len()];
            for (row, index) in found.into_iter().enumerate() {
                cells[index] = Some(rows.pairs().map(|(field, column)| text::cell(&field.ty, column, row)).collect());
            }
            self.record(join, &used, &mut known, cells).await?;
        }
    }

    /// Brings each parent's versions up to date with the cells that it has now.
    async fn record(
        &self,
        join: &Join,
        used: &[usize],
        known: &mut [StoredParent],
        cells: Vec<Option<Vec<Option<String>>>>,
    ) -> Result<()> {
        let names = || used.iter().map(|&column| join.definition.columns[column].source().to_owned());
        let mut changed = Vec::new();
        let mut affects_rows = false;
        for (parent, cells) in known.iter_mut().zip(cells) {
            let before = parent.versions.clone();
            let now = cells.map(|cells| names().zip(cells).collect());
            affects_rows |= self.revise(&join.definition, &mut parent.versions, now);
            changed.extend((parent.versions != before).then(|| parent.clone()));
        }
        if changed.is_empty() { Ok(()) } else { self.put(join, &changed, affects_rows).await }
    }

    async fn put(&self, join: &Join, parents: &[StoredParent], affects_rows: bool) -> Result<()> {
        if !self.records {
            return Ok(());
        }
        let mut tx = self.store.begin().await?;
        self.store.parents().put(&mut tx, &self.pipeline, &self.shard, &self.name_of(join), parents).await?;
        if affects_rows {
            self.store.checks().signal(&mut tx, &self.pipeline, Some(&self.shard), Sign::ParentChange).await?;
        }
        tx.commit().await
    }

    /// Gives whether rows that have been loaded now get other values.
    fn revise(&self, join: &definition::Join, versions: &mut Vec<ParentVersion>, now: Values) -> bool {
        // A column that comes into use has no history.
        for (values, now) in versions.iter_mut().filter_map(|version| version.values.as_mut().zip(now.as_ref())) {
            for (name, value) in now {
                values.entry(name.clone()).or_insert_with(|| value.clone());
            }
        }
        let is_as_now = |values: &Values| match (values, &now) {
            (Some(values), Some(now)) => now.iter().all(|(name, value)| values[name] == *value),
            (values, now) => values.is_none() && now.is_none(),
        };
        let Some(last) = versions.last_mut() else {
            // Rows that wait for it are in the ledger.
            let only_waits = now.is_none() && join.missing == Missing::Wait && join.expired == Missing::Wait;
            versions.extend((!only_waits).then_some(ParentVersion::new(None, now)));
            return false;
        };
        let keeps_earlier = if now.is_some() { join.history } else { join.history || !self.follows_deletes };
        if !keeps_earlier {
            let differs = versions.iter().any(|version| !is_as_now(&version.values));
            if differs || versions.len() > 1 {
                *versions = vec![ParentVersion::new(None, now)];
            }
            return differs;
        }
        if is_as_now(&last.values) {
            return false;
        }
        let has_rows = last.after < self.loaded;
        if has_rows && last.values.is_some() {
            versions.push(ParentVersion::new(self.loaded, now));
            return false;
        }
        last.values = now;
        has_rows
    }

    /// What a join's parents are stored under.
    fn name_of(&self, join: &Join) -> String {
        let cursor = self.cursor.as_ref().map_or(String::new(), |cursor| format!(" by {cursor}"));
        format!("{} on {}{cursor}", join.label, join.definition.on.keys().join(", "))
    }
}

/// Gives each version the columns that only its counterpart has.
fn with_columns_of(mut versions: Vec<ParentVersion>, others: &[ParentVersion]) -> Vec<ParentVersion> {
    let others: BTreeMap<_, _> = others.iter().filter_map(|it| Some((it.after, it.values.as_ref()?))).collect();
    for ParentVersion { after, values, .. } in &mut versions {
        for (values, other) in values.iter_mut().zip(others.get(after)) {
            for (name, value) in *other {
                values.entry(name.clone()).or_insert_with(|| value.clone());
            }
        }
    }
    versions
}

impl Join {
    /// Gives the cache the versions of the key at a position of [`Parents::unknown`].
    pub(super) fn learn_versions(
        &self,
        used: &[usize],
        parents: &mut Parents,
        position: usize,
        versions: Vec<ParentVersion>,
    ) -> Result<()> {
        let row = |values: BTreeMap<String, Option<String>>| {
            let cell = |&column: &usize| {
                let value = values.get(self.definition.columns[column].source()).and_then(Option::as_deref);
                text::parse(&self.columns[column].sql_type.ty, [value])
            };
            let unfit = |error| Error::Data(format!("an earlier value of a parent in {}: {error}", self.label));
            used.iter().map(cell).collect::<Result<Vec<_>, _>>().map_err(unfit)
        };
        let versions = versions.into_iter().map(|it| Ok::<_, Error>((it.after, it.values.map(row).transpose()?)));
        parents.learn_versions(position, versions.try_collect()?);
        Ok(())
    }
}
