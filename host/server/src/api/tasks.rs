//! Nodes, and the tasks that they hold.

use axum::{
    Json,
    extract::{Query, State},
};
use chrono::{DateTime, Utc};
use millrace_engine::{
    TaskStatus,
    store::{self, TaskFilter},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    Result,
    page::{Page, Paging},
    runs::RunState,
};
use crate::Server;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct TaskQuery {
    pipeline: Option<String>,
    shard: Option<String>,
    /// The name of the responsible node.
    node: Option<String>,
    /// The most items to give. Default: 50.
    #[param(minimum = 1, maximum = 500)]
    limit: Option<u32>,
    /// The `next` of the page before.
    #[param(minimum = 0)]
    cursor: Option<i64>,
}

/// One `millrace serve` process.
#[derive(Serialize, ToSchema)]
pub struct Node {
    name: String,
    release: String,
    /// `serving`; `standby` while it starts, or cannot use the schema or the definitions; `silent` if its lease has run
    /// out and no other node has taken over; or `lost`, for an hour after a takeover.
    state: String,
    /// How many it holds.
    tasks: i64,
    joined_at: DateTime<Utc>,
    renewed_at: DateTime<Utc>,
}

/// Where some tasks are, and how the worst of them does.
#[derive(Serialize, ToSchema)]
pub struct Placement {
    pipeline: String,
    /// Empty for a source without shards.
    shard: String,
    /// The responsible node.
    node: Option<String>,
    preferred_node: Option<String>,
    /// `connected`, `unreachable` or `unknown`, as the responsible node last found the shard.
    connection: String,
    connection_error: Option<String>,
    /// All that was committed in the shard before then has been read.
    caught_up_at: Option<DateTime<Utc>>,
    /// The time since then.
    lag_seconds: Option<f64>,
    /// The latest failure, even if a run has succeeded since.
    error: Option<String>,
    failed_at: Option<DateTime<Utc>>,
}

/// One tenant of one shard of a pipeline.
#[derive(Serialize, ToSchema)]
pub struct Task {
    #[serde(flatten)]
    placement: Placement,
    /// Also null where one task stands for all tenants.
    tenant: Option<String>,
    /// The cursor's value at the lowest of its checkpoints, as PostgreSQL writes it.
    checkpoint: Option<String>,
    /// When its schedule last fired, unless a run has served that.
    due_at: Option<DateTime<Utc>>,
    /// Its last run that has ended.
    run_id: Option<i64>,
    /// How that went for this tenant.
    state: Option<RunState>,
}

/// The tasks of one shard that one node holds, or that none does.
#[derive(Serialize, ToSchema)]
pub struct Share {
    #[serde(flatten)]
    placement: Placement,
    tasks: i64,
    /// How many of them did not complete their last run.
    failing: i64,
}

/// Lists the nodes that serve the project.
#[utoipa::path(get, path = "/nodes", tag = "nodes", params(Paging),
    responses((status = OK, description = "A page of nodes.", body = Page<Node>)))]
pub async fn list_nodes(State(server): State<Server>, Query(paging): Query<Paging>) -> Result<Json<Page<Node>>> {
    Ok(Json(paging.of(server.engine().nodes().list().await?)?.map(Node::from)))
}

/// Sums up the tasks by pipeline, shard and node.
#[utoipa::path(get, path = "/shares", tag = "nodes", params(Paging),
    responses((status = OK, description = "A page of shares.", body = Page<Share>)))]
pub async fn list_shares(State(server): State<Server>, Query(paging): Query<Paging>) -> Result<Json<Page<Share>>> {
    Ok(Json(paging.of(server.engine().tasks().groups(None).await?)?.map(Share::from)))
}

/// Lists tasks, those that are failing first.
#[utoipa::path(get, path = "/tasks", tag = "nodes", params(TaskQuery),
    responses((status = OK, description = "A page of tasks.", body = Page<Task>)))]
pub async fn list_tasks(State(server): State<Server>, Query(query): Query<TaskQuery>) -> Result<Json<Page<Task>>> {
    let TaskQuery { pipeline, shard, node, limit, cursor } = query;
    let paging = Paging { limit, cursor };
    let filter = TaskFilter { pipeline, shard, node, offset: paging.offset(), limit: Some(paging.wanted()?) };
    Ok(Json(paging.by_offset(server.engine().task_statuses(&filter).await?).map(Task::from)))
}

impl From<store::NodeStatus> for Node {
    fn from(store::NodeStatus { name, release, state, tasks, joined_at, renewed_at }: store::NodeStatus) -> Self {
        Self { name, release, state, tasks, joined_at, renewed_at }
    }
}

impl From<store::Placement> for Placement {
    fn from(it: store::Placement) -> Self {
        Self {
            pipeline: it.pipeline,
            shard: it.shard,
            node: it.node,
            preferred_node: it.preferred_node,
            connection: it.connection,
            connection_error: it.connection_error,
            caught_up_at: it.caught_up_at,
            lag_seconds: it.lag_seconds,
            error: it.error,
            failed_at: it.failed_at,
        }
    }
}

impl From<TaskStatus> for Task {
    fn from(TaskStatus { task, checkpoint }: TaskStatus) -> Self {
        let store::StoredTask { placement, tenant, due_at, run_id, state, .. } = task;
        Self { placement: placement.into(), tenant, checkpoint, due_at, run_id, state: state.map(Into::into) }
    }
}

impl From<store::TaskGroupStatus> for Share {
    fn from(store::TaskGroupStatus { placement, tasks, failing }: store::TaskGroupStatus) -> Self {
        Self { placement: placement.into(), tasks, failing }
    }
}
