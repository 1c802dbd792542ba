//! Metrics whose raw rows are no longer there: a reset must not lose them, and a comparison cannot judge them.

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::definition::Mode;
use millrace_postgres::{Horizon, sink::Extent, source::Tenant};

use super::{Aside, by_pipeline, writers};
use crate::{
    Engine, Error, Result,
    claim::{Sink, Target},
    error::show_tenant,
    pass::Pass,
};

/// Rows of one table that a rebuild could not make again.
struct Loss {
    why: String,
    /// The time from which the table could be rebuilt, if there is one.
    safe_from: Option<DateTime<Utc>>,
}

impl Engine {
    /// Refuses a reset that would lose history, and gives a range that would not, if there is one.
    pub(super) async fn check_history(&self, live: &[Pass]) -> Result<()> {
        let mut losses = Vec::new();
        for shards in by_pipeline(live) {
            losses.extend(self.departed_shards(shards).await?.into_iter().map(|shard| Loss {
                why: format!("the metrics count rows of shard `{shard}`, which is no longer listed; unless they have moved to other shards, list it as `retired`"),
                safe_from: None,
            }));
        }
        let outputs = writers(live).into_iter().unique_by(|(_, sink)| sink.id);
        let keeps_history = |pass: &Pass| !pass.plan.refreshes() || pass.plan.rebuilds_beside_history();
        for (pass, sink) in outputs.filter(|(pass, _)| keeps_history(pass)).collect_vec() {
            losses.extend(self.losses(live, pass, sink).await?);
        }
        let Some(first) = losses.first() else { return Ok(()) };
        let from =
            losses.iter().map(|loss| loss.safe_from).collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().max());
        let range =
            from.and_then(|from| aligned(live, from)).map(|from| format!("reset `--from {}`, or ", from.to_rfc3339()));
        Err(Error::Refused(format!(
            "a reset would lose history: {}\n  help: {}accept the loss with `--allow-loss`",
            first.why,
            range.unwrap_or_default()
        )))
    }

    async fn losses(&self, live: &[Pass], pass: &Pass, sink: &Sink) -> Result<Vec<Loss>> {
        let (plan, storage, table) = (&pass.plan, pass.plan.storage(sink.output), sink.label());
        let removed = self.note_purges(pass).await?;
        if plan.refreshes() && !removed.is_set() {
            return Ok(Vec::new());
        }
        let tenant_column = if self.has_mixed_files(pass, sink).await? { None } else { storage.tenant.clone() };
        let removed = if tenant_column.is_some() { removed } else { Horizon::for_all(removed.latest()) };
        let time = storage.time_of_rows();
        if time.is_none() && !removed.is_set() && !plan.outlives_period(sink.output) {
            return Ok(Vec::new());
        }
        let extent = pass.scope.extent(plan, sink.output);
        let unexpired = Extent { skipped: extent.expired.clone(), tenant_column: tenant_column.clone(), ..extent };
        let stored = match &sink.target {
            Target::Table(table) => {
                table.earliest(&mut *self.store().database().connection().await?, &unexpired).await?
            }
            Target::Export(export) => self.earliest_exported((sink, export), &unexpired, &removed).await?,
        };

        // Raw rows may have been removed by something else, which only their oldest can show.
        let fellows = writers(live).into_iter().filter(|(_, other)| other.name() == sink.name());
        let sources = fellows.map(|(pass, _)| &pass.plan.source).collect_vec();
        let (dated, mut raw) = (sources.iter().all(|source| source.definition.time.is_some()), Vec::new());
        for source in sources.iter().filter(|_| !stored.is_empty()).collect_vec() {
            raw.extend(source.earliest(pass.scope.tenant.as_ref().map(std::slice::from_ref)).await?);
        }
        let unread = raw.iter().filter(|(tenant, oldest)| Some(*oldest) < plan.source.horizon.of(tenant));
        let unread = unread.map(|(tenant, _)| tenant).collect_vec();
        let owner = |tenant: &Tenant| tenant.clone().filter(|_| tenant_column.is_some());
        let oldest = raw.iter().map(|(tenant, time)| (owner(tenant), *time)).into_grouping_map().min();

        let loss = |(tenant, since): (Tenant, Option<DateTime<Utc>>)| {
            let whose =
                tenant_column.as_ref().map_or(String::new(), |_| format!(" for tenant {}", show_tenant(&tenant)));
            if let Some(newest) = removed.of(&tenant).filter(|newest| since.is_none_or(|since| since <= *newest)) {
                let why = format!(
                    "{table} counts raw rows{whose} up to {} that a purge or retention has removed",
                    newest.to_rfc3339()
                );
                return Some(Loss { why, safe_from: time.map(|time| time.next(newest)) });
            }
            if plan.refreshes() {
                return None;
            }
            if plan.outlives_period(sink.output) && unread.iter().any(|other| owner(other) == tenant) {
                let why = format!("{table} may count raw rows{whose} that are older than the metrics period");
                return Some(Loss { why, safe_from: None });
            }
            let ((time, since), oldest) = (time.zip(since).filter(|_| dated)?, oldest.get(&tenant).copied());
            let left = oldest
                .map_or("no raw rows".to_owned(), |oldest| format!("raw rows only since {}", oldest.to_rfc3339()));
            oldest.is_none_or(|oldest| since < time.floor(oldest)).then(|| Loss {
                why: format!("{table} has rows{whose} since {}, but there are {left}", since.to_rfc3339()),
                safe_from: oldest.map(|oldest| time.next(oldest)),
            })
        };
        Ok(stored.into_iter().filter_map(loss).collect())
    }

    /// Refuses a rebuild that has not found the parent of a row which the live tables count.
    pub(super) async fn check_parents(&self, live: &Pass, aside: &Aside) -> Result<()> {
        let positions_move = live.plan.definition.source.mode == Mode::Updated;
        let Some(lost) = self.store().lost_parent(aside.id, positions_move).await? else { return Ok(()) };
        Err(Error::Refused(format!(
            "a rebuild would remove figures: rows that are counted find no row {} in {}\n  \
             help: put that row back, or let them go with `millrace run {} --reset`",
            lost.parent_key, lost.parent, live.plan.name
        )))
    }

    /// Leaves out of a comparison the rows that count raw rows which retention has removed or keeps from being read.
    pub(super) async fn skip_lost_history(&self, live: &[Pass], aside: &mut Aside) -> Result<()> {
        for shards in by_pipeline(live) {
            for shard in self.departed_shards(shards).await? {
                shards[0]
                    .journal
                    .warn(format!("shard `{shard}` is no longer listed, so rows that it still has will differ"));
            }
        }
        for pass in live {
            let (plan, removed) = (&pass.plan, self.note_purges(pass).await?);
            let (horizon, mut unread) = (&plan.source.horizon, Horizon::default());
            if horizon.is_set() {
                let oldest = plan.source.earliest(None).await?.into_iter();
                let behind = oldest.filter(|(tenant, oldest)| Some(*oldest) < horizon.of(tenant));
                unread.tenants.extend(behind.map(|(tenant, _)| (tenant.clone(), horizon.of(&tenant))));
            }
            for sink in &pass.sinks {
                let storage = plan.storage(sink.output);
                let lost = match &storage.time {
                    Some((_, time)) => (removed.map(|newest| time.next(newest)))
                        .zip(&plan.cutoffs.metrics.map(|cutoff| time.floor(cutoff)), Ord::max),
                    None => removed.zip(&unread, Ord::max),
                };
                if removed.is_set() || storage.time.is_none() && unread.is_set() {
                    pass.journal.warn(format!("rows of {} that count expired raw rows are not compared", sink.label()));
                }
                for pair in aside.tables.iter_mut().filter(|pair| pair.name == sink.name()) {
                    pair.extent.skipped =
                        pair.extent.skipped.zip(&plan.for_rows_of(storage, &lost, Horizon::latest), Ord::max);
                }
            }
        }
        Ok(())
    }
}

/// The first time from `from` on at which a bucket of every output begins, if all have buckets and it is near.
fn aligned(live: &[Pass], mut from: DateTime<Utc>) -> Option<DateTime<Utc>> {
    let times = writers(live).into_iter().map(|(pass, sink)| Some(pass.plan.storage(sink.output).time.as_ref()?.1));
    let times: Vec<_> = times.collect::<Option<_>>()?;
    for _ in 0..64 {
        let Some(time) = times.iter().find(|time| time.floor(from) != from) else { return Some(from) };
        from = time.next(from);
    }
    None
}
