//! Turns rows that have changed into a change set. They may not fit in memory, so their identities spill to disk.

use std::sync::{Arc, Mutex};

use arrow::array::StringArray;
use itertools::Itertools;
use millrace_codec::text;
use millrace_model::{Batch, Column, Field, Fields, Type};
use millrace_postgres::source::{Changes, Position};
use millrace_sort::{KeyColumn, Layout, SortError, Sorted};
use tokio::sync::mpsc;

use super::{
    protocol::Update,
    ranges::{Ranges, fewest_ranges},
};
use crate::{
    change::{ChangeSet, Dirty, RowSet, UpdateStrategy},
    error::{Error, Result},
    history::Review,
    load::{PAGE, RunContext},
    waiting::blocking,
};

/// The identities of the rows that an update lists, each once. The mutex only makes a feed `Sync`.
#[derive(Default)]
pub(super) struct Identities(Mutex<Option<Sorted>>);

/// Collects what `read` sends. The change set has yet to be given its position.
pub(super) async fn collect<T, F: Future<Output = millrace_postgres::Result<T>>>(
    live: &RunContext,
    read: impl FnOnce(mpsc::Sender<Changes>) -> F,
) -> Result<(T, ChangeSet, Identities)> {
    let (sender, mut changes) = mpsc::channel::<Changes>(2);
    let mut ranges = Ranges::of(live);
    let fields: Fields = live.plan.source.identity.iter().map(|name| Field::new(name, Type::Text)).collect();
    let mut sorter = has_mirrors(live).then(|| {
        let key = (0..fields.len()).map(|index| KeyColumn { index, blank_is_null: false }).collect();
        let layout = Layout { fields: fields.clone(), key, rules: vec![None; fields.len()], keyed: true };
        live.cx.sorting(&live.plan.name).sorter(layout, None)
    });
    let collecting = blocking(move || {
        let mut keys = Dirty::Nothing;
        while let Some(Changes { identities, times }) = changes.blocking_recv() {
            if !identities.is_empty() || !times.is_empty() {
                keys = Dirty::Only(RowSet::Listed);
            }
            times.into_iter().for_each(|time| ranges.add(Some(time)));
            if let Some(sorter) = sorter.as_mut().filter(|_| !identities.is_empty()) {
                let part = |part: usize| StringArray::from_iter_values(identities.iter().map(|parts| &parts[part]));
                let columns = (0..fields.len()).map(|index| Column::plain(Arc::new(part(index)))).collect();
                sorter.push(Batch::new(fields.clone(), columns, identities.len())).map_err(failed)?;
            }
        }
        let sorted = sorter.map(|sorter| sorter.finish()).transpose().map_err(failed)?;
        Ok::<_, Error>((ChangeSet { keys, times: ranges.finish(), ..ChangeSet::default() }, Identities(sorted.into())))
    });
    let (read, (changes, identities)) = tokio::try_join!(async { Ok(read(sender).await?) }, collecting)?;
    Ok((read, changes, identities))
}

pub(super) fn has_mirrors(live: &RunContext) -> bool {
    live.outputs.iter().any(|output| live.plan.strategy(output.index) == UpdateStrategy::ByKey)
}

/// Where the log does not give the times of changed rows, the digests do: one update for each output that needs them.
pub(super) async fn by_digests(live: RunContext, changes: ChangeSet) -> Result<Vec<Update>> {
    let needs_times = |index| matches!(live.plan.strategy(index), UpdateStrategy::ByTime | UpdateStrategy::BySpan);
    let timed = RunContext { log: live.log.aside(), ..live.only(|output| needs_times(output.index)) };
    let mut updates =
        vec![Update { outputs: live.only(|output| !needs_times(output.index)), changes: changes.clone() }];
    if timed.outputs.is_empty() {
        return Ok(updates);
    }
    for (output, found) in timed.outputs.iter().zip(timed.scan(None).await?.digests) {
        let review = Review::new(&timed, output, found, i64::MIN).await?;
        let ranges = review.changes.iter().map(|group| review.times(group)).collect_vec();
        // Rows that wait or are set aside are in no digest.
        let has_unloaded = live.plan.keeps_ledger() && {
            let own = live.only(|it| it.id == output.id).checkpoints().await?.iter().map(|it| it.id).collect_vec();
            !live.cx.store.ledger().unloaded(&own, 1).await?.is_empty()
        };
        let changes = match fewest_ranges(&ranges).filter(|_| review.is_comparable && !has_unloaded) {
            Some(ranges) if ranges.is_empty() => ChangeSet { through: changes.through, ..ChangeSet::default() },
            Some(ranges) => ChangeSet { times: Dirty::Only(ranges), ..changes.clone() },
            None => changes.clone(),
        };
        updates.push(Update { outputs: live.only(|it| it.id == output.id), changes });
    }
    Ok(updates)
}

/// The rows in the outputs' ledgers that may be due, as changes: one update for each way of taking them in.
pub(crate) async fn due_rows(live: &RunContext) -> Result<Vec<Update>> {
    let mut updates = Vec::new();
    for strategy in live.outputs.iter().map(|output| live.plan.strategy(output.index)).unique().collect_vec() {
        let outputs = live.only(|output| live.plan.strategy(output.index) == strategy);
        if !outputs.has_due_rows().await? {
            continue;
        }
        let checkpoints = outputs.checkpoints().await?;
        let mut ranges = Ranges::of(&outputs);
        let times = live.cx.store.ledger().pending_times(&checkpoints.iter().map(|c| c.id).collect_vec()).await?;
        times.into_iter().for_each(|time| ranges.add(time));
        let through: Option<Position> = checkpoints.iter().map(|checkpoint| checkpoint.position).min().flatten();
        let changes = ChangeSet { through, appended: None, keys: Dirty::Only(RowSet::Due), times: ranges.finish() };
        updates.push(Update { outputs, changes });
    }
    Ok(updates)
}

impl Identities {
    /// Spelt as the ledger has them.
    pub async fn next_page(&mut self, live: &RunContext) -> Result<Option<Vec<Vec<String>>>> {
        let Some(mut sorted) = self.0.get_mut().expect("never locked").take() else { return Ok(None) };
        let most = live.cx.tuning.commit_rows.min(PAGE as u64) as usize;
        let (page, rest) = blocking(move || {
            let mut page: Vec<Vec<String>> = Vec::new();
            while page.len() < most {
                let Some(batch) = sorted.next(most - page.len()).map_err(failed)? else { return Ok((page, None)) };
                let parts =
                    |row| batch.columns().iter().filter_map(|part| text::cell(&Type::Text, part, row)).collect_vec();
                page.extend((0..batch.rows()).map(parts));
            }
            Ok::<_, Error>((page, Some(sorted)))
        })
        .await?;
        self.0 = rest.into();
        Ok(if page.is_empty() { None } else { Some(live.plan.source.respell(&page).await?) })
    }
}

fn failed(error: SortError) -> Error {
    Error::Host(format!("keeping the identities of changed rows: {error}"))
}
