//! Tenants' own periods.

use std::{collections::BTreeMap, time::Duration};

use chrono::{DateTime, Utc};
use millrace_model::{Span, Type};
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, types::Json};

use super::Retention;
use crate::{Database, Error, Result, catalog, source::Tenant, sql};

/// How long a tenant's rows are kept. A period that is not given is left to the definition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Periods {
    pub raw: Option<Span>,
    pub metrics: Option<Span>,
}

impl Periods {
    pub fn or(self, other: Self) -> Self {
        Self { raw: self.raw.or(other.raw), metrics: self.metrics.or(other.metrics) }
    }
}

/// One tenant's stored periods.
#[derive(Clone, Debug, Serialize, sqlx::FromRow)]
pub struct RetentionSetting {
    pub tenant: Tenant,
    #[sqlx(json)]
    #[serde(flatten)]
    pub periods: Periods,
    pub updated_at: DateTime<Utc>,
    pub updated_by: String,
}

impl Retention<'_> {
    pub async fn settings(self, pipeline: &str) -> Result<Vec<RetentionSetting>> {
        let found = sqlx::query_as(
            "select tenant, json_build_object('raw', raw, 'metrics', metrics) as periods, updated_at, updated_by
             from millrace.retention_settings where (project, pipeline) = ($1, $2) order by tenant",
        );
        Ok(found.bind(self.project()).bind(pipeline).fetch_all(&mut *self.connection().await?).await?)
    }

    /// Gives false if there is no such pipeline.
    pub async fn put_setting(self, pipeline: &str, tenant: &Tenant, periods: Periods, by: &str) -> Result<bool> {
        let put = sqlx::query(
            "insert into millrace.retention_settings (project, pipeline, tenant, raw, metrics, updated_by)
             select project, name, $3, $4 ->> 'raw', $4 ->> 'metrics', $5
             from millrace.pipelines where (project, name) = ($1, $2) and not removed
             on conflict (project, pipeline, tenant) do update
             set (raw, metrics, updated_at, updated_by) = (excluded.raw, excluded.metrics, now(), $5)",
        );
        let put = put.bind(self.project()).bind(pipeline).bind(tenant).bind(Json(periods)).bind(by);
        Ok(put.execute(&mut *self.connection().await?).await?.rows_affected() == 1)
    }

    /// Gives false if the tenant had none.
    pub async fn clear_setting(self, pipeline: &str, tenant: &Tenant) -> Result<bool> {
        let cleared = sqlx::query(
            "delete from millrace.retention_settings where (project, pipeline) = ($1, $2) and tenant is not distinct from $3",
        );
        let cleared = cleared.bind(self.project()).bind(pipeline).bind(tenant);
        Ok(cleared.execute(&mut *self.connection().await?).await?.rows_affected() == 1)
    }
}

impl Database {
    /// The periods that a query gives as (tenant, raw, metrics). Of several for one tenant, the longest holds.
    pub async fn periods(&self, query: &str) -> Result<BTreeMap<Tenant, Periods>> {
        /// As long as a [`Span`] can be.
        const LONGEST_SECONDS: u64 = 1000 * 365 * 86_400;
        let mut connection = self.connection().await?;
        let query = sql::enclosed(query);
        let columns = catalog::query_columns(&mut connection, &format!("select * from {query} as q")).await?;
        let seconds = |index: usize, name: &str| match columns.get(index).filter(|_| columns.len() == 3) {
            Some(column) if column.sql_type.ty == Type::Interval => Ok(format!("extract(epoch from max({name}))")),
            Some(column) if column.sql_type.ty.is_integer() => Ok(format!("max({name}) * 86400.0")),
            // The type of a bare null.
            Some(column) if column.sql_type.ty == Type::Text => {
                Ok(format!("extract(epoch from max({name}::interval))"))
            }
            _ => Err(Error::Data(
                "it must give a tenant and two periods, each an interval or a whole number of days".to_owned(),
            )),
        };
        let question = format!(
            "select tenant::text, ({})::float8, ({})::float8 from {query} as q (tenant, raw, metrics) group by 1",
            seconds(1, "raw")?,
            seconds(2, "metrics")?
        );
        let found: Vec<(Tenant, Option<f64>, Option<f64>)> =
            sqlx::query_as(AssertSqlSafe(question)).persistent(false).fetch_all(&mut *connection).await?;
        let periods = found.into_iter().map(|(tenant, raw, metrics)| {
            let span = |seconds: f64| {
                if seconds < 0.0 {
                    tracing::warn!(tenant, "a negative retention period keeps everything");
                }
                let seconds = if seconds < 0.0 { LONGEST_SECONDS } else { LONGEST_SECONDS.min(seconds as u64) };
                Span(Duration::from_secs(seconds))
            };
            let periods = Periods { raw: raw.map(span), metrics: metrics.map(span) };
            (tenant, periods)
        });
        Ok(periods.collect())
    }
}
