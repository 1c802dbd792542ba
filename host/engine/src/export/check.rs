//! What `check` has to say about folders and topics.

use std::{path::Path, time::Duration};

use itertools::Itertools;
use millrace_model::{MergeRule, Problem, definition::Mode};
use millrace_postgres::store::StoredOutput;
use tokio::time::timeout;

use super::Outlet;
use crate::{
    Engine, Error, Examination, Findings, Result,
    claim::obstacle,
    plan::{DELETED, ExportPlan, Form, MODIFIED, Plan},
};

/// How long a storage or a broker may keep `check` waiting.
const PATIENCE: Duration = Duration::from_secs(5);

impl Engine {
    /// States each export's guarantee, and tries to reach it. Changes nothing.
    pub(crate) async fn examine_exports(
        &self,
        plan: &Plan,
        claims: &[StoredOutput],
        how: Examination,
        findings: &mut Findings,
    ) -> Result<()> {
        for (output, export) in plan.exports().collect_vec() {
            let (name, place, label) = (&plan.outputs[output].name, plan.place(output), &export.label);
            findings.notes.push(place.problem(guarantee(plan, name, export)));
            let claim = claims
                .iter()
                .find(|claim| claim.pipeline == plan.name && claim.name == *name && claim.claim.table_name == *label);
            let obstacle = claim.filter(|_| !how.before_reset).and_then(|claim| obstacle(plan, output, claim));
            findings.errors.extend(obstacle);

            let unclaimed = claim.is_none() && !plan.definition.outputs[name].adopt;
            let silent = |_| Err(Error::Outage(format!("{label} did not answer within {} s", PATIENCE.as_secs())));
            match timeout(PATIENCE, self.probe_export(plan, output, unclaimed)).await.unwrap_or_else(silent) {
                Ok(warning) => findings.warnings.extend(warning),
                // Its rows wait, and the definition may well be right.
                Err(Error::Outage(message)) => findings.warnings.push(place.problem(message)),
                Err(Error::Host(message)) => findings.errors.push(place.problem(message)),
                Err(Error::Definition(problems)) => findings.errors.extend(problems),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn probe_export(&self, plan: &Plan, output: usize, unclaimed: bool) -> Result<Option<Problem>> {
        let place = plan.place(output);
        if let Some(ExportPlan { form: Form::Files(layout), .. }) = &plan.storage(output).export {
            // Opening it would create it.
            let location = self.folder_location(&layout.definition, &place.at("files").at("folder"))?;
            if !location.contains("://") && !Path::new(&location).exists() {
                return Ok(None);
            }
        }
        let export = self.open_export(plan, output)?;
        let owner = match &export.outlet {
            Outlet::Topic(_, producer) => producer.check().await.map(|()| None),
            Outlet::Folder(_, folder) => folder.owner().await,
        };
        let label = &export.plan.label;
        Ok(match owner.map_err(|error| export.failed(error))? {
            Some(other) if other != export.owner => {
                let problem = place.problem(format!("{label} was last written by output `{}`", other.escape_debug()));
                Some(problem.help("give each output a folder of its own; after a rename, use `--reset` or `--adopt`"))
            }
            Some(_) if unclaimed => {
                let problem = place.problem(format!("{label} has been written, but the output has no checkpoint"));
                Some(problem.help("its first run needs `--reset` or `--adopt`"))
            }
            _ => None,
        })
    }
}

/// What readers get, and what they must do with it.
fn guarantee(plan: &Plan, name: &str, export: &ExportPlan) -> String {
    let (label, rows, files) = (&export.label, &export.rows, matches!(export.form, Form::Files(_)));
    let promise = match files {
        true => format!("output `{name}` shows each commit once in {label}"),
        false => format!("output `{name}` sends each row to {label} at least once, with an id that stays the same"),
    };
    if plan.refreshes() && !(plan.definition.source.mode == Mode::Changes && export.deletes) {
        let how = if files { "replaces the files of" } else { "sends again" };
        let parts =
            if rows.keyed && plan.definition.source.is_sharded() { ", as a partial result for each shard" } else { "" };
        return format!("{promise}; each run {how} all that it rebuilds{parts}");
    }
    if !rows.keyed {
        return promise;
    }
    let key = rows.key.iter().map(|key| &rows.fields[key.index].name).join(", ");
    let order = if files { format!(" by `{MODIFIED}`") } else { String::new() };
    if rows.rules.iter().flatten().all(|rule| *rule == MergeRule::Last) {
        let gone = match (export.deletes, files) {
            (false, _) => String::new(),
            (true, true) => format!(", unless that has `{DELETED}`"),
            (true, false) => ", unless that has no value".to_owned(),
        };
        return format!("{promise}; readers must keep only the last row{order} for each ({key}){gone}");
    }
    let merged = rows.fields.iter().zip(&rows.rules).filter_map(|(field, rule)| {
        let rule = (*rule)?;
        Some(format!("{rule}({}){}", field.name, if rule.needs_order() { order.as_str() } else { "" }))
    });
    format!("{promise}; these are partial results, which readers must group by ({key}) with {}", { merged }.join(", "))
}
