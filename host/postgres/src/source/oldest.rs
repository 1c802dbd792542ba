//! Each tenant's oldest row. A purge takes the oldest rows first, so while that row is there, there has been none.

use chrono::{DateTime, Utc};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Cursor, Position, Source, Tenant};
use crate::{Result, SqlColumn, sql};

/// Ages are microseconds of the source's `time`, or else positions of its cursor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, sqlx::FromRow)]
pub struct OldestRow {
    pub tenant: Tenant,
    /// The text of the columns in [`Source::row_finders`].
    pub found_by: Vec<String>,
    pub age: i64,
    /// The age of the tenant's newest row.
    pub newest: i64,
}

impl Source {
    /// The columns that find a row again after it has changed: its identity, or else a time that stays as it is.
    pub fn row_finders(&self) -> Vec<&SqlColumn> {
        let definition = &self.definition;
        let time = definition.time.iter().filter(|_| self.identity.is_empty() && definition.time != definition.cursor);
        self.identity.iter().chain(time).filter_map(|name| self.column(name)).collect()
    }

    /// Of the rows in a range that are not behind the horizon.
    pub async fn oldest_rows(
        &self,
        cursor: &Cursor,
        after: Option<Position>,
        through: Position,
    ) -> Result<Vec<OldestRow>> {
        let (tenant, _) = self.by_tenant();
        let age = self.age_column(cursor);
        let finders = self.row_finders().into_iter().map(|column| format!("s.{}", sql::name(&column.name)));
        let rows = format!(
            "(select {tenant}::text as tenant, {} as found_by, {age} as age from {} where {} and {} is not true and {})",
            self.finders_as_text(),
            self.outline,
            cursor.between(after, through),
            self.behind(&self.horizon, |name| format!("s.{}", sql::name(name))),
            sql::all(finders.map(|column| format!("{column} is not null"))),
        );
        // Two scans, where one would have to sort the table.
        self.ask(format!(
            "select distinct on (1) r.tenant, r.found_by, {} as age, {} as newest from {rows} r
             join (select tenant, min(age) as age, max(age) as newest from {rows} r group by 1) ends
               on array[r.tenant] = array[ends.tenant] and r.age = ends.age
             order by 1, 2",
            self.age_as_number(cursor, "r.age"),
            self.age_as_number(cursor, "ends.newest"),
        ))
        .await
    }

    /// The rows that are found by the same values as these, as they now are.
    pub async fn find_again(&self, cursor: &Cursor, rows: &[OldestRow]) -> Result<Vec<OldestRow>> {
        let (tenant, _) = self.by_tenant();
        let finders = self.row_finders();
        let values = finders.iter().enumerate().map(|(part, column)| {
            let texts = sql::text_array(rows.iter().map(|row| row.found_by[part].as_str()));
            format!("{texts}::{}[]", column.sql_type.name)
        });
        let age = format!("coalesce({}, {})", self.age_as_number(cursor, &self.age_column(cursor)), i64::MAX);
        self.ask(format!(
            "select distinct {tenant}::text as tenant, {} as found_by, {age} as age, {age} as newest from {}
             where ({}) in (select * from unnest({}))",
            self.finders_as_text(),
            self.outline,
            finders.iter().map(|column| format!("s.{}", sql::name(&column.name))).join(", "),
            values.format(", "),
        ))
        .await
    }

    /// For each tenant with rows in a range, whether they meet `where` or not: their earliest `time`, if they have one.
    pub async fn earliest_in(
        &self,
        cursor: &Cursor,
        after: Option<Position>,
        through: Position,
    ) -> Result<Vec<(Tenant, Option<DateTime<Utc>>)>> {
        let (tenant, group) = self.by_tenant();
        let earliest = self.definition.time.as_deref().map_or("null::timestamptz".to_owned(), |time| {
            self.instant_of(&format!("(min(s.{0}) filter (where isfinite(s.{0})))", sql::name(time)))
        });
        let rows = format!("{} where {}", self.outline, cursor.between(after, through));
        self.ask(format!("select {tenant}::text, {earliest} from {rows} group by {group} having count(*) > 0")).await
    }

    fn finders_as_text(&self) -> String {
        let texts = self.row_finders().into_iter().map(|column| column.text_from("s"));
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
