//! `millrace status`.

mod tasks;

use bytesize::ByteSize;
use itertools::Itertools;
use millrace_engine::{
    PipelineStatus,
    store::{RunState, TaskFilter},
};
use millrace_server::api;
use serde_json::json;

use crate::{
    Failure,
    output::{self, Format, count, printable, public},
    project::ProjectArgs,
};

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
        let mut first = vec![status.name.clone(), state];
        for output in &status.outputs {
            let lines = output.checkpoints.iter().map(|checkpoint| {
                let stale = if checkpoint.stale.is_empty() { "" } else { "stale" };
                let place = [&Some(checkpoint.shard.clone()), &checkpoint.tenant, &checkpoint.position]
                    .map(|text| text.clone().unwrap_or_default());
                [
                    place.to_vec(),
                    vec![count(checkpoint.ledger.waiting), count(checkpoint.ledger.set_aside), stale.to_owned()],
                ]
                .concat()
            });
            for line in lines.pad_using(1, |_| Vec::new()) {
                rows.push(
                    [std::mem::replace(&mut first, vec![String::new(); 2]), vec![output.table.clone()], line].concat(),
                );
            }
        }
    }
    output::sparse_table(
        &["pipeline", "last run (UTC)", "table", "shard", "tenant", "checkpoint", "waiting", "set aside", ""],
        rows,
    )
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
        "a reset was interrupted; the same command goes on with it, and `millrace abort --reset` drops it".to_owned()
    }));
    remarks.extend(status.slots.iter().map(|slot| {
        let held = || format!("replication slot {} holds back {} of log", slot.name, ByteSize(slot.held_bytes as u64));
        slot.problem.clone().unwrap_or_else(held)
    }));
    let causes = checkpoints().flat_map(|checkpoint| &checkpoint.stale).unique().join("; ");
    let overdue = checkpoints().map(|checkpoint| checkpoint.ledger.overdue).max().unwrap_or_default();
    let reset = format!(
        "millrace run {} --reset{}",
        status.name,
        if status.sealed.is_empty() { "` rebuilds" } else { " --keep-history` rebuilds what is not sealed" }
    );
    let unfilled = status.outputs.iter().flat_map(|output| &output.unfilled).unique().join("`, `");
    let checked =
        status.checked_at.map(|at| format!("all of the source was last checked at {} UTC", at.format("%F %T")));
    remarks.extend(checked.map(|checked| match status.has_unchecked_changes {
        true => format!("{checked}; counted rows may have changed since, and a later run checks them"),
        false => checked,
    }));
    remarks.extend(sealed(status));
    let others = [
        (!causes.is_empty(), format!("stale, because {causes}; `{reset}")),
        (
            status.gone_parents > 0,
            format!(
                "{} parent(s) have gone, and their rows stay counted; `deletes = \"follow\"` takes those out",
                count(status.gone_parents)
            ),
        ),
        (!unfilled.is_empty(), format!("`{unfilled}` is null in the earlier rows; `--reset --column NAME` fills it")),
        (overdue > 0, format!("{} row(s) are overdue, and still wait for a parent", count(overdue))),
        (status.null_cursors > 0, format!("{} row(s) are left out for their null cursor", count(status.null_cursors))),
    ];
    remarks
        .extend(others.into_iter().filter_map(|(holds, remark)| holds.then_some(remark)).chain(status.problem.clone()));
    remarks.iter().map(|remark| format!("\n{}: {}", status.name, printable(remark))).collect()
}

fn sealed(status: &PipelineStatus) -> Option<String> {
    let ends = status.sealed.iter().map(|sealed| sealed.to).collect::<Option<Vec<_>>>();
    let until = ends.and_then(|ends| ends.into_iter().max()).map(|end| format!(", up to {} UTC", end.format("%F %T")));
    let tenants = status.sealed.iter().map(|sealed| &sealed.tenant).unique().collect_vec();
    let whose = match tenants[..] {
        [] => return None,
        [None] => String::new(),
        [Some(tenant)] => format!(" of tenant `{tenant}`"),
        _ => format!(" of {} tenants", tenants.len()),
    };
    Some(format!("sealed: the figures count rows{whose} that have left the source{}", until.unwrap_or_default()))
}
