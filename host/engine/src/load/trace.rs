//! Finds the source rows of one stored row, by numbering them and passing them through the real steps.
//!
//! The host carries the numbers round most steps. `rollup` is asked to group by them too, and any other aggregator is
//! given one row at a time.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use arrow::{
    array::{AsArray, Int64Array},
    datatypes::Int64Type,
};
use itertools::Itertools;
use millrace_codec::{Target, conform, text};
use millrace_model::{Batch, Column, Field, StepKind, Tenant, Type};
use millrace_postgres::{
    Error as DatabaseError,
    sink::{Cell, Table},
    source::{Position, Rows, TENANT},
    store::Checkpoint,
};
use millrace_sandbox::{PluginError, Step};

use super::{context::RunContext, read::Batches};
use crate::{
    error::{Error, Result},
    plan::{Plan, PlannedStep, PluginEnv},
    sink::OpenOutput,
};

/// The column of each row's place in its batch. `rollup` must read it, which it may not a name with `#`.
const NUMBER: &str = "millrace row number";
/// The most rows that an aggregator is given one at a time.
const MAX_SINGLE_ROWS: usize = 50_000;

#[derive(Clone, Debug, Default)]
pub struct SourceRows {
    pub count: u64,
    /// How many of them no run has loaded as they now are.
    pub unread: u64,
    /// Some of them, in the columns that are read.
    pub rows: Vec<Vec<Cell>>,
}

/// A part of the key that is sought.
#[derive(Clone)]
struct Sought {
    /// The column's name after the last step.
    taken: String,
    target: Target,
    blank_is_null: bool,
    value: Option<String>,
}

/// How far the live output has come.
#[derive(Clone)]
struct Loaded {
    through: HashMap<Tenant, Option<Position>>,
    waiting: HashSet<String>,
    set_aside: HashSet<String>,
}

struct TracedStep {
    planned: Arc<PlannedStep>,
    step: Step,
    /// Set if it is given rows one at a time: how many more it may get.
    singles_left: Option<usize>,
}

impl RunContext {
    /// The rows that give the row with `key` in `table`, as `output` writes it. `live` are that output's checkpoints.
    pub async fn trace(
        &self,
        output: &OpenOutput,
        table: &Table,
        key: &[Cell],
        live: &[Checkpoint],
        rows: &Rows,
        shown: usize,
    ) -> Result<SourceRows> {
        let sought: Vec<Sought> =
            key.iter().map(|cell| Sought::new(&self.plan, output.index, table, cell)).try_collect()?;
        let loaded = self.loaded(live).await?;
        let index = output.index;
        let consumer = |batches: Batches| {
            let tracer = Tracer {
                plan: self.plan.clone(),
                env: self.env.clone(),
                sought: sought.clone(),
                loaded: loaded.clone(),
                shown,
            };
            Ok(move || tracer.run(index, batches))
        };
        self.extract(std::slice::from_ref(output), &self.unit_of_region(), rows, consumer).await
    }

    async fn loaded(&self, live: &[Checkpoint]) -> Result<Loaded> {
        let ids = live.iter().map(|checkpoint| checkpoint.id).collect_vec();
        let through = live.iter().map(|checkpoint| (checkpoint.tenant.clone(), checkpoint.position)).collect();
        let mut loaded = Loaded { through, waiting: HashSet::new(), set_aside: HashSet::new() };
        for (identity, _, waits) in self.cx.store.ledger().unloaded(&ids, i64::MAX as usize).await? {
            let set = if waits { &mut loaded.waiting } else { &mut loaded.set_aside };
            set.insert(identity);
        }
        Ok(loaded)
    }
}

struct Tracer {
    plan: Arc<Plan>,
    env: PluginEnv,
    sought: Vec<Sought>,
    loaded: Loaded,
    shown: usize,
}

impl Tracer {
    fn run(self, output: usize, mut batches: Batches) -> Result<SourceRows> {
        let mut steps = Vec::new();
        for planned in self.plan.steps_to(output) {
            steps.insert(0, TracedStep::open(planned, &self.env)?);
        }
        let mut found = SourceRows::default();
        while let Some(filtered) = batches.blocking_recv().ok_or(Error::Aborted)? {
            let all = &filtered.batch;
            let batch = all.filter(|row| !self.is_among(&self.loaded.set_aside, all, row));
            let mut passed = vec![numbered(&batch, 0..batch.rows())];
            for step in &mut steps {
                passed = step.pass(&passed)?;
            }
            let mut members = Vec::new();
            for rows in &passed {
                members.extend(self.numbers_with_key(rows)?);
            }
            for row in members.into_iter().sorted().dedup() {
                found.count += 1;
                found.unread += u64::from(self.is_unread(&batch, row));
                if found.rows.len() < self.shown {
                    found.rows.push(cells(&batch, row));
                }
            }
        }
        Ok(found)
    }

    fn numbers_with_key(&self, rows: &Batch) -> Result<Vec<usize>> {
        let mut left = (0..rows.rows()).collect_vec();
        for part in &self.sought {
            let column = rows.select([&part.taken]).expect("the steps give what is stored");
            let stored = conform(&column, std::slice::from_ref(&part.target)).map_err(DatabaseError::from)?;
            let column = &stored.columns()[0];
            let mut by_entry = HashMap::new();
            left.retain(|&row| {
                let is_equal = || part.comparable(text::cell(&part.target.ty, column, row)) == part.value;
                *by_entry.entry(column.entry(row)).or_insert_with(is_equal)
            });
        }
        Ok(left.into_iter().map(|row| number_of(rows, row)).collect())
    }

    fn is_unread(&self, batch: &Batch, row: usize) -> bool {
        let column = self.plan.tenant().and_then(|name| batch.get(TENANT).or_else(|| batch.get(name)));
        let tenant = column.and_then(|(field, column)| text::cell(&field.ty, column, row));
        let through = self.loaded.through.get(&tenant).copied().flatten();
        self.plan.position_of(batch, row) > through || self.is_among(&self.loaded.waiting, batch, row)
    }

    fn is_among(&self, identities: &HashSet<String>, batch: &Batch, row: usize) -> bool {
        !identities.is_empty() && self.plan.identity_of(batch, row).is_ok_and(|it| identities.contains(&it))
    }
}

impl Sought {
    fn new(plan: &Plan, output: usize, table: &Table, (name, value): &Cell) -> Result<Self> {
        let targets = table.targets();
        let index = targets.iter().position(|target| target.name == *name);
        let index = index.ok_or_else(|| Error::Refused(format!("not every output writes `{name}`")))?;
        let target = Target { not_null: false, ..targets[index].clone() };
        let parsed = Column::plain(text::parse(&target.ty, [value.as_deref()]).map_err(DatabaseError::from)?);
        let value = text::cell(&target.ty, &parsed, 0);
        let blank_is_null = table.key.iter().flatten().any(|part| part.column == index && part.blank_is_null);
        let mut sought = Self { taken: plan.storage(output).taken[index].clone(), target, blank_is_null, value: None };
        sought.value = sought.comparable(value);
        Ok(sought)
    }

    /// One spelling for the values that make one key.
    fn comparable(&self, text: Option<String>) -> Option<String> {
        let text = text.filter(|text| !(self.blank_is_null && text.is_empty()))?;
        Some(match self.target.ty {
            Type::Numeric if text.contains('.') => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
            Type::Float32 | Type::Float64 if text == "-0" => "0".to_owned(),
            _ => text,
        })
    }
}

impl TracedStep {
    fn open(planned: &Arc<PlannedStep>, env: &PluginEnv) -> Result<Self> {
        if planned.plan.kind == StepKind::Ordered {
            return Err(Error::Refused(format!("{} makes its rows from whole groups", planned.label)));
        }
        let is_rollup = planned.code.name == "rollup" && planned.code.version.is_none();
        let is_opaque = planned.plan.kind == StepKind::Aggregator && !is_rollup;
        let step = match is_rollup {
            true => planned.open_for_keys(Field::new(NUMBER, Type::Int64), env),
            false => planned.open(None, env),
        };
        let step = step.map_err(|cause| Error::of_plugin(planned.versioned_label(), cause))?;
        Ok(Self { planned: planned.clone(), step, singles_left: is_opaque.then_some(MAX_SINGLE_ROWS) })
    }

    fn pass(&mut self, batches: &[Batch]) -> Result<Vec<Batch>> {
        let label = self.planned.versioned_label();
        let failed = |cause| Error::of_plugin(label.clone(), cause);
        let mut passed = Vec::new();
        for batch in batches.iter().filter(|batch| batch.rows() > 0) {
            let Some(left) = self.singles_left else {
                passed.extend(drain(&mut self.step, batch).map_err(failed)?);
                continue;
            };
            self.singles_left = left.checked_sub(batch.rows());
            if self.singles_left.is_none() {
                return Err(Error::Refused(format!(
                    "{label} makes the keys, and more than {MAX_SINGLE_ROWS} rows would have to be tried one by one"
                )));
            }
            for row in 0..batch.rows() {
                let number = number_of(batch, row);
                let given = drain(&mut self.step, &batch.slice(row, 1).compact()).map_err(failed)?;
                passed.extend(given.iter().map(|rows| numbered(rows, std::iter::repeat_n(number, rows.rows()))));
            }
        }
        Ok(passed)
    }
}

/// All that a step gives for a batch.
fn drain(step: &mut Step, batch: &Batch) -> Result<Vec<Batch>, PluginError> {
    let mut given = Vec::new();
    step.push(batch)?;
    while let Some(rows) = step.next()? {
        given.push(rows);
    }
    step.flush()?;
    while let Some(rows) = step.next()? {
        given.push(rows);
    }
    Ok(given)
}

fn numbered(batch: &Batch, numbers: impl Iterator<Item = usize>) -> Batch {
    let numbers = Column::plain(Arc::new(Int64Array::from_iter_values(numbers.map(|number| number as i64))));
    batch.with_columns(&Batch::from_pairs([(Field::new(NUMBER, Type::Int64), numbers)], batch.rows()))
}

fn number_of(batch: &Batch, row: usize) -> usize {
    let (_, numbers) = batch.get(NUMBER).expect("every step keeps the numbers");
    numbers.values.as_primitive::<Int64Type>().value(numbers.entry(row)) as usize
}

fn cells(batch: &Batch, row: usize) -> Vec<Cell> {
    let visible = batch.pairs().filter(|(field, _)| !field.name.starts_with('#'));
    visible.map(|(field, column)| (field.name.clone(), text::cell(&field.ty, column, row))).collect()
}
