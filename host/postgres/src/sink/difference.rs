//! How a live table differs from one that was rebuilt aside.

mod found;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
pub use found::{Change, ChangedPlace, Sample};
use itertools::Itertools;
use millrace_model::{Field, MergeRule, Region, TimeRange, Type, Zone};
use sqlx::{AssertSqlSafe, PgConnection, types::Json};

use super::{SealedRows, Table};
use crate::{Doing, Horizon, Result, Transaction, horizon::is_among, source::Tenant, sql, store::Seal};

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
    /// someone else updates that row, as a `ctid` would not; the rebuilt row's values; and the columns that differ.
    /// `#old` numbers the stored row among its copies, and `#new` orders the rebuilt ones; each is null without that row.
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
        let add = format!("alter table {} add column if not exists {} timestamptz", self.name, sql::name(name));
        tx.alter(add, super::BRIEFLY).await.doing(|| format!("adding a column to {}", self.name))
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
        // Citus cannot select a `ctid` where all is sealed, and one gives no order across its shards.
        let place = format!("{} as \"#place\", ", if self.is_distributed() { "0" } else { "ctid" });
        let rebuilt_side = self.numbered(rebuilt, None, &place, &rebuilt_rows);
        let same_row = self.identity("t").into_iter().zip(self.identity("s")).map(|(t, s)| format!("{t} = {s}"));
        let same_row = sql::all(same_row.chain(self.may_repeat().then(|| "t.\"#copy\" = s.\"#copy\"".to_owned())));
        let identity = self
            .identity("t")
            .into_iter()
            .enumerate()
            .map(|(number, part)| format!("{part} as \"#{number}\", "))
            .join("");
        let changes: Vec<(&String, String)> = (0..self.columns.len())
            .filter_map(|index| Some((&self.columns[index].name, self.changed(index, exact)?)))
            .collect();
        tx.run(format!(
            "analyze {rebuilt}; set local work_mem = '128MB'; set local enable_mergejoin = off;
             drop table if exists {found}; create temp table {found} on commit drop as
             select {identity}t.\"#copy\" as \"#old\", t.\"#gone\", s.\"#place\" as \"#new\", {values},
                    array_remove(array[{names}]::text[], null) as \"#columns\"
             from {live_side} as t full join {rebuilt_side} as s on {same_row}
             where case when t.\"#gone\" then s.\"#place\" is not null
                        when t.\"#sealed\" and (s.\"#place\" is null or {stays}) then false
                        else t.\"#copy\" is null or s.\"#place\" is null {any} end;
             analyze {found}",
            rebuilt = rebuilt.name,
            values = (0..self.columns.len()).map(|index| self.column("s", index)).join(", "),
            names = changes
                .iter()
                .map(|(name, changed)| format!("case when {changed} then {} end", sql::literal(name)))
                .join(", "),
            any = changes.iter().map(|(_, changed)| format!(" or {changed}")).join(""),
        ))
        .await?;
        let counted = sqlx::query_as(AssertSqlSafe(format!(
            "with found (old, new, columns) as not materialized (select \"#old\", \"#new\", \"#columns\" from {found})
             select count(*) - count(old), count(*) - count(new), count(*) filter (where num_nulls(old, new) = 0),
                    (select coalesce(jsonb_object_agg(name, rows), '{{}}')
                     from (select name, count(*) as rows from found, unnest(columns) name
                           where num_nulls(old, new) = 0 group by 1) by_column)
             from found"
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
        // Citus joins two tables only on that column as it is.
        let shard = self.distribution_column().map(|index| self.column(alias, index)).into_iter();
        let Some(key) = &self.key else { return shard.chain([self.whole_row(alias)]).collect() };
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
        shard.chain(key.iter().flat_map(expressions)).unique().collect()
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
