//! How far each pipeline has come for each group, kept in a table of our own and copied to those that Drill4J has.

use chrono::{DateTime, Utc};
use millrace_engine::Engine;
use millrace_engine::{Error, store::Run};
use millrace_model::Zone;
use millrace_postgres::{Connection, Result};
use serde::Serialize;
use sqlx::types::Json;

use super::{Tables, WRITING, no_context};
use crate::installation::{PER_TEST, SCHEDULED};

/// Drill4J's pipelines since version 0.10, less the on-demand one, each after ours that does its work.
const DRILL4JS: [(&str, &str); 16] = [
    ("builds", "builds"),
    ("methods", "methods"),
    ("methods", "build_methods"),
    ("test_definitions", "test_definitions"),
    ("test_sessions", "test_sessions"),
    ("test_launches", "test_launches"),
    ("test_session_builds", "test_session_builds"),
    ("coverage", "test_session_builds_from_coverage"),
    ("coverage", "test_session_builds_from_test_launches"),
    ("coverage", "build_method_coverage"),
    ("coverage", "build_method_coverage_from_test_launches"),
    ("coverage", "build_method_test_session_coverage"),
    ("coverage", "build_method_test_session_coverage_from_test_launches"),
    ("coverage", "method_daily_coverage"),
    ("coverage", "method_daily_coverage_from_test_launches"),
    ("coverage", "test_to_code_mapping"),
];

/// How a run ended for one group.
#[derive(Serialize)]
pub(super) struct Entry<'a> {
    group_id: &'a str,
    pipeline: &'a str,
    run_id: i64,
    run_at: DateTime<Utc>,
    duration_ms: i64,
    rows: i64,
    processed_at: Option<DateTime<Utc>>,
    error: Option<String>,
}

impl<'a> Entry<'a> {
    pub fn new(run: &'a Run, group_id: &'a str, processed_at: Option<DateTime<Utc>>, error: Option<&Error>) -> Self {
        Self {
            group_id,
            pipeline: &run.pipeline,
            run_id: run.id,
            run_at: run.started_at,
            duration_ms: run.finished_at.map_or(0, |end| (end - run.started_at).num_milliseconds()),
            rows: run.progress.rows_read,
            processed_at,
            error: error.map(|error| error.to_string().replace('\0', "")),
        }
    }
}

pub(super) async fn write(engine: &Engine, entries: &[Entry<'_>], zone: Zone) -> Result<()> {
    let mut tx = engine.database().connection().await?;
    let mut tx = sqlx::Connection::begin(&mut *tx).await?;
    sqlx::query("select pg_advisory_xact_lock($1)").bind(WRITING).execute(&mut *tx).await?;
    let tables = Tables::find(&mut tx).await?;
    let keep = sqlx::query(
        "insert into millrace.drill4j_progress as t
         select $1, group_id, pipeline, run_id, run_at, duration_ms, rows, processed_at, error
         from json_populate_recordset(null::millrace.drill4j_progress, $2::json)
         on conflict (project, group_id, pipeline) do update
         set run_id = excluded.run_id, run_at = excluded.run_at, duration_ms = excluded.duration_ms, rows = excluded.rows,
             processed_at = greatest(t.processed_at, excluded.processed_at), error = excluded.error",
    );
    keep.bind(engine.project()).bind(Json(entries)).execute(&mut *tx).await?;

    let runs: Vec<i64> = entries.iter().map(|entry| entry.run_id).collect();
    if tables.etl_metadata {
        copy_to_metadata(&mut tx, &runs, zone, tables.contexts).await?;
    }
    if tables.etl_runs {
        copy_to_runs(&mut tx, engine.project(), zone).await?;
    }
    Ok(tx.commit().await?)
}

/// Version 0.10 keys its rows by names that vary between its releases, so there only existing rows are moved on.
/// Where one is missing, its backend would read that source from the beginning, which changes no figure.
async fn copy_to_metadata(tx: &mut Connection, runs: &[i64], zone: Zone, contexts: bool) -> Result<()> {
    let older =
        ["coverage", PER_TEST].into_iter().flat_map(|ours| [(ours, "coverage"), (ours, "test_launch_coverage")]);
    let (ours, theirs): (Vec<&str>, Vec<&str>) = DRILL4JS.into_iter().chain(older.filter(|_| !contexts)).unzip();
    if contexts {
        let add = sqlx::query(
            "insert into metrics.etl_metadata
                 (pipeline_name, extractor_name, loader_name, group_id, last_processed_at, last_run_at, status)
             select theirs, theirs, theirs, group_id, 'epoch', 'epoch', 'SUCCESS'
             from millrace.drill4j_progress join unnest($2::text[], $3::text[]) names(pipeline, theirs) using (pipeline)
             where run_id = any($1)
             on conflict do nothing",
        );
        add.bind(runs).bind(&ours).bind(&theirs).execute(&mut *tx).await?;
    }
    macro_rules! update {
        ($($condition:tt)*) => {
            concat!(
                "update metrics.etl_metadata t
                 set last_processed_at = coalesce(timezone($4, p.processed_at), t.last_processed_at),
                     last_run_at = timezone($4, p.run_at), updated_at = timezone($4, now()),
                     status = case when p.error is null then 'SUCCESS' else 'FAILED' end, error_message = p.error,
                     last_extract_duration = 0, last_load_duration = p.duration_ms, last_rows_processed = p.rows,
                     load_duration = t.load_duration + p.duration_ms, rows_processed = t.rows_processed + p.rows
                 from millrace.drill4j_progress p join unnest($2::text[], $3::text[]) names(pipeline, theirs) using (pipeline)
                 where p.run_id = any($1) and t.group_id = p.group_id and t.pipeline_name = theirs and ",
                $($condition)*
            )
        };
    }
    let update = sqlx::query(if contexts {
        update!(no_context!())
    } else {
        update!("(t.loader_name = 'build_method_test_definition_coverage') = (p.pipeline = 'per_test_coverage')")
    });
    update.bind(runs).bind(&ours).bind(&theirs).bind(zone.to_string()).execute(tx).await?;
    Ok(())
}

/// A group is as fresh as its slowest pipeline.
async fn copy_to_runs(tx: &mut Connection, project: &str, zone: Zone) -> Result<()> {
    let update = sqlx::query(concat!(
        "update metrics.etl_runs t set last_processed_at = p.at
         from (select group_id, timezone($3, min(processed_at)) as at from millrace.drill4j_progress
               where project = $1 and pipeline = any($2)
               group by 1 having count(processed_at) = cardinality($2)) p
         where t.orchestrator_name = 'metrics' and t.group_id = p.group_id and t.last_processed_at is distinct from p.at and ",
        no_context!()
    ));
    update.bind(project).bind(SCHEDULED).bind(zone.to_string()).execute(tx).await?;
    Ok(())
}

/// The answer of `refresh-status`.
#[derive(Serialize, sqlx::FromRow)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    status: String,
    last_processed_at: DateTime<Utc>,
    last_run_at: DateTime<Utc>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_message: Option<String>,
    last_duration: i64,
    last_rows_processed: i64,
}

/// Sums up some pipelines for some groups, unless none has run or is running.
pub(crate) async fn status(engine: &Engine, pipelines: &[String], groups: &[String]) -> Result<Option<Status>> {
    let mut connection = engine.database().connection().await?;
    let status = sqlx::query_as(
        "with chosen as (
             select * from unnest($2::text[]) pipeline cross join unnest($3::text[]) group_id
             left join (select * from millrace.drill4j_progress where project = $1) p using (pipeline, group_id)),
         running as (
             select pipeline, started_at, rows_read as rows,
                    (extract(epoch from clock_timestamp() - started_at) * 1000)::bigint as duration_ms
             from millrace.runs
             where project = $1 and pipeline = any($2) and finished_at is null and kind in ('incremental', 'reset')),
         latest as (
             select duration_ms, rows from running union all
             select duration_ms, rows from (select distinct run_id, duration_ms, rows from chosen
                                            where pipeline not in (select pipeline from running)) ended)
         select case when exists (table running) then 'LOADING' when count(error) > 0 then 'FAILED' else 'SUCCESS' end as status,
                min(coalesce(processed_at, 'epoch')) as last_processed_at,
                greatest(max(run_at), (select max(started_at) from running)) as last_run_at,
                string_agg(distinct error, '; ') as error_message,
                (select sum(duration_ms)::bigint from latest) as last_duration,
                (select sum(rows)::bigint from latest) as last_rows_processed
         from chosen having count(run_id) > 0 or count(*) > 0 and exists (table running)",
    );
    Ok(status.bind(engine.project()).bind(pipelines).bind(groups).fetch_optional(&mut *connection).await?)
}
