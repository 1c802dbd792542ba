//! Sends what is in the outbox: at least once, in order for each destination, and never in a run's way.

mod alerts;
mod event;
mod kafka;
mod rest;

use std::{collections::HashMap, sync::Arc, time::Duration};

use event::Event;
use futures::{StreamExt, stream::FuturesUnordered};
use indexmap::IndexMap;
use itertools::Itertools;
use millrace_connectors::kafka::Producer;
use millrace_engine::{
    Engine, Error, Result,
    store::{DestinationLease, RunFilter},
};
use millrace_model::{
    Place,
    definition::{Conditions, Destination, EventFormat, EventKind},
};
use rest::Rest;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::back_off;

const POLL: Duration = Duration::from_millis(250);
/// How often a server looks whether a condition of a `when` has begun or ended.
const ALERT_POLL: Duration = Duration::from_secs(2);
const EVENTS_PER_LEASE: u32 = 200;
/// How long a destination may take over one event. No event is begun later than this in a lease.
const PATIENCE: Duration = Duration::from_secs(10);
/// Longer than any lease. If a process dies, its destinations wait this long.
const LEASE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// The most that `Retry-After` is granted, so that one mistaken answer does not silence a destination for good.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);
/// How long a process that is ending goes on sending, and then how long it waits to record that.
const LAST_CALL: Duration = Duration::from_secs(3);

/// The destinations of one project file.
pub struct Publisher {
    engine: Engine,
    receivers: IndexMap<String, Arc<Receiver>>,
    /// For the destinations that have a `when`.
    conditions: IndexMap<String, Conditions>,
    http: rest::Client,
}

struct Receiver {
    address: Address,
    format: EventFormat,
    events: Vec<EventKind>,
}

enum Address {
    Rest(Rest),
    Kafka(Producer),
}

/// Why an event was not taken. No message holds a URL, which may be a secret.
enum Undelivered {
    /// The destination objects to this event, and may take others.
    Refused(String),
    /// It has said when to come back.
    PutOff(Failure),
    Failed(String),
}

/// Why a lease ended early.
struct Failure {
    message: String,
    /// The least that the destination wants to be left alone.
    retry_after: Option<Duration>,
}

impl Failure {
    fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), retry_after: None }
    }
}

impl Publisher {
    /// Checks the destinations, and connects to none.
    pub fn new(engine: Engine, destinations: &IndexMap<String, Destination>) -> Result<Self> {
        let mut receivers = IndexMap::new();
        let mut conditions = IndexMap::new();
        for (name, destination @ Destination { url, secret, kafka, format, when, .. }) in destinations {
            conditions.extend(when.clone().map(|when| (name.clone(), when)));
            let place = Place::default().at("publish").at(name);
            let address = match (url, kafka) {
                (Some(url), _) => Address::Rest(Rest::new(&engine, url, secret.as_ref(), &place)?),
                (None, Some(kafka)) => Address::Kafka(engine.producer(kafka, &place.at("kafka"))?),
                (None, None) => return Err(Error::Definition(vec![place.problem("it has no `url` or `kafka`")])),
            };
            receivers.insert(
                name.clone(),
                Arc::new(Receiver { address, format: *format, events: destination.event_kinds() }),
            );
        }
        Ok(Self { engine, receivers, conditions, http: rest::Client::default() })
    }

    /// Has every process keep events for these destinations. With `prune`, no longer for any others.
    pub async fn register(&self, prune: bool) -> Result<()> {
        let engine = &self.engine;
        for (name, receiver) in &self.receivers {
            engine.outbox().put_destination(name, &receiver.events).await?;
        }
        for name in engine.outbox().other_destinations(&self.names(), prune).await?.iter().filter(|_| !prune) {
            tracing::warn!("destination `{name}` is in force but not in the file; `millrace apply --prune` removes it");
        }
        Ok(())
    }

    /// Sends what is due, for a few seconds at most. The rest waits for a server or the next command.
    pub async fn flush(&self) {
        let stopped = CancellationToken::new();
        stopped.cancel();
        self.raise_alerts().await;
        self.send_until(&stopped).await;
    }

    /// Raises alerts and sends events as they come until `stop`, and then sends what is due for a few seconds.
    pub(crate) async fn run(&self, stop: &CancellationToken) {
        let alerting = async {
            loop {
                self.raise_alerts().await;
                sleep(ALERT_POLL).await;
            }
        };
        tokio::join!(stop.run_until_cancelled(alerting), self.send_until(stop));
    }

    async fn raise_alerts(&self) {
        if !self.conditions.is_empty()
            && let Err(error) = alerts::raise(&self.engine, &self.conditions).await
        {
            // The dispatcher reports an outage, and a command has met it already.
            tracing::debug!("alerts wait for a later look: {error}");
        }
    }

    async fn send_until(&self, stop: &CancellationToken) {
        let cut_off = CancellationToken::new();
        let sending = async {
            let names = self.names();
            let mut leases = FuturesUnordered::new();
            while !cut_off.is_cancelled() {
                let is_last = stop.is_cancelled() && leases.is_empty();
                let taking = timeout(PATIENCE, self.engine.outbox().lease_destinations(&names, LEASE));
                tokio::pin!(taking);
                let taken = loop {
                    tokio::select! {
                        taken = &mut taking => break taken,
                        Some(()) = leases.next() => {}
                    }
                };
                // The dispatcher reports an outage, and a command has met it already.
                for lease in taken.ok().and_then(Result::ok).unwrap_or_default() {
                    leases.push(self.take(lease, &cut_off));
                }
                if is_last && leases.is_empty() {
                    return;
                }
                tokio::select! {
                    Some(()) = leases.next() => {}
                    () = sleep(POLL) => {}
                }
            }
            leases.count().await;
        };
        let ending = async {
            stop.cancelled().await;
            sleep(LAST_CALL).await;
            cut_off.cancel();
            sleep(LAST_CALL).await;
        };
        tokio::select! {
            () = sending => {}
            () = ending => {}
        }
    }

    fn names(&self) -> Vec<String> {
        self.receivers.keys().cloned().collect()
    }

    async fn take(&self, lease: DestinationLease, cut_off: &CancellationToken) {
        let mut sent = Vec::new();
        let mut refused = Vec::new();
        let sending = cut_off.run_until_cancelled(self.send(&lease, &mut sent, &mut refused)).await;
        // Being cut off is the destination's fault only if it took nothing.
        let silent = || if sent.is_empty() { Err(Failure::new("it did not answer in time")) } else { Ok(()) };
        let failure = sending.unwrap_or_else(silent).err();
        let failure = failure.as_ref().map(|Failure { message, retry_after }| {
            tracing::warn!(destination = lease.name, "events wait for a later try: {message}");
            let asked = retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
            (message.as_str(), back_off(lease.failures as u32 + 1, LONGEST_PAUSE).max(asked))
        });
        if let Err(error) = self.engine.outbox().release(&lease, &sent, &refused, failure).await {
            tracing::warn!(destination = lease.name, "some events will be sent again: {error}");
        }
    }

    async fn send(&self, lease: &DestinationLease, sent: &mut Vec<i64>, refused: &mut Vec<i64>) -> Result<(), Failure> {
        let last_start = Instant::now() + PATIENCE;
        let prepared = timeout_at(last_start, self.prepare(lease))
            .await
            .map_err(|_| Failure::new("the database did not answer"))?;
        let (receiver, events) = prepared.map_err(Failure::new)?;
        for event in events.iter().take_while(|_| Instant::now() < last_start) {
            let sending = async {
                match receiver.as_deref().map(|receiver| &receiver.address) {
                    Some(Address::Rest(rest)) => rest.send(&self.http, event).await,
                    Some(Address::Kafka(topic)) => kafka::send(topic, event).await,
                    None => Ok(()),
                }
            };
            match timeout(PATIENCE, sending).await.map_err(|_| Failure::new("it did not answer in time"))? {
                Ok(()) => sent.push(event.number),
                Err(Undelivered::PutOff(failure)) => return Err(failure),
                Err(Undelivered::Failed(error)) => return Err(Failure::new(error)),
                Err(Undelivered::Refused(error)) => {
                    tracing::warn!(destination = lease.name, event = event.id, "refused for now: {error}");
                    refused.push(event.number);
                }
            }
        }
        Ok(())
    }

    /// The events that are due, and their receiver unless that was a hook which has since been removed.
    async fn prepare(&self, lease: &DestinationLease) -> Result<(Option<Arc<Receiver>>, Vec<Event>)> {
        let engine = &self.engine;
        let receiver =
            if lease.is_hook { self.hook(&lease.name).await? } else { self.receivers.get(&lease.name).cloned() };
        let format = receiver.as_ref().map(|receiver| receiver.format).unwrap_or_default();
        let unsent = engine.outbox().unsent(lease, EVENTS_PER_LEASE).await?;
        let ids = Some(unsent.iter().filter_map(|unsent| unsent.run_id).collect_vec());
        let runs = engine.runs().list(&RunFilter { ids, ..RunFilter::default() }).await?;
        let runs: HashMap<_, _> = runs.into_iter().map(|run| (Some(run.id), run)).collect();
        let events = unsent.iter().map(|unsent| Event::new(engine.project(), unsent, runs.get(&unsent.run_id), format));
        Ok((receiver, events.collect()))
    }

    async fn hook(&self, pipeline: &str) -> Result<Option<Arc<Receiver>>> {
        let stored = self.engine.pipelines().get(pipeline).await?;
        let hook = stored.and_then(|stored| stored.definition.on_success).unwrap_or_default();
        let Some(url) = &hook.url else { return Ok(None) };
        let rest = Rest::new(&self.engine, url, hook.secret.as_ref(), &Place::pipeline(pipeline).at("on_success"))?;
        Ok(Some(Arc::new(Receiver { address: Address::Rest(rest), format: EventFormat::Default, events: Vec::new() })))
    }
}
