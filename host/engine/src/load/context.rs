//! Some outputs of one shard of a pipeline, with one generation of their checkpoints.

use std::{collections::HashSet, sync::Arc};

use millrace_model::{Region, Tenant};
use millrace_postgres::{
    source::{ParentHistory, Position},
    store::{Advance, Checkpoint, DigestSet, Generation, MissingParent},
};
use tokio::sync::SemaphorePermit;

use crate::{
    context::Context,
    error::{Error, Result},
    plan::{Plan, PluginEnv},
    run_log::RunLog,
    sink::OpenOutput,
};

#[derive(Clone)]
pub(crate) struct RunContext {
    pub cx: Context,
    pub plan: Arc<Plan>,
    pub outputs: Vec<OpenOutput>,
    pub generation: Generation,
    pub region: Region,
    /// The tenants to bring up to date, where other runs see to the rest. Default: all in the region.
    pub tenants: Option<Arc<HashSet<Tenant>>>,
    pub log: Arc<RunLog>,
    pub env: PluginEnv,
    /// The identities of rows to leave waiting, so that a comparison covers just the rows that the live tables do.
    pub withheld: Arc<hashbrown::HashMap<String, MissingParent>>,
    /// Set if the rows have been read before. Only those with these identities may then still wait for a parent that
    /// can be given up on.
    pub still_waiting: Option<Arc<HashSet<String>>>,
}

impl RunContext {
    /// For the live checkpoints, and with no outputs yet.
    pub fn new(cx: &Context, plan: Plan, region: Region, log: &Arc<RunLog>, env: PluginEnv) -> Self {
        Self {
            cx: cx.clone(),
            plan: Arc::new(plan),
            outputs: Vec::new(),
            generation: None,
            region,
            tenants: None,
            log: log.clone(),
            env,
            withheld: Arc::default(),
            still_waiting: None,
        }
    }

    pub fn only(&self, is_wanted: impl Fn(&OpenOutput) -> bool) -> Self {
        Self { outputs: self.outputs.iter().filter(|output| is_wanted(output)).cloned().collect(), ..self.clone() }
    }

    /// Whether it counts a row only together with its identity.
    pub fn dedupes(&self) -> bool {
        self.plan.definition.source.follows_moves() || self.generation.is_some() && self.plan.dedupes_recomputes()
    }

    pub fn digest_set(&self, output: &OpenOutput) -> DigestSet<'_> {
        DigestSet { output: output.id, shard: &self.plan.shard, generation: self.generation }
    }

    /// None if there are no parents, or each run reads them anew with all rows.
    pub async fn parent_history(&self) -> Result<Option<ParentHistory>> {
        let Plan { name, shard, source, .. } = &*self.plan;
        if source.joins.is_empty() || source.cursor.is_none() && !self.plan.has_digests() {
            return Ok(None);
        }
        Ok(Some(ParentHistory {
            store: self.cx.store.clone(),
            pipeline: name.clone(),
            shard: shard.clone(),
            cursor: source.definition.cursor.clone(),
            loaded: self.cx.store.checkpoints().furthest(name, shard).await?,
            follows_deletes: source.definition.follows_deletes(),
            rows_move: self.plan.capabilities().updates,
            records: self.generation != super::preview::PREVIEW,
        }))
    }

    pub fn output_ids(&self) -> Vec<i64> {
        self.outputs.iter().map(|output| output.id).collect()
    }

    /// Those of its shard and generation.
    pub async fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        Ok(self.cx.store.checkpoints().of_shard(&self.output_ids(), &self.plan.shard, self.generation).await?)
    }

    /// Where each output has one checkpoint, and that has a position.
    pub async fn lowest_position(&self) -> Result<Position> {
        let checkpoints = self.checkpoints().await?;
        let lowest = checkpoints.iter().map(|checkpoint| checkpoint.position).min().flatten();
        lowest.filter(|_| checkpoints.len() == self.outputs.len()).ok_or(Error::Overtaken)
    }

    /// Moves checkpoints that all tenants share on, without reading.
    pub async fn skip_to(&self, position: Position) -> Result<()> {
        let mut checkpoints = self.checkpoints().await?;
        checkpoints.retain(|checkpoint| checkpoint.position < Some(position));
        if checkpoints.is_empty() {
            return Ok(());
        }
        let mut tx = self.cx.store.begin().await?;
        let to = Advance { position: Some(position), settled: self.plan.settled_at(Some(position)), shared: true };
        self.cx.store.checkpoints().advance(&mut tx, &checkpoints, to).await?;
        Ok(tx.commit().await?)
    }

    /// Bounds how many shards are read at once.
    pub async fn permit_to_read(&self) -> Option<SemaphorePermit<'_>> {
        if self.plan.definition.source.is_sharded() { self.cx.shard_reads.acquire().await.ok() } else { None }
    }

    pub fn warn_of_later_changes(&self) {
        let label = &self.plan.source.label;
        self.log.warn(format!("rows of {label} have changed since the last run, and may differ for that"));
    }
}
