//! Writes records to a Kafka topic.

mod values;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use krafka::{
    CloseOptions, Kafka, KrafkaError, ProtocolErrorKind,
    auth::{AuthConfig, TlsConfig},
    error::ErrorCode,
    producer::{self, DeliveryHandle},
};
use millrace_model::definition::SaslMechanism;
use tokio::{runtime::Handle, sync::Mutex, time::timeout};
pub use values::{Encoder, content_type, key};

use crate::{ConnectorError, choose_cryptography};

type Result<T> = std::result::Result<T, ConnectorError>;

/// How long connecting may take, and how long the client may try a record again. The caller does the rest.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long a topic may be unknown to the brokers before it is taken to be missing.
const TOPIC_WAIT: Duration = Duration::from_secs(2);
/// The client's own limit on a record's wait. It counts the time that a quota holds the record back, so it is out of reach.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);
/// More than is sent at once, so that the client never makes a record wait for room.
const BUFFER_BYTES: usize = 1 << 30;
/// The most of one partition's records that a request carries.
const BATCH_BYTES: usize = 256 << 10;
/// More than a batch adds to its records.
const FRAMING_BYTES: usize = 256;

/// Connects when it is first used, and again after a failure.
pub struct Producer {
    brokers: String,
    topic: String,
    security: Box<AuthConfig>,
    batch_bytes: usize,
    /// None until the first call, and after one that failed or was cancelled.
    client: Mutex<Option<Client>>,
}

/// A SASL account.
pub struct Login {
    pub mechanism: SaslMechanism,
    pub user: String,
    pub password: String,
}

/// The paths of PEM files, which are read for each connection.
pub struct Tls {
    /// The authorities to trust, in place of the system's.
    pub ca_file: Option<String>,
    pub identity: Option<Identity>,
}

/// A client certificate.
pub struct Identity {
    pub cert_file: String,
    pub key_file: String,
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
        Self(producer::murmur2(key) & 0x7fff_ffff)
    }
}

impl Producer {
    /// Gives `None` unless `brokers` is one or more of `host:port`, with commas between.
    pub fn new(brokers: &str, topic: &str, tls: Option<Tls>, login: Option<Login>) -> Option<Self> {
        let is_address = |broker: &str| {
            broker
                .trim()
                .rsplit_once(':')
                .is_some_and(|(host, port)| !host.contains('/') && port.parse::<u16>().is_ok())
        };
        brokers.split(',').all(is_address).then(|| Self {
            brokers: brokers.to_owned(),
            topic: topic.to_owned(),
            security: Box::new(security(tls, login)),
            batch_bytes: BATCH_BYTES,
            client: Mutex::default(),
        })
    }

    /// For a topic with this `max.message.bytes`. No batch passes it, unless a single record does.
    pub fn within(self, max_bytes: usize) -> Self {
        Self { batch_bytes: BATCH_BYTES.min(max_bytes.saturating_sub(FRAMING_BYTES).max(1)), ..self }
    }

    /// Fails unless the brokers can be reached and have the topic.
    pub async fn check(&self) -> Result<()> {
        self.send(Vec::new()).await
    }

    /// Returns once all the replicas that are in sync have every record, however long a quota makes that take. After a
    /// failure they may have any of them. Records with one route keep their order.
    pub async fn send(&self, records: Vec<(Route, Record)>) -> Result<()> {
        let mut kept = self.client.lock().await;
        let client = match kept.take() {
            Some(client) => client,
            None => timeout(PATIENCE, self.connect()).await.map_err(|_| unanswered())??,
        };
        let partitions = client.0.partitions_for(&self.topic).await.map_err(|error| self.explain(error))?.len() as u32;
        let mut deliveries = Vec::new();
        for (Route(route), Record { key, value, headers, timestamp }) in records {
            let mut record = krafka::Record::new(&self.topic, Vec::new()).timestamp(timestamp.timestamp_millis());
            record.partition = Some((route % partitions.max(1)) as i32);
            record.key = key.map(Into::into);
            record.value = value.map(Into::into);
            record.headers = headers.into_iter().map(|(name, value)| (name, Some(value.into()))).collect();
            deliveries.push(client.0.enqueue(record).await.map_err(|error| self.explain(error))?);
        }
        for delivery in deliveries {
            client.acknowledgement(delivery).await.ok_or_else(unanswered)?.map_err(|error| self.explain(error))?;
        }
        *kept = Some(client);
        Ok(())
    }

    async fn connect(&self) -> Result<Client> {
        choose_cryptography();
        let kafka = Kafka::builder(&self.brokers).client_id("millrace").allow_auto_create_topics(false);
        let kafka = kafka.security((*self.security).clone()).connect().await.map_err(|error| self.explain(error))?;
        let producer = |idempotent: bool| {
            let producer = kafka.producer().idempotent(idempotent).metrics_push(false).max_block(TOPIC_WAIT);
            producer.batch_size(self.batch_bytes).buffer_memory(BUFFER_BYTES).delivery_timeout(DELIVERY_TIMEOUT).build()
        };
        let built = match producer(true).await {
            // Some services that speak Kafka's protocol have no producer ids, and before Kafka 2.8 they take a grant.
            Err(
                KrafkaError::Protocol { kind: ProtocolErrorKind::UnknownApiVersion, .. }
                | KrafkaError::Broker { code: ErrorCode::ClusterAuthorizationFailed, .. },
            ) => {
                tracing::warn!(
                    topic = self.topic,
                    "the brokers give no producer id, so a lost reply can repeat records"
                );
                producer(false).await
            }
            built => built,
        };
        built.map(|producer| Client(Arc::new(producer))).map_err(|error| self.explain(error))
    }

    fn explain(&self, error: KrafkaError) -> ConnectorError {
        use ErrorCode::{InvalidRecord, MessageTooLarge, RecordListTooLarge, TopicAuthorizationFailed};
        match error {
            KrafkaError::UnknownTopic { .. } | KrafkaError::Broker { code: ErrorCode::UnknownTopicOrPartition, .. } => {
                ConnectorError::lasting(format!("there is no topic `{}`", self.topic))
            }
            KrafkaError::Broker { code: MessageTooLarge | RecordListTooLarge, .. } => ConnectorError::lasting(
                "the brokers refuse a request for its size, which passes the topic's `max.message.bytes`",
            ),
            KrafkaError::Broker { code: InvalidRecord | TopicAuthorizationFailed, .. } | KrafkaError::Config { .. } => {
                ConnectorError::lasting(error)
            }
            other => ConnectorError::transient(other),
        }
    }
}

fn security(tls: Option<Tls>, login: Option<Login>) -> AuthConfig {
    let security = login.map_or_else(AuthConfig::plaintext, |Login { mechanism, user, password }| match mechanism {
        SaslMechanism::Plain => AuthConfig::sasl_plain(user, password),
        SaslMechanism::ScramSha256 => AuthConfig::sasl_scram_sha256(user, password),
        SaslMechanism::ScramSha512 => AuthConfig::sasl_scram_sha512(user, password),
    });
    let Some(Tls { ca_file, identity }) = tls else { return security };
    let trusting = match ca_file {
        Some(file) => TlsConfig::new().with_ca_cert(file),
        None => TlsConfig::new().with_native_roots(),
    };
    security.with_tls(match identity {
        Some(Identity { cert_file, key_file }) => trusting.with_client_cert(cert_file, key_file),
        None => trusting,
    })
}

fn unanswered() -> ConnectorError {
    ConnectorError::transient("the brokers did not answer in time")
}

/// Dropping it gives up the records that are yet to be sent, which would otherwise follow those of a later try.
struct Client(Arc<producer::Producer>);

impl Client {
    /// Gives `None` if the client goes on failing to send. Waiting out a quota is no failure.
    async fn acknowledgement(&self, mut delivery: DeliveryHandle) -> Option<krafka::Result<()>> {
        let mut retries = None;
        loop {
            if let Ok(outcome) = timeout(PATIENCE / 2, &mut delivery).await {
                return Some(outcome.map(drop));
            }
            let now = self.0.metrics().producer.retries;
            if retries.replace(now).is_some_and(|before| now > before) {
                return None;
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let producer = self.0.clone();
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(async move { producer.close_with(CloseOptions::new().timeout(Duration::ZERO)).await });
        }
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
