//! Compares parents with what is remembered of them.

use itertools::Itertools;
use millrace_postgres::store::Check;
use serde::de::IgnoredAny;

use crate::{error::Result, hints::ParentChange, load::RunContext};

/// `change` says what may have happened to the parents of each join.
pub(super) async fn compare(live: &RunContext, change: impl Fn(usize) -> Option<ParentChange>) -> Result<()> {
    let plan = &live.plan;
    let Some(history) = live.parent_history().await? else { return Ok(()) };
    let keys = plan.source.joins.iter().flat_map(|join| join.reads().cloned());
    let wanted = plan.columns_for(plan.stored().map(|(output, _)| output)).into_iter().chain(keys).collect_vec();
    for (index, join) in plan.source.joins.iter().enumerate() {
        if let Some(change) = change(index) {
            let only_missing = change == ParentChange::Inserts || join.definition.history;
            history.refresh(&plan.source, join, &wanted, only_missing).await?;
        }
    }
    Ok(())
}

/// How far parents had changed before a reset of everything read them. It matters to the outputs that no digest
/// judges, which any change makes stale.
pub(crate) struct ParentsBefore(Check<IgnoredAny>);

impl ParentsBefore {
    pub async fn of(live: &RunContext) -> Result<Option<Self>> {
        let plan = &live.plan;
        if plan.source.joins.is_empty() || plan.has_digests() && plan.stored().all(|(_, it)| it.export.is_none()) {
            return Ok(None);
        }
        compare(live, |join| (!plan.source.joins[join].definition.history).then_some(ParentChange::Any)).await?;
        let checks = live.cx.store.checks().list::<IgnoredAny>(&plan.name).await?;
        Ok(checks.into_iter().find(|check| check.shard == plan.shard && check.has_changed_parents()).map(Self))
    }

    /// A reset that was resumed may have read some rows before those changes.
    pub async fn settle(self, live: &RunContext, is_resumed: bool) -> Result<()> {
        let plan = &live.plan;
        match is_resumed {
            false => {
                Ok(live.cx.store.checks().forget_parent_changes(&plan.name, &plan.shard, self.0.parent_signs).await?)
            }
            true if plan.has_digests() => Ok(()),
            true => super::exports::mark_parent_change(live).await,
        }
    }
}
