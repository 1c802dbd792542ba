//! The feed of a source that tells nothing: anything may have changed, in each run.

use async_trait::async_trait;
use millrace_postgres::source::Source;

use super::protocol::{ChangeFeed, Exclusion, Pending, Start, Update};
use crate::{
    change::ChangeSet,
    context::Context,
    error::Result,
    findings::Findings,
    load::RunContext,
    plan::{PipelineShard, Plan},
    request::{CheckOptions, RebuildRequest, RunRequest},
    run_log::RunLog,
};

pub(super) struct FullFeed {
    cx: Context,
    at: PipelineShard,
    changes: Option<ChangeSet>,
}

impl FullFeed {
    pub fn new(cx: &Context, at: &PipelineShard) -> Self {
        Self { cx: cx.clone(), at: at.clone(), changes: Some(ChangeSet::unknown(None)) }
    }
}

#[async_trait]
impl ChangeFeed for FullFeed {
    async fn describe(&self) -> Result<Source> {
        self.at.describe(&self.cx).await
    }

    async fn pending(&self, _: &RunRequest) -> Result<Pending> {
        Ok(Pending::OTHER_WORK)
    }

    fn exclusion(&self) -> Exclusion {
        Exclusion::Shard
    }

    async fn begin(&mut self, _: &RunRequest, _: &RunLog) -> Result<Option<Start>> {
        Ok(Some(Start { source: self.describe().await?, adoptable: None, look: None }))
    }

    async fn next(&mut self, live: &RunContext) -> Result<Option<Update>> {
        Ok(self.changes.take().map(|changes| Update { outputs: live.clone(), changes }))
    }

    async fn fill(&self, _: &RunContext, shadow: &RunContext, _: &RebuildRequest) -> Result<()> {
        shadow.load_region(None).await
    }

    async fn check(&self, plan: &Plan, _: CheckOptions, findings: &mut Findings) -> Result<()> {
        let note = format!("pipeline `{}` reads {} whole in each run", plan.name, plan.source.label);
        findings.notes.push(self.at.place().problem(note));
        Ok(())
    }
}
