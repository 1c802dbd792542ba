//! What a destination is sent. This is a public format, described in `docs/monitoring.md`.

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_engine::store::{Run, RunKind, Unsent};
use millrace_model::definition::EventFormat;
use serde_json::{Value, json};

pub struct Event {
    /// Its place in the outbox.
    pub number: i64,
    pub id: String,
    /// Events with the same key stay in order.
    pub key: String,
    pub body: Vec<u8>,
}

impl Event {
    pub fn new(project: &str, unsent: &Unsent, run: Option<&Run>, format: EventFormat) -> Self {
        let mut body = json!({ "id": unsent.event_id, "type": "run", "project": project });
        if let Some(run) = run {
            body["pipeline"] = json!(run.pipeline);
            body["run"] = json!(run.id);
            body["state"] = json!(run.state);
            body["error"] = json!(run.error);
            body["chain"] = json!(run.chain);
            body["incremental"] = json!(run.kind == RunKind::Incremental);
            body["rows"] = json!(run.progress.rows_read);
            body["size"] = json!(run.progress.bytes_read);
            add_times(&mut body, "", run.started_at, run.finished_at.unwrap_or(run.started_at));
        }
        for (key, value) in &unsent.facts {
            // PostgreSQL writes a time in the zone of its session.
            let time = value
                .as_str()
                .filter(|_| key == "start" || key == "stop")
                .and_then(|it| it.parse::<DateTime<Utc>>().ok());
            body[key] = time.map_or_else(|| value.clone(), |time| json!(time));
        }
        // A stage that several outputs have lasts from the first one's start to the last one's end.
        let stages = run.filter(|_| format == EventFormat::Extended).map_or(&[][..], |run| &run.stages);
        for first in stages.iter().sorted_by_key(|stage| stage.started_at).unique_by(|stage| &stage.stage) {
            let ends = stages.iter().filter(|stage| stage.stage == first.stage).map(|stage| stage.finished_at);
            add_times(
                &mut body,
                &format!("{}_", first.stage),
                first.started_at,
                ends.fold(first.finished_at, Ord::max),
            );
        }
        let key = ["chain", "pipeline"].iter().find_map(|key| body[key].as_str()).unwrap_or(project).to_owned();
        Self { number: unsent.id, id: unsent.event_id.clone(), key, body: body.to_string().into_bytes() }
    }
}

fn add_times(body: &mut Value, prefix: &str, start: DateTime<Utc>, stop: DateTime<Utc>) {
    body[format!("{prefix}start")] = json!(start);
    body[format!("{prefix}stop")] = json!(stop);
    body[format!("{prefix}duration")] = json!((stop - start).as_seconds_f64());
}
