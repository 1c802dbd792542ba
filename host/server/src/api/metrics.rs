//! Figures in the text format of Prometheus. They come from the database, so they cover every process's runs.

use axum::{extract::State, http::header::CONTENT_TYPE, response::IntoResponse};

use super::Result;
use crate::Server;

/// Each measure of the store, with its metric's name, labels and meaning. A name that ends in `_total` is a counter.
const METRICS: [(&str, &str, &[&str], &str); 21] = [
    ("lag", "lag_seconds", &["pipeline"], "Time since the pipeline was last known to have read all its source."),
    ("last_success", "last_success_timestamp_seconds", &["pipeline"], "When the last successful run ended."),
    ("last_run_failed", "last_run_failed", &["pipeline"], "1 if the last run did not complete."),
    ("paused", "paused", &["pipeline"], "1 if the pipeline is paused."),
    ("checked", "checked_timestamp_seconds", &["pipeline"], "When the last check of the whole source began."),
    (
        "unchecked",
        "unchecked_changes",
        &["pipeline"],
        "1 if the source shows signs of changes that are yet to be checked.",
    ),
    ("sealed", "sealed_timestamp_seconds", &["pipeline"], "The time of the newest purged row that the metrics count."),
    ("stale", "stale", &["pipeline"], "1 if logic has changed, or a change of the source could not be repaired."),
    ("slot_bytes", "slot_held_bytes", &["pipeline"], "Log that replication slots hold back, when last looked at."),
    ("running", "runs_in_progress", &["pipeline"], "Runs that have not ended."),
    ("runs", "runs_total", &["pipeline", "state"], "Runs that have ended."),
    ("run_seconds", "run_seconds_total", &["pipeline"], "Time that runs have taken."),
    ("rows_read", "rows_read_total", &["pipeline"], "Source rows that runs have read."),
    ("bytes_read", "read_bytes_total", &["pipeline"], "Bytes that runs have read."),
    ("rows_written", "rows_written_total", &["pipeline", "output"], "Rows that runs have added or changed."),
    ("rows_waiting", "rows_waiting", &["pipeline", "output"], "Rows that wait for a parent."),
    ("rows_set_aside", "rows_set_aside", &["pipeline", "output"], "Rows that are set aside."),
    ("plugin_seconds", "plugin_seconds_total", &["pipeline", "plugin"], "Time spent in the plugin."),
    ("plugin_memory", "plugin_peak_memory_bytes", &["pipeline", "plugin"], "Peak memory in the last run that used it."),
    ("events_unsent", "events_unsent", &["destination"], "Events in the outbox."),
    ("events_dropped", "events_dropped_total", &["destination"], "Events that were dropped unsent."),
];

/// Gives lag, throughput, waiting and set-aside rows, and the time and memory of plugins.
#[utoipa::path(get, path = "/metrics", tag = "health",
    responses((status = OK, description = "For Prometheus.", body = String, content_type = "text/plain")))]
pub async fn metrics(State(server): State<Server>) -> Result<impl IntoResponse> {
    let figures = server.engine().runs().figures().await?;
    let project = server.engine().project();
    let mut text = String::new();
    for (measure, name, labels, meaning) in METRICS {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        text += &format!("# HELP millrace_{name} {meaning}\n# TYPE millrace_{name} {kind}\n");
        for figure in figures.iter().filter(|figure| figure.measure == measure) {
            // Every value is a checked name, which has nothing to escape.
            let pairs = labels.iter().zip([&figure.subject, &figure.part]);
            let pairs: String = pairs.map(|(label, value)| format!(",{label}=\"{value}\"")).collect();
            text += &format!("millrace_{name}{{project=\"{project}\"{pairs}}} {}\n", figure.value);
        }
    }
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}
