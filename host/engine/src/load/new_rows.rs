//! Follows the cursor: brings each tenant's checkpoints up to a goal, one unit of rows at a time.

use std::{collections::HashMap, ops::ControlFlow};

use futures::{FutureExt, future::OptionFuture};
use itertools::Itertools;
use millrace_postgres::source::{Cursor, Guarantee, Position, Rows, Tenant, TenantRows};

use super::{
    context::RunContext,
    groups::{self, Goal, Group},
    moves, probe,
    unit::CommitUnit,
};
use crate::error::{Error, MAX_FAILED_TENANTS, Result, RetryPolicy};

impl RunContext {
    /// Tenants whose rows or lookups are at fault are left behind, and named in the error.
    pub async fn load_new_rows(&self, goal: &Goal) -> Result<()> {
        let found = self.discover(goal).await?;
        let is_ours = |tenant: &Tenant| {
            self.plan.tenant().is_none()
                || self.region.tenant.as_ref().is_none_or(|only| only == tenant)
                    && self.tenants.as_ref().is_none_or(|ours| ours.contains(tenant))
        };
        self.log.expect(found.values().filter(|found| is_ours(&found.tenant)).map(|found| found.rows).sum());

        let mut failures = Vec::new();
        let mut work: Vec<Option<Vec<Tenant>>> = vec![None];
        while let Some(only) = work.pop() {
            let mut checkpoints = self.checkpoints().await?;
            checkpoints.retain(|c| is_ours(&c.tenant) && only.as_ref().is_none_or(|only| only.contains(&c.tenant)));
            let mut tenants: Vec<Tenant> =
                checkpoints.iter().map(|checkpoint| checkpoint.tenant.clone()).unique().collect();
            let advanced = async {
                for group in groups::of(checkpoints, &self.outputs, goal) {
                    if self.advance(group, &found).await?.is_break() {
                        return Ok(ControlFlow::Break(()));
                    }
                }
                Ok::<_, Error>(ControlFlow::Continue(()))
            };
            match advanced.await {
                Ok(ControlFlow::Continue(())) => {}
                Ok(ControlFlow::Break(())) | Err(Error::Counted) => work.push(only),
                Err(error) if error.retry_policy() != RetryPolicy::Isolate || self.plan.tenant().is_none() => {
                    return Err(error);
                }
                Err(error) if tenants.len() == 1 => failures.push((tenants.remove(0), error)),
                Err(_) => work.extend([Some(tenants.split_off(tenants.len() / 2)), Some(tenants)]),
            }
            if failures.len() == MAX_FAILED_TENANTS {
                break;
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(Error::Tenants(failures)) }
    }

    fn cursor(&self) -> &Cursor {
        self.plan.source.cursor.as_ref().expect("only sources with a cursor catch up")
    }

    /// Finds the tenants that have rows up to the goal, and gives every tenant its checkpoints.
    ///
    /// Invariant: a tenant with a row at or below any of an output's checkpoints has one of its own. So only rows
    /// past the lowest need be searched for new tenants, and even a run for one tenant registers all.
    async fn discover(&self, goal: &Goal) -> Result<HashMap<Tenant, TenantRows>> {
        let source = &self.plan.source;
        let cursor = self.cursor();
        let checkpoints = self.checkpoints().await?;
        let indexed = source.indexed_tenants().await?;
        let lowest =
            probe::lowest(self.outputs.len(), &checkpoints, self.tenants.as_deref(), indexed.as_deref(), cursor);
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
        for output in &self.outputs {
            let own: HashMap<_, _> =
                checkpoints.iter().filter(|c| c.output_id == output.id).map(|c| (&c.tenant, c.position)).collect();
            // By the invariant a new tenant has no earlier rows, unless rows can come late.
            // An enum's new label may be an old tenant's, whose rows a repair then moves.
            let is_enum = self
                .plan
                .tenant()
                .and_then(|name| source.column(name))
                .is_some_and(|it| !it.sql_type.labels.is_empty());
            let punctual =
                (cursor.guarantee == Guarantee::Sequence || is_enum && self.plan.has_digests()) && cursor.window == 0;
            let skipped = own.values().copied().min().flatten().filter(|_| punctual);
            let start = skipped.or(output.adopted_at.filter(|_| self.generation.is_none()));
            new.extend(
                tenants
                    .iter()
                    .filter(|tenant| !own.contains_key(*tenant))
                    .map(|&tenant| (output.id, tenant.clone(), start)),
            );
        }
        if !new.is_empty() {
            self.cx.store.checkpoints().add(&self.plan.shard, self.generation, &new).await?;
        }
        Ok(found.into_iter().map(|found| (found.tenant.clone(), found)).collect())
    }

    /// Reads each unit while the one before it commits. Breaks if the checkpoints must be grouped anew.
    async fn advance(&self, mut group: Group, found: &HashMap<Tenant, TenantRows>) -> Result<ControlFlow<()>> {
        if self.retry_due_rows(&mut group).await?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
        let mut units = Units::of(self, &group, found);
        let outputs = group.outputs();
        // A read that passes over counted rows must see what the one before it has counted.
        let overlaps = !self.dedupes();
        let mut next = units.next().await?;
        let mut read_ahead = None;
        while let Some(unit) = next.take() {
            let gathered = match read_ahead.take() {
                Some(gathered) => gathered,
                None => Box::pin(self.gather_unit(&outputs, &unit)).await,
            };
            next = units.next().await?;
            let ahead = next.as_ref().filter(|_| overlaps && gathered.is_ok());
            let reading = OptionFuture::from(ahead.map(|next| Box::pin(self.gather_unit(&outputs, next))));
            let committing = Box::pin(self.commit_gathered(&mut group, &unit, gathered));
            let tried = tokio::try_join!(committing, reading.map(Ok)).map(|((), gathered)| read_ahead = gathered);
            if Box::pin(self.bisect_if_refused(&mut group, unit, tried)).await?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
            if next.is_some() {
                self.log.note_advance();
                if self.generation.is_none() {
                    self.plan.check_current(&self.cx, &Default::default()).await?;
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// Cuts the rows that lie between a group and its goal into units.
struct Units<'a> {
    run: &'a RunContext,
    /// Those that have any.
    tenants: Vec<Tenant>,
    /// None where it is not known.
    rows_left: Option<u64>,
    /// Where the next read begins, which is before the position if it looks back.
    after: Option<Position>,
    position: Option<Position>,
    settled: Option<Position>,
    goal: Option<Position>,
}

impl<'a> Units<'a> {
    fn of(run: &'a RunContext, group: &Group, found: &HashMap<Tenant, TenantRows>) -> Self {
        let after = if run.cursor().window > 0 { group.settled } else { group.position };
        let busy =
            group.tenants().filter_map(|tenant| found.get(tenant)).filter(|it| Some(it.newest) > after).collect_vec();
        Self {
            run,
            tenants: busy.iter().map(|found| found.tenant.clone()).collect(),
            rows_left: busy.iter().map(|found| (!found.is_estimate).then_some(found.rows)).sum(),
            after,
            position: group.position,
            settled: group.settled,
            goal: group.goal.max(group.position),
        }
    }

    async fn next(&mut self) -> Result<Option<CommitUnit>> {
        let RunContext { plan, cx, .. } = self.run;
        let cursor = self.run.cursor();
        let looks_back = self.after < self.position;
        let is_due = self.position < self.goal || looks_back && self.rows_left != Some(0);
        let Some(goal) = self.goal.filter(|_| is_due) else { return Ok(None) };
        let most = if plan.definition.source.follows_moves() { moves::MAX_UNIT_ROWS } else { u64::MAX };
        let rows = cx.tuning.commit_rows.min(most);
        let through = match self.rows_left.is_none_or(|left| left > rows) {
            true => plan.source.position_after(cursor, self.position, goal, Some(&self.tenants), rows).await?,
            false => goal,
        };
        let unit = CommitUnit {
            rows: (!self.tenants.is_empty()).then_some(Rows::Range { after: self.after, through }),
            expected_rows: Some(self.rows_left.unwrap_or(rows).min(rows)),
            tenants: Some(self.tenants.clone()),
            position: Some(through),
            settled: cursor.look_back(Some(through)).max(self.settled),
            looks_back,
            ..CommitUnit::default()
        };
        self.after = unit.position;
        self.position = unit.position;
        self.settled = unit.settled;
        self.rows_left = self.rows_left.map(|left| left.saturating_sub(rows));
        Ok(Some(unit))
    }
}
