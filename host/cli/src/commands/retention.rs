//! `millrace retention`.

use millrace_engine::{Expired, RetainRequest};
use millrace_server::api;
use serde::Serialize;

use super::run::{as_it_stands, prepared};
use crate::{
    Failure,
    output::{self, Format, count, printable},
    project::{ProjectArgs, with_call},
    signals,
};

#[derive(clap::Args)]
pub struct Retention {
    /// Default: all that are enabled and not paused.
    #[arg(value_name = "PIPELINE")]
    pipelines: Vec<String>,
    /// Only this tenant's rows.
    #[arg(long)]
    tenant: Option<String>,
    /// Counts what the file's periods would remove. It removes nothing, and leaves what is in force as it is.
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    project: ProjectArgs,
}

#[derive(Serialize)]
struct Line<E> {
    pipeline: String,
    #[serde(flatten)]
    expired: E,
}

impl Retention {
    pub async fn run(self) -> Result<(), Failure> {
        let stop = signals::stop_token()?;
        let project = match self.dry_run {
            true => as_it_stands(&self.project, &stop).await?,
            false => prepared(&self.project, false, &stop).await?,
        };
        let mut lines = Vec::new();
        let mut errors = Vec::new();
        for pipeline in project.engine.select(&self.pipelines, &[]).await?.into_iter().map(|pipeline| pipeline.name) {
            let proposed = project.loaded.project.pipelines.get(&pipeline).and_then(|it| it.retention.clone());
            let request = RetainRequest {
                tenant: self.tenant.clone().map(Some),
                dry_run: self.dry_run,
                proposed,
                proposed_setting: None,
            };
            match with_call(&stop, async |call| project.engine.retain(&pipeline, &request, call).await).await.result {
                Ok(found) => {
                    lines.extend(found.into_iter().map(|expired| Line { pipeline: pipeline.clone(), expired }))
                }
                Err(error) => errors.push(error),
            }
        }
        let public = |Line { pipeline, expired }: &Line<Expired>| Line {
            pipeline: pipeline.clone(),
            expired: api::retention::Expired::from(expired.clone()),
        };
        let tables: Vec<_> = lines.iter().map(public).collect();
        self.format.print(&serde_json::json!({ "dry_run": self.dry_run, "tables": tables }), || {
            match lines.is_empty() {
                true if errors.is_empty() => "Nothing has expired.".to_owned(),
                _ => report(&lines, self.dry_run),
            }
        })?;
        let codes = errors.into_iter().map(|error| project.explain(error).print());
        codes.max().map_or(Ok(()), |code| Err(Failure::reported(code)))
    }
}

fn report(lines: &[Line<Expired>], dry_run: bool) -> String {
    let rows = lines.iter().map(|Line { pipeline, expired }| {
        vec![
            output::of_shard(pipeline, &expired.shard),
            expired.period.to_string(),
            expired.table.clone(),
            expired.tenant.clone().unwrap_or_default(),
            expired.cutoff.map(|cutoff| cutoff.format("%F %T").to_string()).unwrap_or_default(),
            count(expired.removed),
            count(expired.held),
        ]
    });
    let removed = if dry_run { "to remove" } else { "removed" };
    let mut text = output::table(&["pipeline", "period", "table", "tenant", "before (UTC)", removed, "held"], rows);
    for Line { expired, .. } in lines {
        let whose = expired.tenant.as_ref().map_or(String::new(), |tenant| format!(" of tenant `{tenant}`"));
        for (reason, rows) in &expired.held_by {
            text += &printable(&format!("\n{}: {} row(s){whose} stay, because {reason}", expired.table, count(*rows)));
        }
    }
    text
}
