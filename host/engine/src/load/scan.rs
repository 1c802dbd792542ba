//! Reads again the rows that outputs have counted: for their digests alone, or into a recompute.

use std::{collections::HashSet, sync::Arc};

use hashbrown::HashMap;
use itertools::Itertools;
use millrace_model::{Tenant, Times, definition::OnError};
use millrace_postgres::{
    source::{Position, Rows},
    store::{Checkpoint, Entry, EntryKind},
};

use super::{
    context::RunContext,
    groups::{self, Goal},
    read::Batches,
    unit::CommitUnit,
};
use crate::{
    digest::{Digested, Digester},
    error::{Error, Result},
};

/// Which of the source's rows an output has counted.
struct Counted {
    /// Unless rows change, how far for each tenant. One with no checkpoint is taken to stand at `lowest`.
    through: Option<HashMap<Tenant, Option<Position>>>,
    lowest: Option<Position>,
    /// The rows that wait or were set aside, by their positions.
    unloaded: HashMap<Position, HashSet<String>>,
}

impl RunContext {
    /// The digests of what each output would count if it read its rows now, from the age `since` on. It runs no step,
    /// and the caller keeps runs of the shard away. Rows that no longer wait for the parent that the ledger names, since
    /// their join columns have changed, become due.
    pub async fn scan(&self, since: Option<i64>) -> Result<Digested> {
        let plan = &self.plan;
        let checkpoints = self.checkpoints().await?;
        let mut counted = Vec::new();
        for output in &self.outputs {
            counted.push(self.counted(checkpoints.iter().filter(|it| it.output_id == output.id).collect()).await?);
        }
        let counted = Arc::new(counted);
        let has_time = plan.definition.source.time.is_some();
        let after = since.filter(|_| !has_time).map(|since| Position(since.saturating_sub(1)));
        let rows = match checkpoints.iter().filter_map(|checkpoint| checkpoint.position).max() {
            _ if plan.capabilities().updates => Rows::All,
            Some(through) => Rows::Range { after, through },
            None => return Ok(Digester::new(plan, self.outputs.iter().map(|output| output.index)).finish()),
        };
        let unfinished = checkpoints.iter().filter(|it| it.has_unfinished).map(|it| it.id).collect_vec();
        let waiting = Arc::new(self.cx.store.ledger().pending_rows(&unfinished).await?);
        let mut run = RunContext { still_waiting: Some(Arc::new(waiting.keys().cloned().collect())), ..self.clone() };
        run.region.times = Times::between(since.and_then(|since| plan.times_of(&(since..i64::MAX)).from), None);
        let tenants = run.region.tenant.clone().map(|tenant| vec![tenant]);
        let unit = CommitUnit { is_scan: true, tenants, ..CommitUnit::default() };
        let consumer = |mut batches: Batches| {
            let plan = plan.clone();
            let counted = counted.clone();
            let waiting = waiting.clone();
            let mut due = Vec::new();
            let mut digester = Digester::new(&plan, self.outputs.iter().map(|output| output.index));
            Ok(move || {
                while let Some(filtered) = batches.blocking_recv().ok_or(Error::Aborted)? {
                    let identity = |row| plan.identity_of(&filtered.batch, row).unwrap_or_default();
                    digester.add(&filtered.batch, |output, row, tenant, position| {
                        counted[output].has(tenant, position, || identity(row))
                    });
                    if !waiting.is_empty() {
                        due.extend((0..filtered.batch.rows()).map(identity).filter(|it| waiting.contains_key(it)));
                    }
                    let awaits_another = |entry: &Entry| match &entry.kind {
                        EntryKind::Waiting { parent, .. } => {
                            waiting.get(&entry.identity).is_some_and(|it| it != parent)
                        }
                        _ => false,
                    };
                    due.extend(filtered.entries.iter().filter(|it| awaits_another(it)).map(|it| it.identity.clone()));
                }
                Ok((digester.finish(), due))
            })
        };
        let (digested, due) = run.extract(&self.outputs, &unit, &rows, consumer).await?;
        if !due.is_empty() {
            self.cx.store.ledger().make_due(&unfinished, &due).await?;
        }
        Ok(digested)
    }

    async fn counted(&self, checkpoints: Vec<&Checkpoint>) -> Result<Counted> {
        let mut unloaded: HashMap<Position, HashSet<String>> = HashMap::new();
        if self.plan.keeps_ledger() {
            let ids = checkpoints.iter().map(|checkpoint| checkpoint.id).collect_vec();
            for (identity, position, _) in self.cx.store.ledger().unloaded(&ids, i64::MAX as usize).await? {
                unloaded.entry(position.unwrap_or(Position(0))).or_default().insert(identity);
            }
        }
        let through = checkpoints.iter().map(|checkpoint| (checkpoint.tenant.clone(), checkpoint.position)).collect();
        Ok(Counted {
            through: Some(through).filter(|_| !self.plan.capabilities().updates),
            lowest: checkpoints.iter().map(|checkpoint| checkpoint.position).min().flatten(),
            unloaded,
        })
    }

    /// Fills this recompute's region with just the rows that the `live` checkpoints have passed, as they now are.
    pub async fn load_counted(&self, live: &[Checkpoint]) -> Result<()> {
        let store = &self.cx.store;
        if self.plan.recomputes() {
            return self.load_region(None).await;
        }
        let waiting = store.ledger().pending_rows(&live.iter().map(|checkpoint| checkpoint.id).collect_vec()).await?;
        let run = RunContext { still_waiting: Some(Arc::new(waiting.into_keys().collect())), ..self.clone() };
        let goal = Goal::Live(live.iter().map(|it| ((it.output_id, it.tenant.clone()), it.position)).collect());
        // Also for tenants with no row left, so that what the ledger has of them is replaced.
        let live = live.iter().filter(|it| self.region.tenant.iter().all(|only| *only == it.tenant));
        let new = live.map(|checkpoint| (checkpoint.output_id, checkpoint.tenant.clone(), None)).collect_vec();
        store.checkpoints().add(&self.plan.shard, self.generation, &new).await?;
        if self.plan.definition.source.follows_moves() {
            // It keeps each unit's identities in memory.
            return run.load_new_rows(&goal).await;
        }
        for mut group in groups::of(self.checkpoints().await?, &self.outputs, &goal) {
            let Some(through) = group.goal else { continue };
            let unit = CommitUnit {
                // A row that has changed since has left the range. Overwriting it early does no harm; losing it would.
                rows: Some(if self.plan.overwrites() { Rows::All } else { Rows::Range { after: None, through } }),
                tenants: Some(group.tenants().cloned().collect()),
                position: Some(through),
                settled: self.plan.settled_at(Some(through)),
                ..CommitUnit::default()
            };
            _ = run.commit_or_bisect(&mut group, unit).await?;
        }
        if self.plan.definition.on_error == OnError::SetAside { run.settle_refused().await } else { Ok(()) }
    }

    /// Has the live outputs take the counted rows of the region once more, for readers that keep the last of each key.
    pub async fn send_again(&self) -> Result<()> {
        for mut group in groups::of(self.checkpoints().await?, &self.outputs, &Goal::Through(None)) {
            let unit = CommitUnit {
                rows: group.position.map(|through| Rows::Range { after: None, through }),
                tenants: Some(group.tenants().cloned().collect()),
                position: group.position,
                settled: group.settled,
                is_repeat: true,
                ..CommitUnit::default()
            };
            self.commit_unit(&mut group, &unit).await?;
        }
        Ok(())
    }
}

impl Counted {
    fn has(&self, tenant: &Tenant, position: Position, identity: impl FnOnce() -> String) -> bool {
        let is_surely_passed = Some(position) <= self.lowest;
        let is_passed = |through: &HashMap<_, _>| through.get(tenant).is_some_and(|through| Some(position) <= *through);
        (is_surely_passed || self.through.as_ref().is_none_or(is_passed))
            && self.unloaded.get(&position).is_none_or(|identities| !identities.contains(&identity()))
    }
}
