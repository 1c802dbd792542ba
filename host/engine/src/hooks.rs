//! What follows a run's own work: its `on_success` statements, and the end of the chain that it is in.

use std::{str::FromStr, sync::Arc, time::Instant};

use millrace_postgres::Doing;
use serde::Deserialize;

use crate::{
    context::Context,
    error::Result,
    run_log::{RunLog, Work},
};

/// Runs that an orchestrator has named as belonging together. The first of them starts the chain.
#[derive(Clone, Debug)]
pub struct Chain {
    pub name: ChainName,
    /// Whether further calls will follow, so that this one does not finish it.
    pub continues: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct ChainName(pub(crate) String);

impl FromStr for ChainName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        const LONGEST: usize = 500;
        let is_sane = !name.trim().is_empty() && name.len() <= LONGEST && !name.contains(char::is_control);
        let wrong = || format!("the name of a chain is one line of 1 to {LONGEST} bytes");
        is_sane.then(|| Self(name.to_owned())).ok_or_else(wrong)
    }
}

impl TryFrom<String> for ChainName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

pub(crate) async fn finish_chain(cx: &Context, chain: Option<&Chain>, succeeded: bool) {
    if let Some(Chain { name: ChainName(name), continues: false }) = chain
        && let Err(error) = cx.store.outbox().finish_chain(name, succeeded).await
    {
        tracing::warn!(chain = name, "the end of the chain was not recorded: {error}");
    }
}

/// Runs each pipeline's statements once; they may not be safe to try again.
pub(crate) async fn on_success(cx: &Context, logs: &[Arc<RunLog>]) -> Result<()> {
    for log in logs {
        let pipeline = cx.store.pipelines().get(&log.pipeline).await?;
        let Some(sql) = pipeline.and_then(|pipeline| pipeline.definition.on_success?.sql) else { continue };
        log.doing("running `on_success`");
        let started = Instant::now();
        let mut session = cx.store.database().session_for_users_sql().await?;
        let failed = || format!("the rows are committed, but `on_success` of `{}` failed", log.pipeline);
        let rows = session.run(sql).await.doing(failed)?;
        log.stage(None, "on_success", Work::since(started, rows));
    }
    Ok(())
}
