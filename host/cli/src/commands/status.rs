//! `millrace status`.

mod tasks;

use bytesize::ByteSize;
use itertools::Itertools;
use millrace_engine::{
    CheckpointStatus, OutputStatus, PipelineStatus,
    store::{RunState, TaskFilter},
};
use millrace_server::api;
use serde_json::json;

use crate::{
    Failure,
    output::{self, Format, count, printable, public},
    project::ProjectArgs,
};

/// How many tenants a remark names.
const NAMED_TENANTS: usize = 5;

#[derive(clap::Args)]
pub struct Status {
    /// Default: all.
    #[arg(value_name = "PIPELINE")]
    pipelines: Vec<String>,
    /// Lists each task, with its node, connection, checkpoint, lag and last error.
    #[arg(long)]
    tasks: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    project: ProjectArgs,
}

impl Status {
    pub async fn run(self) -> Result<(), Failure> {
        let project = self.project.open_stored().await?;
        let engine = &project.engine;
        let pipelines = if self.pipelines.is_empty() {
            engine.pipelines().list().await?
        } else {
            engine.select(&self.pipelines, &[]).await?
        };
        if self.tasks {
            let mut tasks = Vec::new();
            for pipeline in pipelines {
                tasks.extend(
                    engine
                        .task_statuses(&TaskFilter { pipeline: Some(pipeline.name), ..TaskFilter::default() })
                        .await?,
                );
            }
            return self
                .format
                .print(&json!({ "tasks": public::<api::tasks::Task, _>(&tasks) }), || tasks::tasks(&tasks));
        }
        let nodes = engine.nodes().list().await?;
        let mut task_groups = engine.tasks().groups(None).await?;
        task_groups.retain(|group| pipelines.iter().any(|pipeline| pipeline.name == group.placement.pipeline));
        let statuses = futures::future::try_join_all(pipelines.iter().map(|pipeline| engine.status(pipeline))).await?;
        let shown = pipelines.into_iter().zip(&statuses).map(|(pipeline, status)| {
            let own = task_groups.iter().filter(|group| group.placement.pipeline == pipeline.name).cloned().collect();
            api::status::PipelineStatus::new(pipeline, status.clone(), own)
        });
        let shown = json!({ "pipelines": shown.collect_vec(), "nodes": public::<api::tasks::Node, _>(&nodes) });
        self.format.print(&shown, || {
            if statuses.is_empty() {
                return "Nothing has run yet; `millrace run` starts.".to_owned();
            }
            let is_spread = nodes.len() > 1 || task_groups.iter().any(|group| !group.placement.shard.is_empty());
            let tables = [
                Some(table(&statuses)),
                is_spread.then(|| tasks::groups(&task_groups)),
                (!nodes.is_empty()).then(|| tasks::nodes(&nodes)),
            ];
            [tables.into_iter().flatten().join("\n\n")].into_iter().chain(statuses.iter().flat_map(remarks)).join("\n")
        })
    }
}

fn table(statuses: &[PipelineStatus]) -> String {
    let mut rows = Vec::new();
    for status in statuses {
        let last = status.last_run.as_ref().map_or("never run".to_owned(), |run| {
            format!("{} {}", run.state, run.finished_at.unwrap_or(run.started_at).format("%F %T"))
        });
        let state = match status.running.first() {
            Some(run) => run.state.to_string(),
            None if status.paused => format!("paused; {last}"),
            None if !status.enabled => format!("disabled; {last}"),
            None => last,
        };
        let checked = status.checked_at.map(|at| at.format("%F %T").to_string()).unwrap_or_default();
        let held = status.slots.iter().map(|slot| slot.held_bytes as u64).reduce(|sum, bytes| sum + bytes);
        let held = held.map(|bytes| ByteSize(bytes).to_string()).unwrap_or_default();
        let mut first = vec![status.name.clone(), state, checked, held];
        for output in &status.outputs {
            rows.push([std::mem::replace(&mut first, vec![String::new(); 4]), line(output)].concat());
        }
    }
    let of_pipeline = ["pipeline", "last run (UTC)", "all checked (UTC)", "slot holds back"];
    let of_output = ["table", "tenants", "checkpoint", "waiting", "set aside", ""];
    output::sparse_table(&[&of_pipeline[..], &of_output[..]].concat(), rows)
}

/// All of an output's checkpoints in one line. `--tasks` and `--json` have each.
fn line(output: &OutputStatus) -> Vec<String> {
    let checkpoints = &output.checkpoints;
    let tenants = checkpoints.iter().map(|checkpoint| &checkpoint.tenant).unique().collect_vec();
    let positions = checkpoints.iter().filter_map(|checkpoint| checkpoint.position.clone()).unique().collect_vec();
    let total = |rows: fn(&CheckpointStatus) -> i64| match checkpoints.iter().map(rows).sum::<i64>() {
        0 => String::new(),
        sum => count(sum),
    };
    let is_stale = checkpoints.iter().any(|checkpoint| !checkpoint.stale.is_empty());
    vec![
        output.table.clone(),
        if tenants.iter().any(|tenant| tenant.is_some()) { count(tenants.len()) } else { String::new() },
        if positions.len() > 1 { "several".to_owned() } else { positions.concat() },
        total(|checkpoint| checkpoint.ledger.waiting),
        total(|checkpoint| checkpoint.ledger.set_aside),
        if is_stale { "stale".to_owned() } else { String::new() },
    ]
}

/// Names the stale tenants, unless all are.
fn stale_tenants(status: &PipelineStatus) -> String {
    let checkpoints = || status.outputs.iter().flat_map(|output| &output.checkpoints);
    let all = checkpoints().map(|checkpoint| &checkpoint.tenant).unique().count();
    let stale = checkpoints().filter(|it| !it.stale.is_empty()).map(|it| &it.tenant).unique().collect_vec();
    if stale.len() == all {
        return String::new();
    }
    let named = stale.iter().take(NAMED_TENANTS).map(|tenant| tenant.as_deref().unwrap_or("null")).join("`, `");
    let more = if stale.len() > NAMED_TENANTS { " and more" } else { "" };
    format!(", for {} of {all} tenants: `{named}`{more}", stale.len())
}

/// What needs attention, one line each.
fn remarks(status: &PipelineStatus) -> Vec<String> {
    let checkpoints = || status.outputs.iter().flat_map(|output| &output.checkpoints);
    let mut remarks = Vec::new();
    for run in &status.running {
        let read = run.progress.rows_read;
        let expected = run.progress.rows_expected;
        let left =
            run.seconds_left().map_or(String::new(), |seconds| format!(", about {seconds:.0} s of reading left"));
        let shard = if run.shard.is_empty() { String::new() } else { format!(" of shard `{}`", run.shard) };
        remarks.push(format!(
            "{} run {}{shard} has read {} of about {} rows{left}",
            run.kind,
            run.id,
            count(read),
            count(expected)
        ));
    }
    for (what, run) in [("run", &status.last_run), ("retention run", &status.failed_retention)] {
        let failed = run.iter().filter(|run| run.state != RunState::Complete);
        remarks.extend(failed.filter_map(|run| Some(format!("{what} {}: {}", run.id, run.error.as_ref()?))));
    }
    remarks.extend(status.files.iter().flat_map(|files| files.remarks()));
    remarks.extend(status.held_by.iter().map(|holder| format!("the newest rows are held back by {holder}")));
    remarks.extend(status.reset.iter().filter(|_| status.running.is_empty()).map(|_| {
        let abort = format!("millrace abort {} --reset", status.name);
        format!("a reset was interrupted; the same command goes on with it, and `{abort}` drops it")
    }));
    remarks.extend(status.slots.iter().filter_map(|slot| slot.problem.clone()));
    let causes = checkpoints().flat_map(|checkpoint| &checkpoint.stale).unique().join("; ");
    let overdue = checkpoints().map(|checkpoint| checkpoint.ledger.overdue).max().unwrap_or_default();
    let unfilled = status.outputs.iter().flat_map(|output| &output.unfilled).unique().join("`, `");
    if status.checked_at.is_some() && status.has_unchecked_changes {
        remarks.push(
            "counted rows may have changed since the source was last checked; a later run checks them".to_owned(),
        );
    }
    remarks.extend(sealed(status));
    let others = [
        (!causes.is_empty(), format!("stale, because {causes}{}{}", stale_tenants(status), way_to_rebuild(status))),
        (
            status.gone_parents > 0,
            format!(
                "{} parent(s) have gone, and their rows stay counted; `deletes = \"follow\"` takes those out",
                count(status.gone_parents)
            ),
        ),
        (
            !unfilled.is_empty(),
            format!("the earlier rows have no `{unfilled}`; `--reset --column NAME` fills a column"),
        ),
        (overdue > 0, format!("{} row(s) are overdue, and still wait for a parent", count(overdue))),
        (status.null_cursors > 0, format!("{} row(s) are left out for their null cursor", count(status.null_cursors))),
    ];
    remarks
        .extend(others.into_iter().filter_map(|(holds, remark)| holds.then_some(remark)).chain(status.problem.clone()));
    remarks.iter().map(|remark| format!("\n{}: {}", status.name, printable(remark))).collect()
}

/// A run that fails says itself which reset it needs.
fn way_to_rebuild(status: &PipelineStatus) -> String {
    let reset = format!("millrace run {} --reset", status.name);
    let mut stale = status.outputs.iter().filter(|output| output.checkpoints.iter().any(|it| !it.stale.is_empty()));
    match status.last_run.as_ref().map(|run| run.state) {
        _ if status.sealed.is_empty() => format!("; `{reset}` rebuilds"),
        Some(RunState::Error) => String::new(),
        _ if stale.all(|output| output.schema.as_ref().is_some_and(|it| it.is_sealed_in_part)) => {
            format!(
                "; `{reset} --keep-history` rebuilds what is not sealed, and accepts the rest as it is; with \
                 `--allow-loss` in its place, all is rebuilt from the rows that are left"
            )
        }
        _ => format!(
            "; it is sealed as a whole, so only `{reset} --allow-loss` rebuilds it, from the rows that are left"
        ),
    }
}

fn sealed(status: &PipelineStatus) -> Option<String> {
    let ends = status.sealed.iter().map(|sealed| sealed.to).collect::<Option<Vec<_>>>();
    let until = ends.and_then(|ends| ends.into_iter().max()).map(|end| format!(" up to {} UTC", end.format("%F %T")));
    let tenants = status.sealed.iter().map(|sealed| &sealed.tenant).unique().collect_vec();
    let whose = match tenants[..] {
        [] => return None,
        [None] => String::new(),
        [Some(tenant)] => format!(" of tenant `{tenant}`"),
        _ => format!(" of {} tenants", tenants.len()),
    };
    let until = until.unwrap_or_default();
    Some(format!("sealed: the buckets{whose} that count rows{until} are not repaired, since some have left the source"))
}
