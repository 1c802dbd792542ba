//! All that write one table: each shard of each output, of any pipeline. A table is recomputed from them together.

use itertools::Itertools;
use millrace_model::{Region, Times};

use crate::{
    error::Result,
    feed,
    load::RunContext,
    plan::{PipelineShard, PlanOptions},
    recompute::Recompute,
    request::RebuildRequest,
    sink::{self, OpenOutput},
    supervisor::Attempt,
    update::other_shards,
};

/// The first is the context that asked.
pub(super) struct Writers(Vec<RunContext>);

impl Writers {
    /// Gives `None` if some of the table's rows cannot be read again from here.
    pub async fn of(live: &RunContext, output: &OpenOutput) -> Result<Option<Self>> {
        let cx = &live.cx;
        let sink = output.sink.name();
        if output.sink.table().is_some() && !cx.store.outputs().other_writers(sink).await?.is_empty() {
            return Ok(None);
        }
        let own = live.only(|other| other.sink.name() == sink);
        let mut writers = [vec![own.clone()], other_shards(&own).await?].concat();
        let registered = cx.store.outputs().list().await?;
        let others = registered.iter().filter(|it| it.registration.sink == sink && it.has_run() && !it.is_export);
        for name in others.map(|stored| &stored.pipeline).filter(|name| **name != live.plan.name).unique().collect_vec()
        {
            let definition = cx.definition_of(name).await?;
            if !definition.source.is_checked() {
                return Ok(None);
            }
            for at in PipelineShard::all(name, &definition) {
                let plan = feed::plan(cx, &at, &PlanOptions::default()).await?;
                let mut outputs = sink::registered(cx, &plan, &live.log.aside()).await?;
                outputs.retain(|other| other.sink.name() == sink);
                writers.push(RunContext { plan: plan.into(), outputs, ..live.clone() });
            }
        }
        writers.retain(|writer| !writer.outputs.is_empty());
        Ok(Some(Self(writers)))
    }

    /// Keeps away the runs of the other shards and pipelines too.
    pub async fn lock(&self, attempt: &Attempt) -> Result<()> {
        if self.0.len() > 1 {
            let mut locks = attempt.locks.lock().await;
            locks.end_run().await?;
            locks.run(&self.0.iter().map(|writer| writer.plan.name.clone()).unique().collect_vec()).await?;
        }
        Ok(())
    }

    /// The least region that holds the given one, and that every writer can tell from the rest.
    pub fn separable(&self, region: Region) -> Region {
        let outputs = || self.0.iter().flat_map(|writer| writer.outputs.iter().map(|it| (&writer.plan, it.index)));
        let suits = |region: &Region| {
            outputs().all(|(plan, output)| {
                plan.check_region(&[output], region).is_ok() && plan.round_out(output, region) == *region
            })
        };
        let tenant = Some(Region::of_tenant(region.tenant.clone())).filter(suits).and_then(|it| it.tenant);
        let rounded =
            outputs().fold(Region { tenant: None, ..region }, |region, (plan, output)| plan.round_out(output, &region));
        Region { tenant, times: Some(rounded).filter(suits).map_or(Times::All, |rounded| rounded.times) }
    }

    pub async fn recompute(self, request: &RebuildRequest, cause: String) -> Result<()> {
        let asking = self.0[0].log.clone();
        let log = asking.aside();
        let in_region = |writer| RunContext { region: request.region.clone(), log: log.clone(), ..writer };
        let done = async {
            let mut recompute = Recompute::begin(self.0.into_iter().map(in_region).collect(), request).await?;
            recompute.cause = cause;
            recompute.fence().await?;
            for (live, shadow) in recompute.live().iter().zip(recompute.shadows()).collect_vec() {
                shadow.load_counted(&live.checkpoints().await?).await?;
            }
            recompute.finish().await?.left_out.map_or(Ok(()), Err)
        };
        let done = Box::pin(done).await;
        asking.take_notes(&log);
        done
    }
}
