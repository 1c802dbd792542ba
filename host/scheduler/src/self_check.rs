//! Looks now and then for what no run's event would show: a database out of reach, a stuck run, a growing lag, and
//! retention that fails.

use std::{collections::HashMap, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use futures::future::join_all;
use itertools::Itertools;
use millrace_engine::{
    Engine, Result,
    store::{ClusterState, Progress, Run, RunFilter, StoredPipeline},
    within,
};
use millrace_model::definition::EventKind;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{planner::timetable, sources::Address};

/// How long a database may take to answer.
const PATIENCE: Duration = Duration::from_secs(15);
/// How many events wait in memory while the metrics database is away.
const MAX_HELD: usize = 100;

pub async fn run(engine: &Engine) {
    let interval = engine.tuning().self_check_interval.0;
    let mut before = Observation::default();
    let mut held = Vec::new();
    loop {
        sleep(interval).await;
        let problems = match patiently(look(engine)).await {
            Ok((observation, pipelines)) => {
                let mut problems = unreachable_sources(engine, &pipelines).await;
                problems.extend(observation.worse_than(&before, interval));
                before = observation;
                problems
            }
            Err(error) => vec![problem("database", None, format!("the metrics database cannot be used: {error}"))],
        };
        for problem in &problems {
            let [check, pipeline, message] = ["check", "pipeline", "message"].map(|key| problem[key].as_str());
            tracing::warn!(check, pipeline, "self-check: {}", message.unwrap_or_default());
        }
        let node = engine.node();
        let ok = problems.is_empty();
        tracing::info!(problems = problems.len(), "self-check done");
        if held.len() < MAX_HELD {
            held.push(json!({ "type": "self_check", "node": node, "at": Utc::now(), "ok": ok, "problems": problems }));
        }
        while let Some(event) = held.first()
            && patiently(async { Ok(engine.outbox().raise(EventKind::SelfCheck, event).await?) }).await.is_ok()
        {
            held.remove(0);
        }
    }
}

/// What one check saw.
#[derive(Default)]
struct Observation {
    /// The runs that had not ended, each with its pipeline.
    runs: HashMap<i64, (String, Progress)>,
    /// How long each pipeline had been behind its schedule.
    lags: HashMap<String, TimeDelta>,
    failed_retention: Vec<Run>,
}

impl Observation {
    fn worse_than(&self, before: &Self, interval: Duration) -> Vec<Value> {
        let stuck = self.runs.iter().filter(|(id, run)| before.runs.get(*id) == Some(*run));
        let stuck = stuck.sorted_by_key(|(id, _)| **id).map(|(id, (pipeline, _))| {
            problem("stuck", Some(pipeline), format!("run {id} has read no row since the last check"))
        });
        let growing = self.lags.iter().sorted().filter(|(pipeline, lag)| {
            lag.to_std().is_ok_and(|lag| lag > interval) && before.lags.get(*pipeline).is_some_and(|then| then < *lag)
        });
        let growing = growing.map(|(pipeline, lag)| {
            problem("lag", Some(pipeline), format!("it is {} s behind, and falling further", lag.num_seconds()))
        });
        let unretained = self.failed_retention.iter().map(|Run { id, pipeline, error, .. }| {
            problem("retention", Some(pipeline), format!("run {id} failed: {}", error.as_deref().unwrap_or_default()))
        });
        stuck.chain(growing).chain(unretained).collect()
    }
}

/// Also gives the pipelines that are enabled and not paused.
async fn look(engine: &Engine) -> Result<(Observation, Vec<StoredPipeline>)> {
    let pipelines = engine.select(&[], &[]).await?;
    let cluster = engine.schedules().cluster_state().await?;
    let runs = engine.runs().list(&RunFilter { ended: Some(false), ..RunFilter::default() }).await?;
    let lag = |pipeline: &StoredPipeline| Some((pipeline.name.clone(), cluster.now - due_at(pipeline, &cluster)?));
    let mut failed_retention = Vec::new();
    for pipeline in &pipelines {
        failed_retention.extend(engine.failed_retention(pipeline).await?);
    }
    let observation = Observation {
        runs: runs.into_iter().map(|run| (run.id, (run.pipeline, run.progress))).collect(),
        lags: pipelines.iter().filter_map(lag).collect(),
        failed_retention,
    };
    Ok((observation, pipelines))
}

/// When a pipeline should next have caught up. A daily one is not behind for being hours old.
fn due_at(pipeline: &StoredPipeline, cluster: &ClusterState) -> Option<DateTime<Utc>> {
    let caught_up_at = cluster.pipelines.get(&pipeline.name)?.last.as_ref().and_then(|last| last.caught_up_at);
    let since = caught_up_at.unwrap_or(pipeline.updated_at);
    let timetable = timetable(pipeline.definition.schedules());
    if timetable.is_continuous() { Some(since) } else { timetable.next_after(since) }
}

async fn unreachable_sources(engine: &Engine, pipelines: &[StoredPipeline]) -> Vec<Value> {
    let mut checks = Vec::new();
    for address in pipelines.iter().flat_map(Address::all) {
        checks.push(async move {
            let error = address.probe(engine).await.err()?;
            let what =
                if address.shard.is_empty() { "source".to_owned() } else { format!("shard `{}`", address.shard) };
            Some(problem("database", Some(&address.pipeline), format!("its {what} cannot be reached: {error}")))
        });
    }
    join_all(checks).await.into_iter().flatten().collect()
}

async fn patiently<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    within(PATIENCE, "it", work).await
}

fn problem(check: &str, pipeline: Option<&str>, message: String) -> Value {
    json!({ "check": check, "pipeline": pipeline, "message": message })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn observation(runs: &[(i64, i64)], lags: &[(&str, i64)]) -> Observation {
        let run = |&(id, rows_read)| (id, (format!("p{id}"), Progress { rows_read, ..Progress::default() }));
        let lag = |&(name, minutes): &(&str, i64)| (name.to_owned(), TimeDelta::minutes(minutes));
        Observation {
            runs: runs.iter().map(run).collect(),
            lags: lags.iter().map(lag).collect(),
            ..Observation::default()
        }
    }

    #[test]
    fn finds_only_runs_that_stand_still_and_lags_that_grow_past_the_interval() {
        let before =
            observation(&[(1, 10), (2, 10)], &[("growing", 4), ("shrinking", 60), ("slight", 1), ("early", -60)]);
        let now = observation(
            &[(1, 10), (2, 11), (3, 0)],
            &[("growing", 9), ("shrinking", 30), ("slight", 2), ("early", -55), ("new", 60)],
        );
        let found = now.worse_than(&before, Duration::from_secs(300));
        let found = found.iter().map(|problem| json!([problem["check"], problem["pipeline"]])).collect_vec();
        assert_eq!(found, [json!(["stuck", "p1"]), json!(["lag", "growing"])]);
    }
}
