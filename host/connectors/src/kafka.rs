//! Writes records to a Kafka topic.

mod batch;
mod connection;
mod security;
mod session;
mod values;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
pub use security::{Identity, Login, Tls};
use session::Session;
use tokio::sync::Mutex;
pub use values::{Encoder, content_type, key};

use crate::ConnectorError;

type Result<T> = std::result::Result<T, ConnectorError>;

/// The most of one partition's records that a request carries.
const BATCH_BYTES: usize = 256 << 10;
/// More than a batch adds to its records.
const FRAMING_BYTES: usize = 256;

/// An idempotent producer. It connects when it is first used, and again after a failure.
pub struct Producer {
    destination: Box<Destination>,
    /// None until the first call, and after one that failed or was cancelled.
    session: Mutex<Option<Session>>,
}

struct Destination {
    /// The `host:port` of the brokers that are asked for the others.
    bootstrap: Vec<String>,
    topic: String,
    tls: Option<Tls>,
    login: Option<Login>,
    batch_bytes: usize,
}

pub struct Record {
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: BTreeMap<String, Vec<u8>>,
    pub timestamp: DateTime<Utc>,
}

/// Chooses the partition for some bytes, as the Java client does for a key.
#[derive(Clone, Copy)]
pub struct Route(u32);

impl Route {
    pub fn of(key: &[u8]) -> Self {
        Self(murmur2::murmur2(key, murmur2::KAFKA_SEED) & 0x7fff_ffff)
    }
}

impl Producer {
    /// Gives `None` unless `brokers` is one or more of `host:port`, with commas between.
    pub fn new(brokers: &str, topic: &str, tls: Option<Tls>, login: Option<Login>) -> Option<Self> {
        let is_address = |broker: &String| {
            broker.rsplit_once(':').is_some_and(|(host, port)| !host.contains('/') && port.parse::<u16>().is_ok())
        };
        let bootstrap: Vec<String> = brokers.split(',').map(|broker| broker.trim().to_owned()).collect();
        bootstrap.iter().all(is_address).then(|| Self {
            destination: Destination { bootstrap, topic: topic.to_owned(), tls, login, batch_bytes: BATCH_BYTES }
                .into(),
            session: Mutex::default(),
        })
    }

    /// For a topic with this `max.message.bytes`. No batch passes it, unless a single record does.
    pub fn within(mut self, max_bytes: usize) -> Self {
        self.destination.batch_bytes = BATCH_BYTES.min(max_bytes.saturating_sub(FRAMING_BYTES));
        self
    }

    /// Fails unless the brokers can be reached and have the topic.
    pub async fn check(&self) -> Result<()> {
        self.send(Vec::new()).await
    }

    /// Returns once all the replicas that are in sync have every record, however long a quota makes that take. After a
    /// failure they may have any of them. Records with one route keep their order.
    pub async fn send(&self, records: Vec<(Route, Record)>) -> Result<()> {
        let mut kept = self.session.lock().await;
        let mut session = kept.take().unwrap_or_default();
        Box::pin(session.send(&self.destination, records)).await?;
        *kept = Some(session);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brokers_are_hosts_with_ports() {
        let is_valid = |brokers| Producer::new(brokers, "t", None, None).is_some();
        assert!(is_valid("a:9092, b:9092") && is_valid("[::1]:9092"));
        assert!(!is_valid("a") && !is_valid("a:9092,") && !is_valid("kafka://a:9092"));
    }
}
