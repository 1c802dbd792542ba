//! What `check` says of a source whose log is read.

use super::slots::{Slots, check_capture, missed};
use crate::{change::UpdateStrategy, error::Result, findings::Findings, plan::Plan, request::CheckOptions};

pub(super) async fn state_guarantee(
    slots: &Slots,
    plan: &Plan,
    how: CheckOptions,
    findings: &mut Findings,
) -> Result<()> {
    if slots.at.shard.retired {
        return Ok(());
    }
    let source = &plan.source;
    let log = slots.log(source).await?;
    let before = findings.errors.len();
    let traces = check_capture(plan, &log, &mut findings.errors).await?;
    if findings.errors.len() > before {
        return Ok(());
    }
    if !how.before_reset && slots.cx.store.schema().is_current().await? {
        findings.errors.extend(slots.health(&log).await?.fault.map(|fault| missed(plan, &fault)));
    }
    findings.notes.push(slots.at.place().problem(format!(
        "pipeline `{}` follows every insert, update, delete and TRUNCATE of {}; replication slot `{}` keeps the \
         server's log between runs",
        plan.name, source.label, log.slot.name
    )));
    for (output, storage) in plan.stored() {
        let (when, help) = match (plan.strategy(output), &source.definition.time) {
            (UpdateStrategy::ByKey, _) => continue,
            (UpdateStrategy::ByTime | UpdateStrategy::BySpan, _) if traces.time => continue,
            (UpdateStrategy::ByTime | UpdateStrategy::BySpan, Some(time)) => (
                format!(
                    "has the whole source checked after an update or a delete, since the log does not give the row's old `{time}`"
                ),
                format!(
                    "take `time` from a stored column, and: alter table {} replica identity full",
                    source.table_name().unwrap_or_default()
                ),
            ),
            _ if storage.export.is_some() => (
                "is rebuilt whole after any change".to_owned(),
                "key it by the source's identity alone, or keep a table and export that".to_owned(),
            ),
            _ => (
                "is rebuilt whole after any change".to_owned(),
                "key it by the source's identity, or set `time` on the source and group by a time bucket".to_owned(),
            ),
        };
        let problem = format!("output `{}` {when}", plan.outputs[output].name);
        findings.warnings.push(plan.place(output).problem(problem).help(help));
    }
    Ok(())
}
