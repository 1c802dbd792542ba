//! The run of a pipeline whose rows change under its aggregates, or that has no cursor: it rebuilds.

use std::ops::Range;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::definition::{Mode, OnError};
use millrace_postgres::{
    Doing, Session,
    source::{Position, Rows},
    store::RunKind,
};

use super::{Aside, Purpose, RebuildRequest, Scope, conclude::compare};
use crate::{Engine, Error, Result, fault, pass::Pass};

impl Engine {
    /// Rebuilds what the rows up to `through` have touched, and writes the difference. The caller holds the
    /// pipeline's run lock.
    pub(crate) async fn refresh(&self, mut live: Pass, through: Option<Position>) -> Result<()> {
        let store = self.store();
        self.check_sole_writer(&live).await?;
        if live.plan.definition.source.mode == Mode::Changes {
            return Box::pin(self.follow(&live)).await;
        }
        live.scope.check(&live.plan)?;
        let checkpoints = store.checkpoints(&live.output_ids(), None).await?;
        let position = through.max(checkpoints.iter().map(|checkpoint| checkpoint.position).max().flatten());
        let settled = checkpoints.len() == live.sinks.len()
            && checkpoints.iter().all(|checkpoint| checkpoint.shared && !checkpoint.has_unfinished);
        let after = checkpoints.iter().map(|checkpoint| checkpoint.position).min().flatten();
        if let Some((after, through)) = after.zip(through).filter(|_| settled) {
            live.scope = touched(&live, after, through).await?.unwrap_or(live.scope);
        }

        let aside = Aside::prepare(self, std::slice::from_ref(&live), RunKind::Incremental).await?;
        aside.passes[0].read_all(position).await?;
        live.journal.doing("comparing");
        let mut tx = store.begin().await?;
        store.advance(&mut tx, &checkpoints, position.filter(|_| live.scope.tenant.is_none()).or(after), None).await?;
        self.write_difference(&mut tx, &live, &aside).await?;
        if live.scope.is_whole() {
            store.promote_checkpoints(&mut tx, aside.id, &live.output_ids(), None).await?;
        } else {
            if live.scope.tenant.is_none() {
                store.promote_ledger(&mut tx, aside.id, (live.scope.from, live.scope.to), None).await?;
            }
            self.note_mixture(&mut tx, std::slice::from_ref(&live), &checkpoints).await?;
        }
        if live.scope.is_whole() || checkpoints.iter().all(|checkpoint| checkpoint.shared) {
            self.share_checkpoints(&mut tx, &live).await?;
        }
        self.end_refresh(tx, &live, &aside).await
    }

    /// Rebuilds some ranges of time, or with none everything, and writes the difference. There is a pass for each
    /// shard, with the position that it leaves its checkpoints at. The first has every output that any has.
    pub(crate) async fn rewrite(&self, shards: Vec<(Pass, Position)>, ranges: &[Range<DateTime<Utc>>]) -> Result<()> {
        let (store, (live, positions)): (_, (Vec<_>, Vec<_>)) = (self.store(), shards.into_iter().unzip());
        let mut checkpoints = Vec::new();
        for pass in &live {
            checkpoints.push(pass.checkpoints().await?);
        }
        let mut aside = Aside::prepare(self, &live, RunKind::Incremental).await?;
        aside.tables.iter_mut().for_each(|pair| pair.extent.ranges = ranges.to_vec());
        let rows = if ranges.is_empty() { Rows::All } else { Rows::During(ranges.to_vec()) };
        for (pass, position) in aside.passes.iter().zip(&positions) {
            pass.read_once(rows.clone(), *position).await?;
        }
        live[0].journal.doing("comparing");
        let mut tx = store.begin().await?;
        for (own, position) in checkpoints.iter().zip(positions) {
            store.advance(&mut tx, own, Some(position), None).await?;
        }
        self.write_difference(&mut tx, &live[0], &aside).await?;
        if ranges.is_empty() {
            store.promote_checkpoints(&mut tx, aside.id, &live[0].output_ids(), None).await?;
        } else {
            for range in ranges.iter().filter(|_| live[0].plan.reason_for_ledger().is_some()).collect_vec() {
                store.promote_ledger(&mut tx, aside.id, (Some(range.start), Some(range.end)), None).await?;
            }
            self.note_mixture(&mut tx, &live[..1], &checkpoints.concat()).await?;
        }
        self.end_refresh(tx, &live[0], &aside).await
    }

    async fn check_sole_writer(&self, live: &Pass) -> Result<()> {
        let (store, captures) = (self.store(), live.plan.definition.source.mode == Mode::Changes);
        let how = if captures { "a run may rebuild" } else { "each run rebuilds" };
        let claims = store.outputs().await?;
        for table in live.sinks.iter().filter_map(|sink| sink.table()).collect_vec() {
            let mut fellows =
                claims.iter().filter(|claim| claim.claim.table_name == table.name && claim.pipeline != live.plan.name);
            let other =
                fellows.next().map(|claim| claim.pipeline.clone()).or(store.other_writers(&table.name).await?.pop());
            if let Some(other) = other {
                return Err(Error::Refused(format!(
                    "{how} table `{}`, which `{other}` also writes\n  help: give each its own table, and join them in a view",
                    table.name
                )));
            }
        }
        Ok(())
    }

    async fn write_difference(&self, tx: &mut Session, live: &Pass, aside: &Aside) -> Result<()> {
        let request = RebuildRequest { purpose: Purpose::Reset, ..RebuildRequest::default() };
        for pair in aside.tables.iter().sorted_by_key(|pair| &pair.live.name) {
            let written = compare(tx, pair, &request).await.doing(|| format!("writing {}", pair.live.name))?.rows();
            for sink in live.sinks.iter().filter(|sink| sink.name() == pair.name) {
                let output = &live.plan.outputs[sink.output].name;
                self.store().set_rows_written(tx, live.journal.id, output, written).await?;
            }
        }
        self.promote_exports(tx, std::slice::from_ref(live), aside.id).await.map(drop)
    }

    async fn end_refresh(&self, mut tx: Session, live: &Pass, aside: &Aside) -> Result<()> {
        if !self.store().remove_rebuild(&mut tx, aside.id).await? {
            return Err(millrace_postgres::Error::Fenced.into());
        }
        fault::point("rebuild.before_commit").await?;
        tx.end("commit").await?;
        self.deliver_rebuilt(std::slice::from_ref(live)).await
    }

    pub(super) async fn share_checkpoints(&self, tx: &mut Session, live: &Pass) -> Result<()> {
        let window = live.plan.source.cursor.as_ref().map_or(0, |cursor| cursor.window);
        Ok(self.store().share_checkpoints(tx, &live.output_ids(), window).await?)
    }
}

/// The time buckets of the rows in a range, if every output can be rebuilt for just those.
async fn touched(live: &Pass, after: Position, through: Position) -> Result<Option<Scope>> {
    let (plan, source) = (&live.plan, &live.plan.source);
    // A time that is the cursor moves with each change, and leaves no trace of the bucket that it was in.
    let steady = source.definition.time != source.definition.cursor && plan.definition.on_error == OnError::Fail;
    let Some(cursor) = source.cursor.as_ref().filter(|_| steady) else { return Ok(None) };
    let Some((first, last)) = source.time_span(cursor, cursor.look_back(Some(after)), through).await? else {
        return Ok(None);
    };
    let times = || plan.stored().filter_map(|(_, storage)| Some(storage.time.as_ref()?.1));
    let scope = Scope {
        from: times().map(|time| time.floor(first)).min(),
        to: times().map(|time| time.next(last)).max(),
        ..live.scope.clone()
    };
    Ok(scope.check(plan).is_ok().then_some(scope))
}
