//! The tables in which a recompute gathers its rows.
//!
//! A folder or a topic holds those rows back itself. To be compared it gets two tables: its files are read back into
//! one, and the recompute writes the other.

use std::sync::Arc;

use itertools::Itertools;
use millrace_postgres::{
    Transaction,
    sink::{Extent, Fit, Shape, Table},
    source::Position,
    sql::TableName,
    store::StoredRebuild,
};

use crate::{
    error::{Error, Result},
    fingerprint::fingerprint,
    load::RunContext,
    request::{Purpose, RebuildRequest},
    sink::{OpenOutput, TableSink},
};

pub(super) struct ShadowTables {
    /// Also the generation of their checkpoints.
    pub id: i64,
    /// For each live context, one that writes these tables.
    pub shadows: Vec<RunContext>,
    pub pairs: Vec<TablePair>,
    /// Whether they have rows of an interrupted reset.
    pub is_resumed: bool,
}

/// A live table and its shadow, each with every column that any output writes.
pub(super) struct TablePair {
    /// That of the sink. `live` may stand in for a folder, or keep the input of an ordered step.
    pub name: String,
    pub live: Table,
    pub shadow: Table,
    pub extent: Extent,
}

/// Every output with its context; once for each shard.
pub(super) fn writers(contexts: &[RunContext]) -> Vec<(&RunContext, &OpenOutput)> {
    contexts.iter().flat_map(|context| context.outputs.iter().map(move |output| (context, output))).collect()
}

impl ShadowTables {
    /// A reset goes on from an interrupted one that would give the same rows.
    pub async fn prepare(live: &[RunContext], request: &RebuildRequest) -> Result<Self> {
        let purpose = request.purpose;
        let store = &live[0].cx.store;
        let names = live.iter().map(|live| live.plan.name.clone()).dedup().collect_vec();
        let fingerprint = fingerprint_of(live, request);
        let mut earlier = store.rebuilds().list().await?;
        earlier.retain(|it| it.kind == purpose.run_kind() && it.pipelines.iter().any(|name| names.contains(name)));
        let may_resume = purpose == Purpose::Reset && live.iter().all(|live| !live.plan.recomputes());
        let resumed = match earlier.iter().position(|rebuild| may_resume && rebuild.fingerprint == fingerprint) {
            Some(index) if !is_outdated(live, earlier[index].id).await? => Some(earlier.remove(index)),
            _ => None,
        };

        let mut tx = store.begin().await?;
        for rebuild in earlier {
            store.rebuilds().remove(&mut tx, rebuild.id).await?;
        }
        let tables =
            writers(live).into_iter().filter_map(|(_, output)| output.sink.table().map(|_| output.sink.name()));
        let tables = tables.unique().collect_vec();
        let is_resumed = resumed.is_some();
        let rebuild = match resumed {
            Some(rebuild) => rebuild,
            None => {
                let region = serde_json::json!(request.region);
                let rebuild = store.rebuilds().add(&mut tx, purpose.run_kind(), &names, &region, &fingerprint).await?;
                for (number, name) in tables.iter().enumerate() {
                    let own = writers(live).into_iter().filter(|(_, output)| output.sink.name() == *name);
                    let shapes = own.map(|(live, output)| &live.plan.storage(output.index).shape).collect_vec();
                    Shape::create_shadow(&shapes, &mut tx, &rebuild.table(number)).await?;
                }
                rebuild
            }
        };

        let mut prepared = Self { id: rebuild.id, shadows: Vec::new(), pairs: Vec::new(), is_resumed };
        for live in live {
            let mut outputs = Vec::new();
            for output in &live.outputs {
                let shadow = match output.sink.table() {
                    Some(table) => {
                        let number = tables.iter().position(|name| *name == output.sink.name()).expect("listed above");
                        Some(prepared.pair_table(&mut tx, live, output, table, rebuild.table(number)).await?)
                    }
                    None if purpose.writes() => None,
                    None => Some(prepared.pair_export(&mut tx, live, output, &rebuild).await?),
                };
                let sink = shadow.map(|table| Arc::new(TableSink::new(&live.cx, table)) as _);
                outputs.push(OpenOutput { sink: sink.unwrap_or_else(|| output.sink.clone()), ..output.clone() });
            }
            prepared.shadows.push(RunContext { outputs, generation: Some(rebuild.id), ..live.clone() });
        }
        tx.commit().await?;
        Ok(prepared)
    }

    /// Fills the tables that stand in for exports. The live runs must be fenced.
    pub async fn read_back(&self, live: &[RunContext]) -> Result<()> {
        for (live, output) in writers(live).into_iter().unique_by(|(_, output)| output.id).collect_vec() {
            let pair = self.pairs.iter().find(|pair| pair.name == output.sink.name()).expect("each has a pair");
            output.sink.read_back(output.id, &pair.live, &pair.extent, &live.log).await?;
        }
        Ok(())
    }

    /// Gives the shadow as one output writes it.
    async fn pair_table(
        &mut self,
        tx: &mut Transaction,
        live: &RunContext,
        output: &OpenOutput,
        table: &Table,
        name: TableName,
    ) -> Result<Table> {
        let storage = live.plan.storage(output.index);
        let shape = Shape { name, ..storage.shape.clone() };
        let Some(Fit::Fits(shadow)) = shape.fit(tx, &live.plan.place(output.index), &mut Vec::new()).await? else {
            let name = &table.name;
            return Err(Error::Refused(format!("the outputs that write `{name}` disagree about its key or types")));
        };
        match self.pairs.iter_mut().find(|pair| pair.name == output.sink.name()) {
            Some(pair) if pair.extent.region != live.region => {
                let name = &table.name;
                return Err(Error::Refused(format!(
                    "the outputs that write `{name}` have different buckets\n  help: leave out the range"
                )));
            }
            Some(pair) => {
                pair.extent.expired = pair.extent.expired.zip(&live.plan.expired_buckets(storage), Ord::min);
                pair.live = pair.live.merged_with(table);
                pair.shadow = pair.shadow.merged_with(&shadow);
            }
            None => self.pairs.push(TablePair {
                name: output.sink.name().to_owned(),
                live: table.clone(),
                shadow: shadow.clone(),
                extent: live.plan.extent(output.index, &live.region),
            }),
        }
        Ok(shadow.refusing_like(table))
    }

    async fn pair_export(
        &mut self,
        tx: &mut Transaction,
        live: &RunContext,
        output: &OpenOutput,
        rebuild: &StoredRebuild,
    ) -> Result<Table> {
        if let Some(pair) = self.pairs.iter().find(|pair| pair.name == output.sink.name()) {
            return Ok(pair.shadow.clone());
        }
        let mut tables = Vec::new();
        for side in ["_read", "_rebuilt"] {
            let mut name = rebuild.table(self.pairs.len());
            name.table.push_str(side);
            let shape = Shape { name, ..live.plan.storage(output.index).shape.clone() };
            shape.create(tx).await?;
            let mut problems = Vec::new();
            match shape.fit(tx, &live.plan.place(output.index), &mut problems).await? {
                Some(Fit::Fits(table)) => tables.push(table),
                _ => return Err(Error::Definition(problems)),
            }
        }
        let (read, shadow) = tables.into_iter().collect_tuple().expect("one for each side");
        let extent = live.plan.extent(output.index, &live.region);
        self.pairs.push(TablePair { name: output.sink.name().to_owned(), live: read, shadow: shadow.clone(), extent });
        Ok(shadow)
    }
}

/// Covers everything that decides the rows.
fn fingerprint_of(live: &[RunContext], request: &RebuildRequest) -> String {
    let logic = writers(live).into_iter().map(|(RunContext { plan, .. }, output)| {
        let types = output.sink.columns().iter().map(|column| column.ty.sql()).collect_vec();
        let defined = (&plan.definition.source, &plan.definition.outputs, plan.definition.on_error);
        let periods =
            (plan.definition.retention.as_ref().map(|r| r.metrics), plan.cutoffs.periods.iter().collect_vec());
        (output.id, output.sink.name(), types, defined, periods, plan.made_with(output.index, None))
    });
    let whole = fingerprint(&(&request.region, logic.collect_vec()));
    // One that stays at the live checkpoints cannot go on from one that has passed them.
    if request.moves_checkpoints() || request.region.is_ranged() { whole } else { format!("{whole} in place") }
}

/// Whether, since an interrupted reset read a source, that has gone back or something has made its rows stale.
async fn is_outdated(live: &[RunContext], rebuild: i64) -> Result<bool> {
    for live in live {
        let store = &live.cx.store;
        let source = &live.plan.source;
        let checkpoints = store.checkpoints().of_shard(&live.output_ids(), &live.plan.shard, Some(rebuild)).await?;
        let made =
            store.checkpoints().provenance(&checkpoints.iter().map(|checkpoint| checkpoint.id).collect_vec()).await?;
        if made.iter().any(|made| !made.stale.is_empty()) {
            return Ok(true);
        }
        let Some(cursor) = &source.cursor else { continue };
        let Some(reached) = checkpoints.iter().filter_map(|checkpoint| checkpoint.position).max() else { continue };
        let before = Position(reached.0.saturating_sub(1));
        if source.probe(cursor, Some(before), source.indexed_tenants().await?.as_deref()).await?.newest.is_none() {
            return Ok(true);
        }
    }
    Ok(false)
}
