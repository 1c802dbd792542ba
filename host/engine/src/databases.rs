//! The databases that definitions name, and keeping their passwords out of what is stored.

use std::{collections::HashMap, sync::RwLock};

use millrace_model::{
    Place, Secret, Template, Variables,
    definition::{Pipeline, Shard},
};
use millrace_postgres::{Database, Role};
use tokio::sync::Mutex;

use crate::error::{Error, Result};

pub struct Databases {
    /// Reads the metrics database.
    own: Database,
    by_url: Mutex<HashMap<String, Database>>,
    variables: RwLock<Variables>,
    size: u32,
}

impl Databases {
    pub(crate) fn new(store: &Database, store_url: String, variables: Variables, size: u32) -> Self {
        let own = store.sibling(Role::Source, size);
        Self { by_url: Mutex::new([(store_url, own.clone())].into()), own, variables: RwLock::new(variables), size }
    }

    /// The URL that a template stands for here; empty for the metrics database.
    pub fn expand(&self, template: &Template, place: &Place) -> Result<String> {
        let expanded = self.variables.read().expect("never poisoned").expand(&template.0);
        expanded.map_err(|error| Error::Definition(vec![place.problem(error.to_string())]))
    }

    /// Read-only connections to one shard of a pipeline's source.
    pub async fn shard(&self, pipeline: &str, shard: &Shard) -> Result<Database> {
        let key = if shard.name.is_empty() { "database" } else { "shards" };
        self.source(shard.url.as_ref(), &Place::pipeline(pipeline).at("source").at(key)).await
    }

    /// Read-only connections to a source's or a lookup's database. Default: the metrics database.
    pub async fn source(&self, template: Option<&Template>, place: &Place) -> Result<Database> {
        let url = template.map(|template| self.expand(template, place)).transpose()?.unwrap_or_default();
        if url.is_empty() {
            return Ok(self.own.clone());
        }
        if let Some(known) = self.by_url.lock().await.get(&url) {
            return Ok(known.clone());
        }
        let database = Database::connect(&url, Role::Source, self.size).await?;
        Ok(self.by_url.lock().await.entry(url).or_insert(database).clone())
    }

    /// Takes the secrets that are written out from a definition, and keeps them as variables of this process.
    pub fn hide_passwords(&self, pipeline: &mut Pipeline) {
        let mut variables = self.variables.write().expect("never poisoned");
        for Secret { variable, value } in pipeline.take_secrets() {
            variables.set(variable, value);
        }
    }
}
