//! An opened plugin, as the engine drives it.

use std::{fmt, time::Duration};

use millrace_model::{
    Batch, Field, Fields, LookupTable, MergeRule, STARTS_GROUP, StepKind, StepPlan, Type, definition::Limits,
};
use tokio_util::sync::CancellationToken;

use super::{instance::Instance, log::GuestLog, sandbox::Plugin};
use crate::{
    PluginError,
    boundary::{Assembler, check_plan, decode},
    error::malformed,
};

/// A plugin with its settings, taking batches.
///
/// After `push` or `flush`, call `next` until it yields `None`; any other call before then panics.
/// Once a call has failed the guest is gone, and every later call fails in the same way.
pub struct Step {
    plugin: Plugin,
    opening: Opening,
    plan: StepPlan,
    /// The columns that `push` and `merge` hand over.
    reads: Fields,
    merged: Fields,
    /// `None` from when one instance is retired until the next is needed.
    instance: Option<Instance>,
    /// The memory at which an aggregator is flushed and retired.
    full_at_bytes: usize,
    /// Rows pushed since the last flush.
    held_rows: u64,
    answering: Option<(Asked, Assembler)>,
    failure: Option<PluginError>,
    retired: Usage,
}

#[derive(Clone, Copy)]
enum Asked {
    Push,
    Flush,
}

/// All that a step is opened with.
#[derive(Clone, Debug, Default)]
pub struct Opening {
    pub settings: serde_json::Map<String, serde_json::Value>,
    /// The columns that the plugin may read.
    pub input: Vec<Field>,
    pub lookups: Vec<LookupTable>,
    pub extensions: Vec<(String, String)>,
    pub limits: Limits,
    pub flush_after: FlushAfter,
    pub log: GuestLog,
    /// Stops the call in progress, and all later ones.
    pub abort: CancellationToken,
}

/// When an aggregator is flushed without being asked, to go on in a fresh instance. Looked at after each batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlushAfter {
    /// Bytes gained since `open`. At most a quarter of what its limit then left is allowed, since a hash table that
    /// doubles, and then the flush itself, need room.
    pub memory_growth: usize,
    /// Rows pushed since the last flush.
    pub rows: Option<u64>,
}

impl Default for FlushAfter {
    /// As late as the memory limit allows.
    fn default() -> Self {
        Self { memory_growth: usize::MAX, rows: None }
    }
}

/// What a step has used, over all its instances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Time in calls of the guest, with the copying in and out.
    pub time: Duration,
    /// The largest linear memory of any one instance, in bytes.
    pub peak_memory: usize,
    pub instances: u64,
}

impl Step {
    pub(super) fn open(plugin: Plugin, opening: Opening) -> Result<Self, PluginError> {
        let (instance, plan) = start(&plugin, &opening)?;
        let room = opening.limits.memory.0.saturating_sub(instance.memory_bytes());
        let reads = plan.reads.iter().filter_map(|name| opening.input.iter().find(|field| field.name == *name));
        let starts = plan.grouping.as_ref().map(|_| Field::new(STARTS_GROUP, Type::Bool));
        let merged = plan.output.iter().filter(|field| plan.merge.get(&field.name) == Some(&MergeRule::Plugin));
        Ok(Self {
            reads: reads.cloned().chain(starts).collect(),
            merged: merged.cloned().collect(),
            full_at_bytes: instance.memory_bytes() + opening.flush_after.memory_growth.min(room / 4),
            instance: Some(instance),
            held_rows: 0,
            answering: None,
            failure: None,
            retired: Usage::default(),
            plugin,
            opening,
            plan,
        })
    }

    pub fn plan(&self) -> &StepPlan {
        &self.plan
    }

    /// Hands the guest the columns that it reads, found by name. Any others are carried round it.
    ///
    /// An ordered step also reads [`STARTS_GROUP`]. It is never flushed unasked, since that would end a group.
    pub fn push(&mut self, batch: &Batch) -> Result<(), PluginError> {
        self.ask(|step| {
            if batch.rows() > 0 {
                let input = pick(batch, &step.reads)?;
                step.instance()?.push(&input)?;
                step.held_rows += batch.rows() as u64;
                step.answering = Some((Asked::Push, Assembler::new(&step.plan, batch, &step.opening.limits)));
            }
            Ok(())
        })
    }

    /// The next rows, with the carried columns, or `None` when there are no more for now. No batch is empty.
    ///
    /// A later call can still fail, so nothing should be committed before `None`.
    #[expect(clippy::should_implement_trait, reason = "it is the contract's name, and `None` is not the end")]
    pub fn next(&mut self) -> Result<Option<Batch>, PluginError> {
        self.attempt(|step| {
            while let (Some((asked, assembler)), Some(instance)) = (&mut step.answering, &mut step.instance) {
                if let Some(batch) = assembler.pop() {
                    return Ok(Some(batch));
                }
                if let Some(piece) = instance.next(assembler.pushed_rows())? {
                    assembler.accept(piece)?;
                    continue;
                }
                assembler.finish()?;
                let asked = *asked;
                step.answering = None;
                match asked {
                    Asked::Push if step.is_full() => step.begin_flush()?,
                    Asked::Push => {}
                    Asked::Flush => {
                        if step.is_full() {
                            step.retire();
                        }
                        step.held_rows = 0;
                    }
                }
            }
            Ok(None)
        })
    }

    /// Has an aggregator yield, through `next`, all that it holds, and an ordered step end its last group. Other
    /// steps hold nothing.
    pub fn flush(&mut self) -> Result<(), PluginError> {
        self.ask(|step| match step.plan.kind {
            StepKind::Aggregator | StepKind::Ordered => step.begin_flush(),
            StepKind::Filter | StepKind::Map | StepKind::Transform => Ok(()),
        })
    }

    /// Combines two equally long partial results row by row.
    ///
    /// The columns whose rule is `plugin` are found by name, and the result has only those, in output order.
    pub fn merge(&mut self, stored: &Batch, fresh: &Batch) -> Result<Batch, PluginError> {
        assert_eq!(stored.rows(), fresh.rows(), "each stored row has a fresh one");
        self.ask(|step| {
            let stored = pick(stored, &step.merged)?;
            let fresh = pick(fresh, &step.merged)?;
            if fresh.rows() == 0 || step.merged.is_empty() {
                return Ok(fresh);
            }
            let raw = step.instance()?.merge(&stored, &fresh)?;
            let merged = decode(raw, &step.merged, step.opening.limits.output)?;
            if merged.rows() != fresh.rows() {
                return Err(malformed(format!("`merge` returned {} rows for {}", merged.rows(), fresh.rows())));
            }
            if step.held_rows == 0 && step.is_full() {
                step.retire();
            }
            Ok(merged)
        })
    }

    /// What it has taken at most, or for an aggregator the most before it is flushed.
    pub fn memory_bytes(&self) -> usize {
        if self.plan.kind == StepKind::Aggregator { self.full_at_bytes } else { self.usage().peak_memory }
    }

    pub fn usage(&self) -> Usage {
        self.instance.as_ref().map_or(self.retired, |instance| Usage {
            time: self.retired.time + instance.time(),
            peak_memory: self.retired.peak_memory.max(instance.memory_bytes()),
            instances: self.retired.instances + 1,
        })
    }

    fn ask<T>(&mut self, call: impl FnOnce(&mut Self) -> Result<T, PluginError>) -> Result<T, PluginError> {
        assert!(self.answering.is_none(), "`next` has yielded `None` since the last push or flush");
        self.attempt(call)
    }

    fn attempt<T>(&mut self, call: impl FnOnce(&mut Self) -> Result<T, PluginError>) -> Result<T, PluginError> {
        let result = match &self.failure {
            Some(failure) => return Err(failure.clone()),
            None if self.opening.abort.is_cancelled() => Err(PluginError::Aborted),
            None => call(self),
        };
        result.inspect_err(|failure| {
            self.failure = Some(failure.clone());
            self.answering = None;
            self.retire();
        })
    }

    fn begin_flush(&mut self) -> Result<(), PluginError> {
        // A retired instance has been flushed already.
        if let Some(instance) = &mut self.instance {
            instance.flush()?;
            self.answering = Some((Asked::Flush, Assembler::new(&self.plan, &Batch::empty([]), &self.opening.limits)));
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        let grown = self.instance.as_ref().is_some_and(|instance| instance.memory_bytes() > self.full_at_bytes);
        let fed = self.opening.flush_after.rows.is_some_and(|rows| self.held_rows >= rows);
        self.plan.kind == StepKind::Aggregator && (grown || fed)
    }

    fn retire(&mut self) {
        self.retired = self.usage();
        self.instance = None;
    }

    fn instance(&mut self) -> Result<&mut Instance, PluginError> {
        let instance = match self.instance.take() {
            Some(instance) => instance,
            None => match start(&self.plugin, &self.opening)? {
                (instance, plan) if plan == self.plan => instance,
                _ => return Err(malformed("the same request gave another plan")),
            },
        };
        Ok(self.instance.insert(instance))
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step").field("plugin", &self.plugin).field("plan", &self.plan).finish_non_exhaustive()
    }
}

fn start(plugin: &Plugin, opening: &Opening) -> Result<(Instance, StepPlan), PluginError> {
    let mut instance = Instance::start(plugin, opening)?;
    let plan = check_plan(instance.open(opening)?, &opening.input)?;
    Ok((instance, plan))
}

/// The columns of `batch` that `fields` names, which must have the types that the guest was told.
fn pick(batch: &Batch, fields: &Fields) -> Result<Batch, PluginError> {
    let columns = fields.iter().map(|Field { name, ty }| match batch.get(name) {
        Some((found, column)) if found.ty == *ty => Ok(column.clone()),
        Some((found, _)) => Err(format!("column `{name}` is {}, but the plugin expects {ty}", found.ty)),
        None => Err(format!("the plugin needs a column `{name}`, which the rows do not have")),
    });
    Ok(Batch::new(fields.clone(), columns.collect::<Result<_, _>>().map_err(PluginError::Settings)?, batch.rows()))
}
