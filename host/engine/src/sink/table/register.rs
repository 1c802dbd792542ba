//! Readies the tables that outputs write, and refuses to write one where that would count rows twice.

use std::sync::Arc;

use itertools::Itertools;
use millrace_model::{Problem, Region, Times, definition::Output};
use millrace_postgres::{
    Connection, Transaction,
    sink::{Fit, Table, TableUse, Widening},
    sql::TableName,
    store::{Registration, StoredOutput, Terms},
};

use super::TableSink;
use crate::{
    context::Context,
    error::{Error, Result},
    findings::Findings,
    plan::{Plan, source_signature},
    sink::{
        ordered::{self, OrderedSink},
        protocol::{OpenOutput, Sink},
        registration::{self, FilledSink, Request},
    },
};

/// All of a plan's tables in one transaction, which holds up only those who register one of the same.
pub(in crate::sink) async fn register(request: &Request<'_>, wanted: &[usize]) -> Result<Vec<OpenOutput>> {
    let tables = request.plan.tables().filter(|(output, _)| wanted.contains(output)).collect_vec();
    let names = tables.iter().map(|(_, storage)| &storage.output_shape().name).collect_vec();
    let mut tx = request.cx.store.outputs().begin_registration(&names).await?;
    let mut outputs = Vec::new();
    for (output, _) in tables {
        outputs.push(register_one(&mut tx, request, output).await?);
    }
    tx.commit().await?;
    Ok(outputs)
}

async fn register_one(tx: &mut Transaction, request: &Request<'_>, output: usize) -> Result<OpenOutput> {
    let store = &request.cx.store;
    let plan = request.plan;
    let name = &plan.outputs[output].name;
    let storage = plan.storage(output);
    let Readied { table, is_new, added } = ready_table(request.cx, tx, plan, output).await?;
    let ordered = ready_input(tx, request, output, &table, is_new).await?;
    let mut all = store.outputs().list_in(tx).await?;
    let is_on_it = |stored: &StoredOutput| stored.registration.sink == table.name;
    let lost_input = ordered.as_ref().filter(|sink| sink.is_new).map(|_| storage.state_format());
    let has_lost_input = |it: &StoredOutput| lost_input.is_some() && it.registration.ordered_input() == lost_input;
    // A checkpoint says nothing about another table, or about one that was dropped and made anew.
    let is_void = |it: &mut StoredOutput| {
        if is_on_it(it) { is_new || has_lost_input(it) } else { it.pipeline == plan.name && it.name == *name }
    };
    store.outputs().remove(tx, &all.extract_if(.., is_void).map(|stored| stored.id).collect_vec()).await?;

    let ours = registration::of(&all, plan, output);
    let mut registration = Registration {
        sink: table.name.clone(),
        created: is_new || all.iter().any(|stored| is_on_it(stored) && stored.registration.created),
        terms: Terms::Reads(source_signature(&plan.source)),
        state_format: storage.state_format().to_owned(),
        key: storage.row_key(),
    };
    let mut adopted_at = ours.and_then(|ours| ours.adopted_at);
    let mut adopts = false;
    match (ours.filter(|ours| ours.registration.terms != Terms::AwaitsReset), request.filled_for(output)) {
        (Some(ours), FilledSink::Replace) => registration = ours.registration.clone(),
        (Some(ours), _) => {
            registration::go_on(plan, output, ours)?;
            if ours.registration.key.is_none() && !table.indexed {
                check_keys_differ(tx, &table, name).await?;
            }
            let added = if request.filled == FilledSink::ReplacePart { "" } else { storage.state_format() };
            registration.state_format = ours.registration.with_format(added).state_format;
        }
        (None, _) if table.is_empty(tx).await? => {
            if let Some(ordered) = &storage.ordered_step {
                ordered.input.clear(tx).await?;
            }
            // The table's other writers may start later, when it is no longer empty.
            let reserved =
                Registration { terms: Terms::Reserved, state_format: String::new(), key: None, ..registration.clone() };
            for (pipeline, other) in writers_of(request, &storage.output_shape().name) {
                if !all.iter().any(|stored| stored.pipeline == *pipeline && stored.name == *other) {
                    store.outputs().register(tx, pipeline, other, &reserved).await?;
                }
            }
        }
        (None, FilledSink::Refuse | FilledSink::ReplacePart | FilledSink::Adopt) if ordered.is_some() => {
            return Err(Error::Refused(format!(
                "table `{}` already has rows, but output `{name}` lacks the input that they were made from\n  \
                 help: `--reset` replaces them",
                table.name
            )));
        }
        (None, FilledSink::Refuse | FilledSink::ReplacePart) => {
            let adopting = match storage.is_idempotent() {
                true => "merges the whole source into them",
                false => "keeps them and goes on from the source's newest row",
            };
            return Err(Error::Refused(format!(
                "table `{}` already has rows, but output `{name}` has no checkpoint, so they could be counted twice\n  \
                 help: `--reset` replaces them; `--adopt` {adopting}",
                table.name
            )));
        }
        (None, FilledSink::Adopt) if storage.is_idempotent() => {
            adopts = true;
            adopted_at = None;
        }
        (None, FilledSink::Adopt) => {
            check_keys_differ(tx, &table, name).await?;
            adopts = true;
            adopted_at = request.adoptable;
        }
        (None, FilledSink::Replace) => registration.terms = Terms::AwaitsReset,
    }
    if ours.is_none() {
        // A former name of this output must not go on from its old checkpoint if it is ever used again.
        let former = all.iter().filter(|stored| is_on_it(stored) && request.is_former(stored));
        store.outputs().remove(tx, &former.map(|stored| stored.id).collect_vec()).await?;
    }
    let id = match ours.filter(|ours| ours.registration == registration) {
        Some(ours) => ours.id,
        None => {
            let id = store.outputs().register(tx, &plan.name, name, &registration).await?;
            store.outputs().set_adopted_at(tx, id, adopted_at).await?;
            if adopts && !plan.recomputes() {
                store.outputs().set_awaits_digests(tx, id, true).await?;
            }
            id
        }
    };
    let table = note_columns(tx, request, output, id, ours, table, added).await?;
    let sink: Arc<dyn Sink> = match ordered {
        Some(sink) => Arc::new(sink),
        None => Arc::new(TableSink::new(request.cx, table)),
    };
    Ok(OpenOutput { index: output, id, sink, adopted_at })
}

/// Gives the sink of an output that has an ordered step. Such a step replaces rows, so it must be its table's only writer.
async fn ready_input(
    tx: &mut Transaction,
    request: &Request<'_>,
    output: usize,
    table: &Table,
    is_new: bool,
) -> Result<Option<OrderedSink>> {
    let Request { cx, plan, .. } = request;
    let Some(ordered) = &plan.storage(output).ordered_step else { return Ok(None) };
    if writers_of(request, &ordered.shape.name).len() > 1
        || !cx.store.outputs().other_writers(&table.name).await?.is_empty()
    {
        return Err(Error::Refused(format!(
            "{} replaces rows of table `{}`, which another output also writes\n  help: give each its own table, and join \
             them in a view",
            ordered.step.label, table.name
        )));
    }
    if is_new {
        ordered.input.index_output(tx, table).await?;
    }
    OrderedSink::open(cx, tx, plan, output, table.clone()).await.map(Some)
}

/// Records the columns that the output writes. Those that its earlier rows have missed stay null in the table that
/// this gives, until they are filled.
async fn note_columns(
    tx: &mut Transaction,
    request: &Request<'_>,
    output: usize,
    id: i64,
    before: Option<&StoredOutput>,
    table: Table,
    added: Vec<String>,
) -> Result<Table> {
    let outputs = request.cx.store.outputs();
    let plan = request.plan;
    let storage = plan.storage(output);
    let names = storage.output_shape().columns.iter().map(|column| column.field.name.clone()).collect_vec();
    outputs.set_written(tx, id, &names, storage.time.is_some() && plan.definition.source.time.is_some()).await?;
    outputs.set_schema(tx, id, &storage.schema).await?;
    // A mirror's row is written whole, and so is one that is recomputed.
    let Some(before) = before.filter(|_| !storage.mirrors && storage.ordered_step.is_none() && !plan.recomputes())
    else {
        return Ok(table);
    };
    let is_new = |name: &&String| added.contains(name) || before.written.iter().any(|written| !written.contains(name));
    let new = names.iter().filter(is_new).filter(|name| !before.unfilled.contains(name)).cloned().collect_vec();
    let mut unfilled = before.unfilled.clone();
    let mut until = before.unfilled_before;
    if !new.is_empty() && !table.is_empty(tx).await? {
        unfilled.extend(new);
        until = None;
        outputs.set_unfilled(tx, id, &unfilled, until).await?;
    }
    let region = Region { tenant: None, times: Times::between(None, until) };
    Ok(if unfilled.is_empty() { table } else { table.with_unfilled(unfilled, &plan.extent(output, &region)) })
}

struct Readied {
    table: Table,
    /// Whether it had to be created.
    is_new: bool,
    /// The columns that it had to be given.
    added: Vec<String>,
}

async fn ready_table(cx: &Context, tx: &mut Transaction, plan: &Plan, output: usize) -> Result<Readied> {
    let shape = plan.storage(output).output_shape();
    let all = cx.store.outputs().list_in(tx).await?;
    let place = plan.place(output).at("table");
    if let Some(widening) = widening(tx, plan, output).await?
        && is_created(&all, &widening.table)
    {
        shape.widen(tx, &widening).await?;
    }
    let mut is_new = false;
    let mut added = Vec::new();
    loop {
        let mut problems = Vec::new();
        let fit = shape.fit_with(rekeyed(plan, output, &all), tx, &place, &mut problems).await?;
        match fit.ok_or(Error::Definition(problems))? {
            Fit::Fits(table) => match &plan.definition_of(output).gone {
                Some(gone) if !table.all_columns.contains(gone) => table.add_gone_column(tx, gone).await?,
                _ => return Ok(Readied { table, is_new, added }),
            },
            Fit::Missing => {
                shape.create(tx).await?;
                is_new = true;
            }
            Fit::Lacks { table, columns } => {
                Error::unless_empty(unalterable(plan, output, &table, &columns, &all).into_iter().collect())?;
                shape.add_columns(tx, &columns).await?;
                added.extend(columns.iter().map(|&column| shape.columns[column].field.name.clone()));
            }
        }
    }
}

/// The types of files are inferred, so the tables that were created with them follow when wider ones are declared.
async fn widening(connection: &mut Connection, plan: &Plan, output: usize) -> Result<Option<Widening>> {
    if plan.definition.source.files.is_none() {
        return Ok(None);
    }
    Ok(plan.storage(output).output_shape().widening(connection).await?)
}

/// The table that Millrace created for the output, if that now has another key. Runs are refused until a reset changes it.
fn rekeyed<'a>(plan: &Plan, output: usize, all: &'a [StoredOutput]) -> Option<&'a str> {
    let Registration { sink, created, key, .. } = &registration::of(all, plan, output)?.registration;
    (*created && key.is_some() && *key != plan.storage(output).row_key()).then_some(sink)
}

fn is_created(all: &[StoredOutput], table: &str) -> bool {
    all.iter().any(|stored| stored.registration.sink == table && stored.registration.created)
}

/// The table without the columns that it lacks, which a comparison reports by name. `None` if it is missing.
pub(in crate::sink) async fn as_it_is(cx: &Context, plan: &Plan, output: usize) -> Result<Option<Arc<dyn Sink>>> {
    let storage = plan.storage(output);
    let mut shape = storage.output_shape().clone();
    let mut problems = Vec::new();
    let mut connection = cx.store.database().connection().await?;
    loop {
        match shape.fit(&mut connection, &plan.place(output).at("table"), &mut problems).await? {
            Some(Fit::Fits(table)) if storage.ordered_step.is_some() => {
                drop(connection);
                let mut tx = cx.store.outputs().begin_registration(&[&shape.name]).await?;
                let sink = OrderedSink::open(cx, &mut tx, plan, output, table).await?;
                tx.commit().await?;
                return Ok(Some(Arc::new(sink)));
            }
            Some(Fit::Fits(table)) => return Ok(Some(Arc::new(TableSink::new(cx, table)))),
            Some(Fit::Lacks { columns, .. }) => shape = shape.without(&columns),
            Some(Fit::Missing) => return Ok(None),
            None => return Err(Error::Definition(problems)),
        }
    }
}

/// Gives the table's name, if it is there.
pub(in crate::sink) async fn check(
    cx: &Context,
    plan: &Plan,
    output: usize,
    all: &[StoredOutput],
    findings: &mut Findings,
) -> Result<Option<String>> {
    let place = plan.place(output).at("table");
    let mut connection = cx.store.database().connection().await?;
    let storage = plan.storage(output);
    let shape = storage.output_shape();
    let removes_rows = plan.recomputes() || !storage.found_by.is_empty() || storage.ordered_step.is_some();
    let usage = TableUse { removes_rows, gone: plan.definition_of(output).gone.as_deref() };
    findings.errors.extend(shape.obstacles(&mut connection, usage, &place).await?);
    if plan.has_digests() && !removes_rows {
        findings.add_repair_obstacles(
            shape.obstacles(&mut connection, TableUse { removes_rows: true, ..usage }, &place).await?,
        );
    }
    let widening = widening(&mut connection, plan, output).await?.filter(|it| is_created(all, &it.table));
    let shape = widening.map_or_else(|| shape.clone(), |widening| shape.before(&widening));
    let table = match shape.fit_with(rekeyed(plan, output, all), &mut connection, &place, &mut findings.errors).await? {
        Some(Fit::Fits(table)) => table,
        Some(Fit::Lacks { table, columns }) => {
            findings.errors.extend(unalterable(plan, output, &table, &columns, all));
            return Ok(Some(table));
        }
        Some(Fit::Missing) | None => return Ok(None),
    };
    findings.errors.extend(storage.ordered_step.iter().flat_map(|it| ordered::misfits(plan, output, it, &table)));
    let name = &table.name;
    if table.key.as_ref().is_some_and(|key| !key.is_empty()) && !table.indexed {
        let problem = format!("table `{name}` has no unique index on the output's key, so each run scans it");
        findings.warnings.push(place.problem(problem));
    }
    let is_new = registration::of(all, plan, output).is_none() && !plan.definition_of(output).adopt;
    if is_new && !table.is_empty(&mut connection).await? {
        let problem =
            format!("table `{name}` already has rows, and output `{}` has no checkpoint", plan.outputs[output].name);
        findings.warnings.push(place.problem(problem).help("its first run needs `--reset` or `--adopt`"));
    }
    Ok(Some(table.name))
}

async fn check_keys_differ(tx: &mut Transaction, table: &Table, output: &str) -> Result<()> {
    if !table.repeats_a_key(tx).await? {
        return Ok(());
    }
    Err(Error::Refused(format!(
        "table `{}` has several rows for one key of output `{output}`, and new rows would be added to each\n  \
         help: combine them first, or replace them with `--reset`",
        table.name
    )))
}

/// Each output that names the table, with its pipeline.
fn writers_of<'a>(request: &Request<'a>, table: &TableName) -> Vec<(&'a String, &'a String)> {
    let names_it = |output: &Output| output.table.iter().any(|named| TableName::parse(named).as_ref() == Ok(table));
    let all = request.defined.iter().flat_map(|it| it.definition.outputs.iter().map(move |output| (&it.name, output)));
    all.filter(|(_, (_, output))| names_it(output)).map(|(pipeline, (name, _))| (pipeline, name)).collect()
}

/// Why a table cannot be given the `columns` that it lacks, if it cannot.
fn unalterable(plan: &Plan, output: usize, table: &str, columns: &[usize], all: &[StoredOutput]) -> Option<Problem> {
    let shape = plan.storage(output).output_shape();
    let in_key = columns.iter().any(|column| shape.key.iter().flatten().contains(column));
    let help = if !is_created(all, table) {
        "add it yourself, or list the columns to store in `columns`; Millrace alters only tables that it created"
    } else if in_key && rekeyed(plan, output, all) != Some(table) {
        "it is part of the key, so give the output a new `table`"
    } else {
        return None;
    };
    let names = columns.iter().map(|&column| &shape.columns[column].field.name).join("`, `");
    Some(plan.place(output).at("table").problem(format!("table `{table}` has no column `{names}`")).help(help))
}
