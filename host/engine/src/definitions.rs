//! The pipelines and plugins in force, and changes to them.

mod apply;
mod edits;
mod lifecycle;
mod results;

pub use apply::{Action, Applied, ApplyOptions, Object, ProjectDefinitions};
pub use edits::{Diff, DiffRequest, Impact};
use futures::{FutureExt, future::BoxFuture};
use indexmap::IndexMap;
pub use lifecycle::uses;
use millrace_model::definition::Pipeline;

use crate::{
    check,
    context::Context,
    error::Result,
    findings::Findings,
    plugins::{Candidates, Resolved},
    request::CheckOptions,
    staleness,
};

#[derive(Clone, Copy)]
pub struct Definitions<'a>(pub(crate) &'a Context);

impl<'a> Definitions<'a> {
    /// Holds pipelines against their databases and plugins, changing nothing. Fails only if the metrics database does.
    pub fn check(
        self,
        pipelines: &'a IndexMap<String, Pipeline>,
        candidates: &'a Candidates,
        options: CheckOptions,
    ) -> BoxFuture<'a, Result<Findings>> {
        check::check(self.0, pipelines, candidates, options).boxed()
    }

    /// One stored version of a plugin.
    pub async fn plugin_version(self, name: &str, version: u32) -> Result<Resolved> {
        self.0.plugins.version(name, version).await
    }

    /// Records what a change has made stale in the pipelines in force that it affects.
    pub(crate) fn review(self, is_affected: impl Fn(&str, &Pipeline) -> bool + Send + 'a) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let mut pipelines = self.0.store.pipelines().list().await?;
            pipelines.retain(|pipeline| is_affected(&pipeline.name, &pipeline.definition));
            for pipeline in pipelines {
                staleness::review_pipeline(self.0, &pipeline.name, &pipeline.definition).await?;
            }
            Ok(())
        })
    }
}
