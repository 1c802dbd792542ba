//! A plan's steps as the dataflow takes them: instances in the sandbox, whose work goes into the run's log.

use std::{sync::Arc, time::Instant};

use itertools::Itertools;
use millrace_dataflow::{Branch, Graph, Merger, SinkColumns, Step, StepFactory, Workers};
use millrace_model::{Batch, Field, MergeRule, StepKind, Tenant};
use millrace_sandbox::PluginError;

use super::context::RunContext;
use crate::{
    error::Result,
    plan::PlannedStep,
    run_log::{RunLog, Work},
    sink::OpenOutput,
};

pub(super) struct Steps<'a> {
    pub run: &'a RunContext,
    /// Whose lookups the steps are given. Default: everyone's.
    pub tenants: Option<Arc<[Tenant]>>,
    pub started: Instant,
}

impl Steps<'_> {
    /// Only the branches that lead to one of the outputs.
    pub fn graph(&self, outputs: &[OpenOutput]) -> Graph {
        let plan = &self.run.plan;
        let shared = plan.shared.iter().map(|step| self.factory(step, None)).collect();
        Graph { shared, branches: self.branches(outputs, None), on_error: plan.definition.on_error }
    }

    /// `first` and `last` need one instance to see all rows in order.
    pub fn workers(&self, outputs: &[OpenOutput]) -> Workers {
        let tuning = &self.run.cx.tuning;
        match outputs.iter().any(|output| self.run.plan.storage(output.index).ordered) {
            true => Workers::ONE,
            false => Workers { most: self.run.cx.workers(), memory_bytes: tuning.worker_memory.0 },
        }
    }

    /// Gives `None` if no column's rule is `plugin`.
    pub fn merger(&self, output: usize) -> Result<Option<Merger>> {
        let storage = self.run.plan.storage(output);
        let Some(step) = &storage.merger else { return Ok(None) };
        let merged =
            storage.taken.iter().zip(&storage.shape.columns).filter(|(_, it)| it.rule == Some(MergeRule::Plugin));
        let fields = merged.map(|(name, column)| Field::new(name, column.field.ty.clone())).collect();
        Ok(Some(Merger::open(self.factory(step, Some(output)), fields)?))
    }

    /// They end before an ordered step, which is given its rows from a table.
    pub fn branches(&self, outputs: &[OpenOutput], parent: Option<usize>) -> Vec<Branch> {
        let plan = &self.run.plan;
        let fed = plan.outputs.iter().positions(|output| output.parent == parent);
        let branch = |index: usize| Branch {
            name: plan.outputs[index].name.clone(),
            steps: plan.outputs[index]
                .steps
                .iter()
                .filter(|step| step.plan.kind != StepKind::Ordered)
                .map(|step| self.factory(step, Some(index)))
                .collect(),
            sink: outputs.iter().find_position(|output| output.index == index).map(|(sink, output)| SinkColumns {
                sink,
                taken: plan.storage(index).taken.clone(),
                targets: output.sink.columns(),
            }),
            branches: self.branches(outputs, Some(index)),
        };
        fed.map(branch).filter(|branch| branch.sink.is_some() || !branch.branches.is_empty()).collect()
    }

    pub fn factory(&self, planned: &Arc<PlannedStep>, output: Option<usize>) -> StepFactory {
        let output = output.map(|output| self.run.plan.outputs[output].name.clone());
        let step = planned.clone();
        let log = self.run.log.clone();
        let tenants = self.tenants.clone();
        let env = self.run.env.clone();
        let started = self.started;
        let open = move || {
            let instance = step.open(tenants.as_deref(), &env)?;
            let planned = step.clone();
            let log = log.clone();
            let output = output.clone();
            Ok(Box::new(Sandboxed { instance, planned, log, output, started, rows: 0 }) as Box<dyn Step>)
        };
        StepFactory { label: planned.versioned_label(), kind: planned.plan.kind, open: Box::new(open) }
    }
}

struct Sandboxed {
    instance: millrace_sandbox::Step,
    planned: Arc<PlannedStep>,
    log: Arc<RunLog>,
    output: Option<String>,
    started: Instant,
    rows: u64,
}

impl Step for Sandboxed {
    fn push(&mut self, rows: &Batch) -> Result<(), PluginError> {
        self.rows += rows.rows() as u64;
        self.instance.push(rows)
    }

    fn next(&mut self) -> Result<Option<Batch>, PluginError> {
        self.instance.next()
    }

    fn flush(&mut self) -> Result<(), PluginError> {
        self.instance.flush()
    }

    fn merge(&mut self, stored: &Batch, fresh: &Batch) -> Result<Batch, PluginError> {
        self.instance.merge(stored, fresh)
    }

    fn memory_bytes(&self) -> usize {
        self.instance.memory_bytes()
    }
}

impl Drop for Sandboxed {
    fn drop(&mut self) {
        let usage = self.instance.usage();
        self.log.used(&self.planned.code, usage);
        let work = Work { busy: usage.time, ..Work::since(self.started, self.rows) };
        self.log.stage(self.output.as_deref(), "transform", work);
    }
}
