//! Figures for monitoring, and keeping the history within its limits.

use chrono::{DateTime, Utc};
use millrace_model::definition::History;

use super::Runs;
use crate::Result;

/// One value of a measure.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Figure {
    pub measure: String,
    /// The pipeline or destination.
    pub subject: String,
    /// The state, output or plugin; or empty.
    pub part: String,
    pub value: f64,
}

impl Runs<'_> {
    /// The figures of the pipelines in force and of the destinations. It reads no source and opens no plugin.
    pub async fn figures(self) -> Result<Vec<Figure>> {
        let found = sqlx::query_as(
            "with p as (select name as pipeline, paused, updated_at, (definition ->> 'enabled')::bool is not false as enabled,
                               definition #>> '{source,mode}' = 'changes' as captures
                        from millrace.pipelines where project = $1 and not removed),
                  l as (select * from millrace.last_runs where project = $1)
             select measure, pipeline as subject, part, value from millrace.totals join p using (pipeline) where project = $1
             union all
             select measure, pipeline, '', value::float8 from p left join l using (pipeline), lateral (
                 values ('lag', case when enabled then extract(epoch from clock_timestamp() - coalesce(caught_up_at, updated_at)) end),
                        ('last_success', extract(epoch from succeeded_at)),
                        ('last_run_failed', (state <> 'complete')::int),
                        ('paused', paused::int),
                        ('checked', (select extract(epoch from min(checked_at)) from millrace.checks k
                                     where (k.project, k.pipeline) = ($1, p.pipeline))),
                        ('unchecked', (select bool_or(signs > checked_signs)::int from millrace.checks k
                                       where (k.project, k.pipeline) = ($1, p.pipeline))),
                        ('sealed', (select extract(epoch from max(newest)) from millrace.removals m
                                    where (m.project, m.pipeline) = ($1, p.pipeline))),
                        ('stale', (select bool_or(cardinality(stale || outdated || unrepaired) > 0)::int
                                   from millrace.outputs o join millrace.checkpoints on output_id = o.id and generation is null
                                   where (o.project, o.pipeline) = ($1, p.pipeline))),
                        ('slot_bytes', (select sum((slot ->> 'held_bytes')::bigint) from millrace.sources s
                                        where captures and (s.project, s.pipeline) = ($1, p.pipeline))),
                        ('running', (select count(*) from millrace.runs r
                                     where (r.project, r.pipeline) = ($1, p.pipeline) and r.finished_at is null))
             ) given (measure, value) where value is not null
             union all
             select measure, pipeline, o.name, (
                 select count(*) from millrace.checkpoints c join millrace.ledger on checkpoint_id = c.id
                 where output_id = o.id and generation is null and kind = any (kinds))
             from millrace.outputs o join p using (pipeline),
                  (values ('rows_waiting', '{waiting}'::text[]), ('rows_set_aside', '{set_aside,replay}')) given (measure, kinds)
             where project = $1
             union all
             select measure, case when is_hook then name || '.on_success' else name end, '', value
             from millrace.destinations d, lateral (
                 values ('events_unsent', (select count(*) from millrace.outbox where destination_id = d.id)),
                        ('events_dropped', dropped)
             ) given (measure, value) where project = $1
             order by 1, 2, 3",
        );
        Ok(found.bind(self.project()).fetch_all(&mut *self.connection().await?).await?)
    }

    /// Removes the runs that are past the limits, other than those that status or the outbox needs. Counts them.
    pub async fn prune(self, limits: &History) -> Result<u64> {
        let pruned = sqlx::query(
            "with abandoned as (delete from millrace.chains where project = $1 and started_at < now() - make_interval(secs => $2))
             delete from millrace.runs where id in (
                 select id from millrace.runs where id in (
                     select id from (
                         select id, finished_at,
                                row_number() over (partition by pipeline, kind, state order by id desc) as among_like,
                                row_number() over (partition by pipeline, kind, state = 'complete' order by id desc) as by_outcome
                         from millrace.runs where project = $1 and finished_at is not null) ranked
                     where (among_like > $3 and not exists (select from millrace.repairs where run_id = ranked.id)
                            or finished_at < now() - make_interval(secs => $2) and by_outcome > 1)
                       and not exists (select from millrace.outbox where run_id = ranked.id))
                 for update skip locked)",
        );
        let pruned = pruned.bind(self.project()).bind(limits.keep.0.as_secs_f64()).bind(i64::from(limits.runs));
        Ok(pruned.execute(&mut *self.connection().await?).await?.rows_affected())
    }

    /// The ids of runs whose log has a line that begins with `prefix`, newest first, from the one before the given id.
    pub async fn that_logged(self, prefix: &str, before: Option<i64>, limit: u32) -> Result<Vec<i64>> {
        let found = sqlx::query_scalar(
            "select id from millrace.runs
             where project = $1 and id < $3 and exists (select from unnest(log) line where starts_with(line, $2))
             order by id desc limit $4",
        );
        let found = found.bind(self.project()).bind(prefix).bind(before.unwrap_or(i64::MAX)).bind(i64::from(limit));
        Ok(found.fetch_all(&mut *self.connection().await?).await?)
    }

    /// The pipeline, start and rows read of each pipeline's latest incremental runs, by pipeline and then oldest first.
    pub async fn recent_reads(self, runs: u32) -> Result<Vec<(String, DateTime<Utc>, i64)>> {
        let found = sqlx::query_as(
            "select p.name, r.started_at, r.rows_read
             from millrace.pipelines p, lateral (
                 select id, started_at, rows_read from millrace.runs
                 where (project, pipeline, kind) = (p.project, p.name, 'incremental') order by id desc limit $2) r
             where p.project = $1 and not p.removed order by p.name, r.id",
        );
        Ok(found.bind(self.project()).bind(i64::from(runs)).fetch_all(&mut *self.connection().await?).await?)
    }
}
