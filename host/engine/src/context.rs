//! What every part of the engine works with.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    ops::Deref,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use millrace_dataflow::Sorting;
use millrace_model::{
    Variables,
    definition::{Pipeline, Tuning},
};
use millrace_postgres::store::{Store, StoredPipeline};
use millrace_sandbox::Sandbox;
use tokio::sync::Semaphore;

use crate::{
    databases::Databases,
    error::{Error, Result},
    guard::Guard,
    plugins::Plugins,
};

/// One project in one metrics database, cheap to clone. It holds no state that another process would need.
#[derive(Clone)]
pub(crate) struct Context {
    pub store: Store,
    pub guard: Option<Arc<dyn Guard>>,
    shared: Arc<Shared>,
}

pub(crate) struct Shared {
    pub databases: Databases,
    pub plugins: Plugins,
    pub tuning: Tuning,
    /// Bounds how many shards are read at once, and so the memory that they take.
    pub shard_reads: Semaphore,
    pub node: String,
    pub dir: PathBuf,
    pub spill_dir: PathBuf,
    caches: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

pub struct EngineOptions {
    /// The URL of the metrics database.
    pub database: String,
    pub project: String,
    pub tuning: Tuning,
    /// What `${NAME}` in a source's URL reads.
    pub variables: Variables,
    pub sandbox: Sandbox,
    /// Names this process in the history of runs.
    pub node: String,
    /// What relative paths in definitions start from.
    pub dir: PathBuf,
    /// Where results that outgrow memory wait for their commit.
    pub spill_dir: PathBuf,
}

impl Context {
    /// How many instances of a step, and how many connections, one read may have.
    pub fn workers(&self) -> usize {
        self.tuning.workers.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }

    pub async fn connect(options: EngineOptions) -> Result<Self> {
        let EngineOptions { database, project, tuning, variables, sandbox, node, dir, spill_dir } = options;
        let store = Store::connect(&database, &project, tuning.store_connections).await?;
        let shared = Shared {
            databases: Databases::new(store.database(), database, variables, tuning.source_connections),
            plugins: Plugins::new(sandbox, store.clone()),
            shard_reads: Semaphore::new(tuning.parallel_pipelines),
            tuning,
            node,
            dir,
            spill_dir,
            caches: Mutex::default(),
        };
        Ok(Self { store, guard: None, shared: Arc::new(shared) })
    }

    /// This process's one value of a type, for what a feed remembers between runs only to save time.
    pub fn cache<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut caches = self.caches.lock().expect("never poisoned");
        let cache = caches.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        cache.clone().downcast().expect("kept under its type")
    }

    pub fn sorting(&self, output: &str) -> Sorting {
        Sorting {
            output: output.into(),
            batch_rows: self.tuning.load_rows,
            memory_bytes: self.tuning.sort_memory.0,
            spill_dir: self.spill_dir.clone(),
        }
    }

    pub async fn definition_of(&self, name: &str) -> Result<Pipeline> {
        let stored = self.store.pipelines().get(name).await?;
        Ok(stored.ok_or_else(|| Error::NotFound(format!("there is no pipeline `{name}`")))?.definition)
    }

    /// The pipelines that were named, or else all that are enabled and not paused; less those to `skip`.
    pub async fn select(&self, names: &[String], skip: &[String]) -> Result<Vec<StoredPipeline>> {
        let mut pipelines = self.store.pipelines().list().await?;
        let known = || pipelines.iter().map(|pipeline| pipeline.name.as_str());
        if let Some(unknown) = names.iter().chain(skip).find(|name| known().all(|known| known != *name)) {
            return Err(Error::no_such("pipeline", unknown, known()));
        }
        let wanted = |pipeline: &StoredPipeline| match names {
            [] => pipeline.definition.enabled && !pipeline.paused,
            names => names.contains(&pipeline.name),
        };
        pipelines.retain(|pipeline| wanted(pipeline) && !skip.contains(&pipeline.name));
        Ok(pipelines)
    }
}

impl Deref for Context {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}
