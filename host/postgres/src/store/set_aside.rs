//! The rows in the ledger that were refused, for people to look at and to replay.

use chrono::{DateTime, Utc};

use super::SetAside;
use crate::{Result, source::Tenant};

/// A row that a step or a table refused.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct SetAsideRow {
    pub output: String,
    pub tenant: Tenant,
    pub identity: String,
    pub error: String,
    pub data: serde_json::Value,
    /// Whether the next run will try it again.
    pub replaying: bool,
    pub recorded_at: DateTime<Utc>,
}

impl SetAside<'_> {
    /// One page of a pipeline's rows that were set aside, oldest first.
    pub async fn list(self, pipeline: &str, offset: u64, limit: u32) -> Result<Vec<SetAsideRow>> {
        let found = sqlx::query_as(
            "select o.name as output, c.tenant, l.identity, l.error, l.data, l.kind = 'replay' as replaying, l.recorded_at
             from millrace.outputs o
             join millrace.checkpoints c on c.output_id = o.id and c.generation is null
             join millrace.ledger l on l.checkpoint_id = c.id and l.kind in ('set_aside', 'replay')
             where (o.project, o.pipeline) = ($1, $2) order by l.position, l.identity, o.id offset $3 limit $4",
        );
        let found =
            found.bind(self.project()).bind(pipeline).bind(offset.min(i64::MAX as u64) as i64).bind(i64::from(limit));
        Ok(found.fetch_all(&mut *self.connection().await?).await?)
    }

    /// Has the next run try a pipeline's set-aside rows again, and counts them, once for each output.
    pub async fn replay(self, pipeline: &str) -> Result<u64> {
        // Raising the revision fences a run that shares a read on the strength of the ledgers as they were.
        let marked = sqlx::query_scalar(
            "with marked as (
                 update millrace.ledger l set kind = 'replay'
                 from millrace.outputs o join millrace.checkpoints c on c.output_id = o.id and c.generation is null
                 where (o.project, o.pipeline) = ($1, $2) and l.checkpoint_id = c.id and l.kind = 'set_aside' returning c.id),
             fenced as (update millrace.checkpoints set revision = revision + 1 where id in (select id from marked))
             select count(*) from marked",
        );
        let rows: i64 = marked.bind(self.project()).bind(pipeline).fetch_one(&mut *self.connection().await?).await?;
        Ok(rows as u64)
    }
}
