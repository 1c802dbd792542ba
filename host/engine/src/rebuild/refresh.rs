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
use crate::{Engine, Error, Result, claim::Sink, fault, pass::Pass};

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
        let complete = checkpoints.len() == live.sinks.len() && checkpoints.iter().all(|checkpoint| checkpoint.shared);
        let settled = complete && !live.has_due_rows().await?;
        if settled && through.is_none() && live.plan.source.cursor.is_some() {
            return Ok(());
        }
        let after = checkpoints.iter().map(|checkpoint| checkpoint.position).min().flatten();
        if let Some((after, through)) = after.zip(through).filter(|_| settled) {
            live.scope = touched(&live, after, through).await?.unwrap_or(live.scope);
        }

        self.note_purges(&live).await?;
        let mut aside = Aside::prepare(self, std::slice::from_ref(&live), RunKind::Incremental).await?;
        aside.passes[0].read_all(position).await?;
        let kept = self.keep_history(&live, &mut aside, after.zip(position)).await?;
        live.journal.doing("comparing");
        let mut tx = store.begin().await?;
        store.advance(&mut tx, &checkpoints, position.filter(|_| live.scope.tenant.is_none()).or(after), None).await?;
        self.write_difference(&mut tx, &live, &aside).await?;
        if live.scope.is_whole() {
            if kept.is_any {
                store.inherit_provenance(&mut tx, aside.id).await?;
                self.note_mixture(&mut tx, std::slice::from_ref(&live), &aside.passes[0].checkpoints().await?).await?;
            }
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
        let ids = kept.behind.iter().map(|sink| sink.id).collect_vec();
        store.mark_stale(&mut tx, &ids, &[None], "a raw row that is counted together with purged ones").await?;
        self.end_refresh(tx, &live, &aside).await?;
        kept.behind.first().map_or(Ok(()), |sink| Err(cannot_follow(&live, sink)))
    }

    /// Leaves alone the rows that count purged raw rows, where rows that go are to stay counted.
    async fn keep_history(
        &self,
        live: &Pass,
        aside: &mut Aside,
        changed: Option<(Position, Position)>,
    ) -> Result<Kept> {
        let (plan, mut kept) = (&live.plan, Kept::default());
        let Some(cursor) = plan.source.cursor.as_ref() else { return Ok(kept) };
        self.check_parents(live, aside).await?;
        let removed = self.note_purges(live).await?;
        if !removed.is_set() {
            return Ok(kept);
        }
        let checkpoints = live.checkpoints().await?;
        let changed = match changed {
            Some((after, through)) => plan.source.earliest_in(cursor, cursor.look_back(Some(after)), through).await?,
            None => Vec::new(),
        };
        for sink in live.sinks.iter().filter(|sink| checkpoints.iter().any(|c| c.output_id == sink.id)) {
            let (sealed, storage) = (plan.sealed(sink, &removed), plan.storage(sink.output));
            let is_sealed = |tenant, time: Option<DateTime<Utc>>| {
                sealed.of(tenant).is_some_and(|end| storage.time.is_none() || time.is_some_and(|time| time < end))
            };
            match aside.tables.iter_mut().find(|pair| pair.name == sink.name()) {
                Some(pair) => pair.extent.skipped = sealed.clone(),
                // Files and messages are replaced together with all in their scope.
                None if live.scope.from < sealed.latest() => return Err(cannot_follow(live, sink)),
                None => {}
            }
            kept.is_any = true;
            kept.behind.extend(changed.iter().any(|(tenant, time)| is_sealed(tenant, *time)).then(|| sink.clone()));
        }
        Ok(kept)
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

/// What a run leaves as it is, because it counts purged rows.
#[derive(Default)]
struct Kept {
    is_any: bool,
    /// The outputs in which that includes rows that have changed.
    behind: Vec<Sink>,
}

fn cannot_follow(live: &Pass, sink: &Sink) -> Error {
    Error::Refused(format!(
        "{} cannot take in rows that have changed, since it counts them together with raw rows that were purged\n  \
         help: to count only the rows that are left, use `millrace run {} --reset --allow-loss`; to follow every \
         delete, set `mode = \"changes\"` or `\"full\"`",
        sink.label(),
        live.plan.name
    ))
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
