//! Each tenant's oldest row. A purge takes the oldest rows first, so while that row is there, there has been none.

use std::{collections::HashMap, ops::Range};

use itertools::Itertools;
use serde::Serialize;

use super::{Cursor, Position, Source, Tenant};
use crate::{Result, sql};

/// Ages are microseconds of the source's `time`, or else positions of its cursor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, sqlx::FromRow)]
pub struct OldestRow {
    pub tenant: Tenant,
    /// The text of the columns in [`Source::row_finders`].
    pub found_by: Vec<String>,
    pub age: i64,
}

/// A tenant's oldest row that is still there.
#[derive(sqlx::FromRow)]
pub struct OldestLeft {
    #[sqlx(flatten)]
    pub row: OldestRow,
    pub position: Position,
    /// The least position of any of its rows.
    pub least: Position,
}

impl Source {
    /// The columns that find a row again after it has changed.
    pub fn row_finders(&self) -> Vec<String> {
        let definition = &self.definition;
        let steady = self.cursor.iter().filter(|_| !definition.capabilities().updates);
        let is_id = |cursor: &&Cursor| (cursor.ty.is_integer() || cursor.is_uuid) && !definition.follows_moves();
        match steady.clone().find(is_id) {
            Some(id) => vec![id.name.clone()],
            None if !self.identity.is_empty() => self.identity.clone(),
            None => {
                let time = definition.time.iter().filter(|_| definition.time != definition.cursor);
                steady.map(|cursor| &cursor.name).chain(time).take(1).cloned().collect()
            }
        }
    }

    /// Each tenant's oldest row up to a position. Rows behind the horizon are left out.
    pub async fn oldest_rows(&self, cursor: &Cursor, through: Position) -> Result<Vec<OldestLeft>> {
        let (tenant, _) = self.by_tenant();
        let finders = self.row_finders().into_iter().map(|name| format!("s.{} is not null", sql::name(&name)));
        let rows = format!(
            "(select {tenant}::text as tenant, {} as found_by, {} as age, {} as position from {} where {} and {} is not true and {})",
            self.finders_as_text(),
            self.age_column(cursor),
            cursor.position_of(&cursor.column()),
            self.outline,
            cursor.between(None, through),
            self.behind(&self.horizon, |name| format!("s.{}", sql::name(name))),
            sql::all(finders),
        );
        // Two scans, where one would have to sort the table.
        self.ask(format!(
            "select distinct on (1) r.tenant, r.found_by, {} as age, r.position, ends.least from {rows} r
             join (select tenant, min(age) as age, min(position) as least from {rows} r group by 1) ends
               on array[r.tenant] = array[ends.tenant] and r.age = ends.age
             order by 1, r.position, 2",
            self.age_as_number(cursor, "r.age"),
        ))
        .await
    }

    /// How many rows a tenant has in each range of ages, whether they meet `where` or not.
    pub async fn count_ages(&self, cursor: &Cursor, tenant: &Tenant, ranges: &[Range<i64>]) -> Result<Vec<i64>> {
        let bounds = ranges.iter().flat_map(|range| [range.start, range.end]).join(",");
        let found = self.ask::<(i32, i64)>(format!(
            "select width_bucket(coalesce({}, {}), '{{{bounds}}}'::bigint[]), count(*) from {} where {} group by 1",
            self.age_as_number(cursor, &self.age_column(cursor)),
            i64::MIN,
            self.outline,
            self.of_tenants(Some(std::slice::from_ref(tenant))),
        ));
        let found: HashMap<i32, i64> = found.await?.into_iter().collect();
        Ok((0..ranges.len()).map(|index| found.get(&(2 * index as i32 + 1)).copied().unwrap_or_default()).collect())
    }

    /// The rows that are found by the same values as these, as they now are.
    pub async fn find_again(&self, cursor: &Cursor, rows: &[OldestRow]) -> Result<Vec<OldestRow>> {
        let (tenant, _) = self.by_tenant();
        let finders = self.row_finders().iter().filter_map(|name| self.column(name)).collect_vec();
        let values = finders.iter().enumerate().map(|(part, column)| {
            let texts = sql::text_array(rows.iter().map(|row| row.found_by[part].as_str()));
            format!("{texts}::{}[]", column.sql_type.name)
        });
        let age = format!("coalesce({}, {})", self.age_as_number(cursor, &self.age_column(cursor)), i64::MAX);
        self.ask(format!(
            "select distinct {tenant}::text as tenant, {} as found_by, {age} as age from {}
             where ({}) in (select * from unnest({}))",
            self.finders_as_text(),
            self.outline,
            finders.iter().map(|column| format!("s.{}", sql::name(&column.name))).join(", "),
            values.format(", "),
        ))
        .await
    }

    fn finders_as_text(&self) -> String {
        let finders = self.row_finders();
        let texts = finders.iter().filter_map(|name| self.column(name)).map(|column| column.text_from("s"));
        format!("array[{}]::text[]", texts.format(", "))
    }

    fn age_column(&self, cursor: &Cursor) -> String {
        match &self.definition.time {
            Some(time) => format!("s.{}", sql::name(time)),
            None if cursor.is_uuid => cursor.position_of(&cursor.column()),
            None => cursor.column(),
        }
    }

    fn age_as_number(&self, cursor: &Cursor, age: &str) -> String {
        if self.definition.time.is_none() {
            return if cursor.is_uuid { age.to_owned() } else { cursor.position_of(age) };
        }
        let micros = format!("extract(epoch from {}) * 1000000", self.instant_of(age));
        format!("least(greatest({micros}, {}), {})::bigint", i64::MIN, i64::MAX)
    }
}
