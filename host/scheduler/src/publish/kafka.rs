//! Writes events to a Kafka topic.

use chrono::Utc;
use millrace_connectors::kafka::{Producer, Record, Route};

use super::{Event, Undelivered};

/// Returns once all the replicas that are in sync have it.
pub(super) async fn send(topic: &Producer, event: &Event) -> Result<(), Undelivered> {
    let record = Record {
        key: Some(event.key.clone().into_bytes()),
        value: Some(event.body.clone()),
        headers: [("millrace-event-id".to_owned(), event.id.clone().into_bytes())].into(),
        timestamp: Utc::now(),
    };
    let sent = topic.send(vec![(Route::of(event.key.as_bytes()), record)]).await;
    sent.map_err(|error| Undelivered::Failed(error.to_string()))
}
