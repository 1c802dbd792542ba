//! What a source that is split over several databases needs beyond a checkpoint for each.

use std::time::Duration;

use itertools::Itertools;
use millrace_model::{
    Place, Problem,
    definition::{Mode, Pipeline, Shard},
};
use millrace_postgres::{
    Database,
    source::{Source, Tenant},
};
use tokio::{sync::SemaphorePermit, time::sleep};

use crate::{
    Engine, Error, Journal, Result,
    error::Remedy,
    pass::{Pass, SourceState},
    plan::Plan,
};

/// The part of a pipeline that one run is to bring up to date.
#[derive(Clone, Debug, Default)]
pub struct Share {
    /// Empty if the source has no shards.
    pub shard: String,
    /// Default: all.
    pub tenants: Option<Vec<Tenant>>,
}

impl Engine {
    /// Read-only connections to one shard of a pipeline's source.
    pub async fn shard_database(&self, pipeline: &str, shard: &Shard) -> Result<Database> {
        let key = if shard.name.is_empty() { "database" } else { "shards" };
        self.source_database(shard.url.as_ref(), &Place::pipeline(pipeline).at("source").at(key)).await
    }

    /// Returns once every shard answers, however long that takes. A rebuild without one would drop its rows.
    pub(crate) async fn wait_for_shards(&self, definition: &Pipeline, journal: &Journal) -> Result<()> {
        for shard in definition.source.shards().iter().filter(|_| definition.source.is_sharded()) {
            let mut told = false;
            loop {
                let answer =
                    async { Ok::<_, Error>(self.shard_database(&journal.pipeline, shard).await?.ping().await?) };
                match answer.await {
                    Ok(_) => break,
                    Err(error) if error.remedy() != Remedy::Retry => return Err(error),
                    Err(error) if !std::mem::replace(&mut told, true) => {
                        journal.warn(format!("waiting for shard `{}`: {error}", shard.name));
                    }
                    Err(_) => {}
                }
                journal.doing("waiting for a shard");
                sleep(Duration::from_millis(500)).await;
            }
        }
        Ok(())
    }

    /// Bounds how many shards are read at once, and so the memory that they take.
    pub(crate) async fn turn_to_read(&self, plan: &Plan) -> Option<SemaphorePermit<'_>> {
        if plan.definition.source.is_sharded() { self.0.shard_turns.acquire().await.ok() } else { None }
    }

    /// Learns which database a shard is. Refuses one that is or was read under another name, since its rows would
    /// count twice or be passed over.
    pub(crate) async fn recognise(
        &self,
        (name, shard): (&str, &Shard),
        source: &Source,
        state: &mut SourceState,
        journal: &Journal,
    ) -> Result<()> {
        if state.database.is_some() && !source.definition.is_sharded() {
            return Ok(());
        }
        let (found, label) = (source.database().identity().await.ok(), source.database().label());
        let listed = source.definition.shards();
        let url = |shard: &Shard| self.expand(shard.url.as_ref()?, &Place::default()).ok();
        if let Some(twin) = listed.iter().find(|other| other.name != shard.name && url(other) == url(shard)) {
            return Err(Error::Refused(format!(
                "{label} is shard `{}` too, so its rows would count twice\n  help: check the shards' variables",
                twin.name
            )));
        }
        if found.is_none() || found == state.database {
            return Ok(());
        }
        let known = std::mem::replace(&mut state.database, found);
        let states: Vec<(String, SourceState)> = self.store().source_states(name).await?;
        let mut same = states.iter().filter(|(_, theirs)| theirs.database == state.database).map(|(other, _)| other);
        // A new shard may be a physical copy of a listed one, and then cannot be told from it.
        let former = same.find(|other| known.is_some() || listed.iter().all(|shard| shard.name != **other));
        if let Some(former) = former {
            return Err(Error::Refused(format!(
                "{label} was read before as shard `{former}`, and as shard `{}` its rows would count twice or be missed\n  \
                 help: list it in `shards` with `name = \"{former}\"`, or rebuild with `millrace run {name} --reset`",
                shard.name
            )));
        }
        if known.is_some() {
            journal.warn(format!(
                "shard `{}` is now another database, {label}, and is read on from its checkpoint; unless that has the \
                 same rows at the same cursors, reset",
                shard.name
            ));
        }
        Ok(())
    }

    /// Refuses an output that would begin without the rows of a shard that runs leave alone.
    pub(crate) async fn check_none_retired(&self, pass: &Pass) -> Result<()> {
        let Some(retired) = pass.plan.definition.source.shards().into_iter().find(|shard| shard.retired) else {
            return Ok(());
        };
        let checkpoints = self.store().checkpoints(&pass.output_ids(), None).await?;
        let new = pass.sinks.iter().find(|sink| checkpoints.iter().all(|checkpoint| checkpoint.output_id != sink.id));
        new.map_or(Ok(()), |sink| {
            Err(Error::Refused(format!(
                "{} would lack the rows of the retired shard `{}`\n  help: fill it with `millrace run {} --reset`",
                sink.label(),
                retired.name,
                pass.plan.name
            )))
        })
    }

    /// The shards whose rows the metrics count although the definition no longer lists them. Those whose database
    /// is listed under another name are left out where everything is rebuilt, as that needs no checkpoint.
    pub(crate) async fn departed_shards(&self, passes: &[Pass]) -> Result<Vec<String>> {
        let (store, plan) = (self.store(), &passes[0].plan);
        let mut checkpoints = store.checkpoints(&passes[0].output_ids(), None).await?;
        checkpoints.retain(|c| c.position.is_some() && passes.iter().all(|pass| pass.plan.shard != c.shard));
        let mut departed = checkpoints.into_iter().map(|checkpoint| checkpoint.shard).unique().collect_vec();
        for pass in passes.iter().filter(|pass| pass.scope.is_whole() && !departed.is_empty()).collect_vec() {
            let database = pass.plan.source.database().identity().await.ok();
            let states: Vec<(String, SourceState)> = store.source_states(&plan.name).await?;
            let is_new = states.iter().all(|(name, state)| *name != pass.plan.shard || state.database.is_none());
            let same = states.iter().filter(|(_, state)| is_new && database.is_some() && state.database == database);
            same.for_each(|(former, _)| departed.retain(|name| name != former));
        }
        Ok(departed)
    }
}

pub(crate) fn shard_named(definition: &Pipeline, name: &str) -> Result<Shard> {
    let found = definition.source.shards().into_iter().find(|shard| shard.name == name);
    found.ok_or_else(|| Error::NotFound(format!("the source has no shard `{name}`")))
}

impl Plan {
    /// What a pipeline cannot do because its shards are read apart.
    pub(crate) fn check_shards(&self, problems: &mut Vec<Problem>) {
        if !self.definition.source.is_sharded() {
            return;
        }
        if self.refreshes() && self.definition.source.mode != Mode::Changes {
            let place = Place::pipeline(&self.name).at("source").at("shards");
            problems.push(place.problem("each run would rebuild the tables from one shard alone").help(
                "mirror the shards into one table, keyed by the rows' identity, and roll that up in a pipeline `after` this",
            ));
        }
        for (output, _) in self.stored().filter(|(_, it)| it.ordered && self.definition.source.mode != Mode::Updated) {
            let problem = self.place(output).problem("`first` and `last` need rows in order, but shards have none");
            problems.push(problem.help("use `min` or `max`, or roll the column up with `last(COLUMN by TIME)`"));
        }
    }

    /// Warns of each output in which a row that moves would count twice, and of an identity that cannot follow one.
    pub(crate) fn shard_warnings(&self) -> Vec<Problem> {
        let source = &self.definition.source;
        let exposed = source.is_sharded() && source.mode == Mode::Append && !source.follows_moves();
        let warn = |(output, _): (usize, _)| {
            let name = &self.outputs[output].name;
            let problem = format!("a row that moves to another shard would count twice in output `{name}`");
            self.place(output)
                .problem(problem)
                .help("if rows can move, name columns that are unique across all shards in `source.identity`")
        };
        let local = source.cursor.iter().filter(|cursor| source.follows_moves() && source.identity.contains(cursor));
        let local = local.map(|cursor| {
            let problem = format!("rows of two shards with the same `{cursor}` would be taken for one, and a row that moves gets a new one");
            let place = Place::pipeline(&self.name).at("source").at("identity");
            place.problem(problem).help("name columns that are unique across all shards, and stay as they are")
        });
        self.stored().filter(|(_, storage)| exposed && !storage.is_idempotent()).map(warn).chain(local).collect()
    }
}
