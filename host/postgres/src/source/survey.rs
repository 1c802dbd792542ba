//! Cheap questions that tell a run what there is to read.

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::{Type, definition::NullCursor};
use sqlx::{FromRow, postgres::PgRow};

use super::{Cursor, Position, Source, Tenant, clock::Clock};
use crate::{Doing, Error, Result, sql};

/// What a source held when a run began.
#[derive(Clone, Debug)]
pub struct Probe {
    /// The source's clock.
    pub now: DateTime<Utc>,
    /// The greatest cursor that is due to be read, if any lies past the checkpoints.
    pub newest: Option<Position>,
    /// Whether rows are stamped later than the clock.
    pub future_rows: bool,
    /// How many rows are left out for their null cursor.
    pub null_cursors: i64,
}

/// One tenant's rows in a range.
#[derive(Clone, Debug)]
pub struct TenantRows {
    pub tenant: Tenant,
    pub rows: u64,
    /// Whether there may be more rows, or fewer.
    pub is_estimate: bool,
    pub newest: Position,
}

/// So many rows of a range are counted, and the rest are taken to lie as close together.
const COUNTED_ROWS: u64 = 50_000;

/// All rows in a range.
pub(super) struct RangeSize {
    pub oldest: Position,
    pub newest: Position,
    /// Exact below [`COUNTED_ROWS`].
    pub rows: u64,
}

impl RangeSize {
    /// How many positions there are from the oldest row to the newest.
    pub fn width(&self) -> f64 {
        (i128::from(self.newest.0) - i128::from(self.oldest.0) + 1) as f64
    }
}

impl Source {
    /// Whether an index serves a range of the cursor only once the tenants are named.
    pub(super) fn is_indexed_by_tenant(&self) -> bool {
        // Citus has no recursive queries, by which the tenants are listed.
        let names = self.definition.tenant.as_ref().zip(self.definition.cursor.as_ref());
        let names = names.filter(|_| self.distribution().is_none());
        names.is_some_and(|(tenant, cursor)| self.has_index(&[tenant, cursor]) && !self.has_index(&[cursor]))
    }

    /// Every tenant, if an index can list them without a scan.
    pub async fn indexed_tenants(&self) -> Result<Option<Vec<Tenant>>> {
        let Some(tenant) = self.definition.tenant.as_deref().filter(|_| self.is_indexed_by_tenant()) else {
            return Ok(None);
        };
        let tenant = format!("s.{}", sql::name(tenant));
        let from = &self.outline;
        let found = self.ask::<(Tenant,)>(format!(
            "with recursive found (tenant) as (
                 (select {tenant} from {from} where {tenant} is not null order by 1 limit 1)
                 union all
                 select (select {tenant} from {from} where {tenant} > found.tenant order by 1 limit 1)
                 from found where found.tenant is not null)
             select tenant::text from found where tenant is not null
             union all (select null from {from} where {tenant} is null limit 1)"
        ));
        Ok(Some(found.await?.into_iter().map(|(tenant,)| tenant).collect()))
    }

    /// The condition for rows of the given tenants; `true` if none are given.
    pub(super) fn of_tenants(&self, tenants: Option<&[Tenant]>) -> String {
        let column = self.definition.tenant.as_deref().and_then(|name| self.column(name));
        match column.zip(tenants) {
            Some((column, tenants)) => column.sql_type.is_one_of(&format!("s.{}", sql::name(&column.name)), tenants),
            None => "true".to_owned(),
        }
    }

    /// Looks for rows past `after`. `indexed` is what [`Self::indexed_tenants`] gave.
    pub async fn probe(&self, cursor: &Cursor, after: Option<Position>, indexed: Option<&[Tenant]>) -> Result<Probe> {
        if !cursor.rounding.is_zero() {
            // A row that was committed just now may have been rounded up into the future.
            tokio::time::sleep(cursor.rounding).await;
        }
        let now = self.now().await?;
        let due = now - self.definition.delay.0;
        let column = cursor.column();
        let rows = format!("{} where {}", self.outline, self.of_tenants(indexed));
        let last = cursor.clock.map_or(i64::MAX, |clock| clock.least_from(due).0 - 1);
        let new = cursor.between(after, Position(last));

        let mut newest = match cursor.is_uuid {
            // There is no `max` of uuids.
            true => format!("(select {column} from {rows} and {new} order by 1 desc limit 1)"),
            false => format!("(select max({column}) from {rows} and {new})"),
        };
        let time = self.definition.time.as_deref().and_then(|name| self.column(name));
        if let Some(time) = time.filter(|_| cursor.clock.is_none() && due < now) {
            let limit = Clock::of(&time.sql_type.ty, self.definition.zone).shows(due).show(&time.sql_type.ty);
            let young = format!("s.{} > {}", sql::name(&time.name), sql::literal(&limit));
            let first_young = format!("(select min({column}::bigint) from {rows} and {new} and {young})");
            newest =
                format!("(select max({column}) from {rows} and {new} and {column} < coalesce({first_young}, {last}))");
        }
        let future = cursor.clock.map_or("false".to_owned(), |clock| {
            let soon = clock.shows(now + chrono::TimeDelta::minutes(1));
            format!("exists (select 1 from {rows} and {column} > {})", cursor.literal(soon))
        });
        let nulls = match cursor.nullable {
            true => format!(
                "(select count(*) from {} where {} and {column} is null and s.{})",
                self.from,
                self.of_tenants(indexed),
                sql::name(super::KEEP)
            ),
            false => "0::bigint".to_owned(),
        };
        let question = format!(
            "select case when newest is not null then {} end, {future}, {nulls} from (select {newest} as newest offset 0) found",
            cursor.position_of("newest")
        );
        let (newest, future_rows, null_cursors) = self.ask_one::<(Option<i64>, bool, i64)>(question).await?;
        if null_cursors > 0 && self.definition.null_cursor == NullCursor::Fail {
            return Err(Error::Data(format!(
                "the cursor `{}` is null in {null_cursors} row(s) of {}, which would never be read\n  \
                 help: fill it in, or set `null_cursor = \"skip\"` to leave them out",
                cursor.name, self.label
            )));
        }
        if future_rows && cursor.is_uuid {
            self.check_uuid_versions(cursor, now).await?;
        }
        Ok(Probe { now, newest: newest.map(Position), future_rows, null_cursors })
    }

    /// Fails if there are uuids of another version. Nearly all of those seem to lie in the far future.
    async fn check_uuid_versions(&self, cursor: &Cursor, now: DateTime<Utc>) -> Result<()> {
        let column = cursor.column();
        let present = cursor.literal(Position(now.timestamp_micros()));
        let rows = format!("{} where {column} > {present} and substr({column}::text, 15, 1) <> '7'", self.from);
        let question = format!("select {column}::text from {rows} and s.{} limit 1", sql::name(super::KEEP));
        let Some((id,)) = self.ask::<(String,)>(question).await?.pop() else { return Ok(()) };
        Err(Error::Data(format!(
            "the row of {} with {} = {id} would never be read, since that is no version 7 uuid\n  \
             help: use another cursor, or leave such rows out with `where`",
            self.label, cursor.name
        )))
    }

    /// Looks at just the ends of a range, where the cursor has an index. Gives `None` if it has no rows.
    pub(super) async fn range_size(
        &self,
        cursor: &Cursor,
        after: Option<Position>,
        through: Position,
    ) -> Result<Option<RangeSize>> {
        let rows = format!(
            "select {} as value from {} where {}",
            cursor.column(),
            self.outline,
            cursor.between(after, through)
        );
        let position = cursor.position_of("value");
        let found = self.ask::<(i64, i64, i64, i64)>(format!(
            "select count(*), min({position}), max({position}), (select {position} from ({rows} order by 1 desc limit 1) last)
             from ({rows} order by 1 limit {COUNTED_ROWS}) first having count(*) > 0"
        ));
        Ok(found.await?.pop().map(|(rows, oldest, last_counted, newest)| {
            let counted = RangeSize { oldest: Position(oldest), newest: Position(last_counted), rows: rows as u64 };
            let whole = RangeSize { newest: Position(newest), ..counted };
            match counted.rows < COUNTED_ROWS {
                true => whole,
                false => RangeSize { rows: (counted.rows as f64 * (whole.width() / counted.width())) as u64, ..whole },
            }
        }))
    }

    /// Finds the tenants that have rows in a range, which takes a scan of it if the source has tenants. Ask only once no
    /// open transaction can still write into it, or a new tenant could be missed.
    pub async fn survey(
        &self,
        cursor: &Cursor,
        after: Option<Position>,
        through: Position,
        tenants: Option<&[Tenant]>,
    ) -> Result<Vec<TenantRows>> {
        if self.definition.tenant.is_none() && self.has_cursor_index(cursor) {
            let size = self.range_size(cursor, after, through).await?;
            let all = |RangeSize { rows, newest, .. }| TenantRows {
                tenant: None,
                rows,
                is_estimate: rows >= COUNTED_ROWS,
                newest,
            };
            return Ok(size.into_iter().map(all).collect());
        }
        let (tenant, group) = self.by_tenant();
        let found = self.ask::<(Tenant, i64, i64)>(format!(
            "select {tenant}::text, count(*), {} from {} where {} and {} {group} having count(*) > 0",
            cursor.greatest_position(),
            self.outline,
            self.of_tenants(tenants),
            cursor.between(after, through),
        ));
        let counted = |(tenant, rows, newest)| TenantRows {
            tenant,
            rows: rows as u64,
            is_estimate: false,
            newest: Position(newest),
        };
        Ok(found.await?.into_iter().map(counted).collect())
    }

    /// Where a read from `after` on should end to have about so many rows, or `through` if there are fewer.
    pub async fn position_after(
        &self,
        cursor: &Cursor,
        after: Option<Position>,
        through: Position,
        tenants: Option<&[Tenant]>,
        rows: u64,
    ) -> Result<Position> {
        // Ids with few gaps tell that without a count.
        if rows > COUNTED_ROWS
            && cursor.sequence.is_some()
            && self.identity == [cursor.name.as_str()]
            && self.definition.tenant.is_none()
            && self.has_cursor_index(cursor)
            && let Some(size) = self.range_size(cursor, after, through).await?
            && size.rows as f64 * 2.0 >= size.width()
        {
            return Ok(through.min(Position(size.oldest.0.saturating_add_unsigned(rows - 1))));
        }
        let found = self.ask::<(i64,)>(format!(
            "select {} from (select {} as value from {} where {} and {} order by 1 offset {} limit 1) found",
            cursor.position_of("value"),
            cursor.column(),
            self.outline,
            self.of_tenants(tenants),
            cursor.between(after, through),
            rows.saturating_sub(1).min(i64::MAX as u64),
        ));
        Ok(found.await?.pop().map_or(through, |(value,)| Position(value)))
    }

    /// A tenant's name as its checkpoints have it, which for `007` in an integer column is `7`.
    pub async fn spelling(&self, tenant: &str) -> Result<String> {
        let column = self.definition.tenant.as_deref().and_then(|name| self.column(name));
        let type_name = column.map_or("text", |column| &column.sql_type.name);
        Ok(self.ask_one::<(String,)>(format!("select {}::{type_name}::text", sql::literal(tenant))).await?.0)
    }

    /// The earliest `time` of each tenant's rows.
    pub async fn earliest(&self, tenants: Option<&[Tenant]>) -> Result<Vec<(Tenant, DateTime<Utc>)>> {
        let Some(time) = &self.definition.time else { return Ok(Vec::new()) };
        let (tenant, group) = self.by_tenant();
        let time = self.instant_of(&format!("min(s.{})", sql::name(time)));
        let rows = format!(
            "{} where {} and isfinite(s.{})",
            self.outline,
            self.of_tenants(tenants),
            sql::name(self.time_name())
        );
        self.ask(format!("select {tenant}::text, {time} from {rows} {group} having count(*) > 0")).await
    }

    /// Each tenant that has rows past a position, with the earliest `time` among those.
    pub async fn earliest_past(
        &self,
        cursor: &Cursor,
        after: Position,
    ) -> Result<Vec<(Tenant, Option<DateTime<Utc>>)>> {
        let (tenant, group) = self.by_tenant();
        let time = self.definition.time.as_deref().map(|time| format!("s.{}", sql::name(time)));
        let earliest = time.map(|time| self.instant_of(&format!("(min({time}) filter (where isfinite({time})))")));
        self.ask(format!(
            "select {tenant}::text, {} from {} where {} > {} {group} having count(*) > 0",
            earliest.as_deref().unwrap_or("null::timestamptz"),
            self.outline,
            cursor.column(),
            cursor.literal(after),
        ))
        .await
    }

    /// What to select for a row's tenant, and the clause that groups by it.
    pub(super) fn by_tenant(&self) -> (String, String) {
        let column = self.definition.tenant.as_deref().map(|tenant| format!("s.{}", sql::name(tenant)));
        column.map_or(("null".to_owned(), String::new()), |column| (column.clone(), format!("group by {column}")))
    }

    fn time_name(&self) -> &str {
        self.definition.time.as_deref().unwrap_or_default()
    }

    pub(super) fn instant_of(&self, time: &str) -> String {
        let ty = self.column(self.time_name()).map_or(&Type::Timestamptz, |column| &column.sql_type.ty);
        sql::instant(time, ty, self.definition.zone.unwrap_or_default())
    }

    /// Has the database check, without reading a row, that the columns and every join may be read.
    pub async fn check_rights(&self, columns: &[String]) -> Result<()> {
        let select = columns.iter().filter_map(|name| self.column(name)).map(|column| column.read_from("s"));
        let select = select.chain(["1".to_owned()]).join(", ");
        self.ask::<()>(format!("select {select} from {} limit 0", self.from)).await?;
        for join in &self.joins {
            join.existing(&self.database, &[]).await?;
        }
        Ok(())
    }

    /// The source's clock.
    pub(super) async fn now(&self) -> Result<DateTime<Utc>> {
        let now = sqlx::query_scalar("select clock_timestamp()");
        now.fetch_one(&mut *self.database.connection().await?).await.doing(|| format!("reading {}", self.label))
    }

    pub(super) async fn ask<T>(&self, question: String) -> Result<Vec<T>>
    where
        T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        let allow_row_security = self.definition.allow_row_security;
        let has_expressions = !self.definition.computed.is_empty() || self.definition.condition.is_some();
        let answer = match self.database.ask(&question, allow_row_security).await {
            Err(error) if error.is_failed_expression() && has_expressions => {
                let tolerant = self.tolerating_failures(&question).await.doing(|| format!("reading {}", self.label))?;
                self.database.ask(&tolerant, allow_row_security).await
            }
            answer => answer,
        };
        answer.doing(|| format!("reading {}", self.label))
    }

    pub(super) async fn ask_one<T>(&self, question: String) -> Result<T>
    where
        T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        Ok(self.ask(question).await?.pop().ok_or(sqlx::Error::RowNotFound)?)
    }
}
