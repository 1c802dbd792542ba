//! Brings each partition's batches to its leader, in order and once.

use std::{collections::HashMap, time::Duration};

use futures::future::{join_all, select_ok};
use itertools::Itertools;
use kafka_protocol::{
    ResponseError,
    messages::{
        InitProducerIdRequest, MetadataRequest, MetadataResponse, ProduceRequest, TopicName,
        metadata_request::MetadataRequestTopic,
        produce_request::{PartitionProduceData, TopicProduceData},
    },
};
use tokio::time::{Instant, sleep};

use super::{
    Destination, Record, Result, Route,
    batch::{ProducerId, Queue},
    connection::{Connection, REPLY_TIMEOUT},
};
use crate::ConnectorError;

/// How long writes may fail without progress before the caller is told. Waiting out a quota is no failure.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long a topic may be unknown to the brokers, as a new one is, before it is taken to be missing.
const TOPIC_WAIT: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
const ALL_REPLICAS: i16 = -1;

/// What lasts from one call to the next. After a failed or cancelled call it must be dropped.
#[derive(Default)]
pub struct Session {
    /// By address. One that is in use is taken out, and is put back only if it worked.
    connections: HashMap<String, Connection>,
    /// The brokers of the latest metadata, which may outlive those that were named.
    brokers: Vec<String>,
    /// None until the first write, and once the brokers have forgotten it.
    producer: Option<ProducerId>,
    /// By partition.
    queues: Vec<Queue>,
}

/// The address of each partition's leader, unless it has none for now.
type Leaders = Vec<Option<String>>;

enum WriteError {
    /// As happens to a producer that has been idle for long.
    ProducerForgotten(ResponseError),
    Other(ConnectorError),
}

impl From<ConnectorError> for WriteError {
    fn from(error: ConnectorError) -> Self {
        Self::Other(error)
    }
}

impl Session {
    pub async fn send(&mut self, destination: &Destination, records: Vec<(Route, Record)>) -> Result<()> {
        let leaders = self.leaders(destination).await?;
        self.queues.resize_with(leaders.len(), Queue::default);
        for (Route(route), record) in records {
            self.queues[route as usize % leaders.len()].push(record, destination.batch_bytes);
        }
        let mut known = Some(leaders);
        let mut failing_since = None;
        while let before @ 1.. = self.waiting_batches() {
            let Err(error) = self.write(destination, known.take()).await else { break };
            if self.waiting_batches() < before {
                failing_since = None;
            }
            if !error.is_transient || failing_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                return Err(error);
            }
            tracing::debug!(topic = destination.topic, "{error}; trying again");
            sleep(RETRY_PAUSE).await;
        }
        Ok(())
    }

    fn waiting_batches(&self) -> usize {
        self.queues.iter().map(Queue::batches).sum()
    }

    /// Empties the queues, to all leaders at once.
    async fn write(&mut self, destination: &Destination, known: Option<Leaders>) -> Result<()> {
        let leaders = match known {
            Some(leaders) => leaders,
            None => self.leaders(destination).await?,
        };
        let producer = self.producer_id(destination).await?;
        let waiting = self.queues.iter_mut().enumerate().filter(|(_, queue)| !queue.is_empty());
        let by_leader = waiting.into_group_map_by(|(partition, _)| leaders.get(*partition).cloned().flatten());
        let mut writes = Vec::new();
        for (leader, queues) in by_leader {
            let open = leader.as_ref().and_then(|address| self.connections.remove(address));
            writes.push(async move {
                let address = leader.ok_or_else(|| ConnectorError::transient("a partition has no leader"))?;
                let connection = match open {
                    Some(connection) => connection,
                    None => Connection::open(&address, destination).await?,
                };
                drain(connection, destination, producer, queues).await
            });
        }
        let mut errors = Vec::new();
        for outcome in join_all(writes).await {
            match outcome {
                Ok(connection) => self.keep(connection),
                Err(WriteError::ProducerForgotten(error)) => {
                    self.producer = None;
                    errors.push(ConnectorError::transient(format!("the brokers answer {error}")));
                }
                Err(WriteError::Other(error)) => errors.push(error),
            }
        }
        errors.into_iter().min_by_key(|error| error.is_transient).map_or(Ok(()), Err)
    }

    async fn leaders(&mut self, destination: &Destination) -> Result<Leaders> {
        let began = Instant::now();
        let (topic, brokers) = loop {
            let MetadataResponse { mut topics, brokers, .. } = self.metadata(destination).await?;
            let topic = topics.pop().unwrap_or_default();
            match ResponseError::try_from_code(topic.error_code) {
                None if !topic.partitions.is_empty() => break (topic, brokers),
                None | Some(ResponseError::UnknownTopicOrPartition) if began.elapsed() > TOPIC_WAIT => {
                    return Err(ConnectorError::lasting(format!("there is no topic `{}`", destination.topic)));
                }
                None | Some(ResponseError::UnknownTopicOrPartition) => sleep(RETRY_PAUSE).await,
                Some(error) => return Err(explain(error)),
            }
        };
        let addresses: HashMap<_, _> =
            brokers.iter().map(|broker| (broker.node_id, address(&broker.host, broker.port))).collect();
        self.brokers = addresses.values().cloned().collect();
        let partitions = topic.partitions.iter().sorted_by_key(|partition| partition.partition_index);
        Ok(partitions.map(|partition| addresses.get(&partition.leader_id).cloned()).collect())
    }

    async fn metadata(&mut self, destination: &Destination) -> Result<MetadataResponse> {
        let topic = MetadataRequestTopic::default().with_name(Some(topic_name(destination)));
        let request = MetadataRequest::default().with_topics(Some(vec![topic])).with_allow_auto_topic_creation(false);
        loop {
            let is_reused = !self.connections.is_empty();
            let mut connection = self.any_connection(destination).await?;
            match connection.call(&request, 4..=12).await {
                Ok(metadata) => {
                    self.keep(connection);
                    return Ok(metadata);
                }
                // Brokers close connections that are idle.
                Err(_) if is_reused => self.connections.clear(),
                Err(error) => return Err(error),
            }
        }
    }

    async fn producer_id(&mut self, destination: &Destination) -> Result<ProducerId> {
        if let Some(producer) = self.producer {
            return Ok(producer);
        }
        let mut connection = self.any_connection(destination).await?;
        // Some services that speak Kafka's protocol have no producer ids, and before Kafka 2.8 they take a grant.
        let mut producer = ProducerId::NONE;
        if connection.offers::<InitProducerIdRequest>() {
            let reply = connection.call(&InitProducerIdRequest::default().with_transactional_id(None), 0..=4).await?;
            match ResponseError::try_from_code(reply.error_code) {
                None => producer = ProducerId { id: reply.producer_id.0, epoch: reply.producer_epoch },
                Some(error) if error.is_retriable() => return Err(explain(error)),
                Some(_) => {}
            }
        }
        if producer == ProducerId::NONE {
            let topic = &destination.topic;
            tracing::warn!(topic, "the brokers give no producer id, so a lost reply can repeat records");
        }
        self.keep(connection);
        self.queues.iter_mut().for_each(Queue::restart_sequence);
        Ok(*self.producer.insert(producer))
    }

    /// One that is open, or else one to the first broker that answers.
    async fn any_connection(&mut self, destination: &Destination) -> Result<Connection> {
        let address = self.connections.keys().next().cloned();
        if let Some(connection) = address.and_then(|address| self.connections.remove(&address)) {
            return Ok(connection);
        }
        let addresses = destination.bootstrap.iter().chain(&self.brokers).unique();
        let attempts = addresses.map(|address| Box::pin(Connection::open(address, destination))).collect_vec();
        Ok(select_ok(attempts).await?.0)
    }

    fn keep(&mut self, connection: Connection) {
        self.connections.insert(connection.address.clone(), connection);
    }
}

/// Sends the batches of the partitions that one broker leads. Each waits for the acknowledgement of the one before it.
async fn drain(
    mut connection: Connection,
    destination: &Destination,
    producer: ProducerId,
    mut queues: Vec<(usize, &mut Queue)>,
) -> std::result::Result<Connection, WriteError> {
    while !queues.is_empty() {
        let mut topic = TopicProduceData::default().with_name(topic_name(destination));
        for (partition, queue) in &mut queues {
            let batch = PartitionProduceData::default().with_records(Some(queue.encode_first(producer)?));
            topic.partition_data.push(batch.with_index(*partition as i32));
        }
        let request = ProduceRequest::default()
            .with_acks(ALL_REPLICAS)
            .with_timeout_ms((REPLY_TIMEOUT / 2).as_millis() as i32)
            .with_topic_data(vec![topic]);
        let reply = connection.call(&request, 3..=12).await?;
        connection.throttle(reply.throttle_time_ms);

        let outcomes = reply.responses.iter().flat_map(|topic| &topic.partition_responses);
        let codes: HashMap<_, _> = outcomes.map(|outcome| (outcome.index, outcome.error_code)).collect();
        let mut failure = None;
        for (partition, queue) in &mut queues {
            use ResponseError::*;
            let code = codes.get(&(*partition as i32)).copied().unwrap_or(UnknownServerError.code());
            match ResponseError::try_from_code(code) {
                None | Some(DuplicateSequenceNumber) => queue.acknowledge_first(),
                Some(error @ (UnknownProducerId | OutOfOrderSequenceNumber | InvalidProducerEpoch)) => {
                    failure = Some(WriteError::ProducerForgotten(error));
                }
                Some(error) => failure = Some(explain(error).into()),
            }
        }
        if let Some(failure) = failure {
            return Err(failure);
        }
        queues.retain(|(_, queue)| !queue.is_empty());
    }
    Ok(connection)
}

fn explain(error: ResponseError) -> ConnectorError {
    use ResponseError::{MessageTooLarge, RecordListTooLarge, TopicAuthorizationFailed, UnknownServerError};
    match error {
        MessageTooLarge | RecordListTooLarge => ConnectorError::lasting(
            "the brokers refuse a request for its size, which passes the topic's `max.message.bytes`",
        ),
        TopicAuthorizationFailed => ConnectorError::lasting("the brokers do not let this account write to the topic"),
        _ => ConnectorError {
            message: format!("the brokers answer {error}"),
            is_transient: error.is_retriable() || error == UnknownServerError,
        },
    }
}

fn topic_name(destination: &Destination) -> TopicName {
    TopicName(destination.topic.clone().into())
}

fn address(host: &str, port: i32) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}
