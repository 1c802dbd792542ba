//! Real rows as one step would be given them, for a test case.

use millrace_model::{Batch, LookupTable, definition::Missing};
use millrace_postgres::source::{FailingRows, Joiner, Reading, Rows, Selection};
use millrace_sort::concat;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{
    context::Context,
    error::{Error, Result},
    feed,
    plan::{PipelineShard, PlanOptions, PluginEnv},
    waiting::blocking,
};

pub struct Sample {
    pub settings: serde_json::Map<String, serde_json::Value>,
    pub lookups: Vec<LookupTable>,
    /// The columns that the step reads.
    pub input: Batch,
}

pub(crate) async fn sample(cx: &Context, name: &str, plugin: &str, rows: u32, identity: &[String]) -> Result<Sample> {
    let definition = cx.select(&[name.to_owned()], &[]).await?.remove(0).definition;
    let abort = CancellationToken::new();
    let env = PluginEnv::new(cx, abort.clone());
    let _stop_plugins = abort.drop_guard();
    let options = PlanOptions { all_tenants: true, ..PlanOptions::default() };
    let plan = feed::plan(cx, &PipelineShard::all(name, &definition)[0], &options).await?;
    let path = (0..plan.outputs.len()).find_map(|output| {
        let mut path: Vec<_> = plan.steps_to(output).cloned().collect();
        path.reverse();
        path.truncate(path.iter().position(|step| step.code.name == plugin)? + 1);
        Some(path)
    });
    let mut path =
        path.ok_or_else(|| Error::NotFound(format!("no step of pipeline `{name}` uses plugin `{plugin}`")))?;
    let wanted = path.pop().expect("the path ends with the step");

    let source = &plan.source;
    let batch_rows = rows.max(1) as usize;
    let columns: Vec<String> = source.all_columns().map(|column| column.name.clone()).collect();
    let reading = Reading {
        columns,
        ordered: false,
        unfiltered: false,
        batch_rows,
        batch_bytes: usize::MAX,
        part: None,
        failing_rows: FailingRows::NotSought,
    };
    let wanted_rows = match identity.len() {
        0 => Rows::Sample(rows.into()),
        given if given == source.identity.len() => Rows::Listed(vec![identity.to_vec()]),
        _ => {
            return Err(Error::Refused(format!(
                "the rows of {} are known by ({})",
                source.label,
                source.identity.join(", ")
            )));
        }
    };
    let selection = Selection { rows: wanted_rows, tenants: None, times: Default::default() };
    let mut snapshot = source.snapshot().await?;
    let (sender, mut chunks) = mpsc::channel(1);
    let mut joiner = Joiner::new(source, &mut snapshot, &reading.columns, batch_rows, None);
    source.read(&mut snapshot, &selection, &reading, sender).await?;
    let mut batch =
        chunks.recv().await.ok_or_else(|| Error::Refused(format!("{} has no such rows", source.label)))?.batch;
    for (index, join) in source.joins.iter().enumerate() {
        let joined = joiner.join(index, &batch).await?;
        if let Some(failed) = joined.failed.first() {
            return Err(Error::Refused(failed.cause.clone()));
        }
        let lacks_parent = |row| joined.unmatched.iter().any(|unmatched| unmatched.rows.contains(&(row as u32)));
        batch = joined.batch.filter(|row| join.definition.missing == Missing::Null || !lacks_parent(row));
    }

    let passed = blocking(move || {
        let mut batches = vec![batch];
        for planned in path {
            let failed = |cause| Error::of_plugin(planned.versioned_label(), cause);
            let mut step = planned.open(None, &env).map_err(failed)?;
            let mut yielded = Vec::new();
            for input in batches.iter().map(Some).chain([None]) {
                let called = if let Some(input) = input { step.push(input) } else { step.flush() };
                called.map_err(failed)?;
                while let Some(rows) = step.next().map_err(failed)? {
                    yielded.push(rows);
                }
            }
            batches = yielded;
        }
        Ok::<_, Error>(batches)
    });
    let batches = passed.await?;
    if batches.is_empty() {
        return Err(Error::Refused(format!("none of {rows} rows reaches {}; sample more", wanted.label)));
    }
    Ok(Sample {
        settings: wanted.definition.with.clone(),
        lookups: wanted.lookups.iter().map(|lookup| lookup.for_tenants(None)).collect(),
        input: concat(&batches).select(&wanted.plan.reads).expect("the plan has the step read what it is given"),
    })
}
