//! `millrace runs`.

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_engine::store::{Run, RunFilter, RunKind, RunState};
use millrace_model::Time;
use millrace_server::api::runs as api;
use serde::de::{DeserializeOwned, IntoDeserializer};

use crate::{
    Failure,
    output::{self, Format, count, printable, public},
    project::ProjectArgs,
};

#[derive(clap::Args)]
pub struct Runs {
    /// Shows this run, with its outputs, stages, plugins and log.
    id: Option<i64>,
    /// Only this pipeline's runs.
    #[arg(long)]
    pipeline: Option<String>,
    /// Only runs in this state: waiting, processing, complete, error, aborted or timeout.
    #[arg(long, value_parser = parse_name::<RunState>)]
    state: Option<RunState>,
    /// Only runs of this kind: incremental, reset, verify, diff, retention or count.
    #[arg(long, value_parser = parse_name::<RunKind>)]
    kind: Option<RunKind>,
    /// Only runs that started at or after this time.
    #[arg(long, value_name = "TIME")]
    since: Option<Time>,
    /// Only runs that started before this time.
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
    /// How many runs to list, newest first.
    #[arg(long, default_value_t = 20, value_name = "N")]
    limit: u32,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    project: ProjectArgs,
}

fn parse_name<T: DeserializeOwned>(text: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(text.into_deserializer())
}

impl Runs {
    pub async fn run(self) -> Result<(), Failure> {
        let Self { id, pipeline, state, kind, since, until, limit, format, project } = self;
        let filter = RunFilter {
            ids: id.map(|id| vec![id]),
            pipeline,
            state,
            kinds: kind.map(|kind| vec![kind]),
            since: since.map(Time::utc),
            until: until.map(Time::utc),
            limit: Some(limit),
            ..RunFilter::default()
        };
        let runs = project.open_stored().await?.engine.runs().list(&filter).await?;
        match (id, runs.first()) {
            (Some(id), None) => Err(Failure::usage(format!("there is no run {id}"))),
            (Some(_), Some(run)) => format.print(&api::Run::from(run.clone()), || details(run)),
            (None, _) => format.print(&serde_json::json!({ "runs": public::<api::Run, _>(&runs) }), || list(&runs)),
        }
    }
}

fn list(runs: &[Run]) -> String {
    let rows = runs.iter().map(|run| {
        let error =
            run.error.as_deref().and_then(|error| error.lines().next()).unwrap_or_default().chars().take(60).collect();
        let started = run.started_at.format("%F %T").to_string();
        let rows = count(run.progress.rows_read);
        vec![
            run.id.to_string(),
            output::of_shard(&run.pipeline, &run.shard),
            run.kind.to_string(),
            run.trigger.clone(),
            run.state.to_string(),
            started,
            output::duration(run),
            rows,
            error,
        ]
    });
    output::table(&["run", "pipeline", "kind", "trigger", "state", "started (UTC)", "time", "rows", "error"], rows)
}

fn details(run: &Run) -> String {
    let seconds = |time: DateTime<Utc>| format!("{:.2} s", (time - run.started_at).as_seconds_f64().max(0.0));
    let stages = run.stages.iter().map(|stage| {
        let output = stage.output.clone().unwrap_or_default();
        let busy = format!("{:.2} s", stage.busy_seconds);
        vec![
            stage.stage.clone(),
            output,
            seconds(stage.started_at),
            seconds(stage.finished_at),
            busy,
            count(stage.rows),
        ]
    });
    let plugins = run.plugins.iter().map(|plugin| {
        let version = plugin.version.map_or("standard".to_owned(), |version| format!("version {version}"));
        let memory = bytesize::ByteSize(plugin.peak_memory_bytes).to_string();
        vec![
            plugin.name.clone(),
            version,
            plugin.digest[..12].to_owned(),
            format!("{:.2} s", plugin.busy_seconds),
            memory,
        ]
    });
    let parts = [
        Some(printable(&format!("{} run {} on {}, by {}: {}", run.kind, run.id, run.node, run.trigger, run.call))),
        Some(output::balances([run])),
        (!run.stages.is_empty()).then(|| output::table(&["stage", "output", "from", "to", "busy", "rows"], stages)),
        (!run.plugins.is_empty()).then(|| output::table(&["plugin", "", "digest", "busy", "memory"], plugins)),
        (!run.log.is_empty()).then(|| printable(&run.log.join("\n"))),
        run.error.as_ref().map(|error| format!("error: {}", printable(error))),
    ];
    parts.into_iter().flatten().join("\n\n")
}
