//! Temporary tables for rows that are only looked at. They go with their connection, however the process ends.

use std::{collections::HashMap, sync::Arc};

use itertools::Itertools;
use millrace_model::Place;
use millrace_postgres::{
    Role, Transaction,
    sink::{Fit, Shape, Table},
    sql::TableName,
};

use crate::{
    context::Context,
    error::{Error, Result},
    plan::Plan,
    sink::{OpenOutput, OrderedSink, Sink, TableSink},
};

pub(crate) struct Scratch {
    /// It is committed after each piece of work, so that it holds back no run.
    pub tx: Transaction,
    cx: Context,
    tables: usize,
    /// For each table of an ordered step, that of its input, which all shards write.
    inputs: HashMap<String, TableName>,
}

impl Scratch {
    /// Its connection is not one of those that runs wait for.
    pub async fn open(cx: &Context) -> Result<Self> {
        let tx = cx.store.database().sibling(Role::Store, 1).begin().await?;
        Ok(Self { tx, cx: cx.clone(), tables: 0, inputs: HashMap::new() })
    }

    /// Makes a table with the columns of all the shapes, and the key of the first.
    pub async fn create(&mut self, shapes: &[&Shape]) -> Result<TableName> {
        let name = self.next_name();
        let unrelated = shapes.iter().map(|&shape| Shape { name: name.clone(), ..shape.clone() }).collect_vec();
        self.create_as(&unrelated.iter().collect_vec(), name).await
    }

    /// As [`Self::create`], with the types, index and checks of the live table.
    pub async fn create_like_live(&mut self, shapes: &[&Shape]) -> Result<TableName> {
        let name = self.next_name();
        self.create_as(shapes, name).await
    }

    /// One of its tables, as the writer of a shape sees it.
    pub async fn view(&mut self, name: &TableName, shape: &Shape) -> Result<Table> {
        let renamed = Shape { name: name.clone(), ..shape.clone() };
        let fit = renamed.fit(&mut self.tx, &Place::default(), &mut Vec::new()).await?;
        let Some(Fit::Fits(table)) = fit else {
            return Err(Error::Refused(format!(
                "the outputs that write {} disagree about its key or types",
                shape.name
            )));
        };
        Ok(table)
    }

    /// The output of a plan that has the given index, writing one of these tables. It is not registered.
    pub async fn output(&mut self, plan: &Plan, index: usize, table: Table) -> Result<OpenOutput> {
        let storage = plan.storage(index);
        let sink: Arc<dyn Sink> = if storage.ordered_step.is_some() {
            let name = match self.inputs.get(&table.name) {
                Some(name) => name.clone(),
                None => self.create(&[&storage.shape]).await?,
            };
            let input = self.view(&name, &storage.shape).await?;
            self.inputs.insert(table.name.clone(), name);
            Arc::new(OrderedSink::new(&self.cx, input, table))
        } else {
            Arc::new(TableSink::new(&self.cx, table))
        };
        Ok(OpenOutput { index, id: 0, sink, adopted_at: None })
    }

    fn next_name(&mut self) -> TableName {
        self.tables += 1;
        TableName { schema: Some("pg_temp".to_owned()), table: format!("millrace_scratch_{}", self.tables) }
    }

    async fn create_as(&mut self, shapes: &[&Shape], name: TableName) -> Result<TableName> {
        Shape::create_shadow(shapes, &mut self.tx, &name).await?;
        self.tx.commit_and_begin().await?;
        Ok(name)
    }
}
