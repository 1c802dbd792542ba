//! The history of runs.

use std::ops::AddAssign;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use super::{PipelineLocks, Repair, Runs, TaskOutcome, locks::RUN_MARKS};
use crate::{Result, Transaction, source::Tenant};

/// One execution of a pipeline.
#[derive(Clone, Debug, Serialize, sqlx::FromRow)]
pub struct Run {
    pub id: i64,
    pub pipeline: String,
    /// The shard that it read. Empty if the source has none, and for a rebuild, which reads them all.
    pub shard: String,
    pub kind: RunKind,
    pub trigger: String,
    pub call: String,
    pub node: String,
    /// The chain of runs that it is in.
    pub chain: Option<String>,
    /// What it is limited to, unless it covers everything.
    #[serde(skip)]
    pub scope: Option<serde_json::Value>,
    pub state: RunState,
    pub started_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
    #[sqlx(flatten)]
    #[serde(flatten)]
    pub progress: Progress,
    #[sqlx(json)]
    pub plugins: Vec<PluginUse>,
    pub error: Option<String>,
    pub log: Vec<String>,
    #[sqlx(json)]
    pub outputs: Vec<OutputBalance>,
    #[sqlx(json)]
    pub stages: Vec<Stage>,
    #[sqlx(json)]
    pub repairs: Vec<Repair>,
}

impl Run {
    /// How long the rest of its rows will take to read at the pace so far, if it is reading.
    pub fn seconds_left(&self) -> Option<f64> {
        let Progress { rows_expected, rows_read, .. } = self.progress;
        let reading = self.finished_at.is_none() && rows_read > 0 && rows_read < rows_expected;
        reading.then(|| {
            (Utc::now() - self.started_at).as_seconds_f64() * (rows_expected - rows_read) as f64 / rows_read as f64
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum RunKind {
    Incremental,
    Reset,
    Verify,
    Diff,
    Retention,
    /// A dry run of retention.
    Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum RunState {
    /// For another run of the pipeline to end.
    Waiting,
    Processing,
    Complete,
    Error,
    Aborted,
    Timeout,
}

millrace_model::shown_by_name!(RunKind, RunState);

/// How much of the source a run has read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, sqlx::FromRow)]
pub struct Progress {
    /// An estimate.
    pub rows_expected: i64,
    pub rows_read: i64,
    pub bytes_read: i64,
}

/// A plugin as one run used it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PluginUse {
    pub name: String,
    /// None for a standard plugin.
    pub version: Option<u32>,
    pub digest: String,
    pub busy_seconds: f64,
    pub peak_memory_bytes: u64,
}

/// What became of the source rows that an output was offered: read = ignored + waiting + set aside + passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Balance {
    pub rows_read: u64,
    pub rows_ignored: u64,
    pub rows_waiting: u64,
    pub rows_set_aside: u64,
    pub rows_passed: u64,
    /// Rows of the table that were added or changed.
    pub rows_written: u64,
    /// Rows of the table that a reset removed.
    #[serde(default)]
    pub rows_removed: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputBalance {
    pub output: String,
    pub table_name: String,
    #[serde(flatten)]
    pub balance: Balance,
}

/// One kind of work in a run, from when it first began to when it last ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stage {
    /// None if all outputs share it.
    pub output: Option<String>,
    pub stage: String,
    pub started_at: DateTime<Utc>,
    pub finished_at: DateTime<Utc>,
    /// Less than the time between those two where stages overlap or repeat.
    pub busy_seconds: f64,
    pub rows: u64,
    pub bytes: u64,
}

pub struct NewRun<'a> {
    pub pipeline: &'a str,
    pub shard: &'a str,
    /// Default: all.
    pub tenants: Option<&'a [Tenant]>,
    pub kind: RunKind,
    pub trigger: &'a str,
    pub call: &'a str,
    pub node: &'a str,
    pub chain: Option<&'a str>,
    /// What it is limited to, unless it covers everything.
    pub scope: Option<&'a serde_json::Value>,
}

impl NewRun<'_> {
    /// The record as it is when the run starts.
    pub fn recorded_as(&self, id: i64, started_at: DateTime<Utc>) -> Run {
        Run {
            id,
            pipeline: self.pipeline.to_owned(),
            shard: self.shard.to_owned(),
            kind: self.kind,
            trigger: self.trigger.to_owned(),
            call: self.call.to_owned(),
            node: self.node.to_owned(),
            chain: self.chain.map(str::to_owned),
            scope: self.scope.cloned(),
            state: RunState::Waiting,
            started_at,
            finished_at: None,
            progress: Progress::default(),
            plugins: Vec::new(),
            error: None,
            log: Vec::new(),
            outputs: Vec::new(),
            stages: Vec::new(),
            repairs: Vec::new(),
        }
    }
}

/// Which runs to list. They come newest first.
#[derive(Clone, Debug, Default)]
pub struct RunFilter {
    pub ids: Option<Vec<i64>>,
    pub pipeline: Option<String>,
    pub state: Option<RunState>,
    pub kinds: Option<Vec<RunKind>>,
    pub ended: Option<bool>,
    pub since: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
    /// Only runs with a lower id, to turn the page.
    pub before: Option<i64>,
    /// Default: all.
    pub limit: Option<u32>,
}

impl Runs<'_> {
    /// Records a run that is waiting for its locks. It counts as alive for as long as `locks` is held.
    pub async fn start(self, locks: &mut PipelineLocks, run: &NewRun<'_>) -> Result<i64> {
        // Marked before it can be seen, so that it never looks orphaned. Losing it in a crash loses nothing.
        locks.session().run("begin; set local synchronous_commit = off").await?;
        let id = sqlx::query_scalar(
            "insert into millrace.runs (project, pipeline, kind, trigger, call, node, chain, shard, tenants, lease, scope, state)
             values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, 'waiting') returning id",
        );
        let id =
            id.bind(self.project()).bind(run.pipeline).bind(run.kind).bind(run.trigger).bind(run.call).bind(run.node);
        let id = id
            .bind(run.chain)
            .bind(run.shard)
            .bind(run.tenants)
            .bind(self.store.lease)
            .bind(run.scope)
            .fetch_one(&mut **locks.session())
            .await?;
        locks.mark(id).await?;
        locks.session().run("commit").await?;
        Ok(id)
    }

    /// Marks a run as alive again, after the connection that held its locks was lost.
    pub async fn resume(self, locks: &mut PipelineLocks, id: i64) -> Result<()> {
        locks.mark(id).await
    }

    /// Records that a run is at work, and gives whether it has been asked to abort.
    pub async fn note_progress(self, id: i64, processing: bool, progress: Progress) -> Result<bool> {
        let aborted = sqlx::query_scalar(
            "update millrace.runs
             set (rows_expected, rows_read, bytes_read) = ($3, $4, $5), finished_at = null, error = null,
                 state = case when $2 then 'processing' else 'waiting' end
             where id = $1 returning abort_requested",
        );
        let aborted = aborted
            .bind(id)
            .bind(processing)
            .bind(progress.rows_expected)
            .bind(progress.rows_read)
            .bind(progress.bytes_read);
        Ok(aborted.fetch_optional(&mut *self.connection().await?).await?.unwrap_or(false))
    }

    /// Adds to an output's balance, in the transaction that commits the rows.
    pub async fn add_balance(self, tx: &mut Transaction, run: i64, balance: &OutputBalance) -> Result<()> {
        sqlx::query(
            "insert into millrace.run_outputs as o
             select given.* from jsonb_populate_record(null::millrace.run_outputs, $2 || jsonb_build_object('run_id', $1)) given
             where exists (select from millrace.runs where id = $1)
             on conflict (run_id, output) do update
             set rows_read = o.rows_read + excluded.rows_read, rows_ignored = o.rows_ignored + excluded.rows_ignored,
                 rows_waiting = o.rows_waiting + excluded.rows_waiting, rows_set_aside = o.rows_set_aside + excluded.rows_set_aside,
                 rows_passed = o.rows_passed + excluded.rows_passed, rows_written = o.rows_written + excluded.rows_written",
        )
        .bind(run)
        .bind(Json(balance))
        .execute(&mut **tx)
        .await?;
        Ok(())
    }

    /// Stores everything about a run that has ended, other than its balances.
    pub async fn finish(self, run: &Run, outcome: &TaskOutcome) -> Result<()> {
        sqlx::query(
            "with run as (
                 update millrace.runs
                 set (state, finished_at, rows_expected, rows_read, bytes_read, plugins, error, log) = ($2, clock_timestamp(), $3, $4, $5, $6, $7, $8),
                     (seen_through, tenant_errors) = ($10, $11)
                 where id = $1 returning id)
             insert into millrace.run_stages
             select run.id, output, stage, started_at, finished_at, make_interval(secs => busy_seconds), rows, bytes
             from run, jsonb_to_recordset($9) given (output text, stage text, started_at timestamptz, finished_at timestamptz,
                                                     busy_seconds float8, rows bigint, bytes bigint)",
        )
        .bind(run.id)
        .bind(run.state)
        .bind(run.progress.rows_expected)
        .bind(run.progress.rows_read)
        .bind(run.progress.bytes_read)
        .bind(Json(&run.plugins))
        .bind(&run.error)
        .bind(&run.log)
        .bind(Json(&run.stages))
        .bind(outcome.is_seen_through)
        .bind(outcome.tenant_errors.as_ref().map(Json))
        .execute(&mut *self.connection().await?)
        .await?;
        Ok(())
    }

    /// Closes, as errors, the runs whose process has gone. Gives their ids.
    pub async fn close_orphaned(self) -> Result<Vec<i64>> {
        let closed = sqlx::query_scalar(
            "update millrace.runs set state = 'error', finished_at = clock_timestamp(),
                 error = 'the process that ran it was killed or lost its connection; what it had committed stands'
             where project = $1 and finished_at is null and pg_try_advisory_xact_lock($2, (id % 2147483648)::int) returning id",
        );
        Ok(closed.bind(self.project()).bind(RUN_MARKS).fetch_all(&mut *self.connection().await?).await?)
    }

    /// Asks one run, or those of one pipeline, to stop, wherever they are. Gives the ids of those that had not ended.
    pub async fn request_abort(self, id: Option<i64>, pipeline: Option<&str>) -> Result<Vec<i64>> {
        let asked = sqlx::query_scalar(
            "update millrace.runs set abort_requested = true
             where project = $1 and finished_at is null and (id = $2 or pipeline = $3) returning id",
        );
        Ok(asked.bind(self.project()).bind(id).bind(pipeline).fetch_all(&mut *self.connection().await?).await?)
    }

    pub async fn list(self, filter: &RunFilter) -> Result<Vec<Run>> {
        let found = sqlx::query_as(
            "select r.*,
                    (select coalesce(jsonb_agg(o order by output), '[]') from millrace.run_outputs o where run_id = r.id) as outputs,
                    (select coalesce(jsonb_agg(p order by id), '[]') from millrace.repairs p where run_id = r.id) as repairs,
                    (select coalesce(jsonb_agg(to_jsonb(s) || jsonb_build_object('busy_seconds', extract(epoch from busy)) order by started_at), '[]')
                     from millrace.run_stages s where run_id = r.id) as stages
             from millrace.runs r
             where project = $1 and ($2::bigint[] is null or id = any($2)) and ($3::text is null or pipeline = $3)
               and ($4::text is null or state = $4) and ($5::timestamptz is null or started_at >= $5)
               and ($6::timestamptz is null or started_at < $6) and ($7::bigint is null or id < $7)
               and ($9::text[] is null or kind = any($9)) and ($10::bool is null or (finished_at is not null) = $10)
             order by id desc limit $8",
        );
        let found = found.bind(self.project()).bind(&filter.ids).bind(&filter.pipeline).bind(filter.state);
        let found = found.bind(filter.since).bind(filter.until).bind(filter.before).bind(filter.limit.map(i64::from));
        let kinds = filter.kinds.as_ref().map(|kinds| kinds.iter().map(RunKind::to_string).collect::<Vec<_>>());
        let found = found.bind(kinds).bind(filter.ended);
        Ok(found.persistent(false).fetch_all(&mut *self.connection().await?).await?)
    }

    /// The latest failed run of a kind after which none has completed for the same scope or the whole pipeline.
    pub async fn standing_failure(self, pipeline: &str, kind: RunKind) -> Result<Option<Run>> {
        let id = sqlx::query_scalar::<_, Option<i64>>(
            "select max(id) from (
                 select distinct on (scope) id, state from millrace.runs
                 where (project, pipeline, kind) = ($1, $2, $3) and state in ('complete', 'error', 'timeout')
                   and id > (select coalesce(max(id), 0) from millrace.runs
                             where (project, pipeline, kind, state) = ($1, $2, $3, 'complete') and scope is null)
                 order by scope, id desc) latest
             where state <> 'complete'",
        );
        let id = id.bind(self.project()).bind(pipeline).bind(kind).fetch_one(&mut *self.connection().await?).await?;
        let Some(id) = id else { return Ok(None) };
        Ok(self.list(&RunFilter { ids: Some(vec![id]), ..RunFilter::default() }).await?.pop())
    }

    /// For a run whose rows went aside first: how many it then changed in an output's table.
    pub async fn set_rows_written(self, tx: &mut Transaction, run: i64, output: &str, rows: u64) -> Result<()> {
        let set = sqlx::query("update millrace.run_outputs set rows_written = $3 where (run_id, output) = ($1, $2)");
        Ok(set.bind(run).bind(output).bind(rows as i64).execute(&mut **tx).await.map(drop)?)
    }

    /// The same for a reset, which may remove rows although it has read none.
    pub async fn set_rows_replaced(self, tx: &mut Transaction, run: i64, balance: &OutputBalance) -> Result<()> {
        let set = sqlx::query(
            "insert into millrace.run_outputs
             select given.* from jsonb_populate_record(null::millrace.run_outputs, $2 || jsonb_build_object('run_id', $1)) given
             where exists (select from millrace.runs where id = $1)
             on conflict (run_id, output) do update set (rows_written, rows_removed) = (excluded.rows_written, excluded.rows_removed)",
        );
        Ok(set.bind(run).bind(Json(balance)).execute(&mut **tx).await.map(drop)?)
    }
}

impl AddAssign for Balance {
    fn add_assign(&mut self, other: Self) {
        self.rows_read += other.rows_read;
        self.rows_ignored += other.rows_ignored;
        self.rows_waiting += other.rows_waiting;
        self.rows_set_aside += other.rows_set_aside;
        self.rows_passed += other.rows_passed;
        self.rows_written += other.rows_written;
    }
}
