//! One row of a table: what is stored, what the source now gives for it and from which rows, and what it held before.
//!
//! It takes no lock and changes nothing, so it answers beside any run or reset.

mod writers;

use chrono::TimeDelta;
use itertools::Itertools;
use millrace_model::{MergeRule, Place, Region, TimeRange, Times, Type};
use millrace_postgres::{
    sink::{Cell, ReplacedRow, Table},
    source::Rows,
};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use writers::Writer;

use crate::{
    context::Context,
    error::{Error, Result},
    history::Sealed,
    load::{RunContext, SourceRows},
    plan::PluginEnv,
    request::Purpose,
    scratch::Scratch,
    staleness::has_changed,
};

#[derive(Clone, Debug)]
pub struct ExplainRequest {
    /// As in SQL, or the name of its output.
    pub table: String,
    /// The row's key, or any values that just one stored row has.
    pub values: Vec<Cell>,
    /// Whether to read the source's rows.
    pub recomputes: bool,
    /// How many of those to show.
    pub rows: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Explanation {
    pub table: String,
    pub key: Vec<Cell>,
    pub stored: Option<Vec<Cell>>,
    /// None if that was not asked for, or `notes` says why not.
    pub recomputed: Option<Recomputed>,
    /// Likewise.
    pub source: Option<SourceRows>,
    /// Whether the stored row may count rows that have left the source.
    pub sealed: bool,
    /// The column that marks the stored row as gone from the source, if one does.
    marked_gone: Option<String>,
    pub stale: Vec<String>,
    /// Newest first.
    pub earlier: Vec<ReplacedRow>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Recomputed {
    /// None if the source gives no such row.
    pub row: Option<Vec<Cell>>,
    /// Rounding and the inner form of sketches do not count.
    pub differs_in: Vec<String>,
    pub agrees: bool,
}

/// One recompute at a time, so that a crowd of requests cannot harm the source.
#[derive(Default)]
struct Queue(Mutex<()>);

pub(crate) async fn explain(cx: &Context, request: &ExplainRequest) -> Result<Explanation> {
    let abort = CancellationToken::new();
    let env = PluginEnv::new(cx, abort.clone());
    let _stop_plugins = abort.drop_guard();
    let writers = writers::of_table(cx, &request.table, &env).await?;
    let mut table = writers[0].table.clone();
    for writer in &writers {
        table = table.merged_with(&writer.table);
    }

    let mut found = find_row(cx, &table, &request.values).await?;
    let mut connection = cx.store.database().connection().await?;
    match table.replaced_rows(&mut connection, &found.key).await {
        Ok(earlier) => found.earlier = earlier,
        Err(error) if error.is_data() => found.notes.push("its earlier values no longer fit the table".to_owned()),
        Err(error) => return Err(error.into()),
    }
    drop(connection);
    for writer in &writers {
        note_state(writer, &mut found).await?;
    }
    for project in cx.store.outputs().other_writers(&table.name).await? {
        found.notes.push(format!("project `{project}` also writes this table, and its rows are not looked at"));
    }

    if writers.iter().any(|writer| writer.live.plan.definition.source.files.is_some()) {
        found.notes.push("its rows came in files, which only `millrace verify` reads again".to_owned());
    } else if writers[0].storage().ordered_step.is_some() {
        found.notes.push("its rows come from an ordered step, which only `millrace verify` runs again".to_owned());
    } else if request.recomputes {
        let queue = cx.cache::<Queue>();
        let _turn = queue.0.lock().await;
        match recompute(cx, &writers, &table, request.rows, &mut found).await {
            Err(error) if is_about_rows(&error) => found.notes.push(format!("a recompute fails: {error}")),
            done => done?,
        }
        let is_mirrored = writers.iter().all(|writer| writer.storage().is_plain_mirror());
        found.sealed &= !(is_mirrored && found.recomputed.as_ref().is_some_and(|it| it.row.is_some()));
    }
    if found.sealed {
        found.notes.push(
            "it is sealed: it may count rows that have left the source, which can be neither shown nor recomputed"
                .to_owned(),
        );
    }
    found.stale = found.stale.into_iter().unique().collect();
    found.notes = found.notes.into_iter().unique().collect();
    Ok(found)
}

/// Settles the key, and reads the stored row.
async fn find_row(cx: &Context, table: &Table, values: &[Cell]) -> Result<Explanation> {
    let names = table.fields().into_iter().map(|field| field.name).collect_vec();
    let key_columns = table.key.iter().flatten().map(|part| part.column).sorted().collect_vec();
    let key_names = key_columns.iter().map(|&column| names[column].clone()).collect_vec();
    let of_key = |cells: &[Cell]| -> Option<Vec<Cell>> {
        table.key.as_ref()?;
        key_names.iter().map(|name| cells.iter().find(|cell| cell.0 == *name).cloned()).collect()
    };
    let whole_key = of_key(values);
    let known = if whole_key.is_some() { &table.all_columns } else { &names };
    if let Some((unknown, _)) = values.iter().find(|cell| !known.contains(&cell.0)) {
        let problem = Place::default().problem(format!("the outputs of `{}` have no column `{unknown}`", table.name));
        return Err(Error::NotFound(problem.suggest(unknown, names.iter().map(String::as_str)).to_string()));
    }
    if let Some(twice) = values.iter().map(|cell| &cell.0).duplicates().next() {
        return Err(Error::Refused(format!("column `{twice}` is given twice")));
    }

    // Only in a transaction do the workers of Citus write times as Millrace does.
    let mut connection = cx.store.begin().await?;
    let given = whole_key.clone().unwrap_or_else(|| values.to_vec());
    let mut rows = table.rows_with(&mut connection, &given, 2).await?;
    let help = match table.key {
        Some(_) => format!("give its whole key: {}", key_names.iter().map(|name| format!("{name}=VALUE")).join(" ")),
        None => "give more of its columns".to_owned(),
    };
    if rows.len() > 1 || rows.is_empty() && whole_key.is_none() && table.key.is_some() {
        let which = if rows.is_empty() { "no row" } else { "more than one row" };
        return Err(Error::Refused(format!("{which} of `{}` has these values\n  help: {help}", table.name)));
    }
    let stored = rows.pop();
    let key = match stored.as_deref().and_then(of_key) {
        Some(key) => key,
        None => table.spelt(&mut connection, &given).await?,
    };
    connection.rollback().await?;
    Ok(Explanation { table: table.name.clone(), key, stored, ..Explanation::default() })
}

/// Adds what the store knows about one writer's part in the row.
async fn note_state(writer: &Writer, found: &mut Explanation) -> Result<()> {
    let Writer { live, output, table, checkpoints } = writer;
    let plan = &live.plan;
    let store = &live.cx.store;
    let names = table.fields().into_iter().map(|field| field.name).collect_vec();
    let key = found.key.iter().filter(|cell| names.contains(&cell.0)).cloned().collect_vec();
    let extent = match writer.storage().ordered_step {
        Some(_) => plan.ordered_extent(output.index, &Region::default()),
        None => {
            let mut extent = plan.extent(output.index, &Region::default());
            Sealed::of(live, output).await?.narrow(&mut extent, Purpose::Verify);
            extent
        }
    };
    let mut connection = store.database().connection().await?;
    found.sealed |= table.is_spared(&mut connection, &key, &extent).await?;
    if let Some(gone) = &extent.gone
        && table.is_marked_gone(&mut connection, &key, gone).await?
    {
        found.notes.push(format!("the stored row is marked in `{gone}` as gone from the source"));
        found.marked_gone = Some(gone.clone());
    }
    drop(connection);

    let tenant = tenant_in(writer, &found.key).filter(|_| plan.tenant().is_some());
    let own = checkpoints.iter().filter(|checkpoint| tenant.is_none() || checkpoint.tenant == tenant);
    let ids = own.map(|checkpoint| checkpoint.id).collect_vec();
    for made in store.checkpoints().provenance(&ids).await? {
        found.stale.extend(made.stale.iter().map(|cause| has_changed(cause)));
        found.stale.extend(made.outdated.into_iter().chain(made.unrepaired));
    }
    if output.adopted_at.is_some() {
        found.notes.push("the table was adopted, so the row may count what another program wrote".to_owned());
    }
    Ok(())
}

async fn recompute(
    cx: &Context,
    writers: &[Writer],
    live_table: &Table,
    shown: usize,
    found: &mut Explanation,
) -> Result<()> {
    let mut scratch = Scratch::open(cx).await?;
    let shapes = writers.iter().map(|writer| &writer.storage().shape).collect_vec();
    let name = scratch.create_like_live(&shapes).await?;
    let mut whole = scratch.view(&name, shapes[0]).await?;
    let mut source = Ok(SourceRows::default());
    for writer in writers {
        let table = scratch.view(&name, &writer.storage().shape).await?.refusing_like(&writer.table);
        whole = whole.merged_with(&table);
        let output = scratch.output(&writer.live.plan, writer.output.index, table.clone()).await?;
        let region = region_of(writer, &found.key).await?;
        let run = RunContext { region, outputs: vec![output.clone()], ..writer.live.clone() }.for_preview().await?;
        let rows = match identity_in(writer, &found.key) {
            Some(identity) => Rows::Listed(vec![identity]),
            None => run.rows_now().await?,
        };
        run.preview(&mut scratch.tx, &rows).await?;
        let Ok(so_far) = &mut source else { continue };
        match run.trace(&output, &table, &found.key, &writer.checkpoints, &rows, shown - so_far.rows.len()).await {
            Ok(more) => {
                so_far.count += more.count;
                so_far.unread += more.unread;
                so_far.rows.extend(more.rows);
            }
            Err(error) if is_about_rows(&error) => source = Err(error.to_string()),
            Err(error) => return Err(error),
        }
        if run.dedupes() {
            found.notes.push("a row that two shards have, as while it moves, is shown and recomputed twice".to_owned());
        }
    }

    let mut rows = whole.rows_with(&mut scratch.tx, &found.key, 2).await?;
    if rows.len() > 1 {
        return Err(Error::Refused("the source gives more than one row with these values".to_owned()));
    }
    let row = rows.pop();
    // A total has its one row even of no rows.
    let is_plausible = |source: &SourceRows| found.key.is_empty() || (source.count > 0) == row.is_some();
    match source {
        Ok(source) if is_plausible(&source) => found.source = Some(source),
        Ok(_) => found.notes.push("its source rows cannot be told: taken apart, they give other keys".to_owned()),
        Err(why) => found.notes.push(format!("its source rows cannot be told: {why}")),
    }
    let differs_in = match (&found.stored, &row) {
        (Some(stored), Some(row)) => {
            differing_columns(live_table, stored, row).into_iter().chain(found.marked_gone.clone()).collect_vec()
        }
        _ => Vec::new(),
    };
    let is_stored = found.stored.is_some() && found.marked_gone.is_none();
    let agrees = differs_in.is_empty() && is_stored == row.is_some();
    let is_accounted_for =
        found.sealed || !found.stale.is_empty() || found.source.as_ref().is_some_and(|source| source.unread > 0);
    if !agrees && !is_accounted_for {
        found.notes.push(
            "the source or the table has changed since they were last compared; `millrace run` checks the source"
                .to_owned(),
        );
    }
    found.recomputed = Some(Recomputed { row, differs_in, agrees });
    Ok(())
}

/// The least region that is sure to hold all of a row's source rows.
async fn region_of(writer: &Writer, key: &[Cell]) -> Result<Region> {
    let plan = &writer.live.plan;
    let storage = writer.storage();
    let mut region = Region::of_tenant(tenant_in(writer, key).map(Some));
    let has_ranges = storage.has_ranges() && plan.definition.source.time.is_some();
    let time = storage.time.as_ref().filter(|_| has_ranges);
    if let Some((field, time)) = time
        && let Some(cell) = key.iter().find(|cell| cell.0 == field.name)
    {
        let mut connection = writer.live.cx.store.database().connection().await?;
        if let Some(at) = writer.table.instant_of(&mut connection, cell, time.zone).await? {
            let TimeRange { from, to } =
                time.round_out(TimeRange { from: Some(at), to: Some(at + TimeDelta::microseconds(1)) });
            region.times = Times::between(from, to);
        }
    }
    Ok(region)
}

/// Null and `''` may be one key, so neither tells the tenant.
fn tenant_in(writer: &Writer, key: &[Cell]) -> Option<String> {
    let column = writer.storage().tenant.as_ref()?;
    key.iter().find(|cell| cell.0 == *column)?.1.clone().filter(|tenant| !tenant.is_empty())
}

/// The identity of the one source row, if the key has it.
fn identity_in(writer: &Writer, key: &[Cell]) -> Option<Vec<String>> {
    let storage = writer.storage();
    let part = |name: &String| -> Option<String> {
        let (_, stored) = storage.found_by.iter().find(|(source, _)| source == name)?;
        key.iter().find(|cell| cell.0 == *stored)?.1.clone()
    };
    let identity = &writer.live.plan.source.identity;
    if storage.is_by_identity { identity.iter().map(part).collect() } else { None }
}

fn differing_columns(table: &Table, stored: &[Cell], recomputed: &[Cell]) -> Vec<String> {
    let fields = table.fields();
    let number = |text: &Option<String>| text.as_deref().and_then(|text| text.parse::<f64>().ok());
    let mut differing = Vec::new();
    for (name, new) in recomputed {
        let Some(index) = fields.iter().position(|field| field.name == *name) else {
            differing.push(name.clone());
            continue;
        };
        let old = &stored[index].1;
        let is_within = |tolerance: f64| {
            number(old).zip(number(new)).is_some_and(|(a, b)| (a - b).abs() <= tolerance * a.abs().max(1.0))
        };
        let is_alike = match (table.rules[index], &fields[index].ty) {
            (None, _) if table.key.is_some() => true,
            (Some(MergeRule::Plugin), Type::Bytes) => true,
            (Some(MergeRule::Sum | MergeRule::Plugin), Type::Float32) => is_within(1e-4),
            (Some(MergeRule::Sum | MergeRule::Plugin), Type::Float64) => is_within(1e-9),
            _ => false,
        };
        if old != new && !is_alike {
            differing.push(name.clone());
        }
    }
    differing
}

/// Whether it is worth telling beside the rest, unlike an outage.
fn is_about_rows(error: &Error) -> bool {
    match error {
        Error::Database(error) => error.is_data(),
        other => matches!(other, Error::Refused(_) | Error::Plugin { .. } | Error::Data { .. }),
    }
}
