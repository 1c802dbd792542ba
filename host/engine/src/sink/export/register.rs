//! Gives an output its folder or topic, and refuses to write where readers would count rows twice.

use std::sync::Arc;

use itertools::Itertools;
use millrace_postgres::{
    sql::TableName,
    store::{Registration, StoredOutput, Terms},
};

use super::Export;
use crate::{
    error::{Error, Result},
    plan::source_signature,
    sink::{
        protocol::OpenOutput,
        registration::{self, FilledSink, Request},
    },
};

/// No lock is held while the storage is asked, since that may be slow.
pub(in crate::sink) async fn register(
    request: &Request<'_>,
    index: usize,
    export: Arc<dyn Export>,
) -> Result<OpenOutput> {
    let store = &request.cx.store;
    let plan = request.plan;
    let name = &plan.outputs[index].name;
    let label = export.name();
    let filled = request.filled_for(index);
    let holds = |ours: &&StoredOutput| ours.registration.sink == label && ours.registration.terms != Terms::AwaitsReset;
    let is_former = |stored: &&StoredOutput| stored.registration.sink == label && request.is_former(stored);

    let all = store.outputs().list().await?;
    let ours = registration::of(&all, plan, index);
    if let Some(ours) = ours.filter(holds).filter(|_| filled != FilledSink::Replace) {
        registration::go_on(plan, index, ours)?;
        if filled == FilledSink::ReplacePart {
            export.check_ownership(ours.id).await?;
            export.check_separable(ours.id).await?;
        }
        return Ok(OpenOutput { index, id: ours.id, sink: export, adopted_at: ours.adopted_at });
    }

    let contents = export.contents(request.defined).await?;
    // What is not read is known to have rows only if the definition or a registration says so.
    let is_said = plan.definition_of(index).adopt || ours.is_some_and(|ours| ours.registration.sink == label);
    let has_rows =
        !contents.files.is_empty() || all.iter().any(|it| is_former(&it)) || is_said && !export.is_readable();
    if !(has_rows && matches!(filled, FilledSink::Refuse | FilledSink::ReplacePart)) {
        export.take_over().await?;
    }

    let mut tx = store.outputs().begin_registration(&[&TableName { schema: None, table: label.to_owned() }]).await?;
    let mut all = store.outputs().list_in(&mut tx).await?;
    // A checkpoint says nothing about another place, or about a folder that has lost its files.
    let is_void = |it: &mut StoredOutput| {
        let is_ours = it.pipeline == plan.name && it.name == *name;
        is_ours && (it.registration.sink != label || contents.is_blank && filled == FilledSink::Replace)
    };
    store.outputs().remove(&mut tx, &all.extract_if(.., is_void).map(|stored| stored.id).collect_vec()).await?;
    let (id, adopted_at) = match registration::of(&all, plan, index).filter(holds) {
        // Either this is a reset, or another run has registered it meanwhile.
        Some(ours) => (ours.id, ours.adopted_at),
        None => {
            let reads = Terms::Reads(source_signature(&plan.source));
            let (terms, adopted_at) = match filled {
                _ if !has_rows => (reads, None),
                FilledSink::Adopt => (reads, request.adoptable),
                FilledSink::Replace => (Terms::AwaitsReset, None),
                FilledSink::Refuse | FilledSink::ReplacePart => {
                    let (what, reset) = export.describe_contents();
                    return Err(Error::Refused(format!(
                        "{label} already has {what}, but output `{name}` has no checkpoint, so rows could be counted \
                         twice\n  help: `--reset` {reset}; `--adopt` goes on from the source's newest row"
                    )));
                }
            };
            let state_format = plan.storage(index).state_format().to_owned();
            let registration = Registration { sink: label.to_owned(), created: true, terms, state_format, key: None };
            let id = store.outputs().register(&mut tx, &plan.name, name, &registration).await?;
            store.outputs().set_adopted_at(&mut tx, id, adopted_at).await?;
            store.outputs().set_awaits_digests(&mut tx, id, adopted_at.is_some() && !plan.recomputes()).await?;
            // A former name of this output leaves it what is yet to be delivered, and loses its checkpoints.
            for former in all.iter().filter(is_former).collect_vec() {
                let is_alike = former.registration.state_format == registration.state_format;
                store.deliveries().inherit(&mut tx, former.id, id, is_alike).await?;
                store.outputs().remove(&mut tx, &[former.id]).await?;
            }
            (id, adopted_at)
        }
    };
    // A reset then also removes what a database that was restored from a backup has forgotten.
    store.export_files().add_found(&mut tx, id, &contents.files).await?;
    tx.commit().await?;
    Ok(OpenOutput { index, id, sink: export, adopted_at })
}
