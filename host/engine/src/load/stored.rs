//! Fills an output from the table of the output that feeds it, in place of the source.

use std::time::Instant;

use itertools::Itertools;
use millrace_dataflow::{self as dataflow, Graph};
use millrace_model::{Batch, Place, StepKind, definition};
use millrace_postgres::{
    source::{Chunk, FailingRows, Reading, Rows, Selection, Source},
    sql,
};
use tokio::sync::mpsc;

use super::{context::RunContext, graph::Steps};
use crate::{
    error::{Error, Result},
    sink::{Commit, OpenOutput},
    waiting::blocking,
};

impl RunContext {
    /// The output whose table has all that this one's steps read, just as they would be given it.
    pub fn stored_feeder(&self, output: &OpenOutput) -> Option<&OpenOutput> {
        let plan = &self.plan;
        let feeder = self.outputs.iter().find(|it| Some(it.index) == plan.outputs[output.index].parent)?;
        let mut needed = plan.storage(output.index).taken.iter().collect_vec();
        for step in plan.outputs[output.index].steps.iter().rev() {
            let is_made = |name: &String| step.plan.output.iter().any(|field| field.name == *name);
            needed.retain(|name| step.plan.kind != StepKind::Aggregator && !is_made(name));
            needed.extend(&step.plan.reads);
        }
        let stored = plan.storage(feeder.index);
        let keeps_stream = plan.definition_of(feeder.index).key.is_empty() || stored.mirrors;
        let has_all = needed.iter().all(|name| stored.taken.contains(name));
        let storage = plan.storage(output.index);
        (feeder.sink.table().is_some() && keeps_stream && has_all && !storage.ordered && storage.ordered_step.is_none())
            .then_some(feeder)
    }

    /// Commits the rows, and gives the output its feeder's checkpoints. The caller keeps all runs of the pipeline away.
    pub async fn load_stored(&self, feeder: &OpenOutput, output: &OpenOutput) -> Result<()> {
        let store = &self.cx.store;
        let checkpoints = store.checkpoints().of(&[feeder.id], None).await?;
        let source = self.table_as_source(feeder).await?;
        let reading = Reading {
            columns: self.plan.storage(feeder.index).taken.clone(),
            ordered: false,
            unfiltered: false,
            part: None,
            failing_rows: FailingRows::NotSought,
            batch_rows: self.cx.tuning.batch_rows,
            batch_bytes: self.cx.tuning.batch_bytes.0,
        };
        let sorting = self.cx.sorting(&self.plan.outputs[output.index].name);
        let steps = Steps { run: self, tenants: None, started: Instant::now() };
        let branches = steps.branches(std::slice::from_ref(output), Some(feeder.index));
        let graph = Graph { shared: Vec::new(), branches, on_error: definition::OnError::Fail };

        let (sender, chunks) = mpsc::channel(2);
        let (run, own, sort) = (self.clone(), output.clone(), sorting.clone());
        let transforming = blocking(move || {
            let steps = Steps { run: &run, tenants: None, started: Instant::now() };
            let rows = sort.sorter(own.sink.layout(), steps.merger(own.index)?);
            let mut sorted = [dataflow::Output { rows, sorting: sort, passed: 0 }];
            dataflow::run(&graph, &mut StoredRows(chunks), &mut sorted, dataflow::Workers::ONE)?;
            let [sorted] = sorted;
            Ok::<_, Error>((sorted.rows, steps.merger(own.index)?))
        });
        let reading = async {
            let mut snapshot = source.snapshot().await?;
            let all = Selection { rows: Rows::All, tenants: None, times: Default::default() };
            source.read(&mut snapshot, &all, &reading, sender).await?;
            Ok(snapshot)
        };
        let (snapshot, (rows, merger)) = tokio::try_join!(reading, transforming)?;
        snapshot.end().await?;

        let mut tx = store.begin().await?;
        store.checkpoints().copy(&mut tx, &checkpoints, output.id).await?;
        let commit = Commit {
            output: output.id,
            generation: None,
            rows,
            sorting,
            tenants: None,
            replaces: None,
            merger,
            is_first: true,
            replaces_all: false,
            log: self.log.clone(),
        };
        let written = output.sink.write(&mut tx, commit).await?;
        store.outputs().set_had_rows(&mut tx, output.id, written > 0).await?;
        tx.commit().await?;
        output.sink.deliver(output.id, &self.log).await
    }

    /// With the names and types that the columns have between the steps.
    async fn table_as_source(&self, feeder: &OpenOutput) -> Result<Source> {
        let storage = self.plan.storage(feeder.index);
        let select = storage.shape.columns.iter().zip(&storage.taken).map(|(column, taken)| {
            format!("{}::{} as {}", sql::name(&column.field.name), column.field.ty.sql(), sql::name(taken))
        });
        let query = format!("select {} from {}", { select }.join(", "), feeder.sink.name());
        let definition = serde_json::json!({ "query": query, "mode": "full", "allow_row_security": true });
        let definition: definition::Source = serde_json::from_value(definition).expect("a valid source");
        let mut problems = Vec::new();
        let source = Source::describe(self.cx.store.database(), &definition, &Place::default(), &mut problems).await?;
        source.ok_or(Error::Definition(problems))
    }
}

struct StoredRows(mpsc::Receiver<Chunk>);

impl dataflow::Source for StoredRows {
    type Error = Error;

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let Some(Chunk { batch, mut errors, .. }) = self.0.blocking_recv() else { return Ok(None) };
        match errors.pop() {
            Some(error) => Err(Error::Data { at: self.show_row(&batch, error.row), cause: error.cause }),
            None => Ok(Some(batch)),
        }
    }

    fn set_aside(&mut self, _: usize, _: &Batch, _: usize, error: std::sync::Arc<dataflow::Error>) -> Result<()> {
        Err(Error::Host(error.to_string()))
    }

    fn show_row(&self, _: &Batch, _: usize) -> String {
        "a stored row of the output that feeds it".to_owned()
    }
}
