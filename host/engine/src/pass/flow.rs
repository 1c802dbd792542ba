//! Passes a slice's rows through the steps, and gathers each output's result. All of this blocks.

use std::{sync::Arc, time::Instant};

use millrace_model::{Batch, Field, MergeRule, definition::OnError};
use millrace_postgres::{
    source::Tenant,
    store::{Balance, Entry},
};
use millrace_sandbox::Step;
use millrace_sort::{Layout, PluginMerge, Sorter};
use tokio::sync::mpsc;

use super::{
    Pass,
    feed::Fed,
    sift::{Tree, Yield},
};
use crate::{Error, Result, claim::Sink, plan::PlannedStep};

/// The ledger and the changed rows are seldom many, and are only kept until the commit.
const SIDE_MEMORY_SHARE: usize = 4;

/// One output's share of a slice.
pub(super) struct Gathered {
    pub rows: Sorter,
    /// As [`Entry::batch`] gives them.
    pub entries: Sorter,
    /// The source rows that changed, in the columns that find what is stored for them.
    pub changed: Option<Sorter>,
    pub balance: Balance,
    /// The tenants whose lookups the steps were given. Default: all.
    pub tenants: Option<Vec<Tenant>>,
}

pub(super) struct Flow {
    pass: Arc<Pass>,
    sinks: Vec<Sink>,
    gathered: Vec<Gathered>,
}

impl Flow {
    /// Takes batches until `None`. If the channel closes first, the read has failed.
    pub fn run(
        pass: Arc<Pass>,
        sinks: Vec<Sink>,
        tenants: Option<Vec<Tenant>>,
        mut batches: mpsc::Receiver<Option<Fed>>,
    ) -> Result<Vec<Gathered>> {
        let started = Instant::now();
        let gathered = sinks.iter().map(|sink| Gathered::new(&pass, sink, &tenants)).collect::<Result<_>>()?;
        let mut tree = Tree::open(&pass, &sinks, tenants, started)?;
        let mut flow = Self { pass, sinks, gathered };
        while let Some(fed) = batches.blocking_recv().ok_or(Error::Aborted)? {
            flow.keep_books(&fed)?;
            let accept = &mut |sink, piece| flow.accept(sink, piece, &fed.batch);
            match tree.on_error() {
                OnError::Fail => tree.stream(&fed.batch, accept)?,
                OnError::SetAside => tree.sift(&fed.batch, accept)?,
            }
        }
        let nothing = Batch::empty([]);
        tree.flush(&mut |sink, piece| flow.accept(sink, piece, &nothing))?;
        for Gathered { balance, .. } in &mut flow.gathered {
            balance.rows_ignored =
                balance.rows_read - balance.rows_waiting - balance.rows_set_aside - balance.rows_passed;
        }
        Ok(flow.gathered)
    }

    fn keep_books(&mut self, fed: &Fed) -> Result<()> {
        let entries = (!fed.entries.is_empty()).then(|| Entry::batch(&fed.entries));
        for (sink, gathered) in self.sinks.iter().zip(&mut self.gathered) {
            let (plan, failed) =
                (&self.pass.plan, |error| Error::sorting(&self.pass.plan.outputs[sink.output].name, error));
            gathered.balance += fed.balance;
            entries.iter().try_for_each(|entries| gathered.entries.push(entries.clone())).map_err(failed)?;
            if let Some((sorter, changed)) = gathered.changed.as_mut().zip(fed.changed.as_ref()) {
                let finders = changed.select(plan.storage(sink.output).found_by.iter().map(|(source, _)| source));
                sorter.push(finders.expect("the identity is read in mode `updated`")).map_err(failed)?;
            }
        }
        Ok(())
    }

    fn accept(&mut self, sink: usize, piece: Yield, source: &Batch) -> Result<()> {
        let (plan, gathered) = (&self.pass.plan, &mut self.gathered[sink]);
        let sorted = match piece {
            Yield::Rows(rows) => gathered.rows.push(rows),
            Yield::Passed(rows) => {
                gathered.balance.rows_passed += rows;
                Ok(())
            }
            Yield::Refused { row, error } => {
                gathered.balance.rows_set_aside += 1;
                gathered.entries.push(Entry::batch(&[plan.set_aside(source, row, &error)?]))
            }
        };
        sorted.map_err(|error| Error::sorting(&plan.outputs[self.sinks[sink].output].name, error))
    }
}

impl Gathered {
    fn new(pass: &Pass, sink: &Sink, tenants: &Option<Vec<Tenant>>) -> Result<Self> {
        let (memory, dir) = (pass.engine.tuning().sort_memory.0, &pass.engine.0.spill_dir);
        let storage = pass.plan.storage(sink.output);
        let in_order = |fields: Arc<[Field]>| {
            let layout = Layout { rules: vec![None; fields.len()], fields, key: Vec::new(), keyed: false };
            Sorter::new(layout, memory / SIDE_MEMORY_SHARE, dir.clone(), None)
        };
        let merger =
            Merger::open(pass, sink, tenants.as_deref())?.map(|merger| Box::new(merger) as Box<dyn PluginMerge + Send>);
        let finders = storage.found_by.iter().filter_map(|(name, _)| Some(pass.plan.source.column(name)?.field()));
        Ok(Self {
            rows: Sorter::new(sink.layout(), memory, dir.clone(), merger),
            entries: in_order(Entry::fields()),
            changed: (!storage.found_by.is_empty() && !pass.plan.refreshes()).then(|| in_order(finders.collect())),
            balance: Balance::default(),
            tenants: tenants.clone(),
        })
    }
}

/// An aggregator's `merge`, over columns that have their table's names and order.
pub(super) struct Merger {
    planned: Arc<PlannedStep>,
    step: Step,
    /// The plugin's name for each column.
    fields: Vec<Field>,
}

impl Merger {
    /// Gives `None` if no column's rule is `plugin`.
    pub fn open(pass: &Pass, sink: &Sink, tenants: Option<&[Tenant]>) -> Result<Option<Self>> {
        let storage = pass.plan.storage(sink.output);
        let Some(planned) = storage.merger.clone() else { return Ok(None) };
        let merged = storage
            .taken
            .iter()
            .zip(&storage.shape.columns)
            .filter(|(_, column)| column.rule == Some(MergeRule::Plugin));
        let fields = merged.map(|(name, column)| Field::new(name, column.field.ty.clone())).collect();
        Ok(Some(Self { step: planned.open(tenants, &pass.surroundings)?, planned, fields }))
    }

    pub fn combine(&mut self, stored: &Batch, fresh: &Batch) -> Result<Batch> {
        let [ours, theirs] =
            [stored, fresh].map(|side| Batch::new(self.fields.clone(), side.columns().to_vec(), side.rows()));
        let merged = self.step.merge(&ours, &theirs).map_err(|cause| self.planned.failed(cause))?;
        let merged = merged
            .select(self.fields.iter().map(|field| &field.name))
            .expect("the sandbox checks what `merge` returns");
        Ok(Batch::new(fresh.fields().clone(), merged.columns().to_vec(), merged.rows()))
    }
}

impl PluginMerge for Merger {
    fn merge(&mut self, stored: &Batch, fresh: &Batch) -> Result<Batch, Box<dyn std::error::Error + Send + Sync>> {
        Ok(self.combine(stored, fresh)?)
    }
}
