//! The tables of nodes and tasks.

use millrace_engine::{
    TaskStatus,
    store::{NodeStatus, Placement, RunState, TaskGroupStatus},
};

use crate::output::{self, count};

/// How much of an error fits a cell. The JSON has more.
const ERROR_CHARS: usize = 80;

pub fn nodes(nodes: &[NodeStatus]) -> String {
    let row = |node: &NodeStatus| {
        let renewed = node.renewed_at.format("%F %T").to_string();
        vec![node.name.clone(), node.state.clone(), count(node.tasks), node.release.clone(), renewed]
    };
    output::sparse_table(&["node", "state", "tasks", "release", "renewed (UTC)"], nodes.iter().map(row))
}

pub fn groups(groups: &[TaskGroupStatus]) -> String {
    let row =
        |group: &TaskGroupStatus| row(&group.placement, [count(group.tasks), count(group.failing)], group.failing > 0);
    output::sparse_table(&header(["tasks", "failing"]), groups.iter().map(row))
}

pub fn tasks(tasks: &[TaskStatus]) -> String {
    let row = |TaskStatus { task, checkpoint }: &TaskStatus| {
        let is_failing = task.state.is_some_and(|state| state != RunState::Complete);
        row(&task.placement, [&task.tenant, checkpoint].map(|text| text.clone().unwrap_or_default()), is_failing)
    };
    output::sparse_table(&header(["tenant", "checkpoint"]), tasks.iter().map(row))
}

fn header(own: [&str; 2]) -> [&str; 9] {
    ["pipeline", "shard", own[0], own[1], "node", "preferred", "connection", "lag", "last error"]
}

fn row(it: &Placement, [first, second]: [String; 2], is_failing: bool) -> Vec<String> {
    let error = match (&it.connection_error, it.error.as_ref().zip(it.failed_at)) {
        (Some(error), _) => error.clone(),
        (_, Some((error, _))) if is_failing => error.clone(),
        (_, Some((error, at))) => format!("(past, {}) {error}", at.format("%F %T")),
        _ => String::new(),
    };
    vec![
        it.pipeline.clone(),
        it.shard.clone(),
        first,
        second,
        it.node.clone().unwrap_or_default(),
        it.preferred_node.clone().unwrap_or_default(),
        it.connection.clone(),
        it.lag_seconds.map_or(String::new(), |seconds| format!("{seconds:.0} s")),
        error.lines().next().unwrap_or_default().chars().take(ERROR_CHARS).collect(),
    ]
}
