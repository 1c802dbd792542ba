//! A replication slot's life: made by the first run, never trusted blindly, and dropped with its pipeline.

use std::time::Duration;

use itertools::Itertools;
use millrace_model::{Place, Problem, Template, definition::Pipeline};
use millrace_postgres::{
    Database,
    source::{Layout, Log, Position, Slot, SlotState, Source, Traces},
    store::{Checkpoint, StoredSlot},
};
use serde::{Deserialize, Serialize};

use crate::{
    change::UpdateStrategy,
    context::Context,
    error::{Error, Result},
    fault,
    fingerprint::fingerprint,
    load::RunContext,
    plan::{PipelineShard, Plan},
    waiting::within,
};

/// How long dropping a slot may hold up a change of definitions. It is tried again later.
const DROP_PATIENCE: Duration = Duration::from_secs(15);
/// How long a source that is down may hold up a look at its slot.
const LOOK_PATIENCE: Duration = Duration::from_secs(3);

/// The slot of one shard of a pipeline.
pub(super) struct Slots {
    pub cx: Context,
    pub at: PipelineShard,
}

/// A slot, set against the live checkpoints.
pub(super) struct SlotHealth {
    slot: Option<StoredSlot>,
    pub state: Option<SlotState>,
    pub checkpoints: Vec<Checkpoint>,
    /// Of those that have a position.
    pub lowest: Option<Position>,
    /// Whether the slot works, whatever the checkpoints.
    is_usable: bool,
    /// Why the checkpoints cannot go on.
    pub fault: Option<String>,
}

/// A pipeline's replication slot, as it was last seen. It is stored as JSON.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SlotStatus {
    /// Empty if the source has no shards.
    pub shard: String,
    pub name: String,
    /// How much log the source's server keeps for it.
    pub held_bytes: i64,
    /// How much more may be written before the server gives it up, if there is a limit.
    pub spare_bytes: Option<i64>,
    /// Why the pipeline cannot go on without a reset, or why the slot could not be looked at.
    pub problem: Option<String>,
}

impl SlotHealth {
    /// Whether the log shows all that has happened to a table which now has this layout.
    pub fn follows(&self, layout: &Layout) -> bool {
        self.slot.as_ref().and_then(|slot| slot.layout.as_ref()).is_some_and(|earlier| layout.follows(earlier))
    }
}

impl Slots {
    pub async fn log<'a>(&self, source: &'a Source) -> Result<Log<'a>> {
        Ok(source.log(slot_name(&self.cx, &self.at.pipeline, &self.at.shard.name, source.database()).await?)?)
    }

    pub async fn checked_log<'a>(&self, plan: &'a Plan) -> Result<Log<'a>> {
        let log = self.log(&plan.source).await?;
        let mut problems = Vec::new();
        check_capture(plan, &log, &mut problems).await?;
        Error::unless_empty(problems).map(|()| log)
    }

    pub async fn health(&self, log: &Log<'_>) -> Result<SlotHealth> {
        let name = &log.slot.name;
        // The slot before the checkpoints, which it follows; the end of the log after them, since they follow that.
        let state = log.slot.state().await?;
        let slot = self.cx.store.slots().list().await?.into_iter().find(|slot| slot.name == *name);
        let checkpoints = self.checkpoints().await?;
        let positions = || checkpoints.iter().filter_map(|checkpoint| checkpoint.position);
        let lowest = positions().min();
        let highest = positions().max();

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
        let is_usable = broken.is_none();
        let fault = match broken {
            _ if lowest.is_none() => None,
            _ if lowest == Some(Position::BEFORE_ANY_LOG) => {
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
        Ok(SlotHealth { slot, state, checkpoints, lowest, is_usable, fault })
    }

    /// The live checkpoints of the outputs that the pipeline has now.
    pub async fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        let store = &self.cx.store;
        let name = &self.at.pipeline;
        let pipeline = store.pipelines().get(name).await?;
        let is_defined = |output| pipeline.iter().any(|stored| stored.definition.outputs.contains_key(output));
        let registered = store.outputs().list().await?;
        let own = registered.iter().filter(|it| it.pipeline == *name && it.table_exists && is_defined(&it.name));
        Ok(store.checkpoints().of_shard(&own.map(|stored| stored.id).collect_vec(), &self.at.shard.name, None).await?)
    }

    /// Makes the slot if there is none that works. Unless all tables are `replaced`, refuses to lose changes by that.
    pub async fn ready(&self, live: &RunContext, log: &Log<'_>, replaced: bool) -> Result<StoredSlot> {
        let store = &self.cx.store;
        let SlotHealth { slot, checkpoints, is_usable, fault, .. } = self.health(log).await?;
        if let Some(fault) = fault.filter(|_| !replaced) {
            return Err(Error::refusing(missed(&live.plan, &fault)));
        }
        if let Some(slot) = slot.filter(|_| is_usable) {
            return Ok(slot);
        }
        let mut slot = StoredSlot {
            name: log.slot.name.clone(),
            pipeline: self.at.pipeline.clone(),
            shard: self.at.shard.name.clone(),
            database: self.at.shard.url.clone().map(|url| url.0),
            layout: None,
        };
        store.checkpoints().strand(&checkpoints.iter().map(|checkpoint| checkpoint.id).collect_vec()).await?;
        store.slots().put(&slot).await?;
        live.log.doing("creating a replication slot, which waits for the source's open transactions");
        log.create().await?;
        fault::point("changes.slot_created").await?;
        slot.layout = Some(log.layout().await?);
        store.slots().put(&slot).await?;
        Ok(slot)
    }

    pub async fn record_status(&self) -> Result<()> {
        let PipelineShard { pipeline, shard, .. } = &self.at;
        let look = async {
            let source = self.at.describe(&self.cx).await?;
            let log = self.log(&source).await?;
            let SlotHealth { state, fault, .. } = self.health(&log).await?;
            Ok::<_, Error>((state.is_some() || fault.is_some()).then(|| SlotStatus {
                shard: shard.name.clone(),
                name: log.slot.name.clone(),
                held_bytes: state.map_or(0, |state| state.held_bytes),
                spare_bytes: state.and_then(|state| state.spare_bytes),
                problem: fault.map(|it| format!("{it}; `millrace run {pipeline} --reset` copies the table again")),
            }))
        };
        let status = within(LOOK_PATIENCE, "its database", look).await.unwrap_or_else(|error| {
            let problem = Some(format!("the replication slot cannot be looked at: {error}"));
            Some(SlotStatus { shard: shard.name.clone(), problem, ..SlotStatus::default() })
        });
        Ok(self.cx.store.sources().put_slot_status(pipeline, &shard.name, status.as_ref()).await?)
    }
}

/// The same for as long as both databases are, so a copy of either never takes the original's slot.
async fn slot_name(cx: &Context, pipeline: &str, shard: &str, source: &Database) -> Result<String> {
    let metrics = cx.store.database().identity().await?;
    let digest = fingerprint(&(metrics, cx.store.project(), pipeline, shard, source.identity().await?));
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
    Ok(format!("millrace_{}_{digest}", pipeline.chars().take(32).map(plain).collect::<String>()))
}

/// Drops the slots that no pipeline in force reads any longer. One that cannot be dropped now stays on record, with a
/// warning, for the next call.
pub(crate) async fn release_slots(cx: &Context) -> Result<()> {
    let slots = cx.store.slots().list().await?;
    let pipelines = if slots.is_empty() { Vec::new() } else { cx.store.pipelines().list().await? };
    for slot in slots {
        let owner = pipelines.iter().find(|pipeline| pipeline.name == slot.pipeline).map(|it| &it.definition);
        let owner = owner.filter(|definition| definition.source.capabilities().names_deleted_rows());
        let released = tokio::time::timeout(DROP_PATIENCE, release(cx, &slot, owner)).await;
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

async fn release(cx: &Context, slot: &StoredSlot, owner: Option<&Pipeline>) -> Result<()> {
    let StoredSlot { name, pipeline, shard, .. } = slot;
    let place = Place::pipeline(pipeline).at("source").at("database");
    let recorded = slot.database.clone().map(Template);
    let mut shards = owner.into_iter().flat_map(|owner| owner.source.shards());
    if let Some(url) = shards.find(|listed| listed.name == *shard && !listed.retired).map(|listed| listed.url) {
        if url == recorded {
            return Ok(());
        }
        // The same database may go by a new URL.
        if slot_name(cx, pipeline, shard, &cx.databases.source(url.as_ref(), &place).await?).await? == *name {
            return Ok(cx.store.slots().put(&StoredSlot { database: url.map(|url| url.0), ..slot.clone() }).await?);
        }
    }
    let database = cx.databases.source(recorded.as_ref(), &place).await?;
    if slot_name(cx, pipeline, shard, &database).await? != *name {
        tracing::warn!("replication slot `{name}` was made for or in another database, and is left as it is");
    } else if !Slot::new(&database, name.clone()).remove().await? {
        tracing::warn!("publication `{name}` is left for its owner to drop");
    }
    Ok(cx.store.slots().forget(name).await?)
}

/// Adds whatever keeps a pipeline from capturing changes.
pub(super) async fn check_capture(plan: &Plan, log: &Log<'_>, problems: &mut Vec<Problem>) -> Result<Traces> {
    let place = Place::pipeline(&plan.name).at("source");
    let before = problems.len();
    let traces = log.check(&place, problems).await?;
    let has_mirrors = plan.stored().any(|(output, _)| plan.strategy(output) == UpdateStrategy::ByKey);
    if has_mirrors && !traces.identity && problems.len() == before {
        let problem = place.at("identity").problem(format!(
            "the log of {} does not give `{}` for a row that was deleted",
            plan.source.label,
            plan.source.identity.join("`, `")
        ));
        let help = "identify rows by columns of the replica identity that are neither computed, generated nor arrays";
        problems.push(problem.help(help));
    }
    for (output, storage) in plan.tables().duplicates_by(|(_, storage)| storage.shape.name.to_string()) {
        let problem = format!("two outputs write {}, and each would remove the other's rows", storage.shape.name);
        let help = "give each its own table, and join them in a view";
        problems.push(plan.place(output).at("table").problem(problem).help(help));
    }
    Ok(traces)
}

pub(super) fn missed(plan: &Plan, fault: &str) -> Problem {
    let problem = format!("changes to {} may have been missed: {fault}", plan.source.label);
    let help = format!("copy the table again with `millrace run {} --reset`", plan.name);
    Place::pipeline(&plan.name).at("source").problem(problem).help(help)
}
