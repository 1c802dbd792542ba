//! Writes events to a Kafka topic.

use std::{error::Error as StdError, sync::Arc, time::Duration};

use chrono::Utc;
use millrace_engine::{Engine, Error, Result};
use millrace_model::{
    Place,
    definition::{KafkaDestination, KafkaLogin, SaslMechanism},
};
use rskafka::{
    BackoffConfig,
    client::{
        ClientBuilder, Credentials, SaslConfig,
        partition::{Compression, PartitionClient, UnknownTopicHandling},
    },
    record::Record,
};
use rustls_platform_verifier::ConfigVerifierExt;
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use super::{Event, Undelivered, choose_cryptography};

/// How long the client tries again by itself. The outbox does the rest.
const RETRYING: Duration = Duration::from_secs(1);

type Failure = Box<dyn StdError + Send + Sync>;

pub struct Kafka {
    brokers: Vec<String>,
    topic: String,
    tls: bool,
    sasl: Option<SaslConfig>,
    /// Empty until the first event, and after one that failed or was cancelled.
    partitions: Mutex<Vec<PartitionClient>>,
}

impl Kafka {
    pub fn new(engine: &Engine, definition: &KafkaDestination, place: &Place) -> Result<Self> {
        let brokers = engine.expand(&definition.brokers, &place.at("brokers"))?;
        let brokers: Vec<String> = brokers.split(',').map(|broker| broker.trim().to_owned()).collect();
        let is_address = |broker: &String| {
            broker.rsplit_once(':').is_some_and(|(host, port)| !host.contains('/') && port.parse::<u16>().is_ok())
        };
        if !brokers.iter().all(is_address) {
            let problem = place.at("brokers").problem("these are not the addresses of brokers");
            return Err(Error::Definition(vec![problem.help("write them as `kafka-1:9092,kafka-2:9092`")]));
        }
        let sasl = definition.sasl.as_ref().map(|login| sasl(engine, login, &place.at("sasl"))).transpose()?;
        Ok(Self { brokers, topic: definition.topic.clone(), tls: definition.tls, sasl, partitions: Mutex::default() })
    }

    /// Returns once all the replicas that are in sync have it.
    pub(super) async fn send(&self, event: &Event) -> Result<(), Undelivered> {
        self.produce(event).await.map_err(|error| Undelivered::Failed(error.to_string()))
    }

    async fn produce(&self, event: &Event) -> Result<(), Failure> {
        let mut kept = self.partitions.lock().await;
        let partitions = if kept.is_empty() { self.connect().await? } else { std::mem::take(&mut *kept) };
        let record = Record {
            key: Some(event.key.clone().into_bytes()),
            value: Some(event.body.clone()),
            headers: [("millrace-event-id".to_owned(), event.id.clone().into_bytes())].into(),
            timestamp: Utc::now(),
        };
        let digest = Sha256::digest(&event.key);
        let partition = usize::from(u16::from_be_bytes([digest[0], digest[1]])) % partitions.len();
        partitions[partition].produce(vec![record], Compression::NoCompression).await?;
        *kept = partitions;
        Ok(())
    }

    async fn connect(&self) -> Result<Vec<PartitionClient>, Failure> {
        let retrying = BackoffConfig { deadline: Some(RETRYING), ..BackoffConfig::default() };
        let mut builder = ClientBuilder::new(self.brokers.clone()).client_id("millrace").backoff_config(retrying);
        if self.tls {
            choose_cryptography();
            builder = builder.tls_config(Arc::new(rustls::ClientConfig::with_platform_verifier()?));
        }
        if let Some(sasl) = &self.sasl {
            builder = builder.sasl_config(sasl.clone());
        }
        let client = builder.build().await?;
        let topics = client.list_topics().await?;
        let topic = topics.into_iter().find(|topic| topic.name == self.topic && !topic.partitions.is_empty());
        let mut partitions = Vec::new();
        for partition in topic.ok_or_else(|| format!("there is no topic `{}`", self.topic))?.partitions {
            partitions.push(client.partition_client(self.topic.clone(), partition, UnknownTopicHandling::Error).await?);
        }
        Ok(partitions)
    }
}

fn sasl(engine: &Engine, login: &KafkaLogin, place: &Place) -> Result<SaslConfig> {
    let user = engine.expand(&login.user, &place.at("user"))?;
    let credentials = Credentials::new(user, engine.expand(&login.password, &place.at("password"))?);
    Ok(match login.mechanism {
        SaslMechanism::Plain => SaslConfig::Plain(credentials),
        SaslMechanism::ScramSha256 => SaslConfig::ScramSha256(credentials),
        SaslMechanism::ScramSha512 => SaslConfig::ScramSha512(credentials),
    })
}
