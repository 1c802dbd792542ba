//! When an expression would fire.

use axum::{Json, extract::Query};
use chrono::{DateTime, FixedOffset, Utc};
use millrace_model::{Time, Zone};
use millrace_schedule::Cron;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Result;
use crate::ApiError;

const MAX_COUNT: usize = 100;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PreviewQuery {
    /// A Quartz or Unix cron expression.
    #[param(example = "0 0/5 * * * ?")]
    cron: String,
    /// Such as `Europe/Berlin`. Default: UTC.
    #[param(value_type = Option<String>)]
    zone: Option<Zone>,
    /// Without an offset, it is in `zone`. Default: now.
    #[param(value_type = Option<String>, format = DateTime)]
    after: Option<Time>,
    /// Default: 5.
    #[param(minimum = 1, maximum = 100)]
    count: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct FireTimes {
    /// With the zone's offset. Fewer than were asked for if the expression fires no more.
    #[schema(value_type = Vec<DateTime<Utc>>)]
    times: Vec<DateTime<FixedOffset>>,
}

/// Gives the next fire times of an expression.
#[utoipa::path(get, path = "/schedules/preview", tag = "pipelines", params(PreviewQuery),
    responses((status = OK, description = "The times.", body = FireTimes)))]
pub async fn preview_schedule(Query(query): Query<PreviewQuery>) -> Result<Json<FireTimes>> {
    let cron = Cron::parse(&query.cron).map_err(ApiError::bad_request)?;
    let zone = query.zone.unwrap_or_default();
    let count = Some(query.count.unwrap_or(5)).filter(|count| (1..=MAX_COUNT).contains(count));
    let count = count.ok_or_else(|| ApiError::bad_request(format!("`count` must be from 1 to {MAX_COUNT}")))?;
    let first = cron.next_after(query.after.map_or_else(Utc::now, |time| time.in_zone(zone)), zone);
    let times = std::iter::successors(first, |time| cron.next_after(*time, zone)).take(count);
    Ok(Json(FireTimes { times: times.map(|time| time.with_timezone(&zone.0).fixed_offset()).collect() }))
}
