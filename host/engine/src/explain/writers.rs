//! The outputs that write a table.

use std::sync::Arc;

use itertools::Itertools;
use millrace_model::Region;
use millrace_postgres::{
    sink::Table,
    store::{Checkpoint, StoredOutput},
};

use crate::{
    context::Context,
    error::{Error, Result},
    feed,
    load::RunContext,
    plan::{PipelineShard, PlanOptions, PluginEnv, Storage},
    run_log::RunLog,
    sink::{self, OpenOutput},
};

/// One shard of one output.
pub(super) struct Writer {
    pub live: RunContext,
    pub output: OpenOutput,
    /// The live one, in the columns that this output writes.
    pub table: Table,
    pub checkpoints: Vec<Checkpoint>,
}

impl Writer {
    pub fn storage(&self) -> &Storage {
        self.live.plan.storage(self.output.index)
    }
}

/// Never empty. `name` is a table's, or else an output's.
pub(super) async fn of_table(cx: &Context, name: &str, env: &PluginEnv) -> Result<Vec<Writer>> {
    let pipelines = cx.store.pipelines().list().await?;
    let definition_of = |stored: &StoredOutput| {
        let definition = &pipelines.iter().find(|pipeline| pipeline.name == stored.pipeline)?.definition;
        let table = definition.outputs.get(&stored.name)?.table.as_ref()?;
        (stored.table_exists && stored.is_on(table)).then(|| definition.clone())
    };
    let mut registered = cx.store.outputs().list().await?;
    registered.retain(|stored| definition_of(stored).is_some());
    let table = named_table(&registered, name)?;

    let mut writers = Vec::new();
    for stored in registered.iter().filter(|stored| stored.registration.sink == table).collect_vec() {
        let definition = definition_of(stored).expect("the others were left out");
        let log = Arc::new(RunLog::new(0, &stored.pipeline));
        let options = PlanOptions { env: Some(env.clone()), ..PlanOptions::default() };
        for at in PipelineShard::all(&stored.pipeline, &definition) {
            let plan = feed::plan(cx, &at, &options).await?;
            let index = plan.outputs.iter().position(|output| output.name == stored.name).expect("it is defined");
            let gone = || Error::Refused(format!("table `{table}` has just been dropped"));
            let (output, table) = sink::open_table(cx, &plan, index, stored).await?.ok_or_else(gone)?;
            let checkpoints = cx.store.checkpoints().of_shard(&[stored.id], &plan.shard, None).await?;
            let live = RunContext::new(cx, plan, Region::default(), &log, env.clone());
            writers.push(Writer { live, output, table, checkpoints });
        }
    }
    Ok(writers)
}

fn named_table(registered: &[StoredOutput], name: &str) -> Result<String> {
    let tables = |is_named: &dyn Fn(&StoredOutput) -> bool| {
        registered.iter().filter(|it| is_named(it)).map(|it| it.registration.sink.clone()).unique().collect_vec()
    };
    let mut named = tables(&|stored| stored.is_on(name));
    if named.is_empty() {
        named = tables(&|stored| stored.name == name);
    }
    match named.len() {
        0 => Err(Error::no_such("loaded table", name, tables(&|_| true).iter().map(String::as_str))),
        1 => Ok(named.remove(0)),
        _ => Err(Error::Refused(format!("`{name}` may be `{}`\n  help: name one of these", named.join("` or `")))),
    }
}
