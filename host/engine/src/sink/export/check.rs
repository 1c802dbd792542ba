//! What `check` has to say about folders and topics.

use std::{sync::Arc, time::Duration};

use itertools::Itertools;
use millrace_model::MergeRule;
use tokio::time::timeout;

use super::Export;
use crate::{
    change::UpdateStrategy,
    error::{Error, Result},
    findings::Findings,
    plan::{DELETED, ExportPlan, Form, MODIFIED, Plan},
};

/// How long a storage or a broker may keep `check` waiting.
const PATIENCE: Duration = Duration::from_secs(5);

/// States an export's guarantee, and tries to reach it if it is `opened`. `is_new` says that it is not registered.
pub(in crate::sink) async fn check(
    plan: &Plan,
    output: usize,
    opened: Result<Option<Arc<dyn Export>>>,
    is_new: bool,
    findings: &mut Findings,
) -> Result<()> {
    let Some(export) = &plan.storage(output).export else { return Ok(()) };
    let place = plan.place(output);
    let label = &export.label;
    findings.notes.push(place.problem(guarantee(plan, output, export)));
    let owners = async {
        let Some(sink) = opened? else { return Ok(None) };
        Ok(sink.owner().await?.map(|owner| (owner == sink.base().owner, owner)))
    };
    let silent = |_| Err(Error::Outage(format!("{label} did not answer within {} s", PATIENCE.as_secs())));
    match timeout(PATIENCE, owners).await.unwrap_or_else(silent) {
        Ok(Some((false, other))) => {
            let problem = place.problem(format!("{label} was last written by output `{}`", other.escape_debug()));
            let help = "give each output a folder of its own; after a rename, use `--reset` or `--adopt`";
            findings.warnings.push(problem.help(help));
        }
        Ok(Some(_)) if is_new && !plan.definition_of(output).adopt => {
            let problem = place.problem(format!("{label} has been written, but the output has no checkpoint"));
            findings.warnings.push(problem.help("its first run needs `--reset` or `--adopt`"));
        }
        Ok(_) => {}
        // Its rows wait, and the definition may well be right.
        Err(Error::Outage(message)) => findings.warnings.push(place.problem(message)),
        Err(Error::Host(message)) => findings.errors.push(place.problem(message)),
        Err(Error::Definition(problems)) => findings.errors.extend(problems),
        Err(error) => return Err(error),
    }
    Ok(())
}

/// What readers get, and what they must do with it.
fn guarantee(plan: &Plan, output: usize, export: &ExportPlan) -> String {
    let name = &plan.outputs[output].name;
    let ExportPlan { label, rows, .. } = export;
    let files = matches!(export.form, Form::Files(_));
    let promise = match files {
        true => format!("output `{name}` shows each commit once in {label}"),
        false => format!("output `{name}` sends each row to {label} at least once, with an id that stays the same"),
    };
    if plan.recomputes() && plan.strategy(output) != UpdateStrategy::ByKey {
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
