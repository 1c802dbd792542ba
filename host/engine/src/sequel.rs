//! What follows a run's own work: its `on_success` statements, and the end of the chain that it is in.

use std::{str::FromStr, sync::Arc, time::Instant};

use millrace_postgres::Doing;
use serde::Deserialize;

use crate::{Engine, Journal, Result, journal::Work};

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

impl Engine {
    /// Finishes the chain of a call whose runs have ended, unless it continues.
    pub async fn conclude_chain(&self, chain: Option<&Chain>, succeeded: bool) {
        if let Some(Chain { name: ChainName(name), continues: false }) = chain
            && let Err(error) = self.store().finish_chain(name, succeeded).await
        {
            tracing::warn!(chain = name, "the end of the chain was not recorded: {error}");
        }
    }

    /// Runs each pipeline's statements once; they may not be safe to try again.
    pub(crate) async fn on_success(&self, journals: &[Arc<Journal>]) -> Result<()> {
        for journal in journals {
            let pipeline = self.store().pipeline(&journal.pipeline).await?;
            let Some(sql) = pipeline.and_then(|pipeline| pipeline.definition.on_success?.sql) else { continue };
            journal.doing("running `on_success`");
            let (started, mut session) = (Instant::now(), self.store().database().session_for_users_sql().await?);
            let failed = || format!("the rows are committed, but `on_success` of `{}` failed", journal.pipeline);
            let rows = session.run(sql).await.doing(failed)?;
            journal.stage(
                None,
                "on_success",
                Work { elapsed: started.elapsed(), busy: started.elapsed(), rows, bytes: 0 },
            );
        }
        Ok(())
    }
}
