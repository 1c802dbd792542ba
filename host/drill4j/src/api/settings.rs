//! Each group's two periods, which the preset's retention reads.

use axum::{Extension, body::Bytes, extract::Path, http::HeaderMap};
use serde::{Deserialize, Serialize};

use super::{Reply, Shared, data, failed, message, parse};

#[derive(Serialize, Deserialize, sqlx::FromRow)]
#[serde(rename_all = "camelCase")]
struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    retention_period_days: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metrics_period_days: Option<i32>,
}

pub(super) async fn get(Extension(api): Shared, Path(group): Path<String>) -> Reply {
    let find = sqlx::query_as::<_, Settings>(
        "select retention_period_days, metrics_period_days from raw_data.group_settings where group_id = $1",
    );
    data(find.bind(group).fetch_optional(&mut *api.raw().await?.connection().await?).await.map_err(failed)?)
}

pub(super) async fn put(Extension(api): Shared, Path(group): Path<String>, headers: HeaderMap, body: Bytes) -> Reply {
    let Settings { retention_period_days, metrics_period_days } = parse(&headers, &body)?;
    let put = sqlx::query(
        "insert into raw_data.group_settings (group_id, retention_period_days, metrics_period_days) values ($1, $2, $3)
         on conflict (group_id) do update set retention_period_days = $2, metrics_period_days = $3",
    );
    let mut tx = api.change_raw().await?;
    put.bind(group).bind(retention_period_days).bind(metrics_period_days).execute(&mut *tx).await.map_err(failed)?;
    tx.commit().await?;
    message("Group settings saved")
}

pub(super) async fn clear(Extension(api): Shared, Path(group): Path<String>) -> Reply {
    let clear = sqlx::query("delete from raw_data.group_settings where group_id = $1");
    let mut tx = api.change_raw().await?;
    clear.bind(group).execute(&mut *tx).await.map_err(failed)?;
    tx.commit().await?;
    message("Group settings cleared")
}
