//! How a live table differs from one that was rebuilt aside, and writing just that difference.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::{Field, MergeRule, Type, Zone};
use serde::Serialize;
use sqlx::{AssertSqlSafe, PgConnection, types::Json};

use super::Table;
use crate::{Result, Session, source::Tenant, sql};

/// The part of a table that a rebuild covers.
#[derive(Clone, Debug, Default)]
pub struct Extent {
    /// A column, and the value that it must have.
    pub tenant: Option<(String, Tenant)>,
    /// The column that says when a row happened, and the zone of its wall clock if it has none of its own.
    pub time: Option<(Field, Zone)>,
    pub from: Option<DateTime<Utc>>,
    pub to: Option<DateTime<Utc>>,
}

/// The rows in which two tables differ. It lasts until the transaction that found it ends.
pub struct Difference<'a> {
    live: &'a Table,
    rebuilt: &'a Table,
    /// A temporary table: for each pair of rows that differ, where they are and in which columns.
    found: String,
    pub added: u64,
    pub removed: u64,
    pub changed: u64,
    /// How many rows changed in each column.
    pub changed_columns: BTreeMap<String, u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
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

impl Table {
    /// The condition for rows of `t` in an extent.
    pub(crate) fn within(&self, extent: &Extent) -> String {
        let column = |name: &String| format!("t.{}", sql::name(name));
        let type_name =
            |name: &String| self.columns.iter().find(|c| c.name == *name).map_or("text", |c| &c.sql_type.name);
        let tenant = extent
            .tenant
            .iter()
            .map(|(name, tenant)| sql::one_of(&column(name), type_name(name), std::slice::from_ref(tenant)));
        let limit = |operator: &str, instant: Option<DateTime<Utc>>| {
            let (field, zone) = extent.time.as_ref()?;
            Some(format!("{} {operator} {}", column(&field.name), sql::time(instant?, &field.ty, *zone)))
        };
        sql::all(tenant.chain(limit(">=", extent.from)).chain(limit("<", extent.to)))
    }

    /// The earliest time in an extent, for each value of the column `tenant`.
    pub async fn earliest(
        &self,
        connection: &mut PgConnection,
        extent: &Extent,
        tenant: Option<&str>,
    ) -> Result<Vec<(Tenant, DateTime<Utc>)>> {
        let Some((field, zone)) = &extent.time else { return Ok(Vec::new()) };
        let time = format!("t.{}", sql::name(&field.name));
        let question = format!(
            "select {}::text, {} from {} as t where {} and isfinite({time}) group by 1",
            tenant.map_or("null".to_owned(), |tenant| format!("t.{}", sql::name(tenant))),
            sql::instant(&format!("min({time})"), &field.ty, *zone),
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
        let side = |table: &Table| {
            format!(
                "(select tableoid, ctid, {}{numbered} from {} as t where {})",
                self.column_list(),
                table.name,
                self.within(extent)
            )
        };
        let changes: Vec<(&String, String)> = (0..self.columns.len())
            .filter_map(|index| Some((&self.columns[index].name, self.changed(index, exact)?)))
            .collect();
        session.run(format!(
            "analyze {rebuilt}; set local work_mem = '128MB';
             create temp table {found} on commit drop as
             select t.tableoid as part, t.ctid as old, s.ctid as new, array_remove(array[{names}]::text[], null) as columns
             from {live_side} as t full join {rebuilt_side} as s on {same_row}
             where t.ctid is null or s.ctid is null {any};
             analyze {found}",
            rebuilt = rebuilt.name,
            names = changes.iter().map(|(name, changed)| format!("case when {changed} then {} end", sql::literal(name))).join(", "),
            live_side = side(self),
            rebuilt_side = side(rebuilt),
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
        Ok(Difference { live: self, rebuilt, found, added, removed, changed, changed_columns })
    }

    /// Extra columns for both sides, and the condition that pairs their rows. A full join takes only conditions that
    /// can be hashed; arrays can, and count nulls as equal.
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
                format!("coalesce('=' || {}, '')", self.column(alias, part.column))
            }
            _ => format!("array[{}]", self.column(alias, part.column)),
        };
        (String::new(), sql::all(key.iter().map(|part| format!("{} = {}", side("t", part), side("s", part)))))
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
        let steps = [
            (self.removed, format!("delete from {live} as t using {found} as d where d.new is null and {old}")),
            (
                self.changed,
                format!(
                    "update {live} as t set ({columns}) = row({values}) from {found} as d join {rebuilt} as s on s.ctid = d.new where {old}"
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
