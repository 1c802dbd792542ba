//! One read, and the commits that follow from it.

use std::{ops::Range, sync::Arc, time::Instant};

use futures::future::join_all;
use hashbrown::{HashMap, HashSet};
use millrace_model::definition::{Mode, OnError};
use millrace_postgres::{
    Error as DatabaseError,
    source::{FailingRows, Joiner, Position, Reading, Rows, Selection, Tenant},
    store::DueRow,
};
use tokio::sync::mpsc;

use super::{
    Group, Pass,
    feed::Feed,
    flow::{Flow, Gathered},
    moves::Moves,
    narrow::Diversion,
};
use crate::{Error, Result, blocking, error::Remedy, journal::Work};

/// Rows to read, and where they leave the checkpoints.
#[derive(Clone, Default)]
pub(super) struct Slice {
    /// None if there are known to be none.
    pub rows: Option<Rows>,
    /// Whose rows to read. Default: everyone's.
    pub tenants: Option<Vec<Tenant>>,
    pub position: Option<Position>,
    pub settled: Option<Position>,
    /// The rows in the window that were read before.
    pub seen: HashSet<String>,
    /// Rows from the ledger, by identity.
    pub retried: HashMap<String, DueRow>,
    pub diversion: Option<Diversion>,
    /// Only the rows at these places, by cursor and identity. Such a slice is tried, and never committed.
    pub part: Option<Range<u64>>,
}

impl Pass {
    /// Each output commits all of the slice or none. Unless all did, `group` is out of date.
    pub(super) async fn slice(&self, group: &mut Group, slice: Slice) -> Result<()> {
        match self.slice_together(group, slice.clone()).await {
            Err(Error::Diverged) => {}
            other => return other,
        }
        for index in 0..group.members.len() {
            let mut alone = Group { members: vec![group.members[index].clone()], ..*group };
            Box::pin(self.slice_together(&mut alone, slice.clone())).await?;
            group.members[index] = alone.members.remove(0);
        }
        (group.position, group.settled) = (slice.position, slice.settled);
        Ok(())
    }

    async fn slice_together(&self, group: &mut Group, mut slice: Slice) -> Result<()> {
        let gathered: Vec<Option<Gathered>> = match slice.rows.take() {
            Some(rows) => self.gather(group, &slice, rows).await?.into_iter().map(Some).collect(),
            None => group.members.iter().map(|_| None).collect(),
        };
        self.journal.doing("loading");
        let commits =
            group.members.iter().zip(gathered).map(|(member, gathered)| self.commit(member, &slice, gathered));
        // A lasting failure says more than a passing one.
        let failures = join_all(commits).await.into_iter().filter_map(Result::err);
        if let Some(error) = failures.min_by_key(|error| error.remedy() == Remedy::Retry) {
            return Err(error);
        }
        (group.position, group.settled) = (slice.position, slice.settled);
        group
            .members
            .iter_mut()
            .flat_map(|member| &mut member.checkpoints)
            .for_each(|checkpoint| checkpoint.revision += 1);
        Ok(())
    }

    /// Looking for the rows at which an expression fails is slow, so it is done only once one has.
    pub(super) async fn gather(&self, group: &Group, slice: &Slice, rows: Rows) -> Result<Vec<Gathered>> {
        match self.read_and_process(group, slice, rows.clone(), FailingRows::NotSought).await {
            Err(Error::Database(DatabaseError::Expression(_))) => {
                let failing_rows = match self.plan.definition.on_error {
                    OnError::Fail => FailingRows::NameFirst,
                    OnError::SetAside => FailingRows::ReportAll,
                };
                Box::pin(self.read_and_process(group, slice, rows, failing_rows)).await
            }
            other => other,
        }
    }

    /// Reads, joins and runs the steps at the same time. Each waits for the next, so memory stays bounded.
    async fn read_and_process(
        &self,
        group: &Group,
        slice: &Slice,
        rows: Rows,
        failing_rows: FailingRows,
    ) -> Result<Vec<Gathered>> {
        self.journal.doing("reading");
        let (plan, tuning, started) = (&self.plan, self.engine.tuning(), Instant::now());
        let outputs = || group.members.iter().map(|member| member.sink.output);
        let kept: Vec<String> = plan.columns_for(outputs()).into_iter().collect();
        let keys = plan.source.joins.iter().flat_map(|join| join.key.iter().flatten());
        let reading = Reading {
            columns: kept.iter().chain(keys).cloned().collect(),
            ordered: outputs().any(|output| plan.storage(output).ordered),
            unfiltered: plan.definition.source.mode == Mode::Updated && !plan.refreshes(),
            part: slice.part.clone(),
            failing_rows,
            batch_rows: tuning.batch_rows,
            batch_bytes: tuning.batch_bytes.0,
        };
        let selection = Selection { rows, tenants: slice.tenants.clone(), from: self.scope.from, to: self.scope.to };

        let (chunks, unjoined) = mpsc::channel((tuning.read_ahead_rows / tuning.batch_rows).clamp(1, 1024));
        let (fed, unprocessed) = mpsc::channel(1);
        let sinks = group.members.iter().map(|member| member.sink.clone()).collect();
        let (pass, tenants) =
            (Arc::new(self.clone()), slice.tenants.clone().filter(|_| plan.definition.source.tenant.is_some()));
        let flowing = blocking(move || Flow::run(pass, sinks, tenants, unprocessed));
        let feeding = async {
            let mut snapshot = plan.source.snapshot().await?;
            let joiner = Joiner::new(&plan.source, &mut snapshot, &reading.columns, tuning.join_cache_rows);
            let moves = Moves::of(self, group.members.iter().map(|member| member.sink.id).collect());
            let mut feed = Feed::new(self, (slice, moves), joiner, &kept, snapshot.now);
            let streaming =
                async { Ok::<_, Error>(plan.source.read(&mut snapshot, &selection, &reading, chunks).await?) };
            tokio::try_join!(streaming, feed.run(unjoined, &fed))?;
            // If the steps have failed, the read was cut short and its connection must be dropped.
            if fed.send(None).await.is_ok() {
                let work = feed.end().await?;
                snapshot.end().await?;
                let (run, source) = (self.journal.id, &plan.source.label);
                tracing::debug!(pipeline = plan.name, run, %source, rows = work.rows, bytes = work.bytes, "source read");
                self.journal.stage(
                    None,
                    "extract",
                    Work { elapsed: started.elapsed(), busy: started.elapsed(), ..work },
                );
            }
            Ok(())
        };
        Ok(tokio::try_join!(feeding, flowing)?.1)
    }
}
