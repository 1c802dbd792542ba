//! A column of an output over time. Rows are combined only by an aggregate that is right for the column.

use axum::{
    Json,
    extract::{Path, Query, State},
    http::StatusCode,
};
use chrono::{DateTime, Utc};
use millrace_engine::store::{self, Aggregate, Comparison, Condition, SeriesRequest, TimeSpread};
use millrace_model::{Grain, Time, TimeRange};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Result, outputs::OpenTable};
use crate::{ApiError, Server};

const MAX_SERIES: usize = 10;
/// Of all series together.
const MAX_POINTS: usize = 50_000;
/// With more times than this, rows are regrouped if they can be.
const PLENTY_OF_TIMES: i64 = 750;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SeriesQuery {
    /// A column of numbers. Default: the number of rows.
    column: Option<String>,
    /// One of the column's `aggregates`. Default: the first.
    #[param(value_type = Option<String>)]
    aggregate: Option<Aggregate>,
    /// A column, each of whose values gets a series.
    split: Option<String>,
    /// One of the time's `grains`. Default: the stored times, unless there are many and the column has an aggregate.
    #[param(value_type = Option<String>)]
    grain: Option<Grain>,
    /// Only the points that begin at or after this time. Without an offset, it is in the zone of the buckets.
    #[param(value_type = Option<String>, format = DateTime)]
    from: Option<Time>,
    /// Only those that begin before this time.
    #[param(value_type = Option<String>, format = DateTime)]
    to: Option<Time>,
    /// As for the rows, but a time without an offset is in the zone of the buckets.
    filter: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Chart {
    /// How the rows of a point are combined. Null if each has one row, or they are counted.
    #[schema(value_type = Option<String>)]
    aggregate: Option<Aggregate>,
    /// Null if each point has one stored time.
    #[schema(value_type = Option<String>)]
    grain: Option<Grain>,
    /// The longest time that one point covers. Null if the times are not in buckets.
    point_seconds: Option<f64>,
    /// The ten with the greatest figures, at most.
    series: Vec<Series>,
    /// How many more there are.
    omitted_series: i64,
}

#[derive(Serialize, ToSchema)]
pub struct Series {
    /// The value of `split`.
    key: Option<String>,
    points: Vec<Point>,
}

#[derive(Serialize, ToSchema)]
pub struct Point {
    /// When it begins. A stored time that has no zone is given as if it were in UTC.
    time: DateTime<Utc>,
    /// As PostgreSQL writes it.
    value: Option<String>,
    /// How many rows it stands for.
    rows: i64,
    /// The least time of those, as PostgreSQL writes it.
    first: String,
    /// The greatest.
    last: String,
}

/// Gives a column of an output's table over time. Refuses to combine rows where that would give a wrong figure.
#[utoipa::path(get, path = "/pipelines/{name}/outputs/{output}/series", tag = "pipelines", params(SeriesQuery),
    responses((status = OK, description = "The series.", body = Chart)))]
pub async fn get_series(
    State(server): State<Server>,
    Path((name, output)): Path<(String, String)>,
    Query(query): Query<SeriesQuery>,
) -> Result<Json<Chart>> {
    let (table, open) = OpenTable::find(&server, &name, &output).await?;
    let timeless = || conflict(format!("table `{table}` has no time, or no run has written rows to it yet"));
    let open = open.ok_or_else(timeless)?;
    let time = open.schema.time.as_ref().ok_or_else(timeless)?;
    for column in query.split.iter().chain([&time.column]) {
        open.column(column)?;
    }
    let mut filter = open.filter(query.filter.as_deref())?;
    filter.extend(open.schema.gone.clone().map(|column| Condition { column, comparison: Comparison::Eq, value: None }));
    if let Some(grain) = query.grain.filter(|grain| !time.grains.contains(grain)) {
        return Err(conflict(format!("a {grain} does not hold the buckets of `{}` whole", time.column)));
    }
    let zone = time.zone.unwrap_or_default();
    let mut request = SeriesRequest {
        table: &open.table,
        time,
        range: TimeRange { from: query.from.map(|it| it.in_zone(zone)), to: query.to.map(|it| it.in_zone(zone)) },
        filter: &filter,
        grain: query.grain,
        column: query.column.as_deref(),
        aggregate: aggregate(&open, &query)?,
        has_unknowns: query.column.as_ref().is_some_and(|column| open.output.unfilled.contains(column)),
        split: query.split.as_deref(),
    };
    let can_combine = request.column.is_none() || request.aggregate.is_some();
    if can_combine && request.grain.is_none() {
        let spread = server.engine().outputs().time_spread(&request).await?;
        // Counted at their own times, rows would give little but ones.
        let counts_instants = request.column.is_none() && time.bucket_seconds.is_none();
        request.grain =
            fitting_grain(&time.grains, &spread).filter(|_| counts_instants || spread.times > PLENTY_OF_TIMES);
    }
    let points = server.engine().outputs().points(&request, MAX_SERIES, MAX_POINTS + 1).await?;
    if !can_combine && points.iter().any(|point| point.rows > 1) {
        return Err(cannot_combine(&open, &request));
    }
    if points.len() > MAX_POINTS {
        return Err(conflict(format!("there are over {MAX_POINTS} points\n  help: choose a shorter range")));
    }
    let series: Vec<_> = points.chunk_by(|one, next| one.key == next.key).map(Series::of).collect();
    Ok(Json(Chart {
        aggregate: request.aggregate,
        grain: request.grain,
        point_seconds: request.grain.map(|grain| grain.longest_seconds() as f64).or(time.bucket_seconds),
        omitted_series: points.first().map_or(0, |point| point.series - series.len() as i64),
        series,
    }))
}

fn aggregate(open: &OpenTable, query: &SeriesQuery) -> Result<Option<Aggregate>> {
    let Some(name) = &query.column else { return Ok(None) };
    if !open.column(name)?.is_number {
        return Err(conflict(format!("`{name}` is not a column of numbers")));
    }
    let right = open.schema.aggregates.get(name).map_or(&[][..], Vec::as_slice);
    match query.aggregate {
        Some(wanted) if !right.contains(&wanted) => {
            Err(conflict(format!("`{wanted}` of `{name}` would be a wrong figure")))
        }
        wanted => Ok(wanted.or(right.first().copied())),
    }
}

fn fitting_grain(grains: &[Grain], spread: &TimeSpread) -> Option<Grain> {
    let fits = |grain: &&Grain| spread.seconds <= (grain.longest_seconds() * PLENTY_OF_TIMES) as f64;
    grains.iter().find(fits).or(grains.last()).copied()
}

/// Names what keeps several rows in one point.
fn cannot_combine(open: &OpenTable, request: &SeriesRequest<'_>) -> ApiError {
    let is_fixed = |name: &str| {
        name == request.time.column
            || request.split == Some(name)
            || request.filter.iter().any(|it| it.column == name && it.comparison == Comparison::Eq)
    };
    let loose: Vec<_> = open.schema.key.iter().map(String::as_str).filter(|name| !is_fixed(name)).collect();
    let way = if request.split.is_some() { "filter" } else { "split or filter" };
    let ways = [
        (!loose.is_empty()).then(|| format!("{way} by `{}`", loose.join("` and `"))),
        request.grain.map(|_| "keep the stored times".to_owned()),
    ];
    let ways: Vec<_> = ways.into_iter().flatten().collect();
    conflict(format!(
        "some points would have several rows, and `{}` cannot be worked out from theirs\n  help: {}",
        request.column.unwrap_or_default(),
        if ways.is_empty() { "split or filter until each point has one row".to_owned() } else { ways.join(", and ") }
    ))
}

fn conflict(detail: String) -> ApiError {
    ApiError::new(StatusCode::CONFLICT, detail)
}

impl Series {
    fn of(points: &[store::Point]) -> Self {
        let describe = |it: &store::Point| Point {
            time: it.time,
            value: it.value.clone(),
            rows: it.rows,
            first: it.first.clone(),
            last: it.last.clone(),
        };
        Self { key: points[0].key.clone(), points: points.iter().map(describe).collect() }
    }
}
