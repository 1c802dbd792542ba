//! Brings a pipeline's outputs up to date: the feed says what has changed, and each output chooses what to do.

use itertools::Itertools;
use millrace_model::{Region, Times};
use millrace_postgres::source::Position;

use crate::{
    change::{Action, RowSet, choose},
    error::{Error, Result},
    feed::{self, ChangeFeed, Update},
    load::{Goal, RunContext},
    plan::PipelineShard,
    recompute::{Recompute, Recomputed},
    request::{Purpose, RebuildRequest},
};

/// Takes in all that the feed reports. The caller holds the lock that the feed asks for.
pub(crate) async fn catch_up(feed: &mut dyn ChangeFeed, live: &RunContext) -> Result<()> {
    if live.plan.recomputes() {
        check_sole_writer(live).await?;
    }
    while let Some(update) = feed.next(live).await? {
        take_in(feed, update).await?;
    }
    Ok(())
}

/// Takes in the rows of the ledger that have become due since.
pub(crate) async fn load_due_rows(feed: &mut dyn ChangeFeed, live: &RunContext) -> Result<()> {
    if !live.plan.recomputes() {
        return live.load_new_rows(&Goal::Through(None)).await;
    }
    for update in feed::due_rows(live).await? {
        take_in(feed, update).await?;
    }
    Ok(())
}

async fn take_in(feed: &mut dyn ChangeFeed, Update { outputs, changes }: Update) -> Result<()> {
    let actions_of = |index| choose(outputs.plan.strategy(index), &changes);
    let mut failures = Vec::new();
    // Outputs that do the same share a read, and one that fails holds back no other.
    for actions in outputs.outputs.iter().map(|output| actions_of(output.index)).unique().collect_vec() {
        let alike = outputs.only(|output| actions_of(output.index) == actions);
        failures.extend(apply(feed, &alike, actions, changes.through).await.err());
    }
    failures.into_iter().next().map_or(Ok(()), Err)
}

#[tracing::instrument(level = "debug", skip_all, fields(?actions))]
async fn apply(
    feed: &mut dyn ChangeFeed,
    live: &RunContext,
    actions: Vec<Action>,
    through: Option<Position>,
) -> Result<()> {
    let mut left_out = None;
    for action in actions {
        match action {
            Action::Merge(rows) | Action::ReplaceKeys(rows) => load(feed, live, rows, through).await?,
            Action::Recompute(times) => {
                let through = if times == Times::All { feed.present(live, through).await? } else { through };
                left_out = recompute(live, times, through).await?.left_out;
            }
        }
    }
    // Where a row may be read twice, checkpoints move only after their rows. Otherwise they have moved with them.
    if let Some(through) = through.filter(|_| live.plan.recomputes()) {
        live.skip_to(through).await?;
    }
    left_out.map_or(Ok(()), Err)
}

/// Reads rows into the live outputs, which replace what they had for any that is not new.
async fn load(feed: &mut dyn ChangeFeed, live: &RunContext, rows: RowSet, through: Option<Position>) -> Result<()> {
    match rows {
        RowSet::All => live.load_region(through).await,
        RowSet::PastCheckpoint => live.load_new_rows(&Goal::Through(through)).await,
        RowSet::Due => live.replace_due_rows().await,
        RowSet::Listed => {
            while let Some(identities) = feed.next_identities(live).await? {
                live.log.expect(identities.len() as u64);
                live.replace(load_moved(live, identities).await?).await?;
            }
            Ok(())
        }
    }
}

/// From all the shards that the outputs have read. Only this shard's checkpoints move.
async fn recompute(live: &RunContext, times: Times, through: Option<Position>) -> Result<Recomputed> {
    let region = Region { tenant: None, times };
    let live = RunContext { region: region.clone(), ..live.clone() };
    let mut positions = vec![through];
    let others = other_shards(&live).await?;
    for other in &others {
        positions.push(Some(other.lowest_position().await?));
    }
    let request = RebuildRequest { purpose: Purpose::Update, region, ..RebuildRequest::default() };
    let mut recompute = Recompute::begin([live].into_iter().chain(others).collect(), &request).await?;
    recompute.fence().await?;
    for (shadow, position) in recompute.shadows().iter().zip(positions) {
        shadow.load_region(position).await?;
    }
    recompute.finish().await
}

/// Where rows can move, loads those that this shard has lost from the shard that has them, and gives the others.
/// That shard's run may have come first, so removing them would be for good.
async fn load_moved(live: &RunContext, identities: Vec<Vec<String>>) -> Result<Vec<Vec<String>>> {
    let source = &live.plan.definition.source;
    if !source.is_sharded() || source.identity.is_empty() {
        return Ok(identities);
    }
    let (mut kept, mut lost) = live.plan.source.present_and_absent(identities).await?;
    if lost.is_empty() {
        return Ok(kept);
    }
    for other in other_shards(live).await? {
        let moved;
        (moved, lost) = other.plan.source.present_and_absent(lost).await?;
        if !moved.is_empty() {
            live.forget(&moved).await?;
            other.replace(moved).await?;
        }
    }
    kept.extend(lost);
    Ok(kept)
}

/// Each other shard, with those of the outputs that have read it.
pub(crate) async fn other_shards(live: &RunContext) -> Result<Vec<RunContext>> {
    let mut others = Vec::new();
    for shard in PipelineShard::all(&live.plan.name, &live.plan.definition) {
        if shard.shard.name == live.plan.shard {
            continue;
        }
        let checkpoints = live.cx.store.checkpoints().of_shard(&live.output_ids(), &shard.shard.name, None).await?;
        let other = live.only(|output| checkpoints.iter().any(|c| c.output_id == output.id && c.position.is_some()));
        if !other.outputs.is_empty() {
            let plan = feed::plan(&live.cx, &shard, &Default::default()).await?;
            others.push(RunContext { plan: plan.into(), ..other });
        }
    }
    Ok(others)
}

async fn check_sole_writer(live: &RunContext) -> Result<()> {
    let store = &live.cx.store;
    let registered = store.outputs().list().await?;
    for table in live.outputs.iter().filter_map(|output| output.sink.table()).collect_vec() {
        let mut others =
            registered.iter().filter(|it| it.registration.sink == table.name && it.pipeline != live.plan.name);
        if let Some(other) =
            others.next().map(|it| it.pipeline.clone()).or(store.outputs().other_writers(&table.name).await?.pop())
        {
            return Err(Error::Refused(format!(
                "a run may rebuild table `{}`, which `{other}` also writes\n  help: give each its own table, and join them in a view",
                table.name
            )));
        }
    }
    Ok(())
}
