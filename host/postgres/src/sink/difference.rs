//! How a live table differs from one that was rebuilt aside, and writing just that difference.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::{Field, MergeRule, Region, TimeRange, Type, Zone};
use serde::Serialize;
use sqlx::{AssertSqlSafe, PgConnection, types::Json};

use super::{
    SealedRows, Table,
    update::{Assignment, Matched},
};
use crate::{Doing, Horizon, Result, SqlColumn, Transaction, horizon::is_among, source::Tenant, sql, store::Seal};

/// The part of a table that a rebuild covers.
#[derive(Clone, Debug, Default)]
pub struct Extent {
    pub region: Region,
    /// The column that has the tenant.
    pub tenant_column: Option<String>,
    /// The column that says when a row happened, and the zone of its wall clock if it has none of its own.
    pub time: Option<(Field, Zone)>,
    /// Rows behind this are no part of it. Where rows have no time, all of a tenant's are behind its cutoff.
    pub skipped: Horizon,
    /// Nor are these. Where rows have no time or no tenant, any time or tenant matches.
    pub sealed: Vec<Seal>,
    /// Whether a row with a null time counts rows of any time, and so is skipped and sealed with any other.
    pub null_is_any_time: bool,
    /// Stored rows that are part of it, but are never removed.
    pub sealed_rows: Option<Box<SealedRows>>,
    /// Rows behind this are taken to be missing from the rebuild.
    pub expired: Horizon,
    /// The column that marks a row as removed, in place of deleting it.
    pub gone: Option<String>,
    /// A further condition for its rows, over `t`.
    pub condition: Option<String>,
}

/// The rows in which two tables differ. It lasts until its transaction ends, or compares that table again.
pub struct Difference<'a> {
    live: &'a Table,
    rebuilt: &'a Table,
    /// A temporary table with each pair of rows that differ. It has the stored row's identity, which stays true if
    /// someone else updates that row, as a `ctid` would not; the rebuilt row's `ctid`; and the columns that differ.
    found: String,
    /// The condition for the rows of `t` that were compared.
    within: String,
    /// Whether rows of other tenants or times were left out.
    is_partial: bool,
    gone: Option<String>,
    pub added: u64,
    pub removed: u64,
    pub changed: u64,
    /// How many rows changed in each column.
    pub changed_columns: BTreeMap<String, u64>,
}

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

impl Extent {
    /// The condition for rows of `t` that are not behind a horizon.
    pub(super) fn ahead_of(&self, horizon: &Horizon) -> String {
        let older = |cutoff| match &self.time {
            Some((field, zone)) => format!("t.{} < {}", sql::name(&field.name), sql::time(cutoff, &field.ty, *zone)),
            None => "true".to_owned(),
        };
        let tenant = self.tenant_column.as_deref().map(|name| format!("t.{}", sql::name(name)));
        format!("({}) is not true", horizon.behind(tenant.as_deref(), older))
    }
}

impl Table {
    /// The condition for rows of `t` in an extent.
    pub(crate) fn within(&self, extent: &Extent) -> String {
        let column = |name: &String| format!("t.{}", sql::name(name));
        let tenant = extent.tenant_column.iter().zip(&extent.region.tenant).map(|(name, tenant)| {
            let tenant = std::slice::from_ref(tenant);
            let typed = self.columns.iter().find(|column| column.name == *name);
            typed.map_or_else(|| is_among(&column(name), tenant), |it| it.sql_type.is_one_of(&column(name), tenant))
        });
        let limit = |operator: &str, instant: Option<DateTime<Utc>>| {
            let (field, zone) = extent.time.as_ref()?;
            Some(format!("{} {operator} {}", column(&field.name), sql::time(instant?, &field.ty, *zone)))
        };
        let during = |range: &TimeRange| sql::all(limit(">=", range.from).into_iter().chain(limit("<", range.to)));
        let any_time = extent.time.as_ref().filter(|_| extent.null_is_any_time);
        let any_time = any_time.map_or("false".to_owned(), |(field, _)| format!("({} is null)", column(&field.name)));
        let sealed = extent.sealed.iter().map(|seal| {
            let tenant =
                extent.tenant_column.iter().map(|name| is_among(&column(name), std::slice::from_ref(&seal.tenant)));
            sql::all(tenant.chain([format!("({} or {any_time})", during(&seal.times))]))
        });
        let timeless = Extent { time: None, ..extent.clone() };
        let unskipped = format!(
            "{} and (not {any_time} or {})",
            extent.ahead_of(&extent.skipped),
            timeless.ahead_of(&extent.skipped)
        );
        let times = sql::any(extent.region.times.ranges().iter().map(during));
        let unsealed = format!("({}) is not true", sql::any(sealed));
        sql::all(tenant.chain([times, unskipped, unsealed]).chain(extent.condition.clone()))
    }

    /// Adds the column that marks rows which have gone, unless it is there.
    pub async fn add_gone_column(&self, tx: &mut Transaction, name: &str) -> Result<()> {
        // Readers queue behind a statement that waits for this lock, so it gives up soon and is tried again.
        let added = tx.run(format!(
            "set local lock_timeout = '50ms'; alter table {} add column if not exists {} timestamptz",
            self.name,
            sql::name(name)
        ));
        added.await.map(drop).doing(|| format!("adding a column to {}", self.name))
    }

    /// Each tenant that has rows in an extent, with their earliest time if they have one.
    pub async fn earliest(
        &self,
        connection: &mut PgConnection,
        extent: &Extent,
    ) -> Result<Vec<(Tenant, Option<DateTime<Utc>>)>> {
        let earliest = extent.time.as_ref().map_or("null::timestamptz".to_owned(), |(field, zone)| {
            let time = format!("t.{}", sql::name(&field.name));
            sql::instant(&format!("(min({time}) filter (where isfinite({time})))"), &field.ty, *zone)
        });
        let question = format!(
            "select {}::text, {earliest} from {} as t where {} group by 1",
            extent.tenant_column.as_deref().map_or("null".to_owned(), |tenant| format!("t.{}", sql::name(tenant))),
            self.name,
            self.within(extent),
        );
        Ok(sqlx::query_as(AssertSqlSafe(question)).persistent(false).fetch_all(connection).await?)
    }

    /// Compares an extent of this table with `rebuilt`, which has the same columns, and keeps other commits from
    /// this table until the transaction ends.
    ///
    /// Unless `exact`, floats that were summed may differ by rounding, and sketches are not compared.
    pub async fn difference<'a>(
        &'a self,
        tx: &mut Transaction,
        rebuilt: &'a Table,
        extent: &Extent,
        exact: bool,
    ) -> Result<Difference<'a>> {
        self.lock(tx).await?;
        let found = format!("pg_temp.millrace_difference_{}", self.oid.0);
        let gone = extent.gone.as_ref().filter(|name| self.all_columns.contains(name)).cloned();
        let within = self.within(extent);
        let sealed = format!("{} as \"#sealed\", ", self.is_sealed(extent));
        let stays = extent.sealed_rows.as_ref().is_some_and(|rows| !rows.may_change);
        let live_side = self.numbered(self, gone.as_deref(), &sealed, &within);
        let rebuilt_rows = format!("{within} and {}", extent.ahead_of(&extent.expired));
        let rebuilt_side = self.numbered(rebuilt, None, "ctid, ", &rebuilt_rows);
        let same_row = self.identity("t").into_iter().zip(self.identity("s")).map(|(t, s)| format!("{t} = {s}"));
        let same_row = sql::all(same_row.chain(self.may_repeat().then(|| "t.\"#copy\" = s.\"#copy\"".to_owned())));
        let identity = self
            .identity("t")
            .into_iter()
            .enumerate()
            .map(|(number, part)| format!("{part} as part{number}, "))
            .join("");
        let changes: Vec<(&String, String)> = (0..self.columns.len())
            .filter_map(|index| Some((&self.columns[index].name, self.changed(index, exact)?)))
            .collect();
        tx.run(format!(
            "analyze {rebuilt}; set local work_mem = '128MB'; set local enable_mergejoin = off;
             drop table if exists {found}; create temp table {found} on commit drop as
             select {identity}t.\"#copy\" as old, t.\"#gone\" as gone, s.ctid as new,
                    array_remove(array[{names}]::text[], null) as columns
             from {live_side} as t full join {rebuilt_side} as s on {same_row}
             where case when t.\"#gone\" then s.ctid is not null
                        when t.\"#sealed\" and (s.ctid is null or {stays}) then false
                        else t.\"#copy\" is null or s.ctid is null {any} end;
             analyze {found}",
            rebuilt = rebuilt.name,
            names = changes
                .iter()
                .map(|(name, changed)| format!("case when {changed} then {} end", sql::literal(name)))
                .join(", "),
            any = changes.iter().map(|(_, changed)| format!(" or {changed}")).join(""),
        ))
        .await?;
        let counted = sqlx::query_as(AssertSqlSafe(format!(
            "select count(*) - count(old), count(*) - count(new), count(*) filter (where num_nulls(old, new) = 0),
                    (select coalesce(jsonb_object_agg(name, rows), '{{}}')
                     from (select name, count(*) as rows from {found}, unnest(columns) name
                           where num_nulls(old, new) = 0 group by 1) by_column)
             from {found}"
        )));
        let (added, removed, changed, Json(changed_columns)): (i64, i64, i64, _) =
            counted.persistent(false).fetch_one(&mut **tx).await?;
        let [added, removed, changed] = [added, removed, changed].map(|rows| rows as u64);
        let is_partial = !extent.region.is_whole();
        Ok(Difference {
            live: self,
            rebuilt,
            found,
            within,
            is_partial,
            gone,
            added,
            removed,
            changed,
            changed_columns,
        })
    }

    /// Makes `rebuilt` what all of this table would be with the difference of an extent written.
    pub async fn complete(&self, tx: &mut Transaction, rebuilt: &Table, extent: &Extent) -> Result<()> {
        let within = self.within(extent);
        tx.run(format!(
            "delete from {rebuilt} as t where ({within}) is not true;
             insert into {rebuilt} ({columns}) select {columns} from {} as t
             where ({within}) is not true or {} on conflict do nothing",
            self.name,
            self.is_sealed(extent),
            rebuilt = rebuilt.name,
            columns = self.column_list(),
        ))
        .await
        .map(drop)
    }

    /// Whether nothing keeps two rows from having one identity.
    fn may_repeat(&self) -> bool {
        !self.indexed
    }

    /// The expressions by which a row of `alias` is paired with its twin: its key, or else all of it.
    ///
    /// A full join takes only conditions that can be hashed; arrays can, and count nulls as equal. The planner
    /// overrates the cost of hashing them, and would sort both tables instead, at several times the cost.
    pub(super) fn identity(&self, alias: &str) -> Vec<String> {
        let Some(key) = &self.key else { return vec![self.whole_row(alias)] };
        let expressions = |part: &super::KeyPart| {
            let column = &self.columns[part.column];
            let value = self.column(alias, part.column);
            match &column.sql_type.ty {
                ty if matches!(ty, Type::Bits | Type::Array(_)) || !column.sql_type.binary => {
                    vec![format!("array[{value}::text]")]
                }
                _ if column.not_null || part.blank_is_null => vec![part.expression(value)],
                Type::Text => vec![format!("coalesce({value}, '')"), format!("({value} is null)")],
                _ => vec![format!("array[{value}]")],
            }
        };
        key.iter().flat_map(expressions).collect()
    }

    fn whole_row(&self, alias: &str) -> String {
        format!("row({})::text", (0..self.columns.len()).map(|index| self.column(alias, index)).join(", "))
    }

    /// A subquery of the rows of `table` that meet a condition over `t`, with this table's columns after `first`.
    /// Those with one identity are numbered in `#copy`, alike each time, since only one may find each twin.
    fn numbered(&self, table: &Table, gone: Option<&str>, first: &str, condition: &str) -> String {
        let flagged = gone.map_or("false".to_owned(), |gone| format!("t.{} is not null", sql::name(gone)));
        let copy = match self.may_repeat() {
            true => format!(
                "row_number() over (partition by {} order by ({flagged})::int, {} collate \"C\")",
                self.identity("t").into_iter().chain(["1::int".to_owned()]).join(", "),
                self.whole_row("t"),
            ),
            false => "1::bigint".to_owned(),
        };
        format!(
            "(select {first}{flagged} as \"#gone\", {copy} as \"#copy\", {} from {} as t where {condition})",
            self.column_list(),
            table.name,
        )
    }

    /// The condition that a column differs between rows with the same key, if it can.
    fn changed(&self, index: usize, exact: bool) -> Option<String> {
        let differs = |(t, s): (String, String)| (self.differs(index, &t, &s), t, s);
        let (differs, t, s) = differs((self.column("t", index), self.column("s", index)));
        let blank_is_null = || self.key.iter().flatten().any(|part| part.column == index && part.blank_is_null);
        match (self.rules[index], &self.columns[index].sql_type.ty) {
            (None, _) => (exact && blank_is_null()).then_some(differs),
            (Some(MergeRule::Plugin), Type::Bytes) if !exact => None,
            (Some(MergeRule::Sum | MergeRule::Plugin), ty @ (Type::Float32 | Type::Float64)) if !exact => {
                let tolerance = if *ty == Type::Float32 { "1e-4" } else { "1e-9" };
                Some(format!(
                    "({differs} and (abs({t} - {s}) / greatest(abs({t}), abs({s}), 1) <= {tolerance}) is not true)"
                ))
            }
            _ => Some(differs),
        }
    }
}

impl Difference<'_> {
    /// The condition that a row of `alias` has the identity of the stored row in `d`.
    fn is_stored(&self, alias: &str) -> String {
        sql::all(
            self.live.identity(alias).into_iter().enumerate().map(|(number, part)| format!("{part} = d.part{number}")),
        )
    }

    /// Up to `limit` rows of each kind of change.
    pub async fn samples(&self, tx: &mut Transaction, limit: u32) -> Result<Vec<Sample>> {
        let live = self.live;
        let found = &self.found;
        let cells =
            |alias| (0..live.columns.len()).map(|index| format!("{}::text", live.column(alias, index))).join(", ");
        let order = (0..live.identity("t").len()).map(|number| format!("part{number}, ")).join("");
        let question = format!(
            "select case when d.old is not null then array[{before}] end, case when d.new is not null then array[{after}] end
             from (select *, row_number() over () as place from (
                 (select * from {found} where old is null order by new limit {limit}) union all
                 (select * from {found} where new is null order by {order}old limit {limit}) union all
                 (select * from {found} where num_nulls(old, new) = 0 order by new limit {limit})) as d) as d
             left join {stored} as t on {is_stored} and t.\"#copy\" = d.old
             left join {rebuilt} as s on s.ctid = d.new order by d.place",
            before = cells("t"),
            after = cells("s"),
            stored = live.numbered(live, self.gone.as_deref(), "", &self.within),
            is_stored = self.is_stored("t"),
            rebuilt = self.rebuilt.name,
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

    /// The stored rows that are removed or changed, as `t`, each with its difference, as `d`.
    fn stored_rows(&self) -> String {
        let stored = self.live.numbered(self.live, self.gone.as_deref(), "", &self.within);
        format!("{} as d join {stored} as t on {} and t.\"#copy\" = d.old", self.found, self.is_stored("t"))
    }

    /// Keeps the stored rows that are about to be removed or changed, with a repair.
    pub async fn keep_replaced(&self, tx: &mut Transaction, repair: i64) -> Result<()> {
        let keep = format!(
            "insert into millrace.replaced_rows select {repair}, to_jsonb(t.*) - '{{#gone,#copy}}'::text[] from {}",
            self.stored_rows()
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
            "select {}::text as tenant, {time} as time, bool_or(d.new is null) as has_removed from {} group by 1, 2",
            extent.tenant_column.as_deref().map_or("null".to_owned(), |tenant| format!("t.{}", sql::name(tenant))),
            self.stored_rows(),
        );
        Ok(sqlx::query_as(AssertSqlSafe(question)).persistent(false).fetch_all(&mut **tx).await?)
    }

    /// Writes just some columns, of the rows that both tables have. Their key must be unique.
    pub async fn apply_columns(&self, tx: &mut Transaction, names: &[String]) -> Result<()> {
        let columns = self.live.columns.iter().enumerate().filter(|(_, column)| names.contains(&column.name));
        let assign = |(index, column): (usize, &SqlColumn)| Assignment {
            column: column.name.clone(),
            value: self.live.column("s", index),
        };
        let others = format!("{} as d join {} as s on s.ctid = d.new", self.found, self.rebuilt.name);
        let differs = format!("d.columns && {}::text[]", sql::text_array(names.iter().map(String::as_str)));
        let conditions =
            vec![format!("d.old is not null and {differs} and {} and {}", self.is_stored("t"), self.within)];
        self.live.update(tx, Matched { others, conditions }, &columns.map(assign).collect_vec()).await.map(drop)
    }

    /// Makes the live table's extent equal to the rebuilt one. Readers are not blocked.
    pub async fn apply(&self, tx: &mut Transaction) -> Result<()> {
        let Self { found, within, .. } = self;
        let rebuilt = format!("{found} as d join {} as s on s.ctid = d.new", self.rebuilt.name);
        let is_stored = format!("{} and {within}", self.is_stored("t"));
        if self.removed > 0 {
            let conditions = vec![format!("d.new is null and d.old = 1 and {is_stored}")];
            self.live.remove(tx, Matched { others: format!("{found} as d"), conditions }, self.gone.as_deref()).await?;
            self.remove_copies(tx).await?;
        }
        let values = || (0..self.live.columns.len()).map(|index| self.live.column("s", index));
        if self.changed > 0 {
            // TimescaleDB refuses to set a compressed chunk's key, even to the value that it has.
            let assignments = self.live.columns.iter().zip(values());
            let assignments = assignments.filter(|(column, _)| self.changed_columns.contains_key(&column.name));
            let assignments = assignments.map(|(column, value)| Assignment { column: column.name.clone(), value });
            let assignments = assignments.chain(self.gone.as_deref().map(Assignment::not_gone)).collect_vec();
            // Further copies of the row keep their flag.
            let flagged = self.gone.iter().filter(|_| self.live.may_repeat());
            let flagged = sql::all(flagged.map(|gone| format!("(t.{} is not null) = d.gone", sql::name(gone))));
            let conditions = vec![format!("d.old is not null and {is_stored} and {flagged}")];
            self.live.update(tx, Matched { others: rebuilt.clone(), conditions }, &assignments).await?;
        }
        if self.added > 0 {
            if self.rebuilt.takes_long_keys(tx).await? {
                self.live.allow_long_keys(tx).await?;
            }
            let is_new = self.move_in(tx, &rebuilt).await?;
            let insert = format!(
                "insert into {} ({}) select {} from {rebuilt} where d.old is null and {is_new} order by d.new",
                self.live.name,
                self.live.column_list(),
                values().join(", "),
            );
            tx.run(insert).await?;
        }
        Ok(())
    }

    /// Updates the added rows whose keys are stored under another tenant or time. Gives the condition for the others.
    async fn move_in(&self, tx: &mut Transaction, rebuilt: &str) -> Result<String> {
        let live = self.live;
        let Some(key) = live.key.as_ref().filter(|key| self.is_partial && live.indexed && !key.is_empty()) else {
            return Ok("true".to_owned());
        };
        let same = live.same_in(key, &vec![false; key.len()]);
        let assign = |(index, column): (usize, &SqlColumn)| {
            let is_key = key.iter().any(|part| part.column == index);
            (!is_key).then(|| Assignment { column: column.name.clone(), value: live.column("s", index) })
        };
        let assignments = live.columns.iter().enumerate().filter_map(assign);
        let assignments = assignments.chain(self.gone.as_deref().map(Assignment::not_gone)).collect_vec();
        let rows = Matched { others: rebuilt.to_owned(), conditions: vec![format!("d.old is null and {same}")] };
        if assignments.is_empty() || live.update(tx, rows, &assignments).await? == 0 {
            return Ok("true".to_owned());
        }
        Ok(format!("not exists (select from {} as t where {same})", live.name))
    }

    /// Removes surplus copies of rows that stay. Only their `ctid` tells those apart, so they are locked first.
    async fn remove_copies(&self, tx: &mut Transaction) -> Result<()> {
        if !self.live.may_repeat() {
            return Ok(());
        }
        let Self { live, found, within, .. } = self;
        let surplus = |alias| format!("d.new is null and d.old > 1 and {}", self.is_stored(alias));
        let copies = format!("{within} and exists (select from {found} as d where {})", surplus("t"));
        let any = format!("select exists (select from {} as t where {copies})", live.name);
        if !sqlx::query_scalar(AssertSqlSafe(any)).persistent(false).fetch_one(&mut **tx).await? {
            return Ok(());
        }
        tx.run(format!("select from {} as t where {copies} for update", live.name)).await?;
        let numbered = live.numbered(live, self.gone.as_deref(), "tableoid, ctid, ", &copies);
        let others = format!("{numbered} as s join {found} as d on {} and s.\"#copy\" = d.old", surplus("s"));
        let conditions = vec!["t.ctid = s.ctid and t.tableoid = s.tableoid".to_owned()];
        live.remove(tx, Matched { others, conditions }, self.gone.as_deref()).await.map(drop)
    }
}
