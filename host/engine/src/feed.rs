//! The seam at which a source says what has changed. A pipeline's mode only chooses among these feeds.

mod changed_rows;
mod cursor;
mod files;
mod full;
mod log;
mod protocol;
mod ranges;

pub(crate) use changed_rows::due_rows;
pub use files::InboxStatus;
pub(crate) use files::{awaits_files, inbox_status};
use futures::{FutureExt, future::select_ok};
pub use log::SlotStatus;
pub(crate) use log::release_slots;
use millrace_model::definition::{Mode, Pipeline};
pub use protocol::Pending;
pub(crate) use protocol::{ChangeFeed, Exclusion, Start, Update};
pub(crate) use ranges::fewest_ranges;

use crate::{
    context::Context,
    error::Result,
    plan::{PipelineShard, Plan, PlanOptions},
};

/// Connects to nothing yet.
pub(crate) fn open(cx: &Context, at: &PipelineShard) -> Result<Box<dyn ChangeFeed>> {
    Ok(match at.definition.source.mode {
        _ if at.definition.source.files.is_some() => Box::new(files::FilesFeed::open(cx, at)?),
        Mode::Append | Mode::Updated => Box::new(cursor::CursorFeed::new(cx, at)),
        Mode::Full => Box::new(full::FullFeed::new(cx, at)),
        Mode::Changes => Box::new(log::LogFeed::new(cx, at)),
    })
}

/// Describes one shard's source, and plans the pipeline for it.
pub(crate) async fn plan(cx: &Context, at: &PipelineShard, options: &PlanOptions) -> Result<Plan> {
    Plan::new(cx, at, open(cx, at)?.describe().await?, options).await
}

/// A plan to look at and not to run, for whichever shard answers first.
pub(crate) async fn plan_any(cx: &Context, name: &str, definition: &Pipeline, options: &PlanOptions) -> Result<Plan> {
    let shards = PipelineShard::all(name, definition);
    let plans: Vec<_> = shards.iter().map(|at| plan(cx, at, options).boxed()).collect();
    Ok(select_ok(plans).await?.0)
}
