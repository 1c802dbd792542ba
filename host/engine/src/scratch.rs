//! Temporary tables for rows that are only looked at. They go with their connection, however the process ends.

use std::sync::Arc;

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
    sink::{OpenOutput, TableSink},
};

pub(crate) struct Scratch {
    /// It is committed after each piece of work, so that it holds back no run.
    pub tx: Transaction,
    cx: Context,
    tables: usize,
}

impl Scratch {
    /// Its connection is not one of those that runs wait for.
    pub async fn open(cx: &Context) -> Result<Self> {
        Ok(Self { tx: cx.store.database().sibling(Role::Store, 1).begin().await?, cx: cx.clone(), tables: 0 })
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
    pub fn output(&self, index: usize, table: Table) -> OpenOutput {
        OpenOutput { index, id: 0, sink: Arc::new(TableSink::new(&self.cx, table)), adopted_at: None }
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
