//! How a live table differs from one that was rebuilt aside, and writing just that difference.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::{Field, MergeRule, Type, Zone};
use serde::Serialize;
use sqlx::{AssertSqlSafe, PgConnection, types::Json};

use super::Table;
use crate::{Doing, Horizon, Result, Session, source::Tenant, sql};

/// The part of a table that a rebuild covers.
#[derive(Clone, Debug, Default)]
pub struct Extent {
    /// The column that has the tenant.
    pub tenant_column: Option<String>,
    /// The value that it must have.
    pub tenant: Option<Tenant>,
    /// The column that says when a row happened, and the zone of its wall clock if it has none of its own.
    pub time: Option<(Field, Zone)>,
    pub from: Option<DateTime<Utc>>,
    pub to: Option<DateTime<Utc>>,
    /// If there are any, the time must also be in one of these.
    pub ranges: Vec<std::ops::Range<DateTime<Utc>>>,
    /// Rows behind this are no part of it. Where rows have no time, all of a tenant's are behind its cutoff.
    pub skipped: Horizon,
    /// Rows behind this are taken to be missing from the rebuild.
    pub expired: Horizon,
    /// The column that marks a row as removed, in place of deleting it.
    pub gone: Option<String>,
}

/// The rows in which two tables differ. It lasts until the transaction that found it ends.
pub struct Difference<'a> {
    live: &'a Table,
    rebuilt: &'a Table,
    /// A temporary table: for each pair of rows that differ, where they are and in which columns.
    found: String,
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

/// One row that differs: each column's text, in the order of the table's fields.
#[derive(Clone, Debug)]
pub struct Sample {
    pub change: Change,
    pub before: Option<Vec<Option<String>>>,
    pub after: Option<Vec<Option<String>>>,
}

impl Extent {
    /// The condition for rows of `t` that are not behind a horizon.
    fn ahead_of(&self, horizon: &Horizon) -> String {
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
        let type_name =
            |name: &String| self.columns.iter().find(|c| c.name == *name).map_or("text", |c| &c.sql_type.name);
        let tenant = (extent.tenant_column.iter().zip(&extent.tenant))
            .map(|(name, tenant)| sql::one_of(&column(name), type_name(name), std::slice::from_ref(tenant)));
        let limit = |operator: &str, instant: Option<DateTime<Utc>>| {
            let (field, zone) = extent.time.as_ref()?;
            Some(format!("{} {operator} {}", column(&field.name), sql::time(instant?, &field.ty, *zone)))
        };
        let between = |from, to| sql::all(limit(">=", from).into_iter().chain(limit("<", to)));
        let ranges = extent.ranges.iter().map(|range| between(Some(range.start), Some(range.end)));
        let range =
            (!extent.ranges.is_empty()).then(|| sql::any(ranges)).into_iter().chain([between(extent.from, extent.to)]);
        sql::all(tenant.chain(range).chain([extent.ahead_of(&extent.skipped)]))
    }

    /// Adds the column that marks rows which have gone, unless it is there.
    pub async fn add_gone_column(&self, session: &mut Session, name: &str) -> Result<()> {
        // Readers queue behind a statement that waits for this lock, so it gives up soon and is tried again.
        let added = session.run(format!(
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
        session: &mut Session,
        rebuilt: &'a Table,
        extent: &Extent,
        exact: bool,
    ) -> Result<Difference<'a>> {
        self.take_turn(session).await?;
        let found = format!("pg_temp.millrace_difference_{}", self.oid.0);
        let (numbered, same_row) = self.row_identity();
        let gone = extent.gone.as_ref().filter(|name| self.all_columns.contains(name)).map(|name| sql::name(name));
        let side = |table: &Table, flagged: &str, condition: &str| {
            format!(
                "(select tableoid, ctid, {flagged} as \"#gone\", {}{numbered} from {} as t where {} and {condition})",
                self.column_list(),
                table.name,
                self.within(extent)
            )
        };
        let changes: Vec<(&String, String)> = (0..self.columns.len())
            .filter_map(|index| Some((&self.columns[index].name, self.changed(index, exact)?)))
            .collect();
        session.run(format!(
            "analyze {rebuilt}; set local work_mem = '128MB'; set local enable_mergejoin = off;
             create temp table {found} on commit drop as
             select t.tableoid as part, t.ctid as old, s.ctid as new, array_remove(array[{names}]::text[], null) as columns
             from {live_side} as t full join {rebuilt_side} as s on {same_row}
             where case when t.\"#gone\" then s.ctid is not null else t.ctid is null or s.ctid is null {any} end;
             analyze {found}",
            rebuilt = rebuilt.name,
            names = changes.iter().map(|(name, changed)| format!("case when {changed} then {} end", sql::literal(name))).join(", "),
            live_side = side(self, &gone.as_ref().map_or("false".to_owned(), |gone| format!("{gone} is not null")), "true"),
            rebuilt_side = side(rebuilt, "false", &extent.ahead_of(&extent.expired)),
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
            counted.persistent(false).fetch_one(&mut **session).await?;
        let [added, removed, changed] = [added, removed, changed].map(|rows| rows as u64);
        Ok(Difference { live: self, rebuilt, found, gone, added, removed, changed, changed_columns })
    }

    /// Extra columns for both sides, and the condition that pairs their rows. A full join takes only conditions that
    /// can be hashed; arrays can, and count nulls as equal. The planner overrates the cost of hashing them, and
    /// would sort both tables instead, at several times the cost.
    fn row_identity(&self) -> (String, String) {
        let Some(key) = &self.key else {
            let whole = format!("row({})::text", self.column_list());
            let numbered = format!(", {whole} as \"#whole\", row_number() over (partition by {whole}) as \"#copy\"");
            return (numbered, "(t.\"#whole\", t.\"#copy\") = (s.\"#whole\", s.\"#copy\")".to_owned());
        };
        let side = |alias, part: &super::KeyPart| match &self.columns[part.column] {
            column
                if column.sql_type.ty == Type::Bits
                    || matches!(column.sql_type.ty, Type::Array(_))
                    || !column.sql_type.binary =>
            {
                format!("array[{}::text]", self.column(alias, part.column))
            }
            column if column.not_null || part.blank_is_null => part.expression(self.column(alias, part.column)),
            column if column.sql_type.ty == Type::Text => {
                format!("(coalesce({0}, ''), {0} is null)", self.column(alias, part.column))
            }
            _ => format!("array[{}]", self.column(alias, part.column)),
        };
        let same_key = sql::all(key.iter().map(|part| format!("{} = {}", side("t", part), side("s", part))));
        if self.indexed {
            return (String::new(), same_key);
        }
        // Nothing has kept a key from being stored twice, and only one copy may find its match.
        let parts = key.iter().map(|part| side("t", part)).chain(["1".to_owned()]).join(", ");
        (
            format!(", row_number() over (partition by {parts}) as \"#copy\""),
            format!("{same_key} and t.\"#copy\" = s.\"#copy\""),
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
    /// Up to `limit` rows of each kind of change.
    pub async fn samples(&self, session: &mut Session, limit: u32) -> Result<Vec<Sample>> {
        let row = |table: &Table, condition: &str| {
            let cells =
                (0..self.live.columns.len()).map(|index| format!("{}::text", self.live.column("t", index))).join(", ");
            format!("(select array[{cells}] from {} as t where {condition})", table.name)
        };
        let question = format!(
            "select {}, {} from (
                 (select * from {found} where old is null order by new limit {limit}) union all
                 (select * from {found} where new is null order by old limit {limit}) union all
                 (select * from {found} where num_nulls(old, new) = 0 order by new limit {limit})) as d",
            row(self.live, "t.ctid = d.old and t.tableoid = d.part"),
            row(self.rebuilt, "t.ctid = d.new"),
            found = self.found,
        );
        let pairs: Vec<(Option<_>, Option<_>)> =
            sqlx::query_as(AssertSqlSafe(question)).persistent(false).fetch_all(&mut **session).await?;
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

    /// Makes the live table's extent equal to the rebuilt one. Readers are not blocked.
    pub async fn apply(&self, session: &mut Session) -> Result<()> {
        let (live, rebuilt, found, columns) =
            (&self.live.name, &self.rebuilt.name, &self.found, self.live.column_list());
        let values = (0..self.live.columns.len()).map(|index| self.live.column("s", index)).join(", ");
        let old = "t.ctid = d.old and t.tableoid = d.part";
        let (remove, back) = match &self.gone {
            Some(gone) => (format!("update {live} as t set {gone} = now() from"), format!(", {gone} = null")),
            None => (format!("delete from {live} as t using"), String::new()),
        };
        let steps = [
            (self.removed, format!("{remove} {found} as d where d.new is null and {old}")),
            (
                self.changed,
                format!(
                    "update {live} as t set ({columns}) = row({values}){back} from {found} as d join {rebuilt} as s on s.ctid = d.new where {old}"
                ),
            ),
            (
                self.added,
                format!(
                    "insert into {live} ({columns}) select {values} from {found} as d join {rebuilt} as s on s.ctid = d.new where d.old is null order by d.new"
                ),
            ),
        ];
        for (_, statement) in steps.into_iter().filter(|(rows, _)| *rows > 0) {
            session.run(statement).await?;
        }
        Ok(())
    }
}
