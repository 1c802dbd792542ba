//! A Kafka topic. Its messages are recorded with their checkpoint, and then sent.

mod messages;

use std::sync::Arc;

use async_trait::async_trait;
use itertools::Itertools;
use millrace_codec::Target;
use millrace_connectors::kafka::{Identity, Login, Producer, Tls};
use millrace_model::{
    Place, Template, Tenant,
    definition::{ClientCertificate, KafkaDestination, KafkaLogin},
};
use millrace_postgres::{Horizon, Transaction, sink::Extent};
use millrace_sort::Layout;

use super::{
    export::{self, Base, Export},
    protocol::{Commit, Earliest, Promoted, Sink},
};
use crate::{
    context::Context,
    error::{Error, Result},
    plan::MessageLayout,
    run_log::RunLog,
    waiting::{blocking, from_blocking},
};

/// How much one transaction delivers, and so the most that is done again after a crash.
const CHUNKS_PER_TRANSACTION: u32 = 8;

pub(super) struct TopicSink {
    base: Base,
    layout: Arc<MessageLayout>,
    producer: Producer,
}

impl TopicSink {
    pub fn open(base: Base, layout: &Arc<MessageLayout>) -> Result<Self> {
        let producer = producer(&base.cx, &layout.definition.destination(), &base.place.at("kafka"))?;
        Ok(Self { base, layout: layout.clone(), producer: producer.within(layout.definition.max_message_size.0) })
    }
}

/// A client for a topic, which connects when it is first used.
pub(crate) fn producer(cx: &Context, definition: &KafkaDestination, place: &Place) -> Result<Producer> {
    let login = |login: &KafkaLogin| {
        let user = cx.databases.expand(&login.user, &place.at("sasl").at("user"))?;
        let password = cx.databases.expand(&login.password, &place.at("sasl").at("password"))?;
        Ok::<_, Error>(Login { mechanism: login.mechanism, user, password })
    };
    let brokers = cx.databases.expand(&definition.brokers, &place.at("brokers"))?;
    let login = definition.sasl.as_ref().map(login).transpose()?;
    Producer::new(&brokers, &definition.topic, tls(cx, definition, place)?, login).ok_or_else(|| {
        let problem = place.at("brokers").problem("these are not the addresses of brokers");
        Error::Definition(vec![problem.help("write them as `kafka-1:9092,kafka-2:9092`")])
    })
}

fn tls(cx: &Context, definition: &KafkaDestination, place: &Place) -> Result<Option<Tls>> {
    let path = |file: &Template, key: &str| {
        Ok::<_, Error>(cx.dir.join(cx.databases.expand(file, &place.at(key))?).to_string_lossy().into_owned())
    };
    let identity = |ClientCertificate { file, key_file }: &ClientCertificate| {
        Ok::<_, Error>(Identity { cert_file: path(file, "certificate")?, key_file: path(key_file, "certificate")? })
    };
    let ca_file = definition.ca_file.as_ref().map(|file| path(file, "ca_file")).transpose()?;
    let identity = definition.certificate.as_ref().map(identity).transpose()?;
    Ok((definition.tls || ca_file.is_some() || identity.is_some()).then_some(Tls { ca_file, identity }))
}

#[async_trait]
impl Sink for TopicSink {
    fn name(&self) -> &str {
        &self.base.plan.label
    }

    fn columns(&self) -> Vec<Target> {
        self.base.columns()
    }

    fn layout(&self) -> Layout {
        self.base.plan.rows.clone()
    }

    fn is_readable(&self) -> bool {
        false
    }

    async fn write(&self, tx: &mut Transaction, commit: Commit) -> Result<u64> {
        let output = commit.output;
        let generation = commit.generation;
        let rows = self.base.marked_rows(commit).await?;
        let (send, mut chunks) = from_blocking();
        let storing = async {
            let mut count = 0;
            while let Some(chunk) = chunks.recv().await {
                self.base.cx.store.deliveries().add_messages(tx, output, generation, &chunk).await?;
                count += chunk.keys.len() as u64;
            }
            Ok(count)
        };
        let layout = self.layout.clone();
        let plan = self.base.plan.clone();
        let sorting = self.base.sorting.clone();
        Ok(tokio::try_join!(blocking(move || layout.write(rows, &plan, &sorting, send)), storing)?.1)
    }

    async fn deliver(&self, output: i64, log: &RunLog) -> Result<()> {
        export::deliver(self, output, log).await
    }

    /// A reset tells consumers to drop what they have, and the topic is taken to have had all that has been removed.
    async fn earliest(&self, _: i64, extent: &Extent, removed: &Horizon) -> Result<Vec<Earliest>> {
        let cutoff = |tenant: &Tenant| extent.region.times.span().from.max(extent.skipped.of(tenant));
        let tenants = removed.tenants.keys().cloned().chain([None]).unique();
        let covered = tenants.filter(|tenant| extent.region.tenant.iter().all(|only| only == tenant));
        let lost = covered.filter(|tenant| removed.of(tenant).is_some() && removed.of(tenant) >= cutoff(tenant));
        Ok(lost.map(|tenant| (tenant, None)).collect())
    }

    async fn promote(
        &self,
        tx: &mut Transaction,
        output: i64,
        rebuild: i64,
        extent: &Extent,
    ) -> Result<Option<Promoted>> {
        let region = serde_json::json!(extent.region);
        let added = self
            .base
            .cx
            .store
            .deliveries()
            .promote_messages(tx, output, rebuild, &region, &self.layout.notice())
            .await?;
        Ok(Some(Promoted { added, removed: 0 }))
    }
}

#[async_trait]
impl Export for TopicSink {
    fn base(&self) -> &Base {
        &self.base
    }

    fn describe_contents(&self) -> (&'static str, &'static str) {
        ("messages", "sends all rows again, marked as a reset")
    }

    async fn owner(&self) -> Result<Option<String>> {
        self.producer.check().await.map(|()| None).map_err(|error| self.base.failed(error))
    }

    async fn deliver_some(&self, tx: &mut Transaction, output: i64, _: &RunLog) -> Result<bool> {
        let chunks = self.base.cx.store.deliveries().take_messages(tx, output, CHUNKS_PER_TRANSACTION).await?;
        let records = chunks.into_iter().flat_map(|due| messages::records(due, &self.base.owner)).collect_vec();
        if records.is_empty() {
            return Ok(false);
        }
        self.producer.send(records).await.map(|()| true).map_err(|error| self.base.failed(error))
    }
}
