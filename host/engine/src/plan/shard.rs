//! One shard of one pipeline.

use std::collections::HashSet;

use millrace_model::{
    Place, Tenant,
    definition::{Pipeline, Shard},
};
use millrace_postgres::source::Source;

use crate::{
    context::Context,
    error::{Error, Result},
    request::RunRequest,
};

/// A source without `shards` has one.
#[derive(Clone)]
pub(crate) struct PipelineShard {
    pub pipeline: String,
    pub definition: Pipeline,
    pub shard: Shard,
}

impl PipelineShard {
    /// Never empty.
    pub fn all(pipeline: &str, definition: &Pipeline) -> Vec<Self> {
        let shards = definition.source.shards().into_iter();
        shards.map(|shard| Self { pipeline: pipeline.to_owned(), definition: definition.clone(), shard }).collect()
    }

    pub fn named(pipeline: &str, definition: &Pipeline, shard: &str) -> Result<Self> {
        let found = definition.source.shards().into_iter().find(|listed| listed.name == shard);
        let shard = found.ok_or_else(|| Error::NotFound(format!("the source has no shard `{shard}`")))?;
        Ok(Self { pipeline: pipeline.to_owned(), definition: definition.clone(), shard })
    }

    /// Where the project file defines its source.
    pub fn place(&self) -> Place {
        Place::pipeline(&self.pipeline).at("source")
    }

    /// Its table or query, as its database has it.
    pub async fn describe(&self, cx: &Context) -> Result<Source> {
        let database = cx.databases.shard(&self.pipeline, &self.shard).await?;
        let mut problems = Vec::new();
        let source = Source::describe(&database, &self.definition.source, &self.place(), &mut problems).await?;
        source.ok_or(Error::Definition(problems))
    }

    /// The tenants whose tasks a run has, unless it has all.
    pub fn tenants_of(&self, request: &RunRequest) -> Option<HashSet<Tenant>> {
        let tenants = request.tasks.as_ref()?.tenants.as_ref().filter(|_| self.definition.source.tenant.is_some())?;
        Some(tenants.iter().cloned().collect())
    }
}
