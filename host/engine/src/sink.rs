//! The seam at which an output's rows leave: for a table, a folder or a topic.

mod export;
mod folder;
mod ordered;
mod protocol;
mod registration;
mod table;
mod topic;

use std::sync::Arc;

use export::Export;
use itertools::Itertools;
use millrace_model::Tenant;
use millrace_postgres::{
    Horizon,
    sink::Table,
    source::{Position, Source},
    store::{StoredOutput, Terms},
};
pub(crate) use ordered::OrderedSink;
pub(crate) use protocol::{Commit, OpenOutput, Replacement, Sink};
pub(crate) use registration::FilledSink;
pub(crate) use table::TableSink;
pub(crate) use topic::producer;

use crate::{
    context::Context,
    error::{Error, Result},
    findings::Findings,
    plan::{Form, PipelineShard, Plan, source_signature},
    request::CheckOptions,
    run_log::RunLog,
};

/// Connects to nothing yet. Gives `None` for a table, which cannot be opened before it is registered.
fn open_export(cx: &Context, plan: &Plan, output: usize) -> Result<Option<Arc<dyn Export>>> {
    let Some(export) = &plan.storage(output).export else { return Ok(None) };
    let base = export::Base::new(cx, plan, output, export);
    Ok(Some(match &export.form {
        Form::Files(layout) => Arc::new(folder::FolderSink::open(base, layout)?),
        Form::Messages(layout) => Arc::new(topic::TopicSink::open(base, layout)?),
    }))
}

/// Creates what is missing, and registers each output as a writer of its sink.
///
/// `adoptable` is the position that a filled sink is taken to cover, if it is adopted.
pub(crate) async fn register(
    cx: &Context,
    plan: &Plan,
    wanted: &[usize],
    filled: FilledSink,
    adoptable: Option<Position>,
) -> Result<Vec<OpenOutput>> {
    let defined = cx.store.pipelines().list().await?;
    let request = registration::Request { cx, plan, defined: &defined, filled, adoptable };
    let mut outputs = Vec::new();
    for &output in wanted {
        if let Some(export) = open_export(cx, plan, output)? {
            outputs.push(export::register(&request, output, export).await?);
        }
    }
    outputs.extend(table::register(&request, wanted).await?);
    outputs.sort_by_key(|output| output.index);
    Ok(outputs)
}

/// The outputs as they are registered, for a comparison that must change nothing. Says which cannot be compared.
pub(crate) async fn registered(cx: &Context, plan: &Plan, log: &RunLog) -> Result<Vec<OpenOutput>> {
    let all = cx.store.outputs().list().await?;
    let mut outputs = Vec::new();
    for index in plan.stored().map(|(output, _)| output).collect_vec() {
        let name = &plan.outputs[index].name;
        let sink: Option<Arc<dyn protocol::Sink>> = match open_export(cx, plan, index)? {
            Some(export) if !export.is_readable() => {
                log.warn(format!("{} is not read back, so output `{name}` is not compared", export.name()));
                continue;
            }
            Some(export) => Some(export),
            None => table::as_it_is(cx, plan, index).await?,
        };
        let stored =
            registration::of(&all, plan, index).filter(|it| it.registration.reads(&source_signature(&plan.source)));
        let Some((stored, sink)) = stored.zip(sink).filter(|(stored, sink)| stored.registration.sink == sink.name())
        else {
            return Err(Error::Refused(format!(
                "output `{name}` has nothing to compare with\n  help: run pipeline `{}` first",
                plan.name
            )));
        };
        sink.check_ownership(stored.id).await?;
        outputs.push(OpenOutput { index, id: stored.id, sink, adopted_at: stored.adopted_at });
    }
    Ok(outputs)
}

/// One registered output with its table as it is, unless that is missing.
pub(crate) async fn open_table(
    cx: &Context,
    plan: &Plan,
    index: usize,
    stored: &StoredOutput,
) -> Result<Option<(OpenOutput, Table)>> {
    let Some(sink) = table::as_it_is(cx, plan, index).await? else { return Ok(None) };
    let output = OpenOutput { index, id: stored.id, sink, adopted_at: stored.adopted_at };
    let table = output.sink.ordered_table().or(output.sink.table().map(Arc::as_ref)).cloned();
    Ok(table.map(|table| (output, table)))
}

/// Whether a reset of a part of each output would be let go on from its checkpoints.
pub(crate) async fn can_go_on(cx: &Context, plan: &Plan, outputs: &[OpenOutput]) -> Result<bool> {
    let all = cx.store.outputs().list().await?;
    let goes_on = |output: &OpenOutput| {
        let stored =
            registration::of(&all, plan, output.index).filter(|it| it.registration.terms != Terms::AwaitsReset);
        stored.is_some_and(|stored| registration::obstacle(plan, output.index, stored).is_none())
    };
    Ok(outputs.iter().all(goes_on))
}

/// How a pipeline's outputs stand, as far as that is known without a plan.
pub(crate) struct Readiness {
    /// How many have a sink.
    pub outputs: usize,
    /// The ids of those whose registration holds.
    pub ids: Vec<i64>,
    /// Whether that is all of them, and none has anything to deliver.
    pub is_ready: bool,
}

pub(crate) async fn readiness(cx: &Context, at: &PipelineShard, source: &Source) -> Result<Readiness> {
    let mut own = cx.store.outputs().list().await?;
    own.retain(|stored| stored.pipeline == at.pipeline);
    let signature = source_signature(source);
    let targets =
        at.definition.outputs.iter().filter_map(|(name, output)| Some((name, output.target()?))).collect_vec();
    let holding = own.iter().filter(|stored| {
        let is_defined = targets.iter().any(|(name, target)| stored.name == **name && stored.is_on(target));
        is_defined && stored.table_exists && stored.registration.reads(&signature)
    });
    let holding = holding.collect_vec();
    let ids = holding.iter().map(|stored| stored.id).collect_vec();
    let exports = own.iter().filter(|stored| stored.is_export).map(|stored| stored.id).collect_vec();
    let is_ready = ids.len() == targets.len()
        && (exports.is_empty() || !cx.store.deliveries().has_undelivered(&exports).await?)
        && !cx.store.outputs().has_changed_groups(&holding).await?;
    Ok(Readiness { outputs: targets.len(), ids, is_ready })
}

/// Adds what `check` has to say about each sink. Changes nothing.
pub(crate) async fn check(cx: &Context, plan: &Plan, options: CheckOptions, findings: &mut Findings) -> Result<()> {
    let all = if cx.store.schema().is_current().await? { cx.store.outputs().list().await? } else { Vec::new() };
    for (output, storage) in plan.stored().collect_vec() {
        let stored = registration::of(&all, plan, output);
        let name = match &storage.export {
            Some(export) => {
                let is_new = stored.is_none_or(|stored| stored.registration.sink != export.label);
                // Opening a folder would create it.
                let open = || match &export.form {
                    Form::Files(layout) if folder::is_missing(cx, layout, &plan.place(output))? => Ok(None),
                    _ => open_export(cx, plan, output),
                };
                export::check(plan, output, open(), is_new, findings).await?;
                Some(export.label.clone())
            }
            None => table::check(cx, plan, output, &all, findings).await?,
        };
        let stored = stored.filter(|stored| !options.before_reset && Some(&stored.registration.sink) == name.as_ref());
        findings.errors.extend(stored.and_then(|stored| registration::obstacle(plan, output, stored)));
    }
    Ok(())
}

/// Forgets the sent rows that are no longer read. A folder is stale once it has `expired` a row's present version and
/// keeps an earlier one.
pub(crate) async fn expire_sent(
    cx: &Context,
    plan: &Plan,
    output: usize,
    unread: &Horizon,
    expired: &Horizon,
) -> Result<()> {
    const UNCOVERED: &str = "retention has removed the latest version of a backdated row, and left an earlier one";
    let all = cx.store.outputs().list().await?;
    let stored = registration::of(&all, plan, output).filter(|_| plan.records_sent_rows(output) && unread.is_set());
    let Some(stored) = stored else { return Ok(()) };
    let mut tx = cx.store.begin().await?;
    let tenants = cx.store.ledger().expire_sent(&mut tx, stored.id, unread, expired).await?;
    if !tenants.is_empty() && plan.keeps_versions(output) {
        cx.store.checkpoints().mark_unrepaired(&mut tx, stored.id, &tenants, UNCOVERED).await?;
    }
    Ok(tx.commit().await?)
}

/// Has an export remove what it holds behind a horizon, unless in a `dry_run`. Gives each tenant's rows there.
pub(crate) async fn expire(
    cx: &Context,
    plan: &Plan,
    output: usize,
    horizon: &Horizon,
    dry_run: bool,
    log: &RunLog,
) -> Result<Vec<(Tenant, i64)>> {
    let Some(export) = open_export(cx, plan, output)? else { return Ok(Vec::new()) };
    let all = cx.store.outputs().list().await?;
    // Files that were laid out otherwise may reach past the cutoff.
    let is_alike = |it: &&StoredOutput| {
        it.registration.sink == export.name() && it.registration.state_format == plan.storage(output).state_format()
    };
    match registration::of(&all, plan, output).filter(is_alike) {
        Some(stored) => export.expire(stored.id, horizon, dry_run, log).await,
        None => Ok(Vec::new()),
    }
}
