//! Readies outputs' tables, and refuses to write where that would count rows twice.

use std::sync::Arc;

use itertools::Itertools;
use millrace_model::{Problem, definition::Output};
use millrace_postgres::{
    Session,
    sink::{Fit, Table},
    source::Position,
    sql::TableName,
    store::{Claim, StoredOutput, StoredPipeline},
};

use crate::{
    Engine, Error, Result,
    plan::{Plan, Storage, basis},
};

/// The basis of a claim on a filled table whose first reset has not finished.
pub(crate) const AWAITS_RESET: &str = "an unfinished reset";

/// An output with its table.
#[derive(Clone)]
pub(crate) struct Sink {
    /// Its index in the plan.
    pub output: usize,
    /// Its id in the store.
    pub id: i64,
    pub table: Arc<Table>,
    /// Where a new tenant starts.
    pub adopted_at: Option<Position>,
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
    /// Creates what is missing, and gives each output that has a table a claim on it.
    ///
    /// `newest` is where the source stands, for an output that adopts its table by its own definition.
    pub(crate) async fn claim(&self, plan: &Plan, taking: Taking, newest: Option<Position>) -> Result<Vec<Sink>> {
        let store = self.store();
        let defined = store.pipelines().await?;
        let mut tx = store.begin_setup().await?;
        let (mut sinks, mending) = (Vec::new(), taking == Taking::Mend);
        for (output, storage) in plan.stored() {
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
            };
            let mut adopted_at = ours.and_then(|ours| ours.adopted_at);
            let taking = if matches!(taking, Taking::Refuse | Taking::Mend) && plan.definition.outputs[name].adopt {
                Taking::Adopt(newest)
            } else {
                taking
            };
            match ours.filter(|ours| ours.claim.basis != AWAITS_RESET) {
                Some(ours) if taking == Taking::Replace => claim = ours.claim.clone(),
                Some(ours) => {
                    if let Some(obstacle) = obstacle(plan, output, &ours.claim) {
                        return Err(Error::Refused(format!(
                            "{}\n  help: {}",
                            obstacle.message,
                            obstacle.help.unwrap_or_default()
                        )));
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
                                    &Claim { basis: String::new(), state_format: String::new(), ..claim.clone() },
                                )
                                .await?;
                        }
                    }
                }
                None => match taking {
                    Taking::Refuse | Taking::Mend => return Err(Error::Refused(filled(name, &table.name, storage))),
                    Taking::Adopt(_) if storage.is_idempotent() => adopted_at = None,
                    Taking::Adopt(_) if table.repeats_a_key(&mut tx).await? => {
                        return Err(Error::Refused(format!(
                            "table `{}` has several rows for one key of output `{name}`, and new rows would be added \
                             to each\n  help: combine them first, or replace them with `--reset`",
                            table.name
                        )));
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
                    id
                }
            };
            sinks.push(Sink { output, id, table: Arc::new(table), adopted_at });
        }
        tx.end("commit").await?;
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

fn is_defined(claim: &StoredOutput, pipelines: &[StoredPipeline]) -> bool {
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

/// Why an output cannot go on from its checkpoints, if it cannot.
pub(crate) fn obstacle(plan: &Plan, output: usize, claim: &Claim) -> Option<Problem> {
    let (name, storage, basis) = (&plan.outputs[output].name, plan.storage(output), basis(&plan.source));
    let readable = |format: &&str| {
        storage
            .merger
            .iter()
            .all(|m| m.plan.state_format == *format || m.plan.older_state_formats.iter().any(|f| f == format))
    };
    let message = if !["", AWAITS_RESET, &basis].contains(&claim.basis.as_str()) {
        format!("the checkpoints of output `{name}` are positions in {}, but the source is now {basis}", claim.basis)
    } else {
        let (format, merger) =
            claim.state_format.lines().find(|format| !readable(format)).zip(storage.merger.as_ref())?;
        format!(
            "{} cannot read the state that table `{}` holds, which has format `{format}`",
            merger.label, claim.table_name
        )
    };
    Some(plan.place(output).problem(message).help(format!("rebuild the table: `millrace run {} --reset`", plan.name)))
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
