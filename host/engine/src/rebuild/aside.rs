//! The tables in which a rebuild gathers its rows.

use std::sync::Arc;

use itertools::Itertools;
use millrace_model::Place;
use millrace_postgres::{
    sink::{Extent, Fit, Shape, Table},
    source::Position,
    store::RunKind,
};

use super::{read_back::stand_in, table_writers, writers};
use crate::{
    Engine, Error, Result,
    claim::{Sink, Target},
    fingerprint,
    pass::Pass,
};

pub(super) struct Aside {
    pub id: i64,
    /// For each live pass, one that writes aside.
    pub passes: Vec<Pass>,
    pub tables: Vec<TablePair>,
}

/// A live table and its rebuilt twin, each with every column that any output writes.
pub(super) struct TablePair {
    /// That of `live`, or of the folder that it stands in for.
    pub name: String,
    pub live: Table,
    pub rebuilt: Table,
    pub extent: Extent,
}

impl Aside {
    /// A reset goes on from an interrupted one that would give the same rows. The caller must hold
    /// locks that keep other rebuilds of this `kind` from the pipelines.
    pub async fn prepare(engine: &Engine, live: &[Pass], kind: RunKind) -> Result<Self> {
        let (store, scope) = (engine.store(), &live[0].scope);
        let names: Vec<String> = live.iter().map(|pass| pass.plan.name.clone()).dedup().collect();
        let writers = || writers(live).into_iter();
        let logic = writers().map(|(pass, sink)| {
            let (plan, types) = (&pass.plan, sink.targets().iter().map(|column| column.ty.sql()).collect_vec());
            let defined = (&plan.definition.source, &plan.definition.outputs, plan.definition.on_error);
            let periods =
                (plan.definition.retention.as_ref().map(|r| r.metrics), plan.cutoffs.periods.iter().collect_vec());
            (sink.id, sink.name(), types, defined, periods, plan.made_with(sink.output, None))
        });
        let fingerprint = fingerprint(&(scope, logic.collect_vec()));
        let resume = kind == RunKind::Reset && live.iter().all(|pass| !pass.plan.refreshes());

        let mut earlier = store.rebuilds().await?;
        earlier.retain(|rebuild| rebuild.kind == kind && rebuild.pipelines.iter().any(|name| names.contains(name)));
        let resumed = match earlier.iter().position(|rebuild| resume && rebuild.fingerprint == fingerprint) {
            Some(index) if !is_outdated(live, earlier[index].id).await? => Some(earlier.remove(index)),
            _ => None,
        };
        let mut tx = store.begin().await?;
        for rebuild in earlier {
            store.remove_rebuild(&mut tx, rebuild.id).await?;
        }
        let table_names: Vec<&String> =
            table_writers(live).into_iter().map(|(.., table)| &table.name).unique().collect();
        let rebuild = match resumed {
            Some(rebuild) => rebuild,
            None => {
                let rebuild = store.add_rebuild(&mut tx, kind, &names, &serde_json::json!(scope), &fingerprint).await?;
                for (number, name) in table_names.iter().enumerate() {
                    let shapes = writers()
                        .filter(|(_, sink)| sink.name() == **name)
                        .map(|(pass, sink)| &pass.plan.storage(sink.output).shape);
                    Shape::create_aside(&shapes.collect_vec(), &mut tx, &rebuild.table(number)).await?;
                }
                rebuild
            }
        };

        let (mut passes, mut tables): (Vec<Pass>, Vec<TablePair>) = Default::default();
        let compares = matches!(kind, RunKind::Verify | RunKind::Diff);
        let mut folders = Vec::new();
        for pass in live {
            let mut sinks = Vec::new();
            for sink in &pass.sinks {
                let Some(own) = sink.table() else {
                    sinks.push(if compares {
                        stand_in(&mut tx, &rebuild, (pass, sink), &mut folders).await?
                    } else {
                        sink.clone()
                    });
                    continue;
                };
                let storage = pass.plan.storage(sink.output);
                let number = table_names.iter().position(|name| **name == own.name).expect("listed above");
                let (shape, mut problems) =
                    (Shape { name: rebuild.table(number), ..storage.shape.clone() }, Vec::new());
                let Some(Fit::Fits(table)) =
                    shape.fit(&mut tx, &Place::pipeline(&pass.plan.name), &mut problems).await?
                else {
                    return Err(Error::Refused(format!(
                        "the outputs that write `{}` disagree about its key or types",
                        own.name
                    )));
                };
                match tables.get_mut(number) {
                    Some(pair) => {
                        pair.extent.expired = pair.extent.expired.zip(&pass.plan.expired_buckets(storage), Ord::min);
                        (pair.live, pair.rebuilt) = (pair.live.merged_with(own), pair.rebuilt.merged_with(&table))
                    }
                    None => tables.push(TablePair {
                        name: own.name.clone(),
                        live: (**own).clone(),
                        rebuilt: table.clone(),
                        extent: scope.extent(&pass.plan, sink.output),
                    }),
                }
                sinks.push(Sink { target: Target::Table(Arc::new(table.refusing_like(own))), ..sink.clone() });
            }
            passes.push(Pass { sinks, generation: Some(rebuild.id), ..pass.clone() });
        }
        tx.end("commit").await?;
        tables.extend(folders);
        if !compares {
            add_gone_columns(engine, &mut tables).await?;
        }
        Ok(Self { id: rebuild.id, passes, tables })
    }
}

/// Whether, since an interrupted rebuild read a source, that has gone back or something has made its rows stale.
async fn is_outdated(live: &[Pass], rebuild: i64) -> Result<bool> {
    for pass in live {
        let (source, checkpoints) = (
            &pass.plan.source,
            pass.engine.store().shard_checkpoints(&pass.output_ids(), &pass.plan.shard, Some(rebuild)).await?,
        );
        let made =
            pass.engine.store().made_with(&checkpoints.iter().map(|checkpoint| checkpoint.id).collect_vec()).await?;
        if made.iter().any(|(_, _, stale)| !stale.is_empty()) {
            return Ok(true);
        }
        let Some(cursor) = &source.cursor else { continue };
        let Some(reached) = checkpoints.iter().filter_map(|checkpoint| checkpoint.position).max() else { continue };
        let (before, indexed) = (Position(reached.0.saturating_sub(1)), source.indexed_tenants().await?);
        if source.probe(cursor, Some(before), indexed.as_deref()).await?.newest.is_none() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// In a transaction of its own for each, since adding a column keeps readers out until the commit.
async fn add_gone_columns(engine: &Engine, tables: &mut [TablePair]) -> Result<()> {
    for TablePair { live, extent, .. } in tables {
        if let Some(name) = extent.gone.as_ref().filter(|name| !live.all_columns.contains(name)) {
            let mut tx = engine.store().begin().await?;
            live.add_gone_column(&mut tx, name).await?;
            tx.end("commit").await?;
            live.all_columns.push(name.clone());
        }
    }
    Ok(())
}

impl Engine {
    /// Drops a pipeline's interrupted reset with its tables, so that the next one starts afresh.
    pub async fn drop_reset(&self, pipeline: &str) -> Result<()> {
        let (store, name) = (self.store(), pipeline.to_owned());
        let reset = store.rebuilds().await?.into_iter().find(|rebuild| rebuild.is_reset_of(&name));
        let reset = reset.ok_or_else(|| Error::NotFound(format!("pipeline `{name}` has no interrupted reset")))?;
        let mut locks = store.locks().await?;
        if !locks.try_rebuild(&reset.pipelines).await? {
            return Err(Error::Refused(format!(
                "pipeline `{name}` is being rebuilt\n  help: stop that with `millrace abort {name}`"
            )));
        }
        let mut tx = store.begin().await?;
        store.remove_rebuild(&mut tx, reset.id).await?;
        tx.end("commit").await?;
        Ok(locks.release().await?)
    }

    /// Removes what failed comparisons, refreshes and removed pipelines left behind. Interrupted resets stay, so that they can go on.
    pub async fn sweep_rebuilds(&self) -> Result<()> {
        self.release_slots().await?;
        let store = self.store();
        let defined = store.pipelines().await?;
        for rebuild in store.rebuilds().await? {
            let pointless = rebuild.pipelines.iter().any(|name| defined.iter().all(|pipeline| pipeline.name != *name));
            let mut locks = store.locks().await?;
            let is_left = match rebuild.kind {
                RunKind::Reset if !pointless => false,
                RunKind::Incremental => locks.try_run(&rebuild.pipelines).await?,
                _ => locks.try_rebuild(&rebuild.pipelines).await?,
            };
            if is_left {
                let mut tx = store.begin().await?;
                store.remove_rebuild(&mut tx, rebuild.id).await?;
                tx.end("commit").await?;
            }
            locks.release().await?;
        }
        Ok(())
    }
}
