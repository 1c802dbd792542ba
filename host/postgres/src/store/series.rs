//! A column of an output's table over time.

use chrono::{DateTime, TimeDelta, Utc};
use millrace_model::{Grain, TimeRange, Type, Zone};

use super::{
    Aggregate, Condition, Outputs, StoredTable, TimeAxis,
    browse::{column, meeting},
};
use crate::{Result, sql};

pub struct SeriesRequest<'a> {
    pub table: &'a StoredTable,
    pub time: &'a TimeAxis,
    /// Takes the points that begin in it, each with all its rows.
    pub range: TimeRange,
    pub filter: &'a [Condition],
    /// Default: a point for each stored time.
    pub grain: Option<Grain>,
    /// Default: the number of rows.
    pub column: Option<&'a str>,
    /// Without one, a point has a value only if it has one row.
    pub aggregate: Option<Aggregate>,
    /// Whether a null in the column stands for a figure that is not known, so that its point has no value either.
    pub has_unknowns: bool,
    /// Each of its values has a series.
    pub split: Option<&'a str>,
}

#[derive(sqlx::FromRow)]
pub struct Point {
    /// The value of the column that splits the series.
    pub key: Option<String>,
    pub time: DateTime<Utc>,
    pub value: Option<String>,
    pub rows: i64,
    /// The least and the greatest time of its rows, as PostgreSQL writes them.
    pub first: String,
    pub last: String,
    /// How many series there are, with those that are left out.
    pub series: i64,
}

/// The stored times that a request covers.
#[derive(sqlx::FromRow)]
pub struct TimeSpread {
    pub times: i64,
    /// From the first to the last.
    pub seconds: f64,
}

impl Outputs<'_> {
    pub async fn time_spread(self, request: &SeriesRequest<'_>) -> Result<TimeSpread> {
        let select = format!(
            "select count(*) as times, coalesce(extract(epoch from max(at) - min(at)), 0)::float8 as seconds
             from (select distinct {} as at from {}) stored",
            request.point(),
            request.rows()
        );
        Ok(self.look(select, request.time.zone.unwrap_or_default()).await?.remove(0))
    }

    /// The points of so many series, those with the greatest figures first, each in order of time.
    pub async fn points(self, request: &SeriesRequest<'_>, series: usize, limit: usize) -> Result<Vec<Point>> {
        let time = column(&request.time.column);
        let key = request.split.map_or("null::text".to_owned(), column);
        let select = format!(
            "with point as (
                 select {key} as key, {point} as time, {value} as value, count(*) as rows,
                        min({time})::text as first, max({time})::text as last
                 from {rows} group by 1, 2),
             sized as (select *, sum(abs(value::float8)) over (partition by key) as size from point),
             ranked as (select *, dense_rank() over (order by size desc nulls last, key) as place from sized)
             select key::text, time, value::text, rows, first, last, series
             from (select *, max(place) over () as series from ranked) counted
             where place <= {series} order by place, time limit {limit}",
            point = request.point(),
            value = request.value(),
            rows = request.rows(),
        );
        self.look(select, request.time.zone.unwrap_or_default()).await
    }
}

impl SeriesRequest<'_> {
    /// When the point of a row begins. The time of a clock with no zone is read as if that were UTC.
    fn point(&self) -> String {
        let instant = sql::instant(&column(&self.time.column), &self.time_type(), Zone::default());
        let zone = sql::literal(self.time.zone.unwrap_or_default().0.name());
        match self.grain {
            Some(grain) => format!("date_trunc('{grain}', {instant}, {zone})"),
            None => instant,
        }
    }

    fn value(&self) -> String {
        let Some(name) = self.column.map(column) else { return "count(*)".to_owned() };
        // PostgreSQL adds `real` in single precision.
        let is_real =
            self.table.columns.iter().any(|it| Some(it.name.as_str()) == self.column && it.type_name == "real");
        match self.aggregate {
            None => format!("case when count(*) = 1 then min({name}) end"),
            Some(aggregate) => {
                let term =
                    if is_real && aggregate == Aggregate::Sum { format!("{name}::float8") } else { name.clone() };
                let is_known = if self.has_unknowns { format!("count({name}) = count(*)") } else { "true".to_owned() };
                format!("case when {is_known} then {aggregate}({term}) end")
            }
        }
    }

    fn rows(&self) -> String {
        let time = column(&self.time.column);
        let point = self.point();
        let stored = |limit| sql::time(limit, &self.time_type(), Zone::default());
        let instant = |limit| sql::time(limit, &Type::Timestamptz, Zone::default());
        // The conditions on the column itself only let an index serve.
        let reach = TimeDelta::seconds(self.grain.map_or(0, Grain::longest_seconds));
        let from = self.range.from.map(|from| format!("{time} >= {} and {point} >= {}", stored(from), instant(from)));
        let to = self.range.to.map(|to| format!("{time} < {} and {point} < {}", stored(to + reach), instant(to)));
        let conditions = [format!("isfinite({time})"), meeting(self.filter)].into_iter().chain(from).chain(to);
        format!("{} t where {}", self.table.name, sql::all(conditions))
    }

    fn time_type(&self) -> Type {
        if self.time.zone.is_some() { Type::Timestamptz } else { Type::Timestamp }
    }
}
