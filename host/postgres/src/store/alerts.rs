//! The conditions that destinations have been told of.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::types::Json;

use super::Outbox;
use crate::Result;

/// One destination's, at one moment.
#[derive(Debug, sqlx::FromRow)]
pub struct Alerts {
    id: i64,
    revision: i64,
    pub destination: String,
    /// The database's clock.
    pub now: DateTime<Utc>,
    #[sqlx(json)]
    pub open: Vec<Alert>,
}

/// A condition that has begun for a pipeline.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alert {
    pub pipeline: String,
    pub condition: String,
    pub since: DateTime<Utc>,
}

impl Outbox<'_> {
    pub async fn alerts(self, destinations: &[String]) -> Result<Vec<Alerts>> {
        let found = sqlx::query_as(
            "select id, alerts_revision as revision, name as destination, now() as now, alerts as open
             from millrace.destinations where project = $1 and not is_hook and name = any ($2)",
        );
        Ok(found.bind(self.project()).bind(destinations).fetch_all(&mut *self.connection().await?).await?)
    }

    /// Stores the alerts that are now open together with the events that say so. It does nothing if another process
    /// has changed them since they were `seen`.
    pub async fn put_alerts(self, seen: &Alerts, open: &[Alert], events: &[Value]) -> Result<()> {
        let put = sqlx::query(
            "with changed as (update millrace.destinations set alerts = $3, alerts_revision = alerts_revision + 1
                              where (id, alerts_revision) = ($1, $2) returning id)
             insert into millrace.outbox (destination_id, facts)
             select id, event::json from changed, unnest($4::text[]) with ordinality events (event, number) order by number",
        );
        let events: Vec<String> = events.iter().map(Value::to_string).collect();
        let put = put.bind(seen.id).bind(seen.revision).bind(Json(open)).bind(events);
        put.execute(&mut *self.connection().await?).await?;
        Ok(())
    }
}
