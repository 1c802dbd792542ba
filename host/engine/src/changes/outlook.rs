//! Looking at a captured source without running: for `check`, for `status`, and for work to do.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use futures::future::join_all;
use itertools::Itertools;
use millrace_model::{
    Place,
    definition::{Mode, Pipeline, Shard},
};
use millrace_postgres::source::{Position, Source};
use tokio::time::{Instant, sleep_until};

use super::{Upkeep, slots};
use crate::{Engine, Examination, Findings, Pending, Result, plan::Plan, shards::shard_named, within};

/// After so much log without a change to the table, a run is due just to move the slot on.
const IDLE_LOG_BYTES: i64 = 4 << 20;
/// Decoding starts some way before the slot each time, so it is not repeated as often as a cursor's probe.
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
/// How long a source that is down may hold up a status.
const PATIENCE: Duration = Duration::from_secs(3);

/// For each slot: how far this process has found no change, and when it may look again. Losing it costs one look.
#[derive(Default)]
pub(crate) struct Looks(Mutex<HashMap<String, (Position, Instant)>>);

/// A pipeline's replication slot.
#[derive(Clone, Debug, Default)]
pub struct SlotStatus {
    /// Empty if the source has no shards.
    pub shard: String,
    pub name: String,
    /// How much log the source's server keeps for it.
    pub held_bytes: i64,
    /// How much more may be written before the server gives it up, if there is a limit.
    pub spare_bytes: Option<i64>,
    /// Why the pipeline cannot go on without a reset, or why the slot could not be looked at.
    pub problem: Option<String>,
}

impl Engine {
    /// `settled` says whether every output has its table and its claim.
    pub(crate) async fn pending_changes(
        &self,
        reader: (&str, &str),
        source: &Source,
        settled: bool,
    ) -> Result<Pending> {
        let log = self.log(reader, source).await?;
        let last = self.0.looks.0.lock().expect("never poisoned").get(&log.slot.name).copied();
        if let Some((_, again)) = last {
            sleep_until(again).await;
        }
        let (standing, other_work) =
            (self.standing(reader, &log).await?, Pending { newest: None, has_other_work: true });
        let in_step = |position| standing.state.filter(|state| state.confirmed == Some(position));
        let copied = settled && standing.checkpoints.iter().all(|checkpoint| checkpoint.position.is_some());
        let Some((lowest, state)) = standing.lowest.and_then(|lowest| Some((lowest, in_step(lowest)?))) else {
            return Ok(other_work);
        };
        if !copied || standing.fault.is_some() {
            return Ok(other_work);
        }
        let has_other_work = state.flushed.0 - lowest.0 > IDLE_LOG_BYTES
            || standing.checkpoints.iter().any(|checkpoint| checkpoint.has_unfinished);
        if state.flushed <= last.map_or(lowest, |(through, _)| through.max(lowest)) {
            return Ok(Pending { newest: None, has_other_work });
        }

        let started = Instant::now();
        if let Some(first) = log.first_change(state.flushed).await? {
            return Ok(Pending { newest: Some(first.0), has_other_work });
        }
        let layout = log.layout().await?;
        if standing.slot.and_then(|slot| slot.layout).is_none_or(|earlier| !layout.follows(&earlier)) {
            return Ok(other_work);
        }
        let again = Instant::now() + SHORTEST_PAUSE.max(started.elapsed() * 9);
        self.0.looks.0.lock().expect("never poisoned").insert(log.slot.name.clone(), (state.flushed, again));
        Ok(Pending { newest: None, has_other_work })
    }

    /// Empty unless the pipeline captures changes and has run.
    pub(crate) async fn slot_statuses(&self, pipeline: &str, definition: &Pipeline) -> Vec<SlotStatus> {
        let mut shards = definition.source.shards();
        shards.retain(|shard| definition.source.mode == Mode::Changes && !shard.retired);
        let each =
            shards.iter().map(|shard| within(PATIENCE, "its database", self.slot_status(pipeline, definition, shard)));
        let found = join_all(each.collect_vec()).await.into_iter().zip(&shards).filter_map(|(found, shard)| {
            found.unwrap_or_else(|error| {
                let problem = Some(format!("the replication slot cannot be looked at: {error}"));
                Some(SlotStatus { shard: shard.name.clone(), problem, ..SlotStatus::default() })
            })
        });
        found.collect()
    }

    async fn slot_status(&self, pipeline: &str, definition: &Pipeline, shard: &Shard) -> Result<Option<SlotStatus>> {
        let (source, reader) = (self.describe_source(pipeline, definition, shard).await?, (pipeline, &*shard.name));
        let log = self.log(reader, &source).await?;
        let slots::Standing { state, fault, .. } = self.standing(reader, &log).await?;
        Ok((state.is_some() || fault.is_some()).then(|| SlotStatus {
            shard: shard.name.clone(),
            name: log.slot.name.clone(),
            held_bytes: state.map_or(0, |state| state.held_bytes),
            spare_bytes: state.and_then(|state| state.spare_bytes),
            problem: fault.map(|fault| format!("{fault}; `millrace run {pipeline} --reset` copies the table again")),
        }))
    }

    /// States the guarantee, what stands in its way, and what would make runs cheaper.
    pub(crate) async fn examine_log(&self, plan: &Plan, how: Examination, findings: &mut Findings) -> Result<()> {
        let (source, place) = (&plan.source, Place::pipeline(&plan.name).at("source"));
        if shard_named(&plan.definition, &plan.shard)?.retired {
            return Ok(());
        }
        let (log, before) = (self.log(plan.reader(), source).await?, findings.errors.len());
        let traces = slots::check(plan, &log, &mut findings.errors).await?;
        if findings.errors.len() > before {
            return Ok(());
        }
        if !how.before_reset && self.store().is_current().await? {
            findings
                .errors
                .extend(self.standing(plan.reader(), &log).await?.fault.map(|fault| slots::missed(plan, &fault)));
        }
        findings.notes.push(place.problem(format!(
            "pipeline `{}` follows every insert, update, delete and TRUNCATE of {}; replication slot `{}` keeps the \
             server's log between runs",
            plan.name, source.label, log.slot.name
        )));
        for (output, _) in plan.stored() {
            let (when, help) = match (Upkeep::of(plan, output), &source.definition.time) {
                (Upkeep::ByRow, _) => continue,
                (Upkeep::ByTime, _) if traces.time => continue,
                (Upkeep::Whole, _) if plan.storage(output).export.is_some() => (
                    "any change".to_owned(),
                    "key it by the source's identity alone, or keep a table and export that".to_owned(),
                ),
                (Upkeep::ByTime, Some(time)) => (
                    format!("an update or a delete, since the log does not give the row's old `{time}`"),
                    format!(
                        "take `time` from a stored column, and: alter table {} replica identity full",
                        source.table_name().unwrap_or_default()
                    ),
                ),
                _ => (
                    "any change".to_owned(),
                    "key it by the source's identity, or set `time` on the source and group by a time bucket"
                        .to_owned(),
                ),
            };
            let name = &plan.outputs[output].name;
            let problem = plan.place(output).problem(format!("output `{name}` is rebuilt whole after {when}"));
            findings.warnings.push(problem.help(help));
        }
        Ok(())
    }
}
