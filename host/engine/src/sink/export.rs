//! What folders and topics have in common. No transaction spans those and a checkpoint, so:
//!
//! ```text
//! begin   stage files, unseen     record them, or the messages themselves     commit
//!                                 begin   publish, or send     record that    commit
//! ```
//!
//! What is recorded is delivered by the same run or else by the next. What is staged and not recorded is swept.
//! A recompute's files and messages are recorded under its generation, and so are held back until it is promoted.

mod check;
mod register;

use std::sync::Arc;

use arrow::array::BooleanArray;
use async_trait::async_trait;
pub(super) use check::check;
use millrace_codec::Target;
use millrace_connectors::ConnectorError;
use millrace_dataflow::Sorting;
use millrace_model::{Batch, Column, MergeRule, Place, Tenant};
use millrace_postgres::{Horizon, Transaction, store::StoredPipeline};
use millrace_sort::{Layout, Sorter};
pub(super) use register::register;

use super::protocol::{Commit, Sink};
use crate::{
    context::Context,
    error::{Error, Result},
    fault,
    plan::{ExportPlan, Plan, with_deleted},
    run_log::RunLog,
    waiting::blocking,
};

/// A sink that is outside the metrics database.
#[async_trait]
pub(super) trait Export: Sink {
    fn base(&self) -> &Base;

    /// What it holds, and what a reset does to that, for a sentence.
    fn describe_contents(&self) -> (&'static str, &'static str);

    /// Reaches it, and gives the output that it last belonged to, if it keeps that.
    async fn owner(&self) -> Result<Option<String>>;

    /// What it holds before an output's first run. Refuses one that another of the `defined` outputs may still write.
    async fn contents(&self, _defined: &[StoredPipeline]) -> Result<Contents> {
        Ok(Contents::default())
    }

    /// Marks it as the output's.
    async fn take_over(&self) -> Result<()> {
        Ok(())
    }

    /// Refuses to replace a part of what it holds, if that cannot be told from the rest.
    async fn check_separable(&self, _output: i64) -> Result<()> {
        Ok(())
    }

    /// Hands over some of what is committed, and says whether there was any. The caller holds the delivery lock.
    async fn deliver_some(&self, tx: &mut Transaction, output: i64, log: &RunLog) -> Result<bool>;

    /// Removes the rows behind a horizon, unless in a `dry_run`, and counts each tenant's. A topic has its own retention.
    async fn expire(&self, _output: i64, _: &Horizon, _dry_run: bool, _: &RunLog) -> Result<Vec<(Tenant, i64)>> {
        Ok(Vec::new())
    }
}

#[derive(Default)]
pub(super) struct Contents {
    /// The paths of the files that readers see.
    pub files: Vec<String>,
    /// Whether nothing shows that it was ever written.
    pub is_blank: bool,
}

pub(super) struct Base {
    pub cx: Context,
    pub plan: ExportPlan,
    /// `project/pipeline/output`.
    pub owner: String,
    pub place: Place,
    pub sorting: Sorting,
}

impl Base {
    pub fn new(cx: &Context, plan: &Plan, output: usize, export: &ExportPlan) -> Self {
        let name = &plan.outputs[output].name;
        let owner = format!("{}/{}/{name}", cx.store.project(), plan.name);
        Self { cx: cx.clone(), plan: export.clone(), owner, place: plan.place(output), sorting: cx.sorting(name) }
    }

    pub fn failed(&self, error: ConnectorError) -> Error {
        error.of(&self.plan.label).into()
    }

    pub fn columns(&self) -> Vec<Target> {
        self.plan.rows.fields.iter().map(|it| Target { jsonb: false, ..Target::new(&it.name, it.ty.clone()) }).collect()
    }

    /// A commit's rows. Where rows can go, they have a last column that is false, and there is a row in which it is
    /// true for each source row that has changed and now gives none.
    pub async fn marked_rows(&self, commit: Commit) -> Result<Sorter> {
        if !self.plan.deletes {
            return Ok(commit.rows);
        }
        let own = self.plan.rows.clone();
        blocking(move || {
            let sorting = &commit.sorting;
            let fields = with_deleted(&own.fields, true);
            let marked = |columns: Vec<Column>, rows: usize, deleted: bool| {
                let mark = Column::dictionary(Arc::new(BooleanArray::from(vec![deleted])), vec![0; rows]);
                Batch::new(fields.clone(), columns.into_iter().chain([mark]).collect(), rows)
            };
            let rules = own.rules.iter().copied().chain([Some(MergeRule::Last)]).collect();
            let mut all = sorting.sorter(Layout { fields: fields.clone(), rules, ..own.clone() }, None);
            let replaced = commit.replaces.filter(|_| !commit.is_first).map(|it| sorting.batches(it.rows));
            for rows in replaced.transpose()?.into_iter().flatten() {
                let rows = rows?;
                let columns = own.fields.iter().map(|field| match rows.get(&field.name) {
                    Some((_, column)) => column.clone(),
                    None => Column::nulls(&field.ty, rows.rows()),
                });
                sorting.push(&mut all, marked(columns.collect(), rows.rows(), true))?;
            }
            // They come last, so they win.
            for rows in sorting.batches(commit.rows)? {
                let rows = rows?;
                sorting.push(&mut all, marked(rows.columns().to_vec(), rows.rows(), false))?;
            }
            Ok(all)
        })
        .await
    }
}

/// One transaction for each part, so that little is done again after a crash.
pub(super) async fn deliver(export: &impl Export, output: i64, log: &RunLog) -> Result<()> {
    let store = &export.base().cx.store;
    loop {
        let mut tx = store.begin().await?;
        store.deliveries().lock(&mut tx, output).await?;
        if !export.deliver_some(&mut tx, output, log).await? {
            return Ok(tx.commit().await?);
        }
        fault::point("export.delivered").await?;
        tx.commit().await?;
    }
}
