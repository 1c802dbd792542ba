//! The run of a pipeline whose rows change under its aggregates, or that has no cursor: it rebuilds.

use itertools::Itertools;
use millrace_model::definition::OnError;
use millrace_postgres::{Doing, Session, source::Position};

use super::{Aside, Purpose, RebuildRequest, Scope, conclude::compare};
use crate::{Engine, Error, Result, fault, pass::Pass};

impl Engine {
    /// Rebuilds what the rows up to `through` have touched, and writes the difference. The caller holds the
    /// pipeline's run lock.
    pub(crate) async fn refresh(&self, mut live: Pass, through: Option<Position>) -> Result<()> {
        let store = self.store();
        let claims = store.outputs().await?;
        for table in live.sinks.iter().filter_map(|sink| sink.table()).collect_vec() {
            let mut fellows =
                claims.iter().filter(|claim| claim.claim.table_name == table.name && claim.pipeline != live.plan.name);
            let other =
                fellows.next().map(|claim| claim.pipeline.clone()).or(store.other_writers(&table.name).await?.pop());
            if let Some(other) = other {
                return Err(Error::Refused(format!(
                    "each run rebuilds table `{}`, which `{other}` also writes\n  help: give each its own table, and join them in a view",
                    table.name
                )));
            }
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

        let aside = Aside::prepare(self, std::slice::from_ref(&live), "refresh", false).await?;
        aside.passes[0].read_all(position).await?;
        live.journal.doing("comparing");
        let (mut tx, request) =
            (store.begin().await?, RebuildRequest { purpose: Purpose::Reset, ..RebuildRequest::default() });
        store.advance(&mut tx, &checkpoints, position.filter(|_| live.scope.tenant.is_none()).or(after), None).await?;
        for pair in aside.tables.iter().sorted_by_key(|pair| &pair.live.name) {
            let written =
                compare(&mut tx, pair, &request).await.doing(|| format!("writing {}", pair.live.name))?.rows();
            for sink in live.sinks.iter().filter(|sink| sink.name() == pair.name) {
                store.set_rows_written(&mut tx, live.journal.id, &live.plan.outputs[sink.output].name, written).await?;
            }
        }
        self.promote_exports(&mut tx, std::slice::from_ref(&live), aside.id).await?;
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
        if !store.remove_rebuild(&mut tx, aside.id).await? {
            return Err(millrace_postgres::Error::Fenced.into());
        }
        fault::point("rebuild.before_commit").await?;
        tx.end("commit").await?;
        self.deliver_rebuilt(std::slice::from_ref(&live)).await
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
