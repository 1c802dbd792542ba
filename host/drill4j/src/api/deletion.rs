//! Deleting a build or a test session, so that the metrics are as if it had never been.
//!
//! The rows that carry its id go at once. What it added to other rows goes by a repair of the group.

use std::sync::Arc;

use axum::{
    Extension,
    extract::{OriginalUri, Path},
    http::Uri,
};
use millrace_engine::{Call, Engine, Outcome, Result};
use millrace_postgres::{Connection, Doing};
use millrace_server::ApiError;
use sqlx::AssertSqlSafe;

use super::{
    Api, Reply, Shared, message,
    refresh::{catch_up, hold_pipelines},
};
use crate::{bookkeeping::expect_deletes, installation::is_the_presets};

/// Something that can be deleted. In its statements `$1` is the group and `$2` its id.
struct Kind {
    /// Deletes its own row; `$3` is its app, if it has one.
    own: &'static str,
    /// Deletes its other raw rows.
    raw: &'static [&'static str],
    /// The column of the metrics tables that has its id.
    column: &'static str,
    tables: &'static [&'static str],
}

const BUILD: Kind = Kind {
    own: "delete from raw_data.builds where (group_id, id, app_id) = ($1, $2, $3)",
    raw: &[
        "delete from raw_data.method_coverage
         where group_id = $1
           and (build_id = $2
                or build_id is null and instance_id in (select id from raw_data.instances where (group_id, build_id) = ($1, $2)))",
        "delete from raw_data.instances where (group_id, build_id) = ($1, $2)",
        "delete from raw_data.build_methods where (group_id, build_id) = ($1, $2)",
        "delete from raw_data.test_session_builds where (group_id, build_id) = ($1, $2)",
    ],
    column: "build_id",
    tables: &[
        "builds",
        "build_methods",
        "test_session_builds",
        "build_method_coverage",
        "build_method_test_session_coverage",
        "build_method_test_definition_coverage",
    ],
};

const SESSION: Kind = Kind {
    own: "delete from raw_data.test_sessions where (group_id, id) = ($1, $2) and $3::text is null",
    raw: &[
        "delete from raw_data.method_coverage
         where group_id = $1
           and (test_session_id = $2
                or test_id in (select id from raw_data.test_launches where (group_id, test_session_id) = ($1, $2)))",
        "delete from raw_data.test_launches where (group_id, test_session_id) = ($1, $2)",
        "delete from raw_data.test_session_builds where (group_id, test_session_id) = ($1, $2)",
    ],
    column: "test_session_id",
    tables: &[
        "test_sessions",
        "test_launches",
        "test_session_builds",
        "build_method_test_session_coverage",
        "build_method_test_definition_coverage",
    ],
};

pub(super) async fn build(
    Extension(api): Shared,
    OriginalUri(uri): OriginalUri,
    Path((group, app, id)): Path<(String, String, String)>,
) -> Reply {
    match start(&api, &uri, Deletion { kind: &BUILD, group, app: Some(app), id }).await? {
        true => message("Build data deleted successfully"),
        false => Err(ApiError::bad_request("there is no such build")),
    }
}

pub(super) async fn session(
    Extension(api): Shared,
    OriginalUri(uri): OriginalUri,
    Path((group, id)): Path<(String, String)>,
) -> Reply {
    match start(&api, &uri, Deletion { kind: &SESSION, group, app: None, id }).await? {
        true => message("Test session data deleted successfully"),
        false => Err(ApiError::bad_request("there is no such test session")),
    }
}

struct Deletion {
    kind: &'static Kind,
    group: String,
    app: Option<String>,
    id: String,
}

/// Gives whether there was anything to delete. The work goes on if the client leaves.
async fn start(api: &Arc<Api>, uri: &Uri, deletion: Deletion) -> Result<bool, ApiError> {
    let owned = api.clone();
    let work = move |engine: Engine, call: Call| async move {
        Outcome { runs: Vec::new(), result: deletion.carry_out(&owned, &engine, &call).await }
    };
    api.server.start(None, format!("DELETE {uri}"), work).await?.outcome().await.result.map_err(ApiError::internal)
}

impl Deletion {
    async fn carry_out(&self, api: &Api, engine: &Engine, call: &Call) -> Result<bool> {
        let Self { kind, group, app, id } = self;
        // A run or reset that had read the raw rows would put their metrics back.
        let locks = hold_pipelines(engine).await?;

        let deleting = || format!("deleting `{}`", id.escape_debug());
        let mut raw = api.change_raw().await?;
        let own = sqlx::query(kind.own).bind(group).bind(id).bind(app);
        if own.execute(&mut *raw).await.doing(deleting)?.rows_affected() == 0 {
            return Ok(false);
        }
        for statement in kind.raw {
            sqlx::query(*statement).bind(group).bind(id).execute(&mut *raw).await.doing(deleting)?;
        }
        engine.drop_interrupted(is_the_presets, &Some(group.clone())).await?;
        let mut metrics = engine.database().begin().await?;
        for table in existing(&mut metrics, kind.tables).await? {
            let delete = format!("delete from metrics.{table} where (group_id, {}) = ($1, $2)", kind.column);
            sqlx::query(AssertSqlSafe(delete)).bind(group).bind(id).execute(&mut *metrics).await.doing(deleting)?;
        }
        // In this order, so that the request can be repeated if it fails in between.
        metrics.commit().await?;
        raw.commit().await?;
        let mut metrics = engine.database().begin().await?;
        expect_deletes(engine, &api.installation, &mut metrics, group).await?;
        metrics.commit().await?;
        locks.release().await?;

        if let Err(error) = catch_up(engine, Some(group.clone()), call).await {
            tracing::warn!(group, "what `{}` added to other rows stays until a later run: {error}", id.escape_debug());
        }
        Ok(true)
    }
}

/// Those of the tables that schema `metrics` has.
pub(super) async fn existing(connection: &mut Connection, tables: &[&str]) -> Result<Vec<String>> {
    let found = sqlx::query_scalar(
        "select name from unnest($1::text[]) name where to_regclass('metrics.' || name) is not null",
    );
    Ok(found.bind(tables).fetch_all(connection).await.map_err(millrace_postgres::Error::from)?)
}
