//! Brings one generation of a pipeline's checkpoints up to a goal.
//!
//! ```text
//! survey -> groups of equal checkpoints -> for each: rows due again, then slices of new rows
//!
//! slice:  read --> join, admit --> steps --> sort  ==>  one commit for each output, in parallel
//!         `------ feed ------'     `-- flow --'
//! ```

mod changed;
mod commit;
mod export;
mod feed;
mod flow;
mod groups;
mod moves;
mod narrow;
mod outlook;
mod retry;
mod rows;
mod sift;
mod slice;

use std::{
    collections::{HashMap, HashSet},
    ops::ControlFlow,
    sync::Arc,
};

use groups::Group;
use itertools::Itertools;
use millrace_postgres::{
    source::{Cursor, Guarantee, Position, Rows, Tenant, TenantRows},
    store::{Checkpoint, Generation, MissingParent},
};
pub(crate) use outlook::{Outlook, SourceState};
pub(crate) use retry::{PAGE, arrived};
pub(crate) use rows::parts_of;
use slice::Slice;

use crate::{
    Engine, Error, Journal, Result, Scope,
    claim::Sink,
    error::Remedy,
    plan::{Plan, Surroundings},
};

/// After this many tenants have failed on their own, the fault is unlikely to lie with any one of them.
pub(crate) const MAX_FAILED_TENANTS: usize = 32;

#[derive(Clone)]
pub(crate) struct Pass {
    pub engine: Engine,
    pub plan: Arc<Plan>,
    pub sinks: Vec<Sink>,
    pub generation: Generation,
    pub scope: Scope,
    /// The tenants to bring up to date, where other runs see to the rest. Default: all in the scope.
    pub tenants: Option<Arc<HashSet<Tenant>>>,
    pub journal: Arc<Journal>,
    pub surroundings: Surroundings,
    /// The identities of rows to leave waiting, so that a comparison covers just the rows that the live tables do.
    pub withheld: Arc<hashbrown::HashMap<String, MissingParent>>,
}

/// Where checkpoints are to stand.
pub(crate) enum Goal {
    /// Every one at this position, which no open transaction can still write below.
    Through(Option<Position>),
    /// Each where the live one of its output and tenant stands.
    Live(HashMap<(i64, Tenant), Option<Position>>),
}

impl Goal {
    fn of(&self, checkpoint: &Checkpoint) -> Option<Position> {
        match self {
            Self::Through(position) => *position,
            Self::Live(live) => live.get(&(checkpoint.output_id, checkpoint.tenant.clone())).copied().flatten(),
        }
    }

    fn furthest(&self) -> Option<Position> {
        match self {
            Self::Through(position) => *position,
            Self::Live(live) => live.values().copied().max().flatten(),
        }
    }
}

impl Pass {
    /// A pass over the live tables that has no sinks yet.
    pub fn new(engine: &Engine, plan: Plan, scope: Scope, journal: &Arc<Journal>, surroundings: Surroundings) -> Self {
        Self {
            engine: engine.clone(),
            plan: Arc::new(plan),
            sinks: Vec::new(),
            generation: None,
            scope,
            tenants: None,
            journal: journal.clone(),
            surroundings,
            withheld: Arc::default(),
        }
    }

    pub fn output_ids(&self) -> Vec<i64> {
        self.sinks.iter().map(|sink| sink.id).collect()
    }

    /// Tenants whose rows or lookups are at fault are left behind, and named in the error.
    pub async fn catch_up(&self, goal: &Goal) -> Result<()> {
        let found = self.discover(goal).await?;
        let in_scope = |tenant: &Tenant| {
            self.plan.tenant().is_none()
                || self.scope.tenant.as_ref().is_none_or(|only| only == tenant)
                    && self.tenants.as_ref().is_none_or(|ours| ours.contains(tenant))
        };
        self.journal.expect(found.values().filter(|found| in_scope(&found.tenant)).map(|found| found.rows).sum());

        let mut failures = Vec::new();
        let mut work: Vec<Option<Vec<Tenant>>> = vec![None];
        while let Some(only) = work.pop() {
            let mut checkpoints = self.checkpoints().await?;
            checkpoints.retain(|c| in_scope(&c.tenant) && only.as_ref().is_none_or(|only| only.contains(&c.tenant)));
            let mut tenants: Vec<Tenant> =
                checkpoints.iter().map(|checkpoint| checkpoint.tenant.clone()).unique().collect();
            let advanced = async {
                for group in groups::of(checkpoints, &self.sinks, goal) {
                    if self.advance(group, &found).await?.is_break() {
                        return Ok(ControlFlow::Break(()));
                    }
                }
                Ok::<_, Error>(ControlFlow::Continue(()))
            };
            match advanced.await {
                Ok(ControlFlow::Continue(())) => {}
                Ok(ControlFlow::Break(())) | Err(Error::Counted) => work.push(only),
                Err(error) if error.remedy() != Remedy::Isolate || self.plan.tenant().is_none() => return Err(error),
                Err(error) if tenants.len() == 1 => failures.push((tenants.remove(0), error)),
                Err(_) => work.extend([Some(tenants.split_off(tenants.len() / 2)), Some(tenants)]),
            }
            if failures.len() == MAX_FAILED_TENANTS {
                break;
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(Error::Tenants(failures)) }
    }

    /// Reads the whole scope in one slice, whatever the cursors, and leaves the checkpoints at `position`.
    pub async fn read_all(&self, position: Option<Position>) -> Result<()> {
        let new: Vec<_> = self.sinks.iter().map(|sink| (sink.id, None, None)).collect();
        self.engine.store().add_checkpoints(&self.plan.shard, self.generation, &new).await?;
        // Rows that an earlier try committed would count twice.
        let unread = self.checkpoints().await?.into_iter().filter(|checkpoint| checkpoint.revision == 0).collect();
        let tenants = self.scope.tenant.clone().map(|tenant| vec![tenant]);
        self.slice_for_each(Slice { rows: Some(Rows::All), tenants, position, ..Slice::default() }, unread).await
    }

    /// Those of its shard and generation.
    pub async fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        Ok(self.engine.store().shard_checkpoints(&self.output_ids(), &self.plan.shard, self.generation).await?)
    }

    fn cursor(&self) -> &Cursor {
        self.plan.source.cursor.as_ref().expect("only sources with a cursor catch up")
    }

    /// Counts each tenant's rows up to the goal, and gives every tenant its checkpoints.
    ///
    /// Invariant: a tenant with a row at or below any of an output's checkpoints has one of its own. So only rows
    /// past the lowest need be searched for new tenants, and even a run for one tenant registers all.
    async fn discover(&self, goal: &Goal) -> Result<HashMap<Tenant, TenantRows>> {
        let (source, cursor, checkpoints) = (&self.plan.source, self.cursor(), self.checkpoints().await?);
        let indexed = source.indexed_tenants().await?;
        let lowest =
            outlook::lowest(self.sinks.len(), (&checkpoints, self.tenants.as_deref()), indexed.as_deref(), cursor);
        let looking_back =
            checkpoints.iter().map(|checkpoint| checkpoint.position).max().flatten().filter(|_| cursor.window > 0);
        let found = match goal.furthest().max(looking_back) {
            Some(furthest) => source.survey(cursor, lowest, furthest, indexed.as_deref()).await?,
            None => Vec::new(),
        };

        let known = checkpoints.iter().map(|checkpoint| &checkpoint.tenant);
        let tenants =
            known.chain(found.iter().map(|found| &found.tenant)).chain(indexed.iter().flatten()).unique().collect_vec();
        let mut new = Vec::new();
        for sink in &self.sinks {
            let own: HashMap<_, _> =
                checkpoints.iter().filter(|c| c.output_id == sink.id).map(|c| (&c.tenant, c.position)).collect();
            // By the invariant a new tenant has no earlier rows, unless rows can come late.
            let punctual = cursor.guarantee == Guarantee::Sequence && cursor.window == 0;
            let skipped = own.values().copied().min().flatten().filter(|_| punctual);
            let start = skipped.or(sink.adopted_at.filter(|_| self.generation.is_none()));
            new.extend(
                tenants
                    .iter()
                    .filter(|tenant| !own.contains_key(*tenant))
                    .map(|&tenant| (sink.id, tenant.clone(), start)),
            );
        }
        if !new.is_empty() {
            self.engine.store().add_checkpoints(&self.plan.shard, self.generation, &new).await?;
        }
        Ok(found.into_iter().map(|found| (found.tenant.clone(), found)).collect())
    }

    /// Breaks if the checkpoints must be grouped anew.
    async fn advance(&self, mut group: Group, found: &HashMap<Tenant, TenantRows>) -> Result<ControlFlow<()>> {
        if self.retry_due_rows(&mut group).await?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
        let (source, cursor) = (&self.plan.source, self.cursor());
        let Some(goal) = group.goal.max(group.position) else { return Ok(ControlFlow::Continue(())) };
        let mut after = if cursor.window > 0 { group.settled } else { group.position };
        let busy = group
            .tenants()
            .filter_map(|tenant| found.get(tenant))
            .filter(|found| Some(found.newest) > after)
            .collect_vec();
        let mut rows_left: u64 = busy.iter().map(|found| found.rows).sum();
        let tenants: Vec<Tenant> = busy.iter().map(|found| found.tenant.clone()).collect();
        let most = if self.plan.definition.source.follows_moves() { moves::MAX_SLICE_ROWS } else { u64::MAX };
        let commit_rows = self.engine.tuning().commit_rows.min(most);

        while group.position < Some(goal) || after < group.position && rows_left > 0 {
            let through = match rows_left > commit_rows {
                true => source.position_after(cursor, (group.position, goal), Some(&tenants), commit_rows).await?,
                false => goal,
            };
            let slice = Slice {
                rows: (!tenants.is_empty()).then_some(Rows::Range { after, through }),
                tenants: Some(tenants.clone()),
                position: Some(through),
                settled: cursor.look_back(Some(through)).max(group.settled),
                seen: match after < group.position {
                    true => self.engine.store().seen(&group.members[0].ids()).await?,
                    false => Default::default(),
                },
                ..Slice::default()
            };
            if self.slice_or_narrow(&mut group, slice).await?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
            (after, rows_left) = (Some(through), rows_left.saturating_sub(commit_rows));
            if through < goal && self.generation.is_none() {
                self.engine.check_current(&self.plan, &Default::default()).await?;
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}
