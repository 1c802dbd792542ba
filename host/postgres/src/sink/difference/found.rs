//! What is done with the rows that differ: showing them, keeping them, and writing them. They are `s` in each statement.

use chrono::{DateTime, Utc};
use itertools::Itertools;
use serde::Serialize;
use sqlx::AssertSqlSafe;

use super::{Difference, Extent};
use crate::{
    Result, Transaction,
    sink::update::{Assignment, Matched},
    source::Tenant,
    sql,
};

const OLD: &str = "s.\"#old\"";
const NEW: &str = "s.\"#new\"";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Added,
    Removed,
    Changed,
}

/// Stored rows of one tenant and time that differ.
#[derive(sqlx::FromRow)]
pub struct ChangedPlace {
    pub tenant: Tenant,
    pub time: Option<DateTime<Utc>>,
    /// Whether the rebuild lacks any of them.
    pub has_removed: bool,
}

/// One row that differs: each column's text, in the order of the table's fields.
#[derive(Clone, Debug)]
pub struct Sample {
    pub change: Change,
    pub before: Option<Vec<Option<String>>>,
    pub after: Option<Vec<Option<String>>>,
}

impl Difference<'_> {
    /// Up to `limit` rows of each kind of change.
    pub async fn samples(&self, tx: &mut Transaction, limit: u32) -> Result<Vec<Sample>> {
        let Self { live, found, .. } = self;
        let cells =
            |alias| (0..live.columns.len()).map(|index| format!("{}::text", live.column(alias, index))).join(", ");
        let order = (0..live.identity("t").len()).map(|number| format!("s.\"#{number}\", ")).join("");
        let question = format!(
            "with sample as materialized (select *, row_number() over () as \"#place\" from (
                 (select * from {found} as s where {OLD} is null order by {NEW} limit {limit}) union all
                 (select * from {found} as s where {NEW} is null order by {order}{OLD} limit {limit}) union all
                 (select * from {found} as s where num_nulls({OLD}, {NEW}) = 0 order by {NEW} limit {limit})) as s)
             select \"#before\", case when {NEW} is not null then array[{after}] end from sample as s
             left join (select s.\"#place\", array[{before}] as \"#before\" from {stored}) as stored using (\"#place\")
             order by \"#place\"",
            before = cells("t"),
            after = cells("s"),
            stored = self.with_stored_rows("sample"),
        );
        let pairs: Vec<(Option<_>, Option<_>)> =
            sqlx::query_as(AssertSqlSafe(question)).persistent(false).fetch_all(&mut **tx).await?;
        let sample = |(before, after)| {
            let change = match (&before, &after) {
                (None, _) => Change::Added,
                (_, None) => Change::Removed,
                _ => Change::Changed,
            };
            Sample { change, before, after }
        };
        Ok(pairs.into_iter().map(sample).collect())
    }

    /// Keeps the stored rows that are about to be removed or changed, with a repair.
    pub async fn keep_replaced(&self, tx: &mut Transaction, repair: i64) -> Result<()> {
        let keep = format!(
            "insert into millrace.replaced_rows select {repair}, to_jsonb(kept.*) from (select {} from {} offset 0) as kept",
            (0..self.live.columns.len()).map(|index| self.live.column("t", index)).join(", "),
            self.with_stored_rows(&self.rows())
        );
        tx.run(keep).await.map(drop)
    }

    /// The tenants and times of the stored rows that are removed or changed.
    pub async fn places(&self, tx: &mut Transaction, extent: &Extent) -> Result<Vec<ChangedPlace>> {
        let time = extent.time.as_ref().map_or("null::timestamptz".to_owned(), |(field, zone)| {
            let time = format!("t.{}", sql::name(&field.name));
            format!("case when isfinite({time}) then {} end", sql::instant(&time, &field.ty, *zone))
        });
        let question = format!(
            "select {}::text as tenant, {time} as time, bool_or({NEW} is null) as has_removed from {} group by 1, 2",
            extent.tenant_column.as_deref().map_or("null".to_owned(), |tenant| format!("t.{}", sql::name(tenant))),
            self.with_stored_rows(&self.rows()),
        );
        Ok(sqlx::query_as(AssertSqlSafe(question)).persistent(false).fetch_all(&mut **tx).await?)
    }

    /// Writes just some columns, of the rows that both tables have. Their key must be unique.
    pub async fn apply_columns(&self, tx: &mut Transaction, names: &[String]) -> Result<()> {
        let differs = format!("s.\"#columns\" && {}::text[]", sql::text_array(names.iter().map(String::as_str)));
        let rows = self.stored_where(&format!("{NEW} is not null and {differs}"));
        let assignments =
            self.assignments(|index| self.is_assignable(index) && names.contains(&self.live.columns[index].name));
        if assignments.is_empty() { Ok(()) } else { self.live.update(tx, rows, &assignments).await.map(drop) }
    }

    /// Makes the live table's extent equal to the rebuilt one. Readers are not blocked.
    pub async fn apply(&self, tx: &mut Transaction) -> Result<()> {
        let Self { live, found, gone, .. } = self;
        if self.removed > 0 {
            live.remove(tx, self.stored_where(&format!("{NEW} is null and {OLD} = 1")), gone.as_deref()).await?;
            self.remove_copies(tx).await?;
        }
        if self.changed > 0 {
            // TimescaleDB refuses to set a compressed chunk's key, even to the value that it has.
            let mut assignments =
                self.assignments(|index| self.changed_columns.contains_key(&live.columns[index].name));
            assignments.extend(gone.as_deref().map(Assignment::not_gone));
            // Further copies of the row keep their flag.
            let flagged = gone.iter().filter(|_| live.may_repeat());
            let flagged = sql::all(flagged.map(|gone| format!("(t.{} is not null) = s.\"#gone\"", sql::name(gone))));
            live.update(tx, self.stored_where(&format!("{NEW} is not null and {flagged}")), &assignments).await?;
        }
        if self.added > 0 {
            if self.rebuilt.takes_long_keys(tx).await? {
                live.allow_long_keys(tx).await?;
            }
            let is_new = self.move_in(tx).await?;
            let columns = live.column_list();
            tx.run(format!(
                "insert into {} ({columns}) select {columns} from {found} as s where {OLD} is null and {is_new} order by {NEW}",
                live.name
            ))
            .await?;
        }
        Ok(())
    }

    /// Updates the added rows whose keys are stored under another tenant or time. Gives the condition for the others.
    async fn move_in(&self, tx: &mut Transaction) -> Result<String> {
        let live = self.live;
        let Some(key) = live.key.as_ref().filter(|key| self.is_partial && live.indexed && !key.is_empty()) else {
            return Ok("true".to_owned());
        };
        let same = live.same_in(key, &vec![false; key.len()]);
        let mut assignments = self.assignments(|index| key.iter().all(|part| part.column != index));
        assignments.extend(self.gone.as_deref().map(Assignment::not_gone));
        let rows =
            Matched { others: format!("{} as s", self.rows()), conditions: vec![format!("{OLD} is null and {same}")] };
        if assignments.is_empty() || live.update(tx, rows.clone(), &assignments).await? == 0 {
            return Ok("true".to_owned());
        }
        Ok(format!("not exists (select from {} as t where {same})", live.keys_among(tx, &rows).await?))
    }

    /// Removes surplus copies of rows that stay. Only their `ctid` tells those apart, so they are locked first, where
    /// that can be done.
    async fn remove_copies(&self, tx: &mut Transaction) -> Result<()> {
        if !self.live.may_repeat() {
            return Ok(());
        }
        let Self { live, within, .. } = self;
        let found = self.rows();
        let surplus = |alias| format!("{NEW} is null and {OLD} > 1 and {}", self.is_stored(alias));
        let copies = format!("{within} and exists (select 1 from {found} as s where {})", surplus("t"));
        let any = format!("select exists (select 1 from {} as t where {copies})", live.name);
        if !sqlx::query_scalar(AssertSqlSafe(any)).persistent(false).fetch_one(&mut **tx).await? {
            return Ok(());
        }
        if !live.is_distributed() {
            tx.run(format!("select from {} as t where {copies} for update", live.name)).await?;
        }
        let numbered = live.numbered(live, self.gone.as_deref(), "tableoid, ctid, ", &copies);
        let others = format!("{numbered} as c join {found} as s on {} and c.\"#copy\" = {OLD}", surplus("c"));
        let shard = live.distribution_column().map(|it| format!("{} = {}", live.column("t", it), live.column("c", it)));
        let same = sql::all(shard.into_iter().chain(["t.ctid = c.ctid and t.tableoid = c.tableoid".to_owned()]));
        live.remove(tx, Matched { others, conditions: vec![same] }, self.gone.as_deref()).await.map(drop)
    }

    /// What follows `from`, in a statement that also has the live table.
    fn rows(&self) -> String {
        self.live.joinable(&self.found)
    }

    /// The condition that a row of `alias` has the identity of the stored row.
    fn is_stored(&self, alias: &str) -> String {
        let parts = self.live.identity(alias).into_iter().enumerate();
        sql::all(parts.map(|(number, part)| format!("{part} = s.\"#{number}\"")))
    }

    /// The stored rows whose difference meets a condition.
    fn stored_where(&self, condition: &str) -> Matched {
        let stored = format!("{OLD} is not null and {condition} and {} and {}", self.is_stored("t"), self.within);
        Matched { others: format!("{} as s", self.rows()), conditions: vec![stored] }
    }

    /// Those of some differences that have a stored row, each with it as `t`.
    fn with_stored_rows(&self, differences: &str) -> String {
        let stored = self.live.numbered(self.live, self.gone.as_deref(), "", &self.within);
        format!("{differences} as s join {stored} as t on {} and t.\"#copy\" = {OLD}", self.is_stored("t"))
    }

    /// Citus refuses to set the column by which it spreads the rows.
    fn is_assignable(&self, index: usize) -> bool {
        Some(index) != self.live.distribution_column()
    }

    /// They give some columns, by their indexes, the rebuilt values.
    fn assignments(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<Assignment> {
        let live = self.live;
        let assign =
            |index: usize| Assignment { column: live.columns[index].name.clone(), value: live.column("s", index) };
        (0..live.columns.len()).filter(|index| is_wanted(*index)).map(assign).collect()
    }
}
