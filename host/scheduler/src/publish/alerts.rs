//! Tells destinations once when a condition of their `when` begins for a pipeline, and once when it ends.
//!
//! Every process that publishes looks. What has been told is stored together with the events, and only by a process
//! that saw the latest of it before it looked, so neither a restart nor a second node repeats any.

use indexmap::IndexMap;
use itertools::Itertools;
use millrace_engine::{
    Engine, PipelineStatus, Result,
    store::{Alert, Alerts, RunState, StoredPipeline},
};
use millrace_model::definition::Conditions;
use serde_json::{Value, json};

/// A condition that holds for a pipeline.
struct Holding {
    pipeline: String,
    condition: &'static str,
    reason: String,
}

/// `wanted` has the conditions of each destination that has any.
pub(super) async fn raise(engine: &Engine, wanted: &IndexMap<String, Conditions>) -> Result<()> {
    let names = wanted.keys().cloned().collect_vec();
    let told = engine.outbox().alerts(&names).await?;
    let mut pipelines = Vec::new();
    for pipeline in engine.pipelines().list().await? {
        let status = engine.status(&pipeline).await?;
        pipelines.push((pipeline, status));
    }
    for alerts in &told {
        let mut holding = Vec::new();
        for (pipeline, status) in &pipelines {
            holding.extend(holding_for(pipeline, status, &wanted[&alerts.destination], alerts));
        }
        let (open, events) = changes(alerts, &holding);
        if !events.is_empty() {
            engine.outbox().put_alerts(alerts, &open, &events).await?;
        }
    }
    Ok(())
}

fn holding_for(pipeline: &StoredPipeline, status: &PipelineStatus, when: &Conditions, told: &Alerts) -> Vec<Holding> {
    // A run that was aborted shows neither that a failure has begun nor that it has ended.
    let was_failing = told.open.iter().any(|alert| alert.pipeline == pipeline.name && alert.condition == "failed");
    let has_failed = |state| state != RunState::Complete && (state != RunState::Aborted || was_failing);
    let failed = status.last_run.iter().chain(&status.failed_retention).find(|run| has_failed(run.state));
    let failed = failed.map(|run| format!("run {}: {}", run.id, run.error.as_deref().unwrap_or_default()));
    let checkpoints = status.outputs.iter().flat_map(|output| &output.checkpoints);
    let stale = checkpoints.flat_map(|checkpoint| &checkpoint.stale).unique().join("; ");
    let caught_up_at = status.caught_up_at.unwrap_or(pipeline.updated_at);
    let is_meant_to_run = status.enabled && !status.paused;
    let lag = when.lag.filter(|lag| is_meant_to_run && (told.now - caught_up_at).to_std().is_ok_and(|it| it > lag.0));
    let reasons = [
        ("failed", failed.filter(|_| when.failed)),
        ("stale", Some(stale).filter(|causes| when.stale && !causes.is_empty())),
        ("lag", lag.map(|lag| format!("it has not caught up with its source for more than {lag}"))),
    ];
    let mut holding = Vec::new();
    for (condition, reason) in reasons {
        holding.extend(reason.map(|reason| Holding { pipeline: pipeline.name.clone(), condition, reason }));
    }
    holding
}

/// The alerts that are now open, and the events that lead there.
fn changes(told: &Alerts, holding: &[Holding]) -> (Vec<Alert>, Vec<Value>) {
    let is_about = |alert: &Alert, it: &Holding| alert.pipeline == it.pipeline && alert.condition == it.condition;
    let event = |alert: &Alert, state: &str| {
        json!({
            "type": "alert",
            "pipeline": alert.pipeline,
            "condition": alert.condition,
            "state": state,
            "start": alert.since,
        })
    };
    let mut open = Vec::new();
    let mut events = Vec::new();
    for alert in &told.open {
        if holding.iter().any(|it| is_about(alert, it)) {
            open.push(alert.clone());
        } else {
            let mut ended = event(alert, "resolved");
            ended["stop"] = json!(told.now);
            events.push(ended);
        }
    }
    for new in holding.iter().filter(|it| !told.open.iter().any(|alert| is_about(alert, it))) {
        let alert = Alert { pipeline: new.pipeline.clone(), condition: new.condition.to_owned(), since: told.now };
        let mut begun = event(&alert, "firing");
        begun["reason"] = json!(new.reason);
        events.push(begun);
        open.push(alert);
    }
    (open, events)
}
