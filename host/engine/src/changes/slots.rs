//! A replication slot's life: made by the first run, never trusted blindly, and dropped with its pipeline.

use std::time::Duration;

use itertools::Itertools;
use millrace_model::{
    Place, Problem, Template,
    definition::{Mode, Pipeline, Shard},
};
use millrace_postgres::{
    Database,
    source::{Log, Position, Slot, SlotState, Source, Traces},
    store::{Checkpoint, StoredSlot},
};

use super::Upkeep;
use crate::{Engine, Error, Result, fault, fingerprint, pass::Pass, plan::Plan, shards::shard_named};

/// How long dropping a slot may hold up a change of definitions. It is tried again later.
const PATIENCE: Duration = Duration::from_secs(15);

/// A pipeline's slot, set against its live checkpoints.
#[derive(Default)]
pub(super) struct Standing {
    pub slot: Option<StoredSlot>,
    pub state: Option<SlotState>,
    pub checkpoints: Vec<Checkpoint>,
    /// Of those that have a position.
    pub lowest: Option<Position>,
    /// Whether the slot works, whatever the checkpoints.
    usable: bool,
    /// Why the checkpoints cannot go on.
    pub fault: Option<String>,
}

impl Plan {
    /// The pipeline and the shard, which have one slot.
    pub(super) fn reader(&self) -> (&str, &str) {
        (&self.name, &self.shard)
    }
}

impl Engine {
    /// The same for as long as both databases are, so a copy of either never takes the original's slot.
    async fn slot_name(&self, (pipeline, shard): (&str, &str), source: &Database) -> Result<String> {
        let (metrics, project) = (self.store().database().identity().await?, self.store().project());
        let digest = fingerprint(&(metrics, project, pipeline, shard, source.identity().await?));
        let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
        Ok(format!("millrace_{}_{digest}", pipeline.chars().take(32).map(plain).collect::<String>()))
    }

    pub(super) async fn log<'a>(&self, reader: (&str, &str), source: &'a Source) -> Result<Log<'a>> {
        Ok(source.log(self.slot_name(reader, source.database()).await?)?)
    }

    pub(super) async fn checked_log<'a>(&self, plan: &'a Plan) -> Result<Log<'a>> {
        let (log, mut problems) = (self.log(plan.reader(), &plan.source).await?, Vec::new());
        check(plan, &log, &mut problems).await?;
        Error::unless_empty(problems).map(|()| log)
    }

    pub(super) async fn standing(&self, reader: (&str, &str), log: &Log<'_>) -> Result<Standing> {
        let (store, name) = (self.store(), &log.slot.name);
        // The slot before the checkpoints, which it follows; the end of the log after them, since they follow that.
        let state = log.slot.state().await?;
        let slot = store.slots().await?.into_iter().find(|slot| slot.name == *name);
        let checkpoints = self.defined_checkpoints(reader).await?;
        let positions = || checkpoints.iter().filter_map(|checkpoint| checkpoint.position);
        let (lowest, highest) = (positions().min(), positions().max());

        let layout = slot.as_ref().and_then(|slot| slot.layout.as_ref());
        let broken = match state.zip(layout) {
            None => Some(format!("replication slot `{name}` is gone, as after a failover, a restore or an upgrade")),
            Some((state, _)) if state.lost => {
                Some(format!("the server has removed log that replication slot `{name}` needed"))
            }
            Some((_, layout)) if layout.publication.is_none() || log.publication().await? != layout.publication => {
                Some(format!("publication `{name}` was changed or dropped, or its table was replaced"))
            }
            Some(_) => None,
        };
        let usable = broken.is_none();
        let fault = match broken {
            _ if lowest.is_none() => None,
            _ if lowest == Some(Position(0)) => {
                Some("its slot was given up, and no reset has finished since".to_owned())
            }
            Some(broken) => Some(broken),
            None if state.and_then(|state| state.confirmed) > lowest => Some(format!(
                "replication slot `{name}` has moved past a checkpoint, as after a restore of the metrics database"
            )),
            None if highest > state.map(|state| state.flushed)
                && highest > log.slot.state().await?.map(|s| s.flushed) =>
            {
                Some("the source's log ends before a checkpoint, as after a restore".to_owned())
            }
            None => None,
        };
        Ok(Standing { slot, state, checkpoints, lowest, usable, fault })
    }

    /// A shard's live checkpoints, of the outputs that the pipeline has now.
    pub(super) async fn defined_checkpoints(&self, (pipeline, shard): (&str, &str)) -> Result<Vec<Checkpoint>> {
        let store = self.store();
        let (definition, claims) = (store.pipeline(pipeline).await?, store.outputs().await?);
        let is_defined = |output| definition.iter().any(|stored| stored.definition.outputs.contains_key(output));
        let own =
            claims.iter().filter(|claim| claim.pipeline == pipeline && claim.table_exists && is_defined(&claim.name));
        let checkpoints = store.shard_checkpoints(&own.map(|claim| claim.id).collect_vec(), shard, None).await?;
        Ok(checkpoints)
    }

    /// Makes the slot if there is none that works. Unless all tables are `replaced`, refuses to lose changes by that.
    pub(super) async fn ready_slot(&self, live: &Pass, log: &Log<'_>, replaced: bool) -> Result<StoredSlot> {
        let (store, plan) = (self.store(), &live.plan);
        let Standing { slot, checkpoints, usable, fault, .. } = self.standing(plan.reader(), log).await?;
        if let Some(fault) = fault.filter(|_| !replaced) {
            let Problem { message, help, .. } = missed(plan, &fault);
            return Err(Error::Refused(format!("{message}\n  help: {}", help.unwrap_or_default())));
        }
        if let Some(slot) = slot.filter(|_| usable) {
            return Ok(slot);
        }
        let database = shard_named(&plan.definition, &plan.shard)?.url.map(|url| url.0);
        let mut slot = StoredSlot {
            name: log.slot.name.clone(),
            pipeline: plan.name.clone(),
            shard: plan.shard.clone(),
            database,
            layout: None,
        };
        store.strand_checkpoints(&checkpoints.iter().map(|checkpoint| checkpoint.id).collect_vec()).await?;
        store.put_slot(&slot).await?;
        live.journal.doing("creating a replication slot, which waits for the source's open transactions");
        log.create().await?;
        fault::point("changes.slot_created").await?;
        slot.layout = Some(log.layout().await?);
        store.put_slot(&slot).await?;
        Ok(slot)
    }

    /// Drops the slots that no pipeline in force reads any longer. One that cannot be dropped now stays on record,
    /// with a warning, for the next call.
    pub(crate) async fn release_slots(&self) -> Result<()> {
        let slots = self.store().slots().await?;
        let pipelines = if slots.is_empty() { Vec::new() } else { self.store().pipelines().await? };
        for slot in slots {
            let owner = pipelines.iter().find(|pipeline| pipeline.name == slot.pipeline).map(|it| &it.definition);
            let owner = owner.filter(|definition| definition.source.mode == Mode::Changes);
            let released = tokio::time::timeout(PATIENCE, self.release_slot(&slot, owner)).await;
            if let Err(error) = released.unwrap_or_else(|_| Err(Error::Host("it is in use".to_owned()))) {
                tracing::warn!(
                    "replication slot `{0}` may still hold back its source's log: {error}\n  help: the next `apply` \
                     tries again; if that database is gone, delete from millrace.slots where name = '{0}'",
                    slot.name
                );
            }
        }
        Ok(())
    }

    async fn release_slot(&self, slot: &StoredSlot, owner: Option<&Pipeline>) -> Result<()> {
        let (store, place) = (self.store(), Place::pipeline(&slot.pipeline).at("source").at("database"));
        let (recorded, reader) = (slot.database.clone().map(Template), (&*slot.pipeline, &*slot.shard));
        let shard = owner.and_then(|owner| shard_named(owner, &slot.shard).ok()).filter(|shard| !shard.retired);
        if let Some(Shard { url, .. }) = shard {
            if url == recorded {
                return Ok(());
            }
            // The same database may go by a new URL.
            if self.slot_name(reader, &self.source_database(url.as_ref(), &place).await?).await? == slot.name {
                return Ok(store.put_slot(&StoredSlot { database: url.map(|url| url.0), ..slot.clone() }).await?);
            }
        }
        let (database, name) = (self.source_database(recorded.as_ref(), &place).await?, &slot.name);
        if self.slot_name(reader, &database).await? != *name {
            tracing::warn!("replication slot `{name}` was made for or in another database, and is left as it is");
        } else if !Slot::new(&database, name.clone()).remove().await? {
            tracing::warn!("publication `{name}` is left for its owner to drop");
        }
        Ok(store.forget_slot(name).await?)
    }
}

/// Adds whatever keeps a pipeline from capturing changes.
pub(super) async fn check(plan: &Plan, log: &Log<'_>, problems: &mut Vec<Problem>) -> Result<Traces> {
    let (place, before) = (Place::pipeline(&plan.name).at("source"), problems.len());
    let traces = log.check(&place, problems).await?;
    let mirrors = plan.stored().any(|(output, _)| Upkeep::of(plan, output) == Upkeep::ByRow);
    if mirrors && !traces.identity && problems.len() == before {
        let problem = place.at("identity").problem(format!(
            "the log of {} does not give `{}` for a row that was deleted",
            plan.source.label,
            plan.source.identity.join("`, `")
        ));
        problems.push(
            problem.help(
                "identify rows by columns of the replica identity that are neither computed, generated nor arrays",
            ),
        );
    }
    for (output, storage) in plan.tables().duplicates_by(|(_, storage)| storage.shape.name.to_string()) {
        let problem = plan
            .place(output)
            .at("table")
            .problem(format!("two outputs write {}, and each would remove the other's rows", storage.shape.name));
        problems.push(problem.help("give each its own table, and join them in a view"));
    }
    Ok(traces)
}

pub(super) fn missed(plan: &Plan, fault: &str) -> Problem {
    let problem = Place::pipeline(&plan.name)
        .at("source")
        .problem(format!("changes to {} may have been missed: {fault}", plan.source.label));
    problem.help(format!("copy the table again with `millrace run {} --reset`", plan.name))
}
