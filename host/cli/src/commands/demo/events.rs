//! The demo of a rollup of API requests: a project, its figures, and a repair.

use std::path::Path;

use itertools::Itertools;
use millrace_engine::{Checking, RunRequest, TextRows, store::Run};
use tokio_util::sync::CancellationToken;

use super::Scene;
use crate::{
    Failure,
    commands::sql,
    output::{self, count},
    project::{Project, with_call},
};

pub(super) static SCENE: Scene = Scene {
    file: include_str!("../../../demo/events.toml"),
    setup: &[include_str!("../../../demo/events.sql")],
    arrival: "call raw.add_requests(50, '20 seconds')",
    arrives: "A batch of made-up API requests",
    plugin: "skip-bots",
    column: "user_agent",
    prefixes: ["bot/", "curl/"],
};

/// The hour whose figures are shown.
const HOUR: &str = "(select date_trunc('hour', max(at) - interval '1 day') from raw.requests)";

pub(super) async fn tell(folder: &Path, stop: &CancellationToken) -> Result<(), Failure> {
    let project = SCENE.open(&SCENE.write(folder)?, folder).await?;
    let figures = format!("select * from metrics.hourly where hour = {HOUR} order by endpoint");
    let pipeline = SCENE.file.lines().skip_while(|line| !line.starts_with('[')).join("\n");
    output::print(format_args!(
        "1. The project. `skip-bots` is a WebAssembly plugin that ignores requests from bots.\n\n{}",
        indented(&pipeline)
    ))?;

    let balance = catch_up(&project, stop).await?.outputs.first().map(|output| output.balance).unwrap_or_default();
    output::print(format_args!(
        "\n2. A run reads {} raw requests, ignores {} and writes {} rows. Those of one hour:\n\n{}",
        count(balance.rows_read),
        count(balance.rows_ignored),
        count(balance.rows_written),
        indented(&sql::table(&ask(&project, &figures).await?)),
    ))?;

    let chosen = format!(
        "select min(id) from raw.requests
         where date_trunc('hour', at) = {HOUR} and endpoint = '/search' and status = 200 and user_agent <> 'bot/2'"
    );
    let id = ask(&project, &chosen).await?.rows.into_iter().flatten().flatten().next().unwrap_or_default();
    let edit = format!("update raw.requests set status = 500, ms = 9000 where id = {id}");
    ask(&project, &edit).await?;
    output::print(format_args!("\n3. Someone edits an old raw row. No trigger or log tells Millrace.\n\n   {edit}"))?;

    let repairs = catch_up(&project, stop).await?.repairs;
    output::print(format_args!(
        "\n4. The next run notices, recomputes that hour from {} raw rows, and repairs {} row.\n\n{}",
        count(repairs.iter().map(|repair| repair.rows_read).sum::<u64>()),
        count(repairs.iter().map(|repair| repair.changed).sum::<u64>()),
        indented(&sql::table(&ask(&project, &figures).await?)),
    ))?;
    output::print(
        "\nNext: `millrace demo --serve` shows the console. `millrace init --table NAME` starts on your table.",
    )
}

async fn catch_up(project: &Project, stop: &CancellationToken) -> Result<Run, Failure> {
    let pipelines = project.engine.select(&[], &[]).await?;
    let request = RunRequest { checking: Checking::Always, ..RunRequest::default() };
    let mut outcome = with_call(stop, async |call| project.engine.run(&pipelines[0], &request, call).await).await;
    outcome.result?;
    outcome.runs.pop().ok_or_else(|| Failure::failed("the demo's run left no record"))
}

async fn ask(project: &Project, statement: &str) -> Result<TextRows, Failure> {
    Ok(project.engine.database().run_script(statement).await?.pop().unwrap_or_default())
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("   {line}")).join("\n")
}
