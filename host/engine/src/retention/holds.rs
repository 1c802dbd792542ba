//! What keeps an expired raw row: any pipeline, of any project in the metrics database, that still needs it.

use itertools::Itertools;
use millrace_postgres::{
    Database,
    expiry::Expiry,
    source::{Consumed, Position, Reach, Source},
    sql::TableName,
    store::{Checkpoint, PipelineLocks, Store, StoredPipeline},
};

use super::Target;
use crate::{
    context::Context,
    error::{Error, Result},
    feed,
    load::parts_of,
    plan::{PipelineShard, source_signature},
    source_state::SourceState,
};

/// How many rows of a ledger are spared one by one. Past them, all later rows are.
const MAX_LISTED: usize = 20_000;

/// A pipeline whose metrics count the rows of an expiring table.
pub(super) struct Reader {
    pub store: Store,
    pub at: PipelineShard,
    pub source: Source,
    pub reach: Reach,
}

/// All of them, and for each project the locks that keep rebuilds from starting while rows are removed under them.
#[derive(Default)]
pub(super) struct Readers {
    pub each: Vec<Reader>,
    pub locks: Vec<PipelineLocks>,
}

/// Adds every hold on a table of `database`.
pub(super) async fn hold_for_readers(
    cx: &Context,
    expiry: &mut Expiry,
    database: &Database,
    target: &Target,
) -> Result<Readers> {
    let identity = database.identity().await?;
    let mut readers = Readers::default();
    for store in cx.store.projects().await? {
        let registered = store.outputs().list().await?;
        let mut locks = store.locks().await?;
        for pipeline in store.pipelines().list().await? {
            let has_run = registered.iter().any(|stored| stored.pipeline == pipeline.name && stored.has_run());
            if !pipeline.definition.enabled && !has_run {
                continue;
            }
            let who = label(cx, &store, &pipeline.name);
            let (at, source) = match shard_in(cx, &store, &pipeline, database, &identity).await {
                Ok(Some(found)) => found,
                Ok(None) => continue,
                Err(error) if !matches!(error, Error::Definition(_)) || mentions(&pipeline, &expiry.table) => {
                    expiry.hold_all(format!("{who} may need them, and cannot be examined: {error}"));
                    continue;
                }
                Err(_) => continue,
            };
            let (reach, joins) = source.reach(expiry).await?;
            if target.keep.is_none() && joins.iter().chain([&reach]).contains(&Reach::Indirectly) {
                expiry.hold_all(format!(
                    "{who} reads the table through a query or view; say what it needs with `keep` in `raw_tables`"
                ));
            }
            for index in joins.iter().positions(|reach| *reach == Reach::Directly) {
                source.hold_parents(expiry, format!("rows of {} still join to them in {who}", source.label), index);
            }
            if reach != Reach::Not {
                let reader = Reader { store: store.clone(), at, source, reach };
                if locks.try_rebuild(std::slice::from_ref(&pipeline.name)).await? {
                    hold_unconsumed(cx, expiry, &reader, &who, target).await?;
                } else {
                    expiry.hold_all(format!("{who} is being rebuilt"));
                }
                readers.each.push(reader);
            }
        }
        match readers.each.last().is_some_and(|reader| reader.store.project() == store.project()) {
            true => readers.locks.push(locks),
            false => locks.release().await?,
        }
    }
    Ok(readers)
}

/// Names a pipeline of any project.
pub(super) fn label(cx: &Context, store: &Store, pipeline: &str) -> String {
    match store.project() == cx.store.project() {
        true => format!("pipeline `{pipeline}`"),
        false => format!("pipeline `{pipeline}` of project `{}`", store.project()),
    }
}

/// The shard of a pipeline's source that `database` is, if any.
pub(super) async fn shard_in(
    cx: &Context,
    store: &Store,
    pipeline: &StoredPipeline,
    database: &Database,
    identity: &(i64, String),
) -> Result<Option<(PipelineShard, Source)>> {
    let definition = &pipeline.definition;
    let mut found = Vec::new();
    for at in PipelineShard::all(&pipeline.name, definition) {
        // One that is known to be another database is not asked, since it may be down.
        let known = store.sources().state::<SourceState>(&pipeline.name, &at.shard.name).await?.database;
        if definition.source.is_sharded() && known.is_some_and(|known| known != *identity) {
            continue;
        }
        let source = feed::open(cx, &at)?.describe().await?;
        if source.database().identity().await? == *identity {
            found.push((at, source));
        }
    }
    // Shards that began as copies of one server differ only in their address.
    found.sort_by_key(|(_, source)| source.database().label() == database.label());
    Ok(found.pop())
}

async fn hold_unconsumed(cx: &Context, expiry: &mut Expiry, reader: &Reader, who: &str, target: &Target) -> Result<()> {
    let Reader { store, at, source, reach } = reader;
    let PipelineShard { pipeline: name, definition, shard } = at;
    let resets = store.rebuilds().list().await?;
    if resets.iter().any(|reset| reset.is_reset_of(name)) {
        let abort = format!("millrace abort {} --reset", reader.at.pipeline);
        expiry.hold_all(format!("{who} has an interrupted reset; finish it, or drop it with `{abort}`"));
    }

    let outputs = definition.outputs.iter().filter_map(|(name, output)| Some((name, output.target()?)));
    let outputs = outputs.collect_vec();
    let mut registered = store.outputs().list().await?;
    registered.retain(|stored| {
        let is_current = outputs.iter().any(|(output, table)| stored.name == **output && stored.is_on(table));
        stored.pipeline == *name
            && stored.table_exists
            && stored.registration.reads(&source_signature(source))
            && is_current
    });
    // The checkpoints first: a row that they have passed is by then loaded, or in the ledger.
    let checkpoints = store
        .checkpoints()
        .of_shard(&registered.iter().map(|stored| stored.id).collect_vec(), &shard.name, None)
        .await?;
    let unloaded =
        store.ledger().unloaded(&checkpoints.iter().map(|checkpoint| checkpoint.id).collect_vec(), MAX_LISTED).await?;
    let mut consumed = consumed(&checkpoints, outputs.len());
    let unread = format!("{who} has yet to read them");

    if source.definition.capabilities().deletes || checkpoints.iter().any(|checkpoint| checkpoint.shared) {
        let reason = format!("each run of {who} rebuilds its metrics from them");
        match reach {
            Reach::Directly if store.project() == cx.store.project() => {
                feed::plan(cx, at, &Default::default()).await?.source.hold_current(expiry, reason)
            }
            _ => expiry.hold_all(reason),
        }
    } else if *reach == Reach::Directly {
        source.hold_unread(expiry, unread, &consumed);
        if let Some(highest) = checkpoints.iter().filter_map(|checkpoint| checkpoint.position).max() {
            let reason = format!("the newest row shows {who} that its source has not gone back");
            source.hold_newest(expiry, reason, highest).await?;
        }
        for (waiting, rows) in unloaded.iter().into_group_map_by(|(_, _, waiting)| *waiting) {
            let reason = if waiting { "wait for a parent" } else { "are set aside" };
            let identities = rows.iter().map(|(identity, ..)| parts_of(identity)).collect_vec();
            source.hold_listed(expiry, format!("they {reason} in {who}"), &identities);
        }
        if let Some((_, last, _)) = unloaded.get(MAX_LISTED - 1) {
            stop_before(&mut consumed, *last);
            let reason = format!("they follow {MAX_LISTED} rows that wait or are set aside in {who}");
            source.hold_unread(expiry, reason, &consumed);
        }
    } else {
        unloaded.first().iter().for_each(|(_, first, _)| stop_before(&mut consumed, *first));
        let alike = source.definition.tenant.is_some() && target.age.tenant.is_some();
        let horizon =
            if alike { target.horizon.clone() } else { millrace_postgres::Horizon::for_all(target.horizon.latest()) };
        match source.tenants_with_unread(&consumed, &horizon).await? {
            tenants if alike || tenants.is_empty() => expiry.hold_tenants(unread, &tenants),
            _ => expiry.hold_all(unread),
        }
    }
    Ok(())
}

/// For each tenant, where the last of so many outputs stands, short of its window.
fn consumed(checkpoints: &[Checkpoint], outputs: usize) -> Consumed {
    let by_tenant = checkpoints.iter().into_group_map_by(|checkpoint| checkpoint.tenant.clone());
    let complete = by_tenant.into_iter().filter(|(_, own)| own.len() == outputs);
    complete.filter_map(|(tenant, own)| Some((tenant, own.iter().map(|c| c.settled.min(c.position)).min()??))).collect()
}

fn stop_before(consumed: &mut Consumed, position: Option<Position>) {
    let Some(Position(position)) = position else { return consumed.clear() };
    consumed.values_mut().for_each(|through| through.0 = through.0.min(position.saturating_sub(1)));
}

/// Whether a source's definition has a table's name anywhere in it.
fn mentions(pipeline: &StoredPipeline, table: &str) -> bool {
    let source = &pipeline.definition.source;
    let joins = source.joins.iter().flat_map(|join| [&join.table, &join.query]);
    let name = TableName::parse(table).map_or(String::new(), |name| name.table.to_lowercase());
    joins.chain([&source.table, &source.query]).flatten().any(|text| text.to_lowercase().contains(&name))
}
