//! A node's dealings with the sources' databases outside runs.

use std::{collections::BTreeMap, time::Duration};

use futures::future::join_all;
use itertools::Itertools;
use millrace_engine::{Engine, Error, Process, Result, store::StoredPipeline, within};
use millrace_model::{Place, Template};
use tokio::{sync::watch, time::timeout};

/// How long a shard may take to answer.
const PATIENCE: Duration = Duration::from_secs(12);

/// A shard in force.
#[derive(Clone, PartialEq)]
pub struct Address {
    pub pipeline: String,
    pub shard: String,
    url: Option<Template>,
}

impl Address {
    pub fn all(pipeline: &StoredPipeline) -> impl Iterator<Item = Self> {
        let shards = pipeline.definition.source.shards().into_iter().filter(|shard| !shard.retired);
        shards.map(|shard| Self { pipeline: pipeline.name.clone(), shard: shard.name, url: shard.url })
    }

    fn database(&self) -> Option<&str> {
        self.url.as_ref().map(|url| url.0.as_str())
    }

    fn place(&self) -> Place {
        Place::pipeline(&self.pipeline).at("source")
    }

    pub async fn probe(&self, engine: &Engine) -> Result<()> {
        let probe =
            async { Ok::<_, Error>(engine.databases().source(self.url.as_ref(), &self.place()).await?.ping().await?) };
        within(PATIENCE, "it", probe).await
    }
}

/// Keeps on record whether this node can reach the shards whose tasks it holds, for as long as it is given them.
pub async fn report(engine: &Engine, mut held: watch::Receiver<Vec<Address>>) {
    loop {
        let addresses = held.borrow_and_update().clone();
        let databases = addresses.iter().into_group_map_by(|address| address.database());
        let probes = databases.into_values().map(async |alike| {
            let error = alike[0].probe(engine).await.err().map(|error| error.to_string());
            alike.iter().map(|it| (format!("{}/{}", it.pipeline, it.shard), error.clone())).collect_vec()
        });
        let found: BTreeMap<_, _> = join_all(probes.collect_vec()).await.into_iter().flatten().collect();
        // The dispatcher reports an outage.
        timeout(PATIENCE, engine.nodes().note_connections(&found)).await.ok();
        if let Ok(Err(_)) = timeout(engine.tuning().lease.0 / 2, held.changed()).await {
            return;
        }
    }
}

/// Ends what lost nodes have open in the sources: a read holds back vacuum, and a removal holds back every cursor.
pub async fn end_backends(engine: Engine, processes: Vec<Process>) {
    let pipelines = engine.pipelines().list().await.unwrap_or_default();
    let mut addresses: Vec<Address> = pipelines.iter().flat_map(Address::all).collect();
    // The role that removes rows may be one that the role that reads cannot signal.
    addresses.extend(pipelines.iter().filter_map(|pipeline| {
        let url = pipeline.definition.retention.as_ref()?.database.clone();
        Some(Address { pipeline: pipeline.name.clone(), shard: String::new(), url })
    }));
    let mut endings = Vec::new();
    for address in addresses.iter().filter(|it| it.url.is_some()).unique_by(|it| it.database()) {
        let engine = &engine;
        let processes = &processes;
        endings.push(async move {
            let database = engine.databases().source(address.url.as_ref(), &address.place()).await?;
            for process in processes {
                database.end_backends(*process).await?;
            }
            Ok::<_, Error>(())
        });
    }
    for error in join_all(endings).await.into_iter().filter_map(Result::err) {
        tracing::debug!("a lost node may still have backends in a source: {error}");
    }
}
