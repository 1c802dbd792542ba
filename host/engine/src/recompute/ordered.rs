//! From the recomputed input of an ordered step to the rows that its table should have.

use millrace_model::Region;
use millrace_postgres::{Transaction, sink::Groups};

use super::shadow::TablePair;
use crate::{
    error::Result,
    load::RunContext,
    request::{Purpose, RebuildRequest},
    sink::OpenOutput,
};

/// Writes the input's difference, if that is the purpose. Gives the output's own table with a temporary shadow, or
/// `None` if no group has changed.
pub(super) async fn remake(
    tx: &mut Transaction,
    input: &TablePair,
    live: &RunContext,
    output: &OpenOutput,
    request: &RebuildRequest,
) -> Result<Option<TablePair>> {
    let rows = if request.purpose.writes() {
        input.live.difference(tx, &input.shadow, &input.extent, true).await?.apply(tx).await?;
        &input.live
    } else {
        input.live.complete(tx, &input.shadow, &input.extent).await?;
        &input.shadow
    };
    live.expire_input(tx, output, rows).await?;
    let (groups, extent) = match request.purpose {
        Purpose::Update | Purpose::Repair => {
            let Some(groups) = live.take_changed_groups(tx, output).await? else { return Ok(None) };
            (groups, live.extent_of(output, groups))
        }
        // The step's logic may have changed, or its table may have been edited. A range would cut through groups.
        _ => (Groups::All, live.plan.ordered_extent(output.index, &Region::of_tenant(live.region.tenant.clone()))),
    };
    if request.purpose == Purpose::Reset && live.region.is_whole() {
        live.ordered_plan(output).input.note_all_changed(tx).await?;
        live.take_changed_groups(tx, output).await?;
        input.live.analyze(tx).await?;
    }
    let shadow = live.run_ordered(tx, output, rows, groups).await?;
    Ok(Some(TablePair { name: input.name.clone(), live: output.ordered_tables().1.clone(), shadow, extent }))
}
