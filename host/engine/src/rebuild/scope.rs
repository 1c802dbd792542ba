//! Which outputs and columns a rebuild covers.

use itertools::Itertools;
use millrace_postgres::store::StoredPipeline;

use crate::{
    error::{Error, Result},
    history::{Replaced, note_purges},
    load::RunContext,
    plan::Storage,
    request::RebuildRequest,
};

/// Refuses a name that no pipeline has.
pub(super) fn keep_those_with_outputs(pipelines: &mut Vec<StoredPipeline>, outputs: &[String]) -> Result<()> {
    let stored = pipelines.iter().flat_map(|it| &it.definition.outputs).filter(|(_, output)| output.target().is_some());
    let names = stored.map(|(name, _)| name.as_str()).collect_vec();
    if let Some(unknown) = outputs.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(Error::no_such("output", unknown, names));
    }
    pipelines.retain(|it| outputs.is_empty() || outputs.iter().any(|name| it.definition.outputs.contains_key(name)));
    Ok(())
}

/// Leaves alone the pipelines that a tenant is no part of. If that is all of them, they stay and are refused.
pub(super) fn keep_those_with_tenants(pipelines: &mut Vec<StoredPipeline>, request: &RebuildRequest) {
    let has_tenants = |pipeline: &StoredPipeline| pipeline.definition.source.tenant.is_some();
    if request.region.tenant.is_some() && pipelines.iter().any(has_tenants) {
        pipelines.retain(has_tenants);
    }
}

/// The request as it is carried out. Where there is no history to keep, that is an ordinary reset, which can also
/// change a key.
pub(super) async fn settle(all: &[&RunContext], request: &RebuildRequest) -> Result<RebuildRequest> {
    let mut has_history = false;
    for live in all.iter().filter(|_| request.keep_history).collect_vec() {
        let store = &live.cx.store;
        note_purges(live, Replaced::Refuse).await?;
        let mut own = store.outputs().list().await?;
        own.retain(|stored| stored.pipeline == live.plan.name);
        let checkpoints = store.checkpoints().of(&own.iter().map(|stored| stored.id).collect_vec(), None).await?;
        has_history |= store.history().removals(&live.plan.name).await?.is_set()
            || checkpoints.iter().any(|checkpoint| checkpoint.digested.as_deref() == Some(""))
            || live.plan.source.horizon.is_set()
            || live.plan.definition.source.deletes.is_some();
        for stored in &own {
            has_history |= !store.history().seals(stored.id).await?.is_empty();
        }
    }
    Ok(RebuildRequest { keep_history: has_history, ..request.clone() })
}

/// For each context, the outputs that were named or have a column that was, and all others that write the same tables.
pub(super) fn choose_outputs(all: &[&RunContext], request: &RebuildRequest) -> Result<Vec<Vec<usize>>> {
    let has_column =
        |storage: &Storage| storage.output_shape().columns.iter().any(|it| request.columns.contains(&it.field.name));
    let mut sinks = Vec::new();
    for RunContext { plan, .. } in all {
        for (output, storage) in plan.stored() {
            let name = &plan.outputs[output].name;
            let is_named = request.outputs.is_empty() || request.outputs.contains(name);
            if !is_named || !request.columns.is_empty() && !has_column(storage) {
                continue;
            }
            let is_key = |column: &usize| request.columns.contains(&storage.shape.columns[*column].field.name);
            let finds_rows = storage.export.is_none()
                && storage.ordered_step.is_none()
                && storage.shape.key.as_ref().is_some_and(|key| !key.iter().any(is_key));
            if !request.columns.is_empty() && !finds_rows {
                return Err(Error::Refused(format!(
                    "a column can be rebuilt on its own only in a table that has a key without it, unlike output `{name}`\n  \
                     help: choose among the outputs with `--output`, or rebuild whole rows"
                )));
            }
            sinks.push(&storage.shape.name);
        }
    }
    let chosen = |live: &&RunContext| {
        live.plan
            .stored()
            .filter(|(_, storage)| sinks.contains(&&storage.shape.name))
            .map(|(output, _)| output)
            .collect()
    };
    Ok(all.iter().map(chosen).collect())
}
