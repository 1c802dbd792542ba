//! Change capture over several shards. Each has a slot of its own, and their runs take turns, since one may have to
//! read the others: to rebuild what they all contribute to, or to find a row that has moved.

use std::{ops::Range, sync::Arc};

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_postgres::source::Position;

use crate::{Engine, Error, Result, claim::Sink, pass::Pass};

impl Engine {
    /// Refuses to go on where a rebuild would drop a shard's rows, or count them again under its new name.
    pub(super) async fn check_shards_listed(&self, live: &Pass) -> Result<()> {
        let (listed, name) = (live.plan.definition.source.shards(), &live.plan.name);
        let checkpoints = self.store().checkpoints(&live.output_ids(), None).await?;
        match checkpoints.iter().find(|c| c.position.is_some() && listed.iter().all(|shard| shard.name != c.shard)) {
            Some(_) => Err(Error::Refused(format!(
                "the tables hold rows of a database that the source no longer lists under that name\n  \
                 help: list it as before, or rebuild with `millrace run {name} --reset --allow-loss`"
            ))),
            None => Ok(()),
        }
    }

    /// Rebuilds some ranges of time, or with none everything, from all shards that the outputs have read. Only
    /// this shard's checkpoints move.
    pub(super) async fn rebuild_part(
        &self,
        live: &Pass,
        ranges: &[Range<DateTime<Utc>>],
        position: Position,
    ) -> Result<()> {
        if live.sinks.is_empty() {
            return Ok(());
        }
        let mut passes = vec![(live.clone(), position)];
        for other in self.other_shards(live).await? {
            let position = self.lowest_position(&other).await?;
            passes.push((other, position));
        }
        self.rewrite(passes, ranges).await
    }

    /// A pass for each other shard, with those of the outputs that have read it.
    pub(super) async fn other_shards(&self, live: &Pass) -> Result<Vec<Pass>> {
        let (plan, mut passes) = (&live.plan, Vec::new());
        for shard in plan.definition.source.shards().iter().filter(|shard| shard.name != plan.shard).collect_vec() {
            let checkpoints = self.store().shard_checkpoints(&live.output_ids(), &shard.name, None).await?;
            let read = |sink: &Sink| checkpoints.iter().any(|c| c.output_id == sink.id && c.position.is_some());
            let pass = live.only(read);
            if !pass.sinks.is_empty() {
                let plan = Arc::new(self.shard_plan_in_force(&plan.name, &plan.definition, shard).await?);
                passes.push(Pass { plan, ..pass });
            }
        }
        Ok(passes)
    }

    /// Where rows can move, loads those that this shard has lost from the shard that has them, and gives the others.
    /// That shard's run may have come first, so removing them would be for good.
    pub(super) async fn load_moved(&self, live: &Pass, identities: Vec<Vec<String>>) -> Result<Vec<Vec<String>>> {
        let source = &live.plan.definition.source;
        if !source.is_sharded() || source.identity.is_empty() {
            return Ok(identities);
        }
        let (mut kept, mut lost) = live.plan.source.present_and_absent(identities).await?;
        if lost.is_empty() {
            return Ok(kept);
        }
        for other in self.other_shards(live).await? {
            let moved;
            (moved, lost) = other.plan.source.present_and_absent(lost).await?;
            if !moved.is_empty() {
                live.forget(&moved).await?;
                other.replace(moved).await?;
            }
        }
        kept.extend(lost);
        Ok(kept)
    }
}
