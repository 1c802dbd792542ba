//! Writes records to a Kafka topic.

mod values;

use std::{sync::Arc, time::Duration};

use futures::future::try_join_all;
use millrace_model::definition::SaslMechanism;
pub use rskafka::record::Record;
use rskafka::{
    BackoffConfig,
    client::{
        ClientBuilder, Credentials, SaslConfig,
        error::{Error as KafkaError, ProtocolError},
        partition::{Compression, PartitionClient, UnknownTopicHandling},
    },
};
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::{sync::Mutex, time::timeout};
pub use values::{Encoder, content_type, key};

use crate::{ConnectorError, choose_cryptography};

/// How long the client tries again by itself. The caller does the rest.
const RETRYING: Duration = Duration::from_secs(1);
/// How long a broker may take over one request. It gives its replicas half of that.
const PATIENCE: Duration = Duration::from_secs(60);
/// More than a batch adds to its records, and than a record adds to its key, its value and a few headers.
const FRAMING_BYTES: usize = 64;

/// Connects when it is first used, and again after a failure.
pub struct Producer {
    brokers: Vec<String>,
    topic: String,
    tls: bool,
    sasl: Option<SaslConfig>,
    /// Empty until the first call, and after one that failed or was cancelled.
    partitions: Mutex<Vec<PartitionClient>>,
}

/// A SASL account.
pub struct Login {
    pub mechanism: SaslMechanism,
    pub user: String,
    pub password: String,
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
    pub fn new(brokers: &str, topic: &str, tls: bool, login: Option<Login>) -> Option<Self> {
        let brokers: Vec<String> = brokers.split(',').map(|broker| broker.trim().to_owned()).collect();
        let is_address = |broker: &String| {
            broker.rsplit_once(':').is_some_and(|(host, port)| !host.contains('/') && port.parse::<u16>().is_ok())
        };
        let sasl = login.map(|Login { mechanism, user, password }| {
            let credentials = Credentials::new(user, password);
            match mechanism {
                SaslMechanism::Plain => SaslConfig::Plain(credentials),
                SaslMechanism::ScramSha256 => SaslConfig::ScramSha256(credentials),
                SaslMechanism::ScramSha512 => SaslConfig::ScramSha512(credentials),
            }
        });
        let is_valid = brokers.iter().all(is_address);
        is_valid.then(|| Self { brokers, topic: topic.to_owned(), tls, sasl, partitions: Mutex::default() })
    }

    /// Fails unless the brokers can be reached and have the topic.
    pub async fn check(&self) -> Result<(), ConnectorError> {
        self.send(Vec::new(), 0).await
    }

    /// Returns once all the replicas that are in sync have every record. After a failure they may have any of them.
    ///
    /// Records with one route keep their order. No request passes `max_bytes`, unless a single record does.
    pub async fn send(&self, records: Vec<(Route, Record)>, max_bytes: usize) -> Result<(), ConnectorError> {
        let mut kept = self.partitions.lock().await;
        let partitions = if kept.is_empty() { in_time(self.connect()).await? } else { std::mem::take(&mut *kept) };
        let mut shares = vec![Vec::new(); partitions.len()];
        for (Route(route), record) in records {
            shares[route as usize % partitions.len()].push(record);
        }
        try_join_all(partitions.iter().zip(shares).map(|(partition, share)| produce(partition, share, max_bytes)))
            .await?;
        *kept = partitions;
        Ok(())
    }

    async fn connect(&self) -> Result<Vec<PartitionClient>, ConnectorError> {
        let retrying = BackoffConfig { deadline: Some(RETRYING), ..BackoffConfig::default() };
        let mut builder = ClientBuilder::new(self.brokers.clone()).client_id("millrace").backoff_config(retrying);
        if self.tls {
            choose_cryptography();
            let tls = rustls::ClientConfig::with_platform_verifier().map_err(ConnectorError::lasting)?;
            builder = builder.tls_config(Arc::new(tls));
        }
        if let Some(sasl) = &self.sasl {
            builder = builder.sasl_config(sasl.clone());
        }
        let client = builder.build().await?;
        let topics = client.list_topics().await?;
        let topic = topics.into_iter().find(|topic| topic.name == self.topic && !topic.partitions.is_empty());
        let topic = topic.ok_or_else(|| ConnectorError::lasting(format!("there is no topic `{}`", self.topic)))?;
        let open = |partition| client.partition_client(self.topic.clone(), partition, UnknownTopicHandling::Error);
        Ok(try_join_all(topic.partitions.into_iter().map(open)).await?)
    }
}

async fn produce(partition: &PartitionClient, records: Vec<Record>, max_bytes: usize) -> Result<(), ConnectorError> {
    let mut records = records.into_iter().peekable();
    while let Some(first) = records.next() {
        let size = |record: &Record| record.approximate_size() + FRAMING_BYTES;
        let mut bytes = FRAMING_BYTES + size(&first);
        let mut batch = vec![first];
        while let Some(record) = records.next_if(|record| bytes + size(record) <= max_bytes) {
            bytes += size(&record);
            batch.push(record);
        }
        in_time(async { Ok(partition.produce(batch, Compression::NoCompression).await?) }).await?;
    }
    Ok(())
}

async fn in_time<T>(call: impl Future<Output = Result<T, ConnectorError>>) -> Result<T, ConnectorError> {
    timeout(PATIENCE, call).await.unwrap_or_else(|_| Err(ConnectorError::passing("the brokers did not answer in time")))
}

impl From<KafkaError> for ConnectorError {
    fn from(error: KafkaError) -> Self {
        use ProtocolError::{InvalidRecord, MessageTooLarge, RecordListTooLarge, TopicAuthorizationFailed};
        match error {
            KafkaError::ServerError { protocol_error: MessageTooLarge | RecordListTooLarge, .. } => {
                Self::lasting("the brokers refuse a request for its size, which passes the topic's `max.message.bytes`")
            }
            KafkaError::ServerError { protocol_error: InvalidRecord | TopicAuthorizationFailed, .. } => {
                Self::lasting(error)
            }
            other => Self::passing(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brokers_are_hosts_with_ports() {
        let is_valid = |brokers| Producer::new(brokers, "t", false, None).is_some();
        assert!(is_valid("a:9092, b:9092") && is_valid("[::1]:9092"));
        assert!(!is_valid("a") && !is_valid("a:9092,") && !is_valid("kafka://a:9092"));
    }
}
