//! The databases that definitions name, and keeping their passwords out of what is stored.

use std::{collections::HashMap, sync::RwLock};

use millrace_model::{Place, Secret, Template, Variables, definition::Pipeline};
use millrace_postgres::{Database, Role};
use tokio::sync::Mutex;

use crate::{Engine, Error, Result};

pub(crate) struct Connections {
    /// Reads the metrics database.
    own: Database,
    by_url: Mutex<HashMap<String, Database>>,
    variables: RwLock<Variables>,
    size: u32,
}

impl Connections {
    pub fn new(store: &Database, store_url: String, variables: Variables, size: u32) -> Self {
        let own = store.sibling(Role::Source, size);
        Self { by_url: Mutex::new([(store_url, own.clone())].into()), own, variables: RwLock::new(variables), size }
    }
}

impl Engine {
    /// The URL that a template stands for here; empty for the metrics database.
    pub fn expand(&self, template: &Template, place: &Place) -> Result<String> {
        let expanded = self.0.connections.variables.read().expect("never poisoned").expand(&template.0);
        expanded.map_err(|error| Error::Definition(vec![place.problem(error.to_string())]))
    }

    /// Read-only connections to a source's or a lookup's database. Default: the metrics database.
    pub async fn source_database(&self, template: Option<&Template>, place: &Place) -> Result<Database> {
        let connections = &self.0.connections;
        let url = template.map(|template| self.expand(template, place)).transpose()?.unwrap_or_default();
        if url.is_empty() {
            return Ok(connections.own.clone());
        }
        if let Some(known) = connections.by_url.lock().await.get(&url) {
            return Ok(known.clone());
        }
        let database = Database::connect(&url, Role::Source, connections.size).await?;
        Ok(connections.by_url.lock().await.entry(url).or_insert(database).clone())
    }

    /// Takes the secrets that are written out from a definition, and keeps them as variables of this process.
    pub fn hide_passwords(&self, pipeline: &mut Pipeline) {
        let mut variables = self.0.connections.variables.write().expect("never poisoned");
        for Secret { variable, value } in pipeline.take_secrets() {
            variables.set(variable, value);
        }
    }
}
