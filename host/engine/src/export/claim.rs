//! Gives an output its folder or topic, and refuses to write where readers would count rows twice.

use std::sync::Arc;

use itertools::Itertools;
use millrace_connectors::folder::{ExportFolder, OWNER_FILE};
use millrace_postgres::store::{Claim, StoredOutput, StoredPipeline};

use super::{Export, Outlet};
use crate::{
    Engine, Error, Result,
    claim::{AWAITS_RESET, Sink, Taking, Target, go_on, is_defined},
    plan::{Plan, basis},
};

impl Engine {
    /// As [`Self::claim`], for one export. No lock is held while its storage is asked, since that may be slow.
    pub(crate) async fn claim_export(
        &self,
        (plan, output): (&Plan, usize),
        taking: Taking,
        defined: &[StoredPipeline],
    ) -> Result<Sink> {
        let (store, name, export) = (self.store(), &plan.outputs[output].name, self.open_export(plan, output)?);
        let (export, label) = (Arc::new(export), plan.definition.outputs[name].target().unwrap_or_default());
        let sink = |id, adopted_at| Sink { output, id, target: Target::Export(export.clone()), adopted_at };
        let is_ours = |claim: &StoredOutput| claim.pipeline == plan.name && claim.name == *name;
        let holds = |claim: &&StoredOutput| {
            is_ours(claim) && claim.claim.table_name == label && claim.claim.basis != AWAITS_RESET
        };
        let is_former = |claim: &&StoredOutput| claim.claim.table_name == label && !is_defined(claim, defined);

        let claims = store.outputs().await?;
        if let Some(ours) = claims.iter().find(holds).filter(|_| taking != Taking::Replace) {
            go_on(plan, output, ours)?;
            let sink = sink(ours.id, ours.adopted_at);
            if taking == Taking::Mend {
                self.check_folder(&sink).await?;
                self.check_separable(&sink).await?;
            }
            return Ok(sink);
        }

        let refuses = matches!(taking, Taking::Refuse | Taking::Mend);
        let mut filled = claims.iter().any(|claim| is_former(&claim));
        let (mut found, mut lost) = (Vec::new(), false);
        match &export.outlet {
            Outlet::Folder(_, folder) => {
                let owner = self.check_vacant(&export, folder, defined).await?;
                found = folder.published().await.map_err(|error| export.failed(error))?;
                (filled, lost) = (filled || !found.is_empty(), owner.is_none() && found.is_empty());
                if owner.as_ref() != Some(&export.owner) && !(filled && refuses) {
                    folder.set_owner(&export.owner).await.map_err(|error| export.failed(error))?;
                }
            }
            // A topic is not read, so it is known to have messages only if the definition or a claim says so.
            Outlet::Topic(..) => {
                let awaited = claims.iter().any(|claim| is_ours(claim) && claim.claim.table_name == label);
                filled |= awaited || plan.definition.outputs[name].adopt;
            }
        }

        let mut tx = store.begin_setup().await?;
        let mut claims = store.outputs_in(&mut tx).await?;
        // A checkpoint says nothing about another place, or about a folder that has lost its files.
        let void = |claim: &mut StoredOutput| {
            is_ours(claim) && (claim.claim.table_name != label || lost && taking == Taking::Replace)
        };
        store.remove_outputs(&mut tx, &claims.extract_if(.., void).map(|claim| claim.id).collect_vec()).await?;
        let (id, adopted_at) = match claims.iter().find(holds) {
            // Either this is a reset, or another run has made the claim meanwhile.
            Some(ours) => (ours.id, ours.adopted_at),
            None => {
                let (basis, adopted_at) = match taking {
                    _ if !filled => (basis(&plan.source), None),
                    Taking::Refuse | Taking::Mend => return Err(refusal(name, &export)),
                    Taking::Adopt(position) => (basis(&plan.source), position),
                    Taking::Replace => (AWAITS_RESET.to_owned(), None),
                };
                let state_format = plan.storage(output).state_format().to_owned();
                let claim = Claim { table_name: label.clone(), created: true, basis, state_format, key: None };
                let id = store.put_claim(&mut tx, &plan.name, name, &claim).await?;
                store.set_adopted_at(&mut tx, id, adopted_at).await?;
                // A former name of this output leaves it what is yet to be delivered, and loses its checkpoints.
                for former in claims.iter().filter(is_former).collect_vec() {
                    let alike = former.claim.state_format == claim.state_format;
                    store.inherit_exports(&mut tx, (former.id, id), alike).await?;
                    store.remove_outputs(&mut tx, &[former.id]).await?;
                }
                (id, adopted_at)
            }
        };
        // A reset then also removes what a database that was restored from a backup has forgotten.
        store.add_found_files(&mut tx, id, &found).await?;
        tx.end("commit").await?;
        Ok(sink(id, adopted_at))
    }

    /// Refuses a folder that another output may still write. Gives the output that it last belonged to.
    async fn check_vacant(
        &self,
        export: &Export,
        folder: &ExportFolder,
        defined: &[StoredPipeline],
    ) -> Result<Option<String>> {
        let owner = folder.owner().await.map_err(|error| export.failed(error))?;
        let Some(other) = owner.as_ref().filter(|owner| **owner != export.owner) else { return Ok(owner) };
        let has_files = |pipeline: &str, output: &str| {
            let mut named = defined.iter().filter(|it| it.name == pipeline);
            named.any(|it| it.definition.outputs.get(output).is_some_and(|output| output.files.is_some()))
        };
        match other.split('/').collect_tuple() {
            Some((project, pipeline, output)) if project == self.store().project() && !has_files(pipeline, output) => {
                Ok(owner)
            }
            _ => Err(Error::Refused(format!(
                "{} belongs to output `{}`\n  help: give each output a folder of its own; if that one no longer \
                 writes there, delete `{OWNER_FILE}` in the folder",
                export.plan.label,
                other.escape_debug()
            ))),
        }
    }

    /// Refuses a folder that is no longer the one which a sink has been writing.
    pub(crate) async fn check_folder(&self, sink: &Sink) -> Result<()> {
        let Some(export @ Export { outlet: Outlet::Folder(_, folder), .. }) = sink.export() else { return Ok(()) };
        let (label, failed) = (&export.plan.label, |error| export.failed(error));
        match folder.owner().await.map_err(failed)? {
            Some(owner) if owner == export.owner => Ok(()),
            Some(other) => Err(Error::Refused(format!(
                "{label} has been taken over by output `{}`\n  help: give each output a folder of its own",
                other.escape_debug()
            ))),
            None if self.store().count_files(sink.id).await?.0 > 0
                && folder.published().await.map_err(failed)?.is_empty() =>
            {
                Err(Error::Refused(format!(
                    "{label} has none of the files that were written to it\n  help: every node must see the same \
                     folder, so mount it; if the files are gone, `--reset` writes them again"
                )))
            }
            None => folder.set_owner(&export.owner).await.map_err(failed),
        }
    }

    /// Refuses to replace a part of a folder that has files of which it is not known what they hold.
    pub(crate) async fn check_separable(&self, sink: &Sink) -> Result<()> {
        match self.store().count_files(sink.id).await? {
            (_, 0) => Ok(()),
            (_, found) => Err(Error::Refused(format!(
                "{} has {found} adopted file(s), which may hold any tenant and time\n  help: reset all of it",
                sink.name()
            ))),
        }
    }
}

fn refusal(output: &str, export: &Export) -> Error {
    let (what, reset) = match export.outlet {
        Outlet::Folder(..) => ("files", "replaces them"),
        Outlet::Topic(..) => ("messages", "sends all rows again, marked as a reset"),
    };
    Error::Refused(format!(
        "{} already has {what}, but output `{output}` has no checkpoint, so rows could be counted twice\n  \
         help: `--reset` {reset}; `--adopt` goes on from the source's newest row",
        export.plan.label
    ))
}
