//! Keeps the rows that reach an ordered step. `load/ordered.rs` makes the output's own table from them.

use std::sync::Arc;

use async_trait::async_trait;
use millrace_codec::Target;
use millrace_model::{Problem, Type};
use millrace_postgres::{
    Horizon, Transaction,
    sink::{Extent, Fit, Table},
};
use millrace_sort::Layout;

use super::{
    TableSink,
    protocol::{Commit, Earliest, Sink},
};
use crate::{
    context::Context,
    error::{Error, Result},
    plan::{OrderedPlan, Plan},
};

pub(crate) struct OrderedSink {
    cx: Context,
    input: TableSink,
    table: Table,
    /// Whether the input's table had to be created.
    pub is_new: bool,
}

impl OrderedSink {
    /// Over tables that are there.
    pub fn new(cx: &Context, input: Table, table: Table) -> Self {
        Self { cx: cx.clone(), input: TableSink::new(cx, input), table, is_new: false }
    }

    /// Creates the input's table if it is missing. `table` is the output's own.
    pub async fn open(cx: &Context, tx: &mut Transaction, plan: &Plan, output: usize, table: Table) -> Result<Self> {
        let ordered = plan.storage(output).ordered_step.as_ref().expect("the output has an ordered step");
        Error::unless_empty(misfits(plan, output, ordered, &table))?;
        let mut is_new = false;
        loop {
            let mut problems = Vec::new();
            match ordered.input.shape.fit(tx, &plan.place(output), &mut problems).await? {
                Some(Fit::Fits(input)) => return Ok(Self { is_new, ..Self::new(cx, input, table) }),
                Some(Fit::Missing) if !is_new => {
                    ordered.input.shape.create(tx).await?;
                    ordered.input.equip(tx).await?;
                    is_new = true;
                }
                _ => return Err(Error::Refused(format!("table {} has been altered", ordered.input.shape.name))),
            }
        }
    }

    /// Whether the table has rows that were made from another input, as before the step's columns changed.
    async fn lacks_input(&self) -> Result<bool> {
        let mut connection = self.cx.store.database().connection().await?;
        let input = self.input.table().expect("it is a table");
        Ok(input.is_empty(&mut connection).await? && !self.table.is_empty(&mut connection).await?)
    }
}

/// The columns that find a group's rows must compare in the output's table as they do in the input's.
pub(super) fn misfits(plan: &Plan, output: usize, ordered: &OrderedPlan, table: &Table) -> Vec<Problem> {
    let finders = &ordered.input.output;
    let given = ordered.shape.columns.iter().map(|column| &column.field);
    let given = given.filter(|field| finders.by.contains(&field.name) || finders.time.as_ref() == Some(&field.name));
    let is_widened = |given: &Type, stored: &Type| given.is_integer() && stored.is_integer();
    let misfit = |given: &millrace_model::Field| {
        let stored = table.fields().into_iter().find(|stored| stored.name == given.name)?;
        (stored.ty != given.ty && !is_widened(&given.ty, &stored.ty)).then(|| {
            let problem = format!(
                "table `{}` has `{}` as {}, but {} finds its rows by {}",
                table.name,
                given.name,
                stored.ty.sql(),
                ordered.step.label,
                given.ty.sql()
            );
            plan.place(output).at("table").problem(problem).help("change the column's type")
        })
    };
    let distributed = table.is_distributed().then(|| {
        let problem = format!("{} cannot write table `{}`, which is distributed", ordered.step.label, table.name);
        plan.place(output).at("table").problem(problem).help("give the output a table on the coordinator")
    });
    given.filter_map(misfit).chain(distributed).collect()
}

#[async_trait]
impl Sink for OrderedSink {
    fn name(&self) -> &str {
        &self.table.name
    }

    fn label(&self) -> String {
        format!("table `{}`", self.table.name)
    }

    fn columns(&self) -> Vec<Target> {
        self.input.columns()
    }

    fn layout(&self) -> Layout {
        self.input.layout()
    }

    fn table(&self) -> Option<&Arc<Table>> {
        self.input.table()
    }

    fn ordered_table(&self) -> Option<&Table> {
        Some(&self.table)
    }

    async fn write(&self, tx: &mut Transaction, commit: Commit) -> Result<u64> {
        self.input.table().expect("it is a table").lock(tx).await?;
        self.input.write(tx, commit).await
    }

    async fn earliest(&self, output: i64, extent: &Extent, removed: &Horizon) -> Result<Vec<Earliest>> {
        if self.lacks_input().await? {
            Ok(vec![(None, None)])
        } else {
            self.input.earliest(output, extent, removed).await
        }
    }

    async fn mixes_tenants(&self, _: i64) -> Result<bool> {
        self.lacks_input().await
    }
}
