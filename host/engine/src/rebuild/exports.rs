//! What a rebuild means for folders and topics: it takes the place of their rows, or is compared with a folder's.

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_postgres::{Horizon, Session, sink::Extent, source::Tenant, store::Run};

use super::TableDifference;
use crate::{
    Engine, Error, Result,
    claim::{Sink, Target},
    export::{Export, Outlet},
    pass::Pass,
    plan::{Form, basis},
};

/// Every export that is rebuilt, with its pass.
pub(super) fn exports(passes: &[Pass]) -> Vec<(&Pass, &Sink, &Export)> {
    let all = super::writers(passes).into_iter();
    all.filter_map(|(pass, sink)| Some((pass, sink, sink.export()?))).collect()
}

/// Refuses a comparison that could find nothing, because all that it covered were topics.
pub(super) fn compared(runs: &[Run], tables: Vec<TableDifference>) -> Result<Vec<TableDifference>> {
    if runs.is_empty() || !tables.is_empty() {
        return Ok(tables);
    }
    Err(Error::Refused(format!(
        "a topic is not read back, and `{}` writes nothing else to compare\n  help: feed a table or a folder with the \
         same steps",
        runs.iter().map(|run| &run.pipeline).unique().join("`, `")
    )))
}

impl Engine {
    /// The folders that outputs already have, for a rebuild that only compares. Says that topics are left out.
    pub(super) async fn claimed_folders(&self, pass: &Pass) -> Result<Vec<Sink>> {
        let (plan, mut sinks) = (&pass.plan, Vec::new());
        for (output, export) in plan.exports().collect_vec() {
            let name = &plan.outputs[output].name;
            if let Form::Messages(_) = export.form {
                pass.journal.warn(format!("{} is not read back, so output `{name}` is not compared", export.label));
                continue;
            }
            let Some(claim) = self.store().outputs().await?.into_iter().find(|it| {
                (&it.pipeline, &it.name, &it.claim.table_name) == (&plan.name, name, &export.label)
                    && it.claim.basis == basis(&plan.source)
            }) else {
                return Err(Error::Refused(format!(
                    "output `{name}` has nothing to compare with\n  help: run pipeline `{}` first",
                    plan.name
                )));
            };
            let target = Target::Export(self.open_export(plan, output)?.into());
            let sink = Sink { output, id: claim.id, target, adopted_at: claim.adopted_at };
            self.check_folder(&sink).await?;
            sinks.push(sink);
        }
        Ok(sinks)
    }

    /// Makes a rebuild's files and messages due for delivery, and the files that they replace due for removal.
    pub(super) async fn promote_exports(
        &self,
        tx: &mut Session,
        live: &[Pass],
        rebuild: i64,
    ) -> Result<Vec<TableDifference>> {
        let (store, mut differences) = (self.store(), Vec::new());
        // In one order, since each takes a lock. Shards share their outputs.
        for (pass, sink, export) in
            exports(live).into_iter().unique_by(|(_, sink, _)| sink.id).sorted_by_key(|(_, sink, _)| sink.id)
        {
            let (added, removed) = match &export.outlet {
                Outlet::Folder(..) => {
                    if !pass.scope.is_whole() {
                        self.check_separable(sink).await?;
                    }
                    store.take_delivery_turn(tx, sink.id).await?;
                    store.promote_files(tx, (sink.id, rebuild), &pass.scope.extent(&pass.plan, sink.output)).await?
                }
                Outlet::Topic(layout, _) => {
                    let scope = serde_json::json!(pass.scope);
                    (store.promote_parcels(tx, (sink.id, rebuild), &scope, &layout.notice()).await?, 0)
                }
            };
            differences.push(TableDifference { table: sink.name().to_owned(), added, removed, ..Default::default() });
        }
        Ok(differences)
    }

    /// Delivers a rebuild that has been promoted. Trying the run again would rebuild for nothing, so no failure passes.
    pub(super) async fn deliver_rebuilt(&self, live: &[Pass]) -> Result<()> {
        let mut failures = Vec::new();
        for (pass, sink, _) in exports(live) {
            pass.journal.doing("delivering");
            failures.extend(self.resume_export(sink, Some(&pass.journal)).await.err());
        }
        if failures.is_empty() {
            return Ok(());
        }
        let failures = failures.iter().join("\n");
        Err(Error::Host(format!("{failures}\n  help: the rebuilt rows are committed, and the next run delivers them")))
    }

    /// Whether a folder has files that were not split by tenant as its output now splits them.
    pub(super) async fn has_mixed_files(&self, pass: &Pass, sink: &Sink) -> Result<bool> {
        let Some(Export { outlet: Outlet::Folder(..), .. }) = sink.export() else { return Ok(false) };
        let (claims, layout) = (self.store().outputs().await?, pass.plan.storage(sink.output).state_format());
        let relaid = claims.iter().any(|claim| claim.id == sink.id && claim.claim.state_format != layout);
        Ok(relaid || self.store().count_files(sink.id).await?.1 > 0)
    }

    /// Each tenant whose exported rows a reset would replace, with their earliest time if that is known.
    pub(super) async fn earliest_exported(
        &self,
        (sink, export): (&Sink, &Export),
        extent: &Extent,
        removed: &Horizon,
    ) -> Result<Vec<(Tenant, Option<DateTime<Utc>>)>> {
        if let Outlet::Folder(..) = export.outlet {
            return Ok(self.store().earliest_files(sink.id, extent).await?);
        }
        // A reset tells consumers to drop what they have, and the topic is taken to have had all that has been removed.
        let cutoff = |tenant: &Tenant| extent.from.max(extent.skipped.of(tenant));
        let tenants = removed.tenants.keys().cloned().chain([None]).unique();
        let in_scope = tenants.filter(|tenant| extent.tenant.as_ref().is_none_or(|only| only == tenant));
        let lost = in_scope.filter(|tenant| removed.of(tenant).is_some() && removed.of(tenant) >= cutoff(tenant));
        Ok(lost.map(|tenant| (tenant, None)).collect())
    }
}
