//! Readies the places that outputs write, and refuses to write where that would count rows twice.

use std::sync::Arc;

use itertools::Itertools;
use millrace_codec::Target as ColumnTarget;
use millrace_model::{Problem, definition::Output};
use millrace_postgres::{
    Session,
    sink::{Fit, Table},
    source::Position,
    sql::TableName,
    store::{Claim, StoredOutput, StoredPipeline},
};
use millrace_sort::{KeyColumn, Layout};

use crate::{
    Engine, Error, Result,
    export::Export,
    plan::{Plan, Storage, basis},
};

/// The basis of a claim on a filled table whose first reset has not finished. It is stored, so its words must stay.
pub(crate) const AWAITS_RESET: &str = "an unfinished reset";

/// An output with the place that it writes.
#[derive(Clone)]
pub(crate) struct Sink {
    /// Its index in the plan.
    pub output: usize,
    /// Its id in the store.
    pub id: i64,
    pub target: Target,
    /// Where a new tenant starts.
    pub adopted_at: Option<Position>,
}

#[derive(Clone)]
pub(crate) enum Target {
    /// Rows commit with their checkpoint, and merge with those that are there.
    Table(Arc<Table>),
    /// Rows are recorded with their checkpoint, and then delivered.
    Export(Arc<Export>),
}

impl Sink {
    pub fn table(&self) -> Option<&Arc<Table>> {
        if let Target::Table(table) = &self.target { Some(table) } else { None }
    }

    pub fn export(&self) -> Option<&Export> {
        if let Target::Export(export) = &self.target { Some(export) } else { None }
    }

    /// The name under which its target is claimed.
    pub fn name(&self) -> &str {
        match &self.target {
            Target::Table(table) => &table.name,
            Target::Export(export) => &export.plan.label,
        }
    }

    /// Its target, for a sentence.
    pub fn label(&self) -> String {
        self.table().map_or_else(|| self.name().to_owned(), |table| format!("table `{}`", table.name))
    }

    /// What the codec must turn each column into.
    pub fn targets(&self) -> Vec<ColumnTarget> {
        match &self.target {
            Target::Table(table) => table.targets(),
            Target::Export(export) => (export.plan.rows.fields.iter())
                .map(|field| ColumnTarget { jsonb: false, ..ColumnTarget::new(&field.name, field.ty.clone()) })
                .collect(),
        }
    }

    /// How the rows of one commit are sorted and combined.
    pub fn layout(&self) -> Layout {
        let table = match &self.target {
            Target::Table(table) => table,
            Target::Export(export) => return export.plan.rows.clone(),
        };
        let key =
            table.key.iter().flatten().map(|part| KeyColumn { index: part.column, blank_is_null: part.blank_is_null });
        Layout {
            fields: table.fields().into(),
            key: key.collect(),
            rules: table.rules.clone(),
            keyed: table.key.is_some(),
        }
    }
}

/// What to do with rows that an output did not write, or wrote under terms that no longer hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Taking {
    Refuse,
    /// As `Refuse`, for a reset of some rows. It records its own state format when it commits, and not before.
    Mend,
    /// Keep them. They cover the source up to this position.
    Adopt(Option<Position>),
    /// Leave them until a reset replaces them all.
    Replace,
}

impl Engine {
    /// Creates what is missing, and gives each output a claim on its table, folder or topic.
    ///
    /// `newest` is where the source stands, for an output that adopts its table by its own definition.
    pub(crate) async fn claim(&self, plan: &Plan, taking: Taking, newest: Option<Position>) -> Result<Vec<Sink>> {
        let store = self.store();
        let defined = store.pipelines().await?;
        let (mut sinks, mending) = (Vec::new(), taking == Taking::Mend);
        let taking_of = |output: usize| match taking {
            Taking::Refuse | Taking::Mend if plan.definition.outputs[&plan.outputs[output].name].adopt => {
                Taking::Adopt(newest)
            }
            taking => taking,
        };
        for output in plan.exports().map(|(output, _)| output).collect_vec() {
            sinks.push(self.claim_export((plan, output), taking_of(output), &defined).await?);
        }
        let mut tx = store.begin_setup().await?;
        for (output, storage) in plan.tables().collect_vec() {
            let name = &plan.outputs[output].name;
            let (table, created) = self.ready_table(&mut tx, plan, output).await?;
            let mut claims = store.outputs_in(&mut tx).await?;
            let is_ours = |claim: &StoredOutput| claim.pipeline == plan.name && claim.name == *name;
            // A checkpoint says nothing about another table, or about one that was dropped and made anew.
            let void =
                |claim: &mut StoredOutput| if claim.claim.table_name == table.name { created } else { is_ours(claim) };
            let void: Vec<i64> = claims.extract_if(.., void).map(|claim| claim.id).collect();
            if !void.is_empty() {
                store.remove_outputs(&mut tx, &void).await?;
            }

            let ours = claims.iter().find(|claim| is_ours(claim));
            let created =
                created || claims.iter().any(|claim| claim.claim.table_name == table.name && claim.claim.created);
            let mut claim = Claim {
                table_name: table.name.clone(),
                created,
                basis: basis(&plan.source),
                state_format: storage.state_format().to_owned(),
                key: storage.row_key(),
            };
            let mut adopted_at = ours.and_then(|ours| ours.adopted_at);
            let (taking, mut adopted_through) = (taking_of(output), None);
            match ours.filter(|ours| ours.claim.basis != AWAITS_RESET) {
                Some(ours) if taking == Taking::Replace => claim = ours.claim.clone(),
                Some(ours) => {
                    go_on(plan, output, ours)?;
                    if ours.claim.key.is_none() && !table.indexed && table.repeats_a_key(&mut tx).await? {
                        return Err(repeated_key(name, &table.name));
                    }
                    let added = claim.state_format.lines().filter(|_| !mending);
                    claim.state_format = ours.claim.state_format.lines().chain(added).unique().join("\n");
                }
                None if table.is_empty(&mut tx).await? => {
                    // The table's other writers may start later, when it is no longer empty.
                    for (pipeline, other) in writers_of(&storage.shape.name, &defined) {
                        if !claims.iter().any(|claim| claim.pipeline == *pipeline && claim.name == *other) {
                            store
                                .put_claim(
                                    &mut tx,
                                    pipeline,
                                    other,
                                    &Claim {
                                        basis: String::new(),
                                        state_format: String::new(),
                                        key: None,
                                        ..claim.clone()
                                    },
                                )
                                .await?;
                        }
                    }
                }
                None => match taking {
                    Taking::Refuse | Taking::Mend => return Err(Error::Refused(filled(name, &table.name, storage))),
                    Taking::Adopt(position) if storage.is_idempotent() => {
                        (adopted_at, adopted_through) = (None, position)
                    }
                    Taking::Adopt(_) if table.repeats_a_key(&mut tx).await? => {
                        return Err(repeated_key(name, &table.name));
                    }
                    Taking::Adopt(position) => adopted_at = position,
                    Taking::Replace => claim.basis = AWAITS_RESET.to_owned(),
                },
            }
            if ours.is_none() {
                // A former name of this output must not go on from its old checkpoint if it is ever used again.
                let former =
                    claims.iter().filter(|claim| claim.claim.table_name == table.name && !is_defined(claim, &defined));
                store.remove_outputs(&mut tx, &former.map(|claim| claim.id).collect_vec()).await?;
            }
            let id = match ours.filter(|ours| ours.claim == claim) {
                Some(ours) => ours.id,
                None => {
                    let id = store.put_claim(&mut tx, &plan.name, name, &claim).await?;
                    store.set_adopted_at(&mut tx, id, adopted_at).await?;
                    if let Some(position) = adopted_through {
                        store.set_adopted_through(&mut tx, id, position).await?;
                    }
                    id
                }
            };
            sinks.push(Sink { output, id, target: Target::Table(Arc::new(table)), adopted_at });
        }
        tx.end("commit").await?;
        sinks.sort_by_key(|sink| sink.output);
        Ok(sinks)
    }

    /// An output's table, and whether it had to be created.
    async fn ready_table(&self, tx: &mut Session, plan: &Plan, output: usize) -> Result<(Table, bool)> {
        let (shape, place) = (&plan.storage(output).shape, plan.place(output).at("table"));
        let mut created = false;
        loop {
            let mut problems = Vec::new();
            match shape.fit(tx, &place, &mut problems).await?.ok_or(Error::Definition(problems))? {
                Fit::Fits(table) => return Ok((table, created)),
                Fit::Missing => {
                    shape.create(tx).await?;
                    created = true;
                }
                Fit::Lacks { table, columns } => {
                    let claims = self.store().outputs_in(tx).await?;
                    Error::unless_empty(
                        unalterable(plan, output, (&table, &columns), &claims, created).into_iter().collect(),
                    )?;
                    shape.add_columns(tx, &columns).await?;
                }
            }
        }
    }
}

pub(crate) fn is_defined(claim: &StoredOutput, pipelines: &[StoredPipeline]) -> bool {
    pipelines
        .iter()
        .any(|pipeline| pipeline.name == claim.pipeline && pipeline.definition.outputs.contains_key(&claim.name))
}

/// Each output that names the table, with its pipeline.
fn writers_of<'a>(table: &TableName, pipelines: &'a [StoredPipeline]) -> Vec<(&'a String, &'a String)> {
    let names_it = |output: &Output| output.table.iter().any(|named| TableName::parse(named).as_ref() == Ok(table));
    let of = |pipeline: &'a StoredPipeline| {
        pipeline
            .definition
            .outputs
            .iter()
            .filter(|(_, output)| names_it(output))
            .map(|(name, _)| (&pipeline.name, name))
    };
    pipelines.iter().flat_map(of).collect()
}

/// Fails with the [`obstacle`], if there is one.
pub(crate) fn go_on(plan: &Plan, output: usize, stored: &StoredOutput) -> Result<()> {
    let Some(Problem { message, help, .. }) = obstacle(plan, output, stored) else { return Ok(()) };
    Err(Error::Refused(format!("{message}\n  help: {}", help.unwrap_or_default())))
}

/// Why an output cannot go on from its checkpoints, if it cannot.
pub(crate) fn obstacle(plan: &Plan, output: usize, stored: &StoredOutput) -> Option<Problem> {
    let claim = &stored.claim;
    let (name, storage, basis) = (&plan.outputs[output].name, plan.storage(output), basis(&plan.source));
    let readable = |format: &&str| {
        storage
            .merger
            .iter()
            .all(|m| m.plan.state_format == *format || m.plan.older_state_formats.iter().any(|f| f == format))
    };
    let message = if !["", AWAITS_RESET, &basis].contains(&claim.basis.as_str()) {
        format!("the checkpoints of output `{name}` are positions in {}, but the source is now {basis}", claim.basis)
    } else if stored.is_rebuilt_by_runs && !plan.refreshes() && !(storage.is_idempotent() && storage.export.is_none()) {
        format!("output `{name}` has counted rows that can change, and would count them again if it took them as new")
    } else if let Some((was, now)) = claim.key.as_ref().zip(storage.row_key()).filter(|(was, now)| *was != now) {
        format!("table `{}` has {was}, but output `{name}` now gives {now}", claim.table_name)
    } else if storage.export.is_some() {
        let (place, was, now) = (&claim.table_name, &claim.state_format, storage.state_format());
        (was != now).then(|| format!("{place} has {was}, but output `{name}` now writes {now}"))?
    } else {
        let (format, merger) =
            claim.state_format.lines().find(|format| !readable(format)).zip(storage.merger.as_ref())?;
        format!(
            "{} cannot read the state that table `{}` holds, which has format `{format}`",
            merger.label, claim.table_name
        )
    };
    let what = if storage.export.is_some() { "it" } else { "the table" };
    Some(plan.place(output).problem(message).help(format!("rebuild {what}: `millrace run {} --reset`", plan.name)))
}

/// Why a table cannot be given the columns that it lacks, if it cannot.
pub(crate) fn unalterable(
    plan: &Plan,
    output: usize,
    (table, columns): (&str, &[usize]),
    claims: &[StoredOutput],
    created: bool,
) -> Option<Problem> {
    let ours = created || claims.iter().any(|claim| claim.claim.table_name == table && claim.claim.created);
    let shape = &plan.storage(output).shape;
    let in_key = columns.iter().any(|column| shape.key.iter().flatten().contains(column));
    let names = columns.iter().map(|&column| &shape.columns[column].field.name).join("`, `");
    let problem = plan.place(output).at("table").problem(format!("table `{table}` has no column `{names}`"));
    (!ours || in_key).then(|| problem.help("add it yourself, or list the columns to store in `columns`; Millrace adds only non-key columns, to tables that it created"))
}

fn repeated_key(output: &str, table: &str) -> Error {
    Error::Refused(format!(
        "table `{table}` has several rows for one key of output `{output}`, and new rows would be added to each\n  \
         help: combine them first, or replace them with `--reset`"
    ))
}

fn filled(output: &str, table: &str, storage: &Storage) -> String {
    let adopting = match storage.is_idempotent() {
        true => "merges the whole source into them",
        false => "keeps them and goes on from the source's newest row",
    };
    format!(
        "table `{table}` already has rows, but output `{output}` has no checkpoint, so they could be counted twice\n  \
         help: `--reset` replaces them; `--adopt` {adopting}"
    )
}
